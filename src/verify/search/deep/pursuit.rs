//! The search for one goal, in a tree that is guided by the [distance](crate::verify::search::distance) to it.
//!
//! Such a search is quick or else very slow, by luck of its first choices. So one that is stuck starts again, as SAT
//! solvers do (Gomes, Selman and Kautz): first from its best run, rid of spare events, and in its next turn afresh.

use bauml_lang::model::{EventId, Goal};

use super::tree::{NodeId, Tree};
use super::{DeepSearch, SOLVER_SHARE};
use crate::interpret::Run;
use crate::runtime::Budget;
use crate::runtime::tuning::Threshold;
use crate::verify::search::obstacles::last_event;
use crate::verify::search::turn::Turn;
use crate::verify::witness::Replayer;

/// The runs from the solver that a pursuit starts with.
const KEPT_RUNS: usize = 8;
/// A pursuit that keeps coming nearer gets up to this many turns in a row.
const EXTENSIONS: usize = 6;

/// What the pursuit of one goal keeps when it starts again.
#[derive(Default)]
pub struct Tries {
    restarts: usize,
    /// The least distance so far, and a run that comes that near.
    nearest: Option<(Option<u64>, Run)>,
}

impl DeepSearch<'_> {
    /// `flaws` are runs that have broken other queries. One flaw tends to lead to another, so it starts from those too.
    pub fn pursue(&mut self, goal: Goal, landmarks: &[EventId], flaws: &[Run], quota: u64, budget: &Budget) {
        let (known, model) = (self.scout.found.len(), self.scout.problem.model);
        let new_tree = || Tree::aiming_at(model, goal, landmarks);
        let mut tree = self.pursuits.remove(&goal).unwrap_or_else(new_tree);
        self.plant(&mut tree);
        // The runs at hand may all lead into one dead end, so every second try goes without them.
        let Tries { restarts, nearest } = self.tries.entry(goal).or_default();
        if *restarts % 2 == 0 {
            nearest.iter().for_each(|(_, run)| _ = tree.adopt(run, &mut self.scout));
            tree.adopt_nearest(&self.survey, &mut self.scout);
        }
        for run in flaws.iter().chain(self.solved.iter().rev().take(KEPT_RUNS)) {
            tree.adopt(run, &mut self.scout);
        }

        let mut is_stuck = false;
        for _ in 0..EXTENSIONS {
            // The first half of a turn often just catches up, so only the second shows progress.
            let half = || Turn::of(budget, (quota - quota / SOLVER_SHARE) / 2);
            let (is_fruitful, record) = (self.explore(&mut tree, Some(goal), &half()), tree.best);
            if is_fruitful && self.explore(&mut tree, Some(goal), &half()) && tree.best < record {
                continue;
            }
            self.solve_nearest(&mut tree, goal, &Turn::of(budget, quota / SOLVER_SHARE));
            tree.log("pursuit");
            let nearest = &mut self.tries.entry(goal).or_default().nearest;
            let has_gained = nearest.as_ref().is_none_or(|(best, _)| tree.best < *best);
            let is_due = has_gained && self.scout.monitor.is_open(goal);
            let Some(run) = is_due.then(|| tree.tidied(&mut self.scout)).flatten() else {
                is_stuck = true;
                break;
            };
            let best = std::mem::replace(&mut tree, new_tree()).best;
            let end = tree.adopt(&run, &mut self.scout);
            *nearest = Some((best, run));
            self.solve_towards(&mut tree, end, goal, &Turn::of(budget, quota / SOLVER_SHARE));
        }
        self.follow_up(known, quota, budget);

        self.tries.entry(goal).or_default().restarts += usize::from(is_stuck);
        let kept: usize = self.pursuits.values().chain([&tree]).map(Tree::size).sum();
        if !is_stuck && kept < Threshold::ExploredStates.get() && self.scout.monitor.is_open(goal) {
            self.pursuits.insert(goal, tree);
        }
    }

    /// The nearest states are tried in turn with random ones, since a distance can mislead.
    fn solve_nearest(&mut self, tree: &mut Tree, goal: Goal, turn: &Turn) {
        let mut nearest = tree.archive.clone();
        nearest.sort_by_key(|&id| (tree.nodes[id].distance, tree.nodes[id].novelty, tree.nodes[id].depth));
        for (rank, near) in nearest.into_iter().enumerate() {
            if !turn.lasts() || !self.scout.monitor.is_open(goal) {
                break;
            }
            let node =
                self.scout.random.choice(&tree.archive).copied().filter(|_| rank % 2 == 1).unwrap_or(near);
            self.solve_towards(tree, node, goal, turn);
        }
    }

    /// Asks the solver for the goal after the events up to the node, or else for a way through its gate.
    fn solve_towards(&mut self, tree: &mut Tree, node: NodeId, goal: Goal, turn: &Turn) {
        let state = tree.nodes[node].at.state.clone();
        let questions = match (&tree.gate, last_event(self.scout.problem.model, goal)) {
            (Some(gate), _) if gate.is_shut(&state) => {
                gate.entries.iter().map(|&(event, _)| (Some(event), 0, Goal::LiveClass(gate.class))).collect()
            }
            (_, None) => vec![(None, 0, goal), (None, 1, goal)],
            (_, last) => vec![(last, 0, goal)],
        };
        for (last, free, aim) in questions {
            if self.scout.monitor.is_open(goal)
                && last.is_none_or(|event| self.scout.simulator.is_ready(&state, event))
            {
                self.solve(tree, node, last, free, aim, turn);
            }
        }
    }

    /// What lies just beyond or beside a goal that was hard to reach is often another. So the survey goes on from the
    /// last witness, if there are more than `known`.
    fn follow_up(&mut self, known: usize, quota: u64, budget: &Budget) {
        let mut survey = std::mem::take(&mut self.survey);
        if let Some((reached, witness)) = self.scout.found[known..].last().cloned()
            && !self.scout.monitor.is_done()
        {
            let run = Replayer::of(self.scout.problem).drop_events(witness, reached, 0).run;
            survey.adopt(&run, &mut self.scout);
            self.explore(&mut survey, None, &Turn::of(budget, 0));
        }
        self.flip_branches(&mut survey, &Turn::of(budget, quota / SOLVER_SHARE));
        self.survey = survey;
    }
}
