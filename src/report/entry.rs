//! One check with its result, whether it is about data or about a workflow.

use bauml_lang::model::{Goal, Halting, Model};
use bauml_lang::source::Span;

use super::{finishing, reasons, wording};
use crate::interpret::Run;
use crate::net::{Finding, WorkflowReport};
use crate::runtime::cost::Cost;
use crate::runtime::outcome::{CheckKind, Status, UnknownReason};
use crate::verify::{Outcome, Reason, Verdict, Warning};

/// One check with its result.
#[derive(Clone, Copy, Debug)]
pub enum Entry<'a> {
    /// A check of a model's classes and events.
    Data(&'a Model, &'a Outcome),
    /// A check of a workflow.
    Flow(&'a WorkflowReport, &'a Finding),
}

impl Status {
    /// As the JSON report has it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Fail => "fail",
            Self::Unknown => "unknown",
            Self::Pass => "pass",
        }
    }
}

impl<'a> Entry<'a> {
    /// Such as `live:Order`, which is what `--only` matches.
    pub fn id(self) -> &'a str {
        match self {
            Self::Data(_, outcome) => &outcome.check.id,
            Self::Flow(_, finding) => &finding.id,
        }
    }

    /// What it asks.
    pub fn check_kind(self) -> CheckKind {
        match self {
            Self::Data(_, outcome) => CheckKind::of(outcome.check.goal),
            Self::Flow(_, finding) => finding.kind,
        }
    }

    /// What its id starts with, such as `live` or `query`.
    pub fn kind(self) -> &'static str {
        self.check_kind().name()
    }

    /// Whether it holds.
    pub fn status(self) -> Status {
        match self {
            Self::Data(_, outcome) => outcome.status(),
            Self::Flow(_, finding) => finding.status,
        }
    }

    /// Set exactly when its status is unknown.
    pub fn unknown_reason(self) -> Option<&'a UnknownReason> {
        match self {
            Self::Data(_, Outcome { verdict: Verdict::Unknown(unknown), .. }) => Some(&unknown.reason),
            Self::Data(..) => None,
            Self::Flow(_, finding) => finding.reason.as_ref(),
        }
    }

    /// The effort that it took.
    pub fn cost(self) -> Cost {
        match self {
            Self::Data(_, outcome) => outcome.cost,
            Self::Flow(_, finding) => finding.cost,
        }
    }

    /// Where the report points.
    pub fn span(self) -> Span {
        match self {
            Self::Data(_, outcome) => outcome.check.span,
            Self::Flow(_, finding) => finding.span,
        }
    }

    /// Where the steps of a query are written.
    pub fn steps(self) -> Vec<Span> {
        match self {
            Self::Data(model, outcome)
                if let Goal::Query(query) | Goal::Halts(Halting::Query(query)) = outcome.check.goal =>
            {
                model[query].steps.iter().map(|step| step.span).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The parts of the model that its proof rests on, or that keep an instance stuck.
    pub fn reasons(self) -> Vec<Reason> {
        match self {
            Self::Data(_, Outcome { verdict: Verdict::Unreachable(proof), .. }) => proof.because.clone(),
            Self::Data(_, outcome) => finishing::labels(outcome),
            Self::Flow(..) => Vec::new(),
        }
    }

    /// The result in one sentence.
    pub fn message(self) -> String {
        match self {
            Self::Data(model, outcome) => wording::verdict(model, outcome),
            Self::Flow(_, finding) => {
                finding.reason.as_ref().map_or_else(|| finding.message.clone(), reasons::of_workflow)
            }
        }
    }

    /// The run that shows the goal, if it is reachable.
    pub fn witness(self) -> Option<&'a Run> {
        match self {
            Self::Data(_, Outcome { verdict: Verdict::Reachable(run), .. }) => Some(run),
            _ => None,
        }
    }

    /// The id of another failed check whose cause also makes this one fail.
    pub fn follows_from(self) -> Option<&'a str> {
        match self {
            Self::Data(_, outcome) => outcome.follows_from.as_deref(),
            // An action that never runs, for the same cause that makes a run of its workflow go wrong.
            Self::Flow(report, finding) => {
                finding.cause.as_ref().filter(|_| finding.kind == CheckKind::Runs)?;
                let mut soundness = report.findings.iter().take_while(|other| other.kind != CheckKind::Runs);
                soundness
                    .find(|other| other.trace.is_some() && other.cause == finding.cause)
                    .map(|other| &*other.id)
            }
        }
    }

    /// The part of a query that its warning is about.
    pub fn vacuous_part(self) -> Option<Span> {
        match self {
            Self::Data(_, Outcome { warning: Some(Warning::Vacuous(vacuity)), .. }) => Some(vacuity.span),
            _ => None,
        }
    }

    /// Whether it has a [warning](Self::warning) other than that its witness may not be the shortest.
    pub fn warns_of_the_model(self) -> bool {
        matches!(self, Self::Data(_, Outcome { warning: Some(warning), .. }) if !warning.is_about_length())
    }

    /// Why a pass says less than it seems to.
    pub fn warning(self) -> Option<String> {
        match self {
            Self::Data(_, outcome) => outcome.warning.as_ref().map(reasons::of_warning),
            Self::Flow(..) => None,
        }
    }
}
