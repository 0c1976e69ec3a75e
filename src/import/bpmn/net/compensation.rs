//! Compensation. A throw runs the handlers of the completed activities that it covers, one at a
//! time and later activities first, and goes on when none is left.

use bauml_lang::workflow::{Condition, PlaceId, Transition};

use super::Builder;
use crate::import::bpmn::graph::{Graph, NodeId, Trigger};

/// An activity with a handler of its own.
struct Compensable {
    /// The activity that the throw covers, then the nested subprocesses without a handler that lead to this
    /// activity, which comes last.
    path: Vec<NodeId>,
    /// The step that starts its handler.
    start: Transition,
    /// The places that hold a token while the handler runs.
    busy: Vec<PlaceId>,
}

/// The event subprocess that compensates a subprocess, and its start event.
pub fn handling_start(graph: &Graph, activity: NodeId) -> Option<(NodeId, NodeId)> {
    let candidates = graph.scopes[graph.nodes[activity].body?].event_subprocesses.iter();
    let mut starts =
        candidates.flat_map(|&handler| graph.starts_of(handler).map(move |start| (handler, start)));
    starts.find(|&(_, start)| graph.nodes[start].has(&Trigger::Compensate))
}

impl Builder<'_> {
    /// Adds the steps that a throw takes while `running`, and returns when it is done.
    pub fn compensate(&mut self, throw: NodeId, running: PlaceId) -> Condition {
        let (graph, node) = (self.graph, &self.graph.nodes[throw]);
        let mut scopes = vec![node.scope];
        scopes.extend(graph.event_subprocess(node.scope).map(|subprocess| graph.nodes[subprocess].scope));
        let in_scope = || scopes.iter().flat_map(|&scope| &graph.scopes[scope].nodes).copied().collect();
        let mut found = Vec::new();
        for activity in node.compensates.map_or_else(in_scope, |activity| vec![activity]) {
            self.compensables(vec![activity], &mut found);
        }
        // A handler that holds the throw is running it, and must not be waited for.
        let holders: Vec<_> =
            graph.enclosing(node.scope).filter_map(|scope| graph.scopes[scope].owner).collect();
        let held: Vec<_> = holders.iter().filter_map(|&holder| self.places.nodes[holder].running).collect();
        found.retain(|item| !item.busy.iter().any(|place| held.contains(place)));
        let idle = Condition::Empty(found.iter().flat_map(|item| &item.busy).copied().collect());
        let due: Vec<_> = found.iter().map(|item| self.is_due(item)).collect();
        let earlier: Vec<Vec<_>> =
            found.iter().map(|item| item.path.iter().map(|&id| self.earlier(id)).collect()).collect();
        for (i, item) in found.iter().enumerate() {
            if self.budget.is_spent() {
                break;
            }
            // Compare two activities at the level where their paths differ. One is later if it follows the
            // other there, and the two are not on a loop.
            let is_later = |j: &usize| {
                let parting = item.path.iter().zip(&found[*j].path).position(|(one, other)| one != other);
                parting.is_some_and(|k| {
                    earlier[*j][k].contains(&item.path[k]) && !earlier[i][k].contains(&found[*j].path[k])
                })
            };
            let later = (0..found.len()).filter(is_later).map(|j| !due[j].clone());
            let guard = later.chain([due[i].clone(), idle.clone()]).collect();
            let completed = item.path.last().and_then(|&activity| self.places.nodes[activity].completed);
            let start = item.start.clone().consumes(completed).consumes([running]).produces([running]);
            self.add(start.when(Condition::All(guard)));
        }
        Condition::All(due.into_iter().map(|due| !due).chain([idle]).collect())
    }

    fn earlier(&mut self, activity: NodeId) -> indexmap::IndexSet<NodeId> {
        let earlier =
            if self.budget.is_spent() { Default::default() } else { self.graph.predecessors(activity) };
        self.budget.spend(4 * earlier.len());
        earlier
    }

    fn is_due(&self, item: &Compensable) -> Condition {
        Condition::All(
            item.path
                .iter()
                .filter_map(|&id| self.places.nodes[id].completed)
                .map(Condition::marked)
                .collect(),
        )
    }

    fn compensables(&self, path: Vec<NodeId>, found: &mut Vec<Compensable>) {
        let (graph, places) = (self.graph, &self.places.nodes);
        let Some(&activity) = path.last().filter(|&&activity| places[activity].completed.is_some()) else {
            return;
        };
        if let Some((handler, event)) = graph.nodes[activity].compensation {
            let start = Transition::executing(graph.nodes[event].element).produces(places[handler].entry);
            found.push(Compensable { path, start, busy: places[handler].held().collect() });
        } else if let Some((handler, event)) = handling_start(graph, activity) {
            let start = Transition::default().produces(places[handler].running).produces(places[event].entry);
            found.push(Compensable { path, start, busy: places[handler].held().collect() });
        } else if let Some(body) = graph.nodes[activity].body.filter(|&body| !graph.scopes[body].is_called) {
            for &inner in &graph.scopes[body].nodes {
                self.compensables(path.iter().copied().chain([inner]).collect(), found);
            }
        }
    }
}
