//! One reader per foreign format. Each turns a file's text into the model that `.bauml` files give.

pub mod bpel;
pub mod bpmn;
mod budget;
pub mod classes;
pub mod conditions;
mod format;
mod loader;
mod nets;
pub mod vocabulary;
mod wbm;
pub mod xmi;
pub mod xml;

use bauml_lang::source::Diagnostic;
use bauml_lang::workflow::{Variable, Workflow, unique_labels};
pub use format::{Root, Syntax, XmlFormat, decode, read};
pub use loader::{AnyFormat, Companions};

/// What a workflow reader returns for a file that it does not refuse.
#[derive(Clone, Debug, Default)]
pub struct Workflows {
    pub workflows: Vec<Workflow>,
    pub warnings: Vec<Diagnostic>,
}

impl Workflows {
    /// Puts the warnings in the order of the file. An element that is read twice warns once.
    fn new(workflows: Vec<Workflow>, mut warnings: Vec<Diagnostic>) -> Self {
        warnings.sort_by(|one, other| (one.span, &one.message).cmp(&(other.span, &other.message)));
        warnings.dedup();
        Self { workflows, warnings }
    }
}

/// Makes the names unique, given each variable's id. A hidden one goes by its id, to leave the names to the others.
fn name_variables<'a>(variables: &mut [Variable], ids: impl Iterator<Item = &'a String> + Clone) {
    let named = variables.iter().zip(ids).map(|(one, id)| (if one.hidden { "" } else { &*one.name }, &**id));
    let names = unique_labels(named);
    variables.iter_mut().zip(names).for_each(|(variable, name)| variable.name = name);
}
