//! Guided simulation, for witnesses that are too long for bounded model checking: one run that grows an event at a
//! time.
//!
//! Each step is a solver call from the concrete state so far. It first tries each goal that is one event away. Then
//! it takes the event that it has tried least, unless that leads to a state that it has seen. It never backtracks,
//! so it can find a witness but can rule nothing out.

use std::collections::BTreeSet;

use ahash::{AHashSet, RandomState};
use bauml_lang::model::{EventId, Goal, Model, NodeKind, Slot};

use crate::interpret::scenario::Scenario;
use crate::interpret::{State, resume};
use crate::runtime::tuning::Threshold;
use crate::runtime::{Budget, Fault, Stop};
use crate::solver::cqc::{Answer, Condition, Question, Solver};
use crate::solver::datalog::Clocks;
use crate::translate::{Purpose, Start, Translation};
use crate::verify::problem::{GoalId, Problem};
use crate::verify::witness::{Replayer, Witness};

/// One event at a time, with as many rounds for its loops as the bounded search starts with.
const CLOCKS: Clocks = Clocks { time: 1, round: 3 };
/// The facts of a state that can be given to the solver for one unit of the quota.
const FACTS_PER_UNIT: u64 = 4;

pub struct Walk<'m> {
    problem: &'m Problem<'m>,
    translation: Translation<'m>,
    solver: Solver,
    /// The run so far and its last state, once it has a first.
    run: Option<(Scenario, State)>,
    /// The next unused id for an object.
    objects: usize,
    /// By event, how often it was tried.
    tries: Vec<usize>,
    /// The hash of each state of the run.
    seen: AHashSet<u64>,
    /// The goals that it does not follow.
    ignored: BTreeSet<GoalId>,
    /// The state after each event that was taken for the first time. These are shared with the other engines.
    pub passed: Vec<State>,
    has_ended: bool,
}

impl<'m> Walk<'m> {
    pub fn new(problem: &'m Problem<'m>) -> Result<Self, Stop> {
        let translation = Translation::new(problem.model, Purpose::Continuation, problem.waived)?;
        let solver = Solver::new(translation.schema(), CLOCKS).lazy();
        Ok(Walk {
            problem,
            translation,
            solver,
            run: None,
            objects: 0,
            tries: vec![0; problem.model.events.len()],
            seen: AHashSet::new(),
            ignored: BTreeSet::new(),
            passed: Vec::new(),
            has_ended: false,
        })
    }

    pub fn follows(&self, goal: GoalId) -> bool {
        !self.has_ended && !self.ignored.contains(&goal)
    }

    /// Goes on until the budget ends, and gives the goals that it passed.
    pub fn go(&mut self, goals: &[GoalId], budget: &mut Budget) -> Vec<(GoalId, Witness)> {
        for &goal in goals {
            // A state does not tell how far a query of several steps has got.
            if matches!(self.problem.goal(goal), Goal::Query(query) if !self.translation.milestones(query).is_empty())
            {
                self.ignored.insert(goal);
            }
        }
        let mut found = Vec::new();
        while !self.has_ended {
            let open: Vec<GoalId> =
                goals.iter().copied().filter(|goal| !self.ignored.contains(goal)).collect();
            if open.is_empty() {
                break;
            }
            match if self.run.is_none() { self.begin(budget) } else { self.step(&open, &mut found, budget) } {
                Ok(goes_on) => self.has_ended = !goes_on,
                Err(Stop::Incomplete | Stop::Memory) => self.has_ended = true,
                Err(_) => break,
            }
        }
        found
    }

    fn finds(&mut self, all: Vec<Condition>, any: Vec<Condition>, budget: &mut Budget) -> Result<bool, Stop> {
        self.solver.extend(self.translation.schema());
        match self.solver.solve(&Question { all, any, ..Question::default() }, budget) {
            Answer::Sat => Ok(true),
            Answer::Unsat(_) => Ok(false),
            Answer::Unknown(stop) => Err(stop),
        }
    }

    fn conditions(&mut self, goal: Goal, time: usize) -> Vec<Condition> {
        self.translation.goal(goal, "goal").into_iter().map(|goal| Condition::at(goal, time)).collect()
    }

    /// Finds the initial state, if possible with an instance of each class that may start with one. Says whether
    /// there is any.
    fn begin(&mut self, budget: &mut Budget) -> Result<bool, Stop> {
        let (model, initial) = (self.problem.model, self.conditions(Goal::Consistent, 0));
        let given = model
            .class_ids()
            .filter(|&class| !model[class].starts_empty)
            .flat_map(|class| self.conditions(Goal::LiveClass(class), 0));
        let full = given.chain(initial.clone()).collect();
        if !self.finds(full, Vec::new(), budget)? && !self.finds(initial, Vec::new(), budget)? {
            return Ok(false);
        }
        let initial = self.translation.decode(&self.solver.instance()?, Goal::Consistent).initial;
        self.objects = initial.objects.iter().map(|object| object.id.0 + 1).max().unwrap_or(0);
        let state = State::from(&initial);
        self.seen.insert(hash(&state));
        self.run = Some((Scenario { initial, ..Scenario::default() }, state));
        Ok(true)
    }

    /// Tries the goals that are one event away, then adds an event. Says whether the walk can go on.
    fn step(
        &mut self,
        goals: &[GoalId],
        found: &mut Vec<(GoalId, Witness)>,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        let (model, Some((_, state))) = (self.problem.model, &self.run) else { return Ok(false) };
        let ready = ready_events(model, state);
        if ready.is_empty() {
            return Ok(false);
        }
        let start = self.translation.encode(&state.to_snapshot(model), self.objects);
        budget.spend(start.facts.values().map(|facts| facts.len() as u64).sum::<u64>() / FACTS_PER_UNIT)?;
        self.solver.restart(CLOCKS, &start.facts);
        let (initial, committed) =
            self.translation.landmarks().ok_or_else(|| budget.report(Fault::Schema))?;
        let is_later = Condition { predicate: initial, arguments: Vec::new(), holds: false };
        let is_near = |goal: &&GoalId| may_reach(model, &ready, self.problem.goal(**goal));
        let near: Vec<GoalId> = goals.iter().filter(is_near).copied().collect();
        let ready: Vec<_> = ready.into_iter().collect();
        for goal in near {
            let aim = self.problem.goal(goal);
            let all = [self.conditions(aim, 1), vec![is_later.clone()]].concat();
            if self.finds(all, self.occurrences(&ready), budget)?
                && let Some((scenario, _)) = &self.run
            {
                let last = self.translation.decode_from(&start, &self.solver.instance()?, aim).0;
                let whole = Scenario {
                    events: [&scenario.events[..], &last.events].concat(),
                    bindings: last.bindings,
                    ..scenario.clone()
                };
                found.extend(Replayer::of(self.problem).accept(whole, aim).map(|witness| (goal, witness)));
                self.ignored.insert(goal);
            }
        }
        self.move_on(&start, vec![is_later, Condition::at(committed, 1)], ready, budget)
    }

    fn occurrences(&self, events: &[EventId]) -> Vec<Condition> {
        events
            .iter()
            .filter_map(|&event| Some(Condition::at(self.translation.transitions.occurs(event)?, 1)))
            .collect()
    }

    /// Adds one of the events to the run, and says whether there was one to add.
    fn move_on(
        &mut self,
        start: &Start,
        commits: Vec<Condition>,
        mut events: Vec<EventId>,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        events.sort_by_key(|event| self.tries[event.0]);
        while let Some(least) = events.first().map(|event| self.tries[event.0]) {
            let rare = events.partition_point(|event| self.tries[event.0] == least);
            if !self.finds(commits.clone(), self.occurrences(&events[..rare]), budget)? {
                events.drain(..rare);
                continue;
            }
            let (mut next, objects) =
                self.translation.decode_from(start, &self.solver.instance()?, Goal::Consistent);
            let (Some((scenario, state)), Some(event)) = (&mut self.run, next.events.pop()) else { break };
            events.retain(|&other| other != event.event);
            self.tries[event.event.0] += 1;
            let is_new = |after: &State| self.seen.insert(hash(after));
            if let Some(after) = resume(self.problem.enforced, state, &event).filter(is_new) {
                self.passed.extend((least == 0).then(|| after.clone()));
                scenario.events.push(event);
                (*state, self.objects) = (after, objects);
                return Ok(scenario.events.len() < Threshold::WalkLength.get());
            }
        }
        Ok(false)
    }
}

fn hash(state: &State) -> u64 {
    RandomState::with_seeds(1, 2, 3, 4).hash_one(state)
}

/// The events that the state has objects for: arguments, and subjects where a transition starts.
fn ready_events(model: &Model, state: &State) -> BTreeSet<EventId> {
    let is_inhabited = |class| state.members(class).next().is_some();
    let open = model.transitions.iter().filter(|transition| transition.source.is_none_or(is_inhabited));
    let open: BTreeSet<_> = open.map(|transition| (transition.event, transition.artifact)).collect();
    let is_ready = |&event: &EventId| {
        model[event].parameters.iter().filter_map(|&parameter| model[parameter].ty.class()).all(is_inhabited)
            && model[event].subjects.iter().all(|&(_, artifact)| open.contains(&(event, artifact)))
    };
    model.event_ids().filter(is_ready).collect()
}

/// A cheap syntactic test of whether one of the events could bring the goal about.
fn may_reach(model: &Model, events: &BTreeSet<EventId>, goal: Goal) -> bool {
    let mut tasks = events.iter().flat_map(|&event| &model[event].nodes).filter_map(|node| match node.kind {
        NodeKind::Call { task, .. } => Some(&model[task]),
        _ => None,
    });
    match goal {
        Goal::Applicable(event, _)
        | Goal::Executable(event, _)
        | Goal::Branch(event, _)
        | Goal::Refused(event, _) => events.contains(&event),
        Goal::Transition(id) => events.contains(&model[id].event),
        Goal::LiveClass(class) => {
            tasks.flat_map(|task| &task.effects).any(|effect| effect.enters.contains(&class))
        }
        Goal::LiveAssociation(id) => tasks.any(|task| task.writes.contains(&Slot::Association(id))),
        Goal::Consistent | Goal::Query(_) | Goal::Violates(_) | Goal::Halts(_) => true,
    }
}
