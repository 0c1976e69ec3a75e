//! Asks the engines for safety whether a run reaches a lead, and goes on from each answer.

use std::time::Duration;

use bauml_lang::model::Expr;

use super::case::{Assuming, Standing};
use super::claim::Sample;
use super::planner::Finding;
use super::refine::Refinement;
use super::safety::{self, Question};
use crate::interpret::Run;
use crate::runtime::outcome::UnknownReason;
use crate::runtime::tuning::{Technique, Threshold, Tuning};
use crate::runtime::{Limits, Stop};
use crate::verify::settle::Request;
use crate::verify::{Coverage, Outcome, Unknown, Verdict};

/// Until likely invariants have been tried, a lead gets one part in this many of its effort.
const FIRST_TURN: u64 = 3;

/// How hard the engines for safety try.
pub struct Turn {
    /// Each doubles the effort.
    pub setbacks: u32,
    /// They get one part in this many of it.
    pub share: u64,
    /// Whether they also search for long runs.
    pub is_deep: bool,
}

impl Refinement<'_> {
    pub fn ask_safety(&mut self, open: &[usize]) {
        // Those that have needed little effort so far go first, so that none gets more than its turn.
        let stage = |&at: &usize| (self.cases[at].assuming == Assuming::Over, self.cases[at].setbacks);
        let (has_assumed, setbacks) = open.iter().map(stage).min().unwrap_or_default();
        let open: Vec<usize> =
            open.iter().copied().filter(|at| stage(at) == (has_assumed, setbacks)).collect();
        let mut questions = Vec::new();
        for case in open.iter().map(|&at| &self.cases[at]) {
            let whole = case.leads.is_empty().then(|| case.uncovered(&self.shop));
            let formulas = case.leads.iter().map(|(cube, _)| cube.clone()).chain(whole);
            questions.extend(formulas.map(|formula| Question::Reaches(&case.claim, formula)));
        }
        // Most leads have a short run or a proof, so the deep search waits for a setback.
        let turn = Turn { setbacks, share: if has_assumed { 1 } else { FIRST_TURN }, is_deep: setbacks > 0 };
        let mut answers = self.ask(&open, &questions, turn).into_iter();
        for &at in &open {
            let leads = std::mem::take(&mut self.cases[at].leads);
            let asked: Vec<_> =
                if leads.is_empty() { vec![None] } else { leads.into_iter().map(Some).collect() };
            let mut undecided = Vec::new();
            let known = self.cases[at].samples.len();
            for (lead, (Outcome { verdict, cost, .. }, time)) in asked.into_iter().zip(answers.by_ref()) {
                self.cases[at].purse.pay(cost, time);
                tracing::debug!(claim = self.cases[at].claim.query.name, steps = cost.total(), verdict = ?std::mem::discriminant(&verdict), "safety");
                match verdict {
                    _ if self.cases[at].has_failed() => {}
                    Verdict::Unreachable(proof) => self.rule_out(at, lead, proof.lemmas),
                    Verdict::Reachable(run) => self.take_in(at, *run, lead.is_some()),
                    Verdict::Unknown(unknown) => undecided.push((*unknown, lead.map(|(_, sample)| sample))),
                }
            }
            let has_fault = |(unknown, _): &(Unknown, _)| {
                matches!(unknown.reason, UnknownReason::Stopped(Stop::Fault(_)))
            };
            undecided.sort_by_key(has_fault);
            // A new plan may make the undecided leads needless.
            if let Some((unknown, sample)) =
                undecided.pop().filter(|last| has_fault(last) || self.cases[at].samples.len() == known)
            {
                self.recover(at, unknown, sample);
            }
        }
        // Only now, since the answers above are about the plans as they were.
        for at in open.into_iter().filter(|&at| self.cases[at].has_failed()).collect::<Vec<_>>() {
            self.stop_relying_on(at);
        }
    }

    /// Settles questions of these cases.
    pub fn ask(&self, open: &[usize], questions: &[Question], turn: Turn) -> Vec<(Outcome, Duration)> {
        let Turn { setbacks, share, is_deep } = turn;
        let left: Vec<Limits> = open.iter().map(|&at| self.cases[at].purse.left()).collect();
        let turn = Threshold::SafetySteps.amount().saturating_mul(2u64.saturating_pow(setbacks)) / share;
        let limits = Limits {
            effort: left.iter().filter_map(|limits| limits.effort).chain([turn]).min(),
            timeout: left.iter().filter_map(|limits| limits.timeout).min(),
            ..self.request.limits.clone()
        };
        let request = Request { certifies: false, ..*self.request };
        let mut tuning = Tuning::current();
        tuning.switch(Technique::DeepSearch, is_deep && Technique::DeepSearch.is_on());
        tuning.during(|| safety::ask(&self.shop, questions, &limits, &request))
    }

    fn rule_out(&mut self, at: usize, lead: Option<(Expr, Sample)>, lemmas: Vec<String>) {
        self.shop.remember(&lemmas);
        self.cases[at].lemmas.extend(lemmas);
        match lead {
            Some((cube, _)) => self.cases[at].unreached.push(cube),
            None => self.conclude(at, true),
        }
    }

    fn take_in(&mut self, at: usize, run: Run, is_of_a_lead: bool) {
        let case = &mut self.cases[at];
        let sample = safety::reached(&case.claim, run);
        if case.samples.len() >= Threshold::Plans.get() + Threshold::GuessedPlans.get() {
            self.give_up(at, UnknownReason::Exhausted, None);
        } else if self.shop.holds(&sample, &case.uncovered(&self.shop)) {
            case.samples.push(sample);
        } else if !is_of_a_lead {
            self.give_up(at, UnknownReason::Exhausted, None);
        } else if let Finding::Stuck(stuck, _) = self.with_planner(at, &sample, |planner| planner.decide()) {
            // A plan can work in a trap, by a step towards a dead end.
            self.cases[at].standing = Standing::Stuck(sample, stuck);
        } else {
            self.cases[at].samples.push(sample);
        }
    }

    /// Goes on after a question that was not decided. `sample` is the state of its lead, if it had one.
    fn recover(&mut self, at: usize, unknown: Unknown, sample: Option<Sample>) {
        let case = &mut self.cases[at];
        if case.has_failed() && !matches!(unknown.reason, UnknownReason::Stopped(Stop::Fault(_))) {
            return;
        }
        case.coverage = Coverage { counterexample: None, ..unknown.coverage };
        let may_go_on = match unknown.reason {
            UnknownReason::Stopped(Stop::Effort | Stop::Timeout)
            | UnknownReason::Untranslated(Stop::Effort | Stop::Timeout) => true,
            UnknownReason::Exhausted | UnknownReason::Stopped(Stop::Memory) => case.setbacks == 0,
            reason => return self.give_up(at, reason, None),
        };
        if case.assuming != Assuming::Over && case.purse.check().is_ok() {
            return case.give_up_on_leads();
        }
        // The state may be reachable, but further away than the search has looked.
        let sample = sample.or_else(|| case.awkward.take());
        let is_worth_it = case.retries < Threshold::Leads.get() && case.purse.check().is_ok();
        case.retries += 1;
        let finding = sample
            .as_ref()
            .filter(|_| is_worth_it)
            .map(|sample| self.with_planner(at, sample, |planner| planner.decide()));
        let case = &mut self.cases[at];
        match (finding, sample) {
            (Some(Finding::Planned), Some(sample)) => case.samples.push(sample),
            (finding, sample) if may_go_on => {
                if let (Some(Finding::Stuck(_, Some(cube))), Some(sample), 0) =
                    (finding, &sample, case.setbacks)
                {
                    case.leads.push((cube, sample.clone()));
                }
                (case.setbacks, case.awkward) = (case.setbacks + 1, sample);
            }
            (_, sample) => self.give_up(at, unknown.reason, sample),
        }
    }
}
