//! The elements that a BPMN process can hold.

use roxmltree::Node as XmlNode;

use super::graph::Kind;
use crate::import::xml::tag;

/// The tag, noun and meaning of each flow node.
const FLOW_NODES: [(&str, &str, Kind); 22] = [
    ("task", "task", Kind::Activity),
    ("userTask", "user task", Kind::Activity),
    ("serviceTask", "service task", Kind::Activity),
    ("sendTask", "send task", Kind::Activity),
    ("receiveTask", "receive task", Kind::Activity),
    ("manualTask", "manual task", Kind::Activity),
    ("scriptTask", "script task", Kind::Activity),
    ("businessRuleTask", "business rule task", Kind::Activity),
    ("callActivity", "call activity", Kind::Activity),
    ("subProcess", "subprocess", Kind::Activity),
    ("adHocSubProcess", "ad-hoc subprocess", Kind::Activity),
    ("transaction", "transaction", Kind::Activity),
    ("startEvent", "start event", Kind::Start),
    ("endEvent", "end event", Kind::End),
    ("intermediateCatchEvent", "catch event", Kind::Catch),
    ("intermediateThrowEvent", "throw event", Kind::Throw),
    ("boundaryEvent", "boundary event", Kind::Boundary),
    ("exclusiveGateway", "exclusive gateway", Kind::Exclusive),
    ("parallelGateway", "parallel gateway", Kind::Parallel),
    ("inclusiveGateway", "inclusive gateway", Kind::Inclusive),
    ("complexGateway", "complex gateway", Kind::Inclusive),
    ("eventBasedGateway", "event-based gateway", Kind::EventBased),
];

/// What a process or subprocess may hold that is no step and is not read with the steps.
pub const PASSIVE: [&str; 32] = [
    "documentation",
    "extensionElements",
    "auditing",
    "monitoring",
    "categoryValueRef",
    "incoming",
    "outgoing",
    "textAnnotation",
    "group",
    "laneSet",
    "supports",
    "supportedInterfaceRef",
    "ioSpecification",
    "ioBinding",
    "property",
    "dataObject",
    "dataObjectReference",
    "dataStoreReference",
    "dataInputAssociation",
    "dataOutputAssociation",
    "correlationSubscription",
    "resourceRole",
    "performer",
    "humanPerformer",
    "potentialOwner",
    "standardLoopCharacteristics",
    "multiInstanceLoopCharacteristics",
    "completionCondition",
    "messageFlow",
    "dataStore",
    "message",
    "eventDefinitionRef",
];

/// The noun of the node that stands in for the missing target of a flow.
pub const LOOSE_END: &str = "loose end";

pub fn meaning(node: XmlNode) -> Option<(&'static str, Kind)> {
    FLOW_NODES.iter().find(|row| row.0 == tag(node)).map(|row| (row.1, row.2))
}

pub fn is_flow_node(node: XmlNode) -> bool {
    meaning(node).is_some()
}
