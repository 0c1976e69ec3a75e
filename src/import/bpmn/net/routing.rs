//! How a node takes a token from its incoming flows, and which of its outgoing flows it marks.

use bauml_lang::workflow::{PlaceId, Transition};

use super::Builder;
use crate::import::bpmn::graph::{FlowId, Kind, NodeId};
use crate::import::bpmn::split::Split;

/// Up to this many flows, each subset of them is a step. Past it, they are handled one by one.
pub const MAX_SUBSET_FLOWS: usize = 5;

/// How many places a split needs for choosing its conditional flows one by one.
pub fn stages(split: &Split) -> usize {
    if split.conditional.len() > MAX_SUBSET_FLOWS { split.conditional.len() } else { 0 }
}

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
        let mut flows: Vec<PlaceId> = node.incoming.iter().map(|&flow| self.places.flows[flow]).collect();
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
        let split = Split::of(self.graph, id);
        let step = self.marking(id, step, &split.always);
        let mut options: Vec<Vec<FlowId>> = split.choices.iter().map(|&flow| vec![flow]).collect();
        match self.places.nodes[id].splitting.first() {
            Some(&first) => self.add(step.clone().produces([first])),
            None => options.extend(subsets(&split.conditional)),
        }
        options.extend(split.may_skip().then(|| split.default.into_iter().collect()));
        let is_choice = options.len() > 1;
        for flows in options {
            let choice = flows
                .first()
                .filter(|_| is_choice && flows.len() == 1)
                .map(|&flow| self.graph.flows[flow].element);
            self.add(Transition { choice, ..self.marking(id, step.clone(), &flows) });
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
        for (i, &flow) in Split::of(self.graph, id).conditional.iter().enumerate().take(stages.len()) {
            let onwards = Transition::default().produces(stages.get(i + 1).copied());
            let (element, choice) =
                (Some(self.graph.nodes[id].element), Some(self.graph.flows[flow].element));
            let marks = Transition { element, choice, ..self.marking(id, onwards.clone(), &[flow]) };
            self.add(marks.clone().consumes([stages[0]]));
            if i > 0 {
                self.add(marks.consumes([stages[i]]));
                self.add(onwards.consumes([stages[i]]));
            }
        }
    }
}
