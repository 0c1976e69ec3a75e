//! What a piece of work may spend.
//!
//! There are two levels. The [`Limits`] of a check end it for good. Within them, an engine gets a *quota* for
//! each round, so that the others have their turn. Both are counted, so only a timeout that the user gives,
//! an interrupt or a lack of memory makes two runs differ.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::clock::Deadline;
use super::cost::{Activity, Cost, price};
use super::{Fault, Stop, memory};

/// The steps that a check has by default: about ten seconds of work.
pub const DEFAULT_EFFORT: u64 = 10_000_000_000;

/// A search that holds fewer bytes goes on however short of memory the process is.
const NEGLIGIBLE_BYTES: usize = 1 << 20;
const TICKS_PER_UNIT: u32 = 200;

/// What ends a check as unknown.
#[derive(Clone, Debug)]
pub struct Limits {
    /// In steps. `None` is no limit.
    pub effort: Option<u64>,
    pub timeout: Option<Duration>,
    /// The end of the whole run.
    pub deadline: Deadline,
    /// How many bytes of states one search of a net may keep.
    pub memory: usize,
    /// Once set, every open check ends.
    pub cancel: Arc<AtomicBool>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            effort: Some(DEFAULT_EFFORT),
            timeout: None,
            deadline: Deadline::default(),
            memory: 384 << 20,
            cancel: Arc::default(),
        }
    }
}

impl Limits {
    /// With no limit on one check's effort or time. An interrupt or the end of the run still stops it.
    #[must_use]
    pub fn lifted(&self) -> Self {
        Self { effort: None, timeout: None, ..self.clone() }
    }

    /// Whether the run as a whole may go on.
    pub fn check_run(&self) -> Result<(), Stop> {
        #[cfg(target_family = "wasm")]
        super::interrupt::poll(&self.cancel);
        if self.cancel.load(Relaxed) {
            Err(Stop::Interrupted)
        } else if self.deadline.has_passed() {
            Err(Stop::TotalTimeout)
        } else {
            Ok(())
        }
    }
}

/// The running total that all the copies of a budget share. One thread at a time draws on it.
#[derive(Debug)]
struct Meter {
    limits: Limits,
    timeout_at: Deadline,
    total: AtomicU64,
    by_activity: [AtomicU64; Activity::ALL.len()],
    activity: AtomicUsize,
    was_cut_short: AtomicBool,
    fault: OnceLock<Fault>,
}

#[derive(Clone, Debug)]
pub struct Budget {
    meter: Arc<Meter>,
    /// In units of [`price::SOLVER_UNIT`]. `None` is no limit.
    quota: Option<u64>,
    ticks: u32,
}

/// With no limit at all.
impl Default for Budget {
    fn default() -> Self {
        Self::start(&Limits::default().lifted(), Activity::Search)
    }
}

impl Budget {
    /// Starts the clock, if there is a timeout.
    pub fn start(limits: &Limits, activity: Activity) -> Budget {
        let meter = Meter {
            limits: limits.clone(),
            timeout_at: Deadline::after(limits.timeout),
            total: AtomicU64::new(0),
            by_activity: Default::default(),
            activity: AtomicUsize::new(activity as usize),
            was_cut_short: AtomicBool::new(false),
            fault: OnceLock::new(),
        };
        Budget { meter: Arc::new(meter), quota: None, ticks: 0 }
    }

    /// What has been spent, by this budget and its copies.
    pub fn cost(&self) -> Cost {
        let steps = self.meter.by_activity.each_ref().map(|steps| steps.load(Relaxed));
        Cost { steps, was_cut_short: self.meter.was_cut_short.load(Relaxed) }
    }

    /// Books the work under another activity.
    pub fn doing<T>(&self, activity: Activity, work: impl FnOnce() -> T) -> T {
        let outer = self.meter.activity.swap(activity as usize, Relaxed);
        let result = work();
        self.meter.activity.store(outer, Relaxed);
        result
    }

    /// Records a bug. Every later check fails with it, so no caller can take it for a lack of effort.
    pub fn report(&self, fault: Fault) -> Stop {
        Stop::Fault(*self.meter.fault.get_or_init(|| fault))
    }

    pub fn limits(&self) -> &Limits {
        &self.meter.limits
    }

    pub fn fault(&self) -> Option<Fault> {
        self.meter.fault.get().copied()
    }

    /// A copy with a quota of its own, which is not taken from this one's.
    pub fn with_quota(&self, quota: u64) -> Budget {
        Budget { quota: Some(quota), ..self.clone() }
    }

    /// Does work with no more than this much of the quota.
    pub fn at_most<T>(&mut self, quota: u64, work: impl FnOnce(&mut Budget) -> T) -> T {
        let given = quota.min(self.quota_left());
        let mut part = self.with_quota(given);
        let result = work(&mut part);
        self.ticks = part.ticks;
        self.quota = self.quota.map(|left| left - (given - part.quota_left()));
        result
    }

    pub fn quota_left(&self) -> u64 {
        self.quota.unwrap_or(u64::MAX)
    }

    /// Pays for the solver's work, out of both the quota and the check's effort.
    pub fn spend(&mut self, units: u64) -> Result<(), Stop> {
        self.spend_at(units, price::SOLVER_UNIT)
    }

    /// The same for units that have another price in steps.
    pub fn spend_at(&mut self, units: u64, price: u64) -> Result<(), Stop> {
        self.count(units.saturating_mul(price));
        if let Some(left) = &mut self.quota {
            let is_enough = *left >= units;
            *left = left.saturating_sub(units);
            if !is_enough {
                return Err(Stop::Quota);
            }
        }
        self.check_room()
    }

    /// Pays for one small step of an inner loop, where a check each time would cost more than the work.
    pub fn tick(&mut self) -> Result<(), Stop> {
        self.ticks = self.ticks.wrapping_add(1);
        if self.ticks.is_multiple_of(TICKS_PER_UNIT) { self.spend(1) } else { Ok(()) }
    }

    /// Adds steps to the check's effort, and leaves it to the next check to notice.
    pub fn count(&self, steps: u64) {
        let Meter { total, by_activity, activity, .. } = &*self.meter;
        for counter in [total, &by_activity[activity.load(Relaxed)]] {
            counter.store(counter.load(Relaxed).saturating_add(steps), Relaxed);
        }
    }

    /// Whether the work may go on, memory aside.
    pub fn check(&self) -> Result<(), Stop> {
        self.count(price::CHECK);
        let Meter { limits, timeout_at, total, was_cut_short, .. } = &*self.meter;
        if let Some(fault) = self.fault() {
            return Err(Stop::Fault(fault));
        }
        limits.check_run()?;
        let stop = match limits.effort {
            Some(effort) if total.load(Relaxed) > effort => Stop::Effort,
            _ if timeout_at.has_passed() => Stop::Timeout,
            _ => return Ok(()),
        };
        was_cut_short.store(true, Relaxed);
        Err(stop)
    }

    /// Also stops when the whole process is short of memory.
    pub fn check_room(&self) -> Result<(), Stop> {
        self.check().and_then(|()| if memory::is_short() { Err(Stop::Memory) } else { Ok(()) })
    }

    /// For a search that keeps this many bytes of states.
    pub fn check_holding(&self, bytes: usize) -> Result<(), Stop> {
        match bytes {
            _ if bytes > self.meter.limits.memory => Err(Stop::Memory),
            ..NEGLIGIBLE_BYTES => self.check(),
            _ => self.check_room(),
        }
    }
}
