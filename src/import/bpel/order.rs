//! The happens-before order of activities, as far as nesting, sequences and links determine it.

use ahash::AHashSet;
use bauml_lang::workflow::{Affects, Unmodelled};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::links;
use super::process::{ActivityId, Kind, Loop, Process};

/// The most scopes of one parent whose order of compensation may be open.
const MOST_UNORDERED: usize = 64;

/// The start or the end of an activity.
type Moment = NodeIndex;

pub fn start(activity: ActivityId) -> Moment {
    NodeIndex::new(2 * activity)
}

pub fn end(activity: ActivityId) -> Moment {
    NodeIndex::new(2 * activity + 1)
}

pub struct Order {
    /// An edge leads to a moment that must come later.
    graph: DiGraph<(), ()>,
    /// Each moment's position in a topological order. Moments on a cycle share a position.
    positions: Vec<usize>,
}

impl Order {
    pub fn of(process: &Process) -> Self {
        let follows = |(first, second)| (end(first), start(second));
        let mut edges: Vec<_> = links::ends(process).into_iter().flatten().map(follows).collect();
        for (id, activity) in process.activities.iter().enumerate() {
            edges.push((start(id), end(id)));
            let parts = activity.kind.parts();
            edges.extend(parts.iter().flat_map(|&part| [(start(id), start(part)), (end(part), end(id))]));
            if matches!(activity.kind, Kind::Sequence(_) | Kind::Loop(Loop { is_parallel: false, .. })) {
                edges.extend(parts.windows(2).map(|pair| follows((pair[0], pair[1]))));
            }
        }
        let graph: DiGraph<(), ()> = DiGraph::from_edges(edges);
        let mut positions = vec![0; graph.node_count()];
        for (position, component) in kosaraju_scc(&graph).into_iter().rev().enumerate() {
            component.into_iter().for_each(|moment| positions[moment.index()] = position);
        }
        Self { graph, positions }
    }

    pub fn position(&self, moment: Moment) -> usize {
        self.positions[moment.index()]
    }

    /// The moments that must come after `first`, up to the position `last`.
    fn after(&self, first: Moment, last: usize) -> AHashSet<Moment> {
        let (mut seen, mut pending) = (AHashSet::new(), vec![first]);
        while let Some(moment) = pending.pop() {
            let later = self.graph.neighbors(moment);
            pending.extend(later.filter(|&next| self.position(next) <= last && seen.insert(next)));
        }
        seen
    }

    /// Sorts each scope's children, and finds those that may be compensated in either order.
    pub fn arrange_scopes(&self, process: &mut Process) {
        // An activity comes after those inside it, so each child is settled before its parent.
        let mut is_compensable = vec![false; process.activities.len()];
        for (id, activity) in process.activities.iter_mut().enumerate() {
            let Kind::Scope(scope) = &mut activity.kind else { continue };
            scope.children.sort_by_key(|&child| self.position(start(child)));
            let children: Vec<_> =
                scope.children.iter().copied().filter(|&child| is_compensable[child]).collect();
            is_compensable[id] = scope.compensation.is_some() || !children.is_empty();
            let is_in_sequence = |pair: &[ActivityId]| {
                self.after(end(pair[0]), self.position(start(pair[1]))).contains(&start(pair[1]))
            };
            if children.windows(2).all(is_in_sequence) {
                continue;
            }
            if children.len() <= MOST_UNORDERED {
                scope.dependants = Some(children.iter().copied().zip(self.dependants(&children)).collect());
            } else {
                let what =
                    format!("the order in which more than {MOST_UNORDERED} parallel scopes are compensated");
                let span = process.diagram[activity.element].span;
                process.unmodelled.push(Unmodelled { span, what, affects: Affects::Everything });
            }
        }
    }

    /// For each of these peers, the others that hold something which waits for something in it.
    fn dependants(&self, peers: &[ActivityId]) -> Vec<Vec<ActivityId>> {
        let last = peers.iter().map(|&peer| self.position(end(peer))).max().unwrap_or(0);
        let reached = |&peer: &ActivityId| {
            let later = self.after(start(peer), last);
            peers.iter().map(|&other| later.contains(&end(other))).collect::<Vec<_>>()
        };
        let mut leads_to: Vec<_> = peers.iter().map(reached).collect();
        for via in 0..peers.len() {
            let from_via = leads_to[via].clone();
            for row in leads_to.iter_mut().filter(|row| row[via]) {
                row.iter_mut().zip(&from_via).for_each(|(cell, &further)| *cell |= further);
            }
        }
        // Peers that depend on each other, which the standard forbids, must not wait for each other.
        let strictly_after = |one: usize| {
            let others = (0..peers.len()).filter(|&other| leads_to[one][other] && !leads_to[other][one]);
            others.map(|other| peers[other]).collect()
        };
        (0..peers.len()).map(strictly_after).collect()
    }
}
