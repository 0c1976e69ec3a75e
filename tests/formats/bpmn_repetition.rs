//! BPMN's loops, multi-instance activities and repeated events, and the doubts that their reading leaves.

use bauml::report::Status;

use crate::bpmn::*;
use crate::bpmn_engines::{run, status};
use crate::support::*;

fn timer(id: &str, host: &str, time: &str) -> String {
    let definition = format!("<timerEventDefinition>{time}</timerEventDefinition>");
    format!(
        "<boundaryEvent id='{id}' attachedToRef='{host}' cancelActivity='false'>{definition}</boundaryEvent>"
    )
}

pub fn instances(attributes: &str, count: &str) -> String {
    let cardinality = format!("<loopCardinality>{count}</loopCardinality>");
    format!("<multiInstanceLoopCharacteristics {attributes}>{cardinality}</multiInstanceLoopCharacteristics>")
}

fn ltl(text: &str, formula: &str) -> Status {
    status(&run(&[("w.bpmn", text.to_owned())], &["w.bpmn"], &[&format!("ltl q in W: {formula}")]), "query:q")
}

fn at_most(times: usize, action: &str) -> String {
    (0..times)
        .fold(format!("G not fired({action})"), |rest, _| format!("G (fired({action}) implies X {rest})"))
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
