//! The token game, which is the firing rule of a net, and the goals that the engines search it for.
//!
//! Beyond a plain place/transition net, a transition may have a guard and reset arcs, and a token on a *halting*
//! place stops the whole net.

use bauml_lang::workflow::{Arc, Condition, Net, PlaceId, Transition, TransitionId};

use super::{Engine, Stop};
use crate::runtime::Fault;

pub type Run = Vec<TransitionId>;

/// A run to the goal, or `None` if it is proved that there is none.
pub type Answer = Result<Option<Run>, Stop>;

/// Counts saturate here, and a marking that holds this many is not trusted.
pub const COUNTLESS: u32 = u32::MAX;

/// An inner loop asks its budget once in this many steps, so that asking costs little and a stop is still prompt.
pub const BETWEEN_CHECKS: usize = 64;

/// What an engine searches for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// Two tokens on a place that must be safe.
    Unsafe,
    /// A marking in which one of the net's improper ends holds.
    Improper,
    /// A marking from which no proper end is reachable.
    Stuck,
    /// Which transitions can fire. The engine fills in [`Fired`], and answers `None` once no other can.
    Firings,
}

/// The transitions known to fire in some run, each with the engine that showed it.
pub struct Fired {
    pub by: Vec<Option<Engine>>,
    missing: usize,
}

impl Fired {
    pub fn none(net: &Net) -> Self {
        Self { by: vec![None; net.transitions.len()], missing: net.transitions.len() }
    }

    pub fn note(&mut self, transition: TransitionId, engine: Engine) {
        if self.by[transition].is_none() {
            self.by[transition] = Some(engine);
            self.missing -= 1;
        }
    }

    pub fn all(&self) -> bool {
        self.missing == 0
    }
}

/// A [`normalise`]d net, with each place's neighbours.
pub struct Game<'n> {
    pub net: &'n Net,
    pub consumers: Vec<Vec<TransitionId>>,
    pub producers: Vec<Vec<TransitionId>>,
    pub resetters: Vec<Vec<TransitionId>>,
    pub halting_places: Vec<PlaceId>,
}

impl<'n> Game<'n> {
    pub fn new(net: &'n Net) -> Self {
        let lists = || vec![Vec::new(); net.places.len()];
        let (mut consumers, mut producers, mut resetters) = (lists(), lists(), lists());
        for (id, transition) in net.transitions.iter().enumerate() {
            transition.consume.iter().for_each(|&(place, _)| consumers[place].push(id));
            transition.produce.iter().for_each(|&(place, _)| producers[place].push(id));
            transition.reset.iter().for_each(|&place| resetters[place].push(id));
        }
        let halting_places = (0..net.places.len()).filter(|&place| net.places[place].halts).collect();
        Self { net, consumers, producers, resetters, halting_places }
    }

    pub fn halted(&self, marking: &[u32]) -> bool {
        self.halting_places.iter().any(|&place| marking[place] > 0)
    }

    pub fn halts(&self, transition: TransitionId) -> bool {
        self.net.transitions[transition].produce.iter().any(|&(place, _)| self.net.places[place].halts)
    }

    /// Whether each halting place is listed as a proper end by itself, so that every halt is one.
    pub fn halts_properly(&self) -> bool {
        let ends = if let Condition::Any(ends) = &self.net.proper_end { &ends[..] } else { &[] };
        self.halting_places.iter().all(|&place| ends.contains(&Condition::marked(place)))
    }

    /// Whether it is enabled, given that the net has not halted.
    pub fn ready(&self, transition: TransitionId, marking: &[u32]) -> bool {
        let transition = &self.net.transitions[transition];
        transition.consume.iter().all(|&(place, weight)| marking[place] >= weight)
            && self.net.holds(&transition.guard, marking)
    }

    pub fn enabled(&self, marking: &[u32]) -> impl Iterator<Item = TransitionId> {
        let candidates = if self.halted(marking) { 0 } else { self.net.transitions.len() };
        (0..candidates).filter(move |&transition| self.ready(transition, marking))
    }

    /// Fires an enabled transition.
    pub fn fire(&self, transition: TransitionId, marking: &mut [u32]) -> Result<(), Stop> {
        let transition = &self.net.transitions[transition];
        transition.consume.iter().for_each(|&(place, weight)| marking[place] -= weight);
        transition.reset.iter().for_each(|&place| marking[place] = 0);
        for &(place, weight) in &transition.produce {
            marking[place] = marking[place].saturating_add(weight);
            if marking[place] == COUNTLESS {
                return Err(Stop::TokenCount);
            }
        }
        Ok(())
    }

    /// The places whose tokens a transition may change, perhaps with repeats.
    pub fn touched(&self, transition: TransitionId) -> impl Iterator<Item = PlaceId> {
        let Transition { consume, produce, reset, .. } = &self.net.transitions[transition];
        consume.iter().chain(produce).map(|arc| arc.0).chain(reset.iter().copied())
    }

    /// The marking after `run`.
    pub fn replay(&self, run: &[TransitionId]) -> Result<Vec<u32>, Stop> {
        let mut marking = self.net.initial_marking();
        for &transition in run {
            if self.halted(&marking) || !self.ready(transition, &marking) {
                return Err(Stop::Fault(Fault::Replay));
            }
            self.fire(transition, &mut marking)?;
        }
        Ok(marking)
    }

    pub fn unsafe_place(&self, marking: &[u32]) -> Option<PlaceId> {
        self.net.places.iter().zip(marking).position(|(place, &tokens)| tokens > 1 && place.must_be_safe)
    }

    /// A place that `transition` has just left unsafe.
    pub fn overfilled_by(&self, transition: TransitionId, marking: &[u32]) -> Option<PlaceId> {
        let mut outputs = self.net.transitions[transition].produce.iter().map(|&(place, _)| place);
        outputs.find(|&place| marking[place] > 1 && self.net.places[place].must_be_safe)
    }

    /// The position of the first improper end that holds.
    pub fn improper_end(&self, marking: &[u32]) -> Option<usize> {
        self.net.improper_ends.iter().position(|end| self.net.holds(&end.condition, marking))
    }

    pub fn finished(&self, marking: &[u32]) -> bool {
        self.net.holds(&self.net.proper_end, marking)
    }

    /// The transitions in reverse postorder from the initial marking, with the halting ones last.
    pub fn flow_order(&self) -> Vec<TransitionId> {
        let net = self.net;
        let count = net.transitions.len();
        let mut seen = vec![false; count + net.places.len()];
        let marked = (0..net.places.len()).filter(|&place| net.places[place].initial > 0);
        // Places are numbered after the transitions. A node is pushed again, as done, when it is opened.
        let mut pending: Vec<_> =
            (0..count).chain(marked.map(|place| count + place)).map(|node| (node, false)).collect();
        let mut order = Vec::with_capacity(count);
        while let Some((node, done)) = pending.pop() {
            if done {
                order.push(node);
            } else if std::mem::replace(&mut seen[node], true) {
            } else if let Some(place) = node.checked_sub(count) {
                pending.extend(self.consumers[place].iter().map(|&id| (id, false)));
            } else {
                pending.push((node, true));
                pending.extend(net.transitions[node].produce.iter().map(|arc| (count + arc.0, false)));
            }
        }
        order.reverse();
        order.sort_by_key(|&id| self.halts(id));
        order
    }

    /// Over-approximates what can fire, as if tokens were never used up and all guards were true. It runs 64 such
    /// analyses at once, one for each bit, and gives each transition the bits in which it is reached. A transition
    /// marks its outputs only in the bits that `passes` gives for it.
    pub fn flood(&self, passes: impl Fn(TransitionId) -> u64) -> Vec<u64> {
        self.flood_from(&self.net.initial_marking(), passes)
    }

    pub fn flood_from(&self, marking: &[u32], passes: impl Fn(TransitionId) -> u64) -> Vec<u64> {
        let net = self.net;
        let mut marked: Vec<u64> = marking.iter().map(|&tokens| if tokens > 0 { !0 } else { 0 }).collect();
        let mut reached = vec![0; net.transitions.len()];
        let mut queued = vec![true; net.transitions.len()];
        let mut pending: std::collections::VecDeque<_> = (0..net.transitions.len()).collect();
        while let Some(id) = pending.pop_front() {
            queued[id] = false;
            let transition = &net.transitions[id];
            let inputs = transition.consume.iter();
            let bits = inputs
                .map(|&(place, _)| marked[place])
                .try_fold(!0, |all, bits| Some(all & bits).filter(|&all| all != 0));
            reached[id] = bits.unwrap_or(0);
            let passed = reached[id] & passes(id);
            for &(place, _) in &transition.produce {
                if passed & !marked[place] != 0 {
                    marked[place] |= passed;
                    let woken = self.consumers[place].iter().copied();
                    pending.extend(woken.filter(|&next| !std::mem::replace(&mut queued[next], true)));
                }
            }
        }
        reached
    }
}

pub fn weight(arcs: &[Arc], place: PlaceId) -> u32 {
    arcs.binary_search_by_key(&place, |arc| arc.0).map_or(0, |position| arcs[position].1)
}

/// Sorts a transition's arcs by place, and lists no place twice.
pub fn normalise(transition: &mut Transition) {
    for arcs in [&mut transition.consume, &mut transition.produce] {
        arcs.sort_unstable();
        arcs.dedup_by(|next, kept| {
            let repeated = next.0 == kept.0;
            if repeated {
                kept.1 = kept.1.saturating_add(next.1);
            }
            repeated
        });
        arcs.retain(|&(_, weight)| weight > 0);
    }
    transition.reset.sort_unstable();
    transition.reset.dedup();
}
