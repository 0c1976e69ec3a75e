//! Events with their activities, and the lifecycle transitions that they trigger.

use super::{ClassId, EventId, Expr, TaskId, VariableId};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Tag {
    Success,
    Fail,
}

impl Tag {
    pub fn word(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Fail => "fail",
        }
    }
}

/// One source state of a transition as written.
#[derive(Clone, Debug)]
pub struct Transition {
    pub artifact: ClassId,
    /// `None` is `initial`.
    pub source: Option<ClassId>,
    /// `None` is `final`.
    pub target: Option<ClassId>,
    pub event: EventId,
    pub tag: Option<Tag>,
    /// The `self` of the guard; `None` from `initial`.
    pub this: Option<VariableId>,
    /// Read before the event, over `this` and the event's parameters.
    pub guard: Option<Expr>,
    pub span: Span,
}

/// Position in [`Event::nodes`].
pub type NodeId = usize;
/// Position in [`Event::edges`].
pub type EdgeId = usize;

#[derive(Clone, Debug)]
pub struct Event {
    pub name: String,
    pub parameters: Vec<VariableId>,
    /// The parameters that need an open transition, each with its artifact.
    pub subjects: Vec<(VariableId, ClassId)>,
    /// The variables that keep results of tasks.
    pub locals: Vec<VariableId>,
    pub nodes: Vec<Node>,
    /// In source order.
    pub edges: Vec<Edge>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Node {
    /// Its label, else its name.
    pub name: String,
    pub kind: NodeKind,
    pub incoming: Vec<EdgeId>,
    pub outgoing: Vec<EdgeId>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    Start,
    End(Tag),
    Decision,
    Merge,
    Fork,
    Join,
    /// An argument that is `None` is `_`.
    Call {
        task: TaskId,
        arguments: Vec<Option<Expr>>,
        keeps: Option<VariableId>,
    },
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub from: NodeId,
    pub to: NodeId,
    pub guard: Guard,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Guard {
    Open,
    When(Expr),
    Else,
}
