//! Events with their activities, and the lifecycle transitions that they trigger.

use super::{ClassId, EventId, Expr, TaskId, VariableId};
use crate::source::Span;

/// The outcome with which an event ends. Transitions and queries can ask for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Tag {
    /// `success`
    Success,
    /// `fail`
    Fail,
}

impl Tag {
    /// The keyword for it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Fail => "fail",
        }
    }
}

/// A transition of an artifact's lifecycle. One that is written with several source states becomes one of
/// these for each.
#[derive(Clone, Debug)]
pub struct Transition {
    /// The artifact whose lifecycle it belongs to.
    pub artifact: ClassId,
    /// The state that it leaves. `None` is `initial`.
    pub source: Option<ClassId>,
    /// The state that it enters. `None` is `final`.
    pub target: Option<ClassId>,
    /// The event that triggers it.
    pub event: EventId,
    /// The outcome that the event must have. With `None`, either will do.
    pub tag: Option<Tag>,
    /// The `self` of the guard; `None` from `initial`.
    pub this: Option<VariableId>,
    /// Its condition, over `this` and the event's parameters. It is evaluated in the state before the event.
    pub guard: Option<Expr>,
    /// Where it is declared.
    pub span: Span,
}

/// Position in [`Event::nodes`].
pub type NodeId = usize;
/// Position in [`Event::edges`].
pub type EdgeId = usize;

/// One atomic change of state, described by an activity graph whose nodes call tasks.
#[derive(Clone, Debug)]
pub struct Event {
    /// Its name in the model.
    pub name: String,
    /// Its parameters, as declared.
    pub parameters: Vec<VariableId>,
    /// The parameters that are instances of an artifact, each with that artifact. The event starts only if
    /// each has an open transition: one from its state, on this event, whose guard holds.
    pub subjects: Vec<(VariableId, ClassId)>,
    /// The variables that keep results of tasks.
    pub locals: Vec<VariableId>,
    /// The nodes of its activity.
    pub nodes: Vec<Node>,
    /// The edges of its activity, in source order.
    pub edges: Vec<Edge>,
    /// Where it is declared.
    pub span: Span,
}

impl Event {
    /// Whether it is written with a contract of its own, so that its activity is one call of a task of its name.
    pub fn has_own_contract(&self) -> bool {
        self.nodes.iter().all(|node| node.span == self.span)
    }
}

/// A node of an event's activity.
#[derive(Clone, Debug)]
pub struct Node {
    /// Its label, else its name.
    pub name: String,
    /// What it does.
    pub kind: NodeKind,
    /// The edges that end at it.
    pub incoming: Vec<EdgeId>,
    /// The edges that start at it.
    pub outgoing: Vec<EdgeId>,
    /// Where it is written.
    pub span: Span,
}

/// What a node of an event's activity does.
#[derive(Clone, Debug)]
pub enum NodeKind {
    /// Where control begins.
    Start,
    /// Ends the event with this outcome.
    End(Tag),
    /// Passes control along one outgoing edge whose guard allows it.
    Decision,
    /// Passes on control from any incoming edge.
    Merge,
    /// Passes control along all outgoing edges.
    Fork,
    /// Waits for control on all incoming edges.
    Join,
    /// Executes a task.
    Call {
        /// The task to execute.
        task: TaskId,
        /// One for each parameter of the task. `None` is `_`, which stands for any value.
        arguments: Vec<Option<Expr>>,
        /// The local variable that receives the task's result.
        keeps: Option<VariableId>,
    },
}

/// A control flow of an event's activity.
#[derive(Clone, Debug)]
pub struct Edge {
    /// The node at which it starts.
    pub from: NodeId,
    /// The node at which it ends.
    pub to: NodeId,
    /// When it may be taken.
    pub guard: Guard,
    /// Where it is written.
    pub span: Span,
}

/// When an edge may be taken.
#[derive(Clone, Debug)]
pub enum Guard {
    /// Always.
    Open,
    /// When the condition is true.
    When(Expr),
    /// When no other edge of its decision may be taken.
    Else,
}
