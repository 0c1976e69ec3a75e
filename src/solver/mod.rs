//! Finite satisfiability of Datalog with negation, arithmetic and time. It knows nothing of BAUML.
//!
//! [`datalog`] has the schemas, and [`cqc`] searches for their instances on the SMT solver in `smt`. `sets` has
//! sets of numbers on the same solver, for the values of workflows.

pub mod cqc;
pub mod datalog;
pub(crate) mod sets;
mod smt;
