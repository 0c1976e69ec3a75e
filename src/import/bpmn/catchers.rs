//! Which event catches each error, escalation or cancellation.
//!
//! A throw goes outwards, through subprocesses and calls alike, to the nearest event that matches. An event
//! says what it throws. Code does not, so a task that runs code may throw whatever is caught around it.

use ahash::AHashSet;
use indexmap::IndexSet;

use super::graph::{Graph, Kind, Node, NodeId, Raised, RaisedKind, Trigger, Work};
use super::vocabulary::is_expression;
use crate::import::budget::SizeBudget;

/// Gives each throw its catchers, and marks the catchers that nothing else can set off. Returns the nodes
/// whose listener may throw an error that matters, but is not modelled.
pub fn find(graph: &mut Graph, budget: &mut SizeBudget) -> Vec<NodeId> {
    for id in 0..graph.nodes.len() {
        let node = &graph.nodes[id];
        let is_event_subprocess_start = node.is_start && graph.event_subprocess(node.scope).is_some();
        let sees_all_throws =
            is_event_subprocess_start || node.host.is_some_and(|host| graph.nodes[host].body.is_some());
        let only_raised = !node.triggers.is_empty() && caught(node).count() == node.triggers.len();
        graph.nodes[id].only_thrown = node.has(&Trigger::Compensate) || (only_raised && sees_all_throws);
    }
    let mut is_thrown = vec![false; graph.nodes.len()];
    for id in 0..graph.nodes.len() {
        let node = &graph.nodes[id];
        let catchers = match (node.raises(), node.work) {
            _ if budget.is_spent() => return Vec::new(),
            (Some(raised), _) if has_computed_code(graph, id, raised, budget) => {
                let catchers = within_reach(graph, id, &[raised.kind], budget);
                graph.nodes[id].may_pass_catchers = nearest(graph, id, raised, budget).is_empty();
                catchers
            }
            (Some(raised), _) => nearest(graph, id, raised, budget),
            (None, Work::Plain | Work::Reporting) => continue,
            (None, Work::Code) => within_reach(graph, id, &[RaisedKind::Error], budget),
            (None, Work::Unseen) => {
                within_reach(graph, id, &[RaisedKind::Error, RaisedKind::Escalation], budget)
            }
        };
        catchers.iter().for_each(|&catcher| is_thrown[catcher] = true);
        graph.nodes[id].catchers = catchers;
    }
    let is_unclaimed =
        |(node, is_thrown): (&Node, bool)| node.only_thrown && caught(node).next().is_some() && !is_thrown;
    let is_unclaimed: Vec<_> = graph.nodes.iter().zip(is_thrown).map(is_unclaimed).collect();
    if is_unclaimed.contains(&true) {
        let_tasks_throw(graph, &is_unclaimed, budget);
    }
    let_listeners_throw(graph, budget)
}

/// An activity's listener may throw any error that is caught on or around the activity. That of an event, a
/// gateway or an event subprocess is not modelled, so such a node is returned if a catcher has no other thrower.
fn let_listeners_throw(graph: &mut Graph, budget: &mut SizeBudget) -> Vec<NodeId> {
    let (activities, mut others): (Vec<_>, Vec<_>) = (0..graph.nodes.len())
        .filter(|&id| graph.nodes[id].listeners.any())
        .partition(|&id| graph.nodes[id].kind == Kind::Activity);
    for id in activities {
        let catches_errors = |&event: &NodeId| {
            let event = &graph.nodes[event];
            event.only_thrown && caught(event).any(|raised| raised.kind == RaisedKind::Error)
        };
        let node = &graph.nodes[id];
        let mut catchers: IndexSet<_> = node.catchers.iter().copied().collect();
        catchers.extend(node.boundaries.iter().copied().filter(catches_errors));
        catchers.extend(within_reach(graph, id, &[RaisedKind::Error], budget));
        graph.nodes[id].catchers = catchers.into_iter().collect();
    }
    let thrown: AHashSet<_> = graph.nodes.iter().flat_map(|node| &node.catchers).collect();
    others.retain(|&id| {
        let catchers = within_reach(graph, id, &[RaisedKind::Error], budget);
        catchers.iter().any(|catcher| graph.nodes[*catcher].only_thrown && !thrown.contains(catcher))
    });
    others
}

/// If nothing throws to an event subprocess, its author must mean that the tasks around it may throw. If nothing
/// throws to an error boundary event, the same goes for the tasks inside in which a person can report an error.
fn let_tasks_throw(graph: &mut Graph, is_unclaimed: &[bool], budget: &mut SizeBudget) {
    for id in 0..graph.nodes.len() {
        let task = &graph.nodes[id];
        if task.kind != Kind::Activity || task.body.is_some() || budget.is_spent() {
            continue;
        }
        let may_set_off = |event: &Node| {
            event.kind == Kind::Start
                || (task.work == Work::Reporting
                    && caught(event).any(|raised| raised.kind == RaisedKind::Error))
        };
        let mut catchers = within_reach(graph, id, &[RaisedKind::Error, RaisedKind::Escalation], budget);
        catchers.retain(|&catcher| is_unclaimed[catcher] && may_set_off(&graph.nodes[catcher]));
        graph.nodes[id].catchers.extend(catchers);
    }
}

/// Whether an event throws a code that an expression gives at run time. If a catcher has the very same text,
/// the two are meant for each other whatever it gives.
fn has_computed_code(graph: &Graph, thrower: NodeId, raised: &Raised, budget: &mut SizeBudget) -> bool {
    let has_same_code =
        |&event: &NodeId| caught(&graph.nodes[event]).any(|caught| caught.code == raised.code);
    raised.code.as_deref().is_some_and(is_expression)
        && !nearest(graph, thrower, raised, budget).iter().any(has_same_code)
}

/// Whether a sibling event subprocess would catch this throw, if the event subprocess that holds the thrower
/// had not cancelled it.
pub fn has_cancelled_catcher(graph: &Graph, thrower: NodeId) -> bool {
    let node = &graph.nodes[thrower];
    let Some((raised, subprocess)) = node.raises().zip(graph.event_subprocess(node.scope)) else {
        return false;
    };
    let siblings = graph.scopes[graph.nodes[subprocess].scope].event_subprocesses.iter();
    let mut starts =
        siblings.filter(|&&sibling| sibling != subprocess).flat_map(|&sibling| graph.starts_of(sibling));
    starts.any(|start| fit(graph, thrower, raised, start).is_some())
}

fn caught(event: &Node) -> impl Iterator<Item = &Raised> {
    event
        .triggers
        .iter()
        .filter_map(|trigger| if let Trigger::Raised(raised) = trigger { Some(raised) } else { None })
}

/// The events that a node's throw meets, nearest first. For each scope around it, these are the starts of
/// its event subprocesses, and then the events on its boundary.
fn levels(graph: &Graph, thrower: NodeId) -> impl Iterator<Item = Vec<NodeId>> {
    let mut inner = None;
    graph.enclosing(graph.nodes[thrower].scope).flat_map(move |scope| {
        // An interrupting event subprocess has cancelled its siblings, and none catches its own throw.
        let from = inner.and_then(|inner| graph.event_subprocess(inner));
        let listening = from.is_none() || inner.is_some_and(|inner| graph.runs_beside(inner));
        inner = Some(scope);
        let siblings =
            graph.scopes[scope].event_subprocesses.iter().filter(|&&id| listening && Some(id) != from);
        let boundaries = graph.scopes[scope].owner.map(|owner| graph.nodes[owner].boundaries.clone());
        [siblings.flat_map(|&id| graph.starts_of(id)).collect(), boundaries.unwrap_or_default()]
    })
}

fn nearest(graph: &Graph, thrower: NodeId, raised: &Raised, budget: &mut SizeBudget) -> Vec<NodeId> {
    let best = |candidates: Vec<NodeId>| {
        budget.spend(candidates.len());
        let ranked = candidates.into_iter().filter_map(|id| Some((fit(graph, thrower, raised, id)?, id)));
        let ranked: Vec<_> = ranked.collect();
        let least = ranked.iter().map(|&(rank, _)| rank).min()?;
        Some(ranked.into_iter().filter(|&(rank, _)| rank == least).map(|(_, id)| id).collect())
    };
    // A cancellation does not leave its transaction.
    let reach = if raised.kind == RaisedKind::Cancel { 2 } else { usize::MAX };
    levels(graph, thrower).take(reach).find_map(best).unwrap_or_default()
}

/// The events around an activity that catch something of these kinds which no nearer event would catch first.
fn within_reach(
    graph: &Graph,
    activity: NodeId,
    kinds: &[RaisedKind],
    budget: &mut SizeBudget,
) -> Vec<NodeId> {
    let caught_by = |&event: &NodeId| caught(&graph.nodes[event]);
    let mut nearer: Vec<_> = graph.nodes[activity].boundaries.iter().flat_map(caught_by).collect();
    let mut reached = Vec::new();
    for level in levels(graph, activity) {
        budget.spend(level.len() * (1 + nearer.len()));
        if budget.is_spent() {
            break;
        }
        let gets_here = |raised: &Raised| {
            kinds.contains(&raised.kind) && !nearer.iter().any(|first| covers(first, raised))
        };
        reached.extend(level.iter().filter(|event| caught_by(event).any(gets_here)));
        nearer.extend(level.iter().flat_map(caught_by));
    }
    reached
}

/// Whether an event for `first` catches all that one for `second` does.
fn covers(first: &Raised, second: &Raised) -> bool {
    first.kind == second.kind
        && (first.reference.is_none()
            || first.reference == second.reference
            || (first.code.is_some() && first.code == second.code))
}

/// The code by which an engine matches a throw with a catcher.
fn engine_code(raised: &Raised) -> Option<&String> {
    if raised.is_declared { &raised.code } else { &raised.reference }.as_ref()
}

/// How well an event catches a throw, lower being better. One that names no code catches any.
fn fit(graph: &Graph, thrower: NodeId, raised: &Raised, catcher: NodeId) -> Option<u8> {
    let element = |node: NodeId| &graph.diagram[graph.nodes[node].element];
    let (thrown_at, caught_at) = (element(thrower), element(catcher));
    // Ids mean nothing in another file. There only the code counts, as it does for an engine.
    let is_same_file = thrown_at.span.file == caught_at.span.file;
    let rank = |caught: &Raised| match (&caught.reference, &caught.code) {
        _ if caught.kind != raised.kind => None,
        (Some(_), _) if caught.reference == raised.reference && is_same_file => Some(0),
        (Some(_), _) if engine_code(caught).is_some() && engine_code(caught) == engine_code(raised) => {
            Some(0)
        }
        (_, Some(_)) => None,
        (None, None) if !caught_at.name.is_empty() && caught_at.name == thrown_at.name => Some(1),
        (None, None) => Some(2),
        (Some(_), None) if caught.reference == raised.reference && raised.code.is_none() => Some(1),
        (Some(_), None) if caught.is_declared && raised.code.is_some() => Some(3),
        // Two errors that one file declares differ even if the modeller gave neither a code.
        (Some(_), None) => (raised.reference.is_none() || !is_same_file).then_some(3),
    };
    caught(&graph.nodes[catcher]).filter_map(rank).min()
}
