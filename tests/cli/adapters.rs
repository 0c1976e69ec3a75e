//! `bauml test` with adapters that misbehave.
#![cfg(target_os = "linux")]

use crate::sandbox::{Ran, Sandbox};

const MODEL: &str = "
class Lamp { lit : Boolean  watts : Real }
event Light(l : Lamp) { pre: not l.lit  post: l.lit }
";
const SCENARIO: &str = r#"{
  "initial": { "objects": [{ "id": "lamp1", "classes": ["Lamp"], "attributes": { "lit": false, "watts": "1/3" } }] },
  "events": [{ "event": "Light", "args": { "l": "lamp1" } }]
}"#;

fn sandbox() -> Sandbox {
    Sandbox::with(&[("lamp.bauml", MODEL), ("one.json", SCENARIO)])
}

/// The adapter answers the reset, reads the event, and then runs the script.
fn run(sandbox: &Sandbox, options: &[&str], script: &str) -> Ran {
    let script = format!("read -r line; echo '{{}}'; read -r line; {script}");
    sandbox.run(
        &[&["test", "lamp.bauml", "--scenarios", "one.json"], options, &["--", "sh", "-c", &script]].concat(),
    )
}

fn answering(answer: &str) -> Ran {
    run(&sandbox(), &[], &format!("printf '%s\\r\\n' '{answer}'"))
}

#[test]
fn a_database_may_show_a_truth_as_a_number_and_round_a_real() {
    answering(r#"{"outcome": "committed", "state": {"Lamp": [{"lit": 1, "watts": 0.3333333333333333}]}}"#)
        .says(0, &["1 passed"]);
}

#[test]
fn what_is_not_understood_is_an_error() {
    for (answer, complaint) in [
        ("Listening on port 80", "it is not a JSON object"),
        (r#"{"outcome": "ok"}"#, "expected `committed` or `refused`"),
        (r#"{"outcome": "committed", "states": {}}"#, "unknown field `states`"),
        (r#"{"outcome": "committed", "state": {"Lamps": []}}"#, "did you mean `Lamp`?"),
        (r#"{"outcome": "committed", "state": {"Lamp": [{"watt": 1}]}}"#, "did you mean `watts`?"),
        (r#"{"outcome": "committed", "choices": {"colour": 1}}"#, "Light leaves no choice `colour`"),
    ] {
        answering(answer).says(2, &[complaint, answer, r#"request: {"event":"Light""#]);
    }
    run(&sandbox(), &[], r"printf '\377\n'").says(2, &["not UTF-8"]);
    run(&sandbox(), &[], r"tr '\0' x < /dev/zero").says(2, &["longer than 16 MiB"]);
    sandbox().run(&["test", "lamp.bauml", "--", "./no-such-adapter"]).says(2, &["cannot start the adapter"]);
}

#[test]
fn an_adapter_that_crashes_or_hangs_leaves_no_process_behind() {
    for (end, complaint) in
        [("exit 7", "ended without an answer (exit status: 7)"), ("wait", "no answer in 1 s")]
    {
        let sandbox = sandbox();
        let script = format!("trap '' TERM; sleep 600 & echo $! > pid; {end}");
        run(&sandbox, &["--answer-timeout", "1", "--format", "junit"], &script)
            .says(2, &[complaint, "errors=\"1\""]);
        // The helper shares the error output, so the run above has waited for its end. It may not be reaped yet.
        let status = std::fs::read_to_string(format!("/proc/{}/cmdline", sandbox.read("pid").trim()));
        assert_eq!(status.unwrap_or_default(), "");
    }
}

#[test]
fn a_failure_is_saved_as_the_model_has_it_but_never_over_an_input() {
    let sandbox = sandbox();
    let forgetful = r#"while :; do echo '{"outcome": "committed", "state": {"Lamp": [{"_id": "lamp1", "lit": false}]}}';
        read -r line || exit; while case $line in *reset*) ;; *) false;; esac; do echo '{}'; read -r line || exit; done; done"#;
    run(&sandbox, &[], forgetful).says(1, &["1. Light(l = lamp1)", "lamp1.lit: expected true, got false"]);
    sandbox.run(&["replay", "lamp.bauml", "lamp.failures.json"]).says(0, &["1 scenario: all replay"]);
    run(&sandbox, &["--save", "one.json"], forgetful).says(1, &[]);
    run(&sandbox, &["--save", "./lamp.bauml"], forgetful).says(2, &["would overwrite the model"]);
    assert_eq!([sandbox.read("one.json"), sandbox.read("lamp.bauml")], [SCENARIO, MODEL]);
}
