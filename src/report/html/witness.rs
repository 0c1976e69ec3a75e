//! A run as a stepper: after each event, what it did, the object diagram and the tables.

use bauml_lang::model::Model;
use maud::{Markup, html};

use super::objects;
use super::stepper::{Film, stepper};
use crate::interpret::{Run, State};
use crate::report::printable;
use crate::report::story::{Mark, Teller};
use crate::report::tables::Table;
use crate::verify::InductionCounterexample;

pub(super) fn render(model: &Model, run: &Run) -> Markup {
    let teller = Teller::of_run(model, run);
    let chapters = teller.chapters(run);
    let mut steps = vec![html! { b { "Start" } }];
    let (mut titles, mut story) = (Film::new(), Film::new());
    let is_empty = run.initial.objects().is_empty();
    titles.show(0, (), html! { h3 { "At the start" @if is_empty { ", the database is empty" } } });
    for (number, (chapter, event)) in (1..).zip(chapters.iter().zip(run.event_ids())) {
        steps.push(html! { b { (number) ". " } (printable(&model[event].name)) });
        titles.show(
            number,
            (),
            html! { h3 { (printable(&chapter.call)) ": " (super::prose(&chapter.ending)) } },
        );
        let changes = teller.changes(chapter.before, chapter.after);
        story.show(number, (), html! {
            @if !chapter.acts.is_empty() { ol.acts { @for act in &chapter.acts { li { (printable(act)) } } } }
            ul.changes {
                @for (mark, change) in changes { li class=(class(mark)) { (mark.sign()) " " (printable(&change)) } }
            }
        });
    }
    let moves = chapters.iter().map(|chapter| (chapter.before, chapter.after));
    let moves: Vec<_> = std::iter::once((&run.initial, &run.initial)).chain(moves).collect();
    let bindings = teller.bindings(run.bindings.iter().map(|(variable, value)| (variable, value)));
    html! {
        @if !bindings.is_empty() { p { b { "With " } (printable(&bindings)) } }
        (stepper(&steps, html! {
            div.story aria-live="polite" { (titles.html()) }
            (database(&teller, &moves, story.html()))
        }))
    }
}

pub(super) fn open_step(model: &Model, step: &InductionCounterexample) -> Markup {
    let (teller, state, call) = Teller::of_open_step(model, step);
    html! {
        p { b { "The proof could not rule out " } (printable(&call)) " in this state, which is valid but perhaps never reached." }
        (database(&teller, &[(&state, &state)], html! {}))
    }
}

pub(super) fn open_state(model: &Model, state: &State) -> Markup {
    database(&Teller::of_state(model, state), &[(state, state)], html! {})
}

/// The object diagram and tables for each step, which is a pair of states: the second is shown, with its
/// changes from the first. The story goes under the picture, so that the picture stays in place from step to
/// step.
fn database(teller: &Teller, moves: &[(&State, &State)], story: Markup) -> Markup {
    let (mut tables, mut order) = (Film::new(), Vec::new());
    for (step, (before, after)) in moves.iter().enumerate() {
        for one in teller.tables(before, after) {
            if !order.contains(&one.header[0]) {
                order.push(one.header[0].clone());
            }
            tables.show(step, order.iter().position(|name| *name == one.header[0]), table(&one));
        }
    }
    html! {
        @if let Some(picture) = objects::picture(teller, moves) { div.canvas tabindex="0" { (picture) } }
        (story)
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
