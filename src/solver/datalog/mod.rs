//! Datalog schemas: safe rules with negation, arithmetic and aggregates, and denials.
//!
//! An *instance* is a finite set of base facts. It is legal when the rules derive nothing that a
//! denial forbids. A schema may have two clocks, `time` and `round`; recursion through negation is
//! allowed where it steps back along one of them. Other recursion is the least fixpoint.

mod evaluate;
mod instance;
mod number;
mod parse;
mod print;
mod resolve;
mod strata;
mod window;

use std::sync::Arc;

pub use evaluate::{Database, evaluate};
pub use instance::{Clocks, Constant, Instance};
pub use number::Number;
pub use parse::TextError;
pub use print::{one_line, quoted};
pub use resolve::parse_goal;
pub use strata::{Stratum, stratify, stratify_rules};
pub use window::{Window, window};

/// The most variables in a rule, literals in a body, and arguments of a predicate.
pub const MAX_WIDTH: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub sorts: Vec<SortDeclaration>,
    pub predicates: Vec<Predicate>,
    /// Rules and denials.
    pub rules: Vec<Arc<Rule>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SortId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PredicateId(pub usize);

/// Names a group of denials that stand or fall together. What it means is up to the schema's author.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Origin(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Clock {
    Time,
    Round,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Sort {
    Clock(Clock),
    Integer,
    Real,
    /// Values that can only be compared for equality.
    Symbolic(SortId),
}

impl Sort {
    pub const TIME: Sort = Sort::Clock(Clock::Time);
    pub const ROUND: Sort = Sort::Clock(Clock::Round);

    pub fn is_symbolic(self) -> bool {
        matches!(self, Sort::Symbolic(_))
    }

    pub fn is_clock(self) -> bool {
        matches!(self, Sort::Clock(_))
    }
}

#[derive(Clone, Debug)]
pub struct SortDeclaration {
    pub name: String,
    /// The values of a finite sort. Any other has as many as an instance needs.
    pub values: Option<Vec<Arc<str>>>,
}

#[derive(Clone, Debug, Default)]
pub struct Predicate {
    pub name: String,
    pub sorts: Vec<Sort>,
    pub base: bool,
    /// The argument that the others determine. An instance has at most one such base fact. For a derived
    /// predicate it is the schema's promise that, should there be several values, any one will do.
    pub value: Option<usize>,
    /// A base function that has a value for all arguments.
    pub total: bool,
    /// A base predicate that never holds of a stamped symbol.
    pub plain: bool,
    pub comment: Option<String>,
}

/// A position in [`Rule::variables`].
pub type Variable = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Variable(Variable),
    Number(Number),
    /// A constant as it is spelt, or with `stamps` a family of them: `new_order(T)` is a different
    /// value at each time. Different symbols are different values.
    Symbol {
        sort: SortId,
        name: Arc<str>,
        stamps: Vec<Term>,
    },
    Arithmetic(Operator, Box<[Term; 2]>),
}

/// A literal that divides by zero is false.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    /// Exact division.
    Ratio,
    /// Division that rounds towards zero.
    Quotient,
    Remainder,
    /// Division that rounds down.
    Floor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Atom {
    pub predicate: PredicateId,
    pub arguments: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    Holds(Atom),
    Not(Atom),
    Compare(Term, Comparison, Term),
    /// The variable is any value of its sort, which is a clock or symbolic.
    Any(Variable),
    /// The variable is an integer between the bounds.
    Between(Variable, Term, Term),
    Aggregate(Box<Aggregate>),
}

/// `result = #sum { weight, keys : body }`, over the distinct tuples; `#count` where there is no weight.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Aggregate {
    pub result: Variable,
    pub weight: Option<Variable>,
    pub keys: Vec<Variable>,
    /// Holds no aggregate.
    pub body: Vec<Literal>,
    /// The variables of the body that belong to the rule around it.
    pub outer: Vec<Variable>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    /// `None` for a denial.
    pub head: Option<Atom>,
    pub body: Vec<Literal>,
    pub variables: Vec<(Arc<str>, Sort)>,
    pub origin: Option<Origin>,
}

impl Schema {
    pub fn declare(&mut self, predicate: Predicate) -> PredicateId {
        self.predicates.push(predicate);
        PredicateId(self.predicates.len() - 1)
    }

    pub fn predicate_ids(&self) -> impl Iterator<Item = PredicateId> + use<> {
        (0..self.predicates.len()).map(PredicateId)
    }

    /// The values of a finite sort.
    pub fn values(&self, sort: Sort) -> Option<&[Arc<str>]> {
        match sort {
            Sort::Symbolic(id) => self.sorts[id.0].values.as_deref(),
            _ => None,
        }
    }

    pub fn uses(&self, clock: Clock) -> bool {
        self.rules.iter().flat_map(|rule| &rule.variables).any(|(_, sort)| *sort == Sort::Clock(clock))
            || self.predicates.iter().any(|predicate| predicate.sorts.contains(&Sort::Clock(clock)))
    }
}

impl std::ops::Index<PredicateId> for Schema {
    type Output = Predicate;
    fn index(&self, id: PredicateId) -> &Predicate {
        &self.predicates[id.0]
    }
}

impl Operator {
    pub fn divides(self) -> bool {
        !matches!(self, Operator::Add | Operator::Subtract | Operator::Multiply)
    }

    /// `None` for a division by zero.
    pub fn apply(self, left: &Number, right: &Number) -> Option<Number> {
        Some(match self {
            Operator::Add => left + right,
            Operator::Subtract => left - right,
            Operator::Multiply => left * right,
            _ if right.is_zero() => return None,
            Operator::Ratio => left.over(right),
            Operator::Quotient => left.over(right).trunc(),
            Operator::Remainder => left - &(right * &left.over(right).trunc()),
            Operator::Floor => left.over(right).floor(),
        })
    }
}

impl Term {
    pub fn integer(value: i64) -> Term {
        Term::Number(value.into())
    }

    pub fn apply(self, operator: Operator, right: Term) -> Term {
        Term::Arithmetic(operator, Box::new([self, right]))
    }

    /// The clock's value one step earlier.
    pub fn previous(self) -> Term {
        self.apply(Operator::Subtract, Term::integer(1))
    }

    pub fn variable(&self) -> Option<Variable> {
        match self {
            Term::Variable(variable) => Some(*variable),
            _ => None,
        }
    }

    pub fn each_variable(&self, visit: &mut impl FnMut(Variable)) {
        match self {
            Term::Variable(variable) => visit(*variable),
            Term::Number(_) => {}
            Term::Symbol { stamps, .. } => stamps.iter().for_each(|stamp| stamp.each_variable(visit)),
            Term::Arithmetic(_, operands) => operands.iter().for_each(|operand| operand.each_variable(visit)),
        }
    }
}

impl Literal {
    /// Visits the variables that it shares with the rest of its rule.
    pub fn each_variable(&self, visit: &mut impl FnMut(Variable)) {
        match self {
            Literal::Holds(atom) | Literal::Not(atom) => {
                atom.arguments.iter().for_each(|term| term.each_variable(visit));
            }
            Literal::Compare(left, _, right) => {
                [left, right].iter().for_each(|term| term.each_variable(visit))
            }
            Literal::Any(variable) => visit(*variable),
            Literal::Between(variable, low, high) => {
                visit(*variable);
                [low, high].iter().for_each(|term| term.each_variable(visit));
            }
            Literal::Aggregate(aggregate) => {
                visit(aggregate.result);
                aggregate.outer.iter().copied().for_each(visit);
            }
        }
    }

    /// Its atoms, each with whether the literal can only gain from it being true.
    pub fn atoms(&self) -> Vec<(&Atom, bool)> {
        match self {
            Literal::Holds(atom) => vec![(atom, true)],
            Literal::Not(atom) => vec![(atom, false)],
            Literal::Aggregate(aggregate) => {
                aggregate.body.iter().flat_map(Literal::atoms).map(|(atom, _)| (atom, false)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The variables that it gives values to when `bound` have theirs, or `None` if it must wait.
    pub fn binds(&self, bound: &impl Fn(Variable) -> bool) -> Option<Vec<Variable>> {
        let ready = |term: &Term| {
            let mut ready = true;
            term.each_variable(&mut |variable| ready &= bound(variable));
            ready
        };
        match self {
            Literal::Holds(atom) => {
                (atom.arguments.iter().all(|term| term.variable().is_some() || ready(term)))
                    .then(|| atom.arguments.iter().filter_map(Term::variable).collect())
            }
            Literal::Not(atom) => atom.arguments.iter().all(ready).then(Vec::new),
            Literal::Compare(left, _, right) if ready(left) && ready(right) => Some(Vec::new()),
            Literal::Compare(Term::Variable(variable), Comparison::Equal, other)
            | Literal::Compare(other, Comparison::Equal, Term::Variable(variable))
                if ready(other) =>
            {
                Some(vec![*variable])
            }
            Literal::Compare(..) => None,
            Literal::Any(variable) => Some(vec![*variable]),
            Literal::Between(variable, low, high) => (ready(low) && ready(high)).then(|| vec![*variable]),
            Literal::Aggregate(aggregate) => {
                aggregate.outer.iter().all(|&v| bound(v)).then(|| vec![aggregate.result])
            }
        }
    }
}

/// Orders a body so that each literal's inputs have values in time, tests first, and marks what it binds.
/// Literals that would wait for ever are left out: the body is safe when there is none.
pub fn schedule<'a>(body: &'a [Literal], bound: &mut [bool]) -> Vec<&'a Literal> {
    let mut waiting: Vec<&Literal> = body.iter().collect();
    let mut order = Vec::new();
    loop {
        let choices = waiting.iter().enumerate().filter_map(|(position, literal)| {
            let mut fresh = literal.binds(&|variable| bound[variable])?;
            fresh.retain(|&variable| !bound[variable]);
            let blind = matches!(literal, Literal::Any(_) | Literal::Between(..)) && !fresh.is_empty();
            Some((blind, fresh.len(), position, fresh))
        });
        let Some((_, _, position, fresh)) = choices.min() else { return order };
        fresh.into_iter().for_each(|variable| bound[variable] = true);
        order.push(waiting.remove(position));
    }
}
