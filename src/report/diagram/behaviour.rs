//! The lifecycle of an artifact, and the activity of an event.

use std::collections::BTreeMap;

use bauml_lang::model::{ClassId, ClassKind, EventId, Goal, Guard, Model, NodeKind};
use bauml_lang::source::Sources;

use super::{Edge, Figure, Form, Kind, Node, Stroke, Tone, quote};

pub(super) fn lifecycle(
    model: &Model,
    sources: &Sources,
    artifact: ClassId,
    tone: &dyn Fn(Goal) -> Tone,
) -> Figure {
    let mut figure = Figure::new(Kind::Lifecycle, format!("Lifecycle of {}", model[artifact].name));
    let start = figure.add(Node::new(Form::Start, "", Tone::Plain));
    let states =
        model[artifact].children.iter().filter(|&&class| model[class].kind == ClassKind::State(artifact));
    let states: BTreeMap<_, _> = states
        .map(|&state| {
            (state, figure.add(Node::new(Form::Rounded, &model[state].name, tone(Goal::LiveClass(state)))))
        })
        .collect();
    for id in model.transition_ids().filter(|&id| model[id].artifact == artifact) {
        let (transition, tone) = (&model[id], tone(Goal::Transition(id)));
        let tag = transition.tag.map(|tag| format!(" [{}]", tag.word()));
        let guard = transition.guard.as_ref().map(|guard| format!(" when {}", quote(sources, guard.span)));
        let label = format!(
            "{}{}{}",
            model[transition.event].name,
            tag.unwrap_or_default(),
            guard.unwrap_or_default()
        );
        let node = |state: Option<ClassId>| states.get(&state?).copied();
        let from = node(transition.source).unwrap_or(start);
        // A final state for each transition keeps the edges short.
        let to = node(transition.target).unwrap_or_else(|| figure.add(Node::new(Form::Stop, "", tone)));
        if from == to {
            figure.nodes[from].rows.push((format!("↻ {label}"), tone));
        } else {
            figure.edges.push(Edge::new(from, to, Stroke::Arrow, label, tone));
        }
    }
    figure
}

pub(super) fn activity(model: &Model, sources: &Sources, id: EventId, tone: &dyn Fn(Goal) -> Tone) -> Figure {
    let event = &model[id];
    let parameters: Vec<_> =
        event.parameters.iter().map(|&parameter| model[parameter].name.as_str()).collect();
    let mut figure = Figure::new(Kind::Activity, format!("{}({})", event.name, parameters.join(", ")));
    for (position, node) in event.nodes.iter().enumerate() {
        let (form, title) = match node.kind {
            NodeKind::Start => (Form::Start, ""),
            NodeKind::End(tag) => (Form::Stop, tag.word()),
            NodeKind::Decision => (Form::Hexagon, &*node.name),
            NodeKind::Merge => (Form::Diamond, ""),
            NodeKind::Fork | NodeKind::Join => (Form::Bar, ""),
            NodeKind::Call { .. } => (Form::Rounded, &*node.name),
        };
        figure.add(Node::new(form, title, tone(Goal::Executable(id, position))));
    }
    for (position, edge) in event.edges.iter().enumerate() {
        let label = match &edge.guard {
            Guard::Open => String::new(),
            Guard::When(guard) => format!("[{}]", quote(sources, guard.span)),
            Guard::Else => "[else]".into(),
        };
        figure.edges.push(Edge::new(
            edge.from,
            edge.to,
            Stroke::Arrow,
            label,
            tone(Goal::Branch(id, position)),
        ));
    }
    figure
}
