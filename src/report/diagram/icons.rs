//! The small pictures inside BPMN's shapes.
//!
//! Each is drawn around the origin. Those of events fit a circle of radius 18, those of gateways a diamond 50
//! wide, and the others a square of 16.

use bauml_lang::workflow::drawing::{ActivityType, EventTrigger, GatewayType, LoopType};
use maud::{Markup, html};

const ENVELOPE: &str = "M-9-6h18v12h-18z";
const FLAP: &str = "M-9-6 0 1.5 9-6";
const PENTAGON: &str = "M0-10 9.5-3 6 8h-12L-9.5-3z";
const HOLLOW_PLUS: &str = "M-3-10h6v7h7v6h-7v7h-6v-7h-7v-6h7z";
const REWIND: &str = "M-1-6v12L-10 0zM8-6v12L-1 0z";

fn hollow(path: &str) -> Markup {
    html! { path.shape d=(path) {} }
}

fn filled(path: &str) -> Markup {
    html! { path.solid d=(path) {} }
}

fn strokes(path: &str) -> Markup {
    html! { path.line d=(path) {} }
}

fn bold(path: &str) -> Markup {
    html! { path.line.bold d=(path) {} }
}

fn ring(radius: f64) -> Markup {
    html! { circle.shape r=(radius) {} }
}

fn scaled(factor: f64, icon: Markup) -> Markup {
    html! { g transform={ "scale(" (factor) ")" } { (icon) } }
}

/// An event that throws has its icon filled, and one that catches has it hollow.
pub(super) fn trigger(trigger: EventTrigger, throws: bool) -> Markup {
    let body = if throws { filled } else { hollow };
    match trigger {
        EventTrigger::Message => html! { (body(ENVELOPE)) path.line.inverse[throws] d=(FLAP) {} },
        EventTrigger::Timer => {
            html! { (ring(10.5)) (strokes("M2-7 0 0h5M0-10.5v2.5M0 10.5v-2.5M-10.5 0h2.5M10.5 0h-2.5")) }
        }
        EventTrigger::Conditional => {
            html! { (hollow("M-7-9h14v18h-14z")) (strokes("M-4.5-5.5h9m-9 3.7h9m-9 3.6h9m-9 3.7h9")) }
        }
        EventTrigger::Signal => body("M0-10.5 9 5.5h-18z"),
        EventTrigger::Link => body("M-8-3.5h9v-5L10 0 1 8.5v-5h-9z"),
        EventTrigger::Terminate => html! { circle.solid r="11" {} },
        EventTrigger::Compensation => body(REWIND),
        EventTrigger::Error => body("M-8.5 8.5-3.5-8.5 3 1 8.5-8 4 8.5-2.5-.5z"),
        EventTrigger::Escalation => body("M0-10 7 8 0 1.5-7 8z"),
        EventTrigger::Cancel => html! { g transform="rotate(45)" { (body(HOLLOW_PLUS)) } },
        EventTrigger::Multiple => body(PENTAGON),
        EventTrigger::ParallelMultiple => hollow(HOLLOW_PLUS),
    }
}

pub(super) fn gateway(gateway: GatewayType) -> Markup {
    match gateway {
        GatewayType::Exclusive => bold("M-7.5-8.5 7.5 8.5M7.5-8.5-7.5 8.5"),
        GatewayType::Parallel => bold("M0-13v26M-13 0h26"),
        GatewayType::Inclusive => html! { circle.shape.thick r="11" {} },
        GatewayType::Complex => bold("M0-13v26M-13 0h26M-9-9 9 9M9-9-9 9"),
        GatewayType::EventBased => html! { (ring(14.5)) (ring(11.5)) (scaled(0.8, hollow(PENTAGON))) },
        GatewayType::Instantiating => html! { (ring(14.0)) (hollow(PENTAGON)) },
        GatewayType::ParallelEventBased => html! { (ring(14.0)) (hollow(HOLLOW_PLUS)) },
    }
}

/// What stands in the top left corner of a task.
pub(super) fn task(kind: ActivityType) -> Option<Markup> {
    Some(match kind {
        ActivityType::User => html! {
            (hollow("M-7 7v-2.5q0-4 4.5-4.5h5q4.5.5 4.5 4.5v2.5z"))
            circle.shape cy="-3.5" r="3.8" {}
        },
        ActivityType::Manual => html! {
            (hollow("M-8-2-3.5-6.5q2-.5 1.5 1.5l-1 1.5h9.5q2 1.2 0 2.4q1.5 1.2-.5 2.4q1 1.2-1 2.4q.5 2-1.5 2.3h-9q-2.5 0-2.5-2.5z"))
            (strokes("M0-1.1h6.5M0 1.3h6M0 3.7h5"))
        },
        // The dashes of a thick ring are the teeth of the cog.
        ActivityType::Service => html! { circle.line.teeth r="6.4" {} (ring(5.2)) (ring(2.0)) },
        ActivityType::Script => html! {
            (hollow("M-3.5-7h10q-5 3.5-1.5 7t-1.5 7h-10q5-3.5 1.5-7t1.5-7z"))
            (strokes("M-3.5-3.5h5M-2.5 0h5M-1.5 3.5h5"))
        },
        ActivityType::BusinessRule => {
            html! { (hollow("M-8-6h16v12h-16z")) (filled("M-8-6h16v3.5h-16z")) (strokes("M-8 1.7h16M-3.5-3v9")) }
        }
        ActivityType::Send | ActivityType::Receive => {
            scaled(0.9, trigger(EventTrigger::Message, kind == ActivityType::Send))
        }
        _ => return None,
    })
}

pub(super) fn repetition(kind: LoopType) -> Markup {
    match kind {
        LoopType::Standard => strokes("M3 4.5A5.5 5.5 0 1 0-3.5 4.2M-3 0v4.7h-4.7"),
        LoopType::Parallel => filled("M-5.5-6h2.5v12h-2.5zM-1.25-6h2.5v12h-2.5zM3-6h2.5v12h-2.5z"),
        LoopType::Sequential => html! { g transform="rotate(90)" { (repetition(LoopType::Parallel)) } },
    }
}

pub(super) fn collapsed() -> Markup {
    html! { (hollow("M-6.5-6.5h13v13h-13z")) (strokes("M0-4v8M-4 0h8")) }
}

pub(super) fn compensation() -> Markup {
    scaled(0.75, hollow(REWIND))
}

pub(super) fn ad_hoc() -> Markup {
    html! { path.line.thick d="M-6 1.5q3-6 6-1.5t6-1.5" {} }
}

/// The arrow on an input or an output of a process.
pub(super) fn data(is_output: bool) -> Markup {
    scaled(0.65, trigger(EventTrigger::Link, is_output))
}
