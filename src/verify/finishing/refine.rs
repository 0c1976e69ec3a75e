//! The refinement loop, for all the claims of one slice: strategies grow until no reachable state is without a plan.
//!
//! Each turn first asks the solver for any valid state that no plan covers, which is cheap and often ends the matter.
//! What remains goes to the engines for safety. They prove with lemmas that no run reaches such a state, or give one that
//! a run does reach. That state then gets a plan, or is proved to be stuck.

use std::collections::BTreeSet;

use bauml_lang::model::{ClassId, Expr};

use super::claim::{Claim, Sample};
use super::evidence::Stuck;
use super::ocl;
use super::plan::{Ending, Strategy};
use super::planner::{Finding, Planner, Sessions};
use super::purse::Purse;
use super::safety::{self, Question};
use super::workshop::Workshop;
use crate::runtime::cost::Activity;
use crate::runtime::outcome::UnknownReason;
use crate::runtime::tuning::Threshold;
use crate::runtime::{Limits, Stop, ambient};
use crate::verify::settle::Request;
use crate::verify::{Coverage, Outcome, Verdict};

pub enum Standing {
    Open,
    /// Each reachable state has a plan. The claim holds if those that it hands over to do.
    Covered,
    Stuck(Sample, Box<Stuck>),
    /// With the state that was not decided, if there is one.
    Undecided(UnknownReason, Option<Sample>),
}

/// A claim, and how far the work on it has got.
pub struct Case<'m> {
    pub claim: Claim<'m>,
    /// Claims with the same number may hand an instance over to each other.
    pub family: usize,
    /// Whether a check asks for it. Otherwise it is worked on only if another claim hands over to it.
    pub is_asked: bool,
    pub strategy: Strategy,
    pub standing: Standing,
    pub purse: Purse<'m>,
    pub lemmas: Vec<String>,
    /// Traps that no run is in, as formulas.
    pub unreached: Vec<Expr>,
    /// What the engines for safety last said of an undecided question.
    pub coverage: Coverage,
    samples: Vec<Sample>,
    /// A valid state for which no short plan was found.
    awkward: Option<Sample>,
    /// A trap around a state that may not be reachable, for which a run is to be sought next.
    lead: Option<Expr>,
    /// How many states that may not be reachable were given a plan.
    guesses: usize,
    /// How often the engines for safety have run out of effort.
    doublings: u32,
}

pub struct Refinement<'m> {
    pub shop: Workshop<'m>,
    pub sessions: Sessions<'m>,
    /// Within a family, those that are nearer to an end come first.
    pub cases: Vec<Case<'m>>,
    pub request: &'m Request<'m>,
}

impl<'m> Case<'m> {
    pub fn new(claim: Claim<'m>, family: usize, limits: &'m Limits) -> Self {
        let (is_asked, strategy, lemmas, unreached, coverage, samples, awkward, lead, guesses, doublings) =
            Default::default();
        let (standing, purse) = (Standing::Open, Purse::new(limits));
        Case {
            claim,
            family,
            is_asked,
            strategy,
            standing,
            purse,
            lemmas,
            unreached,
            coverage,
            samples,
            awkward,
            lead,
            guesses,
            doublings,
        }
    }

    /// The condition that a state is in the domain, in no trap that is known to be unreachable, and without a plan.
    pub fn uncovered(&self, shop: &Workshop) -> Expr {
        let elsewhere = self.unreached.iter().cloned().map(ocl::is_not_true);
        let has_no_plan = ocl::is_not_true(self.strategy.formula(shop, &self.claim));
        ocl::all([self.claim.domain.clone()].into_iter().chain(elsewhere).chain([has_no_plan]))
    }

    fn has_failed(&self) -> bool {
        matches!(self.standing, Standing::Stuck(..) | Standing::Undecided(..))
    }
}

impl Refinement<'_> {
    pub fn run(&mut self) {
        loop {
            let mut ready = BTreeSet::new();
            while let Some(at) = self.open_cases().into_iter().find(|at| !ready.contains(at)) {
                self.work_on(at);
                ready.insert(at);
                if self.cases[at].has_failed() {
                    self.stop_relying_on(at).iter().for_each(|reopened| _ = ready.remove(reopened));
                }
            }
            let open = self.open_cases();
            if open.is_empty() {
                return;
            }
            self.ask_safety(&open);
        }
    }

    /// The case, and all those that it hands over to, directly or not.
    pub fn relied_on(&self, at: usize) -> Vec<usize> {
        self.closure(vec![at])
    }

    fn closure(&self, mut found: Vec<usize>) -> Vec<usize> {
        let (mut seen, mut done) = (BTreeSet::from_iter(found.iter().copied()), 0);
        while let Some(&at) = found.get(done) {
            let takers = self.cases[at].strategy.hands_over_to().filter_map(|state| self.case_of(state));
            found.extend(takers.filter(|&taker| seen.insert(taker)));
            done += 1;
        }
        found
    }

    fn case_of(&self, state: ClassId) -> Option<usize> {
        self.cases.iter().position(|case| case.claim.state == Some(state))
    }

    fn open_cases(&self) -> Vec<usize> {
        let asked =
            (0..self.cases.len()).filter(|&at| self.cases[at].is_asked && !self.cases[at].has_failed());
        let mut open = self.closure(asked.collect());
        open.retain(|&at| matches!(self.cases[at].standing, Standing::Open));
        open.sort_unstable();
        open
    }

    /// Takes away the plans that hand over to a case that has failed, and says which cases had any.
    fn stop_relying_on(&mut self, failed: usize) -> Vec<usize> {
        let Some(ending) = self.cases[failed].claim.state.map(Ending::HandsOver) else { return Vec::new() };
        let mut reopened = Vec::new();
        for (at, case) in self.cases.iter_mut().enumerate().filter(|(_, case)| !case.has_failed()) {
            if case.strategy.plans.extract_if(.., |plan| plan.ending == ending).count() > 0 {
                (case.standing, case.guesses) = (Standing::Open, 0);
                reopened.push(at);
            }
        }
        reopened
    }

    /// Gives each reachable sample a plan, and then as many other states as is cheap.
    fn work_on(&mut self, at: usize) {
        // A new measure can spoil an earlier plan, so a sample may come up again.
        for _ in 0..Threshold::Plans.get() {
            let uncovered = self.cases[at].uncovered(&self.shop);
            let Case { samples, purse, .. } = &mut self.cases[at];
            let is_open = |sample: &Sample| sample.run.is_some() && self.shop.holds(sample, &uncovered);
            let open = purse.spend(Activity::Replay, |_| samples.iter().position(is_open));
            if let Err(stop) = purse.check() {
                return self.give_up(at, stop.into(), None);
            }
            let Some(sample) = open.map(|position| samples.remove(position)) else { return self.guess(at) };
            match self.with_planner(at, &sample, |planner| planner.decide()) {
                Finding::Planned => self.cases[at].samples.push(sample),
                Finding::Stuck(stuck, _) => return self.cases[at].standing = Standing::Stuck(sample, stuck),
                Finding::Neither => return self.give_up(at, UnknownReason::Exhausted, Some(sample)),
            }
        }
        self.give_up(at, UnknownReason::Exhausted, None);
    }

    /// Plans for valid states, reachable or not, until there is none without a plan or one gets awkward.
    fn guess(&mut self, at: usize) {
        loop {
            let (shop, case) = (&self.shop, &mut self.cases[at]);
            let uncovered = safety::with_unused(shop, &case.uncovered(shop));
            let example = case.purse.spend(Activity::Induction, |budget| {
                if case.awkward.as_ref().is_some_and(|sample| shop.holds(sample, &uncovered)) {
                    return Err(Stop::Incomplete);
                }
                let budget = &mut budget.with_quota(Threshold::PlanQuota.amount());
                self.sessions.searching.get()?.example(shop, &case.claim, &uncovered, budget)
            });
            tracing::debug!(claim = case.claim.query.name, plans = case.strategy.plans.len(), uncovered = ?example.as_ref().map(Option::is_some), "valid states");
            let sample = match example {
                Ok(None) => return case.standing = Standing::Covered,
                Ok(Some(sample)) => sample,
                Err(_) => return,
            };
            case.guesses += 1;
            if case.guesses > Threshold::GuessedPlans.get()
                || !self.with_planner(at, &sample, |planner| planner.plan_briefly())
            {
                return self.cases[at].awkward = Some(sample);
            }
            self.cases[at].samples.push(sample);
        }
    }

    fn with_planner<T>(&mut self, at: usize, sample: &Sample, work: impl FnOnce(&mut Planner) -> T) -> T {
        // A state that hands over to this one, directly or not, must not be handed back to.
        let mut behind = BTreeSet::from_iter(self.cases[at].claim.state);
        let relies = |case: &&Case, behind: &BTreeSet<ClassId>| {
            case.claim.state.is_some_and(|state| !behind.contains(&state))
                && case.strategy.hands_over_to().any(|state| behind.contains(&state))
        };
        while let more @ [_, ..] = &Vec::from_iter(self.cases.iter().filter(|case| relies(case, &behind)))[..]
        {
            behind.extend(more.iter().filter_map(|case| case.claim.state));
        }
        let takers = |cases: &[Case]| {
            let able = cases.iter().filter(|case| case.family == self.cases[at].family && !case.has_failed());
            able.filter_map(|case| case.claim.state).filter(|state| !behind.contains(state)).collect()
        };
        let takers = [takers(&self.cases[..at]), takers(&self.cases)];
        let (shop, sessions) = (&self.shop, &mut self.sessions);
        let Case { claim, strategy, samples: earlier, purse, .. } = &mut self.cases[at];
        purse.spend(Activity::Induction, |budget| {
            ambient::doing(Activity::Replay, || {
                work(&mut Planner { shop, sessions, claim, strategy, sample, earlier, takers, budget })
            })
        })
    }

    fn give_up(&mut self, at: usize, reason: UnknownReason, sample: Option<Sample>) {
        let case = &mut self.cases[at];
        let reason = case.purse.check().err().map_or(reason, Into::into);
        case.standing = Standing::Undecided(reason, sample.or_else(|| case.awkward.take()));
    }

    fn ask_safety(&mut self, open: &[usize]) {
        // Those that have needed little effort so far go first, so that none gets more than its turn.
        let doublings = open.iter().map(|&at| self.cases[at].doublings).min().unwrap_or(0);
        let open: Vec<usize> =
            open.iter().copied().filter(|&at| self.cases[at].doublings == doublings).collect();
        let left: Vec<Limits> = open.iter().map(|&at| self.cases[at].purse.left()).collect();
        let turn = Threshold::SafetySteps.amount().saturating_mul(4u64.saturating_pow(doublings));
        let limits = Limits {
            effort: left.iter().filter_map(|limits| limits.effort).chain([turn]).min(),
            timeout: left.iter().filter_map(|limits| limits.timeout).min(),
            ..self.request.limits.clone()
        };
        let question = |&at: &usize| {
            let case = &self.cases[at];
            let lead = case.lead.clone().map(|trap| ocl::all([case.claim.domain.clone(), trap]));
            Question {
                name: case.claim.query.name.clone(),
                claim: &case.claim,
                formula: lead.unwrap_or_else(|| case.uncovered(&self.shop)),
            }
        };
        let request = Request { certifies: false, ..*self.request };
        let answers =
            safety::ask(&self.shop, &open.iter().map(question).collect::<Vec<_>>(), &limits, &request);
        for (&at, (Outcome { verdict, cost, .. }, time)) in open.iter().zip(answers) {
            self.cases[at].purse.pay(cost, time);
            self.take_in(at, verdict);
        }
        for at in open.into_iter().filter(|&at| self.cases[at].has_failed()).collect::<Vec<_>>() {
            self.stop_relying_on(at);
        }
    }

    fn take_in(&mut self, at: usize, verdict: Verdict) {
        let case = &mut self.cases[at];
        let (sample, lead) = (safety::sample(&case.claim, &verdict), case.lead.take());
        let uncovered = case.uncovered(&self.shop);
        let is_uncovered = |sample: &Sample| self.shop.holds(sample, &uncovered);
        tracing::debug!(
            claim = case.claim.query.name,
            is_lead = lead.is_some(),
            spent = case.purse.cost.total(),
            verdict = match &verdict {
                Verdict::Reachable(_) => "reachable",
                Verdict::Unreachable(_) => "unreachable",
                Verdict::Unknown(_) => "unknown",
            },
            "safety"
        );
        let unknown = match verdict {
            Verdict::Unreachable(proof) => {
                case.lemmas.extend(proof.lemmas);
                return match lead {
                    Some(trap) => case.unreached.push(trap),
                    None => case.standing = Standing::Covered,
                };
            }
            Verdict::Reachable(_) => {
                let has_room = case.samples.len() < Threshold::Plans.get() + Threshold::GuessedPlans.get();
                // A plan may work in a trap, by handing over to a state that is stuck as well, or by a step towards
                // a dead end. So the sample of a lead is decided whatever the plans say.
                return match sample {
                    Some(sample) if has_room && is_uncovered(&sample) => case.samples.push(sample),
                    Some(sample) if lead.is_some() => match self
                        .with_planner(at, &sample, |planner| planner.decide())
                    {
                        Finding::Stuck(stuck, _) => self.cases[at].standing = Standing::Stuck(sample, stuck),
                        _ => self.cases[at].doublings += 1,
                    },
                    _ => self.give_up(at, UnknownReason::Exhausted, sample),
                };
            }
            Verdict::Unknown(unknown) => unknown,
        };
        case.coverage = Coverage { counterexample: None, ..unknown.coverage };
        let may_go_on = match unknown.reason {
            UnknownReason::Stopped(Stop::Effort | Stop::Timeout)
            | UnknownReason::Untranslated(Stop::Effort | Stop::Timeout) => true,
            UnknownReason::Exhausted | UnknownReason::Stopped(Stop::Memory) => false,
            reason => return self.give_up(at, reason, None),
        };
        // The state that induction could not rule out may lie beyond the reach of the search, so it is tried too.
        let sample = sample.filter(is_uncovered).or_else(|| case.awkward.clone().filter(is_uncovered));
        let is_worth_it =
            lead.is_none() && case.guesses < Threshold::Plans.get() && case.purse.check().is_ok();
        case.guesses += 1;
        let finding = sample
            .as_ref()
            .filter(|_| is_worth_it)
            .map(|sample| self.with_planner(at, sample, |planner| planner.decide()));
        let case = &mut self.cases[at];
        match (finding, sample) {
            (Some(Finding::Planned), Some(sample)) => case.samples.push(sample),
            (Some(Finding::Stuck(_, Some(trap))), sample) => (case.lead, case.awkward) = (Some(trap), sample),
            (_, sample) if may_go_on => (case.doublings, case.awkward) = (case.doublings + 1, sample),
            (_, sample) => self.give_up(at, unknown.reason, sample),
        }
    }
}
