//! What one check has spent. Its work is spread over many turns, some here and some in the safety engines.

use std::time::Duration;

use crate::runtime::clock::Stopwatch;
use crate::runtime::cost::{Activity, Cost};
use crate::runtime::{Budget, Fault, Limits, Stop, ambient};

#[derive(Clone)]
pub struct Purse<'a> {
    limits: &'a Limits,
    pub cost: Cost,
    stopwatch: Stopwatch,
    /// A bug that showed during the work.
    pub fault: Option<Fault>,
}

impl<'a> Purse<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        Purse { limits, cost: Cost::default(), stopwatch: Stopwatch::default(), fault: None }
    }

    /// The limits for the rest of the work.
    pub fn left(&self) -> Limits {
        Limits {
            effort: self.limits.effort.map(|effort| effort.saturating_sub(self.cost.total())),
            timeout: self.limits.timeout.map(|timeout| timeout.saturating_sub(self.stopwatch.elapsed())),
            ..self.limits.clone()
        }
    }

    /// Whether the work may go on.
    pub fn check(&self) -> Result<(), Stop> {
        self.fault.map_or(Ok(()), |fault| Err(Stop::Fault(fault)))?;
        self.limits.check_run()?;
        match self.left() {
            Limits { effort: Some(0), .. } => Err(Stop::Effort),
            Limits { timeout: Some(Duration::ZERO), .. } => Err(Stop::Timeout),
            _ => Ok(()),
        }
    }

    pub fn spend<T>(&mut self, activity: Activity, work: impl FnOnce(&mut Budget) -> T) -> T {
        let budget = Budget::start(&self.left(), activity);
        self.stopwatch.start();
        let result = ambient::during(&budget, || work(&mut budget.clone()));
        self.stopwatch.stop();
        self.pay(budget.cost(), Duration::ZERO);
        self.fault = self.fault.or(budget.fault());
        result
    }

    /// Pays for work that was done elsewhere.
    pub fn pay(&mut self, mut cost: Cost, time: Duration) {
        cost.was_cut_short = false;
        self.cost += cost;
        self.stopwatch.add(time);
    }
}
