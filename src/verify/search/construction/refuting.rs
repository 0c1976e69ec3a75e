//! Turns to the solver where drafts fail: for the [counts](super::counting), and for the diagram with
//! [a few constraints](super::localisation). What is proved empty is of use to all later goals.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use bauml_lang::model::{ConstraintId, Goal, Model};

use super::counting::Counting;
use super::judge::{Conflict, Judged, Rule};
use super::localisation::{self, Finding};
use super::mending::Trouble;
use super::{Construction, Effort, cores};
use crate::interpret::State;
use crate::runtime::cost::Activity;
use crate::runtime::tuning::{Technique, Threshold};
use crate::runtime::{Budget, ambient};
use crate::translate::Census;
use crate::verify::search::turn::Turn;
use crate::verify::{Method, Proof};

/// The constraints that are added to the solver's at once.
const REFINED_AT_ONCE: usize = 2;

/// A solver's call is of no use unless it ends, so it may overdraw the turn.
pub(super) fn solver_budget(turn: &Turn) -> Budget {
    turn.budget.with_quota(turn.quota_left().max(Threshold::CoreQuota.amount()))
}

impl Construction<'_> {
    /// Looks at the counts for the goal, unless that is done.
    pub(super) fn count(&mut self, goal: Goal, turn: &Turn) {
        let Some(subject) = Census::subject(goal).filter(|_| !self.refuted.contains_key(&goal)) else {
            return;
        };
        let (model, budget) = (self.problem.enforced, &mut solver_budget(turn));
        if self.counting.is_none() && self.problem.is_large_class_model() {
            let counting = self.counting.insert(Counting::of(model));
            let empty = counting.empty_classes(model, &mut solver_budget(turn)).unwrap_or_default();
            self.catalogue.rule_out(&empty);
            let topmost =
                empty.iter().filter(|&&class| !model[class].parents.iter().any(|it| empty.contains(it)));
            self.ruled_out.extend(topmost.map(|&class| Goal::LiveClass(class)));
        }
        let counting = self.counting.get_or_insert_with(|| Counting::of(model));
        self.refuted.extend(counting.refute(subject, budget).ok().map(|proof| (goal, proof)));
    }

    /// The solver gets up to a quarter as many steps as local search has had.
    pub(super) fn is_solvers_turn(&self, goal: Goal, effort: &Effort, patience: u64) -> bool {
        Technique::Localisation.is_on()
            && self.problem.is_large_class_model()
            && !self.problem.certifies
            && Census::subject(goal).is_some()
            && effort.drafts >= Threshold::DraftsBeforeSolver.get()
            && 4 * effort.steps.1 <= effort.steps.0
            && effort.stuck_at.is_none_or(|(had, known)| patience > had || self.ruled_out.len() > known)
    }

    /// Proves the goal unreachable from the constraints that have been picked for it, or gives a draft that keeps them.
    pub(super) fn localise(
        &mut self,
        goal: Goal,
        effort: &mut Effort,
        patience: u64,
        turn: &Turn,
    ) -> Option<State> {
        // Where local search goes back and forth between two constraints, they often contradict each other.
        if effort.constraints.is_empty() {
            let troublesome = effort.trouble.iter().filter(|(_, count)| **count > 0).map(|(rule, _)| *rule);
            effort.pick(self.problem.enforced, troublesome.collect(), &effort.trouble.clone());
        }
        let ruled_out: Vec<_> = self.ruled_out.iter().copied().filter(|&other| other != goal).collect();
        let quota = Threshold::LocalisationQuota.amount().saturating_mul(patience);
        let (model, budget) = (self.problem.enforced, &mut turn.budget.with_quota(quota));
        effort.stuck_at = Some((patience, self.ruled_out.len()));
        let ask = || localisation::ask(model, goal, &effort.constraints, &ruled_out, budget);
        let answer = ambient::doing(Activity::Induction, ask);
        tracing::trace!(?goal, ?effort.constraints, stop = ?answer.as_ref().err(), "localisation");
        if answer.is_err() {
            // The next call starts afresh, from what local search has learnt by then.
            effort.constraints.clear();
        }
        let (own, premises) = match answer.ok()? {
            Finding::State(state) => return Some(state),
            Finding::Proof(own, premises) => (own, premises),
        };
        premises.iter().for_each(|&premise| self.count(premise, turn));
        let proofs: Vec<&Proof> =
            premises.iter().map(|&premise| self.refutation(premise)).collect::<Option<_>>()?;
        let because = proofs.iter().flat_map(|proof| &proof.because).cloned().chain(own.because).collect();
        let needs_finiteness = proofs.iter().any(|proof| proof.method == Method::Finiteness);
        let proof = cores::proof(because, needs_finiteness, own.minimal && proofs.is_empty());
        self.refuted.insert(goal, Some(proof));
        self.ruled_out.push(goal);
        match goal {
            Goal::LiveClass(class) => self.catalogue.rule_out(&[class]),
            Goal::LiveAssociation(association) => self.catalogue.is_linkable[association.0] = false,
            _ => {}
        }
        None
    }
}

impl Effort {
    /// Picks further constraints for the solver, among those that its state breaks.
    pub(super) fn refine(&mut self, model: &Model, judged: &Judged, trouble: &Trouble) {
        let known = self.constraints.len();
        self.pick(model, judged.conflicts.iter().map(Conflict::rule).collect(), trouble);
        self.stuck_at.take_if(|_| self.constraints.len() > known);
    }

    /// Those that local search has had most trouble with come first, and then the short ones.
    fn pick(&mut self, model: &Model, rules: BTreeSet<Rule>, trouble: &Trouble) {
        let broken = rules.into_iter().filter_map(|rule| match rule {
            Rule::Constraint(id) if !self.constraints.contains(&id) => Some(id),
            _ => None,
        });
        let mut broken: Vec<ConstraintId> = broken.collect();
        broken.sort_by_cached_key(|&id| {
            let mut size = 0usize;
            model[id].body.walk(&mut |_| size += 1);
            (Reverse(trouble.get(&Rule::Constraint(id)).copied().unwrap_or(0)), size)
        });
        self.constraints.extend(broken.into_iter().take(REFINED_AT_ONCE));
    }
}
