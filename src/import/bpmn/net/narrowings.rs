//! Where the net does less than the standard allows, and which checks that leaves in doubt.

use bauml_lang::workflow::{Condition, ElementId, Narrowing, PlaceId, Transition};

use super::Builder;
use crate::import::bpmn::contacts::Contacts;
use crate::import::bpmn::graph::{NodeId, ScopeId};
use crate::import::budget::ITEM;

impl Builder<'_> {
    fn narrow(&mut self, condition: Condition, what: String, confined_to: Option<Vec<ElementId>>) {
        let probe = Transition { guard: condition, ..Transition::default() };
        self.budget.spend_on(&probe);
        self.budget.spend(what.len() / 8 + confined_to.as_ref().map_or(0, Vec::len));
        if !self.budget.is_spent() {
            self.net.narrowings.push(Narrowing { condition: probe.guard, what, confined_to });
        }
    }

    /// Records that a node could start again in these markings, while an instance of it is under way.
    pub fn narrow_overlap(&mut self, id: NodeId, condition: Condition) {
        let node = &self.graph.nodes[id];
        let confined_to = (!node.contacts.overlap_matters()).then(|| vec![node.element]);
        self.narrow(
            condition,
            format!("several instances of {} at once", self.graph.describe(id)),
            confined_to,
        );
    }

    /// The same for a process that starts per message. It cancels only its own tokens.
    pub fn narrow_instances(&mut self, id: ScopeId, condition: Condition) {
        let scope = &self.graph.scopes[id];
        let what =
            format!("several instances of {} at once", self.graph.diagram[scope.element].phrase_with_noun());
        self.narrow(condition, what, (!scope.contacts.waits).then(|| vec![scope.element]));
    }

    /// A pool that stands for several participants, each of which starts by itself, is read as one.
    pub fn narrow_participants(&mut self, id: ScopeId) {
        let scope = &self.graph.scopes[id];
        if scope.is_multi_instance && scope.contacts.communicates() {
            let pool = self.graph.diagram[scope.element].phrase_with_noun();
            self.narrow(Condition::TRUE, format!("the number of participants in {pool}"), None);
        }
    }

    pub fn narrow_count(&mut self, id: NodeId, arrival: &Transition) {
        if self.graph.nodes[id].repetition.is_some_and(|repetition| repetition.is_tied) {
            let what = format!("the number of rounds of {}", self.graph.describe(id));
            self.narrow(arrival.enabling(), what, None);
        }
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
        let confined_to = (!path.overlap_matters).then(elements);
        let what = format!("a firing of {} while the last one is still handled", self.graph.describe(event));
        self.narrow(step.enabling().and(awaited).and(!Condition::Empty(busy.clone())), what, confined_to);
        step.when(Condition::Empty(busy))
    }

    /// An activity that completes several times is compensated once.
    pub fn narrow_compensations(&mut self, id: NodeId, again: &Transition) {
        let Some(completed) = self.places.nodes[id].completed else { return };
        let handler = &self.graph.nodes[self.graph.nodes[id].compensation.map_or(id, |(handler, _)| handler)];
        let confined_to = (!handler.contacts.communicates()).then(|| vec![handler.element]);
        let what = format!("a compensation for each run of {}", self.graph.describe(id));
        self.narrow(again.enabling().and(Condition::marked(completed)), what, confined_to);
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
        let is_confined = !contacts.communicates() && !contacts.writes;
        let confined_to = is_confined.then(|| handlers.map(|handler| handler.element).collect());
        let what = format!("what goes on beside the compensation that {} starts", graph.describe(throw));
        self.narrow(Condition::marked(running), what, confined_to);
    }
}
