//! BPMN's token semantics as a net. Timers and the outside world are free choices.
//!
//! A sequence flow is a place. Most nodes are one step, which is put together in three parts:
//! how the node takes its token (`routing`), what it does (here and in `events`), and which flows it
//! marks (`routing` again, as its `gates` allow). An activity that something can watch or wait for has a start and an end.
//!
//! A subprocess, a handler or a process has one set of places, so its instances take turns. `narrowings`
//! records where that leaves something out.

mod compensation;
mod ends;
mod events;
mod gates;
mod inclusive;
mod narrowings;
mod places;
mod races;
mod rounds;
mod routing;
mod side_paths;
mod signal_timing;
mod signals;

use ahash::AHashSet;
use bauml_lang::workflow::{Access, Condition, Net, PlaceId, Transition, VariableId};

use super::graph::{Graph, InboxId, Kind, NodeId, ScopeId};
use crate::import::budget::SizeBudget;
use places::{Places, Rounds, sends_first, starts_compensation};
use side_paths::SidePaths;

struct Builder<'a> {
    graph: &'a Graph,
    places: Places,
    side_paths: SidePaths,
    net: Net,
    budget: &'a mut SizeBudget,
}

pub fn build(graph: &Graph, budget: &mut SizeBudget) -> Net {
    let mut net = Net { proper_end: Condition::Drained, slots: graph.slots.clone(), ..Net::default() };
    if budget.is_spent() {
        return net;
    }
    let side_paths = SidePaths::new(graph);
    let places = Places::new(graph, &side_paths, &mut net, budget);
    let mut builder = Builder { graph, places, side_paths, net, budget };
    for (id, scope) in graph.scopes.iter().enumerate() {
        builder.open(id);
        for &node in &scope.nodes {
            if !builder.budget.is_spent() {
                builder.node(node);
            }
        }
    }
    let outrun = graph.nodes.iter().filter_map(|node| Some((node.element, graph.describe(node.outrun_by?))));
    builder.net.closed.extend(
        outrun.map(|(timer, winner)| (timer, format!("{winner} starts with it, and always fires first"))),
    );
    builder.cap_piles();
    builder.deliver_signals();
    builder.time_signals();
    builder.count_ends();
    builder.net
}

/// Marks a flag, whether or not it was marked.
fn set(step: Transition, flag: Option<PlaceId>) -> Transition {
    step.resets(flag).produces(flag)
}

impl Builder<'_> {
    fn add(&mut self, step: Transition) {
        if !self.budget.is_spent() {
            self.budget.spend_on(&step);
            self.net.add_transition(step);
        }
    }

    /// Marks the `ready` place of a process that starts by itself, and adds the step that starts a scope with
    /// no start event.
    fn open(&mut self, id: ScopeId) {
        let (graph, ready) = (self.graph, self.places.scopes[id].ready);
        let scope = &graph.scopes[id];
        let by_itself =
            scope.starts.is_empty() || scope.starts.iter().any(|&start| self.starts_by_itself(start));
        if scope.owner.is_none() && by_itself {
            self.net.places[ready].initial = 1;
            self.narrow_participants(id);
        }
        if scope.starts.is_empty() {
            let entries: Vec<_> =
                scope.implicit_starts.iter().filter_map(|&id| self.places.nodes[id].entry).collect();
            if scope.is_ad_hoc {
                entries.iter().for_each(|&entry| self.add(Transition::default().consumes([entry])));
            }
            let step = Transition { accesses: scope.opening.clone(), ..Transition::default() };
            self.add(step.updating(scope.fresh.clone()).consumes([ready]).produces(entries));
        }
    }

    fn node(&mut self, id: NodeId) {
        let (node, places) = (&self.graph.nodes[id], &self.places.nodes[id]);
        let (running, rounds) = (places.running, places.rounds);
        self.split_in_stages(id);
        match (running, rounds.zip(node.repetition)) {
            (Some(running), Some((rounds, repetition))) => self.repeat(id, running, rounds, repetition),
            (Some(running), None) => self.in_two_steps(id, running),
            (None, _) => {
                for step in self.arrivals(id) {
                    let step = self.begin(id, step);
                    self.conclude(id, step).into_iter().for_each(|step| self.take_effect(id, step));
                }
            }
        }
    }

    fn in_two_steps(&mut self, id: NodeId, running: PlaceId) {
        let (node, executes_first) = (&self.graph.nodes[id], self.executes_first(id));
        for step in self.arrivals(id) {
            let step = self.begin(id, Transition { executes: executes_first, ..step });
            let mut step = self.activate(id, step, running);
            if node.raises().is_some() {
                step = step.resets(self.places.region(node.scope));
            }
            self.add(step);
        }
        self.throw_unseen(id, running, Condition::TRUE);
        if node.never_returns {
            return;
        }
        let step = Transition { executes: !executes_first, ..Transition::of(node.element) };
        let mut step = self.once_inside_is_done(id, step.consumes([running]));
        if starts_compensation(self.graph, id) {
            self.narrow_waiting(id, running);
            step = step.when(self.compensate(id, running));
        }
        for step in self.conclude(id, step.resets(self.activation_flags(id))) {
            self.take_effect(id, step);
        }
    }

    /// Whether a node with two steps counts as executed at the first.
    fn executes_first(&self, id: NodeId) -> bool {
        let node = &self.graph.nodes[id];
        node.body.is_some() || node.calls_again.is_some() || node.throws() || sends_first(self.graph, id)
    }

    /// Makes a node active, so that its boundary events can fire.
    fn activate(&mut self, id: NodeId, mut step: Transition, running: PlaceId) -> Transition {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        if node.waits_for_message()
            && !sends_first(graph, id)
            && node.incoming.iter().any(|&flow| graph.nodes[graph.flows[flow].from].kind == Kind::EventBased)
        {
            step = step.when(self.has_message(id));
        }
        // A second token waits, since two activations would share their inner places.
        if node.body.is_some() || !self.activation_flags(id).is_empty() {
            self.narrow_overlap(id, step.enabling().and(Condition::marked(running)));
            step = step.when(Condition::Empty(vec![running]));
        }
        let firings = |&event: &NodeId| {
            Some((self.places.nodes[event].armed?, graph.nodes[event].most_firings.unwrap_or(1)))
        };
        step.produce.extend(node.boundaries.iter().filter_map(firings));
        step.produces([running])
    }

    /// Starts a node's work: it reads, enters its body, and sends what it awaits an answer to.
    fn begin(&mut self, id: NodeId, mut step: Transition) -> Transition {
        let node = &self.graph.nodes[id];
        self.narrow_compensations(id, &step);
        step.updates.extend(node.before.iter().cloned());
        step.accesses.extend(node.reads.iter().map(|&variable| Access::Read(variable)));
        step.accesses
            .extend(node.carrier.filter(|_| self.places.nodes[id].running.is_some()).map(Access::Write));
        if let Some(body) = node.body {
            let inner = &self.places.scopes[body];
            step = step
                .produces([inner.ready])
                .resets(inner.history.iter().copied().chain(self.places.nodes[id].completed));
        }
        if sends_first(self.graph, id) { step.produces(self.sent(id)) } else { step }
    }

    fn once_inside_is_done(&self, id: NodeId, mut step: Transition) -> Transition {
        let node = &self.graph.nodes[id];
        step.accesses.extend(
            node.carrier.into_iter().flat_map(|carrier| [Access::Read(carrier), Access::Forget(carrier)]),
        );
        let Some(body) = node.body else { return step };
        let inner = &self.places.scopes[body];
        let tokens = inner.tokens.iter().chain([&inner.ready]).copied().collect();
        step.when(Condition::Empty(tokens)).resets(inner.flags.iter().copied())
    }

    /// Ends a node's work: it receives, sends and writes. There is a step for each choice of its outputs.
    fn conclude(&self, id: NodeId, mut step: Transition) -> Vec<Transition> {
        let node = &self.graph.nodes[id];
        // A catcher that is thrown to needs no message.
        let is_thrown = step.consume.iter().any(|&(place, _)| Some(place) == self.places.nodes[id].entry)
            && matches!(node.kind, Kind::Boundary | Kind::Start);
        if !is_thrown {
            step = step.consumes(self.awaited(id));
        }
        if !sends_first(self.graph, id) {
            step = step.produces(self.sent(id));
        }
        if node.kind == Kind::End && !self.graph.variables.is_empty() && node.raises().is_none() {
            // The last step of a subprocess takes the subprocess's own token and puts it back, so that a
            // fault spreads to it.
            let running =
                self.graph.scopes[node.scope].owner.and_then(|owner| self.places.nodes[owner].running);
            step = step.consumes(running).produces(running);
        }
        let step = step.updating(node.after.iter().cloned());
        let step = set(self.send_signal(id, step), self.places.nodes[id].completed);
        let writing = |omitted: &[VariableId]| {
            let (mut step, omitted) = (step.clone(), AHashSet::<_>::from_iter(omitted));
            let written = node.writes.iter().filter(|variable| !omitted.contains(variable));
            step.accesses.extend(written.map(|&variable| Access::Write(variable)));
            step
        };
        if node.omissions.is_empty() {
            return vec![writing(&[])];
        }
        node.omissions.iter().map(|omitted| writing(omitted)).collect()
    }

    /// The places of the messages, or of the signal, without which a node cannot go on.
    fn awaited(&self, id: NodeId) -> Vec<PlaceId> {
        let node = &self.graph.nodes[id];
        let inboxes = node.inboxes.iter().filter(|_| node.waits_for_message());
        inboxes.map(|&inbox| self.places.inboxes[inbox]).chain(self.places.nodes[id].heard).collect()
    }

    /// The inboxes that a node fills. One that is never emptied is left out, as it could grow for ever.
    fn sent(&self, id: NodeId) -> impl Iterator<Item = PlaceId> {
        let is_read = |&&inbox: &&InboxId| {
            let receiver = self.graph.inboxes[inbox].receiver;
            self.graph.nodes[receiver].waits_for_message() || self.graph.starts_process(receiver)
        };
        self.graph.nodes[id].sends.iter().filter(is_read).map(|&inbox| self.places.inboxes[inbox])
    }

    fn has_message(&self, id: NodeId) -> Condition {
        let inboxes = self.graph.nodes[id].inboxes.iter();
        Condition::All(inboxes.map(|&inbox| Condition::marked(self.places.inboxes[inbox])).collect())
    }

    /// What an activity remembers while it is active: its rounds, and the firings left to its boundary events.
    fn activation_flags(&self, activity: NodeId) -> Vec<PlaceId> {
        let armed =
            self.graph.nodes[activity].boundaries.iter().filter_map(|&event| self.places.nodes[event].armed);
        armed.chain(self.places.nodes[activity].rounds.into_iter().flat_map(Rounds::places)).collect()
    }
}
