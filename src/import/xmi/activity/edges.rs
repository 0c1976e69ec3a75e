//! Adding a plan's edges. One that crosses the border of a structured node is cut there, as if at a pin.

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::{Element, ElementKind, Guard, Multiplicity, NodeKind};
use roxmltree::{Node as XmlNode, NodeId as XmlId};

use super::kinds::is_output;
use super::nodes::holders;
use super::pins::multiplicity;
use super::survey::Wire;
use super::{BodyId, Builder, Spot, guards};
use crate::import::xmi::model::{metaclass, value};
use crate::import::xml::{self, child};

/// Where an edge meets a node.
#[derive(Clone, Copy)]
struct End<'a> {
    spot: Spot,
    pin: Option<XmlNode<'a, 'a>>,
}

/// The part of an edge that lies in one body.
struct Leg<'a> {
    edge: XmlNode<'a, 'a>,
    from: End<'a>,
    to: End<'a>,
}

/// The node that stands for a pin, by the pin and whether edges leave it.
type PinNodes = AHashMap<(XmlId, bool), Spot>;

const MAX_WEIGHT: usize = 10_000;
const INPUT: NodeKind = NodeKind::Input { optional: false };
const OUTPUT: NodeKind = NodeKind::Output { optional: false };

impl<'a> Builder<'_, 'a> {
    pub(super) fn add_edges(&mut self) {
        let mut arrivals: AHashMap<XmlId, usize> = AHashMap::new();
        self.plan.wires.iter().for_each(|wire| *arrivals.entry(wire.to.id()).or_default() += 1);
        let (mut legs, mut inner_pins, mut with_input) = (Vec::new(), PinNodes::new(), AHashSet::new());
        for &wire in &self.plan.wires {
            if self.budget.is_spent() {
                return;
            }
            if self.xmi.one(wire.to, "decisionInputFlow") == Some(wire.edge) && arrivals[&wire.to.id()] > 1 {
                with_input.insert(wire.to.id());
            } else if let Some((from, to)) =
                self.end(wire, true, &mut inner_pins).zip(self.end(wire, false, &mut inner_pins))
            {
                self.route(wire.edge, from, to, &mut legs);
            }
        }
        legs.retain(|leg| !self.bodies[leg.from.spot.body].has_sections);
        let mut uses: AHashMap<_, usize> = AHashMap::new();
        for (pin, leaves) in legs.iter().flat_map(|leg| [(leg.from.pin, true), (leg.to.pin, false)]) {
            pin.into_iter().for_each(|pin| *uses.entry((pin.id(), leaves)).or_default() += 1);
        }
        let (regions, mut shared) = (self.interrupted_regions(), PinNodes::new());
        for Leg { edge, from, to } in legs {
            let mut through = |end: End<'a>, leaves| match end.pin.filter(|pin| uses[&(pin.id(), leaves)] > 1)
            {
                Some(pin) => End { spot: self.shared_pin(end.spot, pin, leaves, &mut shared), pin: None },
                None => end,
            };
            let (from, to) = (through(from, true), through(to, false));
            let to = self.weighted(edge, to);
            self.add_leg(&Leg { edge, from, to }, &with_input, regions.get(&edge.id()).copied());
        }
        let connected: AHashSet<_> =
            self.plan.wires.iter().flat_map(|wire| [wire.from.id(), wire.to.id()]).collect();
        for &pin in self.plan.pins.iter().filter(|pin| !connected.contains(&pin.id())) {
            let is_filled = matches!(metaclass(pin), "ValuePin" | "ActionInputPin");
            if let Some(&owner) = self.spots.get(&self.survey.owner(pin).id()).filter(|_| !is_filled) {
                self.warn(pin, format!("a pin of {} has no edge, and is dropped", self.describe(owner)));
            }
        }
    }

    /// The source or target of a wire. Seen from inside, a structured node's pin is a parameter.
    fn end(&mut self, wire: Wire<'a>, is_source: bool, inner_pins: &mut PinNodes) -> Option<End<'a>> {
        let (end, other) = if is_source { (wire.from, wire.to) } else { (wire.to, wire.from) };
        let owner = self.survey.owner(end);
        let (spot, other) = (*self.spots.get(&owner.id())?, self.survey.owner(other));
        let passes_through = other == owner && wire.from != owner && !is_output(wire.from);
        let is_inner = passes_through || holders(other).any(|holder| holder == owner);
        let Some(inside) = self.detail(spot).inside.filter(|_| is_inner) else {
            return Some(End { spot, pin: (end != owner).then_some(end) });
        };
        let key = (if end == owner { wire.edge.id() } else { end.id() }, is_source);
        let parameter = || {
            self.add_node(
                inside,
                self.xmi.xml.element(end, ElementKind::Pin),
                if is_source { INPUT } else { OUTPUT },
            )
        };
        Some(End { spot: *inner_pins.entry(key).or_insert_with(parameter), pin: None })
    }

    /// Cuts an edge at each border that it crosses, moving its ends outwards until both are in one body. The
    /// end in the later body moves first, since that body cannot hold the other.
    fn route(&mut self, edge: XmlNode<'a, 'a>, mut from: End<'a>, mut to: End<'a>, legs: &mut Vec<Leg<'a>>) {
        while from.spot.body != to.spot.body {
            let leaves = from.spot.body > to.spot.body;
            let end = if leaves { &mut from } else { &mut to };
            let Some(owner) = self.bodies[end.spot.body].owner else { return };
            let (role, kind) = if leaves { ("output", OUTPUT) } else { ("input", INPUT) };
            let border = End { spot: self.add_implied(end.spot.body, owner, role, kind), pin: None };
            legs.push(if leaves {
                Leg { edge, from: *end, to: border }
            } else {
                Leg { edge, from: border, to: *end }
            });
            if self.detail(owner).source.is_some() && !self.bodies[end.spot.body].has_sections {
                self.cross(edge, end.spot, owner, leaves);
            }
            *end = End { spot: owner, pin: None };
        }
        legs.push(Leg { edge, from, to });
    }

    /// Reports an edge that crosses the border of a structured node. It is read as if it had a pin there.
    /// That is wrong if it is one of several alternative ways in or out, since a pin takes part in every run,
    /// so such an edge is not modelled.
    fn cross(&mut self, edge: XmlNode, inner: Spot, owner: Spot, leaves: bool) {
        let is_alternative =
            if leaves { self.chooses(inner.body) } else { matches!(self.node(inner).kind, NodeKind::Merge) };
        if is_alternative {
            self.unmodelled(
                edge,
                format!("one of several ways across the border of {}", self.describe(owner)),
            );
        } else {
            self.note(
                edge,
                format!(
                    "an edge across the border of {} is read as if it had a pin there",
                    self.describe(owner)
                ),
            );
        }
    }

    fn chooses(&mut self, body: BodyId) -> bool {
        let nodes = &self.bodies[body].activity.nodes;
        self.budget.spend(nodes.len() / 8);
        nodes.iter().any(|node| matches!(node.kind, NodeKind::Decision))
    }

    /// Edges into one pin merge there, and edges out of one compete for its token.
    fn shared_pin(&mut self, owner: Spot, pin: XmlNode<'a, 'a>, leaves: bool, shared: &mut PinNodes) -> Spot {
        *shared.entry((pin.id(), leaves)).or_insert_with(|| {
            let kind = if leaves { NodeKind::Buffer } else { NodeKind::Merge };
            let spot = self.add_node(owner.body, self.xmi.xml.element(pin, ElementKind::Pin), kind);
            self.node(spot).region = self.node(owner).region;
            let edge = if leaves { self.link(owner, spot, false) } else { self.link(spot, owner, false) };
            let detail = &mut self.bodies[owner.body].details[owner.node];
            if leaves { &mut detail.outgoing } else { &mut detail.incoming }.push((edge, Some(pin)));
            spot
        })
    }

    /// The number of the region that each interrupting edge leaves.
    fn interrupted_regions(&self) -> AHashMap<XmlId, usize> {
        let numbers: AHashMap<_, _> = self.plan.groups.iter().map(XmlNode::id).zip(0..).collect();
        let listed = self.plan.groups.iter().zip(0..).flat_map(|(&group, number)| {
            self.xmi.all(group, "interruptingEdge").into_iter().map(move |edge| (edge.id(), number))
        });
        let naming = self.plan.wires.iter().filter_map(|wire| {
            Some((wire.edge.id(), *numbers.get(&self.xmi.one(wire.edge, "interrupts")?.id())?))
        });
        listed.chain(naming).collect()
    }

    fn add_leg(&mut self, leg: &Leg<'a>, with_input: &AHashSet<XmlId>, interrupts: Option<usize>) {
        let Leg { edge, from, to } = *leg;
        let guard = child(edge, "guard").map(value).filter(|guard| !guard.is_empty());
        let source = self.detail(from.spot).source;
        let decides = matches!(self.node(from.spot).kind, NodeKind::Decision);
        let has_input = source.is_some_and(|node| {
            with_input.contains(&node.id()) || self.xmi.one(node, "decisionInput").is_some()
        });
        let guard = guard.filter(|guard| has_input || !guard.eq_ignore_ascii_case("true"));
        let guarded = guard.is_some() || has_input || (decides && !xml::name(edge).is_empty());
        // A decision with an input compares that with its guards, and bauml does not follow it.
        let condition =
            child(edge, "guard").filter(|_| guard.is_some() && !has_input).map_or(Guard::Free, guards::read);
        let kind = ElementKind::Flow { from: self.element(from.spot), to: self.element(to.spot) };
        let mut element = self.xmi.xml.element(edge, kind);
        element.name = guard.map_or(element.name, |guard| xml::tidy(&guard));
        let element = self.draw(from.spot.body, Element { noun: "edge", ..element });
        let interrupts =
            interrupts.or(self.node(from.spot).region.filter(|_| metaclass(edge) == "InterruptFlow"));
        let body = &mut self.bodies[from.spot.body];
        let id = body.activity.add_edge(element, from.spot.node, to.spot.node);
        (body.activity.edges[id].guarded, body.activity.edges[id].interrupts) = (guarded, interrupts);
        body.details[from.spot.node].outgoing.push((id, from.pin));
        body.details[to.spot.node].incoming.push((id, to.pin));
        if guarded || decides {
            self.guards.push((from.spot, id, condition));
        }
    }

    /// Puts a buffer and a join before the end of a weighted edge, so that its tokens cross together.
    fn weighted(&mut self, edge: XmlNode<'a, 'a>, to: End<'a>) -> End<'a> {
        // Tools write no value for the usual weight of one, and some authors put a probability there.
        let weight = child(edge, "weight").map(value).unwrap_or_default();
        if weight.is_empty() || weight.parse().is_ok_and(|weight: f64| (0.0..=1.0).contains(&weight)) {
            return to;
        }
        let Some(count) = weight.parse::<usize>().ok().filter(|&count| count <= MAX_WEIGHT) else {
            self.unmodelled(edge, format!("an edge of weight {weight}"));
            return to;
        };
        self.budget.spend(count * 8);
        let buffer = self.add_implied(to.spot.body, to.spot, "waiting tokens", NodeKind::Buffer);
        let join = self.add_implied(to.spot.body, to.spot, &format!("{count} tokens"), NodeKind::Join);
        let (first, onwards) = (self.link(buffer, join, false), self.link(join, to.spot, false));
        let body = &mut self.bodies[to.spot.body];
        body.activity.edges[first].takes = Some(Multiplicity::ONE);
        if to.pin.is_some_and(|pin| multiplicity(pin).is_ok_and(|pin| pin.most > 1)) {
            body.activity.edges[onwards].gives =
                Some(Multiplicity { least: count as u32, most: count as u32 });
        }
        body.activity.edges.extend(vec![body.activity.edges[first].clone(); count - 1]);
        body.details[to.spot.node].incoming.push((onwards, to.pin));
        End { spot: buffer, pin: None }
    }
}
