//! `ltl` and `ctl` queries on a workflow.

use crate::source::Span;

/// An `ltl` or `ctl` query.
#[derive(Clone, Debug)]
pub struct TemporalQuery {
    /// Its name in the model.
    pub name: String,
    /// Position among the model's workflows.
    pub workflow: usize,
    /// The logic that the formula is in.
    pub logic: Logic,
    /// The actions and variables whose writes are faulty.
    pub injecting: Vec<String>,
    /// What must hold at the start of the workflow.
    pub formula: Formula,
    /// Where it is declared.
    pub span: Span,
}

/// The temporal logic of a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    /// Linear temporal logic: the formula must hold on every run.
    Ltl,
    /// Computation tree logic: the formula must hold in the initial state.
    Ctl,
}

/// A temporal formula. In CTL each temporal operator stands directly under a path quantifier. LTL has no
/// quantifier.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula {
    /// `true` or `false`.
    Constant(bool),
    /// A statement about the current state.
    Atom(Atom),
    /// The formula does not hold.
    Not(Box<Formula>),
    /// All of the formulas hold.
    And(Vec<Formula>),
    /// At least one of the formulas holds.
    Or(Vec<Formula>),
    /// `X`: the formula holds after the next step.
    Next(Box<Formula>),
    /// `F`: the formula holds now or later.
    Eventually(Box<Formula>),
    /// `G`: the formula holds from now on.
    Always(Box<Formula>),
    /// `U`: the second formula holds now or later, and the first holds until then.
    Until(Box<Formula>, Box<Formula>),
    /// `A`: the formula holds on every run from here.
    EveryRun(Box<Formula>),
    /// `E`: the formula holds on some run from here.
    SomeRun(Box<Formula>),
}

/// A statement about one state of a workflow. Names are labels, of the workflow itself or else of one that it
/// calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    /// The last step was this action or final node.
    Fired(String),
    /// This action could be the next step.
    Enabled(String),
    /// The workflow is at a proper end.
    Finished,
    /// An activity final has ended the whole workflow.
    Stopped,
    /// The variable has been written.
    Written(String),
    /// The variable has been read since its last write.
    Read(String),
    /// The variable's value is faulty.
    Faulty(String),
}

impl Formula {
    /// The formulas directly inside this one.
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
