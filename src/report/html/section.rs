//! The part of the page that is about one file: its findings, its warnings, its diagrams and its passes.

use std::collections::{BTreeMap, BTreeSet};

use ahash::AHashMap;
use bauml_lang::model::{Goal, Model};
use bauml_lang::source::Diagnostic;
use maud::{Markup, html};

use super::anchors::Anchors;
use super::board::{Board, tone_keys};
use super::excerpt::excerpt;
use super::legend::legend;
use super::{MOST_FILES_IN_FULL, framed, prose, tokens, witness};
use crate::interpret::Run;
use crate::report::diagram::{self, Figure, Kind, Layout, Tone, svg};
use crate::report::ending::Ending;
use crate::report::finishing::{self, Paragraph};
use crate::report::{Entry, FileReport, Places, Status, count, printable, reasons, wording};
use crate::runtime::outcome::CheckKind;
use crate::runtime::threads;
use crate::verify::{Outcome, Proof, Verdict};

/// The witnesses of a file's passing checks are included until they have this many events in all.
const MOST_EVENTS: usize = 3_000;
/// After this many failures of a file, the picture of one that has no run is built only when it is opened.
const MOST_STILL_PICTURES: usize = 20;

pub(super) struct Section<'a> {
    file: &'a FileReport,
    places: Places<'a>,
    number: usize,
    anchors: Anchors<'a>,
    is_in_full: bool,
    boards: Vec<Board<'a>>,
    /// The witnesses of the passing checks on the page so far, which several of them may share.
    witnesses: Vec<&'a Run>,
    events: usize,
    /// How many failures are on the page so far, without those that fall with another.
    failures: usize,
}

/// How much of a check is seen at first.
#[derive(Clone, Copy, PartialEq)]
enum Prominence {
    Open,
    Closed,
    /// Closed, and inside a group.
    Minor,
}

impl<'a> Section<'a> {
    pub fn new(file: &'a FileReport, number: usize, anchors: Anchors<'a>, is_in_full: bool) -> Self {
        let workflows = file.workflows.iter().filter(|_| is_in_full).enumerate();
        let boards = workflows.map(|(position, one)| Board::new(one, format!("~board-{number}-{position}")));
        let (places, boards) = (Places::new(&file.sources), boards.collect());
        Self {
            file,
            places,
            number,
            anchors,
            is_in_full,
            boards,
            witnesses: Vec::new(),
            events: 0,
            failures: 0,
        }
    }

    /// Also gives the headings that follow the findings.
    pub fn render(mut self) -> (Markup, Vec<&'static str>) {
        let (file, groups) = (self.file, self.file.groups());
        let of = |status| groups.iter().filter(move |(entry, _)| entry.status() == status);
        let (doubtful, passes): (Vec<_>, Vec<_>) =
            of(Status::Pass).map(|&(entry, _)| entry).partition(|entry| entry.warning().is_some());
        let findings = [(Status::Fail, "Failures"), (Status::Unknown, "Unknown")].map(|(status, title)| {
            (title, html! {
                @for (position, (entry, fallen)) in of(status).enumerate() {
                    @let is_first = position == 0 && status == Status::Fail;
                    (self.check(*entry, fallen, if is_first { Prominence::Open } else { Prominence::Closed }))
                }
            })
        });
        let warnings = html! {
            @for entry in doubtful { (self.check(entry, &[], Prominence::Open)) }
            @for warning in file.remarks() { (self.diagnostic("warning", Status::Unknown, &warning)) }
        };
        let rest = [("Warnings", warnings), ("Diagrams", self.diagrams()), ("Passed", self.passes(passes))];
        let is_there = |(_, part): &&(&str, Markup)| !part.0.is_empty();
        let markup = html! {
            @for error in &file.errors { (self.diagnostic("error", Status::Fail, error)) }
            @for (title, part) in findings.iter().chain(&rest).filter(is_there) {
                section id=(self.anchors.part(title)) { h2 { (title) } (part) }
            }
            div hidden { @for board in &self.boards { (board.offstage(!self.is_event(board))) } }
        };
        (markup, rest.iter().filter(is_there).map(|&(title, _)| title).collect())
    }

    fn passes(&mut self, passes: Vec<Entry<'a>>) -> Markup {
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for entry in passes {
            kinds
                .entry((entry.check_kind() != CheckKind::Query, entry.check_kind()))
                .or_default()
                .push(entry);
        }
        html! {
            @if !self.is_in_full && !kinds.is_empty() {
                p.faint {
                    "A report on more than " (MOST_FILES_IN_FULL) " files leaves out the diagrams and runs of those that pass. "
                    "Check this file alone to see them."
                }
            }
            @for ((is_generated, kind), entries) in kinds {
                details.kind open[!is_generated] {
                    summary {
                        b { (kind.name()) } " "
                        span { (count(entries.len(), "check")) } " "
                        @if self.file.entries().all(|entry| entry.check_kind() != kind || entry.status() == Status::Pass) {
                            span.faint { (wording::purpose(kind)) }
                        }
                    }
                    @for entry in entries { (self.check(entry, &[], Prominence::Minor)) }
                }
            }
        }
    }

    fn diagnostic(&self, word: &str, status: Status, diagnostic: &Diagnostic) -> Markup {
        html! {
            div.diagnostic.fail[status == Status::Fail] {
                p { span class={ "badge " (status.word()) } { (word) } " " (prose(&diagnostic.message)) }
                @if let Some(span) = diagnostic.span { (excerpt(&self.places, span, None, "")) }
                @if let Some(help) = &diagnostic.help { p { (prose(help)) } }
            }
        }
    }

    fn check(&mut self, entry: Entry<'a>, fallen: &[Entry<'a>], prominence: Prominence) -> Markup {
        let (status, anchor) = (entry.status().word(), self.anchors.check(entry));
        let has_run =
            entry.witness().is_some() || matches!(entry, Entry::Flow(_, finding) if finding.trace.is_some());
        // A check that only falls with another, and has no run of its own, is one line on paper.
        let is_printed = entry.status() != Status::Pass && (has_run || prominence != Prominence::Minor);
        let is_main_failure = entry.status() == Status::Fail && prominence != Prominence::Minor;
        self.failures += usize::from(is_main_failure);
        let is_deferred = !is_main_failure || self.failures > MOST_STILL_PICTURES;
        html! {
            details class={ "check " (status) @if is_printed { " printed" } } id=(anchor) open[prominence == Prominence::Open] {
                summary {
                    span class={ "badge " (status) } { (status) } " "
                    code { (printable(entry.id())) } " "
                    span { (prose(&entry.message())) } " "
                    @if !fallen.is_empty() { span.faint { "and " (fallen.len()) " more" } }
                }
                a.link href={ "#" (anchor) } title="The address of this check" { "Link" }
                @if let Some(warning) = entry.warning() { p.problem { (prose(&warning)) } }
                @if self.is_in_full { (excerpt(&self.places, entry.span(), entry.steps().last().copied(), "")) }
                @match entry {
                    Entry::Flow(workflow, finding) => {
                        @let board = self.boards.iter().find(|board| std::ptr::eq(board.workflow, workflow));
                        (tokens::evidence(workflow, finding, board, is_deferred))
                    }
                    Entry::Data(model, outcome) if self.is_in_full => (self.evidence(entry, model, outcome)),
                    Entry::Data(_, outcome) => (in_brief(outcome)),
                }
                @if !fallen.is_empty() {
                    h3 { "These fail with it" }
                    div.fallen { @for &other in fallen { (self.check(other, &[], Prominence::Minor)) } }
                }
            }
        }
    }

    fn evidence(&mut self, entry: Entry, model: &Model, outcome: &'a Outcome) -> Markup {
        let ending = entry.witness().and_then(|run| Ending::of(model, self.places.sources, outcome, run));
        html! {
            @match &outcome.verdict {
                Verdict::Unreachable(proof) => (self.proof(proof)),
                Verdict::Unknown(unknown) => {
                    @let why = reasons::of_data(unknown);
                    p { b { "Why: " } (prose(&why.reason)) }
                    p { b { "Next: " } (prose(&why.advice)) }
                    @if let Some(step) = &unknown.coverage.counterexample { (witness::open_step(model, step)) }
                }
                Verdict::Reachable(run) if entry.status() == Status::Pass => (self.shared_witness(model, run)),
                Verdict::Reachable(run) => {
                    @let flaw = ending.as_ref().map_or_else(|| entry.message(), |ending| ending.summary.clone());
                    (witness::render(model, run, (run.length() > 0).then(|| html! { (prose(&flaw)) "." })))
                }
            }
            @if let Some(ending) = ending {
                p { b { (ending.title) ": " } (prose(&ending.summary)) }
                ul { @for part in &ending.parts { li { code { (printable(&part.expression)) } " is " (printable(&part.value)) } } }
            }
            (self.continuations(model, outcome))
        }
    }

    fn shared_witness(&mut self, model: &Model, run: &'a Run) -> Markup {
        let id = |position| format!("~witness-{}-{position}", self.number);
        if let Some(position) = self.witnesses.iter().position(|&other| other == run) {
            return html! { div data-same-as=(id(position)) {} };
        }
        self.events += run.length() + 1;
        if self.events > MOST_EVENTS {
            return html! { p.faint { "The witness is left out to keep the page small. Ask for this check with " code { "--only" } "." } };
        }
        self.witnesses.push(run);
        html! { template id=(id(self.witnesses.len() - 1)) { (witness::render(model, run, None)) } }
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
        let Some(model) = self.file.model.as_ref().filter(|_| self.is_in_full) else { return html! {} };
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
        let boards = self.boards.iter().filter(|board| !self.is_event(board));
        let workflows: Vec<_> = boards.flat_map(Board::figures).collect();
        let all = figures.iter().chain(workflows.iter().map(|&(figure, _)| figure));
        html! {
            (legend(all.flat_map(tone_keys).collect::<BTreeSet<_>>()))
            @for of_events in [false, true] {
                @let part: Vec<_> = drawn.iter().filter(|(kind, _)| (*kind == Kind::Activity) == of_events).collect();
                @if !part.is_empty() { div.gallery { @for (_, figure) in part { (figure) } } }
            }
            @if !workflows.is_empty() { div.gallery { @for (_, figure) in workflows { (figure) } } }
        }
    }

    /// An event's activity is drawn with the model. Its board is only for the pictures in its checks.
    fn is_event(&self, board: &Board) -> bool {
        self.file.model.iter().flat_map(|model| &model.events).any(|event| event.name == board.workflow.name)
    }
}

/// What stands for the evidence of a pass, in a report on many files.
fn in_brief(outcome: &Outcome) -> Markup {
    html! {
        @match &outcome.verdict {
            Verdict::Unreachable(proof) => p { b { "Proof: " } (wording::proof_summary(proof)) "." },
            Verdict::Reachable(run) => p { b { "Witness: " } "a run of " (count(run.length(), "event")) " was found and replayed." },
            Verdict::Unknown(_) => {}
        }
    }
}
