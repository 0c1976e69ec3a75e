//! The class diagram.

use super::{AssociationId, AttributeId, ClassId, Expr, Model, Type, VariableId};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Enum {
    pub name: String,
    pub literals: Vec<String>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    Plain,
    /// An abstract class whose states are its disjoint subclasses.
    Artifact,
    /// A state of the given artifact.
    State(ClassId),
    /// The class of an `association class`.
    Link(AssociationId),
}

#[derive(Clone, Debug)]
pub struct Class {
    pub name: String,
    pub kind: ClassKind,
    pub is_abstract: bool,
    /// Whether its direct subclasses may share instances.
    pub overlapping: bool,
    /// Whether it has no instance in an initial state, by its own right or through a superclass.
    pub starts_empty: bool,
    pub parents: Vec<ClassId>,
    pub children: Vec<ClassId>,
    /// Its own attributes, without the inherited ones.
    pub attributes: Vec<AttributeId>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: String,
    pub owner: ClassId,
    pub ty: Type,
    pub optional: bool,
    pub key: bool,
    /// What an object gets on entering the owner, with the variable for that object. It reads the new state.
    pub default: Option<(VariableId, Expr)>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Role {
    pub name: String,
    pub class: ClassId,
    pub lower: u64,
    /// `None` is `*`.
    pub upper: Option<u64>,
    /// Whether it gives an `OrderedSet`. A state does not keep the order, which is that of the objects.
    pub ordered: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Association {
    pub name: String,
    pub roles: Vec<Role>,
    /// Set for an `association class`, whose instances are the links.
    pub class: Option<ClassId>,
    pub starts_empty: bool,
    pub span: Span,
}

/// A derived attribute or a query operation.
#[derive(Clone, Debug)]
pub struct Def {
    pub name: String,
    pub owner: ClassId,
    pub this: VariableId,
    pub parameters: Vec<VariableId>,
    pub ty: Type,
    pub body: Expr,
    /// Whether it calls itself, directly or not, and so cannot be unfolded. Only imported models have these.
    pub recursive: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Constraint {
    pub name: String,
    /// The class for whose instances it holds, and its `self`. `None` for a closed formula.
    pub context: Option<(ClassId, VariableId)>,
    pub body: Expr,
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
