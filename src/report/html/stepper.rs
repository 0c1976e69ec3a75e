//! A list of steps beside a stage that shows one of them.
//!
//! Each part of the stage is written once for each stretch of steps in which it looks the same, with
//! that stretch in `data-from` and `data-to`.

use std::collections::BTreeMap;

use maud::{Markup, html};

pub(super) fn stepper(steps: &[Markup], stage: Markup) -> Markup {
    html! {
        div.stepper {
            @if steps.len() > 1 {
                nav aria-label="Steps" {
                    div.controls {
                        button.back type="button" { "← Back" }
                        button.next type="button" { "Next →" }
                    }
                    ol {
                        @for (number, step) in steps.iter().enumerate() {
                            li { button.step type="button" aria-current=(if number == 0 { "step" } else { "false" }) { (step) } }
                        }
                    }
                }
            }
            div.stage { (stage) }
        }
    }
}

/// What the stage shows at each step. Each part has a slot, and the parts are written in the order of their
/// slots.
pub(super) struct Film<Slot> {
    stretches: BTreeMap<Slot, Vec<(usize, usize, Markup)>>,
}

impl<Slot: Ord> Film<Slot> {
    pub fn new() -> Self {
        Self { stretches: BTreeMap::new() }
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
        html! { @for (from, to, part) in self.stretches.values().flatten() { div data-from=(from) data-to=(to) hidden[*from > 0] { (part) } } }
    }

    pub fn svg(&self) -> Markup {
        html! { @for (from, to, part) in self.stretches.values().flatten() { g data-from=(from) data-to=(to) hidden[*from > 0] { (part) } } }
    }
}
