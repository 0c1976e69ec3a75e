//! Limits on a solver call. Effort is counted, so running out of it is repeatable; time is not.

use crate::runtime::deadline::{Cutoff, Deadline};

/// Why a call ended without an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Effort,
    Time,
    Cancelled,
    /// The ground formula outgrew its limit, or the process has no room left.
    Memory,
    /// The candidate is wrong in a way that no known lemma rules out.
    Stuck,
}

#[derive(Clone, Debug, Default)]
pub struct Budget {
    pub(super) deadline: Deadline,
    /// In conflicts, or work that takes about as long. `None` is no limit.
    effort: Option<u64>,
    ticks: u32,
}

impl From<Cutoff> for Stop {
    fn from(cutoff: Cutoff) -> Stop {
        match cutoff {
            Cutoff::Time => Stop::Time,
            Cutoff::Cancelled => Stop::Cancelled,
            Cutoff::Memory => Stop::Memory,
        }
    }
}

impl From<Deadline> for Budget {
    fn from(deadline: Deadline) -> Budget {
        Budget { deadline, ..Budget::default() }
    }
}

impl Budget {
    /// The same deadline, with this much effort.
    pub fn with_effort(&self, effort: u64) -> Budget {
        Budget { effort: Some(effort), ..self.clone() }
    }

    /// Does work with no more than this much of the effort.
    pub fn at_most<T>(&mut self, effort: u64, work: impl FnOnce(&mut Budget) -> T) -> T {
        let given = effort.min(self.effort_left());
        let mut part = self.with_effort(given);
        let result = work(&mut part);
        self.ticks = part.ticks;
        self.effort = self.effort.map(|left| left - (given - part.effort_left()));
        result
    }

    pub fn effort_left(&self) -> u64 {
        self.effort.unwrap_or(u64::MAX)
    }

    pub fn spend(&mut self, effort: u64) -> Result<(), Stop> {
        if let Some(left) = &mut self.effort {
            let enough = *left >= effort;
            *left = left.saturating_sub(effort);
            if !enough {
                return Err(Stop::Effort);
            }
        }
        self.check()
    }

    /// For inner loops, where reading the clock each time would cost more than the work.
    pub fn tick(&mut self) -> Result<(), Stop> {
        self.ticks = self.ticks.wrapping_add(1);
        if self.ticks.is_multiple_of(200) { self.spend(1) } else { Ok(()) }
    }

    pub fn check(&self) -> Result<(), Stop> {
        Ok(self.deadline.check()?)
    }
}
