//! One check in full: where it is, and its witness, proof or open question.

use bauml_lang::model::Model;
use codespan_reporting::diagnostic::Severity;
use comfy_table::presets::UTF8_FULL_CONDENSED;
use unicode_width::UnicodeWidthStr;

use super::{Page, heading, style};
use crate::interpret::{Run, State};
use crate::report::ending::Ending;
use crate::report::finishing::{self, Paragraph};
use crate::report::story::{Mark, Teller};
use crate::report::{Entry, Status, printable, reasons, wording, workflow};
use crate::verify::{Outcome, Proof, Unknown, Verdict};

/// With their indent, tables that share lines fit a terminal of 80 columns.
const BAND_WIDTH: usize = 77;

pub(in crate::report) fn check(page: &mut Page, entry: Entry) {
    heading(page, entry);
    let severity = match entry.status() {
        Status::Fail => Severity::Error,
        Status::Unknown => Severity::Warning,
        Status::Pass => Severity::Note,
    };
    let reasons = entry.reasons();
    let reasons = reasons.iter().map(|reason| (reason.span, reason.what.as_str()));
    let steps =
        entry.steps().into_iter().filter(|step| step.start >= entry.span().end).map(|step| (step, ""));
    let reasons: Vec<_> = match entry.vacuous_part() {
        Some(part) if part != entry.span() => reasons.chain([(part, "the warning is about this")]).collect(),
        _ => steps.chain(reasons).collect(),
    };
    page.excerpt(severity, entry.span(), &reasons);
    page.gap();
    match entry {
        Entry::Data(model, outcome) => match &outcome.verdict {
            Verdict::Reachable(run) => {
                witness(page, model, run);
                Ending::of(model, page.sources(), outcome, run)
                    .into_iter()
                    .for_each(|found| ending(page, &found));
            }
            Verdict::Unreachable(found) => proof(page, found),
            Verdict::Unknown(open) => unknown(page, model, open),
        },
        Entry::Flow(report, finding) => {
            workflow::cause(page, finding);
            page.gap();
            workflow::trace(page, report, finding);
        }
    }
    if let Entry::Data(model, outcome) = entry {
        continuations(page, model, outcome);
    }
    warning(page, entry);
    page.gap();
}

pub(super) fn warning(page: &mut Page, entry: Entry) {
    if let Some(warning) = entry.warning() {
        page.line(1, &[(style::DOUBTFUL, "Warning: "), (style::PLAIN, &warning)]);
    }
}

fn ending(page: &mut Page, ending: &Ending) {
    page.gap();
    page.line(1, &[(style::HEADING, ending.title), (style::HEADING, ": "), (style::PLAIN, &ending.summary)]);
    ending.parts.iter().for_each(|part| page.plain(2, &part.to_string()));
}

fn witness(page: &mut Page, model: &Model, run: &Run) {
    let teller = Teller::of_run(model, run);
    if !run.bindings.is_empty() {
        let bindings = teller.bindings(run.bindings.iter().map(|(variable, value)| (variable, value)));
        page.line(1, &[(style::HEADING, "With "), (style::PLAIN, &bindings)]);
        page.gap();
    }
    if run.length() == 0 {
        return database(page, &teller, "The database at the start", &run.initial);
    }
    let facts = teller.facts(&run.initial);
    page.line(
        1,
        &[(
            style::HEADING,
            if facts.is_empty() { "At the start, the database is empty" } else { "At the start" },
        )],
    );
    facts.iter().for_each(|fact| page.plain(2, fact));
    for (number, chapter) in (1..).zip(teller.chapters(run)) {
        page.gap();
        let title = format!("{number}. {}", chapter.call);
        page.line(1, &[(style::HEADING, &title), (style::PLAIN, ": "), (style::PLAIN, &chapter.ending)]);
        chapter.acts.iter().for_each(|act| page.line(3, &[(style::FAINT, act)]));
        for (mark, change) in teller.changes(chapter.before, chapter.after) {
            let style = match mark {
                Mark::Added => style::ADDED,
                Mark::Removed => style::REMOVED,
                Mark::Changed | Mark::Same => style::CHANGED,
            };
            page.line(2, &[(style, &format!("{} {change}", mark.sign()))]);
        }
    }
    if !run.events.is_empty() {
        page.gap();
        database(page, &teller, "The database in the end", run.last_state());
    }
}

fn database(page: &mut Page, teller: &Teller, title: &str, state: &State) {
    let tables = teller.tables(state, state);
    page.line(
        1,
        &[(style::HEADING, title), (style::HEADING, if tables.is_empty() { " is empty" } else { "" })],
    );
    // Tables stand side by side while they fit.
    let mut band: Vec<String> = Vec::new();
    for table in tables {
        let mut drawn = comfy_table::Table::new();
        drawn.load_style(UTF8_FULL_CONDENSED).set_header(table.header.iter().map(|title| printable(title)));
        drawn.add_rows(table.rows.iter().map(|row| row.cells.iter().map(|(cell, _)| printable(cell))));
        let lines: Vec<_> = drawn.lines().collect();
        let width = |lines: &[String]| lines.first().map_or(0, |line| line.width() + 1);
        if width(&band) + width(&lines) > BAND_WIDTH {
            band.drain(..).for_each(|line| page.plain(2, &line));
        }
        let indent = width(&band);
        band.resize(band.len().max(lines.len()), String::new());
        for (row, line) in band.iter_mut().zip(lines) {
            *row += &(" ".repeat(indent.saturating_sub(row.width())) + &line);
        }
    }
    band.iter().for_each(|line| page.plain(2, line));
}

/// For a check of finishing: its plans, why it is stuck, or the state that is not decided.
fn continuations(page: &mut Page, model: &Model, outcome: &Outcome) {
    if matches!(outcome.verdict, Verdict::Reachable(_)) {
        page.gap();
    }
    paragraphs(page, outcome);
    if let Some(state) = finishing::open_state(outcome) {
        database(page, &Teller::of_state(model, &state), "The state", &state);
    }
}

pub(super) fn paragraphs(page: &mut Page, outcome: &Outcome) {
    for Paragraph { title, text, items } in finishing::paragraphs(outcome) {
        page.line(1, &[(style::HEADING, title), (style::HEADING, ": "), (style::PLAIN, &text)]);
        items.iter().for_each(|item| page.plain(2, item));
    }
}

fn proof(page: &mut Page, proof: &Proof) {
    page.line(
        1,
        &[(style::HEADING, "Proof: "), (style::PLAIN, wording::proof_summary(proof)), (style::PLAIN, ".")],
    );
    proof.lemmas.iter().for_each(|lemma| page.line(2, &[(style::FAINT, "lemma: "), (style::PLAIN, lemma)]));
    wording::proof_basis(proof).into_iter().for_each(|sentence| page.plain(1, sentence));
}

pub(super) fn why(page: &mut Page, why: &reasons::Explanation) {
    page.line(1, &[(style::HEADING, "Why: "), (style::PLAIN, &why.reason)]);
    page.line(1, &[(style::HEADING, "Next: "), (style::PLAIN, &why.advice)]);
}

fn unknown(page: &mut Page, model: &Model, unknown: &Unknown) {
    why(page, &reasons::of_data(unknown));
    let Some(step) = &unknown.coverage.counterexample else { return };
    let (teller, state, call) = Teller::of_open_step(model, step);
    page.gap();
    page.line(1, &[(style::HEADING, "The proof could not rule out "), (style::PLAIN, &call)]);
    database(page, &teller, "The state before it (valid, but perhaps never reached)", &state);
}
