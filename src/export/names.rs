//! Identifiers for the places and transitions of an exported net.

use ahash::AHashMap;
use bauml_lang::workflow::{Diagram, ElementId};

/// Hands out identifiers of ASCII letters, digits and `_`, none of them twice.
#[derive(Default)]
pub struct Names {
    uses: AHashMap<String, usize>,
}

impl Names {
    pub fn fresh(&mut self, prefix: &str, text: &str) -> String {
        const LONGEST: usize = 60;
        let words =
            text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut stem = std::iter::once(prefix)
            .filter(|prefix| !prefix.is_empty())
            .chain(words)
            .collect::<Vec<_>>()
            .join("_");
        stem.truncate(LONGEST);
        let uses = self.uses.entry(stem.clone()).or_default();
        *uses += 1;
        // No stem has two underscores together before a digit.
        if *uses == 1 { stem } else { format!("{stem}__{uses}") }
    }
}

/// What the user calls an element. A flow goes by its two ends.
pub fn title(diagram: &Diagram, element: Option<ElementId>) -> String {
    let Some(element) = element else { return String::new() };
    match diagram[element].kind.ends() {
        Some((from, to)) => format!("{} to {}", diagram[from].title(), diagram[to].title()),
        None => diagram[element].title().to_owned(),
    }
}
