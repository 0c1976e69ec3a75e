//! Random simulation, with a fixed seed. It proves nothing, but reaches deep goals in state spaces that are too
//! wide to search.
//!
//! Each pass offers every transition one firing, in a random order. A run that has stopped or grown too long starts
//! again.

use super::Detector;
use crate::net::game::{Answer, Fired, Game, Goal};
use crate::net::{Budget, Engine, Stop};
use crate::runtime::cost::price;
use crate::runtime::random::Rng;
use crate::runtime::tuning::Threshold;

/// A run is first given up at this many times the net's size, enough for a few rounds of each loop.
const FIRST_LENGTH_PER_NODE: usize = 4;
/// A pass over a tiny net still counts as this much work, since more passes would only repeat each other.
const LEAST_PASS_WORK: usize = 100;
/// A huge net still gets this many passes, so that a token can travel some way.
const LEAST_PASSES: usize = 1_000;

pub fn walk(game: &Game, goal: Goal, fired: &mut Fired, budget: &Budget) -> Answer {
    let detector = Detector::new(game, goal);
    let size = game.net.places.len() + game.net.transitions.len();
    let mut random = Rng::with_seed(0);
    let mut order: Vec<usize> = (0..game.net.transitions.len()).collect();
    let (mut marking, mut run) = (game.net.initial_marking(), Vec::<usize>::new());
    let mut longest = FIRST_LENGTH_PER_NODE * size;
    for _ in 0..(Threshold::WalkWork.get() / size.max(LEAST_PASS_WORK)).max(LEAST_PASSES) {
        budget.count(price::NET_NODE * size as u64);
        budget.check_holding(size_of_val(&run[..]))?;
        random.shuffle(&mut order);
        let before = run.len();
        for &transition in &order {
            if !game.ready(transition, &marking) || game.halted(&marking) {
                continue;
            }
            game.fire(transition, &mut marking)?;
            fired.note(transition, Engine::Search);
            run.push(transition);
            if goal == Goal::Unsafe && game.overfilled_by(transition, &marking).is_some() {
                return Ok(Some(run));
            }
        }
        if detector.hit(&marking) {
            return Ok(Some(run));
        }
        if goal == Goal::Firings && fired.all() {
            return Ok(None);
        }
        if run.len() == before || run.len() > longest {
            longest += if run.len() > longest { longest / 2 } else { 0 };
            (marking, run) = (game.net.initial_marking(), Vec::new());
        }
    }
    Err(Stop::Quota)
}
