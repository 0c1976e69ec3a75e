//! Looks up the names in saved data in the model as it is now.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::limits::DATA_DIGITS;
use bauml_lang::model::{AttributeId, ClassId, Model, Type};
use bauml_lang::print::type_name;
use bauml_lang::source::closest;
use num_rational::BigRational;
use serde_json::Value as Json;

use super::format::*;
use crate::interpret::scenario::{Link, ObjectId};
use crate::interpret::{Names, State, Value, decimal_number};

/// Knows the objects that a run has had so far. Errors are sentences for the user.
#[derive(Clone)]
pub struct Reader<'a> {
    pub model: &'a Model,
    pub names: Names,
    objects: BTreeMap<String, ObjectId>,
}

impl<'a> Reader<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, names: Names::default(), objects: BTreeMap::new() }
    }

    /// The state as it is written, valid or not. Its objects become known.
    pub fn state(&mut self, saved: &SavedState) -> Result<State, String> {
        let mut state = State::default();
        for object in &saved.objects {
            let id =
                self.declare(&object.id).ok_or_else(|| format!("two objects are called `{}`", object.id))?;
            let classes = self.classes(object)?;
            classes.iter().for_each(|&class| state.enter(id, class));
            for (attribute, value) in self.attributes(object, &classes)? {
                state.set(id, attribute, value);
            }
        }
        for link in &saved.links {
            state.link(self.link(link)?);
        }
        Ok(state)
    }

    /// A new identity, unless the name is in use.
    pub(super) fn declare(&mut self, name: &str) -> Option<ObjectId> {
        if self.knows(name) {
            return None;
        }
        let id = ObjectId(self.objects.len());
        self.objects.insert(name.into(), id);
        self.names.assign(id, name.into());
        Some(id)
    }

    /// A new identity, under the name that a witness would give it.
    pub(super) fn declare_unnamed(&mut self, class: ClassId) -> ObjectId {
        let id = ObjectId(self.objects.len());
        self.names.invent(self.model, id, &self.model.ancestors(class));
        self.objects.insert(self.names.of(id), id);
        id
    }

    pub(super) fn knows(&self, name: &str) -> bool {
        self.objects.contains_key(name)
    }

    pub(super) fn object(&self, name: &str) -> Result<ObjectId, String> {
        if let Some(&id) = self.objects.get(name) {
            return Ok(id);
        }
        find("object", name, self.objects.iter().map(|(name, &id)| (name.as_str(), id)))
    }

    /// The classes that the saved object lists, with their ancestors.
    pub(super) fn classes(&self, object: &SavedObject) -> Result<BTreeSet<ClassId>, String> {
        let model = self.model;
        if object.classes.is_empty() {
            return Err(format!("{} is in no class", object.id));
        }
        let mut classes = BTreeSet::new();
        for name in &object.classes {
            classes.extend(model.ancestors(find(
                "class",
                name,
                model.class_ids().map(|id| (&*model[id].name, id)),
            )?));
        }
        Ok(classes)
    }

    pub(super) fn attributes(
        &self,
        object: &SavedObject,
        classes: &BTreeSet<ClassId>,
    ) -> Result<Vec<(AttributeId, Value)>, String> {
        let model = self.model;
        let attributes = || classes.iter().flat_map(|&class| model[class].attributes.iter().copied());
        let read = |(name, json): (&String, &Json)| {
            let qualified = attributes()
                .find(|&id| *name == format!("{}.{}", model[model[id].owner].name, model[id].name));
            let id = qualified
                .map_or_else(|| find("attribute", name, attributes().map(|id| (&*model[id].name, id))), Ok)?;
            Ok((id, self.value(name, json, &model[id].ty)?))
        };
        let values: Result<_, String> = object.attributes.iter().map(read).collect();
        values.map_err(|error| format!("in {}, {error}", object.id))
    }

    pub(super) fn link(&self, saved: &SavedLink) -> Result<Link, String> {
        let model = self.model;
        let names = model.association_ids().map(|id| (&*model[id].name, id));
        let association = find("association", &saved.association, names)?;
        let types: Vec<_> =
            model[association].roles.iter().map(|role| (&*role.name, Type::Class(role.class))).collect();
        let ends = self
            .all(&saved.ends, &types, "role")
            .map_err(|error| format!("in a link of {}, {error}", saved.association))?;
        Ok(Link {
            association,
            ends: ends.iter().filter_map(Value::as_object).collect(),
            object: saved.object.as_deref().map(|name| self.object(name)).transpose()?,
        })
    }

    /// Reads one value for each of the names. A missing field is an error, and so is one with another name.
    pub(super) fn all(
        &self,
        fields: &Fields,
        types: &[(&str, Type)],
        noun: &str,
    ) -> Result<Vec<Value>, String> {
        for name in fields.keys() {
            find(noun, name, types.iter().map(|(name, _)| (*name, ())))?;
        }
        let read = |(name, ty): &(&str, Type)| {
            self.value(
                name,
                fields.get(*name).ok_or_else(|| format!("the {noun} `{name}` has no value"))?,
                ty,
            )
        };
        types.iter().map(read).collect()
    }

    pub(crate) fn value(&self, name: &str, json: &Json, ty: &Type) -> Result<Value, String> {
        let text = json.as_number().map(|number| number.as_str()).or(json.as_str()).unwrap_or_default();
        if matches!(ty, Type::Integer | Type::Real | Type::Date) && text.len() > DATA_DIGITS {
            return Err(format!("`{name}` has more than {DATA_DIGITS} digits"));
        }
        let value = match (json, ty) {
            (Json::Null, _) => Some(Value::Null),
            (Json::Bool(truth), Type::Boolean) => Some((*truth).into()),
            (Json::Number(_) | Json::String(_), Type::Integer | Type::Real) => exact(text, ty),
            (Json::String(text), Type::String) => Some(text.as_str().into()),
            (Json::String(text), Type::Date) => bauml_lang::date::parse(text).map(Value::Date),
            (Json::String(text), Type::Enum(id)) => {
                let literals = self.model[*id].literals.iter().map(String::as_str).zip(0..);
                Some(Value::Enum(*id, find(&format!("{} literal", self.model[*id].name), text, literals)?))
            }
            (Json::String(text), Type::Class(_)) => Some(self.object(text)?.into()),
            _ => None,
        };
        let form = if *ty == Type::Date { "; write it as \"2025-12-31\"" } else { "" };
        value.ok_or_else(|| format!("`{name}` is {json}, which is no {}{form}", type_name(self.model, ty)))
    }
}

/// Reads `7/2`, `3.5` or `3`.
fn exact(text: &str, ty: &Type) -> Option<Value> {
    let number: BigRational = text.parse().ok().or_else(|| decimal_number(text))?;
    (*ty == Type::Real || number.is_integer()).then_some(Value::Number(number))
}

pub(super) fn find<'a, T>(
    noun: &str,
    name: &str,
    candidates: impl Iterator<Item = (&'a str, T)>,
) -> Result<T, String> {
    let mut others = Vec::new();
    for (candidate, found) in candidates {
        if candidate == name {
            return Ok(found);
        }
        others.push(candidate);
    }
    let hint = closest(name, others).map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    Err(format!("there is no {noun} `{name}`{hint}"))
}
