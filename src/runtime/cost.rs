//! Effort is counted in *steps*, so that a check ends at the same point on any machine under any load.
//!
//! Each kind of work has a fixed price in steps. The prices are set so that a step takes about a nanosecond
//! on the machine of `docs/performance.md`.

use std::ops::AddAssign;

/// The price of each kind of work, in steps.
pub mod price {
    /// One unit of a solver's quota: a few conflicts, or as much grounding or pivoting.
    pub const SOLVER_UNIT: u64 = 70_000;
    /// A unit of quota that each candidate model costs however small it is. Its nodes are paid for besides.
    pub const CANDIDATE_UNIT: u64 = 15_000;
    /// Taking one rule into a solver, or listing it once more.
    pub const RULE: u64 = 4_000;
    /// Visiting one formula or term while a candidate model is read off the SAT core.
    pub const CANDIDATE_NODE: u64 = 150;
    /// Translating one part of an OCL expression.
    pub const TRANSLATED_PART: u64 = 3_000;
    /// Computing one value in the interpreter, or one row in bottom-up evaluation.
    pub const VALUE: u64 = 80;
    /// Executing one task in the interpreter, or committing one event, besides the values that it computes.
    pub const MOVE: u64 = 4_000;
    /// Adding one fact to a draft of an initial state, or noting where to go back to.
    pub const DRAFTED_FACT: u64 = 1_000;
    /// Copying one event of a run.
    pub const COPIED_EVENT: u64 = 600;
    /// Taking one state into a search tree, besides its facts.
    pub const EXPLORED_STATE: u64 = 5_000;
    /// Looking up whether two facts have been seen together.
    pub const FACT_PAIR: u64 = 4;
    /// Looking up a value of 64 sample states, or testing one.
    pub const SAMPLE_WORD: u64 = 30;
    /// Taking one object of a state into the samples.
    pub const SAMPLED_OBJECT: u64 = 400;
    /// Trying one cube in the search for lemmas.
    pub const CUBE: u64 = 200;
    /// One word of a bit set in that search.
    pub const CUBE_WORD: u64 = 2;
    /// One multiplication modulo a prime.
    pub const RESIDUE: u64 = 3;
    /// One character of a term that lemmas may use, for building and spelling it.
    pub const LEMMA_CHARACTER: u64 = 150;
    /// One move of an event that is played for a test suite, without the values that it computes.
    pub const PLAYED_MOVE: u64 = 15_000;
    /// Checking one object or link of a state in such an event.
    pub const VALIDATED_FACT: u64 = 3_000;
    /// Checking one class or association of the model there.
    pub const VALIDATED_ELEMENT: u64 = 500;
    /// Reading or copying the count of one place, or looking at one transition.
    pub const NET_NODE: u64 = 3;
    /// Looking up one state of a net in a table.
    pub const NET_STATE: u64 = 200;
    /// One edge of a decision diagram that is built or visited.
    pub const DIAGRAM_EDGE: u64 = 70;
    /// One constraint of a small question about such a diagram, with its share of setting up a solver.
    pub const SMALL_SOLVER: u64 = 1_500;
    /// One byte of the proof that the SAT solver for nets writes as it learns, in a small formula.
    pub const PROOF_BYTE: u64 = 150;
    /// Giving one literal to that solver.
    pub const LITERAL: u64 = 100;
    /// Asking whether work may go on. Since it is not free, every loop that asks comes to an end.
    pub const CHECK: u64 = 50;
}

/// What effort is spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// Turning a model into a Datalog schema.
    Translation,
    /// Bounded model checking, for the shortest run.
    Search,
    /// Running concrete states forward, for long runs.
    Simulation,
    /// Replaying a witness in the interpreter, and shrinking it.
    Replay,
    /// Induction without lemmas.
    Induction,
    /// Finding and proving lemmas.
    Lemmas,
    /// Finding the parts of the model that a proof needs.
    Explanation,
    /// Structural reductions of a net.
    Reduction,
    /// Searching the states of a net.
    StateSearch,
    /// The SAT encoding of a net.
    Sat,
}

impl Activity {
    /// All of them, in the order in which a check meets them.
    pub const ALL: [Activity; 10] = [
        Self::Translation,
        Self::Search,
        Self::Simulation,
        Self::Replay,
        Self::Induction,
        Self::Lemmas,
        Self::Explanation,
        Self::Reduction,
        Self::StateSearch,
        Self::Sat,
    ];
}

/// The effort that a check has had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub(super) steps: [u64; Activity::ALL.len()],
    /// Whether its effort or its timeout ended some of the work, so that more might give a better answer.
    pub was_cut_short: bool,
}

impl Cost {
    /// The steps spent on one activity.
    pub fn of(&self, activity: Activity) -> u64 {
        self.steps[activity as usize]
    }

    /// The steps spent on all of them.
    pub fn total(&self) -> u64 {
        self.steps.iter().fold(0, |sum, &steps| sum.saturating_add(steps))
    }

    /// What each pays when several checks needed the same work. It is rounded up, so that none is free.
    pub(crate) fn shared_by(self, checks: usize) -> Cost {
        Cost { steps: self.steps.map(|steps| steps.div_ceil(checks.max(1) as u64)), ..self }
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, more: Cost) {
        self.steps.iter_mut().zip(more.steps).for_each(|(steps, more)| *steps = steps.saturating_add(more));
        self.was_cut_short = self.was_cut_short || more.was_cut_short;
    }
}
