//! Independence: how a part of a process interacts with the rest.
//!
//! The net runs the instances of a subprocess or handler one after another. Instances that interact with
//! nothing else reach the same ends, deadlocks and reads in any order, so only their interleavings are lost.

use bauml_lang::workflow::{ElementId, Loss};

use super::graph::{Graph, Kind, NodeId};

#[derive(Clone, Copy, Default)]
pub struct Contacts {
    /// It waits for a message or a signal from another node.
    pub waits: bool,
    /// It waits in a way that lets one instance starve another: for a signal, or for messages of several kinds.
    pub competes: bool,
    /// It sends one to another node, or shares a signal with other instances.
    pub sends: bool,
    /// It may set off a non-interrupting event, and so start a token outside itself.
    pub spawns: bool,
    /// It may cancel other tokens.
    pub aborts: bool,
    pub writes: bool,
}

impl Contacts {
    #[must_use]
    pub fn with(self, other: Self) -> Self {
        Self {
            waits: self.waits || other.waits,
            competes: self.competes || other.competes || (self.waits && other.waits),
            sends: self.sends || other.sends,
            spawns: self.spawns || other.spawns,
            aborts: self.aborts || other.aborts,
            writes: self.writes || other.writes,
        }
    }

    /// What is lost if the instances of a part with these contacts and elements run one after another.
    ///
    /// Instances that only receive can each be delayed until it runs without a pause, since messages are
    /// kept. So overlapping lets them reach nothing new, though they can take each other's messages and get
    /// stuck. If they send too, one may need a message that another causes. And if they send and cancel,
    /// several may send before the first cancels the others.
    pub fn loss(self, elements: impl FnOnce() -> Vec<ElementId>) -> Loss {
        if (self.sends || self.spawns) && (self.waits || (self.sends && self.aborts)) {
            Loss::Anything
        } else if self.waits {
            Loss::Completion
        } else {
            Loss::Steps(elements())
        }
    }

    pub fn communicates(self) -> bool {
        self.waits || self.sends
    }
}

/// Gives each node and scope the contacts of all that it holds.
pub fn find(graph: &mut Graph) {
    for scope in (0..graph.scopes.len()).rev() {
        for id in graph.scopes[scope].nodes.clone() {
            let inside = graph.nodes[id].body.map(|body| graph.scopes[body].contacts).unwrap_or_default();
            let contacts = direct(graph, id).with(inside);
            graph.nodes[id].contacts = contacts;
            graph.scopes[scope].contacts = graph.scopes[scope].contacts.with(contacts);
        }
        // The trigger of an event subprocess is awaited by the parent scope, not by the subprocess itself.
        let starts = graph.scopes[scope].event_subprocesses.iter().flat_map(|&id| graph.starts_of(id));
        let listens = starts
            .map(|start| &graph.nodes[start])
            .any(|start| start.waits_for_message() || start.is_signalled);
        graph.scopes[scope].contacts.waits |= listens;
        graph.scopes[scope].contacts.competes |= listens;
    }
}

fn direct(graph: &Graph, id: NodeId) -> Contacts {
    let node = &graph.nodes[id];
    let is_starting_gateway = |id: NodeId| {
        graph.nodes[id].is_start && graph.nodes[id].instantiates && graph.nodes[id].kind != Kind::Activity
    };
    let starts_scope =
        node.is_start || node.incoming.iter().any(|&flow| is_starting_gateway(graph.flows[flow].from));
    // Event subprocesses that escalate to each other also wait for each other's turn to end.
    let starts_sibling = graph.runs_beside(node.scope)
        && node
            .catchers
            .iter()
            .any(|&catcher| graph.nodes[catcher].is_start && !graph.nodes[catcher].interrupts);
    Contacts {
        waits: starts_sibling || (!starts_scope && (node.waits_for_message() || node.is_signalled)),
        competes: starts_sibling
            || node.is_signalled
            || node.inboxes.len() > 1
            || (node.host.is_some() && node.waits_for_message()),
        // One signal releases all that wait for it, so for them too the order of the instances matters.
        sends: !node.sends.is_empty() || !node.signals.is_empty() || (!starts_scope && node.is_signalled),
        spawns: node.catchers.iter().chain(&node.boundaries).any(|&event| !graph.nodes[event].interrupts),
        aborts: node.ends_scope()
            || (node.body.is_some() && node.repetition.is_some_and(|rounds| rounds.may_end_early)),
        writes: !node.writes.is_empty(),
    }
}
