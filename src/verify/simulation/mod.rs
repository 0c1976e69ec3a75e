//! Concrete successors: the events that can happen in a state, with arguments from the terms at hand.
//!
//! The interpreter runs each event, so every [`Step`] here is one of the model's. No solver is asked, so some are
//! missed: [`Simulator::steps`] tries the objects at hand in turn, each with a few values. Where that finds
//! nothing, [`Unroller`] has the solver look.

mod choices;
mod conditions;
mod objects;
mod position;
mod solved;
mod starts;
mod terms;

use std::collections::BTreeSet;

use bauml_lang::model::{ClassId, ClassKind, EventId, Model, NodeKind, Slot, VariableId};
pub use conditions::Condition;
pub use position::Position;
pub use solved::Unroller;

use self::choices::{Guesser, Values};
pub use self::terms::{Terms, comparisons, conditions_in, magnitude, of_type};
use crate::interpret::{Change, Player, State, Step, Upkeep, reads};
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::runtime::random::Rng;
use crate::runtime::tuning::Threshold;

/// Where the plainest values do not commit, this many times as many others are tried.
const PERSISTENCE: usize = 3;

pub struct Simulator<'m> {
    model: &'m Model,
    upkeep: &'m Upkeep,
    terms: Terms<'m>,
    /// By event, each parameter that takes an object, with the classes that the object can be in.
    sources: Vec<Vec<(VariableId, Vec<ClassId>)>>,
    /// By event, the parts of a state that it reads or writes.
    footprints: Vec<BTreeSet<Slot>>,
}

impl<'m> Simulator<'m> {
    pub fn new(model: &'m Model, upkeep: &'m Upkeep) -> Self {
        let (terms, sources) = (Terms::of(model), argument_classes(model));
        let footprint = |event: EventId| {
            let tasks = model[event].nodes.iter().filter_map(|node| match node.kind {
                NodeKind::Call { task, .. } => Some(&model[task]),
                _ => None,
            });
            let parameters =
                tasks.clone().flat_map(|task| &task.parameters).filter_map(|&id| model[id].ty.class());
            let classes =
                sources[event.0].iter().flat_map(|(_, classes)| classes.iter().copied()).chain(parameters);
            let tests = terms.conditions[event.0].iter().map(|condition| condition.test);
            let read = tests.chain(tasks.flat_map(|task| &task.post)).flat_map(|expr| reads(model, expr));
            read.chain(classes.map(Slot::Class)).collect()
        };
        Simulator { model, upkeep, footprints: model.event_ids().map(footprint).collect(), terms, sources }
    }

    pub fn player(&self) -> Player<'m> {
        Player { model: self.model, upkeep: Some(self.upkeep) }
    }

    /// The event's parameters that take objects, each with the classes that its object can be in.
    pub fn sources(&self, event: EventId) -> &[(VariableId, Vec<ClassId>)] {
        &self.sources[event.0]
    }

    /// The guards and preconditions of the event.
    pub fn conditions(&self, event: EventId) -> &[Condition<'m>] {
        &self.terms.conditions[event.0]
    }

    /// Whether the state has objects for the event's arguments, with subjects where a transition starts.
    pub fn is_ready(&self, state: &State, event: EventId) -> bool {
        ambient::count(price::VALUE);
        let is_inhabited = |&class: &ClassId| state.members(class).next().is_some();
        self.sources(event).iter().all(|(_, classes)| classes.iter().any(is_inhabited))
    }

    /// Whether the change is likely to matter to the event.
    pub fn is_affected(&self, event: EventId, change: &Change) -> bool {
        change.touches(&self.footprints[event.0])
    }

    pub fn ready_events(&self, state: &State) -> Vec<EventId> {
        self.model.event_ids().filter(|&event| self.is_ready(state, event)).collect()
    }

    /// Ways in which the event commits: for each choice of objects and branches, one with the plainest values
    /// that do, and up to `variety` more with other values.
    pub fn steps(&self, at: &Position, event: EventId, variety: usize, random: &mut Rng) -> Vec<Step> {
        let (mut steps, mut combinations, mut combination) = (Vec::<Step>::new(), 1, 0);
        while combination < combinations.min(Threshold::ArgumentCombinations.get()) {
            let (first, mut failures) = (steps.len(), 0);
            for attempt in 0.. {
                let values = if attempt == 0 { Values::Plainest } else { Values::Varied(attempt - 1) };
                let trial = Guesser::new(self, at, event, combination, values, random).attempt();
                combinations = combinations.max(trial.combinations);
                match trial.step.filter(|step| steps[first..].iter().all(|other| other.acts != step.acts)) {
                    Some(step) => steps.push(step),
                    None => failures += 1,
                }
                let patience = if steps.len() == first { PERSISTENCE * (1 + variety) } else { variety };
                if !trial.depends_on_values || steps.len() - first > variety || failures > patience {
                    break;
                }
            }
            combination += 1;
        }
        steps
    }

    /// One try at the event with random objects that meet its conditions, and with varied values.
    pub fn sample_fitting(&self, at: &Position, event: EventId, random: &mut Rng) -> Option<Step> {
        let objects = self.fitting_objects(at, event, random)?;
        let combination = random.u32(..) as usize;
        let values = if random.u8(..3) == 0 { Values::Varied(random.usize(..4)) } else { Values::Scattered };
        Guesser::new(self, at, event, combination, values, random).with_objects(objects).attempt().step
    }

    /// One try at the event with random choices, which favour recent objects and plain values.
    pub fn sample(&self, at: &Position, event: EventId, random: &mut Rng) -> Option<Step> {
        let combination = if random.bool() { 0 } else { random.u32(..) as usize };
        let values = if random.bool() { Values::Plainest } else { Values::Varied(random.usize(..8)) };
        Guesser::new(self, at, event, combination, values, random).attempt().step
    }
}

/// By event, each parameter that takes an object, with classes of which that object must be in one: the states
/// that a subject's transitions leave, or else the parameter's type.
pub fn argument_classes(model: &Model) -> Vec<Vec<(VariableId, Vec<ClassId>)>> {
    let mut transitions = vec![Vec::new(); model.events.len()];
    model.transitions.iter().for_each(|transition| transitions[transition.event.0].push(transition));
    let of_parameter = |event: EventId, parameter: VariableId| {
        let class = model[parameter].ty.class()?;
        let subject = model[event].subjects.iter().find(|(subject, _)| *subject == parameter);
        let states = subject.and_then(|&(_, artifact)| {
            // An instance in a subclass that is no state takes the transitions from `initial`.
            let is_state = |&child: &ClassId| model[child].kind == ClassKind::State(artifact);
            let leaving = transitions[event.0].iter().filter(|transition| transition.artifact == artifact);
            let mut states: Vec<_> = leaving.filter_map(|transition| transition.source).collect();
            states.sort();
            states.dedup();
            (class == artifact && model[artifact].children.iter().all(is_state)).then_some(states)
        });
        Some((parameter, states.unwrap_or_else(|| vec![class])))
    };
    let of_event =
        |event: EventId| model[event].parameters.iter().filter_map(|&id| of_parameter(event, id)).collect();
    model.event_ids().map(of_event).collect()
}
