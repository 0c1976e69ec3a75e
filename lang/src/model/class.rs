//! The class diagram.

use super::{AssociationId, AttributeId, ClassId, Expr, Model, Type, VariableId};
use crate::source::Span;

/// An enumeration type.
#[derive(Clone, Debug)]
pub struct Enum {
    /// Its name in the model.
    pub name: String,
    /// The names of its values, as declared.
    pub literals: Vec<String>,
    /// Where it is declared.
    pub span: Span,
}

/// The kind of declaration that a class comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    /// An ordinary `class`.
    Plain,
    /// An abstract class whose states are its disjoint subclasses.
    Artifact,
    /// A state of the given artifact.
    State(ClassId),
    /// The class of an `association class`.
    Link(AssociationId),
    /// The class that holds the clock, and the constants that have no value. It has one instance in every state
    /// of a run.
    Singleton,
}

/// A class, an artifact, a state of an artifact, or the class of an association.
#[derive(Clone, Debug)]
pub struct Class {
    /// Its name in the model.
    pub name: String,
    /// The kind of declaration that it comes from.
    pub kind: ClassKind,
    /// Whether every instance must also be in a subclass.
    pub is_abstract: bool,
    /// Whether its direct subclasses may share instances.
    pub overlapping: bool,
    /// Whether it has no instance in an initial state, by its own right or through a superclass.
    pub starts_empty: bool,
    /// Whether it is declared an `end state`, in which an instance may rest although it has a way out.
    pub is_end: bool,
    /// Its direct superclasses.
    pub parents: Vec<ClassId>,
    /// Its direct subclasses.
    pub children: Vec<ClassId>,
    /// Its own attributes, without the inherited ones.
    pub attributes: Vec<AttributeId>,
    /// Where it is declared.
    pub span: Span,
}

/// A stored property of the instances of a class.
#[derive(Clone, Debug)]
pub struct Attribute {
    /// Its name in the model.
    pub name: String,
    /// The class that declares it.
    pub owner: ClassId,
    /// The type of its values.
    pub ty: Type,
    /// Whether it may be `null` in a valid state.
    pub optional: bool,
    /// Whether it is one of the attributes that together identify an instance of the owner.
    pub key: bool,
    /// The variable for `self`, and the value that an object gets on entering the owner. The expression is
    /// evaluated in the new state.
    pub default: Option<(VariableId, Expr)>,
    /// Where it is declared.
    pub span: Span,
}

/// One end of an association.
#[derive(Clone, Debug)]
pub struct Role {
    /// The name by which OCL navigates to this end.
    pub name: String,
    /// The class of the objects at this end.
    pub class: ClassId,
    /// The lower bound of its multiplicity.
    pub lower: u64,
    /// The upper bound of its multiplicity. `None` is `*`.
    pub upper: Option<u64>,
    /// Whether navigating to it gives an `OrderedSet`. A state stores no order for links, so they come in the
    /// order of the objects.
    pub ordered: bool,
    /// Where it is declared.
    pub span: Span,
}

/// A relation between classes. Each of its links has one object for each role.
#[derive(Clone, Debug)]
pub struct Association {
    /// Its name in the model.
    pub name: String,
    /// Its ends, as declared.
    pub roles: Vec<Role>,
    /// Set for an `association class`, whose instances are the links.
    pub class: Option<ClassId>,
    /// Whether it has no link in an initial state.
    pub starts_empty: bool,
    /// Where it is declared.
    pub span: Span,
}

/// A derived attribute or a query operation.
#[derive(Clone, Debug)]
pub struct Def {
    /// Its name in the model.
    pub name: String,
    /// The class that declares it.
    pub owner: ClassId,
    /// The variable for `self` in the body.
    pub this: VariableId,
    /// Its parameters. A derived attribute has none.
    pub parameters: Vec<VariableId>,
    /// The type of its result.
    pub ty: Type,
    /// The expression that gives its result.
    pub body: Expr,
    /// Whether it calls itself, directly or not, and so cannot be unfolded. Only imported models have these.
    pub recursive: bool,
    /// Where it is declared.
    pub span: Span,
}

/// An invariant, which every valid state satisfies.
#[derive(Clone, Debug)]
pub struct Constraint {
    /// Its name in the model.
    pub name: String,
    /// The class for whose instances it holds, and its `self`. `None` for a closed formula.
    pub context: Option<(ClassId, VariableId)>,
    /// The condition that must hold.
    pub body: Expr,
    /// Where it is declared.
    pub span: Span,
}

impl Model {
    /// The class and all that it inherits from, each once, nearest first.
    pub fn ancestors(&self, class: ClassId) -> Vec<ClassId> {
        self.reach(class, |class| &class.parents)
    }

    /// The class and all that inherit from it, each once, nearest first.
    pub fn descendants(&self, class: ClassId) -> Vec<ClassId> {
        self.reach(class, |class| &class.children)
    }

    /// Whether `class` is `ancestor` or inherits from it.
    pub fn inherits(&self, class: ClassId, ancestor: ClassId) -> bool {
        class == ancestor || self.ancestors(class).contains(&ancestor)
    }

    /// The classes that an object leaves on entering `class`: those under a sibling of one of its
    /// ancestors, where the common parent is not `overlapping`.
    pub fn disjoint_with(&self, class: ClassId) -> Vec<ClassId> {
        let mut disjoint = Vec::new();
        for ancestor in self.ancestors(class) {
            for parent in self[ancestor].parents.iter().filter(|&&parent| !self[parent].overlapping) {
                let siblings = self[*parent].children.iter().filter(|&&child| child != ancestor);
                disjoint.extend(siblings.flat_map(|&sibling| self.descendants(sibling)));
            }
        }
        disjoint.sort();
        disjoint.dedup();
        disjoint
    }

    fn reach(&self, from: ClassId, next: impl Fn(&Class) -> &Vec<ClassId>) -> Vec<ClassId> {
        let mut found = vec![from];
        let mut seen = std::collections::BTreeSet::from([from]);
        let mut done = 0;
        while let Some(&class) = found.get(done) {
            found.extend(next(&self[class]).iter().filter(|&&other| seen.insert(other)));
            done += 1;
        }
        found
    }
}
