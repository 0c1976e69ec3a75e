//! A list of steps beside a stage that shows one of them.
//!
//! Each part of the stage is written once for each stretch of steps in which it looks the same, with
//! that stretch in `data-from` and `data-to`. On paper, the scenes follow one another, and then come the
//! parts of the last step.

use std::collections::BTreeMap;

use maud::{Markup, html};

/// What is told of one step. The first scene of a run is its start.
pub(super) struct Scene {
    /// What the list of steps calls it.
    pub label: Markup,
    pub title: Markup,
    pub story: Markup,
}

/// `flaw` says what has gone wrong at the last step, if anything has. `state` is what the stage shows besides
/// the scenes: a picture, and perhaps tables.
pub(super) fn stepper(scenes: &[Scene], flaw: Option<Markup>, state: Markup) -> Markup {
    let last = scenes.len().saturating_sub(1);
    let number = |step: usize| html! { @if step > 0 { b { (step) ". " } } };
    html! {
        div.stepper {
            @if last > 0 {
                nav aria-label="Steps" {
                    div.controls {
                        button.back type="button" title="Left arrow key" { "← Back" }
                        button.next type="button" title="Right arrow key" { "Next →" }
                    }
                    ol {
                        @for (step, scene) in scenes.iter().enumerate() {
                            li {
                                button.step.flawed[step == last && flaw.is_some()] type="button"
                                    aria-current=(if step == 0 { "step" } else { "false" })
                                    tabindex=(if step == 0 { 0 } else { -1 }) { (number(step)) (scene.label) }
                            }
                        }
                    }
                }
            }
            div.stage {
                div.scenes aria-live="polite" {
                    @for (step, scene) in scenes.iter().enumerate() {
                        div.scene data-from=(step) data-to=(step) hidden[step > 0] {
                            h3 { (number(step)) (scene.title) }
                            div.story { (scene.story) }
                        }
                    }
                    @if let Some(flaw) = flaw {
                        p.flaw.final data-from=(last) data-to=(last) hidden[last > 0] { b { "What went wrong: " } (flaw) }
                    }
                }
                (state)
            }
        }
    }
}

/// What the stage shows at each step. Each part has a slot, and the parts are written in the order of their
/// slots.
pub(super) struct Film<Slot> {
    stretches: BTreeMap<Slot, Vec<(usize, usize, Markup)>>,
    last: usize,
}

impl<Slot: Ord> Film<Slot> {
    pub fn new(last: usize) -> Self {
        Self { stretches: BTreeMap::new(), last }
    }

    /// Steps must come in order.
    pub fn show(&mut self, step: usize, slot: Slot, part: Markup) {
        let stretches = self.stretches.entry(slot).or_default();
        match stretches.last_mut() {
            Some((_, to, last)) if *to + 1 == step && last.0 == part.0 => *to = step,
            _ if part.0.is_empty() => {}
            _ => stretches.push((step, step, part)),
        }
    }

    pub fn html(&self) -> Markup {
        html! {
            @for (from, to, part) in self.stretches.values().flatten() {
                div.final[*to == self.last] data-from=(from) data-to=(to) hidden[*from > 0] { (part) }
            }
        }
    }

    pub fn svg(&self) -> Markup {
        html! {
            @for (from, to, part) in self.stretches.values().flatten() {
                g.final[*to == self.last] data-from=(from) data-to=(to) hidden[*from > 0] { (part) }
            }
        }
    }
}
