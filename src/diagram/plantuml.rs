//! Figures as PlantUML source. Behaviour becomes state diagrams, the one kind that takes any graph.

use super::{Edge, Figure, Form, Kind, Stroke};

/// One `@startuml` block for each figure.
pub fn render(figures: &[Figure]) -> String {
    figures.iter().map(block).collect::<Vec<_>>().join("\n")
}

fn block(figure: &Figure) -> String {
    let mut lines = vec!["@startuml".into(), format!("title {}", text(&figure.title))];
    if figure.kind == Kind::Classes {
        lines.extend(["hide empty members".into(), "hide circle".into()]);
        classes(figure, &mut lines);
    } else {
        lines.push("hide empty description".into());
        states(figure, None, &mut lines);
    }
    lines.extend(figure.edges.iter().map(edge));
    lines.join("\n") + "\n@enduml\n"
}

fn classes(figure: &Figure, lines: &mut Vec<String>) {
    for (id, node) in figure.nodes.iter().enumerate() {
        let stereotype =
            if node.stereotype.is_empty() { String::new() } else { format!(" <<{}>>", node.stereotype) };
        lines.push(format!("class \"{}\" as n{id}{stereotype} {{", text(&node.title)));
        lines.extend(node.rows.iter().map(|(row, _)| format!("  {{field}} {}", text(row))));
        lines.push("}".into());
    }
}

fn states(figure: &Figure, frame: Option<usize>, lines: &mut Vec<String>) {
    for (id, node) in figure.nodes.iter().enumerate().filter(|(_, node)| node.parent == frame) {
        let stereotype = match node.form {
            Form::Start => " <<start>>",
            // These shapes would hide a name.
            Form::End | Form::Stop if node.title.is_empty() => " <<end>>",
            Form::Diamond(_) | Form::Hexagon => " <<choice>>",
            Form::Bar => " <<fork>>",
            _ => "",
        };
        let title = if node.title.is_empty() { " ".into() } else { text(&node.title) };
        let holds = figure.nodes.iter().any(|inner| inner.parent == Some(id));
        lines.push(format!("state \"{title}\" as n{id}{stereotype}{}", if holds { " {" } else { "" }));
        if holds {
            states(figure, Some(id), lines);
            lines.push("}".into());
        }
        lines.extend(node.rows.iter().map(|(row, _)| format!("n{id} : {}", text(row))));
    }
}

fn edge(edge: &Edge) -> String {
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
    format!("n{} {arrow} n{}{label}", edge.from, edge.to)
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
    crate::report::printable(raw).chars().map(escape).collect()
}
