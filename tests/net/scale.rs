//! Workflows with far too many states to list. Their speed is measured in `bench/`.

use bauml::net::{Options, Semantics};

use crate::support::{check, check_model, model, patient};

/// A fork whose every branch has a choice, and may have a loop.
fn wide(branches: usize, looping: bool, more: &str) -> String {
    let branch = |i| {
        let back = if looping { format!("l{i} -> [again] h{i}") } else { String::new() };
        format!(
            "decision c{i}, l{i}  merge h{i}, m{i}  f -> h{i} -> c{i}  c{i} -> [x] a{i} -> m{i}  c{i} -> [else] b{i} -> m{i}
             m{i} -> l{i}  l{i} -> [else] j  {back}\n"
        )
    };
    format!(
        "workflow W {{ fork f  join j  start -> f  j -> last -> stop  {} {more} }}",
        (0..branches).map(branch).collect::<String>()
    )
}

#[test]
fn a_wide_fork_is_sound_until_one_branch_can_miss_the_join() {
    check(&wide(300, true, "")).fails(&[]);
    let checked =
        check(&wide(300, true, "decision z  f -> z  z -> [x] j  z -> [else] end")).fails(&["completes:W"]);
    assert_eq!(checked.cause("completes:W"), "exclusive split at `z` meets parallel join at `j`");
}

#[test]
fn a_join_of_many_merges_is_not_multiplied_out_under_offers() {
    let branch = |i| {
        format!(
            "decision c{i}  merge m{i}  f -> c{i}  c{i} -> a{i} -> m{i}  c{i} -> b{i} -> m{i}  m{i} -> j\n"
        )
    };
    let text = format!(
        "workflow W {{ fork f  join j  start -> f  j -> stop  {} }}",
        (0..60).map(branch).collect::<String>()
    );
    check_model(&model(&[("model.bauml", &text)]), &Options { semantics: Some(Semantics::Uml), ..patient() })
        .fails(&[]);
}

#[test]
fn parallel_calls_are_searched_one_at_a_time() {
    let branches: String = (0..40).map(|i| format!("action a{i} calls C  f -> a{i} -> j\n")).collect();
    check(&format!("workflow W {{ fork f  join j  start -> f  j -> stop  {branches} }} workflow C {{ start -> a -> stop }}")).fails(&[]);
}

#[test]
fn queries_on_a_wide_fork_are_proved_and_refuted() {
    let queries = "
        ltl exclusive in W: G (fired(a7) implies X G not fired(b7))
        ltl finishes in W: F finished
        ctl waits in W: AG (fired(a3) implies AF fired(last))
        ctl canFinish in W: AG EF finished
        ltl ordered in W: G (fired(b20) implies F (fired(a9) or fired(b9)))
        ltl avoids in W: G (fired(last) implies not written(note))
        ctl both in W: EF (fired(last) and not written(note))";
    let text = wide(40, false, "action b5 writes note") + queries;
    let checked = check(&text).fails(&["query:ordered", "query:avoids"]);
    assert!(checked.run("query:avoids").contains(&"b5") && !checked.run("query:both").contains(&"b5"));
}
