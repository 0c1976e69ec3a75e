//! All that the reader models or knows to be harmless. Anything else makes checks unknown, by name.
//!
//! The standard forbids an extension to change what a model means, unless the file declares it with
//! `mustUnderstand`. So `extensionElements` and tools' own attributes are harmless, apart from the few with
//! which engines steer control flow all the same. Those are modelled, or listed in [`ENGINE_VALUES`].

use bauml_lang::source::Diagnostic;
use bauml_lang::workflow::{Affects, Unmodelled};
use roxmltree::Node;

use super::document::has_flow_nodes;
use super::repetition::is_no_count;
use super::vocabulary::{engine_attribute, is_flow_node};
use crate::import::vocabulary::{BOOLEAN, Unknown, Vocabulary, lists};
use crate::import::xml::{self, Xml, child, children, flag, tag};

/// Each workflow of a file repeats what is unknown outside its processes, so only so many are kept.
const MOST_OUTSIDE: usize = 10;

const CONTAINERS: &str = "process subProcess adHocSubProcess transaction";
const ACTIVITIES: &str =
    "task userTask serviceTask sendTask receiveTask manualTask scriptTask businessRuleTask
    callActivity subProcess adHocSubProcess transaction";
const EVENTS: &str = "startEvent endEvent intermediateCatchEvent intermediateThrowEvent boundaryEvent";
const GATEWAYS: &str = "exclusiveGateway parallelGateway inclusiveGateway complexGateway eventBasedGateway";
const DEFINITIONS: &str = "messageEventDefinition timerEventDefinition conditionalEventDefinition
    signalEventDefinition linkEventDefinition terminateEventDefinition compensateEventDefinition
    errorEventDefinition escalationEventDefinition cancelEventDefinition";
const MARKERS: &str = "standardLoopCharacteristics multiInstanceLoopCharacteristics";
/// What is unknown in one of these can only affect the checks on data.
const DATA: &str =
    "dataObject dataObjectReference dataStoreReference property ioSpecification dataInput dataOutput
    inputSet outputSet dataInputAssociation dataOutputAssociation";

const BPMN: Vocabulary = Vocabulary {
    modelled: &[
        ("definitions", "process collaboration choreography import extension signal error escalation"),
        ("definitions", "globalTask globalUserTask globalManualTask globalScriptTask globalBusinessRuleTask"),
        ("definitions", DEFINITIONS),
        ("collaboration", "participant messageFlow association"),
        ("participant", "participantMultiplicity"),
        (CONTAINERS, ACTIVITIES),
        (CONTAINERS, EVENTS),
        (CONTAINERS, GATEWAYS),
        (CONTAINERS, "sequenceFlow association dataObject dataObjectReference dataStoreReference"),
        ("process", "ioSpecification property messageFlow"),
        ("adHocSubProcess", "completionCondition"),
        ("complexGateway", "activationCondition"),
        ("sequenceFlow", "conditionExpression"),
        (ACTIVITIES, "ioSpecification property dataInputAssociation dataOutputAssociation"),
        (ACTIVITIES, MARKERS),
        (EVENTS, DEFINITIONS),
        (EVENTS, "eventDefinitionRef property dataInput dataOutput inputSet outputSet"),
        (EVENTS, "dataInputAssociation dataOutputAssociation"),
        ("timerEventDefinition", "timeDate timeDuration timeCycle"),
        ("conditionalEventDefinition", "condition"),
        ("linkEventDefinition", "source target"),
        ("standardLoopCharacteristics", "loopCondition"),
        ("multiInstanceLoopCharacteristics", "loopCardinality completionCondition loopDataInputRef loopDataOutputRef"),
        ("globalTask globalUserTask globalManualTask globalScriptTask globalBusinessRuleTask", "ioSpecification"),
        ("ioSpecification", "dataInput dataOutput inputSet outputSet"),
        ("inputSet", "dataInputRefs optionalInputRefs whileExecutingInputRefs outputSetRefs"),
        ("outputSet", "dataOutputRefs optionalOutputRefs whileExecutingOutputRefs inputSetRefs"),
        ("dataInputAssociation dataOutputAssociation", "sourceRef targetRef"),
    ],
    harmless: "documentation extensionElements BPMNDiagram textAnnotation group category categoryValueRef laneSet
        auditing monitoring relationship incoming outgoing
        resource resourceRole performer humanPerformer potentialOwner rendering partnerEntity partnerRole
        script transformation assignment dataState itemDefinition dataStore inputDataItem outputDataItem
        message interface interfaceRef operationRef supportedInterfaceRef supports ioBinding endPoint endPointRef
        correlationProperty correlationKey correlationSubscription conversation subConversation callConversation
        conversationLink conversationAssociation participantAssociation messageFlowAssociation choreographyRef",
    closed: "process choreography conditionExpression completionCondition activationCondition condition loopCondition",
    single: "standardLoopCharacteristics multiInstanceLoopCharacteristics loopCardinality timeCycle",
    values: &[
        ("triggeredByEvent isForCompensation instantiate cancelActivity isInterrupting parallelMultiple", BOOLEAN),
        ("isSequential testBefore waitForCompletion cancelRemainingInstances mustUnderstand", BOOLEAN),
        ("gatewayDirection", "Unspecified Converging Diverging Mixed unspecified converging diverging mixed"),
        ("eventGatewayType", "Exclusive Parallel exclusive"),
        ("ordering", "Parallel Sequential"),
        ("behavior", "All None One Complex"),
        ("associationDirection", "None One Both"),
    ],
};

/// The attributes that a flow node, a sequence flow, a loop marker or an event definition may have.
const ATTRIBUTES: &str =
    "id name default sourceRef targetRef attachedToRef calledElement activityRef errorRef
    escalationRef signalRef startQuantity completionQuantity loopMaximum triggeredByEvent isForCompensation
    instantiate cancelActivity isInterrupting parallelMultiple isSequential testBefore waitForCompletion
    cancelRemainingInstances gatewayDirection eventGatewayType ordering behavior
    isImmediate implementation operationRef messageRef scriptFormat scriptLanguage method protocol
    itemSubjectRef serviceName";

/// Engines' attributes that steer control flow: on which element, and the values that are modelled.
const ENGINE_VALUES: [(&str, &str, &str); 5] = [
    ("signal", "scope", "global processInstance"),
    ("terminateEventDefinition", "scope", "process container"),
    ("terminateEventDefinition", "terminateAll", "true false"),
    ("terminateEventDefinition", "terminateMultiInstance", "false"),
    ("callActivity", "waitForCompletion", "true false"),
];

pub fn is_known_in_process(name: &str) -> bool {
    let in_process = BPMN.modelled.iter().filter(|(parents, _)| lists(parents, "process"));
    lists(BPMN.harmless, name) || in_process.into_iter().any(|(_, children)| lists(children, name))
}

pub fn in_process(xml: &Xml, process: Node) -> Vec<Unmodelled> {
    let mut found = unknowns(process);
    search_steps(process, &mut found);
    let affects = |unknown: &Unknown| {
        // An unknown element with the name of a data element is in the wrong place, and could be anything.
        let mut holders = unknown.node.ancestors().skip(usize::from(unknown.attribute.is_none()));
        let is_data =
            holders.any(|node| lists(DATA, tag(node))) || unknown.attribute == Some("associationDirection");
        if is_data { Affects::Data } else { Affects::Everything }
    };
    found
        .into_iter()
        .map(|unknown| (affects(&unknown), unknown))
        .map(|(affects, unknown)| unknown.affecting(affects, xml))
        .collect()
}

/// What is unknown among the declarations and collaborations. What no check can depend on gets a warning.
pub fn outside_processes(xml: &Xml, warnings: &mut Vec<Diagnostic>) -> Vec<Unmodelled> {
    let root = xml.root();
    let is_a_tools_own = |unknown: &Unknown| unknown.node.parent() == Some(root) && is_foreign(unknown.node);
    let (mut idle, mut found): (Vec<_>, Vec<_>) = unknowns(root).into_iter().partition(is_a_tools_own);
    idle.extend(children(root, "process").filter(|&process| !has_flow_nodes(process)).flat_map(unknowns));
    warnings.extend(
        idle.iter().map(|unknown| xml.diagnostic(unknown.node, format!("{} is not checked", unknown.what))),
    );
    root.children().for_each(|declaration| unknown_engine_values(declaration, &mut found));
    for node in children(root, "extension").filter(|&node| flag(node, "mustUnderstand") == Some(true)) {
        let name = xml::attribute(node, "definition").unwrap_or_default();
        found.push(Unknown { node, attribute: None, what: format!("the mandatory extension `{name}`") });
    }
    found.into_iter().take(MOST_OUTSIDE).map(|unknown| unknown.affecting(Affects::Everything, xml)).collect()
}

/// Tools write an empty value for an attribute that is not set.
fn unknowns<'a, 'text>(root: Node<'a, 'text>) -> Vec<Unknown<'a, 'text>> {
    let mut found = BPMN.unknowns_or_foreign(root, is_foreign);
    found.retain(|unknown| {
        unknown.attribute.is_none_or(|name| xml::attribute(unknown.node, name) != Some(""))
    });
    found
}

/// Whether an element is in a namespace that is neither its parent's nor BPMN's.
fn is_foreign(node: Node) -> bool {
    let parents = node.parent().and_then(|parent| parent.tag_name().namespace());
    node.tag_name()
        .namespace()
        .is_some_and(|namespace| Some(namespace) != parents && !namespace.contains("omg.org/spec/BPMN"))
}

/// Finds the unknown things that the table of elements cannot, such as attributes, on the elements that make
/// up the control flow.
fn search_steps<'a, 'text>(parent: Node<'a, 'text>, found: &mut Vec<Unknown<'a, 'text>>) {
    let steers = |&node: &Node| {
        node.is_element()
            && (is_flow_node(node)
                || ["sequenceFlow", MARKERS, DEFINITIONS].iter().any(|names| lists(names, tag(node))))
    };
    // A lane or group only refers to its nodes, so one that is written inside would be skipped.
    let frames = parent.children().filter(|&node| lists("laneSet group", tag(node)));
    for node in
        frames.flat_map(|frame| frame.descendants()).filter(|&node| is_flow_node(node) && !is_foreign(node))
    {
        found.push(Unknown {
            node,
            attribute: None,
            what: format!("the element `{}` in a lane or group", tag(node)),
        });
    }
    for node in parent.children().filter(steers) {
        let (name, mut report) = (tag(node), |what| found.push(Unknown { node, attribute: None, what }));
        if let Some(count) = child(node, "loopCardinality").map(xml::text).filter(|text| is_no_count(text)) {
            report(format!("the value `{}` of `loopCardinality`", count.trim()));
        }
        for given in
            node.attributes().filter(|given| given.namespace().is_none() && !given.value().is_empty())
        {
            let (attribute, value) = (given.name(), given.value().trim());
            let is_count = lists("startQuantity completionQuantity loopMaximum", attribute);
            if !lists(ATTRIBUTES, attribute) {
                report(format!("the attribute `{attribute}` of `{name}`"));
            } else if is_count && value.parse::<u32>().is_err() && (attribute, value) != ("loopMaximum", "-1")
            {
                report(format!("the value `{value}` of `{attribute}`"));
            }
        }
        if MARKERS.split(' ').all(|marker| child(node, marker).is_some()) {
            report(format!("a `{name}` that is both a loop and multi-instance"));
        }
        unknown_engine_values(node, found);
        search_steps(node, found);
    }
}

fn unknown_engine_values<'a, 'text>(node: Node<'a, 'text>, found: &mut Vec<Unknown<'a, 'text>>) {
    for (_, name, values) in ENGINE_VALUES.into_iter().filter(|row| row.0 == tag(node)) {
        if let Some(value) = engine_attribute(node, name).filter(|value| !lists(values, value)) {
            found.push(Unknown {
                node,
                attribute: Some(name),
                what: format!("the value `{value}` of `{name}`"),
            });
        }
    }
}
