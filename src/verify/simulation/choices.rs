//! One try at an event, in which each choice that the model leaves open is guessed.
//!
//! The choices among few options (objects, branches, Booleans and enums) are the digits of one number, the
//! *combination*, so counting up tries them all. Numbers, dates and strings come from the [terms](super::terms) at
//! hand.

use bauml_lang::model::{ClassId, EventId, NodeKind, TaskId, Type, VariableId};
use num_bigint::BigInt;

use super::terms::{Terms, magnitude, of_type};
use super::{Position, Simulator};
use crate::interpret::scenario::ObjectId;
use crate::interpret::{Act, Activation, Cause, Choice, Chooser, Next, Step, Value};
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::runtime::random::Rng;
use crate::runtime::tuning::Threshold;

/// The objects of a class that are tried besides the recent ones.
const OTHER_OBJECTS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    Plainest,
    /// Boundary values first, starting with the one at this position, and then any at random.
    Varied(usize),
    /// Small numbers and near dates, whatever the conditions say.
    Scattered,
}

pub struct Trial {
    /// Set if the event committed.
    pub step: Option<Step>,
    /// How many combinations the choices on its way had.
    pub combinations: usize,
    /// Whether other values could have made a difference.
    pub depends_on_values: bool,
}

pub struct Guesser<'a> {
    simulator: &'a Simulator<'a>,
    at: &'a Position,
    event: EventId,
    /// The digits that are left.
    combination: usize,
    combinations: usize,
    values: Values,
    has_guessed_a_value: bool,
    random: &'a mut Rng,
    next_id: usize,
    /// The event's parameters, and the `_` arguments so far.
    inputs: Vec<(VariableId, Value)>,
    task: Option<TaskId>,
}

impl<'a> Guesser<'a> {
    pub fn new(
        simulator: &'a Simulator<'a>,
        at: &'a Position,
        event: EventId,
        combination: usize,
        values: Values,
        random: &'a mut Rng,
    ) -> Self {
        let (next_id, (has_guessed_a_value, inputs, task)) = (at.next_id, Default::default());
        Guesser {
            simulator,
            at,
            event,
            combination,
            combinations: 1,
            values,
            has_guessed_a_value,
            random,
            next_id,
            inputs,
            task,
        }
    }

    /// Settles the arguments that are objects.
    pub fn with_objects(self, inputs: Vec<(VariableId, Value)>) -> Self {
        Guesser { inputs, ..self }
    }

    pub fn attempt(mut self) -> Trial {
        ambient::count(price::MOVE);
        let outcome = self.occur();
        let model = self.simulator.model;
        let is_about_objects = |task: TaskId, at: usize| {
            model[task].pre[at].free_variables().iter().all(|&variable| model[variable].ty.class().is_some())
        };
        let is_hopeless = match &outcome {
            Err((Cause::Precondition { task, unmet, .. }, 0)) => {
                unmet.iter().any(|&at| is_about_objects(*task, at))
            }
            Err((Cause::Limit(_), _)) => true,
            _ => false,
        };
        let depends_on_values = self.has_guessed_a_value && !is_hopeless;
        Trial { step: outcome.ok(), combinations: self.combinations, depends_on_values }
    }

    /// The error has the number of moves that were made.
    fn occur(&mut self) -> Result<Step, (Cause, usize)> {
        let (model, event) = (self.simulator.model, self.event);
        for (parameter, classes) in &self.simulator.sources(event)[self.inputs.len()..] {
            let object = self.object(classes).into();
            self.inputs.push((*parameter, object));
        }
        let arguments = self.arguments(&model[event].parameters);
        let mut activation =
            Activation::start(model, &self.at.state, event, &arguments).map_err(|cause| (cause, 0))?;
        let played = activation.play(self);
        played
            .and_then(|()| activation.commit_with(Some(self.simulator.upkeep)))
            .map_err(|cause| (cause, activation.acts().len()))
    }

    /// The boundaries of one value depend on the others, so those that come later have their plainest meanwhile.
    fn arguments(&mut self, parameters: &[VariableId]) -> Vec<Value> {
        let model = self.simulator.model;
        let plain: Vec<_> = parameters.iter().copied().filter(|&id| model[id].ty.class().is_none()).collect();
        let first = self.inputs.len();
        self.inputs.extend(plain.iter().map(|&id| (id, Terms::plainest(&model[id].ty, "", 0))));
        for (at, &id) in (first..).zip(&plain) {
            self.inputs[at].1 = self.plain(&model[id].ty, &model[id].name, Some(id));
        }
        let value =
            |parameter| self.inputs.iter().find(|(id, _)| id == parameter).map(|(_, value)| value.clone());
        parameters.iter().map(|parameter| value(parameter).into()).collect()
    }

    /// The next digit of the combination.
    fn digit(&mut self, options: usize) -> usize {
        let options = options.max(1);
        let digit = self.combination % options;
        (self.combination, self.combinations) =
            (self.combination / options, self.combinations.saturating_mul(options));
        digit
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> Option<T> {
        options.get(self.digit(options.len())).copied()
    }

    fn object(&mut self, classes: &[ClassId]) -> Option<ObjectId> {
        // A small state always lists its objects in one order, so that the combinations stay the same.
        let is_large = self.at.next_id > Threshold::RecentObjects.get();
        let offset = if is_large { self.random.u32(..) as usize } else { 0 };
        self.pick(&self.at.objects(classes, OTHER_OBJECTS, offset))
    }

    fn plain(&mut self, ty: &Type, name: &str, variable: Option<VariableId>) -> Value {
        let Simulator { model, terms, .. } = self.simulator;
        let plainest = Terms::plainest(ty, name, self.next_id);
        let position = match (ty, self.values) {
            (Type::Boolean, _) => return (self.digit(2) == 1).into(),
            (Type::Enum(id), _) => return Value::Enum(*id, self.digit(model[*id].literals.len())),
            (Type::Integer | Type::Real | Type::Date, Values::Scattered) => {
                let (origin, spread) = (magnitude(&plainest).unwrap_or_default(), self.random.i8(-3..10));
                return of_type(ty, origin + BigInt::from(spread));
            }
            (_, Values::Scattered) => Some(0),
            (_, Values::Plainest) => None,
            (_, Values::Varied(position)) => Some(position),
        };
        let is_first = !std::mem::replace(&mut self.has_guessed_a_value, true);
        let Some(position) = position else { return plainest };
        let ordered = variable.filter(|_| *ty != Type::String);
        let mut boundaries = ordered
            .map_or_else(Vec::new, |id| terms.boundaries(self.event, id, &self.at.state, &self.inputs));
        boundaries.retain(|value| *value != plainest);
        boundaries.dedup();
        // Of several values, most must stay plain or at a boundary for the event to commit.
        match (boundaries.get(position), self.random.u8(..4)) {
            (Some(boundary), roll) if is_first || roll > 0 => boundary.clone(),
            (_, 0) if !boundaries.is_empty() => boundaries.swap_remove(self.random.usize(..boundaries.len())),
            (_, roll) if roll > 1 && (position > 0 || !is_first) && self.random.bool() => plainest,
            (_, 1) if matches!(ty, Type::Integer | Type::Real) => Value::integer(2),
            _ => self.random.choice(terms.nearby(ty, self.at)).unwrap_or(plainest),
        }
    }
}

impl Chooser for Guesser<'_> {
    fn next(&mut self, activation: &Activation) -> Option<Next> {
        let (activity, acts) = (activation.activity(), activation.acts());
        if acts.len() > activity.nodes.len() + Threshold::SimulatedMoves.get() {
            return None;
        }
        // With no digits left, a loop takes the edge that it has taken least, and so comes to an end.
        let mut options = activation.options().ok()?;
        let uses = |edge| acts.iter().filter(|act| **act == Act::Branch(edge)).count();
        options.sort_by_key(|option| if let Next::Branch(edge) = option { uses(*edge) } else { 0 });
        let next = self.pick(&options)?;
        if let Next::Task(node) = next
            && let NodeKind::Call { task, .. } = activity.nodes[node].kind
        {
            self.task = Some(task);
        }
        Some(next)
    }

    fn value(&mut self, choice: Choice, ty: &Type, objects: &[ObjectId]) -> Option<Value> {
        let (model, task) = (self.simulator.model, self.task?);
        let (name, variable) = match choice {
            Choice::Argument(at) => {
                (&model[model[task].parameters[at]].name, Some(model[task].parameters[at]))
            }
            Choice::Result => (&model[model[task].result?].name, None),
            Choice::Attribute(_, id)
                if model[id].key && *ty == Type::Integer && self.values == Values::Plainest =>
            {
                self.has_guessed_a_value = true;
                return Some(Value::integer(self.next_id));
            }
            Choice::Attribute(_, id) => (&model[id].name, None),
        };
        let value = match ty.class() {
            Some(class) => {
                let is_new = |object: &&ObjectId| !self.at.state.is_in(**object, class);
                let mut options = self.at.objects(&[class], OTHER_OBJECTS, 0);
                options.extend(objects.iter().rev().take(OTHER_OBJECTS).filter(is_new));
                self.pick(&options)?.into()
            }
            None => self.plain(ty, name, variable),
        };
        self.inputs.extend(variable.map(|variable| (variable, value.clone())));
        Some(value)
    }

    fn identity(&mut self, _: usize, _: ClassId) -> Option<ObjectId> {
        self.next_id += 1;
        Some(ObjectId(self.next_id - 1))
    }
}
