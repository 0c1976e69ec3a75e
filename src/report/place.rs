//! Spans as file names, lines and columns.

use bauml_lang::source::{Sources, Span};
use codespan_reporting::files::Files;

/// A longer line, as in XML that was saved without breaks, is named and not shown.
const LONGEST_LINE: usize = 400;
/// A longer span is underlined on its first line only.
const MOST_LINES: usize = 6;

/// Lines and columns count from 1, and a column is a character.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

impl Place {
    /// Where the span starts.
    pub fn of(sources: &Sources, span: Span) -> Option<Self> {
        let file = sources.get(span.file).ok()?;
        let start = file.source().floor_char_boundary(span.start);
        let line = file.line_index((), start).ok()?;
        let before = file.source().get(file.line_range((), line).ok()?.start..start)?;
        Some(Self { file: file.name().clone(), line: line + 1, column: before.chars().count() + 1 })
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
