//! A file's text, with the two ways to name a place in it: bauml's offsets in bytes, and the protocol's lines and UTF-16 units.

use std::ops::Range;

use gen_lsp_types as lsp;

pub const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Debug)]
pub struct Text {
    /// Without a byte order mark, since spans count from after it.
    pub body: String,
    /// How many byte order marks the editor counts on the first line.
    marks: usize,
    line_starts: Vec<usize>,
    /// For each character outside ASCII: its offset, and how many more bytes than units the text has up to its end.
    /// A file may be one line of megabytes, which must not be counted again for each place.
    surplus: Vec<(usize, usize)>,
}

fn small(number: usize) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

impl Text {
    pub fn new(text: &str) -> Self {
        let body = text.trim_start_matches(BYTE_ORDER_MARK);
        let ends = body.match_indices(['\n', '\r']).filter(|&(at, _)| !body[at..].starts_with("\r\n"));
        let line_starts = std::iter::once(0).chain(ends.map(|(at, _)| at + 1)).collect();
        let surplus = body.char_indices().filter(|(_, c)| !c.is_ascii()).scan(0, |sum, (at, c)| {
            *sum += c.len_utf8() - c.len_utf16();
            Some((at, *sum))
        });
        let marks = (text.len() - body.len()) / BYTE_ORDER_MARK.len_utf8();
        Self { body: body.into(), marks, line_starts, surplus: surplus.collect() }
    }

    /// The text after edits that are in order and do not overlap.
    pub fn edited<'a>(&self, edits: impl IntoIterator<Item = (Range<usize>, &'a str)>) -> Self {
        let (mut text, mut done) = (BYTE_ORDER_MARK.to_string().repeat(self.marks), 0);
        for (range, new) in edits {
            text.extend([&self.body[done..range.start.max(done)], new]);
            done = range.end.max(done);
        }
        Self::new(&(text + &self.body[done..]))
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) - 1
    }

    /// The bytes of a line, without its ending. Past the last line, it is the end of the text.
    pub fn line(&self, line: usize) -> Range<usize> {
        let start_of = |line: usize| self.line_starts.get(line).copied().unwrap_or(self.body.len());
        let start = start_of(line);
        start..start + self.body[start..start_of(line.saturating_add(1))].trim_end_matches(['\n', '\r']).len()
    }

    fn units_before(&self, offset: usize) -> usize {
        let earlier = &self.surplus[..self.surplus.partition_point(|&(at, _)| at < offset)];
        offset - earlier.last().map_or(0, |&(_, surplus)| surplus)
    }

    pub fn position(&self, offset: usize) -> lsp::Position {
        let line = self.line_of(offset);
        let Range { start, end } = self.line(line);
        let units =
            self.units_before(self.body.floor_char_boundary(offset.min(end))) - self.units_before(start);
        lsp::Position { line: small(line), character: small(units + if line == 0 { self.marks } else { 0 }) }
    }

    pub fn range(&self, bytes: Range<usize>) -> lsp::Range {
        lsp::Range { start: self.position(bytes.start), end: self.position(bytes.end.max(bytes.start)) }
    }

    /// A position past the end of its line means that end.
    pub fn offset(&self, position: lsp::Position) -> usize {
        let Range { start, end } = self.line(position.line as usize);
        let wanted =
            (position.character as usize).saturating_sub(if position.line == 0 { self.marks } else { 0 });
        let mut units = 0;
        let found = self.body[start..end].char_indices().find(|(_, c)| {
            units += c.len_utf16();
            units > wanted
        });
        found.map_or(end, |(at, _)| start + at)
    }

    pub fn bytes(&self, range: lsp::Range) -> Range<usize> {
        let (start, end) = (self.offset(range.start), self.offset(range.end));
        start.min(end)..start.max(end)
    }

    pub fn edit(&self, bytes: Range<usize>, new_text: String) -> lsp::TextEdit {
        lsp::TextEdit { range: self.range(bytes), new_text }
    }
}
