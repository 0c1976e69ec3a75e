//! Where the net does less than the standard allows, and which checks that leaves in doubt.

use ahash::AHashMap;
use bauml_lang::workflow::{Condition, Loss, Narrowing, PlaceId, Transition};

use super::compensation::handling_start;
use super::races::Effect;
use super::{Builder, set};
use crate::import::bpmn::contacts::Contacts;
use crate::import::bpmn::graph::{NodeId, ScopeId};
use crate::import::budget::ITEM;

impl Builder<'_> {
    fn narrow(&mut self, condition: Condition, what: String, loss: Loss) {
        let probe = Transition { guard: condition, ..Transition::default() };
        self.budget.spend_on(&probe);
        self.budget
            .spend(what.len() / 8 + if let Loss::Steps(elements) = &loss { elements.len() } else { 0 });
        if !self.budget.is_spent() {
            self.net.narrowings.push(Narrowing { condition: probe.guard, what, loss });
        }
    }

    /// Records that a node could start again in these markings, while an instance of it is under way.
    pub fn narrow_overlap(&mut self, id: NodeId, condition: Condition) {
        let node = &self.graph.nodes[id];
        // Instances that only receive, and at one node, all wait for the same message. If too few are sent,
        // an instance is stuck in any order, so overlapping them causes no new deadlock.
        let Contacts { waits, competes, sends, spawns, aborts, .. } = node.contacts;
        let waits = waits && (sends || spawns || (node.body.is_some() && (competes || aborts)));
        let loss = Contacts { waits, ..node.contacts }.loss(|| vec![node.element]);
        let what = format!("several instances of {} at once", self.graph.describe(id));
        self.narrow_turns(&[id], condition, what, loss);
    }

    /// Records that the instances of these nodes take turns. That may hide anything if they race on a variable.
    fn narrow_turns(&mut self, nodes: &[NodeId], condition: Condition, what: String, loss: Loss) {
        match self.raced_variable(nodes) {
            Some(name) => self.narrow(condition, format!("a race on `{name}` from {what}"), Loss::Anything),
            None => self.narrow(condition, what, loss),
        }
    }

    /// Records that a process which starts for each message could start again in these markings. What it
    /// cancels or starts stays within its own instance.
    pub fn narrow_instances(&mut self, id: ScopeId, condition: Condition) {
        let scope = &self.graph.scopes[id];
        let what =
            format!("several instances of {} at once", self.graph.diagram[scope.element].phrase_with_noun());
        self.narrow(
            condition,
            what,
            Contacts { aborts: false, spawns: false, ..scope.contacts }.loss(|| vec![scope.element]),
        );
    }

    /// A pool that stands for several participants, each of which starts by itself, is read as one.
    pub fn narrow_participants(&mut self, id: ScopeId) {
        let scope = &self.graph.scopes[id];
        if scope.is_multi_instance && scope.contacts.communicates() {
            let pool = self.graph.diagram[scope.element].phrase_with_noun();
            self.narrow(Condition::TRUE, format!("the number of participants in {pool}"), Loss::Anything);
        }
    }

    pub fn narrow_count(&mut self, id: NodeId, arrival: &Transition) {
        if self.graph.nodes[id].repetition.is_some_and(|repetition| repetition.is_tied) {
            let what = format!("the number of rounds of {}", self.graph.describe(id));
            self.narrow(arrival.enabling(), what, Loss::Anything);
        }
    }

    /// A throw that leads straight to its catcher does not release a token which is waiting there already.
    pub fn narrow_signal(&mut self, catcher: NodeId, condition: Condition) {
        let what = format!("a signal whose own token joins another at {}", self.graph.describe(catcher));
        self.narrow(condition, what, Loss::Anything);
    }

    /// Makes a firing of a non-interrupting boundary event wait until its side path is free.
    pub fn after_last_firing(&mut self, event: NodeId, step: Transition, awaited: Condition) -> Transition {
        let Some(path) = self.side_paths.of(event).filter(|_| !self.budget.is_spent()) else { return step };
        let held = path.nodes.iter().flat_map(|&id| self.places.nodes[id].held());
        let busy: Vec<PlaceId> = held.chain(path.flows.iter().map(|&flow| self.places.flows[flow])).collect();
        if busy.is_empty() {
            return step;
        }
        let elements = || path.nodes.iter().map(|&id| self.graph.nodes[id].element).collect();
        let loss = path.contacts.loss(elements);
        let what = format!("a firing of {} while the last one is still handled", self.graph.describe(event));
        let (nodes, overlaps) =
            (path.nodes.clone(), step.enabling().and(awaited).and(!Condition::Empty(busy.clone())));
        self.narrow_turns(&nodes, overlaps, what, loss);
        step.when(Condition::Empty(busy))
    }

    /// Counter abstraction, as a pass over the finished net. The tokens of a repeating event can pile up
    /// before a parallel join without limit, so there two tokens stand for two or more. That is exact until
    /// the join has taken both.
    pub fn cap_piles(&mut self) {
        let mut overflows = AHashMap::new();
        for (flow, overflow) in self.places.overflows.clone() {
            let (place, join) = (self.places.flows[flow], self.graph.describe(self.graph.flows[flow].to));
            let is_miscounted = Condition::marked(overflow).and(Condition::Empty(vec![place]));
            self.narrow(is_miscounted, format!("more than two firings that wait at {join}"), Loss::Anything);
            overflows.insert(place, overflow);
        }
        for id in 0..self.net.transitions.len() {
            let step = &mut self.net.transitions[id];
            // A side path with such a flow has no fork, so a step marks at most one.
            let pile = step.produce.iter().find_map(|arc| Some((arc.0, *overflows.get(&arc.0)?)));
            let Some((place, overflow)) = pile else { continue };
            let mut dropping = step.clone().when(Condition::AtLeast(place, 2));
            dropping.produce.retain(|arc| arc.0 != place);
            *step = std::mem::take(step).when(!Condition::AtLeast(place, 2));
            self.add(set(dropping, Some(overflow)));
        }
    }

    /// An activity that completes several times is compensated once.
    pub fn narrow_compensations(&mut self, id: NodeId, again: &Transition) {
        let Some(completed) = self.places.nodes[id].completed else { return };
        let own = self.graph.nodes[id].compensation.map(|(handler, _)| handler);
        let own = own.or_else(|| handling_start(self.graph, id).map(|(handler, _)| handler));
        let handler = &self.graph.nodes[self.graph.nodes[id].compensation.map_or(id, |(handler, _)| handler)];
        let counts = own.is_some_and(|own| self.effect_on_values(own) == Effect::Computes);
        let is_felt = counts || handler.contacts.communicates();
        let loss = if is_felt { Loss::Anything } else { Loss::Steps(vec![handler.element]) };
        let what = format!("a compensation for each run of {}", self.graph.describe(id));
        self.narrow(again.enabling().and(Condition::marked(completed)), what, loss);
    }

    /// A compensation throw waits for its handlers, even if it is told not to.
    pub fn narrow_waiting(&mut self, throw: NodeId, running: PlaceId) {
        let graph = self.graph;
        if !graph.nodes[throw].skips_waiting || self.budget.is_spent() {
            return;
        }
        self.budget.spend(ITEM + graph.nodes.len());
        let handlers =
            (0..graph.nodes.len()).filter(|&id| graph.is_compensation_handler(id)).map(|id| &graph.nodes[id]);
        let contacts = handlers.clone().fold(Contacts::default(), |all, handler| all.with(handler.contacts));
        let sets_values = (0..graph.nodes.len())
            .any(|id| graph.is_compensation_handler(id) && self.effect_on_values(id) != Effect::None);
        let is_confined = !contacts.communicates() && !contacts.writes && !sets_values;
        let loss = if is_confined {
            Loss::Steps(handlers.map(|handler| handler.element).collect())
        } else {
            Loss::Anything
        };
        let what = format!("what goes on beside the compensation that {} starts", graph.describe(throw));
        self.narrow(Condition::marked(running), what, loss);
    }
}
