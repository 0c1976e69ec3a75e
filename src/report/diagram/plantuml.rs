//! Figures as PlantUML source. Behaviour becomes state diagrams, the one kind that takes any graph.

use std::collections::BTreeMap;

use super::{Edge, Figure, Form, Kind, Stroke};

/// One `@startuml` block for each figure.
pub fn render(figures: &[Figure]) -> String {
    figures.iter().map(block).collect::<Vec<_>>().join("\n")
}

fn block(figure: &Figure) -> String {
    let mut lines = vec!["@startuml".into(), format!("title {}", text(&figure.title))];
    let initial = initial(figure);
    if figure.kind == Kind::Classes {
        lines.extend(["hide empty members".into(), "hide circle".into()]);
        classes(figure, &mut lines);
    } else {
        lines.push("hide empty description".into());
        let mut held = BTreeMap::<_, Vec<_>>::new();
        let nodes = figure.nodes.iter().enumerate();
        for (id, node) in nodes.filter(|&(id, node)| Some(id) != initial && !node.is_artifact()) {
            held.entry(node.parent).or_default().push(id);
        }
        states(figure, &held, None, &mut lines);
    }
    let is_remark = |one: &&Edge| figure.nodes[one.from].is_artifact() || figure.nodes[one.to].is_artifact();
    lines.extend(figure.edges.iter().filter(|one| !is_remark(one)).map(|one| edge(one, initial)));
    lines.join("\n") + "\n@enduml\n"
}

fn classes(figure: &Figure, lines: &mut Vec<String>) {
    for (id, node) in figure.nodes.iter().enumerate() {
        let stereotype =
            if node.stereotype.is_empty() { String::new() } else { format!(" <<{}>>", node.stereotype) };
        // An escape at the very end would be read as a type parameter.
        let title = text(&node.title);
        let padding = if title.ends_with('>') { " " } else { "" };
        lines.push(format!("class \"{title}{padding}\" as n{id}{stereotype} {{"));
        lines.extend(node.rows.iter().map(|(row, _)| format!("  {{field}} {}", text(row))));
        lines.push("}".into());
    }
}

/// `held` has the nodes that lie directly in each frame.
fn states(
    figure: &Figure,
    held: &BTreeMap<Option<usize>, Vec<usize>>,
    frame: Option<usize>,
    lines: &mut Vec<String>,
) {
    for &id in held.get(&frame).into_iter().flatten() {
        let node = &figure.nodes[id];
        let stereotype = match node.form {
            Form::Start => " <<start>>",
            // These shapes would hide a name.
            Form::End | Form::Stop if node.title.is_empty() => " <<end>>",
            Form::Diamond | Form::RingedDiamond | Form::Hexagon => " <<choice>>",
            Form::Bar => " <<fork>>",
            _ => "",
        };
        let title = if node.title.is_empty() { " ".into() } else { text(&node.title) };
        let holds = held.contains_key(&Some(id));
        lines.push(format!("state \"{title}\" as n{id}{stereotype}{}", if holds { " {" } else { "" }));
        if holds {
            states(figure, held, Some(id), lines);
            lines.push("}".into());
        }
        if stereotype == " <<choice>>" && !node.title.is_empty() {
            lines.push(format!("note right of n{id} : {title}"));
        }
        lines.extend(node.rows.iter().map(|(row, _)| format!("n{id} : {}", text(row))));
    }
}

/// The node that can be written `[*]`, of which a diagram has one.
fn initial(figure: &Figure) -> Option<usize> {
    let first = figure.nodes.iter().position(|node| node.form == Form::Start && node.parent.is_none());
    first.filter(|&id| figure.edges.iter().all(|edge| edge.to != id))
}

fn edge(edge: &Edge, initial: Option<usize>) -> String {
    let arrow = match edge.stroke {
        Stroke::Plain => "--",
        Stroke::Arrow => "-->",
        Stroke::Dashed => "-[dashed]->",
        Stroke::Generalisation => "<|--",
    };
    let arrow = edge
        .ends
        .as_ref()
        .map_or(arrow.into(), |[near, far]| format!("\"{}\" {arrow} \"{}\"", text(near), text(far)));
    let label = if edge.label.is_empty() { String::new() } else { format!(" : {}", text(&edge.label)) };
    let from = if Some(edge.from) == initial { "[*]".into() } else { format!("n{}", edge.from) };
    format!("{from} {arrow} n{}{label}", edge.to)
}

/// Writes as a code point whatever PlantUML or its preprocessor could read as markup. A sign that is
/// markup only when doubled, or at the start of a line, is left alone elsewhere.
fn text(raw: &str) -> String {
    let mut previous = None;
    let escape = |c: char| {
        let is_inner = previous.replace(c).is_some_and(|before| before != c);
        match c.is_alphanumeric() || " .,:()".contains(c) || (is_inner && "-+*=_[]".contains(c)) {
            true => c.to_string(),
            false => format!("<U+{:04X}>", u32::from(c)),
        }
    };
    crate::report::printable::printable(raw).chars().map(escape).collect()
}
