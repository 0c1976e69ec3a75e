//! Recursion whose depth the input decides.

/// Does the work on a stack that grows as needed.
pub fn deep<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 * 1024, 4 * 1024 * 1024, work)
}
