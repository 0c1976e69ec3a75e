//! Pieces to text: where lines break, how far they are indented, and which columns line up.

use super::pieces::{Break, Comment, Piece, Row};
use super::{INDENT, WIDTH};

/// Lines that are nested more deeply get no more indent than this.
const MOST_NESTING: usize = 12;

#[derive(Default)]
struct Line {
    indent: usize,
    text: String,
    /// The kind of row that it is, and the offsets in `text` at which its columns start.
    columns: Option<(Row, Vec<usize>)>,
    /// Whether it leaves the rows around it in one group: a comment, the rest of an item, or a transition with
    /// several sources, which would make the column too wide.
    is_aside: bool,
}

struct Writer<'a> {
    pieces: &'a [Piece<'a>],
    lines: Vec<Line>,
    /// For each bracket that is open in the item at hand, the indent of the line that opened it.
    brackets: Vec<usize>,
}

pub fn lay_out(pieces: &[Piece]) -> String {
    let mut writer = Writer { pieces, lines: Vec::new(), brackets: Vec::new() };
    let mut start = 0;
    while start < pieces.len() {
        start = writer.line_from(start);
    }
    let mut lines = writer.lines;
    align(&mut lines);
    let line = |line: &Line| match line.text.is_empty() {
        true => "\n".into(),
        false => format!("{}{}\n", " ".repeat(line.indent), line.text),
    };
    lines.iter().map(line).collect()
}

/// Whether the piece starts a line, however short the one before is.
fn starts_line(piece: &Piece) -> bool {
    let is_broken = piece.breaks > 0 || piece.comments.iter().any(|comment| comment.breaks > 0);
    match piece.may_break {
        Break::Item | Break::Close => true,
        Break::Never => is_broken && !piece.comments.is_empty(),
        Break::Kept | Break::Wrap(_) => is_broken,
    }
}

impl Writer<'_> {
    /// Writes one line of tokens, with the comments before it. Returns where the next starts.
    fn line_from(&mut self, start: usize) -> usize {
        let first = &self.pieces[start];
        let (base, is_whole) = (first.level * INDENT, matches!(first.may_break, Break::Item | Break::Close));
        if is_whole {
            self.brackets.clear();
        }
        let indent = match self.brackets.last() {
            _ if is_whole => base,
            Some(&opener) if first.closes() => opener,
            opener => (opener.unwrap_or(&base) + INDENT).min(base + MOST_NESTING * INDENT),
        };
        let has_several_sources = self.pieces.get(start + 1).is_some_and(|second| second.text == ",");
        let mut line = Line { indent, is_aside: !is_whole || has_several_sources, ..Line::default() };
        let inside = if first.may_break == Break::Close { indent + INDENT } else { indent };
        self.comments_before(start, inside);
        if first.text.is_empty() {
            return start + 1;
        }
        let end = self.end_of_line(start, indent);
        for (at, piece) in self.pieces[start..end].iter().enumerate() {
            if at > 0 {
                piece.comments.iter().for_each(|comment| line.text += &format!(" {}", text_of(comment)));
                if let Some(row) = piece.column.filter(|_| is_whole) {
                    line.columns.get_or_insert((row, Vec::new())).1.push(line.text.len());
                }
                line.text += &" ".repeat(piece.spaces.max(usize::from(!piece.comments.is_empty())));
            }
            line.text += piece.text;
            if piece.closes() {
                self.brackets.pop();
            } else if piece.opens() {
                self.brackets.push(indent);
            }
        }
        self.lines.push(line);
        end
    }

    /// Writes the comments before a piece that starts a line, and the blank lines among them. Those that the writer
    /// began on the line before stay there.
    fn comments_before(&mut self, at: usize, indent: usize) {
        let piece = &self.pieces[at];
        let is_between_items = matches!(piece.may_break, Break::Item | Break::Close);
        let mut may_be_blank = is_between_items && at > 0 && self.pieces[at - 1].text != "{";
        for comment in &piece.comments {
            match self.lines.last_mut().filter(|_| comment.breaks == 0) {
                Some(line) => line.text += &format!("  {}", text_of(comment)),
                None => {
                    self.lines.extend((may_be_blank && comment.breaks > 1).then(Line::default));
                    self.lines.push(Line { indent, text: text_of(comment), is_aside: true, columns: None });
                    may_be_blank = is_between_items;
                }
            }
        }
        let is_item = piece.may_break == Break::Item && !piece.text.is_empty();
        self.lines.extend((may_be_blank && is_item && piece.breaks > 1).then(Line::default));
    }

    /// Where the line ends: at the next break that must stay, or if that is too far, at the best place that fits.
    fn end_of_line(&self, start: usize, indent: usize) -> usize {
        let (mut width, mut best) = (indent + self.pieces[start].width(), None);
        for (at, piece) in self.pieces.iter().enumerate().skip(start + 1) {
            if starts_line(piece) {
                return at;
            }
            // A comment inside a line stays between its neighbours.
            if let Break::Wrap(rank) = piece.may_break
                && piece.comments.is_empty()
                && best.is_none_or(|(_, least)| rank <= least)
            {
                best = Some((at, rank));
            }
            width += piece.spaces + piece.width();
            if let Some((at, _)) = best.filter(|_| width > WIDTH) {
                return at;
            }
        }
        self.pieces.len()
    }
}

fn text_of(comment: &Comment) -> String {
    comment.text.replace("\r\n", "\n")
}

/// Pads the columns of neighbouring rows of one kind.
fn align(lines: &mut [Line]) {
    let mut group: Vec<&mut Line> = Vec::new();
    let kind = |line: &Line| line.columns.as_ref().map(|(row, columns)| (*row, columns.len(), line.indent));
    for line in lines.iter_mut().filter(|line| !line.is_aside) {
        if group.last().is_some_and(|last| kind(last) != kind(line)) {
            pad(&mut std::mem::take(&mut group));
        }
        if line.columns.is_some() {
            group.push(line);
        }
    }
    pad(&mut group);
}

fn pad(rows: &mut [&mut Line]) {
    for column in 0.. {
        let offset = |line: &Line| line.columns.as_ref()?.1.get(column).copied();
        let width = |line: &Line| Some(line.text[..offset(line)?].chars().count());
        let Some(widest) =
            rows.iter().filter_map(|line| width(line)).filter(|&width| width <= WIDTH / 2).max()
        else {
            return;
        };
        for line in &mut *rows {
            let (Some(at), Some(width)) = (offset(line), width(line)) else { continue };
            let padding = widest.saturating_sub(width);
            line.text.insert_str(at, &" ".repeat(padding));
            line.columns
                .iter_mut()
                .flat_map(|(_, offsets)| &mut offsets[column..])
                .for_each(|offset| *offset += padding);
        }
    }
}
