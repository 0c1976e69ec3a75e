//! Sequence, loop and conditional nodes. Each runs its sections, such as a test and a body, in an
//! order of its own. A section is an activity by itself, and values from outside it are at hand.

use ahash::AHashMap;
use bauml_lang::workflow::NodeKind;
use roxmltree::{Node as XmlNode, NodeId as XmlId};

use super::nodes::holders;
use super::{BodyId, Builder, Spot};
use crate::import::xmi::model::metaclass;
use crate::import::xml::flag;

type Sections = AHashMap<XmlId, BodyId>;

impl<'a> Builder<'_, 'a> {
    /// Gives a structured node its body, and enters in `sections` where each node that it holds belongs.
    pub(super) fn open(&mut self, source: XmlNode<'a, 'a>, spot: Spot, sections: &mut Sections) -> BodyId {
        let (xmi, body) = (self.xmi, self.add_body(Some(spot)));
        if !matches!(metaclass(source), "SequenceNode" | "LoopNode" | "ConditionalNode") {
            return body;
        }
        self.bodies[body].has_sections = true;
        let mut section = |builder: &mut Self, role: &str, nodes: Vec<XmlNode>| {
            let section = builder.add_implied(body, spot, role, NodeKind::Action);
            let inside = builder.add_body(Some(section));
            sections.extend(nodes.iter().map(|node| (node.id(), inside)));
            (section, inside)
        };
        let (mut last, setup) = section(self, "setup", xmi.all(source, "setupPart"));
        self.node(last).starts = true;
        let end = self.add_implied(body, spot, "end", NodeKind::End);
        match metaclass(source) {
            "LoopNode" => {
                let (test, work) = (
                    section(self, "test", xmi.all(source, "test")).0,
                    section(self, "body", xmi.all(source, "bodyPart")).0,
                );
                let (first, second) = if flag(source, "isTestedFirst") == Some(true) {
                    (test, None)
                } else {
                    (work, Some(test))
                };
                let again = self.add_implied(body, spot, "repetition", NodeKind::Merge);
                let decision = self.add_implied(body, spot, "decision", NodeKind::Decision);
                self.link(last, again, false);
                self.link(again, first, false);
                self.link(test, decision, false);
                self.link(work, second.unwrap_or(again), false);
                self.link(decision, if second.is_some() { again } else { work }, true);
                last = decision;
            }
            "ConditionalNode" => {
                let clauses = xmi.all(source, "clause");
                for (position, &clause) in clauses.iter().enumerate() {
                    let (test, work) = (
                        section(self, "test", xmi.all(clause, "test")).0,
                        section(self, "body", xmi.all(clause, "body")).0,
                    );
                    self.link(last, test, position > 0);
                    last = self.add_implied(body, spot, "decision", NodeKind::Decision);
                    self.link(test, last, false);
                    self.link(last, work, true);
                    self.link(work, end, false);
                }
            }
            _ => {
                for step in xmi.all(source, "executableNode") {
                    let (next, _) = section(self, "step", vec![step]);
                    self.link(last, next, false);
                    last = next;
                }
            }
        }
        // If some test is sure to succeed, the last one does when the others have failed.
        if metaclass(source) != "ConditionalNode" || flag(source, "isAssured") != Some(true) {
            self.link(last, end, true);
        }
        self.place_unlisted(source, setup, sections);
        body
    }

    /// Sections list only actions. Any other node goes with a node that it leads to, or comes from.
    fn place_unlisted(&mut self, holder: XmlNode<'a, 'a>, setup: BodyId, sections: &mut Sections) {
        let is_held = |node: XmlNode<'a, 'a>| holders(node).next() == Some(holder);
        let mut neighbours: [AHashMap<XmlId, Vec<XmlId>>; 2] = Default::default();
        self.budget.spend(self.plan.wires.len() + self.plan.nodes.len());
        if self.budget.is_spent() {
            return;
        }
        for wire in &self.plan.wires {
            let [from, to] = [wire.from, wire.to].map(|end| self.survey.owner(end));
            if is_held(from) && is_held(to) {
                neighbours[0].entry(to.id()).or_default().push(from.id());
                neighbours[1].entry(from.id()).or_default().push(to.id());
            }
        }
        let held: Vec<_> = self.plan.nodes.iter().filter(|&&node| is_held(node)).map(XmlNode::id).collect();
        for neighbours in neighbours {
            let mut pending: Vec<_> =
                held.iter().filter_map(|node| Some((*node, *sections.get(node)?))).collect();
            while let Some((node, section)) = pending.pop() {
                for &next in neighbours.get(&node).into_iter().flatten() {
                    if !sections.contains_key(&next) {
                        sections.insert(next, section);
                        pending.push((next, section));
                    }
                }
            }
        }
        for node in held {
            sections.entry(node).or_insert(setup);
        }
    }
}
