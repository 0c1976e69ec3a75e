//! Localisation reduction (Kurshan): asks the solver about the class diagram with only a few of its constraints.
//!
//! Leaving a constraint out only allows more states. So if none has the goal, none of the whole model has, and that is
//! a proof. If one has, it is a draft for local search, and the constraints that it breaks are those to add next.

use bauml_lang::model::{ConstraintId, Goal, Model};

use super::cores;
use crate::interpret::State;
use crate::runtime::cost::Activity;
use crate::runtime::tuning::Threshold;
use crate::runtime::{Budget, Stop, ambient};
use crate::solver::cqc::{Answer, Condition, Question, Solver};
use crate::solver::datalog::Clocks;
use crate::translate::{Purpose, Translation};
use crate::verify::Proof;

pub enum Finding {
    /// A state that has the goal, and may break any of the other constraints.
    State(State),
    /// There is none, by this proof and because these other goals are unreachable.
    Proof(Proof, Vec<Goal>),
}

/// No valid state has any of the goals that are `ruled_out`.
pub fn ask(
    model: &Model,
    goal: Goal,
    constraints: &[ConstraintId],
    ruled_out: &[Goal],
    budget: &mut Budget,
) -> Result<Finding, Stop> {
    let translate = || Translation::with_constraints(model, Purpose::Explanation, constraints);
    let mut translation = ambient::doing(Activity::Translation, translate)?;
    if translation.gap().is_some() {
        return Err(Stop::Incomplete);
    }
    let mut all = Vec::new();
    for &other in ruled_out.iter().chain([&goal]) {
        let is_there = Condition::at(*translation.goal(other, "live").first().ok_or(Stop::Incomplete)?, 0);
        all.push(if other == goal { is_there } else { !is_there });
    }
    // A translation that was cut short lacks rules.
    ambient::check()?;
    let mut solver = Solver::new(translation.schema(), Clocks { time: 0, round: 1 }).switchable().lazy();
    let question = Question { all, expects_none: true, ..Question::default() };
    let core = match solver.solve(&question, budget) {
        Answer::Sat => {
            return Ok(Finding::State(State::from(&translation.decode(&solver.instance()?, goal).initial)));
        }
        Answer::Unsat(core) => core,
        Answer::Unknown(stop) => return Err(stop),
    };
    let (reasons, budget) =
        (translation.reasons(), &mut budget.with_quota(Threshold::MinimisingQuota.amount()));
    let minimise = || cores::minimise(&mut solver, &question.all, reasons.len(), core, budget);
    let (core, is_minimal) = ambient::doing(Activity::Explanation, minimise);
    let because = core.origins.iter().filter_map(|origin| reasons.get_index(origin.0).cloned());
    let premises = core.conditions.iter().filter_map(|&at| ruled_out.get(at).copied());
    Ok(Finding::Proof(cores::proof(because.collect(), false, is_minimal), premises.collect()))
}
