//! Fluents, as in the situation calculus: the relations and functions that make up a state, each of which is
//! one predicate of the schema.

use std::collections::BTreeSet;

use bauml_lang::model::{
    Action, AssociationId, AttributeId, ClassId, ClassKind, Effect, Navigation, Slot, Task,
};

use crate::solver::datalog::Sort;
use crate::translate::Translation;
use crate::translate::logic::Var;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Fluent {
    Members(ClassId),
    /// The state that each instance of an artifact is in.
    Phase(ClassId),
    Attribute(AttributeId),
    Links(AssociationId),
    /// One end of each instance of an association class.
    End(AssociationId, usize),
}

impl Translation<'_> {
    pub(crate) fn membership(&self, class: ClassId) -> Fluent {
        let mut family = std::iter::once(&class).chain(&self.model[class].parents);
        let artifact = family.find(|&&class| self.model[class].kind == ClassKind::Artifact);
        artifact.map_or(Fluent::Members(class), |&artifact| Fluent::Phase(artifact))
    }

    pub(crate) fn links(&self, navigation: Navigation) -> Fluent {
        let association = navigation.association();
        self.model[association].class.map_or(Fluent::Links(association), |class| self.membership(class))
    }

    /// The fluents that a task may change.
    pub(crate) fn written(&self, task: &Task) -> BTreeSet<Fluent> {
        let model = self.model;
        let sets = |attribute: AttributeId| {
            task.effects.iter().any(|effect| match effect.action {
                Action::SetAttribute { attribute: written, .. } => written == attribute,
                Action::Create { class, .. } | Action::Enter { class, .. } => {
                    model.inherits(class, model[attribute].owner)
                }
                _ => false,
            })
        };
        let mut fluents = BTreeSet::new();
        for &slot in &task.writes {
            match slot {
                Slot::Class(class) => {
                    fluents.insert(self.membership(class));
                    let creates = |e: &Effect| matches!(e.action, Action::Create { class: made, .. } if model.inherits(made, class));
                    if let (ClassKind::Link(link), true) =
                        (model[class].kind, task.effects.iter().any(creates))
                    {
                        fluents.extend((0..model[link].roles.len()).map(|role| Fluent::End(link, role)));
                    }
                }
                Slot::Attribute(attribute) if sets(attribute) => {
                    _ = fluents.insert(Fluent::Attribute(attribute))
                }
                Slot::Association(association) => _ = fluents.insert(Fluent::Links(association)),
                Slot::Attribute(_) | Slot::Variable(_) => {}
            }
        }
        fluents
    }

    /// Variables for the fluent's keys, and the sort of its value.
    pub(crate) fn signature(&self, fluent: Fluent) -> (Vec<Var>, Option<Sort>) {
        let (model, words) = (self.model, &self.words);
        let object =
            |class: ClassId| Var::new(model[class].name.get(..1).unwrap_or("O"), words.objects(class));
        match fluent {
            Fluent::Members(class) => (vec![object(class)], None),
            Fluent::Phase(artifact) => {
                (vec![object(artifact)], Some(Sort::Symbolic(words.phases[&artifact])))
            }
            Fluent::Attribute(id) => {
                (vec![object(model[id].owner)], words.sort(&model[id].ty).or(Some(Sort::Integer)))
            }
            Fluent::Links(id) => (model[id].roles.iter().map(|role| object(role.class)).collect(), None),
            Fluent::End(id, role) => (
                model[id].class.into_iter().map(object).collect(),
                Some(words.objects(model[id].roles[role].class)),
            ),
        }
    }

    pub(crate) fn fluent_name(&self, fluent: Fluent) -> String {
        let model = self.model;
        match fluent {
            Fluent::Members(class) => format!("is{}", model[class].name),
            Fluent::Phase(artifact) => format!("{}State", model[artifact].name),
            Fluent::Attribute(id) => format!("{}_{}", model[model[id].owner].name, model[id].name),
            Fluent::Links(id) => model[id].name.clone(),
            Fluent::End(id, role) => format!("{}_{}", model[id].name, model[id].roles[role].name),
        }
    }

    pub(crate) fn describe_fluent(&self, fluent: Fluent) -> String {
        let model = self.model;
        match fluent {
            Fluent::Members(class) => format!("the instances of class {}", model[class].name),
            Fluent::Phase(artifact) => {
                format!("the instances of artifact {}, with their states", model[artifact].name)
            }
            Fluent::Attribute(id) => {
                format!("attribute {} of {}", model[id].name, model[model[id].owner].name)
            }
            Fluent::Links(id) => format!("the links of association {}", model[id].name),
            Fluent::End(id, role) => {
                format!("role {} of association class {}", model[id].roles[role].name, model[id].name)
            }
        }
    }

    pub(crate) fn fluents(&self) -> Vec<Fluent> {
        let model = self.model;
        let mut fluents: BTreeSet<_> = model.class_ids().map(|class| self.membership(class)).collect();
        fluents.extend(model.attribute_ids().map(Fluent::Attribute));
        for id in model.association_ids() {
            match model[id].class {
                Some(_) => fluents.extend((0..model[id].roles.len()).map(|role| Fluent::End(id, role))),
                None => _ = fluents.insert(Fluent::Links(id)),
            }
        }
        fluents.into_iter().collect()
    }

    pub(crate) fn starts_empty(&self, fluent: Fluent) -> bool {
        let model = self.model;
        match fluent {
            Fluent::Members(class) | Fluent::Phase(class) => model[class].starts_empty,
            Fluent::Attribute(id) => model[model[id].owner].starts_empty,
            Fluent::Links(id) => model[id].starts_empty,
            Fluent::End(id, _) => model[id].class.is_none_or(|class| model[class].starts_empty),
        }
    }

    pub(crate) fn is_total(&self, fluent: Fluent) -> bool {
        matches!(fluent, Fluent::End(..))
            || matches!(fluent, Fluent::Attribute(id) if !self.model[id].optional)
    }
}
