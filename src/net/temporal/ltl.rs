//! LTL by the product of the states with the automaton of the formula's negation.
//!
//! A counterexample is a run after which nothing is left to ask, or a cycle that puts nothing off for ever.

use std::collections::BTreeSet;

use ahash::{AHashMap, RandomState};
use bauml_lang::workflow::{Atom, Formula};
use indexmap::IndexSet;

use super::Path;
use super::automaton::{Automaton, Duty};
use super::space::{IDLE, Space};
use crate::net::graph::{Edge, Frontier, Graph};
use crate::net::{Budget, Stop};

struct Product {
    automaton: Automaton,
    /// A state, and the duty that is left after it. Node 0 stands before the first state.
    nodes: IndexSet<(u32, u32), RandomState>,
    graph: Graph,
}

pub fn counterexample(
    space: &mut Space,
    formula: &Formula,
    atoms: &[&Atom],
    budget: &Budget,
) -> Result<Option<Path>, Stop> {
    let mut product = Product {
        automaton: Automaton::refuting(formula, atoms),
        nodes: IndexSet::default(),
        graph: Graph::default(),
    };
    let mut frontier = Frontier::default();
    frontier.push(product.nodes.insert_full((u32::MAX, 0)).0);
    let mut next_audit = 64;
    while let Some(node) = frontier.pop() {
        budget.check_holding(space.bytes() + product.graph.bytes() + 64 * product.nodes.len())?;
        let (state, duty) = product.nodes[node];
        let steps = if node == 0 {
            &[(0, IDLE)]
        } else {
            space.expand(state as usize, budget)?;
            space.graph.edges(state as usize)
        };
        let (mut edges, mut is_done) = (Vec::new(), false);
        for &(next, label) in steps {
            for &left in product.automaton.step(duty as usize, space.truths(next as usize))?.iter() {
                let (target, new) = product.nodes.insert_full((next, left as u32));
                edges.push((target as u32, label));
                is_done |= product.automaton.duties[left].is_done();
                if new {
                    frontier.push(target);
                }
            }
        }
        product.graph.grow(product.nodes.len());
        product.graph.set_edges(node, &edges);
        if is_done {
            let edges =
                product.graph.route(0, |_| true, |node| product.duty(node).is_done()).ok_or(Stop::Replay)?;
            return Ok(Some(Path { edges, loop_from: None }));
        }
        if frontier.is_empty() || product.nodes.len() >= next_audit {
            next_audit = 3 * product.nodes.len();
            if let Some(lasso) = product.lasso() {
                return Ok(Some(lasso));
            }
        }
    }
    Ok(None)
}

impl Product {
    fn duty(&self, node: usize) -> &Duty {
        &self.automaton.duties[self.nodes[node].1 as usize]
    }

    fn lasso(&self) -> Option<Path> {
        let graph = &self.graph;
        let component = graph.components(|_| true);
        // What every node of a component puts off.
        let mut neglected: AHashMap<u32, BTreeSet<usize>> = AHashMap::new();
        for node in (0..graph.len()).filter(|&node| graph.circles(node, &component)) {
            let postponed = &self.duty(node).postponed;
            let always = neglected.entry(component[node]).or_insert_with(|| postponed.clone());
            always.retain(|until| postponed.contains(until));
        }
        let mut edges = graph.route(
            0,
            |_| true,
            |node| neglected.get(&component[node]).is_some_and(BTreeSet::is_empty),
        )?;
        let at = |edges: &[Edge]| edges.last().map_or(0, |edge| edge.0 as usize);
        let (start, loop_from) = (at(&edges), edges.len());
        let inside = |node: usize| component[node] == component[start];
        for until in &self.duty(start).postponed {
            let meets = |node: usize| inside(node) && !self.duty(node).postponed.contains(until);
            if !edges[loop_from..].iter().any(|edge| meets(edge.0 as usize)) {
                edges.extend(graph.route(at(&edges), inside, meets)?);
            }
        }
        edges.extend(graph.path(at(&edges), inside, |edge| edge.0 as usize == start)?);
        Some(Path { edges, loop_from: Some(loop_from) })
    }
}
