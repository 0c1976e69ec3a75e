//! `bauml replay` on scenarios that people keep.

use crate::sandbox::{Ran, Sandbox};

const BY_HAND: &str = include_str!("saved/rental-by-hand.json");

fn replay(model: &str, scenarios: &str) -> Ran {
    Sandbox::with(&[("saved.json", scenarios)]).run(&[
        "replay",
        &format!("examples/{model}.bauml"),
        "saved.json",
    ])
}

#[test]
fn a_scenario_by_hand_needs_only_the_free_choices() {
    replay("bicing", BY_HAND).says(0, &["1 scenario: all replay"]);
    replay("bicing", &format!("\u{feff}{}", BY_HAND.replace('\n', "\r\n"))).says(0, &["all replay"]);
}

#[test]
fn the_first_difference_names_the_rule_and_the_object() {
    let rental = "2. PickUpBicycle(b = bike, u = mallory)";
    replay("bicing-precondition", BY_HAND).says(1, &[rental, "At step 2: the precondition of", "pre:"]);
    replay("bicing-constraint", BY_HAND).says(1, &[rental, "At step 2: the constraint", "for mallory"]);
}

#[test]
fn each_kind_of_difference_is_told() {
    for (old, new, told) in [
        (r#""tag": "success""#, r#""tag": "fail""#, "ends in `success`, but should end in `fail`"),
        (r#""tag": "success""#, r#""refused": {}"#, "commits, but should be refused"),
        (r#""refused": {}"#, r#""refused": { "by": "constraint" }"#, "for another reason"),
        (r#""tag": "success""#, r#""state": {}"#, "exists, but should not"),
        (r#""today": "2024-01-01""#, "", "needs a value of the right type for the argument `today`"),
        (r#""2024-01-03""#, r#""2024-01-01""#, "`endsAfterStart` does not hold"),
        (r#""2024-01-03""#, "3", "`due` is 3, which is no Date"),
        ("RegisterNewBicycle", "RegisterNewBicyle", "did you mean `RegisterNewBicycle`?"),
        (r#""AnchorPoint""#, r#""Anchor""#, "At the start: there is no class `Anchor`"),
    ] {
        replay("bicing", &BY_HAND.replace(old, new)).says(1, &[told]);
    }
}

#[test]
fn a_file_that_holds_no_scenarios_is_refused() {
    for (text, told) in [
        ("{}", "no scenario"),
        (r#"{ "scenarios": [] }"#, "no scenario"),
        (r#"{ "version": 2, "scenarios": [{ "new": 1 }] }"#, "format version 2"),
        ("{ \"scenarios\": [\n  { \"event\": [] } ] }", "saved.json:2:"),
        ("{ \"scenarios\": [", "saved.json:1:"),
    ] {
        replay("bicing", text).says(2, &[told]);
    }
}

#[test]
fn a_suite_in_the_first_format_version_still_replays() {
    replay("bicing", include_str!("saved/suite-version-1.json")).says(0, &["4 scenarios: all replay"]);
}
