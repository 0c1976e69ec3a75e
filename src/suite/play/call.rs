//! An event with all its inputs, in a form that can be played again after the run around it has changed.
//!
//! A witness fixes each move, so it breaks as soon as a guard turns out otherwise. A [`Call`] only has
//! preferences: what still fits is used, and a [`Source`] supplies the rest.

use std::collections::BTreeMap;

use bauml_lang::model::{AttributeId, EventId, Model, NodeId, NodeKind, Type};

use super::dice::{DRAWS, FIRST_DAY};
use crate::interpret::scenario::ObjectId;
use crate::interpret::{Act, Attempt, Cause, Halt, Next, State, Step, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub event: EventId,
    pub arguments: Vec<Value>,
    /// The values that the model leaves free.
    pub inputs: BTreeMap<Input, Value>,
    /// Where several moves are open, the first of these that fits is made.
    pub moves: Vec<Next>,
}

/// One value that the model leaves free in an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Input {
    pub node: NodeId,
    pub free: Free,
    /// How often the event has asked for it before.
    pub round: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Free {
    /// The `_` at this position.
    Argument(usize),
    Result,
    Attribute(AttributeId),
    /// The object that the effect at this position creates.
    Identity(usize),
}

/// Makes the choices that a call leaves open.
pub trait Source {
    /// The position of the move to make, among two or more.
    fn pick(&mut self, options: &[Next]) -> usize;

    /// A value of the type. An object must be one of `objects`.
    fn value(&mut self, input: Input, ty: &Type, objects: &[ObjectId], state: &State) -> Option<Value>;

    /// How often to ask again for the values of a task that refuses them.
    fn retries(&mut self) -> usize {
        0
    }
}

/// Makes its choices in a fixed order, so that playing a call again gives the same result.
#[derive(Default)]
pub struct Plain {
    drawn: usize,
}

impl Source for Plain {
    fn pick(&mut self, options: &[Next]) -> usize {
        options.len() - 1
    }

    fn value(&mut self, _: Input, ty: &Type, objects: &[ObjectId], _: &State) -> Option<Value> {
        let turn = self.drawn;
        self.drawn += 1;
        Some(match ty {
            Type::Boolean => turn.is_multiple_of(2).into(),
            Type::Integer | Type::Real => Value::integer(7 + turn),
            Type::String => format!("text {turn}").as_str().into(),
            Type::Date => Value::Date((FIRST_DAY + 7 * turn as i64).into()),
            Type::Enum(id) => Value::Enum(*id, 0),
            _ => objects[turn.checked_rem(objects.len())?].into(),
        })
    }

    fn retries(&mut self) -> usize {
        DRAWS
    }
}

impl Input {
    /// The next one of its kind that `inputs` lacks.
    pub(super) fn next(node: NodeId, free: Free, inputs: &BTreeMap<Input, Value>) -> Input {
        let first = Input { node, free, round: 0 };
        Input { round: inputs.range(first..=Input { round: usize::MAX, ..first }).count(), ..first }
    }

    pub fn is_identity(self) -> bool {
        matches!(self.free, Free::Identity(_))
    }

    /// Its name and type in the model. An identity has neither.
    pub fn declared(self, model: &Model, event: EventId) -> Option<(&str, &Type)> {
        let NodeKind::Call { task, .. } = model[event].nodes.get(self.node)?.kind else { return None };
        let variable = match self.free {
            Free::Argument(position) => *model[task].parameters.get(position)?,
            Free::Result => model[task].result?,
            Free::Attribute(attribute) => return Some((&model[attribute].name, &model[attribute].ty)),
            Free::Identity(_) => return None,
        };
        Some((&model[variable].name, &model[variable].ty))
    }
}

impl Call {
    pub fn new(event: EventId, arguments: Vec<Value>) -> Call {
        Call { event, arguments, inputs: BTreeMap::new(), moves: Vec::new() }
    }

    pub fn of_step(step: &Step) -> Call {
        Call::new(step.event, step.arguments.clone()).with_acts(&step.acts)
    }

    pub fn of_attempt(attempt: &Attempt) -> Call {
        let mut call = Call::new(attempt.event, attempt.arguments.clone()).with_acts(&attempt.acts);
        if let Halt::Arrived(node, arguments) | Halt::Refused(Cause::Precondition { node, arguments, .. }) =
            &attempt.halt
        {
            call.note_task(*node, arguments);
        }
        call
    }

    /// The same call for a second time: what it creates is new again.
    pub fn repeated(&self) -> Call {
        let mut call = self.clone();
        call.inputs.retain(|input, _| !input.is_identity());
        call
    }

    /// The arguments, and then the free values.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let free = self.inputs.iter().filter(|(input, _)| !input.is_identity());
        self.arguments.iter().chain(free.map(|(_, value)| value))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let free = self.inputs.iter_mut().filter(|(input, _)| !input.is_identity());
        self.arguments.iter_mut().chain(free.map(|(_, value)| value))
    }

    /// The type of each of [`Self::values`].
    pub fn types<'m>(&self, model: &'m Model) -> Vec<&'m Type> {
        let free = self.inputs.keys().filter_map(|input| Some(input.declared(model, self.event)?.1));
        model[self.event].parameters.iter().map(|&parameter| &model[parameter].ty).chain(free).collect()
    }

    /// This also notes values that the model determines. They are never asked for, so they do no harm.
    fn with_acts(mut self, acts: &[Act]) -> Call {
        for act in acts {
            match act {
                Act::Branch(edge) => self.moves.push(Next::Branch(*edge)),
                Act::Task(task) => {
                    self.note_task(task.node, &task.arguments);
                    let result = task.result.iter().map(|value| (Free::Result, value.clone()));
                    let created =
                        task.created.iter().map(|new| (Free::Identity(new.effect), new.object.into()));
                    let chosen =
                        task.chosen.iter().map(|(_, id, value)| (Free::Attribute(*id), value.clone()));
                    result
                        .chain(created)
                        .chain(chosen)
                        .for_each(|(free, value)| self.note(task.node, free, value));
                }
            }
        }
        self
    }

    fn note_task(&mut self, node: NodeId, arguments: &[Value]) {
        self.moves.push(Next::Task(node));
        for (position, value) in arguments.iter().enumerate() {
            self.note(node, Free::Argument(position), value.clone());
        }
    }

    fn note(&mut self, node: NodeId, free: Free, value: Value) {
        self.inputs.insert(Input::next(node, free, &self.inputs), value);
    }
}
