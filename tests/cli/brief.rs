//! What broke, and the short report for several failures.

use crate::sandbox::Sandbox;

const TANK: &str = "
const size : Integer = 2
artifact Tank { level : Integer = 0  state Used  initial -> Used on Buy  Used -> Used on Pour }
event Buy() : Tank
event Pour(t : Tank) { post: t.level = t.level@pre + 1 }
always fits(t : Tank): t.level >= 0 and t.level + 1 /* headroom */ <= size
always allLow: Tank.allInstances()->forAll(k | k.level < 2)
never wet(t : Tank): on Pour(t) where t.level > t.level@pre
";

fn check(options: &[&str]) -> String {
    Sandbox::with(&[("tank.bauml", TANK)]).run(&[&["check", "tank.bauml"], options].concat()).says(1, &[]).out
}

#[test]
fn several_failures_get_a_few_lines_each_and_a_run_is_told_once() {
    let report = check(&["--only", "query:*"]);
    let expected = "\
FAIL query:fits: this can be broken, in 3 events
  at tank.bauml:6:8
  1. Buy()
  2. Pour(t = tank1)
  3. Pour(t = tank1)
  What broke: `t.level >= 0 and t.level + 1 <= size` is false
    t is tank1, t.level + 1 is 3, t.level is 2, size is 2

FAIL query:allLow: this can be broken, in 3 events
  at tank.bauml:7:8
  The same run as for query:fits.
  What broke: `Tank.allInstances()->forAll(k | k.level < 2)` is false
    k is tank1, k.level is 2

FAIL query:wet: this can happen, in 2 events
  at tank.bauml:8:7
  The same run as for query:fits, up to event 2.
  What broke: event 2 matches `on Pour(t) where t.level > t.level@pre`
    t is tank1, t.level is 1, t.level@pre is 0
";
    assert!(report.starts_with(expected), "{report}");
}

#[test]
fn show_and_a_lone_failure_give_the_whole_story() {
    for options in [&["--show", "query:wet"][..], &["--skip", "query:fits", "--skip", "query:allLow"]] {
        let report = check(options);
        assert_eq!(report.matches("The database in the end").count(), 1, "{report}");
        assert!(report.contains("    t.level is 1\n    t.level@pre is 0\n"), "{report}");
    }
}

#[test]
fn json_has_what_broke() {
    let report = Sandbox::with(&[("tank.bauml", TANK)]).report(&["tank.bauml", "--only", "query:allLow"]);
    let ending = &report["files"][0]["checks"][0]["ending"];
    assert_eq!(ending["after"], 3);
    assert_eq!(ending["parts"][1], serde_json::json!({ "expression": "k.level", "value": "2" }));
}

#[test]
fn beside_several_failures_the_unknown_checks_are_listed_together() {
    let cubes = "a * a * a + b * b * b = c * c * c and a > 0 and b >";
    let open =
        |name, least| format!("never {name}(a : Integer, b : Integer, c : Integer): {cubes} {least}\n");
    let text = [TANK.into(), open("first", 0), open("second", 1)].concat();
    let ran = Sandbox::with(&[("tank.bauml", &text)]).run(&[
        "check",
        "tank.bauml",
        "--only",
        "query:*",
        "--effort",
        "0.005",
    ]);
    assert_eq!(ran.says(1, &["  Also unknown:\n    query:second\n"]).out.matches("UNKNOWN").count(), 1);
}
