//! Whether the process can still grow, so that a search stops before the system stops it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

const BETWEEN_READINGS: Duration = Duration::from_millis(15);

static LAST_READING: LazyLock<Mutex<(Instant, Option<System>)>> =
    LazyLock::new(|| Mutex::new((Instant::now(), None)));
static IS_SHORT: AtomicBool = AtomicBool::new(false);

/// Cheap enough to ask wherever the clock is read.
pub fn is_short() -> bool {
    // A shortage is read again at once, since whoever was told of it may have let go of much.
    if let Ok(mut last) = LAST_READING.try_lock()
        && (last.0.elapsed() >= BETWEEN_READINGS || IS_SHORT.load(Relaxed))
    {
        IS_SHORT.store(has_room(last.1.get_or_insert_with(System::new)) == Some(false), Relaxed);
        last.0 = Instant::now();
    }
    IS_SHORT.load(Relaxed)
}

/// There must be room for half as much again, since a table that grows is briefly there twice.
fn has_room(system: &mut System) -> Option<bool> {
    let own = [sysinfo::get_current_pid().ok()?];
    let only_memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&own), false, only_memory);
    let needed = system.process(own[0])?.memory() / 2;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    if system.total_memory() == 0 {
        return None;
    }
    let in_container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let is_granted = reserve(usize::try_from(needed).ok()?).is_some();
    Some(is_granted && needed <= system.available_memory() && in_container.is_none_or(|room| needed <= room))
}

/// Holds address space until it is dropped. A cap on it shows only by asking, and untouched pages cost nothing.
pub fn reserve(bytes: usize) -> Option<Vec<u8>> {
    let mut trial = Vec::new();
    trial.try_reserve_exact(bytes).ok()?;
    Some(std::hint::black_box(trial))
}
