//! Datalog identifiers for the user's names, which may hold any text.

use ahash::AHashMap;

/// Hands out identifiers that differ from each other.
pub struct Names {
    uses: AHashMap<String, usize>,
}

impl Default for Names {
    fn default() -> Names {
        let reserved =
            ["time", "round", "integer", "real", "not", "base", "derived", "sort", "total", "plain"];
        Names { uses: reserved.into_iter().map(|word| (word.into(), 1)).collect() }
    }
}

impl Names {
    pub fn unique(&mut self, wanted: &str) -> String {
        let mut stem = letters(wanted, "x");
        stem[..1].make_ascii_lowercase();
        loop {
            let uses = self.uses.entry(stem.clone()).or_default();
            *uses += 1;
            if *uses == 1 {
                return stem;
            }
            let name = format!("{stem}_{uses}");
            if !self.uses.contains_key(&name) {
                self.uses.insert(name.clone(), 1);
                return name;
            }
        }
    }
}

pub fn variable_name(wanted: &str, taken: impl Fn(&str) -> bool) -> String {
    let mut stem = letters(wanted, "X");
    stem[..1].make_ascii_uppercase();
    if !taken(&stem) {
        return stem;
    }
    (2..).map(|number| format!("{stem}{number}")).find(|name| !taken(name)).unwrap_or(stem)
}

/// ASCII only, starting with a letter.
fn letters(text: &str, otherwise: &str) -> String {
    let plain: String =
        text.chars().take(80).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    if plain.starts_with(|c: char| c.is_ascii_alphabetic()) { plain } else { format!("{otherwise}{plain}") }
}
