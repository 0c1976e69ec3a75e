//! The user's questions about runs.

use super::{EventId, Expr, Tag, VariableId};
use crate::source::Span;

/// What a query claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueryKind {
    /// Some run matches the steps.
    Possible,
    /// No run matches the steps.
    Never,
    /// A condition holds in every reachable state. The query's one step is that condition as written, and
    /// matches where it is *not* true.
    Always,
    /// From every reachable state, some continuation matches the steps.
    AlwaysPossible,
}

/// A `possible`, `never`, `always` or `always possible` query.
#[derive(Clone, Debug)]
pub struct Query {
    /// Its name in the model.
    pub name: String,
    /// What it claims.
    pub kind: QueryKind,
    /// Its variables, each of which has one value throughout a match.
    pub variables: Vec<VariableId>,
    /// The `from` of an `always possible` query: where a continuation is asked for.
    pub from: Option<Expr>,
    /// What a run must show, in order.
    pub steps: Vec<Step>,
    /// Where it is declared.
    pub span: Span,
}

/// One step of a query: a state or an event that a run must show.
#[derive(Clone, Debug)]
pub struct Step {
    /// Whether it is written `then next`, and so must match the very next event or the state after that.
    pub next: bool,
    /// The state or event that it asks for.
    pub matcher: Matcher,
    /// The events that must not occur on the way to this step.
    pub without: Vec<Pattern>,
    /// Where it is written.
    pub span: Span,
}

/// What a step of a query asks for.
#[derive(Clone, Debug)]
pub enum Matcher {
    /// A state in which the condition is true.
    Condition(Expr),
    /// An event that fits one of the patterns, with its `where` condition if it has one. `any` gives a pattern
    /// for each event, all with the same span.
    On(Vec<Pattern>, Option<Expr>),
}

/// The occurrences of an event that a query speaks of, such as `Ship(o)`.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// The event that must occur.
    pub event: EventId,
    /// One for each parameter: a query variable, a constant, or `None` for any value.
    pub arguments: Vec<Option<Expr>>,
    /// The outcome that it must have. With `None`, either will do.
    pub tag: Option<Tag>,
    /// Where it is written.
    pub span: Span,
}
