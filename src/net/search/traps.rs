//! The trap test: markings from which the net's structure alone shows that no proper end can be reached.
//!
//! A *trap* is a set of places to which every transition that takes from it gives back, so once marked it stays
//! marked. If a proper end needs a trap to be empty, a token in it is stuck. The test ends a search early, and it
//! refutes `completes` in unbounded nets, where a search may never reach a terminal component.

use bauml_lang::workflow::{Condition, PlaceId};

use crate::net::game::Game;
use crate::net::observers::conjuncts;
use crate::runtime::tuning::Threshold;

#[derive(Default)]
pub struct TrapTest {
    /// The largest trap among the places that must drain.
    pub trap: Vec<PlaceId>,
    /// Each place that never loses a token, with the most that a proper end allows on it.
    sinks: Vec<(PlaceId, u32)>,
    /// For each of the first sinks, the places that form a trap together with it. A token there can leave only for
    /// the sink, so it is stuck once the sink is full.
    feeders: Vec<Vec<PlaceId>>,
}

impl TrapTest {
    pub fn new(game: &Game) -> Self {
        let needs = conjuncts(&game.net.proper_end);
        let sink = |need: &&Condition| {
            let Condition::Not(inner) = need else { return None };
            let Condition::AtLeast(place, tokens) = **inner else { return None };
            let keeps = game.consumers[place].is_empty() && game.resetters[place].is_empty();
            keeps.then_some((place, tokens.checked_sub(1)?))
        };
        let sinks: Vec<_> = needs.iter().filter_map(sink).collect();
        if !needs.contains(&&Condition::Drained) {
            return Self { sinks, ..Self::default() };
        }
        let draining: Vec<bool> = game.net.places.iter().map(|place| place.must_drain).collect();
        let feeders = |&(sink, _): &(PlaceId, u32)| {
            let mut candidates = draining.clone();
            candidates[sink] = true;
            largest_trap(game, candidates).into_iter().filter(|&place| place != sink).collect()
        };
        let feeders = sinks.iter().take(Threshold::TrapSinks.get()).map(feeders).collect();
        Self { trap: largest_trap(game, draining), sinks, feeders }
    }

    /// Whether the marking is certainly stuck.
    pub fn holds(&self, marking: &[u32]) -> bool {
        let any_marked = |places: &[PlaceId]| places.iter().any(|&place| marking[place] > 0);
        let mut fed = self.sinks.iter().zip(&self.feeders);
        any_marked(&self.trap)
            || self.sinks.iter().any(|&(sink, most)| marking[sink] > most)
            || fed.any(|(&(sink, most), feeders)| marking[sink] == most && any_marked(feeders))
    }
}

/// The largest trap among the places that are `inside`. It removes the inputs of transitions with no output inside,
/// until there are none.
pub fn largest_trap(game: &Game, mut inside: Vec<bool>) -> Vec<PlaceId> {
    let transitions = &game.net.transitions;
    let mut outputs_inside: Vec<usize> =
        transitions.iter().map(|step| step.produce.iter().filter(|arc| inside[arc.0]).count()).collect();
    let mut leaking: Vec<usize> = (0..transitions.len()).filter(|&id| outputs_inside[id] == 0).collect();
    while let Some(id) = leaking.pop() {
        for place in
            transitions[id].consume.iter().map(|arc| arc.0).chain(transitions[id].reset.iter().copied())
        {
            if std::mem::take(&mut inside[place]) {
                for &producer in &game.producers[place] {
                    outputs_inside[producer] -= 1;
                    if outputs_inside[producer] == 0 {
                        leaking.push(producer);
                    }
                }
            }
        }
    }
    (0..inside.len()).filter(|&place| inside[place]).collect()
}
