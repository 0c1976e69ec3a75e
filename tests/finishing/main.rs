//! Whether every instance can still finish: on random models against brute force, and on models with known answers.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail as the test does")]

mod generate;
mod graph;
mod known;
mod oracle;
mod random;
