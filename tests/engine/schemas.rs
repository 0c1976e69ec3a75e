//! Schemas in text, and what the solver says of them.

use bauml::solver::cqc::Satisfiability;
use bauml::solver::datalog::{Origin, parse_goal};
use bauml::translate::datalog_text;

use crate::support::{model, solve};

fn facts(text: &str, goal: &str) -> String {
    match solve(text, goal) {
        (schema, Satisfiability::Instance(instance)) => schema.instance_text(&instance),
        (_, other) => panic!("{other:?}"),
    }
}

fn denials(text: &str, goal: &str) -> Vec<usize> {
    match solve(text, goal).1 {
        Satisfiability::Impossible(origins) => origins.into_iter().map(|Origin(at)| at).collect(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_violated_denial_is_repaired() {
    let text = "managed(E) :- boss(E,B).\n:- employee(E), not managed(E).\n:- boss(E,E).";
    assert_eq!(facts(text, "employee(X)"), "boss(object1,object2).\nemployee(object1).\n");
}

#[test]
fn an_explanation_names_only_the_denials_that_it_needs() {
    let text = ":- pay(E,N), N < 10.\n:- pay(E,N), N = 12.\n:- pay(E,N), N > 20.\nrich :- pay(E,N), N > 30.";
    assert_eq!(denials(text, "rich"), [2]);
}

#[test]
fn integers_have_gaps_and_reals_have_none() {
    let between = |sort: &str| format!("%! base x(={sort})\ngoal :- x(N), 3 * N > 3, 3 * N < 6, 2 * N = 3.");
    assert!(denials(&between("integer"), "goal").is_empty());
    assert_eq!(facts(&between("real"), "goal"), "x(@ratio(3,2)).\n");
}

#[test]
fn a_cycle_does_not_support_itself() {
    let text = "edge(a,b). edge(b,a).\nreach(Y) :- start(Y).\nreach(Y) :- reach(X), edge(X,Y).\n:- start(X).";
    assert_eq!(denials(text, "reach"), [0]);
}

#[test]
fn time_grows_until_the_goal_fits() {
    let text = "%! base tick(time)\n%! derived count(time,=integer)\ncount(0,0).\n\
        count(T,N+1) :- tick(T), count(T-1,N).\ngoal :- count(T,3).";
    assert_eq!(facts(text, "goal"), "time(0..3).\ntick(1).\ntick(2).\ntick(3).\n");
}

#[test]
fn faults_in_a_schema_are_located() {
    for (text, words, place) in [
        ("p(X) :- q(X).\nr(X) :- not q(X).", "X", "r(X) :- not q(X)."),
        ("p(X) :- q(X), not p(X).", "negation", "p(X) :- q(X), not p(X)."),
    ] {
        let error = parse_goal(text, "p").unwrap_err();
        assert!(error.message.contains(words), "{}", error.message);
        assert_eq!(text[error.place].trim(), place);
    }
}

#[test]
fn the_printed_schema_has_the_witnesses_of_its_model() {
    let model = model(
        r#"class "Zoë's :- class" { "a.b" : String  constraint "% not": "a.b" <> 'x". :- 0 = 0. %' }
        artifact Job { state "Ĳ 1"  state Done  initial -> "Ĳ 1" on Open  "Ĳ 1" -> Done on Close }
        task open() : "Ĳ 1" { post: result.oclIsNew() }
        task close(j : Job, by : "Zoë's :- class") { post: j.oclIsTypeOf(Done) }
        event Open() { start -> open() -> success }
        event Close(j : Job) { start -> close(j, _) -> success }"#,
    );
    let text = datalog_text(&model, &model.checks, &bauml_lang::source::Sources::new()).unwrap();
    let facts = facts(&text, "live_Done");
    assert!(
        facts.starts_with("time(0..2).\n") && facts.contains("event(1,open).\nevent(2,close).\n"),
        "{facts}"
    );
}

/// What `solve` says of each goal of the model's schema: whether there is an instance, or `None` if it does not know.
fn solved(text: &str, goals: &[&str]) -> Vec<Option<bool>> {
    let model = model(text);
    let schema = datalog_text(&model, &model.checks, &bauml_lang::source::Sources::new()).unwrap();
    let answer = |goal: &&str| match solve(&schema, goal).1 {
        Satisfiability::Instance(_) => Some(true),
        Satisfiability::Impossible(_) => Some(false),
        Satisfiability::Unknown(..) => None,
    };
    goals.iter().map(answer).collect()
}

#[test]
fn induction_refutes_a_goal_at_all_times() {
    let still =
        "class Coin { value : Integer  constraint worth: value > 0 }  never free(c : Coin): c.value = 0";
    assert_eq!(solved(still, &["query_free", "live_Coin"]), [Some(false), Some(true)]);
    let text = "class Shelf { stock : Integer = 7 }  class Can  association On { role shelf : Shelf [0..1]  role cans : Can [*] }
        event Build() : Shelf
        event Take(s : Shelf) { pre: s.stock > 0  post: s.stock = s.stock@pre - 1 }
        event Make() : Can
        event Put(c : Can, s : Shelf) { pre: s.cans->isEmpty()  post: c.shelf = s }
        always stocked(s : Shelf): s.stock >= 0
        never shared(a : Can, b : Can): a <> b and a.shelf <> null and a.shelf = b.shelf
        never bare(s : Shelf): s.stock = 0";
    assert_eq!(
        solved(text, &["query_stocked", "query_shared", "query_bare"]),
        [Some(false), Some(false), Some(true)]
    );
}

#[test]
fn induction_is_not_fooled_by_a_rule_that_names_a_time_or_counts_them() {
    let start = "%! base tick(time)\n%! derived on(time)\non(T) :- on(T-1), time(T).\n";
    for rules in [
        "on(T) :- T = 7.\ngoal :- on(T).",
        "on(T) :- T = 12.\ngoal :- on(T).",
        "on(T) :- tick(T), tick(T-6).\ngoal :- on(T).",
        "on(T) :- time(T), N = #count { U : tick(U) }, N > 6.\ngoal :- on(T).",
        "on(T) :- tick(T).\n:- tick(T), T < 6.\ngoal :- on(T).",
    ] {
        assert!(facts(&format!("{start}{rules}"), "goal").starts_with("time(0.."), "{rules}");
    }
}
