//! The file's own drawing. A workflow may be spread over several planes, such as one per collapsed
//! subprocess.

use std::sync::Arc;

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::drawing::Drawing;
use bauml_lang::workflow::{Diagram, Point};
use roxmltree::Node;

use super::document::Document;
use super::symbols;
use crate::import::xml::{self, child, children, flag, tag};

/// For each id, the shapes or edges that draw it.
pub struct Layout<'a>(AHashMap<&'a str, Vec<Figure<'a>>>);

struct Figure<'a> {
    source: Node<'a, 'a>,
    plane: usize,
    /// Whether the plane is the one that shows what this element holds.
    is_on_own_plane: bool,
    points: Vec<Point>,
}

impl<'a> Layout<'a> {
    pub fn new(root: Node<'a, 'a>) -> Self {
        let mut figures: AHashMap<_, Vec<_>> = AHashMap::new();
        let subject = |node| xml::attribute(node, "bpmnElement").map(xml::local);
        let planes = children(root, "BPMNDiagram").flat_map(|diagram| children(diagram, "BPMNPlane"));
        for (plane, node) in planes.enumerate() {
            for source in node.children() {
                if let Some((id, points)) = subject(source).zip(points(source)) {
                    let is_on_own_plane = subject(node) == Some(id);
                    figures.entry(id).or_default().push(Figure { source, plane, is_on_own_plane, points });
                }
            }
        }
        Self(figures)
    }

    fn figures(&self, node: Node) -> &[Figure<'a>] {
        xml::attribute(node, "id").and_then(|id| self.0.get(xml::local(id))).map_or(&[], Vec::as_slice)
    }

    pub fn shows(&self, node: Node) -> bool {
        !self.figures(node).is_empty()
    }

    /// Whether two shapes overlap.
    pub fn overlap(&self, one: Node, other: Node) -> bool {
        let Some((one, other)) = self.figures(one).first().zip(self.figures(other).first()) else {
            return false;
        };
        let (&[a, b], &[c, d]) = (&one.points[..], &other.points[..]) else { return false };
        one.plane == other.plane && a.x < d.x && c.x < b.x && a.y < d.y && c.y < b.y
    }
}

/// Gives each element its drawing. `sources` has the file and the XML of each. An element that is on several
/// planes is taken from the one that has most of the workflow.
pub fn apply(diagram: &mut Diagram, sources: &[(&Document, Node)]) {
    let (mut seen, mut sizes) = (AHashSet::new(), AHashMap::<_, usize>::new());
    for (document, source) in sources {
        if seen.insert((document.file(), source.id())) {
            for figure in document.layout.figures(*source) {
                *sizes.entry((document.file(), figure.plane)).or_default() += 1;
            }
        }
    }
    // The copies of a called process share their drawings.
    let mut drawings = AHashMap::new();
    for (element, &(document, source)) in sources.iter().enumerate() {
        let drawing = drawings.entry((document.file(), source.id())).or_insert_with(|| {
            let rank = |figure: &&Figure| (!figure.is_on_own_plane, sizes[&(document.file(), figure.plane)]);
            Arc::new(drawing(document, source, document.layout.figures(source).iter().rev().max_by_key(rank)))
        });
        diagram[element].drawing = Some(Arc::clone(drawing));
    }
}

fn drawing(document: &Document, source: Node, figure: Option<&Figure>) -> Drawing {
    let Some(Figure { source: shape, plane, points, .. }) = figure else {
        return Drawing { symbol: Some(symbols::of(document, source, false)), ..Drawing::default() };
    };
    let is_tall = matches!(points[..], [near, far] if far.y - near.y > far.x - near.x);
    let is_vertical = flag(*shape, "isHorizontal").map_or(is_tall, |is_horizontal| !is_horizontal);
    Drawing {
        symbol: Some(symbols::of(document, source, is_vertical)),
        plane: (document.file(), *plane),
        points: points.clone(),
        label: child(*shape, "BPMNLabel").and_then(corners),
        is_expanded: flag(*shape, "isExpanded"),
    }
}

fn points(figure: Node) -> Option<Vec<Point>> {
    if tag(figure) != "BPMNEdge" {
        return corners(figure).map(Vec::from);
    }
    children(figure, "waypoint").map(point).collect::<Option<Vec<_>>>().filter(|line| line.len() > 1)
}

fn corners(holder: Node) -> Option<[Point; 2]> {
    let bounds = child(holder, "Bounds")?;
    let near = point(bounds)?;
    Some([near, Point { x: near.x + number(bounds, "width")?, y: near.y + number(bounds, "height")? }])
}

fn point(node: Node) -> Option<Point> {
    Some(Point { x: number(node, "x")?, y: number(node, "y")? })
}

fn number(node: Node, name: &str) -> Option<f64> {
    xml::attribute(node, name)?.trim().parse().ok().filter(|number: &f64| number.abs() < 1e9)
}
