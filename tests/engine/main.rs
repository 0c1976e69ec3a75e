//! The engine for BAUML models: Datalog, the solver, the translation and the proofs.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail as the test does")]

mod brute_force;
mod classes;
mod deep;
mod lemmas;
mod limits;
mod proofs;
mod scale;
mod schemas;
mod slices;
mod states;
mod support;
mod witnesses;
