//! Joining a process's nodes: boundary events to their activities, and sequence flows to their ends.

use ahash::AHashSet;
use bauml_lang::workflow::ElementKind;
use roxmltree::Node as XmlNode;

use super::graph::{Flow, Graph, Kind, NodeId};
use super::read::{Instance, Reader, Remark};
use super::unknown::is_known_in_process;
use super::vocabulary::{LOOSE_END, listeners};
use crate::import::xml::{child, tag};

impl<'a> Reader<'_, 'a> {
    pub fn attach_boundaries(&mut self, instance: &Instance) {
        for &id in &instance.order {
            if self.graph.nodes[id].kind != Kind::Boundary {
                continue;
            }
            let host = self.referent(instance, self.sources[id], "attachedToRef");
            let Some(host) = host.filter(|&host| self.graph.nodes[host].kind == Kind::Activity) else {
                self.remark(id, Remark::Warning, "is attached to no activity");
                continue;
            };
            self.attach(id, host);
        }
    }

    /// Some tools save a boundary event as a catch event inside the subprocess, with a flow that leaves it.
    pub fn attach_strays(&mut self, instance: &Instance) {
        let ends = |flow: &XmlNode| ["sourceRef", "targetRef"].map(|end| self.referent(instance, *flow, end));
        let flows: Vec<_> = instance.flows.iter().map(ends).filter_map(|[from, to]| from.zip(to)).collect();
        let entered: AHashSet<_> = flows.iter().map(|&(_, to)| to).collect();
        for (from, to) in flows {
            let nodes = &self.graph.nodes;
            if let Some(host) = self.graph.scopes[nodes[from].scope].owner
                && (nodes[from].kind, nodes[host].kind) == (Kind::Catch, Kind::Activity)
                && nodes[host].scope == nodes[to].scope
                && !entered.contains(&from)
            {
                self.remark(
                    from,
                    Remark::Warning,
                    "leads out of its subprocess, so it is read as a boundary event",
                );
                self.attach(from, host);
            }
        }
    }

    fn attach(&mut self, event: NodeId, host: NodeId) {
        let Graph { nodes, diagram, .. } = &mut self.graph;
        nodes[host].boundaries.push(event);
        (nodes[event].kind, nodes[event].host, nodes[event].scope) =
            (Kind::Boundary, Some(host), nodes[host].scope);
        diagram[nodes[event].element].parent = Some(nodes[host].element);
    }

    /// An end of a sequence flow. An element of an unknown kind becomes a step once a flow touches it.
    fn flow_end(&mut self, flow: XmlNode, attribute: &str, instance: &mut Instance<'a>) -> Option<NodeId> {
        let end = self.document.referent(flow, attribute)?;
        if let Some(&node) = instance.nodes.get(&end.id()) {
            return Some(node);
        }
        let &(scope, _) = instance.scopes.iter().find(|(_, container)| end.parent() == Some(*container))?;
        if is_known_in_process(tag(end)) {
            return None;
        }
        Some(self.add_node(end, scope, "element", Kind::Activity, instance))
    }

    pub fn sequence_flow(&mut self, flow: XmlNode<'a, 'a>, instance: &mut Instance<'a>) {
        let (from, to) =
            (self.flow_end(flow, "sourceRef", instance), self.flow_end(flow, "targetRef", instance));
        let Some(from) = from else {
            return self
                .warn(flow, "this sequence flow leaves no node of its process, so it never has a token");
        };
        let scope = self.graph.nodes[from].scope;
        let to = to.unwrap_or_else(|| {
            self.warn(flow, "this sequence flow enters no node of its process, so its token ends there");
            self.add_node(flow, scope, LOOSE_END, Kind::Throw, instance)
        });
        if self.graph.nodes[to].scope != scope {
            return self.unmodelled(flow, "a sequence flow that crosses the border of a subprocess");
        }
        let kind =
            ElementKind::Flow { from: self.graph.nodes[from].element, to: self.graph.nodes[to].element };
        let element = self.draw(flow, kind, "sequence flow", Some(self.graph.scopes[scope].element));
        let is_default = self.document.referent(self.sources[from], "default") == Some(flow);
        let (id, condition) =
            (self.graph.flows.len(), child(flow, "conditionExpression").filter(|_| !is_default));
        instance.conditions.extend(condition.map(|condition| (id, condition)));
        instance.listening_flows.extend(listeners(flow).any().then_some(id));
        self.connect(Flow {
            element,
            from,
            to,
            is_conditional: condition.is_some(),
            is_default,
            ..Flow::default()
        });
    }

    pub fn connect(&mut self, flow: Flow) {
        self.graph.nodes[flow.from].outgoing.push(self.graph.flows.len());
        self.graph.nodes[flow.to].incoming.push(self.graph.flows.len());
        self.graph.flows.push(flow);
    }
}
