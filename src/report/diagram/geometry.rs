//! Where the parts of a figure are.

use std::collections::BTreeMap;

use super::measure::{self, Block};
use super::{Figure, Form, Point};

/// Room around a figure, for strokes and halos.
const MARGIN: f64 = 12.0;
/// In a figure with more nodes and edges, it would take too long to look for a free place for each title.
const MOST_OBSTACLES: usize = 3_000;

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub nodes: Vec<Rect>,
    pub edges: Vec<Route>,
    /// Whether the titles of small shapes stand to their right, and not beneath or above them.
    pub captions_beside: bool,
    /// For each node whose title the file places, the title and its centre.
    pub(super) titles: BTreeMap<usize, (Point, Block)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Route {
    pub points: Vec<Point>,
    /// Whether the line is rounded off at its inner points.
    pub is_smooth: bool,
    /// Each with its centre.
    pub(super) labels: Vec<(Point, Block)>,
}

impl Rect {
    pub(super) fn around(centre: Point, (width, height): (f64, f64)) -> Self {
        Self { x: centre.x - width / 2.0, y: centre.y - height / 2.0, width, height }
    }

    pub fn centre(self) -> Point {
        Point { x: self.x + self.width / 2.0, y: self.y + self.height / 2.0 }
    }

    pub fn grown(self, by: f64) -> Self {
        Self::around(self.centre(), (self.width + 2.0 * by, self.height + 2.0 * by))
    }

    pub(super) fn between([near, far]: [Point; 2]) -> Self {
        Self::around(near, (0.0, 0.0)).union(Self::around(far, (0.0, 0.0)))
    }

    pub(super) fn contains(self, Point { x, y }: Point) -> bool {
        (self.x..=self.x + self.width).contains(&x) && (self.y..=self.y + self.height).contains(&y)
    }

    fn overlaps(self, other: Self) -> bool {
        let both = self.union(other);
        both.width < self.width + other.width && both.height < self.height + other.height
    }

    /// Whether the straight line between two points passes through it.
    pub(super) fn cuts(self, from: Point, to: Point) -> bool {
        let stretch = |low: f64, size: f64, from: f64, to: f64| {
            let (a, b) = ((low - from) / (to - from), (low + size - from) / (to - from));
            (a.min(b), a.max(b))
        };
        let (across, down) =
            (stretch(self.x, self.width, from.x, to.x), stretch(self.y, self.height, from.y, to.y));
        across.0.max(down.0).max(0.0) < across.1.min(down.1).min(1.0)
    }

    pub fn union(self, other: Self) -> Self {
        let (x, y) = (self.x.min(other.x), self.y.min(other.y));
        let right = (self.x + self.width).max(other.x + other.width);
        let bottom = (self.y + self.height).max(other.y + other.height);
        Self { x, y, width: right - x, height: bottom - y }
    }

    /// Where the line from the centre to `towards` leaves a shape of this size.
    fn border(self, form: Form, towards: Point) -> Point {
        let centre = self.centre();
        let (dx, dy) = (towards.x - centre.x, towards.y - centre.y);
        let (across, down) = (2.0 * dx.abs() / self.width.max(1.0), 2.0 * dy.abs() / self.height.max(1.0));
        let reach = match form {
            Form::Diamond | Form::RingedDiamond => across + down,
            Form::Start | Form::End | Form::Stop | Form::Circle => across.hypot(down),
            _ => across.max(down),
        };
        Point { x: centre.x + dx / reach.max(1.0), y: centre.y + dy / reach.max(1.0) }
    }
}

impl Route {
    /// Straight lines through the points, with the label above the longest of them.
    pub(super) fn through(points: Vec<Point>, label: Option<Block>) -> Self {
        let length = |pair: &[Point]| (pair[1].x - pair[0].x).hypot(pair[1].y - pair[0].y);
        let longest = points.windows(2).max_by(|a, b| length(a).total_cmp(&length(b)));
        let labels = longest.zip(label).map(|(pair, block)| {
            let (x, y) = (pair[0].x.midpoint(pair[1].x), pair[0].y.midpoint(pair[1].y));
            let is_level = (pair[0].y - pair[1].y).abs() < (pair[0].x - pair[1].x).abs();
            (Point { x, y: if is_level { y - block.size().1 / 2.0 - 2.0 } else { y } }, block)
        });
        Self { labels: labels.into_iter().collect(), points, is_smooth: false }
    }

    /// Moves the two ends onto the outlines of their shapes.
    pub(super) fn clip(&mut self, from: (Form, Rect), to: (Form, Rect)) {
        let count = self.points.len();
        if count >= 2 {
            self.points[0] = from.1.border(from.0, self.points[1]);
            self.points[count - 1] = to.1.border(to.0, self.points[count - 2]);
        }
    }

    pub(super) fn shift(&mut self, by: Point) {
        for point in self.points.iter_mut().chain(self.labels.iter_mut().map(|(centre, _)| centre)) {
            *point = Point { x: point.x + by.x, y: point.y + by.y };
        }
    }

    /// A little before the end, where a token waits for its target.
    pub fn waiting_point(&self) -> Point {
        let end = self.points.last().copied().unwrap_or(Point { x: 0.0, y: 0.0 });
        let is_apart = |point: &&Point| (end.x - point.x).hypot(end.y - point.y) > 2.0;
        let before = self.points.iter().rev().find(is_apart).unwrap_or(&end);
        let length = (end.x - before.x).hypot(end.y - before.y).max(1.0);
        let back = (20.0 / length).min(1.0);
        Point { x: end.x + (before.x - end.x) * back, y: end.y + (before.y - end.y) * back }
    }
}

impl Layout {
    /// All that is drawn, with a margin.
    pub fn bounds(&self, figure: &Figure) -> Rect {
        let captions = (0..figure.nodes.len()).filter_map(|node| self.caption(figure, node));
        let labels = self.edges.iter().flat_map(|route| route.labels.iter().cloned());
        let texts = captions.chain(labels).map(|(centre, block)| Rect::around(centre, block.size()));
        let points =
            self.edges.iter().flat_map(|route| &route.points).map(|&point| Rect::around(point, (0.0, 0.0)));
        self.nodes
            .iter()
            .copied()
            .chain(texts)
            .chain(points)
            .reduce(Rect::union)
            .unwrap_or_default()
            .grown(MARGIN)
    }

    /// The title and its centre, if the file places it or the shape is too small to hold it.
    pub(super) fn caption(&self, figure: &Figure, node: usize) -> Option<(Point, Block)> {
        if let Some(placed) = self.titles.get(&node) {
            return Some(placed.clone());
        }
        let rect = self.nodes[node];
        let block = measure::caption(&figure.nodes[node], rect.width)?;
        let (Point { x, y }, (width, height)) = (rect.centre(), block.size());
        if self.captions_beside {
            return Some((Point { x: x + (rect.width + width) / 2.0 + measure::GAP, y }, block));
        }
        let (down, right) =
            ((rect.height + height + measure::GAP) / 2.0, (rect.width + width + measure::GAP) / 2.0);
        let places =
            [(x, y + down), (x, y - down), (x + right, y), (x - right, y)].map(|(x, y)| Point { x, y });
        // To cover a shape is worse than to be crossed by a line.
        let clutter = |&centre: &Point| {
            let room = Rect::around(centre, (width, height));
            let mut shapes = figure.nodes.iter().zip(&self.nodes).filter(|(one, _)| one.form != Form::Frame);
            let mut lines = self.edges.iter().flat_map(|route| route.points.windows(2));
            (shapes.any(|(_, &shape)| room.overlaps(shape)), lines.any(|line| room.cuts(line[0], line[1])))
        };
        // A layout in layers leaves room only beneath and above.
        let choices = match figure.layout {
            _ if self.nodes.len() + self.edges.len() > MOST_OBSTACLES => return Some((places[0], block)),
            Some(_) => &places[..],
            None => &places[..2],
        };
        Some((choices.iter().copied().min_by_key(clutter)?, block))
    }
}
