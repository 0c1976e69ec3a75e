//! Witness validation: what a search finds counts as a witness only once the interpreter has replayed it, and seen
//! it reach the goal.

mod events;
pub mod monitor;
mod prefixes;
mod shrink;

use bauml_lang::model::{Goal, Model};
pub use prefixes::Prefixes;

use self::monitor::Sighting;
use crate::interpret::scenario::{Move, Scenario};
use crate::interpret::{Act, Player, Run, Upkeep, reaches};
use crate::runtime::ambient;
use crate::runtime::cost::price;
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
    /// That of the enforced model.
    pub upkeep: &'a Upkeep,
}

impl<'a> Replayer<'a> {
    pub fn of(problem: &'a Problem<'a>) -> Replayer<'a> {
        Replayer { model: problem.model, enforced: problem.enforced, upkeep: problem.upkeep }
    }

    pub fn player(&self) -> Player<'a> {
        Player { model: self.enforced, upkeep: Some(self.upkeep) }
    }

    pub fn replay(&self, scenario: &Scenario, goal: Goal) -> Result<Run, Rejection> {
        let run = self.player().replay(scenario).map_err(|refusal| Rejection(refusal.message))?;
        confirm(self.model, run, goal)
    }

    /// The size of the model, which each replay pays for.
    pub fn elements(&self) -> usize {
        let model = self.model;
        model.classes.len() + model.associations.len() + model.constraints.len()
    }

    pub fn accept(&self, scenario: Scenario, goal: Goal) -> Result<Witness, Rejection> {
        Ok(Witness { run: self.replay(&scenario, goal)?, scenario })
    }

    /// Whether a run that was found for another goal shows this one too. It does not look for a query's bindings.
    pub fn passes(&self, run: &Run, goal: Goal) -> bool {
        !matches!(goal, Goal::Query(_) | Goal::Refused(..)) && reaches(self.model, run, goal)
    }

    /// The first events of a run as a witness of what was sighted at their end, if they are one. For `applicable:`
    /// the last event goes only as far as the task.
    pub fn cut(&self, run: &Run, length: usize, Sighting { goal, bindings }: Sighting) -> Option<Witness> {
        let model = self.model;
        ambient::count(price::COPIED_EVENT * length as u64);
        let mut run =
            Run { initial: run.initial.clone(), events: run.events[..length].to_vec(), ..Run::default() };
        let bindings = bindings.iter().filter_map(|(id, value)| Some((*id, value.to_datum(&model[*id].ty)?)));
        let mut scenario = Scenario {
            initial: run.initial.to_snapshot(model),
            events: run.events.iter().map(|step| step.occurrence(model)).collect(),
            bindings: bindings.collect(),
        };
        if let Goal::Applicable(_, node) = goal {
            let executes = |act: &Act| act.task().is_some_and(|task| task.node == node);
            let position = run.events.pop()?.acts.iter().position(executes)?;
            let last = scenario.events.last_mut()?;
            let Move::Task(execution) = last.moves.drain(position..).next()? else { return None };
            last.arrives = Some((node, execution.argument_list()));
        }
        let run = confirm(model, self.player().finish(run, &scenario).ok()?, goal).ok()?;
        Some(Witness { scenario, run })
    }
}

/// The run, if it reaches the goal.
pub fn confirm(model: &Model, run: Run, goal: Goal) -> Result<Run, Rejection> {
    if reaches(model, &run, goal) {
        Ok(run)
    } else {
        Err(Rejection("the run does not reach the goal".into()))
    }
}
