//! Explicit-state search: breadth first over the markings, with partial-order reduction by [stubborn
//! sets](stubborn).
//!
//! Stubborn sets may put a transition off for ever around a cycle, which is known as the ignoring problem. So each
//! terminal strongly connected component of the reduced graph must have a marking in which every enabled transition
//! was fired. The reduced graph then has a goal marking, a firing of a transition, or a terminal component without
//! a proper end, exactly if the full graph has.
//!
//! The components are computed from time to time while the search goes on, so that it finds a livelock even in a
//! net whose markings are too many to list.

pub mod cover;
pub mod descent;
mod stubborn;
pub mod traps;
pub mod walk;

use stubborn::Stubborn;
use traps::TrapTest;

use super::game::{Answer, BETWEEN_CHECKS, Fired, Game, Goal, Run};
use super::graph::Graph;
use super::store::Store;
use super::{Budget, Engine, Stop};
use crate::runtime::cost::price;
use crate::runtime::tuning::Technique;

/// The components are first computed after this many states, and then each time that their number has grown by this
/// factor. All those passes together then cost little more than the last.
const FIRST_COMPONENT_CHECK: usize = 256;
const COMPONENT_CHECK_GROWTH: usize = 4;
/// Deep in the search, one level in this many is expanded fully. More would undo the reduction.
const FULL_EXPANSION_EVERY: usize = 64;

/// Tells from one marking whether the goal has been reached.
pub struct Detector<'g> {
    game: &'g Game<'g>,
    goal: Goal,
    trap_test: TrapTest,
}

impl<'g> Detector<'g> {
    pub fn new(game: &'g Game<'g>, goal: Goal) -> Self {
        Self {
            game,
            goal,
            trap_test: if goal == Goal::Stuck { TrapTest::new(game) } else { TrapTest::default() },
        }
    }

    pub fn hit(&self, marking: &[u32]) -> bool {
        match self.goal {
            Goal::Unsafe => self.game.unsafe_place(marking).is_some(),
            Goal::Improper => self.game.improper_end(marking).is_some(),
            Goal::Stuck => {
                self.trap_test.holds(marking)
                    || (self.game.enabled(marking).next().is_none() && !self.game.finished(marking))
            }
            Goal::Firings => false,
        }
    }
}

/// How a state was first reached, and what is known of it.
struct Visit {
    parent: u32,
    transition: u32,
    depth: u32,
    /// Whether every enabled transition has been fired here.
    full: bool,
    /// Whether it is a proper end.
    finished: bool,
}

/// A search that can be paused and taken up again.
pub struct Search<'g> {
    game: &'g Game<'g>,
    detector: Detector<'g>,
    stubborn: Stubborn<'g>,
    store: Store,
    graph: Graph,
    visits: Vec<Visit>,
    /// The states before this one have been expanded.
    frontier: usize,
    next_component_check: usize,
    marking: Vec<u32>,
    successor: Vec<u32>,
}

impl<'g> Search<'g> {
    pub fn new(game: &'g Game<'g>, goal: Goal) -> Self {
        let marking = game.net.initial_marking();
        let mut store = Store::default();
        store.insert(&marking);
        Self {
            game,
            detector: Detector::new(game, goal),
            stubborn: Stubborn::new(game, goal),
            store,
            graph: Graph::default(),
            visits: vec![Visit { parent: 0, transition: 0, depth: 0, full: false, finished: false }],
            frontier: 0,
            next_component_check: FIRST_COMPONENT_CHECK,
            successor: marking.clone(),
            marking,
        }
    }

    /// Goes on until it has an answer, or has found `states` states.
    pub fn run(&mut self, states: usize, fired: &mut Fired, budget: &Budget) -> Answer {
        if self.frontier == 0 && self.detector.hit(&self.marking) {
            return Ok(Some(Vec::new()));
        }
        loop {
            if self.detector.goal == Goal::Firings && fired.all() {
                return Ok(None);
            }
            let exhausted = self.frontier == self.store.len();
            let found = if exhausted || self.frontier >= self.next_component_check {
                self.next_component_check = COMPONENT_CHECK_GROWTH * self.frontier;
                let (found, complete) = self.check_components(fired, budget)?;
                if found.is_none() && exhausted && complete {
                    return Ok(None);
                }
                found
            } else if self.store.len() > states {
                return Err(Stop::Quota);
            } else {
                // An unbounded net can ignore a transition along an endless path, which is in no terminal
                // component. So paths longer than the net get a full expansion now and then.
                let depth = self.visits[self.frontier].depth as usize;
                let overdue =
                    depth > self.game.net.transitions.len() && depth.is_multiple_of(FULL_EXPANSION_EVERY);
                self.frontier += 1;
                self.expand(self.frontier - 1, overdue, fired, budget)?
            };
            if let Some(state) = found {
                return Ok(Some(self.run_to(state)));
            }
        }
    }

    /// Fires a stubborn set in the state, or with `fully` all that is enabled. Returns a successor that is a goal.
    fn expand(
        &mut self,
        state: usize,
        fully: bool,
        fired: &mut Fired,
        budget: &Budget,
    ) -> Result<Option<usize>, Stop> {
        let step = price::NET_STATE + price::NET_NODE * self.marking.len() as u64;
        budget.count(step + price::NET_NODE * self.game.net.transitions.len() as u64);
        budget.check()?;
        self.store.load(state, &mut self.marking);
        let mut enabled: Vec<_> = self.game.enabled(&self.marking).collect();
        enabled.iter().for_each(|&transition| fired.note(transition, Engine::Search));
        let all = enabled.len();
        if !fully && Technique::StubbornSets.is_on() {
            self.stubborn.narrow(&self.marking, &mut enabled, budget)?;
        }
        self.visits[state].full = enabled.len() == all;
        self.visits[state].finished = self.detector.goal == Goal::Stuck && self.game.finished(&self.marking);
        let mut edges = Vec::with_capacity(enabled.len());
        for transition in enabled {
            budget.count(step);
            self.successor.copy_from_slice(&self.marking);
            self.game.fire(transition, &mut self.successor)?;
            let (next, new) = self.store.insert(&self.successor);
            let transition = transition as u32;
            edges.push((next as u32, transition));
            if edges.len().is_multiple_of(BETWEEN_CHECKS) {
                budget.check()?;
            }
            if !new {
                continue;
            }
            let depth = self.visits[state].depth + 1;
            self.visits.push(Visit { parent: state as u32, transition, depth, full: false, finished: false });
            if self.detector.hit(&self.successor) {
                return Ok(Some(next));
            }
            if next.is_multiple_of(BETWEEN_CHECKS) {
                budget
                    .check_holding(self.store.bytes() + self.graph.bytes() + 2 * size_of::<Visit>() * next)?;
            }
        }
        self.graph.set_edges(state, &edges);
        Ok(None)
    }

    /// Looks at the terminal components. One that may ignore a transition gets a state expanded fully, and one
    /// without a proper end is stuck. Returns a goal state if it finds one, and whether no component needed an
    /// expansion.
    fn check_components(
        &mut self,
        fired: &mut Fired,
        budget: &Budget,
    ) -> Result<(Option<usize>, bool), Stop> {
        budget.check()?;
        self.graph.grow(self.store.len());
        let component = self.graph.components(|_| true);
        budget.check()?;
        // A component can be skipped if an edge leaves it, or if it has a state that is not yet expanded.
        let flags = || vec![false; component.len()];
        let (mut can_skip, mut full, mut finished) = (flags(), flags(), flags());
        for (state, visit) in self.visits.iter().enumerate() {
            let number = component[state] as usize;
            can_skip[number] |= state >= self.frontier
                || self.graph.successors(state).any(|next| component[next] as usize != number);
            full[number] |= visit.full;
            finished[number] |= visit.finished;
        }
        let mut complete = true;
        for (state, &number) in component.iter().enumerate() {
            let number = number as usize;
            if std::mem::replace(&mut can_skip[number], true) {
                continue;
            }
            if !full[number] {
                complete = false;
                if let Some(found) = self.expand(state, true, fired, budget)? {
                    return Ok((Some(found), false));
                }
            } else if self.detector.goal == Goal::Stuck && !finished[number] {
                return Ok((Some(state), false));
            }
        }
        Ok((None, complete))
    }

    fn run_to(&self, mut state: usize) -> Run {
        let mut run = Vec::new();
        while state != 0 {
            run.push(self.visits[state].transition as usize);
            state = self.visits[state].parent as usize;
        }
        run.reverse();
        run
    }
}
