//! The transition relation: what one event does between two times.

pub(super) mod effects;
pub(super) mod events;
pub(super) mod inputs;
pub(super) mod lifecycle;
pub(super) mod loops;
pub(super) mod markings;
