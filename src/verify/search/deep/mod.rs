//! The search for long runs. Finding one is planning, so it runs concrete states forward, as a planner does.
//!
//! First comes a *survey*: one [`tree`] for all goals, which seeks whatever is new. Each goal that is left is then
//! [pursued](pursuit) in a tree of its own. Every open goal is evaluated on every state of every tree.
//! Where data stands in the way, the events of a promising run are kept, and the solver chooses
//! its data afresh.
//!
//! It can find a witness, but can rule nothing out. Its random choices are seeded, so they repeat.

mod coverage;
mod frontier;
mod novelty;
mod pursuit;
mod tree;

use ahash::{AHashMap, AHashSet};
use bauml_lang::model::{EventId, Goal};

use self::coverage::Coverage;
use self::novelty::{Describer, Novelty};
use self::pursuit::Tries;
use self::tree::{NodeId, Tree};
use super::turn::Turn;
use crate::interpret::scenario::{Scenario, Snapshot};
use crate::interpret::{Run, State};
use crate::runtime::random::Rng;
use crate::runtime::tuning::{Technique, Threshold};
use crate::runtime::{Budget, Stop, ambient};
use crate::verify::problem::Problem;
use crate::verify::simulation::{Simulator, Unroller};
use crate::verify::witness::monitor::{Monitor, Sighting};
use crate::verify::witness::{Replayer, Witness, confirm};

/// The initial states that a tree starts with. Each later turn of the survey adds one.
const FIRST_STARTS: usize = 4;
/// The solver gets one part in this many of a turn.
const SOLVER_SHARE: u64 = 3;
/// Of a run that is too long to be solved afresh, this many last events are.
const TAIL: usize = 3;

/// What the trees share.
struct Scout<'m> {
    problem: &'m Problem<'m>,
    simulator: Simulator<'m>,
    monitor: Monitor<'m>,
    describer: Describer<'m>,
    coverage: Coverage,
    random: Rng,
    found: Vec<(Goal, Witness)>,
    /// The first run through each task or branch, of the events that have others left.
    firsts: Vec<(Goal, Run)>,
}

impl Scout<'_> {
    /// Takes the goals that were sighted at the end of the run.
    fn report(&mut self, run: &Run, sightings: Vec<Sighting>) {
        for sighting in sightings {
            let (goal, replayer) = (sighting.goal, Replayer::of(self.problem));
            let witness = self.monitor.is_open(goal).then(|| replayer.cut(run, run.events.len(), sighting));
            witness.flatten().into_iter().for_each(|witness| self.settle(goal, witness));
        }
    }

    fn settle(&mut self, goal: Goal, witness: Witness) {
        self.monitor.close(goal);
        self.found.push((goal, witness));
    }
}

pub struct DeepSearch<'m> {
    scout: Scout<'m>,
    pub unroller: Unroller<'m>,
    /// The initial state that the others are variations of, once the solver has answered.
    start: Option<Option<Snapshot>>,
    /// The number of variations so far.
    starts: usize,
    survey: Tree,
    /// The trees of the goals that have been pursued, as far as there is room for them.
    pursuits: AHashMap<Goal, Tree>,
    tries: AHashMap<Goal, Tries>,
    /// Runs in which the solver got past what had held the simulation up.
    solved: Vec<Run>,
    /// The questions that the solver has answered.
    asked: AHashSet<(Vec<EventId>, usize, Goal)>,
    /// How much of the survey's archive has been offered to the other engines.
    offered: usize,
    /// Whether the last turn of the survey ran out of new states.
    pub is_exhausted: bool,
}

impl<'m> DeepSearch<'m> {
    pub fn new(problem: &'m Problem<'m>, goals: impl Iterator<Item = Goal>) -> Self {
        let scout = Scout {
            problem,
            simulator: Simulator::new(problem.enforced, problem.upkeep),
            monitor: Monitor::new(problem.model, goals),
            describer: Describer::new(problem.model),
            coverage: Coverage::new(problem.model),
            random: Rng::with_seed(Threshold::Seed.amount()),
            found: Vec::new(),
            firsts: Vec::new(),
        };
        let (start, starts, survey, pursuits, tries, solved, asked, offered, is_exhausted) =
            Default::default();
        let unroller = Unroller::new(problem.model, problem.waived);
        DeepSearch {
            scout,
            unroller,
            start,
            starts,
            survey,
            pursuits,
            tries,
            solved,
            asked,
            offered,
            is_exhausted,
        }
    }

    /// Stops looking for a goal that was settled in another way.
    pub fn close(&mut self, goal: Goal) {
        self.scout.monitor.close(goal);
        self.pursuits.remove(&goal);
        self.tries.remove(&goal);
    }

    /// The witnesses that it has found since it was last asked.
    pub fn take_found(&mut self) -> Vec<(Goal, Witness)> {
        std::mem::take(&mut self.scout.found)
    }

    /// A sample of the states that the survey has reached since it was last asked.
    pub fn take_states(&mut self) -> Vec<State> {
        let new = &self.survey.archive[std::mem::replace(&mut self.offered, self.survey.archive.len())..];
        let (mut chosen, most) = (Vec::new(), Threshold::OfferedStates.get());
        let (control, data): (Vec<NodeId>, Vec<_>) =
            new.iter().partition(|&&id| self.survey.nodes[id].novelty == Novelty::Control);
        for mut nodes in [control, data] {
            self.scout.random.shuffle(&mut nodes);
            chosen.extend(nodes.into_iter().take(most / 2));
        }
        chosen.sort();
        chosen.into_iter().map(|id| self.survey.nodes[id].at.state.clone()).collect()
    }

    /// Gives the survey a turn, and another as long as that finds witnesses.
    pub fn survey(&mut self, quota: u64, budget: &Budget) {
        if self.start.is_none() {
            self.start = self.unroller.populated_start(&mut budget.with_quota(quota)).ok();
        }
        self.is_exhausted = self.start == Some(None);
        while !self.scout.monitor.is_done() && matches!(self.start, Some(Some(_))) {
            let known = self.scout.found.len();
            if self.survey.is_full() {
                (self.survey, self.offered) = (Tree::default(), 0);
                self.scout.coverage.forget_leads();
            }
            let mut tree = std::mem::take(&mut self.survey);
            self.plant(&mut tree);
            self.is_exhausted =
                !self.explore(&mut tree, None, &Turn::of(budget, quota - quota / SOLVER_SHARE));
            self.is_exhausted &= !self.unblock(&mut tree, &Turn::of(budget, quota / SOLVER_SHARE));
            tree.log("survey");
            self.survey = tree;
            if self.scout.found.len() == known {
                break;
            }
        }
    }

    /// A new tree gets the first variations of the initial state, and any tree gets one that is new.
    fn plant(&mut self, tree: &mut Tree) {
        let Some(Some(start)) = &self.start else { return };
        let is_fixed = self.scout.problem.model.start.is_some() || start.objects.is_empty();
        let first = if tree.nodes.is_empty() { 0..if is_fixed { 1 } else { FIRST_STARTS } } else { 0..0 };
        self.starts += 1;
        for number in first.chain((!is_fixed && self.starts > 1).then_some(FIRST_STARTS + self.starts)) {
            let state = self.scout.simulator.varied_start(start, number, &mut self.scout.random);
            tree.plant(state, &mut self.scout);
        }
    }

    /// Grows the tree until the turn ends or the goal is reached. Says whether it was still finding new states.
    fn explore(&mut self, tree: &mut Tree, goal: Option<Goal>, turn: &Turn) -> bool {
        let (mut barren, mut expanding, mut rolling) = (0, 0, 0);
        while goal.map_or(!self.scout.monitor.is_done(), |goal| self.scout.monitor.is_open(goal))
            && !tree.is_full()
        {
            // There are only as many new ways of control as the model is large, so the survey sees them all.
            let next = tree.next_novelty();
            let is_urgent = matches!(next, Some((Novelty::Control, true)));
            if !(turn.lasts() || (is_urgent && goal.is_none() && ambient::check().is_ok())) {
                break;
            }
            let before = turn.budget.cost().total();
            let spent = || ambient::check().map_or(0, |()| turn.budget.cost().total() - before);
            if is_urgent || (next.is_some() && expanding <= rolling) {
                let expanded = tree.expand(&mut self.scout).filter(|_| goal.is_none());
                expanded.into_iter().for_each(|(node, events)| self.scout.coverage.tried(node, &events));
                expanding += if is_urgent { 0 } else { spent() };
            } else {
                barren = if tree.roll_out(&mut self.scout) { 0 } else { barren + 1 };
                rolling += spent();
            }
            if next.is_none() && barren > Threshold::BarrenRollouts.get() {
                return false;
            }
        }
        true
    }

    /// Asks the solver for the tasks and branches that the survey has not got through. Says whether it got any.
    fn unblock(&mut self, tree: &mut Tree, turn: &Turn) -> bool {
        let known = self.solved.len();
        self.flip_branches(tree, turn);
        while turn.lasts()
            && !self.scout.monitor.is_done()
            && let Some((node, event, goals)) = self.scout.coverage.next_lead()
        {
            let run = goals.into_iter().find_map(|goal| self.solve(tree, node, Some(event), 0, goal, turn));
            self.solved.extend(run);
        }
        self.solved.len() > known
    }

    /// Where a run was the first through a branch, asks the solver whether the same events can take the last one
    /// another way. The newest such run comes first, since it has got furthest.
    fn flip_branches(&mut self, tree: &mut Tree, turn: &Turn) {
        let replayer = Replayer::of(self.scout.problem);
        while turn.lasts()
            && !self.scout.monitor.is_done()
            && let Some((goal, run)) = self.scout.firsts.pop()
        {
            let Some(event) = run.events.last().map(|step| step.event) else { continue };
            let (others, sighting) =
                (self.scout.coverage.missing(event).to_vec(), Sighting { goal, bindings: Vec::new() });
            let witness = (!others.is_empty()).then(|| replayer.cut(&run, run.events.len(), sighting));
            let Some(witness) = witness.flatten() else { continue };
            let end = tree.adopt(&replayer.drop_events(witness, goal, 0).run, &mut self.scout);
            let (node, known) = (tree.ancestor(end, 1), self.solved.len());
            let run =
                others.into_iter().find_map(|other| self.solve(tree, node, Some(event), 0, other, turn));
            self.solved.extend(run);
            if self.solved.len() > known {
                self.explore(tree, None, &Turn::of(turn.budget, 0));
            }
        }
    }

    /// Keeps the events up to the node, adds the `last` and then `free` more, and has the solver find data with which
    /// they reach the goal. The tree takes in what it finds.
    fn solve(
        &mut self,
        tree: &mut Tree,
        node: NodeId,
        last: Option<EventId>,
        free: usize,
        goal: Goal,
        turn: &Turn,
    ) -> Option<Run> {
        let mut events = tree.events(node);
        events.extend(last);
        let question = (events.clone(), free, goal);
        if !Technique::FreshData.is_on() || !turn.lasts() || self.asked.contains(&question) {
            return None;
        }
        let budget = &mut turn.budget.with_quota(turn.quota_left().max(Threshold::FreshDataQuota.amount()));
        let problem = self.scout.problem;
        let answer = if events.len() <= Threshold::FreshDataLength.get() {
            self.unroller.with_events(&events, free, goal, budget)
        } else {
            self.solve_tail(tree, tree.ancestor(node, TAIL), &events, free, goal, budget)
        };
        tracing::trace!(?goal, events = events.len(), free, found = ?answer.as_ref().map(Option::is_some), "fresh data");
        self.asked.extend(answer.is_ok().then_some(question));
        let scenario = answer.ok()??;
        let run = confirm(problem.model, self.scout.simulator.player().replay(&scenario).ok()?, goal).ok()?;
        if self.scout.monitor.is_open(goal) {
            self.scout.settle(goal, Witness { scenario, run: run.clone() });
        }
        tree.adopt(&run, &mut self.scout);
        Some(run)
    }

    /// As for a whole run, but all up to the node `from` stays as it is.
    fn solve_tail(
        &mut self,
        tree: &Tree,
        from: NodeId,
        events: &[EventId],
        free: usize,
        goal: Goal,
        budget: &mut Budget,
    ) -> Result<Option<Scenario>, Stop> {
        let (model, node) = (self.scout.problem.model, &tree.nodes[from]);
        Ok(self.unroller.onward(&node.at, &events[node.depth..], free, goal, budget)?.map(|tail| {
            let run = tree.run(from);
            let events = run.events.iter().map(|step| step.occurrence(model)).chain(tail.events).collect();
            Scenario { initial: run.initial.to_snapshot(model), events, bindings: tail.bindings }
        }))
    }
}
