//! Users' text made safe to show, on a terminal or in a document.

use std::borrow::Cow;

/// Whether the character could move the cursor, restyle or reorder text, or is not allowed in XML.
pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// The text on one line, with escapes for the characters that are not safe to show.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let show = |c: char| if is_unprintable(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(show).collect::<String>().into()
}
