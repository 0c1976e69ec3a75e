//! How much room text and shapes take. No font is at hand, so widths are estimates that err on the wide side.

use unicode_width::UnicodeWidthChar;

use super::{Form, Node};
use crate::report::printable::printable;

pub(super) const LINE_HEIGHT: f64 = 16.0;
pub(super) const PADDING: f64 = 8.0;
/// Between a shape and its caption.
pub(super) const GAP: f64 = 8.0;
pub(super) const CAPTION_WIDTH: f64 = 90.0;
pub(super) const LABEL_WIDTH: f64 = 170.0;
const TITLE_WIDTH: f64 = 220.0;
const ROW_WIDTH: f64 = 300.0;
/// A shape from a file that is narrower than this has its title outside.
const NARROWEST_HOLDER: f64 = 56.0;

/// Text broken into lines.
#[derive(Clone, Debug, Default)]
pub(super) struct Block(pub Vec<String>);

impl Block {
    /// Breaks at spaces only, so a long word makes it wider than asked.
    pub fn new(text: &str, width: f64) -> Self {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_ascii_whitespace().map(printable) {
            match lines.last_mut() {
                Some(line) if text_width(line) + text_width(&word) < width => {
                    *line = format!("{line} {word}")
                }
                _ => lines.push(word.into()),
            }
        }
        Self(lines)
    }

    pub fn size(&self) -> (f64, f64) {
        (self.0.iter().map(|line| text_width(line)).fold(0.0, f64::max), self.0.len() as f64 * LINE_HEIGHT)
    }
}

/// In a sans-serif font of 12 pixels.
fn text_width(text: &str) -> f64 {
    let width = |c: char| match c {
        'i' | 'j' | 'l' | 'f' | 't' | 'r' | 'I' | ' ' | '.' | ',' | ':' | '\'' | '(' | ')' | '[' | ']'
        | '/' => 4.0,
        'm' | 'w' | 'M' | 'W' | '@' | '%' => 11.0,
        c if c.is_uppercase() => 8.8,
        c => 7.1 * c.width().unwrap_or(1) as f64,
    };
    text.chars().map(width).sum()
}

/// The title as it is written inside a shape of this width.
pub(super) fn title(node: &Node, width: f64) -> Block {
    Block::new(&node.title, (width - PADDING).min(TITLE_WIDTH))
}

pub(super) fn row(text: &str) -> Block {
    Block::new(text, ROW_WIDTH)
}

/// The title, if it goes outside a shape of this width.
pub(super) fn caption(node: &Node, width: f64) -> Option<Block> {
    let is_outside =
        fixed_size(node.form, false).is_some() || (!node.form.holds_nodes() && width < NARROWEST_HOLDER);
    (is_outside && !node.title.is_empty()).then(|| Block::new(&node.title, CAPTION_WIDTH))
}

/// The height of the stereotype and title.
pub(super) fn head_height(node: &Node, width: f64) -> f64 {
    title(node, width).size().1 + if node.stereotype.is_empty() { 0.0 } else { LINE_HEIGHT } + 1.5 * PADDING
}

/// The width and height of a node. `across` says whether the flow runs from left to right.
pub(super) fn size(node: &Node, across: bool) -> (f64, f64) {
    fixed_size(node.form, across).unwrap_or_else(|| {
        let rows: Vec<_> = node.rows.iter().map(|(text, _)| row(text).size()).collect();
        // Titles are bold.
        let head = (1.06 * title(node, f64::MAX).size().0).max(text_width(node.stereotype) + 14.0);
        let tips = if node.form == Form::Hexagon { 2.0 * PADDING } else { 0.0 };
        let width = (rows.iter().map(|size| size.0).fold(head, f64::max) + 2.0 * PADDING + tips)
            .max(NARROWEST_HOLDER);
        let body: f64 = rows.iter().map(|size| size.1).sum();
        (width, head_height(node, width) + if rows.is_empty() { 0.0 } else { body + PADDING })
    })
}

fn fixed_size(form: Form, across: bool) -> Option<(f64, f64)> {
    Some(match form {
        Form::Start => (16.0, 16.0),
        Form::End | Form::Stop => (20.0, 20.0),
        Form::Circle | Form::Diamond(_) => (28.0, 28.0),
        Form::Bar if across => (6.0, 48.0),
        Form::Bar => (64.0, 6.0),
        Form::Box | Form::Rounded | Form::Hexagon | Form::Frame | Form::Lane => return None,
    })
}
