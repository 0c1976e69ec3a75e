//! The coverability graph of Karp and Miller, for nets with infinitely many markings.
//!
//! A place that grows along a path is *accelerated* to ω, "any number of tokens", which is [`COUNTLESS`] here. The
//! graph covers every reachable marking, so it can prove a goal unreachable in any net. With guards or resets it
//! over-approximates; without them it is exact about what can fire.

use bauml_lang::workflow::Condition;

use crate::net::game::{Answer, COUNTLESS, Fired, Game, Goal};
use crate::net::observers::places_in;
use crate::net::store::Store;
use crate::net::{Budget, Engine, Stop};
use crate::runtime::cost::price;
use crate::runtime::tuning::Threshold;

/// Firing, storing and testing a marking take about as long as this many comparisons with another.
const COPIES_PER_STEP: usize = 8;

/// Never finds a run: it proves the goal unreachable or gives up.
pub fn cover(game: &Game, goal: Goal, fired: &mut Fired, budget: &Budget) -> Answer {
    let net = game.net;
    let plain = net.transitions.iter().all(|step| step.guard == Condition::TRUE && step.reset.is_empty());
    // A plain net can do more with more tokens, so a marking that a known one covers adds nothing.
    let prunes = plain
        && (goal != Goal::Improper || net.improper_ends.iter().all(|end| is_monotone(&end.condition, true)));
    let (mut store, mut widest) = (Store::default(), Vec::<Vec<u32>>::new());
    // Depth first: each marking on the path, with the next transition to try there.
    let mut path = vec![(net.initial_marking(), 0)];
    store.insert(&path[0].0);
    let mut effort = 0;
    while let Some((marking, next)) = path.last_mut() {
        budget.check_holding(store.bytes())?;
        let suspect = *next == 0
            && match goal {
                Goal::Unsafe => game.unsafe_place(marking).is_some(),
                Goal::Improper => {
                    net.improper_ends.iter().any(|end| may_be(game, &end.condition, true, marking))
                }
                Goal::Stuck => true,
                Goal::Firings => false,
            };
        if suspect || effort > Threshold::CoverWork.get() {
            return Err(Stop::Quota);
        }
        let Some(id) = (*next..net.transitions.len())
            .find(|&id| may_fire(game, id, marking))
            .filter(|_| !game.halted(marking))
        else {
            path.pop();
            continue;
        };
        *next = id + 1;
        if plain {
            fired.note(id, Engine::Search);
        }
        if goal == Goal::Firings && fired.all() {
            return Ok(None);
        }
        if goal == Goal::Firings && fired.by[id].is_none() {
            return Err(Stop::Quota);
        }
        let mut successor = fire(game, id, marking)?;
        let halted = game.halted(&successor);
        for start in (0..path.len()).rev().filter(|_| !halted) {
            if below(&path[start].0, &successor) && path[start].0 != successor {
                // A guard or a reset may keep these steps from adding tokens a second time.
                let steps = path[start..].iter().map(|(_, next)| next - 1);
                let again = if plain { None } else { Some(replay(game, steps, &successor)?) };
                effort += if plain { 0 } else { (path.len() - start) * successor.len() };
                for (place, tokens) in successor.iter_mut().enumerate() {
                    if *tokens > path[start].0[place]
                        && again.as_ref().is_none_or(|again| again[place] > *tokens)
                    {
                        *tokens = COUNTLESS;
                    }
                }
            }
        }
        let compared = (path.len() + widest.len() + COPIES_PER_STEP) * successor.len();
        effort += compared;
        budget.count(price::NET_STATE + compared as u64);
        if widest.iter().any(|wide| below(&successor, wide)) || !store.insert(&successor).1 {
            continue;
        }
        if prunes && !halted && successor.contains(&COUNTLESS) {
            widest.retain(|wide| !below(wide, &successor));
            widest.push(successor.clone());
        }
        path.push((successor, 0));
    }
    Ok(None)
}

fn may_fire(game: &Game, id: usize, marking: &[u32]) -> bool {
    let transition = &game.net.transitions[id];
    transition.consume.iter().all(|&(place, weight)| marking[place] >= weight)
        && may_be(game, &transition.guard, true, marking)
}

/// The marking after these steps, or the same one if they cannot all fire.
fn replay(game: &Game, steps: impl Iterator<Item = usize>, start: &[u32]) -> Result<Vec<u32>, Stop> {
    let mut marking = start.to_vec();
    for id in steps {
        if !may_fire(game, id, &marking) {
            return Ok(start.to_vec());
        }
        marking = fire(game, id, &marking)?;
    }
    Ok(marking)
}

fn below(smaller: &[u32], larger: &[u32]) -> bool {
    smaller.iter().zip(larger).all(|(small, large)| small <= large)
}

fn fire(game: &Game, id: usize, marking: &[u32]) -> Result<Vec<u32>, Stop> {
    let transition = &game.net.transitions[id];
    let mut next = marking.to_vec();
    for &(place, weight) in transition.consume.iter().filter(|arc| marking[arc.0] != COUNTLESS) {
        next[place] -= weight;
    }
    transition.reset.iter().for_each(|&place| next[place] = 0);
    for &(place, weight) in &transition.produce {
        if next[place] != COUNTLESS {
            next[place] =
                next[place].checked_add(weight).filter(|&sum| sum < COUNTLESS).ok_or(Stop::TokenCount)?;
        }
    }
    Ok(next)
}

/// Whether the condition could have this truth value in some marking that `marking` stands for.
pub fn may_be(game: &Game, condition: &Condition, value: bool, marking: &[u32]) -> bool {
    match condition {
        Condition::AtLeast(place, tokens) => {
            marking[*place] == COUNTLESS || (marking[*place] >= *tokens) == value
        }
        Condition::Empty(_) | Condition::Drained => {
            let mut counts = places_in(game.net, condition).into_iter().map(|place| marking[place]);
            if value {
                counts.all(|count| count == 0 || count == COUNTLESS)
            } else {
                counts.any(|count| count > 0)
            }
        }
        Condition::Not(inner) => may_be(game, inner, !value, marking),
        Condition::All(parts) | Condition::Any(parts) => {
            let mut parts = parts.iter().map(|part| may_be(game, part, value, marking));
            if matches!(condition, Condition::All(_)) == value {
                parts.all(|may| may)
            } else {
                parts.any(|may| may)
            }
        }
    }
}

/// Whether adding tokens never takes this truth value from the condition.
fn is_monotone(condition: &Condition, value: bool) -> bool {
    match condition {
        Condition::AtLeast(..) => value,
        Condition::Empty(_) | Condition::Drained => !value,
        Condition::Not(inner) => is_monotone(inner, !value),
        Condition::All(parts) | Condition::Any(parts) => parts.iter().all(|part| is_monotone(part, value)),
    }
}
