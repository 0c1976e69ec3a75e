//! The elements and attributes of both versions of the standard, and what becomes of all others.

use bauml_lang::workflow::Affects;
use roxmltree::Node;

use super::Reader;
use crate::import::vocabulary::{BOOLEAN, Unknown, Vocabulary, lists};
use crate::import::xml::{self, children, flag, tag};

const ACTIVITIES: &str = "receive reply invoke assign throw rethrow exit terminate wait empty validate \
    compensate compensateScope extensionActivity opaqueActivity sequence flow if switch pick while repeatUntil \
    forEach scope";

const HOLDERS: &str = "process scope sequence flow if elseif else case otherwise while repeatUntil forEach \
    onMessage onEvent onAlarm catch catchAll compensationHandler terminationHandler";

const BPEL: Vocabulary = Vocabulary {
    modelled: &[
        (HOLDERS, ACTIVITIES),
        (ACTIVITIES, "sources targets source target joinCondition"),
        (
            "process scope",
            "partnerLinks messageExchanges variables correlationSets faultHandlers eventHandlers \
             compensationHandler terminationHandler",
        ),
        ("process", "extensions"),
        ("extensions", "extension"),
        ("partnerLinks", "partnerLink"),
        ("messageExchanges", "messageExchange"),
        ("variables", "variable"),
        ("variable", "from"),
        ("correlationSets", "correlationSet"),
        ("faultHandlers invoke scope process", "catch catchAll"),
        ("eventHandlers pick", "onMessage onEvent onAlarm"),
        ("sources", "source"),
        ("source", "transitionCondition"),
        ("targets", "target joinCondition"),
        ("flow", "links"),
        ("links", "link"),
        ("if elseif case while repeatUntil", "condition"),
        ("if switch", "elseif else case otherwise"),
        ("forEach", "startCounterValue finalCounterValue completionCondition"),
        ("completionCondition", "branches"),
        ("wait onAlarm", "for until"),
        ("onAlarm", "repeatEvery"),
        ("receive reply invoke onMessage onEvent", "correlations"),
        ("correlations", "correlation"),
        ("receive invoke onMessage onEvent fromParts", "fromParts fromPart"),
        ("reply invoke toParts", "toParts toPart"),
        ("invoke", "compensationHandler"),
        ("assign", "copy extensionAssignOperation"),
        ("copy", "from to opaqueFrom"),
        ("to", "query"),
        // Some generated files nest one `empty` in another, which still does nothing.
        ("empty", "empty"),
    ],
    harmless: "documentation description annotation annotations import partners displayName layout editor \
        BPELDiagram",
    closed: "from extensionActivity extensionAssignOperation",
    single: "from to else otherwise condition compensationHandler terminationHandler joinCondition \
        transitionCondition completionCondition startCounterValue finalCounterValue for until repeatEvery",
    values: &[
        (
            "createInstance suppressJoinFailure exitOnStandardFault isolated variableAccessSerializable parallel \
             ignoreMissingFromData ignoreUninitializedFromVariable mustUnderstand successfulBranchesOnly",
            BOOLEAN,
        ),
        ("initiate", "yes no join rendezvous"),
    ],
};

/// The attributes with no prefix that the standard has, and `id`, which many tools add.
const ATTRIBUTES: &str = "id name targetNamespace abstractProcess abstractProcessProfile queryLanguage \
    expressionLanguage enableInstanceCompensation suppressJoinFailure exitOnStandardFault isolated \
    variableAccessSerializable namespace mustUnderstand partnerLinkType myRole partnerRole initializePartnerRole \
    messageType type element properties partnerLink portType operation variable inputVariable outputVariable \
    createInstance messageExchange faultName faultVariable faultMessageType faultElement set initiate pattern \
    part toVariable fromVariable validate keepSrcElementName ignoreMissingFromData \
    ignoreUninitializedFromVariable insertMissingToData property query expression endpointReference opaque \
    variables for until repeatEvery condition counterName parallel successfulBranchesOnly linkName \
    joinCondition transitionCondition target scope";

/// Engines' elements that only move values between a message and variables.
const DATA_EXTENSIONS: &str =
    "toProperties fromProperties inputProperty outputProperty property input output";

/// Oracle's condition under which an activity does not run. It may be an element or an attribute.
const SKIP: &str = "skipCondition";

pub fn is_activity(node: Node) -> bool {
    lists(ACTIVITIES, tag(node))
}

/// The standard's word for an element, if it has the element.
pub fn noun(node: Node) -> Option<&'static str> {
    let mut known = BPEL.modelled.iter().flat_map(|(_, children)| children.split_ascii_whitespace());
    known.find(|&noun| noun == tag(node))
}

/// Whether an element that stands where an activity may is one, of a known kind or not.
pub fn may_be_activity(node: Node) -> bool {
    node.is_element() && (is_activity(node) || !(noun(node).is_some() || lists(BPEL.harmless, tag(node))))
}

impl<'a> Reader<'_, 'a> {
    /// Reports all that reading the process has left aside.
    pub(super) fn report_unknowns(&mut self) {
        for Unknown { node, attribute, what } in BPEL.unknowns(self.xml.root()) {
            let is_extension = attribute.is_none() && self.is_foreign(node);
            if attribute.is_none() && self.extensions.contains(&node.id()) {
                continue;
            }
            if is_extension {
                let moves_data = lists(DATA_EXTENSIONS, tag(node));
                self.extension(node, "element", if moves_data { Affects::Data } else { Affects::Everything });
            } else {
                self.unmodelled(node, what, Affects::Everything);
            }
        }
        self.report_attributes(self.xml.root());
    }

    fn report_attributes(&mut self, node: Node<'a, 'a>) {
        for given in node.attributes() {
            let (name, value) = (given.name(), given.value());
            let is_unknown = match given.namespace() {
                None => !lists(ATTRIBUTES, name),
                namespace => name == SKIP || self.must_understand(namespace) == Some(true),
            };
            if is_unknown {
                self.unmodelled(
                    node,
                    format!("the attribute `{name}` of `{}`", tag(node)),
                    Affects::Everything,
                );
            } else if matches!(name, "expressionLanguage" | "queryLanguage") && !marks_variables(value) {
                self.unmodelled(node, format!("the language `{value}`"), Affects::Data);
            }
        }
        if !lists(BPEL.closed, tag(node)) {
            for part in node.children().filter(|part| part.is_element() && noun(*part).is_some()) {
                self.report_attributes(part);
            }
        }
    }

    fn is_foreign(&self, node: Node) -> bool {
        node.tag_name().namespace() != self.xml.root().tag_name().namespace()
    }

    /// What the file's `extensions` say of a namespace, if they declare it.
    fn must_understand(&self, namespace: Option<&str>) -> Option<bool> {
        self.declared_extensions.get(namespace?).copied()
    }

    pub(super) fn declare_extensions(&mut self) {
        let declared = children(self.xml.root(), "extensions").flat_map(|list| children(list, "extension"));
        let said = |node| Some((xml::attribute(node, "namespace")?, flag(node, "mustUnderstand")?));
        self.declared_extensions = declared.filter_map(said).collect();
    }

    /// Whether it is an engine's element that may move a value from a message to a variable.
    pub(super) fn may_receive_data(&self, node: Node) -> bool {
        lists(DATA_EXTENSIONS, tag(node))
            && !matches!(tag(node), "toProperties" | "inputProperty" | "input")
            && self.must_understand(node.tag_name().namespace()) != Some(false)
    }

    /// Reports an element from outside the standard, and returns whether it has an effect. One that the file says need
    /// not be understood is ignored, as the standard allows. One that holds activities could do anything.
    pub(super) fn extension(&mut self, node: Node<'a, 'a>, role: &str, affects: Affects) -> bool {
        self.extensions.insert(node.id());
        let node =
            node.first_element_child().filter(|_| tag(node) == "extensionAssignOperation").unwrap_or(node);
        let is_optional = self.must_understand(node.tag_name().namespace()) == Some(false);
        let is_foreign = self.is_foreign(node);
        let steers = tag(node) == SKIP || node.descendants().any(is_activity);
        let what = format!("the {} {role} `{}`", if is_foreign { "extension" } else { "unknown" }, tag(node));
        if is_optional && !steers {
            self.warn(
                node,
                format!("{what} is taken to do nothing, since its namespace has `mustUnderstand=\"no\"`"),
            );
        } else {
            self.unmodelled(node, what, if steers || !is_foreign { Affects::Everything } else { affects });
        }
        !is_optional
    }
}

/// Whether a language writes a variable as `$name`, so that the reads in an expression can be found.
pub fn marks_variables(language: &str) -> bool {
    let language = language.to_ascii_lowercase();
    language.contains("xpath") || language.contains("xquery")
}
