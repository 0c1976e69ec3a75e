//! What events throw and catch, and which catcher each throw reaches.

use ahash::AHashMap;

use roxmltree::Node as XmlNode;

use super::graph::{Flow, Graph, Kind, NodeId, Raised, RaisedKind, Trigger};
use super::read::{Instance, Reader};
use crate::import::budget::Budget;
use crate::import::xml::{self, flag, tag};

impl<'a> Reader<'_, 'a> {
    /// An event's definitions, whether it holds them or refers to them.
    fn definitions(&self, node: NodeId) -> Vec<XmlNode<'a, 'a>> {
        let event = self.sources[node];
        let held = event.children().filter(|child| tag(*child).ends_with("EventDefinition"));
        held.chain(self.document.referents(event, "eventDefinitionRef")).collect()
    }

    fn definition(&self, node: NodeId, name: &str) -> Option<XmlNode<'a, 'a>> {
        self.definitions(node).into_iter().find(|definition| tag(*definition) == name)
    }

    pub fn read_triggers(&mut self, id: NodeId) {
        let source = self.sources[id];
        for definition in self.definitions(id) {
            let raised = |kind, reference: &str, code: &str| {
                let given = |text: &&str| !text.trim().is_empty();
                let code = self
                    .document
                    .referent(definition, reference)
                    .and_then(|named| xml::attribute(named, code));
                let reference =
                    xml::attribute(definition, reference).filter(given).map(|id| xml::local(id).to_owned());
                Trigger::Raised(Raised { kind, reference, code: code.filter(given).map(str::to_owned) })
            };
            let trigger = match tag(definition).trim_end_matches("EventDefinition") {
                "message" | "timer" | "conditional" | "signal" => Trigger::Outside,
                "link" => Trigger::Link,
                "terminate" => Trigger::Terminate,
                "compensate" => Trigger::Compensate,
                "error" => raised(RaisedKind::Error, "errorRef", "errorCode"),
                "escalation" => raised(RaisedKind::Escalation, "escalationRef", "escalationCode"),
                "cancel" => Trigger::Raised(Raised { kind: RaisedKind::Cancel, reference: None, code: None }),
                _ => {
                    self.unmodelled(definition, format!("the event definition `{}`", tag(definition)));
                    continue;
                }
            };
            self.graph.nodes[id].triggers.push(trigger);
        }
        let node = &mut self.graph.nodes[id];
        let is_error =
            |trigger: &Trigger| matches!(trigger, Trigger::Raised(r) if r.kind != RaisedKind::Escalation);
        let attribute = if node.kind == Kind::Boundary { "cancelActivity" } else { "isInterrupting" };
        node.interrupts = flag(source, attribute) != Some(false) || node.triggers.iter().any(is_error);
        let node = &self.graph.nodes[id];
        let watches = node.kind == Kind::Boundary
            || (node.kind == Kind::Start && self.graph.event_subprocess(node.scope).is_some());
        if node.effects().count() > 1 {
            self.unmodelled(source, format!("the several results of {}", self.graph.describe(id)));
        } else if watches && !node.interrupts && !node.has(&Trigger::Compensate) {
            self.graph.note(id, "does not interrupt, and fires at most once per activation");
        } else if node.throws() && self.definition(id, "signalEventDefinition").is_some() {
            self.graph.note(id, "sends a signal, which its catchers may also get from outside at any time");
        }
    }

    /// Joins each link throw to the catch of its name, or to the one that it refers to.
    pub fn links(&mut self, instance: &Instance) {
        let (mut by_name, mut by_definition, mut throws) = (AHashMap::new(), AHashMap::new(), Vec::new());
        for &id in instance.order.iter().filter(|&&id| self.graph.nodes[id].has(&Trigger::Link)) {
            let Some(definition) = self.definition(id, "linkEventDefinition") else { continue };
            let node = &self.graph.nodes[id];
            let (name, label) = (xml::name(definition), xml::name(self.sources[id]));
            let key = (node.scope, if name.is_empty() { label } else { name });
            if node.throws() {
                throws.push((id, definition, key));
                continue;
            }
            by_name.entry(key).or_insert_with(Vec::new).push(id);
            let sources = self.document.referents(definition, "source");
            by_definition
                .extend(sources.iter().chain([&definition]).map(|known| ((node.scope, known.id()), id)));
        }
        for (from, definition, key) in throws {
            let targets = self.document.referents(definition, "target");
            let referred =
                targets.iter().chain([&definition]).find_map(|t| by_definition.get(&(key.0, t.id())));
            let named = || by_name.get(&key).map_or(&[][..], Vec::as_slice);
            let what = self.graph.describe(from);
            match *referred.map_or_else(named, std::slice::from_ref) {
                [] => self.warn(
                    self.sources[from],
                    format!("no link event catches {what}, so its token ends there"),
                ),
                [to] => {
                    let element = self.graph.nodes[to].element;
                    self.connect(Flow { element, from, to, is_conditional: false, is_default: false });
                }
                _ => {
                    self.unmodelled(self.sources[from], format!("the choice among several links for {what}"))
                }
            }
        }
    }

    /// Finds each activity's compensation handler, and the activity that each throw names.
    pub fn compensations(&mut self, instance: &Instance) {
        for &association in &instance.associations {
            let ends = ["sourceRef", "targetRef"].map(|end| self.referent(instance, association, end));
            let [Some(one), Some(other)] = ends else { continue };
            for (event, handler) in [(one, other), (other, one)] {
                let nodes = &mut self.graph.nodes;
                if let Some(host) = nodes[event].host
                    && nodes[event].has(&Trigger::Compensate)
                    && nodes[handler].kind == Kind::Activity
                    && nodes[handler].scope == nodes[host].scope
                {
                    nodes[host].compensation = Some((handler, event));
                    nodes[handler].is_for_compensation = true;
                }
            }
        }
        for &id in &instance.order {
            if self.graph.nodes[id].raises().is_some() && self.graph.is_compensating(id) {
                self.unmodelled(
                    self.sources[id],
                    format!("{} inside a compensation handler", self.graph.describe(id)),
                );
            }
            let node = &self.graph.nodes[id];
            if !node.has(&Trigger::Compensate) {
                continue;
            }
            if node.kind == Kind::Boundary && !node.outgoing.is_empty() {
                self.unmodelled(self.sources[id], "a sequence flow out of a compensation event".to_owned());
            } else if let Some(definition) = self.definition(id, "compensateEventDefinition") {
                self.graph.nodes[id].compensates = self.referent(instance, definition, "activityRef");
                if flag(definition, "waitForCompletion") == Some(false) && self.graph.nodes[id].throws() {
                    self.graph.note(id, "is taken to wait for its compensation");
                }
            }
        }
    }
}

/// Gives each throw its catchers, and marks the catchers that nothing else can set off.
pub fn find_catchers(graph: &mut Graph, budget: &mut Budget) {
    let mut is_thrown = vec![false; graph.nodes.len()];
    for id in 0..graph.nodes.len() {
        if let Some(raised) = graph.nodes[id].raises().filter(|_| !budget.is_spent()) {
            let catchers = nearest_catchers(graph, id, raised, budget);
            catchers.iter().for_each(|&catcher| is_thrown[catcher] = true);
            graph.nodes[id].catchers = catchers;
        }
    }
    for (id, is_thrown) in is_thrown.into_iter().enumerate() {
        let node = &graph.nodes[id];
        let only_raised =
            !node.triggers.is_empty() && node.triggers.iter().all(|t| matches!(t, Trigger::Raised(_)));
        let body = node.host.and_then(|host| graph.nodes[host].body);
        let sees_all_throws =
            body.map_or(node.kind == Kind::Start && is_thrown, |body| !graph.scopes[body].is_called);
        graph.nodes[id].only_thrown = node.has(&Trigger::Compensate) || (only_raised && sees_all_throws);
    }
}

fn nearest_catchers(graph: &Graph, thrower: NodeId, raised: &Raised, budget: &mut Budget) -> Vec<NodeId> {
    let mut best = |candidates: Vec<NodeId>| {
        budget.spend(candidates.len());
        let ranked = candidates.into_iter().filter_map(|id| Some((fit(graph, thrower, raised, id)?, id)));
        let ranked: Vec<_> = ranked.collect();
        let least = ranked.iter().map(|&(rank, _)| rank).min()?;
        Some(ranked.into_iter().filter(|&(rank, _)| rank == least).map(|(_, id)| id).collect())
    };
    let mut inner = None;
    for scope in graph.enclosing(graph.nodes[thrower].scope) {
        // An interrupting event subprocess has cancelled its siblings, and none catches its own throw.
        let from = inner.and_then(|inner| graph.event_subprocess(inner));
        let listening = from.is_none() || inner.is_some_and(|inner| graph.runs_beside(inner));
        let siblings =
            graph.scopes[scope].event_subprocesses.iter().filter(|&&id| listening && Some(id) != from);
        let boundaries = graph.scopes[scope].owner.map(|owner| graph.nodes[owner].boundaries.clone());
        let catchers = best(siblings.flat_map(|&id| graph.starts_of(id)).collect());
        if let Some(catchers) = catchers.or_else(|| best(boundaries?)) {
            return catchers;
        }
        if raised.kind == RaisedKind::Cancel {
            break;
        }
        inner = Some(scope);
    }
    Vec::new()
}

/// How well an event catches a throw, lower being better. One that names no code catches any.
fn fit(graph: &Graph, thrower: NodeId, raised: &Raised, catcher: NodeId) -> Option<u8> {
    let label = |node: NodeId| &graph.diagram[graph.nodes[node].element].name;
    let rank = |trigger: &Trigger| match trigger {
        Trigger::Raised(caught) if caught.kind == raised.kind => match (&caught.reference, &caught.code) {
            (Some(_), _) if caught.reference == raised.reference => Some(0),
            (_, Some(_)) => (caught.code == raised.code).then_some(0),
            (None, None) if !label(catcher).is_empty() && label(catcher) == label(thrower) => Some(1),
            (None, None) => Some(2),
            // Two declared errors differ even if the modeller gave neither a code.
            (Some(_), None) => raised.reference.is_none().then_some(3),
        },
        _ => None,
    };
    graph.nodes[catcher].triggers.iter().filter_map(rank).min()
}
