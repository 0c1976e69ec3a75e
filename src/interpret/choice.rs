//! Nondeterminism: the choices that a model leaves open while an event runs.
//!
//! The interpreter asks a [`Chooser`] for each, and checks every answer. So a chooser can only pick among the
//! runs that the model allows.

use bauml_lang::model::{AttributeId, ClassId, EdgeId, NodeId, Type};

use super::{Activation, Value};
use crate::interpret::scenario::ObjectId;

pub trait Chooser {
    /// The next move, or `None` to make no more.
    fn next(&mut self, activation: &Activation) -> Option<Next>;

    /// A value of the type, for the task that was chosen last. An object must be one of `objects`.
    fn value(&mut self, choice: Choice, ty: &Type, objects: &[ObjectId]) -> Option<Value>;

    /// The identity of the object that the effect at this position creates. No earlier object of the run
    /// may have had it.
    fn identity(&mut self, effect: usize, class: ClassId) -> Option<ObjectId>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Task(NodeId),
    /// A decision takes this edge.
    Branch(EdgeId),
}

/// A value that nothing determines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// The `_` at this position.
    Argument(usize),
    Result,
    /// A mandatory attribute of a class that the object enters.
    Attribute(ObjectId, AttributeId),
}
