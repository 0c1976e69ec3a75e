//! Only what the interpreter has replayed is a witness.

use bauml_lang::model::Goal;

use crate::interpret::{Act, Run, reaches, replay};
use crate::scenario::{Move, Scenario};
use crate::study::Study;

/// Why the interpreter does not accept what the solver found.
#[derive(Clone, Debug)]
pub struct Rejection(pub String);

pub struct Judge<'a> {
    study: &'a Study<'a>,
}

impl<'a> Judge<'a> {
    pub fn new(study: &'a Study<'a>) -> Judge<'a> {
        Judge { study }
    }

    pub fn replay(&self, scenario: &Scenario, goal: Goal) -> Result<Run, Rejection> {
        let run = replay(self.study.enforced, scenario).map_err(|refusal| Rejection(refusal.message))?;
        if reaches(self.study.model, &run, goal) {
            Ok(run)
        } else {
            Err(Rejection("the run does not reach the goal".into()))
        }
    }

    /// The size of the model, which each replay pays for.
    pub fn elements(&self) -> usize {
        let model = self.study.model;
        model.classes.len() + model.associations.len() + model.constraints.len()
    }

    pub fn accept(&self, scenario: Scenario, goal: Goal) -> Result<(Scenario, Run), Rejection> {
        let run = self.replay(&scenario, goal)?;
        Ok((scenario, run))
    }

    /// The witness of a goal, and of each other open one that its run shows too.
    pub fn share(&self, goal: usize, (scenario, run): (Scenario, Run), open: &[usize]) -> Vec<(usize, Run)> {
        let mut shown = Vec::new();
        for &other in open {
            let aim = self.study.goals[other].0;
            let own = match aim {
                _ if other == goal => Some(scenario.clone()),
                Goal::Query(_) | Goal::Refused(..) => None,
                _ if !reaches(self.study.model, &run, aim) => None,
                _ => self.shortest_part(&scenario, &run, aim),
            };
            shown.extend(own.and_then(|own| self.polish(own, aim)).map(|run| (other, run)));
        }
        shown
    }

    /// The run up to where it first shows the goal. For `applicable:` that is the arrival at the task.
    fn shortest_part(&self, scenario: &Scenario, run: &Run, goal: Goal) -> Option<Scenario> {
        let mut part = Scenario { bindings: Vec::new(), ..scenario.clone() };
        if let Goal::Applicable(event, node) = goal {
            let attempt = run.attempt.iter().map(|attempt| (attempt.event, &attempt.acts));
            let mut events =
                run.events.iter().map(|step| (step.event, &step.acts)).chain(attempt).enumerate();
            let executes = |act: &Act| act.task().is_some_and(|task| task.node == node);
            let (at, position) = events.find_map(|(at, (own, acts))| {
                Some((at, acts.iter().position(executes).filter(|_| own == event)?))
            })?;
            part.events.truncate(at + 1);
            let last = part.events.last_mut()?;
            let Move::Task(execution) = last.moves.drain(position..).next()? else { return None };
            last.arrives = Some((node, execution.argument_list()));
        } else {
            let shows = |length: &usize| {
                reaches(
                    self.study.model,
                    &Run { events: run.events[..*length].to_vec(), ..run.clone() },
                    goal,
                )
            };
            part.events.truncate((0..run.events.len()).find(shows).unwrap_or(run.events.len()));
        }
        Some(part)
    }
}
