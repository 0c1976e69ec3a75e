//! Spends a total timeout on the cheap checks first, by iterative deepening.
//!
//! Each check of each file first gets a small part of its effort. Those that ran out are tried again with
//! more. A run with no total timeout has just one pass.

use crate::net::WorkflowReport;
use crate::report::FileReport;
use crate::runtime::outcome::{Status, UnknownReason};
use crate::runtime::{Limits, Stop};
use crate::verify::{Outcome, Verdict};

/// What each pass divides a check's limits by. The earlier ones add a seventh to the work of the last.
const DIVISORS: [u32; 3] = [64, 8, 1];

pub fn limits_by_pass(full: &Limits, has_total_timeout: bool) -> Vec<Limits> {
    let divisors = DIVISORS.into_iter().filter(|&divisor| has_total_timeout || divisor == 1);
    divisors.map(|divisor| divided(full, divisor)).collect()
}

pub fn divided(full: &Limits, divisor: u32) -> Limits {
    Limits {
        effort: full.effort.map(|effort| effort / u64::from(divisor)),
        timeout: full.timeout.map(|timeout| timeout / divisor),
        ..full.clone()
    }
}

/// Whether more effort might settle the check, or give it better evidence.
pub fn deserves_more(outcome: &Outcome) -> bool {
    outcome.cost.was_cut_short
}

pub fn workflow_deserves_more(report: &WorkflowReport) -> bool {
    report.findings.iter().any(|finding| finding.cost.was_cut_short)
}

pub fn file_deserves_more(report: &FileReport) -> bool {
    report.outcomes.iter().any(deserves_more) || report.workflows.iter().any(workflow_deserves_more)
}

/// Takes the result of a later pass, unless the end of the run left that with less to say.
pub fn improve(old: &mut Outcome, new: Outcome) {
    match (&mut old.verdict, run_ended(&new.verdict)) {
        (Verdict::Unknown(unknown), Some(stop)) => unknown.reason = stop.into(),
        (Verdict::Reachable(_) | Verdict::Unreachable(_), _) if is_merely_stopped(&new.verdict) => {}
        _ => *old = new,
    }
}

/// The traces of a report refer to its own diagram, so it is taken or left as a whole.
pub fn improve_workflow(old: &mut WorkflowReport, new: WorkflowReport) {
    let unknown =
        |report: &WorkflowReport| report.findings.iter().filter(|one| one.status == Status::Unknown).count();
    if unknown(&new) <= unknown(old) {
        *old = new;
        return;
    }
    for (finding, later) in old.findings.iter_mut().zip(new.findings).filter(|(old, _)| old.reason.is_some())
    {
        finding.reason = later.reason.or(Some(Stop::TotalTimeout.into()));
    }
}

fn stop_of(verdict: &Verdict) -> Option<Stop> {
    let Verdict::Unknown(unknown) = verdict else { return None };
    match unknown.reason {
        UnknownReason::Stopped(stop) | UnknownReason::Untranslated(stop) => Some(stop),
        _ => None,
    }
}

fn run_ended(verdict: &Verdict) -> Option<Stop> {
    stop_of(verdict).filter(|stop| matches!(stop, Stop::TotalTimeout | Stop::Interrupted))
}

/// Unknown, and not for a fault, which puts the earlier verdict in doubt too.
fn is_merely_stopped(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Unknown(_)) && !matches!(stop_of(verdict), Some(Stop::Fault(_)))
}
