//! Soundness as the IBM study by Fahland et al. defines it.
//!
//! Each end node, stop node and output pinset is a sink, and the net must be safe, sinks included. Optional
//! pins are mandatory, and a call is a task. A local subprocess is a task too, and is checked as a process of
//! its own. Parts that no token can reach are removed, so that a join does not wait for them.

use bauml_lang::workflow::{
    Activity, Behaviour, Dialect, ElementId, Net, NodeId, NodeKind, Place, PlaceId, Transition, Workflow,
};

use super::rules::{Edges, rule};
use super::{Builder, adjacency};
use crate::net::game::{Game, normalise};
use crate::net::{Duties, Semantics, Stop, Subject};

/// The nets that the study would check for a workflow. `None` for a format that it does not cover.
pub fn subjects(workflow: &Workflow) -> Option<Vec<Subject>> {
    match &workflow.behaviour {
        Behaviour::NetFile(net) => {
            let mut subject = Subject { net: net.clone(), ..Subject::blank(workflow, Duties::Ibm) };
            subject.net.transitions.iter_mut().for_each(normalise);
            let sinks = net.sinks();
            end_at(&mut subject.net, &sinks);
            Some(vec![subject])
        }
        Behaviour::Activity(activity) if activity.dialect == Dialect::Wbm => {
            let mut subjects = Vec::new();
            add_process(workflow, workflow.name.clone(), None, activity, &mut subjects);
            Some(subjects)
        }
        _ => None,
    }
}

fn end_at(net: &mut Net, sinks: &[PlaceId]) {
    net.end_at_sinks(sinks);
    net.improper_ends.clear();
    net.places.iter_mut().for_each(|place| place.must_be_safe = true);
}

fn add_process(
    workflow: &Workflow,
    name: String,
    element: Option<ElementId>,
    activity: &Activity,
    subjects: &mut Vec<Subject>,
) {
    let span = element.map_or(workflow.span, |element| workflow.diagram[element].span);
    let mut builder = Builder::new(Subject {
        name: name.clone(),
        span,
        notes: Vec::new(),
        ..Subject::blank(workflow, Duties::Ibm)
    });
    builder.subject.unbuilt = translate(&mut builder, activity).err();
    subjects.push(builder.subject);
    for node in &activity.nodes {
        if let NodeKind::Subprocess(body) = &node.kind {
            let name = format!("{name}##{}", workflow.diagram[node.element].title());
            add_process(workflow, name, Some(node.element), body, subjects);
        }
    }
}

/// Builds the net of one activity. Edges get their places first, so an edge's id is also that of its place.
fn translate(builder: &mut Builder, activity: &Activity) -> Result<(), Stop> {
    let [incoming, outgoing] = adjacency(activity);
    activity.edges.iter().for_each(|edge| _ = builder.place(Place::control(edge.element)));
    let mut sinks = Vec::new();
    for (id, node) in activity.nodes.iter().enumerate() {
        let rule = rule(&node.kind, true, Semantics::Token);
        let (inputs, outputs) = (rule.input_sets(node, &incoming[id]), rule.output_sets(node, &outgoing[id]));
        let is_task = matches!(node.kind, NodeKind::Action | NodeKind::Call(_) | NodeKind::Subprocess(_));
        if matches!(node.kind, NodeKind::Start | NodeKind::Input { .. } | NodeKind::Output { .. }) {
            continue;
        }
        // A task remembers which pinset it took.
        let count = if is_task { inputs.len() } else { 1 };
        let busy: Vec<_> = (0..count).map(|_| builder.place(Place::control(node.element))).collect();
        for (position, set) in inputs.iter().enumerate() {
            let taking = Transition::executing(node.element).consumes(set.edges.iter().copied());
            builder.add(taking.produces([busy[position.min(count - 1)]]))?;
        }
        let outputs: Vec<_> = outputs.iter().collect();
        let alternatives = match rule.gives {
            Edges::None => {
                sinks.push(busy[0]);
                continue;
            }
            Edges::Some => builder.subsets(&outputs, outgoing[id].len())?.split_off(1),
            Edges::One | Edges::All => outputs.iter().map(|&set| vec![set]).collect(),
        };
        for sets in alternatives {
            let mut related: Vec<_> =
                sets[0].follows.iter().filter_map(|&set| busy.get(set).copied()).collect();
            related.extend(related.is_empty().then_some(busy[0]));
            let edges = sets.iter().flat_map(|set| set.edges.iter().copied());
            let element = (!is_task && outputs.len() > 1).then_some(node.element);
            builder.add(
                Transition { element, choice: sets[0].element, ..Transition::default() }
                    .consumes(related)
                    .produces(edges),
            )?;
        }
    }
    for set in &activity.output_sets {
        let Some(&first) = set.first() else { continue };
        let sink = builder.place(Place::control(activity.nodes[first].element));
        builder.add(
            Transition::default()
                .consumes(set.iter().flat_map(|&pin| incoming[pin].iter().copied()))
                .produces([sink]),
        )?;
        sinks.push(sink);
    }
    let is_start = |&id: &NodeId| matches!(activity.nodes[id].kind, NodeKind::Start);
    let starts: Vec<_> = (0..activity.nodes.len()).filter(is_start).collect();
    let marked = |set: &Vec<NodeId>| {
        set.iter().chain(&starts).flat_map(|&id| &outgoing[id]).map(|&edge| (edge, 1)).collect()
    };
    let nothing = [Vec::new()];
    let sets = if activity.input_sets.is_empty() { &nothing[..] } else { &activity.input_sets };
    builder.start(sets.iter().map(marked).collect())?;
    prune(&mut builder.subject.net);
    end_at(&mut builder.subject.net, &sinks);
    Ok(())
}

/// Removes each transition with no input and each empty place with no producer, until none is left.
fn prune(net: &mut Net) {
    let game = Game::new(net);
    let mut inputs: Vec<_> = net.transitions.iter().map(|transition| transition.consume.len()).collect();
    let mut producers: Vec<_> = game
        .producers
        .iter()
        .zip(&net.places)
        .map(|(list, place)| list.len() + place.initial as usize)
        .collect();
    let mut places: Vec<_> = (0..producers.len()).filter(|&place| producers[place] == 0).collect();
    let mut transitions: Vec<_> = (0..inputs.len()).filter(|&id| inputs[id] == 0).collect();
    let runs_out = |counts: &mut [usize], id: usize| {
        counts[id] -= 1;
        counts[id] == 0
    };
    while !places.is_empty() || !transitions.is_empty() {
        let consumers = places.drain(..).flat_map(|place| game.consumers[place].iter().copied());
        transitions.extend(consumers.filter(|&id| runs_out(&mut inputs, id)));
        let outputs =
            transitions.drain(..).flat_map(|id| net.transitions[id].produce.iter().map(|arc| arc.0));
        places.extend(outputs.filter(|&place| runs_out(&mut producers, place)));
    }
    net.transitions.retain_mut(|transition| {
        transition.consume.retain(|&(place, _)| producers[place] > 0);
        !transition.consume.is_empty()
    });
}
