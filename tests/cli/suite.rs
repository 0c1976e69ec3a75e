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
    let scenarios = suite["scenarios"].as_array().unwrap();
    assert!(scenarios.len() <= 15, "{}", scenarios.len());
    let titles: Vec<_> = scenarios.iter().map(|scenario| scenario["name"].as_str().unwrap()).collect();
    assert!(titles.iter().any(|title| title.contains("is refused once the till is Shut")), "{titles:?}");
}

#[test]
fn a_suite_notices_each_rule_that_is_dropped() {
    let sandbox = Sandbox::with(&[("till.bauml", TILL)]);
    suite_of(&sandbox, "till.bauml");
    let rules = [
        "constraint covered: cash >= 0",
        "constraint insured: cash <= 100",
        "when self.cash = 0",
        "pre: n <> 0",
        "pre: n <> 13",
    ];
    for rule in rules {
        sandbox.write("lax.bauml", TILL.replace(rule, ""));
        sandbox.run(&["replay", "lax.bauml", "suite.json"]).says(1, &["should be refused"]);
    }
}

const LENDING: &str = "
clock today : Integer
class Reader {
  debt : Integer
  staff : Boolean
  constraint capped: debt <= 500
  def load : Integer = loans->select(l | l.oclIsTypeOf(Out)).volumes->sum()
}
artifact Loan {
  volumes : Integer
  due : Integer
  renewals : Integer = 0
  def late : Integer = today - due
  state Out
  state Back
  state Lost
  initial -> Out on Lend
  Out -> Out on Renew when renewals < 3 and late <= 0
  Out -> Back on Return
  Out -> Lost on WriteOff when late > 45
}
association Has { role reader : Reader [1]  role loans : Loan [*] }
event Lend(r : Reader, n : Integer) : Loan {
  pre: n > 0 and (r.staff or r.load + n <= 12)
  post: result.reader = r and result.volumes = n and result.due = today + 21
}
event Renew(l : Loan) { post: l.due = l.due@pre + 14 and l.renewals = l.renewals@pre + 1 }
event Return(l : Loan) { post: l.late > 0 implies l.reader.debt = l.reader.debt@pre + 2 * l.late }
event WriteOff(l : Loan)
";

#[test]
fn a_suite_catches_slips_in_states_boundaries_operands_and_joins() {
    let sandbox = Sandbox::with(&[("lending.bauml", LENDING)]);
    suite_of(&sandbox, "lending.bauml");
    for (right, wrong) in [
        ("Out -> Back on", "Out, Lost -> Back on"),
        ("Out -> Lost on", "Out, Back -> Lost on"),
        ("renewals < 3", "renewals < 4"),
        ("renewals < 3", "renewals < 2"),
        ("late <= 0", "late < 0"),
        ("late > 45", "late >= 45"),
        ("late > 45", "late > 46"),
        ("r.staff or", "false or"),
        ("r.load + n", "n"),
        ("<= 12", "< 12"),
        ("debt <= 500", "debt < 500"),
        ("l.oclIsTypeOf(Out)", "true"),
        ("= loans->", "= Loan.allInstances()->"),
        ("2 * l.late", "2 + l.late"),
        ("l.reader.debt@pre +", ""),
        ("result.volumes = n", "result.volumes = 1"),
        ("today + 21", "21"),
        ("l.due = l.due@pre + 14", "Loan.allInstances()->forAll(k | k.due = k.due@pre + 14)"),
    ] {
        assert_eq!(LENDING.matches(right).count(), 1, "{right}");
        sandbox.write("slip.bauml", LENDING.replace(right, wrong));
        let replayed = sandbox.run(&["replay", "slip.bauml", "suite.json"]);
        assert_eq!(replayed.code, 1, "`{wrong}` in place of `{right}`: {replayed:?}");
    }
}

#[test]
fn the_verifier_covers_the_goals_that_the_search_does_not() {
    let sandbox = Sandbox::with(&[("till.bauml", TILL)]);
    let coverage = |rounds| {
        let suite = sandbox.run(&["suite", "till.bauml", "--tune", rounds]).says(0, &[]).out;
        serde_json::from_str::<Json>(&suite).unwrap()["coverage"]["covered"].clone()
    };
    assert_eq!(coverage("suite-rounds=0"), coverage("suite-rounds=60"));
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
