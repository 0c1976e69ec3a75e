//! A hard step is split into one case for each event. In a large model the solver also gets facts: for a step, which
//! event happens; for a base case, that what starts empty is empty.
//!
//! Facts are used when the formulas are built. All that an event leaves alone is then the same formula before and
//! after it, so a case does not pay for the effects of the other events.

use std::collections::{BTreeMap, BTreeSet};

use super::lemmas::{LemmaId, LemmaStore};
use super::obligations::{GROWTH_WHEN_HARD, Obligation, ObligationSolver, UnsatCore};
use crate::runtime::tuning::Threshold;
use crate::runtime::{Budget, Stop};
use crate::solver::cqc::Condition;
use crate::solver::datalog::{Constant, Origin, PredicateId};

type Facts = BTreeMap<PredicateId, Vec<Vec<Constant>>>;

/// An obligation, with the lemmas that it may assume and the rules that it must do without.
#[derive(Clone, Copy)]
pub struct Sequent<'a> {
    pub obligation: Obligation,
    pub assumed: &'a [LemmaId],
    pub waived: &'a BTreeSet<Origin>,
}

/// How far the cases of a step have got, so that the next round can go on from there.
pub struct Unfinished {
    sequent: (Obligation, Vec<LemmaId>, BTreeSet<Origin>),
    refuted: usize,
    core: UnsatCore,
}

impl ObligationSolver<'_> {
    /// Facts need a fresh solver for each case. With few events, it is better that the cases learn from each other.
    pub(super) fn takes_facts(&self) -> bool {
        !self.keeps_instances && self.problem.model.events.len() > Threshold::LargeModel.get()
    }

    pub(super) fn refute_hard(
        &mut self,
        store: &LemmaStore,
        sequent: Sequent,
        budget: &mut Budget,
    ) -> Result<Option<UnsatCore>, Stop> {
        match sequent.obligation {
            Obligation::Step(aim) => self.refute_by_event(store, sequent, aim.time, budget),
            Obligation::LemmaStep(_) => self.refute_by_event(store, sequent, 1, budget),
            Obligation::Start(_) | Obligation::LemmaStart(_) => {
                self.refute_given(store, sequent, Some(self.translation.empty_at_first()), &[], budget)
            }
            Obligation::Anywhere(_) => self.refute_given(store, sequent, None, &[], budget),
        }
    }

    /// Splits by the event at the time `last`.
    fn refute_by_event(
        &mut self,
        store: &LemmaStore,
        sequent: Sequent,
        last: usize,
        budget: &mut Budget,
    ) -> Result<Option<UnsatCore>, Stop> {
        let occurs = |event| Some((event, Condition::at(self.translation.transitions.occurs(event)?, last)));
        let events: Vec<_> = self.problem.model.event_ids().filter_map(occurs).collect();
        let none = events.iter().map(|(_, occurs)| !occurs.clone()).collect();
        let cases =
            events.into_iter().map(|(event, occurs)| (Some(event), vec![occurs])).chain([(None, none)]);

        let key = (sequent.obligation, sequent.assumed.to_vec(), sequent.waived.clone());
        let known = self.unfinished.iter().position(|known| known.sequent == key);
        let fresh = Unfinished { sequent: key, refuted: 0, core: UnsatCore::default() };
        let mut progress = known.map_or(fresh, |at| self.unfinished.remove(at));
        // Without lemmas, each refuted case is progress that no other engine can make. So each gets the whole quota.
        let is_patient = sequent.assumed.is_empty() && sequent.waived.is_empty();
        for (event, case) in cases.skip(progress.refuted) {
            let facts = event.filter(|_| last == 1).map(|event| self.translation.schedule(&[event]));
            let quota = budget.quota_left();
            let core = match self.refute_given(store, sequent, facts, &case, budget) {
                Ok(Some(core)) => core,
                Ok(None) => return Ok(None),
                Err(stop) => {
                    // A certificate needs the instances of all cases in one solver.
                    self.unfinished
                        .extend((progress.refuted > 0 && !self.keeps_instances).then_some(progress));
                    return Err(stop);
                }
            };
            if is_patient {
                *budget = budget.with_quota(quota);
            }
            progress.refuted += 1;
            progress.core.lemmas.extend(core.lemmas);
            progress.core.origins.extend(core.origins);
            progress.core.hypothesis |= core.hypothesis;
        }
        progress.core.lemmas.sort_unstable();
        progress.core.lemmas.dedup();
        Ok(Some(progress.core))
    }

    /// The facts must follow from the obligation and the `case`.
    fn refute_given(
        &mut self,
        store: &LemmaStore,
        sequent: Sequent,
        facts: Option<Facts>,
        case: &[Condition],
        budget: &mut Budget,
    ) -> Result<Option<UnsatCore>, Stop> {
        if let Some(facts) = facts.filter(|_| self.takes_facts()) {
            self.solver.restart(self.solver.clocks(), &facts);
            let answer = self.refute_case(store, sequent, case, budget);
            // No later question may see the facts. A counterexample is read from a solver without them, too.
            self.restart();
            if !matches!(answer, Ok(None)) {
                return answer;
            }
        }
        self.restart_beyond(GROWTH_WHEN_HARD);
        self.refute_case(store, sequent, case, budget)
    }
}
