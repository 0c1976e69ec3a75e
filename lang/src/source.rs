//! Places in source files, and messages about them.

/// Index of a file among those that make up a model.
pub type FileId = usize;

/// A range of bytes in the decoded text of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The file that holds the range.
    pub file: FileId,
    /// The offset of its first byte.
    pub start: usize,
    /// The offset just after its last byte.
    pub end: usize,
}

/// The names and texts of the files that make up a model. File 0 is the one that the user named.
pub type Sources = codespan_reporting::files::SimpleFiles<String, String>;

/// An error or a warning: what is wrong, where, and the likely fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// `None` when the file as a whole is at fault.
    pub span: Option<Span>,
    /// What is wrong.
    pub message: String,
    /// The likely fix, if one is known.
    pub help: Option<String>,
}

impl Span {
    /// From the start of this span to the end of a later one.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end.max(self.end), ..self }
    }

    /// Whether all of the other span lies in this one.
    pub fn covers(self, inner: Span) -> bool {
        self.file == inner.file && self.start <= inner.start && inner.end <= self.end
    }
}

impl Diagnostic {
    /// A diagnostic with a place and a fix.
    pub fn new(span: Span, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { span: Some(span), message: message.into(), help: Some(help.into()) }
    }
}

/// Turns each carriage return that ends a line by itself into a line feed, so that lines are counted.
pub fn unix_lines(mut text: String) -> String {
    let mut done = 0;
    while let Some(found) = text[done..].find('\r') {
        done += found + 1;
        if !text[done..].starts_with('\n') {
            text.replace_range(done - 1..done, "\n");
        }
    }
    text
}

/// The longest name for which a correction is suggested. The edit distance takes quadratic time.
const LONGEST_MISSPELLING: usize = 200;

/// The candidate of which `written` is most likely a misspelling, if any is near enough.
pub fn closest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if written.len() > LONGEST_MISSPELLING {
        return None;
    }
    let lower = written.to_lowercase();
    let allowed = (lower.chars().count() / 3).clamp(1, 4);
    candidates
        .into_iter()
        .filter(|candidate| *candidate != written && candidate.len().abs_diff(written.len()) <= 2 * allowed)
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}
