//! Checks workflows as Petri nets.

mod outcome;

pub use outcome::*;
