//! Runs independent pieces of work side by side, or one after the other where there are no threads.
//!
//! Results come back in the order of the work, so the number of threads never shows in them.

use rayon::prelude::*;

use super::tuning::Tuning;
use super::{memory, stack};

/// The solver and the printers recurse over the user's expressions.
const STACK_SIZE: usize = 32 << 20;
/// The address space that a thread needs for its stack, its allocator's arena and some work.
const THREAD_ROOM: usize = 320 << 20;
const MAX_THREADS: usize = 512;

/// Runs `work` where the verifier can run: on `jobs` threads, or one a core, with deep stacks.
/// With one job it starts no thread.
pub fn on_pool<T: Send>(jobs: Option<usize>, work: impl FnOnce() -> T + Send) -> Result<T, String> {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let wanted = jobs.filter(|&jobs| jobs > 0).unwrap_or_else(cores).min(MAX_THREADS);
    let with_room = || (0..wanted).map_while(|_| memory::reserve(THREAD_ROOM)).collect::<Vec<_>>().len();
    let threads = if wanted > 1 { with_room() } else { 1 };
    if threads <= 1 {
        return Ok(stack::with_room(STACK_SIZE / 2, STACK_SIZE, work));
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build();
    let tuning = Tuning::current();
    Ok(pool.map_err(|error| format!("cannot start the threads: {error}"))?.install(|| tuning.during(work)))
}

/// Does the work for each item, in parallel if this thread belongs to a pool.
pub fn map<T: Send, R: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let items = Vec::from_iter(items);
    if items.len() < 2 || rayon::current_thread_index().is_none() {
        return items.into_iter().map(work).collect();
    }
    let tuning = Tuning::current();
    items.into_par_iter().with_max_len(1).map(|item| tuning.during(|| work(item))).collect()
}

/// As [`map`], and each item is started only after all those before it. That suits work whose results are
/// shown as they come.
pub fn map_in_turn<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let count = items.len();
    let queue = std::sync::Mutex::new(items.into_iter().enumerate());
    let next = || queue.lock().unwrap_or_else(std::sync::PoisonError::into_inner).next();
    let done = map(0..count, |_| next().map(|(position, item)| (position, work(item))));
    let mut done: Vec<_> = done.into_iter().flatten().collect();
    done.sort_by_key(|(position, _)| *position);
    done.into_iter().map(|(_, result)| result).collect()
}
