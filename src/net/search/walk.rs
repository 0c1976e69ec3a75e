//! Seeded random runs. They prove nothing, but reach deep goals in state spaces too wide to search.

use super::Detector;
use crate::net::game::{Answer, Fired, Game, Goal};
use crate::net::{Budget, Engine, Stop};
use crate::runtime::cost::price;
use crate::runtime::tuning::Threshold;

pub fn walk(game: &Game, goal: Goal, fired: &mut Fired, budget: &Budget) -> Answer {
    let detector = Detector::new(game, goal);
    let size = game.net.places.len() + game.net.transitions.len();
    let mut random = fastrand::Rng::with_seed(0);
    let mut order: Vec<usize> = (0..game.net.transitions.len()).collect();
    let (mut marking, mut run) = (game.net.initial_marking(), Vec::<usize>::new());
    let mut longest = 4 * size;
    for _ in 0..(Threshold::WalkWork.get() / size.max(100)).max(1000) {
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
