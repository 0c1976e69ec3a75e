//! BPMN 2.0, as modellers export it.
//!
//! `document` finds which processes belong together, `read` turns each such group into a `graph`
//! with its calls flattened, and `net` gives that graph the standard's token semantics. `files` finds
//! the processes that calls name in other files, and `unknown` whatever the reader does not model.

mod artifacts;
mod calls;
mod catchers;
mod conditions;
mod contacts;
mod data;
mod document;
mod files;
mod graph;
mod io_sets;
mod layout;
mod lints;
mod locals;
mod mappings;
mod messages;
mod net;
mod read;
mod recursion;
mod repetition;
mod split;
mod symbols;
mod timers;
mod triggers;
mod unknown;
mod vocabulary;
mod wiring;
mod writes;

use bauml_lang::source::Diagnostic;
use bauml_lang::workflow::{Behaviour, Workflow, unique_labels};
pub use files::{BpmnFiles, ProcessIndex};

use super::Workflows;
use super::budget::SizeBudget;
use super::xml::{self, Xml};
use calls::{Elsewhere, Finder};
use document::Document;

/// Reads a file whose calls reach no other file.
pub fn read(xml: &Xml) -> Result<Workflows, Vec<Diagnostic>> {
    workflows(&Document::new(xml)?, &|_, _| Elsewhere::Nowhere)
}

fn workflows<'r, 'a>(document: &'r Document<'a>, find: Finder<'r, 'a>) -> Result<Workflows, Vec<Diagnostic>> {
    let (xml, mut warnings) = (document.xml, document.warnings.clone());
    let groups = document.groups();
    let titles: Vec<_> = groups.iter().map(|group| (xml::name(group.title), xml.id(group.title))).collect();
    let names = unique_labels(titles.iter().map(|(name, id)| (name.as_str(), id.as_str())));
    let mut budget = SizeBudget::default();
    let mut workflows = Vec::new();
    for (group, name) in groups.iter().zip(names) {
        let span = xml.span(group.title);
        let graph = read::group(document, group, find, &mut budget);
        let net = net::build(&graph, &mut budget);
        budget.check(span).map_err(|error| vec![error])?;
        lints::warn(&graph, &mut warnings);
        let graph::Graph { diagram, variables, remarks, .. } = graph;
        warnings.extend(remarks.warnings);
        let workflow = Workflow::new(name, span, diagram, Behaviour::Net(net));
        workflows.push(Workflow {
            variables,
            notes: remarks.notes,
            unmodelled: remarks.unmodelled,
            ..workflow
        });
    }
    Ok(Workflows::new(workflows, warnings))
}
