use bauml_lang::workflow::Point;

use crate::support::*;

/// Flows along `paths`, after the elements in `extra`. Any other node's kind is in its name.
pub fn body(paths: &str, extra: &str) -> String {
    let kinds = [
        ("start", "startEvent"),
        ("end", "endEvent"),
        ("xor", "exclusiveGateway"),
        ("and", "parallelGateway"),
        ("or", "inclusiveGateway"),
        ("race", "eventBasedGateway"),
        ("catch", "intermediateCatchEvent"),
        ("", "task"),
    ];
    let mut text = extra.to_owned();
    for name in names(paths).into_iter().filter(|name| !extra.contains(&format!(" id='{name}'"))) {
        text +=
            &format!("<{} id='{name}'/>\n", kinds.iter().find(|kind| name.starts_with(kind.0)).unwrap().1);
    }
    for (from, to) in hops(paths) {
        text += &format!("<sequenceFlow id='{from}-{to}' sourceRef='{from}' targetRef='{to}'/>\n");
    }
    text
}

pub fn file(content: &str) -> String {
    format!("<definitions xmlns='http://www.omg.org/spec/BPMN/20100524/MODEL'>{content}</definitions>")
}

pub fn process(paths: &str, extra: &str) -> String {
    file(&format!("<process id='W'>{}</process>", body(paths, extra)))
}

pub fn pools(one: &str, other: &str, messages: &str) -> String {
    let flow = |(from, to)| format!("<messageFlow sourceRef='{from}' targetRef='{to}'/>");
    let flows: String = hops(messages).into_iter().map(flow).collect();
    let participants =
        "<participant id='p' processRef='P'/><participant id='q' processRef='Q'/><participant id='box'/>";
    file(&format!(
        "<collaboration id='W'>{participants}{flows}</collaboration><process id='P'>{one}</process><process id='Q'>{other}</process>"
    ))
}

pub fn sub(id: &str, paths: &str, extra: &str) -> String {
    format!("<subProcess id='{id}'>{}</subProcess>", body(paths, extra))
}

pub fn event(tag: &str, id: &str, attributes: &str, definition: &str) -> String {
    let (kind, details) = definition.split_once(' ').unwrap_or((definition, ""));
    format!("<{tag} id='{id}' {attributes}><{kind}EventDefinition {details}/></{tag}>")
}

pub fn end(id: &str, definition: &str) -> String {
    event("endEvent", id, "", definition)
}

pub fn boundary(id: &str, host: &str, interrupts: bool, definition: &str) -> String {
    event("boundaryEvent", id, &format!("attachedToRef='{host}' cancelActivity='{interrupts}'"), definition)
}

fn link(tag: &str, id: &str) -> String {
    event(&format!("intermediate{tag}Event"), id, "", "link name='L'")
}

pub fn handler(start: &str, paths: &str) -> String {
    format!("<subProcess id='Handler' triggeredByEvent='true'>{}</subProcess>", body(paths, start))
}

pub fn undoable(task: &str) -> String {
    let association = format!("<association sourceRef='on{task}' targetRef='Undo{task}'/>");
    boundary(&format!("on{task}"), task, true, "compensate")
        + &format!("<task id='Undo{task}' isForCompensation='true'/>{association}")
}

pub fn using(task: &str, reads: &str, writes: &str) -> String {
    let input = format!("<dataInputAssociation><sourceRef>{reads}</sourceRef></dataInputAssociation>");
    format!(
        "<task id='{task}'>{input}<dataOutputAssociation><targetRef>{writes}</targetRef></dataOutputAssociation></task>"
    )
}

// The faults of other tools.

#[test]
fn self_closing_elements_are_read_like_any_other() {
    let closed = process("start xor A and end, xor B and", "");
    let open = closed.replace("<task id='A'/>", "<task id='A'><incoming>xor-A</incoming></task>");
    assert_eq!(failures(&closed), ["completes"]);
    assert_eq!(failures(&open), ["completes"]);
}

#[test]
fn an_event_definition_with_children_keeps_its_meaning() {
    let stop = "<endEvent id='stop'><terminateEventDefinition><documentation>all</documentation></terminateEventDefinition></endEvent>";
    let timer = "<intermediateCatchEvent id='wait'><timerEventDefinition><timeDuration>PT1H</timeDuration></timerEventDefinition></intermediateCatchEvent>";
    assert_eq!(failures(&process("start and xor A xor, and wait stop", &format!("{stop}{timer}"))), SOUND);
}

#[test]
fn an_interrupting_boundary_event_takes_the_activitys_token() {
    let late = boundary("late", "A", true, "timer");
    assert_eq!(failures(&process("start A xor end, late B xor", &late)), SOUND);
    assert_eq!(failures(&process("start A and end, late B and", &late)), ["completes"]);
}

#[test]
fn two_tokens_on_one_flow_do_not_fire_a_parallel_join() {
    let text = process("start and1 A xor and2 C end, and1 B xor, Never and2", "");
    assert_eq!(failures(&text), ["completes", "runs:C", "runs:Never", "safe"]);
}

#[test]
fn an_inclusive_join_waits_for_a_token_behind_a_link() {
    let links = link("Throw", "jump") + &link("Catch", "land");
    assert_eq!(failures(&process("start and A or C end, and B jump, land or", &links)), SOUND);
}

#[test]
fn an_inclusive_join_does_not_wait_for_a_diverted_branch() {
    let late = boundary("late", "B", true, "timer");
    assert_eq!(failures(&process("start and A or C end1, and B or, late end2", &late)), SOUND);
}

#[test]
fn several_link_throws_lead_to_one_catch() {
    let links = link("Throw", "jump1") + &link("Throw", "jump2") + &link("Catch", "land");
    assert_eq!(failures(&process("start xor jump1, xor jump2, land A end", &links)), SOUND);
    assert_eq!(failures(&process("start and jump1, and jump2, land A end", &links)), ["proper", "safe"]);
}

#[test]
fn a_compensation_handler_runs_after_its_activity_has_completed() {
    let extra = undoable("A") + &undoable("B") + &end("undo", "compensate");
    assert_eq!(failures(&process("start A B xor end, xor undo", &extra)), SOUND);
    assert_eq!(failures(&process("start A xor B end, xor undo", &extra)), ["runs:UndoB"]);
}

#[test]
fn an_endless_loop_is_not_sound() {
    assert_eq!(failures(&process("start xor1 end, xor1 xor2 A xor2", "")), ["completes"]);
}

// The rest of the standard.

#[test]
fn an_inclusive_join_waits_for_an_activity_whose_boundary_event_has_fired() {
    let once = "<timerEventDefinition><timeDuration>PT1H</timeDuration></timerEventDefinition>";
    let also = boundary("also", "A", false, "timer").replace("<timerEventDefinition />", once);
    assert_eq!(failures(&process("start A or end, also or", &also)), SOUND);
}

#[test]
fn wide_inclusive_gateways_agree_with_narrow_ones() {
    for width in [3, 9] {
        let branches = |join| (0..width).map(|i| format!("or1 T{i} {join}")).collect::<Vec<_>>().join(",");
        assert_eq!(failures(&process(&format!("start or1, {}, or2 end", branches("or2")), "")), SOUND);
        assert_eq!(
            failures(&process(&format!("start or1, {}, and end", branches("and")), "")),
            ["completes"]
        );
    }
}

#[test]
fn a_default_flow_excludes_the_conditional_ones() {
    let text = process("start A B xor end, A C xor", "<task id='A' default='A-C'/>");
    let text = text.replace(
        "targetRef='B'/>",
        "targetRef='B'><conditionExpression>x</conditionExpression></sequenceFlow>",
    );
    assert_eq!(failures(&text), SOUND);
    assert_eq!(failures(&text.replace(" default='A-C'", "")), ["proper", "safe"]);
}

#[test]
fn tokens_of_a_non_interrupting_event_may_share_an_end_event_but_not_a_flow() {
    let also = boundary("also", "A", false, "timer");
    let telling = also.clone() + &end("tell", "message");
    assert_eq!(failures(&process("start and A tell, and B end, also tell", &telling)), SOUND);
    assert_eq!(failures(&process("start and A tell, and B tell, also tell", &telling)), ["proper"]);
    assert_eq!(failures(&process("start A xor end, also xor", &also)), ["safe"]);
}

#[test]
fn a_token_counts_again_once_it_is_joined_with_one_that_does() {
    let also = boundary("also", "A", false, "timer");
    assert_eq!(
        failures(&process(
            "start and1 A tell, and1 B and2 tell, also and2",
            &(also + &end("tell", "message"))
        )),
        ["completes", "proper"]
    );
}

#[test]
fn many_branches_with_ends_of_their_own_are_decided() {
    let branches: String = (0..40).map(|i| format!(", and T{i} end{i}, late{i} endLate{i}")).collect();
    let events: String =
        (0..40).map(|i| boundary(&format!("late{i}"), &format!("T{i}"), true, "timer")).collect();
    assert_eq!(failures(&process(&format!("start and{branches}"), &events)), SOUND);
}

#[test]
fn end_events_are_counted_afresh_at_each_entry() {
    let inner = sub("S", "start2 and end2, and end3", "");
    assert_eq!(failures(&process("start xor1 S xor2 end, xor2 xor1", &inner)), SOUND);
}

#[test]
fn a_terminate_event_ends_only_its_own_subprocess() {
    let inner = sub("S", "start2 and xor A xor, and stop", &end("stop", "terminate"));
    assert_eq!(failures(&process("start S After end", &inner)), SOUND);
}

#[test]
fn an_error_goes_to_the_nearest_event_that_matches() {
    let inner = sub("Inner", "start3 fail", &end("fail", "error errorRef='late'"));
    let outer = sub(
        "S",
        "start2 Inner end2, other Wrong end2",
        &(inner + &boundary("other", "Inner", true, "error errorRef='broke'")),
    );
    let events = boundary("named", "S", true, "error errorRef='late'") + &boundary("any", "S", true, "error");
    let text = process("start S After end, named Right end, any Fallback end", &(outer + &events));
    assert_eq!(failures(&text), ["runs:After", "runs:Fallback", "runs:Wrong", "runs:any", "runs:other"]);
}

#[test]
fn a_catch_event_that_leads_out_of_its_subprocess_is_a_boundary_event() {
    let inner = sub(
        "S",
        "start2 fail",
        &(end("fail", "error") + &event("intermediateCatchEvent", "caught", "", "error")),
    );
    assert_eq!(failures(&process("start S After end, caught Mend end", &inner)), ["runs:After"]);
}

#[test]
fn an_escalation_leaves_its_subprocess_running() {
    let inner = sub("S", "start2 tell A end2", &event("intermediateThrowEvent", "tell", "", "escalation"));
    let text = |interrupts| {
        process(
            "start S and end, told and",
            &(inner.clone() + &boundary("told", "S", interrupts, "escalation")),
        )
    };
    assert_eq!(failures(&text(false)), SOUND);
    assert_eq!(failures(&text(true)), ["completes", "runs:A"]);
}

#[test]
fn an_interrupting_event_subprocess_rescues_a_stuck_process() {
    let text = |interrupts| {
        let start = event("startEvent", "alarm", &format!("isInterrupting='{interrupts}'"), "timer");
        process("start xor A and end, xor B and", &handler(&start, "alarm Clean end2"))
    };
    assert_eq!(failures(&text(true)), SOUND);
    assert_eq!(failures(&text(false)), ["completes"]);
}

#[test]
fn a_cancelled_transaction_is_compensated_last_activity_first() {
    let data = "<dataObject id='refund'/>".to_owned()
        + &using("UndoA", "refund", "")
        + &using("UndoB", "", "refund");
    let extra = (undoable("A") + &undoable("B")).replace("<task id='Undo", "<textAnnotation id='Was")
        + &data
        + &end("give-up", "cancel");
    let inner =
        format!("<transaction id='T'>{}</transaction>", body("start2 A B xor end2, xor give-up", &extra));
    let text =
        process("start T end, cancelled Tell end", &(inner + &boundary("cancelled", "T", true, "cancel")));
    assert_eq!(failures(&text), SOUND);
    assert_eq!(
        failures(
            &text
                .replace("sourceRef='onA'", "sourceRef='x'")
                .replace("sourceRef='onB'", "sourceRef='onA'")
                .replace("sourceRef='x'", "sourceRef='onB'")
        ),
        ["initialised:refund"]
    );
}

#[test]
fn a_caller_is_stuck_where_its_callee_is() {
    let caller = body("start Call After end", "<callActivity id='Call' calledElement='Callee'/>");
    let text = |callee: String| {
        file(&format!("<process id='W'>{caller}</process><process id='Callee'>{callee}</process>"))
    };
    assert_eq!(
        failures(&text(body("start2 xor A and end2, xor B and", ""))),
        ["completes", "completes:Callee", "runs:After"]
    );
    assert_eq!(
        failures(&text(body("start2 Back end2", "<callActivity id='Back' calledElement='W'/>"))),
        ["completes", "completes:Callee", "runs:After"]
    );
}

#[test]
fn pools_that_wait_for_each_other_deadlock() {
    let (one, other) = (body("start1 catch1 Send1 end1", ""), body("start2 catch2 Send2 end2", ""));
    assert_eq!(
        failures(&pools(&one, &other, "Send1 catch2, Send2 catch1")),
        ["completes", "runs:Send1", "runs:Send2", "runs:catch1", "runs:catch2"]
    );
    assert_eq!(failures(&pools(&one, &other, "Send1 catch2, Send2 catch1, box catch1")), SOUND);
}

#[test]
fn an_activity_with_messages_both_ways_sends_first() {
    let text = pools(&body("start1 Ask end1", ""), &body("start2 Answer end2", ""), "Ask start2, Answer Ask");
    assert_eq!(failures(&text), SOUND);
}

#[test]
fn an_event_based_gateway_follows_the_message_that_comes() {
    let sender = body("start1 xor1 Yes end1, xor1 No end1", "");
    let text = |gateway: &str| {
        pools(
            &sender,
            &body(&format!("start2 {gateway} catch1 end2, {gateway} catch2 end2"), ""),
            "Yes catch1, No catch2",
        )
    };
    assert_eq!(failures(&text("race")), SOUND);
    assert_eq!(failures(&text("xor2")), ["completes"]);
}

#[test]
fn a_message_start_event_starts_per_message_or_never() {
    let sender = body("start1 xor First Second catch1 catch2 end1, xor end1", "");
    let receiver = body("start2 xor2 Reply1 end2, xor2 Reply2 end2", "");
    let both = "First start2, Second start2, end2 catch1, end2 catch2";
    assert_eq!(failures(&pools(&sender, &receiver, both)), SOUND);
}

#[test]
fn with_no_start_event_every_first_activity_starts() {
    assert_eq!(failures(&process("A and C, B and", "")), SOUND);
    assert_eq!(failures(&process("start A and C, B and", "")), ["completes", "runs:B", "runs:C"]);
}

#[test]
fn a_data_object_can_be_read_before_a_parallel_branch_writes_it() {
    let data =
        "<dataObject id='o'/><dataObjectReference id='r' name='Invoice' dataObjectRef='o'/>".to_owned();
    let data = data + &using("Write", "", "r") + &using("Read", "r", "");
    assert_eq!(failures(&process("start Write Read end", &data)), SOUND);
    assert_eq!(
        failures(&process("start and1 Write and2 end, and1 Read and2", &data)),
        ["initialised:Invoice"]
    );
}

#[test]
fn quantities_weigh_the_flows() {
    let tasks = "<task id='A' completionQuantity='2'/><task id='B' startQuantity='2'/>";
    assert_eq!(failures(&process("start A B end", tasks)), ["safe"]);
    assert_eq!(
        failures(&process("start B end", "<task id='B' startQuantity='2'/>")),
        ["completes", "runs:B"]
    );
}

#[test]
fn what_is_not_modelled_makes_the_checks_unknown() {
    for odd in ["<complexGateway id='vote'/>", "<x:poll xmlns:x='urn:x' id='vote'/>"] {
        let text = process("start and vote end, and A vote", odd);
        assert!(failures(&text).starts_with(&["completes?".into(), "proper?".into()]));
        let span = read(&text).workflows[0].unmodelled[0].span;
        assert!(odd.starts_with(&text[span.start..span.end]));
    }
}

#[test]
fn slips_get_a_warning_and_a_repeated_id_is_refused() {
    let dangling = process("start A", "<sequenceFlow sourceRef='A' targetRef='gone'/>");
    assert!(warns(&dangling, "enters no node") && failures(&dangling).is_empty());
    assert!(refusal(&process("start A", "<task id='A'/><task id='A'/>")).contains("also used on line"));
    assert!(refusal(&file("<process id='W'/>")).contains("no process"));
}

#[test]
fn names_are_tidied_and_a_tools_own_attributes_are_ignored() {
    let task = "<task xmlns:x='urn:x' x:name='no' id='A' name='Prüfe&#10;  订单'/>";
    assert_eq!(failures(&process("start end, A end", task)), ["runs:Prüfe 订单"]);
}

#[test]
fn each_element_keeps_its_plane() {
    let plane = |id| {
        format!(
            "<BPMNDiagram><BPMNPlane><BPMNShape bpmnElement='{id}'><Bounds x='10' y='20' width='100' height='80'/></BPMNShape></BPMNPlane></BPMNDiagram>"
        )
    };
    let text = process("S", &sub("S", "A", ""))
        .replace("</definitions>", &(plane("S") + &plane("A") + "</definitions>"));
    let diagram = read(&text).workflows.remove(0).diagram;
    let drawing = |id| diagram.elements.iter().find(|one| one.id == id).unwrap().drawing.clone().unwrap();
    assert_eq!(drawing("S").points, [Point { x: 10.0, y: 20.0 }, Point { x: 110.0, y: 100.0 }]);
    assert_eq!((drawing("S").plane.1, drawing("A").plane.1), (0, 1));
}
