//! Decides one sample: finds a plan that works in it, or a trap around it.
//!
//! What is cheap is tried first, and a plan with supply only after a longer one without it.

use std::ops::RangeInclusive;

use bauml_lang::model::{ClassId, EventId, Expr, ExprKind, Item};
use bauml_lang::print;

use super::claim::{Claim, Sample};
use super::evidence::Stuck;
use super::facts::{Detail, Facts};
use super::measure::{self, Measure};
use super::plan::{Ending, Plan, Strategy};
use super::session::{LazySession, Quest};
use super::trap::{Prover, Trap};
use super::workshop::Workshop;
use super::{blame, cube, generalise, ocl, rounds};
use crate::interpret::{State, Step, Value};
use crate::runtime::cost::Activity;
use crate::runtime::tuning::Threshold;
use crate::runtime::{Budget, ambient};
use crate::verify::induction::likely::Arithmetic;

/// The solvers of one slice.
pub struct Sessions<'m> {
    pub searching: LazySession<'m>,
    /// On the model with this event for supply.
    pub supplying: (LazySession<'m>, EventId),
    pub proving: LazySession<'m>,
    pub explaining: LazySession<'m>,
}

pub enum Finding {
    /// The strategy now has a plan for the sample.
    Planned,
    /// No continuation succeeds. If few facts show that, the formula says that some objects have them.
    Stuck(Box<Stuck>, Option<Expr>),
    Neither,
}

pub struct Planner<'a, 'm> {
    pub shop: &'a Workshop<'m>,
    pub sessions: &'a mut Sessions<'m>,
    pub claim: &'a Claim<'m>,
    pub strategy: &'a mut Strategy,
    pub sample: &'a Sample,
    /// The samples that the strategy was made for.
    pub earlier: &'a [Sample],
    /// The states that may take the instance over: those nearer to its end that need no supply, and all.
    pub takers: [Vec<ClassId>; 2],
    /// Whether to cut each plan as short as a set that shrinks allows. That takes more measures, but the solver's
    /// questions about one event are far easier than those about three.
    pub is_stepwise: bool,
    /// Whether a trap is to come with its obligations.
    pub certifies: bool,
    pub budget: &'a mut Budget,
}

/// What a trap holds against.
enum Closure {
    Nothing,
    /// Events, but not supply.
    Events,
    Everything(Facts, Trap),
}

impl Planner<'_, '_> {
    /// Looks only for a short plan without supply, as befits a state that no run may reach.
    pub fn plan_briefly(&mut self) -> bool {
        let takers = self.takers[0].clone();
        self.plan(0..=self.short(), &takers, false, Threshold::PlanQuota.amount())
    }

    pub fn decide(&mut self) -> Finding {
        let ([nearer, any], short, length) = (self.takers.clone(), self.short(), Threshold::PlanLength.get());
        let (may_supply, quota) =
            (self.claim.state.is_some() && self.shop.supply.is_possible(), Threshold::PlanQuota.amount());
        if self.plan(0..=short + length, &nearer, false, quota)
            || (may_supply && self.plan(2..=short + 1, &nearer, true, quota))
        {
            return Finding::Planned;
        }
        let mut needs_supply = false;
        for (level, detail) in [(1, Detail::Particular), (2, Detail::Universal), (2, Detail::Modular)] {
            let (quota, length) = (quota << (2 * level), short + level * length);
            match self.trap(detail, may_supply, quota) {
                Closure::Everything(facts, trap) => return self.explain(&facts, &trap, may_supply, quota),
                Closure::Events => needs_supply = true,
                Closure::Nothing => {}
            }
            let without_supply = |this: &mut Self| {
                (level == 1 && this.guess_measure()) || this.plan(1..=length, &any, false, quota)
            };
            if detail != Detail::Modular
                && ((!needs_supply && without_supply(self))
                    || (may_supply && self.plan(2..=length, &any, true, quota)))
            {
                return Finding::Planned;
            }
        }
        Finding::Neither
    }

    fn short(&self) -> usize {
        Threshold::PlanLength.get() + self.claim.query.steps.len() - 1
    }

    fn plan(
        &mut self,
        lengths: RangeInclusive<usize>,
        takers: &[ClassId],
        supplies: bool,
        quota: u64,
    ) -> bool {
        let measures = self.strategy.measures.clone();
        let found = self.search(lengths.clone(), takers, &measures, supplies, quota);
        if found.is_some_and(|steps| self.adopt_round(&steps) || self.adopt(steps, takers)) {
            return true;
        }
        // Supply that the model would notice leads to a state of which nothing is proved, so the plan must go all the way.
        let had_shortcut = !(takers.is_empty() && measures.is_empty());
        supplies
            && had_shortcut
            && self.search(lengths, &[], &[], true, quota).is_some_and(|steps| self.adopt(steps, &[]))
    }

    fn search(
        &mut self,
        lengths: RangeInclusive<usize>,
        takers: &[ClassId],
        measures: &[Measure],
        supplies: bool,
        quota: u64,
    ) -> Option<Vec<Step>> {
        let (shop, claim, sample) = (self.shop, self.claim, self.sample);
        let mut values = Vec::new();
        let olds: Vec<Expr> =
            measures.iter().map(|measure| self.constant(&measure.term, &mut values)).collect();
        let handed_over =
            takers.iter().filter_map(|&state| Some(ocl::is_kind_of(claim.variables.first()?, state)));
        let lowered = ocl::all([claim.domain.clone(), measure::falls(measures, &olds)]);
        let may_cut_short = claim.query.steps.first().is_some_and(|first| !first.next);
        let shortcut = may_cut_short.then(|| (ocl::any(handed_over.chain([lowered])), values));
        let (session, supply) = match &mut self.sessions.supplying {
            (session, event) if supplies => (session, Some(*event)),
            _ => (&mut self.sessions.searching, None),
        };
        let (quest, budget) =
            (Quest { claim, sample, shortcut, lengths, supply }, &mut self.budget.with_quota(quota));
        let steps = ambient::doing(Activity::Search, || session.get().ok()?.continuation(&quest, budget));
        let names = |steps: &Vec<Step>| {
            steps
                .iter()
                .map(|step| shop.model.events.get(step.event.0).map(|event| &event.name))
                .collect::<Vec<_>>()
        };
        tracing::debug!(claim = claim.query.name, lengths = ?quest.lengths, supplies, left = budget.quota_left(), found = ?steps.as_ref().map(names), "continuation");
        steps
    }

    /// The present value of a measure, as an expression over variables whose values it adds to `values`.
    fn constant(&self, term: &Expr, values: &mut Vec<(Expr, Value)>) -> Expr {
        let value = self.sample.value(self.shop.model, term).unwrap_or(Value::Null);
        let mut hold = |value: &Value, ty| {
            let variable = self.shop.variables.named(&format!("held{}", values.len()), ty);
            values.push((variable.clone(), value.clone()));
            variable
        };
        let Some((element, kind)) = term.ty.element().zip(term.ty.kind()) else {
            return hold(&value, &term.ty);
        };
        let items = value.items().iter().map(|item| Item::One(hold(item, element))).collect();
        ocl::expr(ExprKind::Collection { kind, items }, term.ty.clone())
    }

    /// Makes a plan of the continuation, or of its beginning if that lowers a measure.
    fn adopt(&mut self, mut steps: Vec<Step>, takers: &[ClassId]) -> bool {
        generalise::trim_supply(self.shop, &mut steps, |steps| {
            self.literal_plan(steps, takers, &self.strategy.measures).is_some()
        });
        let shortened = self.with_new_measure(&steps);
        let (plan, measures) = match shortened {
            Some((plan, measures)) => (Some(plan), measures),
            None => {
                (self.literal_plan(&steps, takers, &self.strategy.measures), self.strategy.measures.clone())
            }
        };
        let Some(plan) = plan else { return false };
        let printed = |measure: &Measure| {
            print::expression(&self.shop.variables.added_to(self.shop.model), &measure.term)
        };
        tracing::debug!(moves = plan.moves.len(), measures = ?Vec::from_iter(measures.iter().map(printed)), "plan");
        self.strategy.measures = measures;
        let states: Vec<&State> =
            [&self.sample.state].into_iter().chain(steps.iter().map(|step| &step.state)).collect();
        let plan = generalise::choose_terms(
            self.shop,
            self.claim,
            self.strategy,
            plan,
            (self.sample, &states),
            self.earlier,
        );
        self.drop_plans_outdone_by(&plan);
        self.strategy.plans.push(plan);
        true
    }

    /// Makes a plan of one round of a loop in the first event, if that lowers a measure.
    fn adopt_round(&mut self, steps: &[Step]) -> bool {
        let (shop, claim, sample) = (self.shop, self.claim, self.sample);
        let moves = generalise::moves_of(shop, claim, sample, steps).unwrap_or_default();
        let Some(round) = moves.first().and_then(|first| rounds::first_round(shop.model, claim, first))
        else {
            return false;
        };
        let (plan, known) = (Plan { moves: vec![round], ending: Ending::Lowers }, &self.strategy.measures);
        let further = measure::candidates(shop, claim, sample)
            .into_iter()
            .filter(|_| known.len() < Threshold::Measures.get());
        let mut choices =
            [known.clone()].into_iter().chain(further.map(|measure| [&known[..], &[measure]].concat()));
        let Some(measures) =
            choices.find(|measures| shop.holds(sample, &plan.formula(shop, claim, measures)))
        else {
            return false;
        };
        let mut strategy = Strategy { measures, ..self.strategy.clone() };
        strategy.plans.push(generalise::choose_terms(
            shop,
            claim,
            &strategy,
            plan,
            (sample, &[&sample.state]),
            self.earlier,
        ));
        let is_sound = strategy.completes_its_rounds(shop.model, claim);
        if is_sound {
            *self.strategy = strategy;
        }
        is_sound
    }

    /// The plan that does just what the continuation does, if it works in the sample.
    fn literal_plan(&self, steps: &[Step], takers: &[ClassId], measures: &[Measure]) -> Option<Plan> {
        let (shop, claim, sample) = (self.shop, self.claim, self.sample);
        let moves = generalise::moves_of(shop, claim, sample, steps)?;
        let last = steps.last().map_or(&sample.state, |step| &step.state);
        let works = |plan: &Plan| {
            let stays_reachable =
                || plan.supplies().all(|script| shop.supply.could_have_been_there(shop.model, script));
            (matches!(plan.ending, Ending::Matches(_)) || stays_reachable())
                && shop.holds(sample, &plan.formula(shop, claim, measures))
        };
        let endings = generalise::endings(claim, moves.len(), last, sample, takers, measures);
        endings.into_iter().map(|ending| Plan { moves: moves.clone(), ending }).find(works)
    }

    /// A continuation that repeats an event, or deals with one of several objects that stand in the way, is likely to
    /// do so more often in other states. This looks for a measure that falls on the way, and gives the beginning that
    /// lowers it, with the measures that it needs.
    fn with_new_measure(&self, steps: &[Step]) -> Option<(Plan, Vec<Measure>)> {
        let (shop, known) = (self.shop, &self.strategy.measures);
        let is_repeated = |at: usize| {
            steps[at].event.0 < shop.model.events.len()
                && steps[..at].iter().any(|step| step.event == steps[at].event)
        };
        let repeats = (0..steps.len()).any(is_repeated);
        if steps.len() < 2 || known.len() >= Threshold::Measures.get() {
            return None;
        }
        let at = |state: &State| Sample {
            state: state.clone(),
            bindings: self.sample.bindings.clone(),
            run: None,
        };
        let later = steps.iter().map(|step| at(&step.state)).enumerate();
        let later: Vec<(usize, Sample)> =
            later.filter(|(_, later)| later.satisfies(shop.model, &self.claim.domain)).collect();
        let score = |measure: Measure| {
            let (old, mut before, mut falls, mut never_rises) =
                (measure.old(shop, 0), self.sample, Vec::new(), true);
            for (position, now) in &later {
                let mut now_and_before = now.clone();
                now_and_before.bindings.push((ocl::id(&old), before.value(shop.model, &measure.term).ok()?));
                never_rises &= now_and_before.satisfies(shop.model, &measure.stays_or_falls(&old));
                falls.extend(
                    now_and_before.satisfies(shop.model, &measure.falls(&old)).then_some(position + 1),
                );
                before = now;
            }
            Some(((never_rises, measure.is_set(), falls.len()), falls, measure))
        };
        let mut scored: Vec<_> =
            measure::candidates(shop, self.claim, self.sample).into_iter().filter_map(score).collect();
        // A set that is picked by a number often shrinks only by chance.
        let is_structural = |measure: &Measure| Arithmetic::of(shop.model, &measure.term) == Arithmetic::None;
        scored.retain(|((never_rises, is_set, _), _, measure)| {
            repeats
                || (*never_rises
                    && *is_set
                    && (measure.is_distance || (self.is_stepwise && is_structural(measure))))
        });
        scored.sort_by_key(|(score, ..)| std::cmp::Reverse(*score));
        let tries =
            scored.iter().flat_map(|(_, falls, measure)| falls.iter().map(move |length| (*length, measure)));
        let mut tries = Vec::from_iter(tries);
        if self.is_stepwise {
            tries.sort_by_cached_key(|(length, measure)| {
                (!measure.is_set(), !is_structural(measure), *length)
            });
        }
        tries
            .into_iter()
            .filter(|(length, _)| *length < steps.len())
            .take(Threshold::MeasureTries.get())
            .find_map(|(length, measure)| {
                (0..=known.len()).rev().find_map(|position| {
                    let mut measures = known.clone();
                    measures.insert(position, measure.clone());
                    Some((self.literal_plan(&steps[..length], &[], &measures)?, measures))
                })
            })
    }

    /// Where the end is too far to be found, tries to bring some condition of the model nearer to being true.
    fn guess_measure(&mut self) -> bool {
        let known = self.strategy.measures.clone();
        if known.len() >= Threshold::Measures.get() {
            return false;
        }
        let mut candidates = measure::candidates(self.shop, self.claim, self.sample);
        candidates.retain(|measure| measure.is_distance);
        for measure in candidates.into_iter().take(Threshold::MeasureTries.get()) {
            self.strategy.measures.push(measure);
            if self.plan(1..=self.short(), &[], false, Threshold::PlanQuota.amount()) {
                return true;
            }
            self.strategy.measures.clone_from(&known);
        }
        false
    }

    /// Drops each plan that works in no sample in which the new one does not. A plan without supply is never given
    /// up for one with it.
    fn drop_plans_outdone_by(&mut self, new: &Plan) {
        let (shop, claim, Strategy { plans, measures }) = (self.shop, self.claim, &mut *self.strategy);
        let formula = new.formula(shop, claim, measures);
        let others: Vec<&Sample> =
            self.earlier.iter().filter(|sample| !shop.holds(sample, &formula)).collect();
        plans.retain(|plan| {
            let formula = plan.formula(shop, claim, measures);
            plan.supplies().count() < new.supplies().count()
                || others.iter().any(|sample| shop.holds(sample, &formula))
        });
    }

    fn trap(&mut self, detail: Detail, may_supply: bool, quota: u64) -> Closure {
        let facts = Facts::of(self.shop, self.claim, self.sample, detail);
        if facts.all.iter().all(|fact| fact.detail < detail) && detail > Detail::Particular {
            return Closure::Nothing;
        }
        let (mut trap, budget) = (Trap::around(&facts), &mut self.budget.with_quota(quota));
        let Ok(session) = self.sessions.proving.get() else { return Closure::Nothing };
        let mut prover = Prover::new(session, self.shop, self.claim, &facts);
        let mut close = |prover: &mut Prover| {
            let closed = ambient::doing(Activity::Induction, || prover.close(&mut trap, budget));
            tracing::debug!(
                claim = self.claim.query.name,
                facts = facts.all.len(),
                ?closed,
                left = budget.quota_left(),
                "trap"
            );
            closed == Ok(true)
        };
        if !close(&mut prover) {
            return Closure::Nothing;
        }
        if may_supply {
            prover.allow_supply();
            if !close(&mut prover) {
                return Closure::Events;
            }
        }
        Closure::Everything(facts, trap.proved())
    }

    fn explain(&mut self, facts: &Facts, whole: &Trap, may_supply: bool, quota: u64) -> Finding {
        let (shop, claim, sample) = (self.shop, self.claim, self.sample);
        let budget = &mut self.budget.with_quota(2 * quota);
        ambient::doing(Activity::Explanation, || {
            let mut certificate = None;
            let trimmed = self.sessions.proving.get().ok().and_then(|session| {
                let mut prover = Prover::new(session, shop, claim, facts);
                if may_supply {
                    prover.allow_supply();
                }
                let trimmed = prover.trim(whole, budget).ok();
                if self.certifies {
                    certificate = prover
                        .certificate(trimmed.as_ref().unwrap_or(whole), &mut budget.with_quota(u64::MAX));
                }
                trimmed
            });
            let (trap, budget) = (trimmed.as_ref().unwrap_or(whole), &mut budget.with_quota(quota));
            let session = sample.run.as_ref().and_then(|_| self.sessions.explaining.get().ok());
            let mut prover = session.map(|session| Prover::new(session, shop, claim, facts));
            let blocked = blame::ways_out(shop.model, facts, trap).into_iter().map(|id| {
                (id, prover.as_mut().map(|prover| prover.blockers(trap, id, budget)).unwrap_or_default())
            });
            let stuck = blame::tell(shop, claim, sample, (facts, trap, trimmed.is_some()), blocked.collect());
            let start = trimmed.and_then(|mut trap| trap.facts.remove(&(trap.start, None)));
            let formula = start.map(|literals| cube::formula(claim, facts, literals.into_iter()));
            Finding::Stuck(Box::new(Stuck { certificate, ..stuck }), formula)
        })
    }
}
