//! Checks in a few lines each, for a file with several failures: the place, one line for each event, and what broke.
//!
//! One flaw often fails several queries, so a run that has been told is only referred to.

use bauml_lang::model::{Goal, Model, Tag, Type};
use unicode_width::UnicodeWidthStr;

use super::{Page, evidence, heading, style};
use crate::interpret::{Run, Value, reaches};
use crate::net::Trace;
use crate::report::ending::Ending;
use crate::report::story::Teller;
use crate::report::{Entry, count, finishing, reasons, wording, workflow};
use crate::verify::{Finishing, Outcome, Verdict};

/// Lists are broken to fit this many columns.
const WIDTH: usize = 100;
/// How many of the latest runs a new one is compared with.
const MOST_COMPARED: usize = 30;
/// How many values of a query's variables are tried on the run of another query.
const MOST_BINDINGS: usize = 200;

/// The runs that have been told so far, each with the id of its check.
#[derive(Default)]
pub struct Told<'a> {
    runs: Vec<(&'a str, &'a Run)>,
    traces: Vec<(&'a str, &'a Trace)>,
}

impl<'a> Told<'a> {
    pub fn check(&mut self, page: &mut Page, entry: Entry<'a>) {
        heading(page, entry);
        if let Some(place) = page.place(entry.vacuous_part().unwrap_or(entry.span())) {
            page.line(1, &[(style::FAINT, &format!("at {place}"))]);
        }
        match entry {
            Entry::Data(..) if entry.vacuous_part().is_some() => {}
            Entry::Data(model, outcome) => match &outcome.verdict {
                Verdict::Reachable(run) => self.witness(page, model, outcome, run),
                Verdict::Unreachable(proof) => {
                    page.line(
                        1,
                        &[
                            (style::HEADING, "Proof: "),
                            (style::PLAIN, wording::proof_summary(proof)),
                            (style::PLAIN, "."),
                        ],
                    );
                    for reason in &proof.because {
                        let place = page.place(reason.span).map(|place| format!(", at {place}"));
                        page.line(
                            2,
                            &[(style::PLAIN, &reason.what), (style::FAINT, &place.unwrap_or_default())],
                        );
                    }
                }
                Verdict::Unknown(unknown) => evidence::why(page, &reasons::of_data(unknown)),
            },
            Entry::Flow(report, finding) => {
                let is_same = |(_, told): &&(_, &Trace)| {
                    finding.trace.as_ref().is_some_and(|trace| is_same_trace(told, trace))
                };
                workflow::cause(page, finding);
                if let Some((id, _)) = self.traces.iter().rev().take(MOST_COMPARED).find(is_same) {
                    page.plain(1, &format!("The same run as for {id}."));
                } else {
                    workflow::trace(page, report, finding);
                    self.traces.extend(finding.trace.iter().map(|trace| (entry.id(), trace)));
                }
            }
        }
        if let Entry::Data(_, outcome) = entry {
            evidence::paragraphs(page, outcome);
            let is_told = matches!(outcome.finishing.as_deref(), Some(Finishing::Stuck(_)));
            for reason in finishing::labels(outcome).iter().filter(|_| !is_told) {
                let place = page.place(reason.span).map(|place| format!(", at {place}"));
                page.line(2, &[(style::PLAIN, &reason.what), (style::FAINT, &place.unwrap_or_default())]);
            }
        }
        evidence::warning(page, entry);
    }

    fn witness(&mut self, page: &mut Page, model: &Model, outcome: &'a Outcome, own: &'a Run) {
        let told = || self.runs.iter().rev().take(MOST_COMPARED).rev();
        let shared =
            told().find_map(|&(id, other)| Some((id, other, retold(model, outcome.check.goal, own, other)?)));
        let run = shared.as_ref().map_or(own, |(_, _, run)| run);
        let teller = Teller::of_run(model, run);
        if let Some((id, other, _)) = &shared {
            let part = if run.length() < other.length() {
                format!(", up to event {}", run.length())
            } else {
                String::new()
            };
            page.plain(1, &format!("The same run as for {id}{part}."));
        } else {
            let starts_it = |(_, other): &&(_, &Run)| {
                other.events.len() > 1
                    && other.attempt.is_none()
                    && other.initial == run.initial
                    && run.events.starts_with(&other.events)
            };
            let start = told().filter(starts_it).max_by_key(|(_, other)| other.events.len());
            if let Some((id, other)) = start {
                page.plain(1, &format!("The {} of {id}, and then:", count(other.events.len(), "event")));
            }
            let chapters =
                (1..).zip(teller.chapters(run)).skip(start.map_or(0, |(_, other)| other.events.len()));
            for (number, chapter) in chapters {
                let ending = if chapter.ending == Tag::Success.word() {
                    String::new()
                } else {
                    format!(": {}", chapter.ending)
                };
                page.plain(1, &format!("{number}. {}{ending}", chapter.call));
            }
            if run.length() > 0 && matches!(outcome.check.goal, Goal::Query(_)) {
                self.runs.push((&outcome.check.id, own));
            }
        }
        let Some(ending) = Ending::of(model, page.sources(), outcome, run) else { return };
        page.line(
            1,
            &[(style::HEADING, ending.title), (style::HEADING, ": "), (style::PLAIN, &ending.summary)],
        );
        let variables = run.bindings.iter().map(|(variable, value)| {
            format!("{} is {}", model[*variable].name, teller.value(value, &model[*variable].ty))
        });
        list(page, 2, variables.chain(ending.parts.iter().map(ToString::to_string)));
    }
}

/// The items with commas between, on as few lines as fit.
pub fn list(page: &mut Page, indent: usize, items: impl Iterator<Item = String>) {
    let mut line = String::new();
    for item in items {
        if !line.is_empty() && line.width() + item.width() > WIDTH {
            page.plain(indent, std::mem::take(&mut line).trim_end());
        }
        line += &format!("{item}, ");
    }
    if let Some(last) = line.strip_suffix(", ") {
        page.plain(indent, last);
    }
}

fn is_same_trace(a: &Trace, b: &Trace) -> bool {
    let moves = |trace: &Trace| {
        trace.steps.iter().map(|step| (step.span, step.element, step.choice)).collect::<Vec<_>>()
    };
    !a.steps.is_empty() && a.loop_from == b.loop_from && moves(a) == moves(b)
}

/// The start of `other`, as long as `own`, with values of the query's variables for which it is a witness too.
fn retold(model: &Model, goal: Goal, own: &Run, other: &Run) -> Option<Run> {
    let events = other
        .events
        .get(..own.length())
        .filter(|events| !events.is_empty() && matches!(goal, Goal::Query(_)))?;
    let mut run =
        Run { initial: other.initial.clone(), events: events.to_vec(), attempt: None, bindings: Vec::new() };
    let mut ways = vec![Vec::new()];
    for (variable, value) in &own.bindings {
        let ty = &model[*variable].ty;
        let candidates: Vec<Value> = match ty {
            Type::Class(class) => {
                run.states().flat_map(|state| state.members(*class)).map(Value::Object).collect()
            }
            _ => std::iter::once(value)
                .chain(events.iter().flat_map(|step| &step.arguments))
                .cloned()
                .collect(),
        };
        let mut values = Vec::new();
        for candidate in candidates {
            if values.len() < MOST_BINDINGS && !values.contains(&candidate) {
                values.push(candidate);
            }
        }
        let extended = |way: &Vec<_>| {
            values
                .iter()
                .map(|value| [way.clone(), vec![(*variable, value.clone())]].concat())
                .collect::<Vec<_>>()
        };
        ways = ways.iter().flat_map(extended).take(MOST_BINDINGS).collect();
    }
    let fits = |bindings| {
        run.bindings = bindings;
        reaches(model, &run, goal)
    };
    ways.into_iter().any(fits).then_some(run)
}
