//! Edits that mostly keep a file's syntax, so that they reach the code behind its parser.

use std::ops::Range;

use fastrand::Rng;
use roxmltree::{Document, Node};

/// Values at the edges of what readers expect.
const ODD: [&str; 16] = [
    "",
    " ",
    "0",
    "1",
    "2",
    "-1",
    "*",
    "1000000000",
    "4294967295",
    "18446744073709551616",
    "1e999",
    "1/0",
    "NaN",
    "é",
    "名 前",
    "a:b",
];

type Edit = (Range<usize>, String);

pub struct Mutator<'a> {
    random: Rng,
    /// Words that the reader knows.
    vocabulary: &'a [String],
}

impl<'a> Mutator<'a> {
    pub fn new(seed: u64, vocabulary: &'a [String]) -> Self {
        Self { random: Rng::with_seed(seed), vocabulary }
    }

    /// Makes one edit, which may bring in a piece of `donor`.
    pub fn edit(&mut self, text: &str, donor: &str) -> String {
        let in_tree = Document::parse(text).ok().and_then(|tree| {
            let other = (text != donor).then(|| Document::parse(donor).ok()).flatten();
            (0..10).find_map(|_| self.edit_tree(&tree, other.as_ref().unwrap_or(&tree)))
        });
        let (range, new) = in_tree.unwrap_or_else(|| self.edit_text(text, donor));
        [&text[..range.start], &new, &text[range.end..]].concat()
    }

    fn pick<T>(&mut self, items: impl Iterator<Item = T>) -> Option<T> {
        self.random.choice(items.collect::<Vec<_>>())
    }

    fn word(&mut self) -> String {
        let known = self.random.choice(self.vocabulary).filter(|_| self.random.u8(..4) > 0);
        known.cloned().unwrap_or_else(|| ODD[self.random.usize(..ODD.len())].into())
    }

    /// Drops, replaces or adds a word, a few words or a line.
    fn edit_text(&mut self, text: &str, donor: &str) -> Edit {
        let by_line = self.random.u8(..3) == 0;
        let (place, piece) = (self.piece(text, by_line), &donor[self.piece(donor, by_line)]);
        match self.random.u8(..8) {
            0 => (place, String::new()),
            1 | 2 => (place.start..place.start, piece.into()),
            3 | 4 if !by_line => (place, self.word()),
            _ => (place, piece.into()),
        }
    }

    fn piece(&mut self, text: &str, by_line: bool) -> Range<usize> {
        let is_border = |c: char| if by_line { c == '\n' } else { !c.is_alphanumeric() };
        let anywhere = text.floor_char_boundary(self.random.usize(..=text.len()));
        let start = text[..anywhere].trim_end_matches(|c| !is_border(c)).len();
        let mut parts = text[start..].split_inclusive(is_border);
        let length = match self.random.u8(..3) {
            0 => parts.take(self.random.usize(1..6)).map(str::len).sum(),
            _ if by_line => parts.next().map_or(0, str::len),
            // A name in the place of a name is the edit that most often parses.
            _ => {
                let word = text[start..].trim_start_matches(is_border);
                let start = text.len() - word.len();
                return start..start + word.find(is_border).unwrap_or(word.len());
            }
        };
        start..start + length
    }

    /// Drops, copies, wraps or renames an element, or drops, adds or retargets an attribute.
    fn edit_tree(&mut self, tree: &Document, donor: &Document) -> Option<Edit> {
        let node = self.pick(tree.descendants().filter(Node::is_element).skip(1))?;
        let other = self.pick(donor.descendants().filter(Node::is_element))?;
        let (text, range) = (tree.input_text(), node.range());
        let (own, copy) = (&text[range.clone()], &donor.input_text()[other.range()]);
        let name = tag(own);
        let after_name = range.start + 1 + name.len();
        let attribute = self.pick(node.attributes());
        Some(match self.random.u8(..16) {
            0 | 1 => (range, String::new()),
            2 => (range, [own, copy].concat()),
            // With new ids, a copy is not refused as a duplicate.
            3 => (range, own.to_owned() + &copy.replace("id=\"", &format!("id=\"{}", self.random.u8(..4)))),
            4 => match own.strip_suffix("/>") {
                Some(open) => (range, format!("{open}>{copy}</{name}>")),
                None => (range, format!("{}{copy}</{name}>", &own[..own.rfind("</")?])),
            },
            5 => (range, format!("<{0}>{own}</{0}>", tag(copy))),
            6 => {
                let new = if self.random.bool() { tag(copy).into() } else { self.word() };
                let rest = &own[1 + name.len()..];
                let inside = rest.strip_suffix(&format!("</{name}>"));
                (range, inside.map_or(format!("<{new}{rest}"), |inside| format!("<{new}{inside}</{new}>")))
            }
            7 => (attribute?.range(), String::new()),
            8 => {
                let added = &donor.input_text()[self.pick(other.attributes())?.range()];
                (after_name..after_name, format!(" {added}"))
            }
            9 => {
                let value =
                    self.pick(other.attributes().map(|given| given.value()).chain(["true", "false"]))?;
                (after_name..after_name, format!(" {}=\"{value}\"", self.word()))
            }
            10 => {
                let old = attribute?;
                let prefix = old.value().rfind(':').map_or("", |colon| &old.value()[..=colon]);
                (old.range_value(), prefix.to_owned() + &self.word())
            }
            11..=14 => {
                let (old, any) = (attribute?, self.random.u8(..4) == 0);
                let given = donor.descendants().flat_map(|node| node.attributes());
                let new = self.pick(given.filter(|new| any || new.name() == old.name()))?;
                (old.range_value(), donor.input_text()[new.range_value()].into())
            }
            _ => {
                let has_words =
                    |node: &Node| node.is_text() && node.text().is_some_and(|text| text.trim() != "");
                let body = self.pick(tree.descendants().filter(has_words))?.range();
                let other = self.pick(donor.descendants().filter(has_words))?.range();
                let (place, new) = self.edit_text(&text[body.clone()], &donor.input_text()[other]);
                (body.start + place.start..body.start + place.end, new)
            }
        })
    }
}

/// The name of an element as it is written, with its prefix.
fn tag(element: &str) -> &str {
    element[1..].split(|c: char| c.is_whitespace() || c == '>' || c == '/').next().unwrap_or_default()
}
