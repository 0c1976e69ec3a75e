//! Adding a plan's nodes, each to the body of the structured node that holds it.

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::{Access, Element, ElementId, ElementKind, NodeKind, Rounds, Variable};
use roxmltree::{Node as XmlNode, NodeId as XmlId};

use super::bounds::upper_bound;
use super::kinds::{is_node, is_structured, node_kind, shape};
use super::{BodyId, Builder, Spot};
use crate::import::xmi::model::{metaclass, value};
use crate::import::xml::{self, attribute, child, flag};

/// The structured nodes around a node, innermost first.
pub fn holders<'a>(node: XmlNode<'a, 'a>) -> impl Iterator<Item = XmlNode<'a, 'a>> {
    node.ancestors()
        .skip(1)
        .take_while(|around| metaclass(*around) != "Activity")
        .filter(|around| is_structured(*around))
}

impl<'a> Builder<'_, 'a> {
    pub(super) fn add_nodes(&mut self) {
        let frames = self.frames();
        let mut drawn: AHashMap<XmlId, ElementId> = AHashMap::new();
        let mut sections: AHashMap<XmlId, BodyId> = AHashMap::new();
        for &source in &self.plan.nodes {
            let holder = holders(source).find_map(|holder| Some((holder, *self.spots.get(&holder.id())?)));
            let body = match holder {
                Some((holder, spot)) => {
                    let inside =
                        self.detail(spot).inside.unwrap_or_else(|| self.open(holder, spot, &mut sections));
                    sections.get(&source.id()).copied().unwrap_or(inside)
                }
                None => 0,
            };
            let parent = holders(source).next().and_then(|holder| drawn.get(&holder.id())).copied();
            if frames.contains(&source.id()) {
                let element = Element { parent, ..self.xmi.xml.element(source, ElementKind::Container) };
                drawn.insert(source.id(), self.draw(body, element));
            } else {
                self.add_declared(source, body, parent);
                self.mark_instances(source, &frames);
            }
        }
        self.add_groups();
    }

    /// The structured nodes that only frame their contents: edges cross their border, and none ends at it.
    fn frames(&self) -> AHashSet<XmlId> {
        let (mut crossed, mut needed) = (AHashSet::new(), AHashSet::new());
        for wire in &self.plan.wires {
            let ends = [wire.from, wire.to].map(|end| self.survey.owner(end));
            let [from, to] = ends.map(|end| holders(end).map(|holder| holder.id()).collect::<AHashSet<_>>());
            crossed.extend(from.symmetric_difference(&to).copied());
            needed.extend(ends.map(|end| end.id()));
        }
        for &node in &self.plan.nodes {
            let handlers = self.xmi.all(node, "handler");
            needed.extend(
                handlers
                    .iter()
                    .filter_map(|&handler| self.xmi.one(handler, "handlerBody"))
                    .map(|body| body.id()),
            );
            if !handlers.is_empty()
                || !matches!(metaclass(node), "StructuredActivityNode" | "ExpansionRegion" | "")
            {
                needed.insert(node.id());
            }
            if matches!(node_kind(node), Some(NodeKind::Stop)) {
                needed.extend(holders(node).next().map(|holder| holder.id()));
            }
        }
        &crossed - &needed
    }

    fn add_declared(&mut self, source: XmlNode<'a, 'a>, body: BodyId, parent: Option<ElementId>) {
        let class = metaclass(source);
        let is_object = matches!(class, "InstanceSpecification" | "Class" | "Artifact" | "ExpansionNode")
            || class.ends_with("Pin");
        let known = node_kind(source).or(match class {
            "Activity" => Some(NodeKind::Action),
            "Parameter" => Some(NodeKind::Input { optional: false }),
            _ => is_object.then_some(NodeKind::Buffer),
        });
        if known.is_none() {
            let role = if is_node(source) { "node" } else { "end of an edge" };
            self.unmodelled(source, format!("the {role} of type `{class}`"));
        }
        let callee = self.survey.callee(self.xmi, source);
        let kind =
            callee.map_or(known.unwrap_or(NodeKind::Action), |callee| NodeKind::Call(callee.name.clone()));
        let element = Element { parent, ..self.xmi.xml.element(source, shape(&kind)) };
        let spot = self.add_node(body, element, kind);
        self.bodies[body].details[spot.node].source = Some(source);
        self.spots.insert(source.id(), spot);
        self.node(spot).may_wait = class.starts_with("Accept");
        self.node(spot).accesses = self.accesses(source);
        if class == "ExpansionRegion" {
            self.node(spot).rounds = Rounds::Any;
        }
        let join = child(source, "joinSpec").map(value).unwrap_or_default().to_lowercase();
        if !matches!(join.as_str(), "" | "and" | "true") {
            self.unmodelled(source, format!("the join specification `{join}`"));
        }
    }

    /// Says where a node can run in more instances at once than the net gives it. An expansion region runs
    /// its elements one after another, and only one if it is a mere frame.
    fn mark_instances(&mut self, source: XmlNode<'a, 'a>, frames: &AHashSet<XmlId>) {
        let spot = self.spots[&source.id()];
        let is_frame =
            |holder: XmlNode| metaclass(holder) == "ExpansionRegion" && frames.contains(&holder.id());
        let overlaps = |holder: XmlNode| {
            matches!(attribute(holder, "mode"), Some("parallel" | "stream"))
                || flag(holder, "isLocallyReentrant") == Some(true)
        };
        let (is_framed, may_overlap) = (holders(source).any(is_frame), holders(source).any(overlaps));
        self.node(spot).has_more_instances = is_framed || may_overlap;
        let accesses = &self.node(spot).accesses;
        let clears = accesses.iter().any(|access| matches!(access, Access::Forget(_)));
        let changes = accesses.iter().any(|access| !matches!(access, Access::Read(_)));
        let is_isolated = holders(source).any(|holder| flag(holder, "mustIsolate") == Some(true));
        if (is_framed && changes) || (may_overlap && clears) {
            self.unmodelled_data(source, format!("how often {} runs", self.describe(spot)));
        } else if is_isolated && clears {
            self.unmodelled_data(source, format!("the isolation of {}", self.describe(spot)));
        }
    }

    /// A data store offers each token to every edge that leaves it, so each of several gets a store of its own.
    pub(super) fn copy_stores(&mut self) {
        for store in self.all_spots() {
            let edges: Vec<_> = self.detail(store).outgoing.iter().map(|end| end.0).collect();
            if edges.len() < 2 || !matches!(self.node(store).kind, NodeKind::Store) {
                continue;
            }
            let fork = self.add_implied(store.body, store, "offer", NodeKind::Fork);
            self.link(store, fork, false);
            for edge in edges {
                let copy = self.add_implied(store.body, store, "copy", NodeKind::Store);
                self.link(fork, copy, false);
                self.bodies[store.body].activity.edges[edge].from = copy.node;
            }
        }
    }

    fn accesses(&mut self, action: XmlNode<'a, 'a>) -> Vec<Access> {
        let uses: &[fn(usize) -> Access] = match metaclass(action) {
            "ReadVariableAction" => &[Access::Read],
            "AddVariableValueAction" | "WriteVariableAction" => &[Access::Write],
            "RemoveVariableValueAction" => &[Access::Read, Access::Write],
            "ClearVariableAction" => &[Access::Forget],
            _ => return Vec::new(),
        };
        let Some(source) = self.xmi.one(action, "variable") else { return Vec::new() };
        let (variables, xml) = (&mut self.workflow.variables, self.xmi.xml);
        let (variable, _) = self.variables.entry(source.id()).or_insert_with(|| {
            variables.push(Variable::new(xml::name(source), xml.span(source), false));
            (variables.len() - 1, xml.id(source))
        });
        uses.iter().map(|access| access(*variable)).collect()
    }

    /// Partitions become lanes, and interruptible regions are numbered by their place among the groups.
    fn add_groups(&mut self) {
        let mut members: AHashMap<XmlId, Vec<XmlNode>> = AHashMap::new();
        for &node in &self.plan.nodes {
            let named = ["inPartition", "inInterruptibleRegion"]
                .into_iter()
                .flat_map(|property| self.xmi.all(node, property));
            named.chain(node.parent()).for_each(|group| members.entry(group.id()).or_default().push(node));
        }
        for (number, &group) in self.plan.groups.iter().enumerate() {
            let listed =
                ["node", "containedNode"].into_iter().flat_map(|property| self.xmi.all(group, property));
            let nodes = listed.chain(members.remove(&group.id()).unwrap_or_default());
            let spots: Vec<_> = nodes.filter_map(|node| self.spots.get(&node.id()).copied()).collect();
            if metaclass(group) == "InterruptibleActivityRegion" {
                for spot in spots {
                    if self.node(spot).region.replace(number).is_some_and(|other| other != number) {
                        self.unmodelled(group, "an interruptible region that overlaps another");
                    }
                }
            } else if !spots.is_empty() {
                let lane = self.draw(0, self.xmi.xml.element(group, ElementKind::Lane));
                for spot in spots {
                    let element = self.element(spot);
                    self.workflow.diagram[element].parent.get_or_insert(lane);
                }
            }
        }
    }

    /// Settles what depends on a node's edges: whether it starts by itself, whether it is a fork or a join,
    /// and whether it is an input or an output.
    pub(super) fn settle(&mut self, spot: Spot) {
        let detail = self.detail(spot);
        let Some(source) = detail.source else { return };
        let (ins, outs) = (detail.incoming.len(), detail.outgoing.len());
        let direction = attribute(self.xmi.one(source, "parameter").unwrap_or(source), "direction");
        let node = self.node(spot);
        match node.kind {
            NodeKind::Action | NodeKind::Call(_) => node.starts = ins == 0,
            NodeKind::Fork if ins > 1 && outs < 2 => node.kind = NodeKind::Join,
            NodeKind::Join if ins < 2 && outs > 1 => node.kind = NodeKind::Fork,
            NodeKind::Input { .. }
                if ins > 0 || (outs == 0 && matches!(direction, Some("out" | "return"))) =>
            {
                node.kind = NodeKind::Output { optional: false };
            }
            NodeKind::Start if ins > 0 => self.unmodelled(source, "an edge into an initial node"),
            NodeKind::Start | NodeKind::Input { .. } => {}
            _ if ins == 0 && outs > 0 => {
                self.warn(
                    source,
                    format!("{} has no incoming edge, so it never has a token", self.describe(spot)),
                );
            }
            _ => {}
        }
        let (element, node) = (self.element(spot), self.node(spot));
        if matches!(node.kind, NodeKind::Store | NodeKind::Output { .. }) {
            node.capacity = upper_bound(source);
        }
        if matches!(node.kind, NodeKind::Fork | NodeKind::Join) {
            let kind = shape(&node.kind);
            let drawn = self.xmi.xml.element(source, kind);
            let element = &mut self.workflow.diagram[element];
            (element.kind, element.noun) = (drawn.kind, drawn.noun);
        }
    }
}
