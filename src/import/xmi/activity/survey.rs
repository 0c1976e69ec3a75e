//! Which nodes and edges make up each workflow.
//!
//! Nesting alone does not tell. Visual Paradigm keeps nodes in packages and all edges in one made-up
//! activity, and Enterprise Architect ends edges at activities and objects that lie outside. So a
//! node's home is its activity, or else its package, and edges join homes into workflows.

use ahash::{AHashMap, AHashSet};
use bauml_lang::source::Diagnostic;
use bauml_lang::workflow::unique_labels;
use indexmap::{IndexMap, IndexSet};
use petgraph::unionfind::UnionFind;
use roxmltree::{Node, NodeId};

use super::kinds::{is_edge, is_node, is_pin};
use crate::import::xmi::model::{Xmi, metaclass};
use crate::import::xml::{self, flag, tag};

pub struct Survey<'a> {
    pub plans: Vec<Plan<'a>>,
    /// The node that each pin belongs to.
    owners: AHashMap<NodeId, Node<'a, 'a>>,
    /// The plan of each activity, and of each operation that one activity implements.
    behaviours: AHashMap<NodeId, usize>,
}

pub struct Plan<'a> {
    /// The activity or package that it is named after.
    pub title: Node<'a, 'a>,
    pub name: String,
    /// In the order of the file, so a structured node comes before what it holds.
    pub nodes: Vec<Node<'a, 'a>>,
    pub wires: Vec<Wire<'a>>,
    /// The edges at its nodes whose other end is not in the file.
    pub loose_edges: Vec<Node<'a, 'a>>,
    pub pins: Vec<Node<'a, 'a>>,
    /// Partitions and interruptible regions.
    pub groups: Vec<Node<'a, 'a>>,
    /// Whether an exception can leave it.
    pub raises: bool,
}

/// An edge, with the nodes or pins at its ends.
#[derive(Clone, Copy)]
pub struct Wire<'a> {
    pub edge: Node<'a, 'a>,
    pub from: Node<'a, 'a>,
    pub to: Node<'a, 'a>,
}

fn home<'a>(node: Node<'a, 'a>) -> Node<'a, 'a> {
    let mut around = node.ancestors().skip(1);
    around
        .find(|owner| matches!(metaclass(*owner), "Activity" | "Package" | "Model"))
        .unwrap_or(node.document().root_element())
}

impl<'a> Survey<'a> {
    pub fn new(xmi: &Xmi<'a>, warnings: &mut Vec<Diagnostic>) -> Self {
        let mut survey = Self { plans: Vec::new(), owners: owners(xmi), behaviours: AHashMap::new() };
        let (wires, loose) = wires(xmi, warnings);
        let declared: IndexSet<_> = xmi.elements.iter().copied().filter(|&node| is_node(node)).collect();
        let mut nodes = declared.clone();
        nodes.extend(wires.iter().flat_map(|wire| [survey.owner(wire.from), survey.owner(wire.to)]));

        // An element that is a node only by being an edge's end has no home but that edge's.
        let mut homes = IndexSet::new();
        let mut key = |node: Node<'a, 'a>| {
            homes.insert_full(if declared.contains(&node) { (home(node), true) } else { (node, false) }).0
        };
        let keys: Vec<_> = nodes.iter().map(|&node| key(node)).collect();
        let mut sets = UnionFind::new(homes.len());
        let key = |end| nodes.get_index_of(&survey.owner(end)).map(|position| keys[position]);
        for wire in &wires {
            key(wire.from).zip(key(wire.to)).map(|(from, to)| sets.union(from, to));
        }
        let sets = sets.into_labeling();
        let mut plans = IndexMap::new();
        for (&node, &key) in nodes.iter().zip(&keys) {
            let (name, nodes, wires, loose_edges, pins, groups, raises) = Default::default();
            plans
                .entry(sets[key])
                .or_insert(Plan { title: home(node), name, nodes, wires, loose_edges, pins, groups, raises })
                .nodes
                .push(node);
        }
        let plan_of = |end| key(end).map(|key| sets[key]);
        for &wire in &wires {
            plan_of(wire.from)
                .and_then(|set| plans.get_mut(&set))
                .into_iter()
                .for_each(|plan| plan.wires.push(wire));
        }
        for (edge, end) in loose {
            plan_of(end)
                .and_then(|set| plans.get_mut(&set))
                .into_iter()
                .for_each(|plan| plan.loose_edges.push(edge));
        }
        for &element in &xmi.elements {
            if survey.owners.contains_key(&element.id()) {
                plan_of(element)
                    .and_then(|set| plans.get_mut(&set))
                    .into_iter()
                    .for_each(|plan| plan.pins.push(element));
            } else if matches!(metaclass(element), "ActivityPartition" | "InterruptibleActivityRegion")
                || tag(element) == "subpartition"
            {
                let plan =
                    homes.get_index_of(&(home(element), true)).and_then(|key| plans.get_mut(&sets[key]));
                plan.into_iter().for_each(|plan| plan.groups.push(element));
            }
        }
        let holds_edges: AHashSet<_> = wires.iter().map(|wire| home(wire.edge)).collect();
        for &activity in xmi.elements.iter().filter(|&&element| metaclass(element) == "Activity") {
            if !homes.contains(&(activity, true))
                && !holds_edges.contains(&activity)
                && !nodes.contains(&activity)
            {
                let title = xmi.xml.element(activity, bauml_lang::workflow::ElementKind::Action);
                warnings.push(xmi.xml.diagnostic(
                    activity,
                    format!("the activity `{}` is empty, and is skipped", title.title()),
                ));
            }
        }
        survey.plans = plans.into_values().collect();
        survey.name_plans(xmi);
        survey.find_behaviours(xmi);
        survey.find_raising(xmi);
        survey
    }

    fn name_plans(&mut self, xmi: &Xmi) {
        let titles: Vec<_> =
            self.plans.iter().map(|plan| (xml::name(plan.title), xmi.xml.id(plan.title))).collect();
        let names = unique_labels(titles.iter().map(|(name, id)| (name.as_str(), id.as_str())));
        self.plans.iter_mut().zip(names).for_each(|(plan, name)| plan.name = name);
    }

    fn find_behaviours(&mut self, xmi: &Xmi<'a>) {
        for (position, plan) in self.plans.iter().enumerate() {
            let operation = xmi.one(plan.title, "specification");
            for behaviour in operation.into_iter().chain([plan.title]) {
                self.behaviours.entry(behaviour.id()).or_insert(position);
            }
        }
    }

    fn find_raising(&mut self, xmi: &Xmi<'a>) {
        let (mut callers, mut pending) = (vec![Vec::new(); self.plans.len()], Vec::new());
        for (position, plan) in self.plans.iter().enumerate() {
            for &node in &plan.nodes {
                pending.extend((metaclass(node) == "RaiseExceptionAction").then_some(position));
                self.callee_position(xmi, node).into_iter().for_each(|callee| callers[callee].push(position));
            }
        }
        while let Some(position) = pending.pop() {
            self.plans[position].raises = true;
            pending.append(&mut callers[position]);
        }
    }

    /// The node at an edge's end: the end itself, unless that is a pin.
    pub fn owner(&self, end: Node<'a, 'a>) -> Node<'a, 'a> {
        self.owners.get(&end.id()).copied().unwrap_or(end)
    }

    fn callee_position(&self, xmi: &Xmi<'a>, call: Node<'a, 'a>) -> Option<usize> {
        let called = called(xmi, call).filter(|_| flag(call, "isSynchronous") != Some(false))?;
        let mut behaviours = [called].into_iter().chain(xmi.one(called, "method"));
        behaviours.find_map(|behaviour| self.behaviours.get(&behaviour.id())).copied()
    }

    /// The workflow that a node runs and waits for.
    pub fn callee(&self, xmi: &Xmi<'a>, call: Node<'a, 'a>) -> Option<&Plan<'a>> {
        Some(&self.plans[self.callee_position(xmi, call)?])
    }
}

/// The behaviour or operation that a node calls. An activity that is used as a node calls itself.
pub fn called<'a>(xmi: &Xmi<'a>, call: Node<'a, 'a>) -> Option<Node<'a, 'a>> {
    match metaclass(call) {
        "Activity" => Some(call),
        "CallBehaviorAction" => xmi.one(call, "behavior"),
        "CallOperationAction" => xmi.one(call, "operation"),
        _ => None,
    }
}

fn owners<'a>(xmi: &Xmi<'a>) -> AHashMap<NodeId, Node<'a, 'a>> {
    let mut owners = AHashMap::new();
    for &element in &xmi.elements {
        if is_pin(element) {
            let region = xmi.one(element, "regionAsInput").or_else(|| xmi.one(element, "regionAsOutput"));
            if let Some(owner) = region.or(element.parent()).filter(|&owner| is_node(owner)) {
                owners.entry(element.id()).or_insert(owner);
            }
        } else if metaclass(element) == "ExpansionRegion" {
            let pins = xmi.all(element, "inputElement").into_iter().chain(xmi.all(element, "outputElement"));
            owners.extend(pins.map(|pin| (pin.id(), element)));
        }
    }
    owners
}

/// The edges with both ends in the file, and those with one, each with that end.
fn wires<'a>(
    xmi: &Xmi<'a>,
    warnings: &mut Vec<Diagnostic>,
) -> (Vec<Wire<'a>>, Vec<(Node<'a, 'a>, Node<'a, 'a>)>) {
    let listed = |property| -> AHashMap<_, _> {
        let edges = |&node| xmi.all(node, property).into_iter().map(move |edge| (edge.id(), node));
        xmi.elements.iter().flat_map(edges).collect()
    };
    let (sources, targets) = (listed("outgoing"), listed("incoming"));
    let (mut wires, mut loose) = (Vec::new(), Vec::new());
    for &edge in xmi.elements.iter().filter(|&&element| is_edge(element)) {
        let from = xmi.one(edge, "source").or_else(|| sources.get(&edge.id()).copied());
        match (from, xmi.one(edge, "target").or_else(|| targets.get(&edge.id()).copied())) {
            (Some(from), Some(to)) => wires.push(Wire { edge, from, to }),
            (Some(end), None) | (None, Some(end)) => loose.push((edge, end)),
            (None, None) => {
                warnings
                    .push(xmi.xml.diagnostic(edge, "this edge has no end in the file, so it is left out"));
            }
        }
    }
    (wires, loose)
}
