//! The evidence of a workflow's check: its run, played with tokens on the diagram, or what its pass means.

use maud::{Markup, html};

use super::board::{Board, Marks};
use super::stepper::{Scene, stepper};
use super::{on_demand, prose};
use crate::net::{Engine, Finding, Status, Trace, WorkflowReport};
use crate::report::{wording, workflow};
use crate::runtime::outcome::CheckKind;

/// The longest run that gets a stepper. Nobody would click through more.
const MOST_STEPS: usize = 2_000;

/// Without a board there is no picture. `is_deferred` says that one with no run is built only on demand.
pub(super) fn evidence(
    report: &WorkflowReport,
    finding: &Finding,
    board: Option<&Board>,
    is_deferred: bool,
) -> Markup {
    let picture = |board: &Board| match &finding.trace {
        Some(trace) if trace.steps.len() > MOST_STEPS => listing(board, finding, trace),
        Some(trace) => play(board, finding, trace),
        None => {
            let subjects = if finding.status == Status::Fail { &[] } else { board.subjects(finding) };
            let picture = board.picture(&Marks { culprits: &finding.culprits, subjects, steps: &[] });
            if is_deferred { on_demand(picture) } else { picture }
        }
    };
    html! {
        @if let Some(cause) = &finding.cause { p { b { "Likely cause: " } (prose(cause)) } }
        @match (finding.status, finding.engine) {
            (Status::Pass, Some(engine)) => {
                p { b { "What this means: " } (meaning(finding.kind)) }
                p {
                    b { "How it was shown: " } (method(engine))
                    @if !report.notes.is_empty() { " It rests on the readings of the file that the warnings name." }
                }
            }
            (Status::Unknown, _) => p { b { "What was to be shown: " } (meaning(finding.kind)) },
            _ => {}
        }
        @if let Some(board) = board { (picture(board)) }
    }
}

fn meaning(kind: CheckKind) -> &'static str {
    match kind {
        CheckKind::Completes => {
            "From every state that the workflow can reach, some run goes on to a proper end. So it has no deadlock, and no loop without a way out."
        }
        CheckKind::Proper => {
            "No run, however long, ends improperly. What is improper depends on the notation: in BPMN, for one, it is to reach an end event twice."
        }
        CheckKind::Safe => {
            "In no run, however long, does a second token come to a flow while the first is still on it."
        }
        CheckKind::Runs => "At least one run comes to this step and takes it. Other runs may leave it out.",
        CheckKind::Initialised => {
            "In every run, however long, each read of this variable comes after a write."
        }
        CheckKind::Query => "The formula is true of the workflow, with runs of any length.",
        other => wording::purpose(other),
    }
}

fn method(engine: Engine) -> &'static str {
    match engine {
        Engine::Solver => {
            "By a search of the states that the workflow can reach, with all the values of each."
        }
        Engine::Reduction => {
            "By simplifying the workflow with rules that keep the answer, until that was plain."
        }
        Engine::Sat => "By putting the question about the workflow's runs to a SAT solver.",
        Engine::Search => "By a search of the states that the workflow can reach.",
    }
}

fn play(board: &Board, finding: &Finding, trace: &Trace) -> Markup {
    let diagram = &board.workflow.diagram;
    let moves = trace.steps.iter().map(|step| Some(step.element)).zip(trace.tokens());
    let steps: Vec<_> = std::iter::once((None, trace.initial.clone())).chain(moves).collect();
    let scenes = steps.iter().enumerate().map(|(number, (_, tokens))| {
        let story = html! { p { (prose(&workflow::tokens(diagram, tokens))) } };
        let Some(position) = number.checked_sub(1) else {
            return Scene { label: html! { b { "Start" } }, title: html! { "At the start" }, story };
        };
        let title = step(board, trace, position);
        Scene { label: title.clone(), title, story }
    });
    let picture = board.picture(&Marks { culprits: &finding.culprits, subjects: &[], steps: &steps });
    stepper(&scenes.collect::<Vec<_>>(), flaw(finding, trace), picture)
}

fn listing(board: &Board, finding: &Finding, trace: &Trace) -> Markup {
    let end = [(None, trace.last_tokens())];
    html! {
        p.faint { "The run is too long to step through. The picture shows how it ends." }
        ol.listing tabindex="0" { @for position in 0..trace.steps.len() { li { (step(board, trace, position)) } } }
        @if let Some(flaw) = flaw(finding, trace) { p.flaw { b { "What went wrong: " } (flaw) } }
        (board.picture(&Marks { culprits: &finding.culprits, subjects: &[], steps: &end }))
    }
}

fn step(board: &Board, trace: &Trace, position: usize) -> Markup {
    html! {
        (prose(&workflow::step(&board.workflow.diagram, &trace.steps[position])))
        @if trace.loop_from.is_some_and(|from| from <= position) { span.faint { " ↻ repeats for ever" } }
    }
}

fn flaw(finding: &Finding, trace: &Trace) -> Option<Markup> {
    let last = trace.steps.len();
    (finding.status == Status::Fail).then(|| {
        html! {
            (prose(&finding.message)) "."
            @match trace.loop_from {
                Some(from) if from == last => " Nothing more happens after this step.",
                Some(from) if from + 1 == last => " This step repeats for ever.",
                Some(from) => { " Steps " (from + 1) " to " (last) " repeat for ever." }
                None => {}
            }
        }
    })
}
