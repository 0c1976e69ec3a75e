//! `bauml suite`, judged by `bauml replay` on changed models.

use serde_json::Value as Json;

use crate::sandbox::Sandbox;

const TILL: &str = "
artifact Till {
  cash : Integer = 0
  constraint covered: cash >= 0
  constraint insured: cash <= 100
  constraint whole: cash = cash
  state Open
  state Shut
  initial -> Open on Install
  Open -> Open on Book
  Open -> Shut on Close when self.cash = 0
}
task install() : Open { post: result.oclIsNew() }
task book(t : Till, n : Integer) { pre: n <> 0  pre: n <> 13  post: t.cash = t.cash@pre + n }
task close(t : Till) { post: t.oclIsTypeOf(Shut) }
event Install() { start -> install() -> success }
event Book(t : Till, n : Integer) { start -> book(t, n) -> success }
event Close(t : Till) { start -> close(t) -> success }
possible full(t : Till): t.cash = 100
";

fn suite_of(sandbox: &Sandbox, model: &str) -> Json {
    sandbox.write("suite.json", sandbox.run(&["suite", model]).says(0, &["goals"]).out);
    sandbox.run(&["replay", model, "suite.json"]).says(0, &["all replay"]);
    serde_json::from_str(&sandbox.read("suite.json")).unwrap()
}

#[test]
fn a_suite_is_small_and_says_what_it_leaves_out() {
    let suite = suite_of(&Sandbox::with(&[("till.bauml", TILL)]), "till.bauml");
    let [gap] = &suite["coverage"]["left_out"].as_array().unwrap()[..] else {
        panic!("{}", suite["coverage"])
    };
    assert_eq!(
        (gap["id"].as_str(), gap["impossible"].as_bool()),
        (Some("refused:constraint:whole"), Some(true))
    );
    // Two runs show all that can happen, and five rules bite.
    assert_eq!(suite["scenarios"].as_array().unwrap().len(), 7);
}

#[test]
fn a_suite_notices_each_rule_that_is_dropped() {
    let sandbox = Sandbox::with(&[("till.bauml", TILL)]);
    suite_of(&sandbox, "till.bauml");
    for (rule, scenario) in [
        ("constraint covered: cash >= 0", "constraint:covered"),
        ("constraint insured: cash <= 100", "constraint:insured"),
        ("when self.cash = 0", "guard:Open.Close.Shut"),
        ("pre: n <> 0", "pre:Book.book\n"),
        ("pre: n <> 13", "pre:Book.book.2"),
    ] {
        sandbox.write("lax.bauml", TILL.replace(rule, ""));
        sandbox
            .run(&["replay", "lax.bauml", "suite.json"])
            .says(1, &[&format!("is refused by {scenario}"), "1 failed"]);
    }
}

#[test]
fn the_bicycle_suite_fails_on_the_mended_model_at_the_rental() {
    let sandbox = Sandbox::new();
    suite_of(&sandbox, "examples/bicing.bauml");
    let told =
        ["breaks query:blacklistedUserRents", "At step 2: the precondition of `confirmPickUp", "1 failed"];
    sandbox.run(&["replay", "examples/bicing-precondition.bauml", "suite.json"]).says(1, &told);
}

#[test]
fn the_witnesses_of_a_report_replay() {
    let sandbox = Sandbox::with(&[("till.bauml", TILL)]);
    sandbox.write(
        "report.json",
        sandbox.report(&["till.bauml", "examples/bicing.bauml", "--redundancy"]).to_string(),
    );
    sandbox.run(&["replay", "examples/bicing.bauml", "report.json"]).says(0, &["43 scenarios: all replay"]);
    sandbox.run(&["replay", "examples/loan.bauml", "report.json"]).says(2, &["which of its files"]);
}
