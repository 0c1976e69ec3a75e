//! The properties and values that UML gives the parts of an activity. Any other makes the checks unknown.

use bauml_lang::workflow::Affects;
use roxmltree::Node;

use super::Builder;
use super::kinds::{is_edge, is_node};
use super::survey::called;
use crate::import::vocabulary::{BOOLEAN, Vocabulary, lists};
use crate::import::xmi::model::metaclass;
use crate::import::xml::{flag, tag};

/// The properties that the reader looks at, or that only repeat what it takes from elsewhere.
const MODELLED: &str = "node ownedNode structuredNode executableNode containedNode group ownedGroup ownedMember \
    packagedElement edge containedEdge source target incoming outgoing guard weight interrupts interruptingEdge \
    activity inGroup inStructuredNode inPartition inInterruptibleRegion partition subpartition superPartition \
    subgroup superGroup inActivity joinSpec decisionInput decisionInputFlow handler handlerBody protectedNode \
    clause test body bodyPart setupPart variable behavior operation method specification parameter \
    ownedParameter ownedParameterSet parameterSet lowerValue upperValue regionAsInput regionAsOutput inputElement \
    outputElement input inputValue argument object value first second insertAt removeAt destroyAt exception \
    request collection replyValue returnInformation structuredNodeInput loopVariableInput output outputValue \
    result structuredNodeOutput loopVariable upperBound";

/// Documentation, tools' own records, structure, and what speaks only of data.
const HARMLESS: &str = "Extension eAnnotations ownedComment name nameExpression visibility language \
    clientDependency ownedDiagram Diagram type defaultValue inState selection transformation \
    represents trigger signal classifier newClassifier oldClassifier unmarshallType structuralFeature association \
    endData end qualifier reducer onPort replyToCall fromAction exceptionInput exceptionType decider bodyOutput \
    predecessorClause successorClause localPrecondition localPostcondition precondition postcondition condition \
    ownedRule ownedAttribute ownedOperation ownedReception ownedBehavior ownedConnector ownedPort ownedTrigger \
    ownedUseCase useCase nestedClassifier classifierBehavior generalization interfaceRealization collaborationUse \
    substitution elementImport packageImport ownedTemplateSignature templateBinding context owner namespace \
    appliedStereotypeInstance";

const VALUES: Vocabulary = Vocabulary {
    modelled: &[],
    harmless: "",
    closed: "",
    single: "",
    values: &[
        (
            "isSynchronous isTestedFirst isAssured isStream isException mustIsolate isLocallyReentrant",
            BOOLEAN,
        ),
        ("direction", "in inout out return"),
        ("mode", "iterative parallel stream"),
        ("ordering", "FIFO LIFO ordered unordered"),
    ],
};

const GROUPS: &str = "ActivityPartition InterruptibleActivityRegion";

impl<'a> Builder<'_, 'a> {
    pub(super) fn report_unknowns(&mut self) {
        let plan = self.plan;
        let title = Some(plan.title).filter(|&title| metaclass(title) == "Activity");
        let nodes = plan.nodes.iter().copied().filter(|&node| is_node(node));
        let parts = nodes.chain(plan.wires.iter().map(|wire| wire.edge));
        for part in title.into_iter().chain(parts).chain(plan.pins.iter().chain(&plan.groups).copied()) {
            self.report_unknowns_in(part);
        }
        for wire in &plan.wires {
            let class = metaclass(wire.edge);
            if !matches!(class, "" | "ControlFlow" | "ObjectFlow" | "InterruptFlow") {
                self.unmodelled(wire.edge, format!("the edge of type `{class}`"));
            }
        }
        for &edge in &plan.loose_edges {
            self.unmodelled(edge, "an edge whose other end is not in the file");
        }
        for user in title.into_iter().chain(plan.nodes.iter().copied()) {
            let parameters = called(self.xmi, user).map(|callee| self.xmi.all(callee, "ownedParameter"));
            self.budget.spend(parameters.as_ref().map_or(0, Vec::len));
            if parameters.into_iter().flatten().any(|parameter| flag(parameter, "isStream") == Some(true)) {
                self.unmodelled(user, "a streaming parameter");
            }
        }
    }

    fn report_unknowns_in(&mut self, part: Node<'a, 'a>) {
        let values = VALUES.unknown_values(part).into_iter();
        self.workflow
            .unmodelled
            .extend(values.map(|value| value.affecting(Affects::Everything, self.xmi.xml)));
        for child in part.children().filter(Node::is_element) {
            let (property, class) = (tag(child), metaclass(child));
            if matches!(property, "ownedParameter" | "ownedParameterSet" | "handler" | "clause") {
                self.report_unknowns_in(child);
            } else if matches!(property, "group" | "ownedGroup") && !class.is_empty() {
                if !(lists(GROUPS, class) || is_node(child)) {
                    self.unmodelled(child, format!("the group of type `{class}`"));
                }
            } else if !(lists(MODELLED, property) || lists(HARMLESS, property) || is_edge(child)) {
                self.unmodelled(child, format!("the element `{property}` in `{}`", tag(part)));
            }
        }
    }
}
