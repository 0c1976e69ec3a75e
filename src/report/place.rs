//! Spans as file names, lines and columns.

use std::cell::OnceCell;

use bauml_lang::source::{Sources, Span};
use codespan_reporting::files::Files;

/// A longer line, as in XML that was saved without breaks, is named and not shown.
const LONGEST_LINE: usize = 400;
/// A longer span is underlined on its first line only.
const MOST_LINES: usize = 6;
const BLOCK: usize = 1024;

/// Lines and columns count from 1, and a column is a character.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

/// Finds the places of spans. A file may be one line of megabytes, whose characters are counted only once.
pub struct Places<'a> {
    pub sources: &'a Sources,
    /// For each file, the number of characters before each block.
    counts: Vec<OnceCell<Vec<usize>>>,
}

impl<'a> Places<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self {
            sources,
            counts: (0..).map_while(|file| sources.get(file).ok()).map(|_| OnceCell::new()).collect(),
        }
    }

    /// Where the span starts.
    pub fn of(&self, span: Span) -> Option<Place> {
        let file = self.sources.get(span.file).ok()?;
        let text = file.source();
        let start = text.floor_char_boundary(span.start);
        let line = file.line_index((), start).ok()?;
        let line_start = file.line_range((), line).ok()?.start;
        let between = |from: usize, to: usize| {
            text[text.floor_char_boundary(from)..text.floor_char_boundary(to)].chars().count()
        };
        let up_to = |offset: usize| {
            let counts = self.counts[span.file].get_or_init(|| {
                let blocks = (0..=text.len()).step_by(BLOCK).map(|block| between(block, block + BLOCK));
                blocks.scan(0, |before, count| Some(std::mem::replace(before, *before + count))).collect()
            });
            counts[offset / BLOCK] + between(offset - offset % BLOCK, offset)
        };
        let before = if start - line_start > BLOCK {
            up_to(start) - up_to(line_start)
        } else {
            between(line_start, start)
        };
        Some(Place { file: file.name().clone(), line: line + 1, column: before + 1 })
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// The part of a span that an excerpt underlines, if it can be shown at all.
pub(super) fn shown_part(sources: &Sources, span: Span) -> Option<std::ops::Range<usize>> {
    let file = sources.get(span.file).ok()?;
    let (text, line_of) = (file.source(), |offset| file.line_index((), offset).ok());
    let (start, end) =
        (text.floor_char_boundary(span.start), text.floor_char_boundary(span.end.max(span.start)));
    let (first, mut last) = (line_of(start)?, line_of(end)?);
    let mut end = end;
    if last - first >= MOST_LINES {
        last = first;
        end = start + text.get(start..file.line_range((), first).ok()?.end)?.trim_end().len();
    }
    let is_short = |line| file.line_range((), line).is_ok_and(|range| range.len() <= LONGEST_LINE);
    (first..=last).all(is_short).then_some(start..end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_on_a_line_of_many_blocks() {
        let (first, line) = ("é\n", "aé€😀".repeat(BLOCK / 2));
        let mut sources = Sources::new();
        let file = sources.add(String::new(), format!("{first}{line}"));
        let places = Places::new(&sources);
        for (column, offset) in (1..).zip(line.char_indices().map(|(offset, _)| offset).chain([line.len()])) {
            let place = places.of(Span { file, start: first.len() + offset, end: usize::MAX });
            assert_eq!(place, Some(Place { file: String::new(), line: 2, column }));
        }
    }
}
