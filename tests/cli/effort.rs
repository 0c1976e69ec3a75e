//! What ends a check or a run: counted effort, a total timeout, or a signal.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bauml::{InMemory, Progress, Settings, Status};

use crate::sandbox::{BINARY, Sandbox};

const LAMP: &str = "class Lamp { lit : Boolean }\npossible lit(l : Lamp): l.lit\n";

/// Whether every number comes down to 1 is an open problem, and there is always a longer run to try.
const ENDLESS: &str = "
artifact Seed { n : Integer  state Growing  initial -> Growing on Sow  Growing -> Growing on Grow }
task sow() : Growing { post: result.oclIsNew() and result.n = 27 }
task grow(s : Seed) { post: s.n = if s.n@pre.mod(2) = 0 then s.n@pre.div(2) else 3 * s.n@pre + 1 endif }
event Sow() { start -> sow() -> success }
event Grow(s : Seed) { start -> grow(s) -> success }
never large(s : Seed): s.n = 1000003
";

/// `paid` needs the lemma that there are never fewer than no coins.
const LOCKER: &str = "
artifact Locker { coins : Integer = 0  state Free  state Taken  initial -> Free on Install  Free -> Taken on Take }
task install() : Free { post: result.oclIsNew() }
task take(l : Locker) { post: l.oclIsTypeOf(Taken)  post: l.coins = l.coins@pre + 1 }
event Install() { start -> install() -> success }
event Take(l : Locker) { start -> take(l) -> success }
always paid(l : Taken): l.coins > 0
";

/// Starts a check, and returns once its log shows a round under way.
fn start(sandbox: &Sandbox, arguments: &[&str]) -> Child {
    let mut command = sandbox.command(BINARY);
    command
        .arg("check")
        .args(arguments)
        .env("BAUML_LOG", "info")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("round open=")));
    std::thread::spawn(|| log.count());
    child
}

fn signal(child: &Child, name: &str) {
    let script = format!("kill -{name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
}

#[cfg(unix)]
#[test]
fn a_run_that_is_starved_gives_the_same_report() {
    let sandbox = Sandbox::new();
    let arguments = ["examples/bicing-precondition.bauml", "--show", "*", "--stats"];
    let child = start(&sandbox, &arguments);
    signal(&child, "STOP");
    // Longer than the default effort takes.
    std::thread::sleep(Duration::from_secs(12));
    signal(&child, "CONT");
    let starved = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(
        starved,
        sandbox.run(&[&["check"], &arguments[..]].concat()).says(0, &["Proof: ", "60 passed"]).out
    );
}

#[test]
fn an_unknown_check_covers_the_same_on_any_number_of_threads() {
    let sandbox = Sandbox::with(&[("m.bauml", ENDLESS)]);
    let run = |jobs| sandbox.run(&["check", "m.bauml", "--effort", "0.03", "--stats", "--jobs", jobs]);
    let first = run("1").says(3, &["within its effort", "no run of up to", "raise --effort"]);
    assert_eq!(first, run("2"));
    assert_eq!(first, run("5"));
}

#[test]
fn the_search_of_a_net_ends_with_its_effort() {
    let branches: String = (0..20).map(|i| format!("f -> a{i} -> b{i} -> j\n")).collect();
    let text = format!(
        "workflow W {{ fork f  join j  start -> f  j -> stop  {branches} }}
         ctl wide in W: AG (EX fired(a1) or EF finished)"
    );
    let run = Sandbox::with(&[("m.bauml", &text)]).run(&["check", "m.bauml", "--effort", "0.002"]);
    run.says(3, &["UNKNOWN query:wide: its effort is used up", "1 unknown"]);
}

#[cfg(unix)]
#[test]
fn text_comes_file_by_file_and_sigterm_reports_what_is_settled() {
    let sandbox = Sandbox::with(&[("a.bauml", LAMP), ("b.bauml", ENDLESS), ("c.bauml", LAMP)]);
    let mut child = start(&sandbox, &["a.bauml", "b.bauml", "c.bauml", "--effort", "1e6", "--jobs", "1"]);
    let (mut output, mut text) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    output.read_line(&mut text).unwrap();
    assert_eq!(text, "a.bauml: 3 passed\n");
    // As `timeout` does.
    signal(&child, "TERM");
    signal(&child, "TERM");
    output.read_to_string(&mut text).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert!(text.contains("Why: interrupted") && text.contains("\n3 files: "), "{text}");
}

#[test]
fn a_total_timeout_goes_to_the_cheap_checks_first() {
    let settings = Settings {
        files: Arc::new(InMemory::from_iter([("a.bauml", ENDLESS), ("b.bauml", LAMP)])),
        effort: Some(0.05),
        total_timeout: Some(Duration::from_secs(1_000_000)),
        jobs: Some(1),
        ..Settings::default()
    };
    let news = Mutex::new(Vec::new());
    let report = bauml::check_with_progress(&["a.bauml", "b.bauml"], &settings, &|progress| {
        if let Progress::Settled(id @ ("query:large" | "query:lit"), _) = progress {
            news.lock().unwrap().push(id.to_owned());
        }
    });
    assert_eq!(news.into_inner().unwrap(), ["query:large", "query:lit", "query:large", "query:large"]);
    let open = report.entries().filter(|entry| entry.status() != Status::Pass).map(|entry| entry.id());
    assert_eq!(open.collect::<Vec<_>>(), ["query:large"]);
}

#[test]
fn the_end_of_the_run_leaves_checks_unknown_and_says_why() {
    let sandbox = Sandbox::with(&[("m.bauml", ENDLESS)]);
    let arguments = ["check", "m.bauml", "--only", "query:*", "--effort", "1e6", "--total-timeout", "0.2"];
    sandbox.run(&arguments).says(3, &["the time for the whole run ran out", "raise --total-timeout"]);
}

#[test]
fn stats_add_up_and_name_the_activities() {
    let report =
        Sandbox::with(&[("m.bauml", LOCKER)]).report(&["m.bauml", "--only", "query:paid", "--stats"]);
    let effort = report["files"][0]["checks"][0]["effort"].as_object().unwrap();
    let steps = |name: &str| effort[name].as_u64().unwrap();
    assert!(
        ["translation", "search", "induction", "lemmas", "explanation"].iter().all(|name| steps(name) > 0)
    );
    assert_eq!(effort.keys().map(|name| steps(name)).sum::<u64>(), 2 * steps("total"));
}

#[test]
fn a_technique_can_be_switched_off_and_a_slip_in_its_name_is_refused() {
    let sandbox = Sandbox::with(&[("m.bauml", LOCKER)]);
    let tuned = |setting| {
        sandbox.run(&["check", "m.bauml", "--only", "query:paid", "--effort", "0.02", "--tune", setting])
    };
    tuned("lemmas=on").says(0, &["lemma: "]);
    assert!(!tuned("lemmas=off").out.contains("lemma: "));
    tuned("lemas=off").says(2, &["did you mean `lemmas`?"]);
    tuned("loop-levels=99").says(2, &["a number from 2 to 8"]);
}

#[test]
fn an_undecided_query_is_no_silent_pass_of_a_suite_or_a_certificate() {
    let text = format!("{ENDLESS} always whole(s : Seed): s.n = s.n");
    let sandbox = Sandbox::with(&[("m.bauml", &text)]);
    let run = |command: &[&str]| {
        sandbox.run(&[command, &["m.bauml", "--only", "query:*", "--effort", "0.02"]].concat())
    };
    run(&["suite"]).says(3, &["unknown query:large"]);
    run(&["compile", "--to", "smtlib"]).says(3, &["(check-sat)", "query:large has no proof: no witness"]);
    let broken = ["compile", "examples/bicing.bauml", "--to", "smtlib", "--only", "query:*"];
    sandbox.run(&broken).says(1, &["query:blacklistedUserRents has no proof: a run breaks it"]);
}
