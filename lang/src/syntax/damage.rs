//! What is in doubt in a file that has syntax errors.

use ahash::AHashSet;

use crate::source::Span;

/// It lets the checker report the mistakes in the rest, and none that only follows from the text that was skipped.
#[derive(Clone, Debug, Default)]
pub struct Damage {
    /// The text that was skipped, with the parts next to it that may have been misread.
    pub unsure: Vec<Span>,
    /// The declarations that may lack a part.
    pub incomplete: Vec<Span>,
    /// The names that the skipped text may have been meant to declare.
    pub names: AHashSet<String>,
    /// Whether a whole file is missing, which could declare anything.
    pub hides_any_name: bool,
}

impl Damage {
    pub fn add(&mut self, other: Self) {
        self.unsure.extend(other.unsure);
        self.incomplete.extend(other.incomplete);
        self.names.extend(other.names);
        self.hides_any_name |= other.hides_any_name;
    }

    pub fn is_unsure(&self, span: Span) -> bool {
        self.unsure.iter().any(|unsure| unsure.covers(Span { end: span.start, ..span }))
    }

    /// Whether the declaration that holds the span may lack a part.
    pub fn is_incomplete(&self, span: Span) -> bool {
        self.incomplete.iter().any(|whole| whole.covers(span))
    }

    /// The name may be a state's, with its artifact's in front.
    pub fn may_hide(&self, name: &str) -> bool {
        self.hides_any_name
            || self.names.contains(name)
            || name.split("::").any(|part| self.names.contains(part))
    }
}
