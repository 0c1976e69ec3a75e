//! The inclusive join (OR-join), by the standard's non-local rule: it fires once some incoming flow has a
//! token, and each token that could still reach an empty incoming flow could also reach a marked one.
//!
//! Which incoming flows a place can reach is fixed by the diagram. So the rule is a guard: for each set of
//! flows, either one of them is marked or no place that reaches just those has a token.

use std::collections::BTreeMap;

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::{Condition, PlaceId, Transition};
use smallvec::SmallVec;

use super::Builder;
use super::routing::subsets;
use crate::import::bpmn::graph::{FlowId, NodeId};

/// A token at a place, bound for a node's outgoing flows. A running activity has one claim for its
/// own flows and one per boundary event, and the join waits for each.
type Claim = (PlaceId, Option<NodeId>);

impl Builder<'_> {
    pub fn inclusive_join(&mut self, id: NodeId, step: &Transition) -> Vec<Transition> {
        let inputs: Vec<_> =
            self.graph.nodes[id].incoming.iter().map(|&flow| self.places.flows[flow]).collect();
        let upstream = self.upstream(id);
        let stages = self.places.nodes[id].joining.clone();
        let Some((&first, &last)) = stages.first().zip(stages.last()) else {
            let taking = |marked: Vec<PlaceId>| {
                let unmarked = inputs.iter().filter(|input| !marked.contains(input));
                let awaited = upstream
                    .iter()
                    .filter(|(reached, _)| !reached.iter().any(|input| marked.contains(input)));
                let empty: Vec<_> = unmarked.chain(awaited.flat_map(|(_, places)| places)).copied().collect();
                let guard = if empty.is_empty() { Condition::TRUE } else { Condition::Empty(empty) };
                step.clone().consumes(marked).when(guard)
            };
            return subsets(&inputs).map(taking).collect();
        };
        let rule = upstream.into_iter().map(|(reached, places)| {
            Condition::Any(vec![Condition::Empty(places), !Condition::Empty(reached)])
        });
        let ready = Condition::All(
            rule.chain([!Condition::Empty(inputs.clone()), Condition::Empty(stages.clone())]).collect(),
        );
        self.add(Transition::default().when(ready).produces([first]));
        for (pair, &input) in stages.windows(2).zip(&inputs) {
            let onwards = Transition::default().consumes([pair[0]]).produces([pair[1]]);
            self.add(onwards.clone().consumes([input]));
            self.add(onwards.when(Condition::Empty(vec![input])));
        }
        vec![step.clone().consumes([last])]
    }

    /// The places before a join, grouped by the places of the incoming flows that they can reach.
    fn upstream(&mut self, join: NodeId) -> BTreeMap<Vec<PlaceId>, Vec<PlaceId>> {
        let mut reach: AHashMap<Claim, SmallVec<[PlaceId; 2]>> = AHashMap::new();
        for &flow in &self.graph.nodes[join].incoming {
            if self.budget.is_spent() {
                break;
            }
            let claims = self.claims(join, flow);
            self.budget.spend(claims.len());
            for claim in claims {
                // A split that is half done may still mark any flow. It is recorded as reaching no flow,
                // which makes the join always wait for it.
                let is_splitting = self.places.splitting.contains(&claim.0);
                reach.entry(claim).or_default().extend((!is_splitting).then_some(self.places.flows[flow]));
            }
        }
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        // A token that can reach every incoming flow can reach the marked one, and is never waited for.
        let width = self.graph.nodes[join].incoming.len();
        for ((place, _), reached) in reach.into_iter().filter(|(_, reached)| reached.len() < width) {
            groups.entry(reached.to_vec()).or_default().push(place);
        }
        groups.values_mut().for_each(|places| places.sort_unstable());
        groups
    }

    /// Every token that has a path to `flow` which does not pass the join.
    fn claims(&self, join: NodeId, flow: FlowId) -> AHashSet<Claim> {
        let graph = self.graph;
        let (mut claims, mut seen) = (AHashSet::new(), AHashSet::from([join]));
        let mut pending = vec![graph.flows[flow].from];
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            let (node, places) = (&graph.nodes[id], &self.places.nodes[id]);
            claims.extend(places.held().map(|place| (place, None)));
            let host_running = node.host.and_then(|host| self.places.nodes[host].running);
            claims.extend(places.armed.or(host_running).map(|place| (place, Some(id))));
            for before in node.host.into_iter().chain([id]) {
                let waiting = &self.places.nodes[before];
                claims.extend(waiting.entry.into_iter().chain(waiting.gathered).map(|place| (place, None)));
                for &flow in &graph.nodes[before].incoming {
                    claims.insert((self.places.flows[flow], None));
                    pending.push(graph.flows[flow].from);
                }
            }
        }
        claims
    }
}
