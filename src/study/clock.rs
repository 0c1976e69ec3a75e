//! The time that each goal has had. Search and proof both draw on it, and may do so at once.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::Options;
use crate::cqc::Budget;
use crate::deadline::Deadline;

/// How much longer a witness that was found in time may take to replay.
const GRACE: Duration = Duration::from_millis(400);

pub struct Clock<'a> {
    pub options: &'a Options,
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

    fn left(&self, goal: usize, grace: Duration) -> Duration {
        let spent = Duration::from_micros(self.spent[goal].load(Relaxed));
        self.options.timeout.saturating_add(grace).saturating_sub(spent)
    }

    /// Lets one goal go on with the time that another has left.
    pub fn hand_over(&self, from: usize, to: usize) {
        self.spent[to].store(self.spent[from].load(Relaxed), Relaxed);
    }

    pub fn has_time(&self, goal: usize) -> bool {
        !self.is_cancelled() && !self.left(goal, Duration::ZERO).is_zero()
    }

    /// Does work for the goals, within their time and the effort, and takes off what was used of both.
    pub fn run<T>(&self, goals: &[usize], effort: &mut u64, work: impl FnOnce(&mut Budget) -> T) -> T {
        self.charge(goals, Duration::ZERO, |deadline| {
            let mut budget = Budget::from(deadline.clone()).with_effort(*effort);
            let result = work(&mut budget);
            *effort = budget.effort_left();
            result
        })
    }

    /// Does work that all the goals need, at the expense of each alike.
    pub fn share<T>(&self, goals: &[usize], work: impl FnOnce() -> T) -> T {
        self.charge(goals, Duration::ZERO, |_| work())
    }

    /// Does the last work on a witness, even if the goal's time has just run out.
    pub fn finish<T>(&self, goal: usize, work: impl FnOnce() -> T) -> T {
        self.charge(&[goal], GRACE, |_| work())
    }

    fn charge<T>(&self, goals: &[usize], grace: Duration, work: impl FnOnce(&Deadline) -> T) -> T {
        let start = Instant::now();
        let left = goals.iter().fold(Duration::ZERO, |sum, &goal| sum.saturating_add(self.left(goal, grace)));
        let deadline = Deadline { at: start.checked_add(left), cancel: self.options.cancel.clone() };
        let before = self.lanes.fetch_add(1, Relaxed) + 1;
        let result = deadline.during(|| work(&deadline));
        // Two lanes side by side take half the time that they add up to.
        let lanes = before.min(self.lanes.fetch_sub(1, Relaxed));
        let each = start.elapsed().as_micros().div_ceil((lanes * goals.len().max(1)) as u128);
        for &goal in goals {
            self.spent[goal].fetch_add(u64::try_from(each).unwrap_or(u64::MAX / 2), Relaxed);
        }
        result
    }
}
