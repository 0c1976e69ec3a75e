//! Interrupts in WebAssembly, where no signal and no second thread can set the flag that cancels a run.
//!
//! The work itself asks its host now and then whether to stop.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A call to the host costs much more than a check of the budget.
const CHECKS_PER_QUESTION: u32 = 64;

thread_local! {
    static IS_WANTED: Cell<fn() -> bool> = const { Cell::new(|| false) };
    static CHECKS: Cell<u32> = const { Cell::new(0) };
}

/// From now on, a run is cancelled once this function says so.
pub fn ask(is_wanted: fn() -> bool) {
    IS_WANTED.set(is_wanted);
}

pub(super) fn poll(cancel: &AtomicBool) {
    CHECKS.set((CHECKS.get() + 1) % CHECKS_PER_QUESTION);
    if CHECKS.get() == 0 && IS_WANTED.get()() {
        cancel.store(true, Relaxed);
    }
}
