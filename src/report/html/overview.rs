//! The top of the page: how the files and their checks fared, the contents, and the filter.

use maud::{Markup, html};

use super::anchors::Anchors;
use crate::report::{FileReport, Report, Status, Tally, count, printable};

/// The contents name this many findings of one file, in a report on several.
const MOST_FINDINGS: usize = 4;

/// How a file fared. The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    NotChecked,
    Checked(Status),
    NoChecks,
}

impl Standing {
    pub fn of(file: &FileReport) -> Self {
        match () {
            () if !file.errors.is_empty() => Self::NotChecked,
            () if !file.has_checks() => Self::NoChecks,
            () => Self::Checked(Tally::of(file.entries()).status()),
        }
    }

    pub fn needs_attention(self) -> bool {
        self < Self::Checked(Status::Pass)
    }

    pub fn class(self) -> &'static str {
        match self {
            Self::NotChecked => Status::Fail.word(),
            Self::Checked(status) => status.word(),
            Self::NoChecks => "plain",
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::NotChecked => "not checked",
            Self::Checked(Status::Fail) => "failed",
            Self::Checked(Status::Unknown) => "unknown",
            Self::Checked(Status::Pass) => "passed",
            Self::NoChecks => "without checks",
        }
    }

    fn badge(self, number: usize) -> Markup {
        html! { @if number > 0 { span class={ "badge " (self.class()) } { (number) " " (self.words()) } " " } }
    }
}

/// The files in the order of the page.
pub(super) type Files<'a> = [(&'a FileReport, Standing, Anchors<'a>)];

/// Beside the number of files stand counts of files, and beside the number of checks counts of checks.
pub(super) fn header(report: &Report, title: &str, files: &Files) -> Markup {
    let (tally, warnings) = (Tally::of(report.entries()), report.warnings());
    let besides = html! {
        @if report.error.is_some() { span.badge.fail { "error" } " " }
        @if warnings > 0 {
            @if report.deny_warnings { span.badge.fail { (count(warnings, "warning")) ", denied" } }
            @else { span.badge.plain { (count(warnings, "warning")) } }
        }
    };
    html! {
        header {
            @if let [(only, ..)] = files {
                div { h1 { (title) } " " (badges(only)) (besides) }
            } @else {
                div.files {
                    h1 { (title) } " "
                    @for alike in files.chunk_by(|one, other| one.1 == other.1) { (alike[0].1.badge(alike.len())) }
                }
                div.checks {
                    span { (count(tally.failed + tally.unknown + tally.passed, "check")) ": " (tally) } " " (besides)
                }
            }
        }
    }
}

pub(super) fn badges(file: &FileReport) -> Markup {
    let tally = Tally::of(file.entries());
    html! {
        @if !file.errors.is_empty() { span.badge.fail { "not checked" } " " }
        @else if !file.has_checks() { span.badge.plain { "no checks" } " " }
        (Standing::Checked(Status::Fail).badge(tally.failed))
        (Standing::Checked(Status::Unknown).badge(tally.unknown))
        (Standing::Checked(Status::Pass).badge(tally.passed))
    }
}

pub(super) fn toolbar() -> Markup {
    html! {
        div.toolbar role="search" {
            a href="#contents" { "Contents" }
            input type="search" aria-label="Filter" placeholder="Filter ( / )" autocomplete="off";
            select aria-label="Status" autocomplete="off" {
                option value="" { "All" }
                @for status in [Status::Fail, Status::Unknown, Status::Pass] {
                    option value=(status.word()) { (Standing::Checked(status).words()) }
                }
            }
            output aria-live="polite" {}
            button.theme type="button" aria-label="Switch between the light and the dark theme" title="Light or dark" { "◐" }
        }
    }
}

/// `headings` has the names of the parts that follow the findings, in a report on one file.
pub(super) fn contents(files: &Files, headings: &[&str]) -> Markup {
    let link = |class: &str, id: String, text: &str| html! { a class=(class) href={ "#" (id) } { (printable(text)) } };
    let findings = |file: &FileReport, anchors: Anchors, most: usize| {
        let mut groups = file.groups();
        groups.retain(|(entry, _)| entry.status() != Status::Pass);
        html! {
            @for (entry, _) in groups.iter().take(most) { li { (link(entry.status().word(), anchors.check(*entry), entry.id())) } }
            @if groups.len() > most { li { (link("more", anchors.file(), &format!("and {} more", groups.len() - most))) } }
        }
    };
    html! {
        nav #contents aria-label="Contents" {
            @if let &[(only, _, anchors)] = files {
                ul.parts {
                    (findings(only, anchors, usize::MAX))
                    @for heading in headings { li { (link("heading", anchors.part(heading), heading)) } }
                }
            } @else {
                ul.files {
                    @for &(file, standing, anchors) in files {
                        li {
                            (link(standing.class(), anchors.file(), &file.path))
                            @if standing == Standing::NotChecked { " " span.faint { (standing.words()) } }
                            ul.parts { (findings(file, anchors, MOST_FINDINGS)) }
                        }
                    }
                }
            }
        }
    }
}
