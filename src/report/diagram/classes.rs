//! The class diagram. A state is in it only if it has data of its own; the lifecycle shows them all.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{Class, ClassId, ClassKind, Goal, Model, Role};
use bauml_lang::print::type_name;

use super::{Edge, Figure, Form, Kind, Node, Stroke, Tone};

pub(super) fn figure(model: &Model, tone: &dyn Fn(Goal) -> Tone) -> Figure {
    let mut figure = Figure::new(Kind::Classes, "Classes");
    let roles = || model.associations.iter().flat_map(|association| &association.roles);
    let is_bare_state = |id: ClassId| {
        let class = &model[id];
        matches!(class.kind, ClassKind::State(_))
            && class.attributes.is_empty()
            && class.children.is_empty()
            && roles().all(|role| role.class != id)
    };
    let shown = model.class_ids().filter(|&class| !is_bare_state(class));
    let nodes: BTreeMap<_, _> =
        shown.map(|class| (class, figure.add(node(model, class, tone(Goal::LiveClass(class)))))).collect();
    for (&class, &child) in &nodes {
        for parent in &model[class].parents {
            figure.edges.push(Edge::new(nodes[parent], child, Stroke::Generalisation, "", Tone::Plain));
        }
    }
    for id in model.association_ids() {
        let association = &model[id];
        match (association.class, association.roles.as_slice()) {
            // The class stands in the middle of its association, where UML puts the diamond.
            (Some(class), roles) => figure.edges.extend(roles.iter().map(|role| {
                let tone = tone(Goal::LiveClass(class));
                Edge::new(nodes[&role.class], nodes[&class], Stroke::Plain, end(role), tone)
            })),
            (None, [first, second]) => {
                let (from, to, tone) =
                    (nodes[&first.class], nodes[&second.class], tone(Goal::LiveAssociation(id)));
                let edge = Edge::new(from, to, Stroke::Plain, &association.name, tone);
                figure.edges.push(Edge { ends: Some([end(first), end(second)]), ..edge });
            }
            (None, _) => {}
        }
    }
    // The enum of a subject's targets is the checker's own, and has the span of its event.
    let events: BTreeSet<_> = model.events.iter().map(|event| event.span).collect();
    for declared in model.enums.iter().filter(|declared| !events.contains(&declared.span)) {
        let rows = declared.literals.iter().map(|literal| (literal.clone(), Tone::Plain)).collect();
        figure.add(Node {
            stereotype: "enumeration",
            rows,
            ..Node::new(Form::Box, &declared.name, Tone::Plain)
        });
    }
    figure
}

fn node(model: &Model, id: ClassId, tone: Tone) -> Node {
    let attributes = model[id].attributes.iter().map(|&attribute| {
        let attribute = &model[attribute];
        let optional = if attribute.optional { " [0..1]" } else { "" };
        let key = if attribute.key { " {key}" } else { "" };
        format!("{} : {}{optional}{key}", attribute.name, type_name(model, &attribute.ty))
    });
    let defs = model.defs.iter().filter(|def| def.owner == id).map(|def| {
        let parameters: Vec<_> =
            def.parameters.iter().map(|&parameter| model[parameter].name.as_str()).collect();
        match parameters.is_empty() {
            true => format!("/{} : {}", def.name, type_name(model, &def.ty)),
            false => format!("{}({}) : {}", def.name, parameters.join(", "), type_name(model, &def.ty)),
        }
    });
    let stereotype = match model[id] {
        Class { kind: ClassKind::Artifact, .. } => "artifact",
        Class { kind: ClassKind::State(_), .. } => "state",
        Class { kind: ClassKind::Link(_), .. } => "association",
        Class { kind: ClassKind::Singleton, .. } => "singleton",
        Class { is_abstract: true, .. } => "abstract",
        _ => "",
    };
    let rows = attributes.chain(defs).map(|row| (row, Tone::Plain)).collect();
    Node { stereotype, rows, ..Node::new(Form::Box, &model[id].name, tone) }
}

fn end(role: &Role) -> String {
    let multiplicity = match (role.lower, role.upper) {
        (0, None) => "*".into(),
        (lower, None) => format!("{lower}..*"),
        (lower, Some(upper)) if lower == upper => lower.to_string(),
        (lower, Some(upper)) => format!("{lower}..{upper}"),
    };
    format!("{} {multiplicity}", role.name)
}
