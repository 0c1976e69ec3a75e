//! Sampling of reachable states by a few short runs, one for each task and transition. Arithmetic
//! [features](super::features) are guessed from the numbers in them.

use bauml_lang::model::Goal;

use crate::interpret::{Run, reaches, replay};
use crate::runtime::Budget;
use crate::runtime::tuning::Threshold;
use crate::solver::cqc::{Answer, Condition, Question, Solver};
use crate::solver::datalog::Clocks;
use crate::translate::{Purpose, Translation};
use crate::verify::problem::Problem;

/// Samples need not be complete, so loops get few rounds, which keeps the formula small.
const LOOP_ROUNDS: usize = 2;

pub fn short_runs(problem: &Problem, budget: &mut Budget) -> Vec<Run> {
    let Ok(mut translation) = Translation::new(problem.model, Purpose::Search, problem.waived) else {
        return Vec::new();
    };
    let mut solver = Solver::new(translation.schema(), Clocks { time: 0, round: LOOP_ROUNDS });
    let checks: Vec<_> = problem
        .model
        .checks
        .iter()
        .filter(|check| matches!(check.goal, Goal::Executable(..) | Goal::Transition(_)))
        .collect();
    let mut runs: Vec<Run> = Vec::new();
    for (length, check) in
        (1..=Threshold::SampleLength.get()).flat_map(|length| checks.iter().map(move |check| (length, check)))
    {
        // In a small model each goal is sampled at several lengths, which shows how its numbers change.
        let since = if length <= Threshold::SampleRepeats.get()
            && problem.model.events.len() <= Threshold::SampleRepeats.get()
        {
            length
        } else {
            0
        };
        if runs.iter().any(|run| run.events.len() >= since && reaches(problem.model, run, check.goal)) {
            continue;
        }
        let all = translation
            .goal(check.goal, &check.id)
            .into_iter()
            .map(|goal| Condition::at(goal, length))
            .collect();
        solver.extend(translation.schema());
        solver.advance(length);
        match solver.solve(&Question { all, ..Question::default() }, budget) {
            Answer::Sat => runs.extend(
                solver
                    .instance()
                    .ok()
                    .and_then(|found| replay(problem.enforced, &translation.decode(&found, check.goal)).ok()),
            ),
            Answer::Unsat(_) => {}
            Answer::Unknown(_) => break,
        }
    }
    runs
}
