//! Whether a recursive call can return.
//!
//! Such a call stands for a fresh instance of a process that is being checked already. If that process has a
//! way to its end without a further call, the call is like a task. If it has none, the call never returns.

use ahash::AHashSet;

use super::graph::{Extent, FlowId, Graph, Kind, Node, NodeId, ScopeId, Trigger};
use super::read::{Reader, Remark};
use super::split::Split;

pub fn find_endless(reader: &mut Reader) {
    let graph = &reader.graph;
    let recursive = |(id, node): (NodeId, &Node)| Some((id, node.calls_again?));
    let calls: Vec<_> = graph.nodes.iter().enumerate().filter_map(recursive).collect();
    if calls.is_empty() {
        return;
    }
    let mut is_thrown = vec![false; graph.nodes.len()];
    for (node, is_reached) in graph.nodes.iter().zip(reached_without(graph, |_| true)) {
        if is_reached && node.calls_again.is_none() {
            node.catchers.iter().for_each(|&catcher| is_thrown[catcher] = true);
        }
    }
    let mut ways = WaysOut { graph, is_thrown, can_end: vec![false; graph.nodes.len()] };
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
    let endless = calls.iter().zip(&can_return).filter(|(_, can_return)| !**can_return);
    let endless: AHashSet<_> = endless.map(|(&(_, process), _)| process).collect();
    let is_reached = reached_without(graph, |process| endless.contains(&process));
    let can_be_cut_short =
        (0..graph.nodes.len()).any(|id| is_reached[id] && ways.may_cut_short(id, &endless));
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

/// For each node, whether a token can come to it from a start of its scope, with no return from a recursive call
/// of these processes.
fn reached_without(graph: &Graph, is_excluded: impl Fn(ScopeId) -> bool) -> Vec<bool> {
    let starts = graph.scopes.iter().flat_map(|scope| scope.starts.iter().chain(&scope.implicit_starts));
    let (mut pending, mut is_reached): (Vec<_>, _) =
        (starts.copied().collect(), vec![false; graph.nodes.len()]);
    while let Some(id) = pending.pop() {
        let node = &graph.nodes[id];
        if !std::mem::replace(&mut is_reached[id], true) {
            pending
                .extend(node.boundaries.iter().copied().chain(node.compensation.map(|(handler, _)| handler)));
            if !node.calls_again.is_some_and(&is_excluded)
                || node.repetition.is_some_and(|rounds| rounds.least == 0)
            {
                pending.extend(node.outgoing.iter().map(|&flow| graph.flows[flow].to));
            }
        }
    }
    is_reached
}

struct WaysOut<'g> {
    graph: &'g Graph,
    /// For each event, whether something throws to it before any recursive call has returned.
    is_thrown: Vec<bool>,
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

    /// Whether a node is an event that may end one of these processes in a way that `can_end` does not count.
    fn may_cut_short(&self, id: NodeId, processes: &AHashSet<ScopeId>) -> bool {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        let is_counted = |&catcher: &NodeId| {
            let catcher = &graph.nodes[catcher];
            let around = graph.enclosing(catcher.scope).filter(|scope| processes.contains(scope));
            catcher.kind == Kind::Boundary && around.count() == processes.len()
        };
        if node.has(&Trigger::Terminate) {
            !matches!(node.terminates, Extent::Scope) || !self.can_return(node.scope)
        } else if node.raises().is_some() {
            node.catchers.is_empty() || node.may_pass_catchers || !node.catchers.iter().all(is_counted)
        } else {
            node.is_start && node.interrupts && graph.event_subprocess(node.scope).is_some()
        }
    }

    fn leads_to_an_end(&self, id: NodeId) -> bool {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        let is_way_out = |&id: &NodeId| {
            let event = &graph.nodes[id];
            let is_free = event.has(&Trigger::Outside) || (!event.only_thrown && node.calls_again.is_none());
            event.interrupts && (is_free || self.is_thrown[id]) && self.can_end[id]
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
