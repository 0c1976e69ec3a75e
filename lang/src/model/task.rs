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
//! effects disagree, the postcondition is false whichever wins.

use super::{AssociationId, AttributeId, ClassId, Expr, Navigation, VariableId};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Task {
    pub name: String,
    pub parameters: Vec<VariableId>,
    pub result: Option<VariableId>,
    pub pre: Vec<Expr>,
    /// As written. Each must be true once the effects have been applied.
    pub post: Vec<Expr>,
    /// In source order.
    pub effects: Vec<Effect>,
    /// Every slot that the task may change, directly or as a consequence, in dependency order.
    pub writes: Vec<Slot>,
    pub span: Span,
}

/// A part of what a task determines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Slot {
    /// The members of a class. For an association class, also their ends, and so the links.
    Class(ClassId),
    Attribute(AttributeId),
    /// The links of an association that has no class.
    Association(AssociationId),
    /// The result, or the variable of a [`Action::Create`], which is `null` where its scope does not hold.
    /// A result that nothing sets is any value of its type, or any object of its class in the new state.
    Variable(VariableId),
}

#[derive(Clone, Debug)]
pub struct Effect {
    /// The conditions and bindings around the action, outermost first.
    pub scope: Vec<Binder>,
    pub action: Action,
    /// What it may change directly.
    pub slots: Vec<Slot>,
    /// The classes that it may make an object enter: not those that the object's type vouches for.
    pub enters: Vec<ClassId>,
    /// The classes that it may make an object leave.
    pub leaves: Vec<ClassId>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Binder {
    /// The condition has this value. It has neither when it is `null`.
    When(Expr, bool),
    Let(VariableId, Expr),
    ForAll(VariableId, Expr),
}

#[derive(Clone, Debug)]
pub enum Action {
    /// A new object enters `class`. An instance of an association class has an expression for each role.
    Create {
        variable: VariableId,
        class: ClassId,
        ends: Vec<Expr>,
    },
    SetResult(Expr),
    SetAttribute {
        object: Expr,
        attribute: AttributeId,
        value: Expr,
    },
    /// `targets` is a collection, in which `null` is skipped. On an association class only removal has an effect.
    Link {
        object: Expr,
        navigation: Navigation,
        change: LinkChange,
        targets: Expr,
    },
    /// Enters the class and its ancestors and leaves the disjoint ones; if `exactly`, also the subclasses.
    Enter {
        object: Expr,
        class: ClassId,
        exactly: bool,
    },
    /// Leaves the class and its descendants.
    Leave {
        object: Expr,
        class: ClassId,
    },
    /// Leaves every class of its hierarchy.
    Delete {
        object: Expr,
        class: ClassId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkChange {
    Add,
    Remove,
    /// Adds the targets and removes the rest. `isEmpty()` is this with no target.
    Replace,
}
