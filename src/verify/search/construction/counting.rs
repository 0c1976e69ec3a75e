//! Asks the solver how many objects each class needs for a goal, by the [`Census`] of the diagram.
//!
//! Where multiplicities are tight, adding partners one by one runs on for ever. The counts then either give the
//! shape of a state, or show that no valid state has the goal.

use std::collections::BTreeSet;

use bauml_lang::model::{ClassId, Model, Slot};

use crate::runtime::cost::Activity;
use crate::runtime::{Budget, Stop, ambient};
use crate::solver::cqc::{Answer, Condition, Question, Solver};
use crate::solver::datalog::{Clocks, Origin};
use crate::translate::Census;
use crate::verify::{Method, Proof};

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
        let mut needed =
            match self.solver.solve(&Question { all: all.clone(), ..Question::default() }, budget) {
                Answer::Sat => return Ok(None),
                Answer::Unsat(core) => core.origins,
                Answer::Unknown(stop) => return Err(stop),
            };
        // The core is made minimal by deletion.
        let mut is_minimal = true;
        for origin in needed.clone() {
            let waived = (0..self.census.reasons.len())
                .map(Origin)
                .filter(|other| *other == origin || !needed.contains(other));
            let question = Question { all: all.clone(), waived: waived.collect(), ..Question::default() };
            match needed.contains(&origin).then(|| self.solver.solve(&question, budget)) {
                Some(Answer::Unsat(core)) => needed = core.origins,
                Some(Answer::Unknown(_)) => is_minimal = false,
                Some(Answer::Sat) | None => {}
            }
        }
        Ok(Some(self.proof(&needed, is_minimal)))
    }

    fn proof(&self, needed: &BTreeSet<Origin>, minimal: bool) -> Proof {
        let (mut because, bounds): (Vec<_>, Vec<bool>) =
            needed.iter().map(|origin| self.census.reasons[origin.0].clone()).unzip();
        because.sort_by(|a, b| (a.span, &a.what).cmp(&(b.span, &b.what)));
        because.dedup();
        let method = if bounds.contains(&true) { Method::Finiteness } else { Method::Constraints };
        Proof { method, because, minimal, lemmas: Vec::new(), certificate: None }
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
