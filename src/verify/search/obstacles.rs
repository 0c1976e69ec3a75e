//! What lies on the way to a goal, as far as the lifecycles and the activities show: a state to be in, a guard to pass,
//! an event to end with. It only steers the search.

use bauml_lang::model::{ClassId, EdgeId, EventId, Goal, Guard, Matcher, Model, NodeKind};

use crate::interpret::State;

/// A class that must have an instance before the goal can be reached, and the ways into it.
pub struct Gate {
    pub class: ClassId,
    /// Each event with a task that fills it, and the guarded edge that leads to that task.
    pub entries: Vec<(EventId, Option<EdgeId>)>,
}

impl Gate {
    pub fn of(model: &Model, goal: Goal) -> Option<Gate> {
        let class = match goal {
            Goal::LiveClass(class) => class,
            Goal::Transition(id) => model[id].source?,
            _ => return None,
        };
        let of_event = |event| entries(model, event, class).into_iter().map(move |edge| (event, edge));
        Some(Gate { class, entries: model.event_ids().flat_map(of_event).collect() })
    }

    pub fn is_shut(&self, state: &State) -> bool {
        state.members(self.class).next().is_none()
    }
}

/// For each task of the event that fills the class, the guarded edge that leads to it.
fn entries(model: &Model, event: EventId, class: ClassId) -> Vec<Option<EdgeId>> {
    let fills = |&node: &usize| match model[event].nodes[node].kind {
        NodeKind::Call { task, .. } => {
            model[task].effects.iter().any(|effect| effect.enters.contains(&class))
        }
        _ => false,
    };
    (0..model[event].nodes.len()).filter(fills).map(|node| guard_before(model, event, node)).collect()
}

/// The last guarded edge before a node, as long as there is only one way to it.
fn guard_before(model: &Model, event: EventId, node: usize) -> Option<EdgeId> {
    let event = &model[event];
    let only_edge =
        |node: usize| <[EdgeId; 1]>::try_from(&event.nodes[node].incoming[..]).ok().map(|[edge]| edge);
    std::iter::successors(only_edge(node), |&edge| only_edge(event.edges[edge].from))
        .take(event.edges.len())
        .find(|&edge| matches!(event.edges[edge].guard, Guard::When(_)))
}

/// The guarded edge that the goal's last event must take.
pub fn last_guard(model: &Model, goal: Goal) -> Option<EdgeId> {
    match goal {
        Goal::Branch(_, edge) => Some(edge),
        Goal::Applicable(event, node) | Goal::Executable(event, node) => guard_before(model, event, node),
        Goal::Transition(id) if model[id].source != model[id].target => {
            match entries(model, model[id].event, model[id].target?)[..] {
                [edge] => edge,
                _ => None,
            }
        }
        _ => None,
    }
}

/// The event with which a witness of the goal ends, if the goal names it.
pub fn last_event(model: &Model, goal: Goal) -> Option<EventId> {
    match goal {
        Goal::Applicable(event, _)
        | Goal::Executable(event, _)
        | Goal::Branch(event, _)
        | Goal::Refused(event, _) => Some(event),
        Goal::Transition(id) => Some(model[id].event),
        Goal::Query(id) => match &model[id].steps.last()?.matcher {
            Matcher::On(patterns, _) if patterns.len() == 1 => Some(patterns[0].event),
            _ => None,
        },
        _ => None,
    }
}

/// Other goals that a run reaches no later than this one. None of them waits for this one in turn.
pub fn prerequisites(model: &Model, goal: Goal) -> Vec<Goal> {
    let branch =
        last_event(model, goal).zip(last_guard(model, goal)).map(|(event, edge)| Goal::Branch(event, edge));
    let gate = Gate::of(model, goal).and_then(|gate| match (goal, &gate.entries[..]) {
        (Goal::Transition(_), _) => Some(Goal::LiveClass(gate.class)),
        (_, &[(event, Some(edge))]) => Some(Goal::Branch(event, edge)),
        _ => None,
    });
    branch.into_iter().chain(gate).filter(|&other| other != goal).collect()
}
