//! The questions of reachability that a model raises.

use super::{AssociationId, ClassId, ConstraintId, EdgeId, EventId, NodeId, QueryId, TransitionId};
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
    /// A state that breaks the constraint, in a run of the model without it. If there is none, the
    /// constraint is redundant.
    Violates(ConstraintId),
    /// A run, and then an event with well-typed arguments that the obstacle stops.
    Refused(EventId, Obstacle),
}

/// What keeps an event from committing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Obstacle {
    /// Control arrives at the task with well-typed arguments, and only the `pre` at this position is not true.
    Precondition(NodeId, usize),
    /// A subject is in the transition's source state, and no transition is open for it. Or the event ends
    /// in a valid state, and an instance that matches no transition would match this one but for its guard.
    TransitionGuard(TransitionId),
    /// Control reaches an end, in a state that breaks the constraint.
    Constraint(ConstraintId),
}
