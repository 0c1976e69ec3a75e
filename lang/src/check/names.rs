//! What each name stands for, and what to say when it stands for nothing.

use std::collections::hash_map::Entry;

use ahash::AHashMap;

use super::Checker;
use crate::model::*;
use crate::source::{Span, closest};
use crate::syntax::Name;

/// Each "did you mean" compares with every known name, so only this many messages get one.
const MOST_SUGGESTIONS: usize = 100;

#[derive(Default)]
pub struct Names {
    pub types: Table<Type>,
    /// Each state under its qualified name, and the states that share a bare name under that.
    pub states: Table<Vec<ClassId>>,
    /// Where each artifact is declared, in order of place.
    pub artifacts: Vec<(Span, ClassId)>,
    /// Positions in [`Model::globals`].
    pub globals: Table<usize>,
    pub tasks: Table<TaskId>,
    pub events: Table<EventId>,
    /// The queries about runs and the temporal ones. They share a table because both get ids that start with
    /// `query:`.
    pub queries: Table<()>,
    pub workflows: Table<usize>,
    /// The properties that each class has in its own right.
    pub properties: Vec<Table<Vec<Property>>>,
    /// The positions of each enum's literals.
    pub literals: Vec<Table<usize>>,
    /// Each literal as a value of each enum that has it.
    pub bare_literals: Table<Vec<Literal>>,
    /// For each class, a number that it shares with all the classes that inheritance connects it to.
    pub family: Vec<usize>,
}

pub type Table<T> = AHashMap<String, T>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    Attribute(AttributeId),
    Def(DefId),
    Navigation(Navigation),
}

/// Enters a name, unless it is there already.
pub fn enter<T>(table: &mut Table<T>, name: &str, meaning: T) -> bool {
    let Entry::Vacant(entry) = table.entry(name.into()) else { return false };
    entry.insert(meaning);
    true
}

pub fn keys<T>(table: &Table<T>) -> impl Iterator<Item = &str> {
    table.keys().map(String::as_str)
}

impl Checker<'_> {
    pub(super) fn repeated(&mut self, noun: &str, name: &Name) {
        self.error(
            name.span,
            format!("the {noun} `{}` is already declared", name.text),
            "rename or remove one of the two",
        );
    }

    /// Reports each name that an earlier one repeats.
    pub(super) fn distinct<'n>(&mut self, noun: &str, names: impl IntoIterator<Item = &'n Name>) {
        let mut seen = ahash::AHashSet::new();
        for name in names.into_iter().filter(|name| !seen.insert(&name.text)) {
            self.repeated(noun, name);
        }
    }

    /// Names the candidate that `written` is probably a misspelling of, or else gives the general advice.
    pub(super) fn suggest<'n>(
        &self,
        written: &str,
        candidates: impl IntoIterator<Item = &'n str>,
        otherwise: &str,
    ) -> String {
        let shown = (self.errors.len() + self.warnings.len()).saturating_sub(self.quiet_failures);
        let is_wanted = shown < MOST_SUGGESTIONS && !self.damage.may_hide(written);
        let meant = is_wanted.then(|| closest(written, candidates)).flatten();
        meant.map_or(otherwise.into(), |meant| format!("did you mean `{meant}`?"))
    }

    pub(super) fn find<T: Clone>(
        &mut self,
        noun: &str,
        name: &Name,
        table: fn(&Names) -> &Table<T>,
    ) -> Option<T> {
        table(&self.names).get(&name.text).cloned().or_else(|| {
            let advice = "declare it, or import the file that does";
            let help = self.suggest(&name.text, keys(table(&self.names)), advice);
            self.unknown(name, format!("there is no {noun} `{}`", name.text), help)
        })
    }

    pub(super) fn class_named(&mut self, name: &Name) -> Option<ClassId> {
        if self.is_state_name(name) {
            return self.state_named(name, None);
        }
        let ty = self.find("class", name, |names| &names.types)?;
        self.refer_to_type(name, &ty);
        ty.class()
            .or_else(|| self.fail(name.span, format!("`{}` is an enum", name.text), "a class is needed here"))
    }

    pub(super) fn index_types(&mut self) {
        let model = &*self.model;
        for id in model.enum_ids() {
            enter(&mut self.names.types, &model[id].name, Type::Enum(id));
            self.names.literals.push(model[id].literals.iter().cloned().zip(0..).collect());
            for (position, literal) in model[id].literals.iter().enumerate() {
                self.names
                    .bare_literals
                    .entry(literal.clone())
                    .or_default()
                    .push(Literal::Enum(id, position));
            }
        }
        for id in model.class_ids().filter(|&id| model[id].kind != ClassKind::Singleton) {
            enter(&mut self.names.types, &model[id].name, Type::Class(id));
        }
        self.index_states();
    }

    pub(super) fn index_properties(&mut self) {
        let model = &*self.model;
        let mut families = petgraph::unionfind::UnionFind::new(model.classes.len());
        for class in model.class_ids() {
            model[class].parents.iter().for_each(|parent| _ = families.union(class.0, parent.0));
        }
        self.names.family = families.into_labeling();

        let mut properties = vec![Table::<Vec<_>>::new(); model.classes.len()];
        let mut add = |owner: ClassId, name: String, property| {
            properties[owner.0].entry(name).or_default().push(property)
        };
        for id in model.attribute_ids() {
            add(model[id].owner, model[id].name.clone(), Property::Attribute(id));
        }
        for id in model.def_ids() {
            add(model[id].owner, model[id].name.clone(), Property::Def(id));
        }
        let mut add = |owner, navigation: Navigation| {
            let (name, association) = (model.navigation_name(navigation), &model[navigation.association()]);
            // The rules that a reader writes need a name that nothing hides or shares.
            if let (Navigation::ToEnd { .. }, true) =
                (navigation, self.foreign.contains(&association.span.file))
            {
                add(owner, format!("{}::{name}", association.name), Property::Navigation(navigation));
            }
            add(owner, name, Property::Navigation(navigation));
        };
        for association in model.association_ids() {
            let Association { roles, class, .. } = &model[association];
            for (from, role) in roles.iter().enumerate() {
                for to in (0..roles.len()).filter(|&to| to != from) {
                    add(role.class, Navigation::ToEnd { association, from, to });
                }
                if let Some(class) = class {
                    add(role.class, Navigation::ToLinks { association, from });
                    add(*class, Navigation::FromLink { association, to: from });
                }
            }
        }
        self.names.properties = properties;
    }

    /// The class's own and inherited properties of this name, each with its owner, nearest first.
    pub(super) fn properties(&self, class: ClassId, name: &str) -> Vec<(ClassId, Property)> {
        let declared_by = |owner: ClassId| {
            self.names.properties[owner.0]
                .get(name)
                .into_iter()
                .flatten()
                .map(move |&property| (owner, property))
        };
        self.model.ancestors(class).into_iter().flat_map(declared_by).collect()
    }

    pub(super) fn property_names(&self, ty: &Type) -> impl Iterator<Item = &str> {
        let owners = ty.class().map(|class| self.model.ancestors(class)).unwrap_or_default();
        owners.into_iter().flat_map(|owner| keys(&self.names.properties[owner.0]))
    }

    /// The classes that inheritance connects with this one, in either direction.
    pub(super) fn family(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        self.model.class_ids().filter(move |other| self.names.family[other.0] == self.names.family[class.0])
    }
}
