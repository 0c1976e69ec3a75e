//! What a solver is asked, and what it answers.

use std::collections::BTreeSet;

use super::Stop;
use crate::solver::datalog::{Constant, Origin, PredicateId};

/// A ground atom or its negation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    pub predicate: PredicateId,
    pub arguments: Vec<Constant>,
    pub holds: bool,
}

impl Condition {
    /// That a predicate whose only argument is the time holds then.
    pub fn at(predicate: PredicateId, time: usize) -> Condition {
        Condition { predicate, arguments: vec![time.into()], holds: true }
    }
}

impl std::ops::Not for Condition {
    type Output = Condition;
    fn not(self) -> Condition {
        Condition { holds: !self.holds, ..self }
    }
}

/// Is there a legal instance in which these conditions hold?
#[derive(Clone, Debug, Default)]
pub struct Question {
    pub all: Vec<Condition>,
    /// Unless empty, one of these must hold too.
    pub any: Vec<Condition>,
    /// The groups of denials to ignore. Only for a solver made [`Solver::switchable`](super::Solver::switchable).
    pub waived: BTreeSet<Origin>,
    /// Allows a *sketch*: an instance in which one element stands for many
    /// [`copies`](crate::solver::datalog::Instance::copies). The caller must make the copies, and confirm the
    /// result.
    pub may_sketch: bool,
    /// Whether the hoped-for answer is that there is no instance. It changes only what the solver tries first.
    pub expects_none: bool,
}

#[derive(Clone, Debug)]
pub enum Answer {
    /// There is an instance. [`Solver::instance`](super::Solver::instance) reads it.
    Sat,
    Unsat(Explanation),
    Unknown(Stop),
}

/// An unsatisfiable core: conditions and denials that suffice to rule out every instance with these clocks.
#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// Positions in [`Question::all`].
    pub conditions: Vec<usize>,
    /// Only from a solver made [`Solver::switchable`](super::Solver::switchable).
    pub origins: BTreeSet<Origin>,
}
