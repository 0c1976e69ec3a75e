//! The user's questions about runs.

use super::{EventId, Expr, Tag, VariableId};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueryKind {
    Possible,
    Never,
    /// Its one step is the body as written, and matches where that is *not* true.
    Always,
}

#[derive(Clone, Debug)]
pub struct Query {
    pub name: String,
    pub kind: QueryKind,
    pub variables: Vec<VariableId>,
    pub steps: Vec<Step>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Step {
    /// `then next`
    pub next: bool,
    pub matcher: Matcher,
    pub without: Vec<Pattern>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Matcher {
    Condition(Expr),
    /// An event, and its `where`.
    On(Pattern, Option<Expr>),
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub event: EventId,
    /// One for each parameter: a query variable, a constant, or `None` for any value.
    pub arguments: Vec<Option<Expr>>,
    pub tag: Option<Tag>,
    pub span: Span,
}
