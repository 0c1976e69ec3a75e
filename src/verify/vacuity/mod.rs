//! Vacuity checks (Beer et al.): a query passes in vain if a part of it can never matter.
//!
//! Each suspicion becomes a *probe*, a `possible` query that asks whether the part can matter. A probe that is proved
//! unreachable gives the warning. One that stays open gives none, so a warning is never a guess.

mod probes;

use std::borrow::Cow;
use std::collections::VecDeque;

use bauml_lang::model::{Check, Goal, Model, Query, QueryId, QueryKind};

use super::problem::{GoalId, Target};
use super::scheduler::Scheduler;
use super::{Vacuity, Verdict};
use crate::runtime::Stop;
use crate::runtime::outcome::UnknownReason;
use crate::runtime::tuning::{Technique, Threshold};

/// A suspicion, which is confirmed if `goal` is unreachable and `premise` is not.
struct Suspicion {
    goal: GoalId,
    premise: Option<GoalId>,
    vacuity: Vacuity,
}

/// The vacuity checks of one check, and what became of them.
pub struct Inquiry {
    check: GoalId,
    open: VecDeque<Suspicion>,
    /// Whether the first open suspicion waits only for its premise.
    is_at_premise: bool,
    /// The last goal that was worked on. Each goes on from the account of the one before, so this has the total.
    pub payer: GoalId,
    pub found: Option<Vacuity>,
    /// A bug that showed during the work.
    pub fault: Option<UnknownReason>,
}

impl Inquiry {
    /// Adds the probes of the check to the model, and their goals to the targets.
    pub fn new(model: &mut Cow<Model>, targets: &mut Vec<Target>, id: GoalId, check: &Check) -> Self {
        let probes = match check.goal {
            Goal::Query(_) if !Technique::VacuityCheck.is_on() => Vec::new(),
            // Whoever expects a `never` or an `always` to fail is not relying on it.
            Goal::Query(query) if !check.expects_reachable || model[query].kind == QueryKind::Possible => {
                probes::of(model, &model[query], !check.expects_reachable)
            }
            _ => Vec::new(),
        };
        let mut add = |query: Query| {
            let goal = Goal::Query(QueryId(model.queries.len()));
            model.to_mut().queries.push(query);
            targets.push(Target {
                goal,
                name: format!("premise of {}", check.id),
                expects_reachable: true,
                is_shown: false,
            });
            GoalId(targets.len() - 1)
        };
        let suspicion = |probes::Probe { query, premise, vacuity }| Suspicion {
            goal: add(query),
            premise: premise.map(&mut add),
            vacuity,
        };
        let open = probes.into_iter().take(Threshold::VacuityProbes.get()).map(suspicion).collect();
        Self { check: id, open, is_at_premise: false, payer: id, found: None, fault: None }
    }

    fn next_goal(&self) -> Option<GoalId> {
        let first = self.open.front()?;
        if self.is_at_premise { first.premise } else { Some(first.goal) }
    }

    fn learn(&mut self, verdict: Result<Verdict, UnknownReason>) {
        let is_unreachable = matches!(verdict, Ok(Verdict::Unreachable(_)));
        if let Err(fault @ UnknownReason::Stopped(Stop::Fault(_))) = verdict {
            self.fault = Some(fault);
            return self.open.clear();
        }
        let Some(first) = self.open.pop_front() else { return };
        match (std::mem::take(&mut self.is_at_premise), is_unreachable) {
            (false, true) if first.premise.is_some() => {
                self.is_at_premise = true;
                self.open.push_front(first);
            }
            (false, true) | (true, false) => {
                self.found = Some(first.vacuity);
                self.open.clear();
            }
            (false, false) | (true, true) => {}
        }
    }
}

/// Settles the probes of the checks that pass. A check's probes take turns, so that together they stay within its
/// effort, and the first that is confirmed ends its inquiry.
pub fn inquire(scheduler: &mut Scheduler, inquiries: &mut [Inquiry], checks: &[&Check]) {
    for (inquiry, check) in inquiries.iter_mut().zip(checks) {
        if scheduler.proof(inquiry.check).is_some() == check.expects_reachable {
            inquiry.open.clear();
        }
    }
    loop {
        let mut asking: Vec<_> =
            inquiries.iter_mut().filter_map(|one| Some((one.next_goal()?, one))).collect();
        if asking.is_empty() {
            return;
        }
        for (goal, inquiry) in &mut asking {
            scheduler.ledger.hand_over(std::mem::replace(&mut inquiry.payer, *goal), *goal);
        }
        // A warning is not worth the whole effort of its check.
        scheduler.run(asking.iter().map(|(goal, _)| *goal).collect(), Threshold::VacuityRounds.get());
        asking.into_iter().for_each(|(goal, inquiry)| inquiry.learn(scheduler.conclude(goal).verdict));
    }
}
