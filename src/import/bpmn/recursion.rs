//! Whether a recursive call can return.
//!
//! Such a call stands for a fresh instance of a process that is being checked already. If that process has a
//! way to its end without a further call, the call is like a task. If it has none, the call never returns.

use super::graph::{FlowId, Graph, Kind, Node, NodeId, ScopeId, Trigger};
use super::read::{Reader, Remark};
use super::split::Split;

pub fn find_endless(reader: &mut Reader) {
    let graph = &reader.graph;
    let recursive = |(id, node): (NodeId, &Node)| Some((id, node.calls_again?));
    let calls: Vec<_> = graph.nodes.iter().enumerate().filter_map(recursive).collect();
    if calls.is_empty() {
        return;
    }
    let mut ways = WaysOut { graph, can_end: vec![false; graph.nodes.len()] };
    let mut has_grown = true;
    while has_grown && !reader.budget.is_spent() {
        has_grown = false;
        reader.budget.spend(graph.nodes.len() + graph.flows.len());
        // Files list their nodes in any order, but most often along the flow or against it.
        for id in (0..graph.nodes.len()).rev().chain(0..graph.nodes.len()) {
            if !ways.can_end[id] && ways.leads_to_an_end(id) {
                (ways.can_end[id], has_grown) = (true, true);
            }
        }
    }
    let can_return: Vec<_> = calls.iter().map(|&(_, process)| ways.can_return(process)).collect();
    let can_be_cut_short = graph
        .nodes
        .iter()
        .any(|node| node.ends_scope() || node.raises().is_some() || node.kind == Kind::EventSubprocess);
    for ((call, _), can_return) in calls.into_iter().zip(can_return) {
        if can_return {
            reader.remark(
                call,
                Remark::Note,
                "is recursive, and is checked as a task, since the recursion can end",
            );
        } else if can_be_cut_short {
            reader.remark(call, Remark::Unmodelled, "a recursion that only an event could end, at");
        } else {
            reader.graph.nodes[call].never_returns = true;
            reader.remark(
                call,
                Remark::Warning,
                "never returns, since every run of its process makes the call again",
            );
        }
    }
}

struct WaysOut<'g> {
    graph: &'g Graph,
    /// For each node, whether a token there is known to have a way to a normal end of its scope.
    can_end: Vec<bool>,
}

impl WaysOut<'_> {
    fn can_return(&self, scope: ScopeId) -> bool {
        let scope = &self.graph.scopes[scope];
        let can_end = |&start: &NodeId| self.can_end[start];
        if scope.starts.is_empty() {
            scope.is_ad_hoc || scope.implicit_starts.iter().all(can_end)
        } else {
            scope.starts.iter().any(can_end)
        }
    }

    fn leads_to_an_end(&self, id: NodeId) -> bool {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        let is_way_out = |&event: &NodeId| {
            graph.nodes[event].interrupts && graph.nodes[event].has(&Trigger::Outside) && self.can_end[event]
        };
        let completes = node.repetition.is_some_and(|repetition| repetition.least == 0)
            || node.body.or(node.calls_again).is_none_or(|scope| self.can_return(scope));
        let fails = node.ends_scope() && !node.has(&Trigger::Terminate);
        node.boundaries.iter().any(is_way_out) || (completes && !fails && self.can_go_on(id))
    }

    fn can_go_on(&self, id: NodeId) -> bool {
        let is_open = |&flow: &FlowId| self.can_end[self.graph.flows[flow].to];
        if self.graph.nodes[id].kind == Kind::EventBased {
            return self.graph.nodes[id].outgoing.iter().any(is_open);
        }
        let split = Split::of(self.graph, id);
        split.always.iter().all(is_open)
            && (split.choices.iter().chain(&split.conditional).any(is_open)
                || (split.may_skip() && split.default.iter().all(is_open)))
    }
}
