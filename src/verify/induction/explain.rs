//! Why a goal is unreachable: the fewest parts of the model with which its proof still goes through.
//!
//! That is a minimal unsatisfiable core, found by deletion: each part in turn is waived, and stays out if the
//! obligations are still refuted. [`super::blame`] does the same for the parts that a core cannot name.

use std::collections::BTreeSet;

use bauml_lang::model::{Goal, Model};

use super::blame::{self, Unused};
use super::lemmas::{LemmaId, LemmaStore};
use super::obligations::{Obligation, ObligationSolver, is_about_states};
use super::{Argument, Method, Proof, Prover, Tools};
use crate::runtime::tuning::{Technique, Threshold};
use crate::runtime::{Budget, Fault, Stop};
use crate::solver::datalog::Origin;
use crate::translate::{Purpose, Reason};
use crate::verify::problem::{GoalId, Problem};

/// Repeating an obligation may take the quota of this many calls. A solver that can waive denials is slower, and
/// without this first core there is no explanation at all.
const FIRST_RETRIAL_CALLS: u64 = 8;
/// The same for a trial with a part left out. If that runs out, the part merely stays in the explanation.
const RETRIAL_CALLS: u64 = 2;

/// Parts of the model that are enough for a proof.
#[derive(Default)]
struct Basis {
    because: Vec<Reason>,
    /// Whether each was shown to be needed.
    is_minimal: bool,
}

/// Asks the obligations of a finished proof again, with parts of the model left out.
struct Retrial<'a> {
    problem: &'a Problem<'a>,
    store: &'a LemmaStore,
    obligations: &'a [(Obligation, Vec<LemmaId>)],
    call_quota: u64,
    budget: &'a mut Budget,
}

fn is_worth_minimising(obligations: usize) -> bool {
    Technique::Minimisation.is_on() && obligations <= Threshold::MinimisedObligations.get()
}

impl Argument {
    /// Each obligation of the proof, with the lemmas that it assumes.
    pub fn obligations(&self, store: &LemmaStore) -> Vec<(Obligation, Vec<LemmaId>)> {
        let mut all: Vec<_> =
            self.parts.iter().map(|(obligation, core)| (*obligation, core.lemmas.clone())).collect();
        for id in self.lemmas(store).into_iter().filter(|&id| store.lemmas[id].needs_induction()) {
            let lemma = &store.lemmas[id];
            all.extend(
                (!lemma.scope.is_loop()).then(|| (Obligation::LemmaStart(id), lemma.laws_at_start.clone())),
            );
            all.push((Obligation::LemmaStep(id), lemma.support.clone().unwrap_or_default()));
        }
        all
    }

    pub fn lemmas(&self, store: &LemmaStore) -> Vec<LemmaId> {
        store.closure(&self.parts.iter().flat_map(|(_, core)| core.lemmas.clone()).collect::<Vec<_>>())
    }
}

impl<'m> Prover<'m> {
    /// Drops each lemma without which the obligations that use it are still refuted.
    pub(super) fn trim(&mut self, tools: &mut Tools<'m>, argument: &mut Argument, budget: &mut Budget) {
        let (checker, store) = (&mut tools.checker, &mut tools.known.store);
        let all = argument.lemmas(store);
        for &spare in all.iter().rev().filter(|_| is_worth_minimising(2 * all.len())) {
            if budget.quota_left() == 0 {
                break;
            }
            let others: Vec<_> = argument.lemmas(store).into_iter().filter(|&id| id != spare).collect();
            let is_history = |id: LemmaId| store.lemmas[id].scope.is_history();
            let mut users = argument.obligations(store);
            users.retain(|(user, assumed)| assumed.contains(&spare) && *user != Obligation::LemmaStep(spare));
            let without = |(obligation, _): (Obligation, _)| {
                let is_general = matches!(obligation, Obligation::LemmaStep(id) if !is_history(id));
                let assumed: Vec<_> =
                    others.iter().copied().filter(|&id| !(is_general && is_history(id))).collect();
                let refute = |budget: &mut Budget| {
                    checker.refute(store, obligation, &assumed, &BTreeSet::new(), budget)
                };
                Some((obligation, budget.at_most(self.call_quota / 2, refute).ok()??.lemmas))
            };
            for (obligation, lemmas) in
                users.into_iter().map(without).collect::<Option<Vec<_>>>().unwrap_or_default()
            {
                match (obligation, argument.parts.iter_mut().find(|(part, _)| *part == obligation)) {
                    (_, Some((_, core))) => core.lemmas = lemmas,
                    (Obligation::LemmaStep(id), _) => store.lemmas[id].support = Some(lemmas),
                    (Obligation::LemmaStart(id), _) => store.lemmas[id].laws_at_start = lemmas,
                    _ => {}
                }
            }
        }
    }

    pub(super) fn explain(
        &mut self,
        tools: &mut Tools<'m>,
        goal: GoalId,
        argument: &Argument,
        budget: &mut Budget,
    ) -> Proof {
        let (store, obligations) = (&tools.known.store, argument.obligations(&tools.known.store));
        let lemmas = argument.lemmas(store);
        let laws = || lemmas.iter().filter_map(|&id| store.lemmas[id].law.as_ref());
        let (model, target) = (self.problem.model, self.problem.goal(goal));
        let mut method = if laws().any(|law| law.needs_finiteness) {
            Method::Finiteness
        } else if laws().count() < lemmas.len() {
            Method::Lemmas
        } else if argument.is_inductive {
            Method::Induction
        } else if is_about_states(model, target) {
            Method::Constraints
        } else {
            Method::Contracts
        };
        let mut retrial = Retrial {
            problem: self.problem,
            store,
            obligations: &obligations,
            call_quota: self.call_quota,
            budget,
        };
        let mut basis = Basis::default();
        // The schema for proofs is the fallback. It builds in some multiplicities and types, so its cores cannot
        // name them.
        for (checker, purpose) in
            tools.explaining_checkers.iter_mut().zip([Purpose::Explanation, Purpose::Proof])
        {
            *checker = checker.take().or_else(|| ObligationSolver::new(self.problem, purpose, true).ok());
            let Some(checker) = checker else { break };
            match retrial.minimal_core(checker) {
                Ok(Some(found)) => {
                    basis =
                        Basis { is_minimal: found.is_minimal && purpose == Purpose::Explanation, ..found };
                    break;
                }
                // At the head of a loop the first schema knows less than the proof's own, such as that each
                // member of a class is in its superclass. So there it may have counterexamples of its own.
                Ok(None)
                    if purpose == Purpose::Explanation && checker.translation.transitions.has_loops() => {}
                Ok(None) => _ = retrial.budget.report(Fault::RefutedProof),
                Err(_) => {}
            }
        }
        let restated = lemmas.iter().filter_map(|&id| Some(&store.lemmas[id].restates.as_ref()?.1));
        let of_laws: Vec<_> = laws().map(|law| &law.because).chain(restated).flatten().cloned().collect();
        let Basis { mut because, is_minimal: minimal } = retrial.with_postconditions(target, basis, &of_laws);
        if matches!(method, Method::Constraints | Method::Contracts) {
            let unused = retrial.needed_empty();
            method = if unused.is_empty() { method } else { Method::NeverCreated };
            because.extend(unused);
        }
        if let (Goal::Applicable(event, _) | Goal::Executable(event, _) | Goal::Branch(event, _), true) =
            (self.problem.goal(goal), because.is_empty() && lemmas.is_empty())
        {
            let event = &self.problem.model[event];
            because.push(Reason { what: format!("the activity of `{}`", event.name), span: event.span });
        }
        let lemmas: indexmap::IndexSet<_, ahash::RandomState> =
            lemmas.iter().map(|&id| tools.describe(id)).collect();
        because.sort_by(|a, b| (a.span, &a.what).cmp(&(b.span, &b.what)));
        because.dedup();
        Proof { certificate: None, method, because, minimal, lemmas: lemmas.into_iter().collect() }
    }
}

impl Retrial<'_> {
    /// `None` if an obligation has a counterexample even with nothing waived.
    fn minimal_core(&mut self, checker: &mut ObligationSolver) -> Result<Option<Basis>, Stop> {
        let Retrial { store, obligations, call_quota, .. } = *self;
        let all = (0..checker.translation.reasons().len()).map(Origin);
        let mut refute = |at: usize, kept: Option<&BTreeSet<Origin>>, quota: u64| {
            let waived =
                all.clone().filter(|origin| kept.is_some_and(|kept| !kept.contains(origin))).collect();
            let (obligation, assumed) = &obligations[at];
            let answer = self
                .budget
                .at_most(quota, |budget| checker.refute(store, *obligation, assumed, &waived, budget));
            (answer, self.budget.quota_left())
        };
        let (mut used, mut left) = (Vec::new(), 0);
        for at in 0..obligations.len() {
            let answer;
            (answer, left) = refute(at, None, FIRST_RETRIAL_CALLS * call_quota);
            let Some(core) = answer? else { return Ok(None) };
            used.push(core.origins);
        }
        let union = |used: &[BTreeSet<Origin>]| used.iter().flatten().copied().collect::<BTreeSet<_>>();
        let mut is_minimal = is_worth_minimising(obligations.len());
        let reserve = left.saturating_sub(Threshold::MinimisingQuota.amount());
        for origin in if is_minimal { union(&used) } else { BTreeSet::new() } {
            let mut kept = union(&used);
            kept.remove(&origin);
            for (at, used) in used.iter_mut().enumerate() {
                let retry = || match left.saturating_sub(reserve).min(RETRIAL_CALLS * call_quota) {
                    0 => Err(Stop::Quota),
                    quota => {
                        let answer;
                        (answer, left) = refute(at, Some(&kept), quota);
                        answer
                    }
                };
                match used.contains(&origin).then(retry) {
                    None => {}
                    Some(Ok(Some(core))) => *used = core.origins,
                    Some(outcome) => {
                        is_minimal &= outcome.is_ok();
                        break;
                    }
                }
            }
        }
        let reasons = checker.translation.reasons();
        let because = union(&used).into_iter().filter_map(|origin| reasons.get_index(origin.0).cloned());
        Ok(Some(Basis { because: because.collect(), is_minimal }))
    }

    /// Whether the proof goes through in a changed model too.
    fn holds_in(&mut self, model: &Model) -> Result<bool, Stop> {
        let problem = Problem { model, ..self.problem.clone() };
        let (mut checker, store) = (ObligationSolver::new(&problem, Purpose::Proof, false)?, self.store);
        for (obligation, assumed) in self.obligations {
            let refute =
                |budget: &mut Budget| checker.refute(store, *obligation, assumed, &BTreeSet::new(), budget);
            if self.budget.at_most(RETRIAL_CALLS * self.call_quota, refute)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn minimal_core_in(&mut self, model: &Model) -> Option<Basis> {
        let problem = Problem { model, ..self.problem.clone() };
        self.minimal_core(&mut ObligationSolver::new(&problem, Purpose::Explanation, true).ok()?).ok()?
    }

    /// For a task that cannot execute, adds the postconditions that make it break the rules of the basis.
    fn with_postconditions(&mut self, goal: Goal, mut basis: Basis, of_laws: &[Reason]) -> Basis {
        basis.because.extend_from_slice(of_laws);
        let Some(task) = blame::executed_task(self.problem.model, goal) else { return basis };
        let (mut model, mut needed) = (std::borrow::Cow::Borrowed(self.problem.model), Vec::new());
        loop {
            let suspects = blame::suspect_postconditions(&model, task, &basis.because);
            let Some(post) = suspects.iter().rev().map(|post| post.span).find(|post| !needed.contains(post))
            else {
                basis
                    .because
                    .extend(suspects.into_iter().map(|post| Reason::postcondition(&model[task], post)));
                return basis;
            };
            let without = basis.is_minimal.then(|| blame::without_postcondition(&model, task, post));
            let holds = without.as_ref().map(|without| self.holds_in(without));
            match without
                .filter(|_| holds == Some(Ok(true)))
                .and_then(|it| Some((self.minimal_core_in(&it)?, it)))
            {
                Some((smaller, without)) => {
                    (basis, model) = (smaller, std::borrow::Cow::Owned(without));
                    basis.because.extend_from_slice(of_laws);
                }
                None => {
                    needed.push(post);
                    basis.is_minimal &= holds == Some(Ok(false));
                }
            }
        }
    }

    /// The classes and associations that nothing creates, and without whose emptiness the proof fails.
    fn needed_empty(&mut self) -> Vec<Reason> {
        let (model, unused) = (self.problem.model, Unused::all(self.problem.model));
        let filled = |model: &Model, parts: &[Unused]| {
            let mut model = model.clone();
            parts.iter().for_each(|part| part.fill(&mut model));
            model
        };
        if unused.is_empty() || self.holds_in(&filled(model, &unused)) != Ok(false) {
            return Vec::new();
        }
        let (mut relaxed, mut needed) = (model.clone(), Vec::new());
        for part in unused {
            let trial = filled(&relaxed, &[part]);
            if self.holds_in(&trial) == Ok(true) { relaxed = trial } else { needed.push(part.reason(model)) }
        }
        needed
    }
}
