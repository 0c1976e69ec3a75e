//! Visibility: which conditions a firing could turn from true to false.
//!
//! Reductions and stubborn sets both move a firing earlier in a run, which is sound only if that cannot affect a
//! guard or a goal. Each such condition is an *observer*, and a firing that could falsify it *upsets* it. The
//! places of one `Empty` condition form a *region*, and a token that moves within a region is invisible to that
//! condition.

use ahash::AHashMap;
use bauml_lang::workflow::{Arc, Condition, Net, PlaceId, Transition};

use super::game::weight;

/// The observers that are upset when a place or region gains tokens, and those that are when it loses them.
#[derive(Clone, Default)]
struct Watch {
    gain: Vec<usize>,
    loss: Vec<usize>,
}

impl Watch {
    fn add(&mut self, observer: usize, minds_gain: bool) {
        let observers = if minds_gain { &mut self.gain } else { &mut self.loss };
        if observers.last() != Some(&observer) {
            observers.push(observer);
        }
    }
}

pub struct Observers {
    places: Vec<Watch>,
    regions: Vec<Watch>,
    regions_of: Vec<Vec<usize>>,
    /// `None` stands for the places that must drain.
    region_ids: AHashMap<Option<Vec<PlaceId>>, usize>,
}

impl Observers {
    pub fn new(net: &Net) -> Self {
        let (places, regions_of) =
            (vec![Watch::default(); net.places.len()], vec![Vec::new(); net.places.len()]);
        Self { places, regions: Vec::new(), regions_of, region_ids: AHashMap::new() }
    }

    /// Records that `observer` is upset if `condition` ceases to have the truth `value`.
    pub fn observe(&mut self, net: &Net, observer: usize, condition: &Condition, value: bool) {
        match condition {
            Condition::AtLeast(place, _) => self.places[*place].add(observer, !value),
            Condition::Empty(places) => self.region(net, Some(places.clone())).add(observer, value),
            Condition::Drained => self.region(net, None).add(observer, value),
            Condition::Not(inner) => self.observe(net, observer, inner, !value),
            Condition::All(parts) | Condition::Any(parts) => {
                parts.iter().for_each(|part| self.observe(net, observer, part, value));
            }
        }
    }

    fn region(&mut self, net: &Net, places: Option<Vec<PlaceId>>) -> &mut Watch {
        let id = *self.region_ids.entry(places).or_insert_with_key(|places| {
            let id = self.regions.len();
            self.regions.push(Watch::default());
            let draining = || (0..net.places.len()).filter(|&place| net.places[place].must_drain).collect();
            for place in places.clone().unwrap_or_else(draining) {
                self.regions_of[place].push(id);
            }
            id
        });
        &mut self.regions[id]
    }

    /// Whether some condition counts the tokens on this very place.
    pub fn counts(&self, place: PlaceId) -> bool {
        !self.places[place].gain.is_empty() || !self.places[place].loss.is_empty()
    }

    pub fn regions_of(&self, place: PlaceId) -> &[usize] {
        &self.regions_of[place]
    }

    /// The observers that this firing could upset. Its arcs are sorted by place.
    pub fn upset_by(&self, consume: &[Arc], reset: &[PlaceId], produce: &[Arc]) -> Vec<usize> {
        let mut upset: Vec<usize> = Vec::new();
        let losing = consume.iter().filter(|&&(place, taken)| taken > weight(produce, place));
        for place in losing.map(|arc| arc.0).chain(reset.iter().copied()) {
            upset.extend(&self.places[place].loss);
        }
        for &(place, _) in produce.iter().filter(|&&(place, put)| put > weight(consume, place)) {
            upset.extend(&self.places[place].gain);
        }
        let inputs = self.regions_among(consume.iter().map(|arc| arc.0));
        let outputs = self.regions_among(produce.iter().map(|arc| arc.0));
        let emptied = inputs.iter().copied().chain(self.regions_among(reset.iter().copied()));
        for region in emptied.filter(|region| outputs.binary_search(region).is_err()) {
            upset.extend(&self.regions[region].loss);
        }
        for &region in outputs.iter().filter(|region| inputs.binary_search(region).is_err()) {
            upset.extend(&self.regions[region].gain);
        }
        upset.sort_unstable();
        upset.dedup();
        upset
    }

    fn regions_among(&self, places: impl Iterator<Item = PlaceId>) -> Vec<usize> {
        let mut regions: Vec<usize> = places.flat_map(|place| &self.regions_of[place]).copied().collect();
        regions.sort_unstable();
        regions.dedup();
        regions
    }
}

/// The conditions that must all hold for this one to.
pub fn conjuncts(condition: &Condition) -> Vec<&Condition> {
    match condition {
        Condition::All(parts) => parts.iter().flat_map(conjuncts).collect(),
        Condition::Any(parts) if parts.len() == 1 => conjuncts(&parts[0]),
        _ => vec![condition],
    }
}

/// Whether its form alone gives it this truth value.
pub fn is_always(condition: &Condition, value: bool) -> bool {
    match condition {
        Condition::AtLeast(_, tokens) => value && *tokens == 0,
        Condition::Empty(places) => value && places.is_empty(),
        Condition::Drained => false,
        Condition::Not(inner) => is_always(inner, !value),
        Condition::All(parts) | Condition::Any(parts) => {
            let mut parts = parts.iter().map(|part| is_always(part, value));
            if matches!(condition, Condition::All(_)) == value {
                parts.all(|is| is)
            } else {
                parts.any(|is| is)
            }
        }
    }
}

/// The places whose tokens decide a condition, perhaps with repeats.
pub fn places_in(net: &Net, condition: &Condition) -> Vec<PlaceId> {
    match condition {
        Condition::AtLeast(place, _) => vec![*place],
        Condition::Empty(places) => places.clone(),
        Condition::Drained => (0..net.places.len()).filter(|&place| net.places[place].must_drain).collect(),
        Condition::Not(inner) => places_in(net, inner),
        Condition::All(parts) | Condition::Any(parts) => {
            parts.iter().flat_map(|part| places_in(net, part)).collect()
        }
    }
}

/// One for the transition, and one for each place that it takes from, marks, empties or tests.
pub fn size_of_step(net: &Net, step: &Transition) -> usize {
    1 + step.consume.len() + step.produce.len() + step.reset.len() + places_in(net, &step.guard).len()
}

/// The same condition over renumbered places. A place with no new number must be always empty, or be represented by
/// another place of its region.
pub fn renumber(
    condition: &Condition,
    new: &impl Fn(PlaceId) -> Option<PlaceId>,
    drained: &Condition,
) -> Condition {
    let each = |parts: &[Condition]| parts.iter().map(|part| renumber(part, new, drained)).collect();
    match condition {
        Condition::AtLeast(_, 0) => Condition::TRUE,
        Condition::AtLeast(place, tokens) => {
            new(*place).map_or(Condition::FALSE, |place| Condition::AtLeast(place, *tokens))
        }
        Condition::Empty(places) => Condition::Empty(places.iter().filter_map(|&place| new(place)).collect()),
        Condition::Drained => drained.clone(),
        Condition::Not(inner) => !renumber(inner, new, drained),
        Condition::All(parts) => Condition::All(each(parts)),
        Condition::Any(parts) => Condition::Any(each(parts)),
    }
}
