//! BPMN's symbols as SVG. Each has a class that names it, such as `start-event message`.

use bauml_lang::workflow::drawing::{ActivityType, DataRole, EventPosition, LoopType, Symbol};
use maud::{Markup, html};

use super::measure::{BPMN_LABEL_SIZE, Block, FONT_SIZE, PADDING};
use super::svg::{circle, diamond, lines, n, path, rectangle};
use super::{Form, Node, Point, Rect, Route, icons};

/// The strip of a pool or lane that has its name.
const BAND: f64 = 30.0;
/// The room that an icon or a marker takes in an activity.
const ICON: f64 = 18.0;
const CORNER: f64 = 10.0;

/// `is_open` says whether it is drawn around what it holds.
pub(super) fn shape(symbol: Symbol, is_open: bool, rect: Rect) -> Markup {
    let (Rect { x, y, width, height }, centre) = (rect, rect.centre());
    let foot = Point { x: centre.x, y: y + height - CORNER };
    let drawn = match symbol {
        Symbol::Event { position, trigger, interrupts } => {
            let radius = width.min(height) / 2.0;
            let throws = matches!(position, EventPosition::Throw | EventPosition::End);
            let border = if interrupts { "shape" } else { "shape dashed" };
            html! {
                (circle(if position == EventPosition::End { "shape heavy" } else { border }, centre, radius))
                @if matches!(position, EventPosition::Catch | EventPosition::Throw) { (circle(border, centre, radius - 3.0)) }
                @if let Some(trigger) = trigger { (icon(centre, radius / 18.0, icons::trigger(trigger, throws))) }
            }
        }
        Symbol::Gateway(kind) => {
            html! { (diamond(rect)) (icon(centre, width.min(height) / 50.0, icons::gateway(kind))) }
        }
        Symbol::Activity { kind, .. } => {
            let markers = markers(symbol, is_open);
            let left = foot.x - ICON * (markers.len() as f64 - 1.0) / 2.0;
            html! {
                g.shape.soft[!is_open].open[is_open].thick[kind == ActivityType::Call].dotted[kind == ActivityType::EventSubprocess] {
                    (rectangle(rect, CORNER))
                    @if kind == ActivityType::Transaction && width.min(height) > CORNER { (rectangle(rect.grown(-3.0), CORNER - 3.0)) }
                }
                @if let Some(task) = icons::task(kind) { (icon(Point { x: x + 13.0, y: y + 12.0 }, 1.0, task)) }
                @for (position, marker) in markers.into_iter().enumerate() {
                    (icon(Point { x: left + ICON * position as f64, ..foot }, 1.0, marker))
                }
            }
        }
        Symbol::DataObject { role, is_collection } => {
            let (fold, right) = (n(width.min(height) / 3.5), n(x + width));
            let outline = format!("M{} {}H{}l{fold} {fold}V{}H{0}z", n(x), n(y), right - fold, n(y + height));
            html! {
                path.shape d=(outline) {}
                path.line d={ "M" (right - fold) " " (n(y)) "v" (fold) "h" (fold) } {}
                @if let Some(role) = role { (icon(Point { x: x + 10.0, y: y + 10.0 }, 1.0, icons::data(role == DataRole::Output))) }
                @if is_collection { (icon(foot, 0.9, icons::repetition(LoopType::Parallel))) }
            }
        }
        Symbol::DataStore => {
            let rise = height / 8.0;
            let arc = |way: f64, sweep: u8| {
                format!("a{} {} 0 0 {sweep} {} 0", n(width / 2.0), n(rise), n(way * width))
            };
            let start = |down: f64| format!("M{} {}", n(x), n(y + rise + down));
            html! {
                path.shape d={ (start(0.0)) (arc(1.0, 1)) "v" (n(height - 2.0 * rise)) (arc(-1.0, 1)) "z" } {}
                path.line d={ @for rim in [0.0, 0.7, 1.4] { (start(rim * rise)) (arc(1.0, 0)) } } {}
            }
        }
        Symbol::Pool { is_vertical, is_multiple } => html! {
            g.shape.open { (rectangle(rect, 0.0)) }
            @if is_open { g.shape.soft { (rectangle(band(rect, is_vertical), 0.0)) } }
            @if is_multiple { (icon(foot, 1.0, icons::repetition(LoopType::Parallel))) }
        },
        Symbol::Lane { .. } => html! { g.line { (rectangle(rect, 0.0)) } },
        Symbol::Annotation => {
            html! { path.line d={ "M" (n(x + CORNER)) " " (n(y)) "H" (n(x)) "v" (n(height)) "h" (CORNER) } {} }
        }
        Symbol::Group => html! { g.line.dash-dotted { (rectangle(rect, CORNER)) } },
        // The loose end of a flow.
        _ => circle("shape dotted", centre, width.min(height) / 2.0),
    };
    html! { g class=(name(symbol)) { (drawn) } }
}

/// The title of a node that has it inside.
pub(super) fn title(symbol: Symbol, node: &Node, rect: Rect) -> Markup {
    let (is_open, centre) = (node.form == Form::Frame, rect.centre());
    let width = rect.width - PADDING;
    let from_top = |block: &Block, x| Point { x, y: rect.y + 4.0 + block.size().1 / 2.0 };
    match symbol {
        Symbol::Pool { is_vertical, .. } | Symbol::Lane { is_vertical } => {
            let is_black_box = !is_open && matches!(symbol, Symbol::Pool { .. });
            let room = if is_black_box { rect } else { band(rect, is_vertical) };
            let (at, is_turned) = (room.centre(), is_black_box == is_vertical);
            let (along, across) =
                if is_turned { (room.height, room.width) } else { (room.width, room.height) };
            let turn = is_turned.then(|| format!("rotate(-90 {} {})", n(at.x), n(at.y)));
            html! { g transform=[turn] { (lines("centred", at, &Block::fitted(&node.title, (along - PADDING, across)))) } }
        }
        Symbol::Annotation => {
            // Tools let a text run over the lower edge of its box.
            let block = Block::close(&node.title, width.max(60.0), width.max(100.0), BPMN_LABEL_SIZE);
            let top = from_top(&block, rect.x + 5.0);
            lines("caption", Point { y: top.y.max(centre.y), ..top }, &block)
        }
        Symbol::Group | Symbol::Activity { .. } if is_open => {
            let block = Block::close(&node.title, width - PADDING, width, FONT_SIZE);
            lines("caption", from_top(&block, rect.x + PADDING), &block)
        }
        Symbol::Activity { kind, .. } => {
            let above = if icons::task(kind).is_some() { ICON + 2.0 } else { 2.0 };
            let below = if markers(symbol, is_open).is_empty() { 2.0 } else { ICON };
            let block = Block::fitted(&node.title, (width, rect.height - above - below));
            // It leaves the middle only as far as it must, to clear the icon or the markers.
            let half = block.size().1 / 2.0;
            let y = centre.y.max(rect.y + above + half).min(rect.y + rect.height - below - half);
            lines("centred", Point { y: y.max(centre.y.min(rect.y + half)), ..centre }, &block)
        }
        _ => html! {},
    }
}

pub(super) fn connection(symbol: Symbol, route: &Route) -> Markup {
    let open_head = html! { path.line d="M9-4.5 0 0 9 4.5" {} };
    let solid_head = html! { path.solid d="M10-4.5 0 0 10 4.5z" {} };
    let (line, start, end) = match symbol {
        Symbol::MessageFlow => {
            let head = html! { path.shape d="M10-4.5 0 0 10 4.5z" {} };
            ("line dashed", Some(html! { circle.shape cx="3.5" r="3.5" {} }), Some(head))
        }
        Symbol::Association { heads: [at_start, at_end] } => {
            ("line dotted", at_start.then(|| open_head.clone()), at_end.then_some(open_head))
        }
        Symbol::DefaultFlow => ("line", Some(html! { path.line d="M6-5 12 5" {} }), Some(solid_head)),
        Symbol::ConditionalFlow => {
            ("line", Some(html! { path.shape d="M0 0 8-4.5 16 0 8 4.5z" {} }), Some(solid_head))
        }
        _ => ("line", None, Some(solid_head)),
    };
    html! {
        g class=(name(symbol)) {
            path class=(line) d=(path(route)) {}
            (at_end(route.points.iter(), start))
            (at_end(route.points.iter().rev(), end))
        }
    }
}

/// Puts a mark on the first of the points, with its x axis along the line.
fn at_end<'a>(mut points: impl Iterator<Item = &'a Point>, mark: Option<Markup>) -> Markup {
    let Some((tip, mark)) = points.next().zip(mark) else { return html! {} };
    // Tools often repeat a waypoint.
    let next = points.find(|point| (point.x - tip.x).hypot(point.y - tip.y) > 1.5).unwrap_or(tip);
    let angle = (next.y - tip.y).atan2(next.x - tip.x).to_degrees();
    html! { g.icon transform={ "translate(" (n(tip.x)) " " (n(tip.y)) ") rotate(" (n(angle)) ")" } { (mark) } }
}

fn icon(centre: Point, scale: f64, icon: Markup) -> Markup {
    html! { g.icon transform=(format!("translate({} {}) scale({scale:.2})", n(centre.x), n(centre.y))) { (icon) } }
}

/// What stands along the foot of an activity.
fn markers(symbol: Symbol, is_open: bool) -> Vec<Markup> {
    use ActivityType::{AdHoc, Call, EventSubprocess, Subprocess, Transaction};
    let Symbol::Activity { kind, repeats, compensates } = symbol else { return Vec::new() };
    let is_collapsed = !is_open && matches!(kind, Call | Subprocess | EventSubprocess | AdHoc | Transaction);
    let markers = [
        repeats.map(icons::repetition),
        compensates.then(icons::compensation),
        is_collapsed.then(icons::collapsed),
        (kind == AdHoc).then(icons::ad_hoc),
    ];
    markers.into_iter().flatten().collect()
}

fn band(rect: Rect, is_vertical: bool) -> Rect {
    if is_vertical { Rect { height: BAND, ..rect } } else { Rect { width: BAND, ..rect } }
}

fn name(symbol: Symbol) -> String {
    let name = match symbol {
        Symbol::Event { position, trigger: Some(trigger), .. } => &format!("{position:?}-event {trigger:?}"),
        Symbol::Event { position, .. } => &format!("{position:?}-event"),
        Symbol::Gateway(kind) => &format!("gateway {kind:?}"),
        Symbol::Activity { kind, .. } => &format!("activity {kind:?}"),
        Symbol::DataObject { .. } => "data-object",
        Symbol::DataStore => "data-store",
        Symbol::Pool { .. } => "pool",
        Symbol::Lane { .. } => "lane",
        Symbol::Annotation => "annotation",
        Symbol::Group => "group",
        Symbol::SequenceFlow => "sequence-flow",
        Symbol::DefaultFlow => "default-flow",
        Symbol::ConditionalFlow => "conditional-flow",
        Symbol::MessageFlow => "message-flow",
        Symbol::Association { .. } => "association",
    };
    name.to_lowercase()
}
