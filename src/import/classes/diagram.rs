//! A UML class diagram, with its names still unresolved.

use ahash::AHashSet;
use bauml_lang::model::{CollectionKind, Spoils, Unmodelled};
use bauml_lang::source::{Diagnostic, Span};
use bauml_lang::syntax::{Declaration, Def, DiagramNote, Expr, Name, Parameter, TypeName};

#[derive(Default)]
pub struct Diagram {
    pub classes: Vec<Class>,
    pub associations: Vec<Association>,
    pub generalisation_sets: Vec<GeneralisationSet>,
    pub property_rules: Vec<PropertyRule>,
    /// The names of the properties and operations that are declared, but are not in the model.
    pub left_out: AHashSet<String>,
    /// Whether a part of the diagram is in a file that is missing, so that any name may be declared there.
    pub is_incomplete: bool,
    /// What needs no lowering: enums and invariants.
    pub declarations: Vec<Declaration>,
    /// Behaviour that was read and is not checked, each with the plural noun for its kind.
    pub unchecked: Vec<(&'static str, Span)>,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

pub struct Class {
    pub name: Name,
    pub kind: ClassKind,
    pub is_abstract: bool,
    /// Whether it is abstract, and other models may extend it.
    pub is_extension_point: bool,
    pub parents: Vec<Name>,
    pub attributes: Vec<Attribute>,
    /// Derived attributes and query operations.
    pub defs: Vec<Def>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ClassKind {
    Class,
    /// Its instances are values: two with the same fields are one.
    DataType,
    Interface,
}

#[derive(Clone)]
pub struct Attribute {
    pub name: Name,
    pub ty: TypeName,
    /// For a collection, the bounds of its size. `None` has no bounds, and may be undefined.
    pub multiplicity: Option<Range>,
    pub initial: Option<Expr>,
}

/// An association class is an association and a class of the same name.
pub struct Association {
    pub name: Name,
    pub ends: Vec<End>,
    /// Whether it stands for an attribute that holds objects.
    pub is_attribute: bool,
}

#[derive(Clone)]
pub struct End {
    pub role: Name,
    pub class: Name,
    /// Not empty.
    pub multiplicity: Vec<Range>,
    pub ordered: bool,
    /// Whether it holds each object once. Otherwise two objects may have several links.
    pub is_unique: bool,
    /// Set at the end of the whole.
    pub aggregation: Option<Aggregation>,
    /// The qualifiers by which an object at this end selects its links. The other end's multiplicity holds
    /// for each of their values.
    pub qualifiers: Vec<Parameter>,
    pub subsets: Vec<Name>,
    pub redefines: Vec<Name>,
    /// Whether it holds nothing but what the ends that subset it hold.
    pub is_union: bool,
    pub derivation: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aggregation {
    /// Nothing is a part of itself.
    Shared,
    /// Besides, a part has one whole at most.
    Composite,
    /// Besides, a part has one link to that whole, as USE demands.
    CompositeOnce,
}

/// What UML says of an attribute or end beyond its type and multiplicity.
pub struct PropertyRule {
    pub class: Name,
    /// The name by which OCL reads it.
    pub property: Name,
    pub kind: RuleKind,
}

pub enum RuleKind {
    /// All instances have the same value.
    Static,
    /// With the others of this kind, it tells the instances apart.
    Identifies,
    /// A multiplicity that its declaration does not enforce: it is derived, or inherited with a wider one.
    Multiplicity(Range),
    /// It is a derived `UnlimitedNatural`.
    NotNegative,
    Subsets {
        owner: Name,
        wider: Name,
    },
    /// The two are equal, when both are converted to the given kind of collection.
    Redefines {
        owner: Name,
        redefined: Name,
        compared_as: Option<CollectionKind>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Range {
    pub lower: u64,
    /// `None` is `*`.
    pub upper: Option<u64>,
}

pub struct GeneralisationSet {
    pub parent: Name,
    pub children: Vec<Name>,
    pub is_covering: bool,
    pub is_disjoint: bool,
}

impl Diagram {
    pub fn unmodelled(
        &mut self,
        span: Span,
        what: String,
        advice: &str,
        spoils: Spoils,
        class: Option<Name>,
    ) {
        self.declarations.push(unmodelled(span, what, advice, spoils, class));
    }
}

pub fn unmodelled(
    span: Span,
    what: String,
    advice: &str,
    spoils: Spoils,
    class: Option<Name>,
) -> Declaration {
    Declaration::DiagramNote(DiagramNote::Unmodelled(Unmodelled {
        span,
        what,
        advice: advice.into(),
        spoils,
        class,
    }))
}

impl Association {
    /// The association that stands for an attribute of `owner`. `owners` is how many owners each object at
    /// `end` may have.
    pub fn of_attribute(owner: &Name, end: End, owners: Range) -> Self {
        let name = Name::new(format!("{}.{}", owner.text, end.role.text), end.role.span);
        let back = End::new(Name::new(format!("owner of {}", name.text), name.span), owner.clone(), owners);
        Self { name, ends: vec![back, end], is_attribute: true }
    }
}

/// A name for an end that no other property hides or shares.
pub fn full_role(association: &str, role: &str) -> String {
    format!("{association}::{role}")
}

impl Class {
    pub fn new(name: Name, kind: ClassKind) -> Self {
        let (parents, attributes, defs) = Default::default();
        Self { name, kind, is_abstract: false, is_extension_point: false, parents, attributes, defs }
    }
}

impl Range {
    pub const ANY: Self = Self { lower: 0, upper: None };
    pub const ONE: Self = Self { lower: 1, upper: Some(1) };
    pub const OPTIONAL: Self = Self { lower: 0, upper: Some(1) };
}

impl End {
    pub fn new(role: Name, class: Name, multiplicity: Range) -> Self {
        let (ordered, aggregation, qualifiers, subsets, redefines, is_union, derivation) = Default::default();
        let (span, multiplicity) = (role.span, vec![multiplicity]);
        Self {
            role,
            class,
            multiplicity,
            ordered,
            is_unique: true,
            aggregation,
            qualifiers,
            subsets,
            redefines,
            is_union,
            derivation,
            span,
        }
    }

    /// The least range that holds all of its multiplicity.
    pub fn hull(&self) -> Range {
        let lower = self.multiplicity.iter().map(|range| range.lower).min().unwrap_or(0);
        Range {
            lower,
            upper: self.multiplicity.iter().try_fold(0, |most, range| Some(range.upper?.max(most))),
        }
    }
}
