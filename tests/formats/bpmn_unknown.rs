//! The BPMN reader skips nothing: what it does not know lets no check that it could affect pass.

use crate::bpmn::*;
use crate::bpmn_repetition::instances;
use crate::support::*;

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
        ("<task id='C'/>", "<task id='C'><x:script xmlns:x='urn:x'/></task>", "own element `script`"),
        ("<task id='C'/>", "<task id='C'/><x:property xmlns:x='urn:x'/>", "`property`"),
        ("<loopCardinality>2", "<loopCardinality>-1", "`-1`"),
        ("<loopCardinality>2", "<loopCardinality>${2.5}", "2.5"),
        (
            "<startEvent id='start'/>",
            "<startEvent id='start'><errorEventDefinition/></startEvent>",
            "error start",
        ),
        (
            "<startEvent id='start2'/>",
            "<startEvent id='start2'><escalationEventDefinition/></startEvent>",
            "escalation start",
        ),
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
