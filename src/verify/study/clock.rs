//! The time that each goal has had. Search and proof both draw on it, and may do so at once.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::Options;
use crate::runtime::deadline::Deadline;
use crate::solver::cqc::Budget;

/// How much longer a witness that was found in time may take to replay.
const GRACE: Duration = Duration::from_millis(400);

/// While search and proof work on a goal at once, its time passes only once.
#[derive(Default)]
struct Account {
    spent: Duration,
    workers: usize,
    /// Since when the present workers have not been charged for.
    since: Option<Instant>,
}

impl Account {
    fn update(&mut self, workers: impl FnOnce(usize) -> usize) {
        let now = Instant::now();
        self.spent += self.since.map_or(Duration::ZERO, |since| now - since);
        self.workers = workers(self.workers);
        self.since = (self.workers > 0).then_some(now);
    }
}

pub struct Clock<'a> {
    pub options: &'a Options,
    /// By goal.
    accounts: Vec<Mutex<Account>>,
}

impl<'a> Clock<'a> {
    pub fn new(options: &'a Options, goals: usize) -> Clock<'a> {
        Clock { options, accounts: (0..goals).map(|_| Mutex::default()).collect() }
    }

    fn account(&self, goal: usize) -> MutexGuard<'_, Account> {
        self.accounts[goal].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_cancelled(&self) -> bool {
        self.options.cancel.load(Relaxed)
    }

    fn left(&self, goal: usize, grace: Duration) -> Duration {
        let account = self.account(goal);
        let spent = account.spent + account.since.map_or(Duration::ZERO, |since| since.elapsed());
        self.options.timeout.saturating_add(grace).saturating_sub(spent)
    }

    /// Lets one goal go on with the time that another has left.
    pub fn hand_over(&self, from: usize, to: usize) {
        let spent = self.account(from).spent;
        self.account(to).spent = spent;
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
        if let &[goal] = goals {
            self.account(goal).update(|workers| workers + 1);
            let result = deadline.during(|| work(&deadline));
            self.account(goal).update(|workers| workers - 1);
            return result;
        }
        let result = deadline.during(|| work(&deadline));
        let each = start.elapsed().div_f64(goals.len().max(1) as f64);
        goals.iter().for_each(|&goal| self.account(goal).spent += each);
        result
    }
}
