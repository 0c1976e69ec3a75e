//! A run as a stepper: after each event, what it did, the object diagram and the tables.

use bauml_lang::model::Model;
use maud::{Markup, html};

use super::legend::{Key, legend};
use super::stepper::{Film, Scene, stepper};
use super::{objects, prose, viewer};
use crate::interpret::{Run, State};
use crate::report::printable;
use crate::report::story::{Mark, Teller};
use crate::report::tables::Table;
use crate::verify::InductionCounterexample;

/// `flaw` says what is wrong at the end of the run, if anything is.
pub(super) fn render(model: &Model, run: &Run, flaw: Option<Markup>) -> Markup {
    let teller = Teller::of_run(model, run);
    let chapters = teller.chapters(run);
    let is_empty = run.initial.objects().is_empty();
    let mut scenes = vec![Scene {
        label: html! { b { "Start" } },
        title: html! { "At the start" @if is_empty { ", the database is empty" } },
        // Paper has only the last state, so it needs the first beside the changes.
        story: html! {
            @if !chapters.is_empty() {
                div.tables.on-paper { @for one in teller.tables(&run.initial, &run.initial) { div { (table(&one)) } } }
            }
        },
    }];
    scenes.extend(chapters.iter().zip(run.event_ids()).map(|(chapter, event)| Scene {
        label: html! { (printable(&model[event].name)) },
        title: html! { (printable(&chapter.call)) ": " (prose(&chapter.ending)) },
        story: html! {
            @if !chapter.acts.is_empty() { ol.acts { @for act in &chapter.acts { li { (printable(act)) } } } }
            ul.changes {
                @for (mark, change) in teller.changes(chapter.before, chapter.after) {
                    li class=(class(mark)) { (mark.sign()) " " (printable(&change)) }
                }
            }
        },
    }));
    let moves = chapters.iter().map(|chapter| (chapter.before, chapter.after));
    let moves: Vec<_> = std::iter::once((&run.initial, &run.initial)).chain(moves).collect();
    let bindings = teller.bindings(run.bindings.iter().map(|(variable, value)| (variable, value)));
    html! {
        @if !bindings.is_empty() { p { b { "With " } (printable(&bindings)) } }
        (stepper(&scenes, flaw, database(&teller, &moves)))
    }
}

pub(super) fn open_step(model: &Model, step: &InductionCounterexample) -> Markup {
    let (teller, state, call) = Teller::of_open_step(model, step);
    html! {
        p { b { "The proof could not rule out " } (printable(&call)) " in this state, which is valid but perhaps never reached." }
        (database(&teller, &[(&state, &state)]))
    }
}

pub(super) fn open_state(model: &Model, state: &State) -> Markup {
    database(&Teller::of_state(model, state), &[(state, state)])
}

/// The object diagram and tables for each step, which is a pair of states: the second is shown, with its
/// changes from the first.
fn database(teller: &Teller, moves: &[(&State, &State)]) -> Markup {
    let (mut tables, mut order) = (Film::new(moves.len() - 1), Vec::new());
    for (step, (before, after)) in moves.iter().enumerate() {
        for one in teller.tables(before, after) {
            if !order.contains(&one.header[0]) {
                order.push(one.header[0].clone());
            }
            tables.show(step, order.iter().position(|name| *name == one.header[0]), table(&one));
        }
    }
    html! {
        @if let Some(picture) = objects::picture(teller, moves) { (viewer(picture)) }
        @if moves.len() > 1 { (legend([Key::Added, Key::Changed, Key::Removed])) }
        div.tables { (tables.html()) }
    }
}

fn table(table: &Table) -> Markup {
    html! {
        table {
            thead { tr { @for title in &table.header { th scope="col" { (printable(title)) } } } }
            tbody {
                @for row in &table.rows {
                    tr class=(class(row.mark)) {
                        @for (position, (cell, is_changed)) in row.cells.iter().enumerate() {
                            td.new[*is_changed] {
                                @if position == 0 && row.mark != Mark::Same { (row.mark.sign()) " " }
                                (printable(cell))
                            }
                        }
                    }
                }
            }
        }
    }
}

fn class(mark: Mark) -> &'static str {
    match mark {
        Mark::Same => "same",
        Mark::Added => "added",
        Mark::Changed => "changed",
        Mark::Removed => "removed",
    }
}
