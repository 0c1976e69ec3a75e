//! Workflows and their temporal queries as written.

use super::{Control, Expr, Name, TypeName};
use crate::source::Span;
use crate::workflow::Logic;

#[derive(Clone, Debug)]
pub struct Workflow {
    pub name: Name,
    pub variables: Vec<WorkflowVariable>,
    pub controls: Vec<(Control, Name)>,
    pub actions: Vec<Action>,
    pub edges: Vec<WorkflowEdge>,
}

#[derive(Clone, Debug)]
pub struct WorkflowVariable {
    pub name: Name,
    pub ty: TypeName,
    pub initial: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Action {
    pub name: Name,
    pub reads: Vec<Name>,
    pub writes: Vec<Name>,
    pub calls: Option<Name>,
    pub pre: Vec<Expr>,
    pub post: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct WorkflowEdge {
    pub from: Name,
    pub guard: Option<WorkflowGuard>,
    pub to: Name,
}

#[derive(Clone, Debug)]
pub struct WorkflowGuard {
    pub kind: WorkflowGuardKind,
    /// What stands between its brackets, for the diagram.
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum WorkflowGuardKind {
    Else,
    /// What the user calls it, and what it reads. A typed variable's name alone is a condition all the same.
    Label(Name, Vec<Name>),
    Condition(Expr),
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
