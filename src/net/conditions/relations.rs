//! What each step does to a set of values: its image, and its preimage.
//!
//! Slot `s` is the variable `2s` of the sets, and its new value in an update is `2s + 1`. A slot that no run will read
//! before it is written again is *dead*, and is left out of the sets, which keeps them few and small.

use std::cell::{OnceCell, RefCell, RefMut};
use std::sync::Arc;

use ahash::AHashMap;
use bauml_lang::workflow::{
    Linear, Operand, Order, Shape, Slot, SlotId, Test, Transition, TransitionId, Update,
};
use fixedbitset::FixedBitSet;
use num_rational::BigRational;

use super::unless_inconclusive;
use crate::net::game::Game;
use crate::net::{Budget, Stop};
use crate::solver::datalog::Number;
use crate::solver::sets::{Affine, Set, Sets, Thresholds, Variable};

pub fn variable(operand: Operand) -> Variable {
    match operand {
        Operand::Old(slot) => 2 * slot,
        Operand::New(slot) => 2 * slot + 1,
    }
}

/// The slot of a variable, and whether it is the new value.
pub fn slot(variable: Variable) -> (SlotId, bool) {
    (variable / 2, variable % 2 == 1)
}

/// An update by its address, which steps share.
type UpdateId = *const Update;

/// The sets of values of one net.
pub struct Values<'g> {
    pub game: &'g Game<'g>,
    sets: RefCell<Sets>,
    relations: RefCell<AHashMap<UpdateId, Set>>,
    /// Images, with `true`, and preimages.
    images: RefCell<AHashMap<(UpdateId, Set, bool), Set>>,
    projections: RefCell<AHashMap<(Set, FixedBitSet), Set>>,
    /// For each place, the slots that may be read on the way of a token there. The last entry is for any marking.
    live: OnceCell<Vec<FixedBitSet>>,
}

impl<'g> Values<'g> {
    /// `None` if no step depends on a value.
    pub fn new(game: &'g Game<'g>, budget: &Budget) -> Option<Self> {
        let mut updates = game.net.transitions.iter().chain(&game.net.excuses).flat_map(|step| &step.updates);
        updates.any(|update| update.test.as_constant() != Some(true)).then(|| {
            // One more variable, a rational, is spare.
            let is_whole =
                game.net.slots.iter().flat_map(|slot| [slot.is_whole(); 2]).chain([false]).collect();
            let (relations, images, projections, live) = Default::default();
            Self {
                game,
                sets: RefCell::new(Sets::new(is_whole, budget.clone())),
                relations,
                images,
                projections,
                live,
            }
        })
    }

    /// Lets this budget pay for the work from now on.
    pub fn charge(&self, budget: &Budget) {
        self.sets().budget = budget.clone();
    }

    pub(super) fn sets(&self) -> RefMut<'_, Sets> {
        self.sets.borrow_mut()
    }

    pub(super) fn spare_variable(&self) -> Variable {
        2 * self.game.net.slots.len()
    }

    pub(super) fn and(&self, one: Set, other: Set) -> Result<Set, Stop> {
        self.sets().and(one, other)
    }

    pub(super) fn or(&self, one: Set, other: Set) -> Result<Set, Stop> {
        self.sets().or(one, other)
    }

    pub(super) fn minus(&self, one: Set, other: Set) -> Result<Set, Stop> {
        self.sets().minus(one, other)
    }

    fn comparison(&self, sum: &Linear, order: Order, variable: fn(Operand) -> Variable) -> Result<Set, Stop> {
        let add = |term: Affine, (operand, factor): &(Operand, BigRational)| {
            term.plus(&factor.clone().into(), &Affine::variable(variable(*operand)))
        };
        let term = sum.terms.iter().fold(Number::from(sum.constant.clone()).into(), add);
        match order {
            Order::Equal => self.sets().zero(&term),
            _ => self.sets().below(&term, order == Order::AtMost),
        }
    }

    fn set_of(&self, test: &Test) -> Result<Set, Stop> {
        test.fold(&mut |shape: Shape<Result<Set, Stop>>| match shape {
            Shape::Compare(sum, order) => self.comparison(&sum, order, variable),
            Shape::Not(inner) => self.minus(Set::ALL, inner?),
            Shape::All(parts) => self.intersection(&parts),
        })
    }

    /// In halves, since one part after another would rebuild a long diagram each time.
    fn intersection(&self, parts: &[Result<Set, Stop>]) -> Result<Set, Stop> {
        match parts {
            [] => Ok(Set::ALL),
            [only] => *only,
            _ => self.and(
                self.intersection(&parts[..parts.len() / 2])?,
                self.intersection(&parts[parts.len() / 2..])?,
            ),
        }
    }

    /// The pairs of old and new values that an update allows.
    pub(super) fn relation(&self, update: &Arc<Update>) -> Result<Set, Stop> {
        if let Some(&known) = self.relations.borrow().get(&Arc::as_ptr(update)) {
            return Ok(known);
        }
        let relation = self.set_of(&update.test)?;
        self.relations.borrow_mut().insert(Arc::as_ptr(update), relation);
        Ok(relation)
    }

    fn each_slot(&self, test: impl Fn(&Slot, Operand) -> Test) -> Result<Set, Stop> {
        self.set_of(&Test::all(
            self.game.net.slots.iter().enumerate().map(|(id, slot)| test(slot, Operand::Old(id))),
        ))
    }

    pub(super) fn initial(&self) -> Result<Set, Stop> {
        self.each_slot(Slot::may_start_as)
    }

    /// The values that a state could have at all.
    pub(super) fn domain(&self) -> Result<Set, Stop> {
        self.each_slot(|slot, value| slot.allows(value).or(&slot.may_start_as(value)))
    }

    /// The set, said of the new values of these slots.
    pub(super) fn primed(&self, set: Set, slots: &[SlotId]) -> Result<Set, Stop> {
        let image = |old: Variable| slots.binary_search(&slot(old).0).ok().map(|_| Affine::variable(old + 1));
        self.sets().substitute(set, &image)
    }

    /// The values from which a relation that writes these slots leads into the set.
    pub(super) fn preimage(&self, relation: Set, writes: &[SlotId], set: Set) -> Result<Set, Stop> {
        let pairs = self.and(relation, self.primed(set, writes)?)?;
        self.sets().project(pairs, &|variable| slot(variable).1)
    }

    pub(super) fn through(&self, update: &Arc<Update>, set: Set, forwards: bool) -> Result<Set, Stop> {
        let (key, relation, writes) =
            ((Arc::as_ptr(update), set, forwards), self.relation(update)?, &update.writes);
        if let Some(&known) = self.images.borrow().get(&key) {
            return Ok(known);
        }
        let image = if writes.is_empty() {
            self.and(set, relation)?
        } else if forwards {
            let (pairs, mut sets) = (self.and(set, relation)?, self.sets());
            let is_overwritten =
                |variable| !slot(variable).1 && writes.binary_search(&slot(variable).0).is_ok();
            let news = sets.project(pairs, &is_overwritten)?;
            let renamed = sets.substitute(news, &|new| slot(new).1.then(|| Affine::variable(new - 1)))?;
            sets.prune(renamed)?
        } else {
            self.preimage(relation, writes, set)?
        };
        self.images.borrow_mut().insert(key, image);
        Ok(image)
    }

    /// The values that a step can give from these.
    pub(super) fn after(&self, step: &Transition, set: Set) -> Result<Set, Stop> {
        step.updates.iter().try_fold(set, |set, update| self.through(update, set, true))
    }

    /// The values from which a step can give one of these.
    pub(super) fn before(&self, step: &Transition, set: Set) -> Result<Set, Stop> {
        step.updates.iter().rev().try_fold(set, |set, update| self.through(update, set, false))
    }

    pub(super) fn step(&self, id: TransitionId) -> &'g Transition {
        &self.game.net.transitions[id]
    }

    /// Whether some values drive this run.
    pub fn allows(&self, run: &[TransitionId]) -> Result<bool, Stop> {
        let needed = run.iter().rev().try_fold(Set::ALL, |set, &id| self.before(self.step(id), set))?;
        Ok(self.and(needed, self.initial()?)? != Set::NONE)
    }

    /// The excuses whose tokens are there.
    pub(super) fn excuses(&self, marking: &[u32]) -> impl Iterator<Item = &'g Transition> {
        let game = self.game;
        game.net.excuses.iter().filter(move |excuse| {
            let has_tokens = excuse.consume.iter().all(|&(place, weight)| marking[place] >= weight);
            has_tokens && game.net.holds(&excuse.guard, marking) && !game.halted(marking)
        })
    }

    /// The slots that are live before a step, given those that are after it.
    pub(super) fn live_before(&self, step: &Transition, mut live: FixedBitSet) -> FixedBitSet {
        for update in step.updates.iter().rev() {
            update.writes.iter().for_each(|&slot| live.remove(slot));
            live.extend(update.test.reads());
        }
        live
    }

    /// A value is read only by a step that its tokens lead to with no write on the way, so it is enough to follow each
    /// token by itself.
    fn liveness(&self) -> Vec<FixedBitSet> {
        let (net, none) = (self.game.net, FixedBitSet::with_capacity(self.game.net.slots.len()));
        let mut live = vec![none.clone(); net.places.len() + 1];
        let order = self.game.flow_order().into_iter().map(|id| &net.transitions[id]);
        let steps: Vec<_> = net.excuses.iter().chain(order.rev()).collect();
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for step in &steps {
                let later = step.produce.iter().fold(none.clone(), |all, arc| &all | &live[arc.0]);
                let before = self.live_before(step, later);
                for place in step
                    .consume
                    .iter()
                    .map(|arc| arc.0)
                    .chain(step.consume.is_empty().then_some(net.places.len()))
                {
                    has_grown |= !before.is_subset(&live[place]);
                    live[place].union_with(&before);
                }
            }
        }
        live
    }

    pub(super) fn live(&self, marking: &[u32]) -> FixedBitSet {
        let by_place = self.live.get_or_init(|| self.liveness());
        let mut live = by_place[self.game.net.places.len()].clone();
        marking
            .iter()
            .zip(by_place)
            .filter(|(tokens, _)| **tokens > 0)
            .for_each(|(_, slots)| live.union_with(slots));
        live
    }

    /// The set with any value in each slot that is dead in the marking. Where that is too hard to say, the set itself
    /// does as well.
    pub(super) fn without_dead(&self, set: Set, marking: &[u32]) -> Result<Set, Stop> {
        if matches!(set, Set::ALL | Set::NONE) {
            return Ok(set);
        }
        let key = (set, self.live(marking));
        if let Some(&known) = self.projections.borrow().get(&key) {
            return Ok(known);
        }
        let projected = self.sets().project(set, &|variable| !key.1.contains(slot(variable).0));
        let projected = unless_inconclusive(projected)?.unwrap_or(set);
        self.projections.borrow_mut().insert(key, projected);
        Ok(projected)
    }

    /// The numbers that the net compares its values with, and zero.
    pub(super) fn thresholds(&self) -> Result<Thresholds, Stop> {
        let (net, mut cuts) = (self.game.net, vec![self.initial()]);
        let as_old = |operand| variable(operand) & !1;
        for update in net.transitions.iter().flat_map(|step| &step.updates) {
            update.test.fold(&mut |shape| {
                if let Shape::Compare(sum, order) = shape {
                    cuts.push(self.comparison(&sum, order, as_old));
                }
            });
        }
        cuts.extend(
            (0..net.slots.len())
                .map(|slot| self.comparison(&Operand::Old(slot).into(), Order::Less, variable)),
        );
        let mut thresholds = Thresholds::default();
        for set in cuts {
            self.sets().add_thresholds(set?, &mut thresholds);
        }
        Ok(thresholds)
    }
}
