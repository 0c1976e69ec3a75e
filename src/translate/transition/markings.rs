//! The reachability graph of an activity's tokens, ignoring data.
//!
//! A marking is where the tokens lie between two steps. Parallel branches give one for each combination of
//! their positions, so every interleaving is a path. The back edges of a depth-first search are called
//! *returns*, and without them the graph is acyclic.

use crate::runtime::tuning::Threshold;
use ahash::AHashMap;
use bauml_lang::model::{EdgeId, Event, NodeId, NodeKind, Tag};

const MAX_TOKENS: usize = 200;

/// What a move does: it executes a task, or takes an edge out of a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveKind {
    Task(NodeId),
    Branch(EdgeId),
}

#[derive(Clone, Debug)]
pub struct Move {
    pub kind: MoveKind,
    /// The marking that it leads to. `None` if that was left out because a limit was reached.
    pub to: Option<usize>,
    pub returns: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Marking {
    pub moves: Vec<Move>,
    pub end: Option<Tag>,
    /// Whether it is a loop head: the target of a return.
    pub is_head: bool,
    /// Whether control can pass it after one return and before another.
    pub in_loop: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Markings {
    /// The first is where the event starts.
    pub all: Vec<Marking>,
    /// The markings in topological order, ignoring returns.
    pub order: Vec<usize>,
    pub complete: bool,
}

impl Markings {
    pub fn of(event: &Event) -> Markings {
        let starts = event.nodes.iter().filter(|node| matches!(node.kind, NodeKind::Start));
        let Some(first) = pass(event, Vec::new(), starts.flat_map(|node| node.outgoing.clone()).collect())
        else {
            return Markings::default();
        };
        let mut graph = Markings { all: vec![Marking::default()], order: Vec::new(), complete: true };
        let mut known = AHashMap::from([(first.clone(), 0)]);
        let (mut on_path, mut path) = (vec![true], vec![(0, steps(event, &first), first)]);
        while let Some((at, waiting, tokens)) = path.last_mut() {
            let at = *at;
            let Some((step, token)) = waiting.pop() else {
                if let [only] = tokens[..]
                    && let NodeKind::End(tag) = event.nodes[event.edges[only].to].kind
                {
                    graph.all[at].end = Some(tag);
                }
                on_path[at] = false;
                graph.order.push(at);
                path.pop();
                continue;
            };
            let mut rest = tokens.clone();
            rest.remove(token);
            let marked = match step {
                MoveKind::Task(node) => event.nodes[node].outgoing.clone(),
                MoveKind::Branch(edge) => vec![edge],
            };
            let next = pass(event, rest, marked)
                .filter(|next| known.contains_key(next) || known.len() < Threshold::ActivityMarkings.get());
            let to = next.as_ref().map(|next| known.get(next).copied().unwrap_or(known.len()));
            let returns = to.is_some_and(|to| on_path.get(to) == Some(&true));
            graph.all[at].moves.push(Move { kind: step, to, returns });
            graph.complete &= to.is_some();
            if let Some((to, next)) = to.zip(next) {
                if to == known.len() {
                    known.insert(next.clone(), to);
                    graph.all.push(Marking::default());
                    on_path.push(true);
                    path.push((to, steps(event, &next), next));
                }
                graph.all[to].is_head |= returns;
            }
        }
        graph.order.reverse();
        graph.find_loops();
        graph
    }

    pub fn has_loop(&self) -> bool {
        self.all.iter().any(|marking| marking.is_head)
    }

    /// Whether the move can be made in a round that is neither the first nor the last.
    pub fn repeats(&self, from: usize, step: &Move) -> bool {
        self.all[from].in_loop && (step.returns || step.to.is_some_and(|to| self.all[to].in_loop))
    }

    fn find_loops(&mut self) {
        let mut after_head: Vec<bool> = self.all.iter().map(|marking| marking.is_head).collect();
        for &at in &self.order {
            if after_head[at] {
                self.all[at].moves.iter().flat_map(|step| step.to).for_each(|to| after_head[to] = true);
            }
        }
        for &at in self.order.iter().rev() {
            let goes_on = |step: &Move| step.returns || step.to.is_some_and(|to| self.all[to].in_loop);
            self.all[at].in_loop = after_head[at] && self.all[at].moves.iter().any(goes_on);
        }
    }
}

/// The steps that the tokens allow, last first, each with the position of the token that it takes.
fn steps(event: &Event, tokens: &[EdgeId]) -> Vec<(MoveKind, usize)> {
    let mut nodes: Vec<NodeId> = tokens.iter().map(|&edge| event.edges[edge].to).collect();
    nodes.sort_unstable();
    nodes.dedup();
    let mut steps = Vec::new();
    for id in nodes.into_iter().rev() {
        let node = &event.nodes[id];
        let Some(token) = node.incoming.iter().find_map(|edge| tokens.binary_search(edge).ok()) else {
            continue;
        };
        match node.kind {
            NodeKind::Call { .. } => steps.push((MoveKind::Task(id), token)),
            NodeKind::Decision => {
                steps.extend(node.outgoing.iter().rev().map(|&edge| (MoveKind::Branch(edge), token)))
            }
            _ => {}
        }
    }
    steps
}

/// Marks the edges, and lets merges, forks and joins pass the tokens on. `None` if there are too many tokens,
/// or if they keep circling among those nodes.
fn pass(event: &Event, mut tokens: Vec<EdgeId>, mut marked: Vec<EdgeId>) -> Option<Vec<EdgeId>> {
    for _ in 0..100 * event.edges.len().max(1) {
        let Some(edge) = marked.pop() else {
            tokens.sort_unstable();
            return Some(tokens).filter(|tokens| tokens.len() <= MAX_TOKENS);
        };
        tokens.push(edge);
        let node = &event.nodes[event.edges[edge].to];
        let taken = match node.kind {
            NodeKind::Merge | NodeKind::Fork => std::slice::from_ref(&edge),
            NodeKind::Join if node.incoming.iter().all(|edge| tokens.contains(edge)) => &node.incoming,
            _ => continue,
        };
        for edge in taken {
            tokens.swap_remove(tokens.iter().position(|token| token == edge)?);
        }
        marked.extend(&node.outgoing);
    }
    None
}
