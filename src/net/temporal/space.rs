//! The Kripke structure of a workflow: its states with the truth of each atom, built on demand.

use crate::net::data::Machine;
use crate::net::game::{BETWEEN_CHECKS, Run};
use crate::net::graph::{Edge, Graph};
use crate::net::store::Store;
use crate::net::{Budget, Stop};
use crate::runtime::cost::price;

/// The label of a step that is no transition's, as when a run that has ended repeats its last state.
pub const IDLE: u32 = u32::MAX;

/// A run through a space, whose labels are transitions.
#[derive(Default)]
pub struct Path {
    pub edges: Vec<Edge>,
    /// The edges from this position on repeat for ever.
    pub loop_from: Option<usize>,
}

impl Path {
    /// The node that it has come to.
    pub fn end(&self) -> usize {
        self.edges.last().map_or(0, |edge| edge.0 as usize)
    }

    /// Its transitions, and how many of them come before the loop.
    pub fn run(&self) -> (Run, Option<usize>) {
        let steps = |edges: &[Edge]| {
            edges.iter().filter(|edge| edge.1 != IDLE).map(|edge| edge.1 as usize).collect::<Run>()
        };
        (steps(&self.edges), self.loop_from.map(|start| steps(&self.edges[..start]).len()))
    }
}

/// State 0 is the first. A state has edges once it has been expanded, and then at least one.
pub struct Space<'a> {
    machine: &'a Machine<'a>,
    store: Store,
    pub graph: Graph,
    truths: Vec<bool>,
    state: Vec<u32>,
    /// The most states that it may have. With `None` it is complete as it is.
    limit: Option<usize>,
}

impl<'a> Space<'a> {
    pub fn new(machine: &'a Machine<'a>, limit: usize) -> Self {
        let (store, graph, truths) = Default::default();
        let mut space = Self { machine, store, graph, truths, state: machine.initial(), limit: Some(limit) };
        space.number(&machine.initial());
        space
    }

    /// Only the states along one run, and its last state repeating if nothing is enabled there.
    pub fn along(machine: &'a Machine<'a>, run: &[usize], budget: &Budget) -> Result<Self, Stop> {
        let mut space = Self { limit: None, ..Self::new(machine, 0) };
        let (mut state, mut at, mut edges) = (machine.initial(), 0, Vec::new());
        for &transition in run {
            budget.check_holding(space.bytes())?;
            state = machine.after(transition, &state)?;
            let next = space.number(&state);
            edges.push((std::mem::replace(&mut at, next), (next, transition as u32)));
        }
        if machine.game.enabled(&state).next().is_none() {
            let rest = space.number(&machine.at_rest(&state));
            edges.extend([(at, (rest, IDLE)), (rest, (rest, IDLE))]);
        }
        edges.sort_unstable();
        edges.dedup();
        for group in edges.chunk_by(|one, other| one.0 == other.0) {
            space.graph.set_edges(group[0].0 as usize, &group.iter().map(|edge| edge.1).collect::<Vec<_>>());
        }
        Ok(space)
    }

    fn number(&mut self, state: &[u32]) -> u32 {
        let (number, new) = self.store.insert(state);
        if new {
            self.truths.extend(self.machine.truths(state));
            self.graph.grow(number + 1);
        }
        number as u32
    }

    /// The same state with no `fired` atom true.
    pub fn at_rest(&mut self, number: usize) -> u32 {
        self.store.load(number, &mut self.state);
        self.number(&self.machine.at_rest(&self.state))
    }

    pub fn bytes(&self) -> usize {
        self.store.bytes() + self.graph.bytes() + self.truths.capacity()
    }

    pub fn truths(&self, state: usize) -> &[bool] {
        let atoms = self.machine.propositions.len();
        &self.truths[state * atoms..][..atoms]
    }

    pub fn is_expanded(&self, state: usize) -> bool {
        !self.graph.edges(state).is_empty()
    }

    pub fn expand(&mut self, number: usize, budget: &Budget) -> Result<(), Stop> {
        let Some(limit) = self.limit.filter(|_| !self.is_expanded(number)) else { return Ok(()) };
        self.store.load(number, &mut self.state);
        let (machine, state, mut edges) = (self.machine, self.state.clone(), Vec::new());
        budget.count(price::NET_NODE * machine.game.net.transitions.len() as u64);
        machine.steps(&state, |firing, next| {
            budget.count(price::NET_STATE + price::NET_NODE * next.len() as u64);
            edges.push((self.number(next), firing.transition as u32));
            if self.store.len() > limit {
                return Err(Stop::Quota);
            }
            if edges.len() % BETWEEN_CHECKS == 1 { budget.check_holding(self.bytes()) } else { Ok(()) }
        })?;
        if edges.is_empty() {
            edges.push((self.at_rest(number), IDLE));
        }
        self.graph.set_edges(number, &edges);
        Ok(())
    }
}
