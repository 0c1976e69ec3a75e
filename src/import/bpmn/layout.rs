//! The file's own drawing. A workflow may be spread over several planes, such as one per collapsed
//! subprocess; each further plane is moved below those before it.

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::{Diagram, Point};
use indexmap::IndexMap;
use roxmltree::Node;

use super::document::Document;
use crate::import::xml::{self, child, children, tag};

const GAP_BETWEEN_PLANES: f64 = 60.0;

/// For each id, the planes that draw it and its points there.
pub struct Layout<'a>(AHashMap<&'a str, Vec<(usize, Vec<Point>)>>);

impl<'a> Layout<'a> {
    pub fn new(root: Node<'a, 'a>) -> Self {
        let mut figures: AHashMap<_, Vec<_>> = AHashMap::new();
        let planes = children(root, "BPMNDiagram").flat_map(|diagram| children(diagram, "BPMNPlane"));
        for (plane, node) in planes.enumerate() {
            for figure in node.children() {
                if let Some((id, points)) = xml::attribute(figure, "bpmnElement").zip(points(figure)) {
                    figures.entry(xml::local(id)).or_default().push((plane, points));
                }
            }
        }
        Self(figures)
    }

    fn figures(&self, node: Node) -> &[(usize, Vec<Point>)] {
        xml::attribute(node, "id").and_then(|id| self.0.get(xml::local(id))).map_or(&[], Vec::as_slice)
    }

    pub fn shows(&self, node: Node) -> bool {
        !self.figures(node).is_empty()
    }
}

/// Places a diagram's elements. `sources` has the file and the XML of each. Of several copies of one, the
/// first is placed.
pub fn apply(diagram: &mut Diagram, sources: &[(&Document, Node)]) {
    let mut seen = AHashSet::new();
    let firsts = sources
        .iter()
        .enumerate()
        .filter(|(_, (document, source))| seen.insert((document.file(), source.id())));
    let drawings: Vec<_> = firsts
        .map(|(element, (document, source))| (element, document.file(), document.layout.figures(*source)))
        .collect();
    let mut sizes: AHashMap<_, usize> = AHashMap::new();
    for &(_, file, figures) in &drawings {
        figures.iter().for_each(|&(plane, _)| *sizes.entry((file, plane)).or_default() += 1);
    }
    let mut planes: IndexMap<_, Vec<usize>> = IndexMap::new();
    for (element, file, figures) in drawings {
        if let Some((plane, points)) = figures.iter().rev().max_by_key(|(plane, _)| sizes[&(file, *plane)]) {
            diagram[element].layout.clone_from(points);
            planes.entry((file, *plane)).or_default().push(element);
        }
    }
    let mut floor = None;
    for elements in planes.values() {
        let heights = elements.iter().flat_map(|&element| &diagram[element].layout).map(|point| point.y);
        let (top, bottom) =
            heights.fold((f64::MAX, f64::MIN), |(top, bottom), y| (top.min(y), bottom.max(y)));
        let shift = floor.map_or(0.0, |floor| floor + GAP_BETWEEN_PLANES - top);
        for &element in elements {
            diagram[element].layout.iter_mut().for_each(|point| point.y += shift);
        }
        floor = Some(bottom + shift);
    }
}

fn points(figure: Node) -> Option<Vec<Point>> {
    let number =
        |node: Node, name| xml::attribute(node, name)?.trim().parse().ok().filter(|n: &f64| n.abs() < 1e9);
    let point = |node| Some(Point { x: number(node, "x")?, y: number(node, "y")? });
    if tag(figure) == "BPMNEdge" {
        return children(figure, "waypoint")
            .map(point)
            .collect::<Option<Vec<_>>>()
            .filter(|line| line.len() > 1);
    }
    let bounds = child(figure, "Bounds")?;
    let corner = point(bounds)?;
    Some(vec![
        corner,
        Point { x: corner.x + number(bounds, "width")?, y: corner.y + number(bounds, "height")? },
    ])
}
