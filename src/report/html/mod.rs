//! The report as one page that needs no other file and no network.
//!
//! Everything is rendered here. The page's script only shows and hides the frames of a stepper.

mod excerpt;
mod objects;
mod stepper;
mod tokens;
mod witness;

use std::collections::BTreeMap;

use ahash::AHashMap;
use bauml_lang::model::{Goal, Model};
use bauml_lang::source::Diagnostic;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::excerpt::excerpt;
use self::tokens::Board;
use super::ending::Ending;
use super::finishing::{self, Paragraph};
use super::{Entry, FileReport, Places, Report, Status, Tally, count, printable, wording};
use crate::interpret::Run;
use crate::report::diagram::{self, Figure, Kind, Layout, Tone, svg};
use crate::report::reasons;
use crate::runtime::outcome::CheckKind;
use crate::runtime::threads;
use crate::verify::{Outcome, Proof, Verdict};

/// In a report on more files than this, those that pass get no diagrams and no witnesses.
const MOST_FILES_IN_FULL: usize = 20;
/// The witnesses of a file's passing checks are included until they have this many events in all.
const MOST_EVENTS: usize = 3_000;

/// One page that needs no other file.
pub fn render(report: &Report) -> String {
    let mut files: Vec<_> = report.files.iter().collect();
    files.sort_by_key(|file| (file.errors.is_empty(), Tally::of(file.entries()).status()));
    let (title, is_single) = match files[..] {
        [only] => (printable(&only.path).into_owned(), true),
        _ => (count(files.len(), "file"), false),
    };
    let sections: Vec<_> = threads::map(files.iter().enumerate(), |(number, file)| {
        let is_sound = file.errors.is_empty() && Tally::of(file.entries()).status() == Status::Pass;
        Section::new(file, number, !is_sound || files.len() <= MOST_FILES_IN_FULL).render()
    });
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
                title { (title) " · bauml" }
                style { (PreEscaped(include_str!("page.css"))) (PreEscaped(svg::STYLE)) }
            }
            body {
                header { h1 { (title) } (badges(Tally::of(report.entries()))) }
                main {
                    @if let Some(error) = &report.error { p.problem { (prose(error)) } }
                    @for (position, (file, section)) in files.iter().zip(sections).enumerate() {
                        @if is_single { (section) } @else {
                            details.file open[position == 0] {
                                summary {
                                    b { (printable(&file.path)) }
                                    @if !file.errors.is_empty() { span.badge.fail { "not checked" } }
                                    (badges(Tally::of(file.entries())))
                                }
                                (section)
                            }
                        }
                    }
                }
                footer { "bauml " (env!("CARGO_PKG_VERSION")) }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string() + "\n"
}

fn badges(tally: Tally) -> Markup {
    let parts = [
        (tally.failed, "failed", Status::Fail),
        (tally.unknown, "unknown", Status::Unknown),
        (tally.passed, "passed", Status::Pass),
    ];
    html! { @for (number, word, status) in parts { @if number > 0 { span class={ "badge " (status.word()) } { (number) " " (word) } } } }
}

/// The part of the page that is about one file.
struct Section<'a> {
    file: &'a FileReport,
    places: Places<'a>,
    number: usize,
    is_in_full: bool,
    boards: Vec<Board<'a>>,
    /// The witnesses on the page so far, which several checks may share.
    witnesses: Vec<&'a Run>,
    events: usize,
}

impl<'a> Section<'a> {
    fn new(file: &'a FileReport, number: usize, is_in_full: bool) -> Self {
        let workflows = file.workflows.iter().filter(|_| is_in_full).enumerate();
        let boards =
            workflows.map(|(position, workflow)| Board::new(workflow, format!("board-{number}-{position}")));
        Self {
            file,
            places: Places::new(&file.sources),
            number,
            is_in_full,
            boards: boards.collect(),
            witnesses: Vec::new(),
            events: 0,
        }
    }

    fn render(mut self) -> Markup {
        let (file, groups) = (self.file, self.file.groups());
        let of = |status| groups.iter().filter(move |(entry, _)| entry.status() == status);
        let (doubtful, passes): (Vec<_>, Vec<_>) =
            of(Status::Pass).map(|&(entry, _)| entry).partition(|entry| entry.warning().is_some());
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        passes.into_iter().for_each(|entry| {
            kinds.entry((entry.check_kind() != CheckKind::Query, entry.check_kind())).or_default().push(entry)
        });
        let warnings: Vec<_> = file.remarks().collect();
        html! {
            @for error in &file.errors { (self.diagnostic(Status::Fail, "error", error)) }
            @for (status, title) in [(Status::Fail, "Failures"), (Status::Unknown, "Unknown")] {
                @for (position, (entry, fallen)) in of(status).enumerate() {
                    @if position == 0 { h2 { (title) } }
                    (self.check(*entry, fallen, position == 0 && status == Status::Fail))
                }
            }
            @if !warnings.is_empty() || !doubtful.is_empty() { h2 { "Warnings" } }
            @for entry in doubtful { (self.check(entry, &[], true)) }
            @for warning in &warnings { (self.diagnostic(Status::Unknown, "warning", warning)) }
            @if self.is_in_full { (self.diagrams()) }
            @if !kinds.is_empty() { h2 { "Passed" } }
            @for ((is_generated, kind), entries) in kinds {
                details.kind open[!is_generated] {
                    summary {
                        b { (kind.name()) }
                        span { (count(entries.len(), "check")) }
                        @if file.entries().all(|entry| entry.check_kind() != kind || entry.status() == Status::Pass) {
                            span.faint { (wording::purpose(kind)) }
                        }
                    }
                    @for entry in entries { (self.check(entry, &[], false)) }
                }
            }
        }
    }

    fn diagnostic(&self, status: Status, word: &str, diagnostic: &Diagnostic) -> Markup {
        html! {
            div.diagnostic {
                p { span class={ "badge " (status.word()) } { (word) } " " (prose(&diagnostic.message)) }
                @if let Some(span) = diagnostic.span { (excerpt(&self.places, span, None, "")) }
                @if let Some(help) = &diagnostic.help { p { (prose(help)) } }
            }
        }
    }

    fn check(&mut self, entry: Entry<'a>, fallen: &[Entry], is_open: bool) -> Markup {
        let status = entry.status().word();
        html! {
            details class={ "check " (status) } open[is_open] {
                summary {
                    span class={ "badge " (status) } { (status) }
                    code { (printable(entry.id())) }
                    span { (prose(&entry.message())) }
                    @if !fallen.is_empty() { span.faint { "and " (fallen.len()) " more" } }
                }
                @if let Some(warning) = entry.warning() { p.problem { (prose(&warning)) } }
                @if self.is_in_full {
                    (excerpt(&self.places, entry.span(), entry.steps().last().copied(), ""))
                    (self.evidence(entry))
                    (self.ending(entry))
                    @if let Entry::Data(model, outcome) = entry { (self.continuations(model, outcome)) }
                }
                @if !fallen.is_empty() {
                    h3 { "These fail with it" }
                    ul { @for other in fallen { li { code { (printable(other.id())) } " " (prose(&other.message())) } } }
                }
            }
        }
    }

    fn ending(&self, entry: Entry) -> Markup {
        let (Entry::Data(model, outcome), Some(run)) = (entry, entry.witness()) else { return html! {} };
        html! {
            @if let Some(ending) = Ending::of(model, self.places.sources, outcome, run) {
                p { b { (ending.title) ": " } (prose(&ending.summary)) }
                ul { @for part in &ending.parts { li { code { (printable(&part.expression)) } " is " (printable(&part.value)) } } }
            }
        }
    }

    fn evidence(&mut self, entry: Entry<'a>) -> Markup {
        let (model, outcome) = match entry {
            Entry::Data(model, outcome) => (model, outcome),
            Entry::Flow(workflow, finding) => {
                let board = self.boards.iter().find(|board| std::ptr::eq(board.workflow, workflow));
                return html! { @if let Some(board) = board { (board.evidence(finding)) } };
            }
        };
        match &outcome.verdict {
            Verdict::Unreachable(proof) => self.proof(proof),
            Verdict::Unknown(unknown) => html! {
                @let why = reasons::of_data(unknown);
                p { b { "Why: " } (prose(&why.reason)) }
                p { b { "Next: " } (prose(&why.advice)) }
                @if let Some(step) = &unknown.coverage.counterexample { (witness::open_step(model, step)) }
            },
            Verdict::Reachable(run) => {
                let id = |position| format!("witness-{}-{position}", self.number);
                if let Some(position) = self.witnesses.iter().position(|&other| other == &**run) {
                    return html! { div data-same-as=(id(position)) {} };
                }
                self.events += run.length() + 1;
                if entry.status() == Status::Pass && self.events > MOST_EVENTS {
                    return html! { p.faint { "The witness is left out to keep the page small. Ask for this check with " code { "--only" } "." } };
                }
                self.witnesses.push(run);
                html! { div id=(id(self.witnesses.len() - 1)) { (witness::render(model, run)) } }
            }
        }
    }

    /// For a check of finishing: its plans, why it is stuck, or the state that is not decided.
    fn continuations(&self, model: &Model, outcome: &Outcome) -> Markup {
        html! {
            @for Paragraph { title, text, items } in finishing::paragraphs(outcome) {
                p { b { (title) ": " } (prose(&text)) }
                @if !items.is_empty() { ul { @for item in &items { li { (prose(item)) } } } }
            }
            @for reason in finishing::labels(outcome) { (excerpt(&self.places, reason.span, None, &reason.what)) }
            @if let Some(state) = finishing::open_state(outcome) { (witness::open_state(model, &state)) }
        }
    }

    fn proof(&self, proof: &Proof) -> Markup {
        html! {
            p { b { "Proof: " } (wording::proof_summary(proof)) "." }
            @if !proof.lemmas.is_empty() { ul { @for lemma in &proof.lemmas { li { code { (printable(lemma)) } } } } }
            @if let Some(sentence) = wording::proof_basis(proof) { p { (sentence) } }
            @for reason in &proof.because { (excerpt(&self.places, reason.span, None, &reason.what)) }
        }
    }

    fn diagrams(&self) -> Markup {
        let Some(model) = &self.file.model else { return html! {} };
        let tone = |outcome: &Outcome| match outcome.verdict {
            Verdict::Reachable(_) => Tone::Plain,
            Verdict::Unreachable(_) => Tone::Dead,
            Verdict::Unknown(_) => Tone::Unknown,
        };
        let tones: AHashMap<Goal, Tone> =
            self.file.outcomes.iter().map(|outcome| (outcome.check.goal, tone(outcome))).collect();
        let figures = diagram::figures(model, &self.file.sources, &|goal| {
            tones.get(&goal).copied().unwrap_or_default()
        });
        let draw = |figure: &Figure| {
            let layout = Layout::of(figure);
            let drawn = layout.map(|layout| {
                svg::picture(&figure.title, layout.bounds(figure), svg::drawing(figure, &layout))
            });
            (figure.kind, framed(&figure.title, drawn))
        };
        let drawn: Vec<_> = threads::map(&figures, draw);
        // An event's activity is already drawn with the model. Its workflow diagram is added only if a
        // counterexample is played on it.
        let is_event = |board: &&Board| model.events.iter().any(|event| event.name == board.workflow.name);
        let (events, workflows): (Vec<_>, Vec<_>) = self.boards.iter().partition(is_event);
        let is_marked = tones.iter().any(|(goal, &tone)| {
            tone != Tone::Plain && !matches!(goal, Goal::Query(_) | Goal::Violates(_) | Goal::Halts(_))
        });
        html! {
            h2 { "Diagrams" }
            @if is_marked || workflows.iter().any(|board| board.has_dead_elements()) {
                p.faint { "Red and dashed: it never happens. Amber and dotted: it is not known to happen." }
            }
            @for of_events in [false, true] {
                div.gallery { @for (_, figure) in drawn.iter().filter(|(kind, _)| (*kind == Kind::Activity) == of_events) { (figure) } }
            }
            div.gallery { @for board in workflows { (board.figure()) } }
            @for board in events.into_iter().filter(|board| board.is_played()) { div.offstage { (board.figure()) } }
        }
    }
}

fn framed(title: &str, picture: Option<Markup>) -> Markup {
    html! {
        figure {
            figcaption { (printable(title)) }
            @match picture {
                Some(picture) => div.canvas tabindex="0" { (picture) },
                None => p.faint { "It is too large to draw." },
            }
        }
    }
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
