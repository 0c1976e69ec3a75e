//! When a signal of the instance comes, as engines run it: tasks take time, and gateways take none.
//!
//! - A token that has only gateways before a catcher is there by the time that another has finished a task.
//! - If one fork leads straight to both a throw and its catcher, either may come first.
//! - An event that watches a whole scope reacts before anything in that scope goes on.

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::{Condition, ElementId, PlaceId};

use super::Builder;
use crate::import::bpmn::graph::{FlowId, Kind, NodeId};

/// What lies before a node, as far back as a token can come from in no time.
#[derive(Default)]
struct Approach {
    /// Each fork, and those of its flows that lead here.
    forks: AHashMap<NodeId, AHashSet<FlowId>>,
    /// Together, that no token is on its way here, unless something holds it up.
    arrived: Vec<Condition>,
}

impl Approach {
    /// Whether some fork sends one token this way and another the other way.
    fn races(&self, other: &Self) -> bool {
        self.forks.iter().any(|(fork, flows)| {
            other.forks.get(fork).is_some_and(|others| flows.union(others).nth(1).is_some())
        })
    }
}

#[derive(Default)]
struct Timing {
    /// What the throw waits for.
    arrived: Vec<Condition>,
    /// The `heard` flags of the catchers that it may come too early for.
    missable: Vec<PlaceId>,
}

impl Builder<'_> {
    /// A pass over the finished net.
    pub fn time_signals(&mut self) {
        let timings = self.timings();
        if timings.is_empty() {
            return;
        }
        let watchers = self.watchers();
        for mut step in std::mem::take(&mut self.net.transitions) {
            let is_reaction = step.consume.iter().any(|arc| watchers.flags.contains(&arc.0));
            let watching = step.consume.iter().filter_map(|arc| watchers.of_place.get(&arc.0)).flatten();
            for watcher in watching.filter(|_| !is_reaction).copied().collect::<indexmap::IndexSet<_>>() {
                step = step.when(watchers.has_reacted[watcher].clone());
            }
            if let Some(timing) = step.element.and_then(|element| timings.get(&element)) {
                step = step.when(Condition::All(timing.arrived.clone()));
                for &flag in timing.missable.iter().filter(|&&flag| step.produce.contains(&(flag, 1))) {
                    let mut early = step.clone();
                    early.produce.retain(|arc| arc.0 != flag);
                    self.add(early);
                }
            }
            self.add(step);
        }
    }

    /// By the element of each throw that has a catcher.
    fn timings(&mut self) -> AHashMap<ElementId, Timing> {
        let graph = self.graph;
        let mut timings = AHashMap::new();
        for (throw, node) in graph.nodes.iter().enumerate().filter(|(_, node)| !node.signals.is_empty()) {
            let (to_throw, mut timing) = (self.approach(throw), Timing::default());
            for &catcher in &node.signals {
                // An event listens from the moment that what it watches is entered.
                let event = &graph.nodes[catcher];
                let subprocess = graph.event_subprocess(event.scope).filter(|_| event.is_start);
                let parent =
                    subprocess.and_then(|subprocess| graph.scopes[graph.nodes[subprocess].scope].owner);
                let to_catcher = self.approach(event.host.or(parent).unwrap_or(catcher));
                if to_catcher.races(&to_throw) {
                    timing.missable.extend(self.places.nodes[catcher].heard);
                } else {
                    timing.arrived.extend(to_catcher.arrived);
                }
            }
            timings.insert(node.element, timing);
        }
        timings
    }

    fn approach(&mut self, target: NodeId) -> Approach {
        let (graph, mut found) = (self.graph, Approach::default());
        let (mut seen, mut pending) = (AHashSet::from([target]), vec![target]);
        while let Some(id) = pending.pop().filter(|_| !self.budget.is_spent()) {
            let node = &graph.nodes[id];
            self.budget.spend(1 + node.incoming.len());
            let entered = graph.scopes[node.scope].owner.filter(|&owner| {
                let owner = &graph.nodes[owner];
                node.is_start
                    && !node.waits_for_message()
                    && !node.is_signalled
                    && owner.kind == Kind::Activity
            });
            found
                .arrived
                .extend(entered.map(|_| Condition::Empty(vec![self.places.scopes[node.scope].ready])));
            pending.extend(entered.filter(|&owner| seen.insert(owner)));
            for &flow in &node.incoming {
                let source = graph.flows[flow].from;
                let before = &graph.nodes[source];
                // A token waits before a catch event, at an event-based gateway, and before a busy activity.
                if node.kind != Kind::Catch && before.kind != Kind::EventBased {
                    let is_busy = self.places.nodes[id].running.map(Condition::marked);
                    let is_empty = Condition::Empty(vec![self.places.flows[flow]]);
                    found.arrived.push(Condition::Any(is_busy.into_iter().chain([is_empty]).collect()));
                }
                if before.outgoing.len() > 1 && !matches!(before.kind, Kind::Exclusive | Kind::EventBased) {
                    found.forks.entry(source).or_default().insert(flow);
                }
                let takes_no_time = match before.kind {
                    Kind::Exclusive | Kind::EventBased | Kind::Start => true,
                    Kind::Parallel | Kind::Inclusive => before.incoming.len() < 2,
                    _ => false,
                };
                pending.extend((takes_no_time && seen.insert(source)).then_some(source));
            }
        }
        found
    }

    fn watchers(&mut self) -> Watchers {
        let (graph, mut watchers) = (self.graph, Watchers::default());
        for (id, node) in graph.nodes.iter().enumerate() {
            let Some(heard) = self.places.nodes[id].heard.filter(|_| !self.budget.is_spent()) else {
                continue;
            };
            watchers.flags.insert(heard);
            let mut excuses = vec![Condition::Empty(vec![heard])];
            let scope = if let Some(subprocess) = graph.event_subprocess(node.scope).filter(|_| node.is_start)
            {
                let parent = graph.nodes[subprocess].scope;
                let busy = [self.places.scopes[parent].interrupted, self.places.nodes[subprocess].running];
                excuses.extend(busy.into_iter().flatten().map(Condition::marked));
                Some(parent)
            } else {
                node.host.filter(|_| node.interrupts).and_then(|host| graph.nodes[host].body)
            };
            let Some(scope) = scope else { continue };
            self.budget.spend(self.places.scopes[scope].tokens.len());
            for &place in &self.places.scopes[scope].tokens {
                watchers.of_place.entry(place).or_default().push(watchers.has_reacted.len());
            }
            watchers.has_reacted.push(Condition::Any(excuses));
        }
        watchers
    }
}

/// The signal events that watch a whole scope: starts of event subprocesses, and those that interrupt a subprocess.
#[derive(Default)]
struct Watchers {
    /// For each, that it has no signal to react to, or cannot react now.
    has_reacted: Vec<Condition>,
    /// For each place of a token, the positions of those that watch it.
    of_place: AHashMap<PlaceId, Vec<usize>>,
    /// The `heard` flags of all catchers.
    flags: AHashSet<PlaceId>,
}
