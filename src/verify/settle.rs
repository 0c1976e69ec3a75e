//! From the checks of one slice to their outcomes: sets the problem, runs the scheduler, and takes what it
//! found back to the whole model.

use std::borrow::Cow;
use std::cell::RefCell;

use bauml_lang::model::{Check, ConstraintId, Expr, Goal, Matcher, Model};

use super::engine::Constructor;
use super::ledger::Allowance;
use super::problem::{GoalId, Problem, Target};
use super::scheduler::{Client, Conclusion, Scheduler};
use super::slice::Slice;
use super::vacuity::{self, Inquiry};
use super::witness::{Prefixes, Rejection, Replayer, Witness, confirm};
use super::{Coverage, InductionCounterexample, Listener, Outcome, Unknown, Verdict, Warning};
use crate::interpret::scenario::Scenario;
use crate::interpret::{Run, Upkeep};
use crate::runtime::cost::Activity;
use crate::runtime::outcome::UnknownReason;
use crate::runtime::{Fault, Limits, Stop, ambient};

pub struct Request<'a> {
    pub checks: &'a [Check],
    pub limits: &'a Limits,
    pub engines: &'a [Constructor],
    pub certifies: bool,
    pub on_settled: Listener<'a>,
}

/// The goals of the problem are those of the checks, and after them those of the vacuity checks.
struct Settlement<'m> {
    slice: &'m Slice<'m>,
    problem: &'m Problem<'m>,
    /// Replays on the whole model.
    whole: RefCell<Prefixes<'m>>,
    /// The last witness with an event, before and after it was shrunk.
    last_shrunk: RefCell<Option<(Scenario, Witness)>>,
    checks: Vec<&'m Check>,
    request: &'m Request<'m>,
}

/// The outcomes of the checks at these positions. They and the constraint have the ids of the whole model.
pub fn settle(
    slice: &Slice,
    waived: Option<ConstraintId>,
    positions: &[usize],
    request: &Request,
) -> Vec<Outcome> {
    let checks: Vec<&Check> = positions.iter().map(|&at| &request.checks[at]).collect();
    let narrowed: Vec<Check> = checks.iter().map(|&check| slice.narrow(check.clone())).collect();
    let target = |check: &Check| Target {
        goal: check.goal,
        name: check.id.clone(),
        expects_reachable: check.expects_reachable,
        is_shown: true,
    };
    let (mut model, mut targets) =
        (Cow::Borrowed(&*slice.model), Vec::from_iter(narrowed.iter().map(target)));
    let inquiry = |(at, check)| Inquiry::new(&mut model, &mut targets, GoalId(at), check);
    let inquiries: Vec<Inquiry> = narrowed.iter().enumerate().map(inquiry).collect();
    let (whole, waived) = (without(slice.whole, waived), slice.narrow(waived));
    let enforced = without(&model, waived);
    let upkeep = &Upkeep::of(&enforced);
    let problem =
        Problem { model: &model, waived, enforced: &enforced, upkeep, targets, certifies: request.certifies };
    let (whole, last_shrunk) = (RefCell::new(Prefixes::new(&whole)), RefCell::default());
    let first = checks.first().map(|check| &check.id);
    let _span =
        tracing::info_span!("slice", first, checks = checks.len(), events = model.events.len()).entered();
    Settlement { slice, problem: &problem, whole, last_shrunk, checks, request }.run(inquiries)
}

fn without(model: &Model, waived: Option<ConstraintId>) -> Cow<'_, Model> {
    let mut enforced = Cow::Borrowed(model);
    if let Some(constraint) = waived {
        enforced.to_mut()[constraint].body = Expr::boolean(true, model[constraint].span);
    }
    enforced
}

impl Settlement<'_> {
    /// `inquiries` has, for each check, the goals that show whether a pass means anything.
    fn run(&self, mut inquiries: Vec<Inquiry>) -> Vec<Outcome> {
        let Request { engines, limits, on_settled, .. } = *self.request;
        let goals: Vec<_> = (0..self.checks.len()).map(GoalId).collect();
        let mut scheduler = match Scheduler::new(self.problem, self, engines, limits, &goals) {
            Ok(scheduler) => scheduler,
            Err((stop, cost)) => {
                let verdict = self.unknown(UnknownReason::Untranslated(stop), Coverage::default());
                let outcome = |check: &&Check| Outcome { cost, ..Outcome::new(check, verdict.clone()) };
                return self.checks.iter().map(outcome).inspect(on_settled).collect();
            }
        };
        scheduler.run(goals.clone(), usize::MAX);

        vacuity::inquire(&mut scheduler, &mut inquiries, &self.checks);
        goals
            .into_iter()
            .zip(inquiries)
            .map(|(goal, inquiry)| self.outcome(&mut scheduler, goal, inquiry))
            .collect()
    }

    fn outcome(&self, scheduler: &mut Scheduler, goal: GoalId, inquiry: Inquiry) -> Outcome {
        let (check, Conclusion { verdict, coverage }) = (self.checks[goal], scheduler.conclude(goal));
        let verdict = inquiry.fault.map_or(verdict, Err);
        let warning = match (&verdict, inquiry.found) {
            (Ok(_), Some(vacuity)) => Some(Warning::Vacuous(vacuity)),
            (Ok(Verdict::Reachable(run)), _) => {
                coverage.doubt_about(run.length(), self.needs_an_event(goal).into())
            }
            _ => None,
        };
        let payer = inquiry.payer;
        let mut cost = scheduler.ledger.account(payer).cost;
        cost.was_cut_short |=
            matches!(scheduler.ledger.allowance().check(payer), Err(Stop::Effort | Stop::Timeout));
        let verdict = verdict.unwrap_or_else(|reason| {
            let verdict = self.unknown(reason, coverage);
            self.notify(goal, &verdict);
            verdict
        });
        Outcome { warning, cost, ..Outcome::new(check, verdict) }
    }

    fn needs_an_event(&self, goal: GoalId) -> bool {
        match self.problem.goal(goal) {
            Goal::Consistent | Goal::LiveClass(_) | Goal::LiveAssociation(_) | Goal::Violates(_) => false,
            Goal::Query(id) => self.problem.model[id]
                .steps
                .iter()
                .any(|step| step.next || matches!(step.matcher, Matcher::On(..))),
            _ => true,
        }
    }

    /// One run often shows a task, a transition and a state. It is shrunk only for the first of them.
    fn shrink(&self, witness: Witness, goal: Goal) -> Witness {
        let (replayer, mut last) = (Replayer::of(self.problem), self.last_shrunk.borrow_mut());
        if let Some((original, shrunk)) = &*last
            && *original == witness.scenario
            && replayer.passes(&shrunk.run, goal)
        {
            return shrunk.clone();
        }
        let original = (!witness.run.events.is_empty()).then(|| witness.scenario.clone());
        let shrunk = replayer.shrink(witness, goal);
        *last = original
            .filter(|original| *original != shrunk.scenario)
            .map(|original| (original, shrunk.clone()));
        shrunk
    }

    fn unknown(&self, reason: UnknownReason, mut coverage: Coverage) -> Verdict {
        coverage.counterexample =
            coverage.counterexample.map(|InductionCounterexample { state, event, arguments }| {
                let (state, event, arguments) = self.slice.widen((state, event, arguments));
                InductionCounterexample { state, event, arguments }
            });
        Verdict::Unknown(Box::new(Unknown { reason, coverage, timeout: self.request.limits.timeout }))
    }
}

impl Client for Settlement<'_> {
    /// Shrinks the witness, and has the whole model confirm it.
    fn accept(&self, goal: GoalId, witness: Witness, allowance: &mut Allowance) -> (Verdict, Option<Run>) {
        // The witness of a vacuity check is never shown.
        let Some(check) = self.checks.get(goal.0) else {
            return (Verdict::Reachable(Box::new(witness.run)), None);
        };
        let shrink = || self.shrink(witness, self.problem.goal(goal));
        let Witness { scenario, run } = allowance.share(&[goal], Activity::Replay, shrink);
        let replay = || {
            let run = self.whole.borrow_mut().replay(&self.slice.widen(scenario));
            confirm(self.slice.whole, run.map_err(|refusal| Rejection(refusal.message))?, check.goal)
        };
        let confirm = || match replay() {
            Ok(run) => Verdict::Reachable(Box::new(run)),
            Err(rejection) => {
                let stop = ambient::check().err().unwrap_or(Stop::Fault(Fault::Replay));
                let rejection = Some(rejection.0).filter(|_| matches!(stop, Stop::Fault(_)));
                self.unknown(stop.into(), Coverage { rejection, ..Coverage::default() })
            }
        };
        (allowance.finish(goal, confirm), Some(run))
    }

    fn notify(&self, goal: GoalId, verdict: &Verdict) {
        if let Some(check) = self.checks.get(goal.0) {
            (self.request.on_settled)(&Outcome::new(check, verdict.clone()));
        }
    }
}
