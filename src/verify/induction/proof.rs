//! What the prover hands back.

use bauml_lang::model::EventId;

use crate::interpret::scenario::{Datum, Snapshot};
use crate::translate::Reason;

#[derive(Clone, Debug)]
pub struct Proof {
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

/// The step that induction could not close: a valid state, perhaps one that no run reaches, and an
/// event that leads from it to the goal.
#[derive(Clone, Debug)]
pub struct OpenStep {
    pub state: Snapshot,
    pub event: EventId,
    pub arguments: Vec<Datum>,
}
