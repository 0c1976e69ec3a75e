//! `decides:` and `agrees:`, as questions of reachability in a model with probes.
//!
//! A decision gets an `[else]` edge to a probe. A task gets a twin beside it, which applies the effects up to the
//! attribute in question and executes only if two of them disagree on it; a probe follows the twin.

use std::collections::BTreeMap;

use bauml_lang::model::*;

use super::evidence::Finishing;
use super::wiring::{add_edge, add_node, add_probe};
use super::{ocl, runs, safety};
use crate::interpret::{Act, Cause, Halt, Run};
use crate::translate::Reason;
use crate::verify::settle::Request;
use crate::verify::{Outcome, Verdict};

/// The outcomes of the checks, each of which is about a decision or a task.
pub fn settle(model: &Model, checks: &[&Check], request: &Request) -> Vec<Outcome> {
    let mut probed = model.clone();
    let mut ask = |check: &&Check| {
        let goal = match check.goal {
            Goal::Halts(Halting::Decision(event, node)) => {
                add_probe(&mut probed, event, node, Guard::Else, None)
            }
            Goal::Halts(Halting::Effects(event, node)) => add_twins(&mut probed, event, node),
            other => other,
        };
        Check { goal, ..Check::clone(check) }
    };
    let questions: Vec<Check> = checks.iter().map(&mut ask).collect();
    let answers = safety::ask_in_slices(&probed, &questions, request);
    let outcome = |(check, mut outcome): (&&Check, Outcome)| {
        outcome.check = Check::clone(check);
        match &mut outcome.verdict {
            Verdict::Reachable(run) => {
                outcome.finishing = Some(Box::new(Finishing::Fails(retell(model, &probed, run, check.goal))));
            }
            Verdict::Unknown(unknown) => unknown.coverage.rejection = None,
            Verdict::Unreachable(_) => {}
        }
        outcome
    };
    checks.iter().zip(answers).map(outcome).collect()
}

fn add_twins(model: &mut Model, event: EventId, node: NodeId) -> Goal {
    let Node { name, kind: NodeKind::Call { task, arguments, .. }, incoming, span, .. } =
        model[event].nodes[node].clone()
    else {
        return Goal::Applicable(event, node);
    };
    let activity = &mut model[event];
    let [decision, merge] =
        [NodeKind::Decision, NodeKind::Merge].map(|kind| add_node(activity, &name, kind, span));
    incoming.iter().for_each(|&edge| activity.edges[edge].to = decision);
    activity.nodes[decision].incoming = std::mem::take(&mut activity.nodes[node].incoming);
    add_edge(activity, decision, node, Guard::Open);

    let (original, mut disagreements) = (model[task].clone(), BTreeMap::<AttributeId, Vec<Expr>>::new());
    for (first, second) in original.rival_effects() {
        if let Some((attribute, condition)) = disagreement(model, first, second) {
            disagreements.entry(attribute).or_default().push(condition);
        }
    }
    for (attribute, conditions) in disagreements {
        // Effects read only the slots before their own. Without the later ones, the twin has no disagreement to apply.
        let earlier = original.writes.iter().take_while(|&&slot| slot != Slot::Attribute(attribute));
        let mut twin =
            Task { post: vec![ocl::any(conditions)], writes: earlier.copied().collect(), ..original.clone() };
        twin.result = twin.result.filter(|&result| {
            let slot = Slot::Variable(result);
            twin.writes.contains(&slot) || !original.writes.contains(&slot)
        });
        let call =
            NodeKind::Call { task: TaskId(model.tasks.len()), arguments: arguments.clone(), keeps: None };
        model.tasks.push(twin);
        let twin = add_node(&mut model[event], &name, call, span);
        add_edge(&mut model[event], decision, twin, Guard::Open);
        add_edge(&mut model[event], twin, merge, Guard::Open);
    }
    add_probe(model, event, merge, Guard::Open, None)
}

/// The attribute that both effects set, and the condition that they give it different values for one object.
fn disagreement(model: &mut Model, first: &Effect, second: &Effect) -> Option<(AttributeId, Expr)> {
    let (
        Action::SetAttribute { object, attribute, value },
        Action::SetAttribute { object: other, value: rival, .. },
    ) = (&first.action, &second.action)
    else {
        return None;
    };
    let [held, given] = [object, value].map(|part| model.add_variable("first", part.ty.clone(), part.span));
    let clash = ocl::all([
        ocl::compare(other, Op::Equal, &model.variable(held, other.span)),
        ocl::is_kind_of(other, model[*attribute].owner),
        ocl::compare(rival, Op::NotEqual, &model.variable(given, rival.span)),
    ]);
    let both =
        Expr::binding(held, object.clone(), Expr::binding(given, value.clone(), somewhere(second, clash)));
    Some((*attribute, Expr { span: first.span, ..somewhere(first, both) }))
}

/// The condition that `body` is true for some application of the effect.
fn somewhere(effect: &Effect, body: Expr) -> Expr {
    effect.scope.iter().rev().fold(body, |body, binder| match binder.clone() {
        Binder::When(condition, true) => ocl::all([condition, body]),
        Binder::When(condition, false) => ocl::all([ocl::not(condition), body]),
        Binder::Let(variable, value) => Expr::binding(variable, value, body),
        Binder::ForAll(variable, source) => ocl::iterate(Loop::Exists, source, variable, body),
    })
}

/// Makes a run of the model with probes one of the model itself, and says what its last event fails on.
fn retell(model: &Model, probed: &Model, run: &mut Run, goal: Goal) -> Vec<Reason> {
    let is_added = |event: EventId, act: &Act| match act {
        Act::Branch(edge) => *edge >= model[event].edges.len(),
        Act::Task(performed) => performed.node >= model[event].nodes.len(),
    };
    run.events.iter_mut().for_each(|step| step.acts.retain(|act| !is_added(step.event, act)));
    let before = run.last_state().clone();
    let (Some(attempt), Goal::Halts(Halting::Decision(event, node) | Halting::Effects(event, node))) =
        (&mut run.attempt, goal)
    else {
        return Vec::new();
    };
    let Node { kind, outgoing, name, .. } = &model[event].nodes[node];
    // In a parallel branch, other moves may follow the one that the check is about.
    let is_turning_point = |act: &Act| match act {
        Act::Branch(edge) => is_added(event, act) && probed[event].edges[*edge].from == node,
        Act::Task(twin) => is_added(event, act) && probed[event].nodes[twin.node].name == *name,
    };
    let position = attempt.acts.iter().position(is_turning_point).unwrap_or(attempt.acts.len());
    let twin = attempt.acts.drain(position..).next().and_then(|act| act.task().cloned());
    attempt.acts.retain(|act| !is_added(event, act));
    if let (Some(twin), NodeKind::Call { task, .. }) = (twin, kind) {
        attempt.halt = Halt::Arrived(node, twin.arguments);
        attempt.state = runs::state_within(model, &before, attempt);
        let contested = model[*task].writes.get(probed[twin.task].writes.len());
        let rivals = model[*task].rival_effects().flat_map(|(first, second)| [first, second]);
        let reason = |effect: &Effect| match effect.action {
            Action::SetAttribute { attribute, .. } if contested == Some(&Slot::Attribute(attribute)) => {
                let what = format!("`{}` of one object gets different values", model[attribute].name);
                Some(Reason { what, span: effect.span })
            }
            _ => None,
        };
        return Vec::from_iter(
            rivals.filter_map(reason).collect::<indexmap::IndexSet<_, ahash::RandomState>>(),
        );
    }
    attempt.halt = Halt::Refused(Cause::Unfinished { event, waiting: vec![node] });
    let guard = |&edge: &EdgeId| match &model[event].edges[edge].guard {
        Guard::When(guard) => Some(Reason { what: "this guard is not true".into(), span: guard.span }),
        _ => None,
    };
    outgoing.iter().filter_map(guard).collect()
}
