//! The evidence of a workflow's check, in words and as JSON.

use bauml_lang::workflow::{Diagram, ElementId};
use serde::Serialize;

use super::text::{Page, style};
use super::{Place, Places};
use crate::net::{Finding, Step, Tokens, WorkflowReport};

const MOST_PLACES: usize = 12;

/// The fields that the check has besides its id, status, message and place.
#[derive(Serialize)]
pub(super) struct Fields<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    engine: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<Vec<StepFields<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    loop_from: Option<usize>,
}

#[derive(Serialize)]
struct StepFields<'a> {
    id: &'a str,
    name: &'a str,
    #[serde(flatten)]
    place: Option<Place>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reads: Vec<ValueFields<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    writes: Vec<ValueFields<'a>>,
}

#[derive(Serialize)]
struct ValueFields<'a> {
    name: &'a str,
    value: &'a str,
}

pub(super) fn json<'a>(places: &Places, finding: &'a Finding) -> Fields<'a> {
    let values =
        |list: &'a [(String, String)]| list.iter().map(|(name, value)| ValueFields { name, value }).collect();
    let step = |step: &'a Step| StepFields {
        id: &step.id,
        name: &step.name,
        place: places.of(step.span),
        reads: values(&step.reads),
        writes: values(&step.writes),
    };
    Fields {
        cause: finding.cause.as_deref(),
        engine: finding.engine.map(|engine| engine.name()),
        trace: finding.trace.as_ref().map(|trace| trace.steps.iter().map(step).collect()),
        loop_from: finding.trace.as_ref().and_then(|trace| trace.loop_from),
    }
}

pub(super) fn cause(page: &mut Page, finding: &Finding) {
    if let Some(cause) = &finding.cause {
        page.line(1, &[(style::HEADING, "Likely cause: "), (style::PLAIN, cause)]);
    }
}

/// The run that shows the finding, if it has one, with a line for each step.
pub(super) fn trace(page: &mut Page, report: &WorkflowReport, finding: &Finding) {
    let Some(trace) = &finding.trace else { return };
    for (position, one) in trace.steps.iter().enumerate() {
        if trace.loop_from == Some(position) {
            page.line(1, &[(style::HEADING, "Then, for ever:")]);
        }
        page.plain(1, &format!("{}. {}", position + 1, step(&report.diagram, one)));
    }
    if trace.loop_from.is_none_or(|from| from == trace.steps.len()) {
        let last = trace.last_tokens();
        page.plain(1, &tokens(&report.diagram, &last));
    }
}

/// A step of a trace in words, with the values that it reads and writes.
pub(super) fn step(diagram: &Diagram, step: &Step) -> String {
    let reads = step.reads.iter().map(|(name, value)| format!("{name} = {value}"));
    let values: Vec<_> =
        reads.chain(step.writes.iter().map(|(name, value)| format!("{name} := {value}"))).collect();
    let route = route(diagram, step);
    if values.is_empty() { route } else { format!("{route} ({})", values.join(", ")) }
}

/// The element of a step, and the alternative that it chose.
fn route(diagram: &Diagram, step: &Step) -> String {
    let Some(choice) = step.choice else { return step.name.clone() };
    match diagram[choice].kind.ends() {
        Some((_, to)) if diagram[choice].name.is_empty() => format!("{} -> {}", step.name, node(diagram, to)),
        Some((_, to)) => format!("{} -> [{}] {}", step.name, diagram[choice].name, node(diagram, to)),
        None => format!("{}, by {}", step.name, diagram[choice].caption()),
    }
}

/// Where the tokens are, as a sentence.
pub(super) fn tokens(diagram: &Diagram, tokens: &Tokens) -> String {
    let place = |(&element, &count): (&ElementId, &u64)| {
        let times = if count > 1 { format!(" ({count})") } else { String::new() };
        match diagram[element].kind.ends() {
            Some((from, to)) => format!("{} -> {}{times}", node(diagram, from), node(diagram, to)),
            None => format!("{}{times}", node(diagram, element)),
        }
    };
    let mut places: Vec<_> = tokens.iter().take(MOST_PLACES).map(place).collect();
    if tokens.len() > MOST_PLACES {
        places.push(format!("and {} more", tokens.len() - MOST_PLACES));
    }
    if places.is_empty() { "No token is left.".into() } else { format!("Tokens: {}", places.join(", ")) }
}

/// What to call the element. A pin is called by the name of its action.
fn node(diagram: &Diagram, element: ElementId) -> &str {
    diagram[diagram.without_pin(element)].caption()
}
