//! The initial states: every population that has the right shape, filtered by the interpreter.

use std::collections::BTreeSet;

use bauml::interpret::scenario::{Link, ObjectId};
use bauml::interpret::{State, Value, check_initial};
use bauml_lang::model::{AssociationId, AttributeId, ClassId, ClassKind};

use super::{Space, product};
use crate::generate::MOST_OBJECTS;

/// The classes and attributes of an object.
type Description = (Vec<ClassId>, Vec<(AttributeId, Value)>);

fn add(state: &mut State, (classes, values): &Description) -> ObjectId {
    let object = ObjectId(state.objects().len());
    classes.iter().for_each(|&class| state.enter(object, class));
    values.iter().for_each(|(attribute, value)| state.set(object, *attribute, value.clone()));
    object
}

impl Space<'_> {
    pub(super) fn initial_states(&mut self) -> Vec<State> {
        let model = self.model;
        let (mut states, most) = (vec![State::default()], self.work / 10);
        for root in model
            .class_ids()
            .filter(|&class| model[class].parents.is_empty() && model[class].kind == ClassKind::Plain)
        {
            if self.roots(root)[0] != root {
                continue;
            }
            let descriptions = self.descriptions(root);
            states = self.thinned(states, most / 4);
            // Objects are added in the order of their descriptions, since their identities do not matter.
            let mut layer: Vec<_> = states.iter().map(|state| (state.clone(), 0)).collect();
            for _ in 0..MOST_OBJECTS {
                let grow = |(state, first): &(State, usize)| {
                    let with = |position| {
                        let mut state = state.clone();
                        add(&mut state, &descriptions[position]);
                        (state, position)
                    };
                    (*first..descriptions.len()).map(with).collect::<Vec<_>>()
                };
                layer = self.thinned(layer.iter().flat_map(grow).collect(), most);
                states.extend(layer.iter().map(|(state, _)| state.clone()));
            }
        }
        for association in model.association_ids().filter(|&id| !model[id].starts_empty) {
            states = self
                .thinned(states, most / 8)
                .iter()
                .flat_map(|state| self.linked(state, association))
                .collect();
        }
        states = self.thinned(states, most);
        states.retain(|state| check_initial(model, state).is_ok());
        self.thinned(states, most / 10)
    }

    /// Keeps an even sample of a list that is too long.
    fn thinned<T>(&mut self, all: Vec<T>, most: usize) -> Vec<T> {
        self.is_complete &= all.len() <= most;
        let stride = all.len().div_ceil(most) | 1;
        all.into_iter().step_by(stride).collect()
    }

    /// The roots that share a subclass with this one, and itself, in order.
    fn roots(&self, root: ClassId) -> Vec<ClassId> {
        let above = self.model.descendants(root).into_iter().flat_map(|class| self.model.ancestors(class));
        Vec::from_iter(above.filter(|&class| self.model[class].parents.is_empty()).collect::<BTreeSet<_>>())
    }

    fn descriptions(&self, root: ClassId) -> Vec<Description> {
        let model = self.model;
        let family: BTreeSet<_> =
            self.roots(root).into_iter().flat_map(|root| model.descendants(root)).collect();
        let family = family.into_iter().filter(|&class| !model[class].starts_empty);
        let mut descriptions = Vec::new();
        for chosen in product(family.map(|class| vec![None, Some(class)])) {
            let classes: Vec<_> = chosen.into_iter().flatten().collect();
            let is_whole = |class: &ClassId| {
                let children = model[*class].children.iter().filter(|child| classes.contains(child)).count();
                model[*class].parents.iter().all(|parent| classes.contains(parent))
                    && (children > 0 || !model[*class].is_abstract)
                    && (children < 2 || model[*class].overlapping)
            };
            if classes.is_empty() || !classes.iter().all(is_whole) {
                continue;
            }
            let values = classes.iter().flat_map(|&class| &model[class].attributes).map(|&attribute| {
                let values = self
                    .values(&model[attribute].ty, [])
                    .into_iter()
                    .chain(model[attribute].optional.then_some(Value::Null));
                values.map(|value| (attribute, value)).collect()
            });
            descriptions.extend(product(values).into_iter().map(|values| (classes.clone(), values)));
        }
        descriptions
    }

    /// The state with each set of links that the association can have.
    fn linked(&mut self, state: &State, association: AssociationId) -> Vec<State> {
        let declared = &self.model[association];
        let descriptions = declared.class.map(|class| self.descriptions(class));
        let mut states = vec![(state.clone(), 0)];
        for ends in product(declared.roles.iter().map(|role| state.members(role.class).collect())) {
            for (state, count) in states
                .clone()
                .into_iter()
                .filter(|&(_, count)| descriptions.is_none() || count < MOST_OBJECTS)
            {
                for description in
                    descriptions.as_ref().map_or(vec![None], |all| all.iter().map(Some).collect())
                {
                    let mut state = state.clone();
                    let object = description.map(|description| add(&mut state, description));
                    state.link(Link { association, ends: ends.clone(), object });
                    states.push((state, count + 1));
                }
            }
        }
        self.thinned(states, 64).into_iter().map(|(state, _)| state).collect()
    }
}
