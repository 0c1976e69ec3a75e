//! Lemma inference by Houdini (Flanagan and Leino): start from many candidate lemmas, and drop those that fail
//! until the rest are inductive together.
//!
//! Here the candidates are too many to list, so counterexamples to induction bring them in. Such a counterexample
//! has a state before an event and a state after it. If candidates rule out the state before, they are assumed from
//! then on. If none does, then no inductive conjunction of candidates rules out the state after either. That state
//! becomes a sample, and refutes every candidate that it breaks.
//!
//! Only the lemmas in the unsatisfiable core of a refutation are ever checked themselves.

use std::collections::BTreeSet;

use bauml_lang::model::Goal;

use super::lemmas::{LemmaId, Scope};
use super::obligations::{Aim, Obligation, UnsatCore};
use super::{Prover, Tools};
use crate::runtime::tuning::Threshold;
use crate::runtime::{Budget, Stop};

/// The state of one goal's search for lemmas.
#[derive(Default)]
pub struct Attempt {
    pub tier: usize,
    /// The lemmas that its obligations may assume.
    pub assumed: Vec<LemmaId>,
    /// The lemmas on which the solver gave up. They are left out until the next round.
    pub shelved: BTreeSet<LemmaId>,
    /// The refutation of the goal's step, which stands as long as its lemmas do.
    pub step: Option<UnsatCore>,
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
        let mut scopes = vec![Scope::State];
        scopes.extend(if let Goal::Query(query) = self.problem.goal(aim.goal) {
            Some(Scope::History(query))
        } else {
            None
        });
        scopes.extend(
            self.problem
                .model
                .event_ids()
                .filter(|&event| tools.checker.translation.transitions.loop_heads(event) > 0)
                .map(Scope::Loop),
        );
        for &scope in &scopes {
            tools.tiers[attempt.tier].prepare(
                scope,
                &mut tools.store,
                &tools.mined,
                &mut tools.checker.translation,
                &self.states,
            )?;
        }
        loop {
            let (store, tier) = (&tools.store, &tools.tiers[attempt.tier]);
            let stands = |id: &LemmaId| !attempt.shelved.contains(id) && tier.allows(store, *id);
            attempt.step.take_if(|core| !core.lemmas.iter().all(stands));
            attempt.assumed.retain(stands);
            attempt.assumed.sort_by_key(|&id| !store.lemmas[id].proved);
            let needed = store.closure(attempt.step.as_ref().map_or(&[], |core| &core.lemmas));
            let is_kept = |id: LemmaId| {
                store.lemmas[id].support.as_ref().is_some_and(|support| support.iter().all(stands))
            };
            // A needed lemma that still lacks its base case or its step.
            let open = needed
                .iter()
                .copied()
                .find(|&id| !(store.lemmas[id].proved || (store.lemmas[id].holds_initially && is_kept(id))));
            let obligation = match (open, &attempt.step) {
                (Some(id), _) if !store.lemmas[id].holds_initially => Obligation::LemmaStart(id),
                (Some(id), _) => Obligation::LemmaStep(id),
                (None, None) => Obligation::Step(aim),
                (None, Some(_)) => {
                    needed.into_iter().for_each(|id| tools.store.lemmas[id].proved = true);
                    return Ok(attempt.step.take());
                }
            };
            attempt.assumed.extend(open.filter(|id| !attempt.assumed.contains(id)));
            // A lemma of every state must not rest on the history of one query.
            let is_general =
                open.is_some_and(|id| !matches!(store.lemmas[id].statement.table.scope, Scope::History(_)));
            let is_usable = |scope: Scope| !(is_general && matches!(scope, Scope::History(_)));
            let assumed: Vec<_> = attempt
                .assumed
                .iter()
                .copied()
                .filter(|&id| is_usable(store.lemmas[id].statement.table.scope))
                .collect();
            let scopes: Vec<_> = scopes.iter().copied().filter(|&scope| is_usable(scope)).collect();
            match (self.refute(tools, obligation, &assumed, budget), open) {
                (Ok(Some(core)), Some(id)) if obligation == Obligation::LemmaStart(id) => {
                    let lemma = &mut tools.store.lemmas[id];
                    (lemma.holds_initially, lemma.laws_at_start) = (true, core.lemmas);
                }
                (Ok(Some(core)), Some(id)) => tools.store.lemmas[id].support = Some(core.lemmas),
                (Ok(Some(core)), None) => attempt.step = Some(core),
                (Ok(None), Some(id)) if obligation == Obligation::LemmaStart(id) => {
                    weaken(tools, attempt.tier, id, &scopes, false, budget)?
                }
                (Ok(None), _) if strengthen(tools, attempt, &scopes, budget)? => {}
                (Ok(None), Some(id)) => weaken(tools, attempt.tier, id, &scopes, true, budget)?,
                (Ok(None), None) => {
                    self.counterexamples[aim.goal] = tools.checker.counterexample(aim.goal);
                    return if attempt.shelved.is_empty() || attempt.tier + 1 < tools.tiers.len() {
                        Ok(None)
                    } else {
                        Err(Stop::Quota)
                    };
                }
                (Err(Stop::Quota | Stop::Incomplete | Stop::Memory), Some(id)) if budget.quota_left() > 0 => {
                    _ = attempt.shelved.insert(id)
                }
                // The newest unproved lemmas are the likeliest to have made the step hard, so that half is shelved.
                (Err(stop @ (Stop::Quota | Stop::Incomplete | Stop::Memory)), None)
                    if budget.quota_left() > 0 =>
                {
                    let guesses: Vec<_> =
                        assumed.into_iter().filter(|&id| !tools.store.lemmas[id].proved).collect();
                    attempt.shelved.extend(
                        guesses.get(guesses.len() / 2..).filter(|newer| !newer.is_empty()).ok_or(stop)?,
                    );
                }
                (Err(stop), _) => return Err(stop),
            }
        }
    }
}

/// Assumes the likeliest candidates that rule out the counterexample's first state. Says whether there are any.
fn strengthen(
    tools: &mut Tools,
    attempt: &mut Attempt,
    scopes: &[Scope],
    budget: &mut Budget,
) -> Result<bool, Stop> {
    let tier = &tools.tiers[attempt.tier];
    let mut candidates = Vec::new();
    for &scope in scopes {
        // What holds at a loop head mostly follows from what holds between events, so those lemmas are tried first.
        if matches!(scope, Scope::Loop(_)) && !candidates.is_empty() {
            break;
        }
        for samples in tier.tables.get(&scope).into_iter().flatten() {
            for row in tools.checker.rows(&tools.store, samples, scope.before(), budget)? {
                candidates.extend(samples.candidates(&tools.store, &row, budget)?);
                budget.spend(1)?;
            }
        }
        let is_new = |id: LemmaId| {
            !attempt.shelved.contains(&id) && !tier.dropped.contains(&id) && !attempt.assumed.contains(&id)
        };
        candidates.retain(|candidate| tools.store.find(&candidate.statement).is_none_or(is_new));
    }
    let is_proved = |statement| tools.store.find(statement).is_some_and(|id| tools.store.lemmas[id].proved);
    let proved: Vec<bool> = candidates.iter().map(|candidate| is_proved(&candidate.statement)).collect();
    let mut ranked: Vec<_> = proved.into_iter().zip(candidates).collect();
    ranked.sort_by_key(|(proved, candidate)| (!proved, candidate.cost));
    let count = attempt.assumed.len();
    for (_, candidate) in ranked {
        let id = tools.store.lemma(candidate.statement);
        attempt.assumed.extend((!attempt.assumed.contains(&id)).then_some(id));
        if attempt.assumed.len() == count + Threshold::CandidatesAtOnce.get() {
            break;
        }
    }
    Ok(attempt.assumed.len() > count)
}

/// Drops a lemma that has failed, and takes the state in which it fails as a sample.
fn weaken(
    tools: &mut Tools,
    level: usize,
    id: LemmaId,
    scopes: &[Scope],
    is_step: bool,
    budget: &mut Budget,
) -> Result<(), Stop> {
    let (tier, failed) = (&mut tools.tiers[level], tools.store.lemmas[id].statement.table.scope);
    // The counterexample is a sample only for the kind of place where the lemma failed. A loop may go round in an
    // event that never commits, and then shows nothing about the states between events.
    let is_shown = |scope: &&Scope| {
        if matches!(failed, Scope::Loop(_)) { **scope == failed } else { !matches!(scope, Scope::Loop(_)) }
    };
    for scope in scopes.iter().filter(is_shown) {
        for samples in tier.tables.get_mut(scope).into_iter().flatten() {
            let rows = tools.checker.rows(
                &tools.store,
                samples,
                if is_step { scope.after() } else { scope.before() },
                budget,
            )?;
            rows.into_iter().for_each(|row| samples.add(row));
        }
    }
    tier.dropped.insert(id);
    Ok(())
}
