//! Breadth-first search of the markings, narrowed by stubborn sets.
//!
//! Stubborn sets may put a transition off for ever around a cycle. So each closed component of the
//! narrowed graph must hold a marking in which everything was fired. Then the narrowed graph has a goal
//! marking, a firing of a transition, or a closed component without a proper end, just if the full one does.

pub mod cover;
pub mod descent;
pub mod doom;
mod stubborn;
pub mod walk;

use doom::Doom;
use stubborn::Stubborn;

use super::game::{Answer, Fired, Game, Goal, Run};
use super::graph::Graph;
use super::store::Store;
use super::{Budget, Engine, Stop};
use crate::runtime::cost::price;
use crate::runtime::tuning::Technique;

/// Tells from one marking whether the goal has been reached.
pub struct Detector<'g> {
    game: &'g Game<'g>,
    goal: Goal,
    doom: Doom,
}

impl<'g> Detector<'g> {
    pub fn new(game: &'g Game<'g>, goal: Goal) -> Self {
        Self { game, goal, doom: if goal == Goal::Stuck { Doom::new(game) } else { Doom::default() } }
    }

    pub fn hit(&self, marking: &[u32]) -> bool {
        match self.goal {
            Goal::Unsafe => self.game.unsafe_place(marking).is_some(),
            Goal::Improper => self.game.improper_end(marking).is_some(),
            Goal::Stuck => {
                self.doom.holds(marking)
                    || (self.game.enabled(marking).next().is_none() && !self.game.finished(marking))
            }
            Goal::Firings => false,
        }
    }
}

struct Visit {
    parent: u32,
    transition: u32,
    depth: u32,
    /// Whether every enabled transition has been fired here.
    full: bool,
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
    next_audit: usize,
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
            next_audit: 256,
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
            let found = if exhausted || self.frontier >= self.next_audit {
                self.next_audit = 4 * self.frontier;
                let (found, complete) = self.audit(fired, budget)?;
                if found.is_none() && exhausted && complete {
                    return Ok(None);
                }
                found
            } else if self.store.len() > states {
                return Err(Stop::Quota);
            } else {
                // A path longer than the net may be an endless one that puts a transition off.
                let depth = self.visits[self.frontier].depth as usize;
                let overdue = depth > self.game.net.transitions.len() && depth.is_multiple_of(64);
                self.frontier += 1;
                self.expand(self.frontier - 1, overdue, fired, budget)?
            };
            if let Some(state) = found {
                return Ok(Some(self.run_to(state)));
            }
        }
    }

    /// Returns a successor that is a goal.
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
            if edges.len().is_multiple_of(64) {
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
            if next.is_multiple_of(64) {
                budget
                    .check_holding(self.store.bytes() + self.graph.bytes() + 2 * size_of::<Visit>() * next)?;
            }
        }
        self.graph.set_edges(state, &edges);
        Ok(None)
    }

    /// Looks at the closed components. Returns a goal state if it finds one, and whether none put anything off.
    fn audit(&mut self, fired: &mut Fired, budget: &Budget) -> Result<(Option<usize>, bool), Stop> {
        budget.check()?;
        self.graph.grow(self.store.len());
        let component = self.graph.components(|_| true);
        budget.check()?;
        let flags = || vec![false; component.len()];
        let (mut settled, mut full, mut finished) = (flags(), flags(), flags());
        for (state, visit) in self.visits.iter().enumerate() {
            let own = component[state] as usize;
            settled[own] |= state >= self.frontier
                || self.graph.successors(state).any(|next| component[next] as usize != own);
            full[own] |= visit.full;
            finished[own] |= visit.finished;
        }
        let mut complete = true;
        for (state, &own) in component.iter().enumerate() {
            let own = own as usize;
            if std::mem::replace(&mut settled[own], true) {
                continue;
            }
            if !full[own] {
                complete = false;
                if let Some(found) = self.expand(state, true, fired, budget)? {
                    return Ok((Some(found), false));
                }
            } else if self.detector.goal == Goal::Stuck && !finished[own] {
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
