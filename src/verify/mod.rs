//! Settles the checks of a BAUML model.
//!
//! Search and proof take turns of growing effort, side by side where there are two threads. They
//! exchange results only between turns, and effort is counted, not timed, so the outcome does not
//! depend on which is faster.

mod causes;
mod doubt;
mod outcome;
mod polish;
mod search;
mod walk;
mod witness;

use std::borrow::Cow;

use bauml_lang::model::{Check, ConstraintId, Expr, Goal, Matcher, Model, Op, QueryId, QueryKind};
pub use outcome::*;
use rayon::prelude::*;

use self::search::Search;
use crate::prove::Prover;
pub use crate::study::Options;
use crate::study::{Clock, Study, Turn};

/// A warning is not worth the whole time of its check.
const TURNS_FOR_A_PREMISE: usize = 3;

type Listener<'a> = &'a (dyn Fn(&Outcome) + Sync);

/// One outcome for each check, in their order.
pub fn verify(model: &Model, checks: &[Check], options: &Options, on_settled: Listener) -> Vec<Outcome> {
    settle_all(model, checks, options, false, on_settled)
}

/// As [`verify`], and each proof comes with its obligations.
pub fn certify(model: &Model, checks: &[Check], options: &Options) -> Vec<Outcome> {
    settle_all(model, checks, options, true, &|_| {})
}

fn settle_all(
    model: &Model,
    checks: &[Check],
    options: &Options,
    certifies: bool,
    on_settled: Listener,
) -> Vec<Outcome> {
    let waived =
        |check: &Check| if let Goal::Violates(constraint) = check.goal { Some(constraint) } else { None };
    let mut groups = std::collections::BTreeMap::<_, Vec<usize>>::new();
    checks.iter().enumerate().for_each(|(at, check)| groups.entry(waived(check)).or_default().push(at));
    let settle = |(waived, positions): (Option<ConstraintId>, Vec<usize>)| {
        let own: Vec<&Check> = positions.iter().map(|&at| &checks[at]).collect();
        positions
            .into_iter()
            .zip(settle(model, waived, &own, options, certifies, on_settled))
            .collect::<Vec<_>>()
    };
    let mut outcomes: Vec<_> = groups.into_par_iter().flat_map_iter(settle).collect();
    outcomes.sort_by_key(|(at, _)| *at);
    let mut outcomes: Vec<_> = outcomes.into_iter().map(|(_, outcome)| outcome).collect();
    causes::group(model, &mut outcomes);
    outcomes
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

fn settle(
    model: &Model,
    waived: Option<ConstraintId>,
    checks: &[&Check],
    options: &Options,
    certifies: bool,
    on_settled: Listener,
) -> Vec<Outcome> {
    let (mut model, mut goals) =
        (Cow::Borrowed(model), checks.iter().map(|check| (check.goal, check.id.clone())).collect::<Vec<_>>());
    // By check, the goal that shows whether a pass means anything.
    let premises: Vec<Option<usize>> = checks
        .iter()
        .map(|check| {
            goals.push((premise(&mut model, check)?, format!("premise of {}", check.id)));
            Some(goals.len() - 1)
        })
        .collect();
    let mut enforced = Cow::Borrowed(&*model);
    if let Some(constraint) = waived {
        enforced.to_mut()[constraint].body = Expr::boolean(true, model[constraint].span);
    }
    let hoped_for =
        (0..goals.len()).map(|at| checks.get(at).is_none_or(|check| check.expects_reachable)).collect();
    let study = Study { model: &model, waived, enforced: &enforced, goals, hoped_for, certifies };
    let outcome = |at: usize, verdict: Verdict| Outcome {
        check: checks[at].clone(),
        verdict,
        follows_from: None,
        warning: None,
    };
    let clock = Clock::new(options, study.goals.len());
    let (mut search, mut prover) = (Search::new(&study), Prover::new(&study));
    let mut verdicts: Vec<Option<Verdict>> = vec![None; study.goals.len()];
    let mut take_turns =
        |search: &mut Search, verdicts: &mut [Option<Verdict>], mut open: Vec<usize>, turns: usize| {
            for number in 0..turns {
                open.retain(|&goal| {
                    verdicts[goal].is_none()
                        && clock.has_time(goal)
                        && (search.can_go_on(goal) || prover.can_go_on(goal))
                });
                if open.is_empty() {
                    break;
                }
                let turn = Turn {
                    number,
                    open: open.clone(),
                    effort: 1_000 << number.min(30),
                    longest: 2 + (2 << number.min(20)),
                };
                // Most goals are reached at once, so the first turn is the search's alone.
                let prove = || if number == 0 { Vec::new() } else { prover.turn(&turn, &clock) };
                let (found, mut proved) = rayon::join(|| search.turn(&turn, &clock), prove);
                prover.observe(found.iter().flat_map(|(_, run)| run.states()).chain(&search.passed()));
                let found = found.into_iter().map(|(goal, run)| (goal, Verdict::Reachable(Box::new(run))));
                // A replayed run outweighs any proof, also while it is held back.
                proved.retain(|(goal, _)| search.spare[*goal].is_none());
                for (goal, verdict) in
                    found.chain(proved.into_iter().map(|(goal, proof)| (goal, Verdict::Unreachable(proof))))
                {
                    if verdicts[goal].is_none() && goal < checks.len() {
                        on_settled(&outcome(goal, verdict.clone()));
                    }
                    verdicts[goal].get_or_insert(verdict);
                }
            }
        };
    take_turns(&mut search, &mut verdicts, (0..checks.len()).collect(), usize::MAX);
    let proved = (0..checks.len()).filter(|&at| matches!(verdicts[at], Some(Verdict::Unreachable(_))));
    let doubted =
        proved.filter_map(|at| premises[at].inspect(|&premise| clock.hand_over(at, premise))).collect();
    search.restart();
    take_turns(&mut search, &mut verdicts, doubted, TURNS_FOR_A_PREMISE);
    let conclude = |at: usize| {
        let is_vacuous =
            premises[at].is_some_and(|premise| matches!(verdicts[premise], Some(Verdict::Unreachable(_))));
        let spare = || search.spare[at].clone().map(|run| Verdict::Reachable(Box::new(run)));
        let Some(verdict) = verdicts[at]
            .take()
            .or_else(|| spare().inspect(|verdict| on_settled(&outcome(at, verdict.clone()))))
        else {
            let doubt = doubt::describe(&search, at, prover.open_step(at), options, !clock.has_time(at));
            let outcome = outcome(at, Verdict::Unknown(doubt));
            on_settled(&outcome);
            return outcome;
        };
        let least = search.coverage[at].events;
        let warning = match &verdict {
            Verdict::Reachable(run) if run.length() > least.max(1) => {
                Some(format!("a shorter run may exist, though none with fewer than {least} events"))
            }
            _ => {
                is_vacuous.then(|| "this query holds only because its first step is unreachable".to_string())
            }
        };
        Outcome { warning, ..outcome(at, verdict) }
    };
    (0..checks.len()).map(conclude).collect()
}

/// Adds the query that asks for no more than the start of this one: its first step, or for a single
/// step, its event or the existence of its variables.
fn premise(model: &mut Cow<Model>, check: &Check) -> Option<Goal> {
    let Goal::Query(id) = check.goal else { return None };
    let mut query = model[id].clone();
    let has_objects = query.variables.iter().any(|&variable| model[variable].ty.class().is_some());
    match &mut query.steps[..] {
        _ if check.expects_reachable => return None,
        [only] => match &mut only.matcher {
            Matcher::On(_, condition) => _ = condition.take()?,
            // It still mentions the variables, which must then have their types.
            Matcher::Condition(condition) if has_objects => {
                *condition = Expr::test(Op::Or, vec![Expr::boolean(true, condition.span), condition.clone()]);
            }
            Matcher::Condition(_) => return None,
        },
        _ => query.steps.truncate(1),
    }
    query.kind = QueryKind::Possible;
    model.to_mut().queries.push(query);
    Some(Goal::Query(QueryId(model.queries.len() - 1)))
}
