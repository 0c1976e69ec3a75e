//! What search and proof share: the goals, the turns that they take, and the time that they have.

mod clock;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use bauml_lang::model::{ConstraintId, Goal, Model};
pub use clock::Clock;

#[derive(Clone, Debug)]
pub struct Options {
    /// The time that one check may take.
    pub timeout: Duration,
    /// Once set, the checks that are still open become unknown.
    pub cancel: Arc<AtomicBool>,
}

/// Goals that are about the same runs.
pub struct Study<'m> {
    pub model: &'m Model,
    pub waived: Option<ConstraintId>,
    /// The model without the waived constraint.
    pub enforced: &'m Model,
    /// Each with the id of its check.
    pub goals: Vec<(Goal, String)>,
    /// By goal, whether it is expected to be reachable.
    pub hoped_for: Vec<bool>,
    pub certifies: bool,
}

pub struct Turn {
    pub number: usize,
    pub open: Vec<usize>,
    /// For each goal.
    pub effort: u64,
    /// The most events to try.
    pub longest: usize,
}
