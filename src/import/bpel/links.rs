//! The standard's static rules for links, SA00064 to SA00072.

use ahash::AHashMap;
use bauml_lang::source::Diagnostic;
use roxmltree::Node;

use super::order::{Order, end, start};
use super::process::{ActivityId, Process};
use crate::import::xml::{self, Xml, tag};

/// A link's declaration, and the `source` and `target` elements that name it.
pub struct Usage<'a> {
    pub declaration: Node<'a, 'a>,
    pub sources: Vec<Node<'a, 'a>>,
    pub targets: Vec<Node<'a, 'a>>,
}

/// The source and the target of each link that has both.
pub fn ends(process: &Process) -> Vec<Option<(ActivityId, ActivityId)>> {
    let mut ends = vec![(None, None); process.links.len()];
    for (id, activity) in process.activities.iter().enumerate() {
        activity.links.sources.iter().for_each(|&(link, _)| ends[link].0 = Some(id));
        activity.links.targets.iter().for_each(|&link| ends[link].1 = Some(id));
    }
    ends.into_iter().map(|(source, target)| source.zip(target)).collect()
}

/// Checks every rule but those on declaring a link.
pub fn check(xml: &Xml, process: &Process, order: &Order, usages: &[Usage], errors: &mut Vec<Diagnostic>) {
    let ends = ends(process);
    let mut pairs = AHashMap::new();
    for (usage, ends) in usages.iter().zip(ends) {
        let name = xml::name(usage.declaration);
        let mut refuse =
            |node, what: &str| errors.push(xml.diagnostic(node, format!("the link `{name}` {what}")));
        match (&usage.sources[..], &usage.targets[..], ends) {
            ([_, second, ..], _, _) => refuse(*second, "has more than one source (rule SA00066)"),
            (_, [_, second, ..], _) => refuse(*second, "has more than one target (rule SA00066)"),
            (&[source], &[target], Some((from, to))) => {
                if let Some((node, what)) = crossing(usage.declaration, source, target) {
                    refuse(node, &what);
                } else if let Some(other) = pairs.insert((from, to), name.clone()) {
                    refuse(
                        target,
                        &format!("joins the same two activities as the link `{other}` (rule SA00067)"),
                    );
                } else if order.position(end(from)) == order.position(start(to)) {
                    refuse(
                        target,
                        "is part of a cycle: its target must start before its source can end (rule SA00072)",
                    );
                }
            }
            ([], _, _) => refuse(usage.declaration, "has no source activity (rule SA00066)"),
            _ => refuse(usage.declaration, "has no target activity (rule SA00066)"),
        }
    }
}

/// The end of a link that crosses a border which it may not cross, and how.
fn crossing<'a>(
    declaration: Node,
    source: Node<'a, 'a>,
    target: Node<'a, 'a>,
) -> Option<(Node<'a, 'a>, String)> {
    let flow = declaration.ancestors().find(|node| tag(*node) == "flow");
    let borders = |end: Node<'a, 'a>| {
        let around =
            end.ancestors().skip(1).filter(|node| !matches!(tag(*node), "sources" | "targets")).skip(1);
        around.take_while(move |node| Some(*node) != flow)
    };
    for end in [source, target] {
        let is_closed = |name: &&str| {
            matches!(*name, "while" | "repeatUntil" | "forEach" | "eventHandlers" | "compensationHandler")
        };
        if let Some(name) = borders(end).map(tag).find(is_closed) {
            return Some((end, format!("crosses the border of `{name}` (rule SA00070)")));
        }
    }
    let is_handler = |node: &Node| matches!(tag(*node), "catch" | "catchAll" | "terminationHandler");
    if let Some(handler) = borders(target).find(is_handler) {
        return Some((target, format!("enters a `{}` from outside (rule SA00071)", tag(handler))));
    }
    let owner =
        |handler: Node<'a, 'a>| handler.ancestors().skip(1).find(|node| tag(*node) != "faultHandlers");
    let scope = borders(source).filter(is_handler).filter_map(owner).last()?;
    let returns = borders(target).any(|node| node == scope);
    returns.then(|| (target, "leads from a handler back into its own scope (rule SA00071)".to_owned()))
}
