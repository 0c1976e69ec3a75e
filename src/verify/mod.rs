//! Settles the checks of a BAUML model: cuts it into slices, and has search and proof take [`turns`] on each.

mod causes;
mod doubt;
mod induction;
mod outcome;
mod premise;
mod search;
mod slice;
mod study;
mod turns;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use bauml_lang::model::{Check, ConstraintId, Goal, Model};
pub use outcome::*;
use rayon::prelude::*;

use self::turns::Request;
use crate::runtime::deadline::Deadline;
use crate::verify::slice::{Slice, Slicer};
pub use crate::verify::study::Options;

/// A rule that takes longer to evaluate on the empty state stays in every slice.
const TIME_TO_SLICE: Duration = Duration::from_millis(500);

type Listener<'a> = &'a (dyn Fn(&Outcome) + Sync);

/// One outcome for each check, in their order.
pub fn verify(model: &Model, checks: &[Check], options: &Options, on_settled: Listener) -> Vec<Outcome> {
    let deadline = Deadline { at: Some(Instant::now() + TIME_TO_SLICE), cancel: options.cancel.clone() };
    let slicer = deadline.during(|| Slicer::new(model));
    let request = Request { checks, options, certifies: false, on_settled };
    in_order(model, checks, slicer.needs_objects(), on_settled, |positions| {
        let groups = slicer.group(positions.into_iter().map(|at| (at, checks[at].goal))).into_par_iter();
        groups.flat_map(|(cone, positions)| settle(&slicer.cut(cone), positions, &request)).collect()
    })
}

/// As [`verify`], and each proof comes with its obligations, which are about the whole model.
pub fn certify(model: &Model, checks: &[Check], options: &Options) -> Vec<Outcome> {
    let request = Request { checks, options, certifies: true, on_settled: &|_| {} };
    in_order(model, checks, true, &|_| {}, |positions| settle(&Slice::uncut(model), positions, &request))
}

/// For each constraint, a check that passes when the rest of the model does not guarantee it.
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
    checks: &[Check],
    may_be_inconsistent: bool,
    on_settled: Listener,
    settle: impl Fn(Vec<usize>) -> Vec<(usize, Outcome)>,
) -> Vec<Outcome> {
    let (first, mut rest): (Vec<_>, Vec<_>) =
        (0..checks.len()).partition(|&at| may_be_inconsistent && checks[at].goal == Goal::Consistent);
    let mut outcomes = settle(first);
    if let Some((_, inconsistent @ Outcome { verdict: Verdict::Unreachable(_), .. })) =
        outcomes.first().cloned()
    {
        for at in rest.extract_if(.., |at| waived(&checks[*at]).is_none()) {
            let warning = (!checks[at].expects_reachable).then(|| premise::VACUOUS.into());
            let outcome = Outcome { check: checks[at].clone(), warning, ..inconsistent.clone() };
            on_settled(&outcome);
            outcomes.push((at, outcome));
        }
    }
    outcomes.extend(settle(rest));
    outcomes.sort_by_key(|(at, _)| *at);
    let mut outcomes: Vec<_> = outcomes.into_iter().map(|(_, outcome)| outcome).collect();
    causes::group(model, &mut outcomes);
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
        let outcomes = turns::settle(slice, waived, &positions, request);
        positions.into_iter().zip(outcomes)
    };
    groups.into_par_iter().flat_map_iter(settle).collect()
}
