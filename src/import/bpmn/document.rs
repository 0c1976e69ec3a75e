//! The file as a whole: what an id refers to, and which processes make up one workflow.

use ahash::AHashMap;
use bauml_lang::source::{Diagnostic, FileId};
use bauml_lang::workflow::Unmodelled;
use indexmap::IndexMap;
use petgraph::unionfind::UnionFind;
use roxmltree::{Node, NodeId};

use super::calls::Callables;
use super::layout::Layout;
use super::vocabulary::is_flow_node;
use super::{artifacts, unknown};
use crate::import::budget::count_drawn;
use crate::import::xml::{self, Xml, children, tag};

pub struct Document<'a> {
    pub xml: &'a Xml<'a>,
    pub layout: Layout<'a>,
    pub warnings: Vec<Diagnostic>,
    /// What is not modelled outside the processes, and so may affect any of them.
    pub unmodelled: Vec<Unmodelled>,
    /// What is not modelled in each process.
    pub unmodelled_in: AHashMap<NodeId, Vec<Unmodelled>>,
    pub callables: Callables<'a>,
    /// The associations that a collaboration holds, by the process in which they start.
    pub associations: AHashMap<NodeId, Vec<Node<'a, 'a>>>,
    /// The annotations and groups that are drawn with each process, and their associations.
    pub artifacts: AHashMap<NodeId, Vec<Node<'a, 'a>>>,
    ids: AHashMap<&'a str, Node<'a, 'a>>,
    /// Those that hold a flow node.
    processes: Vec<Node<'a, 'a>>,
    /// The pool that shows each process.
    pools: AHashMap<NodeId, Node<'a, 'a>>,
    messages: Vec<MessageFlow<'a>>,
}

#[derive(Clone, Copy)]
pub struct MessageFlow<'a> {
    pub flow: Node<'a, 'a>,
    pub from: Option<Node<'a, 'a>>,
    pub to: Option<Node<'a, 'a>>,
}

/// Processes that message flows join.
pub struct Group<'a> {
    /// The collaboration, or the only process: what the workflow is named after.
    pub title: Node<'a, 'a>,
    pub processes: Vec<Node<'a, 'a>>,
    pub messages: Vec<MessageFlow<'a>>,
}

impl<'a> Document<'a> {
    pub fn new(xml: &'a Xml<'a>) -> Result<Self, Vec<Diagnostic>> {
        let root = xml.root();
        let is_drawn = |&node: &_| is_flow_node(node) || tag(node).ends_with("Flow");
        count_drawn(xml, root.descendants().filter(is_drawn))?;
        let processes: Vec<_> =
            children(root, "process").filter(|process| has_flow_nodes(*process)).collect();
        let choreographies = children(root, "choreography");
        if processes.is_empty() {
            return Err(vec![match choreographies.clone().next() {
                Some(node) => {
                    xml.diagnostic(node, "a choreography cannot be checked, and the file has no process")
                }
                None => xml.diagnostic(root, "the file has no process with an activity, event or gateway"),
            }]);
        }
        let mut warnings: Vec<_> =
            choreographies.map(|node| xml.diagnostic(node, "this choreography is not checked")).collect();
        let unmodelled = unknown::outside_processes(xml, &mut warnings);
        let unmodelled_in =
            processes.iter().map(|&process| (process.id(), unknown::in_process(xml, process))).collect();
        let (layout, callables) = (Layout::new(root), Callables::of(root));
        let ids = index(xml).map_err(|error| vec![error])?;
        let (pools, messages, associations, artifacts) = Default::default();
        let mut document = Self {
            xml,
            layout,
            warnings,
            unmodelled,
            unmodelled_in,
            callables,
            associations,
            artifacts,
            ids,
            processes,
            pools,
            messages,
        };
        for collaboration in children(root, "collaboration") {
            for association in children(collaboration, "association") {
                let source = document.referent(association, "sourceRef");
                if let Some(process) =
                    source.and_then(|source| source.ancestors().find(|&node| tag(node) == "process"))
                {
                    document.associations.entry(process.id()).or_default().push(association);
                }
            }
            for pool in children(collaboration, "participant") {
                if let Some(process) = document.referent(pool, "processRef") {
                    document.pools.entry(process.id()).or_insert(pool);
                }
            }
        }
        for flow in root.children().flat_map(|owner| children(owner, "messageFlow")) {
            let (from, to) = (document.referent(flow, "sourceRef"), document.referent(flow, "targetRef"));
            if from.is_none() || to.is_none() {
                let message = "this message flow has a loose end, which is taken to be the outside world";
                document.warnings.push(xml.diagnostic(flow, message));
            }
            document.messages.push(MessageFlow { flow, from, to });
        }
        document.artifacts = artifacts::by_process(&document, &document.processes);
        Ok(document)
    }

    pub fn file(&self) -> FileId {
        self.xml.span(self.xml.root()).file
    }

    /// Some references are qualified names, so a prefix is dropped if the id has none.
    pub fn resolve(&self, reference: &str) -> Option<Node<'a, 'a>> {
        let reference = reference.trim();
        self.ids.get(reference).or_else(|| self.ids.get(xml::local(reference))).copied()
    }

    /// The element that an attribute refers to.
    pub fn referent(&self, node: Node, attribute: &str) -> Option<Node<'a, 'a>> {
        self.resolve(xml::attribute(node, attribute)?)
    }

    /// The elements that the children of this name refer to in their text.
    pub fn referents(&self, node: Node, name: &'static str) -> Vec<Node<'a, 'a>> {
        children(node, name).filter_map(|child| self.resolve(&xml::text(child))).collect()
    }

    pub fn pool(&self, process: Node) -> Option<Node<'a, 'a>> {
        self.pools.get(&process.id()).copied()
    }

    pub fn groups(&self) -> Vec<Group<'a>> {
        let positions: AHashMap<_, _> = self.processes.iter().map(Node::id).zip(0..).collect();
        let position = |end: Option<Node<'a, 'a>>| -> Option<usize> {
            let end = self.referent(end?, "processRef").or(end)?;
            end.ancestors().find_map(|node| positions.get(&node.id()).copied())
        };
        let mut sets = UnionFind::new(self.processes.len());
        for message in &self.messages {
            if let (Some(from), Some(to)) = (position(message.from), position(message.to)) {
                sets.union(from, to);
            }
        }
        let mut groups = IndexMap::new();
        for (position, &process) in self.processes.iter().enumerate() {
            let empty = || Group { title: process, processes: Vec::new(), messages: Vec::new() };
            groups.entry(sets.find_mut(position)).or_insert_with(empty).processes.push(process);
        }
        for &message in &self.messages {
            let (from, to) = (position(message.from), position(message.to));
            if let Some(group) = from.or(to).and_then(|position| groups.get_mut(&sets.find_mut(position))) {
                group.messages.push(message);
                if group.processes.len() > 1 && tag(group.title) == "process" {
                    group.title = message.flow.parent().unwrap_or(group.title);
                }
            }
        }
        groups.into_values().collect()
    }
}

pub fn has_flow_nodes(container: Node) -> bool {
    container.children().any(is_flow_node)
}

/// The ids of the model proper. Drawings and tools' extensions often repeat them.
fn index<'a>(xml: &'a Xml<'a>) -> Result<AHashMap<&'a str, Node<'a, 'a>>, Diagnostic> {
    let mut ids = AHashMap::new();
    let mut pending = vec![xml.root()];
    while let Some(node) = pending.pop() {
        if let Some(id) = xml::attribute(node, "id").map(str::trim).filter(|id| !id.is_empty()) {
            let first = ids.entry(id).or_insert(node);
            if *first != node && is_flow_node(node) {
                if is_flow_node(*first) {
                    let line = xml.line(*first);
                    let message =
                        format!("the id `{id}` is also used on line {line}, so flows to it are ambiguous");
                    return Err(xml.diagnostic(node, message));
                }
                *first = node;
            }
        }
        let parts = node.children().rev().filter(Node::is_element);
        pending.extend(parts.filter(|part| !matches!(tag(*part), "BPMNDiagram" | "extensionElements")));
    }
    Ok(ids)
}
