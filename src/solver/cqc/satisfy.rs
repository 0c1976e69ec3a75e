//! Satisfiability of one goal, as `bauml solve` asks it: iterative deepening over the last time, with each instance
//! confirmed by bottom-up evaluation.

use std::collections::BTreeSet;

use super::{Answer, Budget, Condition, Question, Solver, Stop};
use crate::runtime::tuning::Threshold;
use crate::runtime::{Fault, ambient};
use crate::solver::datalog::{Clock, Clocks, Instance, Origin, PredicateId, Schema, evaluate};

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
    let mut time = 0;
    loop {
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
