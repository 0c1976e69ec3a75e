//! BPMN's data: which drawings read and write a document, and when it is there.

use crate::bpmn::*;
use crate::bpmn_engines::declaring;
use crate::support::*;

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
fn a_node_may_do_with_only_some_of_its_data() {
    let verdict = |sets: &str| {
        let write = format!(
            "<task id='Write'><ioSpecification><dataOutput id='a'/><dataOutput id='b'/>{sets}</ioSpecification>
            <dataOutputAssociation><sourceRef>a</sourceRef><targetRef>x</targetRef></dataOutputAssociation></task>"
        );
        failures(&process(
            "start Write Read end",
            &format!("<dataObject id='x'/>{write}{}", using("Read", "x", "")),
        ))
    };
    let [a, b] = ["a", "b"].map(|output| format!("<dataOutputRefs>{output}</dataOutputRefs>"));
    assert_eq!(verdict("<outputSet/>"), SOUND);
    assert_eq!(verdict(&format!("<outputSet>{a}</outputSet><outputSet>{a}{b}</outputSet>")), SOUND);
    assert_eq!(verdict(&format!("<outputSet>{a}</outputSet><outputSet>{b}</outputSet>")), ["initialised:x"]);
    let optional = format!("<outputSet>{a}<optionalOutputRefs>a</optionalOutputRefs></outputSet>");
    assert_eq!(verdict(&optional), ["initialised:x"]);

    let input = |name: &str| {
        format!(
            "<ioSpecification><dataInput id='i{name}'/><inputSet><dataInputRefs>i{name}</dataInputRefs></inputSet></ioSpecification>
            <dataInputAssociation><sourceRef>{name}</sourceRef><targetRef>i{name}</targetRef></dataInputAssociation>"
        )
    };
    let either = format!(
        "<dataObject id='x'/><dataObject id='y'/><task id='Read'>{}{}</task>",
        input("x"),
        input("y")
    );
    let nodes = either + &using("A", "", "x") + &using("B", "", "y");
    assert_eq!(
        failures(&process("start xor A Read end, xor B Read", &nodes)),
        ["initialised:x?", "initialised:y?"]
    );
}

#[test]
fn an_inclusive_gateway_always_takes_a_bare_flow_beside_conditional_ones() {
    let nodes = "<dataObject id='x'/>".to_owned() + &using("Write", "", "x") + &using("Read", "x", "");
    let free = process("start or1 Write or2 Read end, or1 B or2", &nodes);
    let mixed = free.replace(
        "targetRef='B'/>",
        "targetRef='B'><conditionExpression>b</conditionExpression></sequenceFlow>",
    );
    assert_eq!(failures(&free), ["initialised:x"]);
    assert_eq!(failures(&mixed), SOUND);
    assert_eq!(
        failures(&mixed.replace("targetRef='Write'", "name='large' targetRef='Write'")),
        ["initialised:x"]
    );
}

#[test]
fn an_association_counts_with_two_arrowheads_and_in_a_collaboration() {
    let arrow = |direction| {
        format!("<association sourceRef='x' targetRef='Read' associationDirection='{direction}'/>")
    };
    let data = "<dataObject id='x'/>".to_owned() + &using("Write", "", "x");
    assert_eq!(
        failures(&process("start Read Write end", &(data.clone() + &arrow("Both")))),
        ["initialised:x"]
    );
    assert_eq!(
        failures(&process("start Read end", &format!("<dataObject id='x'/>{}", arrow("Both")))),
        SOUND
    );
    let collaboration = format!("<collaboration>{}</collaboration>", arrow("One"));
    assert_eq!(
        failures(&declaring(&collaboration, &process("start Read Write end", &data))),
        ["initialised:x"]
    );
}
