//! The changes that are made to a seed in the hope that its last call then shows a target.

use bauml_lang::model::{AttributeId, ClassId, ClassKind, EventId, Goal, Slot, TransitionId};
use bauml_lang::source::Span;
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::Signed;

use super::{Explorer, Path, Seed};
use crate::interpret::scenario::ObjectId;
use crate::suite::play::readings::{around, distances, is_measured, readings, secant, shifted};
use crate::suite::play::{Call, Place, Trial};
use crate::suite::targets::{Aim, Target};

/// The numbers of a run that are tried as the one that moves a comparison.
const PROBES: usize = 8;

/// Where a number or date enters a run.
#[derive(Clone, Copy)]
enum Origin {
    Start(ObjectId, AttributeId),
    /// The value at this position of the call at that one.
    Call {
        call: usize,
        value: usize,
    },
}

impl Explorer<'_, '_> {
    pub(super) fn aim_at(&mut self, target: &Target) -> Option<()> {
        let event = self.dice.one_of(&target.events)?;
        if let Aim::LaxState(state, transition) = target.aim
            && self.judge.stage.model[transition].guard.is_some()
            && self.dice.chance(70)
        {
            return self.detour(state, transition);
        }
        if let Some(state) = target.aim.state() {
            return self.try_in(state, event);
        }
        if let Aim::Check(check) = target.aim
            && let Goal::Transition(id) = check.goal
            && let Some(source) = self.judge.stage.model[id].source
            && self.dice.chance(50)
        {
            let (seed, object) = self.dice.one_of(self.by_class.get(&source)?)?;
            let mut path = self.seeds[seed].end();
            self.dice.focus_around([object].into(), path.state());
            return self.pursue_again(&mut path, event, Some(object));
        }
        let (seeds, site) = match &target.aim {
            Aim::Fault(fault, places) => {
                (self.by_place.get(&self.dice.one_of(places)?), Some(fault.part.span))
            }
            _ => (self.by_event.get(&event), None),
        };
        let seeds = seeds.cloned().unwrap_or_default();
        // What stops an event may be the starting data, which all its seeds so far may share.
        if seeds.iter().all(|&seed| self.seeds[seed].step.is_none())
            && (seeds.is_empty() || self.dice.chance(50))
        {
            let mut path = if self.dice.chance(50) { self.fresh_start() } else { self.old_start() }?;
            return self.pursue(&mut path, event, None);
        }
        let prefers_commit = self.dice.chance(60);
        let seed = self.choose(&seeds, prefers_commit)?;
        let (path, call) = (self.seeds[seed].path.clone(), self.seeds[seed].call.clone());
        self.dice.focus_on(&call, path.state());
        match self.dice.rng.u32(..100) {
            ..25 => self.steer(&path, &call, site).or_else(|| self.insert(&path, &call)),
            25..55 => self.insert(&path, &call),
            55..70 => self.pursue_again(&mut self.seeds[seed].end(), call.event, None),
            70..85 => self.repeat(&path, &call),
            _ => self.restart(&path, &call).or_else(|| self.insert(&path, &call)),
        }
    }

    /// Tries the event on an object in the state, at once or after a few other events.
    fn try_in(&mut self, state: ClassId, event: EventId) -> Option<()> {
        let (seed, object) = self.dice.one_of(self.by_class.get(&state)?)?;
        let mut path = self.seeds[seed].end();
        if self.dice.chance(30) {
            self.dice.focus_on(&self.seeds[seed].call, path.state());
            let events: Vec<_> =
                self.judge.stage.model.event_ids().filter(|&other| self.feeds(other, event)).collect();
            let feeder = self.dice.one_of(&events)?;
            self.pursue(&mut path, feeder, None);
        }
        for _ in 0..2 {
            let call = self.dice.call_about(event, path.state(), object)?;
            self.attempt(&path, &call);
        }
        Some(())
    }

    /// Takes a run that is about to take the transition, so that its guard holds, and leads the subject to the
    /// state first.
    fn detour(&mut self, state: ClassId, transition: TransitionId) -> Option<()> {
        let subject = |seed: &Seed| {
            let taken = &seed.step.as_ref()?.1.transitions;
            taken.iter().find(|(_, id)| *id == transition).map(|&(object, _)| object)
        };
        let mut seeds = self.by_place.get(&Place::Guard(transition))?.clone();
        seeds.retain(|&seed| subject(&self.seeds[seed]).is_some());
        let seed = &self.seeds[self.dice.one_of(&seeds)?];
        let (object, call) = (subject(seed)?, seed.call.clone());
        let mut path = if self.dice.chance(70) { seed.path.clone() } else { seed.end() };
        self.lead(&mut path, object, state)?;
        self.attempt(&path, &call.repeated());
        Some(())
    }

    /// Some rules turn on how often an event has happened.
    fn pursue_again(&mut self, path: &mut Path, event: EventId, about: Option<ObjectId>) -> Option<()> {
        (0..self.dice.rng.u32(1..=3)).try_for_each(|_| self.pursue(path, event, about))
    }

    /// Makes the call again at the end of the path, then with each of its objects swapped, and with all new
    /// arguments.
    fn finish(&mut self, path: &Path, call: &Call) -> Option<()> {
        let trial = self.attempt(path, call);
        // A wrong operand in a condition shows most surely at the boundary.
        if self.dice.chance(50) {
            self.judge.stage.nudges(&trial).iter().take(PROBES).for_each(|call| _ = self.attempt(path, call));
        }
        self.dice.focus_on(call, path.state());
        let types = trial.call.types(self.judge.stage.model);
        for (position, class) in types.into_iter().enumerate().filter_map(|(at, ty)| Some((at, ty.class()?)))
        {
            let mut swapped = trial.call.clone();
            *swapped.values_mut().nth(position)? =
                self.dice.one_of(&path.state().members(class).collect::<Vec<_>>())?.into();
            if swapped != trial.call {
                self.attempt(path, &swapped);
            }
        }
        let other = self.dice.call(call.event, path.state())?;
        self.attempt(path, &other);
        Some(())
    }

    /// Puts a few events in, most often just before the call: random ones, or one that changes what it reads.
    fn insert(&mut self, path: &Path, call: &Call) -> Option<()> {
        let length = path.steps.len();
        let at = if self.dice.chance(50) { length } else { self.dice.rng.u32(..=length as u32) as usize };
        let (model, mut longer) = (self.judge.stage.model, path.prefix(at));
        let feeders: Vec<_> = model.event_ids().filter(|&event| self.feeds(event, call.event)).collect();
        match self.dice.one_of(&feeders).filter(|_| self.dice.chance(70)) {
            Some(feeder) => self.pursue(&mut longer, feeder, None)?,
            None => longer = self.walk(longer, 3),
        }
        let path = self.rerun(longer, &path.calls()[at..]);
        self.finish(&path, call)
    }

    /// Makes a stretch of the run happen twice, which raises counters and gives objects a sibling.
    fn repeat(&mut self, path: &Path, call: &Call) -> Option<()> {
        let calls = [path.calls(), vec![call.clone()]].concat();
        let end = if self.dice.chance(40) {
            calls.len()
        } else {
            self.dice.rng.u32(1..=calls.len() as u32) as usize
        };
        let start = end.saturating_sub(self.dice.rng.u32(1..=4) as usize);
        let mut again: Vec<_> = calls[start..end].iter().map(Call::repeated).collect();
        if self.dice.chance(50) {
            again.iter_mut().for_each(|call| self.redraw_values(call, path));
        }
        let longer = [&calls[start..end], &again, &calls[end..]].concat();
        let (last, between) = longer.split_last()?;
        let path = self.rerun(path.prefix(start), between);
        self.finish(&path, last)
    }

    fn redraw_values(&mut self, call: &mut Call, path: &Path) {
        let stage = self.judge.stage;
        let (types, constants) = (call.types(stage.model), &stage.footprint(call.event).constants);
        for (value, ty) in call.values_mut().zip(types) {
            self.dice.plain(ty, constants, path.state()).into_iter().for_each(|drawn| *value = drawn);
        }
    }

    /// Changes something that the call reads in the starting data, or the values of an earlier call.
    fn restart(&mut self, path: &Path, call: &Call) -> Option<()> {
        let (stage, mut calls) = (self.judge.stage, path.calls());
        let (model, reads) = (stage.model, &stage.footprint(call.event).reads);
        let is_given = |slot: &Slot| match *slot {
            Slot::Class(class) => !model[class].starts_empty,
            Slot::Attribute(attribute) => !model[model[attribute].owner].starts_empty,
            Slot::Association(association) => !model[association].starts_empty,
            Slot::Variable(_) => false,
        };
        let given: Vec<_> = reads.iter().copied().filter(is_given).collect();
        let path = if given.is_empty() || self.dice.chance(30) {
            let at = self.dice.one_of(&self.feeders(&calls, call))?;
            self.redraw_values(&mut calls[at], path);
            self.rerun(path.prefix(at), &calls[at..])
        } else {
            let mut initial = path.initial.clone();
            for _ in 0..self.dice.rng.u32(1..=3) {
                let slot = self.dice.one_of(&given)?;
                initial = self.data.vary(&initial, slot, &mut self.dice).unwrap_or(initial);
            }
            self.rerun(Path { initial, steps: Vec::new() }, &calls)
        };
        self.finish(&path, call)
    }

    /// The positions of the calls that may write what the last one reads.
    fn feeders(&self, calls: &[Call], last: &Call) -> Vec<usize> {
        (0..calls.len()).filter(|&at| self.feeds(calls[at].event, last.event)).collect()
    }

    /// A change of the lifecycle's state does not count, since nearly every event makes one.
    pub(super) fn feeds(&self, writer: EventId, reader: EventId) -> bool {
        let stage = self.judge.stage;
        let mut shared = stage.footprint(writer).writes.intersection(&stage.footprint(reader).reads);
        shared.any(|slot| !matches!(slot, Slot::Class(class) if matches!(stage.model[*class].kind, ClassKind::State(_))))
    }

    /// Takes one comparison of the call to its boundary and to both sides, by changing one number of the run. It
    /// prefers the comparison at `site`.
    fn steer(&mut self, path: &Path, call: &Call, site: Option<Span>) -> Option<()> {
        let stage = self.judge.stage;
        let measure = |trial: &Trial| distances(&readings(stage.model, trial.visits(stage)));
        let base = measure(&self.dice.play(path.state(), call));
        let overlaps = |own: Span| {
            site.is_some_and(|site| site.file == own.file && site.start < own.end && own.start < site.end)
        };
        let (near, others): (Vec<_>, Vec<_>) = base.iter().partition(|((own, _), _)| overlaps(*own));
        let is_near = !near.is_empty() && self.dice.chance(75);
        let (key, from) = self.dice.one_of(if is_near { &near } else { &others })?;

        let calls = [path.calls(), vec![call.clone()]].concat();
        for origin in self.origins(path, &calls).into_iter().take(PROBES) {
            let mut probe = |step: i64| {
                let (path, call) =
                    self.shift(path, &calls, origin, &BigRational::from_integer(step.into()))?;
                Some((step, measure(&self.dice.play(path.state(), &call)).remove(key)?))
            };
            let Some((step, to)) = probe(1).or_else(|| probe(-1)).filter(|(_, to)| to != from) else {
                continue;
            };
            let root = secant(step, from, &to)?;
            let beyond = &root + root.signum() * BigInt::from(self.dice.rng.u32(2..20));
            for shift in around(root).into_iter().chain([beyond]) {
                if let Some((path, call)) = self.shift(path, &calls, origin, &shift) {
                    self.attempt(&path, &call);
                }
            }
            return Some(());
        }
        None
    }

    /// The numbers that may bear on the last call, in random order.
    fn origins(&mut self, path: &Path, calls: &[Call]) -> Vec<Origin> {
        let (stage, mut origins) = (self.judge.stage, Vec::new());
        let Some((last, earlier)) = calls.split_last() else { return origins };
        for call in self.feeders(earlier, last).into_iter().chain([earlier.len()]) {
            let measured =
                calls[call].types(stage.model).into_iter().enumerate().filter(|(_, ty)| is_measured(ty));
            origins.extend(measured.map(|(value, _)| Origin::Call { call, value }));
        }
        let reads = &stage.footprint(last.event).reads;
        for object in path.initial.objects() {
            let is_read =
                |id: &AttributeId| is_measured(&stage.model[*id].ty) && reads.contains(&Slot::Attribute(*id));
            let read = path.initial.attributes_of(object).map(|(id, _)| id).filter(is_read);
            origins.extend(read.map(|attribute| Origin::Start(object, attribute)));
        }
        self.dice.rng.shuffle(&mut origins);
        origins
    }

    /// The run up to its last call, and that call, after one number has changed.
    fn shift(
        &mut self,
        path: &Path,
        calls: &[Call],
        origin: Origin,
        amount: &BigRational,
    ) -> Option<(Path, Call)> {
        let (stage, mut calls) = (self.judge.stage, calls.to_vec());
        let start = match origin {
            Origin::Start(object, attribute) => {
                let mut initial = path.initial.clone();
                initial.set(
                    object,
                    attribute,
                    shifted(initial.attribute(object, attribute), &stage.model[attribute].ty, amount)?,
                );
                stage.is_start(&initial).then_some(Path { initial, steps: Vec::new() })?
            }
            Origin::Call { call, value } => {
                let ty = *calls[call].types(stage.model).get(value)?;
                let number = calls[call].values_mut().nth(value)?;
                *number = shifted(number, ty, amount)?;
                path.prefix(call)
            }
        };
        let (last, kept) = (calls.pop()?, start.steps.len());
        Some((self.rerun(start, &calls[kept..]), last))
    }
}
