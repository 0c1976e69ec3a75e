//! One check with its result, whether it is about data or about a workflow.

use bauml_lang::model::{Goal, Model};
use bauml_lang::source::Span;

use super::wording;
use crate::interpret::Run;
use crate::net::{self, Finding, WorkflowReport};
use crate::verify::{Outcome, Verdict};

/// In the order of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Fail,
    Unknown,
    Pass,
}

#[derive(Clone, Copy, Debug)]
pub enum Entry<'a> {
    Data(&'a Model, &'a Outcome),
    Flow(&'a WorkflowReport, &'a Finding),
}

impl Status {
    pub fn of(outcome: &Outcome) -> Self {
        match (&outcome.verdict, outcome.check.expects_reachable) {
            (Verdict::Unknown(_), _) => Self::Unknown,
            (Verdict::Reachable(_), true) | (Verdict::Unreachable(_), false) => Self::Pass,
            _ => Self::Fail,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Fail => "fail",
            Self::Unknown => "unknown",
            Self::Pass => "pass",
        }
    }
}

impl From<net::Status> for Status {
    fn from(status: net::Status) -> Self {
        match status {
            net::Status::Fail => Self::Fail,
            net::Status::Unknown => Self::Unknown,
            net::Status::Pass => Self::Pass,
        }
    }
}

impl<'a> Entry<'a> {
    pub fn id(self) -> &'a str {
        match self {
            Self::Data(_, outcome) => &outcome.check.id,
            Self::Flow(_, finding) => &finding.id,
        }
    }

    /// What its id starts with, such as `live` or `query`.
    pub fn kind(self) -> &'a str {
        self.id().split(':').next().unwrap_or_default()
    }

    pub fn status(self) -> Status {
        match self {
            Self::Data(_, outcome) => Status::of(outcome),
            Self::Flow(_, finding) => finding.status.into(),
        }
    }

    pub fn span(self) -> Span {
        match self {
            Self::Data(_, outcome) => outcome.check.span,
            Self::Flow(_, finding) => finding.span,
        }
    }

    /// Where the steps of a query are written.
    pub fn steps(self) -> Vec<Span> {
        match self {
            Self::Data(model, outcome) if let Goal::Query(query) = outcome.check.goal => {
                model[query].steps.iter().map(|step| step.span).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The result in one sentence.
    pub fn message(self) -> String {
        match self {
            Self::Data(model, outcome) => wording::verdict(model, outcome),
            Self::Flow(_, finding) => finding.message.clone(),
        }
    }

    /// The run that shows the goal, if it is reachable.
    pub fn witness(self) -> Option<&'a Run> {
        match self {
            Self::Data(_, Outcome { verdict: Verdict::Reachable(run), .. }) => Some(run),
            _ => None,
        }
    }

    /// The id of the failed check that this one falls with.
    pub fn follows_from(self) -> Option<&'a str> {
        match self {
            Self::Data(_, outcome) => outcome.follows_from.as_deref(),
            // An action that is dead for the very cause of a run that goes wrong.
            Self::Flow(report, finding) => {
                finding.cause.as_ref().filter(|_| self.kind() == "runs")?;
                let mut soundness = report.findings.iter().take_while(|other| !other.id.starts_with("runs:"));
                soundness
                    .find(|other| other.trace.is_some() && other.cause == finding.cause)
                    .map(|other| &*other.id)
            }
        }
    }

    /// Why a pass says less than it seems to.
    pub fn warning(self) -> Option<&'a str> {
        match self {
            Self::Data(_, outcome) => outcome.warning.as_deref(),
            Self::Flow(..) => None,
        }
    }
}
