//! Constants, the clock, and the `def`s that belong to no class.
//!
//! The checker puts the value of one wherever its name is used, so nothing that reads a model needs to know of them.
//! The clock, and each constant that has no value, is an attribute of the one instance of a
//! [`ClassKind::Singleton`].

use super::{AttributeId, ClassId, ClassKind, Expr, ExprKind, Loop, Model, VariableId};
use crate::source::Span;

/// The kind of declaration that a global comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlobalKind {
    /// `const`
    Constant,
    /// `clock`
    Clock,
    /// `def`
    Def,
}

/// A name that every expression can use.
#[derive(Clone, Debug)]
pub struct Global {
    /// Its name in the model.
    pub name: String,
    /// The kind of declaration that it comes from.
    pub kind: GlobalKind,
    /// Only a `def` has any.
    pub parameters: Vec<VariableId>,
    /// What a use of it stands for, with its declared type.
    pub value: Expr,
    /// Where it is declared.
    pub span: Span,
}

impl Model {
    /// Whether the attribute is the clock or a constant.
    pub fn is_global(&self, attribute: AttributeId) -> bool {
        self[self[attribute].owner].kind == ClassKind::Singleton
    }

    /// The class, if the expression is `C.allInstances()->any(…)` on a [`ClassKind::Singleton`]. Only the checker
    /// writes that, with `true` as the condition, so it stands for the one instance.
    pub fn singleton_read_by(&self, expr: &Expr) -> Option<ClassId> {
        let ExprKind::Loop { iterator: Loop::Any, source, .. } = &expr.kind else { return None };
        let ExprKind::AllInstances { class, .. } = source.kind else { return None };
        (self[class].kind == ClassKind::Singleton).then_some(class)
    }
}
