//! What an OCL expression translates to, and the environment in which it is translated.

use std::sync::Arc;

use bauml_lang::model::{DefId, Expr, Moment, VariableId};

use crate::translate::logic::{Prop, Term, Var};
use crate::translate::state::{Scalar, State};

/// A Boolean of Kleene's three-valued logic, as two conditions: that it is true, and that it is false. It is
/// null where neither holds.
#[derive(Clone)]
pub struct Truth {
    pub yes: Prop,
    pub no: Prop,
    /// Whether it is known never to be null.
    pub sure: bool,
}

impl From<Prop> for Truth {
    fn from(yes: Prop) -> Truth {
        Truth { no: !yes.clone(), yes, sure: true }
    }
}

impl Truth {
    pub fn new(yes: Prop, no: impl FnOnce() -> Prop, sure: bool) -> Truth {
        if sure { yes.into() } else { Truth { yes, no: no(), sure } }
    }

    /// The truth of `holds` where `condition` holds, and null elsewhere.
    pub fn provided(holds: Prop, condition: Prop) -> Truth {
        Truth::new(holds.clone(), || condition.clone() & !holds, condition.is(true))
    }

    pub fn is(&self, truth: bool) -> Prop {
        if truth { self.yes.clone() } else { self.no.clone() }
    }

    pub fn is_null(&self) -> Prop {
        if self.sure { false.into() } else { !self.yes.clone() & !self.no.clone() }
    }

    pub fn negated(self) -> Truth {
        Truth { yes: self.no, no: self.yes, ..self }
    }

    pub fn all(parts: Vec<Truth>) -> Truth {
        let (yes, no) = (parts.iter().map(|part| part.yes.clone()), parts.iter().map(|part| part.no.clone()));
        Truth { yes: Prop::all(yes), no: Prop::any(no), sure: parts.iter().all(|part| part.sure) }
    }

    pub fn pick(&self, then: Truth, otherwise: Truth) -> Truth {
        let side = |truth| (self.yes.clone() & then.is(truth)) | (self.no.clone() & otherwise.is(truth));
        Truth::new(side(true), || side(false), self.sure && then.sure && otherwise.sure)
    }
}

#[derive(Clone)]
pub enum Value<'e> {
    Scalar(Scalar),
    Truth(Truth),
    /// A collection or a tuple, translated anew at each use.
    Lazy(&'e Expr, Arc<Env<'e>>),
    Unknown,
}

impl From<Term> for Value<'_> {
    fn from(term: Term) -> Self {
        Value::Scalar(term.into())
    }
}

#[derive(Clone)]
pub struct Env<'e> {
    pub variables: im::OrdMap<VariableId, Value<'e>>,
    /// The clocks and the quantified variables, which determine the value of any expression here.
    pub scope: Vec<Var>,
    pub now: State,
    pub before: State,
    pub calls: Vec<DefId>,
}

impl<'e> Env<'e> {
    pub fn new(clocks: &[Var], state: &State) -> Env<'e> {
        let (now, before) = (state.clone(), state.clone());
        Env { variables: im::OrdMap::new(), scope: clocks.to_vec(), now, before, calls: Vec::new() }
    }

    pub fn with(&self, variable: VariableId, value: Value<'e>, quantified: &[Var]) -> Env<'e> {
        let mut env = self.under(quantified);
        env.variables.insert(variable, value);
        env
    }

    pub fn under(&self, quantified: &[Var]) -> Env<'e> {
        Env { scope: [&self.scope, quantified].concat(), ..self.clone() }
    }

    pub fn state(&self, moment: Moment) -> &State {
        if moment == Moment::Now { &self.now } else { &self.before }
    }

    pub fn lookup(&self, variable: VariableId) -> Value<'e> {
        self.variables.get(&variable).cloned().unwrap_or_else(|| Term::null().into())
    }
}
