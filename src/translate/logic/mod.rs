//! First-order logic with partial functions: the intermediate form between OCL and Datalog.
//!
//! OCL's `null` is a term that has no value, and an atom over such a term is false. A term is *total* if it
//! always has a value. The constructors fold constants, and [`rules`] flattens the resulting trees into
//! rules.

pub(super) mod clause;
pub(super) mod names;
pub(super) mod rules;

use std::sync::{Arc, OnceLock};

use crate::runtime::tuning::Threshold;
use crate::solver::datalog::{Comparison, Number, Operator, PredicateId, Sort, SortId};

#[derive(Clone)]
pub struct Var(pub Arc<Variable>);

pub struct Variable {
    pub name: String,
    pub sort: Sort,
    /// A total term that the variable abbreviates. Helper predicates take the variable as an argument,
    /// so that one of them serves every event and every time.
    pub meaning: Option<Term>,
    /// For a numeric variable, the relation that it ranges over. A rule cannot enumerate all numbers, so it
    /// needs this to be safe.
    pub domain: Option<Definition>,
}

impl PartialEq for Var {
    fn eq(&self, other: &Var) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Var {
    pub fn new(name: &str, sort: Sort) -> Var {
        Var(Arc::new(Variable { name: name.into(), sort, meaning: None, domain: None }))
    }

    pub fn meaning(name: &str, term: Term) -> Var {
        Var(Arc::new(Variable { name: name.into(), sort: term.sort(), meaning: Some(term), domain: None }))
    }

    pub fn within(name: &str, sort: Sort, domain: &Definition) -> Var {
        Var(Arc::new(Variable { name: name.into(), sort, meaning: None, domain: Some(domain.clone()) }))
    }

    /// A clock and the variable for the tick before it.
    pub fn clock(name: &str, sort: Sort) -> (Var, Var) {
        let now = Var::new(name, sort);
        let earlier =
            Term::new(TermKind::Arithmetic(Operator::Subtract, now.term(), 1.into()), sort, true, 0);
        (now, Var::meaning(name, earlier))
    }

    /// Whether it abbreviates something that an event chooses or creates.
    pub fn is_input(&self) -> bool {
        let kind = self.0.meaning.as_ref().map(|meaning| &meaning.0.kind);
        matches!(kind, Some(TermKind::Apply(_, clocks) | TermKind::Symbol(_, _, clocks)) if !clocks.is_empty())
    }

    pub fn term(&self) -> Term {
        Term::new(TermKind::Variable(self.clone()), self.0.sort, true, 0)
    }
}

pub fn terms(variables: &[Var]) -> Vec<Term> {
    variables.iter().map(Var::term).collect()
}

/// A relation or function of the schema, like a closure. Its arguments are the *keys*, which each use gives,
/// then the variables that it captured where it was defined, then a function's value.
#[derive(Clone, PartialEq)]
pub struct Definition {
    /// `None` if it never holds.
    pub predicate: Option<PredicateId>,
    pub captured: Vec<Var>,
    /// The sort of a function's value.
    pub sort: Option<Sort>,
    pub total: bool,
}

impl Definition {
    pub fn never(sort: Option<Sort>) -> Definition {
        Definition { predicate: None, captured: Vec::new(), sort, total: false }
    }

    /// The same predicate with other captured variables, such as the clock of an earlier time.
    pub fn at(&self, captured: &[Var]) -> Definition {
        Definition { captured: captured.to_vec(), ..self.clone() }
    }

    /// The condition that the relation holds of the keys, or that the function has a value there.
    pub fn holds(&self, keys: &[Term]) -> Prop {
        match self.predicate {
            _ if self.sort.is_some() => self.value(keys).defined(),
            Some(predicate) if !keys.iter().any(Term::is_null) => {
                let arguments = [keys, &terms(&self.captured)].concat();
                Prop::new(1 + width(&arguments), PropKind::Holds(predicate, arguments))
            }
            _ => false.into(),
        }
    }

    pub fn value(&self, keys: &[Term]) -> Term {
        match self.predicate.zip(self.sort) {
            Some((predicate, sort)) if !keys.iter().any(Term::is_null) => {
                let (total, width) = (self.total && keys.iter().all(Term::is_total), 1 + width(keys));
                Term::new(
                    TermKind::Apply(predicate, [keys, &terms(&self.captured)].concat()),
                    sort,
                    total,
                    width,
                )
            }
            _ => Term::null(),
        }
    }

    /// A case for defining another predicate: where `guard` holds, it agrees with this one at the keys.
    pub fn case(&self, guard: Prop, keys: &[Term]) -> Case {
        match self.sort {
            Some(_) => Case::giving(guard, self.value(keys)),
            None => (guard & self.holds(keys)).into(),
        }
    }
}

/// One rule of a definition.
#[derive(Clone)]
pub struct Case {
    pub variables: Vec<Var>,
    pub guard: Prop,
    pub value: Option<Term>,
}

impl Case {
    pub fn giving(guard: Prop, value: Term) -> Case {
        Case { variables: Vec::new(), guard, value: Some(value) }
    }

    pub fn is_possible(&self) -> bool {
        !self.guard.is(false) && !self.value.as_ref().is_some_and(Term::is_null)
    }
}

impl From<Prop> for Case {
    fn from(guard: Prop) -> Case {
        Case { variables: Vec::new(), guard, value: None }
    }
}

#[derive(Clone)]
pub struct Term(pub Arc<TermNode>);

pub struct TermNode {
    pub kind: TermKind,
    sort: Sort,
    total: bool,
    /// About how many literals it takes to write out in a rule.
    pub width: usize,
    pub named: OnceLock<Definition>,
}

pub enum TermKind {
    Variable(Var),
    Number(Number),
    Symbol(SortId, Arc<str>, Vec<Term>),
    Arithmetic(Operator, Term, Term),
    Apply(PredicateId, Vec<Term>),
    /// The value of any case that applies.
    Choice(Vec<Case>),
    /// The sum of a function's values, or the number of a relation's tuples, over keys of these sorts.
    Total(Definition, Vec<Sort>),
}

fn width(terms: &[Term]) -> usize {
    terms.iter().fold(0, |sum, term| term.0.width.saturating_add(sum)).min(1 << 20)
}

fn wider(left: Sort, right: Sort) -> Sort {
    if right == Sort::Real { right } else { left }
}

impl From<Number> for Term {
    fn from(number: Number) -> Term {
        let sort = if number.is_integer() { Sort::Integer } else { Sort::Real };
        Term::new(TermKind::Number(number), sort, true, 0)
    }
}

impl From<i64> for Term {
    fn from(number: i64) -> Term {
        Number::from(number).into()
    }
}

impl Term {
    fn new(kind: TermKind, sort: Sort, total: bool, width: usize) -> Term {
        Term(Arc::new(TermNode { kind, sort, total, width: width.min(1 << 20), named: OnceLock::new() }))
    }

    pub fn null() -> Term {
        Term::new(TermKind::Choice(Vec::new()), Sort::Integer, false, 0)
    }

    pub fn symbol(sort: SortId, name: Arc<str>, stamps: &[Var]) -> Term {
        Term::new(TermKind::Symbol(sort, name, terms(stamps)), Sort::Symbolic(sort), true, 0)
    }

    /// A term defined by cases. `covering` promises that the guard of some case is always true.
    pub fn choice(mut cases: Vec<Case>, covering: bool) -> Term {
        cases.retain(|case| !case.guard.is(false));
        let total = covering && cases.iter().all(|case| case.value.as_ref().is_some_and(Term::is_total));
        cases.retain(Case::is_possible);
        let Some(sort) = cases.iter().flat_map(|case| &case.value).map(Term::sort).reduce(wider) else {
            return Term::null();
        };
        let width = match &cases[..] {
            [Case { variables, guard, value: Some(value) }] if variables.is_empty() => {
                if guard.is(true) {
                    return value.clone();
                }
                guard.0.width + value.0.width
            }
            _ => 1,
        };
        Term::new(TermKind::Choice(cases), sort, total, width)
    }

    pub fn total(members: Definition, keys: Vec<Sort>) -> Term {
        if members.predicate.is_none() {
            return 0.into();
        }
        let sort = members.sort.unwrap_or(Sort::Integer);
        Term::new(TermKind::Total(members, keys), sort, true, 1)
    }

    pub fn sort(&self) -> Sort {
        self.0.sort
    }

    pub fn is_total(&self) -> bool {
        self.0.total
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.0.kind, TermKind::Choice(cases) if cases.is_empty())
    }

    pub fn as_variable(&self) -> Option<&Var> {
        if let TermKind::Variable(variable) = &self.0.kind { Some(variable) } else { None }
    }

    pub fn as_number(&self) -> Option<&Number> {
        if let TermKind::Number(number) = &self.0.kind { Some(number) } else { None }
    }

    /// This term where the guard holds, and no value elsewhere.
    pub fn given(&self, guard: Prop) -> Term {
        Term::choice(vec![Case::giving(guard, self.clone())], false)
    }

    pub fn apply(&self, operator: Operator, right: &Term) -> Term {
        if self.is_null() || right.is_null() {
            return Term::null();
        }
        if let Some((left, right)) = self.as_number().zip(right.as_number()) {
            return operator.apply(left, right).map_or_else(Term::null, Term::from);
        }
        let sort = match operator {
            Operator::Ratio => Sort::Real,
            Operator::Quotient | Operator::Floor => Sort::Integer,
            _ => wider(self.sort(), right.sort()),
        };
        let safe = !operator.divides() || right.as_number().is_some_and(|divisor| !divisor.is_zero());
        let (total, width) = (safe && self.is_total() && right.is_total(), 1 + self.0.width + right.0.width);
        Term::new(TermKind::Arithmetic(operator, self.clone(), right.clone()), sort, total, width)
    }

    pub fn defined(&self) -> Prop {
        if self.is_total() || self.is_null() {
            return self.is_total().into();
        }
        Prop::new(self.0.width, PropKind::Defined(self.clone()))
    }

    pub fn compare(&self, comparison: Comparison, right: &Term) -> Prop {
        use std::cmp::Ordering;
        let order = match (&self.0.kind, &right.0.kind) {
            _ if self.is_null() || right.is_null() => return false.into(),
            _ if self.sort() != right.sort() && (self.sort().is_symbolic() || right.sort().is_symbolic()) => {
                Ordering::Less
            }
            _ if Arc::ptr_eq(&self.0, &right.0) => Ordering::Equal,
            (TermKind::Variable(a), TermKind::Variable(b)) if a == b => Ordering::Equal,
            (TermKind::Number(a), TermKind::Number(b)) => a.cmp(b),
            (TermKind::Symbol(_, a, stamps), TermKind::Symbol(_, b, _)) if a != b || stamps.is_empty() => {
                a.cmp(b)
            }
            _ => {
                let width = 1 + self.0.width + right.0.width;
                return Prop::new(width, PropKind::Compare(self.clone(), comparison, right.clone()));
            }
        };
        let holds = match comparison {
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::LessOrEqual => order.is_le(),
        };
        Prop::from(holds) & self.defined() & right.defined()
    }

    /// The condition that both terms have a value, and that the values are equal.
    pub fn equals(&self, other: &Term) -> Prop {
        self.compare(Comparison::Equal, other)
    }

    /// OCL's `=`, which is also true of two nulls.
    pub fn matches(&self, other: &Term) -> Prop {
        self.equals(other) | (!self.defined() & !other.defined())
    }

    /// The condition that the variable is an integer between the bounds.
    pub fn between(variable: &Var, low: &Term, high: &Term) -> Prop {
        if low.is_null() || high.is_null() {
            return false.into();
        }
        Prop::new(
            1 + low.0.width + high.0.width,
            PropKind::Between(variable.clone(), low.clone(), high.clone()),
        )
    }
}

#[derive(Clone)]
pub struct Prop(pub Arc<PropNode>);

pub struct PropNode {
    pub kind: PropKind,
    pub width: usize,
    pub named: OnceLock<Definition>,
}

pub enum PropKind {
    Constant(bool),
    Holds(PredicateId, Vec<Term>),
    Compare(Term, Comparison, Term),
    Defined(Term),
    Between(Var, Term, Term),
    And(Vec<Prop>),
    Or(Vec<Prop>),
    Not(Prop),
    Exists(Vec<Var>, Prop),
}

impl From<bool> for Prop {
    fn from(truth: bool) -> Prop {
        Prop::new(0, PropKind::Constant(truth))
    }
}

impl Prop {
    fn new(width: usize, kind: PropKind) -> Prop {
        Prop(Arc::new(PropNode { kind, width: width.min(1 << 20), named: OnceLock::new() }))
    }

    pub fn predicate(&self) -> Option<PredicateId> {
        if let PropKind::Holds(predicate, _) = self.0.kind { Some(predicate) } else { None }
    }

    pub fn is(&self, truth: bool) -> bool {
        matches!(self.0.kind, PropKind::Constant(constant) if constant == truth)
    }

    pub fn all(parts: impl IntoIterator<Item = Prop>) -> Prop {
        let mut flat = Vec::new();
        for part in parts {
            match &part.0.kind {
                PropKind::Constant(true) => {}
                PropKind::Constant(false) => return part,
                PropKind::And(inner) if flat.len() + inner.len() < Threshold::Conjuncts.get() => {
                    flat.extend(inner.iter().cloned())
                }
                _ => flat.push(part),
            }
        }
        let conjunction = |parts: &[Prop]| match parts {
            [] => true.into(),
            [only] => only.clone(),
            _ => Prop::new(parts.iter().map(|part| part.0.width).sum(), PropKind::And(parts.to_vec())),
        };
        while flat.len() > Threshold::Conjuncts.get() {
            flat = flat.chunks(Threshold::Conjuncts.get()).map(conjunction).collect();
        }
        conjunction(&flat)
    }

    pub fn any(parts: impl IntoIterator<Item = Prop>) -> Prop {
        let mut flat = Vec::new();
        for part in parts {
            match &part.0.kind {
                PropKind::Constant(false) => {}
                PropKind::Constant(true) => return part,
                PropKind::Or(inner) if inner.len() < Threshold::Conjuncts.get() => {
                    flat.extend(inner.iter().cloned())
                }
                _ => flat.push(part),
            }
        }
        match flat.len() {
            0 => false.into(),
            1 => flat.swap_remove(0),
            _ => Prop::new(1, PropKind::Or(flat)),
        }
    }

    /// The body must bind the variables by a positive literal.
    pub fn exists(variables: &[Var], body: Prop) -> Prop {
        if variables.is_empty() || body.is(false) {
            return body;
        }
        Prop::new(body.0.width + variables.len(), PropKind::Exists(variables.to_vec(), body))
    }

    pub fn when(self, truth: bool) -> Prop {
        if truth { self } else { !self }
    }

    /// One term where this holds, and another where it does not.
    pub fn pick(&self, then: Term, otherwise: Term) -> Term {
        Term::choice(vec![Case::giving(self.clone(), then), Case::giving(!self.clone(), otherwise)], true)
    }
}

impl std::ops::Not for Prop {
    type Output = Prop;
    fn not(self) -> Prop {
        match &self.0.kind {
            PropKind::Constant(truth) => (!truth).into(),
            PropKind::Not(inner) => inner.clone(),
            PropKind::Compare(left, comparison, right) if left.is_total() && right.is_total() => {
                match comparison {
                    Comparison::Equal => left.compare(Comparison::NotEqual, right),
                    Comparison::NotEqual => left.compare(Comparison::Equal, right),
                    Comparison::Less => right.compare(Comparison::LessOrEqual, left),
                    Comparison::LessOrEqual => right.compare(Comparison::Less, left),
                }
            }
            PropKind::Holds(_, arguments) if arguments.iter().all(Term::is_total) => {
                Prop::new(self.0.width, PropKind::Not(self))
            }
            _ => Prop::new(1, PropKind::Not(self)),
        }
    }
}

impl std::ops::BitAnd for Prop {
    type Output = Prop;
    fn bitand(self, other: Prop) -> Prop {
        Prop::all([self, other])
    }
}

impl std::ops::BitOr for Prop {
    type Output = Prop;
    fn bitor(self, other: Prop) -> Prop {
        Prop::any([self, other])
    }
}
