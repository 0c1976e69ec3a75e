//! The report as one page that needs no other file and no network.
//!
//! Everything is rendered here. The page's scripts only show, hide, scale and scroll what is there.

mod anchors;
mod board;
mod excerpt;
mod legend;
mod objects;
mod overview;
mod section;
mod stepper;
mod tokens;
mod witness;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::anchors::Anchors;
use self::overview::Standing;
use self::section::Section;
use super::diagram::svg;
use super::{Report, Status, count, printable};
use crate::runtime::threads;

/// In a report on more files than this, those that pass get no diagrams and no witnesses.
const MOST_FILES_IN_FULL: usize = 20;

const STYLES: [&str; 4] = [
    svg::STYLE,
    include_str!("assets/page.css"),
    include_str!("assets/evidence.css"),
    include_str!("assets/print.css"),
];
/// Each has a scope of its own. They tell one another what has happened by events.
const SCRIPTS: [&str; 5] = [
    include_str!("assets/page.js"),
    include_str!("assets/viewer.js"),
    include_str!("assets/stepper.js"),
    include_str!("assets/filter.js"),
    include_str!("assets/navigation.js"),
];

/// One page that needs no other file.
pub fn render(report: &Report) -> String {
    let is_single = report.files.len() == 1;
    let files = report.files.iter();
    let mut files: Vec<_> = files
        .map(|file| (file, Standing::of(file), Anchors { path: (!is_single).then_some(&file.path) }))
        .collect();
    files.sort_by_key(|&(_, standing, _)| standing);
    let title = match files[..] {
        [(only, ..)] => printable(&only.path).into_owned(),
        _ => count(files.len(), "file"),
    };
    let sections: Vec<_> = threads::map(files.iter().enumerate(), |(number, &(file, standing, anchors))| {
        let is_in_full = standing.needs_attention() || files.len() <= MOST_FILES_IN_FULL;
        Section::new(file, number, anchors, is_in_full).render()
    });
    let first_failed = files.iter().position(|file| file.1 == Standing::Checked(Status::Fail));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
                title { (title) " · bauml" }
                style { @for style in STYLES { (PreEscaped(style)) } }
            }
            body {
                (overview::header(report, &title, &files))
                (overview::toolbar())
                (overview::contents(&files, sections.first().map_or(&[], |(_, headings)| headings)))
                main {
                    @if let Some(error) = &report.error { p.flaw { (prose(error)) } }
                    @for (position, (&(file, standing, anchors), (section, _))) in files.iter().zip(&sections).enumerate() {
                        @if is_single { (section) } @else {
                            details class={ "file " (standing.class()) } id=(anchors.file()) open[position == 0 || Some(position) == first_failed] {
                                summary { b { (printable(&file.path)) } " " (overview::badges(file)) }
                                (section)
                            }
                        }
                    }
                }
                footer {
                    span.keys { "← → step through a run · n and p go to the next and previous finding · / filters · " }
                    "bauml " (env!("CARGO_PKG_VERSION"))
                }
                template id="~zoom" {
                    div.zoom role="group" aria-label="Zoom" {
                        button type="button" value="out" aria-label="Zoom out" title="Zoom out (-)" { "−" }
                        button type="button" value="in" aria-label="Zoom in" title="Zoom in (+)" { "+" }
                        button type="button" value="fit" title="Show all of it (0)" { "Fit" }
                        button type="button" value="actual" title="Actual size (1)" { "100%" }
                    }
                }
                script { "'use strict';" @for script in SCRIPTS { "{\n" (PreEscaped(script)) "}\n" } }
            }
        }
    };
    page.into_string() + "\n"
}

/// A picture that can be zoomed and moved. The script adds the buttons.
fn viewer(picture: Markup) -> Markup {
    html! { div.viewer { div.canvas tabindex="0" { (picture) } } }
}

fn framed(title: &str, picture: Option<Markup>) -> Markup {
    html! {
        figure {
            figcaption { (printable(title)) }
            @match picture {
                Some(picture) => (viewer(picture)),
                None => p.faint { "It is too large to draw." },
            }
        }
    }
}

/// A part of a check that the browser builds only when the check is opened. Each picture of a workflow costs
/// it as much as the diagram itself, and there may be one for every action.
fn on_demand(part: Markup) -> Markup {
    html! { template { (part) } }
}

/// A sentence in which names stand between backticks.
fn prose(text: &str) -> Markup {
    let is_paired = text.matches('`').count().is_multiple_of(2);
    html! {
        @for (position, part) in printable(text).split(|c| c == '`' && is_paired).enumerate() {
            @if position % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}
