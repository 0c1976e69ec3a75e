//! What each goal has spent.
//!
//! Engines may run side by side, so each pays from an [`Allowance`] of its own, which starts from the balance at
//! the beginning of its turn. What one may spend then never depends on how far the other has got. Only the
//! wall clock, which counts if the user gives a timeout, is shared as it runs.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::problem::GoalId;
use crate::runtime::clock::Stopwatch;
use crate::runtime::cost::{Activity, Cost};
use crate::runtime::{Budget, Fault, Limits, Stop, ambient};

/// How much longer a witness that was found in time may take to replay. A nanosecond counts as a step.
const GRACE: Duration = Duration::from_millis(400);

pub struct Ledger<'a> {
    pub limits: &'a Limits,
    accounts: Vec<Account>,
    stopwatches: Vec<Mutex<Stopwatch>>,
}

#[derive(Clone, Copy, Default)]
pub struct Account {
    pub cost: Cost,
    /// A bug that showed during the work on the goal.
    pub fault: Option<Fault>,
}

/// What one engine has spent in one round.
pub type Bill = BTreeMap<GoalId, Account>;

pub struct Allowance<'a> {
    ledger: &'a Ledger<'a>,
    pub bill: Bill,
}

impl<'a> Ledger<'a> {
    pub fn new(limits: &'a Limits, goals: usize) -> Self {
        let stopwatches = (0..goals).map(|_| Mutex::default()).collect();
        Ledger { limits, accounts: vec![Account::default(); goals], stopwatches }
    }

    pub fn account(&self, goal: GoalId) -> Account {
        self.accounts[goal]
    }

    pub fn allowance(&self) -> Allowance<'_> {
        Allowance { ledger: self, bill: Bill::new() }
    }

    pub fn post(&mut self, bill: Bill) {
        for (goal, Account { cost, fault }) in bill {
            let account = &mut self.accounts[goal];
            account.cost += cost;
            account.fault = account.fault.or(fault);
        }
    }

    pub fn record(&mut self, goal: GoalId, fault: Fault) {
        self.accounts[goal].fault.get_or_insert(fault);
    }

    /// Does work outside the rounds, and posts its bill at once.
    pub fn pay<T>(&mut self, work: impl FnOnce(&mut Allowance) -> T) -> T {
        let mut allowance = self.allowance();
        let (result, bill) = (work(&mut allowance), allowance.bill);
        self.post(bill);
        result
    }

    /// Lets one goal go on with what another has left.
    pub fn hand_over(&mut self, from: GoalId, to: GoalId) {
        self.accounts[to].cost = self.accounts[from].cost;
        let elapsed = self.stopwatch(from).clone();
        *self.stopwatch(to) = elapsed;
    }

    fn stopwatch(&self, goal: GoalId) -> MutexGuard<'_, Stopwatch> {
        self.stopwatches[goal].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Allowance<'_> {
    /// Whether work on the goal may go on.
    pub fn check(&self, goal: GoalId) -> Result<(), Stop> {
        let fault = self.ledger.accounts[goal].fault.or_else(|| self.bill.get(&goal)?.fault);
        fault.map_or(Ok(()), |fault| Err(Stop::Fault(fault)))?;
        self.ledger.limits.check_run()?;
        match (self.effort_left(goal, Duration::ZERO), self.time_left(goal, Duration::ZERO)) {
            (Some(0), _) => Err(Stop::Effort),
            (_, Some(Duration::ZERO)) => Err(Stop::Timeout),
            _ => Ok(()),
        }
    }

    /// The steps that each goal has in all, if they are limited.
    pub fn effort(&self) -> Option<u64> {
        self.ledger.limits.effort
    }

    pub fn covers(&self, goal: GoalId) -> bool {
        self.check(goal).is_ok()
    }

    /// Does a solver's work for the goals, and takes what it used off the quota.
    pub fn spend<T>(
        &mut self,
        goals: &[GoalId],
        activity: Activity,
        quota: &mut u64,
        work: impl FnOnce(&mut Budget) -> T,
    ) -> T {
        self.charge(goals, activity, Duration::ZERO, |budget| {
            let mut budget = budget.with_quota(*quota);
            let result = work(&mut budget);
            *quota = budget.quota_left();
            result
        })
    }

    /// Does work that has no quota. Each of the goals pays an equal part.
    pub fn share<T>(&mut self, goals: &[GoalId], activity: Activity, work: impl FnOnce() -> T) -> T {
        self.charge(goals, activity, Duration::ZERO, |_| work())
    }

    /// Does the last replay of a witness, even if the goal has only just run out.
    pub fn finish<T>(&mut self, goal: GoalId, work: impl FnOnce() -> T) -> T {
        self.charge(&[goal], Activity::Replay, GRACE, |_| work())
    }

    fn effort_left(&self, goal: GoalId, grace: Duration) -> Option<u64> {
        let limit = self.ledger.limits.effort?;
        let this_round = self.bill.get(&goal).map_or(0, |account| account.cost.total());
        let spent = self.ledger.accounts[goal].cost.total().saturating_add(this_round);
        Some(limit.saturating_sub(spent).saturating_add(grace.as_nanos() as u64))
    }

    fn time_left(&self, goal: GoalId, grace: Duration) -> Option<Duration> {
        let limit = self.ledger.limits.timeout?.saturating_add(grace);
        Some(limit.saturating_sub(self.ledger.stopwatch(goal).elapsed()))
    }

    /// The work may use all that the goals have left between them.
    fn charge<T>(
        &mut self,
        goals: &[GoalId],
        activity: Activity,
        grace: Duration,
        work: impl FnOnce(&Budget) -> T,
    ) -> T {
        let efforts = goals.iter().map(|&goal| self.effort_left(goal, grace));
        let times = goals.iter().map(|&goal| self.time_left(goal, grace));
        let limits = Limits {
            effort: efforts.flatten().reduce(u64::saturating_add),
            timeout: times.flatten().reduce(Duration::saturating_add),
            deadline: self.ledger.limits.deadline.extended(grace),
            ..self.ledger.limits.clone()
        };
        let budget = Budget::start(&limits, activity);
        let result = self.timed(goals, || ambient::during(&budget, || work(&budget)));
        let part = budget.cost().shared_by(goals.len());
        for &goal in goals {
            let account = self.bill.entry(goal).or_default();
            account.cost += part;
            account.fault = account.fault.or(budget.fault());
        }
        result
    }

    fn timed<T>(&self, goals: &[GoalId], work: impl FnOnce() -> T) -> T {
        let ledger = self.ledger;
        match goals {
            _ if ledger.limits.timeout.is_none() => work(),
            &[goal] => {
                ledger.stopwatch(goal).start();
                let result = work();
                ledger.stopwatch(goal).stop();
                result
            }
            _ => {
                let mut stopwatch = Stopwatch::default();
                stopwatch.start();
                let result = work();
                let part = stopwatch.elapsed().div_f64(goals.len().max(1) as f64);
                goals.iter().for_each(|&goal| ledger.stopwatch(goal).add(part));
                result
            }
        }
    }
}
