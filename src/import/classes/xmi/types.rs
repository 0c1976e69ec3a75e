//! The types and multiplicities of properties and parameters.

use bauml_lang::model::{CollectionKind, Spoils};
use bauml_lang::syntax::{Name, Parameter, TypeName};
use roxmltree::Node;

use super::Reader;
use super::documents::{Target, local_path};
use crate::import::classes::diagram::Range;
use crate::import::xmi::model::{metaclass, value};
use crate::import::xml::{self, attribute, child, flag};

/// How tools and programming languages spell the primitive types, in lower case.
const PRIMITIVES: [(&str, &[&str]); 6] = [
    ("Integer", &["integer", "int", "long", "short", "byte", "biginteger", "integerobject", "longobject"]),
    ("UnlimitedNatural", &["unlimitednatural"]),
    ("Real", &["real", "float", "double", "decimal", "bigdecimal", "floatobject", "doubleobject"]),
    ("Boolean", &["boolean", "bool", "booleanobject"]),
    ("Date", &["date"]),
    ("String", &["string", "char"]),
];

/// How far up a primitive type is followed to the one that it specialises.
const MOST_GENERALISATIONS: usize = 20;

/// The primitive type that a name or a reference ends in.
fn primitive(written: &str) -> Option<&'static str> {
    let word = written.rsplit(['#', '/', '_', '-', ':']).next()?.to_lowercase();
    // Ecore puts an `E` in front.
    let is_it = |spelling: &&str| *spelling == word || word.strip_prefix('e') == Some(spelling);
    PRIMITIVES.iter().find(|(_, spellings)| spellings.iter().any(is_it)).map(|(name, _)| *name)
}

/// The primitive type that a reference to something not at hand spells out, as `UML.xmi#String` and
/// `Ecore#//EInt` do. An id that only ends like one, such as `_x-long`, may be that of any class.
fn primitive_spelt_out(reference: &str) -> Option<&'static str> {
    let (uri, id) = reference.rsplit_once('#').unwrap_or(("", reference));
    let name = id.rsplit('/').next().filter(|name| name.chars().all(char::is_alphabetic))?;
    // Many a model has a class of its own called `Date`.
    primitive(name).filter(|&ty| ty != "Date" || local_path(uri).is_none())
}

pub fn is_value_type(metaclass: &str) -> bool {
    ["PrimitiveType", "DataType"].contains(&metaclass)
}

/// A bound as the file has it. A missing one is 1.
fn written_bound(node: Node, element: &'static str, short: &str) -> String {
    // Only a literal may leave out its value. Any other expression with no text goes by its metaclass.
    let text = |bound: Node| match value(bound) {
        none if none.is_empty() && !metaclass(bound).starts_with("Literal") => metaclass(bound).into(),
        text => text,
    };
    child(node, element).map(text).or(attribute(node, short).map(String::from)).unwrap_or_else(|| "1".into())
}

/// A bound with no value is 0. `Ok(None)` is `*`.
fn bound(written: &str) -> Result<Option<u64>, std::num::ParseIntError> {
    match written {
        "" => Ok(Some(0)),
        "*" | "-1" | "n" => Ok(None),
        number => number.parse().map(Some),
    }
}

fn written_bounds(node: Node) -> [String; 2] {
    [written_bound(node, "lowerValue", "lower"), written_bound(node, "upperValue", "upper")]
}

/// A bound that is no number allows anything.
pub fn multiplicity(node: Node) -> Range {
    let [lower, upper] = written_bounds(node).map(|written| bound(&written).ok().flatten());
    Range { lower: lower.unwrap_or(0), upper }
}

/// `None` for a property that holds one value at most.
pub fn collection_kind(node: Node) -> Option<CollectionKind> {
    let kind =
        CollectionKind::of(flag(node, "isOrdered") == Some(true), flag(node, "isUnique") != Some(false));
    (multiplicity(node).upper != Some(1)).then_some(kind)
}

impl<'a> Reader<'a> {
    /// The name of the type of each value, or the reference to a class or enum that is not at hand, or the
    /// metaclass of a type that the model lacks, such as a signal. A primitive type that is not known is read as
    /// `String`, whose values are only told apart.
    pub(super) fn value_type(&self, node: Node<'a, 'a>) -> Result<Name, &'a str> {
        let span = self.documents.span(node);
        let name = match self.documents.targets(node, "type").into_iter().next() {
            Some(Ok(ty)) if self.names.contains_key(&ty) && metaclass(ty) != "Association" => {
                return Ok(Name { span, ..self.name(ty) });
            }
            Some(Ok(ty)) if !metaclass(ty).is_empty() && !is_value_type(metaclass(ty)) => {
                return Err(metaclass(ty));
            }
            Some(Ok(ty)) => self.specialised_primitive(ty),
            Some(Err(reference)) => self.type_elsewhere(node, reference)?,
            None => None,
        };
        Ok(Name::primitive(name.unwrap_or("String"), span))
    }

    fn specialised_primitive(&self, ty: Node<'a, 'a>) -> Option<&'static str> {
        let general = |target: &Target<'a>| {
            self.documents.targets(child(target.ok()?, "generalization")?, "general").into_iter().next()
        };
        let mut line = std::iter::successors(Some(Ok(ty)), general).take(MOST_GENERALISATIONS);
        line.find_map(|target| primitive(&target.map_or_else(String::from, xml::name)))
    }

    fn type_elsewhere(
        &self,
        node: Node<'a, 'a>,
        reference: &'a str,
    ) -> Result<Option<&'static str>, &'a str> {
        let link = child(node, "type");
        // MagicDraw says beside a reference what it leads to.
        let said = |name| link?.descendants().find_map(|part| attribute(part, name));
        let declared = self.documents.in_extension(node, reference);
        let name = declared.map(xml::name).or(said("referentPath").map(String::from));
        let metaclasses = [link.map(metaclass), declared.map(metaclass), said("referentType")];
        // Enterprise Architect names the types of a language `EAJava_int` and so on, and its classes `EAID_…`.
        let is_value = metaclasses.into_iter().flatten().any(is_value_type)
            || reference.contains("PrimitiveTypes")
            || (reference.starts_with("EA") && !reference.starts_with("EAID_"));
        let is_in_library =
            reference.to_lowercase().contains("primitive") || reference.contains("_LIBRARIES/");
        let is_class = metaclasses.contains(&Some("Class"));
        let known = name.as_deref().and_then(primitive).or_else(|| match is_value || is_in_library {
            true => primitive(reference),
            false => primitive_spelt_out(reference).filter(|_| !is_class),
        });
        if known.is_some() || is_value { Ok(known) } else { Err(reference) }
    }

    pub(super) fn type_of(&self, node: Node<'a, 'a>) -> TypeName {
        let span = self.documents.span(node);
        let element =
            TypeName::Named(self.value_type(node).unwrap_or_else(|_| Name::primitive("String", span)));
        match collection_kind(node) {
            Some(kind) => TypeName::Collection(Some(kind), Box::new(element), span),
            None => element,
        }
    }

    pub(super) fn parameters(&self, nodes: impl Iterator<Item = Node<'a, 'a>>) -> Vec<Parameter> {
        self.members(nodes)
            .into_iter()
            .map(|(node, name)| Parameter { name, ty: self.type_of(node) })
            .collect()
    }

    /// A bound may be an expression, which binds the instances of `class`.
    pub(super) fn report_bounds(&mut self, node: Node<'a, 'a>, class: Node<'a, 'a>) {
        for written in written_bounds(node).into_iter().filter(|written| bound(written).is_err()) {
            let what = format!("the bound `{written}` of a multiplicity");
            self.unmodelled(node, what, "write a whole number, or `*`", Spoils::Witnesses, Some(class));
        }
    }
}
