//! The `upperBound` of an object node: how many tokens it can hold. Further ones wait before it.
//!
//! The net does not enforce it. Where tokens pass one by one that changes nothing, since each gets its turn.
//! It matters where more must pass together than the node holds, which is found here, and where a node keeps
//! its tokens, which the translation watches by the node's `capacity`.

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::{ElementKind, Multiplicity, NodeKind};
use indexmap::IndexSet;
use petgraph::unionfind::UnionFind;
use roxmltree::Node as XmlNode;

use super::Builder;
use super::kinds::{is_pin, node_kind};
use super::pins::multiplicity;
use crate::import::xmi::model::value;
use crate::import::xml::{attribute, child};

/// How many tokens move together on a flow: a set of edges that meet at anything but an action.
#[derive(Clone, Copy, Default)]
struct Batches {
    /// How many pins and parameters feed the flow, and the most that one of them gives at once.
    givers: u32,
    most_given: u32,
    /// The greatest lower and upper bound of its input pins.
    most_needed: u32,
    most_accepted: u32,
    greatest_weight: u32,
}

/// `None` if there is no limit. Tools write 0 for a bound that is not set, and an expression may be as low as 1.
pub fn upper_bound(node: XmlNode) -> Option<u32> {
    let text = child(node, "upperBound").map(value).or(attribute(node, "upperBound").map(str::to_owned))?;
    if matches!(text.trim(), "" | "0") {
        return None;
    }
    let most = Multiplicity::parse(None, Some(&text)).map(|bounds| bounds.most);
    Some(most.unwrap_or_else(|text| text.parse().unwrap_or(1)))
        .filter(|&most| most != Multiplicity::UNLIMITED)
}

impl<'a> Builder<'_, 'a> {
    /// Names each bound that is too low for the tokens which should pass its node together.
    pub(super) fn report_low_bounds(&mut self) {
        let (xmi, wires) = (self.xmi, &self.plan.wires);
        let passes_on = |&end: &XmlNode| is_pin(end) || !matches!(node_kind(end), Some(NodeKind::Action));
        let ends: IndexSet<_> =
            wires.iter().flat_map(|wire| [wire.from, wire.to]).filter(passes_on).collect();
        let mut flows = UnionFind::new(ends.len());
        for wire in wires {
            ends.get_index_of(&wire.from)
                .zip(ends.get_index_of(&wire.to))
                .map(|(from, to)| flows.union(from, to));
        }
        let flows = flows.into_labeling();
        let entered: AHashSet<_> = wires.iter().map(|wire| wire.to).collect();
        let counts =
            |end| multiplicity(xmi.one(end, "parameter").unwrap_or(end)).unwrap_or(Multiplicity::ONE);
        let mut all = AHashMap::<_, Batches>::new();
        for wire in wires {
            let weight = child(wire.edge, "weight").and_then(|weight| value(weight).parse().ok());
            if let Some((weight, end)) =
                weight.zip(ends.get_index_of(&wire.from).or(ends.get_index_of(&wire.to)))
            {
                let batches = all.entry(flows[end]).or_default();
                batches.greatest_weight = batches.greatest_weight.max(weight);
            }
        }
        for (&end, &flow) in ends.iter().zip(&flows) {
            let (batches, Multiplicity { least, most }) = (all.entry(flow).or_default(), counts(end));
            if !entered.contains(&end) {
                batches.givers += 1;
                batches.most_given = batches.most_given.max(most.min(upper_bound(end).unwrap_or(most)));
            } else if is_pin(end) {
                batches.most_needed = batches.most_needed.max(least);
                batches.most_accepted = batches.most_accepted.max(most);
            }
        }
        for (&end, flow) in ends.iter().zip(&flows) {
            let Some(bound) = upper_bound(end) else { continue };
            let (batches, Multiplicity { least, most }) = (all[flow], counts(end));
            let needed = batches.most_needed.max(batches.greatest_weight);
            let together = if !entered.contains(&end) {
                // Several givers can make up a batch between them.
                least.max(needed.div_ceil(batches.givers))
            } else if is_pin(end) {
                least.max(batches.greatest_weight).max(most.min(batches.most_given))
            } else {
                needed.max(batches.most_accepted.min(batches.most_given))
            };
            if together > bound {
                let holder = xmi.xml.element(end, ElementKind::Pin);
                self.unmodelled(end, format!("the `upperBound` of `{}`", holder.title()));
            }
        }
    }
}
