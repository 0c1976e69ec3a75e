//! How work ends, for the data engine and the net engine alike. These are values; `report` has the words.

use bauml_lang::model::{Goal, Halting};

/// Whether a check holds. The order is that of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// It is shown not to hold.
    Fail,
    /// It is shown neither to hold nor to fail.
    Unknown,
    /// It is shown to hold.
    Pass,
}

/// What a check asks. Its id starts with the kind's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckKind {
    /// The model has an initial state.
    Consistent,
    /// A class, state or association can have an instance.
    Live,
    /// Control can arrive at a task with its precondition true.
    Applicable,
    /// A task executes in some event that commits.
    Executable,
    /// A branch is taken in some event that commits.
    Branch,
    /// A transition of a lifecycle can be taken.
    Transition,
    /// An instance in a state can always get to an end of its lifecycle.
    Finishes,
    /// A decision always has an edge that can be taken.
    Decides,
    /// The effects of a task never give one attribute two values.
    Agrees,
    /// A query of the user's, about data or about a workflow.
    Query,
    /// A constraint does not follow from the rest of the model.
    Redundant,
    /// A rule can stop an event. Only test suites ask this.
    Refused,
    /// A workflow can always come to a proper end.
    Completes,
    /// A workflow never ends improperly.
    Proper,
    /// No flow ever holds two tokens.
    Safe,
    /// An action executes in some run.
    Runs,
    /// A variable is never read before it is written.
    Initialised,
}

impl CheckKind {
    pub(crate) fn of(goal: Goal) -> Self {
        match goal {
            Goal::Consistent => Self::Consistent,
            Goal::LiveClass(_) | Goal::LiveAssociation(_) => Self::Live,
            Goal::Applicable(..) => Self::Applicable,
            Goal::Executable(..) => Self::Executable,
            Goal::Branch(..) => Self::Branch,
            Goal::Transition(_) => Self::Transition,
            Goal::Halts(Halting::State(_)) => Self::Finishes,
            Goal::Halts(Halting::Decision(..)) => Self::Decides,
            Goal::Halts(Halting::Effects(..)) => Self::Agrees,
            Goal::Query(_) | Goal::Halts(Halting::Query(_)) => Self::Query,
            Goal::Violates(_) => Self::Redundant,
            Goal::Refused(..) => Self::Refused,
        }
    }

    /// What the ids of its checks start with.
    pub fn name(self) -> &'static str {
        match self {
            Self::Consistent => "consistent",
            Self::Live => "live",
            Self::Applicable => "applicable",
            Self::Executable => "executable",
            Self::Branch => "branch",
            Self::Transition => "transition",
            Self::Finishes => "finishes",
            Self::Decides => "decides",
            Self::Agrees => "agrees",
            Self::Query => "query",
            Self::Redundant => "redundant",
            Self::Refused => "refused",
            Self::Completes => "completes",
            Self::Proper => "proper",
            Self::Safe => "safe",
            Self::Runs => "runs",
            Self::Initialised => "initialised",
        }
    }
}

/// Why a check is unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UnknownReason {
    /// The work was stopped.
    Stopped(Stop),
    /// It was stopped while the model was still being translated.
    Untranslated(Stop),
    /// Each engine has tried all that it knows.
    Exhausted,
    /// The file has something that its reader does not model. The text is a noun phrase that names it.
    Unmodelled(String),
    /// A query names an action or variable that is not in the net.
    NoSuchName {
        /// As the query has it.
        name: String,
        /// The workflow that the query is about.
        workflow: String,
    },
}

impl From<Stop> for UnknownReason {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

/// Why a piece of work ended without an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The engine has used up its share of one round. It may go on in the next.
    Quota,
    /// The check has used up its effort.
    Effort,
    /// The check has used up its time.
    Timeout,
    /// The whole run has used up its time.
    TotalTimeout,
    /// The user has asked to stop.
    Interrupted,
    /// A formula or a table of states outgrew its limit, or the process has no room left.
    Memory,
    /// The solver can neither build an instance nor rule one out, and more effort would not change that.
    Incomplete,
    /// A place gets more tokens than can be counted.
    TokenCount,
    /// A place can hold two tokens, and the SAT encoding has one Boolean for each place.
    NotOneSafe,
    /// The net has a cycle, so the SAT encoding cannot rule out a livelock.
    Cyclic,
    /// The sets of a workflow's values keep growing, and what was guessed of them settles nothing.
    Unsettled,
    /// The run that would show the answer is too long to replay.
    RunLength,
    /// The automaton of a temporal formula is too large.
    FormulaSize,
    /// The net would be too large.
    NetSize,
    /// There is a bug in bauml.
    Fault(Fault),
}

impl Stop {
    /// Whether it ends the check, so that no other technique should be tried.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Effort | Self::Timeout | Self::TotalTimeout | Self::Interrupted | Self::Fault(_))
    }
}

/// Two parts of bauml contradict each other. No verdict that rests on either can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A goal has both a proof and a replayed run.
    WitnessAndProof,
    /// A replayed run breaks a lemma that was proved.
    BrokenLemma,
    /// An obligation of a finished proof has a counterexample when it is asked again.
    RefutedProof,
    /// A run that an engine found does not replay.
    Replay,
    /// The solver's own data is not as it must be.
    SolverState,
    /// The translation gave the solver a schema that it cannot read.
    Schema,
}
