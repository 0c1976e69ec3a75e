//! `ltl` and `ctl` queries on a workflow.

use crate::source::Span;

#[derive(Clone, Debug)]
pub struct TemporalQuery {
    pub name: String,
    /// Position among the model's workflows.
    pub workflow: usize,
    pub logic: Logic,
    /// The actions and variables whose writes are faulty.
    pub injecting: Vec<String>,
    pub formula: Formula,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    Ltl,
    Ctl,
}

/// In CTL each temporal operator stands directly under a quantifier. LTL has no quantifier.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula {
    Constant(bool),
    Atom(Atom),
    Not(Box<Formula>),
    And(Vec<Formula>),
    Or(Vec<Formula>),
    Next(Box<Formula>),
    Eventually(Box<Formula>),
    Always(Box<Formula>),
    Until(Box<Formula>, Box<Formula>),
    EveryRun(Box<Formula>),
    SomeRun(Box<Formula>),
}

/// Names are labels, of the workflow itself or else of one that it calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    Fired(String),
    Enabled(String),
    Finished,
    /// An activity final has ended the whole workflow.
    Stopped,
    Written(String),
    Read(String),
    Faulty(String),
}

impl Formula {
    pub fn operands(&self) -> Vec<&Formula> {
        match self {
            Self::Constant(_) | Self::Atom(_) => Vec::new(),
            Self::And(parts) | Self::Or(parts) => parts.iter().collect(),
            Self::Until(left, right) => vec![left, right],
            Self::Not(inner)
            | Self::Next(inner)
            | Self::Eventually(inner)
            | Self::Always(inner)
            | Self::EveryRun(inner)
            | Self::SomeRun(inner) => vec![inner],
        }
    }

    /// Its distinct atoms, from left to right.
    pub fn atoms(&self) -> Vec<&Atom> {
        let (mut atoms, mut seen, mut pending) = (Vec::new(), ahash::AHashSet::new(), vec![self]);
        while let Some(formula) = pending.pop() {
            match formula {
                Self::Atom(atom) if seen.insert(atom) => atoms.push(atom),
                _ => pending.extend(formula.operands().into_iter().rev()),
            }
        }
        atoms
    }
}
