//! The nodes of a search tree that are yet to be expanded.
//!
//! Two orders take turns, as the open lists of the planner LAMA do. One puts the nodes that are nearest to the goal
//! first. The other puts a new way of control first even if it is further away, which is how the search backs out of a
//! dead end.

use std::collections::BTreeSet;

use super::novelty::Novelty;
use super::tree::NodeId;

/// Its fields are in the order in which they decide.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// The least distance from the goal on the way to the node.
    pub record: u64,
    pub novelty: Novelty,
    pub depth: usize,
    pub node: NodeId,
}

#[derive(Default)]
pub struct Frontier {
    all: BTreeSet<Rank>,
    /// Those that show a new way of control.
    control: BTreeSet<Rank>,
    is_turn_of_control: bool,
}

impl Frontier {
    pub fn size(&self) -> usize {
        self.all.len()
    }

    pub fn push(&mut self, rank: Rank) {
        self.all.insert(rank);
        self.control.extend((rank.novelty == Novelty::Control).then_some(rank));
    }

    pub fn peek(&self) -> Option<Rank> {
        self.control.first().filter(|_| self.is_turn_of_control).or(self.all.first()).copied()
    }

    pub fn pop(&mut self) -> Option<NodeId> {
        let rank = self.peek()?;
        self.all.remove(&rank);
        self.control.remove(&rank);
        self.is_turn_of_control ^= true;
        Some(rank.node)
    }
}
