//! Finite satisfiability of timed Datalog. It knows nothing of BAUML.

pub mod cqc;
pub mod datalog;
mod smt;
