//! Activities. `survey` finds each one's nodes and edges, wherever the tool put them. The builder then
//! adds `nodes`, routes `edges` through structured nodes, groups them by `pins`, and wires `exceptions`.

mod bounds;
mod edges;
mod exceptions;
mod guards;
mod kinds;
mod nodes;
mod pins;
mod sections;
mod survey;
mod vocabulary;

use ahash::AHashMap;
use bauml_lang::source::Diagnostic;
use bauml_lang::workflow::{
    Activity, Affects, Behaviour, Dialect, EdgeId, Element, ElementId, ElementKind, Guard, Node, NodeId,
    NodeKind, Note, Unmodelled, VariableId, Workflow,
};
use indexmap::IndexMap;
use roxmltree::{Node as XmlNode, NodeId as XmlId};

use super::model::Xmi;
use crate::import::budget::{ITEM, SizeBudget, count_drawn};
use crate::import::{Workflows, name_variables};
use survey::{Plan, Survey};

type BodyId = usize;

/// A node of the activity or of a structured node in it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Spot {
    body: BodyId,
    node: NodeId,
}

/// The activity itself, or the inside of a structured node.
#[derive(Default)]
struct Body<'a> {
    activity: Activity,
    owner: Option<Spot>,
    /// What is known of each node beyond what the activity holds.
    details: Vec<Detail<'a>>,
    /// Whether it only runs sections in an order of its own, as a loop node does.
    has_sections: bool,
    /// The output that an exception fills on its way out.
    escape: Option<NodeId>,
}

#[derive(Default)]
struct Detail<'a> {
    source: Option<XmlNode<'a, 'a>>,
    inside: Option<BodyId>,
    /// Its edges, each with the pin at which it ends.
    incoming: Vec<(EdgeId, Option<XmlNode<'a, 'a>>)>,
    outgoing: Vec<(EdgeId, Option<XmlNode<'a, 'a>>)>,
}

struct Builder<'b, 'a> {
    xmi: &'b Xmi<'a>,
    survey: &'b Survey<'a>,
    plan: &'b Plan<'a>,
    workflow: Workflow,
    /// A body comes after the one that holds it.
    bodies: Vec<Body<'a>>,
    spots: AHashMap<XmlId, Spot>,
    variables: IndexMap<XmlId, (VariableId, String)>,
    /// Each edge with the node that it leaves, and its guard.
    guards: Vec<(Spot, EdgeId, Guard)>,
    warnings: &'b mut Vec<Diagnostic>,
    budget: &'b mut SizeBudget,
}

pub fn read(xmi: &Xmi) -> Result<Workflows, Vec<Diagnostic>> {
    let is_drawn = |&node: &_| kinds::is_node(node) || kinds::is_edge(node);
    count_drawn(xmi.xml, xmi.elements.iter().copied().filter(is_drawn))?;
    let (mut warnings, mut budget, mut workflows) = (Vec::new(), SizeBudget::default(), Vec::new());
    let survey = Survey::new(xmi, &mut warnings);
    for plan in &survey.plans {
        let span = xmi.xml.span(plan.title);
        let workflow =
            Workflow::new(&plan.name, span, Default::default(), Behaviour::Activity(Activity::default()));
        let (bodies, spots, variables, guards) = Default::default();
        let (warnings, spent) = (&mut warnings, &mut budget);
        let builder = Builder {
            xmi,
            survey: &survey,
            plan,
            workflow,
            bodies,
            spots,
            variables,
            guards,
            warnings,
            budget: spent,
        };
        workflows.push(builder.build());
        budget.check(span).map_err(|error| vec![error])?;
    }
    Ok(Workflows::new(workflows, warnings))
}

impl<'a> Builder<'_, 'a> {
    fn build(mut self) -> Workflow {
        self.add_body(None);
        self.add_nodes();
        self.add_edges();
        for spot in self.all_spots() {
            self.settle(spot);
            self.group_pins(spot);
        }
        self.count_joined_objects();
        self.group_parameters();
        self.copy_stores();
        self.wire_exceptions();
        self.report_unknowns();
        self.report_low_bounds();
        self.report_dead_ends();
        self.count_ends();
        self.apply_guards();
        name_variables(&mut self.workflow.variables, self.variables.values().map(|(_, id)| id));
        while let Some(body) = self.bodies.pop() {
            match body.owner {
                Some(owner) => self.node(owner).kind = NodeKind::Subprocess(Box::new(body.activity)),
                None => self.workflow.behaviour = Behaviour::Activity(body.activity),
            }
        }
        self.workflow
    }

    fn all_spots(&self) -> Vec<Spot> {
        let spots = |(body, nodes): (_, &Body)| (0..nodes.details.len()).map(move |node| Spot { body, node });
        self.bodies.iter().enumerate().flat_map(spots).collect()
    }

    fn node(&mut self, spot: Spot) -> &mut Node {
        &mut self.bodies[spot.body].activity.nodes[spot.node]
    }

    fn detail(&self, spot: Spot) -> &Detail<'a> {
        &self.bodies[spot.body].details[spot.node]
    }

    fn element(&self, spot: Spot) -> ElementId {
        self.bodies[spot.body].activity.nodes[spot.node].element
    }

    fn add_body(&mut self, owner: Option<Spot>) -> BodyId {
        let id = self.bodies.len();
        if let Some(owner) = owner {
            self.bodies[owner.body].details[owner.node].inside = Some(id);
            let element = self.element(owner);
            self.workflow.diagram[element].kind = ElementKind::Container;
        }
        let activity = Activity { dialect: Dialect::Xmi, ..Activity::default() };
        self.bodies.push(Body { activity, owner, ..Body::default() });
        id
    }

    fn draw(&mut self, body: BodyId, element: Element) -> ElementId {
        self.budget.spend(ITEM + (element.id.len() + element.name.len()) / 8);
        let parent = element.parent.or(self.bodies[body].owner.map(|owner| self.element(owner)));
        self.workflow.diagram.add(Element { parent, ..element })
    }

    fn add_node(&mut self, body: BodyId, element: Element, kind: NodeKind) -> Spot {
        let element = self.draw(body, element);
        self.bodies[body].details.push(Detail::default());
        Spot { body, node: self.bodies[body].activity.add_node(Node::new(element, kind)) }
    }

    /// A node that the file implies but does not hold, named after its `role` for the node `of`.
    fn add_implied(&mut self, body: BodyId, of: Spot, role: &str, kind: NodeKind) -> Spot {
        let owner = &self.workflow.diagram[self.element(of)];
        let element =
            Element::new(kinds::shape(&kind), format!("{role} of {}", owner.title()), "", owner.span);
        let spot = self.add_node(body, Element { must_run: false, ..element }, kind);
        self.node(spot).region = self.node(of).region.filter(|_| body == of.body);
        spot
    }

    /// An edge that the file implies but does not hold.
    fn link(&mut self, from: Spot, to: Spot, guarded: bool) -> EdgeId {
        let (diagram, [start, end]) = (&self.workflow.diagram, [from, to].map(|spot| self.element(spot)));
        let id = format!("{} to {}", diagram[start].title(), diagram[end].title());
        let element = Element::new(ElementKind::Flow { from: start, to: end }, id, "", diagram[end].span);
        let element = self.draw(from.body, element);
        let activity = &mut self.bodies[from.body].activity;
        let edge = activity.add_edge(element, from.node, to.node);
        activity.edges[edge].guarded = guarded;
        edge
    }

    fn warn(&mut self, node: XmlNode, message: impl Into<String>) {
        self.warnings.push(self.xmi.xml.diagnostic(node, message));
    }

    fn note(&mut self, node: XmlNode, message: impl Into<String>) {
        self.workflow.notes.push(Note { span: self.xmi.xml.span(node), message: message.into() });
    }

    fn unmodelled_data(&mut self, node: XmlNode, what: String) {
        self.workflow.unmodelled.push(Unmodelled {
            span: self.xmi.xml.span(node),
            what,
            affects: Affects::Data,
        });
    }

    fn unmodelled(&mut self, node: XmlNode, what: impl Into<String>) {
        let span = self.xmi.xml.span(node);
        self.workflow.unmodelled.push(Unmodelled { span, what: what.into(), affects: Affects::Everything });
    }

    /// Such as "the fork `Split`".
    fn describe(&self, spot: Spot) -> String {
        let element = &self.workflow.diagram[self.element(spot)];
        element.phrase_with_noun()
    }

    /// Inside a structured node, an action with no way on is the usual way to end.
    fn report_dead_ends(&mut self) {
        for node in self.bodies[0].activity.dead_ends() {
            let spot = Spot { body: 0, node };
            if let Some(source) = self.detail(spot).source {
                self.warn(source, format!("{} has no way on, so its token ends there", self.describe(spot)));
            }
        }
    }

    fn count_ends(&mut self) {
        let count = |is: fn(&NodeKind) -> bool| {
            self.bodies[0].activity.nodes.iter().filter(|node| is(&node.kind)).count()
        };
        let (initials, finals) =
            (count(|kind| matches!(kind, NodeKind::Start)), count(|kind| matches!(kind, NodeKind::Stop)));
        let lints = [
            (initials == 0, "no initial node"),
            (initials > 1, "several initial nodes, which all start"),
            (finals > 1, "several activity final nodes"),
        ];
        for (_, lint) in lints.into_iter().filter(|&(applies, _)| applies) {
            self.warn(self.plan.title, format!("the activity `{}` has {lint}", self.plan.name));
        }
    }
}
