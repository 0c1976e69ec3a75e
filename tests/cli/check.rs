//! Which files and checks `bauml check` takes, and what it does with bad ones.

use std::process::Stdio;

use serde_json::Value as Json;

use crate::sandbox::{BINARY, Ran, Sandbox};

const LAMP: &str = "class Lamp { lit : Boolean }\npossible lit(l : Lamp): l.lit\n";

fn strings<'a>(list: &'a Json, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

#[test]
fn an_error_is_shown_at_its_line_and_other_files_are_still_checked() {
    let sandbox = Sandbox::with(&[("bad.bauml", "class Lamp {\n  lit : Boolen\n}"), ("good.bauml", LAMP)]);
    sandbox.run(&["check", "bad.bauml", "good.bauml"]).says(2, &["bad.bauml:2:9", "lit : Boolen", "Boolean"]);
    let report = sandbox.report(&["bad.bauml", "missing.bauml", "good.bauml"]);
    let [bad, missing, good] = &report["files"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!((&bad["errors"][0]["line"], &bad["errors"][0]["column"]), (&2.into(), &9.into()));
    assert!(strings(&missing["errors"], "message")[0].contains("missing.bauml"));
    assert_eq!(strings(&good["checks"], "id"), ["consistent", "live:Lamp", "query:lit"]);
}

#[test]
fn nothing_to_check_is_never_a_pass() {
    let sandbox = Sandbox::with(&[("empty.bauml", "-- later"), ("lamp.bauml", LAMP), ("notes/todo.txt", "")]);
    sandbox.run(&["check", "empty.bauml"]).says(2, &["nothing to check"]);
    sandbox.run(&["check", "notes"]).says(2, &["no model under notes"]);
    sandbox.run(&["check", "lamp.bauml", "--only", "live:Lam?*"]).says(2, &["no check is left"]);
    sandbox.run(&["check", "lamp.bauml", "--skip", "*"]).says(2, &["no check is left"]);
}

#[test]
fn options_select_and_add_checks() {
    let sandbox = Sandbox::with(&[("lamp.bauml", LAMP)]);
    let options = [
        "lamp.bauml",
        "--query",
        "Lamp.allInstances()->size() = 2",
        "--only",
        "q*",
        "--only",
        "cons*",
        "--skip",
        "*:lit",
    ];
    assert_eq!(strings(&sandbox.report(&options)["files"][0]["checks"], "id"), ["consistent", "query:q1"]);
    sandbox
        .run(&["check", "lamp.bauml", "--query", "Lump.allInstances()->isEmpty()"])
        .says(2, &["--query:1:1", "Lamp"]);
}

#[test]
fn a_folder_means_its_models_and_shards_divide_them() {
    let sandbox = Sandbox::with(&[
        ("all/b.bauml", LAMP),
        ("all/a/main.bauml", "import \"part.bauml\" class Lamp"),
        ("all/a/part.bauml", "possible some: Lamp.allInstances()->notEmpty()"),
        ("all/.hidden/c.bauml", "broken"),
        ("all/pom.xml", "<project/>"),
        ("all/z.bauml", LAMP),
    ]);
    let paths = |options: &[&str]| strings(&sandbox.report(options)["files"], "path").join(" ");
    assert_eq!(paths(&["all"]), "all/a/main.bauml all/b.bauml all/z.bauml");
    assert_eq!(paths(&["all", "--shard", "1/2"]), "all/a/main.bauml all/b.bauml");
    assert_eq!(paths(&["all", "--shard", "2/2"]), "all/z.bauml");
    sandbox.run(&["check", "all", "--shard", "9/9"]).says(0, &["0 files"]);
    sandbox.run(&["check", "all", "--shard", "0/2"]).says(2, &["I from 1 to N"]);
}

#[test]
fn a_file_as_windows_saves_it_gives_the_same_report() {
    let sandbox = Sandbox::with(&[("my lamp.bauml", LAMP)]);
    let clean = sandbox.run(&["check", "my lamp.bauml", "--show", "*"]);
    sandbox.write("my lamp.bauml", format!("\u{feff}{}", LAMP.replace('\n', "\r\n")));
    assert_eq!(sandbox.run(&["check", "my lamp.bauml", "--show", "*"]), clean);
}

#[test]
fn a_pipe_gets_no_escape_codes_even_from_the_model() {
    let sandbox = Sandbox::with(&[("odd.bauml", "class \"a\u{1b}[2Jb\" { x : Nope }")]);
    assert!(!sandbox.run(&["check", "odd.bauml"]).says(2, &["Nope"]).out.contains('\u{1b}'));
    let coloured = |variables: &[(&str, &str)]| {
        Ran::from(
            sandbox.command(BINARY).args(["check", "odd.bauml"]).envs(variables.to_vec()).output().unwrap(),
        )
        .out
    };
    let forced = coloured(&[("CLICOLOR_FORCE", "1")]);
    assert!(forced.contains("\u{1b}[") && !forced.contains("\u{1b}[2J"));
    assert!(!coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]).contains('\u{1b}'));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (sandbox, (reader, writer)) = (Sandbox::new(), std::io::pipe().unwrap());
    drop(reader);
    let mut command = sandbox.command(BINARY);
    let ran = Ran::from(
        command
            .args(["compile", "examples/bicing.bauml", "--to", "svg"])
            .stdout(Stdio::from(writer))
            .output()
            .unwrap(),
    );
    assert_eq!((ran.code, ran.err.as_str()), (0, ""));
}

#[test]
fn the_page_never_replaces_a_model() {
    let sandbox = Sandbox::with(&[("a.bauml", LAMP), ("b.bauml", LAMP)]);
    sandbox.run(&["check", "--html", "a.bauml", "b.bauml"]).says(2, &["overwrite a.bauml"]);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("a.bauml", sandbox.0.join("symbolic.html")).unwrap();
        sandbox.run(&["check", "b.bauml", "--html", "symbolic.html"]).says(2, &["overwrite", "a.bauml"]);
        std::fs::hard_link(sandbox.0.join("a.bauml"), sandbox.0.join("hard.html")).unwrap();
        sandbox.run(&["check", "a.bauml", "--html", "hard.html"]).says(2, &["overwrite"]);
    }
    assert_eq!(sandbox.read("a.bauml"), LAMP);
}

#[test]
fn an_exact_id_that_matches_nothing_is_an_error_even_beside_one_that_matches() {
    let sandbox = Sandbox::with(&[("lamp.bauml", LAMP), ("flow.bauml", "workflow W { start -> a -> stop }")]);
    for command in [&["check"][..], &["suite"], &["compile", "--to", "datalog"]] {
        for slip in ["query:lot", "lit"] {
            let selection = ["lamp.bauml", "--only", "live:Lamp", "--only", slip];
            sandbox.run(&[command, &selection].concat()).says(2, &[slip, "did you mean `query:lit`?"]);
        }
    }
    // The check may be in another file, or in another shard's.
    let both = ["check", "lamp.bauml", "flow.bauml", "--only", "live:Lamp", "--only", "runs:W.a"];
    sandbox.run(&both).says(0, &["2 passed"]);
    sandbox.run(&[&both[..], &["--shard", "1/2"]].concat()).says(0, &["1 passed"]);
    sandbox.run(&[&both[..], &["--shard", "1/2", "--only", "runs:W.b"]].concat()).says(2, &["runs:W.b"]);
}

#[test]
fn warnings_can_be_denied() {
    let vacuous = "class Lamp { constraint none: false }  never q(l : Lamp): true";
    let sandbox = Sandbox::with(&[("vacuous.bauml", vacuous), ("lamp.bauml", LAMP)]);
    let query = ["check", "vacuous.bauml", "--only", "query:q"];
    sandbox.run(&query).says(0, &["Warning: "]);
    sandbox.run(&[&query[..], &["--deny-warnings"]].concat()).says(1, &["fails the run for 1 warning"]);
    sandbox.run(&["check", "lamp.bauml", "--deny-warnings"]).says(0, &[]);
}

#[test]
fn help_has_examples_and_completions_know_the_options() {
    let sandbox = Sandbox::new();
    for command in ["check", "compile", "suite", "replay", "test", "eval"] {
        sandbox.run(&[command, "--help"]).says(0, &["Examples:", &format!("  bauml {command} ")]);
    }
    sandbox.run(&["completions", "bash"]).says(0, &["--redundancy", "gherkin"]);
    sandbox.run(&["check", "examples/bicing.bauml", "--timeout", "0"]).says(2, &["seconds above 0"]);
}

#[test]
#[cfg(target_os = "linux")]
fn threads_start_under_a_cap_on_memory() {
    let sandbox = Sandbox::with(&[("flow.bauml", "workflow W { start -> a -> stop }")]);
    let script = "ulimit -v 1000000; exec \"$0\" check flow.bauml --jobs 4 --html page.html";
    Ran::from(sandbox.command("sh").args(["-c", script, BINARY]).output().unwrap()).says(0, &["4 passed"]);
}

#[test]
fn a_dead_action_is_listed_under_the_deadlock_that_it_shares_a_cause_with() {
    let flow = "workflow W { decision d start -> d -> a -> both -> stop d -> b -> both }";
    let ran = Sandbox::with(&[("flow.bauml", flow)]).run(&["check", "flow.bauml"]);
    let ran = ran.says(1, &["FAIL completes:W", "These fail with it:\n    runs:W.both", "Tokens: "]);
    assert_eq!(ran.out.matches("FAIL").count(), 1);
}

#[test]
fn an_ocl_file_among_the_inputs_binds_its_diagram() {
    let (diagram, rule) = ("model M class Pet end", "context Pet inv none: false");
    let sandbox = Sandbox::with(&[
        ("imports/pets.use", diagram),
        ("imports/rules/all.ocl", &format!("import '../pets.use' {rule}")),
        ("namesake/other.use", "model N class Toy end"),
        ("namesake/pets.use", diagram),
        ("namesake/pets.use.ocl", rule),
        ("alone/pets.use", diagram),
        ("alone/rules.ocl", rule),
        ("unclear/a.use", diagram),
        ("unclear/b.use", diagram),
        ("unclear/rules.ocl", rule),
        ("chosen/m.bauml", "import \"pets.use\" import \"strict.ocl\" expect unreachable \"live:Pet\""),
        ("chosen/pets.use", diagram),
        ("chosen/strict.ocl", rule),
    ]);
    for inputs in [
        "imports",
        "imports/rules",
        "namesake",
        "namesake/pets.use.ocl",
        "alone",
        "unclear/rules.ocl unclear/b.use",
    ] {
        let arguments: Vec<_> = ["check"].into_iter().chain(inputs.split(' ')).collect();
        sandbox.run(&arguments).says(1, &["FAIL live:Pet"]);
    }
    assert_eq!(strings(&sandbox.report(&["imports"])["files"], "path"), ["imports/pets.use"]);
    sandbox.run(&["check", "unclear"]).says(2, &["there is no class `Pet`"]);
    sandbox.run(&["check", "chosen"]).says(0, &["2 files"]);
}
