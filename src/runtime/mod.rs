//! What both engines run on. It is the only place that knows of clocks, files, memory, threads and stacks.
//!
//! Work draws on a [`Budget`], which counts its [`cost`] and ends it with a [`Stop`]. [`tuning`] has the
//! thresholds that steer it, and [`outcome`] the ways in which a check can end.

pub mod ambient;
mod budget;
pub mod clock;
pub mod cost;
pub mod files;
mod id;
#[cfg(target_family = "wasm")]
pub mod interrupt;
pub(crate) mod memory;
pub mod outcome;
pub(crate) mod random;
pub(crate) mod stack;
pub mod threads;
pub mod tuning;

pub use budget::{Budget, DEFAULT_EFFORT, Limits};
pub(crate) use id::id_type;
pub use outcome::{Fault, Stop};
