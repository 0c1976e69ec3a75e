//! Calls between workflows, and imports of foreign files.

use bauml::net::{self, Detail, Library, Status};

use crate::support::{check, check_model, load, model, patient};

#[test]
fn a_stop_ends_only_its_call() {
    check(
        "workflow W { action pay calls Pay  fork f  join j  start -> f  f -> pay -> j  f -> pack -> j  j -> ship -> stop }
         workflow Pay { start -> charge -> stop }
         ltl chargedFirst in W: (not fired(ship)) U fired(charge)",
    )
    .fails(&[]);
}

#[test]
fn a_stop_that_discards_tokens_is_improper_but_the_call_returns() {
    check(
        "workflow W { action pay calls Pay  start -> pay -> ship -> stop }
         workflow Pay { fork f  start -> f  f -> a -> stop  f -> b -> end }",
    )
    .fails(&["proper:W", "completes:Pay", "proper:Pay"]);
}

#[test]
fn a_deadlock_in_a_call_blocks_its_caller() {
    let checked = check(
        "workflow W { action pay calls Pay  start -> pay -> ship -> stop }
         workflow Pay { decision d  start -> d  d -> [x] a -> receipt  d -> [else] b -> receipt  receipt -> stop }",
    )
    .fails(&["completes:W", "runs:W.ship", "completes:Pay", "runs:Pay.receipt"]);
    for id in ["completes:W", "runs:W.ship"] {
        assert_eq!(checked.cause(id), "exclusive split at `d` meets parallel join at `receipt`");
    }
}

#[test]
fn a_call_in_a_loop_starts_afresh_and_a_recursive_one_is_a_task() {
    check(
        "workflow W { action step calls Step  merge m  decision d  start -> m -> step -> d  d -> [more] m  d -> [else] stop }
         workflow Step { action again calls Step  decision d  start -> d  d -> [x] a -> end  d -> [else] again -> end }",
    )
    .fails(&[]);
}

#[test]
fn a_call_into_endless_recursion_never_returns() {
    let text = |last: &str| {
        format!(
            "workflow Ping {{ action pong calls Pong  start -> pong -> done -> stop }}
             workflow Pong {{ action ping calls Ping  fork f  start -> f  f -> ping -> end  f -> log -> {last} }}"
        )
    };
    check(&text("end")).fails(&["completes:Ping", "runs:Ping.done", "completes:Pong"]);
    assert_eq!(check(&text("stop")).get("completes:Ping").status, Status::Pass);
}

#[test]
fn a_query_tells_a_stop_from_a_token_that_ends_with_no_way_on() {
    let text = "workflow W { decision d  start -> d  d -> [ok] pay -> stop  d -> [else] shelve }
        ctl canStop in W: EF fired(stop)  ctl alwaysCanStop in W: AG EF stopped";
    check(text).fails(&["query:alwaysCanStop"]);
    assert_eq!(load(&[("model.bauml", text)]).warnings[0].message, "the action `shelve` has no way on");
}

#[test]
fn a_fault_goes_into_a_call_and_comes_out_of_it() {
    let text = "workflow W { action scan writes form  action review calls Review  action file writes record
                             start -> scan -> review -> file -> stop }
                workflow Review { decision d  start -> d  d -> [ok reads form] stop  d -> [else] end }";
    let subject = Library::new(&model(&[("model.bauml", text)]).workflows).subject(0, None, Detail::Steps);
    let region = net::confinement(&subject, &["scan".to_owned()], &patient()).unwrap();
    let record = region.reached.iter().find(|reached| reached.name == "record").unwrap();
    assert_eq!(
        record.path.iter().map(|hop| hop.name.as_str()).collect::<Vec<_>>(),
        ["scan", "form", "d", "file", "record"]
    );
}

#[test]
fn an_imported_net_can_be_queried_and_called() {
    let main = "import \"pay.tpn\"
        workflow W { action settle calls pay  start -> settle -> ship -> stop }
        ctl canRefund in pay: EF fired(refund)
        ltl alwaysRefunds in pay: F fired(refund)
        ltl chargedFirst in W: (not fired(ship)) U fired(charge)";
    let net = "place i init 1; place p; place o; trans charge in i out p; trans keep in p out o; trans refund in p out o;";
    check_model(&model(&[("main.bauml", main), ("pay.tpn", net)]), &patient())
        .fails(&["query:alwaysRefunds"]);
}

#[test]
fn calls_that_double_at_each_level_are_unknown_and_no_crash() {
    let level = |level: usize| {
        format!(
            "workflow W{level} {{ action a calls W{0}  action b calls W{0}  start -> a -> b -> end }}\n",
            level + 1
        )
    };
    let model = model(&[("model.bauml", &(0..40).map(level).collect::<String>())]);
    let subject = Library::new(&model.workflows).subject(0, None, Detail::Soundness);
    let report = net::check_subject(subject, &patient(), &|_| true);
    assert!(report.findings.iter().all(
        |finding| finding.status == Status::Unknown && finding.reason == Some(net::Stop::NetSize.into())
    ));
}
