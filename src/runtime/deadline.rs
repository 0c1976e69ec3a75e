//! When work must stop: its time is up, the user has interrupted it, or memory is running out.
//!
//! The solver carries a [`Deadline`] in its budget. The translation and the interpreter are called from too
//! many places for that, and obey the one that [`Deadline::during`] has set for their thread.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cutoff {
    #[error("the time ran out")]
    Time,
    #[error("interrupted")]
    Cancelled,
    #[error("the memory ran out")]
    Memory,
}

#[derive(Clone, Debug, Default)]
pub struct Deadline {
    pub at: Option<Instant>,
    pub cancel: Arc<AtomicBool>,
}

/// The work, in values computed, between two readings of the clock.
const BETWEEN_CHECKS: u64 = 2_000;

thread_local! {
    /// The thread's deadline, or what has cut it short. A shortage of memory may pass, but its damage stays.
    static CURRENT: RefCell<Option<Result<Deadline, Cutoff>>> = const { RefCell::new(None) };
    static UNCHECKED: Cell<u64> = const { Cell::new(0) };
}

impl Deadline {
    pub fn check(&self) -> Result<(), Cutoff> {
        self.check_time()
            .and_then(|()| if crate::runtime::memory::is_short() { Err(Cutoff::Memory) } else { Ok(()) })
    }

    /// For work that holds too little memory to matter.
    pub fn check_time(&self) -> Result<(), Cutoff> {
        if self.cancel.load(Ordering::Relaxed) {
            Err(Cutoff::Cancelled)
        } else if self.at.is_some_and(|at| Instant::now() >= at) {
            Err(Cutoff::Time)
        } else {
            Ok(())
        }
    }

    /// The work must stay on this thread.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(Some(Ok(self.clone())));
        let result = work();
        CURRENT.set(outer);
        result
    }
}

/// Checks this thread's deadline, if it has one. Once that fails it always does.
pub fn check() -> Result<(), Cutoff> {
    CURRENT.with_borrow_mut(|current| {
        let Some(current) = current else { return Ok(()) };
        let outcome = current.as_ref().map_err(|&cutoff| cutoff).and_then(Deadline::check);
        outcome.inspect_err(|&cutoff| *current = Err(cutoff))
    })
}

/// For inner loops: checks only after enough work.
pub fn after(work: u64) -> Result<(), Cutoff> {
    let unchecked = UNCHECKED.get().saturating_add(work);
    UNCHECKED.set(if unchecked < BETWEEN_CHECKS { unchecked } else { 0 });
    if unchecked < BETWEEN_CHECKS { Ok(()) } else { check() }
}
