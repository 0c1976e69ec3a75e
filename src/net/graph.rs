//! A compact directed graph for state spaces, which can grow while it is explored.

use std::collections::VecDeque;

/// A target and a label.
pub type Edge = (u32, u32);

#[derive(Default)]
pub struct Graph {
    ranges: Vec<(u32, u32)>,
    edges: Vec<Edge>,
}

impl Graph {
    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    pub fn bytes(&self) -> usize {
        8 * (self.ranges.capacity() + self.edges.capacity())
    }

    /// Makes room for nodes that have no edges yet.
    pub fn grow(&mut self, nodes: usize) {
        if nodes > self.ranges.len() {
            self.ranges.resize(nodes, (0, 0));
        }
    }

    pub fn set_edges(&mut self, node: usize, edges: &[Edge]) {
        self.grow(node + 1);
        let start = self.edges.len() as u32;
        self.edges.extend_from_slice(edges);
        self.ranges[node] = (start, self.edges.len() as u32);
    }

    pub fn edges(&self, node: usize) -> &[Edge] {
        let (start, end) = self.ranges[node];
        &self.edges[start as usize..end as usize]
    }

    pub fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.edges(node).iter().map(|edge| edge.0 as usize)
    }

    pub fn reversed(&self) -> Self {
        let mut ranges = vec![(0, 0); self.len()];
        (0..self.len()).flat_map(|node| self.successors(node)).for_each(|next| ranges[next].1 += 1);
        let mut total = 0;
        for range in &mut ranges {
            (*range, total) = ((total, total), total + range.1);
        }
        let mut edges = vec![(0, 0); total as usize];
        for node in 0..self.len() {
            for &(next, label) in self.edges(node) {
                let end = &mut ranges[next as usize].1;
                edges[*end as usize] = (node as u32, label);
                *end += 1;
            }
        }
        Self { ranges, edges }
    }

    /// Each node's strongly connected component among the nodes that are `inside`, by Tarjan's
    /// algorithm. A node that is not inside is a component of its own.
    pub fn components(&self, inside: impl Fn(usize) -> bool) -> Vec<u32> {
        const NONE: u32 = u32::MAX;
        let (mut order, mut component) = (vec![NONE; self.len()], vec![NONE; self.len()]);
        let (mut visited, mut found, mut open) = (0, 0, Vec::new());
        // A node, how many of its edges have been followed, and the lowest open node that it reaches.
        let mut path: Vec<(usize, usize, u32)> = Vec::new();
        for root in 0..self.len() {
            if order[root] == NONE {
                path.push((root, 0, NONE));
            }
            while let Some((node, followed, mut low)) = path.pop() {
                if followed == 0 {
                    (order[node], low, visited) = (visited, visited, visited + 1);
                    open.push(node);
                }
                if let Some(&(next, _)) = self.edges(node).get(followed).filter(|_| inside(node)) {
                    let next = next as usize;
                    if component[next] == NONE {
                        low = low.min(order[next]);
                    }
                    path.push((node, followed + 1, low));
                    if order[next] == NONE {
                        path.push((next, 0, NONE));
                    }
                } else if low == order[node] {
                    while let Some(member) = open.pop_if(|member| order[*member] >= low) {
                        component[member] = found;
                    }
                    found += 1;
                } else if let Some(parent) = path.last_mut() {
                    parent.2 = parent.2.min(low);
                }
            }
        }
        component
    }

    /// A shortest non-empty path from `start` whose last edge is `wanted`. It passes only through
    /// nodes that are `inside`.
    pub fn path(
        &self,
        start: usize,
        inside: impl Fn(usize) -> bool,
        wanted: impl Fn(Edge) -> bool,
    ) -> Option<Vec<Edge>> {
        let mut reached_by: Vec<Option<Edge>> = vec![None; self.len()];
        let mut pending = VecDeque::from([start]);
        while let Some(node) = pending.pop_front() {
            for &edge in self.edges(node) {
                if wanted(edge) {
                    let (mut path, mut at) = (vec![edge], node);
                    while let Some((previous, label)) = reached_by[at] {
                        path.push((at as u32, label));
                        at = previous as usize;
                    }
                    path.reverse();
                    return Some(path);
                }
                let next = edge.0 as usize;
                if next != start && reached_by[next].is_none() && inside(next) {
                    reached_by[next] = Some((node as u32, edge.1));
                    pending.push_back(next);
                }
            }
        }
        None
    }

    /// A shortest path, perhaps empty, from `start` to a `wanted` node through nodes that are `inside`.
    pub fn route(
        &self,
        start: usize,
        inside: impl Fn(usize) -> bool,
        wanted: impl Fn(usize) -> bool,
    ) -> Option<Vec<Edge>> {
        if wanted(start) {
            Some(Vec::new())
        } else {
            self.path(start, inside, |edge| wanted(edge.0 as usize))
        }
    }

    /// Whether the node lies on a cycle of its component.
    pub fn is_on_a_cycle(&self, node: usize, component: &[u32]) -> bool {
        self.successors(node).any(|next| component[next] == component[node])
    }
}

/// The states that await expansion. They are taken breadth first, which finds short runs, and by turns
/// depth first, which finds the long ones of a wide net.
#[derive(Default)]
pub struct Frontier {
    waiting: VecDeque<usize>,
    taken: usize,
}

impl Frontier {
    pub fn push(&mut self, state: usize) {
        self.waiting.push_back(state);
    }

    pub fn pop(&mut self) -> Option<usize> {
        /// The states in one turn: enough for a dive to get deep, and for small nets to be searched wholly breadth
        /// first.
        const TURN: usize = 4096;
        self.taken += 1;
        if (self.taken / TURN).is_multiple_of(2) { self.waiting.pop_front() } else { self.waiting.pop_back() }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }
}
