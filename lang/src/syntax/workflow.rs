//! Workflows and their temporal queries as written.

use super::{Control, Expr, Name};
use crate::source::Span;
use crate::workflow::Logic;

#[derive(Clone, Debug)]
pub struct Workflow {
    pub name: Name,
    pub controls: Vec<(Control, Name)>,
    pub actions: Vec<Action>,
    pub edges: Vec<WorkflowEdge>,
}

#[derive(Clone, Debug)]
pub struct Action {
    pub name: Name,
    pub reads: Vec<Name>,
    pub writes: Vec<Name>,
    pub calls: Option<Name>,
}

#[derive(Clone, Debug)]
pub struct WorkflowEdge {
    pub from: Name,
    pub guard: Option<WorkflowGuard>,
    pub to: Name,
}

#[derive(Clone, Debug)]
pub struct WorkflowGuard {
    /// What the user calls it, or `else`.
    pub label: String,
    pub reads: Vec<Name>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Temporal {
    pub name: Name,
    pub logic: Logic,
    pub workflow: Name,
    pub injecting: Vec<Name>,
    /// Atoms and temporal operators are calls: `G fired(a)` is `G(fired(a))`, and `A[p U q]` is `A(U(p, q))`.
    pub formula: Expr,
}
