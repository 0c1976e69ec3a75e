//! Witnesses that are too long for one search: a run that grows by one event at a time.
//!
//! Each step is a solver call from the concrete state so far. It takes a goal if one is in reach, else
//! an event that the run has not had, else any. Nothing is taken back, so a walk rules nothing out.

use std::collections::BTreeSet;

use bauml_lang::model::{EventId, Goal, Model, NodeKind, Slot};

use super::witness::{Judge, Witness};
use crate::cqc::{Answer, Budget, Condition, Question, Solver, Stop};
use crate::datalog::Clocks;
use crate::interpret::{State, resume};
use crate::scenario::Scenario;
use crate::study::Study;
use crate::translate::{Purpose, Translation};

const MAX_EVENTS: usize = 20_000;
const CLOCKS: Clocks = Clocks { time: 1, round: 3 };

pub struct Walk<'m> {
    study: &'m Study<'m>,
    translation: Translation<'m>,
    solver: Solver,
    /// The run so far and its last state, once it has a first.
    run: Option<(Scenario, State)>,
    /// More than any object's id.
    objects: usize,
    unused: BTreeSet<EventId>,
    /// The goals that it does not follow.
    ignored: BTreeSet<usize>,
    /// The states after the events that were new.
    pub passed: Vec<State>,
    has_ended: bool,
}

impl<'m> Walk<'m> {
    pub fn new(study: &'m Study<'m>) -> Result<Self, Stop> {
        let translation = Translation::new(study.model, Purpose::Continuation, study.waived)?;
        let (solver, unused) =
            (Solver::new(translation.schema(), CLOCKS).lazy(), study.model.event_ids().collect());
        Ok(Walk {
            study,
            translation,
            solver,
            run: None,
            objects: 0,
            unused,
            ignored: BTreeSet::new(),
            passed: Vec::new(),
            has_ended: false,
        })
    }

    pub fn follows(&self, goal: usize) -> bool {
        !self.has_ended && !self.ignored.contains(&goal)
    }

    /// Goes on until the budget ends, and gives the goals that it passed.
    pub fn go(&mut self, goals: &[usize], budget: &mut Budget) -> Vec<(usize, Witness)> {
        for &goal in goals {
            // A state does not tell how far a query of several steps has got.
            if matches!(self.study.goals[goal].0, Goal::Query(query) if !self.translation.milestones(query).is_empty())
            {
                self.ignored.insert(goal);
            }
        }
        let mut found = Vec::new();
        while !self.has_ended {
            let open: Vec<usize> =
                goals.iter().copied().filter(|goal| !self.ignored.contains(goal)).collect();
            if open.is_empty() {
                break;
            }
            match if self.run.is_none() { self.begin(budget) } else { self.step(&open, &mut found, budget) } {
                Ok(goes_on) => self.has_ended = !goes_on,
                Err(Stop::Stuck | Stop::Memory) => self.has_ended = true,
                Err(_) => break,
            }
        }
        found
    }

    fn finds(&mut self, all: Vec<Condition>, any: Vec<Condition>, budget: &mut Budget) -> Result<bool, Stop> {
        self.solver.extend(self.translation.schema());
        match self.solver.solve(&Question { all, any, ..Question::default() }, budget) {
            Answer::Found => Ok(true),
            Answer::Impossible(_) => Ok(false),
            Answer::Unknown(stop) => Err(stop),
        }
    }

    fn conditions(&mut self, goal: Goal, time: usize) -> Vec<Condition> {
        self.translation.goal(goal, "goal").into_iter().map(|goal| Condition::at(goal, time)).collect()
    }

    /// Starts with an instance of each class that no event creates, if that can be.
    fn begin(&mut self, budget: &mut Budget) -> Result<bool, Stop> {
        let (model, initial) = (self.study.model, self.conditions(Goal::Consistent, 0));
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
        self.run =
            Some((Scenario { initial: initial.clone(), ..Scenario::default() }, State::from(&initial)));
        Ok(true)
    }

    fn step(
        &mut self,
        goals: &[usize],
        found: &mut Vec<(usize, Witness)>,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        let (model, Some((_, state))) = (self.study.model, &self.run) else { return Ok(false) };
        let ready = ready_events(model, state);
        if ready.is_empty() {
            return Ok(false);
        }
        let start = self.translation.encode(&state.to_snapshot(model), self.objects);
        budget.spend(start.facts.values().map(|facts| facts.len() as u64).sum::<u64>() / 4)?;
        self.solver.restart(CLOCKS, &start.facts);
        let (initial, committed) = self.translation.landmarks().ok_or(Stop::Stuck)?;
        let is_later = Condition { predicate: initial, arguments: Vec::new(), holds: false };
        let occurs = |event: &EventId| Some(Condition::at(self.translation.occurs(*event)?, 1));
        let novel: Vec<_> = ready.intersection(&self.unused).filter_map(occurs).collect();
        let is_near = |goal: &&usize| may_reach(model, &ready, self.study.goals[**goal].0);
        let near: Vec<usize> = goals.iter().filter(is_near).copied().collect();
        let ready: Vec<_> = ready.iter().filter_map(occurs).collect();
        for goal in near {
            let aim = self.study.goals[goal].0;
            let all = [self.conditions(aim, 1), vec![is_later.clone()]].concat();
            if self.finds(all, ready.clone(), budget)?
                && let Some((scenario, _)) = &self.run
            {
                let last = self.translation.decode_from(&start, &self.solver.instance()?, aim).0;
                let whole = Scenario {
                    events: [&scenario.events[..], &last.events].concat(),
                    bindings: last.bindings,
                    ..scenario.clone()
                };
                found.extend(Judge::of(self.study).accept(whole, aim).map(|witness| (goal, witness)));
                self.ignored.insert(goal);
            }
        }
        let commits = vec![is_later, Condition::at(committed, 1)];
        if !((!novel.is_empty() && self.finds(commits.clone(), novel, budget)?)
            || self.finds(commits, ready, budget)?)
        {
            return Ok(false);
        }
        let (mut next, objects) =
            self.translation.decode_from(&start, &self.solver.instance()?, Goal::Consistent);
        let (Some((scenario, state)), Some(event)) = (&mut self.run, next.events.pop()) else {
            return Ok(false);
        };
        let Some(after) = resume(self.study.enforced, state, &event) else { return Ok(false) };
        let is_new = self.unused.remove(&event.event);
        let is_progress = is_new || after != *state;
        self.passed.extend(is_new.then(|| after.clone()));
        scenario.events.push(event);
        (*state, self.objects) = (after, objects);
        Ok(is_progress && scenario.events.len() < MAX_EVENTS)
    }
}

/// The events that the state has objects for: arguments, and subjects where a transition starts.
fn ready_events(model: &Model, state: &State) -> BTreeSet<EventId> {
    let is_inhabited = |class| state.members(class).next().is_some();
    let open = model.transitions.iter().filter(|own| own.source.is_none_or(is_inhabited));
    let open: BTreeSet<_> = open.map(|own| (own.event, own.artifact)).collect();
    let is_ready = |&event: &EventId| {
        model[event].parameters.iter().filter_map(|&parameter| model[parameter].ty.class()).all(is_inhabited)
            && model[event].subjects.iter().all(|&(_, artifact)| open.contains(&(event, artifact)))
    };
    model.event_ids().filter(is_ready).collect()
}

/// Whether one of the events could bring the goal about, by the look of it.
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
        Goal::LiveClass(class) => tasks.flat_map(|task| &task.effects).any(|own| own.enters.contains(&class)),
        Goal::LiveAssociation(id) => tasks.any(|task| task.writes.contains(&Slot::Association(id))),
        Goal::Consistent | Goal::Query(_) | Goal::Violates(_) => true,
    }
}
