//! The layout of a figure whose file says where its shapes, waypoints and labels are.
//!
//! What is on a further plane of the file goes beneath the first. A node that the file forgets to draw goes
//! in a row at the bottom, since a run may pass through it.

use bauml_lang::source::FileId;
use bauml_lang::workflow::drawing::{Drawing, Symbol};
use bauml_lang::workflow::{Element, Point};
use indexmap::IndexMap;

use super::measure::{self, BPMN_LABEL_SIZE, Block, CAPTION_WIDTH, FONT_SIZE, LABEL_WIDTH, PADDING};
use super::{Edge, Figure, Form, Layout, Node, Rect, Route};

const GAP_BETWEEN_PLANES: f64 = 60.0;
/// A label that is further than this from its element is taken for a slip of the tool's.
const FURTHEST_LABEL: f64 = 150.0;
const LOOSE_END: f64 = 14.0;

type Plane = (FileId, usize);

/// Where the file puts a node.
pub(super) fn frame(element: &Element) -> Option<Rect> {
    let Drawing { symbol, points, .. } = &**element.drawing.as_ref()?;
    let rect = match (symbol, &points[..]) {
        _ if element.kind.ends().is_some() => return None,
        // The node that stands for the missing target of a flow has that flow's waypoints.
        (Some(Symbol::SequenceFlow | Symbol::DefaultFlow | Symbol::ConditionalFlow), &[.., last]) => {
            Rect::around(last, (LOOSE_END, LOOSE_END))
        }
        (_, &[near, far]) => Rect::between([near, far]),
        _ => return None,
    };
    points.iter().all(|point| point.x.is_finite() && point.y.is_finite()).then_some(rect)
}

/// `nodes` and `edges` have the element behind each node and edge of the figure.
pub(super) fn layout(figure: &Figure, nodes: &[&Element], edges: &[&Element]) -> Layout {
    let placed: Vec<_> = nodes.iter().map(|element| element.drawing.as_deref().zip(frame(element))).collect();
    let (shifts, extent) = stack(placed.iter().flatten().map(|(drawing, rect)| (drawing.plane, *rect)));
    let mut layout = Layout::default();
    let mut spare = Point { x: extent.x, y: extent.y + extent.height + GAP_BETWEEN_PLANES };
    for (id, (node, placed)) in figure.nodes.iter().zip(&placed).enumerate() {
        let Some((drawing, rect)) = *placed else {
            let (width, height) = measure::size(node, true);
            layout.nodes.push(Rect { x: spare.x, y: spare.y, width, height });
            spare.x += width.max(CAPTION_WIDTH) + GAP_BETWEEN_PLANES / 2.0;
            continue;
        };
        let shift = shifts[&drawing.plane];
        layout.nodes.push(Rect { y: rect.y + shift, ..rect });
        if let Some((centre, block)) = title(node, rect, drawing) {
            layout.titles.insert(id, (Point { y: centre.y + shift, ..centre }, block));
        }
    }
    for (edge, element) in figure.edges.iter().zip(edges) {
        let is_between_its_ends = |drawing: &&Drawing| {
            let is_on_plane = |node: usize| placed[node].is_some_and(|(end, _)| end.plane == drawing.plane);
            element.kind.ends().is_some()
                && drawing.points.len() > 1
                && is_on_plane(edge.from)
                && is_on_plane(edge.to)
        };
        let route = match element.drawing.as_deref().filter(is_between_its_ends) {
            Some(drawing) => {
                let mut route = waypoints(edge, drawing);
                route.shift(Point { x: 0.0, y: shifts[&drawing.plane] });
                route
            }
            None => straight(figure, &layout, edge),
        };
        layout.edges.push(route);
    }
    layout
}

/// How far each plane moves down, and the room that they all take then.
fn stack(shapes: impl Iterator<Item = (Plane, Rect)>) -> (IndexMap<Plane, f64>, Rect) {
    let mut extents = IndexMap::<_, Rect>::new();
    for (plane, rect) in shapes {
        extents.entry(plane).and_modify(|extent| *extent = extent.union(rect)).or_insert(rect);
    }
    let (mut shifts, mut all) = (IndexMap::new(), None::<Rect>);
    for (plane, extent) in extents {
        let y = all.map_or(extent.y, |all| all.y + all.height + GAP_BETWEEN_PLANES);
        shifts.insert(plane, y - extent.y);
        let moved = Rect { y, ..extent };
        all = Some(all.map_or(moved, |all| all.union(moved)));
    }
    (shifts, all.unwrap_or_default())
}

/// The title of a node, if the file gives it a place that makes sense. That of a task, a pool or a lane
/// always has the same place, as in BPMN's tools.
fn title(node: &Node, shape: Rect, drawing: &Drawing) -> Option<(Point, Block)> {
    let room = label_box(drawing, shape)?;
    match node.symbol? {
        Symbol::Group => Some(label(&node.title, room)),
        Symbol::Activity { .. } if node.form == Form::Frame => {
            let block = Block::close(&node.title, shape.width - 2.0 * PADDING, shape.width, FONT_SIZE);
            let (width, height) = block.size();
            // Some tools give the whole shape as the label's box.
            let is_along_the_top = shape.contains(room.centre()) && room.centre().y < shape.y + 30.0;
            let x = room.centre().x.max(shape.x + (width + PADDING) / 2.0);
            let x = x.min(shape.x + shape.width - width / 2.0);
            is_along_the_top.then_some((Point { x, y: room.y.max(shape.y + 3.0) + height / 2.0 }, block))
        }
        _ if measure::has_caption(node, shape.width) => {
            // Others give the shape's own box to a label that belongs beneath it.
            let (centre, block) = label(&node.title, room);
            (!shape.contains(centre) && !shape.contains(room.centre())).then_some((centre, block))
        }
        _ => None,
    }
}

fn label_box(drawing: &Drawing, element: Rect) -> Option<Rect> {
    let room = Rect::between(drawing.label?);
    let is_unset = room.x == 0.0 && room.y == 0.0;
    (!is_unset && element.grown(FURTHEST_LABEL).contains(room.centre())).then_some(room)
}

/// A text that hangs from the top of its box. A box that is too small for it was measured in another font,
/// or not at all, so the lines then get the usual width.
fn label(text: &str, room: Rect) -> (Point, Block) {
    let wrapped = |width: f64| Block::close(text, width, width.max(LABEL_WIDTH), BPMN_LABEL_SIZE);
    let block = Some(wrapped(room.width + 2.0))
        .filter(|block| block.size().1 <= room.height + block.line_height / 2.0)
        .unwrap_or_else(|| wrapped((room.width + 2.0).max(CAPTION_WIDTH)));
    (Point { x: room.centre().x, y: room.y + block.size().1 / 2.0 }, block)
}

fn waypoints(edge: &Edge, drawing: &Drawing) -> Route {
    let mut route = Route::through(drawing.points.clone(), text(edge));
    let extent = drawing.points.iter().map(|&point| Rect::between([point; 2])).reduce(Rect::union);
    if let Some(room) =
        extent.and_then(|extent| label_box(drawing, extent)).filter(|_| !edge.label.is_empty())
    {
        route.labels = vec![label(&edge.label, room)];
    }
    route
}

fn straight(figure: &Figure, layout: &Layout, edge: &Edge) -> Route {
    let [from, to] = [edge.from, edge.to].map(|node| (figure.nodes[node].form, layout.nodes[node]));
    let mut points = vec![from.1.centre(), to.1.centre()];
    if edge.from == edge.to {
        let above = |side: f64| Point { x: from.1.centre().x + side, y: from.1.y - 24.0 };
        points.splice(1..1, [above(20.0), above(-20.0)]);
    }
    let mut route = Route::through(points, text(edge));
    route.clip(from, to);
    route
}

fn text(edge: &Edge) -> Option<Block> {
    (!edge.label.is_empty()).then(|| measure::label(&edge.label, edge.symbol))
}
