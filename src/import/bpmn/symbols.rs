//! The symbol that BPMN has for each element.

use bauml_lang::workflow::drawing::{
    ActivityType, DataRole, EventPosition, EventTrigger, GatewayType, LoopType, Symbol,
};
use roxmltree::Node;

use super::document::Document;
use crate::import::xml::{attribute, child, flag, tag};

/// Whatever has no symbol of its own is drawn as a task.
pub fn of(document: &Document, node: Node, is_vertical: bool) -> Symbol {
    match tag(node) {
        "startEvent" => event(document, node, EventPosition::Start),
        "intermediateCatchEvent" | "boundaryEvent" => event(document, node, EventPosition::Catch),
        "intermediateThrowEvent" => event(document, node, EventPosition::Throw),
        "endEvent" => event(document, node, EventPosition::End),
        "exclusiveGateway" => Symbol::Gateway(GatewayType::Exclusive),
        "parallelGateway" => Symbol::Gateway(GatewayType::Parallel),
        "inclusiveGateway" => Symbol::Gateway(GatewayType::Inclusive),
        "complexGateway" => Symbol::Gateway(GatewayType::Complex),
        "eventBasedGateway" => Symbol::Gateway(match attribute(node, "eventGatewayType").map(str::trim) {
            Some("Parallel") => GatewayType::ParallelEventBased,
            _ if is_set(node, "instantiate") => GatewayType::Instantiating,
            _ => GatewayType::EventBased,
        }),
        "dataObject" | "dataObjectReference" => {
            data(document.referent(node, "dataObjectRef").unwrap_or(node), None)
        }
        "dataInput" => data(node, Some(DataRole::Input)),
        "dataOutput" => data(node, Some(DataRole::Output)),
        "dataStoreReference" => Symbol::DataStore,
        "participant" | "process" => {
            let most = child(node, "participantMultiplicity").map(|range| attribute(range, "maximum"));
            Symbol::Pool { is_vertical, is_multiple: most.is_some_and(|most| most != Some("1")) }
        }
        "lane" => Symbol::Lane { is_vertical },
        "textAnnotation" => Symbol::Annotation,
        "group" => Symbol::Group,
        "sequenceFlow" => sequence_flow(document, node),
        "messageFlow" => Symbol::MessageFlow,
        "dataInputAssociation" | "dataOutputAssociation" => Symbol::Association { heads: [false, true] },
        "association" => {
            let direction = attribute(node, "associationDirection");
            Symbol::Association {
                heads: [direction == Some("Both"), matches!(direction, Some("One" | "Both"))],
            }
        }
        _ => activity(node),
    }
}

fn is_set(node: Node, name: &str) -> bool {
    flag(node, name) == Some(true)
}

fn event(document: &Document, node: Node, position: EventPosition) -> Symbol {
    let held = node.children().chain(document.referents(node, "eventDefinitionRef"));
    let definitions: Vec<_> = held.filter_map(|part| tag(part).strip_suffix("EventDefinition")).collect();
    let trigger = match definitions[..] {
        ["message"] => Some(EventTrigger::Message),
        ["timer"] => Some(EventTrigger::Timer),
        ["conditional"] => Some(EventTrigger::Conditional),
        ["signal"] => Some(EventTrigger::Signal),
        ["link"] => Some(EventTrigger::Link),
        ["terminate"] => Some(EventTrigger::Terminate),
        ["compensate"] => Some(EventTrigger::Compensation),
        ["error"] => Some(EventTrigger::Error),
        ["escalation"] => Some(EventTrigger::Escalation),
        ["cancel"] => Some(EventTrigger::Cancel),
        [] | [_] => None,
        _ if is_set(node, "parallelMultiple") => Some(EventTrigger::ParallelMultiple),
        _ => Some(EventTrigger::Multiple),
    };
    // Tools save these two flags also where they mean nothing.
    let may_go_on = match tag(node) {
        "boundaryEvent" => flag(node, "cancelActivity") == Some(false),
        "startEvent" => {
            node.parent().is_some_and(|holder| is_set(holder, "triggeredByEvent"))
                && flag(node, "isInterrupting") == Some(false)
        }
        _ => false,
    };
    let is_always_solid =
        matches!(trigger, Some(EventTrigger::Error | EventTrigger::Cancel | EventTrigger::Compensation));
    Symbol::Event { position, trigger, interrupts: is_always_solid || !may_go_on }
}

fn activity(node: Node) -> Symbol {
    let kind = match tag(node) {
        "userTask" => ActivityType::User,
        "manualTask" => ActivityType::Manual,
        "serviceTask" => ActivityType::Service,
        "scriptTask" => ActivityType::Script,
        "businessRuleTask" => ActivityType::BusinessRule,
        "sendTask" => ActivityType::Send,
        "receiveTask" => ActivityType::Receive,
        "callActivity" => ActivityType::Call,
        "subProcess" if is_set(node, "triggeredByEvent") => ActivityType::EventSubprocess,
        "subProcess" => ActivityType::Subprocess,
        "adHocSubProcess" => ActivityType::AdHoc,
        "transaction" => ActivityType::Transaction,
        _ => ActivityType::Task,
    };
    let repeats = match child(node, "multiInstanceLoopCharacteristics") {
        Some(marker) if is_set(marker, "isSequential") => Some(LoopType::Sequential),
        Some(_) => Some(LoopType::Parallel),
        None => child(node, "standardLoopCharacteristics").map(|_| LoopType::Standard),
    };
    Symbol::Activity { kind, repeats, compensates: is_set(node, "isForCompensation") }
}

fn data(object: Node, role: Option<DataRole>) -> Symbol {
    Symbol::DataObject { role, is_collection: is_set(object, "isCollection") }
}

fn sequence_flow(document: &Document, flow: Node) -> Symbol {
    let Some(source) = document.referent(flow, "sourceRef") else { return Symbol::SequenceFlow };
    if document.referent(source, "default") == Some(flow) {
        Symbol::DefaultFlow
    } else if child(flow, "conditionExpression").is_some() && !tag(source).ends_with("Gateway") {
        Symbol::ConditionalFlow
    } else {
        Symbol::SequenceFlow
    }
}
