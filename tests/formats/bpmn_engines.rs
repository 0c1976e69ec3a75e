//! BPMN as engines run it: errors from code, calls, repetition, signals, and what is not modelled.

use std::sync::Arc;

use bauml::report::{Report, Status};
use bauml::{InMemory, Settings};

use crate::bpmn::*;
use crate::support::*;

const ERRORS: &str = "<error id='late' errorCode='L'/><error id='broke' errorCode='B'/>";

fn declaring(declarations: &str, text: &str) -> String {
    text.replace("</definitions>", &format!("{declarations}</definitions>"))
}

fn named_process(id: &str, paths: &str, extra: &str) -> String {
    format!("<process id='{id}'>{}</process>", body(paths, extra))
}

fn call(id: &str, callee: &str) -> String {
    format!("<callActivity id='{id}' calledElement='{callee}'/>")
}

fn timer(id: &str, host: &str, time: &str) -> String {
    let definition = format!("<timerEventDefinition>{time}</timerEventDefinition>");
    format!(
        "<boundaryEvent id='{id}' attachedToRef='{host}' cancelActivity='false'>{definition}</boundaryEvent>"
    )
}

fn instances(attributes: &str, count: &str) -> String {
    let cardinality = format!("<loopCardinality>{count}</loopCardinality>");
    format!("<multiInstanceLoopCharacteristics {attributes}>{cardinality}</multiInstanceLoopCharacteristics>")
}

fn run(files: &[(&str, String)], paths: &[&str], queries: &[&str]) -> Report {
    let files = Arc::new(files.iter().cloned().collect::<InMemory>());
    let queries = queries.iter().map(|&query| query.to_owned()).collect();
    bauml::check(paths, &Settings { files, queries, ..Settings::default() })
}

/// The status of a check in the first file's report.
fn status(report: &Report, id: &str) -> Status {
    let mut findings = report.files[0].workflows.iter().flat_map(|workflow| &workflow.findings);
    findings
        .find(|finding| finding.id == id)
        .unwrap_or_else(|| panic!("{id}: {:?}", report.files[0].errors))
        .status
        .into()
}

fn ltl(text: &str, formula: &str) -> Status {
    status(&run(&[("w.bpmn", text.to_owned())], &["w.bpmn"], &[&format!("ltl q in W: {formula}")]), "query:q")
}

fn at_most(times: usize, action: &str) -> String {
    (0..times)
        .fold(format!("G not fired({action})"), |rest, _| format!("G (fired({action}) implies X {rest})"))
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
    for activity in [&call("Call", "Pay"), zeebe] {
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

// Loops and multi-instance activities.

#[test]
fn an_activity_that_may_run_no_round_may_not_write() {
    let text = |marker: &str| {
        let write = using("Write", "", "o").replace("</task>", &format!("{marker}</task>"));
        process("start Write Read end", &format!("<dataObject id='o'/>{write}{}", using("Read", "o", "")))
    };
    let over_list = "<multiInstanceLoopCharacteristics xmlns:c='urn:c' c:collection='${items}'/>";
    for marker in ["<standardLoopCharacteristics testBefore='true'/>", over_list, &instances("", "${n}")] {
        assert_eq!(failures(&text(marker)), ["initialised:o"], "{marker}");
    }
    let collecting =
        instances("", "${n}").replace("<loopC", "<loopDataOutputRef>o</loopDataOutputRef><loopC");
    for marker in [
        "<standardLoopCharacteristics/>",
        "<multiInstanceLoopCharacteristics/>",
        &instances("", "${2}"),
        &collecting,
    ] {
        assert_eq!(failures(&text(marker)), SOUND, "{marker}");
    }
    assert_eq!(failures(&text(&instances("", "0"))), ["initialised:o", "runs:Write"]);
}

#[test]
fn each_round_sends_and_receives_a_message() {
    let text = |sent: &str, received: &str| {
        let sender = body("start1 Send end1", &format!("<task id='Send'>{}</task>", instances("", sent)));
        let receiver = body("start2 Get end2", &format!("<task id='Get'>{}</task>", instances("", received)));
        pools(&sender, &receiver, "Send Get")
    };
    assert_eq!(failures(&text("3", "3")), SOUND);
    assert_eq!(failures(&text("3", "4")), ["completes"]);
    assert_eq!(failures(&text("3", "${n}")), ["completes"]);
    assert_eq!(failures(&text("${n}", "${n}")), ["completes?", "proper?", "safe?"]);
}

#[test]
fn a_query_sees_every_round_and_doubts_those_that_overlap() {
    let text = |attributes| {
        let inner = sub("S", "start2 A B end2", &instances(attributes, "2"));
        process("start S C end", &inner)
    };
    let (sequential, parallel) = (text("isSequential='true'"), text(""));
    assert_eq!([1, 2].map(|times| ltl(&sequential, &at_most(times, "A"))), [Status::Fail, Status::Pass]);
    let takes_turns = "G (fired(A) implies X ((not fired(A)) U fired(B)))";
    assert_eq!([&sequential, &parallel].map(|text| ltl(text, takes_turns)), [Status::Pass, Status::Unknown]);
    assert_eq!(ltl(&parallel, &at_most(1, "C")), Status::Pass);
    assert_eq!(failures(&parallel), SOUND);
}

#[test]
fn an_ad_hoc_subprocess_may_repeat_its_activities() {
    let text =
        process("start S end", "<adHocSubProcess id='S'><task id='A'/><task id='B'/></adHocSubProcess>");
    assert_eq!(failures(&text), SOUND);
    assert_eq!(ltl(&text, &at_most(1, "A")), Status::Fail);
}

#[test]
fn instances_that_could_take_each_others_messages_leave_completion_unknown() {
    let inner = sub("S", "start3 catch1 catch2 end3", &instances("", "2"));
    let text = pools(
        &body("start1 A B C D end1", ""),
        &body("start2 S end2", &inner),
        "A catch1, B catch2, C catch1, D catch2",
    );
    assert_eq!(failures(&text), ["completes?"]);
    assert_eq!(failures(&text.replace("Characteristics >", "Characteristics isSequential='true'>")), SOUND);
}

#[test]
fn a_deadlock_that_a_second_instance_would_resolve_is_no_failure() {
    let client = body(
        "start1 Ask1 Ask2 catch1 Go1 Go2 end1",
        &format!("<task id='catch1'>{}</task>", instances("", "2")),
    );
    let server = body("start2 Offer catch2 end2", "");
    let text = pools(&client, &server, "Ask1 start2, Ask2 start2, Offer catch1, Go1 catch2, Go2 catch2");
    assert_eq!(failures(&text), ["completes?", "proper?", "runs:Go1?", "runs:Go2?", "runs:catch2?", "safe?"]);
    assert_eq!(ltl(&text, "F finished"), Status::Unknown);
}

#[test]
fn instances_that_can_be_cancelled_between_two_messages_are_not_passed() {
    let text = |condition: &str| {
        let marker = instances("", "2").replace("<loopC", &format!("{condition}<loopC"));
        let sender = body("start1 S end1", &sub("S", "start3 A B end3", &marker));
        pools(&sender, &body("start2 catch1 catch2 end2", ""), "A catch1, B catch2")
    };
    assert_eq!(failures(&text("")), SOUND);
    assert!(
        failures(&text("<completionCondition>done</completionCondition>")).contains(&"completes?".to_owned())
    );
}

#[test]
fn a_pool_of_several_participants_is_not_passed_as_one() {
    let text = pools(&body("start1 Send end1", ""), &body("start2 catch end2", ""), "Send catch");
    assert_eq!(failures(&text), SOUND);
    let several = text.replace("processRef='Q'/>", "processRef='Q'><participantMultiplicity/></participant>");
    assert_eq!(failures(&several), ["completes?", "proper?", "safe?"]);
}

#[test]
fn an_activity_that_completes_twice_is_not_said_to_be_compensated_once() {
    let extra = undoable("A") + &end("undo", "compensate");
    assert_eq!(ltl(&process("start A undo", &extra), &at_most(1, "UndoA")), Status::Pass);
    let looping = process("start xor1 A xor2 undo, xor2 xor1", &extra);
    assert_eq!(ltl(&looping, &at_most(1, "UndoA")), Status::Unknown);
    assert_eq!(failures(&looping), SOUND);
}

// Events that fire again.

#[test]
fn a_timer_fires_as_often_as_it_says() {
    let text = |time| process("start A end, again Remind end2", &timer("again", "A", time));
    assert_eq!(ltl(&text("<timeDuration>P1D</timeDuration>"), &at_most(1, "Remind")), Status::Pass);
    let twice = text("<timeCycle>R2/P1D</timeCycle>");
    assert_eq!(ltl(&twice, &at_most(1, "Remind")), Status::Fail);
    assert_ne!(ltl(&twice, &at_most(2, "Remind")), Status::Fail);
    let endless = text("<timeCycle>0 0 9 * * ?</timeCycle>");
    assert_eq!(ltl(&endless, &at_most(3, "Remind")), Status::Fail);
    assert_eq!(failures(&endless), SOUND);
}

#[test]
fn a_second_firing_can_pass_an_inclusive_join_alone() {
    let text = |time| process("start A or B end, again or", &timer("again", "A", time));
    assert_eq!(failures(&text("<timeDate>2030-01-01</timeDate>")), SOUND);
    assert_eq!(failures(&text("<timeCycle>R2/P1D</timeCycle>")), ["safe"]);
}

#[test]
fn firings_may_follow_each_other_but_one_may_not_double_its_token() {
    let again = timer("again", "A", "<timeDuration>P1D</timeDuration>");
    assert_eq!(failures(&process("start xor1 A xor2 end, xor2 xor1, again B C end2", &again)), SOUND);
    assert_eq!(failures(&process("start A end, again and B xor end2, and C xor", &again)), ["safe"]);
}

#[test]
fn an_event_subprocess_starts_for_each_message() {
    let answering =
        handler(&event("startEvent", "asked", "isInterrupting='false'", "message"), "asked Reply end3");
    let client = body("start1 Ask1 catch1 Ask2 Done end1", "");
    let server = body("start2 catch3 end2", &answering);
    let text = pools(&client, &server, "Ask1 asked, Ask2 asked, Reply catch1, Done catch3");
    assert_eq!(failures(&text), SOUND);
    assert_eq!(ltl(&text, &at_most(1, "Reply")), Status::Fail);
}

#[test]
fn each_escalation_fires_its_boundary_event() {
    let tell = |id| event("intermediateThrowEvent", id, "", "escalation");
    let inner = sub("S", "start2 tell1 tell2 end2", &(tell("tell1") + &tell("tell2")));
    assert_eq!(
        failures(&process(
            "start S and end, told and",
            &(inner + &boundary("told", "S", false, "escalation"))
        )),
        ["completes"]
    );
}

// Signals.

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

// Ordinary drawing.

#[test]
fn only_a_plain_end_event_may_be_reached_by_two_flows() {
    assert_eq!(failures(&process("start and A end, and end", "")), SOUND);
    assert_eq!(failures(&process("start and A tell, and tell", &end("tell", "message"))), ["proper"]);
    assert_eq!(failures(&process("start and A C end, and C", "")), ["proper", "safe"]);
}

#[test]
fn a_document_comes_from_outside_unless_something_writes_a_copy_of_it() {
    let copy = |id| {
        format!("<dataObject id='o{id}'/><dataObjectReference id='{id}' name='Offer' dataObjectRef='o{id}'/>")
    };
    let data = copy("x") + &copy("y") + &using("Read", "y", "");
    assert_eq!(failures(&process("start Read end", &data)), SOUND);
    let data = data + &using("Write", "", "x");
    assert_eq!(failures(&process("start Write Read end", &data)), SOUND);
    assert_eq!(failures(&process("start Read Write end", &data)), ["initialised:Offer"]);
}

#[test]
fn a_dead_event_fails_and_takes_no_name_from_a_task() {
    let nodes = "<task id='A' name='Wait'/><intermediateCatchEvent id='lost' name='Wait'/>";
    let text = process("start A end, lost end", nodes);
    assert_eq!(failures(&text), ["runs:lost"]);
    assert!(findings(&text).iter().any(|finding| finding.id == "runs:W.Wait"));
}

// What is not modelled.

fn passing() -> String {
    let data = "<dataObject id='o'/>".to_owned() + &using("A", "", "o") + &using("B", "o", "");
    let inner = sub("S", "start2 C end2", &instances("isSequential='true'", "2"));
    let gateway = "<eventBasedGateway id='race' eventGatewayType='Exclusive'/>";
    let extra = data + &inner + gateway + &boundary("late", "S", true, "timer");
    pools(&body("start A B S race catch end, late end", &extra), &body("start3 Send end3", ""), "Send catch")
}

#[test]
fn an_unknown_element_or_value_lets_no_check_pass() {
    assert_eq!(failures(&passing()), SOUND);
    let changes = [
        ("<task id='C'/>", "<task id='C'/><retryTask id='x'/>", "`retryTask`"),
        ("<task id='C'/>", "<task id='C'><deadline/></task>", "`deadline`"),
        ("<task id='C'/>", "<x:task xmlns:x='urn:x' id='C'/>", "own element `task`"),
        ("<task id='C'/>", "<task id='C' skip='true'/>", "`skip`"),
        ("<task id='C'/>", "<task id='C' startQuantity='many'/>", "`many`"),
        ("<timerEventDefinition />", "<weatherEventDefinition/>", "`weatherEventDefinition`"),
        ("<timerEventDefinition />", "<terminateEventDefinition/>", "`terminateEventDefinition`"),
        ("<timerEventDefinition />", "<eventDefinitionRef>gone</eventDefinitionRef>", "not in the file"),
        ("<loopCardinality>", "<complexBehaviorDefinition/><loopCardinality>", "`complexBehaviorDefinition`"),
        ("cancelActivity='true'", "cancelActivity='sometimes'", "`sometimes`"),
        ("isSequential='true'", "isSequential='maybe'", "`maybe`"),
        ("'Exclusive'", "'Inclusive'", "`Inclusive`"),
        ("<participant id='box'/>", "<broadcastFlow/>", "`broadcastFlow`"),
        ("</definitions>", "<extension definition='x:y' mustUnderstand='true'/></definitions>", "`x:y`"),
        ("</definitions>", "<signal xmlns:f='urn:f' f:scope='tenant'/></definitions>", "`tenant`"),
    ];
    for (old, new, name) in changes {
        for finding in findings(&passing().replace(old, new)) {
            let reason = finding.reason.map(|reason| format!("{reason:?}")).unwrap_or_default();
            assert!(
                finding.status == bauml::net::Status::Unknown && reason.contains(name),
                "{new}: {reason}"
            );
        }
    }
}

#[test]
fn what_is_unknown_in_a_data_association_leaves_control_flow_decided() {
    let text = passing().replace("<sourceRef>o</sourceRef>", "<sourceRef>o</sourceRef><filter/>");
    assert_eq!(failures(&text), ["initialised:o?"]);
}

#[test]
fn documentation_and_engines_extensions_are_harmless() {
    let task = "<userTask xmlns:c='http://camunda.org/schema/1.0/bpmn' id='C' c:asyncBefore='true' isForCompensation=''>
        <documentation><b>Call</b></documentation><extensionElements><c:formData><c:formField/></c:formData></extensionElements>
        <potentialOwner><resourceAssignmentExpression/></potentialOwner></userTask><textAnnotation><text/></textAnnotation>";
    assert_eq!(failures(&passing().replace("<task id='C'/>", task)), SOUND);
}
