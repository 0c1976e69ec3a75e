//! What the verifier is asked about the goals that the search on concrete states has not reached. It gives a run
//! for each, a proof that there is none, or neither.

use std::borrow::Cow;
use std::collections::BTreeMap;

use bauml_lang::model::{
    Check, ClassId, EventId, Expr, Goal, Matcher, Model, Moment, Obstacle, Op, Query, QueryId, QueryKind,
    Step,
};

use super::explore::Find;
use super::play::{Dice, Stage};
use super::targets::{Aim, Target};
use super::{Case, Gap, Verifier};
use crate::interpret::Run;
use crate::report::{Entry, reasons};
use crate::verify::{Outcome, Verdict};

/// The answer for each target, by its position. Each gets the limits of one check, divided by `shares`.
pub fn ask(
    stage: &Stage,
    verifier: &dyn Verifier,
    targets: &[(usize, &Target)],
    shares: usize,
) -> BTreeMap<usize, Result<Find, Gap>> {
    let mut model = Cow::Borrowed(stage.model);
    let (mut single, mut spread) = (Vec::new(), Vec::new());
    for &(position, target) in targets {
        let check =
            |goal, span| (position, Check { id: target.id.clone(), goal, expects_reachable: true, span });
        match target.aim {
            Aim::Check(own) => single.push((position, own.clone())),
            Aim::Refusal(obstacle, span) => {
                let checks = target.events.iter().map(|&event| check(Goal::Refused(event, obstacle), span));
                if target.events.len() > 1 { spread.extend(checks) } else { single.extend(checks) }
            }
            Aim::WrongState(state) => {
                let query = has_arguments(model.to_mut(), target.events[0], state);
                single.push(check(Goal::Query(query), stage.model[state].span));
            }
            _ => {}
        }
    }
    let (mut positions, checks): (Vec<_>, Vec<_>) = single.into_iter().unzip();
    let mut outcomes = verifier.settle(&model, checks, shares);
    // Several events may break one constraint. It is one goal, so they share the limits of one check.
    let events = targets
        .iter()
        .filter(|(_, target)| matches!(target.aim, Aim::Refusal(..)))
        .map(|(_, target)| target.events.len());
    positions.extend(spread.iter().map(|(position, _)| *position));
    outcomes.extend(verifier.settle(
        &model,
        spread.into_iter().map(|(_, check)| check).collect(),
        shares * events.max().unwrap_or(1),
    ));

    let mut by_target = BTreeMap::<usize, Vec<Outcome>>::new();
    positions
        .into_iter()
        .zip(outcomes)
        .for_each(|(position, outcome)| by_target.entry(position).or_default().push(outcome));
    let answer = |&(position, target): &(usize, &Target)| {
        // A proof counts only if every event has one.
        let rank = |outcome: &&Outcome| match &outcome.verdict {
            Verdict::Reachable(run) => (0, run.length()),
            Verdict::Unknown(_) => (1, 0),
            Verdict::Unreachable(_) => (2, 0),
        };
        (
            position,
            answer(
                stage,
                target,
                by_target.get(&position).and_then(|outcomes| outcomes.iter().min_by_key(rank)),
            ),
        )
    };
    targets.iter().map(answer).collect()
}

/// Adds the query whether an object can be in the state while the event has objects for its other parameters.
fn has_arguments(model: &mut Model, event: EventId, state: ClassId) -> QueryId {
    let span = model[state].span;
    let mut classes: Vec<_> =
        model[event].parameters.iter().filter_map(|&parameter| model[parameter].ty.class()).collect();
    let is_related =
        |class: &ClassId| model.ancestors(*class).iter().any(|&above| model.inherits(state, above));
    if let Some(own) = classes.iter().position(is_related) {
        classes[own] = state;
    }
    let inhabited = |class| Expr::test(Op::NotEmpty, vec![Expr::instances(class, Moment::Now, span)]);
    let condition = Expr::balanced(Op::And, classes.into_iter().map(inhabited).collect());
    let steps = vec![Step { next: false, matcher: Matcher::Condition(condition), without: Vec::new(), span }];
    let name = format!("{} in {}", model[event].name, model[state].name);
    model.queries.push(Query {
        name,
        kind: QueryKind::Possible,
        variables: Vec::new(),
        from: None,
        steps,
        span,
    });
    QueryId(model.queries.len() - 1)
}

/// With no outcome, no event changes anything that the rule reads.
fn answer(stage: &Stage, target: &Target, outcome: Option<&Outcome>) -> Result<Find, Gap> {
    let (impossible, reason) = match (outcome.map(|outcome| (outcome, &outcome.verdict)), &target.aim) {
        (Some((_, Verdict::Reachable(run))), _) => return Ok(find(stage, target, run)),
        (Some((_, Verdict::Unknown(unknown))), _) => (false, reasons::of_data(unknown).reason),
        (Some((outcome, _)), Aim::Check(_)) => (true, Entry::Data(stage.model, outcome).message()),
        (_, Aim::WrongState(_)) => {
            (true, "nothing is ever in that state while the event has arguments".into())
        }
        (_, Aim::Refusal(Obstacle::Precondition(..), _)) => {
            (true, "it is never the only precondition that fails".into())
        }
        _ => (true, "no event is ever refused for this rule".into()),
    };
    Err(Gap { id: target.id.clone(), impossible, reason })
}

fn find(stage: &Stage, target: &Target, run: &Run) -> Find {
    let mut script = Case::of_run(run.clone()).script();
    if let Aim::WrongState(state) = target.aim
        && let Some(object) = run.last_state().members(state).next()
    {
        script.calls.extend(Dice::new(stage, 0).call_about(target.events[0], run.last_state(), object));
    }
    Find { script, bindings: run.bindings.clone() }
}
