//! One reader per foreign format. Each turns a file's text into the model that `.bauml` files give.

mod format;
pub mod xml;

use bauml_lang::source::Diagnostic;
use bauml_lang::workflow::Workflow;
pub use format::{Syntax, XmlFormat, decode};

/// What a workflow reader returns for a file that it does not refuse.
#[derive(Clone, Debug, Default)]
pub struct Workflows {
    pub workflows: Vec<Workflow>,
    pub warnings: Vec<Diagnostic>,
}
