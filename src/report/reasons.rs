//! The words for an unknown check: why it is unknown, and what to try.

use std::time::Duration;

use super::count;
use super::wording::shortened;
use crate::runtime::outcome::UnknownReason;
use crate::runtime::{Fault, Stop};
use crate::verify::{Coverage, Unknown, VacuityCause, Warning};

const REPORT_IT: &str = "this is a bug in bauml; please report it with the model";
const RAISE_TOTAL: &str = "raise --total-timeout";

/// Why a check of data is unknown, and what the user can do next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    /// Why the work stopped, and what it covered.
    pub reason: String,
    /// What to try.
    pub advice: String,
}

/// Why a workflow's check is unknown, as a sentence.
pub fn of_workflow(reason: &UnknownReason) -> String {
    match reason {
        UnknownReason::Stopped(stop) | UnknownReason::Untranslated(stop) => match stop {
            Stop::Fault(fault) => format!("{}; {REPORT_IT}", of_fault(*fault)),
            stop => of_stop(*stop).into(),
        },
        UnknownReason::Exhausted => "no witness and no proof was found".into(),
        UnknownReason::Unmodelled(what) => format!("it depends on {what}, which is not modelled"),
        UnknownReason::NoSuchName { name, workflow } => {
            format!(
                "`{name}` is no action or variable of `{workflow}` or of a call that is flattened into it"
            )
        }
    }
}

fn of_stop(stop: Stop) -> &'static str {
    match stop {
        Stop::Quota => "the search reached its bound",
        Stop::Effort => "its effort is used up; a higher `--effort` may decide it",
        Stop::Timeout => "the time ran out; a longer `--timeout` may decide it",
        Stop::TotalTimeout => "the time for the whole run ran out; a longer `--total-timeout` may decide it",
        Stop::Interrupted => "the check was interrupted",
        Stop::Memory => "there are too many states to keep in memory, perhaps infinitely many",
        Stop::Incomplete => "the solver cannot build or rule out an instance",
        Stop::TokenCount => "a place gets more tokens than can be counted",
        Stop::NotOneSafe => "a place can hold two tokens, which the SAT encoding cannot follow",
        Stop::Cyclic => "there is no deadlock, but the SAT encoding cannot rule out a livelock",
        Stop::Unsettled => "its values keep changing around a loop, and no bound on them was found",
        Stop::RunLength => "the run that would show it is too long to replay",
        Stop::FormulaSize => "the formula's automaton is too large",
        Stop::NetSize => "the net would be too large, with its calls flattened and its alternatives listed",
        Stop::Fault(fault) => of_fault(fault),
    }
}

fn of_fault(fault: Fault) -> &'static str {
    match fault {
        Fault::WitnessAndProof => "internal fault: there is both a proof and a run that breaks it",
        Fault::BrokenLemma => "internal fault: a run breaks a lemma that was proved",
        Fault::RefutedProof => "internal fault: a finished proof has a counterexample",
        Fault::Replay => "internal fault: a run was found, but it does not replay",
        Fault::SolverState => "internal fault: the solver's state is inconsistent",
        Fault::Schema => "internal fault: the solver cannot read the model's translation",
    }
}

/// Why a check of data is unknown.
pub fn of_data(Unknown { reason, coverage, timeout }: &Unknown) -> Explanation {
    let say = |reason: &str, advice: &str| Explanation { reason: reason.into(), advice: advice.into() };
    let (limit, raise) = match timeout.as_ref().map(Duration::as_secs_f64) {
        Some(seconds) if *reason != Stop::Effort.into() => (format!("{seconds} s"), "raise --timeout"),
        _ => ("its effort".into(), "raise --effort"),
    };
    let (opening, advice) = match reason {
        UnknownReason::Stopped(Stop::Fault(fault)) | UnknownReason::Untranslated(Stop::Fault(fault)) => {
            let detail = coverage.rejection.as_ref().filter(|_| *fault == Fault::Replay);
            let detail = detail.map(|why| format!(" ({why})")).unwrap_or_default();
            return say(&format!("{}{detail}", of_fault(*fault)), REPORT_IT);
        }
        UnknownReason::Stopped(Stop::Interrupted) | UnknownReason::Untranslated(Stop::Interrupted) => {
            ("interrupted".into(), Some("run the check again"))
        }
        UnknownReason::Stopped(Stop::TotalTimeout) | UnknownReason::Untranslated(Stop::TotalTimeout) => {
            ("the time for the whole run ran out".into(), Some(RAISE_TOTAL))
        }
        UnknownReason::Untranslated(Stop::Memory) => {
            return say(
                "translating the model outgrew the memory limit",
                "allow more memory, or lower --jobs",
            );
        }
        UnknownReason::Untranslated(_) => {
            return say(&format!("translating the model took more than {limit}"), raise);
        }
        UnknownReason::Unmodelled(_) | UnknownReason::NoSuchName { .. } => {
            return say(&of_workflow(reason), "take it out of the model, or say the same in OCL");
        }
        _ if coverage.outgrew_memory || *reason == Stop::Memory.into() => {
            ("the search outgrew its memory limit".into(), None)
        }
        UnknownReason::Stopped(_) => (format!("no witness and no proof within {limit}"), None),
        UnknownReason::Exhausted => (of_workflow(reason), None),
    };
    let (obstacles, obstacle_advice) = obstacles(coverage);
    // More effort is of no use once every engine has given up.
    let raise = Some(raise).filter(|_| *reason != UnknownReason::Exhausted);
    let advice = advice.or(obstacle_advice).map_or_else(|| hint(coverage, raise), String::from);
    let parts: Vec<String> = [opening].into_iter().chain(covered(coverage)).chain(obstacles).collect();
    Explanation { reason: parts.join("; "), advice }
}

fn covered(coverage: &Coverage) -> Option<String> {
    let loops = coverage.loop_bound.map(|bound| format!(", with loops that repeat up to {bound} times"));
    Some(match coverage.least_events.checked_sub(1)? {
        0 => "no initial state reaches it".into(),
        events => {
            format!("no run of up to {} reaches it{}", count(events, "event"), loops.unwrap_or_default())
        }
    })
}

/// What stood in the way of the engines, and how to remove the last of those.
fn obstacles(coverage: &Coverage) -> (Vec<String>, Option<&'static str>) {
    let gap = coverage.gap.iter().map(|gap| (gap.what.clone(), gap.advice));
    let rejection = coverage.rejection.iter().map(|why| match coverage.approximated.join(", ") {
        none if none.is_empty() => {
            (format!("the solver found a run that the interpreter rejects ({why})"), REPORT_IT)
        }
        some => (
            format!("the solver only approximates {some}, and its candidates fail replay ({why})"),
            "say the same with operations that are reasoned about exactly",
        ),
    });
    let products = coverage.met_products.then_some((
        "the proof needs a product of two unknowns, which the solver only approximates".to_string(),
        "state what the product equals in an `always` query, which then serves as a lemma",
    ));
    let (obstacles, mut advice): (Vec<_>, Vec<_>) = products.into_iter().chain(gap).chain(rejection).unzip();
    (obstacles, advice.pop())
}

fn hint(coverage: &Coverage, raise: Option<&str>) -> String {
    let lemma = "in an `always` query, which then serves as a lemma";
    if coverage.counterexample.is_some() {
        let or_raise = raise.map(|raise| format!("; or {raise}")).unwrap_or_default();
        format!("if no run reaches the state shown, say why {lemma}{or_raise}")
    } else {
        let raise_or = raise.map(|raise| format!("{raise}, or ")).unwrap_or_default();
        format!("{raise_or}state an invariant that you expect {lemma}")
    }
}

/// A check's warning, as a sentence.
pub fn of_warning(warning: &Warning) -> String {
    match warning {
        Warning::Vacuous(vacuity) => of_vacuity(&vacuity.cause),
        Warning::Supply(classes) => {
            format!("the plan counts on a new {} being supplied", classes.join(" and a new "))
        }
        Warning::LoopMayShorten { iterations } => {
            format!("a shorter run may exist, in which a loop repeats more than {iterations} times")
        }
        Warning::MayNotBeShortest { least_events: 0 | 1 } => "a shorter run may exist".into(),
        Warning::MayNotBeShortest { least_events } => {
            format!("a shorter run may exist, though none with fewer than {least_events} events")
        }
    }
}

fn of_vacuity(cause: &VacuityCause) -> String {
    let because = |why: &str| format!("this query holds only because {why}");
    match cause {
        VacuityCause::NoRun => because("the model has no initial state"),
        VacuityCause::Variables => because("there are never objects of the types of its variables"),
        VacuityCause::Event => because("its event never occurs, whatever the `where` says"),
        VacuityCause::Step(1) => because("its first step is unreachable"),
        VacuityCause::Step(number) => {
            because(&format!("its step {number} can never match, whatever comes before"))
        }
        VacuityCause::Beginning(steps) => {
            because(&format!("its first {steps} steps never match, whatever comes after"))
        }
        VacuityCause::Alternative => {
            "one of the events that this query lists never occurs, so nothing was shown of it".into()
        }
        VacuityCause::Antecedent(text) => {
            format!("`{}` is never true here, so the implication says nothing", shortened(text))
        }
        VacuityCause::Range(text) => {
            format!("`{}` is always empty here, so the `forAll` says nothing", shortened(text))
        }
        VacuityCause::Null(text) => {
            format!("`{}` is always null here, so the comparison says nothing", shortened(text))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_is_called_a_bug_and_is_not_blamed_on_a_limit() {
        let reason = UnknownReason::from(Stop::Fault(Fault::WitnessAndProof));
        let (coverage, timeout) = (Coverage::default(), Some(Duration::from_secs(1)));
        let Explanation { reason: why, advice } =
            of_data(&Unknown { reason: reason.clone(), coverage, timeout });
        assert_eq!(why, "internal fault: there is both a proof and a run that breaks it");
        assert_eq!(advice, "this is a bug in bauml; please report it with the model");
        assert_eq!(of_workflow(&reason), format!("{why}; {advice}"));
    }
}
