//! The places of the net, all made before any transition, so that a step can cancel a whole scope.

use ahash::AHashSet;
use bauml_lang::workflow::{Net, Place, PlaceId};

use super::routing::{MAX_SUBSET_FLOWS, Split};
use crate::import::bpmn::graph::{Graph, Kind, NodeId, RaisedKind, ScopeId, Trigger};
use crate::import::budget::Budget;

pub struct Places {
    pub flows: Vec<PlaceId>,
    pub inboxes: Vec<PlaceId>,
    pub nodes: Vec<NodePlaces>,
    pub scopes: Vec<ScopePlaces>,
    /// The `splitting` places of all nodes.
    pub splitting: AHashSet<PlaceId>,
}

#[derive(Clone, Default)]
pub struct NodePlaces {
    /// Tokens that come by no sequence flow: at an implicit start, a handler, or a catcher once thrown.
    pub entry: Option<PlaceId>,
    /// Where tokens from several flows are gathered before the node takes them.
    pub gathered: Option<PlaceId>,
    /// Marked between the two steps of an activity or a compensation throw.
    pub running: Option<PlaceId>,
    /// The stages of a join or split that has too many flows for one step per subset.
    pub joining: Vec<PlaceId>,
    pub splitting: Vec<PlaceId>,
    /// Marked while a non-interrupting boundary event may still fire.
    pub armed: Option<PlaceId>,
    /// Marked once an end event was reached, or an event subprocess started, in this entry of the scope.
    pub happened: Option<PlaceId>,
    /// Marked once an activity has completed and may be compensated.
    pub completed: Option<PlaceId>,
}

/// The lists cover the scopes inside too, and leave out the scope's own `ready`.
#[derive(Clone, Default)]
pub struct ScopePlaces {
    /// Marked from entering the scope until it starts.
    pub ready: PlaceId,
    /// Marked once an event subprocess has interrupted it.
    pub interrupted: Option<PlaceId>,

    pub tokens: Vec<PlaceId>,
    pub flags: Vec<PlaceId>,
    /// The `completed` places, which outlive their scope.
    pub history: Vec<PlaceId>,
}

/// What decides which places a node gets, and takes the whole graph to tell.
struct Needs {
    has_entry: Vec<bool>,
    is_counted: Vec<bool>,
    compensates: bool,
}

impl NodePlaces {
    /// Where a token waits that the node is yet to pass on.
    pub fn held(&self) -> impl Iterator<Item = PlaceId> {
        let single = [self.entry, self.gathered, self.running].into_iter().flatten();
        single.chain(self.joining.iter().chain(&self.splitting).copied())
    }
}

impl Places {
    pub fn new(graph: &Graph, net: &mut Net, budget: &mut Budget) -> Self {
        let mut places = Self {
            flows: vec![0; graph.flows.len()],
            inboxes: graph.inboxes.iter().map(|inbox| net.add_place(Place::store(inbox.element))).collect(),
            nodes: vec![NodePlaces::default(); graph.nodes.len()],
            scopes: vec![ScopePlaces::default(); graph.scopes.len()],
            splitting: AHashSet::new(),
        };
        let mut has_entry: Vec<_> = graph.nodes.iter().map(|node| node.is_for_compensation).collect();
        let catchers = graph.nodes.iter().flat_map(|node| &node.catchers);
        let implicit = graph.scopes.iter().flat_map(|scope| &scope.implicit_starts);
        catchers.chain(implicit).for_each(|&id| has_entry[id] = true);
        let compensates = (0..graph.nodes.len()).any(|id| starts_compensation(graph, id));
        let needs = Needs { has_entry, is_counted: counted_ends(graph, budget), compensates };
        for scope in (0..graph.scopes.len()).rev() {
            places.add_scope(graph, scope, net, &needs);
        }
        places
    }

    fn add_scope(&mut self, graph: &Graph, id: ScopeId, net: &mut Net, needs: &Needs) {
        let scope = &graph.scopes[id];
        let mut own = ScopePlaces::default();
        let at = if let [start] = scope.starts[..] { graph.nodes[start].element } else { scope.element };
        own.ready = net.add_place(Place { must_be_safe: false, ..Place::control(at) });
        own.interrupted = (!scope.event_subprocesses.is_empty()).then(|| net.add_place(Place::flag()));
        own.flags.extend(own.interrupted);

        for &id in &scope.nodes {
            let node = &graph.nodes[id];
            let inner = node.body.map(|body| &self.scopes[body]);
            let mut token = || net.add_place(Place { must_be_safe: false, ..Place::control(node.element) });
            let split = Split::of(graph, id);
            let is_join = node.kind == Kind::Inclusive && node.incoming.len() > MAX_SUBSET_FLOWS;
            let is_crowded = node.kind != Kind::Inclusive && node.incoming.len() * node.outgoing.len() > 64;
            let gathers = node.quantities.0 > 1 || (is_crowded && node.kind != Kind::Parallel);
            let is_start = node.kind == Kind::Start && node.has(&Trigger::Compensate);
            let mut places = NodePlaces {
                entry: (needs.has_entry[id] || is_start).then(&mut token),
                gathered: gathers.then(&mut token),
                running: takes_two_steps(graph, id).then(&mut token),
                joining: (0..if is_join { node.incoming.len() + 1 } else { 0 }).map(|_| token()).collect(),
                splitting: (0..split.stages()).map(|_| token()).collect(),
                ..NodePlaces::default()
            };
            let is_beside =
                node.kind == Kind::Boundary && !node.interrupts && !node.has(&Trigger::Compensate);

            let is_remembered = needs.is_counted[id] || node.kind == Kind::EventSubprocess;
            let is_compensable = node.compensation.is_some()
                || inner.is_some_and(|inner| !inner.history.is_empty())
                || super::compensation::handling_start(graph, id).is_some();
            let mut flag = || net.add_place(Place::flag());
            places.armed = is_beside.then(&mut flag);
            places.happened = is_remembered.then(&mut flag);
            places.completed =
                (needs.compensates && is_compensable && node.kind == Kind::Activity).then(flag);

            own.tokens.extend(places.held());
            own.flags.extend(places.armed.into_iter().chain(places.happened));
            own.history.extend(places.completed);
            if let Some(inner) = inner {
                own.tokens.extend(inner.tokens.iter().chain([&inner.ready]));
                own.flags.extend(&inner.flags);
                own.history.extend(&inner.history);
            }
            self.splitting.extend(&places.splitting);
            self.nodes[id] = places;
            // The token of an event-based gateway stays at it until one of the events takes it.
            let is_shared = node.kind == Kind::EventBased && !node.outgoing.is_empty();
            let shared = is_shared.then(|| net.add_place(Place::control(node.element)));
            own.tokens.extend(shared);
            for &flow in &node.outgoing {
                self.flows[flow] =
                    shared.unwrap_or_else(|| net.add_place(Place::control(graph.flows[flow].element)));
                own.tokens.extend(shared.is_none().then_some(self.flows[flow]));
            }
        }
        self.scopes[id] = own;
    }

    /// What cancelling a scope empties.
    pub fn region(&self, scope: ScopeId) -> Vec<PlaceId> {
        let scope = &self.scopes[scope];
        scope.tokens.iter().chain(&scope.flags).chain([&scope.ready]).copied().collect()
    }
}

pub fn starts_compensation(graph: &Graph, id: NodeId) -> bool {
    let node = &graph.nodes[id];
    node.effects().next() == Some(&Trigger::Compensate)
        || node.raises().is_some_and(|r| r.kind == RaisedKind::Cancel)
}

/// Whether an activity sends a message at its start, because it or a boundary event awaits the answer.
pub fn sends_first(graph: &Graph, id: NodeId) -> bool {
    let node = &graph.nodes[id];
    let mut listeners = node.boundaries.iter().chain([&id]);
    node.kind == Kind::Activity
        && !node.sends.is_empty()
        && listeners.any(|&id| !graph.nodes[id].inboxes.is_empty())
}

fn takes_two_steps(graph: &Graph, id: NodeId) -> bool {
    let node = &graph.nodes[id];
    let is_watched = node.boundaries.iter().any(|&event| !graph.nodes[event].has(&Trigger::Compensate));
    node.body.is_some() || is_watched || sends_first(graph, id) || starts_compensation(graph, id)
}

/// Whether an end event leaves no token in its scope, and so cannot be reached twice.
fn ends_scope(graph: &Graph, id: NodeId) -> bool {
    let node = &graph.nodes[id];
    node.has(&Trigger::Terminate) || node.raises().is_some_and(|raised| raised.kind != RaisedKind::Escalation)
}

/// Whether a scope, as far as `is_open` lets its tokens go, can have two that count.
fn multiplies(
    graph: &Graph,
    scope: ScopeId,
    mut nodes: impl Iterator<Item = NodeId>,
    is_open: impl Fn(NodeId) -> bool,
) -> bool {
    let forks = |id: NodeId| {
        let node = &graph.nodes[id];
        let mut ways = node.outgoing.iter().filter(|&&flow| is_open(graph.flows[flow].to));
        let chooses = matches!(node.kind, Kind::Exclusive | Kind::EventBased);
        node.quantities.1 > 1 || (!chooses && ways.nth(1).is_some())
    };
    nodes.any(forks) || graph.scopes[scope].implicit_starts.iter().filter(|&&id| is_open(id)).nth(1).is_some()
}

/// The end events that need a counter, because some fork has two ways to them.
fn counted_ends(graph: &Graph, budget: &mut Budget) -> Vec<bool> {
    let mut is_counted = vec![false; graph.nodes.len()];
    for (scope, nodes) in graph.scopes.iter().map(|scope| scope.nodes.iter().copied()).enumerate() {
        if graph.runs_beside(scope) || !multiplies(graph, scope, nodes.clone(), |_| true) {
            continue;
        }
        for end in nodes.filter(|&id| graph.nodes[id].kind == Kind::End && !ends_scope(graph, id)) {
            if !budget.is_spent() {
                let before = graph.predecessors(end);
                budget.spend(before.len());
                is_counted[end] = multiplies(graph, scope, before.iter().copied(), |id| before.contains(&id));
            }
        }
    }
    is_counted
}
