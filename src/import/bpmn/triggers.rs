//! What events throw and catch, and the links, signals and compensations that join them.

use ahash::AHashMap;
use roxmltree::Node as XmlNode;

use super::graph::{Extent, Flow, Kind, NodeId, Raised, RaisedKind, Trigger, Work};
use super::read::{Instance, Reader, Remark};
use super::repetition::most_firings;
use super::vocabulary::{engine_attribute, event_noun, sends_by_code, unquoted};
use crate::import::xml::{self, children, flag, tag};

impl<'a> Reader<'_, 'a> {
    /// An event's definitions, whether it holds them or refers to them.
    pub fn definitions(&self, node: NodeId) -> Vec<XmlNode<'a, 'a>> {
        let event = self.sources[node];
        let held = event.children().filter(|child| tag(*child).ends_with("EventDefinition"));
        held.chain(self.document.referents(event, "eventDefinitionRef")).collect()
    }

    fn definition(&self, node: NodeId, name: &str) -> Option<XmlNode<'a, 'a>> {
        self.definitions(node).into_iter().find(|definition| tag(*definition) == name)
    }

    pub fn read_triggers(&mut self, id: NodeId) {
        let (source, definitions) = (self.sources[id], self.definitions(id));
        for reference in children(source, "eventDefinitionRef") {
            if self.document.resolve(&xml::text(reference)).is_none() {
                self.unmodelled(reference, "an event definition that is not in the file");
            }
        }
        for &definition in &definitions {
            match self.trigger(definition, self.graph.nodes[id].throws()) {
                Some(trigger) => self.graph.nodes[id].triggers.push(trigger),
                None => self.remark(id, Remark::Unmodelled, format!("the `{}` of", tag(definition))),
            }
        }
        let node = &mut self.graph.nodes[id];
        let is_error =
            |trigger: &Trigger| matches!(trigger, Trigger::Raised(r) if r.kind != RaisedKind::Escalation);
        let attribute = if node.kind == Kind::Boundary { "cancelActivity" } else { "isInterrupting" };
        node.interrupts = flag(source, attribute) != Some(false) || node.triggers.iter().any(is_error);
        if let [definition] = definitions[..] {
            if node.throws() && sends_by_code(source, definition) {
                node.work = Work::Code;
            }
            node.most_firings = most_firings(definition);
            node.terminates = match ["terminateAll", "scope"].map(|name| engine_attribute(definition, name)) {
                [Some("true"), _] => Extent::Callers,
                [_, Some("process")] => Extent::Process,
                _ => Extent::Scope,
            };
            let element = &mut self.graph.diagram[node.element];
            element.noun = event_noun(node.kind, tag(definition)).unwrap_or(element.noun);
        } else if flag(source, "parallelMultiple") != Some(true) {
            // Any one trigger will do, so a timer beside a message spares the wait for that message.
            let comes_by_itself =
                ["timerEventDefinition", "conditionalEventDefinition", "signalEventDefinition"];
            node.hears_outside =
                definitions.iter().any(|definition| comes_by_itself.contains(&tag(*definition)));
        }
        let node = &self.graph.nodes[id];
        let is_global_signal =
            node.has(&Trigger::Outside) && self.definition(id, "signalEventDefinition").is_some();
        if node.effects().count() > 1 {
            self.remark(id, Remark::Unmodelled, "the several results of");
        } else if node.throws() && is_global_signal {
            self.remark(
                id,
                Remark::Note,
                "sends a signal, which its catchers may also get from outside at any time",
            );
        }
    }

    /// `None` for a definition that is unknown, or means nothing on an event that throws, or on one that catches.
    fn trigger(&self, definition: XmlNode, is_thrown: bool) -> Option<Trigger> {
        let raised = |kind, reference: &str, code: &str| {
            let given = |text: &&str| !text.trim().is_empty();
            let declaration = self.document.referent(definition, reference);
            let code = declaration
                .and_then(|named| xml::attribute(named, code))
                .filter(given)
                .map(|code| unquoted(code).to_owned());
            let reference =
                xml::attribute(definition, reference).filter(given).map(|id| xml::local(id).to_owned());
            Trigger::Raised(Raised { kind, reference, is_declared: declaration.is_some(), code })
        };
        Some(match tag(definition).strip_suffix("EventDefinition")? {
            "message" => Trigger::Outside,
            "timer" | "conditional" if !is_thrown => Trigger::Outside,
            "signal" => match self.document.referent(definition, "signalRef") {
                Some(signal) if engine_attribute(signal, "scope") == Some("processInstance") => {
                    let name = Some(xml::name(signal)).filter(|name| !name.is_empty());
                    Trigger::LocalSignal(name.unwrap_or_else(|| self.document.xml.id(signal)))
                }
                _ => Trigger::Outside,
            },
            "link" => Trigger::Link,
            "terminate" if is_thrown => Trigger::Terminate,
            "compensate" => Trigger::Compensate,
            "error" => raised(RaisedKind::Error, "errorRef", "errorCode"),
            "escalation" => raised(RaisedKind::Escalation, "escalationRef", "escalationCode"),
            "cancel" => Trigger::Raised(Raised {
                kind: RaisedKind::Cancel,
                reference: None,
                is_declared: false,
                code: None,
            }),
            _ => return None,
        })
    }

    /// Joins each throw of a signal that stays within its instance to the catches in the same process.
    /// If the process has no such throw, an application must be sending the signal, at any time.
    pub fn local_signals(&mut self, instance: &Instance) {
        let (mut throws, mut catches) = (Vec::new(), AHashMap::<_, Vec<_>>::new());
        for &id in &instance.order {
            let node = &self.graph.nodes[id];
            let listens = matches!(node.kind, Kind::Catch | Kind::Boundary)
                || (node.kind == Kind::Start && self.graph.event_subprocess(node.scope).is_some());
            for trigger in &node.triggers {
                match trigger {
                    Trigger::LocalSignal(name) if node.throws() => throws.push((id, name.clone())),
                    Trigger::LocalSignal(name) if listens && node.triggers.len() == 1 => {
                        catches.entry(name.clone()).or_default().push(id);
                    }
                    _ => {}
                }
            }
        }
        for (throw, name) in throws {
            let Some(catches) = catches.get(&name).filter(|_| !self.budget.is_spent()) else { continue };
            self.budget.spend(catches.len());
            catches.iter().for_each(|&catch| self.graph.nodes[catch].is_signalled = true);
            self.graph.nodes[throw].signals.extend(catches);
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
            match *referred.map_or_else(named, std::slice::from_ref) {
                [] => self.remark(
                    from,
                    Remark::Warning,
                    "has no link event to catch it, so its token ends there",
                ),
                [to] => {
                    let element = self.graph.nodes[to].element;
                    self.connect(Flow { element, from, to, ..Flow::default() });
                }
                _ => self.remark(from, Remark::Unmodelled, "the choice among several links for"),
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
                self.remark(id, Remark::Unmodelled, "a throw out of a compensation handler by");
            }
            let node = &self.graph.nodes[id];
            if !node.has(&Trigger::Compensate) {
                continue;
            }
            if node.kind == Kind::Boundary && !node.outgoing.is_empty() {
                self.remark(id, Remark::Unmodelled, "a sequence flow out of");
            } else if let Some(definition) =
                self.definition(id, "compensateEventDefinition").filter(|_| node.throws())
            {
                let activity = self.referent(instance, definition, "activityRef");
                let node = &mut self.graph.nodes[id];
                node.compensates = activity;
                node.skips_waiting = flag(definition, "waitForCompletion") == Some(false);
                if activity.is_none()
                    && xml::attribute(definition, "activityRef").is_some_and(|id| !id.is_empty())
                {
                    self.remark(
                        id,
                        Remark::Unmodelled,
                        "the compensation of an activity outside its process by",
                    );
                }
            }
        }
    }
}
