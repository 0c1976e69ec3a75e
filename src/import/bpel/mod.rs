//! BPEL4WS 1.1 and WS-BPEL 2.0. Files mix the two, so both spellings are read in either.
//!
//! `read` turns the XML into a `process` tree with its names resolved, `links` applies the standard's
//! static rules, `order` and `parts` complete the tree, and `net` gives it its semantics, with
//! XPath's `conversions` and `paths`.

mod conversions;
mod links;
mod net;
mod order;
mod parts;
mod paths;
mod process;
mod read;
mod xpath;

use bauml_lang::source::Diagnostic;
use bauml_lang::workflow::{Behaviour, Workflow};

use super::Workflows;
use super::budget::SizeBudget;
use super::xml::{self, Xml};
use process::Process;

pub fn read(xml: &Xml) -> Result<Workflows, Vec<Diagnostic>> {
    let mut warnings = Vec::new();
    let process = read::process(xml, &mut warnings)?;
    let (span, mut budget) = (xml.span(xml.root()), SizeBudget::default());
    let behaviour = Behaviour::Net(net::build(&process, &mut budget));
    budget.check(span).map_err(|error| vec![error])?;
    let name =
        Some(xml::name(xml.root())).filter(|name| !name.is_empty()).unwrap_or_else(|| xml.id(xml.root()));
    let Process { diagram, variables, notes, unmodelled, .. } = process;
    Ok(Workflows::new(
        vec![Workflow { name, span, diagram, variables, behaviour, notes, unmodelled }],
        warnings,
    ))
}
