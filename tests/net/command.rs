//! The workflow options and commands, through the binary.

use serde_json::{Value, json};

const CLAIM: &str = "examples/workflows/claim.bauml";
const DAMAGE: &str = "examples/workflows/damage.bauml";

/// The exit code, the output and the error output.
fn run(arguments: &[&str]) -> (i32, String, String) {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_bauml"));
    let output = command.current_dir(env!("CARGO_MANIFEST_DIR")).args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn a_failed_check_has_its_engine_and_its_trace() {
    let (code, out, _) = run(&["check", CLAIM, "--only", "safe:*", "--engine", "sat", "--format", "json"]);
    let check = &serde_json::from_str::<Value>(&out).unwrap()["files"][0]["checks"][0];
    assert_eq!((code, &check["engine"]), (1, &json!("sat")));
    assert_eq!(
        check["trace"][0],
        json!({ "id": "split", "name": "split", "file": CLAIM, "line": 4, "column": 8 })
    );
}

#[test]
fn a_query_can_come_from_the_command_line() {
    let ask = |formula| {
        run(&["check", DAMAGE, "--only", "query:q", "--query", &format!("ltl q in Damage: {formula}")]).0
    };
    assert_eq!([ask("F fired(sendLetter)"), ask("F fired(accept)"), ask("F fired(acept)")], [0, 1, 2]);
}

#[test]
fn faults_lists_the_region_with_each_path() {
    let (code, out, _) = run(&["faults", DAMAGE, "--inject", "premium", "--format", "json"]);
    let region: Value = serde_json::from_str(&out).unwrap();
    let each = |list: &Value, field| {
        list.as_array().unwrap().iter().map(|entry| entry[field].clone()).collect::<Value>()
    };
    assert_eq!(
        (code, each(&region["variables"], "name")),
        (0, json!(["premiumOutput", "verdict", "letter"]))
    );
    assert_eq!(each(&region["actions"], "name"), json!(["premium", "accept", "sendLetter"]));
    assert_eq!(each(&region["actions"][1]["path"], "by"), json!(["injection", "data", "data"]));

    let (_, out, _) = run(&["faults", DAMAGE, "--inject", "policyOutput"]);
    assert!(out.contains("policyOutput (injected) -> covered => reject\n"), "{out}");
    let (code, _, error) = run(&["faults", DAMAGE, "--inject", "polcy"]);
    assert!(code == 2 && error.contains("did you mean `policy`?"), "{error}");
}

#[test]
fn compile_takes_the_workflow_or_event_that_is_named() {
    let (code, out, _) =
        run(&["compile", "examples/bicing.bauml", "--to", "pnml", "--workflow", "PickUpBicycle"]);
    assert!(code == 0 && out.contains("<name><text>PickUpBicycle</text></name>"), "{out}");
    let (code, _, error) = run(&["compile", CLAIM, "--to", "lola", "--workflow", "Clam"]);
    assert!(code == 2 && error.contains("the file has `Claim`"), "{error}");
}
