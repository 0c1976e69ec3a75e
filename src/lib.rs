//! A verifier for business process designs.

pub mod import;
pub mod net;
pub mod scenario;
