//! Workflows and nets: their semantics, findings, files and exports.

// Helpers outside a `#[test]` may fail the same way as those inside.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod calls;
mod command;
mod conditions;
mod data_nets;
mod enumeration;
mod exports;
mod files;
mod findings;
mod limits;
mod patterns;
mod random;
mod reference;
mod scale;
mod spin;
mod support;
mod websphere;
