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
