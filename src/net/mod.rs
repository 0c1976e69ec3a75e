//! Checks workflows as Petri nets.
//!
//! `translate` turns a workflow into a [`Subject`]: one net, its calls flattened. `decide` hands each
//! question about it to the reductions, the SAT encoding and the state search, and `explain` replays
//! their runs and words them in the diagram's names. Values are in `conditions`, reads and faults in `data`, and `ltl` and
//! `ctl` queries in `temporal`.

mod check;
mod conditions;
#[doc(hidden)]
mod data;
mod decide;
mod explain;
mod game;
mod graph;
mod narrowing;
mod observers;
mod options;
mod outcome;
mod reduce;
mod sat;
mod search;
mod store;
#[doc(hidden)]
mod subject;
mod temporal;
#[cfg(test)]
mod tests;
#[doc(hidden)]
mod translate;

#[doc(hidden)]
pub use check::{check_subject, check_workflows};
#[doc(hidden)]
pub use data::{Confinement, Hop, Injection, Proposition, Reached, Route, confinement};
pub(crate) use decide::stay_safe;
pub(crate) use observers::{places_in, size_of_step};
pub use options::{Options, Semantics, Soundness, Strategy};
pub use outcome::*;
#[doc(hidden)]
pub use sat::clauses;
#[doc(hidden)]
pub use subject::{Duties, Subject};
#[doc(hidden)]
pub use translate::{Detail, Library, of_event};

pub(crate) use crate::runtime::Budget;
pub use crate::runtime::Stop;
pub use crate::runtime::outcome::Status;
