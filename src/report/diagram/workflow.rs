//! A workflow's diagram, as panels: one for the workflow, and one for the inside of each collapsed subprocess
//! and each call.

use bauml_lang::workflow::drawing::{ActivityType, Symbol};
use bauml_lang::workflow::{Diagram, Element, ElementId, ElementKind};

use super::placement::{self, frame};
use super::{Edge, Figure, Form, Kind, Node, Stroke, Tone};

pub struct WorkflowFigure {
    /// The first is the workflow's own. Each comes after the one that has its holder.
    pub panels: Vec<Panel>,
    /// For each element, the panel and the part of it that stands for the element: itself, or what it is
    /// hidden in.
    shown: Vec<Option<(usize, Shown)>>,
}

pub struct Panel {
    pub figure: Figure,
    /// The subprocess or call whose inside it shows.
    pub holder: Option<ElementId>,
    /// Whether it shows a copy of a workflow that is called, or a part of one.
    pub is_called: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shown {
    Node(usize),
    Edge(usize),
}

impl WorkflowFigure {
    /// The first `own_count` elements are the workflow's own. The others come from workflows that it calls.
    pub fn new(name: &str, diagram: &Diagram, own_count: usize, tone: &dyn Fn(ElementId) -> Tone) -> Self {
        let drawn = Self { panels: Vec::new(), shown: vec![None; diagram.elements.len()] };
        let mut drafter =
            Drafter { survey: Survey::new(diagram, own_count), tone, drawn, drafts: Vec::new() };
        drafter.add_panel(format!("Workflow {name}"), None, false);
        let mut panel = 0;
        while panel < drafter.drafts.len() {
            drafter.add_nodes(panel);
            panel += 1;
        }
        (0..diagram.elements.len()).for_each(|id| drafter.add_edge(id));
        let Drafter { mut drawn, drafts, .. } = drafter;
        for (panel, draft) in drawn.panels.iter_mut().zip(drafts).filter(|(_, draft)| draft.is_placed) {
            panel.figure.layout = Some(placement::layout(&panel.figure, &draft.nodes, &draft.edges));
        }
        drawn
    }

    /// Where the element is drawn, and then the collapsed subprocesses and calls around it.
    pub fn outwards(&self, element: ElementId) -> impl Iterator<Item = (usize, Shown)> {
        let first = self.shown.get(element).copied().flatten();
        std::iter::successors(first, |&(panel, _)| self.shown[self.panels[panel].holder?])
    }
}

/// What lies directly in what. Lanes do not count, and a boundary event lies beside its activity.
struct Survey<'a> {
    diagram: &'a Diagram,
    own_count: usize,
    /// The nodes at the top, with each after its lane or its activity.
    top: Vec<ElementId>,
    /// The same for the inside of each element.
    inside: Vec<Vec<ElementId>>,
    /// Whether a flow or a message starts or ends at each element.
    is_end: Vec<bool>,
}

impl<'a> Survey<'a> {
    fn new(diagram: &'a Diagram, own_count: usize) -> Self {
        let count = diagram.elements.len();
        let (inside, is_end) = (vec![Vec::new(); count], vec![false; count]);
        let mut survey = Self { diagram, own_count, top: Vec::new(), inside, is_end };
        for (from, to) in diagram.elements.iter().filter_map(|flow| flow.kind.ends()) {
            (survey.is_end[from], survey.is_end[to]) = (true, true);
        }
        let mut nodes: Vec<_> = (0..count).filter(|&id| diagram[id].kind.ends().is_none()).collect();
        nodes.sort_by_cached_key(|&id| diagram.ancestors(id).count());
        for id in nodes {
            let holder = survey.around(id).find(|&holder| diagram[holder].kind != ElementKind::Lane);
            match holder {
                Some(holder) => survey.inside[holder].push(id),
                None => survey.top.push(id),
            }
        }
        survey
    }

    /// The activity that a pin or a boundary event is on.
    fn host(&self, id: ElementId) -> Option<ElementId> {
        let Element { kind, parent, .. } = self.diagram[id];
        let is_own_event = kind == ElementKind::Event && id < self.own_count;
        let action =
            parent.filter(|&parent| is_own_event && self.diagram[parent].kind == ElementKind::Action);
        self.diagram.host(id).or(action)
    }

    fn around(&self, id: ElementId) -> impl Iterator<Item = ElementId> {
        self.diagram.ancestors(self.host(id).unwrap_or(id))
    }

    fn steps(&self, nodes: &[ElementId]) -> impl Iterator<Item = &'a Element> {
        nodes.iter().map(|&id| &self.diagram[id]).filter(|element| is_step(element))
    }

    /// Whether the file says where most of the nodes are.
    fn is_placed(&self, nodes: &[ElementId]) -> bool {
        let (placed, unplaced): (Vec<_>, Vec<_>) = self.steps(nodes).map(frame).partition(Option::is_some);
        // Some tools save every node at one and the same point.
        let is_spread = placed.len() == 1 || placed.windows(2).any(|pair| pair[0] != pair[1]);
        is_spread && placed.len() > unplaced.len()
    }

    fn is_call(&self, id: ElementId) -> bool {
        let element = &self.diagram[id];
        element.kind == ElementKind::Action
            || self.inside[id].first().is_some_and(|&inner| id < self.own_count && inner >= self.own_count)
            || matches!(symbol(element), Some(Symbol::Activity { kind: ActivityType::Call, .. }))
    }

    /// Whether the file draws the contents of a subprocess inside its shape.
    fn is_expanded(&self, id: ElementId) -> bool {
        let Some((drawing, outer)) = self.diagram[id].drawing.as_ref().zip(frame(&self.diagram[id])) else {
            return false;
        };
        let is_within = |element: &&Element| {
            element.drawing.as_ref().is_some_and(|inner| inner.plane == drawing.plane)
                && frame(element)
                    .is_some_and(|inner| inner.width < outer.width && outer.contains(inner.centre()))
        };
        let steps = || self.steps(&self.inside[id]);
        drawing.is_expanded != Some(false) && 2 * steps().filter(is_within).count() > steps().count()
    }
}

/// The elements behind the nodes and edges of a panel.
struct Draft<'a> {
    is_placed: bool,
    nodes: Vec<&'a Element>,
    edges: Vec<&'a Element>,
}

struct Drafter<'a> {
    survey: Survey<'a>,
    tone: &'a dyn Fn(ElementId) -> Tone,
    drawn: WorkflowFigure,
    drafts: Vec<Draft<'a>>,
}

impl Drafter<'_> {
    fn contents(&self, holder: Option<ElementId>) -> &[ElementId] {
        holder.map_or(&self.survey.top, |holder| &self.survey.inside[holder])
    }

    fn add_panel(&mut self, title: String, holder: Option<ElementId>, is_called: bool) {
        let nodes = self.contents(holder);
        let is_bpmn = nodes.iter().any(|&id| symbol(&self.survey.diagram[id]).is_some());
        let figure = Figure::new(if is_bpmn { Kind::Process } else { Kind::Workflow }, title);
        let is_placed = self.survey.is_placed(nodes);
        self.drafts.push(Draft { is_placed, nodes: Vec::new(), edges: Vec::new() });
        self.drawn.panels.push(Panel { figure, holder, is_called });
    }

    fn add_nodes(&mut self, panel: usize) {
        let (diagram, is_placed) = (self.survey.diagram, self.drafts[panel].is_placed);
        let mut nodes = self.contents(self.drawn.panels[panel].holder).to_vec();
        let plane = |element: &Element| element.drawing.as_ref().map(|drawing| drawing.plane);
        let planes: ahash::AHashSet<_> = self.survey.steps(&nodes).map(plane).collect();
        let mut next = 0;
        while let Some(&id) = nodes.get(next) {
            next += 1;
            let element = &diagram[id];
            let is_drawn = match element.kind {
                ElementKind::Pin => self.survey.host(id).is_none(),
                ElementKind::Artifact => {
                    is_placed && frame(element).is_some() && planes.contains(&plane(element))
                }
                ElementKind::Lane | ElementKind::Data if is_placed => frame(element).is_some(),
                // Flows cross lanes freely, so layers cannot keep them apart.
                ElementKind::Lane => self.survey.is_end[id],
                _ => true,
            };
            if !is_drawn {
                self.drawn.shown[id] = element.parent.and_then(|parent| self.drawn.shown[parent]);
                continue;
            }
            let has_steps = self.survey.steps(&self.survey.inside[id]).next().is_some();
            let is_call = has_steps && self.survey.is_call(id);
            let is_open = has_steps && if is_placed { self.survey.is_expanded(id) } else { !is_call };
            self.add_node(panel, id, is_open);
            if is_open {
                nodes.extend(&self.survey.inside[id]);
            } else if has_steps {
                let is_called = is_call || self.drawn.panels[panel].is_called;
                self.add_panel(format!("Inside {}", element.caption()), Some(id), is_called);
            }
        }
    }

    fn add_node(&mut self, panel: usize, id: ElementId, is_open: bool) {
        let element = &self.survey.diagram[id];
        let WorkflowFigure { panels, shown } = &mut self.drawn;
        let figure = &mut panels[panel].figure;
        let parent = self.survey.around(id).find_map(|holder| match shown[holder] {
            Some((home, Shown::Node(node))) if home == panel => Some(node),
            _ => None,
        });
        // A pool or a lane becomes a frame once something lies in it.
        parent.into_iter().for_each(|parent| figure.nodes[parent].form = Form::Frame);
        let form = if is_open { Form::Frame } else { form(element) };
        // BPMN's frames need the room that a file gives them.
        let is_plain = element.kind == ElementKind::Lane && !self.drafts[panel].is_placed;
        let symbol = symbol(element).filter(|_| !is_plain);
        let node = Node { parent, symbol, ..Node::new(form, caption(element), (self.tone)(id)) };
        shown[id] = Some((panel, Shown::Node(figure.add(node))));
        self.drafts[panel].nodes.push(element);
    }

    fn add_edge(&mut self, id: ElementId) {
        let element = &self.survey.diagram[id];
        let ((from, to), stroke) = match (element.kind, self.survey.host(id)) {
            (ElementKind::Flow { from, to }, _) => ((from, to), Stroke::Arrow),
            (ElementKind::Message { from, to }, _) => ((from, to), Stroke::Dashed),
            (ElementKind::Event, Some(host)) => ((host, id), Stroke::Dashed),
            _ => return,
        };
        // An edge into a collapsed subprocess ends at its shape.
        let starts: Vec<_> = self.drawn.outwards(from).collect();
        let meeting = self.drawn.outwards(to).find_map(|(panel, end)| {
            starts.iter().find(|start| start.0 == panel).map(|start| (panel, start.1, end))
        });
        let Some((panel, Shown::Node(start), Shown::Node(end))) = meeting else { return };
        let (figure, draft) = (&mut self.drawn.panels[panel].figure, &mut self.drafts[panel]);
        let is_own = |end: ElementId, node: usize| std::ptr::eq(draft.nodes[node], &self.survey.diagram[end]);
        let is_unseen = |end: ElementId, node: usize| {
            let kind = self.survey.diagram[end].kind;
            !is_own(end, node)
                && (kind == ElementKind::Artifact || (kind == ElementKind::Data && draft.is_placed))
        };
        let is_between_pins = [from, to].iter().all(|&end| self.survey.diagram[end].kind == ElementKind::Pin);
        let edge = if element.kind == ElementKind::Event {
            // A file puts a boundary event on the border of its activity.
            if draft.is_placed && frame(element).is_some() {
                return;
            }
            let symbol = symbol(element).map(|_| Symbol::Association { heads: [false; 2] });
            Edge { symbol, ..Edge::new(start, end, stroke, "", (self.tone)(id)) }
        } else if (start == end && from != to && !is_between_pins)
            || is_unseen(from, start)
            || is_unseen(to, end)
        {
            self.drawn.shown[id] = Some((panel, Shown::Node(end)));
            return;
        } else {
            self.drawn.shown[id] = Some((panel, Shown::Edge(figure.edges.len())));
            Edge { symbol: symbol(element), ..Edge::new(start, end, stroke, &element.name, (self.tone)(id)) }
        };
        figure.edges.push(edge);
        draft.edges.push(element);
    }
}

/// Whether control passes through it.
fn is_step(element: &Element) -> bool {
    !matches!(element.kind, ElementKind::Lane | ElementKind::Data | ElementKind::Pin | ElementKind::Artifact)
}

fn symbol(element: &Element) -> Option<Symbol> {
    element.drawing.as_ref()?.symbol
}

/// The outline of a node that holds no others.
fn form(element: &Element) -> Form {
    match (element.kind, symbol(element)) {
        (_, Some(Symbol::Group | Symbol::Lane { .. })) => Form::Frame,
        (ElementKind::Start, _) => Form::Start,
        (ElementKind::End, _) => Form::End,
        (ElementKind::Stop, _) => Form::Stop,
        (ElementKind::Event | ElementKind::Place, _) => Form::Circle,
        (ElementKind::Decision | ElementKind::Merge, _) | (_, Some(Symbol::Gateway(_))) => Form::Diamond,
        (ElementKind::Fork | ElementKind::Join, _) => Form::Bar,
        (ElementKind::Inclusive, _) => Form::RingedDiamond,
        (ElementKind::Data | ElementKind::Pin | ElementKind::Lane | ElementKind::Artifact, _) => Form::Box,
        _ => Form::Rounded,
    }
}

/// The text to draw on an element. A control node does not show a generated id, which would tell the reader
/// nothing. Nor does a shape of BPMN, unless the file has no layout to know it by.
fn caption(element: &Element) -> &str {
    match element.kind {
        _ if symbol(element).is_some() && frame(element).is_some() => &element.name,
        ElementKind::Action | ElementKind::Data | ElementKind::Place | ElementKind::Container => {
            element.title()
        }
        ElementKind::Start | ElementKind::End | ElementKind::Stop if element.name == element.noun => "",
        _ => &element.name,
    }
}
