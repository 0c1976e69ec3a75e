//! What a failure says: a short run, the diagram's own names, and a likely cause.

use bauml::net::{Engine, Options, Semantics, Status, Strategy};

use crate::support::{check, check_model, model, patient};

const CLAIM: &str = include_str!("../../examples/workflows/claim.bauml");

#[test]
fn the_claim_fails_in_both_ways_under_either_semantics() {
    for semantics in [Semantics::Token, Semantics::Uml] {
        let checked = check_model(
            &model(&[("claim.bauml", CLAIM)]),
            &Options { semantics: Some(semantics), ..patient() },
        )
        .fails(&[
            "completes:Claim",
            "proper:Claim",
            "safe:Claim",
            "query:alwaysFinishes",
            "query:oneLetterAtMost",
        ]);
        assert!(checked.cause("completes:Claim").ends_with("meets parallel join at `bothOk`"));
        assert_eq!(
            checked.run("query:oneLetterAtMost").iter().filter(|step| **step == "sendLetter").count(),
            2
        );
        assert_eq!(checked.run("query:moneyCanBeSent").last(), Some(&"sendMoney"));
    }
}

#[test]
fn a_deadlock_names_the_split_and_the_join() {
    let checked = check(
        "workflow W { decision d  join j  start -> d  d -> [x] a -> j  d -> [else] b -> j  j -> c -> stop }",
    )
    .fails(&["completes:W", "runs:W.c"]);
    for id in ["completes:W", "runs:W.c"] {
        assert_eq!(checked.cause(id), "exclusive split at `d` meets parallel join at `j`");
    }
    assert_eq!(checked.run("completes:W").len(), 2);
}

#[test]
fn two_tokens_are_shown_where_they_first_meet() {
    let checked = check(
        "workflow W { fork f  merge m  start -> f  f -> a -> m  f -> b -> m  m -> c -> d -> end  f -> x -> y -> z -> end }",
    )
    .fails(&["safe:W"]);
    assert_eq!(checked.cause("safe:W"), "parallel split at `f` meets exclusive merge at `m`");
    let mut run = checked.run("safe:W");
    run.sort_unstable();
    assert_eq!(run, ["a", "b", "f", "m", "m"]);
}

#[test]
fn a_livelock_has_a_loop_and_a_loop_that_can_be_left_is_sound() {
    let checked =
        check("workflow W { decision d  merge m  start -> d  d -> [x] stop  d -> [else] m -> poll -> m }")
            .fails(&["completes:W"]);
    let trace = checked.get("completes:W").trace.as_ref().unwrap();
    assert_eq!(trace.steps.len() - trace.loop_from.unwrap(), 2);
    check("workflow W { decision d  merge m  start -> m -> a -> d  d -> [x] stop  d -> [else] m }")
        .fails(&[]);
}

#[test]
fn a_loop_that_piles_up_tokens_is_unsafe_but_completes() {
    check("workflow W { merge m  fork f  decision d  start -> m -> f -> d  f -> notify -> end  d -> [more] m  d -> [else] end }")
        .fails(&["safe:W"]);
}

#[test]
fn tokens_that_multiply_can_still_all_end_unless_they_must_pair_up() {
    let text = |ending: &str| {
        format!(
            "workflow W {{ merge m, n  fork f  decision d  start -> m -> f  f -> a -> n  f -> b -> n  n -> d  d -> [more] m  d -> [else] {ending} }}"
        )
    };
    check(&text("end")).fails(&["safe:W"]);
    check(&text("last -> end  start -> last")).get("completes:W").trace.as_ref().unwrap();
}

#[test]
fn an_early_read_names_the_write_that_it_races_with() {
    let checked = check(
        "workflow W { action price writes total  action print reads total  fork f  join j
                      start -> f  f -> price -> j  f -> print -> j  j -> stop }",
    )
    .fails(&["initialised:W.total"]);
    assert_eq!(checked.run("initialised:W.total"), ["f", "print"]);
    assert_eq!(
        checked.cause("initialised:W.total"),
        "the read races with the write by `price` in a parallel branch"
    );
}

#[test]
fn an_event_has_the_checks_of_its_activity() {
    let event = |close| {
        format!(
            "task a() {{}} task b() {{}} event E() {{ fork f  {close} m  start -> f  f -> a() -> m  f -> b() -> m  m -> success }}"
        )
    };
    check(&event("join")).fails(&[]);
    check(&event("merge")).fails(&["completes:E", "proper:E", "safe:E"]);
}

#[test]
fn a_finding_says_which_engine_settled_it() {
    let model = model(&[(
        "model.bauml",
        "workflow W { fork f  join j  start -> f  f -> a -> j  f -> b -> j  j -> stop }",
    )]);
    for (strategy, engine) in [
        (Strategy::Auto, Engine::Reduction),
        (Strategy::Sat, Engine::Sat),
        (Strategy::Search, Engine::Search),
    ] {
        let checked = check_model(&model, &Options { strategy, ..patient() }).fails(&[]);
        assert!(checked.0.iter().all(|finding| finding.engine == Some(engine)), "{:#?}", checked.0);
    }
}

#[test]
fn an_interrupted_check_is_unknown() {
    let options = patient();
    options.limits.cancel.store(true, std::sync::atomic::Ordering::Relaxed);
    let checked = check_model(&model(&[("claim.bauml", CLAIM)]), &options);
    for id in
        ["completes:Claim", "proper:Claim", "safe:Claim", "query:alwaysFinishes", "query:oneLetterAtMost"]
    {
        assert_eq!(checked.get(id).status, Status::Unknown);
    }
}
