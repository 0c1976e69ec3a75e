//! One scenario, and its saved form.

use bauml_lang::model::Model;

use super::play::{Call, Ending, Script};
use crate::interpret::{Attempt, Names, Run, State, Step, check_initial};
use crate::saved::{self, Difference, Played, SavedRun, Writer};

/// One scenario.
#[derive(Clone, Debug)]
pub struct Case {
    /// Its title.
    pub name: String,
    /// What its title is about.
    pub purpose: Purpose,
    /// The ids of the goals and faults that it is in the suite for.
    pub covers: Vec<String>,
    /// The events that commit, with the states between them.
    pub run: Run,
    /// The events that must be refused, in order, each with the number of events that commit before it.
    pub refusals: Vec<(usize, Attempt)>,
}

/// What a scenario tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// That a run is possible, with the right effects.
    Allowed,
    /// That an event is refused.
    Refused,
    /// The model allows the run, though a query says that it should not.
    Flaw,
}

impl Case {
    pub(crate) fn of(initial: State, endings: impl Iterator<Item = Ending>) -> Case {
        let mut case = Case::of_run(Run { initial, ..Run::default() });
        for ending in endings {
            match ending {
                Ending::Committed(step) => case.run.events.push(step),
                Ending::Refused(attempt) => case.refusals.push((case.run.events.len(), attempt)),
            }
        }
        case
    }

    pub(super) fn of_run(run: Run) -> Case {
        Case { name: String::new(), purpose: Purpose::Allowed, covers: Vec::new(), run, refusals: Vec::new() }
    }

    /// The scenario that a saved run stands for, if the model still has that run.
    pub fn read(model: &Model, name: String, saved: &SavedRun) -> Result<Case, Difference> {
        let Played { run, refusals, .. } = saved::play(model, saved, |state| check_initial(model, state))?;
        let purpose = match (saved.flaw, refusals.is_empty()) {
            (true, _) => Purpose::Flaw,
            (_, true) => Purpose::Allowed,
            (_, false) => Purpose::Refused,
        };
        Ok(Case { name, purpose, covers: saved.covers.clone(), run, refusals })
    }

    /// All its events in order. Those that do not commit are errors.
    pub fn steps(&self) -> Vec<Result<&Step, &Attempt>> {
        let mut steps: Vec<_> =
            self.run.events.iter().map(Ok).chain(self.run.attempt.iter().map(Err)).collect();
        for (earlier, (position, attempt)) in self.refusals.iter().enumerate() {
            steps.insert((earlier + position).min(steps.len()), Err(attempt));
        }
        steps
    }

    pub(crate) fn script(&self) -> Script {
        let calls = self.steps().into_iter().map(|step| step.map_or_else(Call::of_attempt, Call::of_step));
        Script { initial: self.run.initial.clone(), calls: calls.collect() }
    }

    /// What is rolled back is named last, so that the numbers of the other objects have no gaps.
    pub(crate) fn names(&self, model: &Model) -> Names {
        let mut names = Names::in_run(model, &self.run);
        self.refusals.iter().for_each(|(_, attempt)| names.add_created(model, &attempt.acts));
        names
    }

    /// As `bauml replay` reads it.
    pub fn saved(&self, model: &Model) -> SavedRun {
        let writer = Writer { model, names: self.names(model) };
        SavedRun {
            name: Some(self.name.clone()),
            covers: self.covers.clone(),
            flaw: self.purpose == Purpose::Flaw,
            ..writer.steps(&self.run, self.steps(), true)
        }
    }
}
