//! A UML class diagram, with its names still unresolved.

use bauml_lang::source::{Diagnostic, Span};
use bauml_lang::syntax::{Declaration, Def, Expr, Name, Parameter, TypeName};

#[derive(Default)]
pub struct Diagram {
    pub classes: Vec<Class>,
    pub associations: Vec<Association>,
    pub generalisation_sets: Vec<GeneralisationSet>,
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
}

#[derive(Clone)]
pub struct End {
    pub role: Name,
    pub class: Name,
    /// Not empty.
    pub multiplicity: Vec<Range>,
    pub ordered: bool,
    /// Set at the end of the whole.
    pub aggregation: Option<Aggregation>,
    /// What an object at this end files its links under. The other end's multiplicity is for each value.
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

impl Class {
    pub fn new(name: Name, kind: ClassKind) -> Self {
        let (parents, attributes, defs) = Default::default();
        Self { name, kind, is_abstract: false, parents, attributes, defs }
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
