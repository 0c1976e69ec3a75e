//! Draws figures as SVG. Arrowheads are plain shapes, so a drawing needs no ids and can be reused.

use maud::{Markup, PreEscaped, html};

use super::measure::{self, Block, LINE_HEIGHT, PADDING};
use super::{Edge, Figure, Form, Layout, MOST_NODES, Node, Point, Rect, Route, Stroke, Tone};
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
        let width = bounds.width.max(1.3 * Block::new(&figure.title, f64::MAX).size().0) + 3.0 * PADDING;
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

/// An `svg` element for a page, which shows the `bounds` of its content.
pub fn picture(title: &str, bounds: Rect, content: Markup) -> Markup {
    let Rect { x, y, width, height } = bounds;
    // It may shrink to fit, but not until it cannot be read.
    let sizes = format!("width:{}px;min-width:{}px", n(width), n(0.7 * width));
    html! {
        svg role="img" aria-label=(printable(title)) style=(sizes) viewBox={ (n(x)) " " (n(y)) " " (n(width)) " " (n(height)) } {
            (content)
        }
    }
}

pub fn drawing(figure: &Figure, layout: &Layout) -> Markup {
    html! { @for part in parts(figure, layout) { (part) } }
}

/// From back to front: the frames, each edge, the other nodes, and each edge's labels.
pub fn parts<'a>(figure: &'a Figure, layout: &'a Layout) -> impl Iterator<Item = Markup> + 'a {
    let nodes = move |frames: bool| {
        let all =
            figure.nodes.iter().zip(&layout.nodes).filter(move |(node, _)| node.form.holds_nodes() == frames);
        all.map(|(one, &rect)| toned("node", one.tone, node(one, rect, layout)))
    };
    let edges = || figure.edges.iter().zip(&layout.edges);
    let lines = edges().map(|(one, route)| toned("edge", one.tone, edge(one, route)));
    let labels = edges().map(|(one, route)| {
        let texts = route.labels.iter().filter(|(_, block)| !block.0.is_empty());
        toned("label", one.tone, html! { @for (centre, block) in texts { (label(*centre, block)) } })
    });
    nodes(true).chain(lines).chain(nodes(false)).chain(labels)
}

/// A glow around a node.
pub fn halo(class: &str, rect: Rect) -> Markup {
    html! { g class=(class) { (rectangle(rect.grown(5.0), 10.0)) } }
}

/// A glow along an edge.
pub fn trail(class: &str, route: &Route) -> Markup {
    html! { g class=(class) { path d=(path(route)) {} } }
}

pub fn token(at: Point, count: u64) -> Markup {
    html! {
        g.token {
            circle cx=(n(at.x)) cy=(n(at.y)) r="9" {}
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

fn node(node: &Node, rect: Rect, layout: &Layout) -> Markup {
    let (Rect { x, y, width, height }, centre) = (rect, rect.centre());
    let circle = |class: &str, scale: f64| {
        html! {
            circle class=(class) cx=(n(centre.x)) cy=(n(centre.y)) r=(n(scale * width.min(height) / 2.0)) {}
        }
    };
    let polygon = |corners: &[(f64, f64)]| html! { polygon.shape points=(points(corners)) {} };
    let (right, bottom) = (x + width, y + height);
    let shape = match node.form {
        Form::Box => html! { g.shape { (rectangle(rect, 0.0)) } },
        Form::Rounded => html! { g.shape.soft { (rectangle(rect, 9.0)) } },
        Form::Frame | Form::Lane => html! { g.shape.frame { (rectangle(rect, 4.0)) } },
        Form::Bar => html! { g.solid { (rectangle(rect, 2.0)) } },
        Form::Start => circle("solid", if width > 24.0 { 0.8 } else { 1.0 }),
        Form::Circle => circle("shape", 1.0),
        Form::Stop => html! { (circle("shape", 1.0)) (circle("solid", 0.6)) },
        Form::End => circle("shape thick", 1.0),
        Form::Hexagon => {
            let (left, near) = (x + 1.5 * PADDING, right - 1.5 * PADDING);
            polygon(&[(x, centre.y), (left, y), (near, y), (right, centre.y), (near, bottom), (left, bottom)])
        }
        Form::Diamond(sign) => html! {
            (polygon(&[(x, centre.y), (centre.x, y), (right, centre.y), (centre.x, bottom)]))
            @if !sign.is_empty() { text.centred.sign x=(n(centre.x)) y=(n(centre.y + 7.0)) { (sign) } }
        },
    };
    html! {
        (shape)
        @if let Some((centre, block)) = layout.caption(node, rect) { (lines("centred caption", centre, &block)) }
        @else { (contents(node, rect)) }
    }
}

fn contents(node: &Node, rect: Rect) -> Markup {
    let (title, head) = (measure::title(node, rect.width), measure::head_height(node, rect.width));
    if node.form == Form::Frame {
        return lines("title", Point { x: rect.x + PADDING, y: rect.y + head / 2.0 }, &title);
    }
    if node.form == Form::Lane {
        let (x, y) = (rect.x + 1.5 * PADDING, rect.centre().y);
        let title = lines("centred title", Point { x, y }, &Block::new(&node.title, f64::MAX));
        return html! { g transform={ "rotate(-90 " (n(x)) " " (n(y)) ")" } { (title) } };
    }
    let top = if node.rows.is_empty() { rect.centre().y - head / 2.0 } else { rect.y };
    let stereotype =
        Block(Vec::from_iter((!node.stereotype.is_empty()).then(|| format!("«{}»", node.stereotype))));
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
        (lines("centred caption", Point { x, y: middle - title.size().1 / 2.0 }, &stereotype))
        (lines(if is_plain { "centred" } else { "centred title" }, Point { x, y: middle + stereotype.size().1 / 2.0 }, &title))
        @if !node.rows.is_empty() { path.rule d={ "M" (n(rect.x)) " " (n(rect.y + head)) "h" (n(rect.width)) } {} }
        @for row in rows { (row) }
    }
}

fn edge(edge: &Edge, route: &Route) -> Markup {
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

fn path(route: &Route) -> String {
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

fn label(centre: Point, block: &Block) -> Markup {
    html! { g.backing { (rectangle(Rect::around(centre, block.size()), 3.0)) } (lines("centred", centre, block)) }
}

/// `at.y` is the middle of the block.
fn lines(class: &str, at: Point, block: &Block) -> Markup {
    let first = at.y - block.size().1 / 2.0 + 0.75 * LINE_HEIGHT;
    html! {
        @for (number, line) in block.0.iter().enumerate() {
            text class=(class) x=(n(at.x)) y=(n(first + number as f64 * LINE_HEIGHT)) { (line) }
        }
    }
}

fn rectangle(rect: Rect, radius: f64) -> Markup {
    html! { rect x=(n(rect.x)) y=(n(rect.y)) width=(n(rect.width)) height=(n(rect.height)) rx=(n(radius)) {} }
}

fn points(corners: &[(f64, f64)]) -> String {
    corners.iter().map(|&(x, y)| format!("{},{}", n(x), n(y))).collect::<Vec<_>>().join(" ")
}

/// A coordinate, to half a pixel.
fn n(number: f64) -> f64 {
    (2.0 * number).round() / 2.0 + 0.0
}
