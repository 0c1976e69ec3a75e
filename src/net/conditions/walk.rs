//! Single runs with sets of values: to find things in a net with too many markings, and to carry a stuck run on.

use ahash::AHashMap;
use bauml_lang::workflow::TransitionId;

use super::{Found, Values};
use crate::net::explain::Fate;
use crate::net::game::Run;
use crate::net::{Budget, Stop};
use crate::runtime::cost::price;
use crate::solver::sets::Set;

const WALKS: u64 = 64;
/// A run is given up after this many steps for each transition of the net.
const STEPS_PER_TRANSITION: usize = 4;
/// How far a stuck run is carried on in search of a deadlock or a loop.
const MOST_FOLLOWED: usize = 400;

/// A marking, the values in it, and the run that led there.
struct Walker<'a> {
    values: &'a Values<'a>,
    marking: Vec<u32>,
    set: Set,
    run: Run,
}

impl Walker<'_> {
    /// Fires the first step in this order that some values allow.
    fn step<K: Ord>(&mut self, order: impl FnMut(&TransitionId) -> K) -> Result<Option<TransitionId>, Stop> {
        let (values, game) = (self.values, self.values.game);
        let mut enabled: Vec<_> = game.enabled(&self.marking).collect();
        enabled.sort_by_cached_key(order);
        for id in enabled {
            let image = values.after(values.step(id), self.set)?;
            if image != Set::NONE {
                game.fire(id, &mut self.marking)?;
                self.set = values.without_dead(image, &self.marking)?;
                self.run.push(id);
                return Ok(Some(id));
            }
        }
        Ok(None)
    }
}

/// Seeded runs that prefer the steps which have fired least. Gives the run up to the first step, with the marking after
/// it, that `is_wanted`.
pub fn walk(
    values: &Values,
    budget: &Budget,
    mut is_wanted: impl FnMut(TransitionId, &[u32]) -> bool,
) -> Result<Option<Run>, Stop> {
    let net = values.game.net;
    let mut firings = vec![0u32; net.transitions.len()];
    for seed in 0..WALKS {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut walker =
            Walker { values, marking: net.initial_marking(), set: values.initial()?, run: Vec::new() };
        while walker.run.len() < STEPS_PER_TRANSITION * firings.len()
            && let Some(id) = walker.step(|&id| (firings[id] > 0, random.u32(..)))?
        {
            budget.count(price::NET_NODE * (net.places.len() + firings.len()) as u64);
            budget.check()?;
            firings[id] += 1;
            if is_wanted(id, &walker.marking) {
                return Ok(Some(walker.run));
            }
        }
    }
    Ok(None)
}

/// Extends a run from a stuck state to a deadlock, or round a loop. Every later state is stuck too, so any way will do.
pub fn follow(values: &Values, found: &mut Found) -> Result<Fate, Stop> {
    let (game, mut set) = (values.game, values.initial()?);
    for position in 0..=found.run.len() {
        set = values.bounded(found, position, set)?;
        set = found.run.get(position).map_or(Ok(set), |&id| values.after(values.step(id), set))?;
    }
    let mut walker = Walker { values, marking: game.replay(&found.run)?, set, run: found.run.clone() };
    let (mut firings, mut seen, mut lasso) = (vec![0; game.net.transitions.len()], AHashMap::new(), None);
    for _ in 0..MOST_FOLLOWED {
        let mut dead = walker.set;
        for step in
            game.enabled(&walker.marking).map(|id| values.step(id)).chain(values.excuses(&walker.marking))
        {
            dead = values.minus(dead, values.before(step, Set::ALL)?)?;
        }
        if dead != Set::NONE {
            found.within.push((walker.run.len(), dead));
            found.run = walker.run;
            return Ok(Fate::Rests);
        }
        if let Some(start) = seen.insert((walker.marking.clone(), walker.set), walker.run.len()) {
            lasso.get_or_insert((start, walker.run.len()));
        }
        match walker.step(|&id| firings[id]) {
            Ok(Some(id)) => firings[id] += 1,
            Ok(None) | Err(Stop::TokenCount) => break,
            Err(stop) => return Err(stop),
        }
    }
    // The same set can come back with other values, so the loop counts only if the values repeat too.
    if let Some((start, end)) = lasso {
        let round = Found { run: walker.run[..end].to_vec(), within: found.within.clone() };
        if values.valuation(&round)?.repeats_from(values, &round.run, start)? {
            *found = round;
            return Ok(Fate::Loops(start));
        }
    }
    Ok(Fate::GoesOn)
}
