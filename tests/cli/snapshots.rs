//! Whole diagnostics, reports and verdicts, pinned in `snapshots/`. `INSTA_UPDATE=always` rewrites them.

use std::fmt::Write;

use bauml::{Settings, Status};
use insta::assert_snapshot;

use crate::sandbox::{Sandbox, project};

/// It has a witness, proofs of each kind, a dead state with its consequences, and a vacuous query.
const LOCKER: &str = "\
artifact Locker {
  coins : Integer = 0
  constraint fewCoins: coins <= 2
  state Free
  state Taken
  state Jammed
  initial -> Free on Install
  Free -> Taken on Take
  Taken -> Free on Release
  Taken -> Jammed on Force
}
task install() : Free { post: result.oclIsNew() }
task take(l : Locker) { post: l.oclIsTypeOf(Taken)  post: l.coins = l.coins@pre + 1 }
task release(l : Locker) { post: l.oclIsTypeOf(Free) }
task force(l : Locker) { pre: l.coins > 5  post: l.oclIsTypeOf(Jammed) }
event Install() { start -> install() -> success }
event Take(l : Locker) { start -> take(l) -> success }
event Release(l : Locker) { start -> release(l) -> success }
event Force(l : Locker) { start -> force(l) -> success }
never freeWithCoins(l : Locker): l.oclIsTypeOf(Free) and l.coins > 0
always paid(l : Taken): l.coins > 0
never repaired(l : Locker): on Force(l) then on Release(l)
workflow Hire { decision d  join j  start -> d -> pay -> j -> stop  d -> sign -> j }
";

fn check(name: &str, text: &str, options: &[&str]) -> String {
    let ran = Sandbox::with(&[(name, text)]).run(&[&["check", name], options].concat());
    format!("{}{}exit code {}", ran.out, ran.err, ran.code)
}

#[test]
fn reports() {
    assert_snapshot!("text", check("locker.bauml", LOCKER, &["--show", "query:paid"]));
    let some = ["--only", "query:repaired", "--only", "applicable:Force.*", "--only", "completes:Hire"];
    for format in ["json", "junit", "sarif"] {
        let report = check("locker.bauml", LOCKER, &[&some[..], &["--format", format]].concat());
        assert_snapshot!(format, report.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
    }
}

#[test]
fn diagnostics() {
    let mistakes = [
        ("type.bauml", "class Lamp {\n  lit : Boolen\n}"),
        ("syntax.bauml", "class Lamp {\n  lit : Boolean\n\npossible on(l : Lamp): l.lit"),
        ("property.bauml", "class Lamp { watts : Integer }\nalways dim(l : Lamp): l.wats < 60"),
        ("operands.bauml", "class Lamp { watts : Integer }\nalways dim(l : Lamp): l.watts < 'sixty'"),
        (
            "effect.bauml",
            "class Lamp { watts : Integer }\ntask dim(l : Lamp) { post: l.watts = l.watts - 1 }",
        ),
        ("event.bauml", "artifact Lamp { state Off  initial -> Off on Buy }"),
        ("import.bauml", "import \"secrets.txt\""),
        ("unclosed.bpmn", "<definitions>\n  <process id=\"P\">\n</definitions>"),
        ("place.lola", "PLACE a;\nMARKING a: 1;\nTRANSITION t CONSUME a: 1; PRODUCE b: 1;"),
        ("class.use", "model M\nclass A < B\nend"),
    ];
    let sandbox = Sandbox::with(&mistakes);
    sandbox.write("secrets.txt", "");
    let names = mistakes.map(|(name, _)| name);
    assert_snapshot!(sandbox.run(&[&["check"], &names[..]].concat()).says(2, &[]).out);
}

/// The checks that do not pass, each with the length of its witness, and how many do.
#[test]
fn verdicts_of_the_examples() {
    let mut text = String::new();
    let mut paths: Vec<_> =
        project("examples").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    // The payment design takes minutes, and has a test of its own. The service is a program, and no model.
    let is_wanted =
        |name: &str| !["README.md", "bank-service"].contains(&name) && !name.starts_with("payments");
    paths.retain(|path| is_wanted(&path.file_name().unwrap().to_string_lossy()));
    paths.sort();
    // The checks of finishing take minutes here, and have tests of their own.
    let mut settings = Settings::default();
    settings.selection.skip = ["finishes:*", "decides:*", "agrees:*"].map(String::from).into();
    for file in bauml::check(&paths, &settings).files {
        let (passed, others): (Vec<_>, Vec<_>) =
            file.entries().partition(|entry| entry.status() == Status::Pass);
        assert!(file.errors.is_empty(), "{:?}", file.errors);
        let name = std::path::Path::new(&file.path).file_name().unwrap().display();
        writeln!(text, "{name}: {} passed", passed.len()).unwrap();
        for entry in others {
            let events = entry.witness().map(|run| format!(" in {}", run.events.len())).unwrap_or_default();
            writeln!(text, "  {} {}{events}", entry.status().word(), entry.id()).unwrap();
        }
    }
    assert_snapshot!(text);
}

#[test]
fn the_payment_design_has_a_flaw_that_its_twin_mends() {
    let ask = |model| Sandbox::new().run(&["check", model, "--only", "query:paidTwice"]);
    ask("examples/payments.bauml").says(1, &["PayOutOfBand", "Settle"]);
    ask("examples/payments-fixed.bauml").says(0, &["this never happens"]);
}
