//! Lemma inference by Houdini (Flanagan and Leino): start from many candidate lemmas, and drop those that fail
//! until the rest are inductive together.
//!
//! Here the candidates are too many to list, so counterexamples to induction bring them in. Such a counterexample
//! has a state before an event and a state after it. If candidates rule out the state before, they are assumed from
//! then on. If none does, then no inductive conjunction of candidates rules out the state after either. That state
//! becomes a sample, and refutes every candidate that it breaks.
//!
//! Only the lemmas in the unsatisfiable core of a refutation are ever checked themselves. The candidates come in
//! *tiers* of growing weight, since a large space has many lemmas that fit the samples by chance.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{Goal, Slot};

use super::conjecture::{REACHABLE, Sample};
use super::knowledge::Knowledge;
use super::lemmas::{LemmaId, Scope};
use super::obligations::{Aim, Obligation, UnsatCore};
use super::vocabulary::mining::conditions;
use super::vocabulary::reads::{self, Arithmetic, Focus};
use super::{Prover, Tools};
use crate::interpret::check_initial;
use crate::runtime::cost::price;
use crate::runtime::tuning::Threshold;
use crate::runtime::{Budget, Stop};

/// The rounds for which a tier waits for its shelved lemmas, before the next is tried.
const WAITS: usize = 2;

/// The state of one goal's search for lemmas.
#[derive(Default)]
pub struct Attempt {
    pub tier: usize,
    /// For each lemma, and with `None` for the goal, the lemmas that its step assumes. Each was needed against a
    /// counterexample to that very step, which keeps the solver's questions small.
    assumed: BTreeMap<Option<LemmaId>, Vec<LemmaId>>,
    /// The rounds in which the tier has failed only for lack of shelved lemmas.
    waits: usize,
    /// The lemmas on which the solver gave up. They are left out until the next round.
    pub shelved: BTreeSet<LemmaId>,
    /// The lemmas for which it has once waited for a round with more quota.
    postponed: BTreeSet<LemmaId>,
    /// The refutation of the goal's step, which stands as long as its lemmas do.
    pub step: Option<UnsatCore>,
}

/// An obligation that has a counterexample, which the solver still holds.
struct Failure<'a> {
    aim: Aim,
    /// The lemma that it is about, unless that is the goal.
    lemma: Option<LemmaId>,
    /// Those whose lemmas it may assume.
    scopes: &'a [Scope],
    assumed: &'a [LemmaId],
    /// The lemmas that the goal's proof so far rests on.
    needed: &'a [LemmaId],
}

impl<'m> Prover<'m> {
    /// The core of the goal's induction step, once all the lemmas in it are proved. `None` if no lemmas of this
    /// tier are enough.
    pub(super) fn infer(
        &mut self,
        tools: &mut Tools<'m>,
        aim: Aim,
        attempt: &mut Attempt,
        budget: &mut Budget,
    ) -> Result<Option<UnsatCore>, Stop> {
        let (translation, mut scopes) = (&mut tools.checker.translation, vec![Scope::State]);
        if let Goal::Query(query) = self.problem.goal(aim.goal) {
            scopes.extend(translation.milestones(query).into_iter().map(|flag| Scope::History(query, flag)));
        }
        for event in self.problem.model.event_ids() {
            scopes
                .extend((0..translation.transitions.loop_heads(event)).map(|head| Scope::Loop(event, head)));
        }
        loop {
            let store = &tools.known.store;
            let stands = |id: &LemmaId| store.stands(*id, attempt.tier, &attempt.shelved);
            attempt.step.take_if(|core| !core.lemmas.iter().all(stands));
            let needed = store.closure(attempt.step.as_ref().map_or(&[], |core| &core.lemmas));
            let is_kept = |id: LemmaId| {
                store.lemmas[id].support.as_ref().is_some_and(|support| support.iter().all(stands))
            };
            // A needed lemma that still lacks its base case or its step.
            let open =
                needed.iter().copied().filter(|&id| store.lemmas[id].needs_induction()).find(|&id| {
                    !(store.lemmas[id].proved || (store.lemmas[id].holds_initially && is_kept(id)))
                });
            let obligation = match (open, &attempt.step) {
                (Some(id), _) if !store.lemmas[id].holds_initially => Obligation::LemmaStart(id),
                (Some(id), _) => Obligation::LemmaStep(id),
                (None, None) => Obligation::Step(aim),
                (None, Some(_)) => {
                    for id in needed {
                        // A restatement can always be shelved, in favour of what it restates.
                        let lemma = &mut tools.known.store.lemmas[id];
                        lemma.proved = lemma.restates.is_none();
                    }
                    return Ok(attempt.step.take());
                }
            };
            let assumed = attempt.assumed.entry(open).or_insert_with(|| Vec::from_iter(open));
            assumed.retain(|id| stands(id) || Some(*id) == open);
            let assumed = assumed.clone();
            // A lemma of every run must not rest on the history of one query.
            let is_general = open.is_some_and(|id| !store.lemmas[id].scope.is_history());
            let is_usable = |scope: &Scope| !(is_general && scope.is_history());
            let scopes: Vec<_> = scopes.iter().copied().filter(is_usable).collect();
            let failure = Failure { aim, lemma: open, scopes: &scopes, assumed: &assumed, needed: &needed };
            let start = budget.cost().total();
            let answer = self.refute(tools, obligation, &assumed, budget);
            tools.sampler.earn(budget.cost().total() - start);
            tracing::debug!(
                lemma = open.map(|id| tools.describe(id)),
                tier = attempt.tier,
                assumed = assumed.len(),
                answer = ?answer.as_ref().map(|core| core.as_ref().map(|core| core.lemmas.len())),
                steps = budget.cost().total(),
            );
            match (answer, open) {
                (Ok(Some(core)), Some(id)) if obligation == Obligation::LemmaStart(id) => {
                    let lemma = &mut tools.known.store.lemmas[id];
                    (lemma.holds_initially, lemma.laws_at_start) = (true, core.lemmas);
                }
                (Ok(Some(core)), Some(id)) => tools.known.store.lemmas[id].support = Some(core.lemmas),
                (Ok(Some(core)), None) => attempt.step = Some(core),
                (Ok(None), Some(id)) if obligation == Obligation::LemmaStart(id) => {
                    self.refute_at_start(tools, attempt.tier, id)?;
                }
                (Ok(None), _) => {
                    // The search for candidates is not cut short by the quota, which would waste it. It pays after.
                    let start = budget.cost().total();
                    if !self.repair(tools, attempt, &failure, budget)? {
                        attempt.waits = 0;
                        return Ok(None);
                    }
                    budget.spend_at((budget.cost().total() - start) / price::SOLVER_UNIT, 0)?;
                }
                // A plain lemma that is hard all by itself is mostly true. What would replace it mostly is not.
                (Err(Stop::Quota), Some(id))
                    if assumed == [id] && !tools.known.is_risky(id) && attempt.postponed.insert(id) =>
                {
                    return Err(Stop::Quota);
                }
                (Err(stop @ (Stop::Quota | Stop::Incomplete | Stop::Memory)), _)
                    if budget.quota_left() > 0 =>
                {
                    let culprits = culprits(&tools.known, &failure);
                    attempt
                        .shelved
                        .extend(Some(culprits).filter(|culprits| !culprits.is_empty()).ok_or(stop)?);
                }
                (Err(stop), _) => return Err(stop),
            }
        }
    }

    /// Drops a lemma that an initial state breaks, and takes that state as a sample.
    fn refute_at_start(&mut self, tools: &mut Tools<'m>, tier: usize, id: LemmaId) -> Result<(), Stop> {
        let scopes = BTreeSet::from([Scope::State, tools.known.store.lemmas[id].scope]);
        for (scope, sample) in tools.checker.observe(scopes, Scope::before)? {
            // Where the solver only approximates, the state may not be an initial one after all.
            let is_real = check_initial(self.problem.enforced, &sample.state).is_ok();
            if is_real && scope == Scope::State {
                tools.sampler.add_start(sample.state.clone())?;
            }
            tools.known.learn(scope, if is_real { REACHABLE } else { tier }, vec![sample])?;
        }
        tools.known.drop(id, tier);
        Ok(())
    }

    /// Rules the counterexample out, or else drops the lemma that it breaks. Says whether the goal's proof can go on.
    fn repair(
        &mut self,
        tools: &mut Tools<'m>,
        attempt: &mut Attempt,
        failure: &Failure,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        let before = tools.checker.observe(failure.scopes.iter().copied(), Scope::before)?;
        let claims = match (failure.lemma, self.problem.goal(failure.aim.goal)) {
            (None, Goal::Query(query)) => tools.known.hints_of(query),
            (lemma, _) => Vec::from_iter(lemma),
        };
        let at_loops = tools.known.at_loop_heads(&claims, before.iter().map(|(scope, _)| *scope));
        let earlier = tools.known.one_state_earlier(&claims, &before, attempt.tier)?;
        let mut helpers = known_helpers(&tools.known, attempt, failure, &before, [&earlier, &at_loops])?;
        if helpers.is_empty() {
            // Such a guess is quick to try, but no better than others that would need as much help.
            if let Some(id) = failure.lemma.filter(|&id| tools.known.is_regressed(id)) {
                tools.known.drop(id, attempt.tier);
                return Ok(true);
            }
            helpers = self.new_helpers(tools, attempt, failure, &before, budget)?;
        }
        if !helpers.is_empty() {
            helpers.iter().for_each(|&id| tracing::debug!(assume = tools.describe(id)));
            attempt.assumed.entry(failure.lemma).or_default().extend(helpers);
            return Ok(true);
        }
        let tier = attempt.tier;
        if failure.lemma.is_some_and(|id| tools.known.store.lemmas[id].first_tier > tier) {
            return Ok(true);
        }
        // The counterexample proves nothing if a shelved lemma rules it out. But that lemma may be beyond the solver.
        let shelved = Vec::from_iter(attempt.shelved.iter().copied());
        let is_last = tier + 1 >= Threshold::LemmaTiers.get();
        let must_wait =
            (is_last || attempt.waits < WAITS) && !tools.known.broken(&shelved, &before)?.is_empty();
        let id = match (failure.lemma, must_wait) {
            (Some(id), false) => id,
            (Some(id), true) => return Ok(attempt.shelved.insert(id)),
            (None, false) => return Ok(false),
            (None, true) => {
                attempt.waits += 1;
                return Err(Stop::Quota);
            }
        };
        let failed = tools.known.store.lemmas[id].scope;
        // A loop may go round in an event that never commits, and then shows nothing about the states between
        // events.
        let is_shown = |scope: &Scope| if failed.is_loop() { *scope == failed } else { !scope.is_loop() };
        for (scope, sample) in
            tools.checker.observe(failure.scopes.iter().copied().filter(is_shown), Scope::after)?
        {
            let onward =
                if scope == Scope::State { tools.sampler.onward(&sample.state)? } else { Vec::new() };
            tools.known.learn(
                scope,
                tier,
                [sample].into_iter().chain(onward.into_iter().map(Sample::from)).collect(),
            )?;
        }
        tools.known.drop(id, tier);
        Ok(true)
    }

    /// Conjectures that rule out the counterexample, and that runs in its own setting do not refute.
    fn new_helpers(
        &mut self,
        tools: &mut Tools<'m>,
        attempt: &Attempt,
        failure: &Failure,
        before: &[(Scope, Sample)],
        budget: &mut Budget,
    ) -> Result<Vec<LemmaId>, Stop> {
        let (goal, model) = (failure.aim.goal, tools.known.vocabulary.model.clone());
        let Some(step) = tools.checker.counterexample(goal) else { return Ok(Vec::new()) };
        let claim = match (failure.lemma, self.problem.goal(goal)) {
            (Some(id), _) => vec![&tools.known.store.lemmas[id].holds],
            (None, Goal::Query(query)) => conditions(&model[query]).collect(),
            (None, Goal::Violates(constraint)) => vec![&model[constraint].body],
            (None, _) => Vec::new(),
        };
        let has_numbers = claim.iter().any(|condition| Arithmetic::of(&model, condition) > Arithmetic::None);
        let mut focus = Focus::new(&model, &[step.event], claim);
        if let (None, Goal::Query(query)) = (failure.lemma, self.problem.goal(goal)) {
            let classes = model[query].variables.iter().filter_map(|&variable| model[variable].ty.class());
            focus.data.extend(classes.map(|class| Slot::Class(reads::root(&model, class))));
        }
        if failure.lemma.is_none() {
            self.note_counterexample(goal, Some(step.clone()));
        }
        let is_new = |id| !attempt.shelved.contains(&id) && !failure.assumed.contains(&id);
        let stands = |tools: &Tools, id: LemmaId| tools.known.store.lemmas[id].first_tier <= attempt.tier;
        // A lemma that has had help, and still fails, is suspect.
        if let Some(id) = failure.lemma.filter(|_| failure.assumed.len() > 1) {
            tools.challenge(id, budget)?;
        }
        let mut conjecture = |focus: &Focus| {
            tools.with_enough_samples(failure.scopes, &step.state, budget, |tools, budget| {
                match failure.lemma {
                    Some(id) if !stands(tools, id) => Ok(Default::default()),
                    _ => tools.known.conjecture(before, focus, attempt.tier, is_new, budget),
                }
            })
        };
        // A counterexample breaks many true lemmas about numbers that a claim without any has no use for.
        let is_structural = Threshold::StructuralTiers.get() > attempt.tier && !has_numbers;
        match if is_structural { conjecture(&focus.simplest(Arithmetic::None))? } else { Vec::new() } {
            helpers if helpers.is_empty() => conjecture(&focus),
            helpers => Ok(helpers),
        }
    }
}

/// Lemmas that rule the counterexample out and cost no new proof, or else hints that do.
fn known_helpers(
    known: &Knowledge,
    attempt: &Attempt,
    failure: &Failure,
    before: &[(Scope, Sample)],
    [earlier, hints_at_loops]: [&[LemmaId]; 2],
) -> Result<Vec<LemmaId>, Stop> {
    let lemmas = &known.store.lemmas;
    let proved: Vec<_> = known.store.ids().filter(|&id| lemmas[id].proved).collect();
    let is_open = |&id: &LemmaId| {
        known.store.stands(id, attempt.tier, &attempt.shelved)
            && lemmas[id].law.is_none()
            && !failure.assumed.contains(&id)
    };
    for rank in [&proved, failure.needed, earlier, &known.hints[0], &known.hints[1], hints_at_loops] {
        let mut broken = known.broken(&Vec::from_iter(rank.iter().copied().filter(is_open)), before)?;
        if broken.iter().any(|&id| !known.is_risky(id)) {
            broken.retain(|&id| !known.is_risky(id));
        }
        if !broken.is_empty() {
            let plainest = |id| known.regrouped.get(&id).copied().filter(is_open).unwrap_or(id);
            return Ok(broken.into_iter().map(plainest).collect());
        }
    }
    Ok(Vec::new())
}

/// The lemmas to shelve when the solver has given up on an obligation. The newest risky ones that it assumes are the
/// likeliest to have made it hard, unless its own lemma is risky too.
fn culprits(known: &Knowledge, failure: &Failure) -> Vec<LemmaId> {
    let is_guess = |&id: &LemmaId| !known.store.lemmas[id].proved && Some(id) != failure.lemma;
    let guesses: Vec<_> = failure.assumed.iter().copied().filter(is_guess).collect();
    let risky: Vec<_> = guesses.iter().copied().filter(|&id| known.is_risky(id)).collect();
    let mut suspects = match failure.lemma {
        Some(id) if risky.is_empty() || known.is_risky(id) => vec![id],
        _ if risky.is_empty() => guesses,
        _ => risky,
    };
    suspects.split_off(suspects.len() / 2)
}
