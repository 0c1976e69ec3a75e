//! A search tree of concrete runs, which keeps only the states that are new in some way.
//!
//! It grows in two ways. The newest kind of state is *expanded*: every event is tried on it, nearest to the start
//! first, which gives short runs. A state that is only new in a pair of facts would make too many, so such states are
//! where *rollouts* begin: random runs, as in Go-Explore and in coverage-guided fuzzing.
//!
//! With a goal to aim at, it is best-first width search. Each time that a run comes nearer than it has been, all
//! facts count as new again. So it climbs greedily, crosses a plateau by novelty, and backtracks when that runs out.
//! The same happens when a number first falls below zero: that is often a slip, and its harm shows only later.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use bauml_lang::model::{AttributeId, EdgeId, EventId, Goal, Model};

use super::Scout;
use super::frontier::{Frontier, Rank};
use super::novelty::{Description, Novelty, Seen, made_negative};
use crate::interpret::scenario::Scenario;
use crate::interpret::{Change, Run, State, Step};
use crate::runtime::cost::price;
use crate::runtime::tuning::Threshold;
use crate::runtime::{ambient, id_type};
use crate::verify::search::distance::Guide;
use crate::verify::search::obstacles::{Gate, last_event, last_guard};
use crate::verify::simulation::Position;
use crate::verify::witness::monitor::{Observation, Thread};

/// Distances are compared as whole multiples of one over this.
const PRECISION: f64 = 1e12;
/// A rollout starts from the best of this many states that are drawn at random.
const TOURNAMENT: usize = 4;
/// The table of what was seen takes as much memory as this many nodes.
const SEEN_AS_NODES: usize = 200;
/// The runs of the survey that a pursuit starts each turn with.
const ADOPTED_RUNS: usize = 4;
/// A rollout ends when this many tries in a row do not commit.
const TRIES: usize = 12;

id_type!(
    /// A position in [`Tree::nodes`].
    NodeId
);

pub struct Node {
    /// The node before, and the event that leads from there.
    pub parent: Option<(NodeId, Step)>,
    pub at: Position,
    pub depth: usize,
    pub novelty: Novelty,
    /// From the goal, if the tree has one.
    pub distance: u64,
    /// The least distance on the way here.
    record: u64,
    /// The first number that an event of the run has made negative.
    shortfall: Option<AttributeId>,
    /// The goal's landmarks that the run has not had.
    pending: Arc<[EventId]>,
    threads: Vec<Thread>,
    description: Description,
    rollouts: usize,
}

#[derive(Default)]
pub struct Tree {
    pub nodes: Vec<Node>,
    /// The nodes that are new in any way.
    pub archive: Vec<NodeId>,
    /// Those of them whose run has come as near to the goal as any.
    leading: Vec<NodeId>,
    frontier: Frontier,
    /// The least record of any node.
    pub best: Option<u64>,
    seen: Seen,
    /// The goal to aim at, with its landmarks.
    aim: Option<(Goal, Arc<[EventId]>)>,
    pub gate: Option<Gate>,
    guard: Option<EdgeId>,
}

impl Tree {
    pub fn aiming_at(model: &Model, goal: Goal, landmarks: &[EventId]) -> Tree {
        // The goal's last event is measured with the goal. A run gains nothing by having had it earlier.
        let last = last_event(model, goal);
        let landmarks = landmarks.iter().copied().filter(|&event| Some(event) != last);
        Tree {
            aim: Some((goal, landmarks.collect())),
            gate: Gate::of(model, goal),
            guard: last_guard(model, goal),
            ..Tree::default()
        }
    }

    pub fn log(&self, what: &str) {
        let count = |novelty| self.archive.iter().filter(|&&id| self.nodes[id].novelty == novelty).count();
        let (distance, depth) = self.nodes.iter().map(|node| (node.distance, node.depth)).min().unzip();
        tracing::debug!(
            nodes = self.nodes.len(),
            new = ?[Novelty::Control, Novelty::Data, Novelty::Number, Novelty::Pair].map(count),
            frontier = self.frontier.size(),
            distance = distance.map(|distance| distance as f64 / PRECISION),
            depth,
            "{what}"
        );
    }

    /// The memory that it takes, in nodes.
    pub fn size(&self) -> usize {
        self.nodes.len() + SEEN_AS_NODES
    }

    pub fn is_full(&self) -> bool {
        self.nodes.len() >= Threshold::ExploredStates.get()
    }

    /// How new the state is that would be expanded next, and whether it is as near to the goal as any.
    pub fn next_novelty(&self) -> Option<(Novelty, bool)> {
        self.frontier.peek().map(|rank| (rank.novelty, Some(rank.record) == self.best))
    }

    /// The nodes on the way to this one, from the root.
    fn path(&self, end: NodeId) -> Vec<&Node> {
        let parent = |node: &&Node| node.parent.as_ref().map(|(parent, _)| &self.nodes[*parent]);
        let mut path: Vec<_> = std::iter::successors(Some(&self.nodes[end]), parent).collect();
        path.reverse();
        path
    }

    pub fn events(&self, end: NodeId) -> Vec<EventId> {
        self.path(end).iter().filter_map(|node| Some(node.parent.as_ref()?.1.event)).collect()
    }

    pub fn run(&self, end: NodeId) -> Run {
        let path = self.path(end);
        let events = path.iter().filter_map(|node| Some(node.parent.as_ref()?.1.clone())).collect();
        Run { initial: path[0].at.state.clone(), events, ..Run::default() }
    }

    /// The node that lies this many events before another, or else its root.
    pub fn ancestor(&self, node: NodeId, events: usize) -> NodeId {
        (0..events).fold(node, |node, _| self.nodes[node].parent.as_ref().map_or(node, |(parent, _)| *parent))
    }

    /// Takes in a run that was found in another way, and gives its last node.
    pub fn adopt(&mut self, run: &Run, scout: &mut Scout) -> NodeId {
        let root = self.plant(run.initial.clone(), scout);
        run.events.iter().fold(root, |node, step| self.grow(node, step.clone(), scout))
    }

    /// Adds an initial state.
    pub fn plant(&mut self, state: State, scout: &mut Scout) -> NodeId {
        let at = Position::at(state);
        let seen = scout.monitor.begin(&at);
        self.add(None, at, &Change::default(), seen, scout)
    }

    fn grow(&mut self, from: NodeId, step: Step, scout: &mut Scout) -> NodeId {
        let parent = &self.nodes[from];
        let change = parent.at.state.change_to(&step.state);
        let at = parent.at.after(&step, &change);
        let seen = scout.monitor.advance(&parent.threads, &parent.at.state, &step, &change, &at);
        let first = scout.coverage.record(&step).filter(|_| !scout.coverage.missing(step.event).is_empty());
        let node = self.add(Some((from, step)), at, &change, seen, scout);
        scout.firsts.extend(first.map(|goal| (goal, self.run(node))));
        node
    }

    fn add(
        &mut self,
        parent: Option<(NodeId, Step)>,
        mut at: Position,
        change: &Change,
        Observation { threads, sightings }: Observation,
        scout: &mut Scout,
    ) -> NodeId {
        ambient::count(price::EXPLORED_STATE);
        let (before, step) = parent.as_ref().map(|(id, step)| (&self.nodes[*id], step)).unzip();
        let (pending, distance) = self.measure(before.zip(step), &mut at, &threads, scout);
        let (depth, record) = before.map_or((0, u64::MAX), |before| (before.depth + 1, before.record));
        let blank = Description::default();
        let shortfall = before.filter(|_| self.aim.is_some()).and_then(|before| {
            before.shortfall.or_else(|| made_negative(&before.at.state, &at.state, change))
        });
        let last = before
            .filter(|before| distance >= record && before.shortfall == shortfall)
            .map_or(&blank, |before| &before.description);
        let (description, mut new) = scout.describer.describe(&at, last, change);
        new.extend(step.map(|step| scout.describer.of_step(step, &threads)).unwrap_or_default());
        let record = record.min(distance);
        let rating = self.seen.rate(scout.describer.partition(record, shortfall), &new, &description);
        // The empty state has no fact to be new by.
        let is_first = self.nodes.is_empty() || self.best.is_some_and(|best| record < best);
        let (id, novelty) = (NodeId(self.nodes.len()), if is_first { Novelty::Control } else { rating });
        self.best = Some(self.best.map_or(record, |best| best.min(record)));
        self.archive.extend((novelty < Novelty::None).then_some(id));
        if is_first {
            self.leading.clear();
        }
        self.leading.extend((novelty < Novelty::None && Some(record) == self.best).then_some(id));
        if novelty < Novelty::Pair {
            self.frontier.push(Rank { record, novelty, depth, node: id });
        }
        self.nodes.push(Node {
            parent,
            at,
            depth,
            novelty,
            distance,
            record,
            shortfall,
            pending,
            threads,
            description,
            rollouts: 0,
        });
        if !sightings.is_empty() {
            scout.report(&self.run(id), sightings);
        }
        id
    }

    /// The landmarks that are still pending at a new position, and its distance. In an initial state, the objects
    /// that come nearest are brought to hand.
    fn measure(
        &self,
        before: Option<(&Node, &Step)>,
        at: &mut Position,
        threads: &[Thread],
        scout: &Scout,
    ) -> (Arc<[EventId]>, u64) {
        let Some((goal, landmarks)) = &self.aim else { return (Arc::default(), 0) };
        let pending = match before {
            // An event that fails and changes nothing has not done what made it a landmark.
            Some((node, step)) if node.pending.contains(&step.event) && step.state != node.at.state => {
                node.pending.iter().copied().filter(|&event| event != step.event).collect()
            }
            Some((node, _)) => node.pending.clone(),
            None => landmarks.clone(),
        };
        let measure = self.guide(*goal, scout).measure(at, threads, &pending, before.is_none());
        if before.is_none() {
            at.touch(measure.bindings.iter().filter_map(|(_, value)| value.as_object()).collect());
        }
        (pending, (measure.distance * PRECISION) as u64)
    }

    fn guide<'a>(&'a self, goal: Goal, scout: &'a Scout) -> Guide<'a> {
        Guide {
            model: scout.problem.model,
            simulator: &scout.simulator,
            goal,
            gate: self.gate.as_ref(),
            guard: self.guard,
        }
    }

    /// Takes in the few runs of a tree without a goal that come nearest to this one's.
    pub fn adopt_nearest(&mut self, survey: &Tree, scout: &mut Scout) {
        let Some((goal, landmarks)) = &self.aim else { return };
        let measure = |&id: &NodeId| {
            let (node, done) = (&survey.nodes[id], BTreeSet::from_iter(survey.events(id)));
            let pending: Vec<_> = landmarks.iter().copied().filter(|event| !done.contains(event)).collect();
            let distance =
                self.guide(*goal, scout).measure(&node.at, &node.threads, &pending, false).distance;
            ((distance * PRECISION) as u64, node.depth, id)
        };
        let is_new_control = |id: &&NodeId| survey.nodes[**id].novelty == Novelty::Control;
        let mut nearest: Vec<_> = survey.archive.iter().filter(is_new_control).map(measure).collect();
        nearest.sort_unstable();
        let is_root = |id: &NodeId| self.nodes[*id].parent.is_none();
        let roots: Vec<_> = (0..self.nodes.len()).map(NodeId).filter(is_root).take(ADOPTED_RUNS).collect();
        for (.., id) in nearest.into_iter().take(ADOPTED_RUNS) {
            let run = survey.run(id);
            self.adopt(&run, scout);
            // The survey has kept only the first run that went this way. The same events may come nearer from
            // another initial state.
            for &root in &roots {
                self.repeat(&run, root, scout);
            }
        }
    }

    /// Plays the events of a run from a node, as far as they commit.
    fn repeat(&mut self, run: &Run, mut node: NodeId, scout: &mut Scout) {
        for step in &run.events {
            let (at, occurrence) = (&self.nodes[node].at, step.occurrence(scout.problem.model));
            let is_new = step.created().all(|object| object.0 >= at.next_id);
            let Some(step) = is_new.then(|| scout.simulator.player().step(&at.state, &occurrence)).flatten()
            else {
                return;
            };
            node = self.grow(node, step, scout);
        }
    }

    /// The run that comes nearest, without the events that do not help it to.
    ///
    /// A spare event may have done what cannot be undone, such as closing an order that the goal needs open.
    pub fn tidied(&self, scout: &mut Scout) -> Option<Run> {
        let ((goal, _), model) = (self.aim.as_ref()?, scout.problem.model);
        let end = *self.archive.iter().min_by_key(|&&id| (self.nodes[id].distance, self.nodes[id].depth))?;
        let (path, mut kept) = (self.path(end), VecDeque::new());
        for pair in path.windows(2).rev().take_while(|_| ambient::check().is_ok()) {
            let (mut at, mut threads) = (pair[0].at.clone(), pair[0].threads.clone());
            let (mut pending, mut rest) = (pair[0].pending.to_vec(), VecDeque::new());
            for occurrence in &kept {
                let Some(step) = scout.simulator.player().step(&at.state, occurrence) else { continue };
                let change = at.state.change_to(&step.state);
                let next = at.after(&step, &change);
                threads = scout.monitor.advance(&threads, &at.state, &step, &change, &next).threads;
                pending.retain(|&event| event != step.event || step.state == at.state);
                rest.push_back(occurrence.clone());
                at = next;
            }
            let distance = self.guide(*goal, scout).measure(&at, &threads, &pending, false).distance;
            if (distance * PRECISION) as u64 <= self.nodes[end].distance {
                kept = rest;
            } else {
                kept.push_front(pair[1].parent.as_ref()?.1.occurrence(model));
            }
        }
        let initial = path[0].at.state.to_snapshot(model);
        let scenario = Scenario { initial, events: kept.into(), ..Scenario::default() };
        scout.simulator.player().replay(&scenario).ok()
    }

    /// Drops the newest nodes, as far as none is in the archive.
    fn prune(&mut self) {
        self.nodes.truncate(self.archive.last().map_or(0, |last| last.0 + 1));
    }

    /// Tries every event on the best state of the frontier, and gives that node with the events that were ready.
    pub fn expand(&mut self, scout: &mut Scout) -> Option<(NodeId, Vec<EventId>)> {
        let node = self.frontier.pop()?;
        let at = self.nodes[node].at.clone();
        let mut events = scout.simulator.ready_events(&at.state);
        // An event that the last one has no bearing on shows here only what it showed before that one.
        if let (Some((parent, _)), None) = (&self.nodes[node].parent, &self.aim) {
            let change = self.nodes[*parent].at.state.change_to(&at.state);
            let is_awaited = |event| scout.monitor.awaits(&self.nodes[node].threads, event);
            events.retain(|&event| scout.simulator.is_affected(event, &change) || is_awaited(event));
        }
        for &event in &events {
            for step in scout.simulator.steps(&at, event, Threshold::ValueVariety.get(), &mut scout.random) {
                self.grow(node, step, scout);
                self.prune();
            }
        }
        Some((node, events))
    }

    /// Makes one random run from a state of the archive, and says whether it found anything new.
    pub fn roll_out(&mut self, scout: &mut Scout) -> bool {
        // A short run to a state is easier to build on than a long one that has gathered clutter.
        // The distance can mislead, so every second rollout ignores it.
        let is_guided = scout.random.bool();
        let cost = |id: &NodeId| {
            let node = &self.nodes[*id];
            let rarity = if node.novelty < Novelty::Pair { 1 } else { 2 };
            (is_guided.then_some(node.distance), (node.rollouts + 1) * (node.depth + 1) * rarity)
        };
        let among = if is_guided { &self.leading } else { &self.archive };
        let drawn = (0..TOURNAMENT).filter_map(|_| scout.random.choice(among).copied());
        let (Some(mut node), known) = (drawn.min_by_key(cost), self.archive.len()) else { return false };
        self.nodes[node].rollouts += 1;
        // Swarm testing (Groce et al.): each run goes without some events, which might undo its progress.
        let (share, events) = (scout.random.u8(..4), scout.problem.model.events.len());
        let is_banned: Vec<bool> = (0..events).map(|_| scout.random.u8(..6) < share).collect();
        for _ in 0..Threshold::RolloutLength.get() {
            let at = &self.nodes[node].at;
            let mut ready = scout.simulator.ready_events(&at.state);
            ready.retain(|event| !is_banned[event.0]);
            let sample = |_| {
                let drawn = [(); 2].map(|()| scout.random.choice(&ready).copied());
                let event = drawn.into_iter().flatten().min_by_key(|&event| scout.coverage.count(event))?;
                scout.simulator.sample(at, event, &mut scout.random)
            };
            let Some(step) = (0..TRIES).find_map(sample) else { break };
            node = self.grow(node, step, scout);
        }
        self.prune();
        self.archive.len() > known
    }
}
