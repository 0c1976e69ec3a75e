//! What verifying a BAUML model says about each of its checks.

use bauml_lang::model::Check;

use crate::interpret::Run;
pub use crate::translate::Reason;
pub use crate::verify::induction::{Method, OpenStep, Proof};

#[derive(Clone, Debug)]
pub struct Outcome {
    pub check: Check,
    pub verdict: Verdict,
    /// The id of the failed check that this one falls with, as a task does with the dead state that it needs.
    pub follows_from: Option<String>,
    /// Set when a pass says less than it seems to, as for a vacuous query.
    pub warning: Option<String>,
}

impl Outcome {
    pub(super) fn new(check: &Check, verdict: Verdict) -> Outcome {
        Outcome { check: check.clone(), verdict, follows_from: None, warning: None }
    }
}

#[derive(Clone, Debug)]
pub enum Verdict {
    /// A run that the interpreter has replayed.
    Reachable(Box<Run>),
    Unreachable(Proof),
    Unknown(Doubt),
}

#[derive(Clone, Debug)]
pub struct Doubt {
    /// Why the work stopped, and what it covered.
    pub reason: String,
    /// What the user can do next.
    pub advice: String,
    pub open_step: Option<OpenStep>,
}
