//! What a check of finishing has to show besides its run or its lemmas.

use bauml_lang::source::Span;

use crate::interpret::scenario::Snapshot;
use crate::translate::Reason;

/// The further evidence of a `finishes:`, `always possible`, `decides:` or `agrees:` check.
#[derive(Clone, Debug)]
pub enum Finishing {
    /// No run gets stuck: in each reachable state, one of these plans works.
    Plans(Vec<PlanSummary>),
    /// The last state of the witness has no continuation that succeeds.
    Stuck(Stuck),
    /// The last event of the witness fails on these parts of the model.
    Fails(Vec<Reason>),
    /// Neither a continuation nor a proof that there is none was found for this state.
    Open(OpenState),
}

/// A plan in the model's words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlanSummary {
    /// Its events and steps of supply, in order, with their arguments.
    pub steps: Vec<String>,
    /// What is left to do after them.
    pub then: Sequel,
}

/// What follows a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sequel {
    /// Nothing: it has succeeded.
    Done,
    /// The instance is in this state, whose own plans go on.
    HandsOver(String),
    /// The same plans apply again, and this measure has fallen. Its first part counts most.
    Repeats(Vec<String>),
}

/// Why no continuation succeeds.
#[derive(Clone, Debug)]
pub struct Stuck {
    /// The name that the witness gives to the instance whose lifecycle is followed, if there is one.
    pub instance: Option<String>,
    /// The states that it can still be in.
    pub states: Vec<String>,
    /// Each transition out of those states, and for a query the step that is never matched.
    pub ways_out: Vec<WayOut>,
    /// What is true in the stuck state, and keeps the ways out shut, as OCL.
    pub facts: Vec<String>,
    /// The states that may be meant as `end state`s.
    pub resting: Vec<String>,
    /// The obligations in SMT-LIB, if they were asked for.
    pub certificate: Option<String>,
}

/// A way out that can never be taken.
#[derive(Clone, Debug)]
pub struct WayOut {
    /// Such as `Filed -> Paid on PayOut`.
    pub name: String,
    /// Where it is written.
    pub span: Span,
    /// The rules that block it. There are none if its event has no arguments that would do, or never ends.
    pub blocked_by: Vec<Reason>,
}

/// A state that is not decided.
#[derive(Clone, Debug)]
pub struct OpenState {
    /// The state.
    pub state: Snapshot,
    /// The instance, or the query's variables, with the names that the state alone gives to its objects.
    pub about: String,
    /// The number of events of a run that reaches it, if one is known.
    pub reached_in: Option<usize>,
}
