//! A net that can be edited arc by arc. Each edit queues what it touched, and keeps a running hash of
//! each node's arcs, so that the rules never scan the whole net.

use std::collections::VecDeque;

use ahash::AHashMap;
use bauml_lang::workflow::{Arc, Condition, Net, PlaceId, TransitionId};
use smallvec::SmallVec;

use super::arcs::Arcs;
use super::lineage::{Lineage, Origin};
use crate::net::game::Game;
use crate::net::observers::{Observers, conjuncts};

/// The two sides of a step, and the two kinds of neighbour of a place: its consumers and its producers.
pub const TAKES: usize = 0;
pub const PUTS: usize = 1;

/// The observer of the conditions that no rule may upset.
pub const ALWAYS: usize = 0;
/// The observer of a proper end that needs the net drained. Moving a token that must drain cannot upset it, since
/// it is false as long as that token is there.
const WHEN_DRAINED: usize = 1;

pub type StepId = usize;

pub struct EditablePlace {
    pub present: bool,
    pub initial: u32,
    pub must_be_safe: bool,
    /// No rule removes it: it halts the net, or a condition counts it.
    pub pinned: bool,
    /// The distinct reset lists that hold it.
    pub resets: Vec<usize>,
    pub neighbours: [Arcs; 2],
    pub hash: u64,
}

pub struct EditableTransition {
    pub present: bool,
    pub origin: Origin,
    /// The original transition whose guard and resets it has, if it has any.
    pub special: Option<TransitionId>,
    pub halts: bool,
    pub arcs: [Arcs; 2],
    pub hash: u64,
}

impl EditableTransition {
    pub fn size(&self) -> usize {
        self.arcs[TAKES].len() + self.arcs[PUTS].len()
    }

    /// Its only input, if that has weight one and the step has no guard and no resets.
    pub fn sole_input(&self) -> Option<PlaceId> {
        let (place, weight) = self.arcs[TAKES].iter().next()?;
        (self.arcs[TAKES].len() == 1 && weight == 1 && self.special.is_none()).then_some(place)
    }
}

/// A first-in first-out queue without repeats.
#[derive(Default)]
pub struct Worklist {
    order: VecDeque<usize>,
    queued: Vec<bool>,
}

impl Worklist {
    pub fn push(&mut self, item: usize) {
        if item >= self.queued.len() {
            self.queued.resize(item + 1, false);
        }
        if !std::mem::replace(&mut self.queued[item], true) {
            self.order.push_back(item);
        }
    }

    pub fn pop(&mut self) -> Option<usize> {
        self.order.pop_front().inspect(|&item| self.queued[item] = false)
    }
}

pub struct EditableNet<'n> {
    pub net: &'n Net,
    pub places: Vec<EditablePlace>,
    pub steps: Vec<EditableTransition>,
    pub observers: Observers,
    pub lineage: Lineage,
    /// What has been fired already, to give the present initial marking.
    pub prefix: Vec<Origin>,
    /// Dropped steps that can fire in the initial marking.
    pub certain: Vec<Origin>,
    pub hides_loops: bool,
    pub changed_places: Worklist,
    pub changed_steps: Worklist,
}

impl<'n> EditableNet<'n> {
    /// Transitions that no token can ever reach are left out.
    pub fn new(game: &Game<'n>) -> Self {
        let net = game.net;
        let observers = observe(game);
        let slot = |(id, place): (PlaceId, &bauml_lang::workflow::Place)| EditablePlace {
            present: true,
            initial: place.initial,
            must_be_safe: place.must_be_safe,
            pinned: place.halts || observers.counts(id),
            resets: Vec::new(),
            neighbours: Default::default(),
            hash: 0,
        };
        let mut editable = Self {
            net,
            places: net.places.iter().enumerate().map(slot).collect(),
            steps: Vec::with_capacity(net.transitions.len()),
            observers,
            lineage: Lineage::new(net.transitions.len()),
            prefix: Vec::new(),
            certain: Vec::new(),
            hides_loops: false,
            changed_places: Worklist::default(),
            changed_steps: Worklist::default(),
        };
        (0..net.places.len()).for_each(|place| editable.changed_places.push(place));
        let mut reset_lists = AHashMap::new();
        let reached = game.flood(|_| 1);
        for (id, transition) in net.transitions.iter().enumerate().filter(|(id, _)| reached[*id] != 0) {
            let list = reset_lists.len();
            reset_lists.entry(&transition.reset).or_insert_with(|| {
                transition.reset.iter().for_each(|&place| editable.places[place].resets.push(list));
            });
            let plain = transition.guard == Condition::TRUE && transition.reset.is_empty();
            let step = editable.add_step(id, (!plain).then_some(id), game.halts(id));
            for (side, arcs) in [(TAKES, &transition.consume), (PUTS, &transition.produce)] {
                arcs.iter().for_each(|&(place, weight)| editable.link(step, side, place, weight));
            }
        }
        editable
    }

    pub fn add_step(&mut self, origin: Origin, special: Option<TransitionId>, halts: bool) -> StepId {
        self.steps.push(EditableTransition {
            present: true,
            origin,
            special,
            halts,
            arcs: Default::default(),
            hash: 0,
        });
        self.changed_steps.push(self.steps.len() - 1);
        self.steps.len() - 1
    }

    /// Adds to an arc's weight.
    pub fn link(&mut self, step: StepId, side: usize, place: PlaceId, weight: u32) {
        self.reweigh(step, side, place, |before| before.saturating_add(weight));
    }

    fn reweigh(&mut self, step: StepId, side: usize, place: PlaceId, change: impl FnOnce(u32) -> u32) {
        let before = self.steps[step].arcs[side].weight(place);
        let after = change(before);
        self.steps[step].arcs[side].set(place, after);
        self.places[place].neighbours[side].set(step, after);
        [before, after]
            .into_iter()
            .filter(|&weight| weight > 0)
            .for_each(|weight| self.toggle(step, side, place, weight));
    }

    /// Adds an arc to the hashes of its two ends, or takes it out again, and queues both.
    fn toggle(&mut self, step: StepId, side: usize, place: PlaceId, weight: u32) {
        const HASHER: ahash::RandomState = ahash::RandomState::with_seeds(1, 2, 3, 4);
        self.steps[step].hash ^= HASHER.hash_one((place, side, weight));
        self.places[place].hash ^= HASHER.hash_one((step, side, weight));
        self.changed_places.push(place);
        self.changed_steps.push(step);
    }

    pub fn arcs(&self, step: StepId, side: usize) -> SmallVec<[Arc; 4]> {
        self.steps[step].arcs[side].iter().collect()
    }

    pub fn neighbours(&self, place: PlaceId, side: usize) -> SmallVec<[StepId; 4]> {
        self.places[place].neighbours[side].nodes().collect()
    }

    /// Gives `to` the arcs that `from` has on one side.
    pub fn copy_arcs(&mut self, from: StepId, to: StepId, side: usize) {
        self.arcs(from, side).into_iter().for_each(|(place, weight)| self.link(to, side, place, weight));
    }

    pub fn remove_step(&mut self, step: StepId) {
        for side in [TAKES, PUTS] {
            self.arcs(step, side).into_iter().for_each(|(place, _)| self.reweigh(step, side, place, |_| 0));
        }
        self.steps[step].present = false;
    }

    pub fn remove_place(&mut self, place: PlaceId) {
        for side in [TAKES, PUTS] {
            self.neighbours(place, side).into_iter().for_each(|step| self.reweigh(step, side, place, |_| 0));
        }
        self.places[place].present = false;
    }
}

fn observe(game: &Game) -> Observers {
    let net = game.net;
    let mut observers = Observers::new(net);
    for value in [true, false] {
        net.transitions
            .iter()
            .for_each(|transition| observers.observe(net, ALWAYS, &transition.guard, value));
    }
    net.improper_ends.iter().for_each(|end| observers.observe(net, ALWAYS, &end.condition, true));
    if game.halts_properly() {
        let drained = conjuncts(&net.proper_end).contains(&&Condition::Drained);
        observers.observe(net, if drained { WHEN_DRAINED } else { ALWAYS }, &net.proper_end, true);
    } else {
        // A halt can stop a token anywhere along a fused sequence, so the end condition must not change along it at
        // all.
        [true, false].into_iter().for_each(|value| observers.observe(net, ALWAYS, &net.proper_end, value));
    }
    observers
}
