//! The record of a run: all that happened, as the interpreter worked it out.

use bauml_lang::model::{
    AttributeId, ClassId, EdgeId, EventId, Model, NodeId, NodeKind, Tag, TaskId, TransitionId, VariableId,
};

use super::{Cause, State, Value};
use crate::interpret::scenario::{Datum, Execution, Move, ObjectId, Occurrence};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub initial: State,
    /// The events that committed.
    pub events: Vec<Step>,
    /// A last event that did not.
    pub attempt: Option<Attempt>,
    /// The values of a query's variables.
    pub bindings: Vec<(VariableId, Value)>,
}

/// An event that committed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub event: EventId,
    pub arguments: Vec<Value>,
    pub acts: Vec<Act>,
    pub tag: Tag,
    /// Each transition that an instance matched.
    pub transitions: Vec<(ObjectId, TransitionId)>,
    /// The state after it.
    pub state: State,
}

/// An event that did not commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    pub event: EventId,
    pub arguments: Vec<Value>,
    pub acts: Vec<Act>,
    pub halt: Halt,
    /// The state in which it halted. That is no state of the run, and need not be valid.
    pub state: State,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    /// Control is at a task that is applicable with these arguments.
    Arrived(NodeId, Vec<Value>),
    Refused(Cause),
}

/// One move inside an event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Act {
    /// A decision took this edge.
    Branch(EdgeId),
    Task(Performed),
}

/// A task that executed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Performed {
    pub node: NodeId,
    pub task: TaskId,
    pub arguments: Vec<Value>,
    /// `None` if the task has no result.
    pub result: Option<Value>,
    pub created: Vec<Creation>,
    /// The attributes that nothing determined.
    pub chosen: Vec<(ObjectId, AttributeId, Value)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Creation {
    /// Its position among the task's effects.
    pub effect: usize,
    pub object: ObjectId,
    pub class: ClassId,
}

impl Run {
    /// The initial state, then the state after each event that committed.
    pub fn states(&self) -> impl Iterator<Item = &State> {
        std::iter::once(&self.initial).chain(self.events.iter().map(|step| &step.state))
    }

    /// The state after the last event that committed.
    pub fn last_state(&self) -> &State {
        self.events.last().map_or(&self.initial, |step| &step.state)
    }

    /// Every object of the initial state, and every one that an event created and committed.
    pub fn objects(&self) -> impl Iterator<Item = ObjectId> {
        self.initial.objects().into_iter().chain(self.events.iter().flat_map(Step::created))
    }

    /// The events in order, including a last one that did not commit.
    pub fn event_ids(&self) -> impl Iterator<Item = EventId> {
        self.events.iter().map(|step| step.event).chain(self.attempt.iter().map(|attempt| attempt.event))
    }

    /// The number of events, including a last one that did not commit.
    pub fn length(&self) -> usize {
        self.events.len() + usize::from(self.attempt.is_some())
    }
}

impl Step {
    /// The objects that it created.
    pub fn created(&self) -> impl Iterator<Item = ObjectId> {
        self.acts.iter().filter_map(Act::task).flat_map(|task| &task.created).map(|new| new.object)
    }

    /// The choices that it made, from which it can be replayed.
    pub fn occurrence(&self, model: &Model) -> Occurrence {
        let event = &model[self.event];
        let arguments = event.parameters.iter().zip(&self.arguments);
        let to_move = |act: &Act| match act {
            Act::Branch(edge) => Move::Branch(*edge),
            Act::Task(performed) => Move::Task(performed.execution(model, self.event)),
        };
        Occurrence {
            event: self.event,
            arguments: arguments
                .filter_map(|(&parameter, value)| value.to_datum(&model[parameter].ty))
                .collect(),
            moves: self.acts.iter().map(to_move).collect(),
            arrives: None,
        }
    }
}

impl Performed {
    fn execution(&self, model: &Model, event: EventId) -> Execution {
        let (task, call) = (&model[self.task], &model[event].nodes[self.node].kind);
        let is_free = |at: usize| matches!(call, NodeKind::Call { arguments, .. } if arguments[at].is_none());
        let argument = |at: usize| Some((at, self.arguments[at].to_datum(&model[task.parameters[at]].ty)?));
        let result = task.result.zip(self.result.as_ref());
        let attribute =
            |(object, id, value): &(ObjectId, AttributeId, Value)| match value.to_datum(&model[*id].ty)? {
                Datum::Plain(literal) => Some((*object, *id, literal)),
                Datum::Object(_) => None,
            };
        Execution {
            node: self.node,
            arguments: (0..self.arguments.len()).filter(|&at| is_free(at)).filter_map(argument).collect(),
            result: result.and_then(|(variable, value)| value.to_datum(&model[variable].ty)),
            created: self.created.iter().map(|new| (new.effect, new.object)).collect(),
            attributes: self.chosen.iter().filter_map(attribute).collect(),
        }
    }
}

impl Act {
    pub fn task(&self) -> Option<&Performed> {
        match self {
            Self::Task(performed) => Some(performed),
            Self::Branch(_) => None,
        }
    }
}
