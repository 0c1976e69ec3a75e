//! The time that each goal has had. Search and proof both draw on it, and may do so at once.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::Options;
use crate::cqc::Budget;

pub struct Clock<'a> {
    options: &'a Options,
    /// In microseconds, by goal.
    spent: Vec<AtomicU64>,
    lanes: AtomicUsize,
}

impl<'a> Clock<'a> {
    pub fn new(options: &'a Options, goals: usize) -> Clock<'a> {
        Clock { options, spent: (0..goals).map(|_| AtomicU64::new(0)).collect(), lanes: AtomicUsize::new(0) }
    }

    pub fn is_cancelled(&self) -> bool {
        self.options.cancel.load(Relaxed)
    }

    fn left(&self, goal: usize) -> Duration {
        self.options.timeout.saturating_sub(Duration::from_micros(self.spent[goal].load(Relaxed)))
    }

    /// Lets one goal go on with the time that another has left.
    pub fn hand_over(&self, from: usize, to: usize) {
        self.spent[to].store(self.spent[from].load(Relaxed), Relaxed);
    }

    pub fn has_time(&self, goal: usize) -> bool {
        !self.is_cancelled() && !self.left(goal).is_zero()
    }

    /// Does work for a goal, within its time and the effort, and takes off what was used of both.
    pub fn run<T>(&self, goal: usize, effort: &mut u64, work: impl FnOnce(&mut Budget) -> T) -> T {
        let start = Instant::now();
        let mut budget = Budget::until(start.checked_add(self.left(goal)), self.options.cancel.clone())
            .with_effort(*effort);
        let before = self.lanes.fetch_add(1, Relaxed) + 1;
        let result = work(&mut budget);
        // Two lanes side by side take half the time that they add up to.
        let lanes = before.min(self.lanes.fetch_sub(1, Relaxed));
        let took = start.elapsed().as_micros() / lanes as u128;
        self.spent[goal].fetch_add(u64::try_from(took).unwrap_or(u64::MAX / 2), Relaxed);
        *effort = budget.effort_left();
        result
    }
}
