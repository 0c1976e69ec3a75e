//! Work that cannot be finished ends as `unknown`. Without its limit, each of these would run far longer than a test.

use std::sync::Arc;
use std::time::Duration;

use bauml::report::reasons;
use bauml::runtime::Limits;
use bauml::verify::{Verdict, verify};

use crate::support::{effort, model, options};

fn reason(text: &str, options: &Limits) -> String {
    let model = model(text);
    let checks: Vec<_> = model.checks.iter().filter(|check| check.id == "query:q").cloned().collect();
    match verify(&model, &checks, options, &|_| {}).swap_remove(0).verdict {
        Verdict::Unknown(unknown) => reasons::of_data(&unknown).reason,
        other => panic!("{other:?}"),
    }
}

fn briefly() -> Limits {
    Limits { timeout: Some(Duration::from_millis(200)), ..options().lifted() }
}

/// Each of the constraints unfolds into a trillion parts.
fn vast() -> String {
    let def = |n| format!("def d{} : Integer = if d{n} > {n} then d{n} + 1 else d{n} * 2 endif\n", n + 1);
    let constraints: String = (0..2_000).map(|n| format!("constraint c{n}: d25 > {n}\n")).collect();
    let defs: String = (0..25).map(def).collect();
    format!("class A {{ d0 : Integer\n{defs}{constraints} }} possible q: A.allInstances()->notEmpty()")
}

#[test]
fn the_timeout_ends_a_translation() {
    assert_eq!(reason(&vast(), &briefly()), "translating the model took more than 0.2 s");
    assert_eq!(reason(&vast(), &effort(200)), "translating the model took more than its effort");
}

#[test]
fn the_timeout_ends_the_evaluation_of_rules_on_the_empty_state() {
    let rule = |n| {
        format!(
            "constraint c{n}: Sequence{{1..9000}}->iterate(i; a : Integer = 0 |
                Sequence{{1..9000}}->iterate(j; b : Integer = a | b + 1)) > {n}\n"
        )
    };
    let text = format!(
        "class A {} possible q: A.allInstances()->notEmpty()",
        (0..2_000).map(rule).collect::<String>()
    );
    assert!(reason(&text, &briefly()).contains("0.2 s"));
}

#[test]
fn an_interruption_ends_a_translation() {
    assert_eq!(reason(&vast(), &Limits { cancel: Arc::new(true.into()), ..options() }), "interrupted");
}

#[test]
fn a_replay_that_is_cut_short_is_not_blamed_on_the_model() {
    let text = "class A { n : Integer
          constraint c: Sequence{1..2000}->iterate(i; a : Integer = 0 |
              Sequence{1..2000}->iterate(j; b : Integer = a | b + 1)) > n }
        possible q: A.allInstances()->size() = 1000";
    assert_eq!(reason(text, &briefly()), "no witness and no proof within 0.2 s");
    assert_eq!(reason(text, &effort(200)), "no witness and no proof within its effort");
}

#[cfg(target_os = "linux")]
#[test]
fn a_search_that_fills_the_memory_is_unknown() {
    let branches = 0..11;
    let attributes: String = branches.clone().map(|n| format!("a{n} : Integer\n")).collect();
    let task =
        |n| format!("task t{n}(a : A) {{ post: a.a{n} = a.a{}@pre * 2 + a.a{n}@pre }}\n", (n + 1) % 11);
    let tasks: String = branches.clone().map(task).collect();
    let flows: String = branches.map(|n| format!("f -> t{n}(a) -> j\n")).collect();
    let text = format!(
        "class A {{ {attributes} }} initially A.allInstances()->forAll(a | a.a0 = 0) {tasks}
        event E(a : A) {{ fork f  join j  start -> f\n{flows} j -> success }}
        never q(a : A): a.a0 = 77777"
    );
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("fills-the-memory.bauml");
    std::fs::write(&path, text).unwrap();
    let script = r#"ulimit -v 400000; exec "$0" check "$1" --only query:q --timeout 600 --jobs 1"#;
    let mut command = std::process::Command::new("sh");
    let output = command.args(["-c", script, env!("CARGO_BIN_EXE_bauml")]).arg(path).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.code() == Some(3) && text.contains("outgrew"), "{output:?}");
}

#[test]
fn engines_that_give_up_without_spending_do_not_go_on_for_ever() {
    let mut tuning = bauml::Tuning::default();
    tuning.set("formula-nodes=1").unwrap();
    let text = "class A { n : Integer } never q(a : A, b : A): a.n < b.n and b.n < a.n";
    assert!(tuning.during(|| reason(text, &options().lifted())).contains("outgrew its memory limit"));
}
