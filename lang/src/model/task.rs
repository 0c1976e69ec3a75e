//! Tasks, and their postconditions read as effects.
//!
//! The new state is defined slot by slot. An effect reads the final value of each slot that it
//! mentions without `@pre`, and [`Task::writes`] is an order in which that value is known in time.
//!
//! - A class has its old members and those that enter it, less those that leave it. An instance of
//!   an association class also leaves when its link is removed, or an end leaves its role's class.
//! - A member's attribute is what an effect sets; else, if the member has just entered, the default,
//!   `null` or any value; else what it was. Other objects have none.
//! - An association has its old links less the removed ones, and the added ones, where each end is in
//!   its role's class.
//!
//! An effect on `null`, or on an object that neither existed nor is created, does nothing. Where
//! effects assign two values to an attribute or to the result, the task cannot execute.

use super::{AssociationId, AttributeId, ClassId, Expr, Navigation, VariableId};
use crate::source::Span;

/// An operation with a contract, which events call.
#[derive(Clone, Debug)]
pub struct Task {
    /// Its name in the model.
    pub name: String,
    /// Its parameters, as declared.
    pub parameters: Vec<VariableId>,
    /// The variable `result`, if it returns a value.
    pub result: Option<VariableId>,
    /// Its preconditions. Each must be true for it to execute.
    pub pre: Vec<Expr>,
    /// Its postconditions as written. Each must be true once the effects have been applied.
    pub post: Vec<Expr>,
    /// The changes that the postconditions ask for, in source order.
    pub effects: Vec<Effect>,
    /// Every slot that the task may change, directly or as a consequence, in dependency order.
    pub writes: Vec<Slot>,
    /// Where it is declared.
    pub span: Span,
}

/// A part of the new state, or a variable, whose value a task determines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Slot {
    /// The members of a class. For an association class, also their ends, and so the links.
    Class(ClassId),
    /// The values of an attribute, for all objects.
    Attribute(AttributeId),
    /// The links of an association that has no class.
    Association(AssociationId),
    /// The result, or the variable of a [`Action::Create`], which is `null` where its scope does not hold.
    /// A result that nothing sets is any value of its type, or any object of its class in the new state.
    Variable(VariableId),
}

/// One change that a postcondition asks for.
#[derive(Clone, Debug)]
pub struct Effect {
    /// The conditions and bindings around the action, outermost first.
    pub scope: Vec<Binder>,
    /// The change itself.
    pub action: Action,
    /// What it may change directly.
    pub slots: Vec<Slot>,
    /// The classes that it may make an object enter, apart from those that the object's type already implies.
    pub enters: Vec<ClassId>,
    /// The classes that it may make an object leave.
    pub leaves: Vec<ClassId>,
    /// The part of the postcondition that it was read from.
    pub span: Span,
}

/// A condition or a binding around an effect.
#[derive(Clone, Debug)]
pub enum Binder {
    /// The effect applies only if the condition has this value. A `null` condition is neither true nor false.
    When(Expr, bool),
    /// The variable has the value of the expression.
    Let(VariableId, Expr),
    /// The effect applies once for each element of the collection.
    ForAll(VariableId, Expr),
}

/// The change that an effect makes.
#[derive(Clone, Debug)]
pub enum Action {
    /// Creates an object.
    Create {
        /// The variable that names the new object.
        variable: VariableId,
        /// The class that it enters.
        class: ClassId,
        /// For an instance of an association class, the object at each role. Otherwise empty.
        ends: Vec<Expr>,
    },
    /// Gives `result` this value.
    SetResult(Expr),
    /// Gives an object's attribute a value.
    SetAttribute {
        /// The object to change.
        object: Expr,
        /// The attribute to set.
        attribute: AttributeId,
        /// Its new value.
        value: Expr,
    },
    /// Adds or removes links of an object. On an association class, only removal has an effect.
    Link {
        /// The object whose links change.
        object: Expr,
        /// The association, and the direction from the object to the targets.
        navigation: Navigation,
        /// What happens to the links to the targets.
        change: LinkChange,
        /// A collection of the objects at the other end. A `null` in it is skipped.
        targets: Expr,
    },
    /// Makes an object enter a class and its ancestors, and leave the classes that are disjoint with it.
    Enter {
        /// The object to change.
        object: Expr,
        /// The class that it enters.
        class: ClassId,
        /// Whether it also leaves the subclasses.
        exactly: bool,
    },
    /// Makes an object leave a class and its descendants.
    Leave {
        /// The object to change.
        object: Expr,
        /// The class that it leaves.
        class: ClassId,
    },
    /// Makes an object leave every class of its hierarchy.
    Delete {
        /// The object to delete.
        object: Expr,
        /// A class of that hierarchy.
        class: ClassId,
    },
}

/// What an [`Action::Link`] does to the links between its object and its targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkChange {
    /// Adds them.
    Add,
    /// Removes them.
    Remove,
    /// Adds the targets and removes the rest. `isEmpty()` is this with no target.
    Replace,
}
