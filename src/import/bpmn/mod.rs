//! BPMN 2.0, as modellers export it.
//!
//! `document` finds which processes belong together, `read` turns each such group into a `graph`
//! with its calls flattened, and `net` gives that graph the standard's token semantics.

mod data;
mod document;
mod graph;
mod layout;
mod messages;
mod net;
mod read;
mod slips;
mod triggers;
mod vocabulary;
mod wiring;

use bauml_lang::source::Diagnostic;
use bauml_lang::workflow::{Behaviour, Workflow, unique_labels};

use super::Workflows;
use super::budget::{Budget, count_drawn};
use super::xml::{self, Xml};
use document::Document;

pub fn read(xml: &Xml) -> Result<Workflows, Vec<Diagnostic>> {
    let is_drawn = |&node: &_| vocabulary::is_flow_node(node) || xml::tag(node).ends_with("Flow");
    count_drawn(xml, xml.root().descendants().filter(is_drawn))?;
    let mut warnings = Vec::new();
    let document = Document::new(xml, &mut warnings).map_err(|error| vec![error])?;
    let groups = document.groups();
    let titles: Vec<_> = groups.iter().map(|group| (xml::name(group.title), xml.id(group.title))).collect();
    let names = unique_labels(titles.iter().map(|(name, id)| (name.as_str(), id.as_str())));
    let mut budget = Budget::default();
    let mut workflows = Vec::new();
    for (group, name) in groups.iter().zip(names) {
        let span = xml.span(group.title);
        let graph = read::group(&document, group, &mut budget, &mut warnings);
        let net = net::build(&graph, &mut budget);
        budget.check(span).map_err(|error| vec![error])?;
        slips::warn(&graph, &mut warnings);
        let graph::Graph { diagram, variables, notes, unmodelled, .. } = graph;
        workflows.push(Workflow {
            name,
            span,
            diagram,
            variables,
            behaviour: Behaviour::Net(net),
            notes,
            unmodelled,
        });
    }
    Ok(Workflows::new(workflows, warnings))
}
