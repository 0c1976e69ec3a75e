//! Witness validation: what a solver finds counts as a witness only once the interpreter has replayed it, and seen
//! it reach the goal.

mod shrink;

use bauml_lang::model::{Goal, Model};

use crate::interpret::scenario::{Move, Scenario};
use crate::interpret::{Act, Run, reaches, replay};
use crate::verify::problem::Problem;

/// Why the interpreter does not accept what the solver found.
#[derive(Clone, Debug)]
pub struct Rejection(pub String);

/// A scenario, and the run that its replay gave.
#[derive(Clone)]
pub struct Witness {
    pub scenario: Scenario,
    pub run: Run,
}

pub struct Replayer<'a> {
    pub model: &'a Model,
    /// The model without a constraint that is waived.
    pub enforced: &'a Model,
}

impl<'a> Replayer<'a> {
    pub fn of(problem: &'a Problem<'a>) -> Replayer<'a> {
        Replayer { model: problem.model, enforced: problem.enforced }
    }

    pub fn replay(&self, scenario: &Scenario, goal: Goal) -> Result<Run, Rejection> {
        let run = replay(self.enforced, scenario).map_err(|refusal| Rejection(refusal.message))?;
        if reaches(self.model, &run, goal) {
            Ok(run)
        } else {
            Err(Rejection("the run does not reach the goal".into()))
        }
    }

    /// The size of the model, which each replay pays for.
    pub fn elements(&self) -> usize {
        let model = self.model;
        model.classes.len() + model.associations.len() + model.constraints.len()
    }

    pub fn accept(&self, scenario: Scenario, goal: Goal) -> Result<Witness, Rejection> {
        Ok(Witness { run: self.replay(&scenario, goal)?, scenario })
    }

    /// The part of another goal's witness that shows this goal, if one does.
    pub fn prefix(&self, Witness { scenario, run }: &Witness, goal: Goal) -> Option<Witness> {
        self.accept(self.shortest_part(scenario, run, goal)?, goal).ok()
    }

    /// Whether a run that was found for another goal shows this one too.
    pub fn passes(&self, run: &Run, goal: Goal) -> bool {
        !matches!(goal, Goal::Query(_) | Goal::Refused(..)) && reaches(self.model, run, goal)
    }

    /// The run up to where it first shows the goal. For `applicable:` that is the arrival at the task.
    fn shortest_part(&self, scenario: &Scenario, run: &Run, goal: Goal) -> Option<Scenario> {
        let mut part = Scenario { bindings: Vec::new(), ..scenario.clone() };
        if let Goal::Applicable(event, node) = goal {
            let attempt = run.attempt.iter().map(|attempt| (attempt.event, &attempt.acts));
            let mut events =
                run.events.iter().map(|step| (step.event, &step.acts)).chain(attempt).enumerate();
            let executes = |act: &Act| act.task().is_some_and(|task| task.node == node);
            let (at, position) = events.find_map(|(at, (occurred, acts))| {
                Some((at, acts.iter().position(executes).filter(|_| occurred == event)?))
            })?;
            part.events.truncate(at + 1);
            let last = part.events.last_mut()?;
            let Move::Task(execution) = last.moves.drain(position..).next()? else { return None };
            last.arrives = Some((node, execution.argument_list()));
        } else {
            let shows = |length: &usize| {
                reaches(self.model, &Run { events: run.events[..*length].to_vec(), ..run.clone() }, goal)
            };
            part.events.truncate((0..run.events.len()).find(shows).unwrap_or(run.events.len()));
        }
        Some(part)
    }
}
