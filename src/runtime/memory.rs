//! Whether the process can still grow, so that a search stops before the system stops it.

#[cfg(feature = "memory-guard")]
pub use guard::is_short;

/// Without the guard, only the limits on the size of formulas and tables apply.
#[cfg(not(feature = "memory-guard"))]
pub fn is_short() -> bool {
    false
}

/// Holds address space until it is dropped. A cap on it shows only by asking, and untouched pages cost nothing.
pub fn reserve(bytes: usize) -> Option<Vec<u8>> {
    let mut trial = Vec::new();
    trial.try_reserve_exact(bytes).ok()?;
    Some(std::hint::black_box(trial))
}

#[cfg(feature = "memory-guard")]
mod guard {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    use std::sync::{LazyLock, Mutex};
    use std::time::{Duration, Instant};

    use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

    const BETWEEN_READINGS: Duration = Duration::from_millis(15);
    /// Finding the cgroup takes several files, which is not worth it for so few bytes.
    const SMALL_PROCESS: u64 = 8 << 20;

    static LAST_READING: LazyLock<Mutex<(Instant, Option<System>)>> =
        LazyLock::new(|| Mutex::new((Instant::now(), None)));
    static IS_SHORT: AtomicBool = AtomicBool::new(false);

    /// Cheap enough to ask at each check of a budget.
    pub fn is_short() -> bool {
        // A shortage is read again at once, since whoever was told of it may have let go of much.
        if let Ok(mut last) = LAST_READING.try_lock()
            && (last.0.elapsed() >= BETWEEN_READINGS || IS_SHORT.load(Relaxed))
        {
            last.1 = last.1.take().or_else(|| System::new().ok());
            IS_SHORT.store(last.1.as_mut().and_then(has_room) == Some(false), Relaxed);
            last.0 = Instant::now();
        }
        IS_SHORT.load(Relaxed)
    }

    /// There must be room for half as much again, since a table that grows is briefly there twice.
    fn has_room(system: &mut System) -> Option<bool> {
        let pid = sysinfo::get_current_pid().ok()?;
        let only_memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, only_memory);
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let process = system.process(pid).filter(|_| system.total_memory() > 0)?;
        let needed = process.memory() / 2;
        // The process's own cgroup, since a service or a CI job is often limited below the root one.
        let cgroup = (needed > SMALL_PROCESS).then(|| process.cgroup_limits()).flatten();
        let in_cgroup = cgroup.map(|limits| limits.total_memory.saturating_sub(limits.rss));
        let is_granted = super::reserve(usize::try_from(needed).ok()?).is_some();
        Some(is_granted && needed <= system.available_memory() && in_cgroup.is_none_or(|room| needed <= room))
    }
}
