//! Settles the checks of whether a process can come to a halt.

pub mod evidence;

use bauml_lang::model::Model;

use super::settle::Request;
use super::{Outcome, Unknown};
use crate::runtime::outcome::UnknownReason;

/// The outcomes of the request's checks at these positions.
pub fn settle(_: &Model, positions: Vec<usize>, request: &Request) -> Vec<(usize, Outcome)> {
    let outcome = |at: usize| Outcome::new(&request.checks[at], Unknown::because(UnknownReason::Exhausted));
    let outcomes = positions.into_iter().map(|at| (at, outcome(at)));
    outcomes.inspect(|(_, outcome)| (request.on_settled)(outcome)).collect()
}
