//! Verdicts in the background: those of the command line, and never those of an older text.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use crate::editor::{BINARY, Editor};

const LAMP: &str = "class Lämpchen { watt : Integer  constraint hell: watt > 0 }
always schwach(l : Lämpchen): l.watt < 60
never dunkel(l : Lämpchen): l.watt = 0
  and true
workflow Tag { decision d  join j  start -> d  d -> a -> j  d -> b -> j  j -> stop }";

fn hover(editor: &mut Editor, name: &str, pattern: &str) -> String {
    let hover = editor.ask("textDocument/hover", editor.at(name, pattern, json!({})));
    hover["contents"]["value"].as_str().unwrap_or_default().into()
}

fn has_verdict(name: &str, start: &str) -> impl Fn(&Editor) -> bool {
    move |editor| editor.problems(name).iter().any(|problem| problem.starts_with(start))
}

fn progress(editor: &Editor, kind: &str) -> usize {
    editor.heard.iter().filter(|message| message["params"]["value"]["kind"] == kind).count()
}

#[test]
fn each_verdict_of_the_command_line_stands_at_its_line() {
    // An editor without inlay hints gets the passes as diagnostics too.
    let mut editor = Editor::with(&[("m.bauml", LAMP)], json!({}));
    let output = Command::new(BINARY)
        .args(["check", "--format", "json"])
        .arg(editor.folder.join("m.bauml"))
        .output()
        .unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let line = |check: &Value| {
        let (status, id) = (check["status"].as_str().unwrap().to_uppercase(), check["id"].as_str().unwrap());
        format!("{} {status} {id}", check["line"].as_u64().unwrap() - 1)
    };
    let expected: BTreeSet<_> = report["files"][0]["checks"].as_array().unwrap().iter().map(line).collect();
    assert!(expected.contains("1 FAIL query:schwach") && expected.contains("2 PASS query:dunkel"));

    editor.open("m.bauml", LAMP);
    editor.wait_until(|editor| editor.marks["m.bauml"].len() >= expected.len());
    let line = |mark: &Value| {
        format!(
            "{} {}",
            mark["range"]["start"]["line"],
            mark["message"].as_str().unwrap().split(": ").next().unwrap()
        )
    };
    assert_eq!(BTreeSet::from_iter(editor.marks["m.bauml"].iter().map(line)), expected);
    assert!(!hover(&mut editor, "m.bauml", "sch‸wach").contains("```"));
}

#[test]
fn hover_shows_the_run_or_the_proof() {
    let mut editor = Editor::on(LAMP);
    editor.wait_until(has_verdict("m.bauml", "[schwach] FAIL query:schwach"));
    let run = hover(&mut editor, "m.bauml", "sch‸wach");
    assert!(
        run.contains("```text\nFAIL query:schwach")
            && run.contains("─ m.bauml:2:")
            && run.contains("l.watt is 60"),
        "{run}"
    );
    let proof = hover(&mut editor, "m.bauml", "‸never dunkel");
    assert!(proof.contains("PASS query:dunkel") && proof.contains("hell"), "{proof}");
    assert!(hover(&mut editor, "m.bauml", "l.‸watt = 0").starts_with("```bauml\nwatt : Integer\n```"));

    assert!(hover(&mut editor, "m.bauml", "‸and true").contains("PASS query:dunkel"));

    let mut params = editor.document("m.bauml");
    params["range"] =
        json!({ "start": { "line": 1, "character": 0 }, "end": { "line": 2, "character": 99 } });
    let hints = editor.ask("textDocument/inlayHint", params);
    let show = |hint: &Value| {
        let place = json!({ "uri": editor.uri("m.bauml"), "range": { "start": hint["position"], "end": hint["position"] } });
        format!("{} {}", editor.show(&place), hint["label"].as_str().unwrap())
    };
    assert_eq!(
        Vec::from_iter(hints.as_array().unwrap().iter().map(show)),
        [
            "always schwach(l : Lämpchen): l.watt < 60«» 1 failed",
            "never dunkel(l : Lämpchen): l.watt = 0«» 1 passed"
        ]
    );
}

#[test]
fn an_edit_of_any_file_takes_the_old_verdicts_away_at_once() {
    let class = |most| format!("class Lämpchen {{ watt : Integer  constraint c: watt < {most} }}");
    let mut editor = Editor::new(&[("ä.bauml", &class(10))]);
    editor.open("m.bauml", "import \"ä.bauml\"\nalways schwach(l : Lämpchen): l.watt < 60");
    editor.wait_until(|editor| progress(editor, "end") == 1);
    assert!(hover(&mut editor, "m.bauml", "sch‸wach").contains("PASS"));

    editor.save("ä.bauml", &class(1000));
    assert!(!hover(&mut editor, "m.bauml", "sch‸wach").contains("PASS"));
    editor.wait_until(has_verdict("m.bauml", "[schwach] FAIL"));

    editor.open("ä.bauml", &class(20));
    assert_eq!(editor.problems("m.bauml"), [""; 0]);
    assert!(!hover(&mut editor, "m.bauml", "sch‸wach").contains("FAIL"));

    editor.change("ä.bauml", &class(99));
    editor.wait_until(has_verdict("m.bauml", "[schwach] FAIL"));
    editor.change("ä.bauml", "class Lämpchen { watt : Integer  ; }");
    assert_eq!(editor.problems("m.bauml"), ["[\"ä.bauml\"] what is imported here has 1 error"]);
}

#[test]
fn the_next_edit_cancels_a_long_check_and_none_of_its_verdicts_arrive() {
    let hard: String = (0..200)
        .map(|n| {
            format!(
                "possible hart{n}(x : Integer, y : Integer, z : Integer): x*x*x + y*y*y + z*z*z = {}\n",
                9 * n + 4
            )
        })
        .collect();
    let mut editor = Editor::on(&hard);
    editor.wait_until(|editor| progress(editor, "begin") == 1);
    editor.change("m.bauml", LAMP);
    editor.heard.clear();
    editor.wait_until(has_verdict("m.bauml", "[schwach] FAIL"));
    assert!(!json!(editor.heard).to_string().contains("hart"));
}

#[test]
fn a_verdict_in_an_imported_file_names_its_model() {
    let mut editor = Editor::new(&[("ä.bauml", "class Lämpchen { watt : Integer }")]);
    editor.open("m.bauml", "import \"ä.bauml\"  constraint keine: Lämpchen.allInstances()->isEmpty()");
    editor.wait_until(has_verdict("ä.bauml", "[Lämpchen] FAIL live:Lämpchen (in m.bauml)"));
    let related = &editor.marks["ä.bauml"][0]["relatedInformation"][0]["location"];
    assert!(editor.show(related).contains("«keine"));
}

#[test]
fn an_unknown_waits_for_the_full_effort_and_a_pass_in_vain_is_a_warning() {
    let mut editor = Editor::on(
        "always doppelt(s : String): s.concat(s).size() = 2 * s.size()
        always leer(n : Integer): n > n implies n = 1",
    );
    editor.wait_until(has_verdict("m.bauml", "[leer] PASS query:leer"));
    assert_eq!(editor.problems("m.bauml").len(), 1);
    editor.wait_until(has_verdict("m.bauml", "[doppelt] UNKNOWN query:doppelt"));
    assert!(editor.marks["m.bauml"].iter().all(|mark| mark["severity"] == 2));
    assert!(hover(&mut editor, "m.bauml", "‸doppelt").contains("only approximates `concat`"));
}
