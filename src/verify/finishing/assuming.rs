//! Covers the reachable states by assuming likely invariants, and proves those afterwards.
//!
//! Where objects are tied together in many ways, most valid states are nonsense, and each kind of nonsense would need a
//! plan or a lead of its own. Here random runs say what is sensible, and their states get the plans. The solver then
//! looks, one [region](super::regions) at a time, for a state without a plan. That is ruled out by a formula which is
//! true in all those runs. Once it finds no such state, its cores name the few [assumptions](super::assumptions) that
//! matter, and only those go to the engines for safety. A run that breaks one is a further sample.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{EventId, Expr};

use super::assumptions::{Assumptions, Status};
use super::case::{Case, Cover, Standing};
use super::claim::Sample;
use super::leads::Turn;
use super::ocl;
use super::plan::Plan;
use super::planner::Finding;
use super::refine::Refinement;
use super::regions::{Openings, Regions};
use super::safety::{self, Question};
use super::session::Example;
use super::workshop::Workshop;
use crate::interpret::{State, Upkeep, Value};
use crate::runtime::Stop;
use crate::runtime::cost::Activity;
use crate::runtime::outcome::UnknownReason;
use crate::runtime::tuning::{Threshold, Tuning};
use crate::verify::Verdict;
use crate::verify::induction::likely::{Arithmetic, Focus, LikelyInvariants};
use crate::verify::induction::mining;
use crate::verify::problem::Problem;

/// How often the solver or the engines for safety may give up, before the attempt ends.
const SETBACKS: u32 = 3;
/// A first glance at an assumption gets one part in this many of its effort.
const GLANCE: u64 = 10;

struct Attempt<'a, 'm> {
    refinement: &'a mut Refinement<'m>,
    at: usize,
    assumptions: Assumptions<'a>,
    regions: Regions,
    /// Instances that runs reach, and how many of the sampled states they are from.
    sensible: Vec<Sample>,
    states_seen: usize,
    /// Those on which the plans have not been tested, the smallest last.
    untested: Vec<Sample>,
    /// Whether some of them lie in the gap of their region.
    has_stale_regions: bool,
    /// For a region, the positions of the assumptions that its states have called for.
    assumed: BTreeMap<Openings, Vec<usize>>,
    /// By the exact text of a gap that is empty, the assumptions that this rests on.
    refuted: BTreeMap<String, Vec<usize>>,
    setbacks: u32,
}

impl Refinement<'_> {
    /// Covers the case, or leaves it open with the plans, lemmas and leads that were found on the way.
    pub fn assume(&mut self, at: usize) {
        let (shop, case) = (&self.shop, &mut self.cases[at]);
        // Nothing may be assumed of the state after a round of a loop.
        if case.strategy.has_rounds() {
            return;
        }
        let start = case.purse.cost.total();
        let (model, upkeep) = (shop.model, &Upkeep::of(shop.model));
        let problem =
            Problem { model, waived: None, enforced: model, upkeep, targets: Vec::new(), certifies: false };
        let assumptions = case.purse.spend(Activity::Lemmas, |budget| {
            let mut likely = LikelyInvariants::new(&problem)?;
            likely.sample(case.samples.iter().filter_map(|sample| sample.run.clone()), budget)?;
            Assumptions::new(shop, likely)
        });
        let Ok(assumptions) = assumptions else { return };
        // The plans for nonsense would only make the solver's questions harder.
        (case.strategy, case.guesses) = Default::default();
        case.samples.retain(|sample| sample.run.is_some());
        let mut attempt = Attempt {
            regions: Regions::learn(shop, case, &[]),
            sensible: case.samples.clone(),
            untested: case.samples.clone(),
            refinement: self,
            at,
            assumptions,
            states_seen: 0,
            has_stale_regions: false,
            assumed: BTreeMap::new(),
            refuted: BTreeMap::new(),
            setbacks: 0,
        };
        let last_step = start.saturating_add(Threshold::AssumingSteps.amount());
        while attempt.case().purse.cost.total() < last_step
            && attempt.setbacks < SETBACKS
            && attempt.take_turn() == Ok(true)
        {}
    }
}

impl<'m> Attempt<'_, 'm> {
    fn case(&mut self) -> &mut Case<'m> {
        &mut self.refinement.cases[self.at]
    }

    /// Deals with one state that has no plan, or else tries to prove the assumptions. Says whether to go on.
    fn take_turn(&mut self) -> Result<bool, Stop> {
        self.case().purse.check()?;
        if let Some(sample) = self.sampled_without_plan() {
            return Ok(self.plan(sample));
        }
        if std::mem::take(&mut self.has_stale_regions) {
            let sensible = std::mem::take(&mut self.sensible);
            self.evaluate(|regions, shop, case| *regions = Regions::learn(shop, case, &sensible));
            self.sensible = sensible;
        }
        let (mut gaps, mut needed) = (Vec::new(), BTreeSet::new());
        for region in 0..self.regions.openings.len() {
            let gap = self.regions.gap(region, &self.refinement.shop, &self.refinement.cases[self.at]);
            let core = match self.example(region, &gap) {
                Ok(Example::Impossible(core)) => core,
                Ok(Example::Found(sample)) => return self.close_gap(region, *sample),
                Err(_) => {
                    let assumed = self.assumed.get(&self.regions.openings[region]);
                    self.assumptions.drop_likeliest_culprit(assumed.map_or(&[], Vec::as_slice));
                    self.setbacks += 1;
                    return Ok(true);
                }
            };
            gaps.push(ocl::all(core.iter().map(|&at| self.assumptions.all[at].formula.clone()).chain([gap])));
            needed.extend(core);
        }
        // Most false assumptions have a short run, and the true ones may then be needless.
        if !self.prove(&needed, true)?
            && (needed.iter().any(|&at| !self.assumptions.stands(at)) || !self.prove(&needed, false)?)
        {
            return Ok(true);
        }
        let (needed, case) =
            (needed.iter().map(|&at| &self.assumptions.all[at]), &mut self.refinement.cases[self.at]);
        if !case.strategy.has_rounds() {
            let rested_on = needed.clone().flat_map(|it| &it.lemmas);
            case.lemmas = needed.clone().map(|it| &it.text).chain(rested_on).cloned().collect();
            case.cover = Some(Cover { invariants: needed.map(|it| it.formula.clone()).collect(), gaps });
            (case.standing, case.unreached) = (Standing::Covered, Vec::new());
        }
        Ok(false)
    }

    /// A state in the region's gap, or else the positions of the assumptions that rule all of them out.
    fn example(&mut self, region: usize, gap: &Expr) -> Result<Example, Stop> {
        let Refinement { shop, sessions, cases, .. } = &mut *self.refinement;
        let (case, assumptions, text) = (&mut cases[self.at], &self.assumptions, format!("{gap:?}"));
        if let Some(core) =
            self.refuted.get(&text).filter(|core| core.iter().all(|&at| assumptions.stands(at)))
        {
            return Ok(Example::Impossible(core.clone()));
        }
        let positions = self.assumed.entry(self.regions.openings[region].clone()).or_default();
        positions.retain(|&at| assumptions.stands(at));
        let assumed: Vec<&Expr> = positions.iter().map(|&at| &assumptions.all[at].formula).collect();
        let (gap, quota) = (
            safety::with_unused(shop, gap),
            Threshold::PlanQuota.amount().saturating_mul(4 << self.setbacks),
        );
        let example = case.purse.spend(Activity::Induction, |budget| {
            sessions.searching.get()?.example(
                shop,
                &case.claim,
                &gap,
                &assumed,
                &mut budget.with_quota(quota),
            )
        });
        tracing::debug!(
            plans = ?Vec::from_iter(self.regions.plans(region, case).map(|plan| plan.opening().map(|event| &shop.model[event].name))),
            assumed = assumed.len(),
            uncovered = ?example.as_ref().map(|example| matches!(example, Example::Found(_))),
            steps = case.purse.cost.total(),
            "region"
        );
        let Ok(Example::Impossible(core)) = example else { return example };
        let core: Vec<usize> = core.into_iter().map(|at| positions[at]).collect();
        self.refuted.insert(text, core.clone());
        Ok(Example::Impossible(core))
    }

    /// The smallest sampled instance for which no plan works.
    fn sampled_without_plan(&mut self) -> Option<Sample> {
        let (states, mut untested) = (self.assumptions.likely.states(), std::mem::take(&mut self.untested));
        let new = &states[std::mem::replace(&mut self.states_seen, states.len())..];
        let (shop, Case { claim, purse, .. }) = (&self.refinement.shop, &mut self.refinement.cases[self.at]);
        purse.spend(Activity::Replay, |_| {
            let instances = new.iter().flat_map(|state| instances(&claim.variables, state));
            let in_domain = instances.filter(|it| it.satisfies(shop.model, &claim.domain));
            let in_domain = Vec::from_iter(in_domain.take(Threshold::PlannedSamples.get()));
            self.sensible.extend_from_slice(&in_domain);
            untested.extend(in_domain);
        });
        untested.sort_by_cached_key(|sample| std::cmp::Reverse(sample.state.objects().len()));
        let mut is_stale = self.has_stale_regions;
        let sample = self.evaluate(|regions, shop, case| {
            let gaps = ocl::any((0..regions.openings.len()).map(|region| regions.gap(region, shop, case)));
            let covered = case.strategy.formula(shop, &case.claim);
            std::iter::from_fn(|| untested.pop()).find(|sample| {
                is_stale = is_stale || shop.holds(sample, &gaps);
                is_stale && !shop.holds(sample, &covered)
            })
        });
        (self.untested, self.has_stale_regions) = (untested, is_stale);
        sample
    }

    /// Does work with the interpreter, at the case's expense.
    fn evaluate<T>(&mut self, work: impl FnOnce(&mut Regions, &Workshop, &Case) -> T) -> T {
        let Refinement { shop, cases, .. } = &mut *self.refinement;
        let mut purse = cases[self.at].purse.clone();
        let result = purse.spend(Activity::Replay, |_| work(&mut self.regions, shop, &cases[self.at]));
        cases[self.at].purse = purse;
        result
    }

    /// Rules out a state of the region's gap, or gives it a plan. Says whether it did.
    ///
    /// What is about links and states is tried before what is about numbers. A state may break many formulas that have
    /// nothing to do with its having no plan, and those with numbers are the dearer ones to carry along.
    fn close_gap(&mut self, region: usize, sample: Sample) -> Result<bool, Stop> {
        let (model, case) = (self.refinement.shop.model, &self.refinement.cases[self.at]);
        let moves = self.regions.plans(region, case).flat_map(|plan| &plan.moves);
        let events: Vec<EventId> = moves.filter_map(|step| step.script.event).collect();
        let conditions =
            mining::conditions(case.claim.query).chain(&self.regions.guards).chain([&case.claim.domain]);
        let focus = Focus::new(model, &events, conditions.collect());
        let [structural, plain] = [Arithmetic::None, Arithmetic::Plain].map(|most| focus.simplest(most));
        Ok(self.recall(region, &sample, &structural)
            || self.plan_another_way(region, &sample)
            || self.conjecture(region, &sample, &structural)?
            || self.recall(region, &sample, &focus)
            || (!events.is_empty() && self.conjecture(region, &sample, &plain)?)
            || self.serve(region, &sample)
            || self.plan_briefly(region, &sample)
            || self.conjecture(region, &sample, &focus)?
            || self.plan(sample))
    }

    fn serve(&mut self, region: usize, sample: &Sample) -> bool {
        let assumed = self.assumed.get(&self.regions.openings[region]).cloned().unwrap_or_default();
        let is_served = self.evaluate(|regions, shop, case| regions.serve(region, shop, case, sample));
        self.assumed.entry(self.regions.openings[region].clone()).or_insert(assumed);
        is_served
    }

    /// Gives the state a plan that starts with one of the region's events, if that takes a path on which no plan goes yet.
    fn plan_another_way(&mut self, region: usize, sample: &Sample) -> bool {
        let known = self.case().strategy.clone();
        let is_planned = self.refinement.with_planner(self.at, sample, |planner| planner.plan_briefly());
        let case = &mut self.refinement.cases[self.at];
        let is_another_way = |new: &Plan| {
            let is_known = |plan: &Plan| {
                plan.moves.first().map(|it| &it.script) == new.moves.first().map(|it| &it.script)
            };
            self.regions.openings[region].contains(&new.opening()) && !known.plans.iter().any(is_known)
        };
        let is_kept = is_planned && case.strategy.plans.last().is_some_and(is_another_way);
        if is_kept {
            case.samples.push(sample.clone());
        } else {
            case.strategy = known;
        }
        is_kept
    }

    fn plan_briefly(&mut self, region: usize, sample: &Sample) -> bool {
        let is_planned = self.case().guesses < Threshold::GuessedPlans.get()
            && self.refinement.with_planner(self.at, sample, |planner| planner.plan_briefly());
        self.case().guesses += usize::from(is_planned);
        self.case().samples.extend(is_planned.then(|| sample.clone()));
        is_planned && self.serve(region, sample)
    }

    /// Gives a sensible state a plan, and says whether it got one. If it is stuck, a run to it is asked for.
    fn plan(&mut self, sample: Sample) -> bool {
        let finding = self.refinement.with_planner(self.at, &sample, |planner| planner.decide());
        let (is_planned, case) = (matches!(finding, Finding::Planned), self.case());
        match finding {
            Finding::Planned => case.samples.push(sample),
            Finding::Stuck(_, Some(cube)) => case.leads.push((cube, sample)),
            Finding::Stuck(_, None) | Finding::Neither => case.awkward = Some(sample),
        }
        is_planned
    }

    /// Assumes a known formula that the state breaks, and says whether there is one.
    fn recall(&mut self, region: usize, sample: &Sample, focus: &Focus) -> bool {
        let Refinement { shop, cases, .. } = &mut *self.refinement;
        let assumed = self.assumed.entry(self.regions.openings[region].clone()).or_default();
        let known = cases[self.at]
            .purse
            .spend(Activity::Replay, |_| self.assumptions.known_against(shop, sample, focus, assumed));
        self.adopt(region, known)
    }

    /// Assumes conjectures that the state breaks, and says whether there are any.
    fn conjecture(&mut self, region: usize, sample: &Sample, focus: &Focus) -> Result<bool, Stop> {
        let Refinement { shop, cases, .. } = &mut *self.refinement;
        let new = cases[self.at]
            .purse
            .spend(Activity::Lemmas, |budget| self.assumptions.new_against(shop, sample, focus, budget))?;
        Ok(self.adopt(region, new))
    }

    fn adopt(&mut self, region: usize, assumptions: Vec<usize>) -> bool {
        assumptions.iter().for_each(|&at| tracing::debug!(assume = self.assumptions.all[at].text));
        self.assumed.entry(self.regions.openings[region].clone()).or_default().extend(&assumptions);
        !assumptions.is_empty()
    }

    /// Whether all the assumptions at these positions can be proved. Those that are false or too hard are dropped.
    fn prove(&mut self, needed: &BTreeSet<usize>, is_glance: bool) -> Result<bool, Stop> {
        let all = &self.assumptions.all;
        let is_open =
            |&at: &usize| all[at].status == Status::Likely || (all[at].status == Status::Hard && !is_glance);
        let open: Vec<usize> = needed.iter().copied().filter(is_open).collect();
        let questions: Vec<_> = open.iter().map(|&at| Question::Breaks(all[at].formula.clone())).collect();
        if open.is_empty() {
            return Ok(needed.iter().all(|&at| all[at].status == Status::Proved));
        }
        let mut tuning = Tuning::current();
        tuning.fix(Threshold::StructuralTiers, 1);
        // What random runs have missed mostly lies deep.
        let turn = Turn { setbacks: self.setbacks, share: if is_glance { GLANCE } else { 1 }, is_deep: true };
        let answers = tuning.during(|| self.refinement.ask(&[self.at], &questions, turn));
        let Refinement { shop, cases, .. } = &mut *self.refinement;
        let (case, mut runs, mut is_undecided) = (&mut cases[self.at], Vec::new(), false);
        for (at, (outcome, time)) in open.into_iter().zip(answers) {
            let assumption = &mut self.assumptions.all[at];
            case.purse.pay(outcome.cost, time);
            tracing::debug!(assumption.text, steps = outcome.cost.total(), verdict = ?std::mem::discriminant(&outcome.verdict), "safety");
            match outcome.verdict {
                Verdict::Unreachable(proof) => {
                    assumption.status = Status::Proved;
                    shop.remember(&[std::slice::from_ref(&assumption.text), &proof.lemmas].concat());
                    assumption.lemmas = proof.lemmas;
                }
                Verdict::Reachable(run) => {
                    assumption.status = Status::Dropped;
                    runs.push(*run);
                }
                Verdict::Unknown(unknown) => {
                    if let UnknownReason::Stopped(Stop::Fault(fault)) = unknown.reason {
                        case.purse.fault = Some(fault);
                    }
                    // The first turn has little effort, and no lemmas of the others to go by.
                    assumption.status =
                        if self.setbacks > 0 && !is_glance { Status::Dropped } else { Status::Hard };
                    is_undecided = !is_glance;
                }
            }
        }
        if !runs.is_empty() {
            // These may differ from all samples in their numbers alone.
            let ends = runs.iter().flat_map(|run| instances(&case.claim.variables, run.last_state()));
            let ends = case.purse.spend(Activity::Replay, |_| {
                Vec::from_iter(ends.filter(|it| it.satisfies(shop.model, &case.claim.domain)))
            });
            self.sensible.extend_from_slice(&ends);
            self.untested.extend(ends);
            case.purse.spend(Activity::Lemmas, |budget| self.assumptions.likely.sample(runs, budget))?;
        }
        self.setbacks += u32::from(is_undecided);
        Ok(needed.iter().all(|&at| self.assumptions.all[at].status == Status::Proved))
    }
}

/// The state with each way to give the variables objects. None if some variable is for a value.
fn instances(variables: &[Expr], state: &State) -> Vec<Sample> {
    let mut all = vec![Vec::new()];
    for variable in variables {
        let objects = Vec::from_iter(variable.ty.class().into_iter().flat_map(|class| state.members(class)));
        let extended = |bindings: &Vec<_>| {
            let with =
                |&object| [bindings.clone(), vec![(ocl::id(variable), Value::Object(object))]].concat();
            objects.iter().map(with).collect::<Vec<_>>()
        };
        all = all.iter().flat_map(extended).take(Threshold::PlannedSamples.get()).collect();
    }
    all.into_iter().map(|bindings| Sample { state: state.clone(), bindings, run: None }).collect()
}
