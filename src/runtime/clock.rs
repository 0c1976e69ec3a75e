//! The wall clock. It limits work only when the user gives a timeout.

use std::time::Duration;

// The standard library's own, except in a browser, where that one panics.
use web_time::Instant;

/// A moment by which work must end. The default is never.
#[derive(Clone, Copy, Debug, Default)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    pub fn after(timeout: Option<Duration>) -> Deadline {
        Deadline(timeout.and_then(|timeout| Instant::now().checked_add(timeout)))
    }

    pub fn has_passed(self) -> bool {
        self.0.is_some_and(|at| Instant::now() >= at)
    }

    #[must_use]
    pub fn extended(self, more: Duration) -> Deadline {
        Deadline(self.0.and_then(|at| at.checked_add(more)))
    }
}

/// Adds up the time during which anyone is at work. While two work at once, it passes only once.
#[derive(Clone, Debug, Default)]
pub struct Stopwatch {
    total: Duration,
    workers: usize,
    running_since: Option<Instant>,
}

impl Stopwatch {
    pub fn start(&mut self) {
        self.workers += 1;
        self.running_since.get_or_insert_with(Instant::now);
    }

    pub fn stop(&mut self) {
        self.workers -= 1;
        if self.workers == 0 {
            (self.total, self.running_since) = (self.elapsed(), None);
        }
    }

    /// Counts time that was measured elsewhere.
    pub fn add(&mut self, time: Duration) {
        self.total += time;
    }

    pub fn elapsed(&self) -> Duration {
        self.total + self.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}
