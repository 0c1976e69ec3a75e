//! Processes that IBM WebSphere Business Modeler exports as XML.

mod pins;
mod repositories;
mod vocabulary;

use ahash::{AHashMap, AHashSet};
use bauml_lang::source::Diagnostic;
use bauml_lang::workflow::{
    self, Activity, Affects, Behaviour, Dialect, Element, ElementId, ElementKind, Multiplicity, NodeId,
    NodeKind, Note, PinSet, Rounds, Unmodelled, Workflow, unique_labels,
};
use pins::{INPUT, OUTPUT, Side};
use repositories::Repositories;
use roxmltree::Node;
use vocabulary::WBM;

use super::budget::SizeBudget;
use super::vocabulary::lists;
use super::xml::{Xml, child, children, flag, tag};
use super::{Workflows, name_variables};

/// What each XML node of a signature costs in a call, in the units of a [`SizeBudget`].
const PIN: usize = 8;

pub fn read(xml: &Xml) -> Result<Workflows, Diagnostic> {
    let catalogs = children(xml.root(), "processModel").flat_map(|model| model.children());
    let globals: Vec<_> = catalogs.flat_map(|catalog| catalog.children()).filter(Node::is_element).collect();
    let signatures =
        globals.iter().map(|&global| ((global.tag_name().name(), name(global)), global)).collect();
    let mut read = Workflows::default();
    let mut budget = SizeBudget::default();
    let processes = globals.iter().copied().filter(|global| global.tag_name().name() == "process");
    for (process, label) in processes.clone().zip(unique_labels(processes.map(|process| (name(process), ""))))
    {
        if parts(process).next().is_none() {
            read.warnings
                .push(xml.diagnostic(process, format!("the process `{label}` is empty, and is not checked")));
            continue;
        }
        let workflow = Workflow::new(
            label,
            xml.span(process),
            Default::default(),
            Behaviour::Activity(Activity::default()),
        );
        let mut reader = Reader {
            xml,
            signatures: &signatures,
            workflow,
            warnings: &mut read.warnings,
            budget: &mut budget,
            searched: AHashSet::new(),
            repositories: Vec::new(),
            variable_ids: Vec::new(),
        };
        reader.report_unknowns(process);
        let behaviour = Behaviour::Activity(reader.process(process, None)?);
        name_variables(&mut reader.workflow.variables, reader.variable_ids.iter());
        read.workflows.push(Workflow { behaviour, ..reader.workflow });
    }
    Ok(read)
}

fn name<'a>(node: Node<'a, '_>) -> &'a str {
    node.attribute("name").unwrap_or_default()
}

fn content<'a, 'text>(process: Node<'a, 'text>, kind: &'static str) -> impl Iterator<Item = Node<'a, 'text>> {
    children(process, "flowContent").flat_map(move |content| children(content, kind))
}

/// The nodes of a process that tokens pass, of a known kind or not.
fn parts<'a, 'text>(process: Node<'a, 'text>) -> impl Iterator<Item = Node<'a, 'text>> {
    let is_passive =
        |part| matches!(tag(part), "connection" | "localRepository") || lists(WBM.harmless, tag(part));
    children(process, "flowContent")
        .flat_map(|content| content.children())
        .filter(move |&part| part.is_element() && !is_passive(part))
}

struct Reader<'a, 'r> {
    xml: &'a Xml<'a>,
    /// The global tasks, services and processes, by kind and name.
    signatures: &'r AHashMap<(&'a str, &'a str), Node<'a, 'a>>,
    workflow: Workflow,
    warnings: &'r mut Vec<Diagnostic>,
    budget: &'r mut SizeBudget,
    /// The process and the signatures in which unknown elements have been looked for.
    searched: AHashSet<roxmltree::NodeId>,
    /// Those of the process and of each subprocess around what is being read.
    repositories: Vec<Repositories<'a>>,
    variable_ids: Vec<String>,
}

/// A process or subprocess while it is read.
struct Level<'a> {
    parent: Option<ElementId>,
    activity: Activity,
    names: AHashMap<&'a str, NodeId>,
    /// Each node's XML with its input and output pins.
    sides: Vec<(Node<'a, 'a>, [Side<'a>; 2])>,
    /// The pins of the process itself, and the node that stands for each that is connected.
    border: [Side<'a>; 2],
    border_nodes: [AHashMap<&'a str, NodeId>; 2],
}

impl<'a> Reader<'a, '_> {
    fn element(
        &mut self,
        kind: ElementKind,
        node: Node,
        title: &str,
        parent: Option<ElementId>,
    ) -> ElementId {
        // Names are local to a subprocess, so an id is a path.
        let id = parent.map_or_else(
            || title.to_owned(),
            |parent| format!("{}/{title}", self.workflow.diagram[parent].id),
        );
        self.workflow.diagram.add(Element { parent, ..Element::new(kind, id, title, self.xml.span(node)) })
    }

    fn unmodelled(&mut self, node: Node, what: String, affects: Affects) {
        self.workflow.unmodelled.push(Unmodelled { span: self.xml.span(node), what, affects });
    }

    fn report_unknowns(&mut self, global: Node<'a, 'a>) {
        if !self.searched.insert(global.id()) {
            return;
        }
        for mut unknown in WBM.unknowns(global) {
            if unknown.attribute.is_none() && unknown.node.parent().map(tag) == Some("flowContent") {
                unknown.what = format!("the {} `{}`", tag(unknown.node), name(unknown.node));
            }
            self.workflow.unmodelled.push(unknown.affecting(Affects::Everything, self.xml));
        }
    }

    fn process(&mut self, process: Node<'a, 'a>, parent: Option<ElementId>) -> Result<Activity, Diagnostic> {
        let (names, sides, border_nodes) = Default::default();
        let activity = Activity { dialect: Dialect::Wbm, ..Activity::default() };
        let border = [INPUT, OUTPUT].map(|side| Side::of_task(process, side));
        let mut level = Level { parent, activity, names, sides, border, border_nodes };
        let repositories = self.declare_repositories(process);
        self.repositories.push(repositories);
        for part in parts(process) {
            let node = self.node(part, &mut level)?;
            if level.names.insert(name(part), node).is_some() {
                return Err(self.xml.diagnostic(part, format!("two nodes are called `{}`", name(part))));
            }
        }
        for connection in content(process, "connection") {
            if !self.connect_repository(connection, &mut level) {
                self.connect(connection, &mut level)?;
            }
        }
        for (id, (part, sides)) in level.sides.iter().enumerate() {
            self.report_loose_pins(*part, sides);
            let element = level.activity.nodes[id].element;
            let [inputs, outputs] = sides.each_ref().map(|side| self.pinsets(side, element));
            let node = &mut level.activity.nodes[id];
            node.accesses = self.read_pins(sides, true);
            // The branches of a fork or a join are not alternatives.
            if !matches!(node.kind, NodeKind::Fork | NodeKind::Join) {
                (node.input_sets, node.output_sets) = (inputs, outputs);
            }
        }
        if parent.is_none() {
            self.report_loose_pins(process, &level.border);
            self.read_pins(&level.border, false);
        }
        self.repositories.pop();
        for id in level.activity.dead_ends() {
            let part = level.sides[id].0;
            let message = format!("`{}` has no way on, so its token ends there", name(part));
            self.warnings.push(self.xml.diagnostic(part, message));
        }
        level.activity.related = level.border[OUTPUT].sets.iter().map(|set| set.follows.clone()).collect();
        [level.activity.input_sets, level.activity.output_sets] = [INPUT, OUTPUT].map(|side| {
            let connected = |set: &pins::Set| {
                set.pins.iter().filter_map(|pin| level.border_nodes[side].get(pin).copied()).collect()
            };
            level.border[side].sets.iter().map(connected).collect()
        });
        Ok(level.activity)
    }

    fn node(&mut self, part: Node<'a, 'a>, level: &mut Level<'a>) -> Result<NodeId, Diagnostic> {
        let (tag, span) = (tag(part), self.xml.span(part));
        let (shape, mut kind) = match tag {
            "startNode" => (ElementKind::Start, NodeKind::Start),
            "endNode" => (ElementKind::End, NodeKind::End),
            "stopNode" => (ElementKind::Stop, NodeKind::Stop),
            "decision" if flag(part, "isInclusive") == Some(true) => {
                (ElementKind::Inclusive, NodeKind::InclusiveDecision)
            }
            "decision" => (ElementKind::Decision, NodeKind::Decision),
            "merge" => (ElementKind::Merge, NodeKind::Merge),
            "fork" => (ElementKind::Fork, NodeKind::Fork),
            "join" => (ElementKind::Join, NodeKind::Join),
            _ if parts(part).next().is_some() => (ElementKind::Container, NodeKind::Action),
            _ => (ElementKind::Action, NodeKind::Action),
        };
        let element = self.element(shape, part, name(part), level.parent);
        let called = [("callToTask", "task"), ("callToService", "service"), ("callToProcess", "process")];
        let callee = called
            .iter()
            .find(|call| call.0 == tag)
            .map(|&(_, kind)| (kind, part.attribute(kind).unwrap_or_default()));
        let sides = match (callee, callee.and_then(|callee| self.signatures.get(&callee))) {
            (_, Some(&signature)) => {
                // A process that is flattened brings its own unknown elements along.
                if tag != "callToProcess" {
                    self.report_unknowns(signature);
                }
                // Each call has its own copy of the pins.
                let lists = children(signature, "inputs").chain(children(signature, "outputs"));
                self.budget.spend(PIN * lists.map(|list| list.descendants().len()).sum::<usize>());
                self.budget.check(span)?;
                [INPUT, OUTPUT].map(|side| Side::of_task(signature, side).with_additions(part, side))
            }
            (Some((_, callee)), None) => {
                let message = format!(
                    "`{callee}` is not in this file, so the call needs and fills all its connected pins"
                );
                self.workflow.notes.push(Note { span, message });
                [(); 2].map(|()| Side::open())
            }
            _ if matches!(shape, ElementKind::Action | ElementKind::Container) => {
                [INPUT, OUTPUT].map(|side| Side::of_task(part, side))
            }
            _ if matches!(shape, ElementKind::Start | ElementKind::End | ElementKind::Stop) => {
                [(); 2].map(|()| Side::open())
            }
            _ => [INPUT, OUTPUT].map(|side| Side::of_branches(part, side)),
        };
        match callee {
            Some(("process", process)) if flag(part, "callSynchronously") != Some(false) => {
                kind = NodeKind::Call(process.to_owned())
            }
            None if shape == ElementKind::Container => {
                self.workflow.diagram[element].must_run = true;
                kind = NodeKind::Subprocess(Box::new(self.process(part, Some(element))?));
            }
            _ => {}
        }
        let mut node = workflow::Node::new(element, kind);
        node.rounds = match tag {
            "loop" if flag(part, "isConditionTestedFirst") == Some(false) => Rounds::AtLeastOne,
            "loop" | "forLoop" => Rounds::Any,
            _ => Rounds::One,
        };
        if let Some(criterion) = part.attribute("associatedOutputCriterion").filter(|name| !name.is_empty()) {
            node.delivers = level.border[OUTPUT].sets.iter().position(|set| name(set.node) == criterion);
            if node.delivers.is_none() && !level.border[OUTPUT].sets.is_empty() {
                self.unmodelled(
                    part,
                    format!("the undeclared output pinset `{criterion}`"),
                    Affects::Everything,
                );
            }
        }
        level.sides.push((part, sides));
        Ok(level.activity.add_node(node))
    }

    /// Reports what is unknown about a node's pins, and returns what they do to repositories.
    fn read_pins(&mut self, sides: &[Side<'a>; 2], is_node: bool) -> Vec<workflow::Access> {
        for (node, what) in sides.iter().flat_map(|side| &side.unknowns) {
            self.unmodelled(*node, what.clone(), Affects::Everything);
        }
        [INPUT, OUTPUT].map(|side| self.accesses(&sides[side], side, is_node)).concat()
    }

    /// Returns whether one end of the connection is a repository, in which case no token passes along it.
    fn connect_repository(&mut self, connection: Node<'a, 'a>, level: &mut Level<'a>) -> bool {
        for (one, other, side) in [("source", "target", INPUT), ("target", "source", OUTPUT)] {
            let repository = child(connection, one).and_then(|end| end.attribute("node"));
            let is_local =
                |name: &&str| self.repositories.last().is_some_and(|local| local.contains_key(name));
            let Some(repository) = repository.filter(is_local) else { continue };
            let is_served = child(connection, other).is_some_and(|end| {
                let node = end.attribute("node").and_then(|name| level.names.get(name));
                let pin = end.attribute("contactPoint").unwrap_or_default();
                node.is_some_and(|&node| level.sides[node].1[side].serve(pin, repository, connection))
            });
            if !is_served {
                self.unmodelled(
                    connection,
                    format!("this connection to the repository `{repository}`"),
                    Affects::Data,
                );
            }
            return true;
        }
        false
    }

    fn connect(&mut self, connection: Node<'a, 'a>, level: &mut Level<'a>) -> Result<(), Diagnostic> {
        let ((from, gives), (to, takes)) =
            (self.end(connection, "source", OUTPUT, level)?, self.end(connection, "target", INPUT, level)?);
        let element = |node: NodeId| level.activity.nodes[node].element;
        let flow = self.element(
            ElementKind::Flow { from: element(from), to: element(to) },
            connection,
            name(connection),
            level.parent,
        );
        let drawn = &mut self.workflow.diagram[flow];
        (drawn.noun, drawn.name) = ("connection", String::new());
        let edge = level.activity.add_edge(flow, from, to);
        let guarded = matches!(level.activity.nodes[from].kind, NodeKind::Decision);
        let edge = &mut level.activity.edges[edge];
        (edge.guarded, edge.gives, edge.takes) = (guarded, gives, takes);
        Ok(())
    }

    /// The node at one end of the edge that is about to be added, and the multiplicity of its pin.
    fn end(
        &mut self,
        connection: Node<'a, 'a>,
        tag: &'static str,
        side: usize,
        level: &mut Level<'a>,
    ) -> Result<(NodeId, Option<Multiplicity>), Diagnostic> {
        let xml = self.xml;
        let end = child(connection, tag)
            .ok_or_else(|| xml.diagnostic(connection, format!("this connection has no `{tag}`")))?;
        let (pin, edge) = (end.attribute("contactPoint").unwrap_or_default(), level.activity.edges.len());
        if let Some(owner) = end.attribute("node") {
            let &node = level
                .names
                .get(owner)
                .ok_or_else(|| xml.diagnostic(end, format!("there is no node `{owner}`")))?;
            let pin = level.sides[node].1[side].connect(pin, edge).map(|count| (node, count));
            return pin.map_err(|problem| xml.diagnostic(end, format!("`{owner}` {problem}")));
        }
        // Inside the process, its inputs are sources and its outputs are targets.
        let side = if side == OUTPUT { INPUT } else { OUTPUT };
        let count = level.border[side]
            .connect(pin, edge)
            .map_err(|problem| xml.diagnostic(end, format!("the process {problem}")))?;
        let optional = count.is_some_and(|count| count.least == 0);
        let kind = if side == INPUT { NodeKind::Input { optional } } else { NodeKind::Output { optional } };
        let element = self.element(ElementKind::Data, end, pin, level.parent);
        self.workflow.diagram[element].noun = if side == INPUT { "input" } else { "output" };
        let node = level.activity.add_node(workflow::Node::new(element, kind));
        level.border_nodes[side].insert(pin, node);
        Ok((node, count))
    }

    fn pinsets(&mut self, side: &Side, owner: ElementId) -> Vec<PinSet> {
        let pinset = |set: &pins::Set| {
            let element = (side.sets.len() > 1)
                .then(|| self.element(ElementKind::Pin, set.node, name(set.node), Some(owner)));
            PinSet { element, ..side.edges(set) }
        };
        side.sets.iter().map(pinset).collect()
    }

    fn report_loose_pins(&mut self, owner: Node, sides: &[Side; 2]) {
        let loose: Vec<_> = sides.iter().flat_map(Side::loose_pins).map(|pin| format!("`{pin}`")).collect();
        if !loose.is_empty() {
            let message = format!(
                "`{}` has pins with no connection, which are left out: {}",
                name(owner),
                loose.join(", ")
            );
            self.warnings.push(self.xml.diagnostic(owner, message));
        }
    }
}
