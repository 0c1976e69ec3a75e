//! Saved states and scenarios of a model in the short forms.

use crate::sandbox::Sandbox;

const EXAM: &str = "
clock day : Integer
artifact Exam { state Booked  state Passed  state Failed
  initial -> Booked on Book
  Booked -> Passed on Mark when points >= 5
  Booked -> Failed on Mark when points < 5 }
event Book() : Exam
event Mark(e : Exam, points : Integer)
never late: day > 100";

const GLOBALS: &str = r#"{ "id": "g", "classes": ["Globals"], "attributes": { "day": 1 } }"#;

#[test]
fn a_scenario_need_not_say_which_target_the_guards_choose() {
    let scenario = |points: i32, state: &str| {
        let events = format!(
            r#"{{ "event": "Book" }}, {{ "event": "Mark", "args": {{ "e": "exam1", "points": {points} }},
                "state": {{ "objects": [{GLOBALS}, {{ "id": "exam1", "classes": ["{state}"] }}] }} }}"#
        );
        let text = format!(r#"{{ "initial": {{ "objects": [{GLOBALS}] }}, "events": [{events}] }}"#);
        Sandbox::with(&[("exam.bauml", EXAM), ("run.json", &text)]).run(&["replay", "exam.bauml", "run.json"])
    };
    scenario(7, "Passed").says(0, &["all replay"]);
    scenario(2, "Failed").says(0, &["all replay"]);
    scenario(2, "Passed").says(1, &["At step 2"]);
}

#[test]
fn checks_start_only_from_a_state_with_one_clock() {
    let from = |objects: &str| {
        Sandbox::with(&[("exam.bauml", EXAM), ("state.json", &format!(r#"{{ "objects": [{objects}] }}"#))])
            .run(&["check", "exam.bauml", "--from", "state.json", "--only", "query:late"])
    };
    from(GLOBALS).says(1, &["Wait(n = 100)"]);
    from("").says(2, &["exactly one `Globals`"]);
    from(&format!("{GLOBALS}, {}", GLOBALS.replace("\"g\"", "\"h\""))).says(2, &["exactly one `Globals`"]);
}
