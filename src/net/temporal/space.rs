//! The states of a workflow with the truth of each atom, built as they are asked for.

use crate::net::data::Machine;
use crate::net::graph::Graph;
use crate::net::store::Store;
use crate::net::{Budget, Stop};

/// The label of the step by which a run that has ended, or is stuck, repeats its last state.
pub const IDLE: u32 = u32::MAX;

/// State 0 is the first. A state has edges once it has been expanded, and then at least one.
pub struct Space<'a> {
    machine: &'a Machine<'a>,
    store: Store,
    pub graph: Graph,
    atoms: usize,
    truths: Vec<bool>,
    state: Vec<u32>,
}

impl<'a> Space<'a> {
    pub fn new(machine: &'a Machine<'a>, atoms: usize) -> Self {
        let (store, graph, truths) = Default::default();
        let mut space = Self { machine, store, graph, atoms, truths, state: Vec::new() };
        space.state = machine.initial();
        space.number(&machine.initial());
        space
    }

    fn number(&mut self, state: &[u32]) -> u32 {
        let (number, new) = self.store.insert(state);
        if new {
            self.truths.extend(self.machine.truths(state));
            self.graph.grow(number + 1);
        }
        number as u32
    }

    pub fn bytes(&self) -> usize {
        self.store.bytes() + self.graph.bytes() + self.truths.capacity()
    }

    pub fn truths(&self, state: usize) -> &[bool] {
        &self.truths[state * self.atoms..][..self.atoms]
    }

    pub fn is_expanded(&self, state: usize) -> bool {
        !self.graph.edges(state).is_empty()
    }

    pub fn expand(&mut self, number: usize, budget: &Budget) -> Result<(), Stop> {
        if self.is_expanded(number) {
            return Ok(());
        }
        let (machine, mut state, mut edges) = (self.machine, std::mem::take(&mut self.state), Vec::new());
        self.store.load(number, &mut state);
        machine.steps(&state, |firing, next| {
            edges.push((self.number(next), firing.transition as u32));
            if edges.len() % 64 == 1 { budget.check_holding(self.bytes()) } else { Ok(()) }
        })?;
        if edges.is_empty() {
            edges.push((self.number(&machine.at_rest(&state)), IDLE));
        }
        self.graph.set_edges(number, &edges);
        self.state = state;
        Ok(())
    }
}
