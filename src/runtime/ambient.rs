//! The budget of the present thread.
//!
//! The solvers are handed their [`Budget`]. The translation and the interpreter are called from too many
//! places for that, so they draw on the one that [`during`] has set. With none set, they have no limit.

use std::cell::{Cell, RefCell};

use super::cost::Activity;
use super::{Budget, Limits, Stop};

/// How many steps [`charge`] gathers before it checks the budget.
const BETWEEN_CHECKS: u64 = 150_000;

thread_local! {
    /// With the first stop that it gave. A shortage of memory may pass, but work that it cut short stays so.
    static CURRENT: RefCell<Option<(Budget, Result<(), Stop>)>> = const { RefCell::new(None) };
    /// Steps that the budget has not been told of.
    static GATHERED: Cell<u64> = const { Cell::new(0) };
}

/// Makes this the thread's budget while the work lasts. The work must not wait for other threads, since
/// this one would take up their jobs meanwhile.
pub fn during<T>(budget: &Budget, work: impl FnOnce() -> T) -> T {
    let (outer, outer_steps) = (CURRENT.replace(Some((budget.clone(), Ok(())))), GATHERED.take());
    let result = work();
    budget.count(GATHERED.replace(outer_steps));
    CURRENT.set(outer);
    result
}

/// Does the work with no more than this many steps, which the thread's budget then pays.
pub fn at_most<T>(steps: u64, work: impl FnOnce() -> T) -> T {
    let budget = Budget::start(&Limits { effort: Some(steps), ..Limits::default() }, Activity::Search);
    let result = during(&budget, work);
    count(budget.cost().total());
    result
}

/// Books the work under another activity.
pub fn doing<T>(activity: Activity, work: impl FnOnce() -> T) -> T {
    let Some((budget, _)) = CURRENT.with_borrow(Clone::clone) else { return work() };
    budget.count(GATHERED.take());
    budget.doing(activity, || {
        let result = work();
        budget.count(GATHERED.take());
        result
    })
}

/// Whether the work may go on. Once this fails it always does.
pub fn check() -> Result<(), Stop> {
    let steps = GATHERED.take();
    CURRENT.with_borrow_mut(|current| {
        let Some((budget, state)) = current else { return Ok(()) };
        budget.count(steps);
        *state = state.and_then(|()| budget.check_room());
        *state
    })
}

/// Counts steps, and leaves it to the next check to notice.
pub fn count(steps: u64) {
    GATHERED.set(GATHERED.get().saturating_add(steps));
}

/// For inner loops: counts steps, and checks once enough have gathered.
pub fn charge(steps: u64) -> Result<(), Stop> {
    count(steps);
    if GATHERED.get() < BETWEEN_CHECKS { Ok(()) } else { check() }
}
