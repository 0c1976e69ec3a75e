//! What mappings, listeners and overlapping instances do to the variables of BPMN.

use crate::bpmn_conditions::{choice_after, message, process, script};
use crate::support::{SOUND, failures};

const STOPS: [&str; 1] = ["completes"];
const TIMER: &str = r#"<boundaryEvent id="late" attachedToRef="t"><timerEventDefinition/></boundaryEvent>"#;

fn extensions(parts: &str) -> String {
    format!("<extensionElements>{parts}</extensionElements>")
}

/// Camunda 8's mappings, such as `input x 2`.
fn mappings(all: &[&str]) -> String {
    let one = |mapping: &&str| {
        let words: Vec<_> = mapping.splitn(3, ' ').collect();
        format!(r#"<z:{} target="{}" source="={}"/>"#, words[0], words[1], words[2])
    };
    format!("<z:ioMapping>{}</z:ioMapping>", all.iter().map(one).collect::<String>())
}

fn output(name: &str, value: &str) -> String {
    extensions(&format!(
        r#"<c:inputOutput><c:outputParameter name="{name}">{value}</c:outputParameter></c:inputOutput>"#
    ))
}

fn subprocess(inside: &str) -> String {
    format!(r#"<subProcess id="t">{inside}<manualTask id="w"/></subProcess>"#)
}

/// Sets `x` to 1 and runs `t`. Then `last`, which is `t` or its timer, leads to a gateway with one condition.
fn after(t: &str, last: &str, condition: &str) -> Vec<String> {
    let nodes = format!(r#"{}{t}<exclusiveGateway id="g"/>"#, script("i", "x", "1"));
    let (leave, test) = (format!("{last} g"), format!("g e {condition}"));
    let flows = ["s i", "i t", &leave, &test, "t e"];
    failures(&process(&nodes, &flows[..if last == "t" { 4 } else { 5 }]))
}

#[test]
fn an_input_hides_the_outer_variable_and_leaves_it_alone() {
    let hiding = subprocess(&extensions(&mappings(&["input x x + 1", "output y x"])));
    assert_eq!(after(&hiding, "t", "=x < 2 and y > 1"), SOUND);
    assert_eq!(after(&hiding, "t", "=x > 1"), STOPS);
    assert_eq!(after(&(hiding + TIMER), "late", "=x > 1"), STOPS);
    let working = format!(r#"{}<task id="k"/>"#, extensions(&mappings(&["input x 2"])));
    assert_eq!(after(&subprocess(&working), "t", "=x < 2"), SOUND);
    let own = format!(r#"<z:script resultVariable="x" expression="=2"/>{}"#, mappings(&["input x 0"]));
    assert_eq!(
        after(&format!(r#"<scriptTask id="t">{}</scriptTask>"#, extensions(&own)), "t", "=x < 2"),
        SOUND
    );
}

#[test]
fn a_multi_instance_subprocess_keeps_its_item_and_writes_its_outputs() {
    let marker = r#"<z:loopCharacteristics inputCollection="=xs" inputElement="x" outputCollection="all"/>"#;
    let marker = format!(
        "<multiInstanceLoopCharacteristics>{}</multiInstanceLoopCharacteristics>",
        extensions(marker)
    );
    let emptied = script("k", "all", "null");
    assert_eq!(after(&subprocess(&format!("{marker}{emptied}")), "t", "=x < 2 and all != null"), SOUND);
    let looping = extensions(&mappings(&["output x 2"])) + "<standardLoopCharacteristics/>";
    assert_eq!(after(&subprocess(&looping), "t", "=x > 1"), SOUND);
}

#[test]
fn an_event_subprocess_gets_its_inputs() {
    let start = r#"<startEvent id="on"><timerEventDefinition/></startEvent>"#;
    let inside = extensions(&mappings(&["input y 2", "output z y"])) + start;
    let handler = format!(r#"<subProcess id="h" triggeredByEvent="true">{inside}</subProcess>"#);
    let nodes = format!(r#"{}{}<exclusiveGateway id="g"/>"#, script("i", "z", "2"), subprocess(&handler));
    assert_eq!(failures(&process(&nodes, &["s i", "i t", "t g", "g e =z > 1 and z < 3"])), SOUND);
}

#[test]
fn the_source_of_an_output_may_be_a_result_of_the_job() {
    let job = format!(r#"<userTask id="t">{}</userTask>"#, extensions(&mappings(&["output y x"])));
    assert_eq!(after(&job, "t", "=y < 2"), STOPS);
    assert_eq!(after(&job, "t", "=x < 2"), SOUND);
}

#[test]
fn the_outputs_of_camunda_7_are_written() {
    assert_eq!(after(&subprocess(&output("x", "${x + 1}")), "t", "${x > 1}"), SOUND);
    assert_eq!(after(&subprocess(&output("x", "5")), "t", "${x > 4}"), SOUND);
    assert_eq!(after(&subprocess(&output("ok", "true")), "t", "${ok}"), SOUND);
    assert_eq!(after(&(subprocess(&output("x", "${2}")) + TIMER), "late", "${x < 2}"), STOPS);
    assert_eq!(after(&subprocess(&output("y", "<c:script/>")), "t", "${x < 2}"), STOPS);
    let task = format!(r#"<serviceTask id="t">{}</serviceTask>"#, output("r", "maybe"));
    assert!(message(&choice_after(&task, ["${r == 'yes'}", "${r == 'no'}"])).ends_with(r#"r = "maybe""#));
}

#[test]
fn a_data_output_association_writes_its_target() {
    let association = "<dataOutputAssociation><targetRef>d</targetRef></dataOutputAssociation>";
    let t = format!(r#"<dataObject id="d" name="x"/>{}"#, subprocess(association));
    assert_eq!(after(&t, "t", "${x < 2}"), STOPS);
}

#[test]
fn an_interrupted_activity_may_have_written() {
    let task = |kind: &str, inside: &str| format!(r#"<{kind} id="t">{}</{kind}>{TIMER}"#, extensions(inside));
    assert_eq!(after(&task("userTask", ""), "late", "${x < 2}"), SOUND);
    for t in [
        task("userTask", r#"<c:taskListener event="create"/>"#),
        task("userTask", r#"<c:executionListener event="end"/>"#),
        task("serviceTask", ""),
    ] {
        assert_eq!(after(&t, "late", "${x < 2}"), STOPS, "{t}");
    }
}

#[test]
fn overlapping_instances_are_unknown_only_if_they_may_race() {
    let body = |first: &str, extra: &str| {
        let flow = |from, to, inside| {
            format!(
                r#"<sequenceFlow id="{from}{to}" sourceRef="{from}" targetRef="{to}">{inside}</sequenceFlow>"#
            )
        };
        let flows = [
            flow("a", "g", ""),
            flow("g", "b", "<conditionExpression>=busy or busy = null</conditionExpression>"),
        ];
        let parts =
            format!(r#"{first}<exclusiveGateway id="g"/>{}{}"#, script("b", "busy", "false"), flows.concat());
        let t =
            format!(r#"<subProcess id="t">{extra}<multiInstanceLoopCharacteristics/>{parts}</subProcess>"#);
        failures(&process(&t, &["s t", "t e"]))
    };
    assert!(body(&script("a", "busy", "true"), "").contains(&"completes?".to_owned()));
    assert_eq!(body(&script("a", "busy", "true"), &extensions(&mappings(&["input busy false"]))), SOUND);
    assert_eq!(body(r#"<task id="a"/>"#, ""), STOPS);
}
