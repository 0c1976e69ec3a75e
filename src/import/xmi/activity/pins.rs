//! Which of a node's edges go together: parameter sets, optional pins and guards. And how many tokens
//! each pin moves.

use ahash::AHashMap;
use bauml_lang::workflow::{EdgeId, Multiplicity, NodeKind, PinSet};
use roxmltree::Node as XmlNode;

use super::kinds::is_output;
use super::survey::called;
use super::{Body, Builder, Spot};
use crate::import::xmi::model::{Xmi, metaclass, value};
use crate::import::xml::{attribute, child, flag, tag};

/// A behaviour's inputs or outputs in order, and for each of its parameter sets those that it leaves out.
struct Parameters<'a> {
    all: Vec<XmlNode<'a, 'a>>,
    left_out: Vec<Vec<XmlNode<'a, 'a>>>,
}

/// The multiplicity of a pin or parameter. The error is a bound that is no number.
pub fn multiplicity(node: XmlNode) -> Result<Multiplicity, String> {
    let bound = |element, name| child(node, element).map(value).or(attribute(node, name).map(str::to_owned));
    let (lower, upper) = (bound("lowerValue", "lower"), bound("upperValue", "upper"));
    Multiplicity::parse(lower.as_deref(), upper.as_deref()).map_err(str::to_owned)
}

fn parameters<'a>(xmi: &Xmi<'a>, behaviour: XmlNode<'a, 'a>, outputs: bool) -> Parameters<'a> {
    let faces = |parameter: &XmlNode| match attribute(*parameter, "direction") {
        Some("inout") => true,
        direction => matches!(direction, Some("out" | "return")) == outputs,
    };
    let all: Vec<_> = xmi.all(behaviour, "ownedParameter").into_iter().filter(faces).collect();
    let sets = xmi.all(behaviour, "ownedParameterSet").into_iter().map(|set| xmi.all(set, "parameter"));
    let mut sets: Vec<_> = sets.filter(|set| !set.is_empty() && set.iter().all(faces)).collect();
    // An exception parameter is given in place of all the others.
    let (exceptions, regular): (Vec<_>, Vec<_>) =
        all.iter().partition(|&&parameter| outputs && flag(parameter, "isException") == Some(true));
    if sets.is_empty() && !exceptions.is_empty() {
        sets = [regular].into_iter().chain(exceptions.into_iter().map(|exception| vec![exception])).collect();
    }
    // A parameter that is in no set goes with all of them.
    let grouped: Vec<_> =
        all.iter().copied().filter(|parameter| sets.iter().any(|set| set.contains(parameter))).collect();
    let left_out = sets
        .iter()
        .map(|set| grouped.iter().copied().filter(|other| !set.contains(other)).collect())
        .collect();
    Parameters { all, left_out }
}

impl<'a> Builder<'_, 'a> {
    pub(super) fn group_pins(&mut self, spot: Spot) {
        let Some(source) = self.detail(spot).source else { return };
        self.count_tokens(spot, source);
        let edges = &self.bodies[spot.body].activity.edges;
        let (guarded, plain): (Vec<_>, Vec<_>) =
            self.detail(spot).outgoing.iter().map(|end| end.0).partition(|&edge| edges[edge].guarded);
        match self.node(spot).kind {
            NodeKind::Fork if !guarded.is_empty() => {
                self.node(spot).output_sets = vec![PinSet {
                    edges: [plain, guarded.clone()].concat(),
                    optional: guarded,
                    ..PinSet::default()
                }];
            }
            NodeKind::Action | NodeKind::Call(_) => {
                self.node(spot).input_sets = self.pin_sets(spot, source, false);
                self.node(spot).output_sets = self.pin_sets(spot, source, true);
                if guarded.len() > 1 && self.node(spot).output_sets.is_empty() {
                    self.note(
                        source,
                        format!("{} takes exactly one of its guarded edges", self.describe(spot)),
                    );
                    let choice =
                        |&edge| PinSet { edges: [&[edge], &plain[..]].concat(), ..PinSet::default() };
                    self.node(spot).output_sets = guarded.iter().map(choice).collect();
                }
            }
            _ => {}
        }
    }

    /// Gives each edge at a pin, or out of an input parameter, its multiplicity. An expansion node has
    /// none: it passes a whole collection on one side, and its elements on the other.
    fn count_tokens(&mut self, spot: Spot, source: XmlNode<'a, 'a>) {
        let is_input = matches!(self.node(spot).kind, NodeKind::Input { .. });
        let parameter = is_input.then(|| self.xmi.one(source, "parameter").unwrap_or(source));
        let detail = self.detail(spot);
        let outgoing = detail.outgoing.iter().map(|&(edge, pin)| (edge, pin.or(parameter), true));
        let ends: Vec<_> =
            detail.incoming.iter().map(|&(edge, pin)| (edge, pin, false)).chain(outgoing).collect();
        for (edge, pin, leaves) in ends {
            let Some(pin) = pin.filter(|&pin| metaclass(pin) != "ExpansionNode") else { continue };
            match multiplicity(pin) {
                Ok(count) => {
                    let edge = &mut self.bodies[spot.body].activity.edges[edge];
                    *(if leaves { &mut edge.gives } else { &mut edge.takes }) = Some(count);
                }
                Err(bound) => self.unmodelled(pin, format!("the bound `{bound}` of a multiplicity")),
            }
        }
    }

    /// A join passes on every object that comes to it, not just one. That matters where it leads to a pin
    /// that takes several.
    pub(super) fn count_joined_objects(&mut self) {
        let mut objects = AHashMap::<_, u32>::new();
        for wire in self.plan.wires.iter().filter(|wire| metaclass(wire.edge) == "ObjectFlow") {
            self.spots
                .get(&wire.to.id())
                .into_iter()
                .for_each(|&spot| *objects.entry(spot).or_default() += 1);
        }
        for (spot, count) in objects.into_iter().filter(|&(_, count)| count > 1) {
            let Body { activity, details, .. } = &mut self.bodies[spot.body];
            let is_join = matches!(activity.nodes[spot.node].kind, NodeKind::Join);
            for &(edge, _) in details[spot.node].outgoing.iter().filter(|_| is_join) {
                let edge = &mut activity.edges[edge];
                if edge.takes.is_some_and(|pin| pin.most > 1) {
                    edge.gives = Some(Multiplicity { least: count, most: count });
                }
            }
        }
    }

    /// An action's input or output sets, or none if it simply needs or marks every edge.
    fn pin_sets(&mut self, spot: Spot, action: XmlNode<'a, 'a>, outputs: bool) -> Vec<PinSet> {
        let ends = if outputs { &self.detail(spot).outgoing } else { &self.detail(spot).incoming }.clone();
        let is_optional = |pin| multiplicity(pin).is_ok_and(|pin| pin.least == 0);
        let mut optional: Vec<EdgeId> =
            ends.iter().filter(|(_, pin)| pin.is_some_and(is_optional)).map(|&(edge, _)| edge).collect();
        optional.sort_unstable();
        let set = |edges: Vec<EdgeId>| {
            let optional =
                edges.iter().copied().filter(|edge| optional.binary_search(edge).is_ok()).collect();
            PinSet { edges, optional, ..PinSet::default() }
        };
        let Some(Parameters { all, left_out }) = called(self.xmi, action)
            .map(|callee| parameters(self.xmi, callee, outputs))
            .filter(|found| !found.left_out.is_empty())
        else {
            return Vec::from_iter(
                (!optional.is_empty()).then(|| set(ends.iter().map(|end| end.0).collect())),
            );
        };
        // Pins match parameters by position.
        let is_argument =
            |pin: &XmlNode| super::kinds::is_pin(*pin) && is_output(*pin) == outputs && tag(*pin) != "target";
        let pairs: Vec<_> = action.children().filter(is_argument).zip(all).collect();
        let without = |left_out: &Vec<XmlNode>| {
            let is_left_out = |pin| {
                pairs
                    .iter()
                    .any(|(argument, parameter)| Some(*argument) == pin && left_out.contains(parameter))
            };
            set(ends.iter().filter(|end| !is_left_out(end.1)).map(|end| end.0).collect())
        };
        left_out.iter().map(without).collect()
    }

    /// The activity's own parameter sets.
    pub(super) fn group_parameters(&mut self) {
        for outputs in [false, true] {
            let body = &self.bodies[0];
            let nodes_without = |left_out: &Vec<XmlNode>| {
                let belongs = |&node: &usize| {
                    let faces = match body.activity.nodes[node].kind {
                        NodeKind::Input { .. } => !outputs,
                        NodeKind::Output { .. } => outputs,
                        _ => false,
                    };
                    let parameter =
                        body.details[node].source.and_then(|source| self.xmi.one(source, "parameter"));
                    faces && !parameter.is_some_and(|parameter| left_out.contains(&parameter))
                };
                (0..body.details.len()).filter(belongs).collect()
            };
            let sets =
                parameters(self.xmi, self.plan.title, outputs).left_out.iter().map(nodes_without).collect();
            let activity = &mut self.bodies[0].activity;
            *(if outputs { &mut activity.output_sets } else { &mut activity.input_sets }) = sets;
        }
    }
}
