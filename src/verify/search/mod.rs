//! The engine that looks for witnesses: [`bounded`] model checking for the shortest, and a [`walk`] for goals
//! that lie too far away for it.
//!
//! All goals share one solver and move through the run lengths together, so what one learns serves
//! the rest, and a run that is found for one settles every other that it shows.

mod bounded;
mod walk;

use bauml_lang::model::Goal;

use self::bounded::BoundedSearch;
use self::walk::Walk;
use super::Coverage;
use super::engine::{Discovery, Engine, Shared};
use super::ledger::Allowance;
use super::problem::{GoalId, Problem};
use super::round::Round;
use super::witness::{Replayer, Witness};
use crate::runtime::Stop;
use crate::runtime::cost::Activity;
use crate::runtime::tuning::{Technique, Threshold};

/// A walk's witness is shown at once if it is this many times as long as the runs that are ruled out.
const FAR_BEYOND: usize = 4;

type Found = Vec<(GoalId, Witness)>;

pub struct Search<'m> {
    problem: &'m Problem<'m>,
    bounded: BoundedSearch<'m>,
    /// Once it has been tried: the walk, if that could be set up.
    walk: Option<Option<Walk<'m>>>,
    /// By goal, a witness that is held back for a round in case a shorter one turns up.
    held: Vec<Option<Witness>>,
}

impl Engine for Search<'_> {
    fn name(&self) -> &'static str {
        "search"
    }

    fn seeks_witnesses(&self) -> bool {
        true
    }

    fn can_advance(&self, goal: GoalId) -> bool {
        self.bounded.can_lengthen(goal) || self.can_walk(goal)
    }

    fn run(
        &mut self,
        round: Round,
        goals: &[GoalId],
        _: &Shared,
        allowance: &mut Allowance,
    ) -> Vec<Discovery> {
        allowance.share(goals, Activity::Translation, || self.bounded.add_levels(round));
        // A run that executes a task also shows it applicable, and often shows a state or a transition.
        let mut open = goals.to_vec();
        open.sort_by_key(|&goal| {
            !matches!(self.problem.goal(goal), Goal::Consistent | Goal::Transition(_) | Goal::Executable(..))
        });
        let was_held: Vec<bool> = self.held.iter().map(Option::is_some).collect();
        let mut found = self.lengthen(round, allowance, &mut open);
        let (waiting, unreached): (Vec<GoalId>, Vec<_>) =
            open.iter().partition(|&&goal| self.held[goal].is_some());
        let due = waiting.into_iter().filter(|&goal| was_held[goal]);
        found.extend(due.filter_map(|goal| Some((goal, self.held[goal].take()?))));
        found.extend(self.walk_on(round, allowance, unreached));

        let fallbacks =
            open.into_iter().filter_map(|goal| Some(Discovery::Fallback(goal, self.held[goal].clone()?)));
        let passed =
            self.walk.iter_mut().flatten().map(|walk| Discovery::States(std::mem::take(&mut walk.passed)));
        let witnesses = found.into_iter().map(|(goal, witness)| Discovery::Witness(goal, witness));
        witnesses.chain(fallbacks).chain(passed).collect()
    }

    fn describe(&self, goal: GoalId, coverage: &mut Coverage) {
        self.bounded.describe(goal, coverage);
    }

    fn restart(&mut self) {
        self.bounded.restart();
    }
}

impl Search<'_> {
    pub fn start<'m>(problem: &'m Problem<'m>) -> Result<Box<dyn Engine + 'm>, Stop> {
        let held = vec![None; problem.targets.len()];
        Ok(Box::new(Search { problem, bounded: BoundedSearch::new(problem)?, walk: None, held }))
    }

    fn can_walk(&self, goal: GoalId) -> bool {
        Technique::Walk.is_on()
            && self.bounded.least_events(goal) >= Threshold::WalkDistance.get()
            && self.walk.as_ref().is_none_or(|walk| walk.as_ref().is_some_and(|walk| walk.follows(goal)))
    }

    /// Tries the goals at one length after another, and takes those that it reaches out of `open`.
    fn lengthen(&mut self, round: Round, allowance: &mut Allowance, open: &mut Vec<GoalId>) -> Found {
        let (problem, count) = (self.problem, self.problem.targets.len());
        let quota =
            |level| if level == 0 && !self.bounded.is_large() { round.quota } else { round.quota / 4 };
        let mut quotas: Vec<_> = (0..self.bounded.levels()).map(|level| vec![quota(level); count]).collect();
        let (mut found, mut is_found) = (Found::new(), vec![false; count]);
        // A goal that is expected to be reachable, and has resisted a first proof, is tried on far longer runs.
        let longest = |goal: GoalId| {
            round.length << if problem.expects_reachable(goal) && round.doublings > 2 { 3 } else { 0 }
        };
        for length in 0..=open.iter().map(|&goal| longest(goal)).max().unwrap_or(0) {
            for (level, quotas) in quotas.iter_mut().enumerate() {
                // More iterations of a loop cost more, so in a large model they are tried on shorter runs.
                if level > 0 && length > round.length >> (2 * level) && !self.bounded.is_small(level) {
                    continue;
                }
                for goal in open.clone() {
                    while self.bounded.next_length(level, goal) == length
                        && length <= longest(goal)
                        && quotas[goal] > 0
                        && allowance.covers(goal)
                        && !is_found[goal]
                        && self.bounded.can_lengthen(goal)
                        && !(self.bounded.is_large()
                            && problem.expects_reachable(goal)
                            && self.can_walk(goal))
                    {
                        let attempt = |budget: &mut _| self.bounded.attempt(level, goal, budget);
                        if let Some(witness) =
                            allowance.spend(&[goal], Activity::Search, &mut quotas[goal], attempt)
                        {
                            let shown = self.share(goal, witness, open, allowance);
                            shown.iter().for_each(|(goal, _)| is_found[*goal] = true);
                            found.extend(shown);
                        }
                    }
                }
            }
            let is_ahead =
                |goal| (0..self.bounded.levels()).any(|level| self.bounded.next_length(level, goal) > length);
            if !open.iter().copied().any(is_ahead) {
                break;
            }
        }
        found
    }

    /// The witness of a goal, and of each other open one that its run shows too. They leave `open`.
    fn share(
        &mut self,
        goal: GoalId,
        witness: Witness,
        open: &mut Vec<GoalId>,
        allowance: &mut Allowance,
    ) -> Found {
        let (replayer, mut shown) = (Replayer::of(self.problem), Found::new());
        open.retain(|&other| {
            let other_goal = self.problem.goal(other);
            let is_shown = other != goal
                && Technique::SharedWitnesses.is_on()
                && replayer.passes(&witness.run, other_goal);
            let prefix = is_shown.then(|| {
                allowance.share(&[other], Activity::Replay, || replayer.prefix(&witness, other_goal))
            });
            let Some(prefix) = prefix.flatten() else { return other != goal };
            let is_shortest = prefix.run.length() <= self.bounded.least_events(other);
            if is_shortest {
                shown.push((other, prefix));
            } else {
                self.held[other].get_or_insert(prefix);
            }
            !is_shortest
        });
        shown.push((goal, witness));
        shown
    }

    /// Walks for one goal's quota, and again as long as that reaches some.
    fn walk_on(&mut self, round: Round, allowance: &mut Allowance, mut goals: Vec<GoalId>) -> Found {
        let (problem, mut found) = (self.problem, Found::new());
        loop {
            goals.retain(|&goal| self.can_walk(goal) && allowance.covers(goal));
            let quota = |&goal: &GoalId| {
                if problem.expects_reachable(goal) { 8 * round.quota } else { round.quota / 2 }
            };
            let Some(mut quota) = goals.iter().map(quota).max() else { break };
            let reached = allowance.spend(&goals, Activity::Walk, &mut quota, |budget| {
                let walk = self.walk.get_or_insert_with(|| Walk::new(problem).ok());
                walk.as_mut().map(|walk| walk.go(&goals, budget)).unwrap_or_default()
            });
            if reached.is_empty() {
                break;
            }
            found.extend(reached);
        }
        let (far, near): (Vec<_>, Vec<_>) = found.into_iter().partition(|(goal, witness)| {
            self.bounded.is_large() || witness.run.length() > FAR_BEYOND * self.bounded.least_events(*goal)
        });
        near.into_iter().for_each(|(goal, witness)| self.held[goal] = Some(witness));
        far
    }
}
