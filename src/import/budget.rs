//! A cap on what a reader builds from one file. Flattened calls and cancelled regions can make a
//! net far larger than its source.

use bauml_lang::source::{Diagnostic, Span};
use bauml_lang::workflow::{Condition, Transition};

use super::xml::Xml;

/// Nodes and edges in the text of one file.
const MOST_DRAWN: usize = 300_000;
/// In units of about one arc.
const LIMIT: usize = 30_000_000;
/// What a diagram element or a transition costs, in the same units.
pub const ITEM: usize = 50;

/// A reader draws all these elements before it builds a net, so they are counted first.
pub fn count_drawn<'a>(
    xml: &Xml,
    mut drawn: impl Iterator<Item = roxmltree::Node<'a, 'a>>,
) -> Result<(), Vec<Diagnostic>> {
    let message = format!("the model is too large: it has more than {MOST_DRAWN} nodes and edges");
    drawn.nth(MOST_DRAWN).map_or(Ok(()), |extra| Err(vec![xml.diagnostic(extra, message)]))
}

/// Counts the size of what is built from one file. A builder stops adding once this is spent, and its reader
/// then refuses the file.
#[derive(Default)]
pub struct SizeBudget {
    used: usize,
}

impl SizeBudget {
    pub fn spend(&mut self, units: usize) {
        self.used = self.used.saturating_add(units);
    }

    pub fn spend_on(&mut self, step: &Transition) {
        let lists = step.consume.len()
            + step.produce.len()
            + step.reset.len()
            + step.accesses.len()
            + step.updates.len();
        self.spend(ITEM + lists + size(&step.guard));
    }

    pub fn is_spent(&self) -> bool {
        self.used > LIMIT
    }

    pub fn check(&self, span: Span) -> Result<(), Diagnostic> {
        if !self.is_spent() {
            return Ok(());
        }
        Err(Diagnostic {
            span: Some(span),
            message: format!("the model is too large: its net would pass the limit of {LIMIT} arcs"),
            help: Some("split it over several files".to_owned()),
        })
    }
}

fn size(condition: &Condition) -> usize {
    4 + match condition {
        Condition::AtLeast(..) | Condition::Drained => 0,
        Condition::Empty(places) => places.len(),
        Condition::Not(inner) => size(inner),
        Condition::All(parts) | Condition::Any(parts) => parts.iter().map(size).sum(),
    }
}
