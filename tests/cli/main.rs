//! The product as its users meet it: the command line, the reports, saved scenarios and the docs.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail as the test does")]

mod adapters;
mod brief;
mod check;
mod conformance;
mod docs;
mod effort;
mod eval;
mod fmt;
mod from;
mod input;
mod layers;
mod meaning;
mod replay;
mod sandbox;
mod short_forms;
mod sizes;
mod snapshots;
mod suite;
mod verdicts;
