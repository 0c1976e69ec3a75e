//! Satisfiability of one goal, as `bauml solve` asks it: iterative deepening over the last time, with each instance
//! confirmed by bottom-up evaluation. Once the short instances are ruled out, induction may rule out all others.

use std::collections::BTreeSet;

use super::{Answer, Budget, Condition, Question, Solver, Stop};
use crate::runtime::tuning::Threshold;
use crate::runtime::{Fault, ambient};
use crate::solver::datalog::{
    Clock, Clocks, Instance, Origin, PredicateId, Schema, Window, evaluate, window,
};

#[derive(Clone, Debug)]
pub enum Satisfiability {
    /// Bottom-up evaluation has confirmed it.
    Instance(Instance),
    /// These denials rule out the goal.
    Impossible(BTreeSet<Origin>),
    /// With the number of times, from 0, at which no instance ends.
    Unknown(Stop, usize),
}

/// `goal` has no arguments. A schema with rounds gets two more of them than it has times.
pub fn satisfy(schema: &Schema, goal: PredicateId, budget: &mut Budget) -> Satisfiability {
    let question = Question {
        all: vec![Condition { predicate: goal, arguments: Vec::new(), holds: true }],
        ..Question::default()
    };
    let has_rounds = schema.uses(Clock::Round);
    let (window, mut time) = (window(schema, goal), 0);
    loop {
        if let Some(window) = window.as_ref().filter(|window| window.last == time) {
            let induct = |budget: &mut Budget| induction(window, budget);
            if let Ok(Some(origins)) = budget.at_most(Threshold::SolveInductionQuota.amount(), induct) {
                return Satisfiability::Impossible(origins);
            }
        }
        let clocks = Clocks { time, round: if has_rounds { time + 2 } else { 0 } };
        let mut solver = Solver::new(schema, clocks);
        match solver.solve(&question, budget) {
            Answer::Sat => {
                let instance = ambient::during(budget, || confirmed(schema, goal, &mut solver));
                return instance
                    .map_or_else(|stop| Satisfiability::Unknown(stop, time), Satisfiability::Instance);
            }
            Answer::Unsat(_) if has_rounds || solver.saw_horizon() => time += 1,
            Answer::Unsat(_) => {
                return Satisfiability::Impossible(explain(schema, clocks, &question, budget));
            }
            Answer::Unknown(stop) => return Satisfiability::Unknown(stop, time),
        }
    }
}

/// The denials with which the goal holds at no time, if induction shows that.
fn induction(window: &Window, budget: &mut Budget) -> Result<Option<BTreeSet<Origin>>, Stop> {
    let Window { schema, last, goal, beginning, .. } = window;
    let at = |time| Clocks { time, round: 0 };
    let step = |breaches: &[PredicateId], all: Vec<Condition>, any: Vec<Condition>| {
        let assumed = breaches.iter().map(|&breach| !Condition::at(breach, last - 1));
        (
            schema,
            at(*last),
            Question { all: assumed.chain(all).collect(), any, expects_none: true, ..Question::default() },
        )
    };
    let obligations = |predicates: &[PredicateId], step| {
        let some = |time| predicates.iter().map(|&predicate| Condition::at(predicate, time)).collect();
        let base = |time| {
            (beginning, at(time), Question { any: some(time), expects_none: true, ..Question::default() })
        };
        (0..*last).map(base).chain([step]).collect::<Vec<_>>()
    };
    let reaches_goal = || vec![Condition::at(*goal, *last), !Condition::at(*goal, last - 1)];
    let mut proof = obligations(&[*goal], step(&[], reaches_goal(), Vec::new()));
    if counterexample(&proof, budget)?.is_some() {
        // Houdini: drop the breaches that can happen, until the rest are ruled out together.
        let mut breaches = window.breaches.clone();
        let of_breaches = loop {
            if breaches.is_empty() {
                return Ok(None);
            }
            let some = breaches.iter().map(|&breach| Condition::at(breach, *last)).collect();
            let all = obligations(&breaches, step(&breaches, Vec::new(), some));
            let Some(mut solver) = counterexample(&all, budget)? else { break all };
            let (count, clocks) = (breaches.len(), solver.clocks());
            breaches.retain(|&breach| solver.holds(&Condition::at(breach, clocks.time)) == Ok(false));
            if breaches.len() == count {
                return Ok(None);
            }
        };
        proof = obligations(&[*goal], step(&breaches, reaches_goal(), Vec::new()));
        if counterexample(&proof, budget)?.is_some() {
            return Ok(None);
        }
        proof.extend(of_breaches);
    }
    Ok(Some(
        proof
            .iter()
            .flat_map(|(schema, clocks, question)| explain(schema, *clocks, question, budget))
            .collect(),
    ))
}

/// The solver of the first question that has an instance.
fn counterexample(
    questions: &[(&Schema, Clocks, Question)],
    budget: &mut Budget,
) -> Result<Option<Solver>, Stop> {
    for (schema, clocks, question) in questions {
        let mut solver = Solver::new(schema, *clocks);
        match solver.solve(question, budget) {
            Answer::Sat => return Ok(Some(solver)),
            Answer::Unsat(_) => {}
            Answer::Unknown(stop) => return Err(stop),
        }
    }
    Ok(None)
}

fn confirmed(schema: &Schema, goal: PredicateId, solver: &mut Solver) -> Result<Instance, Stop> {
    let mut instance = solver.instance()?;
    instance.complete(schema);
    let database =
        evaluate(schema, &instance).ok_or_else(|| ambient::check().err().unwrap_or(Stop::Memory))?;
    let is_confirmed = database.violated.is_empty() && !database.tuples(goal).is_empty();
    if is_confirmed { Ok(instance) } else { Err(Stop::Fault(Fault::Replay)) }
}

/// Deletion-based core minimisation: each group of denials is left out in turn, and stays out if the goal is still
/// ruled out.
fn explain(schema: &Schema, clocks: Clocks, question: &Question, budget: &mut Budget) -> BTreeSet<Origin> {
    let all: BTreeSet<Origin> = schema.rules.iter().filter_map(|rule| rule.origin).collect();
    let mut solver = Solver::new(schema, clocks).switchable();
    let Answer::Unsat(first) = solver.solve(question, budget) else { return all };
    let mut needed = first.origins;
    for origin in needed.clone() {
        let waived =
            all.iter().copied().filter(|other| *other == origin || !needed.contains(other)).collect();
        let without = Question { waived, ..question.clone() };
        if let Answer::Unsat(smaller) =
            budget.at_most(Threshold::CoreQuota.amount(), |budget| solver.solve(&without, budget))
        {
            needed = smaller.origins;
        }
    }
    needed
}
