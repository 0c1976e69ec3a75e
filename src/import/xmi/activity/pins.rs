//! Which of a node's edges go together: parameter sets, optional pins and guards.

use bauml_lang::workflow::{EdgeId, NodeKind, PinSet};
use roxmltree::Node as XmlNode;

use super::kinds::is_output;
use super::survey::called;
use super::{Builder, Spot};
use crate::import::xmi::model::{Xmi, lower_bound};
use crate::import::xml::{attribute, tag};

/// A behaviour's inputs or outputs in order, and for each of its parameter sets those that it leaves out.
struct Parameters<'a> {
    all: Vec<XmlNode<'a, 'a>>,
    left_out: Vec<Vec<XmlNode<'a, 'a>>>,
}

fn parameters<'a>(xmi: &Xmi<'a>, behaviour: XmlNode<'a, 'a>, outputs: bool) -> Parameters<'a> {
    let faces = |parameter: &XmlNode| match attribute(*parameter, "direction") {
        Some("inout") => true,
        direction => matches!(direction, Some("out" | "return")) == outputs,
    };
    let all: Vec<_> = xmi.all(behaviour, "ownedParameter").into_iter().filter(faces).collect();
    let sets = xmi.all(behaviour, "ownedParameterSet").into_iter().map(|set| xmi.all(set, "parameter"));
    let sets: Vec<_> = sets.filter(|set| !set.is_empty() && set.iter().all(faces)).collect();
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

    /// An action's input or output sets, or none if it simply needs or marks every edge.
    fn pin_sets(&mut self, spot: Spot, action: XmlNode<'a, 'a>, outputs: bool) -> Vec<PinSet> {
        let ends = if outputs { &self.detail(spot).outgoing } else { &self.detail(spot).incoming }.clone();
        let mut optional: Vec<EdgeId> = Vec::new();
        for &(edge, pin) in &ends {
            match pin.zip(pin.and_then(lower_bound)) {
                Some((_, 0)) => optional.push(edge),
                Some((pin, lower @ 2..)) => {
                    self.note(pin, format!("the {lower} values at this pin are one token"))
                }
                _ => {}
            }
        }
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
            let is_left_out =
                |pin| pairs.iter().any(|(own, parameter)| Some(*own) == pin && left_out.contains(parameter));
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
