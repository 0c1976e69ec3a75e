//! The only place that knows of clocks, memory, threads and stacks.

pub mod deadline;
pub mod files;
pub(crate) mod memory;
pub(crate) mod stack;
