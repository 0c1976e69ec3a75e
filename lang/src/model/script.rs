//! Scripts: an event with every choice made, so that a formula can say what would happen if it ran.
//!
//! No model text gives one. The verifier builds them for [`ExprKind::After`](super::ExprKind::After).

use super::{AttributeId, EdgeId, EventId, Literal, NodeId, TaskId, Type, VariableId};

/// One way through an event. Its first inputs are the event's arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    /// The event. With `None`, the tasks run by themselves, and no lifecycle is asked.
    pub event: Option<EventId>,
    /// The tasks and decisions, in the order of execution.
    pub cues: Vec<Cue>,
    /// Whether they are one round of a loop that leads back to where the event began. Such a script needs a valid
    /// state at its end, but does not commit, and no lifecycle is asked.
    pub is_round: bool,
}

/// One move of a script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cue {
    /// A decision takes this edge.
    Branch(EdgeId),
    /// A task executes.
    Call {
        /// Its node, if the script has an event.
        node: NodeId,
        /// The task.
        task: TaskId,
        /// The values that the model leaves open. One that is not listed is [`Type::plainest_value`].
        choices: Vec<(Opening, Source)>,
    },
}

/// A value that the call of a task leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    /// The `_` at this position.
    Argument(usize),
    /// A result that no effect sets.
    Result,
    /// A mandatory attribute that no effect sets, of each object that enters its class.
    Attribute(AttributeId),
}

/// Where a script takes a value from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The input at this position.
    Input(usize),
    /// The object that the earlier cue at this position has created for this variable of its task.
    Created(usize, VariableId),
}

impl Type {
    /// A value for where any will do. It is `null` for a class.
    pub fn plainest_value(&self) -> Literal {
        match self {
            Self::Boolean => Literal::Boolean(false),
            Self::Integer => Literal::Integer(0.into()),
            Self::Real => Literal::Real(num_rational::BigRational::from_integer(0.into())),
            Self::String => Literal::String(String::new()),
            Self::Date => Literal::Date(0.into()),
            Self::Enum(id) => Literal::Enum(*id, 0),
            Self::Class(_) | Self::Collection(..) | Self::Tuple(_) | Self::Void | Self::Any => Literal::Null,
        }
    }
}
