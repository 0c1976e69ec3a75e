//! A workflow's diagram, in the file's own layout if it has one.

use bauml_lang::workflow::{Diagram, Element, ElementId, ElementKind};

use super::{Edge, Figure, Form, Kind, Layout, Node, Rect, Route, Stroke, Tone};

pub struct WorkflowFigure {
    pub figure: Figure,
    /// For each element, the part of the figure that stands for it: itself, or what it is hidden in.
    pub shown: Vec<Option<Shown>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shown {
    Node(usize),
    Edge(usize),
}

impl WorkflowFigure {
    /// Draws the first `own_count` elements, which are the workflow's own. The others come from workflows
    /// that it calls.
    pub fn new(name: &str, diagram: &Diagram, own_count: usize, tone: &dyn Fn(ElementId) -> Tone) -> Self {
        let drafter = Drafter::new(diagram, own_count);
        let mut figure = Figure::new(Kind::Workflow, format!("Workflow {name}"));
        let mut shown = vec![None; diagram.elements.len()];
        let mut layout = Layout::default();

        let mut nodes: Vec<_> = (0..own_count).filter(|&id| drafter.is_node(id)).collect();
        nodes.sort_by_key(|&id| drafter.diagram.ancestors(id).count());
        for &id in &nodes {
            let parent = drafter.diagram.ancestors(id).find_map(|holder| match shown[holder] {
                Some(Shown::Node(node)) if figure.nodes[node].form.holds_nodes() => Some(node),
                _ => None,
            });
            let node = Node { parent, ..Node::new(drafter.form(id), caption(&diagram[id]), tone(id)) };
            shown[id] = Some(Shown::Node(figure.add(node)));
            layout.nodes.push(frame(&diagram[id]).unwrap_or_default());
        }
        let drawn = shown.clone();
        let stand_in = |id| std::iter::once(id).chain(drafter.diagram.ancestors(id)).find_map(|id| drawn[id]);

        for (id, element) in diagram.elements.iter().enumerate() {
            shown[id] = stand_in(id);
            let (ends, stroke) = match element.kind {
                ElementKind::Flow { from, to } => ((from, to), Stroke::Arrow),
                ElementKind::Message { from, to } => ((from, to), Stroke::Dashed),
                // A boundary event, which a layout puts on the border of its action.
                ElementKind::Event if !drafter.is_placed => match element.parent {
                    Some(host) if diagram[host].kind == ElementKind::Action => ((host, id), Stroke::Dashed),
                    _ => continue,
                },
                _ => continue,
            };
            let (Some(Shown::Node(from)), Some(Shown::Node(to))) = (stand_in(ends.0), stand_in(ends.1))
            else {
                continue;
            };
            let is_inside = from == to && (drawn[ends.0].is_none() || drawn[ends.1].is_none());
            if id >= own_count || (is_inside && ends.0 != ends.1) {
                shown[id] = Some(Shown::Node(to));
                continue;
            }
            let is_flow = element.kind.ends().is_some();
            if is_flow {
                shown[id] = Some(Shown::Edge(figure.edges.len()));
            }
            let edge = Edge::new(from, to, stroke, if is_flow { &element.name } else { "" }, tone(id));
            let points = match element.layout.len() {
                0 | 1 => vec![layout.nodes[from].centre(), layout.nodes[to].centre()],
                _ => element.layout.clone(),
            };
            let mut route = Route::through(points, &edge.label);
            if element.layout.len() < 2 {
                route.clip(
                    (figure.nodes[from].form, layout.nodes[from]),
                    (figure.nodes[to].form, layout.nodes[to]),
                );
            }
            layout.edges.push(route);
            figure.edges.push(edge);
        }
        figure.layout = drafter.is_placed.then_some(layout);
        Self { figure, shown }
    }
}

struct Drafter<'a> {
    diagram: &'a Diagram,
    /// Whether the file says where its actions are.
    is_placed: bool,
    holds_nodes: Vec<bool>,
}

impl<'a> Drafter<'a> {
    fn new(diagram: &'a Diagram, own_count: usize) -> Self {
        let steps = diagram
            .elements
            .iter()
            .take(own_count)
            .filter(|element| element.must_run || element.kind == ElementKind::Place);
        let (placed, unplaced): (Vec<_>, Vec<_>) = steps.map(frame).partition(Option::is_some);
        // Some tools save every node at one and the same point.
        let is_spread = placed.len() == 1 || placed.windows(2).any(|pair| pair[0] != pair[1]);
        let is_placed = is_spread && placed.len() > unplaced.len();
        let mut drafter = Self { diagram, is_placed, holds_nodes: vec![false; diagram.elements.len()] };
        for id in 0..own_count {
            if drafter.is_node(id) {
                drafter
                    .diagram
                    .ancestors(id)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|holder| drafter.holds_nodes[holder] = true);
            }
        }
        drafter
    }

    fn is_node(&self, id: ElementId) -> bool {
        let element = &self.diagram[id];
        match element.kind {
            ElementKind::Flow { .. } | ElementKind::Message { .. } => false,
            ElementKind::Pin => element.parent.is_none(),
            // What a collapsed subprocess holds has its coordinates on another page.
            _ if self.is_placed => frame(element).is_some_and(|inner| {
                let mut holders = self.diagram.ancestors(id).map(|holder| &self.diagram[holder]);
                holders.all(|holder| {
                    holder.kind != ElementKind::Container
                        || frame(holder).is_none_or(|outer| outer.can_hold(inner))
                })
            }),
            // Flows cross lanes freely, so layers cannot keep them apart.
            ElementKind::Lane => self
                .diagram
                .elements
                .iter()
                .filter_map(|flow| flow.kind.ends())
                .any(|(from, to)| from == id || to == id),
            _ => true,
        }
    }

    fn form(&self, id: ElementId) -> Form {
        let is_square = frame(&self.diagram[id])
            .is_some_and(|rect| rect.width < 2.0 * rect.height && rect.height < 2.0 * rect.width);
        match self.diagram[id].kind {
            ElementKind::Start => Form::Start,
            ElementKind::End => Form::End,
            ElementKind::Stop => Form::Stop,
            ElementKind::Event | ElementKind::Place => Form::Circle,
            ElementKind::Decision | ElementKind::Merge => Form::Diamond(""),
            ElementKind::Fork | ElementKind::Join if self.is_placed && is_square => Form::Diamond("+"),
            ElementKind::Fork | ElementKind::Join => Form::Bar,
            ElementKind::Inclusive => Form::Diamond("○"),
            ElementKind::Lane
                if self.is_placed
                    && frame(&self.diagram[id]).is_some_and(|rect| rect.width > rect.height) =>
            {
                Form::Lane
            }
            ElementKind::Lane => Form::Frame,
            ElementKind::Container if self.holds_nodes[id] => Form::Frame,
            ElementKind::Data | ElementKind::Pin => Form::Box,
            _ => Form::Rounded,
        }
    }
}

fn frame(element: &Element) -> Option<Rect> {
    let &[near, far] = element.layout.as_slice() else { return None };
    let is_real =
        element.kind.ends().is_none() && [near.x, near.y, far.x, far.y].iter().all(|n| n.is_finite());
    is_real.then_some(Rect { x: near.x, y: near.y, width: far.x - near.x, height: far.y - near.y })
}

/// The text to draw on an element. A control node does not show a generated id, which would tell the reader
/// nothing.
fn caption(element: &Element) -> &str {
    match element.kind {
        ElementKind::Action | ElementKind::Data | ElementKind::Place | ElementKind::Container => {
            element.title()
        }
        ElementKind::Start | ElementKind::End | ElementKind::Stop if element.name == element.noun => "",
        _ => &element.name,
    }
}
