//! Adds to the proof for a dead state or transition the tasks that forget to move an object there.
//!
//! An unsatisfiable core names the rules that forbid something. It cannot name an effect that is missing, though that
//! is the commonest cause: the lifecycle has `A -> B on Go`, and no task of `Go` says that the object is now a `B`.

use bauml_lang::model::{Action, ClassId, Goal, Model, NodeKind, Task, Transition};

use super::{Outcome, Reason, Verdict};

pub fn blame(model: &Model, outcomes: &mut [Outcome]) {
    let is_dead = |outcome: &&Outcome| matches!(outcome.verdict, Verdict::Unreachable(_));
    let dead: ahash::AHashSet<Goal> =
        outcomes.iter().filter(is_dead).map(|outcome| outcome.check.goal).collect();
    for outcome in outcomes {
        let Verdict::Unreachable(proof) = &mut outcome.verdict else { continue };
        let transitions: Vec<_> = match outcome.check.goal {
            Goal::LiveClass(state) => {
                model.transitions.iter().filter(|way_in| way_in.target == Some(state)).collect()
            }
            Goal::Transition(id) => vec![&model[id]],
            _ => continue,
        };
        let may_start = |transition: &&Transition| {
            let needed = transition.source.map_or(Goal::Consistent, Goal::LiveClass);
            !dead.contains(&needed) && !dead.contains(&Goal::Consistent)
        };
        for reason in
            transitions.into_iter().filter(may_start).flat_map(|transition| omissions(model, transition))
        {
            if !proof.because.iter().any(|known| known.span == reason.span) {
                proof.because.push(reason);
                // The proof was not tried with the effect added.
                proof.minimal = false;
            }
        }
        proof.because.sort_by_key(|reason| reason.span);
    }
}

/// The transition and the tasks of its event, if none of them has the effect that it needs.
fn omissions(model: &Model, transition: &Transition) -> Vec<Reason> {
    let event = &model[transition.event];
    let calls = event.nodes.iter().filter_map(|node| match node.kind {
        NodeKind::Call { task, .. } => Some(&model[task]),
        _ => None,
    });
    let tasks: Vec<&Task> = calls.collect();
    let is_of_artifact = |class: ClassId| model.inherits(class, transition.artifact);
    let arrives = |action: &Action| match (action, transition.target) {
        (Action::Create { class, .. } | Action::Enter { class, .. }, Some(target)) => {
            model.inherits(*class, target)
        }
        (Action::Delete { class, .. }, None) => model.descendants(*class).into_iter().any(is_of_artifact),
        _ => false,
    };
    let has_effect = tasks.iter().flat_map(|task| &task.effects).any(|effect| arrives(&effect.action));
    if has_effect || transition.source == transition.target {
        return Vec::new();
    }
    let artifact = &model[transition.artifact].name;
    let missing = match (transition.source, transition.target) {
        (_, None) => format!("delete the `{artifact}`"),
        (None, Some(target)) => format!("create the `{artifact}` in `{}`", model[target].name),
        (Some(_), Some(target)) => format!("move the `{artifact}` to `{}`", model[target].name),
    };
    let handles_one = |task: &&&Task| {
        task.parameters.iter().chain(&task.result).filter_map(|&id| model[id].ty.class()).any(is_of_artifact)
    };
    let reason = |name: &str, span| Reason { what: format!("`{name}` does not {missing}"), span };
    let mut reasons: Vec<_> =
        tasks.iter().filter(handles_one).map(|task| reason(&task.name, task.span)).collect();
    if reasons.is_empty() {
        reasons.push(reason(&event.name, event.span));
    }
    reasons.push(Reason {
        what: format!("this needs a `post` of `{}` to {missing}", event.name),
        span: transition.span,
    });
    reasons
}
