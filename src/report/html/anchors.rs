//! The addresses of the parts of the page. They are made of paths and check ids, so a link still works in the
//! next report on the same files.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::report::Entry;

/// `@` is among these, since the script puts the number of a step after it. So is `~`, which starts the ids
/// that only the page itself uses.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':').remove(b'/');

/// The ids for one file. In a report on that file alone, they leave out its path.
#[derive(Clone, Copy)]
pub(super) struct Anchors<'a> {
    pub path: Option<&'a str>,
}

impl Anchors<'_> {
    pub fn file(self) -> String {
        utf8_percent_encode(self.path.unwrap_or_default(), ESCAPED).to_string()
    }

    pub fn part(self, name: &str) -> String {
        let joint = if self.path.is_some() { "::" } else { "" };
        format!("{}{joint}{}", self.file(), utf8_percent_encode(name, ESCAPED))
    }

    pub fn check(self, entry: Entry) -> String {
        self.part(entry.id())
    }
}
