//! What verifying a BAUML model says about each of its checks.

use std::time::Duration;

use bauml_lang::model::{Check, EventId};
use bauml_lang::source::Span;

pub use super::finishing::evidence::*;
use crate::interpret::Run;
use crate::interpret::scenario::{Datum, Snapshot};
use crate::runtime::cost::Cost;
use crate::runtime::outcome::{Status, UnknownReason};
pub use crate::translate::{Gap, Reason};

/// A check of a model's data, with its result.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// What was asked.
    pub check: Check,
    /// The answer, with its evidence.
    pub verdict: Verdict,
    /// The id of the failed check that this one falls with, as a task does with the dead state that it needs.
    pub follows_from: Option<String>,
    /// Set when the verdict says less than it seems to.
    pub warning: Option<Warning>,
    /// For a check of finishing, its plans or why it is stuck.
    pub finishing: Option<Box<Finishing>>,
    /// The effort that it took.
    pub cost: Cost,
}

impl Outcome {
    pub(super) fn new(check: &Check, verdict: Verdict) -> Outcome {
        Outcome {
            check: check.clone(),
            verdict,
            follows_from: None,
            warning: None,
            finishing: None,
            cost: Cost::default(),
        }
    }

    /// Whether the verdict is the one that the check expects.
    pub fn status(&self) -> Status {
        match (&self.verdict, self.check.expects_reachable) {
            (Verdict::Unknown(_), _) => Status::Unknown,
            (Verdict::Reachable(_), true) | (Verdict::Unreachable(_), false) => Status::Pass,
            _ => Status::Fail,
        }
    }
}

/// Whether some run reaches a check's goal.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// One does, and the interpreter has replayed it.
    Reachable(Box<Run>),
    /// None does, for any number of objects and events.
    Unreachable(Proof),
    /// Neither is shown.
    Unknown(Box<Unknown>),
}

/// Why a verdict says less than it seems to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Warning {
    /// The query passes, but a part of it can never matter.
    Vacuous(Vacuity),
    /// The witness is not shown to be the shortest.
    MayNotBeShortest {
        /// No run with fewer events reaches the goal.
        least_events: usize,
    },
    /// A plan needs new objects of these reference classes.
    Supply(Vec<String>),
    /// The witness is the shortest only of the runs in which no loop repeats more than this often.
    LoopMayShorten {
        /// The iterations that were tried.
        iterations: usize,
    },
}

/// A part of a query that is proved never to matter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vacuity {
    /// What is wrong with it.
    pub cause: VacuityCause,
    /// Where it is written.
    pub span: Span,
}

/// The ways in which a query can pass in vain. A text is the part, as OCL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VacuityCause {
    /// The model has no initial state.
    NoRun,
    /// There are never objects of the types of its variables.
    Variables,
    /// The event of its one step never occurs, whatever the `where` says.
    Event,
    /// The step with this number, from 1, can never match.
    Step(usize),
    /// Its first steps, this many, can never match in their order.
    Beginning(usize),
    /// One of the events that a step lists never occurs.
    Alternative,
    /// The left side of an `implies` is never true.
    Antecedent(String),
    /// The collection of a `forAll` is always empty.
    Range(String),
    /// A comparison, or a side of an equation, is always `null`.
    Null(String),
}

/// Why a goal is unreachable.
#[derive(Clone, Debug)]
pub struct Proof {
    /// The kind of argument.
    pub method: Method,
    /// The parts of the model that the proof rests on.
    pub because: Vec<Reason>,
    /// Whether it was shown that the proof fails without any one of them.
    pub minimal: bool,
    /// The invariants that the proof uses, as OCL.
    pub lemmas: Vec<String>,
    /// The obligations in SMT-LIB, if they were asked for.
    pub certificate: Option<String>,
}

/// The kinds of proof, simplest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// No valid state allows it.
    Constraints,
    /// No event brings it about, whatever valid state it starts from.
    Contracts,
    /// It needs an object or a link that nothing creates.
    NeverCreated,
    /// No initial state allows it, and no event brings it about.
    Induction,
    /// Induction, with lemmas.
    Lemmas,
    /// Only an infinite state would allow it.
    Finiteness,
    /// Each reachable state has a plan that leads on.
    Plans,
}

/// A check that is not settled.
#[derive(Clone, Debug)]
pub struct Unknown {
    /// Why the work ended.
    pub reason: UnknownReason,
    /// How far it had got.
    pub coverage: Coverage,
    /// The time that the check had, if time was what limited it.
    pub timeout: Option<Duration>,
}

impl Unknown {
    /// For a check on which no engine has worked, or whose result cannot be used.
    pub fn because(reason: UnknownReason) -> Verdict {
        Verdict::Unknown(Box::new(Unknown { reason, coverage: Coverage::default(), timeout: None }))
    }
}

impl Warning {
    /// Whether it is about the length of a witness, and so no fault of the model.
    pub fn is_about_length(&self) -> bool {
        matches!(self, Self::MayNotBeShortest { .. } | Self::LoopMayShorten { .. })
    }
}

impl Coverage {
    /// The warning for a witness of this many events, unless it is shown to be the shortest. `least` is known
    /// beforehand.
    pub(super) fn doubt_about(&self, length: usize, least: usize) -> Option<Warning> {
        let (bounded, looping) = (self.least_events.max(least), self.loop_bound.zip(self.least_with_loops));
        match looping.map(|(iterations, events)| (iterations, events.max(least))) {
            Some((_, events)) if bounded < length => {
                Some(Warning::MayNotBeShortest { least_events: bounded.min(events) })
            }
            Some((iterations, events)) => (events < length).then_some(Warning::LoopMayShorten { iterations }),
            None => (bounded < length).then_some(Warning::MayNotBeShortest { least_events: bounded }),
        }
    }
}

/// What the engines have ruled out for a goal, and what stood in their way.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// No run with fewer events reaches the goal.
    pub least_events: usize,
    /// That holds for loops that repeat up to this often, if the model has any.
    pub loop_bound: Option<usize>,
    /// No run with fewer events both reaches the goal and has an event with a loop. `None` if no run has one.
    pub least_with_loops: Option<usize>,
    /// Whether the search for runs ended for a lack of memory.
    pub outgrew_memory: bool,
    /// Set if the translation leaves out some runs, so that nothing can be proved.
    pub gap: Option<Gap>,
    /// Why the interpreter rejected a run that the solver proposed.
    pub rejection: Option<String>,
    /// If so, the operations that the solver only approximates.
    pub approximated: Vec<String>,
    /// Whether the solver gave up on an obligation with a product of two unknowns, which it only approximates.
    pub met_products: bool,
    /// The step that induction could not rule out.
    pub counterexample: Option<InductionCounterexample>,
}

/// A counterexample to induction: a valid state, perhaps one that no run reaches, and an event that leads
/// from it to the goal.
#[derive(Clone, Debug)]
pub struct InductionCounterexample {
    /// The state before the event.
    pub state: Snapshot,
    /// The event.
    pub event: EventId,
    /// One for each of its parameters.
    pub arguments: Vec<Datum>,
}
