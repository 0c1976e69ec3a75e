//! Checks: each asks whether some run of the model reaches a goal.

use super::{AssociationId, ClassId, ConstraintId, EdgeId, EventId, Halting, NodeId, QueryId, TransitionId};
use crate::source::Span;

/// One question about the model, generated from an element or written as a query.
#[derive(Clone, Debug)]
pub struct Check {
    /// What reports and `--only` call it, such as `live:Order`.
    pub id: String,
    /// What a run has to reach.
    pub goal: Goal,
    /// Whether the check passes when its goal is reachable, or when it is not.
    pub expects_reachable: bool,
    /// The element or query that it is about.
    pub span: Span,
}

/// What a run has to reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Goal {
    /// Any initial state.
    Consistent,
    /// A state in which the class has an instance.
    LiveClass(ClassId),
    /// A state in which the association has a link. An association class gets [`Self::LiveClass`] instead.
    LiveAssociation(AssociationId),
    /// Control arrives at the task with well-typed arguments and its `pre` true. The event need not commit.
    Applicable(EventId, NodeId),
    /// The task executes in an event that commits.
    Executable(EventId, NodeId),
    /// The edge out of a decision is taken in an event that commits.
    Branch(EventId, EdgeId),
    /// An instance matches the lifecycle transition in an event that commits.
    Transition(TransitionId),
    /// The run matches the steps of the query.
    Query(QueryId),
    /// A state that breaks the constraint, in a run of the model without it. If there is none, the
    /// constraint is redundant.
    Violates(ConstraintId),
    /// A run, and then an event with well-typed arguments that the obstacle stops.
    Refused(EventId, Obstacle),
    /// A state from which an instance cannot finish, or an event that fails for its data.
    Halts(Halting),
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
