//! The `.bauml` language: text goes in, a checked [`model::Model`] comes out.

pub mod date;
pub mod model;
pub mod source;
pub mod workflow;
