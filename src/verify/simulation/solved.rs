//! The solver as the chooser of data, for what the terms at hand cannot reach.
//!
//! Bounded model checking is slow because every event may happen at every step. Here most events are given, or the
//! state that they start from is, so each question is small.

use std::collections::BTreeMap;

use bauml_lang::model::{ConstraintId, EventId, Expr, Goal, Model, Slot};

use super::Position;
use crate::interpret::scenario::{Scenario, Snapshot};
use crate::runtime::cost::Activity;
use crate::runtime::{Budget, Fault, Stop, ambient};
use crate::solver::cqc::{Answer, Condition, Question, Solver};
use crate::solver::datalog::{Clocks, Constant, Instance, PredicateId};
use crate::translate::{Purpose, Site, Translation};

/// The iterations that each loop inside an event gets.
const LOOP_ROUNDS: usize = 3;
/// The facts of a state that can be given to the solver for one unit of the quota.
const FACTS_PER_UNIT: u64 = 4;

type Facts = BTreeMap<PredicateId, Vec<Vec<Constant>>>;

/// What it gives is a proposal, which the interpreter must still replay.
pub struct Unroller<'m> {
    model: &'m Model,
    waived: Option<ConstraintId>,
    /// For runs from an initial state, and from any state. Each is made when it is first needed.
    from_start: Option<Unrolling<'m>>,
    from_state: Option<Unrolling<'m>>,
}

struct Unrolling<'m> {
    translation: Translation<'m>,
    solver: Solver,
}

impl<'m> Unroller<'m> {
    pub fn new(model: &'m Model, waived: Option<ConstraintId>) -> Self {
        Unroller { model, waived, from_start: None, from_state: None }
    }

    fn unrolling(&mut self, purpose: Purpose) -> Result<&mut Unrolling<'m>, Stop> {
        let slot = if purpose == Purpose::Search { &mut self.from_start } else { &mut self.from_state };
        let translate = || Translation::new(self.model, purpose, self.waived);
        let unrolling = match slot.take() {
            Some(made) => made,
            None => {
                let translation = ambient::doing(Activity::Translation, translate)?;
                Unrolling { translation, solver: Solver::default().lazy() }
            }
        };
        Ok(slot.insert(unrolling))
    }

    /// An initial state with an instance of each class and association that may start with one, or of as many as
    /// fit together. `None` if there is no initial state.
    pub fn populated_start(&mut self, budget: &mut Budget) -> Result<Option<Snapshot>, Stop> {
        let model = self.model;
        if let Some(start) = &model.start {
            return Ok(Some(start.state.clone()));
        }
        let classes = model.class_ids().filter(|&id| !model[id].starts_empty).map(Goal::LiveClass);
        let links =
            model.association_ids().filter(|&id| !model[id].starts_empty && model[id].class.is_none());
        let unrolling = self.unrolling(Purpose::Search)?;
        let goals = classes.chain(links.map(Goal::LiveAssociation));
        let mut all: Vec<_> = goals.flat_map(|goal| unrolling.conditions(goal, 0)).collect();
        unrolling.restart(0, &Facts::new());
        loop {
            match unrolling.solver.solve(&Question { all: all.clone(), ..Question::default() }, budget) {
                Answer::Sat => break,
                Answer::Unsat(core) => match core.conditions.last() {
                    Some(&last) => _ = all.remove(last),
                    None => return Ok(None),
                },
                Answer::Unknown(stop) => return Err(stop),
            }
        }
        Ok(Some(unrolling.translation.decode(&unrolling.solver.instance()?, Goal::Consistent).initial))
    }

    /// An initial state that agrees with this state in these parts, or with `None` in all that no event changes.
    pub fn start_like(
        &mut self,
        state: &Snapshot,
        parts: Option<&[Slot]>,
        budget: &mut Budget,
    ) -> Result<Option<Snapshot>, Stop> {
        if let Some(start) = &self.model.start {
            return Ok(Some(start.state.clone()));
        }
        let unrolling = self.unrolling(Purpose::Search)?;
        let facts = unrolling.translation.setting(state, parts);
        let instance = unrolling.solve(0, facts, Vec::new(), budget)?;
        Ok(instance.map(|instance| unrolling.translation.decode(&instance, Goal::Consistent).initial))
    }

    /// A run of up to `length` events, at whose end the closed formula is not true.
    pub fn breaking(
        &mut self,
        formula: &Expr,
        length: usize,
        budget: &mut Budget,
    ) -> Result<Option<Scenario>, Stop> {
        let unrolling = self.unrolling(Purpose::Search)?;
        let violation =
            unrolling.translation.pinned_violation(Site::State, formula).ok_or(Stop::Incomplete)?;
        let instance =
            unrolling.solve(length, Facts::new(), vec![Condition::at(violation, length)], budget)?;
        Ok(instance.map(|instance| unrolling.translation.decode(&instance, Goal::Consistent)))
    }

    /// A run to the goal that has these events and then `free` of any kind. The solver chooses all its data, that
    /// of the initial state too.
    pub fn with_events(
        &mut self,
        events: &[EventId],
        free: usize,
        goal: Goal,
        budget: &mut Budget,
    ) -> Result<Option<Scenario>, Stop> {
        let unrolling = self.unrolling(Purpose::Search)?;
        let (length, schedule) = (events.len() + free, unrolling.translation.schedule(events));
        let all = unrolling.conditions(goal, length);
        let instance = unrolling.solve(length, schedule, all, budget)?;
        Ok(instance.map(|instance| unrolling.translation.decode(&instance, goal)))
    }

    /// As [`Self::with_events`], from a concrete state. The result has only the new events, and the bindings. A
    /// state does not tell how far a query of several steps has got, so such a goal is never reached.
    pub fn onward(
        &mut self,
        at: &Position,
        events: &[EventId],
        free: usize,
        goal: Goal,
        budget: &mut Budget,
    ) -> Result<Option<Scenario>, Stop> {
        let snapshot = at.state.to_snapshot(self.model);
        budget.spend((snapshot.objects.len() + snapshot.links.len()) as u64 / FACTS_PER_UNIT)?;
        let unrolling = self.unrolling(Purpose::Continuation)?;
        if matches!(goal, Goal::Query(query) if !unrolling.translation.milestones(query).is_empty()) {
            return Ok(None);
        }
        let (length, start) = (events.len() + free, unrolling.translation.encode(&snapshot, at.next_id));
        let (initial, _) = unrolling.translation.landmarks().ok_or_else(|| budget.report(Fault::Schema))?;
        let mut facts = unrolling.translation.schedule(events);
        facts.extend(start.facts.clone().into_iter().chain([(initial, Vec::new())]));
        let all = unrolling.conditions(goal, length);
        let instance = unrolling.solve(length, facts, all, budget)?;
        Ok(instance.map(|instance| unrolling.translation.decode_from(&start, &instance, goal).0))
    }
}

impl Unrolling<'_> {
    fn conditions(&mut self, goal: Goal, time: usize) -> Vec<Condition> {
        self.translation.goal(goal, "goal").into_iter().map(|goal| Condition::at(goal, time)).collect()
    }

    fn restart(&mut self, time: usize, facts: &Facts) {
        self.solver.extend(self.translation.schema());
        self.solver.restart(Clocks { time, round: LOOP_ROUNDS }, facts);
    }

    fn solve(
        &mut self,
        time: usize,
        facts: Facts,
        all: Vec<Condition>,
        budget: &mut Budget,
    ) -> Result<Option<Instance>, Stop> {
        self.restart(time, &facts);
        match self.solver.solve(&Question { all, ..Question::default() }, budget) {
            Answer::Sat => {}
            Answer::Unsat(_) => return Ok(None),
            Answer::Unknown(stop) => return Err(stop),
        }
        let mut instance = self.solver.instance()?;
        for (predicate, tuples) in facts {
            instance.facts.entry(predicate).or_default().extend(tuples);
        }
        Ok(Some(instance))
    }
}
