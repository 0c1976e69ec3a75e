//! Events: how a process, a boundary event or an event subprocess is set off, and what a throw does.

use bauml_lang::workflow::{Condition, PlaceId, Transition};

use super::Builder;
use super::places::NodePlaces;
use crate::import::bpmn::graph::{Extent, Kind, NodeId, RaisedKind, ScopeId, Trigger};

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
            step.updates.extend(self.graph.scopes[node.scope].fresh.clone());
        }
        step
    }

    /// The steps in which a node happens with no token of its own.
    pub fn triggerings(&mut self, id: NodeId, step: Transition) -> Vec<Transition> {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        let ready = self.places.scopes[node.scope].ready;
        let step = self.opening(id, step);
        if node.host.is_some() || (node.is_start && graph.event_subprocess(node.scope).is_some()) {
            let awaited = Condition::All(self.awaited(id).into_iter().map(Condition::marked).collect());
            return (!node.only_thrown && node.outrun_by.is_none())
                .then(|| self.catch(id, step, awaited))
                .into_iter()
                .collect();
        }
        if !node.is_start {
            return Vec::new();
        }
        if !graph.starts_process(id) {
            return vec![step.consumes([ready])];
        }
        let mut steps = Vec::from_iter(self.starts_by_itself(id).then(|| step.clone().consumes([ready])));
        for listener in self.listeners(id) {
            let heard = &graph.nodes[listener];
            if heard.inboxes.is_empty() || (heard.hears_outside && listener != id) {
                continue;
            }
            let is_busy = !Condition::Empty(self.places.scopes[node.scope].tokens.clone());
            // Behind a gateway, the message that started an instance stays until the event takes it.
            let is_taken =
                Condition::Empty(heard.incoming.iter().map(|&flow| self.places.flows[flow]).collect());
            self.narrow_instances(node.scope, self.has_message(listener).and(is_busy).and(is_taken));
            let scope = &self.places.scopes[node.scope];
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

    /// Extends a step so that it sets off a boundary event, or the start of an event subprocess. It will also
    /// need the message or signal that `awaited` stands for.
    fn catch(&mut self, id: NodeId, step: Transition, awaited: Condition) -> Transition {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        if let Some(host) = node.host {
            let running = self.places.nodes[host].running;
            if let Some(armed) = self.places.nodes[id].armed {
                // The step takes the running activity's token and puts it back, so that a fault on that token
                // spreads to the event's.
                let step =
                    step.consumes(node.most_firings.map(|_| armed)).consumes(running).produces(running);
                return self.after_last_firing(id, step, awaited);
            }
            let inside = graph.nodes[host].body.map(|body| self.places.region(body)).unwrap_or_default();
            return step.consumes(running).resets(inside).resets(self.activation_flags(host));
        }
        let Some(subprocess) = graph.event_subprocess(node.scope) else { return step };
        let parent = graph.nodes[subprocess].scope;
        let NodePlaces { running, started, .. } = self.places.nodes[subprocess];
        let mut step = step.when(self.is_listening(subprocess));
        if node.interrupts {
            let interrupted = self.places.scopes[parent].interrupted;
            return step.resets(self.places.region(parent)).produces(running).produces(interrupted);
        }
        if let Some((started, most)) = started.zip(node.most_firings) {
            step = step.when(!Condition::AtLeast(started, most)).produces([started]);
        }
        let is_idle = Condition::Empty(running.into_iter().collect());
        self.narrow_overlap(subprocess, step.enabling().and(awaited).and(!is_idle.clone()));
        step.when(is_idle).produces(running)
    }

    /// Whether an event subprocess can start: its parent is active and not interrupted.
    fn is_listening(&self, subprocess: NodeId) -> Condition {
        let scope = self.graph.nodes[subprocess].scope;
        let parent = &self.places.scopes[scope];
        let owner = self.graph.scopes[scope].owner.and_then(|owner| self.places.nodes[owner].running);
        let parts = [
            Condition::Empty(parent.interrupted.into_iter().collect()),
            !Condition::Empty(parent.tokens.clone()),
        ];
        Condition::All(parts.into_iter().chain(owner.map(Condition::marked)).collect())
    }

    /// Adds a node's last step, with what it throws.
    pub fn take_effect(&mut self, id: NodeId, step: Transition) {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        let ending = |scope: ScopeId| step.clone().resets(self.places.region(scope));
        let outermost = || graph.enclosing(node.scope).last().unwrap_or(node.scope);
        match node.effects().next() {
            Some(Trigger::Terminate) => self.add(ending(match node.terminates {
                Extent::Scope => node.scope,
                Extent::Process => graph
                    .enclosing(node.scope)
                    .find(|&scope| graph.scopes[scope].is_called)
                    .unwrap_or_else(outermost),
                Extent::Callers => outermost(),
            })),
            Some(Trigger::Raised(raised)) => {
                if node.catchers.is_empty() || node.may_pass_catchers {
                    match raised.kind {
                        RaisedKind::Escalation => self.depart(id, step.clone()),
                        RaisedKind::Cancel => self.add(ending(node.scope)),
                        RaisedKind::Error => self.add(ending(outermost())),
                    }
                }
                node.catchers.iter().for_each(|&catcher| self.throw(id, catcher, step.clone()))
            }
            _ => self.depart(id, step),
        }
    }

    fn caught(&mut self, catcher: NodeId, step: Transition) -> Transition {
        self.catch(catcher, step, Condition::TRUE).produces(self.places.nodes[catcher].entry)
    }

    fn throw(&mut self, id: NodeId, catcher: NodeId, step: Transition) {
        let (node, caught) = (&self.graph.nodes[catcher], self.caught(catcher, step.clone()));
        if node.interrupts {
            return self.add(caught);
        }
        self.depart(id, caught);
        if let Some(subprocess) = self.graph.event_subprocess(node.scope).filter(|_| node.is_start) {
            self.depart(id, step.when(!self.is_listening(subprocess)));
        }
    }

    /// The only code of an activity with contents is its listeners, which run before or after all that is inside.
    fn runs_listener(&self, id: NodeId, body: ScopeId) -> Condition {
        let (listeners, inner) = (self.graph.nodes[id].listeners, &self.places.scopes[body]);
        let starts = listeners.at_start.then(|| Condition::marked(inner.ready));
        let inside = || inner.tokens.iter().copied().chain([inner.ready]).collect();
        let ends = listeners.at_end.then(|| Condition::Empty(inside()));
        Condition::Any(starts.into_iter().chain(ends).collect())
    }

    /// Adds the steps in which a node's code throws, which it may do while `at_work` holds.
    pub fn throw_unseen(&mut self, id: NodeId, running: PlaceId, at_work: Condition) {
        let node = &self.graph.nodes[id];
        let at_work = match node.body {
            Some(body) => at_work.and(self.runs_listener(id, body)),
            None => at_work,
        };
        for &catcher in node.catchers.iter().filter(|_| node.raises().is_none()) {
            if self.budget.is_spent() {
                return;
            }
            let goes_on = !self.graph.nodes[catcher].interrupts;
            // An event on the node's own boundary takes the node's token itself.
            let token = (self.graph.nodes[catcher].host != Some(id)).then_some(running);
            let step = Transition::of(node.element).consumes(token).produces(goes_on.then_some(running));
            let caught = self.caught(catcher, step.when(at_work.clone()));
            self.add(caught);
        }
    }
}
