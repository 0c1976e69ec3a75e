//! Draws figures as SVG. Arrowheads are plain shapes, so a drawing needs no ids and can be reused.

use maud::{Markup, PreEscaped, html};

use super::measure::{self, Block, FONT_SIZE, PADDING};
use super::{Edge, Figure, Form, Layout, MOST_NODES, Node, Point, Rect, Route, Stroke, Tone, bpmn};
use crate::report::printable::printable;

pub const STYLE: &str = include_str!("diagram.css");

/// A sheet starts a new row of figures at this width.
const SHEET_WIDTH: f64 = 1400.0;
const TITLE_HEIGHT: f64 = 32.0;

/// One document with all the figures, each under its title.
pub fn sheet(figures: &[Figure]) -> Result<String, String> {
    let (mut cursor, mut size, mut parts) = (Point { x: 0.0, y: 0.0 }, (0.0_f64, 0.0_f64), Vec::new());
    for figure in figures {
        let too_large = || {
            format!(
                "`{}` is too large to lay out: the limit is {MOST_NODES} nodes and twice as many edges, or fewer if the edges are long",
                figure.title
            )
        };
        let layout = Layout::of(figure).ok_or_else(too_large)?;
        let bounds = layout.bounds(figure);
        let width = bounds.width.max(heading_width(&figure.title)) + PADDING;
        if cursor.x + width > SHEET_WIDTH {
            cursor = Point { x: 0.0, y: size.1 };
        }
        parts.push(html! {
            text.heading x=(n(cursor.x + PADDING)) y=(n(cursor.y + TITLE_HEIGHT - PADDING)) { (printable(&figure.title)) }
            g transform={ "translate(" (n(cursor.x - bounds.x)) " " (n(cursor.y + TITLE_HEIGHT - bounds.y)) ")" } {
                (drawing(figure, &layout))
            }
            "\n"
        });
        cursor.x += width;
        size = (size.0.max(cursor.x), size.1.max(cursor.y + TITLE_HEIGHT + bounds.height + PADDING));
    }
    let page = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(n(size.0)) height=(n(size.1)) viewBox={ "0 0 " (n(size.0)) " " (n(size.1)) } {
            style { (PreEscaped(STYLE)) }
            rect width="100%" height="100%" fill="#fff" {}
            @for part in parts { (part) }
        }
    };
    Ok(page.into_string() + "\n")
}

/// An `svg` element for a page, which shows the `bounds` of its content. The page's style sets its size.
pub fn picture(title: &str, bounds: Rect, content: Markup) -> Markup {
    let Rect { x, y, width, height } = bounds;
    html! {
        svg role="img" aria-label=(printable(title)) style={ "--width:" (n(width)) "px" }
            viewBox={ (n(x)) " " (n(y)) " " (n(width)) " " (n(height)) } { (content) }
    }
}

pub fn drawing(figure: &Figure, layout: &Layout) -> Markup {
    html! { @for part in parts(figure, layout) { (part) } }
}

/// From back to front: the frames, each edge, the other nodes, and each edge's labels.
pub fn parts<'a>(figure: &'a Figure, layout: &'a Layout) -> impl Iterator<Item = Markup> + 'a {
    let nodes = move |frames: bool| {
        let all =
            figure.nodes.iter().enumerate().filter(move |(_, node)| (node.form == Form::Frame) == frames);
        all.map(|(id, one)| toned("node", one.tone, node(one, layout.nodes[id], layout.caption(figure, id))))
    };
    let edges = || figure.edges.iter().zip(&layout.edges);
    let lines = edges().map(|(one, route)| toned("edge", one.tone, edge(one, route)));
    let labels = edges().map(|(one, route)| {
        let texts = route.labels.iter().filter(|(_, block)| !block.lines.is_empty());
        toned("label", one.tone, html! { @for (centre, block) in texts { (label(*centre, block, route)) } })
    });
    nodes(true).chain(lines).chain(nodes(false)).chain(labels)
}

/// The room that a figure's title takes.
pub fn heading_width(title: &str) -> f64 {
    1.3 * Block::new(title, f64::MAX).size().0 + 2.0 * PADDING
}

/// The frame and the title of a figure that stands beside another in one picture.
pub fn inset(title: &str, room: Rect) -> Markup {
    html! {
        g.inset { (rectangle(room, 6.0)) }
        text.heading x=(n(room.x + PADDING)) y=(n(room.y + TITLE_HEIGHT - 1.5 * PADDING)) { (printable(title)) }
    }
}

/// A short text on a plate, whose left end is at the point.
pub fn tag(at: Point, text: &str) -> Markup {
    let block = Block::new(text, f64::MAX);
    let (width, height) = block.size();
    let centre = Point { x: at.x + width / 2.0, ..at };
    html! { g.tag { (rectangle(Rect::around(centre, (width + PADDING, height)), 4.0)) (lines("centred", centre, &block)) } }
}

/// A glow around a node.
pub fn halo(class: &str, rect: Rect, distance: f64) -> Markup {
    html! { g class=(class) { (rectangle(rect.grown(distance), 8.0 + distance)) } }
}

/// A glow along an edge.
pub fn trail(class: &str, route: &Route) -> Markup {
    html! { g class=(class) { path d=(path(route)) {} } }
}

pub fn token(at: Point, count: u64) -> Markup {
    html! {
        g.token {
            circle cx=(n(at.x)) cy=(n(at.y)) r="8.5" {}
            @if count > 1 { text.centred x=(n(at.x)) y=(n(at.y + 4.0)) { (count) } }
        }
    }
}

fn toned(kind: &str, tone: Tone, content: Markup) -> Markup {
    let hint = match tone {
        Tone::Dead => Some("never happens"),
        Tone::Unknown => Some("not known to happen"),
        _ => None,
    };
    html! {
        @if tone != Tone::Absent && !content.0.is_empty() {
            g class={ (kind) (class(tone)) } { @if let Some(hint) = hint { title { (hint) } } (content) }
        }
    }
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain | Tone::Absent => "",
        Tone::Dead => " dead",
        Tone::Unknown => " unknown",
        Tone::Added => " added",
        Tone::Changed => " changed",
        Tone::Removed => " removed",
    }
}

fn node(node: &Node, rect: Rect, caption: Option<(Point, Block)>) -> Markup {
    html! {
        @match node.symbol {
            Some(symbol) => (bpmn::shape(symbol, node.form == Form::Frame, rect)),
            None => (shape(node.form, rect)),
        }
        @match (caption, node.symbol) {
            (Some((centre, block)), _) => (lines("centred caption", centre, &block)),
            (None, Some(symbol)) => (bpmn::title(symbol, node, rect)),
            (None, None) => (contents(node, rect)),
        }
    }
}

fn shape(form: Form, rect: Rect) -> Markup {
    let (Rect { x, y, width, height }, centre) = (rect, rect.centre());
    let disc = |class: &str, scale: f64| circle(class, centre, scale * width.min(height) / 2.0);
    match form {
        Form::Box => html! { g.shape { (rectangle(rect, 0.0)) } },
        Form::Rounded => html! { g.shape.soft { (rectangle(rect, 9.0)) } },
        Form::Frame => html! { g.shape.frame { (rectangle(rect, 4.0)) } },
        Form::Bar => html! { g.solid { (rectangle(rect, 2.0)) } },
        Form::Start => disc("solid", 1.0),
        Form::Circle => disc("shape", 1.0),
        Form::Stop => html! { (disc("shape", 1.0)) (disc("solid", 0.6)) },
        Form::End => disc("shape thick", 1.0),
        Form::Hexagon => {
            let (right, bottom) = (x + width, y + height);
            let (left, near) = (x + 1.5 * PADDING, right - 1.5 * PADDING);
            let corners =
                [(x, centre.y), (left, y), (near, y), (right, centre.y), (near, bottom), (left, bottom)];
            html! { polygon.shape points=(points(&corners)) {} }
        }
        Form::Diamond => diamond(rect),
        Form::RingedDiamond => html! { (diamond(rect)) (disc("shape", 0.45)) },
    }
}

fn contents(node: &Node, rect: Rect) -> Markup {
    let (title, head) = (measure::title(node, rect.width), measure::head_height(node, rect.width));
    if node.form == Form::Frame {
        return lines("title", Point { x: rect.x + PADDING, y: rect.y + head / 2.0 }, &title);
    }
    let top = if node.rows.is_empty() { rect.centre().y - head / 2.0 } else { rect.y };
    let stereotype =
        if node.stereotype.is_empty() { String::new() } else { format!("«{}»", node.stereotype) };
    let stereotype = Block::new(&stereotype, f64::MAX);
    let (x, middle) = (rect.centre().x, top + head / 2.0);
    let mut y = rect.y + head + PADDING / 2.0;
    let rows = node.rows.iter().map(|(text, tone)| {
        let block = measure::row(text);
        y += block.size().1;
        lines(
            &format!("row{}", class(*tone)),
            Point { x: rect.x + PADDING, y: y - block.size().1 / 2.0 },
            &block,
        )
    });
    let is_plain = node.form != Form::Box && node.rows.is_empty();
    html! {
        (lines("centred", Point { x, y: middle - title.size().1 / 2.0 }, &stereotype))
        (lines(if is_plain { "centred" } else { "centred title" }, Point { x, y: middle + stereotype.size().1 / 2.0 }, &title))
        @if !node.rows.is_empty() { path.rule d={ "M" (n(rect.x)) " " (n(rect.y + head)) "h" (n(rect.width)) } {} }
        @for row in rows { (row) }
    }
}

fn edge(edge: &Edge, route: &Route) -> Markup {
    if let Some(symbol) = edge.symbol {
        return bpmn::connection(symbol, route);
    }
    let head = |class: &str, from: Point, tip: Point, length: f64, spread: f64| {
        let distance = (tip.x - from.x).hypot(tip.y - from.y).max(0.01);
        let (dx, dy) = ((tip.x - from.x) / distance, (tip.y - from.y) / distance);
        let (x, y) = (tip.x - dx * length, tip.y - dy * length);
        let corners =
            [(tip.x, tip.y), (x - dy * spread, y + dx * spread), (x + dy * spread, y - dx * spread)];
        html! { polygon class=(class) points=(points(&corners)) {} }
    };
    html! {
        path.line.dashed[edge.stroke == Stroke::Dashed] d=(path(route)) {}
        @match (edge.stroke, route.points.first_chunk(), route.points.last_chunk()) {
            (Stroke::Generalisation, Some(&[tip, from]), _) => (head("shape", from, tip, 11.0, 6.0)),
            (Stroke::Arrow | Stroke::Dashed, _, Some(&[from, tip])) => (head("solid", from, tip, 8.0, 3.5)),
            _ => {}
        }
    }
}

pub(super) fn path(route: &Route) -> String {
    let at = |point: Point| format!("{} {}", n(point.x), n(point.y));
    let between = |a: Point, b: Point| at(Point { x: a.x.midpoint(b.x), y: a.y.midpoint(b.y) });
    let (Some(&first), Some(&last)) = (route.points.first(), route.points.last()) else {
        return String::new();
    };
    let bends = route.points.windows(3).map(|three| match route.is_smooth {
        true => format!("L{}Q{} {}", between(three[0], three[1]), at(three[1]), between(three[1], three[2])),
        false => format!("L{}", at(three[1])),
    });
    format!("M{}{}L{}", at(first), bends.collect::<String>(), at(last))
}

/// A layout in layers runs the edge through its label, so the label hides that stretch.
fn label(centre: Point, block: &Block, route: &Route) -> Markup {
    html! {
        @if route.is_smooth { g.backing { (rectangle(Rect::around(centre, block.size()), 3.0)) } }
        (lines(if route.is_smooth { "centred" } else { "centred caption" }, centre, block))
    }
}

/// `at.y` is the middle of the block.
pub(super) fn lines(class: &str, at: Point, block: &Block) -> Markup {
    let first = at.y - (block.size().1 - block.line_height) / 2.0 + block.font_size / 3.0;
    let size = (block.font_size != FONT_SIZE).then(|| format!("font-size:{}px", block.font_size));
    html! {
        @for (number, line) in block.lines.iter().enumerate() {
            text class=(class) style=[&size] x=(n(at.x)) y=(n(first + number as f64 * block.line_height)) { (line) }
        }
    }
}

pub(super) fn rectangle(rect: Rect, radius: f64) -> Markup {
    html! { rect x=(n(rect.x)) y=(n(rect.y)) width=(n(rect.width)) height=(n(rect.height)) rx=(n(radius)) {} }
}

pub(super) fn circle(class: &str, centre: Point, radius: f64) -> Markup {
    html! { circle class=(class) cx=(n(centre.x)) cy=(n(centre.y)) r=(n(radius.max(0.0))) {} }
}

pub(super) fn diamond(rect: Rect) -> Markup {
    let (Rect { x, y, width, height }, centre) = (rect, rect.centre());
    let corners = [(x, centre.y), (centre.x, y), (x + width, centre.y), (centre.x, y + height)];
    html! { polygon.shape points=(points(&corners)) {} }
}

fn points(corners: &[(f64, f64)]) -> String {
    corners.iter().map(|&(x, y)| format!("{},{}", n(x), n(y))).collect::<Vec<_>>().join(" ")
}

/// A coordinate, to half a pixel.
pub fn n(number: f64) -> f64 {
    (2.0 * number).round() / 2.0 + 0.0
}
