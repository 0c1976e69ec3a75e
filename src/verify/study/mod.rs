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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proving {
    Nothing,
    WithoutLemmas,
    /// With lemmas too, for the goals that are expected to be unreachable.
    WhatIsExpected,
    Everything,
}

#[derive(Clone, Copy)]
pub struct Turn {
    /// How often the effort has doubled.
    pub number: usize,
    /// For each goal.
    pub effort: u64,
    /// The most events to try.
    pub longest: usize,
    pub proving: Proving,
}

impl Turn {
    /// Most goals are reached at once, and most others fall to plain induction. Lemmas are dear, so they
    /// wait until the runs in which flaws tend to show have been tried.
    pub fn all() -> impl Iterator<Item = Turn> {
        let turn = |number: usize, longest, proving| Turn {
            number,
            effort: 1_000 << number.min(30),
            longest,
            proving,
        };
        let opening = [
            turn(0, 4, Proving::Nothing),
            turn(1, 4, Proving::WithoutLemmas),
            turn(0, 7, Proving::Nothing),
            turn(1, 4, Proving::WhatIsExpected),
        ];
        opening
            .into_iter()
            .chain((2..).map(move |number| turn(number, 2 + (2 << number.min(20)), Proving::Everything)))
    }
}
