//! Finds the workflows that recurse on every run, and so never return.
//!
//! A recursive call is not inlined, and is translated as a plain action. That is right only if the callee has
//! some way to end. The workflows that have one are a least fixpoint, like the productive symbols of a
//! grammar. The test looks at the graph alone, and errs towards "it can end".

use bauml_lang::workflow::{Activity, Behaviour, Dialect, Node, NodeId, NodeKind, Rounds, Workflow};

use super::adjacency;
use super::rules::{Edges, rule};
use crate::net::Semantics;
use crate::net::graph::Graph;

/// For each workflow, whether every run of it makes another recursive call. `position` finds a
/// workflow by its name, and workflows with the same number in `circles` call each other.
pub fn find_endless(
    workflows: &[Workflow],
    calls: &Graph,
    circles: &[u32],
    position: impl Fn(&str) -> Option<usize>,
) -> Vec<bool> {
    let mut callers = vec![Vec::new(); workflows.len()];
    for caller in 0..workflows.len() {
        let recursive = calls.successors(caller).filter(|&callee| circles[callee] == circles[caller]);
        recursive.for_each(|callee| callers[callee].push(caller));
    }
    let mut is_endless: Vec<_> = callers.iter().map(|callers| !callers.is_empty()).collect();
    let mut pending: Vec<_> = (0..workflows.len()).filter(|&workflow| is_endless[workflow]).collect();
    while let Some(caller) = pending.pop() {
        let Behaviour::Activity(activity) = &workflows[caller].behaviour else { continue };
        let returns = |name: &str| {
            position(name).is_none_or(|callee| circles[callee] != circles[caller] || !is_endless[callee])
        };
        if is_endless[caller] && can_end(activity, &returns) {
            is_endless[caller] = false;
            pending.append(&mut callers[caller]);
        }
    }
    is_endless
}

fn can_end(activity: &Activity, returns: &dyn Fn(&str) -> bool) -> bool {
    let Activity { nodes, edges, .. } = activity;
    let [incoming, outgoing] = adjacency(activity);
    let passes = |node: &Node| match &node.kind {
        NodeKind::Call(name) => returns(name),
        NodeKind::Subprocess(body) => node.rounds == Rounds::Any || can_end(body, returns),
        _ => true,
    };
    let passes: Vec<_> = nodes.iter().map(passes).collect();
    let rule = |id: NodeId| rule(&nodes[id].kind, true, Semantics::Token);
    let begins = |id: NodeId| nodes[id].starts || rule(id).takes == Edges::None;

    // It can end if a token reaches a node that ends everything.
    let needed = |id: NodeId| match rule(id).takes {
        _ if begins(id) => 0,
        Edges::All if nodes[id].input_sets.is_empty() => incoming[id].len().max(1),
        _ => 1,
    };
    let successors =
        |id: NodeId| outgoing[id].iter().filter(|_| passes[id]).map(|&edge| edges[edge].to).collect();
    let reached = spread((0..nodes.len()).map(needed).collect(), successors);
    if nodes
        .iter()
        .zip(reached)
        .any(|(node, reached)| reached && (node.aborts || matches!(node.kind, NodeKind::Stop)))
    {
        return true;
    }

    // Otherwise each initial token needs a path on which it is consumed, or comes to a node where it may
    // stay.
    let needed = |id: NodeId| {
        let node = &nodes[id];
        let marks_all = rule(id).gives == Edges::All && node.output_sets.is_empty()
            || (matches!(node.kind, NodeKind::Start) && activity.dialect != Dialect::Xmi);
        match node.kind {
            NodeKind::Store | NodeKind::Output { .. } => 0,
            _ if node.may_wait || node.region.is_some() => 0,
            _ if !passes[id] => usize::MAX,
            _ if marks_all => outgoing[id].len(),
            _ if node.output_sets.iter().any(|set| set.edges.len() == set.optional.len()) => 0,
            _ => outgoing[id].len().min(1),
        }
    };
    let back = |id: NodeId| incoming[id].iter().map(|&edge| edges[edge].from).collect();
    let drains = spread((0..nodes.len()).map(needed).collect(), back);
    // A parameter's token may stay where it is, unless a node that needs no other takes it.
    let must_move = |id: NodeId| match nodes[id].kind {
        NodeKind::Input { optional } => {
            let is_taken = outgoing[id].iter().all(|&edge| incoming[edges[edge].to].len() == 1);
            is_taken && !optional && activity.input_sets.iter().all(|set| set.contains(&id))
        }
        _ => begins(id),
    };
    (0..nodes.len()).all(|id| drains[id] || !must_move(id))
}

/// A least fixpoint, by counting: node `n` joins the set once it has been named `needed[n]` times as a
/// neighbour of nodes in the set.
fn spread(mut needed: Vec<usize>, neighbours: impl Fn(NodeId) -> Vec<NodeId>) -> Vec<bool> {
    let mut pending: Vec<_> = (0..needed.len()).filter(|&id| needed[id] == 0).collect();
    while let Some(id) = pending.pop() {
        for next in neighbours(id) {
            pending.extend((needed[next] == 1).then_some(next));
            needed[next] = needed[next].saturating_sub(1);
        }
    }
    needed.into_iter().map(|count| count == 0).collect()
}
