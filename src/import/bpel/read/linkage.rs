//! Declaring links, and reading an activity's sources, targets and join condition.

use ahash::AHashMap;
use bauml_lang::workflow::{Affects, Condition, Element, ElementKind};
use roxmltree::Node;

use super::{Reader, expression, inherited};
use crate::import::bpel::links::{self, Usage};
use crate::import::bpel::process::{Guard, Link, LinkId, Linkage};
use crate::import::bpel::xpath;
use crate::import::xml::{self, child, children};

impl<'a> Reader<'_, 'a> {
    /// Makes a flow's links visible, until `flows` is popped.
    pub(super) fn declare_links(&mut self, flow: Node<'a, 'a>) -> Vec<LinkId> {
        let (mut names, first) = (AHashMap::new(), self.process.links.len());
        for declaration in children(flow, "links").flat_map(|list| children(list, "link")) {
            let name = xml::attribute(declaration, "name").unwrap_or_default().trim();
            if names.contains_key(name) {
                self.refuse(
                    declaration,
                    format!("the link `{name}` is declared twice in one flow (rule SA00064)"),
                );
                continue;
            }
            names.insert(name, self.process.links.len());
            let variable = self.new_variable(declaration, "", true);
            // `draw_links` makes it a flow, once its ends are drawn.
            let element = self.draw(declaration, ElementKind::Pin);
            self.process.links.push(Link { variable, element });
            self.usages.push(Usage { declaration, sources: Vec::new(), targets: Vec::new() });
        }
        self.flows.push(names);
        (first..self.process.links.len()).collect()
    }

    pub(super) fn draw_links(&mut self) {
        let ends = links::ends(&self.process);
        let process = &mut self.process;
        for (link, (from, to)) in
            process.links.iter().zip(ends).filter_map(|(link, ends)| Some((link, ends?)))
        {
            let element: &mut Element = &mut process.diagram[link.element];
            element.kind =
                ElementKind::Flow { from: process.activities[from].exit, to: process.activities[to].element };
            element.noun = "link";
        }
    }

    /// The link that a `source` or `target` names.
    fn link(&mut self, end: Node) -> Option<LinkId> {
        let name = xml::attribute(end, "linkName").unwrap_or_default().trim();
        let link = self.flows.iter().rev().find_map(|links| links.get(name)).copied();
        if link.is_none() {
            self.refuse(
                end,
                format!("the link `{name}` is not declared in an enclosing flow (rule SA00065)"),
            );
        }
        link
    }

    pub(super) fn linkage(&mut self, node: Node<'a, 'a>) -> Linkage {
        let ends = |list, end| children(node, list).chain([node]).flat_map(move |list| children(list, end));
        let mut linkage =
            Linkage { suppresses_join_failure: inherited(node, "suppressJoinFailure"), ..Linkage::default() };
        for source in ends("sources", "source") {
            let Some(link) = self.link(source) else { continue };
            let is_conditional = expression(source, "transitionCondition").is_some();
            let guard = if is_conditional {
                self.guard(source, "transitionCondition")
            } else {
                Guard::constant(true)
            };
            linkage.sources.push((link, guard));
            self.usages[link].sources.push(source);
            self.sourced.push(link);
        }
        let mut incoming = AHashMap::new();
        for target in ends("targets", "target") {
            let Some(link) = self.link(target) else { continue };
            linkage.targets.push(link);
            self.usages[link].targets.push(target);
            incoming.insert(xml::attribute(target, "linkName").unwrap_or_default().trim(), link);
        }
        let written = child(node, "targets").and_then(|targets| expression(targets, "joinCondition"));
        linkage.join = match written.or_else(|| expression(node, "joinCondition")) {
            Some(text) if text.trim().is_empty() => None,
            Some(text) if !incoming.is_empty() => {
                let condition = xpath::join_condition(&text, &|name| incoming.get(name).copied());
                if condition.is_none() {
                    let what = "a join condition that is not a Boolean formula over its incoming links";
                    self.unmodelled(node, what.to_owned(), Affects::Everything);
                }
                condition
            }
            _ => Some(Condition::Any(linkage.targets.iter().map(|&link| Condition::marked(link)).collect())),
        };
        linkage
    }
}
