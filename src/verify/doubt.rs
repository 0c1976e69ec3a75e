//! What to say of a check that was not settled.

use super::search::Search;
use super::{Doubt, OpenStep, Options};
use crate::solver::cqc::Stop;

const FAULT: &str = "this is a fault in bauml; please report it with the model";

/// For a check that was stopped before its search began.
pub fn untranslated(stop: Stop, options: &Options) -> Doubt {
    let (reason, advice) = match stop {
        Stop::Cancelled => ("interrupted".into(), "run the check again"),
        Stop::Memory => {
            ("translating the model outgrew the memory limit".into(), "allow more memory, or lower --jobs")
        }
        _ => (
            format!("translating the model took more than {} s", options.timeout.as_secs_f64()),
            "raise --timeout",
        ),
    };
    Doubt { reason, advice: advice.into(), open_step: None }
}

/// For a witness of a slice that the whole model does not confirm.
pub fn unconfirmed(refusal: &str, was_cut_short: bool) -> Doubt {
    let advice = if was_cut_short { "raise --timeout" } else { FAULT };
    Doubt {
        reason: format!("a run was found, but its replay failed ({refusal})"),
        advice: advice.into(),
        open_step: None,
    }
}

pub fn describe(
    search: &Search,
    goal: usize,
    open_step: Option<OpenStep>,
    options: &Options,
    out_of_time: bool,
) -> Doubt {
    let (coverage, translation) = (&search.coverage[goal], &search.translation);
    let cancelled = options.cancel.load(std::sync::atomic::Ordering::Relaxed);
    let mut parts = vec![match coverage.stop {
        _ if cancelled => "interrupted".into(),
        Some(Stop::Memory) => "the search outgrew its memory limit".into(),
        _ if out_of_time => format!("no witness and no proof within {} s", options.timeout.as_secs_f64()),
        _ => "no witness and no proof was found".to_string(),
    }];
    let within = coverage
        .rounds
        .map(|rounds| format!(", with loops that repeat up to {rounds} times"))
        .unwrap_or_default();
    parts.extend(match search.least_events(goal) {
        0 => None,
        1 => Some("no initial state reaches it".into()),
        events => Some(format!(
            "no run of up to {} event{} reaches it{within}",
            events - 1,
            if events == 2 { "" } else { "s" }
        )),
    });
    let mut advice = match &open_step {
        _ if cancelled => "run the check again",
        Some(_) => {
            "if no run reaches the state shown, say why in an `always` query, which then serves as a lemma; or raise --timeout"
        }
        None => {
            "raise --timeout, or state an invariant that you expect in an `always` query, which then serves as a lemma"
        }
    };
    if let Some(gap) = translation.gap() {
        parts.push(gap.what);
        advice = gap.advice;
    }
    if let Some(rejection) = &coverage.rejection {
        let mut approximated: Vec<&str> =
            translation.approximations().iter().map(|part| part.what.as_str()).collect();
        approximated.sort_unstable();
        approximated.dedup();
        if approximated.is_empty() {
            parts.push(format!("the solver found a run that the interpreter rejects ({})", rejection.0));
            advice = FAULT;
        } else {
            parts.push(format!(
                "the solver only approximates {}, and its candidates fail replay ({})",
                approximated.join(", "),
                rejection.0
            ));
            advice = "say the same with operations that are reasoned about exactly";
        }
    }
    Doubt { reason: parts.join("; "), advice: advice.into(), open_step }
}
