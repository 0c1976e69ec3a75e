//! Asks the solver how many objects each class needs for a goal, by the [`Census`] of the diagram.
//!
//! Where multiplicities are tight, adding partners one by one runs on for ever. The counts then either give the
//! shape of a state, or show that no valid state has the goal.

use bauml_lang::model::{ClassId, Model, Slot};

use super::cores;
use crate::runtime::cost::Activity;
use crate::runtime::{Budget, Stop, ambient};
use crate::solver::cqc::{Answer, Condition, Question, Solver};
use crate::solver::datalog::Clocks;
use crate::translate::Census;
use crate::verify::Proof;

pub struct Counting {
    census: Census,
    solver: Solver,
}

impl Counting {
    pub fn of(model: &Model) -> Counting {
        let census = ambient::doing(Activity::Translation, || Census::of(model));
        Counting { solver: Solver::new(census.schema(), Clocks::default()).switchable(), census }
    }

    fn condition(&self, slot: Slot, holds: bool) -> Option<Condition> {
        Some(Condition { predicate: self.census.is_inhabited(slot)?, arguments: Vec::new(), holds })
    }

    /// The proof that the class or association is empty in every valid state, if the counts alone show it.
    pub fn refute(&mut self, subject: Slot, budget: &mut Budget) -> Result<Option<Proof>, Stop> {
        let all = Vec::from_iter(self.condition(subject, true));
        let core = match self.solver.solve(&Question { all: all.clone(), ..Question::default() }, budget) {
            Answer::Sat => return Ok(None),
            Answer::Unsat(core) => core,
            Answer::Unknown(stop) => return Err(stop),
        };
        let reasons = &self.census.reasons;
        let (core, is_minimal) = cores::minimise(&mut self.solver, &all, reasons.len(), core, budget);
        let (because, bounds): (Vec<_>, Vec<bool>) =
            core.origins.iter().map(|origin| reasons[origin.0].clone()).unzip();
        Ok(Some(cores::proof(because, bounds.contains(&true), is_minimal)))
    }

    /// All the classes that the counts leave no room for.
    pub fn empty_classes(&mut self, model: &Model, budget: &mut Budget) -> Result<Vec<ClassId>, Stop> {
        let mut doubtful: Vec<ClassId> = model.class_ids().collect();
        while !doubtful.is_empty() {
            let any = doubtful.iter().filter_map(|&class| self.condition(Slot::Class(class), true)).collect();
            let (counts, before) = match self.solver.solve(&Question { any, ..Question::default() }, budget) {
                Answer::Sat => (self.census.counts(&self.solver.instance()?), doubtful.len()),
                Answer::Unsat(_) => break,
                Answer::Unknown(stop) => return Err(stop),
            };
            doubtful.retain(|class| counts[class.0] == 0);
            // A count can be too large to read.
            if doubtful.len() == before {
                return Err(Stop::Incomplete);
            }
        }
        Ok(doubtful)
    }

    /// By class, its number of objects in an initial state that has the subject and few other classes. Where there is a
    /// choice, the class with the least `weight` is taken.
    pub fn counts(
        &mut self,
        model: &Model,
        subject: Slot,
        weight: impl Fn(ClassId) -> u64,
        budget: &mut Budget,
    ) -> Result<Option<Vec<usize>>, Stop> {
        let mut empty: Vec<ClassId> = model.class_ids().collect();
        loop {
            let none = empty.iter().filter_map(|&class| self.condition(Slot::Class(class), false));
            let all = none.chain(self.condition(subject, true)).collect();
            let core = match self.solver.solve(&Question { all, ..Question::default() }, budget) {
                Answer::Sat => return Ok(Some(self.census.counts(&self.solver.instance()?))),
                Answer::Unsat(core) => core.conditions,
                Answer::Unknown(stop) => return Err(stop),
            };
            let blamed = core
                .into_iter()
                .filter_map(|at| empty.get(at).copied())
                .filter(|&class| !model[class].starts_empty);
            let Some(class) = blamed.min_by_key(|&class| weight(class)) else { return Ok(None) };
            let filled = model.ancestors(class);
            empty.retain(|class| !filled.contains(class));
        }
    }
}
