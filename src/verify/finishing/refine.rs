//! The refinement loop, for all the claims of one slice: strategies grow until no reachable state is without a plan.
//!
//! Each turn first asks the solver for any valid state that no plan covers, which is cheap and often ends the matter.
//! Such a state gets a short plan, or else becomes a *lead*: a [`cube`](super::cube) around it, which goes to the
//! engines for safety. They prove with lemmas that no run reaches it, or give a state in it that a run does reach. That
//! state then gets a plan, or is proved to be stuck. Where leads do not help, the case is tried by
//! [`assuming`](super::assuming) likely invariants, and at last the engines get the plans' own formula.

use std::collections::BTreeSet;

use bauml_lang::model::{ClassId, Expr};
use bauml_lang::print;

use super::case::{Assuming, Case, Standing};
use super::claim::Sample;
use super::plan::Ending;
use super::planner::{Finding, Planner, Sessions};
use super::session::Example;
use super::workshop::Workshop;
use super::{ocl, safety};
use crate::runtime::ambient;
use crate::runtime::cost::Activity;
use crate::runtime::outcome::UnknownReason;
use crate::runtime::tuning::Threshold;
use crate::verify::settle::Request;

pub struct Refinement<'m> {
    pub shop: Workshop<'m>,
    pub sessions: Sessions<'m>,
    /// Within a family, those that are nearer to an end come first.
    pub cases: Vec<Case<'m>>,
    pub request: &'m Request<'m>,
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
    pub fn stop_relying_on(&mut self, failed: usize) -> Vec<usize> {
        let Some(ending) = self.cases[failed].claim.state.map(Ending::HandsOver) else { return Vec::new() };
        let mut reopened = Vec::new();
        for (at, case) in self.cases.iter_mut().enumerate().filter(|(_, case)| !case.has_failed()) {
            if case.strategy.plans.extract_if(.., |plan| plan.ending == ending).count() > 0 {
                (case.standing, case.guesses, case.leads) = (Standing::Open, 0, Vec::new());
                (case.assuming, case.cover) = (Assuming::NotYet, None);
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
            let Some(sample) = open.map(|position| samples.remove(position)) else {
                return self.cover_the_rest(at);
            };
            match self.with_planner(at, &sample, |planner| planner.decide()) {
                Finding::Planned => self.cases[at].samples.push(sample),
                Finding::Stuck(stuck, _) => return self.cases[at].standing = Standing::Stuck(sample, stuck),
                Finding::Neither => return self.give_up(at, UnknownReason::Exhausted, Some(sample)),
            }
        }
        self.give_up(at, UnknownReason::Exhausted, None);
    }

    fn cover_the_rest(&mut self, at: usize) {
        let case = &mut self.cases[at];
        if case.purse.cost.total() >= Threshold::StepsBeforeAssuming.amount() {
            case.give_up_on_leads();
        }
        if case.assuming != Assuming::Due {
            self.guess(at);
        }
        if self.cases[at].assuming == Assuming::Due && matches!(self.cases[at].standing, Standing::Open) {
            self.cases[at].leads.clear();
            self.cases[at].assuming = Assuming::Now;
            self.assume(at);
            self.cases[at].assuming = Assuming::Over;
            if matches!(self.cases[at].standing, Standing::Open) {
                self.work_on(at);
            }
        }
    }

    /// Gives each valid state a short plan or a lead, for as long as that goes well.
    fn guess(&mut self, at: usize) {
        let recalled = self.cases[at].recalled;
        while self.cases[at].leads.len() < Threshold::LeadsAtOnce.get() + self.cases[at].recalled - recalled {
            let (shop, case) = (&self.shop, &mut self.cases[at]);
            let uncovered = safety::with_unused(shop, &case.uncovered(shop));
            let doublings = 2 * (case.setbacks + u32::from(case.assuming == Assuming::Over));
            let quota = Threshold::PlanQuota.amount().saturating_mul(2u64.saturating_pow(doublings));
            let example = case.purse.spend(Activity::Induction, |budget| {
                self.sessions.searching.get()?.example(
                    shop,
                    &case.claim,
                    &uncovered,
                    &[],
                    &mut budget.with_quota(quota),
                )
            });
            tracing::debug!(claim = case.claim.query.name, plans = case.strategy.plans.len(), uncovered = ?example.as_ref().map(|example| matches!(example, Example::Found(_))), "valid states");
            let sample = match example {
                Ok(Example::Impossible(_)) if case.leads.is_empty() => return self.conclude(at, false),
                Ok(Example::Found(sample)) => *sample,
                Ok(Example::Impossible(_)) => return,
                Err(_) => return case.give_up_on_leads(),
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
                None => {
                    case.awkward = Some(sample);
                    return case.give_up_on_leads();
                }
            }
        }
    }

    /// Called when no state is left without a plan. That may have been shown of the reachable ones only.
    pub fn conclude(&mut self, at: usize, is_by_induction: bool) {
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

    pub fn with_planner<T>(&mut self, at: usize, sample: &Sample, work: impl FnOnce(&mut Planner) -> T) -> T {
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
        let Case { claim, strategy, samples: earlier, purse, assuming, .. } = &mut self.cases[at];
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
                    is_stepwise: *assuming == Assuming::Now,
                    certifies,
                    budget,
                })
            })
        })
    }

    pub fn give_up(&mut self, at: usize, reason: UnknownReason, sample: Option<Sample>) {
        let case = &mut self.cases[at];
        let reason = case.purse.check().err().map_or(reason, Into::into);
        case.standing = Standing::Undecided(reason, sample.or_else(|| case.awkward.take()));
    }
}
