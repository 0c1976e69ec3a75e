//! Automata-theoretic LTL model checking (Vardi and Wolper): search the product of the state space with the
//! [automaton](super::automaton) of the formula's negation.
//!
//! A counterexample is a *bad prefix*, after which the automaton asks nothing more, or a *lasso* whose cycle
//! postpones no `U` for ever. Lassos are found from the strongly connected components, which are computed from time
//! to time as the product grows, and not by a nested depth-first search.

use std::collections::BTreeSet;

use ahash::{AHashMap, RandomState};
use bauml_lang::workflow::{Atom, Formula};
use indexmap::IndexSet;

use super::automaton::{Automaton, TableauState};
use super::space::{IDLE, Path, Space};
use crate::net::graph::{Frontier, Graph};
use crate::net::{Budget, Stop};
use crate::runtime::Fault;
use crate::runtime::cost::price;

/// Lassos are first sought at this many nodes, and then each time that the product has grown by this factor. All
/// those passes together then cost little more than the last.
const FIRST_CHECK: usize = 64;
const CHECK_GROWTH: usize = 3;
/// A move may add many nodes, so the budget is asked after only this many.
const MOVES_BETWEEN_CHECKS: usize = 16;
/// Estimates of memory: for a node in its table, and for a component's set of postponed terms.
const BYTES_PER_NODE: usize = 64;
const BYTES_PER_COMPONENT: usize = 128;
/// A search for a path only follows edges, which is far cheaper than looking a state up.
const PRICE_OF_A_PATH_NODE: u64 = price::NET_STATE / 10;

/// How the steps of the state space correspond to those of the workflow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// One to one.
    Exact,
    /// Up to stuttering: between two steps that change an atom, there may be any finite number that do not.
    Loose,
    /// The same, and those that change nothing may go on for ever.
    LooseForEver,
}

/// Which side of the product moved to reach a node. One moves alone only under stuttering.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mover {
    Both,
    Net,
    Automaton,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    state: u32,
    /// What is left to ask after the state.
    duty: u32,
    mover: Mover,
}

/// Node 0 stands before the first state.
struct Product {
    automaton: Automaton,
    pace: Pace,
    nodes: IndexSet<Node, RandomState>,
    graph: Graph,
}

pub fn counterexample(
    space: &mut Space,
    formula: &Formula,
    atoms: &[&Atom],
    pace: Pace,
    budget: &Budget,
) -> Result<Option<Path>, Stop> {
    let automaton = Automaton::refuting(formula, atoms);
    let mut product = Product { automaton, pace, nodes: IndexSet::default(), graph: Graph::default() };
    let mut frontier = Frontier::default();
    frontier.push(product.nodes.insert_full(Node { state: u32::MAX, duty: 0, mover: Mover::Both }).0);
    let mut next_check = FIRST_CHECK;
    while let Some(node) = frontier.pop() {
        let known = product.nodes.len();
        product.expand(node, space, budget)?;
        (known..product.nodes.len()).for_each(|new| frontier.push(new));
        let is_done = |node: usize| product.duty(node).is_done();
        if (known..product.nodes.len()).any(is_done) {
            return Ok(Some(Path {
                edges: product.graph.route(0, |_| true, is_done).ok_or(Stop::Fault(Fault::Replay))?,
                loop_from: None,
            }));
        }
        if frontier.is_empty() || known >= next_check {
            next_check = CHECK_GROWTH * known;
            if let Some(lasso) = product.lasso(budget)? {
                return Ok(Some(lasso));
            }
        }
    }
    Ok(None)
}

impl Product {
    fn duty(&self, node: usize) -> &TableauState {
        &self.automaton.duties[self.nodes[node].duty as usize]
    }

    fn expand(&mut self, node: usize, space: &mut Space, budget: &Budget) -> Result<(), Stop> {
        let Node { state, duty, .. } = self.nodes[node];
        let mut moves = vec![(0, IDLE, Mover::Both)];
        if node > 0 {
            space.expand(state as usize, budget)?;
            let rest = (self.pace != Pace::Exact).then(|| space.at_rest(state as usize));
            let is_unseen = |next: u32| {
                rest.is_some_and(|rest| space.truths(rest as usize) == space.truths(next as usize))
            };
            let mover = |next, label| if label != IDLE && is_unseen(next) { Mover::Net } else { Mover::Both };
            moves = space
                .graph
                .edges(state as usize)
                .iter()
                .map(|&(next, label)| (next, label, mover(next, label)))
                .collect();
            moves.extend(rest.map(|rest| (rest, IDLE, Mover::Automaton)));
        }
        let mut edges = Vec::new();
        for (position, (state, label, mover)) in moves.into_iter().enumerate() {
            if position.is_multiple_of(MOVES_BETWEEN_CHECKS) {
                budget.check_holding(
                    space.bytes()
                        + self.graph.bytes()
                        + self.automaton.bytes
                        + BYTES_PER_NODE * self.nodes.len(),
                )?;
            }
            let duties = match mover {
                Mover::Net => [duty as usize].into(),
                _ => self.automaton.step(duty as usize, space.truths(state as usize), budget)?,
            };
            budget.count(price::NET_STATE * (1 + duties.len() as u64));
            let nodes = duties.iter().map(|&duty| Node { state, duty: duty as u32, mover });
            edges.extend(nodes.map(|next| (self.nodes.insert_full(next).0 as u32, label)));
        }
        self.graph.grow(self.nodes.len());
        self.graph.set_edges(node, &edges);
        Ok(())
    }

    /// The acceptance conditions that a node fails: the `U`s that it postpones, and where one side moved alone, a
    /// made-up one for the other side, so that no accepting cycle leaves that side waiting for ever.
    fn postponed(&self, node: usize) -> impl Iterator<Item = usize> {
        let waiting_side = match self.nodes[node].mover {
            Mover::Net => Some(usize::MAX),
            Mover::Automaton if self.pace == Pace::Loose => Some(usize::MAX - 1),
            _ => None,
        };
        self.duty(node).postponed.iter().map(|until| until.0).chain(waiting_side)
    }

    /// An accepting lasso in the product so far: a path to a component that meets every acceptance condition, and a
    /// cycle in it that does.
    fn lasso(&self, budget: &Budget) -> Result<Option<Path>, Stop> {
        let graph = &self.graph;
        let component = graph.components(|_| true);
        let meets = |node: usize, until: usize| self.postponed(node).all(|other| other != until);
        // What every node of a component puts off.
        let mut neglected: AHashMap<u32, BTreeSet<usize>> = AHashMap::new();
        for node in (0..graph.len()).filter(|&node| graph.is_on_a_cycle(node, &component)) {
            budget.check_holding(BYTES_PER_COMPONENT * neglected.len())?;
            let always = neglected.entry(component[node]).or_insert_with(|| self.postponed(node).collect());
            always.retain(|&until| !meets(node, until));
        }
        if !neglected.values().any(BTreeSet::is_empty) {
            return Ok(None);
        }
        let is_fair = |node: usize| neglected.get(&component[node]).is_some_and(BTreeSet::is_empty);
        let edges = graph.route(0, |_| true, is_fair).ok_or(Stop::Fault(Fault::Replay))?;
        let stem = edges.len();
        let mut path = Path { edges, loop_from: Some(stem) };
        let start = path.end();
        let inside = |node: usize| component[node] == component[start];
        for until in self.postponed(start) {
            budget.count(PRICE_OF_A_PATH_NODE * graph.len() as u64);
            budget.check()?;
            if !path.edges[stem..].iter().any(|edge| meets(edge.0 as usize, until)) {
                let further = graph.route(path.end(), inside, |node| inside(node) && meets(node, until));
                path.edges.extend(further.ok_or(Stop::Fault(Fault::Replay))?);
            }
        }
        path.edges.extend(
            graph
                .path(path.end(), inside, |edge| edge.0 as usize == start)
                .ok_or(Stop::Fault(Fault::Replay))?,
        );
        Ok(Some(path))
    }
}
