//! Places in source files, and messages about them.

/// Index of a file among those that make up a model.
pub type FileId = usize;

/// A range of bytes in the decoded text of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: usize,
    pub end: usize,
}

/// The names and texts of the files that make up a model. File 0 is the one that the user named.
pub type Sources = codespan_reporting::files::SimpleFiles<String, String>;

/// An error or a warning: what is wrong, where, and the likely fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// `None` when the file as a whole is at fault.
    pub span: Option<Span>,
    pub message: String,
    pub help: Option<String>,
}

impl Span {
    /// From the start of this span to the end of a later one.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end.max(self.end), ..self }
    }
}

impl Diagnostic {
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

/// Comparing takes time for each pair of letters, and no one types a longer name.
const LONGEST_SLIP: usize = 200;

/// The candidate that `written` is most likely a slip for.
pub fn closest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if written.len() > LONGEST_SLIP {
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
