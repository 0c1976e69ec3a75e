//! The nondeterministic inputs of an event: arguments, free results and attributes, and new objects.
//!
//! Only one event happens at a time, and only one path through it. So all events and paths share the same few
//! base functions, numbered along the path, and the solver has few terms to compare.

use std::collections::BTreeMap;

use bauml_lang::model::{AttributeId, NodeId};

use crate::solver::datalog::{Sort, SortId};
use crate::translate::Translation;
use crate::translate::logic::{Definition, Term, Var};
use crate::translate::state::fluents::Fluent;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Supply {
    Value(Sort),
    NewObject(SortId),
    /// A value for each object that enters the attribute's class.
    Attribute(AttributeId),
}

/// How many inputs of each kind a path has used, and the clocks that those inputs are functions of.
#[derive(Clone)]
pub struct Counters {
    pub clocks: Vec<Var>,
    used: BTreeMap<Supply, usize>,
    /// In a script, the values that stand in for the solver's choices.
    pub script: Option<BTreeMap<Supply, Term>>,
}

impl Counters {
    pub fn new(clocks: &[Var]) -> Counters {
        Counters { clocks: clocks.to_vec(), used: BTreeMap::new(), script: None }
    }

    /// Where two paths merge, takes the higher count of each kind, so that later inputs are fresh on both.
    pub fn join(&mut self, other: &Counters) {
        for (&supply, &count) in &other.used {
            let used = self.used.entry(supply).or_default();
            *used = count.max(*used);
        }
    }
}

#[derive(Clone)]
pub struct Input {
    /// The base function that holds it. A new object is a constant, so for one this has no predicate.
    pub function: Definition,
    pub term: Term,
}

/// The inputs that one call of a task uses, from which its choices are decoded.
#[derive(Clone, Default)]
pub struct Choices {
    pub node: NodeId,
    pub arguments: Vec<(usize, Input)>,
    pub result: Option<Input>,
    /// By the position of the effect.
    pub created: Vec<(usize, Input)>,
    pub attributes: Vec<(AttributeId, Input)>,
}

impl Translation<'_> {
    pub(crate) fn input(&mut self, counters: &mut Counters, supply: Supply) -> Input {
        if let Some(script) = &counters.script {
            return Input { function: Definition::never(None), term: self.scripted(script, supply) };
        }
        let used = counters.used.entry(supply).or_default();
        *used += 1;
        let (number, clocks) = (*used, &counters.clocks[..]);
        if let Some(known) = self.transitions.inputs.get(&(supply, clocks.len(), number)) {
            return known.clone();
        }
        let input = match supply {
            Supply::Value(sort) => {
                let name = format!("input_{}{number}", self.rules.schema.sort_name(sort));
                let function = self.rules.total_base(&name, &[], clocks, sort);
                self.rules.comment(
                    &function,
                    "an argument of the event, or a value that a task is free to choose".into(),
                );
                Input { term: pinned("In", function.value(&[])), function }
            }
            Supply::NewObject(sort) => {
                let name = self
                    .rules
                    .names
                    .unique(&format!("new_{}{number}", self.rules.schema.sort_name(Sort::Symbolic(sort))));
                Input {
                    function: Definition::never(None).at(clocks),
                    term: pinned("New", Term::symbol(sort, name.into(), clocks)),
                }
            }
            Supply::Attribute(id) => {
                let (keys, sort) = self.signature(Fluent::Attribute(id));
                let name = format!("first_{}", self.fluent_name(Fluent::Attribute(id)));
                let function =
                    self.rules.total_base(&name, &[keys[0].0.sort], clocks, sort.unwrap_or(Sort::Integer));
                self.rules.comment(
                    &function,
                    "what an object gets on entering the class, where no effect says".into(),
                );
                Input { function, term: Term::null() }
            }
        };
        self.transitions.inputs.insert((supply, clocks.len(), number), input.clone());
        input
    }

    /// What a script gives for an input. Each of its new objects is a constant that no other event creates.
    fn scripted(&mut self, script: &BTreeMap<Supply, Term>, supply: Supply) -> Term {
        let Supply::NewObject(sort) = supply else {
            return script.get(&supply).cloned().unwrap_or_else(Term::null);
        };
        let name = format!("planned_{}", self.rules.schema.sort_name(Sort::Symbolic(sort)));
        let name = self.rules.names.unique(&name);
        pinned("New", Term::symbol(sort, name.into(), std::slice::from_ref(&self.time)))
    }
}

/// Wraps a term that is not numeric in a variable that abbreviates it. A helper predicate then takes the
/// variable as an argument, and can be shared with other such terms.
pub fn pinned(name: &str, term: Term) -> Term {
    if term.sort().is_symbolic() { Var::meaning(name, term).term() } else { term }
}
