//! What each XMI element is in an activity, across the tools' dialects.

use bauml_lang::workflow::{ElementKind, NodeKind};
use roxmltree::Node;

use crate::import::vocabulary::lists;
use crate::import::xmi::model::metaclass;
use crate::import::xml::{children, tag};

/// The properties in which tools keep activity nodes.
const HOLDERS: [&str; 9] = [
    "node",
    "ownedNode",
    "structuredNode",
    "executableNode",
    "containedNode",
    "group",
    "ownedGroup",
    "ownedMember",
    "packagedElement",
];

/// UML's metaclasses of actions, without `Action` at their ends.
const ACTIONS: &str = "Opaque Call CallBehavior CallOperation StartObjectBehavior StartClassifierBehavior Invocation \
    SendSignal SendObject BroadcastSignal AcceptEvent AcceptCall AcceptTimeEvent Reply Unmarshall RaiseException \
    CreateObject DestroyObject TestIdentity ReadSelf ValueSpecification ReadExtent ReclassifyObject Reduce \
    ReadIsClassifiedObject ReadLink WriteLink CreateLink DestroyLink ClearAssociation CreateLinkObject \
    ReadLinkObjectEnd ReadLinkObjectEndQualifier ReadStructuralFeature WriteStructuralFeature \
    AddStructuralFeatureValue RemoveStructuralFeatureValue ClearStructuralFeature ReadVariable WriteVariable \
    AddVariableValue RemoveVariableValue ClearVariable TimeObservation DurationObservation";

pub fn is_structured(node: Node) -> bool {
    let class = metaclass(node);
    matches!(
        class,
        "StructuredActivityNode" | "SequenceNode" | "LoopNode" | "ConditionalNode" | "ExpansionRegion"
    ) || (class.is_empty() && tag(node) == "structuredNode")
}

/// The kind of node that an element is, if it is one of those that UML defines.
pub fn node_kind(node: Node) -> Option<NodeKind> {
    if !HOLDERS.contains(&tag(node)) {
        return None;
    }
    // Visual Paradigm saves control nodes as pseudostates, and names their kind in an extension.
    let extensions = children(node, "Extension").flat_map(|extension| extension.children()).map(tag);
    let class = metaclass(node);
    if class == "Pseudostate" {
        return extensions.filter(|name| name.ends_with("Node")).find_map(control_kind);
    }
    let is_action = class.strip_suffix("Action").is_some_and(|kind| kind.is_empty() || lists(ACTIONS, kind))
        || is_structured(node);
    if is_action { Some(NodeKind::Action) } else { control_kind(class) }
}

fn control_kind(class: &str) -> Option<NodeKind> {
    Some(match class.to_ascii_lowercase().as_str() {
        "initialnode" => NodeKind::Start,
        "activityfinalnode" => NodeKind::Stop,
        "flowfinalnode" => NodeKind::End,
        "decisionnode" => NodeKind::Decision,
        "mergenode" => NodeKind::Merge,
        "forknode" => NodeKind::Fork,
        "joinnode" => NodeKind::Join,
        "centralbuffernode" | "objectnode" => NodeKind::Buffer,
        "datastorenode" => NodeKind::Store,
        "activityparameternode" => NodeKind::Input { optional: false },
        _ => return None,
    })
}

/// Whether an element is a step of its activity, of a known kind or not.
pub fn is_node(node: Node) -> bool {
    let is_in_activity =
        || node.parent().is_some_and(|owner| metaclass(owner) == "Activity" || is_structured(owner));
    node_kind(node).is_some()
        || (matches!(tag(node), "node" | "ownedNode") && !is_pin(node) && is_in_activity())
}

pub fn is_edge(node: Node) -> bool {
    matches!(metaclass(node), "ControlFlow" | "ObjectFlow" | "InterruptFlow")
        || matches!(tag(node), "edge" | "containedEdge")
}

pub fn is_pin(node: Node) -> bool {
    match metaclass(node) {
        "" => is_output(node) || INPUTS.contains(&tag(node)),
        class => class.ends_with("Pin") || class == "ExpansionNode",
    }
}

const INPUTS: [&str; 15] = [
    "input",
    "inputValue",
    "argument",
    "object",
    "value",
    "target",
    "first",
    "second",
    "insertAt",
    "removeAt",
    "exception",
    "request",
    "collection",
    "structuredNodeInput",
    "loopVariableInput",
];

pub fn is_output(pin: Node) -> bool {
    metaclass(pin) == "OutputPin"
        || pin.has_attribute("regionAsOutput")
        || matches!(
            tag(pin),
            "output" | "outputValue" | "result" | "structuredNodeOutput" | "outputElement" | "loopVariable"
        )
}

/// How a node is drawn.
pub fn shape(kind: &NodeKind) -> ElementKind {
    match kind {
        NodeKind::Start => ElementKind::Start,
        NodeKind::End => ElementKind::End,
        NodeKind::Stop => ElementKind::Stop,
        NodeKind::Action | NodeKind::Call(_) | NodeKind::Subprocess(_) => ElementKind::Action,
        NodeKind::Decision | NodeKind::InclusiveDecision => ElementKind::Decision,
        NodeKind::Merge => ElementKind::Merge,
        NodeKind::Fork => ElementKind::Fork,
        NodeKind::Join => ElementKind::Join,
        NodeKind::Buffer | NodeKind::Store => ElementKind::Data,
        NodeKind::Input { .. } | NodeKind::Output { .. } => ElementKind::Pin,
    }
}
