//! Finding the lemmas that a goal needs: Houdini, driven by counterexamples.
//!
//! A counterexample to a step is a state before and a state after. If candidates rule out the state
//! before, they are assumed from then on. If none does, no conjunction of candidates can rule out the
//! state after either, so it becomes a sample and takes the candidates that it breaks with it. Only
//! the lemmas that a refutation really uses are ever checked themselves.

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
    /// The lemmas on which the solver gave up in this turn.
    pub shelved: BTreeSet<LemmaId>,
    /// The refutation of the goal's step, which stands as long as its lemmas do.
    pub step: Option<UnsatCore>,
}

impl<'m> Prover<'m> {
    /// The core of the goal's step with all their lemmas proved, or `None` if this tier has none that will do.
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
                .filter(|&event| tools.bench.translation.loop_heads(event) > 0)
                .map(Scope::Loop),
        );
        for &scope in &scopes {
            tools.spaces[attempt.tier].prepare(
                scope,
                &mut tools.store,
                &tools.mined,
                &mut tools.bench.translation,
                &self.states,
            )?;
        }
        loop {
            let (store, space) = (&tools.store, &tools.spaces[attempt.tier]);
            let stands = |id: &LemmaId| !attempt.shelved.contains(id) && space.allows(store, *id);
            attempt.step.take_if(|core| !core.lemmas.iter().all(stands));
            attempt.assumed.retain(stands);
            attempt.assumed.sort_by_key(|&id| !store.lemmas[id].proved);
            let needed = store.closure(attempt.step.as_ref().map_or(&[], |core| &core.lemmas));
            let is_kept = |id: LemmaId| {
                store.lemmas[id].support.as_ref().is_some_and(|support| support.iter().all(stands))
            };
            let open = needed
                .iter()
                .copied()
                .find(|&id| !(store.lemmas[id].proved || (store.lemmas[id].starts && is_kept(id))));
            let obligation = match (open, &attempt.step) {
                (Some(id), _) if !store.lemmas[id].starts => Obligation::LemmaStart(id),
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
                    (lemma.starts, lemma.laws_at_start) = (true, core.lemmas);
                }
                (Ok(Some(core)), Some(id)) => tools.store.lemmas[id].support = Some(core.lemmas),
                (Ok(Some(core)), None) => attempt.step = Some(core),
                (Ok(None), Some(id)) if obligation == Obligation::LemmaStart(id) => {
                    accept(tools, attempt.tier, id, &scopes, false, budget)?
                }
                (Ok(None), _) if exclude(tools, attempt, &scopes, budget)? => {}
                (Ok(None), Some(id)) => accept(tools, attempt.tier, id, &scopes, true, budget)?,
                (Ok(None), None) => {
                    self.counterexamples[aim.goal] = tools.bench.counterexample(aim.goal);
                    return if attempt.shelved.is_empty() || attempt.tier + 1 < tools.spaces.len() {
                        Ok(None)
                    } else {
                        Err(Stop::Quota)
                    };
                }
                (Err(Stop::Quota | Stop::Incomplete | Stop::Memory), Some(id)) if budget.quota_left() > 0 => {
                    _ = attempt.shelved.insert(id)
                }
                // The newest guesses are the likeliest to have made the step hard.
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

/// Assumes the likeliest candidates that the state before the counterexample breaks; says whether there are any.
fn exclude(
    tools: &mut Tools,
    attempt: &mut Attempt,
    scopes: &[Scope],
    budget: &mut Budget,
) -> Result<bool, Stop> {
    let space = &tools.spaces[attempt.tier];
    let mut candidates = Vec::new();
    for &scope in scopes {
        // A loop head mostly inherits what holds between events, so that comes first.
        if matches!(scope, Scope::Loop(_)) && !candidates.is_empty() {
            break;
        }
        for samples in space.tables.get(&scope).into_iter().flatten() {
            for row in tools.bench.rows(&tools.store, samples, scope.before(), budget)? {
                candidates.extend(samples.candidates(&tools.store, &row, budget)?);
                budget.spend(1)?;
            }
        }
        let is_new = |id: LemmaId| {
            !attempt.shelved.contains(&id) && !space.dropped.contains(&id) && !attempt.assumed.contains(&id)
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

/// Takes the state in which a lemma fails as a sample.
fn accept(
    tools: &mut Tools,
    tier: usize,
    id: LemmaId,
    scopes: &[Scope],
    is_step: bool,
    budget: &mut Budget,
) -> Result<(), Stop> {
    let (space, failed) = (&mut tools.spaces[tier], tools.store.lemmas[id].statement.table.scope);
    // Each table speaks only of its own kind of place, and a round may return in an event that never commits.
    let is_shown = |scope: &&Scope| {
        if matches!(failed, Scope::Loop(_)) { **scope == failed } else { !matches!(scope, Scope::Loop(_)) }
    };
    for scope in scopes.iter().filter(is_shown) {
        for samples in space.tables.get_mut(scope).into_iter().flatten() {
            let rows = tools.bench.rows(
                &tools.store,
                samples,
                if is_step { scope.after() } else { scope.before() },
                budget,
            )?;
            rows.into_iter().for_each(|row| samples.add(row));
        }
    }
    space.dropped.insert(id);
    Ok(())
}
