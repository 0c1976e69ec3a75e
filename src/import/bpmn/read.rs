//! From a group's XML to its [`Graph`]: the nodes of each process first, then what refers to them.

use ahash::{AHashMap, AHashSet};
use bauml_lang::source::{Diagnostic, FileId};
use bauml_lang::workflow::{Affects, Element, ElementId, ElementKind, Note, Unmodelled, VariableId};
use roxmltree::{Node as XmlNode, NodeId as XmlId};

use super::calls::Finder;
use super::document::{Document, Group, has_flow_nodes};
use super::graph::{FlowId, Graph, Kind, Node, NodeId, Scope, ScopeId, Trigger};
use super::vocabulary::{listeners, meaning, work};
use super::{catchers, contacts, layout, recursion, repetition};
use crate::import::budget::{ITEM, SizeBudget};
use crate::import::name_variables;
use crate::import::xml::{self, child, children, flag, tag};

pub struct Reader<'r, 'a> {
    /// The file of the process that is being read.
    pub document: &'r Document<'a>,
    pub find: Finder<'r, 'a>,
    pub graph: Graph,
    /// The XML of each node.
    pub sources: Vec<XmlNode<'a, 'a>>,
    /// The nodes and elements of the workflow's pools, which leaves out the copies of called processes.
    pub pools: Instance<'a>,
    pub stores: AHashMap<(FileId, XmlId), VariableId>,
    /// The file's id for each variable.
    pub variable_ids: Vec<String>,
    /// The processes being read, outermost first, to tell a recursive call.
    pub open_processes: Vec<(XmlNode<'a, 'a>, ScopeId)>,
    pub budget: SizeBudget,
    /// The file and the XML of each element.
    pub drawn: Vec<(&'r Document<'a>, XmlNode<'a, 'a>)>,
    /// An unnamed node is described by its neighbours, so these are worded once the whole graph is read.
    unworded: Vec<(NodeId, Remark, String)>,
}

/// What is said of a node.
#[derive(Clone, Copy)]
pub enum Remark {
    /// The words follow the node's name.
    Warning,
    /// An assumption that the checks make. The words follow the node's name.
    Note,
    /// The words go before the node's name.
    Unmodelled,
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
    /// The `conditionExpression` of each flow that has one, default flows aside.
    pub conditions: AHashMap<FlowId, XmlNode<'a, 'a>>,
    /// The flows at which an engine runs a listener's code.
    pub listening_flows: AHashSet<FlowId>,
}

pub fn group<'r, 'a>(
    document: &'r Document<'a>,
    group: &Group<'a>,
    find: Finder<'r, 'a>,
    budget: &mut SizeBudget,
) -> Graph {
    let (graph, sources, pools, stores, variable_ids, open_processes, drawn, unworded) = Default::default();
    let mut reader = Reader {
        document,
        find,
        graph,
        sources,
        pools,
        stores,
        variable_ids,
        open_processes,
        budget: std::mem::take(budget),
        drawn,
        unworded,
    };
    reader.graph.remarks.unmodelled.clone_from(&document.unmodelled);
    for &process in &group.processes {
        let pool = document.pool(process).unwrap_or(process);
        let element = reader.draw(pool, ElementKind::Lane, "pool", None);
        let is_multi_instance = child(pool, "participantMultiplicity")
            .is_some_and(|range| xml::attribute(range, "maximum").is_none_or(|most| most.trim() != "1"));
        let instance = reader.process(process, Scope { element, is_multi_instance, ..Scope::default() });
        reader.pools.nodes.extend(instance.nodes);
        reader.pools.elements.extend(instance.elements.into_iter().chain([(pool.id(), element)]));
    }
    reader.message_flows(&group.messages);
    name_variables(&mut reader.graph.variables, reader.variable_ids.iter());
    for node in catchers::find(&mut reader.graph, &mut reader.budget) {
        reader.remark(node, Remark::Unmodelled, "an error from the listener of");
    }
    contacts::find(&mut reader.graph);
    repetition::tie_counts(&mut reader.graph);
    recursion::find_endless(&mut reader);
    reader.artifacts(group);
    layout::apply(&mut reader.graph.diagram, &reader.drawn);
    if !reader.budget.is_spent() {
        reader.word_remarks();
    }
    *budget = reader.budget;
    reader.graph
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
        self.drawn.push((self.document, node));
        self.graph.diagram.add(Element { noun, parent, must_run: false, ..element })
    }

    /// A called process gets its warnings where it is checked itself.
    pub fn warn(&mut self, node: XmlNode, message: &str) {
        self.budget.spend(ITEM);
        if !self.budget.is_spent() && self.open_processes.len() < 2 {
            self.graph.remarks.warnings.push(self.document.xml.diagnostic(node, message));
        }
    }

    pub fn unmodelled(&mut self, node: XmlNode, what: &str) {
        let (span, what) = (self.document.xml.span(node), what.to_owned());
        self.graph.remarks.unmodelled.push(Unmodelled { span, what, affects: Affects::Everything });
    }

    pub fn remark(&mut self, node: NodeId, remark: Remark, words: impl Into<String>) {
        let is_copy = self.graph.scopes[self.graph.nodes[node].scope].is_copy;
        if !is_copy || matches!(remark, Remark::Unmodelled) {
            self.unworded.push((node, remark, words.into()));
        }
    }

    fn word_remarks(&mut self) {
        let graph = &mut self.graph;
        graph.diagram.describe_unnamed();
        for (node, remark, words) in self.unworded.drain(..) {
            let (name, span) = (graph.describe(node), graph.diagram[graph.nodes[node].element].span);
            let (remarks, message) = (&mut graph.remarks, format!("{name} {words}"));
            match remark {
                Remark::Warning => {
                    remarks.warnings.push(Diagnostic { span: Some(span), message, help: None })
                }
                Remark::Note => remarks.notes.push(Note { span, message }),
                Remark::Unmodelled => {
                    let what = format!("{words} {name}");
                    remarks.unmodelled.push(Unmodelled { span, what, affects: Affects::Everything });
                }
            }
        }
    }

    /// The node of this instance that an attribute refers to.
    pub fn referent(&self, instance: &Instance, node: XmlNode, attribute: &str) -> Option<NodeId> {
        instance.nodes.get(&self.document.referent(node, attribute)?.id()).copied()
    }

    pub fn process(&mut self, process: XmlNode<'a, 'a>, scope: Scope) -> Instance<'a> {
        let mut instance = Instance::default();
        self.open_processes.push((process, self.graph.scopes.len()));
        let unknown = self.document.unmodelled_in.get(&process.id()).map_or(&[][..], Vec::as_slice);
        self.budget.spend(unknown.iter().map(|part| ITEM + part.what.len() / 8).sum());
        self.graph.remarks.unmodelled.extend_from_slice(unknown);
        self.scope(process, scope, &mut instance);
        instance.associations.extend(self.document.associations.get(&process.id()).into_iter().flatten());
        self.attach_boundaries(&instance);
        self.attach_strays(&instance);
        for flow in std::mem::take(&mut instance.flows) {
            self.sequence_flow(flow, &mut instance);
        }
        self.links(&instance);
        self.local_signals(&instance);
        self.compensations(&instance);
        self.data(&mut instance);
        self.conditions(process, &instance);
        self.race_timers(&instance);
        for &node in &instance.order {
            self.settle(node);
        }
        for &(scope, source) in &instance.scopes {
            self.find_starts(scope);
            self.lanes(source, self.graph.scopes[scope].element, &instance);
        }
        self.open_processes.pop();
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
                // Data and lanes are read later, and what is unknown has been named.
                _ => {}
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
            Kind::EventBased
                if xml::attribute(source, "eventGatewayType").map(str::trim) == Some("Parallel") =>
            {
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
        node.listeners = listeners(source);
        node.instantiates = flag(source, "instantiate") == Some(true);
        let (element, is_copy) = (node.element, self.graph.scopes[scope].is_copy);
        self.read_triggers(id);
        let body = Scope { element, owner: Some(id), is_copy, ..Scope::default() };
        if kind == Kind::Activity {
            self.graph.nodes[id].repetition = repetition::of(source);
        }
        if has_flow_nodes(source) {
            self.scope(source, Scope { is_ad_hoc: tag(source) == "adHocSubProcess", ..body }, instance);
        } else if tag(source) == "callActivity" {
            self.call(id, body);
        } else if kind == Kind::Activity {
            self.graph.nodes[id].work = work(source);
        }
    }

    /// Enters a node in its scope and gives it its shape, now that its flows are known.
    fn settle(&mut self, id: NodeId) {
        let node = &self.graph.nodes[id];
        let must_run = self.must_run(id);
        let merges = node.incoming.len() > 1 && node.outgoing.len() < 2;
        let scope = &mut self.graph.scopes[node.scope];
        scope.nodes.push(id);
        if node.kind == Kind::EventSubprocess {
            scope.event_subprocesses.push(id);
        }
        let element = &mut self.graph.diagram[node.element];
        element.must_run = must_run && !scope.is_copy;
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
            self.remark(id, Remark::Unmodelled, "the join at");
        } else if node.kind == Kind::EventSubprocess
            && !(node.incoming.is_empty() && node.outgoing.is_empty())
        {
            self.remark(id, Remark::Unmodelled, "a sequence flow at");
        } else if node.kind == Kind::Catch
            && !node.incoming.is_empty()
            && node.triggers.iter().any(|trigger| matches!(trigger, Trigger::Raised(_) | Trigger::Compensate))
        {
            // Only a boundary event or an event subprocess can catch these.
            self.remark(id, Remark::Unmodelled, "a sequence flow into");
        } else if node.kind == Kind::Start && self.has_misplaced_trigger(id) {
            self.remark(id, Remark::Unmodelled, "a start outside an event subprocess by");
        }
    }

    /// Whether a start event waits for something that is thrown, though it does not start an event subprocess.
    fn has_misplaced_trigger(&self, start: NodeId) -> bool {
        let node = &self.graph.nodes[start];
        let scope = &self.graph.scopes[node.scope];
        let is_process = scope.owner.is_none() || scope.is_called;
        let is_raised = node.triggers.iter().any(|trigger| matches!(trigger, Trigger::Raised(_)));
        self.graph.event_subprocess(node.scope).is_none()
            && (is_raised || (is_process && node.has(&Trigger::Compensate)))
    }

    /// Whether a node gets a `runs` check. An end event with an incoming flow gets none, since it would only
    /// repeat the finding on whatever blocks that flow. Nor does a compensation boundary event, whose handler
    /// has one.
    fn must_run(&self, id: NodeId) -> bool {
        let node = &self.graph.nodes[id];
        match node.kind {
            Kind::Activity | Kind::Catch => true,
            Kind::Throw => meaning(self.sources[id]).is_some(),
            Kind::Boundary => !node.has(&Trigger::Compensate),
            Kind::Start => self.graph.event_subprocess(node.scope).is_some(),
            Kind::End => node.incoming.is_empty(),
            _ => false,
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
                Kind::Catch | Kind::Throw if is_first && scope.is_ad_hoc && !node.has(&Trigger::Link) => {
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
