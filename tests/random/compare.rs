//! Holds the verifier's verdicts against brute force, and shrinks a model on which they differ.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bauml::Tuning;
use bauml::interpret::{State, evaluate};
use bauml::report::reasons;
use bauml::runtime::outcome::UnknownReason;
use bauml::runtime::{Limits, Stop};
use bauml::verify::{self, Verdict};
use bauml_lang::model::{Check, Goal, Model};

use crate::enumerate::explore;
use crate::generate::Size;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Agreement {
    Reached,
    /// Both ways: proved, and out of reach of a search that was complete.
    Proved,
    /// Proved, and not reached by a search that was cut short.
    ProvedUnopposed,
    /// The verifier has a witness that lies beyond a search that was cut short.
    ReachedBeyond,
    Unknown,
    /// The verifier missed a witness.
    Missed,
    WrongProof,
    /// A lemma cannot be read back, or a reachable state breaks it.
    WrongLemma,
    NotShortest,
    /// The verifier has a witness, or a shorter one, that a complete search has not.
    NotEnumerated,
    /// The verifier has caught itself in a contradiction.
    InternalFault,
    Panic,
}

impl Agreement {
    pub fn is_fault(self) -> bool {
        self >= Self::WrongProof
    }
}

/// How the verifier is run on one model.
pub struct Trial {
    pub limits: Limits,
    pub tuning: Tuning,
    /// With other settings than the default, a witness may be longer than the shortest if it says so.
    pub is_tuned: bool,
}

pub struct Comparison {
    pub check: String,
    pub agreement: Agreement,
    pub detail: String,
}

pub fn compare(model: &Model, checks: &[Check], size: Size, trial: &Trial) -> Vec<Comparison> {
    // `tests/finishing` has the brute force for these.
    let checks =
        &Vec::from_iter(checks.iter().filter(|check| !matches!(check.goal, Goal::Halts(_))).cloned());
    let space = explore(model);
    let is_complete = space.is_complete && size == Size::Finite;
    let verify = || trial.tuning.during(|| verify::verify(model, checks, &trial.limits, &|_| {}));
    let settle = || bauml::on_pool(Some(1), verify).unwrap();
    let Ok(outcomes) = catch_unwind(AssertUnwindSafe(settle)) else {
        return vec![Comparison { check: String::new(), agreement: Agreement::Panic, detail: String::new() }];
    };
    let judge = |verify::Outcome { check, verdict, warning, .. }| {
        let shortest = space.shortest.get(&check.goal).copied();
        let agreement = match (&verdict, shortest) {
            (Verdict::Reachable(run), Some(length)) if run.length() == length => Agreement::Reached,
            (Verdict::Reachable(run), Some(length)) if run.length() > length => match warning {
                Some(verify::Warning::MayNotBeShortest { least_events })
                    if trial.is_tuned && least_events <= length =>
                {
                    Agreement::Reached
                }
                Some(verify::Warning::LoopMayShorten { .. }) if trial.is_tuned => Agreement::Reached,
                _ => Agreement::NotShortest,
            },
            (Verdict::Reachable(_), _) if is_complete => Agreement::NotEnumerated,
            (Verdict::Reachable(_), _) => Agreement::ReachedBeyond,
            (Verdict::Unreachable(_), Some(_)) => Agreement::WrongProof,
            (Verdict::Unreachable(proof), _)
                if !proof.lemmas.iter().all(|it| holds(model, &space.states, it)) =>
            {
                Agreement::WrongLemma
            }
            (Verdict::Unreachable(_), None) if is_complete => Agreement::Proved,
            (Verdict::Unreachable(_), None) => Agreement::ProvedUnopposed,
            (Verdict::Unknown(why), _) if matches!(why.reason, UnknownReason::Stopped(Stop::Fault(_))) => {
                Agreement::InternalFault
            }
            (Verdict::Unknown(_), Some(_)) => Agreement::Missed,
            (Verdict::Unknown(_), None) => Agreement::Unknown,
        };
        let said = match verdict {
            Verdict::Reachable(run) => format!("a witness of {} events", run.length()),
            Verdict::Unreachable(proof) => format!("a proof by {:?} {:?}", proof.method, proof.lemmas),
            Verdict::Unknown(unknown) => reasons::of_data(&unknown).reason,
        };
        Comparison {
            check: check.id,
            agreement,
            detail: format!("brute force: {shortest:?}; verifier: {said}"),
        }
    };
    outcomes.into_iter().map(judge).collect()
}

/// Whether the lemma's text is true in all the states, unless it begins with the words for some of them.
fn holds(model: &Model, states: &[State], lemma: &str) -> bool {
    let places = ["after ", "right after ", "at the start", "from the start", "once ", "each time "];
    if places.iter().any(|place| lemma.starts_with(place)) {
        return true;
    }
    let mut model = model.clone();
    bauml_lang::expression(&mut model, lemma, 1, &[]).is_ok_and(|read| {
        states.iter().all(|state| evaluate(&model, state, &[], &read.expr).is_ok_and(|value| value.is_true()))
    })
}

/// Removes declarations and lines for as long as the same check shows the same disagreement.
pub fn shrink(text: &str, found: &Comparison, trial: &Trial) -> String {
    let persists = |lines: &[&str]| {
        bauml_lang::load_text(&lines.join("\n")).model.is_some_and(|model| {
            // The other checks may supply lemmas, so the fault may need them.
            let is_same =
                |other: &Comparison| (&other.check, other.agreement) == (&found.check, found.agreement);
            let is_wanted = |check: &&Check| found.agreement.is_fault() || check.id == found.check;
            let checks: Vec<_> = model.checks.iter().filter(is_wanted).cloned().collect();
            compare(&model, &checks, Size::Unbounded, trial).iter().any(is_same)
        })
    };
    let mut lines: Vec<_> = text.lines().collect();
    for _ in 0..2 {
        for start in (1..lines.len()).rev() {
            let rest = lines.get(start + 1..).unwrap_or_default();
            let is_inner = lines.get(start).is_some_and(|line| line.starts_with(' '));
            let inner = rest.iter().take_while(|line| !is_inner && line.starts_with([' ', '}'])).count();
            let shorter = [&lines[..start.min(lines.len())], &rest[inner..]].concat();
            if shorter.len() < lines.len() && persists(&shorter) {
                lines = shorter;
            }
        }
    }
    lines.join("\n") + "\n"
}
