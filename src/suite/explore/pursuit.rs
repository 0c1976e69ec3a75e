//! Backward chaining along the lifecycles: to make an event happen, first make the objects that it needs and take
//! them to the right states. A random walk would rarely do the five or ten things in a row that this takes.

use std::collections::BTreeMap;

use bauml_lang::model::{ClassId, ClassKind, EventId, Slot, Tag, Transition};

use super::{Explorer, Path};
use crate::interpret::scenario::ObjectId;
use crate::runtime::ambient;
use crate::runtime::tuning::Threshold;

/// The calls that are drawn for one event, and the most that are then tried at its boundaries.
const DRAWS: usize = 3;

impl Explorer<'_, '_> {
    /// Extends the path towards the event, and with it if it can. It prefers the objects in focus.
    pub(super) fn pursue(&mut self, path: &mut Path, event: EventId, about: Option<ObjectId>) -> Option<()> {
        self.fuel = Threshold::SuitePursuit.get();
        self.achieve(path, event, about)
    }

    /// Extends the path until the object is in the state, if it can.
    pub(super) fn lead(&mut self, path: &mut Path, object: ObjectId, state: ClassId) -> Option<ObjectId> {
        self.fuel = Threshold::SuitePursuit.get();
        self.supply(path, &[state], Some(object))
    }

    fn achieve(&mut self, path: &mut Path, event: EventId, mut about: Option<ObjectId>) -> Option<()> {
        self.fuel = self.fuel.checked_sub(1).filter(|_| ambient::check().is_ok())?;
        let (model, mut given) = (self.judge.stage.model, about);
        for classes in self.dice.accepted(event).to_vec() {
            let is_given =
                given.take_if(|object| classes.iter().any(|&class| path.state().is_in(*object, class)));
            if is_given.is_none() && classes.iter().any(|&class| model[class].starts_empty) {
                let object = self.supply(path, &classes, None)?;
                // An object that the event does not take was only there to say where to look.
                about = if about.is_none() || given.is_some() { Some(object) } else { about };
            }
        }
        if self.fire(path, event, about).is_some() {
            return Some(());
        }
        let feeders: Vec<_> =
            model.event_ids().filter(|&other| other != event && self.feeds(other, event)).collect();
        let feeder = self.dice.one_of(&feeders)?;
        self.achieve(path, feeder, None)?;
        self.fire(path, event, about)
    }

    /// An object in one of the classes. Unless one is `wanted`, it is now and then a new one.
    fn supply(&mut self, path: &mut Path, classes: &[ClassId], wanted: Option<ObjectId>) -> Option<ObjectId> {
        let (stage, model, class) = (self.judge.stage, self.judge.stage.model, self.dice.one_of(classes)?);
        let ClassKind::State(artifact) = model[class].kind else {
            if path.state().members(class).next().is_none() || self.dice.chance(15) {
                let makes_one =
                    |event: &EventId| stage.footprint(*event).writes.contains(&Slot::Class(class));
                let maker = self.dice.one_of(&model.event_ids().filter(makes_one).collect::<Vec<_>>())?;
                self.achieve(path, maker, None);
            }
            return self.dice.object(&path.state().members(class).collect::<Vec<_>>());
        };
        let transitions: Vec<_> = model.transitions.iter().filter(|one| one.artifact == artifact).collect();
        let distances = distances(&transitions, classes);
        let place = |path: &Path, object: Option<ObjectId>| {
            object.and_then(|object| path.state().lifecycle_state(model, object, artifact))
        };
        let can_arrive = |object: &ObjectId| distances.contains_key(&place(path, Some(*object)));
        let mut object =
            self.dice.object(&path.state().members(artifact).filter(can_arrive).collect::<Vec<_>>());
        object = wanted.or(object.filter(|_| !self.dice.chance(10)));
        loop {
            let here = place(path, object);
            let distance = *distances.get(&here)?;
            if distance == 0 {
                return object;
            }
            let leads_on = |one: &&Transition| {
                one.source == here
                    && one.target.is_some()
                    && distances.get(&one.target) == Some(&(distance - 1))
            };
            let next = self.dice.one_of(&transitions.iter().copied().filter(leads_on).collect::<Vec<_>>())?;
            if let Some(object) = object {
                self.dice.focus_around([object].into(), path.state());
            }
            self.achieve(path, next.event, object)?;
            object = object.or_else(|| path.state().members(artifact).last());
        }
    }

    /// Adds the event to the path if some call of it commits. One that ends in `fail` tends to lead nowhere.
    fn fire(&mut self, path: &mut Path, event: EventId, about: Option<ObjectId>) -> Option<()> {
        let (mut calls, mut committed) = (Vec::new(), None);
        for draw in 0..2 * DRAWS {
            let call = match about {
                _ if draw >= DRAWS => calls.pop(),
                Some(object) => self.dice.call_about(event, path.state(), object),
                None => self.dice.call(event, path.state()),
            };
            let Some(call) = call else { break };
            let trial = self.attempt(path, &call);
            let tag = trial.step().map(|step| step.tag);
            let is_fixed = trial.picks.is_empty()
                && trial.call.values().all(|value| Some(value.as_object()) == about.map(Some));
            if draw + 1 == DRAWS && tag != Some(Tag::Success) {
                calls = self.judge.stage.nudges(&trial);
                self.dice.rng.shuffle(&mut calls);
            }
            committed = Some(trial).filter(|_| tag.is_some()).or(committed);
            if is_fixed || tag == Some(Tag::Success) || (tag.is_some() && self.dice.chance(30)) {
                break;
            }
        }
        let trial = committed?;
        self.dice.focus_on(&trial.call, trial.after());
        *path = path.clone().then(&trial);
        Some(())
    }
}

/// The fewest transitions from each state to one of `ends`. `None` is `initial`.
fn distances(transitions: &[&Transition], ends: &[ClassId]) -> BTreeMap<Option<ClassId>, usize> {
    let mut distances: BTreeMap<_, _> = ends.iter().map(|&end| (Some(end), 0)).collect();
    for distance in 0.. {
        let arrives =
            |one: &&&Transition| one.target.is_some() && distances.get(&one.target) == Some(&distance);
        let sources: Vec<_> = transitions.iter().filter(arrives).map(|one| one.source).collect();
        if sources.is_empty() {
            break;
        }
        sources.into_iter().for_each(|source| _ = distances.entry(source).or_insert(distance + 1));
    }
    distances
}
