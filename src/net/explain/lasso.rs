//! Extends a run from a stuck marking to a deadlock, or to a lasso: a prefix and a loop that repeats for
//! ever.
//!
//! A marking is *stuck* if no proper end is reachable from it. Every later marking is then stuck too, so any
//! continuation is a counterexample, and a few deterministic sweeps over the transitions replace a search.

use ahash::AHashMap;

use crate::net::Stop;
use crate::net::game::{Game, Run};
use crate::net::store::Store;

const SWEEPS: usize = 48;

#[derive(Clone, Copy)]
pub enum Fate {
    /// Nothing is enabled.
    Rests,
    /// The run repeats for ever from this position.
    Loops(usize),
    /// Neither was found, as happens when tokens pile up. The run is left unchanged.
    GoesOn,
}

pub fn follow(game: &Game, run: &mut Run) -> Result<Fate, Stop> {
    let (stuck, length, order) = (game.replay(run)?, run.len(), game.flow_order());
    let sweep = |marking: &mut Vec<u32>, run: &mut Run, allowed: &mut dyn FnMut(usize) -> bool| {
        for &id in &order {
            if game.ready(id, marking) && !game.halted(marking) && allowed(id) {
                game.fire(id, marking)?;
                run.push(id);
            }
        }
        Ok(())
    };

    // A deadlock is easier to understand than a loop, so look for one first. Preferring the transitions that
    // have fired least tends to leave loops.
    let (mut marking, mut firings) = (stuck.clone(), vec![0; order.len()]);
    for _ in 0..SWEEPS {
        let Some(fewest) = game.enabled(&marking).map(|id| firings[id]).min() else { return Ok(Fate::Rests) };
        let mut is_rare = |id: usize| {
            let is_rare = firings[id] <= fewest;
            firings[id] += usize::from(is_rare);
            is_rare
        };
        if sweep(&mut marking, run, &mut is_rare) == Err(Stop::TokenCount) {
            break;
        }
    }

    run.truncate(length);
    let (mut marking, mut store, mut positions) = (stuck, Store::default(), AHashMap::new());
    for _ in 0..SWEEPS {
        if let Some(start) = positions.insert(store.insert(&marking).0, run.len()) {
            return Ok(if start == run.len() { Fate::Rests } else { Fate::Loops(start) });
        }
        if sweep(&mut marking, run, &mut |_| true) == Err(Stop::TokenCount) {
            break;
        }
    }
    run.truncate(length);
    Ok(Fate::GoesOn)
}
