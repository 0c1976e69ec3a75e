//! How a node takes a token from its incoming flows, and which of its outgoing flows it marks.

use bauml_lang::workflow::{PlaceId, Transition};

use super::Builder;
use crate::import::bpmn::graph::{FlowId, Kind, NodeId};
use crate::import::bpmn::split::Split;

/// The non-empty subsets of a short list.
pub fn subsets(items: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (1..1_usize << items.len())
        .map(|bits| (0..items.len()).filter(|i| bits >> i & 1 == 1).map(|i| items[i]).collect())
}

impl Builder<'_> {
    /// A step for each way in which a node can get its token.
    pub fn arrivals(&mut self, id: NodeId) -> Vec<Transition> {
        let (node, places) = (&self.graph.nodes[id], &self.places.nodes[id]);
        let step = Transition {
            decides: Split::of(self.graph, id).is_choice(),
            ..Transition::executing(node.element)
        };
        let (entry, gathered) = (places.entry, places.gathered);
        let incoming = node.incoming.iter().filter(|&&flow| !self.graph.flows[flow].is_outrun);
        let mut flows: Vec<PlaceId> = incoming.map(|&flow| self.places.flows[flow]).collect();
        let mut steps = match (node.kind, gathered) {
            _ if flows.is_empty() => Vec::new(),
            (Kind::Parallel, _) => vec![step.clone().consumes(flows)],
            (Kind::Inclusive, _) if flows.len() > 1 => self.inclusive_join(id, &step),
            (_, Some(gathered)) => {
                flows
                    .into_iter()
                    .for_each(|flow| self.add(Transition::default().consumes([flow]).produces([gathered])));
                vec![Transition { consume: vec![(gathered, node.quantities.0)], ..step.clone() }]
            }
            (_, None) => {
                flows.dedup();
                flows.into_iter().map(|flow| step.clone().consumes([flow])).collect()
            }
        };
        steps.extend(entry.map(|entry| self.opening(id, step.clone()).consumes([entry])));
        steps.extend(self.triggerings(id, step));
        steps
    }

    /// Adds a node's last step, once for each set of flows that it may mark.
    pub fn depart(&mut self, id: NodeId, step: Transition) {
        let (split, gate) = (Split::of(self.graph, id), self.graph.nodes[id].gate.as_ref());
        let step = step.updating(gate.and_then(|gate| gate.evaluation.clone()));
        gate.into_iter().for_each(|gate| self.gap(id, &split, gate, &step));
        let step = self.marking(id, step, &split.always);
        let mut options: Vec<_> =
            split.choices.iter().map(|&flow| vec![flow]).zip(self.exclusive_tests(&split)).collect();
        let mut sets = Vec::new();
        match self.places.nodes[id].splitting.first() {
            Some(&first) => {
                let tests = gate.map(|gate| self.first_stage_tests(&split, gate)).unwrap_or_default();
                self.add(step.clone().updating(tests).produces([first]));
            }
            None => sets.extend(subsets(&split.conditional)),
        }
        sets.extend(split.may_skip().then(|| split.default.into_iter().collect()));
        options.extend(
            sets.into_iter().map(|flows: Vec<_>| (flows.clone(), self.inclusive_tests(&split, &flows))),
        );
        let is_choice = options.len() > 1;
        for (flows, tests) in options {
            let choice = flows
                .first()
                .filter(|_| is_choice && flows.len() == 1)
                .map(|&flow| self.graph.flows[flow].element);
            self.add(Transition { choice, ..self.marking(id, step.clone().updating(tests), &flows) });
        }
    }

    fn marking(&self, id: NodeId, mut step: Transition, flows: &[FlowId]) -> Transition {
        step.produce
            .extend(flows.iter().map(|&flow| (self.places.flows[flow], self.graph.nodes[id].quantities.1)));
        step
    }

    /// From stage 0 any flow may be the first that is marked. Stage `i` then marks flow `i` or not.
    pub fn split_in_stages(&mut self, id: NodeId) {
        let stages = self.places.nodes[id].splitting.clone();
        if stages.is_empty() {
            return;
        }
        let split = Split::of(self.graph, id);
        for (i, (&flow, [is_first, holds, fails])) in
            split.conditional.iter().zip(self.stage_tests(&split)).enumerate()
        {
            let onwards = Transition::default().produces(stages.get(i + 1).copied());
            let (element, choice) =
                (Some(self.graph.nodes[id].element), Some(self.graph.flows[flow].element));
            let marks = Transition { element, choice, ..self.marking(id, onwards.clone(), &[flow]) };
            self.add(marks.clone().updating(is_first).consumes([stages[0]]));
            if i > 0 {
                self.add(marks.updating(holds).consumes([stages[i]]));
                self.add(onwards.updating(fails).consumes([stages[i]]));
            }
        }
    }
}
