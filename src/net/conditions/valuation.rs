//! Concrete values that drive a run.
//!
//! A backward pass finds, for each update, the values from which the rest of the run can happen. A forward pass picks
//! one point in each. An element that does not declare its writes keeps every value that it can, so what it does write
//! is what the run needs. Each pick is then checked on the update's own formula, which shares no code with the sets.

use std::sync::Arc;

use bauml_lang::print;
use bauml_lang::workflow::{
    Basis, Operand, Order, Shape, Slot, SlotId, Sort, Test, Transition, TransitionId, Update, decode,
    typed_by,
};
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};

use super::relations::{slot, variable};
use super::{Found, Values};
use crate::net::Stop;
use crate::runtime::Fault;
use crate::solver::datalog::Number;
use crate::solver::sets::{Affine, Set};

/// The name of a variable, and its value as the user would write it.
pub type Reading = (String, String);

const NOT_NULL: &str = "any value but null";

/// What one step of a run reads and writes.
#[derive(Default)]
pub struct Effect {
    pub reads: Vec<Reading>,
    pub writes: Vec<Reading>,
    /// Those of `writes` that the file does not declare.
    pub undeclared: Vec<Reading>,
}

pub struct Valuation {
    /// One for each step of the run.
    pub effects: Vec<Effect>,
    first: Vec<Number>,
    /// The writes of each step.
    changes: Vec<Vec<(SlotId, Number)>>,
    last: Vec<Number>,
}

fn holds(test: &Test, value: impl Fn(Operand) -> BigRational) -> bool {
    test.fold(&mut |shape: Shape<bool>| match shape {
        Shape::Compare(sum, order) => {
            let total = sum
                .terms
                .iter()
                .fold(sum.constant.clone(), |total, (operand, factor)| total + factor * value(*operand));
            (order != Order::Equal && total.is_negative()) || (order != Order::Less && total.is_zero())
        }
        Shape::Not(holds) => !holds,
        Shape::All(parts) => parts.into_iter().all(|holds| holds),
    })
}

fn word(slot: &Slot, number: &Number) -> String {
    let rational = number.to_rational();
    let plain =
        || print::decimal(&rational).filter(|_| !number.is_integer()).unwrap_or_else(|| rational.to_string());
    match &slot.sort {
        Sort::Boolean => number.is_positive().to_string(),
        Sort::Null => if number.is_positive() { "null" } else { NOT_NULL }.to_owned(),
        Sort::Text => decode(&rational).map_or("any other text".to_owned(), |text| format!("{text:?}")),
        Sort::Enum(literals) => {
            rational.to_usize().and_then(|at| literals.get(at).cloned()).unwrap_or_else(plain)
        }
        Sort::Integer | Sort::Real => plain(),
    }
}

impl Values<'_> {
    /// These slots in words. A variable's flags for null and for its type show only where they say something that its
    /// value does not.
    fn readings(&self, ids: impl IntoIterator<Item = SlotId>, state: &[Number]) -> Vec<Reading> {
        let mut by_name = indexmap::IndexMap::<_, Vec<_>>::new();
        let mut types = ahash::AHashMap::new();
        for (id, slot) in
            ids.into_iter().map(|id| (id, &self.game.net.slots[id])).filter(|(_, slot)| !slot.name.is_empty())
        {
            let Some((name, sort)) = typed_by(&slot.name) else {
                by_name.entry(&slot.name[..]).or_default().push((slot, &state[id]));
                continue;
            };
            by_name.entry(name).or_default();
            let known = types.entry(name).or_insert(Sort::Real);
            if state[id].is_positive() && *known != Sort::Text {
                *known = sort;
            }
        }
        let mut readings = Vec::new();
        for (name, mut uses) in by_name {
            let is_null = uses.iter().any(|(slot, number)| slot.sort == Sort::Null && number.is_positive());
            let has_value = !is_null && uses.iter().any(|(slot, _)| slot.sort != Sort::Null);
            uses.retain(|(slot, _)| (slot.sort != Sort::Null) == has_value);
            if let Some(sort) = types.get(name).filter(|_| !is_null) {
                uses.retain(|(slot, _)| {
                    slot.sort == *sort || (slot.sort == Sort::Integer && *sort == Sort::Real)
                });
                let any = match sort {
                    Sort::Text => "a text",
                    Sort::Boolean => "a Boolean",
                    _ => "a number",
                };
                readings.extend(uses.is_empty().then(|| (name.to_owned(), any.to_owned())));
            }
            readings.extend(uses.into_iter().map(|(slot, number)| (name.to_owned(), word(slot, number))));
        }
        readings.dedup();
        readings
    }

    /// The values with which a step fires, in some state.
    pub(super) fn example(&self, step: &Transition) -> Result<Vec<Reading>, Stop> {
        let net = self.game.net;
        let (mut set, mut state) = (self.domain()?, vec![Number::ZERO; net.slots.len()]);
        let tests = step.updates.iter().filter(|update| update.writes.is_empty());
        for update in tests.clone() {
            set = self.through(update, set, true)?;
        }
        // A code says more than null does.
        for flag in (0..state.len()).filter(|&id| net.slots[id].sort == Sort::Null) {
            let rest = self.sets().given(set, variable(Operand::Old(flag)), &Number::ZERO)?;
            set = if rest == Set::NONE { set } else { rest };
        }
        let point = self.sets().point(set, |_| Number::ZERO)?;
        let named: Vec<_> = point.iter().map(|(at, _)| slot(*at).0).collect();
        point.into_iter().for_each(|(at, number)| state[slot(at).0] = number);
        Ok(self
            .readings(tests.flat_map(|update| update.test.reads()).filter(|id| named.contains(id)), &state))
    }

    /// The slots that an update must write if the run is to go on from `later`, and the values before it. `earlier` are
    /// those that the run can have there.
    fn needed_writes(
        &self,
        update: &Arc<Update>,
        earlier: Set,
        later: Set,
    ) -> Result<(Vec<SlotId>, Set), Stop> {
        if update.basis != Basis::Undeclared || update.test.as_constant() != Some(true) {
            return Ok((update.writes.clone(), self.through(update, later, false)?));
        } else if self.and(earlier, later)? != Set::NONE {
            return Ok((Vec::new(), later));
        }
        let mut writes: Vec<_> = self.sets().support(later).into_iter().map(|at| slot(at).0).collect();
        writes.retain(|id| update.writes.binary_search(id).is_ok());
        for id in writes.clone() {
            let fewer: Vec<_> = writes.iter().copied().filter(|&other| other != id).collect();
            if self.and(earlier, self.preimage(Set::ALL, &fewer, later)?)? != Set::NONE {
                writes = fewer;
            }
        }
        let before = self.preimage(Set::ALL, &writes, later)?;
        Ok((writes, before))
    }

    /// The values before each update of a run, if all stay within `allowed`. `None` if none can.
    fn forwards(&self, found: &Found, allowed: Set) -> Result<Option<Vec<Set>>, Stop> {
        let (mut set, mut earlier) = (self.and(self.initial()?, allowed)?, Vec::new());
        for (position, &id) in found.run.iter().enumerate() {
            set = self.bounded(found, position, set)?;
            for update in &self.step(id).updates {
                earlier.push(set);
                set = self.and(self.through(update, set, true)?, allowed)?;
            }
        }
        Ok((self.bounded(found, found.run.len(), set)? != Set::NONE).then_some(earlier))
    }

    /// The part of a set that a run allows after so many steps.
    pub(super) fn bounded(&self, found: &Found, position: usize, set: Set) -> Result<Set, Stop> {
        let later = &found.within[found.within.partition_point(|within| within.0 < position)..];
        later
            .iter()
            .take_while(|within| within.0 == position)
            .try_fold(set, |set, within| self.and(set, within.1))
    }

    /// The values in which no variable is null, as far as the run can do without. A flaw is more convincing with those.
    fn without_nulls(&self, found: &Found) -> Result<Set, Stop> {
        let flags = self.game.net.slots.iter().enumerate().filter(|(_, slot)| slot.sort == Sort::Null);
        let unset =
            flags.map(|(id, _)| self.sets().below(&Affine::variable(variable(Operand::Old(id))), true));
        let unset = unset.collect::<Result<Vec<_>, _>>()?;
        let none = unset.iter().rev().try_fold(Set::ALL, |all, &one| self.and(all, one))?;
        if self.forwards(found, none)?.is_some() {
            return Ok(none);
        }
        unset.into_iter().try_fold(Set::ALL, |allowed, one| {
            let fewer = self.and(allowed, one)?;
            Ok(if self.forwards(found, fewer)?.is_some() { fewer } else { allowed })
        })
    }

    pub fn valuation(&self, found: &Found) -> Result<Valuation, Stop> {
        let (slots, run, fault) = (&self.game.net.slots, &found.run, Stop::Fault(Fault::Replay));
        let allowed = self.without_nulls(found)?;
        let mut earlier = self.forwards(found, allowed)?.ok_or(fault)?;
        let bound = |position, set| self.bounded(found, position, self.and(set, allowed)?);
        let (mut set, mut plan) = (bound(run.len(), Set::ALL)?, Vec::new());
        for (position, &id) in run.iter().enumerate().rev() {
            for update in self.step(id).updates.iter().rev() {
                let (writes, before) = self.needed_writes(update, earlier.pop().ok_or(fault)?, set)?;
                plan.push((writes, std::mem::replace(&mut set, self.and(before, allowed)?)));
            }
            set = bound(position, set)?;
        }
        let start = Some(self.and(set, self.initial()?)?).filter(|&start| start != Set::NONE).ok_or(fault)?;
        let mut state = vec![Number::ZERO; slots.len()];
        self.sets()
            .point(start, |_| Number::ZERO)?
            .into_iter()
            .for_each(|(at, number)| state[slot(at).0] = number);
        let starts = |(id, slot): (usize, &Slot)| {
            holds(&slot.may_start_as(Operand::Old(id)), |_| state[id].to_rational())
        };
        slots.iter().enumerate().all(starts).then_some(()).ok_or(fault)?;

        let mut valuation =
            Valuation { effects: Vec::new(), first: state.clone(), changes: Vec::new(), last: state };
        for &id in run {
            let (mut effect, mut changes) = (Effect::default(), Vec::new());
            for update in &self.step(id).updates {
                let (writes, later) = plan.pop().ok_or(fault)?;
                let state = &mut valuation.last;
                effect.reads.extend(self.readings(update.test.reads(), state));
                changes.extend(self.apply(update, &writes, later, state)?);
                let mut written =
                    if update.basis == Basis::Unseen { Vec::new() } else { self.readings(writes, state) };
                if update.basis == Basis::Undeclared {
                    effect.undeclared.extend(written.iter().cloned());
                }
                effect.writes.append(&mut written);
            }
            let mut seen = ahash::AHashSet::new();
            let valued: ahash::AHashSet<_> = effect
                .reads
                .iter()
                .filter(|reading| reading.1 != NOT_NULL)
                .map(|reading| reading.0.clone())
                .collect();
            effect.reads.retain(|reading| {
                (reading.1 != NOT_NULL || !valued.contains(&reading.0)) && seen.insert(reading.clone())
            });
            valuation.effects.push(effect);
            valuation.changes.push(changes);
        }
        Ok(valuation)
    }

    /// Changes the state by an update, so that it lies in `later`. Returns the new values.
    fn apply(
        &self,
        update: &Arc<Update>,
        writes: &[SlotId],
        later: Set,
        state: &mut [Number],
    ) -> Result<Vec<(SlotId, Number)>, Stop> {
        let (relation, primed) = (self.relation(update)?, self.primed(later, writes)?);
        let known = |at| (!slot(at).1).then(|| Affine::from(state[slot(at).0].clone()));
        let mut sets = self.sets();
        let (relation, primed) = (sets.substitute(relation, &known)?, sets.substitute(primed, &known)?);
        let news = Some(sets.and(relation, primed)?)
            .filter(|&news| news != Set::NONE)
            .ok_or(Stop::Fault(Fault::Replay))?;
        let changes: Vec<_> = sets
            .point(news, |at| state[slot(at).0].clone())?
            .into_iter()
            .map(|(at, new)| (slot(at).0, new))
            .collect();
        let value = |operand| match operand {
            Operand::New(id) if let Ok(at) = changes.binary_search_by_key(&id, |change| change.0) => {
                changes[at].1.to_rational()
            }
            Operand::Old(id) | Operand::New(id) => state[id].to_rational(),
        };
        holds(&update.test, value).then_some(()).ok_or(Stop::Fault(Fault::Replay))?;
        changes.iter().for_each(|(id, new)| state[*id] = new.clone());
        Ok(changes)
    }
}

impl Valuation {
    /// Whether the values that matter at the end of the run are those that it had after `start` steps.
    pub(super) fn repeats_from(
        &self,
        values: &Values,
        run: &[TransitionId],
        start: usize,
    ) -> Result<bool, Stop> {
        let mut state = self.first.clone();
        self.changes[..start].iter().flatten().for_each(|(id, new)| state[*id] = new.clone());
        Ok(values.live(&values.game.replay(run)?).ones().all(|id| state[id] == self.last[id]))
    }

    /// What these steps would read at the end of the run.
    pub fn read_by(&self, values: &Values, steps: &[TransitionId]) -> Vec<Reading> {
        let none = fixedbitset::FixedBitSet::with_capacity(self.last.len());
        let read = steps
            .iter()
            .fold(none.clone(), |all, &id| &all | &values.live_before(values.step(id), none.clone()));
        values.readings(read.ones(), &self.last)
    }
}
