//! Settles the checks of a BAUML model.
//!
//! Search and proof take turns of growing effort, side by side where there are two threads. They
//! exchange results only between turns, and effort is counted, not timed, so the outcome does not
//! depend on which is faster.

mod causes;
mod clock;
mod doubt;
mod outcome;
mod polish;
mod search;
mod witness;

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use bauml_lang::model::{Check, ConstraintId, Expr, Goal, Matcher, Model, QueryId, QueryKind};
pub(crate) use clock::Clock;
pub use outcome::*;
use rayon::prelude::*;

use self::search::Search;
use crate::prove::Prover;

#[derive(Clone, Debug)]
pub struct Options {
    /// The time that one check may take.
    pub timeout: Duration,
    /// Once set, the checks that are still open become unknown.
    pub cancel: Arc<AtomicBool>,
}

/// Goals that are about the same runs.
pub(crate) struct Study<'m> {
    pub model: &'m Model,
    pub waived: Option<ConstraintId>,
    /// The model without the waived constraint.
    pub enforced: &'m Model,
    /// Each with the id of its check.
    pub goals: Vec<(Goal, String)>,
}

pub(crate) struct Turn {
    pub number: usize,
    pub open: Vec<usize>,
    /// For each goal.
    pub effort: u64,
    /// The most events to try.
    longest: usize,
}

/// One outcome for each check, in their order.
pub fn verify(
    model: &Model,
    checks: &[Check],
    options: &Options,
    on_settled: &(dyn Fn(&Outcome) + Sync),
) -> Vec<Outcome> {
    let waived =
        |check: &Check| if let Goal::Violates(constraint) = check.goal { Some(constraint) } else { None };
    let mut groups = std::collections::BTreeMap::<_, Vec<usize>>::new();
    checks.iter().enumerate().for_each(|(at, check)| groups.entry(waived(check)).or_default().push(at));
    let settle = |(waived, positions): (Option<ConstraintId>, Vec<usize>)| {
        let own: Vec<&Check> = positions.iter().map(|&at| &checks[at]).collect();
        positions.into_iter().zip(settle(model, waived, &own, options, on_settled)).collect::<Vec<_>>()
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
    on_settled: &(dyn Fn(&Outcome) + Sync),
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
    let study = Study { model: &model, waived, enforced: &enforced, goals };
    let outcome = |at: usize, verdict: Verdict| Outcome {
        check: checks[at].clone(),
        verdict,
        follows_from: None,
        warning: None,
    };
    let clock = Clock::new(options, study.goals.len());
    let (mut search, mut prover) = (Search::new(&study), Prover::new(&study));
    let mut verdicts: Vec<Option<Verdict>> = vec![None; study.goals.len()];
    let mut open: Vec<usize> = (0..checks.len()).collect();
    for number in 0.. {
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
        let (found, proved) = rayon::join(
            || search.turn(&turn, &clock),
            || if number == 0 { Vec::new() } else { prover.turn(&turn, &clock) },
        );
        found.iter().for_each(|(_, run)| prover.observe(run));
        let found = found.into_iter().map(|(goal, run)| (goal, Verdict::Reachable(Box::new(run))));
        // A replayed run outweighs any proof.
        for (goal, verdict) in
            found.chain(proved.into_iter().map(|(goal, proof)| (goal, Verdict::Unreachable(proof))))
        {
            if verdicts[goal].is_none() {
                if goal < checks.len() {
                    open.extend(premises[goal].filter(|_| matches!(verdict, Verdict::Unreachable(_))));
                    on_settled(&outcome(goal, verdict.clone()));
                }
                verdicts[goal] = Some(verdict);
            }
        }
    }
    let conclude = |at: usize| {
        let is_vacuous =
            premises[at].is_some_and(|premise| matches!(verdicts[premise], Some(Verdict::Unreachable(_))));
        let warning =
            is_vacuous.then(|| "this query holds only because its first step is unreachable".to_string());
        let Some(verdict) = verdicts[at].take() else {
            let doubt =
                doubt::describe(&model, &search, at, prover.open_step(at), options, !clock.has_time(at));
            let outcome = outcome(at, Verdict::Unknown(doubt));
            on_settled(&outcome);
            return outcome;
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
            Matcher::Condition(condition) if has_objects => *condition = Expr::boolean(true, condition.span),
            Matcher::Condition(_) => return None,
        },
        _ => query.steps.truncate(1),
    }
    query.kind = QueryKind::Possible;
    model.to_mut().queries.push(query);
    Some(Goal::Query(QueryId(model.queries.len() - 1)))
}
