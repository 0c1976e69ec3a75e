//! Compares a state with the one that a saved run expects.

use std::collections::BTreeSet;

use bauml_lang::model::{ClassId, Type};

use super::Reader;
use super::format::SavedState;
use crate::interpret::scenario::Link;
use crate::interpret::{State, Value, ocl_literal};

impl Reader<'_> {
    /// Says how the state first differs. Attributes that the saved state does not list may have any value.
    pub(super) fn compare(&self, state: &State, expected: &SavedState) -> Result<(), String> {
        let model = self.model;
        let mut listed = BTreeSet::new();
        for saved in &expected.objects {
            let object = self.object(&saved.id).ok().filter(|&object| state.exists(object));
            let object = object.ok_or_else(|| format!("{} should exist, but does not", saved.id))?;
            listed.insert(object);
            let (classes, wanted) = (state.classes_of(object).collect(), self.classes(saved)?);
            if classes != wanted {
                let (is, should_be) = (self.most_specific(&classes), self.most_specific(&wanted));
                return Err(format!("{} is in {is}, but should be in {should_be}", saved.id));
            }
            for (attribute, value) in self.attributes(saved, &wanted)? {
                let name = format!("{}.{}", saved.id, model[attribute].name);
                self.agree(&name, state.attribute(object, attribute), &value, &model[attribute].ty)?;
            }
        }
        if let Some(extra) = state.objects().into_iter().find(|object| !listed.contains(object)) {
            return Err(format!("{} exists, but should not", self.names.of(extra)));
        }
        let links: BTreeSet<_> =
            expected.links.iter().map(|link| self.link(link)).collect::<Result<_, _>>()?;
        if let Some(missing) = links.iter().find(|link| !state.has_link(link)) {
            return Err(format!("{} should exist, but does not", self.describe(missing)));
        }
        match state.links().find(|link| !links.contains(link)) {
            Some(extra) => Err(format!("{} exists, but should not", self.describe(extra))),
            None => Ok(()),
        }
    }

    pub(super) fn agree(&self, name: &str, value: &Value, wanted: &Value, ty: &Type) -> Result<(), String> {
        let show = |value| ocl_literal(self.model, &self.names, value, ty);
        if value == wanted {
            Ok(())
        } else {
            Err(format!("{name} is {}, but should be {}", show(value), show(wanted)))
        }
    }

    fn most_specific(&self, classes: &BTreeSet<ClassId>) -> String {
        let all = classes.iter().map(|&class| &self.model[class]);
        let leaves = all.filter(|class| !class.children.iter().any(|child| classes.contains(child)));
        leaves.map(|class| class.name.as_str()).collect::<Vec<_>>().join(" and ")
    }

    fn describe(&self, link: &Link) -> String {
        let ends: Vec<_> = link.ends.iter().map(|&end| self.names.of(end)).collect();
        format!("the {} link of {}", self.model[link.association].name, ends.join(" and "))
    }
}
