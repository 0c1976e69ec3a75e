//! From a group's XML to its [`Graph`]: the nodes of each process first, then what refers to them.

use ahash::AHashMap;
use bauml_lang::source::Diagnostic;
use bauml_lang::workflow::{Affects, Element, ElementId, ElementKind, Unmodelled, VariableId};
use roxmltree::{Node as XmlNode, NodeId as XmlId};

use super::document::{Document, Group, has_flow_nodes};
use super::graph::{Graph, Kind, Node, NodeId, Scope, ScopeId, Trigger};
use super::triggers;
use super::vocabulary::{PASSIVE, meaning};
use crate::import::budget::{Budget, ITEM};
use crate::import::name_variables;
use crate::import::xml::{self, MAX_DEPTH, child, children, flag, tag};

pub struct Reader<'r, 'a> {
    pub document: &'r Document<'a>,
    pub graph: Graph,
    /// The XML of each node.
    pub sources: Vec<XmlNode<'a, 'a>>,
    /// The workflow's own nodes and elements, which leaves out the copies of called processes.
    pub own: Instance<'a>,
    pub stores: AHashMap<XmlId, VariableId>,
    /// The file's id for each variable.
    pub variable_ids: Vec<String>,
    warnings: &'r mut Vec<Diagnostic>,
    /// The XML of each element.
    drawn: Vec<XmlNode<'a, 'a>>,
    /// The processes being read, to tell a recursive call.
    calls: Vec<XmlNode<'a, 'a>>,
    budget: &'r mut Budget,
}

/// One reading of a process. Each call of it has its own.
#[derive(Default)]
pub struct Instance<'a> {
    pub nodes: AHashMap<XmlId, NodeId>,
    pub elements: AHashMap<XmlId, ElementId>,
    pub scopes: Vec<(ScopeId, XmlNode<'a, 'a>)>,
    /// Its nodes, in the order of the file.
    pub order: Vec<NodeId>,
    pub associations: Vec<XmlNode<'a, 'a>>,
    pub flows: Vec<XmlNode<'a, 'a>>,
}

pub fn group<'a>(
    document: &Document<'a>,
    group: &Group<'a>,
    budget: &mut Budget,
    warnings: &mut Vec<Diagnostic>,
) -> Graph {
    let (graph, sources, own, stores, variable_ids, drawn, calls) = Default::default();
    let mut reader =
        Reader { document, graph, sources, own, stores, variable_ids, warnings, drawn, calls, budget };
    for &process in &group.processes {
        let pool = document.pool(process).unwrap_or(process);
        let element = reader.draw(pool, ElementKind::Lane, "pool", None);
        let instance = reader.process(process, Scope { element, ..Scope::default() });
        reader.own.nodes.extend(instance.nodes);
        reader.own.elements.extend(instance.elements.into_iter().chain([(pool.id(), element)]));
    }
    reader.message_flows(&group.messages);
    name_variables(&mut reader.graph.variables, reader.variable_ids.iter());
    let Reader { mut graph, drawn, .. } = reader;
    triggers::find_catchers(&mut graph, budget);
    document.layout.apply(&mut graph.diagram, &drawn);
    graph
}

impl<'a> Reader<'_, 'a> {
    pub fn draw(
        &mut self,
        node: XmlNode<'a, 'a>,
        kind: ElementKind,
        noun: &'static str,
        parent: Option<ElementId>,
    ) -> ElementId {
        let element = self.document.xml.element(node, kind);
        self.budget.spend(ITEM + (element.name.len() + element.id.len()) / 8);
        self.drawn.push(node);
        self.graph.diagram.add(Element { noun, parent, must_run: false, ..element })
    }

    pub fn warn(&mut self, node: XmlNode, message: impl Into<String>) {
        self.budget.spend(ITEM);
        if !self.budget.is_spent() {
            self.warnings.push(self.document.xml.diagnostic(node, message));
        }
    }

    pub fn unmodelled(&mut self, node: XmlNode, what: String) {
        let span = self.document.xml.span(node);
        self.graph.unmodelled.push(Unmodelled { span, what, affects: Affects::Everything });
    }

    /// The node of this instance that an attribute refers to.
    pub fn referent(&self, instance: &Instance, node: XmlNode, attribute: &str) -> Option<NodeId> {
        instance.nodes.get(&self.document.referent(node, attribute)?.id()).copied()
    }

    fn process(&mut self, process: XmlNode<'a, 'a>, scope: Scope) -> Instance<'a> {
        let mut instance = Instance::default();
        self.calls.push(process);
        self.scope(process, scope, &mut instance);
        self.calls.pop();
        self.attach_boundaries(&instance);
        self.attach_strays(&instance);
        for flow in std::mem::take(&mut instance.flows) {
            self.sequence_flow(flow, &mut instance);
        }
        self.links(&instance);
        self.compensations(&instance);
        self.data(&mut instance);
        for &node in &instance.order {
            self.settle(node);
        }
        for &(scope, source) in &instance.scopes {
            self.find_starts(scope);
            self.lanes(source, self.graph.scopes[scope].element, &instance);
        }
        instance
    }

    fn scope(&mut self, container: XmlNode<'a, 'a>, scope: Scope, instance: &mut Instance<'a>) {
        let id = self.graph.scopes.len();
        if let Some(owner) = scope.owner {
            self.graph.nodes[owner].body = Some(id);
        }
        self.graph.scopes.push(scope);
        instance.scopes.push((id, container));
        for part in container.children().filter(XmlNode::is_element) {
            match (tag(part), meaning(part)) {
                (_, Some((noun, kind))) => self.flow_node(part, id, noun, kind, instance),
                ("sequenceFlow", _) => instance.flows.push(part),
                ("association", _) => instance.associations.push(part),
                (name, _) if PASSIVE.contains(&name) => {}
                (name, _) => self.warn(part, format!("`{name}` is not an element of a BPMN process")),
            }
        }
    }

    pub fn add_node(
        &mut self,
        source: XmlNode<'a, 'a>,
        scope: ScopeId,
        noun: &'static str,
        kind: Kind,
        instance: &mut Instance<'a>,
    ) -> NodeId {
        let element = self.draw(source, ElementKind::Action, noun, Some(self.graph.scopes[scope].element));
        let id = self.graph.nodes.len();
        self.graph.nodes.push(Node { element, scope, kind, quantities: (1, 1), ..Node::default() });
        self.sources.push(source);
        instance.order.push(id);
        instance.nodes.insert(source.id(), id);
        instance.elements.insert(source.id(), element);
        id
    }

    fn flow_node(
        &mut self,
        source: XmlNode<'a, 'a>,
        scope: ScopeId,
        noun: &'static str,
        kind: Kind,
        instance: &mut Instance<'a>,
    ) {
        let (noun, kind) = match kind {
            Kind::Activity if flag(source, "triggeredByEvent") == Some(true) => {
                ("event subprocess", Kind::EventSubprocess)
            }
            Kind::EventBased if xml::attribute(source, "eventGatewayType") == Some("Parallel") => {
                (noun, Kind::Parallel)
            }
            _ => (noun, kind),
        };
        let id = self.add_node(source, scope, noun, kind, instance);
        let quantity =
            |name| xml::attribute(source, name).and_then(|text| text.trim().parse().ok()).unwrap_or(1).max(1);
        let node = &mut self.graph.nodes[id];
        node.quantities = (quantity("startQuantity"), quantity("completionQuantity"));
        node.is_for_compensation = flag(source, "isForCompensation") == Some(true);
        node.instantiates = flag(source, "instantiate") == Some(true);
        let (element, is_copy) = (node.element, self.graph.scopes[scope].is_copy);
        self.read_triggers(id);
        if child(source, "standardLoopCharacteristics")
            .or(child(source, "multiInstanceLoopCharacteristics"))
            .is_some()
        {
            self.graph.note(id, "repeats, and is checked as one instance");
        }
        let body = Scope { element, owner: Some(id), is_copy, ..Scope::default() };
        if has_flow_nodes(source) {
            let is_ad_hoc = tag(source) == "adHocSubProcess";
            if is_ad_hoc {
                self.graph.note(id, "runs each of its activities at most once");
            }
            self.scope(source, Scope { is_ad_hoc, ..body }, instance);
        } else if let Some(callee) =
            self.document.referent(source, "calledElement").filter(|c| has_flow_nodes(*c))
        {
            if self.calls.contains(&callee) {
                self.graph.note(id, "is recursive, and is checked as a task");
            } else if self.graph.enclosing(scope).count() >= MAX_DEPTH {
                self.unmodelled(source, format!("a call nested more than {MAX_DEPTH} deep"));
            } else if !self.budget.is_spent() {
                // Each call reads the callee's text again, also where that draws nothing.
                self.budget.spend(callee.range().len() / 16);
                self.process(callee, Scope { is_called: true, is_copy: true, ..body });
            }
        }
    }

    /// Enters a node in its scope and gives it its shape, now that its flows are known.
    fn settle(&mut self, id: NodeId) {
        let node = &self.graph.nodes[id];
        let merges = node.incoming.len() > 1 && node.outgoing.len() < 2;
        let scope = &mut self.graph.scopes[node.scope];
        scope.nodes.push(id);
        if node.kind == Kind::EventSubprocess {
            scope.event_subprocesses.push(id);
        }
        let element = &mut self.graph.diagram[node.element];
        element.must_run = node.kind == Kind::Activity && !scope.is_copy;
        element.kind = match node.kind {
            Kind::Start => ElementKind::Start,
            Kind::End if node.has(&Trigger::Terminate) => ElementKind::Stop,
            Kind::End => ElementKind::End,
            Kind::Catch | Kind::Throw | Kind::Boundary => ElementKind::Event,
            Kind::Activity | Kind::EventSubprocess if node.body.is_some() => ElementKind::Container,
            Kind::Activity | Kind::EventSubprocess => ElementKind::Action,
            Kind::Exclusive if merges => ElementKind::Merge,
            Kind::Exclusive | Kind::EventBased => ElementKind::Decision,
            Kind::Parallel if node.incoming.len() > 1 => ElementKind::Join,
            Kind::Parallel => ElementKind::Fork,
            Kind::Inclusive => ElementKind::Inclusive,
        };
        if tag(self.sources[id]) == "complexGateway" && node.incoming.len() > 1 {
            self.unmodelled(self.sources[id], format!("the join at {}", self.graph.describe(id)));
        } else if node.kind == Kind::EventSubprocess
            && !(node.incoming.is_empty() && node.outgoing.is_empty())
        {
            self.unmodelled(self.sources[id], format!("a sequence flow at {}", self.graph.describe(id)));
        }
    }

    fn find_starts(&mut self, scope: ScopeId) {
        let Graph { nodes, scopes, .. } = &mut self.graph;
        let scope = &mut scopes[scope];
        for &id in &scope.nodes {
            let node = &nodes[id];
            let is_first = node.incoming.is_empty() && !node.is_for_compensation;
            match node.kind {
                Kind::Start => scope.starts.push(id),
                _ if is_first && node.instantiates && scope.owner.is_none() => scope.starts.push(id),
                Kind::Activity | Kind::Exclusive | Kind::Parallel | Kind::Inclusive | Kind::EventBased
                    if is_first =>
                {
                    scope.implicit_starts.push(id);
                }
                _ => {}
            }
        }
        // A call enters by a start event with no trigger, where the process has one.
        if scope.is_called && scope.starts.iter().any(|&start| nodes[start].triggers.is_empty()) {
            scope.starts.retain(|&start| nodes[start].triggers.is_empty());
        }
        if !scope.starts.is_empty() {
            scope.implicit_starts.clear();
        }
        scope.starts.iter().for_each(|&start| nodes[start].is_start = true);
    }

    fn lanes(&mut self, container: XmlNode<'a, 'a>, parent: ElementId, instance: &Instance) {
        let sets = children(container, "laneSet").chain(children(container, "childLaneSet"));
        for lane in sets.flat_map(|set| children(set, "lane")) {
            let element = self.draw(lane, ElementKind::Lane, "lane", Some(parent));
            for member in self.document.referents(lane, "flowNodeRef") {
                if let Some(&member) = instance.elements.get(&member.id())
                    && self.graph.diagram[member].parent == Some(parent)
                {
                    self.graph.diagram[member].parent = Some(element);
                }
            }
            self.lanes(lane, element, instance);
        }
    }
}
