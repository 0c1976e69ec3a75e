//! Root causes: groups the checks that fail because a state, branch or task is dead under the check for that.
//!
//! It reads the model's structure and calls no solver. One dead goal follows from another if it needs an object of
//! a dead class, or if the other dominates or post-dominates it in the activity's graph. This only arranges the
//! report, and changes no verdict.

use bauml_lang::model::{
    Action, ClassId, EdgeId, Event, EventId, Goal, Model, NodeId, NodeKind, Query, Type,
};

use super::{Outcome, Verdict};

/// Sets `follows_from` in each outcome.
pub fn group_by_cause(model: &Model, outcomes: &mut [Outcome]) {
    outcomes.iter_mut().for_each(|outcome| outcome.follows_from = None);
    let is_dead = |outcome: &&Outcome| {
        outcome.check.expects_reachable && matches!(outcome.verdict, Verdict::Unreachable(_))
    };
    let mut dead: Vec<(Goal, String)> = outcomes
        .iter()
        .filter(is_dead)
        .map(|outcome| (outcome.check.goal, outcome.check.id.clone()))
        .collect();
    let goals: Vec<Goal> = dead.iter().map(|(goal, _)| *goal).collect();
    dead.sort_by_cached_key(|(goal, _)| rank(model, *goal, &goals));
    // A goal's cause is the first earlier goal that it needs. It is grouped under the root of that cause.
    let mut roots: Vec<usize> = Vec::new();
    for (at, (goal, id)) in dead.iter().enumerate() {
        let earlier: Vec<Goal> = dead[..at].iter().map(|(goal, _)| *goal).collect();
        let cause = earlier.iter().position(|&cause| needs(model, *goal, cause, &earlier));
        roots.push(cause.map_or(at, |cause| roots[cause]));
        if let Some(outcome) = outcomes.iter_mut().find(|outcome| outcome.check.id == *id && cause.is_some())
        {
            outcome.follows_from = Some(dead[roots[at]].1.clone());
        }
    }
    super::finishing::group_by_cause(outcomes);
}

/// A sort key that puts likelier causes first: the whole model, then classes, then tasks that control reaches but
/// that cannot execute, then branches and tasks in the order of the activity.
fn rank(model: &Model, goal: Goal, dead: &[Goal]) -> (usize, usize) {
    match goal {
        Goal::Consistent => (0, 0),
        // A state that only dead states lead to comes after them.
        Goal::LiveClass(class) => {
            let mut sources = model.transitions.iter().filter(|transition| {
                transition.target == Some(class) && transition.source != transition.target
            });
            let is_fed = sources.any(|transition| {
                transition.source.is_none_or(|source| !dead.contains(&Goal::LiveClass(source)))
            });
            (1, model.ancestors(class).len() + usize::from(!is_fed))
        }
        // An event fails as a whole, so all its tasks are dead. The last one that control reaches is the likely
        // cause.
        Goal::Executable(event, node) if !dead.contains(&Goal::Applicable(event, node)) => {
            (2, usize::MAX - distance(&model[event], node))
        }
        Goal::Branch(event, edge) => (3, 2 * distance(&model[event], model[event].edges[edge].from) + 1),
        Goal::Applicable(event, node) => (3, 2 * distance(&model[event], node)),
        _ => (4, 0),
    }
}

/// Whether the goal is dead for the reason that `cause` is.
fn needs(model: &Model, goal: Goal, cause: Goal, dead: &[Goal]) -> bool {
    let is_dead = |class: ClassId| {
        model.ancestors(class).into_iter().any(|above| dead.contains(&Goal::LiveClass(above)))
    };
    match (goal, cause) {
        (_, Goal::Consistent) => true,
        (_, Goal::LiveClass(cause)) => {
            // All of the classes are dead, and the cause is one.
            let none_lives = |classes: &[Option<ClassId>]| {
                classes.iter().all(|class| class.is_some_and(is_dead))
                    && classes.iter().flatten().any(|&class| model.inherits(class, cause))
            };
            alternatives(model, goal).iter().any(|classes| none_lives(classes))
        }
        (
            Goal::Transition(id),
            Goal::Applicable(event, _) | Goal::Executable(event, _) | Goal::Branch(event, _),
        ) if model[id].event == event => {
            let (activity, transition) = (&model[event], &model[id]);
            let ends = |node: NodeId| matches!(activity.nodes[node].kind, NodeKind::End(tag) if transition.tag.is_none_or(|wanted| wanted == tag));
            let enters = |node: NodeId| {
                transition.source != transition.target
                    && transition
                        .target
                        .is_some_and(|target| entered(model, activity, node).contains(&target))
            };
            let (open, all) = (reachable(activity, start(activity), cause), 0..activity.nodes.len());
            !all.clone().any(|node| ends(node) && open[node])
                || (all.clone().any(enters) && !all.into_iter().any(|node| enters(node) && open[node]))
        }
        (Goal::Applicable(event, node) | Goal::Executable(event, node), _)
            if event_of(cause) == Some(event) =>
        {
            is_cut_off(&model[event], node, node, cause)
        }
        (Goal::Branch(event, edge), _) if event_of(cause) == Some(event) => {
            is_cut_off(&model[event], model[event].edges[edge].from, model[event].edges[edge].to, cause)
        }
        _ => false,
    }
}

/// What the goal needs, as a conjunction of disjunctions: one class of each list must have instances. `None` is an
/// option that needs no class.
fn alternatives(model: &Model, goal: Goal) -> Vec<Vec<Option<ClassId>>> {
    let of_type = |ty: &Type| vec![ty.class()];
    let of_event = |event: EventId| {
        let of_subject = |&(_, artifact): &(_, ClassId)| {
            let transitions = model.transitions.iter().filter(move |transition| {
                transition.event == event && transition.artifact == artifact && transition.source.is_some()
            });
            [
                transitions.clone().map(|transition| transition.source).collect(),
                transitions.map(|transition| transition.target).collect(),
            ]
        };
        let parameters = model[event].parameters.iter().map(|&parameter| of_type(&model[parameter].ty));
        parameters.chain(model[event].subjects.iter().flat_map(of_subject)).collect::<Vec<_>>()
    };
    let of_query =
        |query: &Query| query.variables.iter().map(|&variable| of_type(&model[variable].ty)).collect();
    match goal {
        Goal::LiveClass(class) => {
            let ways_in = model.transitions.iter().filter(|transition| {
                transition.target == Some(class) && transition.source != transition.target
            });
            vec![vec![Some(class)], ways_in.map(|transition| transition.source).collect()]
        }
        Goal::LiveAssociation(id) => model[id].roles.iter().map(|role| vec![Some(role.class)]).collect(),
        Goal::Transition(id) => vec![vec![model[id].source], vec![model[id].target]],
        Goal::Applicable(event, node) | Goal::Executable(event, node) => of_event(event)
            .into_iter()
            .chain(entered(model, &model[event], node).into_iter().map(|class| vec![Some(class)]))
            .collect(),
        Goal::Branch(event, edge) => {
            let next = entered(model, &model[event], model[event].edges[edge].to).into_iter();
            of_event(event).into_iter().chain(next.map(|class| vec![Some(class)])).collect()
        }
        Goal::Query(id) => of_query(&model[id]),
        _ => Vec::new(),
    }
}

/// The classes that the task at a node always puts an object in.
fn entered(model: &Model, event: &Event, node: NodeId) -> Vec<ClassId> {
    let NodeKind::Call { task, .. } = event.nodes[node].kind else { return Vec::new() };
    let effects = model[task].effects.iter().filter(|effect| effect.scope.is_empty());
    effects
        .filter_map(|effect| {
            if let Action::Create { class, .. } | Action::Enter { class, .. } = effect.action {
                Some(class)
            } else {
                None
            }
        })
        .collect()
}

fn event_of(goal: Goal) -> Option<EventId> {
    if let Goal::Applicable(event, _) | Goal::Executable(event, _) | Goal::Branch(event, _) = goal {
        Some(event)
    } else {
        None
    }
}

fn start(event: &Event) -> NodeId {
    event.nodes.iter().position(|node| matches!(node.kind, NodeKind::Start)).unwrap_or(0)
}

/// Whether each path to `first`, or each from `last` to an end, passes the dead task or branch.
fn is_cut_off(event: &Event, first: NodeId, last: NodeId, cause: Goal) -> bool {
    let later = reachable(event, last, cause);
    !reachable(event, start(event), cause)[first]
        || !event.nodes.iter().zip(later).any(|(node, open)| open && matches!(node.kind, NodeKind::End(_)))
}

/// By node, whether a path leads there from `from` without passing the blocked task or branch.
fn reachable(event: &Event, from: NodeId, blocked: Goal) -> Vec<bool> {
    let is_open = |edge: &&EdgeId| !matches!(blocked, Goal::Branch(_, dead) if dead == **edge);
    let (mut seen, mut pending) = (vec![false; event.nodes.len()], vec![from]);
    while let Some(node) = pending.pop() {
        if !matches!(blocked, Goal::Applicable(_, dead) | Goal::Executable(_, dead) if dead == node)
            && !std::mem::replace(&mut seen[node], true)
        {
            pending
                .extend(event.nodes[node].outgoing.iter().filter(is_open).map(|&edge| event.edges[edge].to));
        }
    }
    seen
}

/// How far along the activity a node is, as the number of nodes that cannot be reached from it.
fn distance(event: &Event, node: NodeId) -> usize {
    reachable(event, node, Goal::Consistent).into_iter().filter(|seen| !seen).count()
}
