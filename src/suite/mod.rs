//! Model-based test generation: a small set of scenarios that covers a model, for testing the system that is
//! built from it.
//!
//! The verifier finds a shortest run to each goal. A run passes other goals on its way, so a greedy set cover
//! keeps few of them. Negative scenarios end in an event that one rule of the model refuses.

mod cover;
mod gherkin;
mod obstacles;

use std::collections::BTreeSet;

use bauml_lang::model::{Check, Goal, Model, Obstacle};
use serde::Serialize;

use crate::interpret::Run;
use crate::report::reasons;
use crate::runtime::{Fault, Stop};
use crate::saved::{SavedRun, VERSION, Writer, follow};
use crate::verify::{self, Outcome, Unknown, Verdict};

/// The name of a scenario lists its events if it has no more than this.
const MOST_NAMED: usize = 5;

/// Scenarios for a model, with what they cover.
pub struct Suite<'a> {
    /// The model that they are runs of.
    pub model: &'a Model,
    /// The allowed scenarios, then the refused ones, then the flaws.
    pub cases: Vec<Case>,
    /// What they cover, and what they leave out.
    pub coverage: Coverage,
}

/// One scenario.
pub struct Case {
    /// Its title.
    pub name: String,
    /// What a system must do with it.
    pub purpose: Purpose,
    /// The ids of the goals that it shows.
    pub covers: Vec<String>,
    /// The events, with the states between them.
    pub run: Run,
}

/// What a scenario tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The run must be possible.
    Allowed,
    /// Its last event must be refused.
    Refused,
    /// The model allows the run, though a query says that it should not.
    Flaw,
}

/// How many of a model's goals a suite shows.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Coverage {
    /// How many there are.
    pub goals: usize,
    /// How many some scenario shows.
    pub covered: usize,
    /// The others.
    pub left_out: Vec<Gap>,
}

/// A goal that no scenario shows.
#[derive(Clone, Debug, Serialize)]
pub struct Gap {
    /// The goal's id.
    pub id: String,
    /// Whether it is proved that there is no such scenario.
    pub impossible: bool,
    /// Why there is no scenario, as a sentence.
    pub reason: String,
}

impl<'a> Suite<'a> {
    /// `settle` gives the outcomes of those of the checks that are wanted.
    pub fn generate(model: &'a Model, settle: &dyn Fn(Vec<Check>) -> Vec<Outcome>) -> Self {
        let settle =
            |checks| settle(checks).into_iter().map(|outcome| replayable(model, outcome)).collect::<Vec<_>>();
        // `applicable:` needs no scenario, because the one for `executable:` shows it too.
        let is_wanted = |check: &&Check| !matches!(check.goal, Goal::Applicable(..));
        let outcomes = settle(model.checks.iter().filter(is_wanted).cloned().collect());
        let (wanted, unwanted): (Vec<_>, Vec<_>) =
            outcomes.into_iter().partition(|outcome| outcome.check.expects_reachable);
        let refusals = obstacles::settle(model, &settle);

        let mut cases = cover::cases(model, &wanted);
        cases.extend(refusals.iter().filter_map(|outcome| Case::of(model, outcome, Purpose::Refused)));
        cases.extend(unwanted.iter().filter_map(|outcome| Case::of(model, outcome, Purpose::Flaw)));

        let covered: BTreeSet<_> = cases.iter().flat_map(|case| &case.covers).collect();
        // A query that should be unreachable needs no scenario once it is proved. Until then it may hide a flaw.
        let undecided = unwanted.iter().filter(|outcome| matches!(outcome.verdict, Verdict::Unknown(_)));
        let goals: Vec<_> = wanted.iter().chain(&refusals).chain(undecided).collect();
        let missed = goals.iter().filter(|outcome| !covered.contains(&outcome.check.id));
        let (left_out, goals): (Vec<_>, _) =
            (missed.map(|outcome| Gap::of(model, outcome)).collect(), goals.len());
        Self { model, cases, coverage: Coverage { goals, covered: goals - left_out.len(), left_out } }
    }

    /// The suite as `bauml replay` reads it.
    pub fn to_json(&self) -> String {
        let scenarios = self.cases.iter().map(|case| SavedRun {
            name: Some(case.name.clone()),
            covers: case.covers.clone(),
            flaw: case.purpose == Purpose::Flaw,
            ..Writer::run(self.model, &case.run)
        });
        let whole = serde_json::json!({
            "version": VERSION,
            "model": self.model.name,
            "coverage": self.coverage,
            "scenarios": scenarios.collect::<Vec<_>>(),
        });
        format!("{whole:#}\n")
    }
}

impl Case {
    /// The witness of the outcome, if it has one.
    fn of(model: &Model, outcome: &Outcome, purpose: Purpose) -> Option<Self> {
        let (id, Verdict::Reachable(run)) = (&outcome.check.id, &outcome.verdict) else { return None };
        let events: Vec<_> = run.event_ids().map(|event| model[event].name.as_str()).collect();
        let last = events.last().unwrap_or(&"The initial state");
        let name = match purpose {
            Purpose::Allowed if (2..=MOST_NAMED).contains(&events.len()) => {
                format!("{} ({id})", events.join(", "))
            }
            Purpose::Allowed if events.len() > MOST_NAMED => {
                format!("{} events up to {last} ({id})", events.len())
            }
            Purpose::Allowed => format!("{last} ({id})"),
            Purpose::Refused => {
                format!("{last} is refused by {}", id.strip_prefix(obstacles::PREFIX).unwrap_or(id))
            }
            Purpose::Flaw => format!("{last} breaks {id}"),
        };
        Some(Self { name, purpose, covers: vec![id.clone()], run: Run::clone(run) })
    }
}

impl Gap {
    fn of(model: &Model, outcome: &Outcome) -> Self {
        let (impossible, reason) = match (&outcome.verdict, outcome.check.goal) {
            (Verdict::Unknown(unknown), _) => (false, reasons::of_data(unknown).reason),
            (_, Goal::Refused(_, Obstacle::Precondition(..))) => {
                (true, "it is never the only precondition that fails".into())
            }
            (_, Goal::Refused(..)) => (true, "no event is ever refused for this rule".into()),
            _ => (true, crate::report::Entry::Data(model, outcome).message()),
        };
        Self { id: outcome.check.id.clone(), impossible, reason }
    }
}

/// A witness is of use only if its saved form replays.
fn replayable(model: &Model, outcome: Outcome) -> Outcome {
    let Verdict::Reachable(run) = &outcome.verdict else { return outcome };
    let Err(difference) = follow(model, &Writer::run(model, run)) else { return outcome };
    let coverage = verify::Coverage {
        rejection: Some(format!("once saved: {}", difference.message)),
        ..Default::default()
    };
    let unknown = Unknown { reason: Stop::Fault(Fault::Replay).into(), coverage, timeout: None };
    Outcome { verdict: Verdict::Unknown(Box::new(unknown)), ..outcome }
}
