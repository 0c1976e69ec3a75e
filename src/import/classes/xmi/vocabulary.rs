//! What the reader models, and what it knows to say nothing about the instances of classes.
//!
//! Any other element in a package or a classifier, and any other value of an attribute that is read, could
//! mean anything. It is reported as not modelled.

use bauml_lang::model::Spoils;
use roxmltree::Node;

use super::Reader;
use crate::import::vocabulary::lists;
use crate::import::xmi::model::{metaclass, pointer};
use crate::import::xml::{self, attribute, flag, tag};

pub const PACKAGES: [&str; 3] = ["Model", "Package", "Profile"];

/// The children that any element may have: documentation, layout, and what only concerns names.
const NOTES: &str = "Extension Documentation Diagram eAnnotations ownedComment nameExpression elementImport \
    packageImport profileApplication clientDependency supplierDependency ownedTemplateSignature templateParameter \
    owningTemplateParameter";

/// The children that hold a member of any metaclass.
const MEMBERS: &str = "packagedElement ownedMember ownedElement ownedType nestedPackage nestedClassifier";

/// The metaclasses of members that are read, or that are looked into.
const MODELLED: &str = "Model Package Profile Class AssociationClass Interface DataType PrimitiveType Enumeration \
    Association Constraint Generalization GeneralizationSet InterfaceRealization Realization";

/// Those of behaviour. A constraint inside one is a guard, a precondition or the like.
const BEHAVIOURS: &str = "Activity StateMachine ProtocolStateMachine Interaction OpaqueBehavior FunctionBehavior \
    UseCase Collaboration Stereotype Operation Reception";

/// Those of other diagrams, and of relationships between descriptions.
const ELSEWHERE: &str = "Actor Artifact Component Node Device ExecutionEnvironment DeploymentSpecification Deployment \
    CommunicationPath Manifestation Signal Dependency Usage Abstraction Substitution ComponentRealization \
    InformationFlow InformationItem InstanceSpecification InstanceValue EnumerationLiteral Extension Comment \
    CollaborationUse Connector Port Property State FinalState Pseudostate Transition Region Lifeline Message Trigger \
    Include Extend ExtensionPoint ActivityPartition ExpansionRegion InterruptibleActivityRegion ExceptionHandler \
    Duration Interval DurationInterval TimeInterval DurationConstraint TimeConstraint TaggedValue activitySwimlane2 \
    collaborationOccurrence ProxyConnector Note Text Boundary Object Requirement";

/// The ends of the names of whole families of such metaclasses.
const FAMILIES: [&str; 8] =
    ["Action", "Node", "Pin", "Flow", "Event", "Observation", "Expression", "Diagram"];

const IN_PACKAGE: &str = "ownedRule ownedStereotype metaclassReference metamodelReference edge node group transition \
    ownedConnector ownedBehavior Tag";

const IN_CLASSIFIER: &str = "ownedAttribute ownedOperation ownedRule generalization interfaceRealization ownedEnd \
    memberEnd navigableOwnedEnd ownedLiteral ownedBehavior classifierBehavior ownedReception ownedTrigger ownedPort \
    ownedConnector ownedUseCase useCase collaborationUse representation substitution redefinedClassifier \
    redefinedInterface powertypeExtent protocol endType";

const IN_PROPERTY: &str = "type lowerValue upperValue defaultValue qualifier association subsettedProperty \
    redefinedProperty ownedRule deployment end opposite";

const IN_GENERALISATION: &str =
    "general specific generalizationSet generalization powertype contract client supplier";

const IN_CONSTRAINT: &str = "specification constrainedElement context";

/// The children that hold a value specification which is read.
const VALUES: &str = "lowerValue upperValue specification";

const IN_VALUE: &str = "value body language symbol operand subExpression type instance behavior result min max expr \
    observation";

/// The attributes that are read as true or false.
const FLAGS: &str = "isAbstract isLeaf isFinalSpecialization isUnique isOrdered isID isStatic isDerived isDerivedUnion \
    isCovering isDisjoint";

const AGGREGATIONS: &str = "none shared composite";

pub fn is_behaviour(node: Node) -> bool {
    lists(BEHAVIOURS, metaclass(node))
}

/// Whether it is held as a member of a package or the like, or stands at the top of the file.
pub fn is_member(node: Node) -> bool {
    lists(MEMBERS, tag(node)) || node.parent().is_some_and(|parent| tag(parent) == "XMI")
}

fn is_known_member(node: Node) -> bool {
    let metaclass = metaclass(node);
    [MODELLED, BEHAVIOURS, ELSEWHERE].iter().any(|list| lists(list, metaclass))
        || FAMILIES.iter().any(|family| metaclass.ends_with(family))
        || metaclass.starts_with("Literal")
}

/// At the top of a file, an element of another language is another model.
fn is_uml(node: Node) -> bool {
    node.tag_name().namespace().is_some_and(|namespace| namespace.to_lowercase().contains("uml"))
}

/// A stereotype constrains the model, and not its instances.
fn applies_stereotype(node: Node) -> bool {
    let names = node.attributes().map(|given| given.name()).chain(node.children().map(tag));
    { names }.any(|name| name.starts_with("base_"))
}

impl<'a> Reader<'a> {
    pub(super) fn report_unknown(&mut self) {
        for node in self.documents.elements() {
            let property = self.properties.get(&node);
            let (known, class) = match (tag(node), metaclass(node)) {
                ("XMI", _) => {
                    node.children()
                        .filter(|&part| is_uml(part))
                        .for_each(|part| self.report_child(part, "", None));
                    continue;
                }
                (_, package) if PACKAGES.contains(&package) => (IN_PACKAGE, None),
                _ if self.names.contains_key(&node) => {
                    (IN_CLASSIFIER, Some(node).filter(|&node| self.is_class(node)))
                }
                _ if property.is_some() => (IN_PROPERTY, property.map(|property| property.class)),
                // It may hold classes and constraints as a package does. The rest of it is another diagram's.
                (_, "Component") => {
                    let members = node.children().filter(|&part| is_member(part));
                    members.for_each(|part| self.report_child(part, "", None));
                    continue;
                }
                (_, "GeneralizationSet") => (IN_GENERALISATION, None),
                ("generalization" | "interfaceRealization", _) => {
                    match node.parent().filter(|&class| self.is_class(class)) {
                        None => continue,
                        class => (IN_GENERALISATION, class),
                    }
                }
                _ => continue,
            };
            self.report_values(node, class);
            node.children().filter(Node::is_element).for_each(|part| self.report_child(part, known, class));
        }
    }

    fn report_child(&mut self, node: Node<'a, 'a>, known: &str, class: Option<Node<'a, 'a>>) {
        let (name, written) = (tag(node), metaclass(node));
        if let ("ownedRule" | "ownedAttribute", Some(reference)) = (name, pointer(node))
            && self.documents.resolve(node, reference).is_err()
        {
            return self.missing(node, "element", reference, Spoils::Witnesses, class);
        }
        let is_known = match name {
            "ownedRule" if !written.is_empty() && !written.ends_with("Constraint") => false,
            _ if lists(VALUES, name) && !written.is_empty() && !is_known_member(node) => false,
            "ownedAttribute" | "ownedEnd" if !["", "Property", "Port"].contains(&written) => false,
            "generalization" if !["", "Generalization"].contains(&written) => false,
            _ if lists(NOTES, name) || lists(known, name) || applies_stereotype(node) => true,
            _ if is_member(node) => match pointer(node)
                .map(|reference| self.documents.resolve(node, reference))
            {
                Some(Err(reference)) => return self.missing(node, "element", reference, Spoils::Both, None),
                Some(Ok(_)) => true,
                None => is_known_member(node),
            },
            _ => false,
        };
        if !is_known {
            let kind = if written.is_empty() { name } else { written };
            let called =
                Some(xml::name(node)).filter(|name| !name.is_empty()).map(|name| format!(" `{name}`"));
            let what = format!("the `{kind}` element{}", called.unwrap_or_default());
            // A bound template gives its class more properties and rules, and takes none away.
            let spoils = if name == "templateBinding" { Spoils::Witnesses } else { Spoils::Both };
            self.diagram.is_incomplete = true;
            self.unmodelled(node, what, "remove it, or say the same with classes and OCL", spoils, class);
            return;
        }
        let inside = match name {
            "ownedRule" => IN_CONSTRAINT,
            "qualifier" => IN_PROPERTY,
            _ if lists(VALUES, name) => IN_VALUE,
            _ => return,
        };
        self.report_values(node, class);
        node.children().filter(Node::is_element).for_each(|part| self.report_child(part, inside, class));
    }

    fn report_values(&mut self, node: Node<'a, 'a>, class: Option<Node<'a, 'a>>) {
        for name in FLAGS.split_whitespace().chain(["aggregation"]) {
            let Some(value) = attribute(node, name) else { continue };
            let (is_known, advice) = match name {
                "aggregation" => (lists(AGGREGATIONS, value), "write `none`, `shared` or `composite`"),
                _ => (flag(node, name).is_some(), "write `true` or `false`"),
            };
            if !is_known && !value.is_empty() {
                self.unmodelled(
                    node,
                    format!("the value `{value}` of `{name}`"),
                    advice,
                    Spoils::Both,
                    class,
                );
            }
        }
    }
}
