//! Settles the checks of a BAUML model. Each gets an [`Outcome`].
//!
//! The model is cut into slices. For each, `settle` sets a `problem`, and the `scheduler` gives rounds of counted
//! effort to each `engine`: `search` for a witness, and `induction` for a proof.

mod causes;
mod engine;
mod finishing;
mod induction;
mod ledger;
mod lending;
mod missing_moves;
mod outcome;
mod problem;
mod round;
mod scheduler;
mod search;
mod settle;
pub(crate) mod simulation;
mod slice;
#[cfg(test)]
mod tests;
mod unmodelled;
mod vacuity;
mod witness;

use std::collections::BTreeMap;

use bauml_lang::model::{Check, ConstraintId, Goal, Model};
#[doc(hidden)]
pub use causes::group_by_cause;
pub use outcome::*;

use self::engine::Constructor;
use self::settle::Request;
use self::slice::{Slice, Slicer};
use crate::runtime::cost::{Activity, Cost};
use crate::runtime::tuning::{Technique, Threshold};
use crate::runtime::{Budget, Limits, ambient, threads};

/// Their discoveries are taken in in this order.
const ENGINES: &[Constructor] = &[search::Search::start, induction::Prover::start];

type Listener<'a> = &'a (dyn Fn(&Outcome) + Sync);

/// One outcome for each check, in their order.
#[doc(hidden)]
pub fn verify(model: &Model, checks: &[Check], limits: &Limits, on_settled: Listener) -> Vec<Outcome> {
    answer(model, &Request { checks, limits, engines: ENGINES, certifies: false, on_settled })
}

/// As [`verify`], and each proof comes with its obligations.
#[doc(hidden)]
pub fn certify(model: &Model, checks: &[Check], limits: &Limits) -> Vec<Outcome> {
    answer(model, &Request { checks, limits, engines: ENGINES, certifies: true, on_settled: &|_| {} })
}

fn answer(model: &Model, request: &Request) -> Vec<Outcome> {
    if Technique::Slicing.is_on() { in_slices(model, request) } else { unsliced(model, request) }
}

fn unsliced(model: &Model, request: &Request) -> Vec<Outcome> {
    let settle = |positions| settle(&Slice::uncut(model), positions, request);
    in_order(model, request, true, settle)
}

fn in_slices(model: &Model, request: &Request) -> Vec<Outcome> {
    let limits = Limits { effort: Some(Threshold::SlicingSteps.amount()), ..request.limits.lifted() };
    let slicer = ambient::during(&Budget::start(&limits, Activity::Translation), || Slicer::new(model));
    in_order(model, request, slicer.needs_objects(), |positions| {
        let groups = slicer.group(positions.into_iter().map(|at| (at, request.checks[at].goal)));
        let outcomes =
            threads::map(groups, |(cone, positions)| settle(&slicer.cut(cone), positions, request));
        outcomes.into_iter().flatten().collect()
    })
}

/// For each constraint, a check that passes when the rest of the model does not guarantee it.
#[doc(hidden)]
pub fn redundancy_checks(model: &Model) -> Vec<Check> {
    let check = |id| Check {
        goal: Goal::Violates(id),
        id: format!("redundant:{}", model[id].name),
        expects_reachable: true,
        span: model[id].span,
    };
    model.constraint_ids().map(check).collect()
}

/// Where it is in doubt, `consistent` comes first: with no initial state there is no run at all.
fn in_order(
    model: &Model,
    request: &Request,
    may_be_inconsistent: bool,
    settle: impl Fn(Vec<usize>) -> Vec<(usize, Outcome)>,
) -> Vec<Outcome> {
    let Request { checks, on_settled, .. } = *request;
    let (first, mut rest): (Vec<_>, Vec<_>) =
        (0..checks.len()).partition(|&at| may_be_inconsistent && checks[at].goal == Goal::Consistent);
    let mut outcomes = settle(first);
    if let Some((_, inconsistent @ Outcome { verdict: Verdict::Unreachable(_), .. })) =
        outcomes.first().cloned()
    {
        for at in rest.extract_if(.., |at| waived(&checks[*at]).is_none()) {
            let vacuity = Vacuity { cause: VacuityCause::NoRun, span: checks[at].span };
            let warning = (!checks[at].expects_reachable).then_some(Warning::Vacuous(vacuity));
            let outcome =
                Outcome { check: checks[at].clone(), warning, cost: Cost::default(), ..inconsistent.clone() };
            on_settled(&outcome);
            outcomes.push((at, outcome));
        }
    }
    let halting = rest.extract_if(.., |at| matches!(checks[*at].goal, Goal::Halts(_))).collect();
    outcomes.extend(settle(rest));
    outcomes.extend(finishing::settle(model, halting, request));
    outcomes.sort_by_key(|(at, _)| *at);
    let mut outcomes: Vec<_> = outcomes.into_iter().map(|(_, outcome)| outcome).collect();
    lending::lend_witnesses(model, &mut outcomes, request.limits);
    outcomes.iter_mut().for_each(|outcome| unmodelled::qualify(model, outcome));
    missing_moves::blame(model, &mut outcomes);
    group_by_cause(model, &mut outcomes);
    outcomes
}

fn waived(check: &Check) -> Option<ConstraintId> {
    if let Goal::Violates(constraint) = check.goal { Some(constraint) } else { None }
}

/// Checks that waive the same constraint are about the same runs.
fn settle(slice: &Slice, positions: Vec<usize>, request: &Request) -> Vec<(usize, Outcome)> {
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    positions.into_iter().for_each(|at| groups.entry(waived(&request.checks[at])).or_default().push(at));
    let settle = |(waived, positions): (_, Vec<usize>)| {
        let outcomes = settle::settle(slice, waived, &positions, request);
        positions.into_iter().zip(outcomes)
    };
    threads::map(groups, settle).into_iter().flatten().collect()
}
