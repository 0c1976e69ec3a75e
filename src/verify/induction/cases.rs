//! An induction step has one *case* for each event, and one for none. The core of each refutation is kept. It
//! answers a later question that assumes the core's lemmas and does not waive its rules.
//!
//! In a small model all cases are first asked at once. A large model has two groups: the events that write what the claim
//! reads, and all others. The solver is narrowed to the group, so it does not pay for other events, and all that the group
//! leaves alone is the same formula before and after. The groups only save work: the solver refutes each case, whichever
//! group it is in. A group that proves hard is split into its single cases.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::EventId;

use super::lemmas::{LemmaId, LemmaStore};
use super::obligations::{GROWTH_WHEN_HARD, Obligation, ObligationSolver, UnsatCore};
use crate::runtime::tuning::Threshold;
use crate::runtime::{Budget, Stop};
use crate::solver::cqc::Condition;
use crate::solver::datalog::{Clocks, Origin};

/// The last event of a step, or that there is none.
type Case = Option<EventId>;

/// An obligation, with the lemmas that it may assume and the rules that it must do without.
#[derive(Clone, Copy)]
pub struct Sequent<'a> {
    pub obligation: Obligation,
    pub assumed: &'a [LemmaId],
    pub waived: &'a BTreeSet<Origin>,
}

/// What the solver takes for granted while it builds its formulas.
#[derive(Default, PartialEq)]
pub enum Premise {
    #[default]
    Nothing,
    /// What starts empty is empty at time 0.
    Initial,
    /// The step has one event, and is one of these cases.
    OneOf(Vec<Case>),
}

/// The cases of one step that are asked together, and what is known of each.
pub struct Group {
    cases: Vec<Case>,
    /// The newest refutation of them all.
    together: Option<UnsatCore>,
    /// The newest refutation of each, once the group has been split.
    alone: BTreeMap<Case, UnsatCore>,
    /// The lemmas that were assumed when it was last tried as a whole.
    tried_with: Vec<LemmaId>,
}

impl Sequent<'_> {
    fn is_answered_by(&self, core: &UnsatCore) -> bool {
        core.lemmas.iter().all(|lemma| self.assumed.contains(lemma)) && core.origins.is_disjoint(self.waived)
    }
}

impl UnsatCore {
    fn join(&mut self, other: &UnsatCore) {
        self.lemmas.extend(&other.lemmas);
        self.origins.extend(&other.origins);
        self.hypothesis |= other.hypothesis;
    }
}

impl ObligationSolver<'_> {
    /// Each premise needs a fresh solver. With few events, it is better that the cases learn from each other.
    pub(super) fn takes_premises(&self) -> bool {
        !self.keeps_instances && self.problem.model.events.len() > Threshold::LargeModel.get()
    }

    /// Starts the solver afresh, with its present premise.
    pub fn restart(&mut self) {
        let clocks = Clocks { time: usize::from(!self.problem.model.events.is_empty()), round: 1 };
        let is_initial = self.premise == Premise::Initial;
        let facts = if is_initial { self.translation.empty_at_first() } else { BTreeMap::new() };
        self.solver.extend(self.translation.schema());
        self.solver.restart(clocks, &facts);
        if let Premise::OneOf(cases) = &self.premise
            && let Some(narrowing) = self.translation.narrowing(cases)
        {
            self.solver.narrow(&narrowing);
        }
    }

    pub(super) fn presume(&mut self, premise: Premise) {
        if self.premise != premise {
            self.premise = premise;
            self.restart();
        }
    }

    pub(super) fn refute_base_case(
        &mut self,
        store: &LemmaStore,
        sequent: Sequent,
        budget: &mut Budget,
    ) -> Result<Option<UnsatCore>, Stop> {
        if self.takes_premises() {
            self.presume(Premise::Initial);
            // A link that is encoded as a total function is only half ruled out by the premise, so a counterexample is
            // sought again without it.
            if let Some(core) = self.refute_case(store, sequent, &[], budget)? {
                return Ok(Some(core));
            }
        }
        self.presume(Premise::Nothing);
        self.refute_case(store, sequent, &[], budget)
    }

    /// Refutes the case of each event at the time `last`.
    pub(super) fn refute_step(
        &mut self,
        store: &LemmaStore,
        sequent: Sequent,
        last: usize,
        budget: &mut Budget,
    ) -> Result<Option<UnsatCore>, Stop> {
        let mut groups = match self.groups.remove(&sequent.obligation) {
            Some(groups) => groups,
            None => self.group(store, sequent.obligation, last).ok_or(Stop::Incomplete)?,
        };
        let mut refute_all = || {
            let mut whole = UnsatCore::default();
            for group in &mut groups {
                let Some(core) = self.refute_group(store, sequent, group, last, budget)? else {
                    return Ok(None);
                };
                whole.join(&core);
            }
            let mut seen = BTreeSet::new();
            whole.lemmas.retain(|&lemma| seen.insert(lemma));
            Ok(Some(whole))
        };
        let answer = refute_all();
        // A certificate needs the instances of all cases in one solver.
        if !self.keeps_instances {
            self.groups.insert(sequent.obligation, groups);
        }
        answer
    }

    /// Each case is in exactly one of the groups.
    fn group(&mut self, store: &LemmaStore, obligation: Obligation, last: usize) -> Option<Vec<Group>> {
        let events = self.problem.model.event_ids().map(Some);
        let groups = if self.takes_premises() && last == 1 {
            let claim = self.question(store, obligation, &[])?.0.all.into_iter().map(|it| it.predicate);
            let near = self.translation.events_behind(claim.collect(), &self.solver);
            let is_near = |case: &Case| case.is_some_and(|event| near.contains(&event));
            <[_; 2]>::from([None].into_iter().chain(events).partition(is_near)).into()
        } else {
            vec![events.chain([None]).collect::<Vec<_>>()]
        };
        let group = |cases| Group { cases, together: None, alone: BTreeMap::new(), tried_with: Vec::new() };
        Some(groups.into_iter().filter(|cases| !cases.is_empty()).map(group).collect())
    }

    fn refute_group(
        &mut self,
        store: &LemmaStore,
        sequent: Sequent,
        group: &mut Group,
        last: usize,
        budget: &mut Budget,
    ) -> Result<Option<UnsatCore>, Stop> {
        if let Some(core) = group.together.as_ref().filter(|core| sequent.is_answered_by(core)) {
            return Ok(Some(core.clone()));
        }
        // Further lemmas can make the whole easy. In a large model, the few cases that are left cost less than to try.
        if !self.takes_premises() && sequent.assumed.iter().any(|id| !group.tried_with.contains(id)) {
            group.alone.clear();
        }
        if group.alone.is_empty() {
            group.tried_with = sequent.assumed.to_vec();
            let refute = |budget: &mut Budget| self.refute_cases(store, sequent, &group.cases, last, budget);
            match budget.at_most(Threshold::CaseSplitQuota.amount(), refute) {
                Err(Stop::Quota) if budget.quota_left() > 0 => {}
                Ok(Some(core)) => return Ok(Some(group.together.insert(core).clone())),
                answer => return answer,
            }
        }
        // Without lemmas, each refuted case is progress that no other engine can make. So each gets the whole quota.
        let (is_patient, mut whole) =
            (sequent.assumed.is_empty() && sequent.waived.is_empty(), UnsatCore::default());
        for &case in &group.cases {
            if !group.alone.get(&case).is_some_and(|core| sequent.is_answered_by(core)) {
                let quota = budget.quota_left();
                self.restart_beyond(GROWTH_WHEN_HARD);
                let Some(core) = self.refute_cases(store, sequent, &[case], last, budget)? else {
                    return Ok(None);
                };
                group.alone.insert(case, core);
                if is_patient {
                    *budget = budget.with_quota(quota);
                }
            }
            whole.join(&group.alone[&case]);
        }
        whole.lemmas.sort_unstable();
        Ok(Some(whole))
    }

    /// One call of the solver. Where that cannot be narrowed, it is asked about a single case or else about all.
    fn refute_cases(
        &mut self,
        store: &LemmaStore,
        sequent: Sequent,
        cases: &[Case],
        last: usize,
        budget: &mut Budget,
    ) -> Result<Option<UnsatCore>, Stop> {
        let is_narrowed = self.takes_premises() && last == 1;
        self.presume(if is_narrowed { Premise::OneOf(cases.to_vec()) } else { Premise::Nothing });
        let occurs = |event| Some(Condition::at(self.translation.transitions.occurs(event)?, last));
        let conditions: Vec<_> = match cases {
            _ if is_narrowed => Vec::new(),
            &[Some(event)] => Vec::from_iter(occurs(event)),
            [None] => self.problem.model.event_ids().filter_map(occurs).map(|occurs| !occurs).collect(),
            _ => Vec::new(),
        };
        self.refute_case(store, sequent, &conditions, budget)
    }
}
