//! A verifier for business process designs.

pub mod scenario;
