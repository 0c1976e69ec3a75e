//! Model-based test generation: few scenarios that catch many of the faults that a system built from a model could have.
//!
//! 1. `targets` lists what to aim at: the model's own checks, each rule and state that must refuse an event, and
//!    the `faults` that one slip in an expression would cause.
//! 2. `explore` searches concrete runs for them, and the `judge` says which a run shows.
//! 3. The verifier gets the `questions` that are left, so a goal without a scenario has a proof or is unknown.
//! 4. `assemble` shrinks the runs, and packs them into scenarios.

mod assemble;
mod case;
mod explore;
mod faults;
mod gherkin;
mod judge;
pub(crate) mod play;
mod questions;
mod targets;
mod titles;

use std::collections::BTreeMap;
use std::rc::Rc;

use bauml_lang::model::{Check, Goal, Halting, Model};
pub use case::{Case, Purpose};
use serde::Serialize;

use self::assemble::Assembler;
use self::explore::{Explorer, Find};
use self::judge::Judge;
use self::play::Stage;
use self::targets::{Aim, Target};
use crate::interpret::{Run, State};
use crate::report::reasons;
use crate::runtime::cost::Activity;
use crate::runtime::tuning::Threshold;
use crate::runtime::{Budget, Limits, ambient};
use crate::saved::{VERSION, follow};
use crate::verify::{Outcome, Verdict};

/// The reason for a goal whose run was found, and then could not be used.
const UNUSABLE: &str = "a run was found, but does not replay as a scenario";

/// The generated checks of finishing get one of this many parts of a check's limits.
const FINISHING_SHARES: usize = 3;

/// Scenarios for a model, with what they cover.
pub struct Suite<'a> {
    /// The model that they are runs of.
    pub model: &'a Model,
    /// The allowed scenarios, then the refused ones, then the flaws.
    pub cases: Vec<Case>,
    /// What they cover, and what they leave out.
    pub coverage: Coverage,
}

/// How many of a model's goals a suite shows, and how many slips it catches.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Coverage {
    /// How many goals there are.
    pub goals: usize,
    /// How many some scenario shows.
    pub covered: usize,
    /// The others.
    pub left_out: Vec<Gap>,
    /// How many faults were planted in the model's expressions, one at a time.
    pub faults: usize,
    /// Those that no scenario catches. Many of them change nothing that the model does.
    pub not_caught: Vec<Survivor>,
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

/// A fault that no scenario catches.
#[derive(Clone, Debug, Serialize)]
pub struct Survivor {
    /// The fault's id.
    pub id: String,
    /// The slip in words.
    pub slip: String,
}

/// What generating a suite needs from whoever runs the checks.
pub(crate) trait Verifier {
    /// Whether the goal or fault with this id is wanted.
    fn takes(&self, id: &str) -> bool;

    /// An outcome for each check, in their order. Each gets the limits of one check, divided by `shares`.
    fn settle(&self, model: &Model, checks: Vec<Check>, shares: usize) -> Vec<Outcome>;
}

impl<'a> Suite<'a> {
    /// `limits` are those of one check.
    pub(crate) fn generate(model: &'a Model, limits: &Limits, verifier: &dyn Verifier) -> Self {
        let stage = Stage::for_search(model);
        let judge = Judge::new(
            &stage,
            targets::list(&stage).into_iter().filter(|target| verifier.takes(&target.id)).collect(),
        );
        let unwanted: Vec<_> = model
            .checks
            .iter()
            .filter(|check| !check.expects_reachable && verifier.takes(&check.id))
            .collect();
        let has_search = judge.targets.iter().any(|target| !target.events.is_empty());
        let mut explorer =
            Explorer::new(&judge, if has_search { starts(model, verifier) } else { Vec::new() });
        let rounds = Threshold::SuiteRounds.get();
        ambient::during(&budget(model, limits, 40), || explorer.search(rounds));

        let unwanted = settle_unwanted(model, verifier, unwanted);
        for outcome in &unwanted {
            if let (Goal::Query(query), Verdict::Reachable(run)) = (outcome.check.goal, &outcome.verdict) {
                judge.note_flaw(query, run);
            }
        }
        // The verifier is first asked briefly. Its runs may lead the search to goals that would have cost it much.
        let mut gaps = BTreeMap::new();
        let witnesses =
            consult(&judge, &mut explorer, verifier, Threshold::SuiteFirstShares.get(), &mut gaps);
        ambient::during(&budget(model, limits, 30), || {
            explorer.shun_flaws();
            witnesses.iter().for_each(|find| explorer.adopt(&find.script));
            explorer.search(rounds / 2);
        });
        consult(&judge, &mut explorer, verifier, 1, &mut gaps);

        let mut assembler = Assembler::new(&judge, &explorer.finds, budget(model, limits, 100));
        let mut suite = Suite { model, cases: assembler.cases(), coverage: Coverage::default() };
        suite.cases.sort_by_key(|case| (case.purpose == Purpose::Refused, case.run.events.len()));
        for (position, target) in judge.targets.iter().enumerate() {
            suite.coverage.add(model, target, assembler.is_covered[position], gaps.remove(&position));
        }
        unwanted.iter().for_each(|outcome| suite.add_flaw(outcome));
        suite.number_namesakes();
        suite
    }

    /// A check that should be unreachable needs no scenario once it is proved. Until then it may hide a flaw.
    fn add_flaw(&mut self, Outcome { check, verdict, .. }: &Outcome) {
        let reason = match verdict {
            Verdict::Unreachable(_) => return,
            Verdict::Unknown(unknown) => reasons::of_data(unknown).reason,
            Verdict::Reachable(run) => {
                let last =
                    run.event_ids().last().map_or("The initial state", |event| &self.model[event].name);
                let (name, covers) = (format!("{last} breaks {}", check.id), vec![check.id.clone()]);
                let case = Case { name, purpose: Purpose::Flaw, covers, ..Case::of_run(Run::clone(run)) };
                if follow(self.model, &case.saved(self.model)).is_ok() {
                    return self.cases.push(case);
                }
                UNUSABLE.into()
            }
        };
        self.coverage.goals += 1;
        self.coverage.left_out.push(Gap { id: check.id.clone(), impossible: false, reason });
    }

    /// Test runners tell scenarios apart by their titles.
    fn number_namesakes(&mut self) {
        let mut counts = BTreeMap::<String, usize>::new();
        for case in &mut self.cases {
            let count = counts.entry(case.name.clone()).or_default();
            *count += 1;
            if *count > 1 {
                case.name += &format!(" ({count})");
            }
        }
    }

    /// The suite as `bauml replay` reads it.
    pub fn to_json(&self) -> String {
        let whole = serde_json::json!({
            "version": VERSION,
            "model": self.model.name,
            "coverage": self.coverage,
            "scenarios": self.cases.iter().map(|case| case.saved(self.model)).collect::<Vec<_>>(),
        });
        format!("{whole:#}\n")
    }
}

impl Coverage {
    fn add(&mut self, model: &Model, target: &Target, is_covered: bool, gap: Option<Gap>) {
        let id = target.id.clone();
        if let Aim::Fault(fault, _) = &target.aim {
            self.faults += 1;
            self.not_caught.extend((!is_covered).then(|| Survivor { id, slip: fault.describe(model) }));
        } else if target.aim.is_goal() {
            self.goals += 1;
            self.covered += usize::from(is_covered);
            let unusable = || Gap { id, impossible: false, reason: UNUSABLE.into() };
            self.left_out.extend((!is_covered).then(|| gap.unwrap_or_else(unusable)));
        }
    }
}

/// The outcomes of the checks that no run should reach. Each model has many generated checks of finishing, which
/// are dear to prove. They share a part of one check's limits, and only a stuck run that is found within that counts.
fn settle_unwanted(model: &Model, verifier: &dyn Verifier, checks: Vec<&Check>) -> Vec<Outcome> {
    let is_generated =
        |check: &Check| matches!(check.goal, Goal::Halts(how) if !matches!(how, Halting::Query(_)));
    let (generated, written): (Vec<_>, Vec<_>) = checks.into_iter().cloned().partition(is_generated);
    let shares = FINISHING_SHARES * generated.len().max(1);
    let stuck = verifier.settle(model, generated, shares).into_iter();
    let stuck = stuck.filter(|outcome| matches!(outcome.verdict, Verdict::Reachable(_)));
    verifier.settle(model, written, 1).into_iter().chain(stuck).collect()
}

/// Asks the verifier about each goal that has neither a run nor a proof, and gives the runs that it finds.
fn consult(
    judge: &Judge,
    explorer: &mut Explorer,
    verifier: &dyn Verifier,
    shares: usize,
    gaps: &mut BTreeMap<usize, Gap>,
) -> Vec<Rc<Find>> {
    let is_left = |(position, target): &(usize, &Target)| {
        target.aim.is_goal()
            && explorer.finds[*position].is_none()
            && !gaps.get(position).is_some_and(|gap| gap.impossible)
    };
    let left: Vec<_> = judge.targets.iter().enumerate().filter(is_left).collect();
    let mut witnesses = Vec::new();
    for (position, answer) in questions::ask(judge.stage, verifier, &left, shares) {
        match answer.map(Rc::new) {
            Ok(find) => {
                gaps.remove(&position);
                explorer.close(position, Some(find.clone()));
                witnesses.push(find);
            }
            Err(gap) => {
                if gap.impossible {
                    explorer.give_up(position);
                }
                gaps.insert(position, gap);
            }
        }
    }
    witnesses
}

/// Valid starting states, among which each class that may start with instances has one.
fn starts(model: &Model, verifier: &dyn Verifier) -> Vec<State> {
    let is_about_start = |check: &&Check| match check.goal {
        Goal::Consistent => true,
        Goal::LiveClass(class) => !model[class].starts_empty,
        _ => false,
    };
    let checks = model.checks.iter().filter(is_about_start).cloned().collect();
    let outcomes = verifier.settle(model, checks, Threshold::SuiteFirstShares.get()).into_iter();
    outcomes
        .filter_map(
            |outcome| if let Verdict::Reachable(run) = outcome.verdict { Some(run.initial) } else { None },
        )
        .collect()
}

/// So many per cent of one check's limits. A model with many events gets more effort, but no more time.
fn budget(model: &Model, limits: &Limits, percent: u32) -> Budget {
    let size = (model.events.len() as f64 / Threshold::SuiteEvents.get() as f64).max(1.0);
    let share = f64::from(percent) / 100.0;
    let effort = limits.effort.map(|effort| (effort as f64 * size * share) as u64);
    let timeout = limits.timeout.map(|timeout| timeout.mul_f64(share.min(0.5)));
    Budget::start(&Limits { effort, timeout, ..limits.clone() }, Activity::Search)
}
