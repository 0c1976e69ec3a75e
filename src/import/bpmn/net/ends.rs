//! Detects an end event that is reached twice, by a pass over the finished net.
//!
//! A token that stems only from non-interrupting boundary events is *aside*, and does not count as reaching
//! the end again. So tokens have two colours, which are unfolded into the net: each place that can hold both
//! gets a *twin*, which counts its tokens that are not aside. Each step at such a place is then split by the
//! colours that it takes.

use ahash::AHashMap;
use bauml_lang::workflow::{Condition, ElementId, ImproperEnd, Place, PlaceId, Transition};
use indexmap::{IndexMap, IndexSet};

use super::routing::subsets;
use super::{Builder, set};
use crate::import::bpmn::graph::{NodeId, ScopeId};
use crate::import::bpmn::split::MAX_SUBSET_FLOWS;

/// For each place that holds tokens in a scope whose ends are counted: the scope, and the place's twin if it
/// has one.
type Twins = AHashMap<PlaceId, (ScopeId, Option<PlaceId>)>;

struct Counter {
    scope: ScopeId,
    once: PlaceId,
    twice: PlaceId,
}

impl Builder<'_> {
    pub fn count_ends(&mut self) {
        let counters = self.counters();
        let twins = self.twins(counters.values().map(|counter| counter.scope).collect());
        for mut step in std::mem::take(&mut self.net.transitions) {
            let twin = |place: &PlaceId| twins.get(place).and_then(|&(scope, twin)| Some((scope, twin?)));
            let counter = step.element.filter(|_| step.executes).and_then(|element| {
                let by_flow = || counters.get(&(element, Some(step.consume.first()?.0)));
                counters.get(&(element, None)).or_else(by_flow)
            });
            let counter = counter.filter(|counter| !step.reset.contains(&counter.once));
            let arcs = step.consume.iter().chain(&step.produce);
            let scopes: IndexSet<_> = arcs.filter_map(|arc| twin(&arc.0)).map(|(scope, _)| scope).collect();
            step.reset.extend(step.reset.iter().filter_map(twin).map(|(_, twin)| twin).collect::<Vec<_>>());
            let mut variants = vec![(step, true)];
            for scope in scopes {
                let is_counted = counter.is_some_and(|counter| counter.scope == scope);
                let split = |(step, counts): (Transition, bool)| {
                    by_kind(&step, scope, &twins)
                        .into_iter()
                        .map(move |(step, counts_here)| (step, if is_counted { counts_here } else { counts }))
                };
                variants = variants.into_iter().flat_map(split).collect();
            }
            if let ([_], None) = (&variants[..], counter) {
                self.net.transitions.extend(variants.pop().map(|(step, _)| step));
            }
            for (step, counts) in variants {
                let Some(&Counter { once, twice, .. }) = counter.filter(|_| counts) else {
                    self.add(step);
                    continue;
                };
                self.add(step.clone().when(Condition::Empty(vec![once])).produces([once]));
                self.add(set(step.when(Condition::marked(once)), Some(twice)));
            }
        }
    }

    /// Adds the improper ends, and returns the counters. The key is the end event, with the place of an
    /// incoming flow if each flow is counted separately.
    fn counters(&mut self) -> IndexMap<(ElementId, Option<PlaceId>), Counter> {
        let mut counters = IndexMap::new();
        for (id, node) in self.graph.nodes.iter().enumerate() {
            let reached = &self.places.nodes[id].reached;
            let Some(&(first_flow, _)) = reached.first() else { continue };
            let twice = self.net.add_place(Place::flag());
            let how = if first_flow.is_some() && node.incoming.len() > 1 { " by one flow" } else { "" };
            self.net.improper_ends.push(ImproperEnd {
                condition: Condition::marked(twice),
                message: format!("{} is reached twice{how}", self.graph.describe(id)),
                element: Some(node.element),
            });
            for &(flow, once) in reached {
                let key = (node.element, flow.map(|flow| self.places.flows[flow]));
                counters.insert(key, Counter { scope: node.scope, once, twice });
            }
        }
        counters
    }

    fn twins(&mut self, scopes: IndexSet<ScopeId>) -> Twins {
        let (graph, places) = (self.graph, &self.places);
        let nodes = || scopes.iter().flat_map(|&scope| graph.scopes[scope].nodes.iter().copied());
        let mut behind: IndexSet<NodeId> = nodes().filter(|&id| places.nodes[id].armed.is_some()).collect();
        let mut next = 0;
        while let Some(node) = behind.get_index(next).map(|&id| &graph.nodes[id]) {
            behind.extend(
                node.outgoing.iter().map(|&flow| graph.flows[flow].to).chain(node.boundaries.iter().copied()),
            );
            next += 1;
        }
        let mut twins = Twins::new();
        for id in nodes() {
            let node = &graph.nodes[id];
            for place in places.nodes[id].held().chain(node.outgoing.iter().map(|&flow| places.flows[flow])) {
                twins.entry(place).or_insert_with(|| {
                    (node.scope, behind.contains(&id).then(|| self.net.add_place(Place::flag())))
                });
            }
        }
        twins
    }
}

/// Splits a step by the colours of the tokens that it takes in a scope. Each variant comes with whether the
/// tokens that it gives count.
fn by_kind(step: &Transition, scope: ScopeId, twins: &Twins) -> Vec<(Transition, bool)> {
    let moved_in_scope = |arcs: &[(PlaceId, u32)], others: &[(PlaceId, u32)]| -> Vec<_> {
        let moved = arcs.iter().filter(|arc| !others.contains(arc));
        moved
            .filter_map(|&(place, weight)| {
                Some((place, weight, twins.get(&place).filter(|known| known.0 == scope)?.1))
            })
            .collect()
    };
    let taken = moved_in_scope(&step.consume, &step.produce);
    let mixed: Vec<_> = taken.iter().filter_map(|&(place, _, twin)| Some((place, twin?))).collect();
    let variant = |mut step: Transition, takes_counted: bool| {
        let counts = takes_counted || mixed.len() < taken.len();
        let given = moved_in_scope(&step.produce, &step.consume).into_iter().filter(|_| counts);
        step.produce.extend(given.filter_map(|(_, weight, twin)| Some((twin?, weight))));
        (step, counts)
    };
    // There are too many combinations to list. So there are two variants: no input has a token that counts,
    // or the step takes all that do.
    if mixed.len() > MAX_SUBSET_FLOWS || taken.iter().any(|&(_, weight, twin)| weight > 1 && twin.is_some()) {
        let counted: Vec<_> = mixed.iter().map(|&(_, twin)| twin).collect();
        let none = Condition::Empty(counted.clone());
        return vec![
            variant(step.clone().when(none.clone()), false),
            variant(step.clone().when(!none).resets(counted), true),
        ];
    }
    let choose = |counted: Vec<usize>| {
        let take = |step: Transition, (i, &(place, twin))| {
            let exceeds = |tokens| Condition::AtLeast(place, tokens).and(!Condition::AtLeast(twin, tokens));
            if counted.contains(&i) {
                step.consumes([twin])
            } else {
                step.when(Condition::Any((1..=3).map(exceeds).collect()))
            }
        };
        variant(mixed.iter().enumerate().fold(step.clone(), take), !counted.is_empty())
    };
    [Vec::new()].into_iter().chain(subsets(&Vec::from_iter(0..mixed.len()))).map(choose).collect()
}
