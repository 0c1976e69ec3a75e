//! A verifier for business process designs.

pub mod import;
pub mod interpret;
pub mod net;
pub mod scenario;
pub mod verify;
