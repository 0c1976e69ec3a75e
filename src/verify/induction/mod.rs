//! The engine that proves a goal unreachable, for any number of objects and events: k-induction (Sheeran, Singh and
//! Stålmarck), strengthened by inferred lemmas.
//!
//! It asks the cheap questions first. Do the constraints alone rule the goal out? Is its negation inductive? Is it
//! inductive with lemmas? Each is a few [`obligations`] for the solver, about a step from any valid state.
//! [`houdini`] finds the lemmas, among [`hints`] and the [`conjecture`]s that fit the runs of [`sampling`]. Then
//! [`explain`] says what the proof needed.
//!
//! Unlike in the original, the states of a step need not differ, and k stays small. Strength comes from the lemmas.

mod blame;
pub(super) mod build;
mod cases;
mod certificate;
mod conjecture;
mod explain;
mod finiteness;
mod hints;
mod houdini;
mod knowledge;
mod lemmas;
pub(super) mod likely;
mod obligations;
mod regression;
mod regrouping;
mod sampling;
mod settings;
mod vocabulary;
mod wording;

use std::collections::BTreeSet;

use bauml_lang::model::Goal;

use self::houdini::Attempt;
use self::knowledge::Knowledge;
use self::lemmas::{LemmaId, Scope};
use self::obligations::{Aim, Obligation, ObligationSolver, UnsatCore, is_about_states, span};
use self::sampling::Sampler;
pub(super) use self::vocabulary::mining;
use super::engine::{Discovery, Engine, Lemma, Shared};
use super::ledger::Allowance;
use super::problem::{GoalId, Problem};
use super::round::{Proving, Round};
use super::{Coverage, InductionCounterexample, Method, Proof};
use crate::interpret::State;
use crate::runtime::cost::{Activity, price};
use crate::runtime::tuning::{Technique, Threshold};
use crate::runtime::{Budget, Stop, ambient};
use crate::translate::Purpose;

/// When no lemmas will do, k-induction is tried up to this k. Each further event makes the step much harder.
const LAST_RESORT_DEPTH: usize = 3;

/// A proof before it is explained.
struct Argument {
    /// The goal's own obligations, each with the core of its refutation.
    parts: Vec<(Obligation, UnsatCore)>,
    /// Whether it argues by induction over runs, and not from one state or event alone.
    is_inductive: bool,
}

/// How far the proof of one goal has got. It is kept from round to round.
#[derive(Default)]
struct Progress {
    /// The obligations that have a counterexample when nothing is assumed.
    failed: Vec<Obligation>,
    refuted: Vec<(Obligation, UnsatCore)>,
    attempt: Attempt,
    /// Which of the goal's predicates the search for lemmas is about.
    variant: usize,
    /// The rounds in which it has had a turn at lemmas although it should be reachable.
    turns: usize,
    /// Whether more effort cannot help.
    is_hopeless: bool,
    /// Whether the solver has given up on an obligation with products.
    met_products: bool,
}

/// What proofs share, made when the first one is tried.
struct Tools<'m> {
    checker: ObligationSolver<'m>,
    /// Those whose cores name parts of the model: one on the schema for explanations, one on that for proofs.
    explaining_checkers: [Option<ObligationSolver<'m>>; 2],
    known: Knowledge,
    sampler: Sampler<'m>,
}

pub struct Prover<'m> {
    problem: &'m Problem<'m>,
    tools: Option<Tools<'m>>,
    progress: Vec<Progress>,
    /// How many of the shared states the sampler has had.
    shared_states: usize,
    /// The lemmas that the other engines have been told of.
    shared_lemmas: BTreeSet<LemmaId>,
    /// All that is proved of every reachable state: those lemmas, and the queries of one step.
    invariants: Vec<Lemma>,
    /// What the present round has found.
    discoveries: Vec<Discovery>,
    /// By goal, the last counterexample to induction.
    counterexamples: Vec<Option<InductionCounterexample>>,
    /// The quota for one call of the solver.
    call_quota: u64,
}

impl Engine for Prover<'_> {
    fn name(&self) -> &'static str {
        "induction"
    }

    fn seeks_witnesses(&self) -> bool {
        false
    }

    fn can_advance(&self, goal: GoalId) -> bool {
        !self.progress[goal].is_hopeless
    }

    fn run(
        &mut self,
        round: Round,
        goals: &[GoalId],
        shared: &Shared,
        allowance: &mut Allowance,
    ) -> Vec<Discovery> {
        let is_due = |&goal: &GoalId| !self.problem.is_left_to_building(goal, round);
        let goals = &Vec::from_iter(goals.iter().copied().filter(is_due));
        if goals.is_empty() || round.proving == Proving::Nothing {
            return Vec::new();
        }
        let make_tools = || allowance.share(goals, Activity::Translation, || Tools::new(self.problem)).ok();
        let Some(mut tools) = self.tools.take().or_else(make_tools) else {
            goals.iter().for_each(|&goal| self.progress[goal].is_hopeless = true);
            return Vec::new();
        };
        tools
            .sampler
            .add_states(&shared.states[std::mem::replace(&mut self.shared_states, shared.states.len())..]);
        // A goal gets four calls' worth in each round, so that one hard obligation cannot take it all.
        self.call_quota = round.quota / 2;
        let (quota, mut wasted, mut goals) = (2 * round.quota, 0, goals.to_vec());
        goals.sort_by_key(|&goal| self.progress[goal].turns);
        for goal in goals {
            if self.can_advance(goal) && allowance.covers(goal) {
                let is_awaited = self.problem.expects_reachable(goal) && round.proving == Proving::Everything;
                // A goal that should be reachable mostly is. So lemmas that prove no such goal get the quota of one.
                let must_wait = is_awaited && wasted >= quota * price::SOLVER_UNIT;
                let round = Round {
                    proving: if must_wait { Proving::WithoutLemmas } else { round.proving },
                    ..round
                };
                let prove = |budget: &mut Budget| {
                    (self.prove(&mut tools, goal, round, budget), budget.cost().total())
                };
                let (proof, steps) = allowance.spend(&[goal], Activity::Induction, &mut { quota }, prove);
                if is_awaited && !must_wait && proof.is_none() {
                    self.progress[goal].turns += 1;
                    wasted += steps;
                }
                self.discoveries.extend(proof.map(|proof| Discovery::Proof(goal, proof)));
            }
        }
        self.tools = Some(tools);
        std::mem::take(&mut self.discoveries)
    }

    fn describe(&self, goal: GoalId, coverage: &mut Coverage) {
        coverage.counterexample = self.counterexamples[goal].clone();
        coverage.met_products = self.progress[goal].met_products;
    }
}

impl Prover<'_> {
    pub fn start<'m>(problem: &'m Problem<'m>) -> Result<Box<dyn Engine + 'm>, Stop> {
        let (progress, counterexamples) = problem.targets.iter().map(|_| Default::default()).unzip();
        let (tools, invariants, shared_states, shared_lemmas, discoveries, call_quota) = Default::default();
        Ok(Box::new(Prover {
            problem,
            tools,
            progress,
            invariants,
            shared_states,
            shared_lemmas,
            discoveries,
            counterexamples,
            call_quota,
        }))
    }
}

impl<'m> Prover<'m> {
    fn prove(
        &mut self,
        tools: &mut Tools<'m>,
        goal: GoalId,
        round: Round,
        budget: &mut Budget,
    ) -> Option<Proof> {
        let mut argument = self.argue(tools, goal, round.proving, budget)?;
        // A proved goal has no later round in which to finish its explanation, so that gets a generous quota now.
        let budget = &mut budget.with_quota(Threshold::ExplanationQuota.amount().saturating_mul(round.quota));
        let proof = ambient::doing(Activity::Explanation, || {
            budget.at_most(Threshold::MinimisingQuota.amount(), |budget| {
                self.trim(tools, &mut argument, budget)
            });
            self.explain(tools, goal, &argument, budget)
        });
        let certify = || self.certificate(tools, &argument, budget);
        let proof = Proof { certificate: self.problem.certifies.then(certify).flatten(), ..proof };
        tools.checker.met_products = false;
        self.publish(tools, goal, &argument);
        Some(proof)
    }

    /// Tells the other engines of the proof's lemmas, and lets the other goals profit from all that it has shown.
    fn publish(&mut self, tools: &mut Tools<'m>, goal: GoalId, argument: &Argument) {
        let (known, model) = (self.invariants.len(), tools.known.vocabulary.model.clone());
        for id in argument.lemmas(&tools.known.store) {
            let lemma = &tools.known.store.lemmas[id];
            if lemma.scope == Scope::State && self.shared_lemmas.insert(id) {
                let lemma = Lemma { model: model.clone(), holds: lemma.holds.clone() };
                self.invariants.push(lemma.clone());
                self.discoveries.push(Discovery::Lemma(lemma));
            }
        }
        if let Goal::Query(query) = self.problem.goal(goal) {
            for holds in hints::of_query(&model, &model[query]).concat() {
                // As a hint it may have been given up, while its own proof went on to a later tier.
                let hint = tools.known.hint(holds.clone());
                tools.known.store.lemmas[hint].first_tier = 0;
                self.invariants.push(Lemma { model: model.clone(), holds });
            }
        }
        for (shown, progress) in self.counterexamples.iter_mut().zip(&mut self.progress) {
            if shown.take_if(|shown| breaks(&self.invariants[known..], shown)).is_some() {
                progress.is_hopeless = false;
                progress.attempt.tier = progress.attempt.tier.min(Threshold::LemmaTiers.get() - 1);
            }
        }
    }

    /// Keeps the counterexample for the report, unless its state is known to be unreachable.
    fn note_counterexample(&mut self, goal: GoalId, counterexample: Option<InductionCounterexample>) {
        if let Some(counterexample) = counterexample.filter(|it| !breaks(&self.invariants, it)) {
            self.counterexamples[goal] = Some(counterexample);
        }
    }

    fn argue(
        &mut self,
        tools: &mut Tools<'m>,
        goal: GoalId,
        proving: Proving,
        budget: &mut Budget,
    ) -> Option<Argument> {
        let mut progress = std::mem::take(&mut self.progress[goal]);
        progress.is_hopeless = tools.checker.translation.gap().is_some();
        let argument = if progress.is_hopeless {
            None
        } else {
            self.advance(tools, goal, &mut progress, proving, budget)
        };
        progress.met_products |= std::mem::take(&mut tools.checker.met_products);
        self.progress[goal] = progress;
        argument
    }

    fn advance(
        &mut self,
        tools: &mut Tools<'m>,
        goal: GoalId,
        progress: &mut Progress,
        proving: Proving,
        budget: &mut Budget,
    ) -> Option<Argument> {
        let (model, kind) = (self.problem.model, self.problem.goal(goal));
        let first = Aim { goal, variant: 0, time: 0 };
        if is_about_states(model, kind)
            && let Some(part) =
                self.refute_without_lemmas(tools, progress, Obligation::Anywhere(first), budget)
        {
            return Some(Argument { parts: vec![part], is_inductive: false });
        }
        for depth in BTreeSet::from([1, span(model, kind)]) {
            if let argument @ Some(_) = self.k_induction(tools, goal, depth, progress, budget) {
                return argument;
            }
        }
        progress.is_hopeless = progress.failed.contains(&Obligation::Start(first));
        // Only a goal about states can hold at time 0, and such a goal has one variant.
        let start =
            progress.refuted.iter().find(|(refuted, _)| *refuted == Obligation::Start(first))?.clone();
        // A goal that should be reachable usually is, a few events further on. So its lemmas wait for a later
        // round.
        if proving
            < if self.problem.expects_reachable(goal) { Proving::Everything } else { Proving::WhatIsExpected }
        {
            return None;
        }
        progress.attempt.shelved.clear();
        while Technique::Lemmas.is_on() && progress.attempt.tier < Threshold::LemmaTiers.get() {
            let aim = Aim { goal, variant: progress.variant, time: 1 };
            let infer = || self.infer(tools, aim, &mut progress.attempt, budget);
            if let Some(core) = ambient::doing(Activity::Lemmas, infer).ok()? {
                return Some(Argument {
                    parts: vec![start, (Obligation::Step(aim), core)],
                    is_inductive: true,
                });
            }
            progress.variant = (progress.variant + 1) % tools.checker.variants(goal).len();
            progress.attempt.tier += usize::from(progress.variant == 0);
        }
        progress.is_hopeless = true;
        (2..=LAST_RESORT_DEPTH).find_map(|depth| self.k_induction(tools, goal, depth, progress, budget))
    }

    /// Induction without lemmas, for k = `depth`: no run shorter than that has the goal, and no step of that many
    /// events brings it about.
    fn k_induction(
        &mut self,
        tools: &mut Tools<'m>,
        goal: GoalId,
        depth: usize,
        progress: &mut Progress,
        budget: &mut Budget,
    ) -> Option<Argument> {
        (0..tools.checker.variants(goal).len()).find_map(|variant| {
            let starts = (0..depth).map(|time| Obligation::Start(Aim { goal, variant, time }));
            let obligations = starts.chain([Obligation::Step(Aim { goal, variant, time: depth })]);
            let parts: Vec<_> = obligations
                .map(|obligation| self.refute_without_lemmas(tools, progress, obligation, budget))
                .collect::<Option<_>>()?;
            let is_inductive = depth > 1 || is_about_states(self.problem.model, self.problem.goal(goal));
            Some(Argument {
                is_inductive: is_inductive || parts.iter().any(|(_, core)| core.hypothesis),
                parts,
            })
        })
    }

    /// Refutes an obligation without lemmas, unless the answer is known already.
    fn refute_without_lemmas(
        &mut self,
        tools: &mut Tools<'m>,
        progress: &mut Progress,
        obligation: Obligation,
        budget: &mut Budget,
    ) -> Option<(Obligation, UnsatCore)> {
        let known = |progress: &Progress| {
            progress.refuted.iter().find(|(refuted, _)| *refuted == obligation).cloned()
        };
        if known(progress).is_none() && !progress.failed.contains(&obligation) {
            match self.refute(tools, obligation, &[], budget).ok()? {
                Some(core) => progress.refuted.push((obligation, core)),
                None => {
                    progress.failed.push(obligation);
                    if let Obligation::Step(Aim { goal, time: 1, .. }) = obligation {
                        self.note_counterexample(goal, tools.checker.counterexample(goal));
                    }
                }
            }
        }
        known(progress)
    }

    /// The core of the obligation's refutation, or `None` if it has a counterexample. A solver that gives up may
    /// have been building an infinite state, so it is asked again with the finiteness laws.
    fn refute(
        &mut self,
        tools: &mut Tools<'m>,
        obligation: Obligation,
        assumed: &[LemmaId],
        budget: &mut Budget,
    ) -> Result<Option<UnsatCore>, Stop> {
        let mut refute = |assumed: &[LemmaId], effort: u64| {
            budget.at_most(effort, |budget| {
                tools.checker.refute(&tools.known.store, obligation, assumed, &BTreeSet::new(), budget)
            })
        };
        let mut answer = refute(assumed, self.call_quota);
        for laws in tools.known.laws.iter().filter(|laws| !laws.is_empty()) {
            if let Err(Stop::Quota | Stop::Incomplete | Stop::Memory) = answer {
                answer = refute(&[assumed, laws].concat(), self.call_quota);
            }
        }
        answer
    }
}

fn breaks(invariants: &[Lemma], counterexample: &InductionCounterexample) -> bool {
    let state = State::from(&counterexample.state);
    invariants.iter().any(|invariant| invariant.is_broken_in(&state))
}

impl<'m> Tools<'m> {
    fn new(problem: &'m Problem<'m>) -> Result<Self, Stop> {
        Ok(Tools {
            checker: ObligationSolver::new(problem, Purpose::Proof, false)?,
            explaining_checkers: [None, None],
            known: Knowledge::new(problem.model),
            sampler: Sampler::new(problem),
        })
    }

    fn describe(&self, id: LemmaId) -> String {
        wording::describe(
            &self.known.vocabulary.model,
            &self.checker.translation,
            &self.known.store.lemmas[id],
        )
    }
}
