//! Delta debugging on the events of a witness: drops them until none can go.
//!
//! An event seldom goes alone. Once an order is not placed, it cannot be paid or shipped either. So each later event
//! that the model then refuses is dropped with it.

use bauml_lang::model::Goal;

use super::{Replayer, Witness};
use crate::interpret::scenario::Scenario;
use crate::interpret::{Run, reaches};
use crate::runtime::ambient;
use crate::runtime::cost::price;

impl Replayer<'_> {
    /// No run with fewer than `least` events reaches the goal, so the work ends there.
    pub fn drop_events(&self, mut witness: Witness, goal: Goal, least: usize) -> Witness {
        // It goes round the run until it has passed every event without a success.
        let (mut at, mut failures) = (0, 0);
        while failures < witness.run.length() && witness.run.length() > least && ambient::check().is_ok() {
            let events = &witness.scenario.events;
            at %= events.len();
            let is_repeat = failures > 0 && at > 0 && events[at - 1] == events[at];
            match (!is_repeat).then(|| self.without_event(&witness, at, goal)).flatten() {
                Some(shorter) => (witness, failures) = (shorter, 0),
                None => (at, failures) = (at + 1, failures + 1),
            }
        }
        witness
    }

    fn without_event(&self, Witness { scenario, run }: &Witness, at: usize, goal: Goal) -> Option<Witness> {
        let committed = run.events.len();
        let (mut later, mut kept) = (Vec::new(), Vec::new());
        let mut state = run.states().nth(at).filter(|_| at < committed)?.clone();
        for occurrence in &scenario.events[at + 1..committed] {
            if let Some(step) = self.player().step(&state, occurrence) {
                state = step.state.clone();
                later.push(step);
                kept.push(occurrence);
            }
        }
        ambient::count(price::COPIED_EVENT * committed as u64);
        let events =
            scenario.events[..at].iter().chain(kept).chain(&scenario.events[committed..]).cloned().collect();
        let scenario =
            Scenario { initial: scenario.initial.clone(), events, bindings: scenario.bindings.clone() };
        let steps = run.events[..at].iter().cloned().chain(later).collect();
        let start = Run { initial: run.initial.clone(), events: steps, ..Run::default() };
        let run = self.player().finish(start, &scenario).ok()?;
        reaches(self.model, &run, goal).then_some(Witness { scenario, run })
    }
}
