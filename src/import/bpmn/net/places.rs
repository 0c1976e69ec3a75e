//! The places of the net, all made before any transition, so that a step can cancel a whole scope.

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::{Net, Place, PlaceId};
use indexmap::IndexSet;

use super::side_paths::SidePaths;
use crate::import::bpmn::graph::{FlowId, Graph, Kind, NodeId, RaisedKind, ScopeId, Trigger};
use crate::import::bpmn::split::{MAX_SUBSET_FLOWS, Split};
use crate::import::budget::SizeBudget;

pub struct Places {
    pub flows: Vec<PlaceId>,
    pub inboxes: Vec<PlaceId>,
    pub nodes: Vec<NodePlaces>,
    pub scopes: Vec<ScopePlaces>,
    /// The `splitting` places of all nodes.
    pub splitting: AHashSet<PlaceId>,
    /// Each flow from a side path into a parallel join, and a flag for its having had more tokens than are counted.
    pub overflows: Vec<(FlowId, PlaceId)>,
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
    pub rounds: Option<Rounds>,
    /// The firings that a non-interrupting boundary event has left. With no limit, it keeps one token.
    pub armed: Option<PlaceId>,
    /// How often a non-interrupting event subprocess with a limit has started in this entry of the scope.
    pub started: Option<PlaceId>,
    /// Marked once an end event was reached in this entry of the scope: by this flow, or with none by any.
    pub reached: Vec<(Option<FlowId>, PlaceId)>,
    /// Marked once the instance's own signal has come.
    pub heard: Option<PlaceId>,
    /// Marked once an activity has completed and may be compensated.
    pub completed: Option<PlaceId>,
}

/// The counters of an activity that repeats.
#[derive(Clone, Copy)]
pub struct Rounds {
    pub under_way: PlaceId,
    /// The rounds that must still run.
    pub due: PlaceId,
    /// The further rounds that may run, if there is a limit.
    pub spare: PlaceId,
}

impl Rounds {
    pub fn places(self) -> [PlaceId; 3] {
        [self.under_way, self.due, self.spare]
    }
}

/// The places of a scope. The lists include those of the scopes inside it, but not its own `ready`.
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

/// Facts about the whole graph that decide which places each node gets.
struct Needs<'a> {
    has_entry: Vec<bool>,
    counters: Vec<Vec<Option<FlowId>>>,
    is_exit: &'a [bool],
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
    pub fn new(graph: &Graph, side_paths: &SidePaths, net: &mut Net, budget: &mut SizeBudget) -> Self {
        let mut places = Self {
            flows: vec![0; graph.flows.len()],
            inboxes: graph.inboxes.iter().map(|inbox| net.add_place(Place::store(inbox.element))).collect(),
            nodes: vec![NodePlaces::default(); graph.nodes.len()],
            scopes: vec![ScopePlaces::default(); graph.scopes.len()],
            splitting: AHashSet::new(),
            overflows: Vec::new(),
        };
        let mut has_entry: Vec<_> = graph.nodes.iter().map(|node| node.is_for_compensation).collect();
        let catchers = graph.nodes.iter().flat_map(|node| &node.catchers);
        let implicit = graph.scopes.iter().flat_map(|scope| &scope.implicit_starts);
        catchers.chain(implicit).for_each(|&id| has_entry[id] = true);
        let compensates = (0..graph.nodes.len()).any(|id| starts_compensation(graph, id));
        let needs = Needs {
            has_entry,
            counters: end_counters(graph, budget),
            is_exit: &side_paths.is_exit,
            compensates,
        };
        for scope in (0..graph.scopes.len()).rev() {
            places.add_scope(graph, scope, net, &needs);
        }
        places
    }

    fn add_scope(&mut self, graph: &Graph, id: ScopeId, net: &mut Net, needs: &Needs) {
        let scope = &graph.scopes[id];
        let mut whole = ScopePlaces::default();
        let at = if let [start] = scope.starts[..] { graph.nodes[start].element } else { scope.element };
        whole.ready = net.add_place(Place { must_be_safe: false, ..Place::control(at) });
        whole.interrupted = (!scope.event_subprocesses.is_empty()).then(|| net.add_place(Place::flag()));
        whole.flags.extend(whole.interrupted);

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
            let has_limit = node.kind == Kind::EventSubprocess
                && graph
                    .starts_of(id)
                    .any(|start| !graph.nodes[start].interrupts && graph.nodes[start].most_firings.is_some());
            let is_compensable = node.compensation.is_some()
                || inner.is_some_and(|inner| !inner.history.is_empty())
                || super::compensation::handling_start(graph, id).is_some();
            let mut flag = || net.add_place(Place::flag());
            places.armed = node.fires_beside().then(&mut flag);
            places.started = has_limit.then(&mut flag);
            places.heard = node.is_signalled.then(&mut flag);
            places.reached = needs.counters[id].iter().map(|&flow| (flow, flag())).collect();
            places.rounds = node.repetition.map(|_| Rounds { under_way: flag(), due: flag(), spare: flag() });
            places.completed =
                (needs.compensates && is_compensable && node.kind == Kind::Activity).then(flag);

            whole.tokens.extend(places.held());
            whole.flags.extend([places.armed, places.started, places.heard].into_iter().flatten());
            whole.flags.extend(places.reached.iter().map(|&(_, place)| place));
            whole.flags.extend(places.rounds.into_iter().flat_map(Rounds::places));
            whole.history.extend(places.completed);
            if let Some(inner) = inner {
                whole.tokens.extend(inner.tokens.iter().chain([&inner.ready]));
                whole.flags.extend(&inner.flags);
                whole.history.extend(&inner.history);
            }
            self.splitting.extend(&places.splitting);
            self.nodes[id] = places;
            // The token of an event-based gateway stays at it until one of the events takes it.
            let is_shared = node.kind == Kind::EventBased && !node.outgoing.is_empty();
            let shared = is_shared.then(|| net.add_place(Place::control(node.element)));
            whole.tokens.extend(shared);
            for &flow in &node.outgoing {
                let place =
                    Place { must_be_safe: !needs.is_exit[flow], ..Place::control(graph.flows[flow].element) };
                self.flows[flow] = shared.unwrap_or_else(|| net.add_place(place));
                let target = &graph.nodes[graph.flows[flow].to];
                if needs.is_exit[flow] && target.kind == Kind::Parallel {
                    let overflow = net.add_place(Place::flag());
                    whole.flags.push(overflow);
                    self.overflows.push((flow, overflow));
                }
                whole.tokens.extend(shared.is_none().then_some(self.flows[flow]));
            }
        }
        self.scopes[id] = whole;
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
    let may_not_complete = node.never_returns || (node.raises().is_none() && !node.catchers.is_empty());
    node.body.is_some()
        || node.repetition.is_some()
        || may_not_complete
        || is_watched
        || sends_first(graph, id)
        || starts_compensation(graph, id)
}

/// Whether two tokens may come to these nodes or flows: some fork, or the implicit start, has two ways there.
fn multiplies(graph: &Graph, scope: ScopeId, nodes: &IndexSet<NodeId>, last_flow: Option<FlowId>) -> bool {
    let mut ways = AHashMap::new();
    let mut flows = nodes.iter().flat_map(|&id| &graph.nodes[id].incoming).copied().chain(last_flow);
    let forks = |flow: FlowId| {
        let (from, node) = (graph.flows[flow].from, &graph.nodes[graph.flows[flow].from]);
        let chooses = matches!(node.kind, Kind::Exclusive | Kind::EventBased);
        node.quantities.1 > 1 || (!chooses && ways.insert(from, flow).is_some())
    };
    let is_implicit_start =
        |&&id: &&NodeId| graph.nodes[id].incoming.is_empty() && graph.nodes[id].host.is_none();
    flows.any(forks)
        || (graph.scopes[scope].starts.is_empty() && nodes.iter().filter(is_implicit_start).nth(1).is_some())
}

/// For each end event, the counters that it needs. Tokens that come to a plain one by different flows do no
/// harm, so it has a counter for each flow. Any other would send or throw twice, and has one for all.
fn end_counters(graph: &Graph, budget: &mut SizeBudget) -> Vec<Vec<Option<FlowId>>> {
    let mut counters = vec![Vec::new(); graph.nodes.len()];
    for (id, scope) in graph.scopes.iter().enumerate() {
        if !multiplies(graph, id, &scope.nodes.iter().copied().collect(), None) {
            continue;
        }
        for &end in &scope.nodes {
            let node = &graph.nodes[end];
            if node.kind != Kind::End || node.ends_scope() {
                continue;
            }
            let is_plain = node.triggers.is_empty() && node.sends.is_empty();
            let flows = if is_plain { node.incoming.iter().copied().map(Some).collect() } else { vec![None] };
            for flow in flows {
                if !budget.is_spent() {
                    let before = graph.predecessors(flow.map_or(end, |flow| graph.flows[flow].from));
                    budget.spend(before.iter().map(|&id| 1 + graph.nodes[id].incoming.len() / 2).sum());
                    counters[end].extend(multiplies(graph, id, &before, flow).then_some(flow));
                }
            }
        }
    }
    counters
}
