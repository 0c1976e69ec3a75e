//! A few short runs, for the numbers that reachable states have in them.

use bauml_lang::model::Goal;

use crate::interpret::{Run, reaches, replay};
use crate::solver::cqc::{Answer, Budget, Condition, Question, Solver};
use crate::solver::datalog::Clocks;
use crate::translate::{Purpose, Translation};
use crate::verify::study::Study;

/// Up to this length every task is run again; beyond it, only those that no run has shown.
const REPEATS: usize = 3;
const LONGEST: usize = 6;

pub fn short_runs(study: &Study, budget: &mut Budget) -> Vec<Run> {
    let Ok(mut translation) = Translation::new(study.model, Purpose::Search, study.waived) else {
        return Vec::new();
    };
    let mut solver = Solver::new(translation.schema(), Clocks { time: 0, round: 2 });
    let checks: Vec<_> = study
        .model
        .checks
        .iter()
        .filter(|check| matches!(check.goal, Goal::Executable(..) | Goal::Transition(_)))
        .collect();
    let mut runs: Vec<Run> = Vec::new();
    for (length, check) in (1..=LONGEST).flat_map(|length| checks.iter().map(move |check| (length, check))) {
        let since = if length <= REPEATS && study.model.events.len() <= REPEATS { length } else { 0 };
        if runs.iter().any(|run| run.events.len() >= since && reaches(study.model, run, check.goal)) {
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
            Answer::Found => runs.extend(
                solver
                    .instance()
                    .ok()
                    .and_then(|found| replay(study.enforced, &translation.decode(&found, check.goal)).ok()),
            ),
            Answer::Impossible(_) => {}
            Answer::Unknown(_) => break,
        }
    }
    runs
}
