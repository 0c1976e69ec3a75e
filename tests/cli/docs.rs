//! Runs the commands in the docs, and compares what they print.
//!
//! A block that opens with `` ```LANGUAGE file=NAME `` is appended to that file, and one with `replace=NAME`
//! is a diff to apply to it. In a `console` block, `$` starts a command for `sh`, and a line `...` stands for
//! any lines. `BLESS=1` rewrites the output of the commands that have no `...`.

use std::path::Path;

use bauml::{Technique, Threshold};

use crate::sandbox::{BINARY, Ran, Sandbox, project};

#[test]
fn readme() {
    page("README.md");
}

#[test]
fn tutorial() {
    page("docs/tutorial.md");
}

#[test]
fn finishing() {
    page("docs/finishing.md");
}

#[test]
fn command_line() {
    page("docs/cli.md");
}

#[test]
fn scenarios() {
    page("docs/scenarios.md");
}

#[test]
#[ignore = "it needs Python; .ci/checks/service.sh runs it"]
fn testing_a_system() {
    page("docs/testing.md");
}

#[test]
fn continuous_integration() {
    page("docs/ci.md");
}

#[test]
fn tuning() {
    let row = |setting: bauml::Setting, more: String| {
        format!("| `{}` |{more} {} |\n", setting.name, setting.meaning)
    };
    let switches = Technique::ALL.iter().map(|technique| row(technique.setting(), String::new()));
    let thresholds =
        Threshold::ALL.iter().map(|limit| row(limit.setting(), format!(" {} |", limit.default())));
    let tables = format!(
        "## Switches\n\n| Name | When it is on |\n| --- | --- |\n{}\n\
         ## Thresholds\n\n| Name | Default | Meaning |\n| --- | --- | --- |\n{}",
        switches.collect::<String>(),
        thresholds.collect::<String>()
    );
    let text = std::fs::read_to_string(project("docs/tuning.md")).unwrap();
    let (prose, listed) = text.split_at(text.find("## Switches").unwrap());
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(project("docs/tuning.md"), format!("{prose}{tables}")).unwrap();
    } else {
        assert!(listed == tables, "docs/tuning.md differs from the table. BLESS=1 updates it.");
    }
    page("docs/tuning.md");
}

fn page(path: &str) {
    let (text, sandbox) = (std::fs::read_to_string(project(path)).unwrap(), Sandbox::new());
    let mut parts: Vec<_> = text.split("```").map(String::from).collect();
    let mut commands = 0;
    for block in parts.iter_mut().skip(1).step_by(2) {
        let (info, body) = block.split_once('\n').unwrap();
        if let Some((_, name)) = info.split_once(" file=") {
            sandbox.write(name, std::fs::read_to_string(sandbox.0.join(name)).unwrap_or_default() + body);
        } else if let Some((_, name)) = info.split_once(" replace=") {
            let side = |other| {
                body.lines()
                    .filter(|line| !line.starts_with(other))
                    .map(|line| format!("{}\n", &line[1..]))
                    .collect::<String>()
            };
            assert!(sandbox.read(name).contains(&side('+')), "{name} has no\n{}", side('+'));
            sandbox.write(name, sandbox.read(name).replace(&side('+'), &side('-')));
        } else if info == "console" {
            let sessions = format!("\n{}", body.trim_end());
            let sessions: Vec<_> =
                sessions.split("\n$ ").skip(1).map(|session| run(&sandbox, session)).collect();
            commands += sessions.len();
            *block = format!("console\n{}", sessions.concat());
        }
    }
    assert!(commands > 0, "{path} has no commands");
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(project(path), parts.join("```")).unwrap();
    }
}

/// Gives the command with its output, as the docs should have it.
fn run(sandbox: &Sandbox, session: &str) -> String {
    let (command, expected) = session.split_once('\n').unwrap_or((session, ""));
    let path =
        format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut shell = sandbox.command("sh");
    let ran =
        Ran::from(shell.args(["-c", &format!("exec 2>&1; {command}")]).env("PATH", path).output().unwrap());
    let (actual, expected): (Vec<_>, Vec<_>) =
        (ran.out.lines().map(str::trim_end).collect(), expected.lines().collect());
    let is_blessed = std::env::var_os("BLESS").is_some() && !expected.contains(&"...");
    assert!(
        is_blessed || fits(&expected, &actual),
        "$ {command}\nprints:\n{}\nBLESS=1 updates the docs.",
        ran.out
    );
    let lines = if is_blessed { actual } else { expected };
    format!("$ {command}\n{}", lines.iter().map(|line| format!("{line}\n")).collect::<String>())
}

fn fits(expected: &[&str], actual: &[&str]) -> bool {
    match expected {
        [] => actual.is_empty(),
        ["...", rest @ ..] => (0..=actual.len()).any(|skipped| fits(rest, &actual[skipped..])),
        [line, rest @ ..] => actual.first() == Some(line) && fits(rest, &actual[1..]),
    }
}
