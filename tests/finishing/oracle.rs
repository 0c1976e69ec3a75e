//! `AG EF` on a whole state graph, written straight from the definitions.

use std::collections::{BTreeMap, BTreeSet};

use bauml::interpret::scenario::ObjectId;
use bauml::interpret::{Step, Value, evaluate, evaluate_across};
use bauml_lang::model::{ClassId, ClassKind, Expr, Matcher, Model, Pattern, Query};

use crate::graph::Graph;

/// An identity that no object has. A variable gets it when its object is deleted, since identities are used again.
const GONE: ObjectId = ObjectId(9_999);

/// The reachable states, each with an instance, from which no continuation succeeds.
pub type Stuck = BTreeSet<(usize, ObjectId)>;

pub fn stuck_in(model: &Model, graph: &Graph, state: ClassId) -> Stuck {
    let ClassKind::State(artifact) = model[state].kind else {
        panic!("a check for a class that is no state")
    };
    let ends = destinations(model, artifact, state);
    let starts =
        (0..graph.reachable).flat_map(|at| graph.states[at].members(state).map(move |object| (at, object)));
    let successors = |&(at, object): &(usize, ObjectId)| {
        let next = graph.events[at].iter().map(|(_, to)| *to).chain(graph.supplies[at].iter().copied());
        let has_arrived = ends.contains(&graph.states[at].lifecycle_state(model, object, artifact));
        (!has_arrived).then(|| next.map(|to| (to, object)).collect())
    };
    cannot_succeed(starts.collect(), successors).into_iter().collect()
}

/// `None` stands for being deleted.
fn destinations(model: &Model, artifact: ClassId, own: ClassId) -> Vec<Option<ClassId>> {
    let after = |state: ClassId| {
        let arrows = model.transitions.iter().filter(move |arrow| arrow.source == Some(state));
        arrows.map(|arrow| arrow.target).filter(move |&target| target != Some(state))
    };
    let states = || model[artifact].children.iter().copied();
    let mut ends: Vec<_> =
        states().filter(|&state| model[state].is_end || after(state).count() == 0).map(Some).collect();
    ends.extend(states().flat_map(after).find(Option::is_none));
    if !ends.is_empty() {
        return ends;
    }
    let beyond = |state: ClassId| {
        let grow = |known: BTreeSet<ClassId>, _| {
            known.iter().flat_map(|&one| after(one).flatten().chain([one])).collect()
        };
        states().fold(BTreeSet::from([state]), grow)
    };
    let is_in_circuit = |state: &ClassId| beyond(*state).iter().all(|&other| beyond(other).contains(state));
    states()
        .filter(|state| if is_in_circuit(&own) { *state != own } else { is_in_circuit(state) })
        .map(Some)
        .collect()
}

/// For a query with one variable, which is an object.
pub fn stuck_for(model: &Model, graph: &Graph, query: &Query) -> Stuck {
    let variable = query.variables[0];
    let holds = |before: usize, now: usize, object, condition: &Expr| {
        let bindings = [(variable, Value::Object(object))];
        evaluate_across(model, &graph.states[before], &graph.states[now], &bindings, condition)
            .unwrap()
            .is_true()
    };
    let fits = |patterns: &[Pattern], step: &Step, object| {
        patterns.iter().any(|pattern| {
            let value = |wanted: &Expr| {
                evaluate(model, &step.state, &[(variable, Value::Object(object))], wanted).unwrap()
            };
            let mut arguments = pattern.arguments.iter().zip(&step.arguments);
            pattern.event == step.event
                && arguments
                    .all(|(wanted, given)| wanted.as_ref().is_none_or(|wanted| value(wanted) == *given))
        })
    };
    let successors = |&(at, object, matched): &(usize, ObjectId, usize)| {
        let (wanted, mut next) = (query.steps.get(matched)?, Vec::new());
        if matches!(&wanted.matcher, Matcher::Condition(condition) if !wanted.next && holds(at, at, object, condition))
        {
            next.push((at, object, matched + 1));
        }
        for &(ref step, to) in &graph.events[at] {
            let (after, is_allowed) =
                (if step.state.exists(object) { object } else { GONE }, !fits(&wanted.without, step, object));
            let matches = match &wanted.matcher {
                Matcher::Condition(condition) => is_allowed && holds(to, to, after, condition),
                Matcher::On(patterns, condition) => {
                    fits(patterns, step, object) && condition.iter().all(|one| holds(at, to, object, one))
                }
            };
            next.extend((is_allowed && !wanted.next).then_some((to, after, matched)));
            next.extend(matches.then_some((to, after, matched + 1)));
        }
        Some(next)
    };
    let class = model[variable].ty.class().unwrap();
    let starts = (0..graph.reachable)
        .flat_map(|at| graph.states[at].members(class).map(move |object| (at, object, 0)));
    let starts = starts.filter(|&(at, object, _)| query.from.iter().all(|from| holds(at, at, object, from)));
    cannot_succeed(starts.collect(), successors).into_iter().map(|(at, object, _)| (at, object)).collect()
}

/// The starts from which no path leads to a node that has succeeded, for which `successors` gives `None`.
fn cannot_succeed<N: Copy + Ord>(mut starts: Vec<N>, successors: impl Fn(&N) -> Option<Vec<N>>) -> Vec<N> {
    let (mut pending, mut seen) = (starts.clone(), BTreeSet::from_iter(starts.clone()));
    let (mut predecessors, mut succeeding) = (BTreeMap::<N, Vec<N>>::new(), Vec::new());
    while let Some(node) = pending.pop() {
        let Some(after) = successors(&node) else {
            succeeding.push(node);
            continue;
        };
        after.iter().for_each(|&next| predecessors.entry(next).or_default().push(node));
        pending.extend(after.into_iter().filter(|&next| seen.insert(next)));
    }
    let mut can_succeed = BTreeSet::from_iter(succeeding.clone());
    while let Some(node) = succeeding.pop() {
        succeeding.extend(
            predecessors.remove(&node).into_iter().flatten().filter(|&earlier| can_succeed.insert(earlier)),
        );
    }
    starts.retain(|start| !can_succeed.contains(start));
    starts
}
