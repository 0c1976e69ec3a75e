//! BPMN's token semantics as a net. Conditions, timers and the outside world are free choices.
//!
//! A sequence flow is a place. Most nodes are one step, which is put together in three parts:
//! how the node takes its token (`routing`), what it does (here and in `events`), and which flows it
//! marks (`routing` again). An activity that something can watch or wait for has a start and an end.

mod compensation;
mod ends;
mod events;
mod inclusive;
mod places;
mod routing;

use bauml_lang::workflow::{Access, Condition, Net, PlaceId, Transition};

use super::graph::{Graph, InboxId, Kind, NodeId, ScopeId};
use crate::import::budget::Budget;
use places::{Places, sends_first, starts_compensation};

struct Builder<'a> {
    graph: &'a Graph,
    places: Places,
    net: Net,

    budget: &'a mut Budget,
}

pub fn build(graph: &Graph, budget: &mut Budget) -> Net {
    let mut net = Net { proper_end: Condition::Drained, ..Net::default() };
    if budget.is_spent() {
        return net;
    }
    let places = Places::new(graph, &mut net, budget);
    let mut builder = Builder { graph, places, net, budget };
    for (id, scope) in graph.scopes.iter().enumerate() {
        builder.open(id);
        for &node in &scope.nodes {
            if !builder.budget.is_spent() {
                builder.node(node);
            }
        }
    }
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

    /// Readies a process that starts by itself, and starts a scope that has no start event.
    fn open(&mut self, id: ScopeId) {
        let (graph, ready) = (self.graph, self.places.scopes[id].ready);
        let scope = &graph.scopes[id];
        let by_itself =
            scope.starts.is_empty() || scope.starts.iter().any(|&start| self.starts_by_itself(start));
        if scope.owner.is_none() && by_itself {
            self.net.places[ready].initial = 1;
        }
        if scope.starts.is_empty() {
            let entries: Vec<_> =
                scope.implicit_starts.iter().filter_map(|&id| self.places.nodes[id].entry).collect();
            if scope.is_ad_hoc {
                entries.iter().for_each(|&entry| self.add(Transition::default().consumes([entry])));
            }
            let step = Transition { accesses: scope.opening.clone(), ..Transition::default() };
            self.add(step.consumes([ready]).produces(entries));
        }
    }

    fn node(&mut self, id: NodeId) {
        let node = &self.graph.nodes[id];
        self.split_in_stages(id);
        let Some(running) = self.places.nodes[id].running else {
            for mut step in self.arrivals(id) {
                step.accesses.extend(node.reads.iter().map(|&variable| Access::Read(variable)));
                self.finish(id, step);
            }
            return;
        };
        let executes_first = node.body.is_some() || node.throws() || sends_first(self.graph, id);
        for step in self.arrivals(id) {
            let step = self.begin(id, Transition { executes: executes_first, ..step }, running);
            self.add(step.produces([running]));
        }
        let mut step =
            Transition { executes: !executes_first, ..Transition::of(node.element) }.consumes([running]);
        step.accesses.extend(
            node.carrier.into_iter().flat_map(|carrier| [Access::Read(carrier), Access::Forget(carrier)]),
        );
        if let Some(body) = node.body {
            let inner = &self.places.scopes[body];
            let tokens = inner.tokens.iter().chain([&inner.ready]).copied().collect();
            step = step.when(Condition::Empty(tokens)).resets(inner.flags.iter().copied());
        }
        if starts_compensation(self.graph, id) {
            step = step.when(self.compensate(id, running));
        }
        self.finish(id, step.resets(self.armed(id)));
    }

    /// The first of a node's two steps.
    fn begin(&self, id: NodeId, mut step: Transition, running: PlaceId) -> Transition {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        step.accesses.extend(node.reads.iter().map(|&variable| Access::Read(variable)));
        step.accesses.extend(node.carrier.map(Access::Write));
        let armed = self.armed(id);
        // A second token waits, since two activations would share their inner places.
        if node.body.is_some() || !armed.is_empty() {
            step = step.when(Condition::Empty(vec![running]));
        }
        if let Some(body) = node.body {
            let inner = &self.places.scopes[body];
            step = step
                .produces([inner.ready])
                .resets(inner.history.iter().copied().chain(self.places.nodes[id].completed));
        }
        if sends_first(graph, id) {
            step = step.produces(self.sent(id));
        } else if node.waits_for_message()
            && node.incoming.iter().any(|&flow| graph.nodes[graph.flows[flow].from].kind == Kind::EventBased)
        {
            step = step.when(self.has_message(id));
        }
        if node.raises().is_some() {
            step = step.resets(self.places.region(node.scope));
        }
        step.produces(armed)
    }

    /// A node's last or only step: messages, writes, and then its effect.
    fn finish(&mut self, id: NodeId, mut step: Transition) {
        let node = &self.graph.nodes[id];
        // A catcher that is thrown to needs no message.
        let is_thrown = step.consume.iter().any(|&(place, _)| Some(place) == self.places.nodes[id].entry)
            && matches!(node.kind, Kind::Boundary | Kind::Start);
        if node.waits_for_message() && !is_thrown {
            step = step.consumes(node.inboxes.iter().map(|&inbox| self.places.inboxes[inbox]));
        }
        if !sends_first(self.graph, id) {
            step = step.produces(self.sent(id));
        }
        step.accesses.extend(node.writes.iter().map(|&variable| Access::Write(variable)));
        if node.kind == Kind::End && !self.graph.variables.is_empty() && node.raises().is_none() {
            // The token that ends a subprocess passes the colour of a fault on to the subprocess's own.
            let running =
                self.graph.scopes[node.scope].owner.and_then(|owner| self.places.nodes[owner].running);
            step = step.consumes(running).produces(running);
        }
        self.take_effect(id, set(step, self.places.nodes[id].completed));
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

    /// The flags that let an activity's non-interrupting boundary events fire.
    fn armed(&self, activity: NodeId) -> Vec<PlaceId> {
        self.graph.nodes[activity]
            .boundaries
            .iter()
            .filter_map(|&event| self.places.nodes[event].armed)
            .collect()
    }
}
