//! What verifying a workflow says about each of its checks, in terms of the user's diagram.

use std::collections::BTreeMap;

use bauml_lang::source::Span;
use bauml_lang::workflow::{Diagram, ElementId, Note};

use crate::runtime::cost::Cost;
use crate::runtime::outcome::{CheckKind, Status, UnknownReason};

/// The checks of one workflow, or of one event's activity.
#[derive(Clone, Debug)]
pub struct WorkflowReport {
    /// The `W` in the ids of its checks.
    pub name: String,
    /// Where it is declared.
    pub span: Span,
    /// The workflow's own elements, then a copy of each flattened call's, whose `parent` is the call.
    pub diagram: Diagram,
    /// How many of the diagram's elements are the workflow's own.
    pub own_elements: usize,
    /// Readings that narrow the behaviour that was checked.
    pub notes: Vec<Note>,
    /// One for each check that was asked for.
    pub findings: Vec<Finding>,
}

impl WorkflowReport {
    /// The copies of calls can far outnumber a file's own elements, and a report is kept to the end.
    pub(super) fn drop_unmentioned_calls(&mut self) {
        let is_plain = |finding: &Finding| finding.trace.is_none() && finding.culprits.is_empty();
        if self.diagram.elements.len() > self.own_elements && self.findings.iter().all(is_plain) {
            self.diagram.elements.truncate(self.own_elements);
            self.diagram.elements.shrink_to_fit();
        }
    }
}

/// A check of a workflow, with its result.
#[derive(Clone, Debug)]
pub struct Finding {
    /// Such as `completes:W`.
    pub id: String,
    /// What it asks.
    pub kind: CheckKind,
    /// Whether it holds.
    pub status: Status,
    /// Set exactly when the status is unknown.
    pub reason: Option<UnknownReason>,
    /// The effort that it took.
    pub cost: Cost,
    /// What was shown or what goes wrong, in one sentence. It is empty if the status is unknown.
    pub message: String,
    /// The likely cause of a failure, such as "exclusive split at A meets parallel join at B".
    pub cause: Option<String>,
    /// Where the report points.
    pub span: Span,
    /// The elements to mark on the diagram: the dead action, the blocked join, the split behind it.
    pub culprits: Vec<ElementId>,
    /// `None` if the status is unknown.
    pub engine: Option<Engine>,
    /// A counterexample, or the witness of a `ctl` query that passes. Replayed on the unreduced net,
    /// and left out if it is too long to show.
    pub trace: Option<Trace>,
}

/// What settled a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// Structural reductions left nothing to search.
    Reduction,
    /// The SAT encoding.
    Sat,
    /// A search of the markings.
    Search,
    /// A search of the markings together with their values, on the SMT solver.
    Solver,
}

impl Engine {
    /// As the JSON report has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reduction => "reduction",
            Self::Sat => "sat",
            Self::Search => "search",
            Self::Solver => "solver",
        }
    }
}

/// The number of tokens on each element that has any.
pub type Tokens = BTreeMap<ElementId, u64>;

/// A run of a workflow, in the elements of its diagram.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The tokens at the start.
    pub initial: Tokens,
    /// In the order in which they fire.
    pub steps: Vec<Step>,
    /// The steps from this position on repeat for ever. If it is their number, the last state repeats.
    pub loop_from: Option<usize>,
}

/// One step of a run.
#[derive(Clone, Debug)]
pub struct Step {
    /// The element that fires.
    pub element: ElementId,
    /// Its id in the file.
    pub id: String,
    /// Its name, else its id.
    pub name: String,
    /// Where it is in the file.
    pub span: Span,
    /// The flow or pinset that the step picked.
    pub choice: Option<ElementId>,
    /// The elements whose number of tokens changed, each with its new number.
    pub changes: Vec<(ElementId, u64)>,
    /// The variables that its conditions and assignments read, each with its value in words.
    pub reads: Vec<(String, String)>,
    /// The same for the variables that it writes.
    pub writes: Vec<(String, String)>,
}

impl Trace {
    /// The tokens after the last step.
    pub fn last_tokens(&self) -> Tokens {
        let mut tokens = self.initial.clone();
        tokens.extend(self.steps.iter().flat_map(|step| step.changes.iter().copied()));
        tokens.retain(|_, count| *count > 0);
        tokens
    }

    /// The tokens after each step.
    pub fn tokens(&self) -> impl Iterator<Item = Tokens> {
        self.steps.iter().scan(self.initial.clone(), |tokens, step| {
            tokens.extend(step.changes.iter().copied());
            tokens.retain(|_, count| *count > 0);
            Some(tokens.clone())
        })
    }
}
