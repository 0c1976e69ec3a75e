//! What `bauml check` says of models whose verdicts are known.

use serde_json::json;

use crate::sandbox::Sandbox;

const STUCK: &str = "
artifact Job {
  size : Integer
  constraint small: size < 5
  state New
  state Done
  initial -> New on Add
  New -> Done on Finish
}
task add() : New { post: result.oclIsNew() }
task finish(j : Job) { pre: j.size > 9  post: j.oclIsTypeOf(Done) }
event Add() { start -> add() -> success }
event Finish(j : Job) { start -> finish(j) -> success }
";

#[test]
fn a_witness_in_json_has_the_documented_shape() {
    let report = Sandbox::new().report(&["examples/bicing.bauml", "--only", "query:blacklistedUserRents"]);
    let check = &report["files"][0]["checks"][0];
    assert_eq!((&check["status"], &check["verdict"]), (&json!("fail"), &json!("reachable")));
    let rental = &check["witness"]["events"][1];
    assert_eq!(rental["args"], json!({ "b": "bicycle1", "u": "user1" }));
    assert_eq!(rental["tag"], "success");
    assert_eq!(
        rental["tasks"][0],
        json!({ "node": "requestBicycle", "args": { "b": "bicycle1" }, "result": "anchorPoint1" })
    );
    let link = json!({ "association": "BicycleRental", "ends": { "inUse": "bicycle1", "user": "user1" }, "object": "bicycleRental1" });
    assert_eq!(rental["state"]["links"], json!([link]));
}

#[test]
fn one_cause_is_one_finding_with_its_reasons_underlined() {
    let sandbox = Sandbox::with(&[("jobs.bauml", STUCK)]);
    let ran = sandbox
        .run(&["check", "jobs.bauml"])
        .says(1, &["size < 5", "j.size > 9", "These fail with it", "5 failed"]);
    assert_eq!(ran.out.matches("FAIL").count(), 1, "{}", ran.out);
}

#[test]
fn expect_turns_a_check_round() {
    let dead =
        ["live:Done", "applicable:Finish.finish", "executable:Finish.finish", "transition:New.Finish.Done"];
    let expected = STUCK.to_owned()
        + &dead.map(|id| format!("expect unreachable \"{id}\"\n")).concat()
        + "expect reachable \"finishes:New\"";
    let sandbox =
        Sandbox::with(&[("dead.bauml", &expected), ("live.bauml", &expected.replace("> 9", "> 3"))]);
    sandbox.run(&["check", "dead.bauml"]).says(0, &["passed"]);
    sandbox.run(&["check", "live.bauml"]).says(1, &["FAIL live:Done", "expected to be unreachable"]);
}

#[test]
fn an_open_question_is_unknown_and_says_what_to_do() {
    let cubes = "never cubes(a : Integer, b : Integer, c : Integer): a > 0 and b > 0 and a * a * a + b * b * b = c * c * c";
    let sandbox = Sandbox::with(&[("fermat.bauml", cubes)]);
    sandbox
        .run(&["check", "fermat.bauml", "--timeout", "0.3"])
        .says(3, &["UNKNOWN query:cubes", "Why: ", "Next: "]);
}

#[test]
fn output_is_the_same_in_every_run_and_on_any_number_of_threads() {
    let sandbox = Sandbox::with(&[
        ("jobs.bauml", STUCK),
        (
            "flow.bauml",
            "workflow W { decision d fork f join j start -> d -> f -> a -> j -> stop f -> b -> j d -> c -> j }",
        ),
    ]);
    let run = |jobs: usize| {
        let files =
            ["examples/bicing.bauml", "examples/bicing-precondition.bauml", "jobs.bauml", "flow.bauml"];
        let options = ["--jobs", &jobs.to_string()];
        let check = sandbox
            .run(&[&["check", "--format", "json", "--html", "page.html"][..], &files, &options].concat());
        let suite = sandbox.run(&[&["suite", files[0]][..], &options].concat());
        [check.says(1, &[]).out, sandbox.read("page.html"), suite.says(0, &[]).out]
    };
    let first = run(1);
    for jobs in [2, 8] {
        assert!(run(jobs) == first, "the output differs on {jobs} threads");
    }
}
