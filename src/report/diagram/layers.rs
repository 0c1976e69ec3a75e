//! Layered (Sugiyama) graph layout, by dagre's method as the `dugong` crate implements it.
//!
//! Each frame is laid out by itself, innermost first, and is one node to the level around it. An edge that
//! crosses frames is routed between the outermost ones, and runs straight inside them.

use dugong::graphlib::{Graph, GraphOptions};
use dugong::{EdgeLabel, GraphLabel, LabelPos, NodeLabel, RankDir, WorkControl, WorkError};

use super::measure::{self, Block, GAP, LABEL_WIDTH, LINE_HEIGHT, PADDING};
use super::{Figure, Form, Kind, Layout, Point, Rect, Route, Stroke};

/// A larger figure takes too long to lay out, and nobody could read it.
pub const MOST_NODES: usize = 300;

/// The most work that a layout may take, in dugong's units: about two seconds. Even a small figure can need
/// much, if its edges pass many layers.
const MOST_WORK: usize = 20_000_000;

type Layered = Graph<NodeLabel, EdgeLabel, GraphLabel>;

struct WorkLeft(usize);

impl WorkControl for WorkLeft {
    fn charge(&mut self, units: usize) -> Result<(), WorkError> {
        self.0 = self.0.checked_sub(units).ok_or(WorkError::Interrupted)?;
        let is_large = MOST_WORK - self.0 > MOST_WORK / 10;
        if is_large && crate::runtime::memory::is_short() { Err(WorkError::Interrupted) } else { Ok(()) }
    }
}

impl Layout {
    /// The file's layout, else one in layers. `None` if the figure is too large for that.
    pub fn of(figure: &Figure) -> Option<Self> {
        figure.layout.clone().or_else(|| Self::of_series(std::slice::from_ref(figure)))
    }

    /// One layout that fits each of several figures with the same nodes and edges.
    pub fn of_series(series: &[Figure]) -> Option<Self> {
        let figure = series
            .first()
            .filter(|first| first.nodes.len() <= MOST_NODES && first.edges.len() <= 2 * MOST_NODES)?;
        let across = matches!(figure.kind, Kind::Objects | Kind::Process);
        let largest = |node: usize| {
            let sizes = series.iter().map(|figure| measure::size(&figure.nodes[node], across));
            let (width, height) = sizes.fold((0.0, 0.0), |a: (f64, f64), b| (a.0.max(b.0), a.1.max(b.1)));
            Rect { width, height, ..Rect::default() }
        };
        let nodes = (0..figure.nodes.len()).map(largest).collect();
        let edges = vec![Route::default(); figure.edges.len()];
        let layout = Self { nodes, edges, captions_beside: !across, ..Self::default() };
        let mut layering = Layering { figure, layout, across, work: WorkLeft(MOST_WORK) };
        for frame in (0..figure.nodes.len()).rev().filter(|&node| figure.nodes[node].form == Form::Frame) {
            layering.frame(frame)?;
        }
        layering.level(None)?;
        Some(layering.finish())
    }
}

/// Until the end, positions are relative to the frame that holds the node or edge.
struct Layering<'a> {
    figure: &'a Figure,
    layout: Layout,
    across: bool,
    work: WorkLeft,
}

impl Layering<'_> {
    fn frame(&mut self, frame: usize) -> Option<()> {
        let (width, height) = self.level(Some(frame))?;
        let rect = &mut self.layout.nodes[frame];
        (rect.width, rect.height) = (rect.width.max(width + 2.0 * PADDING), rect.height + height + PADDING);
        Some(())
    }

    /// The node, then the frames around it.
    fn outwards(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&inner| self.figure.nodes[inner].parent)
    }

    /// The edge's ends, each lifted to the frame around it until both lie directly in the same frame. `None`
    /// if one of them holds the other.
    fn siblings(&self, edge: usize) -> Option<(usize, usize)> {
        let (edge, nodes) = (&self.figure.edges[edge], &self.figure.nodes);
        if edge.from == edge.to {
            return Some((edge.from, edge.to));
        }
        let pairs =
            self.outwards(edge.from).flat_map(|from| self.outwards(edge.to).map(move |to| (from, to)));
        pairs
            .into_iter()
            .find(|&(from, to)| nodes[from].parent == nodes[to].parent)
            .filter(|(from, to)| from != to)
    }

    /// Places what the frame holds directly, and gives the size of it all.
    fn level(&mut self, frame: Option<usize>) -> Option<(f64, f64)> {
        let figure = self.figure;
        let members: Vec<_> =
            (0..figure.nodes.len()).filter(|&node| figure.nodes[node].parent == frame).collect();
        if members.is_empty() {
            return Some((0.0, 0.0));
        }
        let mut graph = Layered::new(GraphOptions { directed: true, multigraph: true, compound: false });
        for &node in &members {
            let Rect { width, height, .. } = self.layout.nodes[node];
            let (wide, high) =
                measure::caption(&figure.nodes[node], width).map_or((0.0, 0.0), |block| block.size());
            // A caption needs room on both sides, since edges aim at the middle.
            let room = match wide > 0.0 {
                true if self.across => (width.max(wide), height + 2.0 * high + GAP),
                true => (width + 2.0 * (wide + GAP), height.max(high)),
                false => (width, height),
            };
            add_node(&mut graph, node.to_string(), room);
        }
        let routed = (0..figure.edges.len()).filter_map(|edge| Some((edge, self.siblings(edge)?)));
        let routed = routed.filter(|(_, (from, _))| figure.nodes[*from].parent == frame);
        let legs: Vec<_> =
            routed.map(|(edge, (from, to))| (edge, self.add_edge(&mut graph, edge, from, to))).collect();

        let (rankdir, nodesep, ranksep) = match figure.kind {
            Kind::Objects => (RankDir::LR, 18.0, 36.0),
            Kind::Process => (RankDir::LR, 20.0, 44.0),
            Kind::Classes => (RankDir::TB, 28.0, 36.0),
            Kind::Lifecycle => (RankDir::TB, 30.0, 64.0),
            _ => (RankDir::TB, 24.0, 34.0),
        };
        graph.set_graph(GraphLabel { rankdir, nodesep, ranksep, edgesep: 14.0, ..GraphLabel::default() });
        dugong::layout_controlled(&mut graph, &mut self.work).ok()?;

        let mut extent = (0.0_f64, 0.0_f64);
        let mut cover = |centre: Point, (width, height): (f64, f64)| {
            extent = (extent.0.max(centre.x + width / 2.0), extent.1.max(centre.y + height / 2.0));
        };
        for node in members {
            let Rect { width, height, .. } = self.layout.nodes[node];
            let (centre, room) = place_of(&graph, &node.to_string());
            self.layout.nodes[node] = Rect::around(centre, (width, height));
            cover(centre, room);
        }
        for (edge, legs) in legs {
            let route = self.route(&graph, edge, legs);
            route.points.iter().for_each(|&point| cover(point, (0.0, 0.0)));
            route.labels.iter().for_each(|(centre, block)| cover(*centre, block.size()));
            self.layout.edges[edge] = route;
        }
        Some(extent)
    }

    /// An edge with text at its ends gets a node for its name, so that each text has room of its own. So does
    /// an edge from a node to itself, which goes out to that name and comes back.
    fn add_edge(&self, graph: &mut Layered, id: usize, from: usize, to: usize) -> Vec<Leg> {
        let (edge, from, to) = (&self.figure.edges[id], from.to_string(), to.to_string());
        let leg = |number: usize, from: &str, to: &str, text: &str| Leg {
            name: format!("{id}.{number}"),
            from: from.into(),
            to: to.into(),
            label: Block::new(text, LABEL_WIDTH),
            is_return: false,
        };
        let legs = if edge.ends.is_some() || from == to {
            let (middle, [near, far]) = (format!("e{id}"), edge.ends.clone().unwrap_or_default());
            add_node(graph, middle.clone(), Block::new(&edge.label, LABEL_WIDTH).size());
            let second = match from == to {
                true => Leg { is_return: true, ..leg(1, &to, &middle, &far) },
                false => leg(1, &middle, &to, &far),
            };
            vec![leg(0, &from, &middle, &near), second]
        } else {
            vec![leg(0, &from, &to, &edge.label)]
        };
        for leg in &legs {
            let (width, height) = leg.label.size();
            // The two legs of a loop stay apart even if they have no text.
            let least = if from == to { LINE_HEIGHT } else { 0.0 };
            let (width, height) = (width.max(least), height.max(least));
            let (minlen, weight) = if edge.stroke == Stroke::Generalisation { (2, 3.0) } else { (1, 1.0) };
            let label =
                EdgeLabel { width, height, minlen, weight, labelpos: LabelPos::C, ..EdgeLabel::default() };
            graph.set_edge_named(&leg.from, &leg.to, Some(leg.name.clone()), Some(label));
        }
        legs
    }

    fn route(&self, graph: &Layered, id: usize, legs: Vec<Leg>) -> Route {
        let mut route = Route { is_smooth: true, ..Route::default() };
        for leg in legs {
            let Some(placed) = graph.edge(&leg.from, &leg.to, Some(&leg.name)) else { continue };
            let inner = placed.points.iter().take(placed.points.len().saturating_sub(1)).skip(1);
            let mut points = vec![place_of(graph, &leg.from).0];
            points.extend(inner.map(|point| Point { x: point.x, y: point.y }));
            points.push(place_of(graph, &leg.to).0);
            if leg.is_return {
                points.reverse();
            }
            if let Some(middle) = route.points.pop() {
                route.labels.push((middle, Block::new(&self.figure.edges[id].label, LABEL_WIDTH)));
            }
            route.points.extend(points);
            route.labels.extend(placed.x.zip(placed.y).map(|(x, y)| (Point { x, y }, leg.label)));
        }
        route
    }

    /// Dagre keeps the bends of an edge clear of nodes, but its first stretch may cut through a
    /// neighbour in the layer of `node`. It then leaves the layer first.
    fn detour(&self, points: &mut Vec<Point>, node: usize) {
        let (Some(&[start, bend]), shape) = (points.first_chunk(), self.layout.nodes[node]) else { return };
        let is_in_the_way = |&(other, rect): &(usize, &Rect)| {
            other != node
                && self.figure.nodes[other].parent == self.figure.nodes[node].parent
                && rect.centre() != bend
                && rect.grown(2.0).cuts(start, bend)
        };
        let blockers = self.layout.nodes.iter().enumerate().filter(is_in_the_way).map(|(_, rect)| rect);
        let Some((width, height)) =
            blockers.map(|rect| (rect.width, rect.height)).reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)))
        else {
            return;
        };
        let (width, height) = match self.across {
            true => (width.max(shape.width) + 2.0 * PADDING, shape.height),
            false => (shape.width, height.max(shape.height) + 2.0 * PADDING),
        };
        let corner = Point {
            x: start.x + (width / 2.0).copysign(bend.x - start.x),
            y: start.y + (height / 2.0).copysign(bend.y - start.y),
        };
        points.insert(1, corner);
    }

    fn finish(mut self) -> Layout {
        let figure = self.figure;
        // Where the contents of each frame start.
        let mut origins = vec![Point { x: 0.0, y: 0.0 }; figure.nodes.len()];
        for (position, node) in figure.nodes.iter().enumerate() {
            let rect = &mut self.layout.nodes[position];
            if let Some(frame) = node.parent {
                (rect.x, rect.y) = (rect.x + origins[frame].x, rect.y + origins[frame].y);
            }
            origins[position] = Point { x: rect.x + PADDING, y: rect.y + measure::size(node, self.across).1 };
        }
        for (id, edge) in figure.edges.iter().enumerate() {
            let [from, to] =
                [edge.from, edge.to].map(|node| (figure.nodes[node].form, self.layout.nodes[node]));
            let mut route = std::mem::take(&mut self.layout.edges[id]);
            match self.siblings(id) {
                Some((outer, _)) => {
                    figure.nodes[outer].parent.into_iter().for_each(|frame| route.shift(origins[frame]))
                }
                None => route = inward(from.1, to.1),
            }
            for end in [edge.from, edge.to] {
                self.detour(&mut route.points, end);
                route.points.reverse();
            }
            route.clip(from, to);
            self.layout.edges[id] = route;
        }
        self.layout
    }
}

struct Leg {
    name: String,
    from: String,
    to: String,
    label: Block,
    /// Whether the edge runs against it, from `to` to `from`.
    is_return: bool,
}

/// An edge between a frame and something in it.
fn inward(from: Rect, to: Rect) -> Route {
    let (outer, inner) = if from.width > to.width { (from, to) } else { (to, from) };
    let side = if outer == from { outer.y } else { outer.y + outer.height };
    Route::through(vec![from.centre(), Point { x: inner.centre().x, y: side }, to.centre()], None)
}

fn add_node(graph: &mut Layered, name: String, (width, height): (f64, f64)) {
    graph
        .set_node(name, NodeLabel { width: width.max(1.0), height: height.max(1.0), ..NodeLabel::default() });
}

/// The centre of a node, and the room that it was given.
fn place_of(graph: &Layered, name: &str) -> (Point, (f64, f64)) {
    let Some(node) = graph.node(name) else { return (Point { x: 0.0, y: 0.0 }, (0.0, 0.0)) };
    (Point { x: node.x.unwrap_or_default(), y: node.y.unwrap_or_default() }, (node.width, node.height))
}
