//! Associations, and what their ends may say beyond a role and one range.

use bauml_lang::model::Spoils;
use bauml_lang::source::Diagnostic;
use bauml_lang::syntax::{self, Declaration, Derived, DiagramNote, Name, Role};

use super::{Lowering, Traversal, within};
use crate::import::classes::diagram::*;

fn role(end: &End) -> Role {
    let Range { lower, upper } = end.hull();
    Role {
        name: end.role.clone(),
        class: end.class.clone(),
        lower,
        upper,
        ordered: end.ordered,
        span: end.span,
    }
}

impl Lowering<'_> {
    pub(super) fn association(&mut self, association: &Association, class: Option<syntax::Class>) {
        let &Association { ref name, ref ends, is_attribute } = association;
        if association.has_link_objects() {
            self.link_objects(association);
        } else {
            let class =
                class.or_else(|| (ends.len() > 2).then(|| syntax::Class::plain(name.clone(), Vec::new())));
            let (name, roles) = (name.clone(), ends.iter().map(role).collect());
            let lowered =
                syntax::Association { name, given: is_attribute, auxiliary: is_attribute, roles, class };
            self.file.declarations.push(Declaration::Association(lowered));
        }
        for step @ Traversal { from, to, .. } in association.steps() {
            if to.multiplicity.len() > 1 && from.qualifiers.is_empty() {
                let rule = within(&format!("self.{}->size()", step.role()), &to.multiplicity);
                self.require(&from.class, format!("multiplicity of {}", to.role.text), &rule, to.span);
            }
            if let Some(value) = to.derivation.clone() {
                self.note(DiagramNote::Derived(Derived {
                    class: from.class.clone(),
                    property: Name::new(full_role(&name.text, &to.role.text), value.span),
                    title: Name::new(format!("{} is derived", to.role.text), value.span),
                    value,
                    as_set: true,
                }));
            }
        }
        ends.iter().filter(|_| ends.len() > 2).for_each(|end| self.end_among_many(name, end));
    }

    /// What an end cannot say in an association with three or more.
    fn end_among_many(&mut self, association: &Name, end: &End) {
        if end.multiplicity.len() > 1
            || !end.qualifiers.is_empty()
            || end.derivation.is_some()
            || end.is_union
        {
            let message =
                "only an end of a binary association can be derived, be qualified or have several ranges";
            self.file.errors.push(Diagnostic::new(end.span, message, "state the rule as an invariant"));
        }
        // UML gives a whole and its parts a meaning only between two ends.
        if end.aggregation.is_some() {
            let what = format!("the aggregation among the three or more ends of `{}`", association.text);
            self.leave_out(association, what, end.span);
        }
        if !end.is_unique {
            let what = format!("the repetition of links at `{}`", end.role.text);
            let advice = "make it a class with an association to each end";
            self.file.declarations.push(unmodelled(end.span, what, advice, Spoils::Proofs, None));
        }
    }
}
