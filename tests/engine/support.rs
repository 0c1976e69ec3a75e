//! Short ways to ask the engine.

use bauml::interpret::Run;
use bauml::runtime::{Budget, Limits};
use bauml::solver::cqc::{Satisfiability, satisfy};
use bauml::solver::datalog::{Schema, parse_goal};
use bauml::verify::{Outcome, Proof, Verdict, verify};
use bauml_lang::model::{Check, Goal, Model};

/// Enough for any schema here, and counted, so that a slow machine gives the same answer.
const EFFORT: u64 = 50_000;

pub fn solve(text: &str, goal: &str) -> (Schema, Satisfiability) {
    let (schema, _, goal) = parse_goal(text, goal).unwrap_or_else(|error| panic!("{error} in\n{text}"));
    let answer = satisfy(&schema, goal, &mut Budget::default().with_quota(EFFORT));
    (schema, answer)
}

pub fn model(text: &str) -> Model {
    let loaded = bauml_lang::load_text(text);
    loaded.model.unwrap_or_else(|| panic!("{:?}", loaded.errors))
}

/// The default, which is counted.
pub fn options() -> Limits {
    Limits::default()
}

/// About as much work as so many milliseconds allow.
pub fn effort(milliseconds: u64) -> Limits {
    Limits { effort: Some(milliseconds * 1_000_000), ..Limits::default() }
}

/// The outcomes of the checks whose id starts with the prefix. Those of finishing have tests of their own.
pub fn outcomes(text: &str, prefix: &str) -> Vec<Outcome> {
    let model = model(text);
    let is_wanted = |check: &&Check| check.id.starts_with(prefix) && !matches!(check.goal, Goal::Halts(_));
    let checks: Vec<_> = model.checks.iter().filter(is_wanted).cloned().collect();
    assert!(!checks.is_empty(), "no check starts with {prefix}");
    verify(&model, &checks, &options(), &|_| {})
}

pub fn proof(text: &str, id: &str) -> Proof {
    match outcomes(text, id).swap_remove(0).verdict {
        Verdict::Unreachable(proof) => proof,
        other => panic!("{id} is not proved: {other:?}"),
    }
}

pub fn witness(text: &str, id: &str) -> Run {
    match outcomes(text, id).swap_remove(0).verdict {
        Verdict::Reachable(run) => *run,
        other => panic!("{id} has no witness: {other:?}"),
    }
}
