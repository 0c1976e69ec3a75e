//! The parts of a model that denials come from, in the words that explanations use.

use bauml_lang::model::{Association, Attribute, Class, Expr, Role, Task};
use bauml_lang::source::Span;

/// A part of the model, such as "a precondition of `sell`".
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reason {
    pub what: String,
    pub span: Span,
}

impl Reason {
    pub fn multiplicity(association: &Association, role: &Role) -> Reason {
        Reason {
            what: format!("the multiplicity of `{}` in `{}`", role.name, association.name),
            span: role.span,
        }
    }

    pub fn disjoint(class: &Class) -> Reason {
        Reason {
            what: format!("the rule that the subclasses of `{}` are disjoint", class.name),
            span: class.span,
        }
    }

    pub fn is_abstract(class: &Class) -> Reason {
        Reason { what: format!("the rule that `{}` is abstract", class.name), span: class.span }
    }

    pub fn key(class: &Class, first: &Attribute) -> Reason {
        Reason { what: format!("the key of `{}`", class.name), span: first.span }
    }

    pub fn postcondition(task: &Task, post: &Expr) -> Reason {
        Reason { what: format!("a postcondition of `{}`", task.name), span: post.span }
    }
}
