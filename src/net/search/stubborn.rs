//! Stubborn sets (Valmari), a partial-order reduction: in each marking, fire only the enabled members of a set
//! whose transitions those outside it can neither enable nor disable, and commute with.
//!
//! A set is closed from a seed. An enabled member brings in the transitions that conflict with it, and a disabled
//! one brings in the producers of one place that it lacks, its *scapegoat*. Several seeds are tried, and the
//! smallest set is taken.
//!
//! The nets here also have guards, reset arcs and halts. Each condition that the goal is about, a *target*, counts
//! as one more transition with that condition as its guard. A halting transition disables all others, but nothing
//! follows it, so it joins a set only with a target or through a conflict.

use std::rc::Rc;

use bauml_lang::workflow::{Condition, PlaceId, TransitionId};

use crate::net::game::{BETWEEN_CHECKS, Game, Goal};
use crate::net::observers::{Observers, places_in};
use crate::net::{Budget, Stop};
use crate::runtime::cost::price;
use crate::runtime::tuning::Threshold;

/// Where all guards watch one place, each transition can falsify every other's. So the cache of such pairs is
/// limited.
const MOST_CACHED_PAIRS: usize = 4_000_000;
/// The places and transitions that are looked at for a typical member of a set.
const NODES_PER_MEMBER: u64 = 4;

#[derive(Clone, Copy)]
enum Neighbours {
    Consumers,
    Producers,
    Resetters,
}
use Neighbours::{Consumers, Producers, Resetters};

pub struct Stubborn<'g> {
    game: &'g Game<'g>,
    goal: Goal,
    /// The improper ends, or the proper one.
    targets: Vec<&'g Condition>,
    observers: Observers,
    /// For each transition, those whose guard it could falsify. The targets are numbered after them.
    falsifies: Vec<Option<Rc<[usize]>>>,
    pairs_cached: usize,
    halting: Vec<TransitionId>,
    /// Marks equal to `epoch` belong to the set being built.
    epoch: u64,
    /// By transition or target, the last epoch in which it was in the set.
    member: Vec<u64>,
    /// By place and kind of neighbour, the last epoch in which those neighbours were added.
    listed: Vec<[u64; 3]>,
    pending: Vec<TransitionId>,
}

impl<'g> Stubborn<'g> {
    pub fn new(game: &'g Game<'g>, goal: Goal) -> Self {
        let net = game.net;
        let targets = match goal {
            Goal::Improper => net.improper_ends.iter().map(|end| &end.condition).collect(),
            Goal::Stuck => vec![&net.proper_end],
            Goal::Unsafe | Goal::Firings => Vec::new(),
        };
        let mut observers = Observers::new(net);
        let guards = net.transitions.iter().map(|step| &step.guard).chain(targets.iter().copied());
        guards.enumerate().for_each(|(id, guard)| observers.observe(net, id, guard, true));
        if goal == Goal::Stuck && !game.halts_properly() {
            observers.observe(net, net.transitions.len(), &net.proper_end, false);
        }
        Self {
            game,
            goal,
            observers,
            falsifies: vec![None; net.transitions.len()],
            pairs_cached: 0,
            halting: (0..net.transitions.len()).filter(|&transition| game.halts(transition)).collect(),
            epoch: 0,
            member: vec![0; net.transitions.len() + targets.len()],
            targets,
            listed: vec![[0; 3]; net.places.len()],
            pending: Vec::new(),
        }
    }

    /// Narrows the enabled transitions to those of a small stubborn set.
    pub fn narrow(
        &mut self,
        marking: &[u32],
        enabled: &mut Vec<TransitionId>,
        budget: &Budget,
    ) -> Result<(), Stop> {
        let seeds: Vec<_> = enabled
            .iter()
            .copied()
            .step_by(enabled.len().div_ceil(Threshold::StubbornSeeds.get()).max(1))
            .collect();
        for seed in seeds {
            if enabled.len() > 1
                && let Some(smaller) = self.close(seed, marking, enabled.len(), budget)?
            {
                *enabled = smaller;
            }
        }
        enabled.sort_unstable();
        Ok(())
    }

    /// The enabled members of the set around `seed`, if they are fewer than `limit`.
    fn close(
        &mut self,
        seed: TransitionId,
        marking: &[u32],
        limit: usize,
        budget: &Budget,
    ) -> Result<Option<Vec<TransitionId>>, Stop> {
        self.epoch += 1;
        self.pending.clear();
        self.add(seed);
        let (mut enabled, mut next) = (Vec::new(), 0);
        while let Some(&id) = self.pending.get(next) {
            next += 1;
            budget.count(NODES_PER_MEMBER * price::NET_NODE);
            if next.is_multiple_of(BETWEEN_CHECKS) {
                budget.check()?;
            }
            if let Some(target) = id.checked_sub(self.game.net.transitions.len()) {
                self.add_changers(self.targets[target], marking);
                (0..self.halting.len()).for_each(|position| self.add(self.halting[position]));
                continue;
            }
            if !self.game.ready(id, marking) {
                self.add_enablers(id, marking);
                continue;
            }
            enabled.push(id);
            if enabled.len() >= limit || self.game.halts(id) {
                return Ok(None);
            }
            self.add_dependents(id, marking);
        }
        Ok(Some(enabled))
    }

    fn add(&mut self, transition: TransitionId) {
        if std::mem::replace(&mut self.member[transition], self.epoch) != self.epoch {
            self.pending.push(transition);
        }
    }

    fn neighbours(&self, place: PlaceId, kind: Neighbours) -> &'g [TransitionId] {
        match kind {
            Consumers => &self.game.consumers[place],
            Producers => &self.game.producers[place],
            Resetters => &self.game.resetters[place],
        }
    }

    fn add_neighbours(&mut self, place: PlaceId, kinds: &[Neighbours]) {
        for &kind in kinds {
            if std::mem::replace(&mut self.listed[place][kind as usize], self.epoch) != self.epoch {
                self.neighbours(place, kind).iter().for_each(|&transition| self.add(transition));
            }
        }
    }

    /// The place that brings the fewest new transitions into the set.
    fn cheapest(&self, places: impl Iterator<Item = PlaceId>, kind: Neighbours) -> Option<PlaceId> {
        let mut best = None;
        for place in places {
            let cost =
                self.neighbours(place, kind).iter().filter(|&&id| self.member[id] != self.epoch).count();
            if cost == 0 {
                return Some(place);
            }
            best = best.filter(|&(least, _)| least <= cost).or(Some((cost, place)));
        }
        best.map(|(_, place)| place)
    }

    /// For a disabled transition: adds others of which one must fire before it can.
    fn add_enablers(&mut self, id: TransitionId, marking: &[u32]) {
        let transition = &self.game.net.transitions[id];
        let lacking = transition.consume.iter().filter(|&&(place, weight)| marking[place] < weight);
        match self.cheapest(lacking.map(|arc| arc.0), Producers) {
            Some(scapegoat) => self.add_neighbours(scapegoat, &[Producers]),
            None => self.add_changers(&transition.guard, marking),
        }
    }

    /// For an enabled transition: adds those that can disable it, that it can disable, or that do not commute with
    /// it.
    fn add_dependents(&mut self, id: TransitionId, marking: &[u32]) {
        let net = self.game.net;
        let transition = &net.transitions[id];
        for &(place, _) in &transition.consume {
            self.add_neighbours(place, &[Consumers, Resetters]);
            if self.goal == Goal::Unsafe && net.places[place].must_be_safe {
                self.add_neighbours(place, &[Producers]);
            }
        }
        transition.produce.iter().for_each(|&(place, _)| self.add_neighbours(place, &[Resetters]));
        transition.reset.iter().for_each(|&place| self.add_neighbours(place, &[Consumers, Producers]));
        self.add_changers(&transition.guard, marking);
        self.upset_by(id).iter().for_each(|&upset| self.add(upset));
    }

    fn upset_by(&mut self, id: TransitionId) -> Rc<[usize]> {
        self.falsifies[id].clone().unwrap_or_else(|| {
            let step = &self.game.net.transitions[id];
            let upset =
                Rc::<[usize]>::from(self.observers.upset_by(&step.consume, &step.reset, &step.produce));
            if self.pairs_cached + upset.len() <= MOST_CACHED_PAIRS {
                self.pairs_cached += upset.len();
                self.falsifies[id] = Some(upset.clone());
            }
            upset
        })
    }

    /// Adds transitions of which one must fire before the condition's truth can change.
    fn add_changers(&mut self, condition: &Condition, marking: &[u32]) {
        let net = self.game.net;
        match condition {
            Condition::AtLeast(place, tokens) if marking[*place] < *tokens => {
                self.add_neighbours(*place, &[Producers])
            }
            Condition::AtLeast(place, _) => self.add_neighbours(*place, &[Consumers, Resetters]),
            Condition::Empty(_) | Condition::Drained => {
                let places = places_in(net, condition);
                match self.cheapest(places.iter().copied().filter(|&place| marking[place] > 0), Consumers) {
                    Some(marked) => self.add_neighbours(marked, &[Consumers, Resetters]),
                    None => places.iter().for_each(|&place| self.add_neighbours(place, &[Producers])),
                }
            }
            Condition::Not(inner) => self.add_changers(inner, marking),
            Condition::All(parts) | Condition::Any(parts) => {
                let settling = matches!(condition, Condition::Any(_));
                match parts.iter().find(|part| net.holds(part, marking) == settling) {
                    Some(part) => self.add_changers(part, marking),
                    None => parts.iter().for_each(|part| self.add_changers(part, marking)),
                }
            }
        }
    }
}
