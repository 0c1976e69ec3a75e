//! The paths that non-interrupting boundary events start beside the main flow.
//!
//! Such an event can fire again and again, and each firing is like a small instance of its own: two of their
//! tokens on one flow are no lack of synchronisation. So the net lets a firing wait until the last one has left
//! its side path. That keeps the net finite, and `safe` still sees what a single firing does wrong. Where a
//! side path flows into the main one, its tokens may pile up, and from there on they count as any others.

use ahash::AHashMap;
use petgraph::unionfind::UnionFind;

use crate::import::bpmn::contacts::Contacts;
use crate::import::bpmn::graph::{FlowId, Graph, Kind, NodeId};

#[derive(Default)]
pub struct SidePath {
    pub nodes: Vec<NodeId>,
    /// The flows that a firing must have left before the next.
    pub flows: Vec<FlowId>,
    /// How it interacts with the rest. Passing a token to the main flow counts as sending, and needing the
    /// main flow to take it counts as waiting.
    pub contacts: Contacts,
}

pub struct SidePaths {
    paths: Vec<SidePath>,
    /// For each event, the position of its path. Events whose paths merge share one.
    positions: AHashMap<NodeId, usize>,
    /// For each flow, whether it leaves a side path and may hold the tokens of several firings.
    pub is_exit: Vec<bool>,
}

impl SidePaths {
    pub fn new(graph: &Graph) -> Self {
        let depths = depths(graph);
        let is_aside =
            |id: NodeId| depths[id].is_some_and(|depth| depth > 0) && graph.nodes[id].kind != Kind::End;
        let mut sets = UnionFind::new(graph.nodes.len());
        let hosts = graph.nodes.iter().enumerate().filter_map(|(id, node)| Some((node.host?, id)));
        for (from, to) in graph.flows.iter().map(|flow| (flow.from, flow.to)).chain(hosts) {
            if is_aside(to) && depths[from] == depths[to] {
                sets.union(from, to);
            }
        }
        let mut groups = indexmap::IndexMap::<_, Vec<_>>::new();
        for id in (0..graph.nodes.len()).filter(|&id| is_aside(id)) {
            groups.entry(sets.find_mut(id)).or_default().push(id);
        }
        let mut found =
            Self { paths: Vec::new(), positions: AHashMap::new(), is_exit: vec![false; graph.flows.len()] };
        groups.into_values().for_each(|nodes| found.add(graph, nodes, &depths));
        found
    }

    /// `None` if no token can come to the event's activity.
    pub fn of(&self, event: NodeId) -> Option<&SidePath> {
        self.positions.get(&event).map(|&position| &self.paths[position])
    }

    fn add(&mut self, graph: &Graph, nodes: Vec<NodeId>, depths: &[Option<usize>]) {
        let members = || nodes.iter().map(|&id| &graph.nodes[id]);
        let events: Vec<_> = nodes.iter().copied().filter(|&id| graph.nodes[id].fires_beside()).collect();
        let joins = members()
            .any(|node| matches!(node.kind, Kind::Parallel | Kind::Inclusive) && node.incoming.len() > 1);
        if joins && events.len() > 1 {
            // A join may need a token from each event, so each waits only for its own flows.
            for event in events {
                self.positions.insert(event, self.paths.len());
                let flows = graph.nodes[event].outgoing.clone();
                let contacts = Contacts { waits: true, sends: true, ..Contacts::default() };
                self.paths.push(SidePath { nodes: Vec::new(), flows, contacts });
            }
            return;
        }
        let forks = members()
            .any(|node| node.quantities.1 > 1 || (node.kind != Kind::Exclusive && node.outgoing.len() > 1));
        let leaves = |&flow: &FlowId| {
            let flow = &graph.flows[flow];
            depths[flow.to] != depths[flow.from] && graph.nodes[flow.to].kind != Kind::End
        };
        let mut flows: Vec<_> = members().flat_map(|node| &node.outgoing).copied().collect();
        let ends = flows
            .iter()
            .map(|&flow| &graph.nodes[graph.flows[flow].to])
            .filter(|node| node.kind == Kind::End);
        let steps = members().filter(|node| !node.fires_beside()).chain(ends);
        let mut contacts = steps.fold(Contacts::default(), |all, node| all.with(node.contacts));
        if flows.iter().any(leaves) {
            // If the path forks, one firing could put two tokens on a last flow, which `safe` must see. So
            // those flows stay part of the path, and the next firing waits until the main flow has emptied
            // them.
            (contacts.sends, contacts.waits) = (true, contacts.waits || forks);
            if !forks {
                flows.iter().filter(|flow| leaves(flow)).for_each(|&flow| self.is_exit[flow] = true);
                flows.retain(|flow| !leaves(flow));
            }
        }
        self.positions.extend(events.into_iter().map(|event| (event, self.paths.len())));
        self.paths.push(SidePath { nodes, flows, contacts });
    }
}

/// For each node that a token can come to, the fewest non-interrupting boundary events on the way.
fn depths(graph: &Graph) -> Vec<Option<usize>> {
    let mut depths = vec![None; graph.nodes.len()];
    let starts =
        graph.scopes.iter().flat_map(|scope| scope.starts.iter().chain(&scope.implicit_starts)).copied();
    let handlers = (0..graph.nodes.len()).filter(|&id| graph.nodes[id].is_for_compensation);
    let (mut pending, mut deeper, mut depth) = (starts.chain(handlers).collect::<Vec<_>>(), Vec::new(), 0);
    while !pending.is_empty() {
        while let Some(id) = pending.pop() {
            if depths[id].is_none() {
                depths[id] = Some(depth);
                pending.extend(graph.nodes[id].outgoing.iter().map(|&flow| graph.flows[flow].to));
                for &event in &graph.nodes[id].boundaries {
                    if graph.nodes[event].fires_beside() { &mut deeper } else { &mut pending }.push(event);
                }
            }
        }
        (pending, depth) = (std::mem::take(&mut deeper), depth + 1);
    }
    depths
}
