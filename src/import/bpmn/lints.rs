//! Lints: warnings about drawings that the standard allows, but that hardly mean what their author intended.

use bauml_lang::source::Diagnostic;

use super::catchers::has_cancelled_catcher;
use super::graph::{Graph, Kind, Node, NodeId, RaisedKind, Trigger};
use super::vocabulary::LOOSE_END;

pub fn warn(graph: &Graph, warnings: &mut Vec<Diagnostic>) {
    let mut is_reached = vec![false; graph.nodes.len()];
    let starts = graph.scopes.iter().flat_map(|scope| scope.starts.iter().chain(&scope.implicit_starts));
    let catchers = graph.nodes.iter().flat_map(|node| &node.catchers);
    let handlers =
        graph.nodes.iter().filter_map(|node| node.compensation.as_ref().map(|(handler, _)| handler));
    starts.chain(catchers).chain(handlers).for_each(|&id| is_reached[id] = true);
    warn_of_errors_from_calls(graph, warnings);
    for scope in graph.scopes.iter().filter(|scope| !scope.is_copy) {
        let has_end = scope.nodes.iter().any(|&id| graph.nodes[id].kind == Kind::End);
        let mut warn = |element, message| {
            let element: &bauml_lang::workflow::Element = &graph.diagram[element];
            warnings.push(Diagnostic { span: Some(element.span), message, help: None });
        };
        if scope.starts.is_empty() && !scope.is_ad_hoc && (has_end || scope.implicit_starts.is_empty()) {
            let name = graph.diagram[scope.element].phrase();
            let rule = "so each activity and gateway with no incoming flow starts";
            warn(scope.element, format!("{name} has no start event, {rule}"));
        }
        for &id in &scope.nodes {
            if let Some(lint) = lint(graph, id, is_reached[id], has_end) {
                warn(graph.nodes[id].element, format!("{} {lint}", graph.describe(id)));
            }
        }
    }
}

fn is_uncaught_error(node: &Node) -> bool {
    node.raises().is_some_and(|raised| raised.kind == RaisedKind::Error) && node.catchers.is_empty()
}

fn warn_of_errors_from_calls(graph: &Graph, warnings: &mut Vec<Diagnostic>) {
    for node in graph.nodes.iter().filter(|node| graph.scopes[node.scope].is_copy && is_uncaught_error(node))
    {
        let copies = graph.enclosing(node.scope).filter(|&scope| graph.scopes[scope].is_copy);
        if let Some(call) = copies.last().and_then(|outermost| graph.scopes[outermost].owner) {
            let message = format!(
                "{} can end in an error that nothing catches, which ends the process",
                graph.describe(call)
            );
            warnings.push(Diagnostic {
                span: Some(graph.diagram[graph.nodes[call].element].span),
                message,
                help: None,
            });
        }
    }
}

fn lint(graph: &Graph, id: NodeId, is_reached: bool, scope_has_end: bool) -> Option<&'static str> {
    let node = &graph.nodes[id];
    let is_nested = graph.scopes[node.scope].owner.is_some() && graph.event_subprocess(node.scope).is_none();
    let is_aside = node.is_for_compensation || node.has(&Trigger::Link) || node.has(&Trigger::Compensate);
    Some(match node.kind {
        Kind::EventSubprocess if graph.starts_of(id).next().is_none() => {
            "has no start event, so it never starts"
        }
        Kind::EventSubprocess => return None,
        _ if graph.diagram[node.element].noun == LOOSE_END => return None,
        _ if node.quantities.0 > 1 => "has a `startQuantity`, so it waits for several tokens",
        _ if node.quantities.1 > 1 => "has a `completionQuantity`, so it puts several tokens on each flow",
        Kind::Start | Kind::Boundary if !node.incoming.is_empty() => {
            "has an incoming flow, which the standard forbids, and passes its tokens on"
        }
        Kind::End if !node.outgoing.is_empty() => "has an outgoing flow, which the standard forbids",
        Kind::Boundary if node.only_thrown && !is_reached && !is_aside => {
            "never fires, since nothing in its activity throws what it catches"
        }
        _ if node.is_for_compensation && !is_reached && node.incoming.is_empty() => {
            "is for compensation, but no compensation event is associated with it"
        }
        _ if node.kind != Kind::Boundary && node.incoming.is_empty() && !is_reached => {
            "has no incoming flow, so it is never reached"
        }
        _ if is_uncaught_error(node) && has_cancelled_catcher(graph, id) => {
            "throws an error that nothing catches: once its interrupting event subprocess runs, no other can start"
        }
        _ if is_uncaught_error(node) && is_nested => {
            "throws an error that nothing catches, which ends the process"
        }
        Kind::End => return None,
        _ if node.outgoing.is_empty() && scope_has_end && !is_aside => {
            "has no outgoing flow, so its token ends there"
        }
        _ => return None,
    })
}
