//! BPMN as engines run it: errors from code, calls, signals, and ordinary ways of drawing.

use std::sync::Arc;

use bauml::report::{Report, Status};
use bauml::{InMemory, Settings};

use crate::bpmn::*;
use crate::support::*;

const ERRORS: &str = "<error id='late' errorCode='L'/><error id='broke' errorCode='B'/>";

pub fn declaring(declarations: &str, text: &str) -> String {
    text.replace("</definitions>", &format!("{declarations}</definitions>"))
}

fn named_process(id: &str, paths: &str, extra: &str) -> String {
    format!("<process id='{id}'>{}</process>", body(paths, extra))
}

fn call(id: &str, callee: &str) -> String {
    format!("<callActivity id='{id}' calledElement='{callee}'/>")
}

pub fn run(files: &[(&str, String)], paths: &[&str], queries: &[&str]) -> Report {
    let files = Arc::new(files.iter().cloned().collect::<InMemory>());
    let queries = queries.iter().map(|&query| query.to_owned()).collect();
    bauml::check(paths, &Settings { files, queries, ..Settings::default() })
}

/// The status of a check in the first file's report.
pub fn status(report: &Report, id: &str) -> Status {
    let mut findings = report.files[0].workflows.iter().flat_map(|workflow| &workflow.findings);
    findings
        .find(|finding| finding.id == id)
        .unwrap_or_else(|| panic!("{id}: {:?}", report.files[0].errors))
        .status
}

// Errors.

#[test]
fn only_a_task_that_runs_code_throws_to_the_boundary_of_its_subprocess() {
    let text = |task: &str| {
        let inner = sub("S", "start2 A end2", task) + &boundary("failed", "S", true, "error errorRef='late'");
        declaring(ERRORS, &process("start S end, failed Mend end", &inner))
    };
    let listener = "<userTask id='A'><extensionElements><taskListener/></extensionElements></userTask>";
    for task in [
        "<scriptTask id='A'/>",
        "<sendTask id='A'/>",
        "<subProcess id='A'/>",
        &call("A", "${which}"),
        listener,
    ] {
        assert_eq!(failures(&text(task)), SOUND, "{task}");
    }
    assert_eq!(failures(&text("<manualTask id='A'/>")), ["runs:Mend", "runs:failed"]);
}

const CAMUNDA: &str = "xmlns:c='http://camunda.org/schema/1.0/bpmn'";

/// The failures of a subprocess in which `A` may happen, and whose boundary event has this definition.
fn watching(node: &str, catcher: &str) -> Vec<String> {
    let inner = sub("S", "start2 xor A, xor end2", node) + &boundary("failed", "S", true, catcher);
    let errors = format!("{ERRORS}<error id='any'/><error id='computed' errorCode='=reason'/>");
    failures(&declaring(&errors, &process("start S end, failed end", &inner)))
}

#[test]
fn a_user_task_throws_only_where_the_engine_lets_it() {
    assert_eq!(watching(&format!("<userTask id='A' {CAMUNDA} c:assignee='clerk'/>"), "error"), SOUND);
    assert_eq!(
        watching(&format!("<userTask id='A' {CAMUNDA} c:assignee='clerk'/>"), "escalation"),
        ["runs:failed"]
    );
    assert_eq!(watching("<userTask id='A'/>", "error"), ["runs:failed"]);
}

#[test]
fn a_message_event_throws_if_code_sends_its_message() {
    assert_eq!(watching(&end("A", &format!("message {CAMUNDA} c:class='Mailer'")), "error"), SOUND);
    assert_eq!(watching(&end("A", "message"), "error"), ["runs:failed"]);
}

#[test]
fn errors_match_by_code() {
    let verdict = |thrown: &str, caught: &str| {
        watching(&end("A", &format!("error errorRef='{thrown}'")), &format!("error errorRef='{caught}'"))
    };
    for (thrown, caught) in [("late", "any"), ("late", "L"), ("L", "late"), ("computed", "late")] {
        assert_eq!(verdict(thrown, caught), SOUND, "{thrown} to {caught}");
    }
    for (thrown, caught) in [("late", "B"), ("B", "late"), ("any", "late")] {
        assert_eq!(verdict(thrown, caught), ["runs:failed"], "{thrown} to {caught}");
    }
}

#[test]
fn a_computed_code_may_be_one_that_nothing_catches() {
    let inner = sub("S", "start2 tell", &end("tell", "escalation escalationRef='computed'"))
        + &boundary("told", "S", false, "escalation escalationRef='urgent'");
    let codes =
        "<escalation id='computed' escalationCode='${why}'/><escalation id='urgent' escalationCode='U'/>";
    assert_eq!(failures(&declaring(codes, &process("start S and end, told and", &inner))), ["completes"]);
}

#[test]
fn a_nearer_event_takes_the_errors_of_code_first() {
    let text = |nearer: &str| {
        let inside = "<serviceTask id='A'/>".to_owned() + &boundary("near", "A", true, nearer);
        let inner = sub("S", "start2 A end2, near end2", &inside)
            + &boundary("far", "S", true, "error errorRef='late'");
        declaring(ERRORS, &process("start S end, far end", &inner))
    };
    assert_eq!(failures(&text("error errorRef='broke'")), SOUND);
    assert_eq!(failures(&text("error errorRef='late'")), ["runs:far"]);
    assert_eq!(failures(&text("error")), ["runs:far"]);
}

#[test]
fn an_error_from_code_can_leave_a_join_waiting() {
    let inner =
        sub("S", "start2 A end2", "<businessRuleTask id='A'/>") + &boundary("failed", "S", true, "error");
    assert_eq!(failures(&process("start and1 S and2 end, and1 B and2, failed end3", &inner)), ["completes"]);
}

#[test]
fn an_error_event_subprocess_cannot_rescue_a_process_in_which_nothing_runs() {
    let rescue = handler(&event("startEvent", "failed", "", "error"), "failed Mend end2");
    assert_eq!(failures(&process("start A end", &rescue)), SOUND);
    assert_eq!(failures(&process("start xor A and end, xor B and", &rescue)), ["completes"]);
}

#[test]
fn an_error_leaves_a_called_process() {
    let callee = named_process("Callee", "start2 fail", &end("fail", "error errorRef='late'"));
    let uncaught =
        declaring(&format!("{ERRORS}{callee}"), &process("start Call After end", &call("Call", "Callee")));
    assert_eq!(failures(&uncaught), ["runs:After"]);
    assert!(warns(&uncaught, "`Call` can end in an error that nothing catches"));
    let events = boundary("right", "Call", true, "error errorRef='late'")
        + &boundary("wrong", "Call", true, "error errorRef='broke'");
    let caught = process("start Call end, right end, wrong end", &(call("Call", "Callee") + &events));
    assert_eq!(failures(&declaring(&format!("{ERRORS}{callee}"), &caught)), ["runs:wrong"]);
}

#[test]
fn an_interrupting_event_subprocess_has_cancelled_the_one_that_would_catch_its_error() {
    let first = handler(&(event("startEvent", "told", "", "message") + &end("fail", "error")), "told fail");
    let second =
        handler(&event("startEvent", "failed", "", "error"), "failed end3").replace("Handler", "Other");
    assert!(warns(&process("start A end", &(first.clone() + &second)), "no other can start"));
    assert!(read(&process("start A end", &first)).warnings.is_empty());
}

#[test]
fn an_engines_terminate_event_can_end_more_than_its_subprocess() {
    let text = |attribute: &str| {
        let stop = end("stop", &format!("terminate xmlns:e='urn:engine' {attribute}"));
        let callee = named_process("Callee", "start2 S Inner end2", &sub("S", "start3 stop", &stop));
        declaring(&callee, &process("start Call Outer end", &call("Call", "Callee")))
    };
    assert_eq!(failures(&text("")), SOUND);
    assert_eq!(failures(&text("e:scope='process'")), ["runs:Callee.Inner"]);
    assert_eq!(failures(&text("e:terminateAll='true'")), ["runs:Callee.Inner", "runs:Outer"]);
}

// Calls.

fn stuck(id: &str) -> String {
    file(&named_process(id, "start xor A and end, xor B and", ""))
}

fn sound(id: &str) -> String {
    file(&named_process(id, "start A end", ""))
}

#[test]
fn a_call_reaches_the_other_files_being_checked() {
    let zeebe = "<callActivity id='Call'><extensionElements><calledElement processId='Pay'/></extensionElements></callActivity>";
    for activity in [&call("Call", "Pay"), &call("Call", "=\"Pay\""), zeebe] {
        let files = [
            ("m/a.bpmn", process("start Call end", activity)),
            ("m/b.bpmn", file(&named_process("Pay", "start Next end", &call("Next", "Book")))),
            ("m/deep/c.bpmn", stuck("Book")),
            ("all.bauml", "import \"m/deep/c.bpmn\"\nimport \"m/a.bpmn\"\nimport \"m/b.bpmn\"".to_owned()),
        ];
        for paths in [&["m"][..], &["m/a.bpmn", "m/deep/c.bpmn", "m/b.bpmn"], &["all.bauml"]] {
            assert_eq!(status(&run(&files, paths, &[]), "completes:W"), Status::Fail, "{paths:?}");
        }
        assert_eq!(run(&files, &["m"], &[]).files[0].workflows.len(), 1);
        let alone = run(&files, &["m/a.bpmn"], &[]);
        assert_eq!(status(&alone, "completes:W"), Status::Pass);
        assert!(alone.files[0].warnings[0].message.contains("calls `Pay`, which is in no file"));
    }
}

#[test]
fn of_several_files_with_the_process_the_nearest_is_called() {
    let caller = process("start Call end", &call("Call", "Pay"));
    let verdict = |caller: &str, other: &str| {
        let files = [("m/a/a.bpmn", caller.to_owned()), ("m/a/b.bpmn", sound("Pay")), (other, stuck("Pay"))];
        status(&run(&files, &["m"], &[]), "completes:W")
    };
    assert_eq!(verdict(&caller, "m/z/b.bpmn"), Status::Pass);
    assert_eq!(verdict(&caller, "m/a/c.bpmn"), Status::Unknown);
    assert_eq!(verdict(&declaring("<import location='../z/b.bpmn'/>", &caller), "m/z/b.bpmn"), Status::Fail);
}

#[test]
fn an_error_from_another_file_goes_by_its_code() {
    let events = boundary("right", "Call", true, "error errorRef='late'")
        + &boundary("wrong", "Call", true, "error errorRef='broke'");
    let caller =
        declaring(ERRORS, &process("start Call end, right end, wrong end", &(call("Call", "Pay") + &events)));
    let callee = named_process("Pay", "start fail", &end("fail", "error errorRef='broke'"));
    let files = [("a.bpmn", caller), ("b.bpmn", file(&format!("<error id='broke' errorCode='L'/>{callee}")))];
    let report = run(&files, &["a.bpmn", "b.bpmn"], &[]);
    assert_eq!(["runs:W.right", "runs:W.wrong"].map(|id| status(&report, id)), [Status::Pass, Status::Fail]);
}

#[test]
fn a_recursion_returns_only_if_it_has_a_way_out() {
    let again = call("Again", "W");
    assert_eq!(failures(&process("start xor Again After end, xor end", &again)), SOUND);
    assert_eq!(
        failures(&process("start xor Again After end, xor A Again", &again)),
        ["completes", "runs:After"]
    );
    assert_eq!(failures(&process("start and Again end1, and A end2", &again)), ["completes"]);
    let by_error = process("start xor Again end, xor fail", &(again + &end("fail", "error")));
    assert!(failures(&by_error).contains(&"completes?".to_owned()));

    let files = [
        ("a.bpmn", process("start Call end", &call("Call", "Pay"))),
        ("b.bpmn", file(&named_process("Pay", "start Back end", &call("Back", "W")))),
    ];
    assert_eq!(status(&run(&files, &["a.bpmn", "b.bpmn"], &[]), "completes:W"), Status::Fail);
}

#[test]
fn only_an_event_that_can_end_a_recursion_leaves_it_in_doubt() {
    let verdict = |paths: &str, extra: &str| failures(&process(paths, &(call("Again", "W") + extra)));
    let failing = sub("S", "start2 xor fail, xor end2", &end("fail", "error"))
        + &boundary("failed", "S", true, "error");
    assert_eq!(verdict("start S Again end, failed Again", &failing), ["completes"]);
    assert_eq!(verdict("start S Again end, failed end", &failing), SOUND);
    assert_eq!(verdict("start A Again end, failed end", &boundary("failed", "A", true, "error")), SOUND);
    let stop = end("stop", "terminate");
    assert_eq!(verdict("start Again stop", &stop), ["completes"]);
    assert_eq!(verdict("start S Again end", &sub("S", "start2 stop", &stop)), ["completes"]);
    assert!(verdict("start and Again end, and stop", &stop).contains(&"completes?".to_owned()));
}

// Signals.

#[test]
fn gateways_take_no_time_on_the_way_to_a_signal() {
    let verdict = |paths: &str, extra: &str| {
        let ring = event("intermediateThrowEvent", "ring", "", "signal signalRef='G'");
        let signal = "<signal id='G' xmlns:f='http://flowable.org/bpmn' f:scope='processInstance'/>";
        failures(&declaring(signal, &process(paths, &(ring + extra))))
    };
    let hear = event("intermediateCatchEvent", "hear", "", "signal signalRef='G'");
    assert_eq!(verdict("start and ring end1, and hear end2", &hear), ["completes"]);
    assert_eq!(verdict("start and A ring end1, and xor hear end2", &hear), SOUND);
    assert_eq!(verdict("start and A ring end1, and S end2", &sub("S", "start2 hear end3", &hear)), SOUND);
    let told = handler(&event("startEvent", "told", "", "signal signalRef='G'"), "told end2");
    assert_eq!(verdict("start ring A end", &told), ["runs:A"]);
}

#[test]
fn a_signal_from_inside_a_subprocess_always_reaches_its_boundary() {
    let inner =
        sub("S", "start2 ring end2", &event("intermediateThrowEvent", "ring", "", "signal signalRef='G'"))
            + &boundary("told", "S", true, "signal signalRef='G'");
    let signal = "<signal id='G' xmlns:f='http://flowable.org/bpmn' f:scope='processInstance'/>";
    let text = process("start and1 S Never, and1 A and2 end, told and2", &inner);
    assert_eq!(failures(&declaring(signal, &text)), ["runs:Never"]);
}

#[test]
fn a_signal_of_the_instance_reaches_only_those_that_wait() {
    let text = |scope: &str, paths: &str, extra: &str| {
        let ring = event("intermediateThrowEvent", "ring", "", "signal signalRef='G'");
        let signal = format!("<signal id='G' xmlns:f='http://flowable.org/bpmn' f:scope='{scope}'/>");
        failures(&declaring(&signal, &process(paths, &(ring + extra))))
    };
    let hear = event("intermediateCatchEvent", "hear", "", "signal signalRef='G'");
    assert_eq!(text("global", "start ring hear end", &hear), SOUND);
    assert_eq!(text("processInstance", "start ring hear end", &hear), ["completes", "runs:hear"]);
    assert_eq!(text("processInstance", "start and A ring end1, and hear end2", &hear), SOUND);
    assert_eq!(text("processInstance", "start and A ring end1, and B hear end2", &hear), ["completes"]);
    let stop = boundary("stop", "S", true, "signal signalRef='G'");
    assert_eq!(text("processInstance", "start ring S end, stop end", &stop), ["runs:stop"]);
    assert_eq!(text("processInstance", "start and ring end1, and S end2, stop end2", &stop), SOUND);
}

#[test]
fn a_task_behind_instances_that_share_a_signal_is_not_called_dead() {
    let twice = "<multiInstanceLoopCharacteristics><loopCardinality>2</loopCardinality></multiInstanceLoopCharacteristics>";
    let hear = event("intermediateCatchEvent", "hear", "", "signal signalRef='G'");
    let nodes = sub("S", "start2 hear end3", &(hear + twice))
        + &event("intermediateThrowEvent", "ring", "", "signal signalRef='G'");
    let signal = "<signal id='G' xmlns:f='http://flowable.org/bpmn' f:scope='processInstance'/>";
    let verdicts = failures(&declaring(signal, &process("start and S After end1, and A ring end2", &nodes)));
    assert!(verdicts.contains(&"runs:After?".to_owned()) && verdicts.iter().all(|id| id.ends_with('?')));
}

#[test]
fn a_signal_releases_every_token_that_waits_at_one_event() {
    let verdict = |paths: &str| {
        let nodes = event("intermediateThrowEvent", "ring", "", "signal signalRef='G'")
            + &event("intermediateCatchEvent", "hear", "", "signal signalRef='G'");
        let signal = "<signal id='G' xmlns:f='http://flowable.org/bpmn' f:scope='processInstance'/>";
        failures(&declaring(signal, &process(paths, &nodes)))
    };
    assert_eq!(verdict("start and A ring end, and hear, and xor hear"), SOUND);
    assert_eq!(verdict("start and A ring end, and xor1 xor hear, and xor"), ["safe"]);
    assert_eq!(verdict("start and A ring B hear, and hear"), ["completes"]);
    assert!(verdict("start and A ring hear After, and hear").contains(&"runs:After?".to_owned()));
}

fn listener(moment: &str) -> String {
    format!(
        "<extensionElements><c:executionListener xmlns:c='urn:c' class='X' event='{moment}'/></extensionElements>"
    )
}

#[test]
fn the_listener_of_a_subprocess_may_throw_at_its_moment() {
    let text = |host: &str, listener: &str| {
        let inner = sub("Inner", "start3 A end3", listener);
        let activity = if host == "Inner" { inner } else { sub(host, "start2 Inner end2", &inner) };
        process(
            &format!("start {host} end, failed Mend end"),
            &(activity + &boundary("failed", host, true, "error")),
        )
    };
    let after_work = |text: String| {
        let query = "ctl q in W: EF (fired(A) and EF fired(Mend))";
        status(&run(&[("w.bpmn", text)], &["w.bpmn"], &[query]), "query:q")
    };
    for host in ["Outer", "Inner"] {
        assert_eq!(failures(&text(host, "")), ["runs:Mend", "runs:failed"]);
        assert_eq!(failures(&text(host, &listener("start"))), SOUND);
        assert_eq!(after_work(text(host, &listener("start"))), Status::Fail);
        assert_eq!(after_work(text(host, &listener("end"))), Status::Pass);
    }
}

#[test]
fn an_event_that_only_a_gateways_listener_could_set_off_is_not_called_dead() {
    let gateway = format!("<exclusiveGateway id='xor'>{}</exclusiveGateway>", listener("start"));
    let inner = sub("S", "start2 xor A end2", &gateway);
    assert_eq!(failures(&process("start S end", &inner)), SOUND);
    let caught = process("start S end, failed end", &(inner + &boundary("failed", "S", true, "error")));
    assert!(failures(&caught).contains(&"runs:failed?".to_owned()));
}

#[test]
fn each_instance_of_an_event_subprocess_may_reach_an_end_event_once() {
    let verdict = |paths: &str| {
        let nodes =
            event("startEvent", "asked", "isInterrupting='false'", "message") + &end("tell", "message");
        failures(&process("start A end", &handler(&nodes, paths)))
    };
    assert_eq!(verdict("asked and1 B and2 tell, and1 C and2"), SOUND);
    assert_eq!(verdict("asked and1 or tell, and1 B or"), SOUND);
    assert_eq!(verdict("asked and1 B tell, and1 C tell"), ["proper"]);
}

// Ordinary drawing.

#[test]
fn only_a_plain_end_event_may_be_reached_by_two_flows() {
    assert_eq!(failures(&process("start and A end, and end", "")), SOUND);
    assert_eq!(failures(&process("start and A tell, and tell", &end("tell", "message"))), ["proper"]);
    assert_eq!(failures(&process("start and A C end, and C", "")), ["proper", "safe"]);
}

#[test]
fn a_dead_event_fails_and_takes_no_name_from_a_task() {
    let nodes = "<task id='A' name='Wait'/><intermediateCatchEvent id='lost' name='Wait'/>";
    let text = process("start A end, lost end", nodes);
    assert_eq!(failures(&text), ["runs:lost"]);
    assert!(findings(&text).iter().any(|finding| finding.id == "runs:W.Wait"));
}

#[test]
fn a_cycle_keeps_its_count_in_quotes_and_as_a_duration() {
    let timer = "<boundaryEvent id='late' attachedToRef='A' cancelActivity='false'>
        <timerEventDefinition><timeCycle>= \"R1/P1D\"</timeCycle></timerEventDefinition></boundaryEvent>";
    let verdict = |timer: &str| {
        let files = [("a.bpmn", process("start A end, late B end2", timer))];
        status(
            &run(&files, &["a.bpmn"], &["ltl once in W: G (fired(B) implies X G not fired(B))"]),
            "query:once",
        )
    };
    assert_eq!(verdict(timer), Status::Pass);
    assert_eq!(verdict(&timer.replace("timeCycle", "timeDuration").replace("R1", "R2")), Status::Fail);
}

#[test]
fn a_node_in_a_place_that_the_standard_forbids_is_named() {
    let catcher = event("intermediateCatchEvent", "A", "", "error");
    for misplaced in ["<laneSet><lane><task id='B'/></lane></laneSet>", &catcher] {
        assert!(
            failures(&process("start A end", misplaced)).contains(&"completes?".to_owned()),
            "{misplaced}"
        );
    }
    assert!(warns(&process("start A start", ""), "has an incoming flow"));
    assert!(warns(&process("start end A", ""), "has an outgoing flow"));
}

#[test]
fn parallel_instances_that_wait_at_one_node_are_decided() {
    let times = |count| {
        format!(
            "<multiInstanceLoopCharacteristics><loopCardinality>{count}</loopCardinality></multiInstanceLoopCharacteristics>"
        )
    };
    let verdict = |sent| {
        let sender = body("start Send end", &format!("<task id='Send'>{}</task>", times(sent)));
        let receiver = body("start2 S end2", &sub("S", "start3 catch A end3", &times(3)));
        failures(&pools(&sender, &receiver, "Send catch"))
    };
    assert_eq!(verdict(3), SOUND);
    assert_eq!(verdict(2), ["completes"]);
}
