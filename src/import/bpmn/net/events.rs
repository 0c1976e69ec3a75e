//! Events: how a process, a boundary event or an event subprocess is set off, and what a throw does.

use bauml_lang::workflow::{Condition, Transition};

use super::Builder;
use crate::import::bpmn::graph::{Kind, NodeId, RaisedKind, ScopeId, Trigger};

impl Builder<'_> {
    /// The nodes whose message starts a process at `start`: itself, or those behind a gateway.
    fn listeners(&self, start: NodeId) -> Vec<NodeId> {
        let node = &self.graph.nodes[start];
        match node.kind {
            Kind::EventBased | Kind::Parallel => {
                node.outgoing.iter().map(|&flow| self.graph.flows[flow].to).collect()
            }
            _ => vec![start],
        }
    }

    pub fn starts_by_itself(&self, start: NodeId) -> bool {
        self.listeners(start).into_iter().any(|id| !self.graph.nodes[id].waits_for_message())
    }

    /// Adds what entering a scope does to its data, if the node is a start of it.
    pub fn opening(&self, id: NodeId, mut step: Transition) -> Transition {
        let node = &self.graph.nodes[id];
        if node.is_start {
            step.accesses.extend(&self.graph.scopes[node.scope].opening);
        }
        step
    }

    /// The steps in which a node happens with no token of its own.
    pub fn triggerings(&self, id: NodeId, step: Transition) -> Vec<Transition> {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        let scope = &self.places.scopes[node.scope];
        let step = self.opening(id, step);
        if node.host.is_some() || (node.is_start && graph.event_subprocess(node.scope).is_some()) {
            return (!node.only_thrown).then(|| self.catch(id, step)).into_iter().collect();
        }
        if !node.is_start {
            return Vec::new();
        }
        if !graph.starts_process(id) {
            return vec![step.consumes([scope.ready])];
        }
        let mut steps =
            Vec::from_iter(self.starts_by_itself(id).then(|| step.clone().consumes([scope.ready])));
        for listener in self.listeners(id) {
            let heard = &graph.nodes[listener];
            if heard.inboxes.is_empty() || (heard.hears_outside && listener != id) {
                continue;
            }
            let fresh = scope.flags.iter().chain(&scope.history).chain([&scope.ready]).copied();
            let step = step.clone().when(Condition::Empty(scope.tokens.clone())).resets(fresh);
            steps.push(if heard.hears_outside {
                step.consumes(heard.inboxes.iter().map(|&inbox| self.places.inboxes[inbox]))
            } else {
                step.when(self.has_message(listener))
            });
        }
        steps
    }

    /// Extends a step so that it sets off a boundary event, or the start of an event subprocess.
    fn catch(&self, id: NodeId, step: Transition) -> Transition {
        let (graph, node, places) = (self.graph, &self.graph.nodes[id], &self.places);
        if let Some(host) = node.host {
            if let Some(armed) = places.nodes[id].armed {
                // The event's token comes from the running activity, and takes its colour.
                let running = places.nodes[host].running;
                return step.consumes([armed]).consumes(running).produces(running);
            }
            let inside = graph.nodes[host].body.map(|body| places.region(body)).unwrap_or_default();
            return step.consumes(places.nodes[host].running).resets(inside).resets(self.armed(host));
        }
        let Some(subprocess) = graph.event_subprocess(node.scope) else { return step };
        let (parent, own) = (graph.nodes[subprocess].scope, &places.nodes[subprocess]);
        let step = step.when(self.is_listening(subprocess)).produces(own.running);
        if node.interrupts {
            step.resets(places.region(parent)).produces(places.scopes[parent].interrupted)
        } else {
            step.produces(own.happened)
        }
    }

    /// Whether an event subprocess can start: its parent is active and not interrupted, and it has not run.
    fn is_listening(&self, subprocess: NodeId) -> Condition {
        let scope = self.graph.nodes[subprocess].scope;
        let parent = &self.places.scopes[scope];
        let spent = parent.interrupted.into_iter().chain(self.places.nodes[subprocess].happened);
        let owner = self.graph.scopes[scope].owner.and_then(|owner| self.places.nodes[owner].running);
        let parts = [Condition::Empty(spent.collect()), !Condition::Empty(parent.tokens.clone())];
        Condition::All(parts.into_iter().chain(owner.map(Condition::marked)).collect())
    }

    /// Adds a node's last step, with what it throws.
    pub fn take_effect(&mut self, id: NodeId, step: Transition) {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        let ending = |scope: ScopeId| step.clone().resets(self.places.region(scope));
        match node.effects().next() {
            Some(Trigger::Terminate) => self.add(ending(node.scope)),
            Some(Trigger::Raised(raised)) if node.catchers.is_empty() => match raised.kind {
                RaisedKind::Escalation => self.depart(id, step),
                RaisedKind::Cancel => self.add(ending(node.scope)),
                // The error leaves the process. A call is a black box to its caller, and returns.
                RaisedKind::Error => {
                    let is_process = |&scope: &ScopeId| {
                        graph.scopes[scope].is_called || graph.scopes[scope].owner.is_none()
                    };
                    self.add(ending(graph.enclosing(node.scope).find(is_process).unwrap_or(node.scope)));
                }
            },
            Some(Trigger::Raised(_)) => {
                node.catchers.iter().for_each(|&catcher| self.throw(id, catcher, step.clone()))
            }
            _ => self.depart(id, step),
        }
    }

    fn throw(&mut self, id: NodeId, catcher: NodeId, step: Transition) {
        let places = &self.places.nodes[catcher];
        let caught = self.catch(catcher, step.clone()).produces(places.entry);
        if self.graph.nodes[catcher].interrupts {
            return self.add(caught);
        }
        let spent = match self.graph.event_subprocess(self.graph.nodes[catcher].scope) {
            Some(subprocess) if self.graph.nodes[catcher].host.is_none() => !self.is_listening(subprocess),
            _ => Condition::Empty(places.armed.into_iter().collect()),
        };
        self.depart(id, caught);
        self.depart(id, step.when(spent));
    }
}
