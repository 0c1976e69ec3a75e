//! The refinement loop, for all the claims of one slice: strategies grow until no reachable state is without a plan.
//!
//! Each turn first asks the solver for any valid state that no plan covers, which is cheap and often ends the matter.
//! Such a state gets a short plan, or else becomes a *lead*: a [`cube`](super::cube) around it, which goes to the
//! engines for safety. They prove with lemmas that no run reaches it, or give a state in it that a run does reach. That
//! state then gets a plan, or is proved to be stuck. Where leads do not help, they get the plans' own formula.

use std::collections::BTreeSet;

use bauml_lang::model::{ClassId, Expr};
use bauml_lang::print;

use super::claim::{Claim, Sample};
use super::evidence::Stuck;
use super::ocl;
use super::plan::{Ending, Strategy};
use super::planner::{Finding, Planner, Sessions};
use super::purse::Purse;
use super::safety::{self, Question};
use super::workshop::Workshop;
use crate::interpret::Run;
use crate::runtime::cost::Activity;
use crate::runtime::outcome::UnknownReason;
use crate::runtime::tuning::{Technique, Threshold, Tuning};
use crate::runtime::{Limits, Stop, ambient};
use crate::verify::settle::Request;
use crate::verify::{Coverage, Outcome, Unknown, Verdict};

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
    /// The leads that no run reaches.
    pub unreached: Vec<Expr>,
    /// What the engines for safety last said of an undecided question.
    pub coverage: Coverage,
    samples: Vec<Sample>,
    /// A valid state for which no short plan was found.
    awkward: Option<Sample>,
    /// The questions for the next turn, each with the state that it is made from.
    leads: Vec<(Expr, Sample)>,
    /// How many states that may not be reachable were given a plan.
    guesses: usize,
    /// How many such states were planned for in earnest, after a question about them was not decided.
    retries: usize,
    /// How often a question was not decided, and nothing came of it.
    setbacks: u32,
    /// How many leads were made of known lemmas.
    recalled: usize,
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
        let (
            is_asked,
            strategy,
            lemmas,
            unreached,
            coverage,
            samples,
            awkward,
            leads,
            guesses,
            retries,
            setbacks,
        ) = Default::default();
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
            leads,
            guesses,
            retries,
            setbacks,
            recalled: 0,
        }
    }

    /// The condition that a state is in the domain, in no lead, and without a plan.
    pub fn uncovered(&self, shop: &Workshop) -> Expr {
        let leads = self.unreached.iter().chain(self.leads.iter().map(|(cube, _)| cube));
        let is_covered = ocl::any(leads.cloned().chain([self.strategy.formula(shop, &self.claim)]));
        ocl::all([self.claim.domain.clone(), ocl::is_not_true(is_covered)])
    }

    fn uses_supply(&self) -> bool {
        self.strategy.plans.iter().any(|plan| plan.supplies().next().is_some())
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
                let used_supply = self.cases[at].uses_supply();
                self.work_on(at);
                ready.insert(at);
                // Those that hand over to a case that turns out to need supply may be able to do without.
                if self.cases[at].has_failed() || (self.cases[at].uses_supply() && !used_supply) {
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

    /// Takes away the plans that hand over to a case, and says which cases had any.
    fn stop_relying_on(&mut self, failed: usize) -> Vec<usize> {
        let Some(ending) = self.cases[failed].claim.state.map(Ending::HandsOver) else { return Vec::new() };
        let mut reopened = Vec::new();
        for (at, case) in self.cases.iter_mut().enumerate().filter(|(_, case)| !case.has_failed()) {
            if case.strategy.plans.extract_if(.., |plan| plan.ending == ending).count() > 0 {
                (case.standing, case.guesses, case.leads) = (Standing::Open, 0, Vec::new());
                reopened.push(at);
            }
        }
        reopened
    }

    /// Gives each reachable sample a plan, and then as many other states as is cheap.
    fn work_on(&mut self, at: usize) {
        // A lead that is left from the last turn is one around a trap, and is asked as it is.
        if !self.cases[at].leads.is_empty() {
            return;
        }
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

    /// Gives each valid state a short plan or a lead, for as long as that goes well.
    fn guess(&mut self, at: usize) {
        let recalled = self.cases[at].recalled;
        while self.cases[at].leads.len() < Threshold::LeadsAtOnce.get() + self.cases[at].recalled - recalled {
            let (shop, case) = (&self.shop, &mut self.cases[at]);
            let uncovered = safety::with_unused(shop, &case.uncovered(shop));
            let quota = Threshold::PlanQuota.amount().saturating_mul(4u64.saturating_pow(case.setbacks + 1));
            let example = case.purse.spend(Activity::Induction, |budget| {
                self.sessions.searching.get()?.example(
                    shop,
                    &case.claim,
                    &uncovered,
                    &mut budget.with_quota(quota),
                )
            });
            tracing::debug!(claim = case.claim.query.name, plans = case.strategy.plans.len(), uncovered = ?example.as_ref().map(Option::is_some), "valid states");
            let sample = match example {
                Ok(None) if case.leads.is_empty() => return self.conclude(at, false),
                Ok(Some(sample)) => sample,
                Ok(None) | Err(_) => return,
            };
            case.guesses += 1;
            if case.guesses <= Threshold::GuessedPlans.get()
                && self.with_planner(at, &sample, |planner| planner.plan_briefly())
            {
                self.cases[at].samples.push(sample);
                continue;
            }
            let (shop, case) = (&self.shop, &mut self.cases[at]);
            // To break a lemma that is proved already is the widest lead, and the easiest to rule out.
            let is_broken = |lemma: &&Expr| !shop.holds(&sample, lemma);
            if case.recalled < shop.invariants.len()
                && let Some(lemma) =
                    case.purse.spend(Activity::Replay, |_| shop.invariants.values().find(is_broken))
            {
                case.leads.push((ocl::is_not_true(lemma.clone()), sample));
                case.recalled += 1;
                continue;
            }
            // After a setback, leads and the plans' own formula take turns.
            let may_lead =
                case.setbacks % 2 == 0 && case.unreached.len() < Threshold::Leads.get() + case.recalled;
            let covered = case.strategy.formula(shop, &case.claim);
            let cube = case.purse.spend(Activity::Lemmas, |budget| {
                let session = may_lead.then(|| self.sessions.searching.get().ok())??;
                session.cube(shop, &case.claim, &sample, &covered, &mut budget.with_quota(quota))
            });
            tracing::debug!(
                cube =
                    cube.as_ref().map(|cube| print::expression(&shop.variables.added_to(shop.model), cube)),
                "lead"
            );
            match cube {
                Some(cube) => case.leads.push((cube, sample)),
                None => return case.awkward = Some(sample),
            }
        }
    }

    /// Called when no state is left without a plan. That may have been shown of the reachable ones only.
    fn conclude(&mut self, at: usize, is_by_induction: bool) {
        let Case { strategy, claim, unreached, standing, .. } = &mut self.cases[at];
        let is_of_all_states = !is_by_induction && unreached.is_empty();
        if !strategy.has_rounds()
            || (is_of_all_states && strategy.completes_its_rounds(self.shop.model, claim))
        {
            *standing = Standing::Covered;
        } else {
            self.give_up(at, UnknownReason::Exhausted, None);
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
        // A case is listed after those that it hands over to, unless it had no other way.
        let mut supplied = BTreeSet::new();
        for case in &self.cases {
            if case.uses_supply() || case.strategy.hands_over_to().any(|state| supplied.contains(&state)) {
                supplied.extend(case.claim.state);
            }
        }
        let takers = |cases: &[Case], shunned: &BTreeSet<ClassId>| {
            let able = cases.iter().filter(|case| case.family == self.cases[at].family && !case.has_failed());
            able.filter_map(|case| case.claim.state).filter(|state| !shunned.contains(state)).collect()
        };
        let shunned = if self.cases[at].uses_supply() { behind.clone() } else { &behind | &supplied };
        let takers = [takers(&self.cases[..at], &shunned), takers(&self.cases, &behind)];
        let (shop, sessions, certifies) = (&self.shop, &mut self.sessions, self.request.certifies);
        let Case { claim, strategy, samples: earlier, purse, .. } = &mut self.cases[at];
        purse.spend(Activity::Induction, |budget| {
            ambient::doing(Activity::Replay, || {
                work(&mut Planner {
                    shop,
                    sessions,
                    claim,
                    strategy,
                    sample,
                    earlier,
                    takers,
                    certifies,
                    budget,
                })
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
        let setbacks = open.iter().map(|&at| self.cases[at].setbacks).min().unwrap_or(0);
        let open: Vec<usize> =
            open.iter().copied().filter(|&at| self.cases[at].setbacks == setbacks).collect();
        let left: Vec<Limits> = open.iter().map(|&at| self.cases[at].purse.left()).collect();
        let turn = Threshold::SafetySteps.amount().saturating_mul(2u64.saturating_pow(setbacks));
        let limits = Limits {
            effort: left.iter().filter_map(|limits| limits.effort).chain([turn]).min(),
            timeout: left.iter().filter_map(|limits| limits.timeout).min(),
            ..self.request.limits.clone()
        };
        let mut questions = Vec::new();
        for case in open.iter().map(|&at| &self.cases[at]) {
            let whole = case.leads.is_empty().then(|| case.uncovered(&self.shop));
            let formulas = case.leads.iter().map(|(cube, _)| cube.clone()).chain(whole);
            questions.extend(formulas.map(|formula| Question { claim: &case.claim, formula }));
        }
        let request = Request { certifies: false, ..*self.request };
        // Most questions have a short run or a proof, so the deep search waits for a setback.
        let mut tuning = Tuning::current();
        tuning.switch(Technique::DeepSearch, setbacks > 0 && Technique::DeepSearch.is_on());
        let mut answers =
            tuning.during(|| safety::ask(&self.shop, &questions, &limits, &request)).into_iter();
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
