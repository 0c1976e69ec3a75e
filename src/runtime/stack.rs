//! Recursion whose depth the input decides.

/// Does the work on a stack that grows as needed.
pub fn deep<T>(work: impl FnOnce() -> T) -> T {
    with_room(128 * 1024, 4 * 1024 * 1024, work)
}

/// Moves to a new stack of `size` bytes, unless this one has `room` left.
///
/// WebAssembly stays on the stack that it was linked with, whose overflow is a trap. A stack on the heap has no
/// guard page there, so its overflow would overwrite data unnoticed.
pub fn with_room<T>(room: usize, size: usize, work: impl FnOnce() -> T) -> T {
    if cfg!(target_family = "wasm") { work() } else { stacker::maybe_grow(room, size, work) }
}
