//! Class diagrams in UML 2 XMI.

use std::ops::Range as Bytes;

use ahash::AHashMap;
use bauml_lang::model::{CollectionKind, lower_first};
use bauml_lang::parse::{kit, lexer, ocl};
use bauml_lang::source::{Diagnostic, Span};
use bauml_lang::syntax::{Declaration, Def, Enum, Expr, File, Name, Parameter, TypeName};
use bauml_lang::workflow::unique_labels;
use roxmltree::Node;

use super::diagram::*;
use super::invariants::{self, Invariant};
use super::lower::lower;
use crate::import::xmi::model::{Xmi, metaclass, value};
use crate::import::xml::{self, Xml, attribute, child, children, flag, tag};

const CLASSIFIERS: [&str; 6] =
    ["Class", "AssociationClass", "Interface", "DataType", "Enumeration", "Association"];

/// How tools and programming languages spell the primitive types, in lower case.
const PRIMITIVES: [(&str, &[&str]); 4] = [
    (
        "Integer",
        &[
            "integer",
            "int",
            "long",
            "short",
            "byte",
            "biginteger",
            "unlimitednatural",
            "integerobject",
            "longobject",
        ],
    ),
    ("Real", &["real", "float", "double", "decimal", "bigdecimal", "floatobject", "doubleobject"]),
    ("Boolean", &["boolean", "bool", "booleanobject"]),
    ("Date", &["date"]),
];

struct Reader<'a> {
    xml: &'a Xml<'a>,
    xmi: &'a Xmi<'a>,
    /// The unique name of each classifier that the model gets.
    names: AHashMap<Node<'a, 'a>, String>,
    diagram: Diagram,
}

/// A file with no class gives no declaration.
pub fn read_xmi_classes(xml: &Xml<'_>) -> File {
    let xmi = Xmi::new(xml);
    let elements = &xmi.elements;
    let is_declared = |node: &&Node| CLASSIFIERS.contains(&metaclass(**node));
    let has_content =
        |node: &Node| metaclass(*node) != "DataType" || child(*node, "ownedAttribute").is_some();
    let classifiers: Vec<_> = elements.iter().filter(is_declared).copied().filter(has_content).collect();

    let mut reader = Reader { xml, xmi: &xmi, names: AHashMap::new(), diagram: Diagram::default() };
    reader.name_all(&classifiers);
    for &node in &classifiers {
        match metaclass(node) {
            "Enumeration" => reader.enumeration(node),
            "Association" => reader.association(node),
            "AssociationClass" => {
                reader.class(node, ClassKind::Class);
                reader.association(node);
            }
            "Interface" => reader.class(node, ClassKind::Interface),
            "DataType" => reader.class(node, ClassKind::DataType),
            _ => reader.class(node, ClassKind::Class),
        }
    }
    for &node in elements {
        match (tag(node), metaclass(node)) {
            ("ownedRule", _) | ("packagedElement", "Constraint") => reader.rule(node),
            (_, "GeneralizationSet") => reader.generalisation_set(node),
            _ => None,
        };
    }
    lower(reader.diagram)
}

impl<'a> Reader<'a> {
    /// An association with no name goes by its classes, and a repeated name by its package.
    fn name_all(&mut self, classifiers: &[Node<'a, 'a>]) {
        let name = |&node: &Node<'a, 'a>| {
            let classes =
                self.xmi.all(node, "memberEnd").into_iter().flat_map(|end| self.xmi.all(end, "type"));
            let own = Some(xml::name(node)).filter(|own| !own.is_empty());
            let own = own.or_else(|| classes.map(xml::name).reduce(|left, right| format!("{left}_{right}")));
            let own = own.unwrap_or_else(|| format!("{}@{}", metaclass(node), self.xml.line(node)));
            (format!("{}::{own}", node.parent().map(xml::name).unwrap_or_default()), own)
        };
        let names: Vec<_> = classifiers.iter().map(name).collect();
        let unique = unique_labels(names.iter().map(|(qualified, own)| (own.as_str(), qualified.as_str())));
        self.names = classifiers.iter().copied().zip(unique).collect();
    }

    fn name(&self, node: Node<'a, 'a>) -> Name {
        let text = self.names.get(&node).cloned().unwrap_or_else(|| xml::name(node));
        Name { text, quoted: true, span: self.xml.span(node) }
    }

    fn class_of(&self, node: Node<'a, 'a>, property: &'static str) -> Option<Name> {
        let is_class = |class: &Node| {
            self.names.contains_key(class) && !["Enumeration", "Association"].contains(&metaclass(*class))
        };
        self.xmi
            .all(node, property)
            .into_iter()
            .find(is_class)
            .map(|class| Name { span: self.xml.span(node), ..self.name(class) })
    }

    fn warn(&mut self, node: Node, message: String, help: &str) {
        self.diagram.warnings.push(Diagnostic::new(self.xml.span(node), message, help));
    }

    fn enumeration(&mut self, node: Node<'a, 'a>) {
        let literals =
            self.members(children(node, "ownedLiteral")).into_iter().map(|(_, name)| name).collect();
        self.diagram.declarations.push(Declaration::Enum(Enum { name: self.name(node), literals }));
    }

    /// Each with a name that no other has.
    fn members(&self, nodes: impl Iterator<Item = Node<'a, 'a>>) -> Vec<(Node<'a, 'a>, Name)> {
        let stem = |node| {
            let own = Some(xml::name(node)).filter(|own| !own.is_empty());
            own.or_else(|| self.class_of(node, "type").map(|class| lower_first(&class.text)))
                .unwrap_or_else(|| "unnamed".into())
        };
        let (nodes, stems): (Vec<_>, Vec<_>) = nodes.map(|node| (node, stem(node))).unzip();
        let labels = unique_labels(stems.iter().map(|stem| (stem.as_str(), "")));
        nodes.into_iter().zip(labels).map(|(node, text)| (node, Name { text, ..self.name(node) })).collect()
    }

    fn class(&mut self, node: Node<'a, 'a>, kind: ClassKind) {
        let mut class = Class {
            is_abstract: flag(node, "isAbstract") == Some(true),
            ..Class::new(self.name(node), kind)
        };
        let general = children(node, "generalization").filter_map(|edge| self.class_of(edge, "general"));
        class.parents = general
            .chain(children(node, "interfaceRealization").filter_map(|edge| self.class_of(edge, "contract")))
            .collect();
        let own = children(node, "ownedAttribute")
            .filter(|&property| self.xmi.all(property, "association").is_empty());
        for (property, name) in self.members(own) {
            let (ty, multiplicity) = (self.type_of(property), Some(self.multiplicity(property)));
            match self.derivation(property) {
                Some(body) => class.defs.push(Def { name, parameters: Vec::new(), ty, body }),
                None => class.attributes.push(Attribute { name, ty, multiplicity, initial: None }),
            }
        }
        class.defs.extend(children(node, "ownedOperation").filter_map(|operation| self.operation(operation)));
        self.diagram.unchecked.extend(
            children(node, "ownedBehavior")
                .filter(|&own| metaclass(own).ends_with("StateMachine"))
                .map(|own| ("state machines", self.xml.span(own))),
        );
        for detail in annotations(node) {
            let name = attribute(detail, "key").map(|key| Name::new(key, self.xml.span(detail)));
            // The message of a broken invariant is a detail of its own.
            if let Some(body) = name
                .as_ref()
                .filter(|name| !name.text.contains('$'))
                .and_then(|_| self.ocl_in(detail, "value"))
            {
                self.invariant(class.name.clone(), name, body);
            }
        }
        self.diagram.classes.push(class);
    }

    fn invariant(&mut self, class: Name, name: Option<Name>, body: Expr) {
        invariants::declare(
            &mut self.diagram.declarations,
            &(Vec::new(), class),
            Invariant { name, existential: false, body },
        );
    }

    fn operation(&mut self, node: Node<'a, 'a>) -> Option<Def> {
        for rule in ["precondition", "postcondition"]
            .into_iter()
            .flat_map(|kind| self.xmi.all(node, kind))
            .collect::<Vec<_>>()
        {
            self.diagram.unchecked.push(("contracts of operations", self.xml.span(rule)));
        }
        let (results, others): (Vec<_>, Vec<_>) =
            children(node, "ownedParameter").partition(|&one| attribute(one, "direction") == Some("return"));
        let ty = self.type_of(*results.first()?);
        let body = match self.xmi.all(node, "bodyCondition").first() {
            Some(&condition) => {
                invariants::without_result(self.specification(child(condition, "specification")?)?)
            }
            None => self.ocl_in(
                annotations(node).find(|&detail| attribute(detail, "key") == Some("body"))?,
                "value",
            )?,
        };
        let parameters = self.parameters(others.into_iter());
        Some(Def { name: self.name(node), parameters, ty, body })
    }

    fn parameters(&mut self, nodes: impl Iterator<Item = Node<'a, 'a>>) -> Vec<Parameter> {
        self.members(nodes)
            .into_iter()
            .map(|(node, name)| Parameter { name, ty: self.type_of(node) })
            .collect()
    }

    fn derivation(&mut self, property: Node<'a, 'a>) -> Option<Expr> {
        match annotations(property)
            .find(|&detail| matches!(attribute(detail, "key"), Some("derivation" | "derive")))
        {
            Some(detail) => self.ocl_in(detail, "value"),
            None => self.specification(child(property, "defaultValue").filter(|&value| {
                flag(property, "isDerived") == Some(true) && metaclass(value) == "OpaqueExpression"
            })?),
        }
    }

    /// A type that is not known is read as `String`, whose values are only told apart.
    fn type_of(&mut self, node: Node<'a, 'a>) -> TypeName {
        let span = self.xml.span(node);
        let declared = self.xmi.all(node, "type").first().copied();
        let element = declared.filter(|&ty| self.names.contains_key(&ty) && metaclass(ty) != "Association");
        let element = element.map(|ty| Name { span, ..self.name(ty) }).unwrap_or_else(|| {
            let link = child(node, "type")
                .and_then(|link| link.attribute("href").or(link.attribute("idref")))
                .or(attribute(node, "type"));
            let written =
                declared.map(xml::name).or(link.map(String::from)).unwrap_or_default().to_lowercase();
            let word = written.rsplit(['#', '/', '_', '-']).next().unwrap_or_default();
            // Ecore puts an `E` in front.
            let is_it = |spelling: &&str| *spelling == word || word.strip_prefix('e') == Some(spelling);
            Name::new(
                PRIMITIVES
                    .iter()
                    .find(|(_, spellings)| spellings.iter().any(is_it))
                    .map_or("String", |(name, _)| name),
                span,
            )
        });
        if self.multiplicity(node).upper == Some(1) {
            return TypeName::Named(element);
        }
        let kind = CollectionKind::of(
            flag(node, "isOrdered") == Some(true),
            attribute(node, "isUnique") != Some("false"),
        );
        TypeName::Collection(Some(kind), Box::new(TypeName::Named(element)), span)
    }

    /// A missing bound is 1, and a bound with no value is 0.
    fn multiplicity(&mut self, node: Node<'a, 'a>) -> Range {
        let mut bound = |name, short| {
            let written = child(node, name).map(value).or(attribute(node, short).map(String::from));
            match written.as_deref().unwrap_or("1") {
                "" => Some(0),
                "*" | "-1" | "n" => None,
                number => number.parse().ok().or_else(|| {
                    let message = format!("`{number}` cannot be the bound of a multiplicity");
                    self.diagram.errors.push(Diagnostic::new(
                        self.xml.span(node),
                        message,
                        "write a whole number, or `*`",
                    ));
                    None
                }),
            }
        };
        Range { lower: bound("lowerValue", "lower").unwrap_or(0), upper: bound("upperValue", "upper") }
    }

    fn association(&mut self, node: Node<'a, 'a>) {
        let mut properties = self.xmi.all(node, "memberEnd");
        if properties.is_empty() {
            properties.extend(children(node, "ownedEnd"));
        }
        let ends: Option<Vec<_>> = self
            .members(properties.iter().copied())
            .into_iter()
            .map(|(end, role)| self.end(end, role))
            .collect();
        let Some(mut ends) = ends.filter(|ends| ends.len() > 1) else {
            // One between an actor and a use case is no part of a class diagram.
            if properties.iter().any(|&end| self.class_of(end, "type").is_some()) {
                let message = format!(
                    "an end of `{}` is not a class of this file, so it is left out",
                    self.name(node).text
                );
                self.warn(node, message, "export the classes at all its ends");
            }
            return;
        };
        // XMI marks the end of the part, and files under qualifiers at the end that they select from.
        if let ([first, second], [one, other]) = (&mut ends[..], &properties[..]) {
            let composite = |end: &Node| {
                (attribute(*end, "aggregation") == Some("composite")).then_some(Aggregation::Composite)
            };
            (first.aggregation, second.aggregation) = (composite(other), composite(one));
            std::mem::swap(&mut first.qualifiers, &mut second.qualifiers);
        }
        self.diagram.associations.push(Association { name: self.name(node), ends });
    }

    fn end(&mut self, node: Node<'a, 'a>, role: Name) -> Option<End> {
        let roles = |property| {
            self.xmi.all(node, property).into_iter().map(|end| Name::new(xml::name(end), role.span)).collect()
        };
        let (subsets, redefines) = (roles("subsettedProperty"), roles("redefinedProperty"));
        Some(End {
            ordered: flag(node, "isOrdered") == Some(true),
            is_union: flag(node, "isDerivedUnion") == Some(true),
            qualifiers: self.parameters(children(node, "qualifier")),
            derivation: self.derivation(node),
            subsets,
            redefines,
            ..End::new(role, self.class_of(node, "type")?, self.multiplicity(node))
        })
    }

    fn generalisation_set(&mut self, node: Node<'a, 'a>) -> Option<()> {
        let edges = self.xmi.all(node, "generalization");
        let parent = Name { span: self.xml.span(node), ..self.class_of(*edges.first()?, "general")? };
        let children = edges
            .iter()
            .filter_map(|edge| edge.parent().filter(|class| self.names.contains_key(class)))
            .map(|class| self.name(class))
            .collect();
        let (is_covering, is_disjoint) =
            (flag(node, "isCovering") == Some(true), flag(node, "isDisjoint") == Some(true));
        self.diagram.generalisation_sets.push(GeneralisationSet {
            parent,
            children,
            is_covering,
            is_disjoint,
        });
        Some(())
    }

    /// A constraint of a class. Those of operations and of behaviours are not invariants.
    fn rule(&mut self, node: Node<'a, 'a>) -> Option<()> {
        let owner = node.parent()?;
        let class = match metaclass(owner) {
            "Class" | "AssociationClass" | "Interface" | "DataType" => {
                self.names.contains_key(&owner).then(|| self.name(owner))
            }
            "Model" | "Package" => {
                self.class_of(node, "context").or_else(|| self.class_of(node, "constrainedElement"))
            }
            _ => None,
        }?;
        let Some(body) = child(node, "specification").and_then(|value| self.specification(value)) else {
            self.warn(
                node,
                "this constraint is not in OCL, and is not checked".into(),
                "set its language to OCL",
            );
            return None;
        };
        self.invariant(class, Some(self.name(node)).filter(|name| !name.text.is_empty()), body);
        Some(())
    }

    /// The OCL of an opaque expression, which has a body for each of its languages.
    fn specification(&mut self, node: Node<'a, 'a>) -> Option<Expr> {
        let is_ocl = |language: &str| language.trim().to_uppercase().starts_with("OCL");
        if attribute(node, "language").is_some_and(is_ocl) && attribute(node, "body").is_some() {
            return self.ocl_in(node, "body");
        }
        let position = children(node, "language").position(|language| is_ocl(&xml::text(language)))?;
        let body = children(node, "body").nth(position)?;
        self.ocl(&xml::text(body), body.first_child().unwrap_or(body).range())
    }

    fn ocl_in(&mut self, node: Node<'a, 'a>, name: &str) -> Option<Expr> {
        let attribute = node.attribute_node(name)?;
        self.ocl(attribute.value(), attribute.range_value())
    }

    /// Where escapes make the text differ from the file's, every token is placed at the whole.
    fn ocl(&mut self, text: &str, place: Bytes<usize>) -> Option<Expr> {
        let whole = Span { start: place.start, end: place.end, ..self.xml.span(self.xml.root()) };
        let is_verbatim = self.xml.root().document().input_text().get(place) == Some(text);
        let placed = |span: Span| {
            if is_verbatim {
                Span { start: whole.start + span.start, end: whole.start + span.end, ..whole }
            } else {
                whole
            }
        };
        let tokens: Vec<_> =
            lexer::tokens(text, whole.file).into_iter().map(|(token, span)| (token, placed(span))).collect();
        let (expr, errors) = kit::run(invariants::expression_or_clause(ocl::expression()), &tokens, whole);
        self.diagram.errors.extend(errors);
        expr
    }
}

/// The details of the element's annotations that hold OCL.
fn annotations<'a>(node: Node<'a, 'a>) -> impl Iterator<Item = Node<'a, 'a>> {
    let holds_ocl =
        |annotation: &Node| attribute(*annotation, "source").is_some_and(|source| source.contains("/OCL"));
    children(node, "eAnnotations").filter(holds_ocl).flat_map(|annotation| children(annotation, "details"))
}
