//! The flow nodes of BPMN: what each is called and what it does, and how engines extend them.

use roxmltree::Node as XmlNode;

use super::graph::{Kind, Listeners, Work};
use crate::import::xml::{attribute, children, tag};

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

/// An event definition's tag, and its nouns on a start, end, catch, throw and boundary event.
macro_rules! event_nouns {
    ($tag:literal, $word:literal) => {
        (
            concat!($tag, "EventDefinition"),
            [
                concat!($word, " start event"),
                concat!($word, " end event"),
                concat!($word, " catch event"),
                concat!($word, " throw event"),
                concat!($word, " boundary event"),
            ],
        )
    };
}

const EVENT_NOUNS: [(&str, [&str; 5]); 10] = [
    event_nouns!("message", "message"),
    event_nouns!("timer", "timer"),
    event_nouns!("conditional", "conditional"),
    event_nouns!("signal", "signal"),
    event_nouns!("link", "link"),
    event_nouns!("terminate", "terminate"),
    event_nouns!("compensate", "compensation"),
    event_nouns!("error", "error"),
    event_nouns!("escalation", "escalation"),
    event_nouns!("cancel", "cancel"),
];

/// The noun of the node that stands in for the missing target of a flow.
pub const LOOSE_END: &str = "loose end";

pub fn meaning(node: XmlNode) -> Option<(&'static str, Kind)> {
    FLOW_NODES.iter().find(|row| row.0 == tag(node)).map(|row| (row.1, row.2))
}

pub fn is_flow_node(node: XmlNode) -> bool {
    meaning(node).is_some()
}

/// Such as "timer boundary event".
pub fn event_noun(kind: Kind, definition: &str) -> Option<&'static str> {
    let column =
        [Kind::Start, Kind::End, Kind::Catch, Kind::Throw, Kind::Boundary].iter().position(|&k| k == kind)?;
    EVENT_NOUNS.iter().find(|row| row.0 == definition).map(|row| row.1[column])
}

/// What an activity with no contents, or a global task, may do unseen.
pub fn work(activity: XmlNode) -> Work {
    let has_code = [
        "executionListener",
        "executionListeners",
        "taskListener",
        "taskListeners",
        "onEntry-script",
        "onExit-script",
    ];
    match tag(activity) {
        "subProcess" | "adHocSubProcess" | "transaction" => Work::Unseen,
        "serviceTask" | "scriptTask" | "businessRuleTask" | "sendTask" => Work::Code,
        "globalScriptTask" | "globalBusinessRuleTask" => Work::Code,
        // jBPM saves its service tasks as plain ones that name a handler.
        "task" if engine_attribute(activity, "taskName").is_some() => Work::Code,
        _ if has_code.iter().any(|name| extension(activity, name).is_some()) => Work::Code,
        "userTask" if is_for_camunda(activity) => Work::Reporting,
        _ => Work::Plain,
    }
}

/// The execution listeners of a node. One that names neither moment may run at both.
pub fn listeners(node: XmlNode) -> Listeners {
    let mut found = Listeners::default();
    for part in children(node, "extensionElements").flat_map(|list| list.descendants()) {
        let moment = match tag(part) {
            "executionListener" => attribute(part, "event").or(attribute(part, "eventType")),
            "onEntry-script" => Some("start"),
            "onExit-script" => Some("end"),
            _ => continue,
        };
        found.at_start |= moment != Some("end");
        found.at_end |= moment != Some("start");
    }
    found
}

/// Whether a node, or anything around it, has a setting of Camunda's.
fn is_for_camunda(node: XmlNode) -> bool {
    let is_camundas = |namespace: Option<&str>| namespace.is_some_and(|uri| uri.contains("camunda.org"));
    let mut extensions = children(node, "extensionElements").flat_map(|list| list.children());
    node.ancestors().any(|holder| holder.attributes().any(|given| is_camundas(given.namespace())))
        || extensions.any(|part| is_camundas(part.tag_name().namespace()))
}

/// Whether a throwing event has an engine run code for its message, as a send task does.
pub fn sends_by_code(event: XmlNode, definition: XmlNode) -> bool {
    let implementations = ["class", "delegateExpression", "expression", "topic"];
    tag(definition) == "messageEventDefinition"
        && (implementations.iter().any(|name| engine_attribute(definition, name).is_some())
            || extension(definition, "connector").is_some()
            || extension(event, "taskDefinition").is_some())
}

/// An attribute in a tool's namespace. Activiti and its descendants each have their own for the same ones.
pub fn engine_attribute<'a>(node: XmlNode<'a, '_>, name: &str) -> Option<&'a str> {
    let mut attributes = node.attributes();
    let given = attributes.find(|given| given.name() == name && given.namespace().is_some())?;
    Some(given.value().trim()).filter(|value| !value.is_empty())
}

/// Whether an engine works a text out at run time, as it does `=name` and `${name}`.
pub fn is_expression(text: &str) -> bool {
    text.starts_with('=') || text.contains('{')
}

/// The text in an expression that is only a quoted text, such as `="R3/PT1H"`. Any other text stays as it is.
pub fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let braced = || text.strip_prefix(['$', '#'])?.strip_prefix('{')?.strip_suffix('}');
    let quotes = ['"', '\''];
    let inner = text.strip_prefix('=').or_else(braced).and_then(|expression| {
        expression.trim().strip_prefix(quotes)?.strip_suffix(quotes).filter(|inner| !inner.contains(quotes))
    });
    inner.unwrap_or(text)
}

/// An element among a node's extensions.
pub fn extension<'a, 'text>(node: XmlNode<'a, 'text>, name: &str) -> Option<XmlNode<'a, 'text>> {
    children(node, "extensionElements").flat_map(|list| list.children()).find(|&part| tag(part) == name)
}
