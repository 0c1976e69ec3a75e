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
