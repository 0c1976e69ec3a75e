//! Where an activity's tokens wait, and which of them each edge offers.
//!
//! Under UML's traverse-to-completion semantics, a token does not rest at a control node. It stays at its
//! source and is *offered* along every path of such nodes, until a node at the end of one takes it.

use std::rc::Rc;

use ahash::AHashSet;
use bauml_lang::workflow::{
    Activity, Dialect, EdgeId, ElementId, NodeId, NodeKind, Place, PlaceId, Transition,
};

use super::counts::Counts;
use super::rules::{Edges, Motion, Rule, rule};
use super::{Builder, Detail, adjacency};
use crate::net::graph::Graph;
use crate::net::{Semantics, Stop};

/// Above this many combinations of offers, a node gathers each edge's offers on a place first.
const FEW: usize = 64;
/// How many steps of walking the graph count as one unit of the size limit, which thereby bounds time too.
const STEPS_PER_UNIT: usize = 8;

/// Tokens that can cross an edge together.
#[derive(Clone, Default)]
pub struct Offer {
    pub places: Vec<PlaceId>,
    /// Whether they are on offer along another edge too.
    contested: bool,
}

pub struct Wiring<'a> {
    pub activity: &'a Activity,
    pub offset: ElementId,
    pub incoming: Vec<Vec<EdgeId>>,
    pub outgoing: Vec<Vec<EdgeId>>,
    pub rules: Vec<Rule>,
    pub counts: Counts<'a>,
    /// The place of each node that holds tokens.
    pub held: Vec<Option<PlaceId>>,
    /// Where a token that is put on each edge waits. An edge that only passes offers on has no place.
    pub landing: Vec<Option<PlaceId>>,
    joined: Vec<Option<Rc<[Offer]>>>,
}

impl<'a> Wiring<'a> {
    pub fn new(builder: &mut Builder, activity: &'a Activity, offset: ElementId) -> Self {
        let [incoming, outgoing] = adjacency(activity);
        let usual = if activity.dialect == Dialect::Xmi { Semantics::Uml } else { Semantics::Token };
        let semantics = builder.semantics.unwrap_or(usual);
        let guarded = |edges: &[EdgeId]| edges.iter().any(|&edge| activity.edges[edge].guarded);
        let nodes = activity.nodes.iter().zip(&outgoing);
        let rules = nodes.map(|(node, edges)| rule(&node.kind, guarded(edges), semantics)).collect();
        let (held, landing, joined) = Default::default();
        let counts = Counts::new(activity);
        let mut wiring = Self { activity, offset, incoming, outgoing, rules, counts, held, landing, joined };
        wiring.keep_steps();
        wiring.held = (0..activity.nodes.len()).map(|id| Some(builder.place(wiring.holder(id)?))).collect();
        wiring.landing = (0..activity.edges.len())
            .map(|id| {
                let edge = &activity.edges[id];
                let place_of_edge = || {
                    (!wiring.passes_offers(id)).then(|| builder.place(Place::control(offset + edge.element)))
                };
                wiring.held[edge.to].or_else(place_of_edge)
            })
            .collect();
        for (id, edge) in activity.edges.iter().enumerate().filter(|&(id, _)| wiring.counts.may_pile_up(id)) {
            for place in wiring.landing[id].into_iter().chain(wiring.held[edge.from]) {
                builder.subject.net.places[place].must_be_safe = false;
            }
        }
        wiring.joined = vec![None; activity.nodes.len()];
        wiring
    }

    /// Offers cannot cross a node that does more than route them, so each such node gets a step of its own.
    fn keep_steps(&mut self) {
        let Activity { nodes, edges, .. } = self.activity;
        let optional = nodes.iter().flat_map(|node| &node.input_sets).flat_map(|set| &set.optional);
        let interrupting = edges.iter().filter(|edge| edge.interrupts.is_some());
        let mut stepping: Vec<NodeId> =
            optional.map(|&edge| &edges[edge]).chain(interrupting).map(|edge| edge.from).collect();
        let counted = edges.iter().enumerate().filter(|&(id, _)| self.counts.taken(id).is_some());
        stepping.extend(counted.flat_map(|(_, edge)| [edge.from, edge.to]));
        let giving_several = edges.iter().enumerate().filter(|&(id, _)| self.counts.given(id) != (1..=1));
        stepping.extend(giving_several.map(|(_, edge)| edge.from));
        let mut graph = Graph::default();
        for (id, node) in nodes.iter().enumerate() {
            let out = &self.outgoing[id];
            let plain = node.input_sets.is_empty() && node.output_sets.is_empty() && node.accesses.is_empty();
            if !plain || node.starts || (self.rules[id].gives == Edges::All && out.len() != 1) {
                stepping.push(id);
            }
            graph.set_edges(id, &out.iter().map(|&edge| (edges[edge].to as u32, 0)).collect::<Vec<_>>());
        }
        // A join on a cycle of crossed nodes would wait for its own offer, so it gets a step too.
        let circle = graph.components(|node| self.rules[node].motion == Motion::Crossed);
        let circling = edges.iter().filter(|edge| circle[edge.from] == circle[edge.to]).map(|edge| edge.to);
        stepping.extend(circling.filter(|&node| self.rules[node].takes == Edges::All));
        for node in stepping {
            if self.rules[node].motion == Motion::Crossed {
                self.rules[node].motion = Motion::Steps;
            }
        }
    }

    fn holder(&self, id: NodeId) -> Option<Place> {
        let node = &self.activity.nodes[id];
        let (control, is_wbm) =
            (Place::control(self.offset + node.element), self.activity.dialect == Dialect::Wbm);
        match node.kind {
            // UML's initial node offers one token on all its edges. Any other start marks each edge.
            NodeKind::Start if self.outgoing[id].len() < 2 || self.activity.dialect != Dialect::Xmi => None,
            NodeKind::Input { .. } => Some(Place { must_drain: is_wbm, ..control }),
            NodeKind::Output { .. } => Some(Place { must_drain: false, must_be_safe: is_wbm, ..control }),
            NodeKind::Store => Some(Place::store(self.offset + node.element)),
            _ => (self.rules[id].motion == Motion::Holds).then_some(control),
        }
    }

    /// Whether the edge only passes offers on, so that tokens stay before it until a later node takes them.
    pub fn passes_offers(&self, id: EdgeId) -> bool {
        let edge = &self.activity.edges[id];
        let commits = edge.guarded || edge.interrupts.is_some();
        self.rules[edge.from].motion == Motion::Crossed || (self.held[edge.from].is_some() && !commits)
    }

    /// The alternative offers along an edge, found by walking back over merges and decisions.
    pub fn offers(&mut self, builder: &mut Builder, edge: EdgeId) -> Result<Vec<Offer>, Stop> {
        let (mut offers, mut seen, mut pending) = (Vec::new(), AHashSet::new(), vec![(edge, false)]);
        while let Some((edge, contested)) = pending.pop() {
            let from = self.activity.edges[edge].from;
            if !self.passes_offers(edge) {
                offers.extend(self.landing[edge].map(|place| Offer { places: vec![place], contested }));
                continue;
            }
            let contested = contested || self.outgoing[from].len() > 1;
            if !seen.insert(from) {
            } else if let Some(place) = self.held[from] {
                offers.push(Offer { places: vec![place], contested });
            } else if self.rules[from].takes == Edges::All {
                let joined = crate::runtime::stack::deep(|| self.join(builder, from))?;
                builder
                    .grow(joined.iter().map(|offer| offer.places.len()).sum::<usize>() / STEPS_PER_UNIT)?;
                offers.extend(
                    joined
                        .iter()
                        .map(|offer| Offer { contested: contested || offer.contested, ..offer.clone() }),
                );
            } else {
                pending.extend(self.incoming[from].iter().rev().map(|&edge| (edge, contested)));
            }
        }
        builder.grow(seen.len() / STEPS_PER_UNIT)?;
        Ok(offers)
    }

    fn join(&mut self, builder: &mut Builder, node: NodeId) -> Result<Rc<[Offer]>, Stop> {
        if self.joined[node].is_none() {
            let edges = self.incoming[node].clone();
            let offers = if edges.is_empty() { Vec::new() } else { self.together(builder, node, &edges)? };
            self.joined[node] = Some(offers.into());
        }
        Ok(self.joined[node].clone().unwrap_or_default())
    }

    /// Each way to pick an offer on every one of these edges into `node`.
    pub fn together(
        &mut self,
        builder: &mut Builder,
        node: NodeId,
        edges: &[EdgeId],
    ) -> Result<Vec<Offer>, Stop> {
        let mut each = edges.iter().map(|&edge| self.offers(builder, edge)).collect::<Result<Vec<_>, _>>()?;
        let count = |each: &[Vec<Offer>]| {
            each.iter().fold(1usize, |product, offers| product.saturating_mul(offers.len()))
        };
        let node = &self.activity.nodes[node];
        let may_gather =
            builder.detail == Detail::Soundness && node.input_sets.is_empty() && node.region.is_none();
        if edges.len() > 1 && count(&each) > FEW && may_gather {
            for (offers, &edge) in each.iter_mut().zip(edges) {
                gather(builder, offers, self.offset + self.activity.edges[edge].element)?;
            }
        }
        let widest = |offers: &Vec<Offer>| offers.iter().map(|offer| offer.places.len()).max().unwrap_or(0);
        builder.grow(count(&each).saturating_mul(each.iter().map(widest).sum()))?;
        let combination = |mut number: usize| {
            let mut whole = Offer::default();
            for offers in &each {
                let part = &offers[number % offers.len()];
                whole.places.extend(&part.places);
                whole.contested |= part.contested;
                number /= offers.len();
            }
            whole
        };
        Ok((0..count(&each)).map(combination).collect())
    }
}

/// Replaces the offers whose tokens have nowhere else to go by one place on the edge. Moving those tokens
/// there early loses no behaviour, and leaves fewer combinations.
fn gather(builder: &mut Builder, offers: &mut Vec<Offer>, edge: ElementId) -> Result<(), Stop> {
    let places = &builder.subject.net.places;
    let is_bound =
        |offer: &Offer| !offer.contested && offer.places.iter().all(|&place| places[place].must_drain);
    let (bound, free): (Vec<_>, Vec<_>) = offers.iter().cloned().partition(is_bound);
    if bound.len() > 1 {
        let place = builder.place(Place { must_be_safe: false, ..Place::control(edge) });
        for offer in bound {
            builder.add(Transition::default().consumes(offer.places).produces([place]))?;
        }
        *offers = free;
        offers.push(Offer { places: vec![place], contested: false });
    }
    Ok(())
}
