//! Seeded random calls, with values that make a slip show.
//!
//! With 0, 1 or two equal numbers, a wrong operator or operand often gives the right result. So numbers are drawn
//! from wide ranges, and from between the model's own constants, where its rules are likely to accept them.

use std::collections::BTreeSet;

use bauml_lang::model::{ClassId, ClassKind, EventId, Transition, Type, VariableId};
use num_rational::BigRational;
use num_traits::ToPrimitive;

use super::readings::{around, distances, is_measured, readings, secant, shifted};
use super::{Call, Input, Plain, Source, Stage, Trial};
use crate::interpret::scenario::ObjectId;
use crate::interpret::{Next, State, Value};
use crate::verify::simulation::{argument_classes, magnitude};

/// 2025-01-01, from which dates are drawn.
pub(super) const FIRST_DAY: i64 = 20_089;
/// The calls or values that are drawn in the hope that one is accepted.
pub(super) const DRAWS: usize = 6;

pub struct Dice<'a> {
    stage: &'a Stage<'a>,
    pub rng: fastrand::Rng,

    accepted: Vec<Vec<Vec<ClassId>>>,
    /// The constants of the event at hand.
    constants: &'a [Value],
    /// The objects that the last events were about, and their neighbours. A run that stays with them gets deep
    /// into their lifecycles.
    focus: BTreeSet<ObjectId>,
}

impl<'a> Dice<'a> {
    pub fn new(stage: &'a Stage<'a>, seed: u64) -> Self {
        let model = stage.model;
        let by_position = |(event, classes): (EventId, Vec<(VariableId, Vec<ClassId>)>)| {
            let of = |parameter| {
                classes.iter().find(|(own, _)| own == parameter).map(|(_, classes)| classes.clone())
            };
            model[event].parameters.iter().map(|parameter| of(parameter).unwrap_or_default()).collect()
        };
        let accepted = model.event_ids().zip(argument_classes(model)).map(by_position).collect();
        Self { stage, rng: fastrand::Rng::with_seed(seed), accepted, constants: &[], focus: BTreeSet::new() }
    }

    /// True so many times in a hundred.
    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub fn one_of<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| items[self.rng.u32(..items.len() as u32) as usize].clone())
    }

    /// Turns to the objects that the call names or creates, and to those that are linked to them.
    pub fn focus_on(&mut self, call: &Call, state: &State) {
        let named = call.arguments.iter().chain(call.inputs.values()).filter_map(Value::as_object);
        self.focus_around(named.collect(), state);
    }

    /// The focus reaches one link further through objects that events make. The others are often shared by all.
    pub fn focus_around(&mut self, centre: BTreeSet<ObjectId>, state: &State) {
        let around = |centre: &BTreeSet<ObjectId>| -> BTreeSet<ObjectId> {
            let links = state.links().map(|link| link.ends.iter().chain(&link.object));
            let near = links.filter(|objects| objects.clone().any(|object| centre.contains(object)));
            near.flatten().chain(centre).copied().collect()
        };
        let is_made =
            |object: &ObjectId| state.classes_of(*object).all(|class| self.stage.model[class].starts_empty);
        let made: BTreeSet<_> = centre.iter().copied().filter(is_made).collect();
        let near = around(if made.is_empty() { &centre } else { &made });
        self.focus = &(&around(&near.iter().copied().filter(is_made).collect()) | &near) | &centre;
    }

    /// For each parameter of the event, the classes whose instances it may accept.
    pub fn accepted(&self, event: EventId) -> &[Vec<ClassId>] {
        &self.accepted[event.0]
    }

    /// An event that the state has fitting objects for, most often objects in focus.
    pub fn event(&mut self, state: &State) -> Option<EventId> {
        let (model, stays) = (self.stage.model, self.chance(70));
        let inhabited: Vec<bool> =
            model.class_ids().map(|class| state.members(class).next().is_some()).collect();
        let in_focus: BTreeSet<_> = self.focus.iter().flat_map(|&object| state.classes_of(object)).collect();
        let is_ready = |event: &EventId| {
            let mut parameters = self.accepted[event.0].iter();
            parameters.all(|classes| classes.is_empty() || classes.iter().any(|class| inhabited[class.0]))
        };
        let ready: Vec<_> = model.event_ids().filter(is_ready).collect();
        let moves_focus = |event: &EventId| {
            let mut classes = self.accepted[event.0].iter().flatten();
            classes.any(|class| model[*class].starts_empty && in_focus.contains(class))
        };
        let near: Vec<_> = ready.iter().copied().filter(|event| stays && moves_focus(event)).collect();
        self.one_of(&near).or_else(|| self.one_of(&ready))
    }

    /// A call that may well commit.
    pub fn call(&mut self, event: EventId, state: &State) -> Option<Call> {
        self.call_with(event, state, None)
    }

    /// A call that takes the object, in whatever state it is, or else one about its neighbours.
    pub fn call_about(&mut self, event: EventId, state: &State, object: ObjectId) -> Option<Call> {
        let model = self.stage.model;
        self.focus_around([object].into(), state);
        let takes_it = |&position: &usize| {
            let class = model[model[event].parameters[position]].ty.class();
            class.is_some_and(|class| {
                model.ancestors(class).into_iter().any(|above| state.is_in(object, above))
            })
        };
        let positions: Vec<_> = (0..model[event].parameters.len()).filter(takes_it).collect();
        let position = self.one_of(&positions);
        self.call_with(event, state, position.map(|position| (position, object)))
    }

    fn call_with(&mut self, event: EventId, state: &State, fixed: Option<(usize, ObjectId)>) -> Option<Call> {
        let (model, mut arguments) = (self.stage.model, Vec::new());
        self.constants = &self.stage.footprint(event).constants;
        for (position, &parameter) in model[event].parameters.iter().enumerate() {
            let members =
                |classes: &[ClassId]| classes.iter().flat_map(|&class| state.members(class)).collect();
            arguments.push(match (&model[parameter].ty, fixed) {
                (_, Some((at, object))) if at == position => object.into(),
                (Type::Class(class), _) => {
                    let mut objects: Vec<_> = members(&self.accepted[event.0][position]);
                    if objects.is_empty() {
                        objects = members(&[*class]);
                    }
                    let is_fresh = |object: &ObjectId| {
                        !arguments.contains(&Value::from(*object))
                            && fixed.is_none_or(|(_, taken)| taken != *object)
                    };
                    let fresh: Vec<_> = objects.iter().copied().filter(is_fresh).collect();
                    let may_repeat = fresh.is_empty() || self.chance(10);
                    self.object(if may_repeat { &objects } else { &fresh })?.into()
                }
                (ty, _) => self.plain(ty, self.constants, state)?,
            });
        }
        Some(Call::new(event, arguments))
    }

    /// One of the objects, most often one in focus.
    pub fn object(&mut self, objects: &[ObjectId]) -> Option<ObjectId> {
        let near: Vec<_> = objects.iter().copied().filter(|object| self.focus.contains(object)).collect();
        if !near.is_empty() && self.chance(80) { self.one_of(&near) } else { self.one_of(objects) }
    }

    /// Plays the call, and draws what it leaves open.
    pub fn play(&mut self, state: &State, call: &Call) -> Trial {
        let stage = self.stage;
        self.constants = &stage.footprint(call.event).constants;
        stage.play(state, call, self)
    }

    /// A value that is no object. `constants` are those that it may be compared with.
    pub fn plain(&mut self, ty: &Type, constants: &[Value], state: &State) -> Option<Value> {
        let model = self.stage.model;
        let fits = |value: &&Value| state.admits(model, ty, value);
        if self.chance(if *ty == Type::String { 25 } else { 8 }) {
            let stored = state.objects().into_iter().flat_map(|object| state.attributes_of(object));
            let known: Vec<_> = stored.map(|(_, value)| value).chain(constants).filter(fits).collect();
            if let Some(value) = self.one_of(&known) {
                return Some(value.clone());
            }
        }
        Some(match ty {
            Type::Boolean => self.rng.bool().into(),
            Type::Enum(id) => Value::Enum(*id, self.one_of(&Vec::from_iter(0..model[*id].literals.len()))?),
            Type::String => format!("{}{}", self.rng.uppercase(), self.rng.u32(10..1000)).as_str().into(),
            Type::Integer => Value::integer(self.number(constants)),
            Type::Real => {
                // Quarters are exact in floating point too.
                Value::Number(BigRational::new(
                    (4 * self.number(constants) + self.rng.i64(0..4)).into(),
                    4.into(),
                ))
            }
            Type::Date => {
                let dates: Vec<_> =
                    constants.iter().filter(fits).filter_map(|date| magnitude(date)?.to_i32()).collect();
                let first = self.one_of(&dates).map_or(FIRST_DAY, |date| i64::from(date) - 20);
                Value::Date((first + self.rng.i64(1..40)).into())
            }
            _ => return None,
        })
    }

    fn number(&mut self, constants: &[Value]) -> i64 {
        let numbers = constants.iter().filter(|value| matches!(value, Value::Number(_)));
        let mut marks: Vec<_> =
            numbers.filter_map(|number| magnitude(number)?.to_integer().to_i32()).map(i64::from).collect();
        marks.retain(|mark| mark.abs() > 2);
        match self.rng.u32(..100) {
            ..45 if !marks.is_empty() => {
                let beyond = 2 * marks[marks.len() - 1];
                marks.extend([2, beyond]);
                marks.sort_unstable();
                let low = self.rng.u32(..marks.len() as u32 - 1) as usize;
                self.rng.i64(marks[low]..=marks[low + 1])
            }
            ..20 | 45..65 => self.rng.i64(2..10),
            20..45 | 65..85 => self.rng.i64(10..100),
            85..97 => self.rng.i64(100..1000),
            _ => self.rng.i64(-50..-1),
        }
    }

    /// The next call of a random run. Most commit; some are at a boundary, and some on an object in any state.
    pub fn next_call(&mut self, state: &State) -> Option<Call> {
        let (model, kind) = (self.stage.model, self.rng.u32(..100));
        let is_artifact = |class: &ClassId| model[*class].kind == ClassKind::Artifact;
        let artifacts: Vec<_> =
            model.class_ids().filter(is_artifact).flat_map(|class| state.members(class)).collect();
        if let Some(object) = self.one_of(&artifacts).filter(|_| kind < 15) {
            let is_about = |one: &&Transition| one.source.is_some() && state.is_in(object, one.artifact);
            let events: Vec<_> = model.transitions.iter().filter(is_about).map(|one| one.event).collect();
            if let Some(call) = self.one_of(&events).and_then(|event| self.call_about(event, state, object)) {
                return Some(self.play(state, &call).call);
            }
        }
        let mut drawn = None;
        for _ in 0..if kind < 25 { 1 } else { DRAWS } {
            let call = self.event(state).and_then(|event| self.call(event, state))?;
            if drawn.insert(self.play(state, &call)).step().is_some() {
                break;
            }
        }
        let trial = drawn?;
        self.focus_on(&trial.call, trial.after());
        let nudges = if kind >= 80 { self.stage.nudges(&trial) } else { Vec::new() };
        Some(self.one_of(&nudges).unwrap_or(trial.call))
    }
}

impl Source for Dice<'_> {
    fn pick(&mut self, options: &[Next]) -> usize {
        self.rng.u32(..options.len() as u32) as usize
    }

    fn value(&mut self, _: Input, ty: &Type, objects: &[ObjectId], state: &State) -> Option<Value> {
        let Type::Class(class) = ty else { return self.plain(ty, self.constants, state) };
        // A result may be any object, also one that the task creates.
        let may_fit = |object: &ObjectId| state.is_in(*object, *class) || !state.exists(*object);
        let fitting: Vec<_> = objects.iter().copied().filter(may_fit).collect();
        self.object(&fitting).or_else(|| self.one_of(objects)).map(Value::from)
    }

    fn retries(&mut self) -> usize {
        if self.chance(15) { 0 } else { DRAWS }
    }
}

impl Stage<'_> {
    /// The calls that differ from the trial's in one number or date, which puts a comparison on its boundary or
    /// next to it.
    pub fn nudges(&self, trial: &Trial) -> Vec<Call> {
        let measure = |trial: &Trial| distances(&readings(self.model, trial.visits(self)));
        let (base, mut nudges) = (measure(trial), Vec::new());
        for (position, (value, ty)) in trial.call.values().zip(trial.call.types(self.model)).enumerate() {
            let with = |shift: &BigRational| {
                let mut call = trial.call.clone();
                *call.values_mut().nth(position)? = shifted(value, ty, shift)?;
                Some(call)
            };
            let probe =
                with(&BigRational::from_integer(1.into())).filter(|_| is_measured(ty) && !base.is_empty());
            let Some(probe) = probe else { continue };
            let probed = measure(&self.play(&trial.before, &probe, &mut Plain::default()));
            let pairs = base.iter().filter_map(|(key, from)| Some((from, probed.get(key)?)));
            let shifts = pairs.filter_map(|(from, to)| secant(1, from, to)).flat_map(around);
            nudges.extend(shifts.collect::<BTreeSet<_>>().iter().filter_map(with));
        }
        nudges.retain(|call| *call != trial.call);
        nudges
    }
}
