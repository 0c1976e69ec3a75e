//! Conformance testing: runs scenarios and random events against a real system, with the model as the oracle.
//!
//! The system sits behind an adapter that speaks the `protocol`. The `oracle` judges each answer, by listing the
//! `ways` that the event can go and holding each against the state that the system shows (`compare`). A run that
//! fails is shrunk by delta debugging, on the system itself.

mod compare;
mod oracle;
mod protocol;
mod report;
mod session;
mod tables;
mod ways;

use std::collections::BTreeSet;

use bauml_lang::model::{EventId, Model, Slot};
pub use compare::Difference;
pub use oracle::Mismatch;

use self::session::{Run, Session};
use crate::interpret::State;
use crate::suite::Case;
use crate::suite::play::{Dice, Script, Stage, StartingData};

/// The system under test, behind its adapter.
pub trait System {
    /// Gives the line that answers a line of JSON. The error is a sentence on why there is none.
    fn ask(&mut self, request: &str) -> Result<String, String>;
}

/// The random runs that follow the scenarios.
#[derive(Clone, Copy, Debug)]
pub struct RandomRuns {
    /// How many there are.
    pub count: usize,
    /// The events in each.
    pub length: usize,
    /// The same seed gives the same runs.
    pub seed: u64,
}

/// What became of a test of a system.
pub struct Report<'m> {
    /// The model that the system was held to.
    pub model: &'m Model,
    /// Each scenario, and then each random run, as far as they were run.
    pub tests: Vec<Test>,
    /// How many of the tests are scenarios.
    pub scenarios: usize,
    /// The seed of the random runs.
    pub seed: u64,
    /// The different ways in which tests went wrong, each shrunk.
    pub mismatches: Vec<Mismatch>,
    /// Set if the adapter ended the test early.
    pub breakdown: Option<Breakdown>,
    /// The events that were sent, without those for shrinking.
    pub events: usize,
    /// The events that should have committed at some point, and that the system never committed.
    pub never_committed: BTreeSet<EventId>,
    seen: BTreeSet<Slot>,
}

/// One scenario or random run.
pub struct Test {
    /// Its title.
    pub name: String,
    /// The position among [`Report::mismatches`] of how it went wrong, if it did.
    pub mismatch: Option<usize>,
    /// Whether the system made another choice than the scenario, so that it may not have met all its goals.
    pub went_elsewhere: bool,
}

/// An adapter that gave no answer, or one that could not be read.
#[derive(Clone, Debug)]
pub struct Breakdown {
    /// What went wrong, as a sentence.
    pub problem: String,
    /// The line that it was asked.
    pub request: String,
    /// The run up to and with that request.
    pub case: Case,
}

/// Runs the scenarios and then the random runs. Those start from data that is grown from the scenarios' own.
pub fn test<'m>(model: &'m Model, cases: &[Case], random: RandomRuns, system: &mut dyn System) -> Report<'m> {
    let mut report = Report {
        model,
        tests: Vec::new(),
        scenarios: cases.len(),
        seed: random.seed,
        mismatches: Vec::new(),
        breakdown: None,
        events: 0,
        never_committed: BTreeSet::new(),
        seen: BTreeSet::new(),
    };
    let stage = Stage::new(model);
    let mut tester =
        Tester { session: Session::new(&stage, system), report: &mut report, symptoms: Vec::new() };
    let breakdown = tester.all(&stage, cases, random).err();
    let Session { seen, expected, committed, .. } = tester.session;
    let is_clean = breakdown.is_none() && report.mismatches.is_empty();
    let never_committed = if is_clean { &expected - &committed } else { BTreeSet::new() };
    Report { breakdown: breakdown.map(|breakdown| *breakdown), seen, never_committed, ..report }
}

/// What tells one way of going wrong from another: the event, the first column that differs, and whether that is
/// certain.
type Symptom = (Option<EventId>, Option<String>, bool);

fn symptom(mismatch: &Mismatch) -> Symptom {
    let event = mismatch.case.steps().last().map(|step| step.map_or_else(|one| one.event, |one| one.event));
    (event, mismatch.differences.first().map(|first| first.column.clone()), mismatch.doubt.is_none())
}

struct Tester<'a, 'm> {
    session: Session<'a>,
    report: &'a mut Report<'m>,
    /// Each symptom so far, with the position of the mismatch that it was shrunk to.
    symptoms: Vec<(Symptom, usize)>,
}

impl Tester<'_, '_> {
    fn all(&mut self, stage: &Stage, cases: &[Case], random: RandomRuns) -> Result<(), Box<Breakdown>> {
        for case in cases {
            let run = self.session.follow(&case.name, &case.script())?;
            self.record(&case.name, run)?;
        }
        let starts: Vec<State> = cases.iter().map(|case| case.run.initial.clone()).collect();
        let (data, mut dice) = (StartingData::new(stage, starts), Dice::new(stage, random.seed));
        for number in 1..=random.count {
            let Some(initial) = data.grow(&mut dice) else { break };
            let name = format!("random run {number}");
            let mut calls_left = random.length;
            let run = self.session.run(&name, &initial, |state| {
                calls_left = calls_left.checked_sub(1)?;
                dice.next_call(state)
            })?;
            self.record(&name, run)?;
        }
        Ok(())
    }

    fn record(&mut self, name: &str, run: Run) -> Result<(), Box<Breakdown>> {
        self.report.events += run.script.calls.len();
        let mut test = Test { name: name.into(), mismatch: None, went_elsewhere: run.went_elsewhere };
        let mut outcome = Ok(());
        if let Some(mut mismatch) = run.mismatch {
            let first = symptom(&mismatch);
            if self.known(&first).is_none() {
                // What was found stands, even if the adapter breaks down while it is shrunk.
                outcome = self.shrink(name, run.script, &mut mismatch);
            }
            let last = symptom(&mismatch);
            let position = self.known(&last).unwrap_or_else(|| {
                self.report
                    .mismatches
                    .push(Mismatch { case: Case { name: name.into(), ..mismatch.case }, ..*mismatch });
                self.report.mismatches.len() - 1
            });
            self.symptoms.extend([(first, position), (last, position)]);
            test.mismatch = Some(position);
        }
        self.report.tests.push(test);
        outcome
    }

    fn known(&self, symptom: &Symptom) -> Option<usize> {
        self.symptoms.iter().find(|(known, _)| known == symptom).map(|&(_, position)| position)
    }

    /// Drops events and starting objects for as long as the system still goes wrong.
    fn shrink(
        &mut self,
        name: &str,
        mut script: Script,
        mismatch: &mut Mismatch,
    ) -> Result<(), Box<Breakdown>> {
        let stage = self.session.stage;
        let mut still_fails = |candidate: Script| {
            let run = self.session.follow(name, &candidate)?;
            let Some(found) = run.mismatch.filter(|found| found.doubt.is_none() || mismatch.doubt.is_some())
            else {
                return Ok(None);
            };
            *mismatch = *found;
            Ok::<_, Box<Breakdown>>(Some(run.script))
        };
        loop {
            script.drop_calls(&mut still_fails)?;
            let objects = script.initial.objects().len();
            script.drop_objects(stage, &mut still_fails)?;
            if script.initial.objects().len() == objects {
                return Ok(());
            }
        }
    }
}
