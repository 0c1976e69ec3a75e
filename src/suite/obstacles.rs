//! The goals of negative scenarios: for each precondition, guard and constraint, an event that it stops.

use std::collections::BTreeMap;

use bauml_lang::model::{
    Check, ConstraintId, EventId, ExprKind, Goal, Model, NodeKind, Obstacle, Slot, Task, TransitionId,
};

use crate::verify::{Outcome, Verdict};

pub(super) const PREFIX: &str = "refused:";

/// One outcome for each rule. A constraint may stop any event, so the likely ones are asked first.
pub(super) fn settle(model: &Model, settle: &dyn Fn(Vec<Check>) -> Vec<Outcome>) -> Vec<Outcome> {
    let pairs =
        model.constraint_ids().flat_map(|constraint| model.event_ids().map(move |event| (constraint, event)));
    let (likely, unlikely): (Vec<_>, Vec<_>) =
        pairs.partition(|&(constraint, event)| touches(model, event, constraint));
    let against = |(constraint, event): (ConstraintId, EventId)| {
        let name = format!("constraint:{}", qualified(model, constraint));
        check(name, event, Obstacle::Constraint(constraint), model[constraint].span)
    };
    let mut checks = preconditions(model);
    checks.extend(model.transition_ids().filter_map(|transition| guard(model, transition)));
    checks.extend(likely.into_iter().map(against));

    let mut best = BTreeMap::new();
    keep_best(&mut best, settle(checks));
    let is_open = |check: &Check| {
        !best.get(&check.id).is_some_and(|known| matches!(known.verdict, Verdict::Reachable(_)))
    };
    let rest = settle(unlikely.into_iter().map(against).filter(is_open).collect());
    keep_best(&mut best, rest);
    let mut outcomes: Vec<_> = best.into_values().collect();
    outcomes.sort_by_key(|outcome| outcome.check.span);
    outcomes
}

/// Keeps the best outcome for each rule, over the events that it might stop: the shortest witness, or else an
/// unknown. A proof is kept only if every event has one.
fn keep_best(best: &mut BTreeMap<String, Outcome>, outcomes: Vec<Outcome>) {
    let rank = |outcome: &Outcome| match &outcome.verdict {
        Verdict::Reachable(run) => (0, run.length()),
        Verdict::Unknown(_) => (1, 0),
        Verdict::Unreachable(_) => (2, 0),
    };
    for outcome in outcomes {
        if best.get(&outcome.check.id).is_none_or(|known| rank(&outcome) < rank(known)) {
            best.insert(outcome.check.id.clone(), outcome);
        }
    }
}

fn check(name: String, event: EventId, obstacle: Obstacle, span: bauml_lang::source::Span) -> Check {
    Check {
        id: format!("{PREFIX}{name}"),
        goal: Goal::Refused(event, obstacle),
        expects_reachable: true,
        span,
    }
}

fn preconditions(model: &Model) -> Vec<Check> {
    let mut checks = Vec::new();
    for event in model.event_ids() {
        for (at, node) in model[event].nodes.iter().enumerate() {
            let NodeKind::Call { task, .. } = node.kind else { continue };
            for (position, pre) in model[task].pre.iter().enumerate() {
                let which = if position == 0 { String::new() } else { format!(".{}", position + 1) };
                let name = format!("pre:{}.{}{which}", model[event].name, node.name);
                checks.push(check(name, event, Obstacle::Precondition(at, position), pre.span));
            }
        }
    }
    checks
}

fn guard(model: &Model, id: TransitionId) -> Option<Check> {
    let taken = model.checks.iter().find(|check| check.goal == Goal::Transition(id))?;
    let name = format!("guard:{}", taken.id.split_once(':')?.1);
    Some(check(name, model[id].event, Obstacle::TransitionGuard(id), model[id].guard.as_ref()?.span))
}

/// Its name, after its class if another constraint has the same.
fn qualified(model: &Model, id: ConstraintId) -> String {
    let is_shared = model.constraint_ids().any(|other| other != id && model[other].name == model[id].name);
    match model[id].context {
        Some((class, _)) if is_shared => format!("{}.{}", model[class].name, model[id].name),
        _ => model[id].name.clone(),
    }
}

/// Whether a task of the event writes the constraint's class, or an attribute that it names.
fn touches(model: &Model, event: EventId, constraint: ConstraintId) -> bool {
    let mut read = Vec::from_iter(model[constraint].context.map(|(class, _)| Slot::Class(class)));
    model[constraint].body.walk(&mut |expr| match expr.kind {
        ExprKind::Attribute { attribute, .. } => read.push(Slot::Attribute(attribute)),
        ExprKind::AllInstances { class, .. } => read.push(Slot::Class(class)),
        _ => {}
    });
    let writes = |task: &Task| task.writes.iter().any(|slot| read.contains(slot));
    model[event]
        .nodes
        .iter()
        .any(|node| matches!(node.kind, NodeKind::Call { task, .. } if writes(&model[task])))
}
