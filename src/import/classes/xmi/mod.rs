//! Class diagrams in UML 2 XMI. [`vocabulary`] lists what is modelled and what is harmless.

mod associations;
mod constraints;
mod documents;
mod generalisation;
mod properties;
mod subjects;
mod types;
mod vocabulary;

use ahash::{AHashMap, AHashSet};
use bauml_lang::model::{Spoils, lower_first};
use bauml_lang::source::Diagnostic;
use bauml_lang::syntax::{Declaration, Enum, Name};
use bauml_lang::workflow::unique_labels;
use roxmltree::Node;

use self::documents::Documents;
pub use self::documents::{linked_files, local_path};
use self::properties::Property;
use super::diagram::*;
use super::packages::Packages;
use super::{Identity, Source};
use crate::import::xmi::model::metaclass;
use crate::import::xml::{self, Xml, child, children, flag};

const CLASSES: [&str; 4] = ["Class", "AssociationClass", "Interface", "DataType"];

struct Reader<'a> {
    documents: &'a Documents<'a>,
    /// The unique name of each classifier that the model gets.
    names: &'a AHashMap<Node<'a, 'a>, String>,
    /// Those of the names that are of classes.
    class_names: AHashSet<&'a str>,
    packages: &'a Packages,
    /// The direct superclasses and interfaces of each class.
    parents: AHashMap<Node<'a, 'a>, Vec<Node<'a, 'a>>>,
    /// The attributes and ends that the model gets.
    properties: AHashMap<Node<'a, 'a>, Property<'a>>,
    /// The attributes of each class, by name.
    attributes: AHashMap<(Node<'a, 'a>, String), Node<'a, 'a>>,
    diagram: &'a mut Diagram,
}

/// Adds what the files say to the diagram, and gives the packages of its classes.
pub(super) fn read(diagram: &mut Diagram, sources: &[Source], identity: Identity) -> Packages {
    // Each file has been parsed once without an error.
    let parsed: Vec<_> = sources
        .iter()
        .filter_map(|source| Some((source, Xml::parse(&source.text, source.file).ok()?)))
        .collect();
    let documents = Documents::new(&parsed, identity);
    let classifiers = classifiers(&documents);
    let (names, packages) = name_all(&documents, &classifiers);
    if !classifiers.is_empty() {
        let (parents, properties, attributes) = Default::default();
        let (documents, names, packages) = (&documents, &names, &packages);
        let classes = names.iter().filter(|(node, _)| CLASSES.contains(&metaclass(**node)));
        let class_names = classes.map(|(_, name)| name.as_str()).collect();
        Reader { documents, names, class_names, packages, parents, properties, attributes, diagram }
            .read(&classifiers);
    }
    packages
}

/// A data type with no attributes is a primitive type, unless it is related to one that has some.
fn classifiers<'a>(documents: &Documents<'a>) -> Vec<Node<'a, 'a>> {
    let has_attributes = |node: Node| child(node, "ownedAttribute").is_some();
    let mut structured = AHashSet::new();
    for node in documents.elements().filter(|&node| metaclass(node) == "DataType") {
        structured.extend(has_attributes(node).then_some(node));
        let generals = children(node, "generalization").filter_map(|edge| documents.one(edge, "general"));
        for general in generals.filter(|&general| has_attributes(node) || has_attributes(general)) {
            structured.extend([node, general]);
        }
    }
    let is_wanted = |node: &Node| match metaclass(*node) {
        "DataType" => structured.contains(node),
        other => CLASSES.contains(&other) || ["Enumeration", "Association"].contains(&other),
    };
    documents.elements().filter(is_wanted).collect()
}

/// The names of what an element is in, outermost first.
fn package_of(node: Node) -> Vec<String> {
    let mut names: Vec<_> = node.ancestors().skip(1).map(xml::name).filter(|name| !name.is_empty()).collect();
    names.reverse();
    names
}

/// An association with no name goes by its classes, and a repeated name by its package.
fn name_all<'a>(
    documents: &Documents<'a>,
    classifiers: &[Node<'a, 'a>],
) -> (AHashMap<Node<'a, 'a>, String>, Packages) {
    let name = |&node: &Node<'a, 'a>| {
        let classes = documents.all(node, "memberEnd").into_iter().flat_map(|end| documents.all(end, "type"));
        let simple = Some(xml::name(node)).filter(|given| !given.is_empty());
        let simple =
            simple.or_else(|| classes.map(xml::name).reduce(|left, right| format!("{left}_{right}")));
        let simple = simple.unwrap_or_else(|| format!("{}@{}", metaclass(node), documents.line(node)));
        (format!("{}::{simple}", node.parent().map(xml::name).unwrap_or_default()), simple)
    };
    let names: Vec<_> = classifiers.iter().map(name).collect();
    let unique = unique_labels(names.iter().map(|(qualified, simple)| (simple.as_str(), qualified.as_str())));
    let mut packages = Packages::default();
    for ((&node, (_, simple)), in_model) in classifiers.iter().zip(names).zip(&unique) {
        packages.add(package_of(node), simple, in_model);
    }
    (classifiers.iter().copied().zip(unique).collect(), packages)
}

impl<'a> Reader<'a> {
    fn read(&mut self, classifiers: &[Node<'a, 'a>]) {
        self.generalisations();
        let is_association = |node: &&Node| metaclass(**node).starts_with("Association");
        let associations: Vec<_> = classifiers.iter().filter(is_association).copied().collect();
        let classes: Vec<_> = classifiers.iter().copied().filter(|&node| self.is_class(node)).collect();
        // A property may subset or redefine any other, so all are named before one is read.
        let ends: Vec<_> = associations.iter().map(|&node| self.name_ends(node)).collect();
        let all_ends: AHashSet<_> = ends.iter().flatten().copied().collect();
        let attributes: Vec<_> = classes.iter().map(|&node| self.name_attributes(node, &all_ends)).collect();

        classifiers
            .iter()
            .filter(|&&node| metaclass(node) == "Enumeration")
            .for_each(|&node| self.enumeration(node));
        classes.iter().zip(attributes).for_each(|(&node, attributes)| self.class(node, &attributes));
        associations.iter().zip(ends).for_each(|(&node, ends)| self.association(node, &ends));
        self.generalisation_sets();
        self.constraints();
        self.report_unknown();
    }

    fn name(&self, node: Node<'a, 'a>) -> Name {
        let text = self.names.get(&node).cloned().unwrap_or_else(|| xml::name(node));
        Name { text, quoted: true, span: self.documents.span(node) }
    }

    fn is_class(&self, node: Node<'a, 'a>) -> bool {
        self.names.contains_key(&node) && CLASSES.contains(&metaclass(node))
    }

    /// The first of a property's elements that is a class of the model.
    fn class_in(&self, node: Node<'a, 'a>, property: &'static str) -> Option<Node<'a, 'a>> {
        self.documents.all(node, property).into_iter().find(|&class| self.is_class(class))
    }

    fn warn(&mut self, node: Node, message: String, help: &str) {
        self.diagram.warnings.push(Diagnostic::new(self.documents.span(node), message, help));
    }

    /// Notes that `node` is not modelled. It is about the instances of `class`, or else about the whole model.
    fn unmodelled(
        &mut self,
        node: Node,
        what: String,
        advice: &str,
        spoils: Spoils,
        class: Option<Node<'a, 'a>>,
    ) {
        let class = class.map(|class| self.name(class));
        self.diagram.unmodelled(self.documents.span(node), what, advice, spoils, class);
    }

    /// Notes that `node` refers to a `noun` that no file at hand has.
    fn missing(
        &mut self,
        node: Node,
        noun: &str,
        reference: &str,
        spoils: Spoils,
        class: Option<Node<'a, 'a>>,
    ) {
        let what = format!("the missing {noun} `{reference}`");
        self.unmodelled(node, what, "export it too, or put its file where the reference says", spoils, class);
        self.diagram.is_incomplete = true;
    }

    /// Each with a name that no other has.
    fn members(&self, nodes: impl Iterator<Item = Node<'a, 'a>>) -> Vec<(Node<'a, 'a>, Name)> {
        let stem = |node| {
            let given = Some(xml::name(node)).filter(|given| !given.is_empty());
            let by_class = || self.class_in(node, "type").map(|class| lower_first(&self.name(class).text));
            given.or_else(by_class).unwrap_or_else(|| "unnamed".into())
        };
        let (nodes, stems): (Vec<_>, Vec<_>) = nodes.map(|node| (node, stem(node))).unzip();
        let labels = unique_labels(stems.iter().map(|stem| (stem.as_str(), "")));
        nodes.into_iter().zip(labels).map(|(node, text)| (node, Name { text, ..self.name(node) })).collect()
    }

    fn enumeration(&mut self, node: Node<'a, 'a>) {
        let literals =
            self.members(children(node, "ownedLiteral")).into_iter().map(|(_, name)| name).collect();
        self.diagram.declarations.push(Declaration::Enum(Enum { name: self.name(node), literals }));
        let features = children(node, "ownedAttribute").chain(children(node, "ownedOperation"));
        self.diagram.left_out.extend(features.map(xml::name));
    }

    fn class(&mut self, node: Node<'a, 'a>, attributes: &[Node<'a, 'a>]) {
        let kind = match metaclass(node) {
            "Interface" => ClassKind::Interface,
            "DataType" => ClassKind::DataType,
            _ => ClassKind::Class,
        };
        let is_abstract = kind == ClassKind::Interface || flag(node, "isAbstract") == Some(true);
        let is_final = ["isLeaf", "isFinalSpecialization"].iter().any(|name| flag(node, name) == Some(true));
        let name = self.name(node);
        let parents = self.parents.get(&node).into_iter().flatten();
        let parents = parents.map(|&parent| Name { span: name.span, ..self.name(parent) }).collect();
        let mut class = Class {
            is_abstract,
            is_extension_point: is_abstract && !is_final,
            parents,
            ..Class::new(name, kind)
        };
        let ancestors = self.ancestors(node);
        attributes.iter().for_each(|&attribute| self.attribute(attribute, &ancestors, &mut class));
        class.defs.extend(children(node, "ownedOperation").filter_map(|operation| self.operation(operation)));
        let machines = children(node, "ownedBehavior")
            .filter(|&behaviour| metaclass(behaviour).ends_with("StateMachine"));
        self.diagram
            .unchecked
            .extend(machines.map(|machine| ("state machines", self.documents.span(machine))));
        self.annotated_invariants(node);
        self.diagram.classes.push(class);
    }
}
