//! Checks the shape of an event's activity, and by definite assignment analysis that each variable is set
//! before it is read.

use std::collections::BTreeSet;

use num_bigint::BigUint;

use super::Checker;
use crate::graph;
use crate::model::*;

/// A bit for each of the event's locals that is sure to be set on an edge. `None` where no token has arrived.
type Known = Option<BigUint>;

impl Checker<'_> {
    pub(super) fn flow(&mut self, event: &Event) {
        let errors = self.errors.len();
        for node in &event.nodes {
            self.edges_in(event, node);
            self.edges_out(event, node);
        }
        if self.errors.len() == errors {
            self.loops(event);
            self.variables(event);
        }
    }

    fn edges_in(&mut self, event: &Event, node: &Node) {
        let name = &node.name;
        match (&node.kind, &node.incoming[..]) {
            (NodeKind::Start, []) => {}
            (NodeKind::Start, [edge, ..]) => {
                self.error(
                    event.edges[*edge].span,
                    "no edge may lead to `start`",
                    "put a `merge` after it, and go back to that",
                );
            }
            (_, []) => self.error(
                node.span,
                format!("`{name}` has no incoming edge"),
                "lead a flow from `start` to it, or remove it",
            ),
            (NodeKind::Call { .. }, [_, second, ..]) => {
                let help = "put a `merge` before it, or a `join` to wait for parallel branches";
                self.error(
                    event.edges[*second].span,
                    format!("the task `{name}` has more than one incoming edge"),
                    help,
                );
            }
            _ => {}
        }
    }

    fn edges_out(&mut self, event: &Event, node: &Node) {
        let name = &node.name;
        let edges: Vec<_> = node.outgoing.iter().map(|&edge| &event.edges[edge]).collect();
        match (&node.kind, &edges[..]) {
            (NodeKind::End(_), []) | (NodeKind::Decision | NodeKind::Fork, [_, ..]) => {}
            (NodeKind::End(_), [edge, ..]) => {
                self.error(edge.span, format!("no edge may leave `{name}`"), "it ends the event")
            }
            (_, []) => self.error(
                node.span,
                format!("`{name}` has no outgoing edge"),
                "lead the flow on to `success` or `fail`",
            ),
            (_, [_, second, ..]) => {
                let help = "put a `decision` after it to choose one, or a `fork` to take all";
                self.error(second.span, format!("`{name}` has more than one outgoing edge"), help);
            }
            _ => {}
        }
        let mut has_else = false;
        for edge in edges.into_iter().filter(|edge| !matches!(edge.guard, Guard::Open)) {
            if !matches!(node.kind, NodeKind::Decision) {
                let help = format!("declare a `decision`, and put it between `{name}` and the guard");
                self.error(edge.span, "a guard stands only on an edge that leaves a decision", help);
            } else if matches!(edge.guard, Guard::Else) && std::mem::replace(&mut has_else, true) {
                self.error(
                    edge.span,
                    format!("`{name}` has more than one `[else]`"),
                    "give one of them a guard",
                );
            }
        }
    }

    fn loops(&mut self, event: &Event) {
        let cycle_through = |counts: fn(&NodeKind) -> bool| {
            let next = |node: &Node| {
                node.outgoing
                    .iter()
                    .filter(|_| counts(&node.kind))
                    .map(|&edge| event.edges[edge].to)
                    .collect()
            };
            let cycle = graph::dependency_order(&event.nodes.iter().map(next).collect::<Vec<_>>()).err()?;
            cycle.first().map(|&node| &event.nodes[node])
        };
        if let Some(Node { name, span, .. }) = cycle_through(|kind| !matches!(kind, NodeKind::Merge)) {
            self.error(
                *span,
                format!("the loop through `{name}` has no merge"),
                "put a `merge` where the loop comes back",
            );
        } else if let Some(Node { name, span, .. }) =
            cycle_through(|kind| !matches!(kind, NodeKind::Decision | NodeKind::Call { .. }))
        {
            self.error(
                *span,
                format!("the loop through `{name}` does nothing and never ends"),
                "add a `decision` that leaves it",
            );
        }
    }

    fn variables(&mut self, event: &Event) {
        let bits: ahash::AHashMap<_, _> = event.locals.iter().copied().zip(0..).collect();
        let mut on_edges: Vec<Known> = vec![None; event.edges.len()];
        let mut pending: BTreeSet<_> = (0..event.nodes.len()).collect();
        while let Some(node) = pending.pop_first().map(|node| &event.nodes[node]) {
            let Some(mut known) = known_at(node, &on_edges) else { continue };
            if let NodeKind::Call { keeps: Some(local), .. } = node.kind {
                known.set_bit(bits[&local], true);
            }
            for &edge in &node.outgoing {
                if on_edges[edge].replace(known.clone()).as_ref() != Some(&known) {
                    pending.insert(event.edges[edge].to);
                }
            }
        }

        for node in &event.nodes {
            let Some(known) = known_at(node, &on_edges) else { continue };
            let arguments =
                if let NodeKind::Call { arguments, .. } = &node.kind { &arguments[..] } else { &[] };
            let guards = node.outgoing.iter().filter_map(|&edge| match &event.edges[edge].guard {
                Guard::When(condition) => Some(condition),
                _ => None,
            });
            for expr in arguments.iter().flatten().chain(guards) {
                expr.walk(&mut |part| {
                    if let Some(unset) =
                        part.as_variable().filter(|id| bits.get(id).is_some_and(|&bit| !known.bit(bit)))
                    {
                        let message = format!("`{}` can be read before it is set", self.model[unset].name);
                        self.error(part.span, message, "set it on every path that leads here");
                    }
                });
            }
        }
    }
}

/// The locals that are sure to be set at a node: at a join those of any incoming edge, since it waits for
/// all, and elsewhere those of every incoming edge.
fn known_at(node: &Node, on_edges: &[Known]) -> Known {
    let incoming = node.incoming.iter().map(|&edge| on_edges[edge].as_ref());
    match node.kind {
        NodeKind::Start => Some(BigUint::ZERO),
        NodeKind::Join => { incoming }.try_fold(BigUint::ZERO, |all, one| Some(all | one?)),
        _ => incoming.flatten().cloned().reduce(|all, one| all & one),
    }
}
