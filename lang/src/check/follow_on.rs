//! Keeps one mistake from being reported again wherever its result is missed.
//!
//! A name may be unknown only because its declaration has an error, or was skipped by the parser. Its use then fails
//! like any other, but says nothing.

use super::Checker;
use crate::model::*;
use crate::syntax::Name;

impl Checker<'_> {
    /// Fails without a new message. Callers detect a failure by the number of errors, so an earlier one is repeated,
    /// and a duplicate is shown only once.
    pub(super) fn fail_quietly<T>(&mut self) -> Option<T> {
        self.errors.extend(self.errors.first().cloned());
        self.quiet_failures += 1;
        None
    }

    /// Whether the name may be declared in a part of the model that could not be read or checked.
    pub(super) fn may_be_lost(&self, name: &Name) -> bool {
        !self.errors.is_empty() && self.damage.may_hide(&name.text)
    }

    /// Reports a name that stands for nothing, unless its declaration may be lost.
    pub(super) fn unknown<T>(&mut self, name: &Name, message: String, help: impl Into<String>) -> Option<T> {
        if self.may_be_lost(name) { self.fail_quietly() } else { self.fail(name.span, message, help) }
    }

    /// Whether the class may have a superclass that the checker does not know of.
    pub(super) fn may_lack_parent(&self, class: ClassId) -> bool {
        !self.orphans.is_empty()
            && self.model.ancestors(class).iter().any(|above| self.orphans.contains(above))
    }

    /// Whether the type may have the property after all. An artifact's transitions say which state's properties a contract
    /// can use without a cast.
    pub(super) fn may_lack_property(&self, ty: &Type, name: &str) -> bool {
        let is_incomplete = |class: ClassId| self.damage.is_incomplete(self.model[class].span);
        match *ty {
            Type::Void => !self.errors.is_empty(),
            Type::Class(class) if self.may_lack_parent(class) => true,
            Type::Class(class) if self.model[class].kind != ClassKind::Plain => {
                is_incomplete(class) && self.needs_cast(ty, name).is_some()
            }
            _ => false,
        }
    }

    /// Drops the errors from `first` on that are about text which may have been misread.
    pub(super) fn drop_unsure_errors(&mut self, first: usize) {
        let mut found = self.errors.split_off(first);
        found.retain(|error| !error.span.is_some_and(|span| self.damage.is_unsure(span)));
        self.errors.extend(found);
    }
}
