//! How much room text and shapes take.
//!
//! No font is at hand. Widths are those of Helvetica, which Arial and Liberation Sans share, and room is left
//! for a font that is a little wider.

use bauml_lang::workflow::drawing::Symbol;
use unicode_width::UnicodeWidthChar;

use super::{Form, Node};
use crate::report::printable::printable;

pub(super) const LINE_HEIGHT: f64 = 16.0;
pub(super) const FONT_SIZE: f64 = 12.0;
/// BPMN's tools write labels in this size, and leave room for no more.
pub(super) const BPMN_LABEL_SIZE: f64 = 11.0;
pub(super) const PADDING: f64 = 8.0;
/// Between a shape and its caption.
pub(super) const GAP: f64 = 8.0;
pub(super) const CAPTION_WIDTH: f64 = 90.0;
pub(super) const LABEL_WIDTH: f64 = 170.0;
const TITLE_WIDTH: f64 = 220.0;
const ROW_WIDTH: f64 = 300.0;
/// A shape from a file that is narrower than this has its title outside.
const NARROWEST_HOLDER: f64 = 56.0;
const SLACK: f64 = 1.06;
/// The size to which text shrinks to stay inside a shape of the file's.
const SMALLEST_SIZE: u8 = 9;

/// The characters from the space to the tilde, in thousandths of the font's size.
const ASCII_WIDTHS: [u16; 95] = [
    278, 278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556, 556, 556,
    556, 556, 556, 556, 556, 278, 278, 584, 584, 584, 556, 1015, 667, 667, 722, 722, 667, 611, 778, 722, 278,
    500, 667, 556, 833, 722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667, 667, 611, 278, 278, 278, 469,
    556, 333, 556, 556, 500, 556, 556, 278, 556, 556, 222, 222, 500, 222, 833, 556, 556, 556, 556, 333, 500,
    278, 556, 500, 722, 500, 500, 500, 334, 260, 334, 584,
];

/// Text broken into lines.
#[derive(Clone, Debug)]
pub(super) struct Block {
    pub lines: Vec<String>,
    pub font_size: f64,
    pub line_height: f64,
}

impl Block {
    /// Breaks at spaces only, so a long word makes it wider than asked.
    pub fn new(text: &str, width: f64) -> Self {
        let words = text.split_ascii_whitespace().map(|word| (" ", printable(word).into_owned()));
        Self { lines: fill(words, width / FONT_SIZE / SLACK), font_size: FONT_SIZE, line_height: LINE_HEIGHT }
    }

    /// Set closely, as BPMN's tools do. It also breaks after a hyphen, and inside a word that is wider than
    /// `longest_word`.
    pub fn close(text: &str, width: f64, longest_word: f64, font_size: f64) -> Self {
        let mut pieces = Vec::new();
        for word in text.split_ascii_whitespace().map(printable) {
            let mut joint = " ";
            for part in word.split_inclusive('-') {
                if text_width(part) * font_size <= longest_word {
                    pieces.push((std::mem::take(&mut joint), part.to_owned()));
                } else {
                    pieces.extend(part.chars().map(|c| (std::mem::take(&mut joint), c.to_string())));
                }
            }
        }
        Self { lines: fill(pieces.into_iter(), width / font_size), font_size, line_height: font_size + 2.0 }
    }

    /// In the largest size that stays within the room with its words whole, else in the smallest.
    pub fn fitted(text: &str, (width, height): (f64, f64)) -> Self {
        let whole = |size: u8| Self::close(text, width, f64::MAX, size.into());
        let fits = |block: &Self| block.size().0 <= SLACK * width && block.size().1 <= height;
        let broken = |size: u8| Self::close(text, width, width, size.into());
        let sizes = || (SMALLEST_SIZE..=FONT_SIZE as u8).rev();
        sizes().map(whole).chain(sizes().map(broken)).find(fits).unwrap_or_else(|| broken(SMALLEST_SIZE))
    }

    pub fn size(&self) -> (f64, f64) {
        let widest = self.lines.iter().map(|line| text_width(line)).fold(0.0, f64::max);
        (widest * self.font_size * SLACK, self.lines.len() as f64 * self.line_height)
    }
}

/// Puts as many pieces on each line as fit. Each comes with what joins it to the one before.
fn fill(pieces: impl Iterator<Item = (&'static str, String)>, width: f64) -> Vec<String> {
    let (mut lines, mut used) = (Vec::<String>::new(), 0.0);
    for (joint, piece) in pieces {
        used += text_width(joint) + text_width(&piece);
        match lines.last_mut() {
            Some(line) if used <= width => line.extend([joint, &piece]),
            _ => {
                used = text_width(&piece);
                lines.push(piece);
            }
        }
    }
    lines
}

/// In units of the font's size.
fn text_width(text: &str) -> f64 {
    let width = |c: char| match ASCII_WIDTHS.get((c as usize).wrapping_sub(' ' as usize)) {
        Some(&thousandths) => f64::from(thousandths) / 1000.0,
        None if c.is_uppercase() => 0.73,
        None => [0.0, 0.58, 1.0][c.width().unwrap_or(1).min(2)],
    };
    text.chars().map(width).sum()
}

/// The label of a flow or of a small shape, where the file gives it no box.
pub(super) fn label(text: &str, symbol: Option<Symbol>) -> Block {
    match symbol {
        Some(_) => Block::close(text, CAPTION_WIDTH, LABEL_WIDTH, BPMN_LABEL_SIZE),
        None => Block::new(text, CAPTION_WIDTH),
    }
}

/// The title as it is written inside a shape of this width.
pub(super) fn title(node: &Node, width: f64) -> Block {
    Block::new(&node.title, (width - PADDING).min(TITLE_WIDTH))
}

pub(super) fn row(text: &str) -> Block {
    Block::new(text, ROW_WIDTH)
}

/// Whether the title goes outside a shape of this width.
pub(super) fn has_caption(node: &Node, width: f64) -> bool {
    let is_small = match node.symbol {
        Some(Symbol::Event { .. } | Symbol::Gateway(_) | Symbol::DataObject { .. } | Symbol::DataStore) => {
            true
        }
        Some(_) => false,
        None => fixed_size(node, false).is_some() || (node.form != Form::Frame && width < NARROWEST_HOLDER),
    };
    is_small && !node.title.is_empty()
}

/// The title, if it goes outside a shape of this width.
pub(super) fn caption(node: &Node, width: f64) -> Option<Block> {
    has_caption(node, width).then(|| label(&node.title, node.symbol))
}

/// The height of the stereotype and title.
pub(super) fn head_height(node: &Node, width: f64) -> f64 {
    title(node, width).size().1 + if node.stereotype.is_empty() { 0.0 } else { LINE_HEIGHT } + 1.5 * PADDING
}

/// The width and height of a node. `across` says whether the flow runs from left to right.
pub(super) fn size(node: &Node, across: bool) -> (f64, f64) {
    fixed_size(node, across).unwrap_or_else(|| {
        let rows: Vec<_> = node.rows.iter().map(|(text, _)| row(text).size()).collect();
        // Titles are bold.
        let head =
            (1.06 * title(node, f64::MAX).size().0).max(FONT_SIZE * text_width(node.stereotype) + 16.0);
        let tips = if node.form == Form::Hexagon { 2.0 * PADDING } else { 0.0 };
        let width = (rows.iter().map(|size| size.0).fold(head, f64::max) + 2.0 * PADDING + tips)
            .max(NARROWEST_HOLDER);
        let body: f64 = rows.iter().map(|size| size.1).sum();
        (width, head_height(node, width) + if rows.is_empty() { 0.0 } else { body + PADDING })
    })
}

fn fixed_size(node: &Node, across: bool) -> Option<(f64, f64)> {
    Some(match (node.symbol, node.form) {
        (Some(Symbol::Event { .. }), _) => (36.0, 36.0),
        (Some(Symbol::Gateway(_) | Symbol::DataStore), _) => (46.0, 46.0),
        (Some(Symbol::DataObject { .. }), _) => (36.0, 50.0),
        (Some(Symbol::Activity { .. }), Form::Rounded) => {
            // With room for an icon above the text, and for markers beneath it.
            let (width, height) = Block::close(&node.title, 110.0, TITLE_WIDTH, FONT_SIZE).size();
            ((width + 2.0 * PADDING).max(100.0), height + 46.0)
        }
        (_, Form::Start) => (16.0, 16.0),
        (_, Form::End | Form::Stop) => (20.0, 20.0),
        (_, Form::Circle | Form::Diamond | Form::RingedDiamond) => (28.0, 28.0),
        (_, Form::Bar) if across => (6.0, 48.0),
        (_, Form::Bar) => (64.0, 6.0),
        (_, Form::Box | Form::Rounded | Form::Hexagon | Form::Frame) => return None,
    })
}
