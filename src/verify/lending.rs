//! A last chance for the checks that are unknown: the witness of another check may show them too.
//!
//! The search evaluates its goals on its own runs. This also covers the runs of other slices and other engines, and
//! what shrinking has made of them.

use bauml_lang::model::{Goal, Model};

use super::witness::monitor::Monitor;
use super::witness::{Replayer, Witness, confirm};
use super::{Outcome, Verdict};
use crate::interpret::{Run, Upkeep, replay};
use crate::runtime::cost::Activity;
use crate::runtime::outcome::UnknownReason;
use crate::runtime::tuning::{Technique, Threshold};
use crate::runtime::{Budget, Limits, Stop, ambient};

pub fn lend_witnesses(model: &Model, outcomes: &mut [Outcome], limits: &Limits) {
    let mut monitor = Monitor::new(
        model,
        outcomes.iter().filter(|outcome| is_open(outcome)).map(|outcome| outcome.check.goal),
    );
    if monitor.is_done() || !Technique::SharedWitnesses.is_on() {
        return;
    }
    let upkeep = &Upkeep::of(model);
    let (replayer, mut found) = (Replayer { model, enforced: model, upkeep }, Vec::new());
    let limits = Limits { effort: Some(Threshold::LendingSteps.amount()), ..limits.lifted() };
    ambient::during(&Budget::start(&limits, Activity::Replay), || {
        for run in outcomes.iter().filter_map(run_of).take_while(|_| ambient::check().is_ok()) {
            for (length, sighting) in monitor.scan(run) {
                let goal = sighting.goal;
                let witness = monitor.is_open(goal).then(|| replayer.cut(run, length, sighting)).flatten();
                if let Some(run) = witness.and_then(|witness| polish(&replayer, witness, goal)) {
                    monitor.close(goal);
                    found.push((goal, run));
                }
            }
        }
    });
    for outcome in outcomes.iter_mut().filter(|outcome| is_open(outcome)) {
        let run = found.iter().find(|(goal, _)| *goal == outcome.check.goal);
        if let (Verdict::Unknown(unknown), Some((_, run))) = (&outcome.verdict, run) {
            outcome.warning = unknown.coverage.doubt_about(run.length(), 0);
            outcome.verdict = Verdict::Reachable(Box::new(run.clone()));
        }
    }
}

/// After a fault in bauml, a check stays unknown so that the fault is reported.
fn is_open(outcome: &Outcome) -> bool {
    let Verdict::Unknown(unknown) = &outcome.verdict else { return false };
    let is_fault = matches!(
        unknown.reason,
        UnknownReason::Stopped(Stop::Fault(_)) | UnknownReason::Untranslated(Stop::Fault(_))
    );
    !is_fault && !matches!(outcome.check.goal, Goal::Violates(_) | Goal::Halts(_))
}

/// The witness, if it is a run of the model with all its constraints.
fn run_of(outcome: &Outcome) -> Option<&Run> {
    let Verdict::Reachable(run) = &outcome.verdict else { return None };
    Some(&**run).filter(|_| !matches!(outcome.check.goal, Goal::Violates(_)))
}

fn polish(replayer: &Replayer, witness: Witness, goal: Goal) -> Option<Run> {
    let Witness { scenario, .. } = replayer.shrink(replayer.drop_events(witness, goal, 0), goal);
    confirm(replayer.model, replay(replayer.model, &scenario).ok()?, goal).ok()
}
