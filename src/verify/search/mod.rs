//! The engine that looks for witnesses: [`bounded`] model checking for the shortest, and the [`deep`] search for
//! goals that lie too far away for it. A witness from there is then [shortened](shorten).
//! Where the solver cannot find an initial state among many classes, [`construction`] builds one.
//!
//! All goals share one solver and move through the run lengths together, so what one learns serves
//! the rest, and a run that is found for one settles every other that it shows.

mod bounded;
mod construction;
mod deep;
mod distance;
mod obstacles;
mod relaxation;
mod shorten;
mod turn;

use std::collections::{BTreeMap, BTreeSet};

use ahash::AHashMap;
use bauml_lang::model::Goal;

use self::bounded::BoundedSearch;
use self::construction::Construction;
use self::deep::DeepSearch;
use self::obstacles::prerequisites;
use self::relaxation::{Estimate, Relaxation};
use self::turn::Turn;
use super::engine::{Discovery, Engine, Shared};
use super::ledger::Allowance;
use super::problem::{GoalId, Problem};
use super::round::{Proving, Round};
use super::witness::monitor::Monitor;
use super::witness::{Replayer, Witness};
use super::{Coverage, Proof};
use crate::interpret::Run;
use crate::runtime::cost::Activity;
use crate::runtime::tuning::{Technique, Threshold};
use crate::runtime::{Budget, Stop};

/// Goals that are expected to be unreachable mostly are, so however many they are, the deep search spends no more
/// on them than on this many.
const DOUBTED_GOALS: usize = 2;
/// The pursuits of the goals that should be reachable share the quota of this many. They mostly wait for the same thing.
const AWAITED_GOALS: usize = 3;
/// The runs to flaws that the pursuits of further flaws build on.
const KEPT_FLAWS: usize = 6;
/// A pursuit with less than this part of the first quota would hardly get past its initial states.
const LEAST_PURSUIT: u64 = 4;

/// How far the bounded search may go in one sweep over the lengths.
struct Sweep<'a> {
    round: Round,
    longest: &'a dyn Fn(GoalId) -> usize,
    /// If set, one quota that all the goals draw on.
    pool: Option<u64>,
}

pub struct Search<'m> {
    problem: &'m Problem<'m>,
    relaxation: Relaxation<'m>,
    /// By goal. `None` is one that the relaxation finds no way to.
    estimates: Vec<Option<Estimate>>,
    bounded: BoundedSearch<'m>,
    /// This and the next are set up when they are first needed.
    construction: Option<Construction<'m>>,
    deep: Option<DeepSearch<'m>>,
    /// The goals that the deep search still looks for.
    watched: BTreeSet<GoalId>,
    /// Whether the deep search has had a full turn.
    is_deep: bool,
    /// Whether the deep search has run out of things to try.
    is_exhausted: bool,
    /// How often the quota had doubled in the last round.
    doublings: usize,
    /// The goals of this round that have no witness yet.
    open: BTreeSet<GoalId>,
    /// The shortest witness so far of each of the others.
    found: BTreeMap<GoalId, Witness>,
    /// The first few witnesses of goals that should have been unreachable.
    flaws: Vec<Run>,
    /// The quota that has gone into looking for shorter witnesses.
    spent_on_shortening: u64,
}

impl Engine for Search<'_> {
    fn name(&self) -> &'static str {
        "search"
    }

    fn seeks_witnesses(&self) -> bool {
        true
    }

    fn can_advance(&self, goal: GoalId) -> bool {
        self.bounded.can_lengthen(goal)
            || self.refutation(goal).is_some()
            || self.can_build(goal)
            || (self.can_simulate(goal) && !self.is_exhausted)
    }

    fn run(
        &mut self,
        round: Round,
        goals: &[GoalId],
        _: &Shared,
        allowance: &mut Allowance,
    ) -> Vec<Discovery> {
        let problem = self.problem;
        (self.open, self.doublings) = (goals.iter().copied().collect(), round.doublings);
        // Unrolling costs every goal the whole model. Where that is much, it waits until few goals are left.
        let (model, is_early) = (problem.model, round.proving < Proving::Everything);
        let crowds = |goals: usize, size: usize, limit: Threshold| is_early && goals * size > limit.get();
        let builds_first = problem.is_large_class_model();
        if builds_first {
            self.construct(round, allowance);
        }
        let is_due =
            |&goal: &GoalId| self.refutation(goal).is_none() && !problem.is_left_to_building(goal, round);
        let open: Vec<_> = self.open.iter().copied().filter(is_due).collect();
        let size = model.events.len().max(model.classes.len());
        // A witness that is never shown need not be the shortest.
        let is_any_run_enough = is_early
            && model.events.len() > Threshold::LargeModel.get()
            && open.iter().all(|&goal| !problem.targets[goal].is_shown);
        let is_crowded = Technique::DeepSearch.is_on()
            && (is_any_run_enough || crowds(open.len(), size, Threshold::UnrolledAtFirst));
        if !is_crowded && !open.is_empty() {
            // A goal that is expected to be reachable, and has resisted a first proof, is tried on far longer runs.
            let longest = |goal: GoalId| {
                round.length << if problem.expects_reachable(goal) && round.doublings > 2 { 3 } else { 0 }
            };
            self.sweep(&open, Sweep { round, longest: &longest, pool: None }, allowance);
        }
        if !builds_first {
            self.construct(round, allowance);
        }
        let near = Threshold::LengthBeforeLemmas.get();
        let is_far =
            |goal: &GoalId| self.estimates[*goal].as_ref().is_some_and(|it| it.least_events() > near);
        // A few goals that no short run reaches are mostly unreachable, and many are mostly further on.
        let awaited = self.open.iter().filter(|&&goal| problem.expects_reachable(goal)).count();
        // Most goals that have come through one deep search are true, so the first lemmas do not wait for a second.
        let awaits_lemmas = round.proving == Proving::WhatIsExpected
            && self.is_deep
            && !self.open.iter().any(|&goal| problem.expects_reachable(goal));
        self.is_deep |= is_crowded
            || round.length > near
            || (round.length == near && awaited > Threshold::CrowdOfGoals.get())
            || self.open.iter().any(is_far);
        // If runs of the greatest length so far still reach new goals, longer ones are likely to reach more.
        let is_moving = awaited > 0 && self.found.values().any(|witness| witness.run.length() >= near);
        if (self.is_deep || is_moving) && !awaits_lemmas {
            self.search_deeply(round, allowance);
        }
        self.shorten(round, allowance);
        let states = self.deep.as_mut().map(|deep| Discovery::States(deep.take_states()));
        let witnesses = std::mem::take(&mut self.found).into_iter();
        let mut witnesses: Vec<_> = witnesses.collect();
        // Equal runs come together, so that they can share their shrinking.
        witnesses.sort_by_key(|(_, Witness { run, .. })| {
            (run.length(), run.event_ids().last(), run.attempt.is_some())
        });
        for (goal, Witness { run, .. }) in &witnesses {
            let is_flaw = problem.targets[*goal].is_shown && !problem.expects_reachable(*goal);
            let is_new = || self.flaws.iter().all(|flaw| !flaw.event_ids().eq(run.event_ids()));
            if is_flaw && self.flaws.len() < KEPT_FLAWS && !run.events.is_empty() && is_new() {
                self.flaws.push(run.clone());
            }
        }
        // Induction explains a proof better, so in a small model it has the first try.
        let is_due = builds_first || is_crowded || round.proving >= Proving::WhatIsExpected;
        let refuted = |&goal: &GoalId| Some(Discovery::Proof(goal, self.refutation(goal)?.clone()));
        let proofs = self.open.iter().filter(|_| is_due).filter_map(refuted);
        witnesses
            .into_iter()
            .map(|(goal, witness)| Discovery::Witness(goal, Box::new(witness)))
            .chain(proofs)
            .chain(states)
            .collect()
    }

    fn describe(&self, goal: GoalId, coverage: &mut Coverage) {
        self.bounded.describe(goal, coverage);
        let Some(own) = &self.estimates[goal] else { return };
        let looping = self.bounded.looping_events().filter_map(|event| self.relaxation.event(event));
        coverage.least_with_loops = looping.map(|event| own.clone().and(event).least_events()).min();
    }

    fn restart(&mut self) {
        self.bounded.restart();
        (self.deep, self.is_deep, self.is_exhausted) = (None, false, false);
    }
}

impl Search<'_> {
    pub fn start<'m>(problem: &'m Problem<'m>) -> Result<Box<dyn Engine + 'm>, Stop> {
        let relaxation = Relaxation::of(problem.model);
        let estimate = |goal| {
            if Technique::Relaxation.is_on() { relaxation.goal(goal) } else { Some(Estimate::default()) }
        };
        let estimates: Vec<_> = problem.targets.iter().map(|target| estimate(target.goal)).collect();
        let least = estimates.iter().map(|estimate| estimate.as_ref().map_or(0, Estimate::least_events));
        let bounded = BoundedSearch::new(problem, least)?;
        let (construction, deep, watched, is_deep, is_exhausted, open, found, flaws, spent_on_shortening) =
            Default::default();
        Ok(Box::new(Search {
            problem,
            relaxation,
            estimates,
            bounded,
            construction,
            deep,
            watched,
            is_deep,
            is_exhausted,
            doublings: 0,
            open,
            found,
            flaws,
            spent_on_shortening,
        }))
    }

    fn can_simulate(&self, goal: GoalId) -> bool {
        Technique::DeepSearch.is_on()
            && !self.problem.model.events.is_empty()
            && self.problem.goal(goal) != Goal::Consistent
            && self.estimates[goal].is_some()
    }

    fn can_build(&self, goal: GoalId) -> bool {
        self.problem.is_buildable(goal)
            && self.bounded.least_events(goal) == 0
            && self.doublings < Threshold::DeepRounds.get()
    }

    /// A proof from a part of the class diagram. It has no obligations that a certificate could list.
    fn refutation(&self, goal: GoalId) -> Option<&Proof> {
        self.construction.as_ref().filter(|_| !self.problem.certifies)?.refutation(self.problem.goal(goal))
    }

    /// Whether a run of this length would be news for the goal.
    fn wants(&self, goal: GoalId, length: usize) -> bool {
        self.found.get(&goal).map_or(self.open.contains(&goal), |known| length < known.run.length())
    }

    fn keep(&mut self, goal: GoalId, witness: Witness) {
        if self.wants(goal, witness.run.length()) {
            self.open.remove(&goal);
            self.found.insert(goal, witness);
        }
    }

    /// Tries the goals at one length after another. Gives what is left of the pool.
    fn sweep(&mut self, goals: &[GoalId], sweep: Sweep, allowance: &mut Allowance) -> Option<u64> {
        let Sweep { round, longest, mut pool } = sweep;
        if allowance.share(goals, Activity::Translation, || self.bounded.add_levels(round)).is_err() {
            return pool;
        }
        // A run that executes a task also shows it applicable, and often shows a state or a transition.
        let mut goals = goals.to_vec();
        goals.sort_by_key(|&goal| {
            !matches!(self.problem.goal(goal), Goal::Consistent | Goal::Transition(_) | Goal::Executable(..))
        });
        let has_better = |goal: GoalId| {
            self.bounded.is_stalled(goal)
                && self.can_simulate(goal)
                && !self.is_exhausted
                && round.proving == Proving::Everything
        };
        let stalled = goals.iter().filter(|&&goal| has_better(goal)).count();
        let quota = |level: usize, goal: GoalId| match goal {
            // The witness of a goal that should be reachable often has just the length at which the solver ran out of
            // quota, so such a goal keeps its full quota.
            _ if has_better(goal)
                && self.problem.expects_reachable(goal)
                && level == 0
                && !self.bounded.is_large() =>
            {
                share(round.quota, DOUBTED_GOALS, stalled)
            }
            _ if has_better(goal) => share(round.quota / 4, DOUBTED_GOALS, stalled),
            _ if level > 0 || self.bounded.is_large() => round.quota / 4,
            _ => round.quota,
        };
        let of_level =
            |level| (0..self.problem.targets.len()).map(|goal| quota(level, GoalId(goal))).collect();
        let mut quotas: Vec<Vec<u64>> = (0..self.bounded.levels()).map(of_level).collect();
        let longest_of_all = goals.iter().map(|&goal| longest(goal)).max().unwrap_or(0);
        self.bounded.shed_runs_beyond(longest_of_all);
        for length in 0..=longest_of_all {
            for (level, quotas) in quotas.iter_mut().enumerate() {
                // More iterations of a loop cost more, so in a large model they are tried on shorter runs.
                if level > 0 && length > round.length >> (2 * level) && !self.bounded.is_small(level) {
                    continue;
                }
                for &goal in &goals {
                    let quota = pool.as_mut().unwrap_or(&mut quotas[goal]);
                    while self.bounded.next_length(level, goal) == length
                        && length <= longest(goal)
                        && *quota > 0
                        && allowance.covers(goal)
                        && self.wants(goal, length)
                        && self.bounded.can_lengthen(goal)
                    {
                        let attempt = |budget: &mut _| self.bounded.attempt(level, goal, budget);
                        if let Some(witness) = allowance.spend(&[goal], Activity::Search, quota, attempt) {
                            allowance.share(&[goal], Activity::Replay, || self.share(goal, witness, &goals));
                        }
                    }
                }
            }
            let is_ahead = |&goal: &GoalId| {
                self.wants(goal, length + 1)
                    && (0..self.bounded.levels()).any(|level| self.bounded.next_length(level, goal) > length)
            };
            if !goals.iter().any(is_ahead) {
                break;
            }
        }
        pool
    }

    /// Keeps the witness of a goal, and the part of it that shows each of the others.
    fn share(&mut self, goal: GoalId, witness: Witness, others: &[GoalId]) {
        let (problem, run) = (self.problem, witness.run.clone());
        self.keep(goal, witness);
        self.construction.iter_mut().for_each(|construction| construction.remember(&run.initial));
        if !Technique::SharedWitnesses.is_on() {
            return;
        }
        let others = by_goal(
            problem,
            others.iter().copied().filter(|&other| self.wants(other, self.bounded.least_events(other))),
        );
        for (length, sighting) in Monitor::new(problem.model, others.keys().copied()).scan(&run) {
            let ids = &others[&sighting.goal];
            if ids.iter().any(|&other| self.wants(other, length))
                && let Some(part) = Replayer::of(problem).cut(&run, length, sighting)
            {
                ids.iter().for_each(|&other| self.keep(other, part.clone()));
            }
        }
    }

    /// Tries to build an initial state for each goal that the bounded search has not ruled one out for.
    fn construct(&mut self, round: Round, allowance: &mut Allowance) {
        let (problem, goals) = (self.problem, Vec::from_iter(self.open.iter().copied()));
        for &goal in &goals {
            if problem.is_buildable(goal)
                && self.open.contains(&goal)
                && self.bounded.least_events(goal) == 0
                && allowance.covers(goal)
            {
                let build = |budget: &mut Budget| {
                    let construction = self.construction.get_or_insert_with(|| Construction::new(problem));
                    let witness = construction.build(problem.goal(goal), &Turn::of(budget, round.quota));
                    // A goal whose turn is still to come may get a smaller witness of its own.
                    let others =
                        goals.iter().copied().filter(|&other| other < goal || !problem.is_buildable(other));
                    witness
                        .into_iter()
                        .for_each(|witness| self.share(goal, witness, &Vec::from_iter(others.clone())));
                };
                allowance.spend(&[goal], Activity::Simulation, &mut 0, build);
            }
        }
    }

    /// A turn of the survey, and then a pursuit of each goal that is left.
    fn search_deeply(&mut self, round: Round, allowance: &mut Allowance) {
        let problem = self.problem;
        let wanted = |&goal: &GoalId| self.can_simulate(goal) && allowance.covers(goal);
        let goals: Vec<_> = self.open.iter().copied().filter(wanted).collect();
        if goals.is_empty() || self.is_exhausted {
            return;
        }
        let ids = by_goal(problem, goals.iter().copied());
        let mut deep = self
            .deep
            .take()
            .unwrap_or_else(|| DeepSearch::new(problem, goals.iter().map(|&goal| problem.goal(goal))));
        let settled = std::mem::replace(&mut self.watched, goals.iter().copied().collect());
        settled
            .into_iter()
            .map(|goal| problem.goal(goal))
            .filter(|goal| !ids.contains_key(goal))
            .for_each(|goal| deep.close(goal));

        let expected = goals.iter().filter(|&&goal| problem.expects_reachable(goal)).count();
        let shares =
            if self.is_deep { goals.len().min(DOUBTED_GOALS + expected.min(AWAITED_GOALS)) } else { 1 };
        let quota = round.quota / 2 * shares as u64;
        allowance.spend(&goals, Activity::Simulation, &mut 0, |budget| deep.survey(quota, budget));
        self.take_from(&mut deep, &ids);
        // Where there are several such goals, they are pursued only after lemmas have been tried on them.
        let doubted = self.open.iter().filter(|&&goal| !problem.expects_reachable(goal)).count();
        let is_due = doubted <= DOUBTED_GOALS || round.proving == Proving::Everything;
        // Of the goals behind one guard, only the guard's own is pursued. The others mostly come with it.
        let is_next = |open: &BTreeSet<GoalId>, goal: GoalId| {
            let is_open =
                |other: &Goal| ids.get(other).is_some_and(|ids| ids.iter().any(|id| open.contains(id)));
            open.contains(&goal) && !prerequisites(problem.model, problem.goal(goal)).iter().any(is_open)
        };
        let awaited =
            goals.iter().filter(|&&goal| problem.expects_reachable(goal) && is_next(&self.open, goal));
        let shares = [(DOUBTED_GOALS, doubted), (AWAITED_GOALS, awaited.count())].map(|(most, goals)| {
            share(round.quota, most, goals).max(Threshold::FirstQuota.amount() / LEAST_PURSUIT)
        });
        let mut waiting = if self.is_deep { goals.clone() } else { Vec::new() };
        waiting.retain(|&goal| is_due || problem.expects_reachable(goal));
        while let Some(at) =
            waiting.iter().position(|&goal| is_next(&self.open, goal) && allowance.covers(goal))
        {
            let goal = waiting.remove(at);
            let landmarks: Vec<_> =
                self.estimates[goal].iter().flat_map(|estimate| &estimate.landmarks).copied().collect();
            let flaws = if problem.expects_reachable(goal) { &[] } else { &self.flaws[..] };
            let quota = shares[usize::from(problem.expects_reachable(goal))];
            let pursue = |budget: &mut _| deep.pursue(problem.goal(goal), &landmarks, flaws, quota, budget);
            allowance.spend(&[goal], Activity::Simulation, &mut 0, pursue);
            self.take_from(&mut deep, &ids);
            waiting.retain(|goal| self.open.contains(goal));
        }
        self.is_exhausted = deep.is_exhausted && round.doublings >= Threshold::DeepRounds.get();
        self.deep = Some(deep);
    }

    fn take_from(&mut self, deep: &mut DeepSearch, ids: &AHashMap<Goal, Vec<GoalId>>) {
        for (goal, witness) in deep.take_found() {
            let Some((&last, others)) = ids.get(&goal).and_then(|ids| ids.split_last()) else { continue };
            others.iter().for_each(|&id| self.keep(id, witness.clone()));
            self.keep(last, witness);
        }
    }
}

/// What each of the goals gets, if together they get no more than the quota of `most`.
fn share(quota: u64, most: usize, goals: usize) -> u64 {
    quota * most as u64 / goals.max(most) as u64
}

/// Two checks may have the same goal.
fn by_goal(problem: &Problem, goals: impl Iterator<Item = GoalId>) -> AHashMap<Goal, Vec<GoalId>> {
    let mut ids = AHashMap::<_, Vec<_>>::new();
    goals.for_each(|id| ids.entry(problem.goal(id)).or_default().push(id));
    ids
}
