//! The checks of whether every instance can still finish, and of events that fail for some data.

use std::collections::BTreeSet;

use super::*;
use crate::graph;

/// A way in which a process can come to a halt. Its check passes when no run gets there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Halting {
    /// An instance in the state has no continuation to one of its [`Model::destinations`].
    State(ClassId),
    /// No continuation matches the steps of an `always possible` query.
    Query(QueryId),
    /// An event meets a decision at which no edge can be taken.
    Decision(EventId, NodeId),
    /// An event meets a task whose effects give one attribute of one object different values.
    Effects(EventId, NodeId),
}

/// Where an instance must be able to get to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destinations {
    /// The lifecycle has ends: these states, and being deleted.
    Ends(Vec<ClassId>),
    /// The lifecycle has no end, and the instance is in a circuit. These are the circuit's other states.
    Onward(Vec<ClassId>),
    /// The lifecycle has no end, and the instance is in no circuit. These are the states of all circuits.
    Circuits(Vec<ClassId>),
}

impl Destinations {
    /// The states in which the instance has arrived.
    pub fn states(&self) -> &[ClassId] {
        let (Self::Ends(states) | Self::Onward(states) | Self::Circuits(states)) = self;
        states
    }
}

impl Model {
    /// The `finishes:`, `decides:` and `agrees:` checks, with the names that their ids are made from.
    pub fn halting_goals(&self) -> Vec<(String, Halting, crate::source::Span)> {
        let state = |id: ClassId| (format!("finishes:{}", self[id].name), Halting::State(id), self[id].span);
        let mut goals: Vec<_> = self.passing_states().into_iter().map(state).collect();
        let may_disagree: Vec<bool> =
            self.tasks.iter().map(|task| task.rival_effects().next().is_some()).collect();
        for id in self.event_ids() {
            let Event { name: event, nodes, edges, .. } = &self[id];
            for (position, node) in nodes.iter().enumerate() {
                let is_guarded = |&edge: &EdgeId| matches!(edges[edge].guard, Guard::When(_));
                let (kind, halting) = match node.kind {
                    NodeKind::Decision if node.outgoing.iter().all(is_guarded) => {
                        ("decides", Halting::Decision(id, position))
                    }
                    NodeKind::Call { task, .. } if may_disagree[task.0] => {
                        ("agrees", Halting::Effects(id, position))
                    }
                    _ => continue,
                };
                goals.push((format!("{kind}:{event}.{}", node.name), halting, node.span));
            }
        }
        goals
    }

    /// The states that are no end: each has a way out, and is not declared an `end state`.
    pub fn passing_states(&self) -> BTreeSet<ClassId> {
        let ways_out = self.transitions.iter().filter(|transition| transition.source != transition.target);
        ways_out.filter_map(|transition| transition.source).filter(|&state| !self[state].is_end).collect()
    }

    /// Where an instance in this state of an artifact must be able to get to.
    pub fn destinations(&self, state: ClassId) -> Destinations {
        let ClassKind::State(artifact) = self[state].kind else { return Destinations::Ends(Vec::new()) };
        let (states, passing) = (&self[artifact].children, self.passing_states());
        let arrows = || self.transitions.iter().filter(|transition| transition.artifact == artifact);
        let ends: Vec<_> = states.iter().copied().filter(|state| !passing.contains(state)).collect();
        if !ends.is_empty() || arrows().any(|transition| transition.target.is_none()) {
            return Destinations::Ends(ends);
        }
        let position = |state: Option<ClassId>| states.iter().position(|&other| Some(other) == state);
        let mut successors = vec![Vec::new(); states.len()];
        for (source, target) in
            arrows().filter_map(|arrow| position(arrow.source).zip(position(arrow.target)))
        {
            successors[source].push(target);
        }
        let mut circuits = graph::components(&successors);
        circuits.retain(|group| group.iter().flat_map(|&at| &successors[at]).all(|to| group.contains(to)));
        let others = |positions: &[usize]| {
            let others = positions.iter().map(|&at| states[at]).filter(|&other| other != state);
            Vec::from_iter(BTreeSet::from_iter(others))
        };
        match circuits.iter().find(|circuit| circuit.iter().any(|&at| states[at] == state)) {
            Some(circuit) => Destinations::Onward(others(circuit)),
            None => Destinations::Circuits(others(&circuits.concat())),
        }
    }
}

impl Task {
    /// The position of the postcondition that the effect was read from. An effect that the checker adds, such as
    /// the update of a derived attribute, has none.
    pub fn post_with(&self, effect: &Effect) -> Option<usize> {
        self.post.iter().position(|post| {
            let mut is_found = false;
            post.walk(&mut |part| is_found |= part.span == effect.span);
            is_found
        })
    }

    /// The pairs of effects that might give one attribute of one object different values. An effect under a
    /// `forAll` can be its own rival.
    pub fn rival_effects(&self) -> impl Iterator<Item = (&Effect, &Effect)> {
        let pairs = self
            .effects
            .iter()
            .enumerate()
            .flat_map(|(at, first)| self.effects[at..].iter().map(move |second| (first, second)));
        pairs.filter(|(first, second)| self.may_disagree(first, second))
    }

    fn may_disagree(&self, first: &Effect, second: &Effect) -> bool {
        let (
            Action::SetAttribute { object, attribute, value },
            Action::SetAttribute { object: other_object, attribute: other_attribute, value: other_value },
        ) = (&first.action, &second.action)
        else {
            return false;
        };
        if attribute != other_attribute {
            return false;
        }
        if std::ptr::eq(first, second) {
            return first.may_disagree_with_itself();
        }
        let is_same_constant = matches!((&value.kind, &other_value.kind), (ExprKind::Literal(a), ExprKind::Literal(b)) if a == b);
        let is_created = |variable: VariableId| {
            let creates = |effect: &Effect| matches!(effect.action, Action::Create { variable: new, .. } if new == variable);
            self.effects.iter().any(creates)
        };
        let is_apart = |new: &Expr, other: &Expr| match new.as_variable().zip(other.as_variable()) {
            Some((new, other)) if new != other && Some(new) != self.result => {
                is_created(new)
                    && (self.parameters.contains(&other) || (is_created(other) && Some(other) != self.result))
            }
            _ => false,
        };
        !(is_same_constant
            || is_apart(object, other_object)
            || is_apart(other_object, object)
            || are_in_opposite_branches(first, second))
    }
}

impl Effect {
    /// Whether two applications of it, under a `forAll`, could give one attribute of one object different values.
    fn may_disagree_with_itself(&self) -> bool {
        matches!(&self.action, Action::SetAttribute { object, value, .. } if varies_for_one_object(self, object, value))
    }
}

/// Whether the value depends on an iterator other than the object itself.
fn varies_for_one_object(effect: &Effect, object: &Expr, value: &Expr) -> bool {
    let mut varying = BTreeSet::new();
    for binder in &effect.scope {
        match binder {
            Binder::ForAll(variable, _) if object.as_variable() != Some(*variable) => {
                varying.insert(*variable);
            }
            Binder::Let(variable, bound) if !bound.free_variables().is_disjoint(&varying) => {
                varying.insert(*variable);
            }
            _ => {}
        }
    }
    !value.free_variables().is_disjoint(&varying)
}

/// Whether one effect is in the `then` of an `if`, and the other in its `else`, for any one object.
fn are_in_opposite_branches(first: &Effect, second: &Effect) -> bool {
    let is_set = |effect: &Effect, variable: VariableId| matches!(&effect.action, Action::SetAttribute { object, .. } if object.as_variable() == Some(variable));
    for pair in first.scope.iter().zip(&second.scope) {
        match pair {
            (Binder::When(a, holds), Binder::When(b, also)) if a.span == b.span && holds != also => {
                return true;
            }
            (Binder::When(a, _), Binder::When(b, _)) if a.span == b.span => {}
            (Binder::Let(a, _), Binder::Let(b, _)) if a == b => {}
            (Binder::ForAll(a, _), Binder::ForAll(b, _))
                if a == b && is_set(first, *a) && is_set(second, *a) => {}
            _ => return false,
        }
    }
    false
}
