//! An event's activity as a workflow, with its guards as free choices.

use bauml_lang::model::{self, Event};
use bauml_lang::workflow::{Activity, Behaviour, Diagram, Element, ElementKind, Node, NodeKind, Workflow};

use super::{Detail, Library};
use crate::net::{Semantics, Subject};

/// Its elements are the event's nodes and then its edges, in their order.
pub fn of_event(event: &Event) -> Subject {
    let (mut diagram, mut activity) = (Diagram::default(), Activity::default());
    for node in &event.nodes {
        let (drawn, kind) = match node.kind {
            model::NodeKind::Start => (ElementKind::Start, NodeKind::Start),
            model::NodeKind::End(_) => (ElementKind::Stop, NodeKind::Stop),
            model::NodeKind::Decision => (ElementKind::Decision, NodeKind::Decision),
            model::NodeKind::Merge => (ElementKind::Merge, NodeKind::Merge),
            model::NodeKind::Fork => (ElementKind::Fork, NodeKind::Fork),
            model::NodeKind::Join => (ElementKind::Join, NodeKind::Join),
            model::NodeKind::Call { .. } => (ElementKind::Action, NodeKind::Action),
        };
        // Whether a task runs depends on data, and `executable` decides that.
        let element = Element { must_run: false, ..Element::new(drawn, &node.name, &node.name, node.span) };
        activity.add_node(Node::new(diagram.add(element), kind));
    }
    for edge in &event.edges {
        let flow = Element::new(ElementKind::Flow { from: edge.from, to: edge.to }, "", "", edge.span);
        activity.add_edge(diagram.add(flow), edge.from, edge.to);
    }
    let workflow = [Workflow::new(&event.name, event.span, diagram, Behaviour::Activity(activity))];
    Library::new(&workflow).subject(0, Some(Semantics::Token), Detail::Soundness)
}
