//! The solver against a listing of all small instances, on random schemas.

use std::cell::Cell;

use bauml::runtime::Budget;
use bauml::solver::cqc::{Answer, Condition, Question, Satisfiability, Solver};
use bauml::solver::datalog::{Constant, Instance, PredicateId, Schema, SortId, evaluate};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::solve;

const DECLARATIONS: &str = "
%! sort thing
%! base p(thing)
%! base r(thing,thing)
%! base f(thing,=integer)
%! derived path(thing,thing)
path(X,Y) :- r(X,Y).
path(X,Y) :- r(X,Z), path(Z,Y).
degree(X,N) :- used(X), N = #count { Y : r(X,Y) }.
weight(N) :- N = #sum { W,X : f(X,W), p(X) }.
used(X) :- p(X).
used(X) :- r(X,Y).
used(X) :- r(Y,X).
used(X) :- f(X,N).
";

/// With these, the listed instances are all that there are.
const BOUNDS: &str = "
:- used(X), used(Y), used(Z), X != Y, X != Z, Y != Z.
:- f(X,N), N < 0.
:- f(X,N), N > 1.
";

const SOURCES: &[&str] = &[
    "r(X,Y)",
    "r(Y,X)",
    "p(X), p(Y)",
    "used(X), used(Y)",
    "path(X,Y)",
    "p(X), r(Y,Y)",
    "f(X,M), used(Y)",
    "p(X), Y = X",
];
const TESTS: &[&str] = &[
    "X != Y",
    "X = Y",
    "p(Y)",
    "not p(X)",
    "not p(Y)",
    "not r(X,Y)",
    "not r(Y,X)",
    "not r(X,X)",
    "not path(Y,X)",
    "path(Y,Y)",
    "f(X,A), f(Y,B), A < B",
    "f(X,C), f(Y,D), C + D = 1",
    "f(Y,E), E >= 1",
    "not f(X,0)",
    "degree(X,G), G >= 2",
    "degree(Y,H), f(X,H)",
    "weight(I), I != 1",
    "weight(J), degree(X,K), J > K",
    "f(X,L), f(Y,O), L * O = 1",
];

/// A safe body over X and Y, which may use the derived predicates below `level`.
fn body(level: usize) -> impl Strategy<Value = String> {
    let uses = (0..level).flat_map(|n| [format!("d{n}(X)"), format!("not d{n}(Y)"), format!("not d{n}(X)")]);
    let tests: Vec<String> = TESTS.iter().map(ToString::to_string).chain(uses.clone()).chain(uses).collect();
    (select(SOURCES), prop::collection::vec(select(tests), 0..3)).prop_map(|(source, tests)| {
        [source.to_string()].into_iter().chain(tests).collect::<Vec<_>>().join(", ")
    })
}

fn schema() -> impl Strategy<Value = String> {
    let rules = |head: &'static str, level, count| {
        prop::collection::vec(body(level), count).prop_map(move |bodies| {
            bodies.iter().map(|body| format!("{head} :- {body}.\n")).collect::<String>()
        })
    };
    (rules("d0(X)", 0, 1..3), rules("d1(X)", 1, 1..3), rules("goal", 2, 1..2), rules("", 2, 1..5))
        .prop_map(|(a, b, goal, denials)| [DECLARATIONS.into(), a, b, goal, denials].concat())
}

fn predicate(schema: &Schema, name: &str) -> PredicateId {
    PredicateId(schema.predicates.iter().position(|predicate| predicate.name == name).unwrap())
}

fn is_found_lazily(schema: &Schema) -> Option<bool> {
    let goal = Condition { predicate: predicate(schema, "goal"), arguments: Vec::new(), holds: true };
    let (question, budget) = (Question { all: vec![goal], ..Question::default() }, Budget::default());
    match Solver::new(schema, Default::default()).lazy().solve(&question, &mut budget.with_quota(2_000)) {
        Answer::Sat => Some(true),
        Answer::Unsat(_) => Some(false),
        Answer::Unknown(_) => None,
    }
}

/// Whether an instance over two things, with values 0 and 1, has the goal.
fn has_small_instance(schema: &Schema) -> bool {
    let id = |name| predicate(schema, name);
    let things = ["a", "b"].map(|name| Constant::symbol(SortId(0), name));
    (0..4 * 16 * 9).any(|code: usize| {
        let mut instance = Instance::default();
        for (at, thing) in things.iter().enumerate() {
            if code >> at & 1 == 1 {
                instance.insert(id("p"), vec![thing.clone()]);
            }
            for (_, other) in things.iter().enumerate().filter(|(to, _)| code >> (2 + 2 * at + to) & 1 == 1) {
                instance.insert(id("r"), vec![thing.clone(), other.clone()]);
            }
            if let value @ 0..2 = code / 64 / [1, 3][at] % 3 {
                instance.insert(id("f"), vec![thing.clone(), value.into()]);
            }
        }
        let database = evaluate(schema, &instance).unwrap();
        database.violated.is_empty() && !database.tuples(id("goal")).is_empty()
    })
}

/// How many of the schemas were satisfiable, unsatisfiable and left open.
fn compare(bounds: &str, seed: u64) -> [u32; 3] {
    let cases = std::env::var("PROPTEST_CASES").map_or(120, |cases| cases.parse().unwrap());
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() };
    let counts = [0; 3].map(Cell::new);
    let outcome = TestRunner::new(config).run(&schema(), |text| {
        let (schema, answer) = solve(&(text + bounds), "goal");
        let kind = match answer {
            Satisfiability::Instance(_) => 0,
            Satisfiability::Impossible(_) => 1,
            Satisfiability::Unknown(..) => 2,
        };
        counts[kind].update(|count| count + 1);
        if kind != 2 {
            prop_assert_ne!(is_found_lazily(&schema), Some(kind == 1));
        }
        // Without the bounds, an instance may be larger than those listed.
        if kind != 0 || !bounds.is_empty() {
            prop_assert_eq!(has_small_instance(&schema), kind == 0, "{:?}", answer);
        }
        Ok(())
    });
    outcome.unwrap();
    counts.map(Cell::into_inner)
}

#[test]
fn on_finite_schemas_the_solver_decides_as_brute_force_does() {
    let [satisfiable, unsatisfiable, open] = compare(BOUNDS, 1);
    assert!(satisfiable >= 20 && unsatisfiable >= 20 && open == 0, "{satisfiable}, {unsatisfiable}, {open}");
}

#[test]
fn on_unbounded_schemas_the_solver_misses_no_small_instance() {
    let [satisfiable, unsatisfiable, open] = compare("", 2);
    assert!(
        satisfiable >= 20 && unsatisfiable >= 20 && open * 20 < satisfiable + unsatisfiable,
        "{satisfiable}, {unsatisfiable}, {open}"
    );
}
