//! A verdict on an imported diagram stands only if no part that the model lacks could change it.

use bauml_lang::model::{Model, Spoils, Unmodelled};

use super::{Outcome, Unknown, Verdict};
use crate::interpret::Run;
use crate::runtime::outcome::UnknownReason;

/// Makes the outcome unknown if something that is not modelled could change its verdict.
pub fn qualify(model: &Model, outcome: &mut Outcome) {
    if let Some(element) = model.unmodelled.iter().find(|element| spoils(element, &outcome.verdict)) {
        outcome.verdict = Unknown::because(UnknownReason::Unmodelled(element.what.clone()));
        outcome.warning = None;
    }
}

fn spoils(element: &Unmodelled, verdict: &Verdict) -> bool {
    match verdict {
        Verdict::Reachable(run) => element.spoils != Spoils::Proofs && touches(run, element),
        Verdict::Unreachable(_) => element.spoils != Spoils::Witnesses,
        Verdict::Unknown(_) => false,
    }
}

/// Whether some state of the run has an object that the element is about.
fn touches(run: &Run, element: &Unmodelled) -> bool {
    let later = run.events.iter().map(|step| &step.state).chain(run.attempt.iter().map(|last| &last.state));
    let mut states = std::iter::once(&run.initial).chain(later);
    element.class.is_none_or(|class| states.any(|state| state.members(class).next().is_some()))
}
