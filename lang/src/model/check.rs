//! The questions of reachability that a model raises.

use super::{AssociationId, ClassId, EdgeId, EventId, NodeId, QueryId, TransitionId};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Check {
    pub id: String,
    pub goal: Goal,
    /// Whether the check passes when its goal is reachable, or when it is not.
    pub expects_reachable: bool,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Goal {
    Consistent,
    LiveClass(ClassId),
    /// An association that has no class.
    LiveAssociation(AssociationId),
    Applicable(EventId, NodeId),
    Executable(EventId, NodeId),
    Branch(EventId, EdgeId),
    Transition(TransitionId),
    Query(QueryId),
}
