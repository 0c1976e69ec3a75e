//! Each engine alone, with reductions on and off, against the plain reachability graph of random nets.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::workflow::{Condition, ImproperEnd, Net, Place, Transition};
use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::decide::Decider;
use super::game::{Fired, Game, Goal, normalise};
use super::search::{cover::cover, descent::descend};
use super::{Budget, Strategy};
use crate::runtime::Fault;
use crate::runtime::Limits;
use crate::runtime::cost::Activity;
use crate::runtime::tuning::{Technique, Tuning};

const MOST_STATES: usize = 300;

/// Shares nothing with the engines but the meaning of a condition.
struct Plain {
    markings: Vec<Vec<u32>>,
    successors: Vec<Vec<usize>>,
    fired: BTreeSet<usize>,
    is_complete: bool,
}

impl Plain {
    fn of(net: &Net) -> Self {
        let mut plain = Self {
            markings: vec![net.initial_marking()],
            successors: vec![],
            fired: BTreeSet::new(),
            is_complete: false,
        };
        let mut numbers = BTreeMap::from([(net.initial_marking(), 0)]);
        while let Some(marking) = plain.markings.get(plain.successors.len()).cloned() {
            if plain.markings.len() > MOST_STATES {
                return plain;
            }
            let halted = net.places.iter().zip(&marking).any(|(place, &tokens)| place.halts && tokens > 0);
            let mut successors = Vec::new();
            for (id, transition) in net.transitions.iter().enumerate() {
                if halted || !net.holds(&transition.enabling(), &marking) {
                    continue;
                }
                let mut next = marking.clone();
                transition.consume.iter().for_each(|&(place, weight)| next[place] -= weight);
                transition.reset.iter().for_each(|&place| next[place] = 0);
                transition.produce.iter().for_each(|&(place, weight)| next[place] += weight);
                plain.fired.insert(id);
                successors.push(*numbers.entry(next.clone()).or_insert_with(|| {
                    plain.markings.push(next);
                    plain.markings.len() - 1
                }));
            }
            plain.successors.push(successors);
        }
        Self { is_complete: true, ..plain }
    }

    fn goals(&self, net: &Net, goal: Goal) -> BTreeSet<Vec<u32>> {
        let mut completes: Vec<_> =
            self.markings.iter().map(|marking| net.holds(&net.proper_end, marking)).collect();
        // Nothing is known of what follows a marking that was not expanded.
        completes[self.successors.len()..].fill(true);
        while let Some(state) = (0..self.successors.len())
            .rfind(|&state| !completes[state] && self.successors[state].iter().any(|&next| completes[next]))
        {
            completes[state] = true;
        }
        let is_goal = |(marking, completes): &(&Vec<u32>, bool)| match goal {
            Goal::Unsafe => {
                net.places.iter().zip(*marking).any(|(place, &tokens)| place.must_be_safe && tokens > 1)
            }
            Goal::Improper => net.improper_ends.iter().any(|end| net.holds(&end.condition, marking)),
            _ => !completes,
        };
        self.markings.iter().zip(completes).filter(is_goal).map(|(marking, _)| marking.clone()).collect()
    }
}

fn condition(random: &mut Rng, places: usize, depth: usize) -> Condition {
    match random.usize(..if depth == 0 { 4 } else { 8 }) {
        0 => Condition::AtLeast(random.usize(..places), random.u32(1..=2)),
        1 => Condition::marked(random.usize(..places)),
        2 => Condition::Empty((0..places).filter(|_| random.u8(..3) == 0).collect()),
        3 => Condition::Drained,
        4 | 5 => !condition(random, places, depth - 1),
        6 => Condition::All((0..2).map(|_| condition(random, places, depth - 1)).collect()),
        _ => Condition::Any((0..2).map(|_| condition(random, places, depth - 1)).collect()),
    }
}

/// A sound block from one place to another.
fn block(random: &mut Rng, net: &mut Net, from: usize, to: usize, depth: usize) {
    let step = |net: &mut Net, from: &[usize], to: &[usize]| {
        net.add_transition(Transition::default().consumes(from.to_vec()).produces(to.to_vec()));
    };
    let place = |net: &mut Net| net.add_place(Place::control(0));
    let parts = match random.usize(..if depth == 0 { 1 } else { 6 }) {
        0 => return step(net, &[from], &[to]),
        1 => {
            let middle = place(net);
            [(from, middle), (middle, to)]
        }
        2 => [(from, to); 2],
        3 => {
            let [head, tail] = [(); 2].map(|()| place(net));
            step(net, &[from], &[head]);
            step(net, &[tail], &[to]);
            [(head, tail), (tail, head)]
        }
        _ => {
            let [a, b, c, d] = [(); 4].map(|()| place(net));
            step(net, &[from], &[a, b]);
            step(net, &[c, d], &[to]);
            [(a, c), (b, d)]
        }
    };
    parts.into_iter().for_each(|(from, to)| block(random, net, from, to, depth - 1));
}

/// A sound net with a few mutations, which bring in weights, guards, resets, halts and other kinds of end.
fn random_net(random: &mut Rng) -> Net {
    let mut net = Net::default();
    let (source, sink) = (net.add_place(Place::control(0).marked(1)), net.add_place(Place::control(0)));
    let depth = random.usize(1..=3);
    block(random, &mut net, source, sink, depth);
    let mut improper = Condition::marked(sink).and(!Condition::Drained);
    match random.usize(..4) {
        0 => net.end_at_sinks(&[sink]),
        1 => {
            net.add_transition(Transition::default().consumes([sink]));
            (net.proper_end, improper) = (Condition::Drained, Condition::AtLeast(sink, 2));
        }
        ending => {
            net.places[sink] = Place::halt();
            net.proper_end = if ending == 2 {
                Condition::Drained
            } else {
                Condition::Any(vec![Condition::Drained, Condition::marked(sink)])
            };
        }
    }
    for _ in 0..random.usize(..5) {
        let (places, id) = (net.places.len(), random.usize(..net.transitions.len()));
        let (place, other) = (random.usize(..places), random.usize(..places));
        match random.usize(..16) {
            0 => net.transitions[id].consume.push((place, 1)),
            1 => net.transitions[id].produce.push((place, random.u32(1..=2))),
            2 => net.transitions[id].produce = vec![(place, 1)],
            3 => net.transitions[id].consume = vec![(place, 1)],
            4 => _ = net.transitions[id].produce.pop(),
            5 | 6 => _ = net.add_transition(Transition::default().consumes([place]).produces([other])),
            7 | 8 => net.transitions[id].guard = condition(random, places, 2),
            9 => net.transitions[id].reset = (0..places).filter(|_| random.bool()).collect(),
            10 => net.places[place].initial += 1,
            11 => net.places[place] = Place { initial: net.places[place].initial, ..Place::store(0) },
            12 => improper = condition(random, places, 2),
            13 => net.proper_end = condition(random, places, 2),
            14 => net.places.iter_mut().for_each(|place| place.must_be_safe &= random.bool()),
            _ => {
                let shared = net.add_place(Place::flag().marked(random.u32(..2)));
                let other = random.usize(..net.transitions.len());
                net.transitions[id].consume.push((shared, 1));
                net.transitions[if random.bool() { id } else { other }].produce.push((shared, 1));
            }
        }
    }
    net.improper_ends.push(ImproperEnd { condition: improper, message: String::new(), element: None });
    net.transitions.iter_mut().for_each(normalise);
    net
}

fn agree(net: &Net) {
    let (plain, game) = (Plain::of(net), Game::new(net));
    // Engines may give up on an infinite net, but must not be wrong about the part that is known.
    let steps = if plain.is_complete { u64::MAX } else { 1_000_000 };
    let budget =
        |steps| Budget::start(&Limits { effort: Some(steps), ..Limits::default() }, Activity::StateSearch);
    // The proofs for infinite nets get their turn only after a long search, so they are tried alone.
    let (brief, mut fired) = (|| budget(5_000_000), Fired::none(net));
    assert!(
        descend(&game, &brief()).is_err() || plain.goals(net, Goal::Stuck).is_empty(),
        "descent in {net:?}"
    );
    for goal in [Goal::Unsafe, Goal::Improper] {
        assert!(
            cover(&game, goal, &mut fired, &brief()).is_err() || plain.goals(net, goal).is_empty(),
            "{goal:?} covered in {net:?}"
        );
    }
    for strategy in [Strategy::Auto, Strategy::Search, Strategy::Sat] {
        // The SAT encoding need not end on a net with cycles.
        let budget = || budget(if strategy == Strategy::Sat { steps.min(30_000_000) } else { steps });
        for reduce in [false, true] {
            let decider = Decider::with_reductions(&game, strategy, reduce, &budget());
            let may_give_up = !plain.is_complete || strategy == Strategy::Sat;
            let context = |what: &dyn std::fmt::Debug| {
                format!("{what:?} by {strategy:?}, reduced: {reduce}, in {net:?}")
            };
            for goal in [Goal::Unsafe, Goal::Improper, Goal::Stuck] {
                let goals = plain.goals(net, goal);
                match decider.find(goal, &budget()) {
                    Ok((None, _)) => assert!(goals.is_empty(), "missed {}", context(&goal)),
                    Ok((Some(run), _)) => {
                        let end =
                            game.replay(&run).unwrap_or_else(|_| panic!("no replay of {}", context(&goal)));
                        assert!(goals.contains(&end) || !plain.is_complete, "false {}", context(&goal));
                    }
                    Err(stop) => {
                        assert!(
                            may_give_up && stop != super::Stop::Fault(Fault::Replay),
                            "{}",
                            context(&(goal, stop))
                        )
                    }
                }
            }
            let (fired, rest) = decider.firings(&budget());
            let fired: BTreeSet<_> = (0..fired.len()).filter(|&id| fired[id].is_some()).collect();
            assert!(rest.is_ok() || may_give_up, "{}", context(&rest));
            assert!(fired.is_subset(&plain.fired) || !plain.is_complete, "false {}", context(&"firing"));
            assert!(fired.is_superset(&plain.fired) || rest.is_err(), "missed {}", context(&"firing"));
        }
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    #[test]
    fn each_engine_agrees_with_the_reachability_graph(seed: u64) {
        let (mut random, mut tuning) = (Rng::with_seed(seed), Tuning::default());
        let net = random_net(&mut random);
        if random.bool() {
            Technique::ALL.iter().for_each(|&technique| tuning.switch(technique, random.bool()));
            // The other techniques get their turn only after the first search.
            tuning.set("first-states=2").unwrap();
        }
        tuning.during(|| agree(&net));
    }
}
