//! What the reader of a class diagram says about it that `.bauml` has no words for.
//!
//! Such a reader keeps some properties in auxiliary objects, and states others as constraints. These notes
//! let the checker give a task the effects that its author means, who sees only the original diagram.

use super::{Expr, Name};
use crate::model::Unmodelled;
use crate::source::Span;

#[derive(Clone, Debug)]
pub enum DiagramNote {
    /// An abstract class that other models may extend. If this one does not, a subclass stands in for theirs.
    ExtensionPoint(Name),
    /// A class that an object is in only for as long as it is in one that realises it.
    Interface(Name),
    /// A class whose instances stand for values, so that all who hold equal values share one.
    DataType(Name),
    /// Two subclasses of one parent that an object may be in at once.
    Independent(Name, Name),
    /// An auxiliary association. An object at its second end goes when the one at its first end does.
    Holder(Name),
    Stored(Box<Stored>),
    Derived(Derived),
    Unmodelled(Unmodelled<Name>),
}

/// A property that is a `def` over auxiliary objects, with the postconditions that change it.
#[derive(Clone, Debug)]
pub struct Stored {
    pub class: Name,
    pub name: Name,
    /// Whether an object that enters the class needs a value for it.
    pub is_mandatory: bool,
    /// `None` if a task cannot change it.
    pub writers: Option<Writers>,
}

/// Postconditions on a collection of `self`.
#[derive(Clone, Debug)]
pub struct Writers {
    /// Adds `item`. In an ordered collection it goes `offset` places after the last old element.
    pub add: Expr,
    /// Removes each old occurrence of `item`.
    pub remove: Expr,
    /// Removes all old elements. A collection that can be undefined then is.
    pub clear: Expr,
    /// Makes sure that the collection is not undefined.
    pub define: Expr,
}

/// An attribute or end that is stored, and always equals an expression.
#[derive(Clone, Debug)]
pub struct Derived {
    pub class: Name,
    pub property: Name,
    /// The name of the constraint that says so.
    pub title: Name,
    pub value: Expr,
    /// Whether only the members count, and neither their order nor how often they occur.
    pub as_set: bool,
}

/// What sets a primitive type apart from a class or an enum of the same name, which a diagram may have.
const PRIMITIVE: &str = "primitive type ";

impl Name {
    /// A name for the built-in type that no class or enum hides.
    pub fn primitive(ty: &str, span: Span) -> Self {
        Self::new(format!("{PRIMITIVE}{ty}"), span)
    }

    /// The type that was given to [`Self::primitive`].
    pub fn as_primitive(&self) -> Option<&str> {
        self.text.strip_prefix(PRIMITIVE)
    }
}
