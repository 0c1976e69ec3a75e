//! Finite satisfiability of Datalog with negation, arithmetic and time. It knows nothing of BAUML.
//!
//! [`datalog`] has the schemas, and [`cqc`] searches for their instances on the SMT solver in `smt`.

pub mod cqc;
pub mod datalog;
mod smt;
