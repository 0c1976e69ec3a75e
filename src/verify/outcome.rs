//! What verifying a BAUML model says about each of its checks.

use bauml_lang::model::Check;

use crate::interpret::Run;
use crate::scenario::{Datum, Snapshot};
pub use crate::translate::Reason;

#[derive(Clone, Debug)]
pub struct Outcome {
    pub check: Check,
    pub verdict: Verdict,
    /// The id of the failed check that this one falls with, as a task does with the dead state that it needs.
    pub follows_from: Option<String>,
    /// Set when a pass says less than it seems to, as for a vacuous query.
    pub warning: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Verdict {
    /// A run that the interpreter has replayed.
    Reachable(Box<Run>),
    Unreachable(Proof),
    Unknown(Doubt),
}

#[derive(Clone, Debug)]
pub struct Proof {
    pub method: Method,
    /// The parts of the model that the proof rests on.
    pub because: Vec<Reason>,
    /// Whether it was shown that the proof fails without any one of them.
    pub minimal: bool,
    /// The invariants that the proof uses, as OCL.
    pub lemmas: Vec<String>,
    /// The obligations in SMT-LIB, from [`certify`](super::certify).
    pub certificate: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// No valid state allows it.
    Constraints,
    /// No initial state allows it, and no event brings it about.
    Induction,
    /// Induction, with lemmas.
    Lemmas,
    /// Only an infinite state would allow it.
    Finiteness,
}

#[derive(Clone, Debug)]
pub struct Doubt {
    /// Why the work stopped, and what it covered.
    pub reason: String,
    /// What the user can do next.
    pub advice: String,
    pub open_step: Option<OpenStep>,
}

/// The step that induction could not close: a valid state, perhaps one that no run reaches, and an
/// event that leads from it to the goal.
#[derive(Clone, Debug)]
pub struct OpenStep {
    pub state: Snapshot,
    pub event: bauml_lang::model::EventId,
    pub arguments: Vec<Datum>,
}
