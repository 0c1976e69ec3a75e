//! Settles the checks of a BAUML model.

mod outcome;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use bauml_lang::model::{Check, Goal, Model};
pub use outcome::*;

#[derive(Clone, Debug)]
pub struct Options {
    /// The time that one check may take.
    pub timeout: Duration,
    /// Once set, the checks that are still open become unknown.
    pub cancel: Arc<AtomicBool>,
}

/// One outcome for each check, in their order.
pub fn verify(
    _model: &Model,
    checks: &[Check],
    _options: &Options,
    on_settled: &(dyn Fn(&Outcome) + Sync),
) -> Vec<Outcome> {
    let doubt =
        Doubt { reason: "no engine is built in".into(), advice: "use a later build".into(), open_step: None };
    let unknown = |check: &Check| Outcome {
        check: check.clone(),
        verdict: Verdict::Unknown(doubt.clone()),
        follows_from: None,
        warning: None,
    };
    checks.iter().map(unknown).inspect(on_settled).collect()
}

/// For each constraint, a check that passes when the rest of the model does not guarantee it.
pub fn redundancy_checks(model: &Model) -> Vec<Check> {
    let check = |id| Check {
        goal: Goal::Violates(id),
        id: format!("redundant:{}", model[id].name),
        expects_reachable: true,
        span: model[id].span,
    };
    model.constraint_ids().map(check).collect()
}
