//! A state under construction. Adding an object also adds what the diagram demands of it: a concrete class, a value
//! for each mandatory attribute, and enough [links](super::links).

use std::cmp::Reverse;
use std::collections::BTreeSet;

use bauml_lang::model::{ClassId, ClassKind, Goal, Type};

use super::catalogue::Catalogue;
use crate::interpret::scenario::{Link, ObjectId};
use crate::interpret::{State, Value};
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::runtime::random::Rng;
use crate::runtime::tuning::Threshold;
use crate::verify::simulation::Terms;

pub struct Draft<'a> {
    pub catalogue: &'a Catalogue<'a>,
    pub state: State,
    pub random: &'a mut Rng,
    /// In how many of four choices it strays from the plainest: the lightest class, and an old partner.
    boldness: u8,
    /// The objects that may lack links.
    pub unchecked: BTreeSet<ObjectId>,
    /// The links that were taken out, and that it would be pointless to put back.
    pub dropped: Vec<Link>,
    next_id: usize,
    /// The objects that may yet be added.
    pub room: usize,
}

/// What a draft can go back to.
pub struct Checkpoint(State, BTreeSet<ObjectId>, usize, usize, usize);

impl<'a> Draft<'a> {
    pub fn new(catalogue: &'a Catalogue<'a>, state: State, random: &'a mut Rng, boldness: u8) -> Self {
        let (next_id, room) =
            (state.next_id(), Threshold::DraftObjects.get().saturating_sub(state.objects().len()));
        let (unchecked, dropped) = Default::default();
        Draft { catalogue, state, random, boldness, unchecked, dropped, next_id, room }
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.state.clone(), self.unchecked.clone(), self.dropped.len(), self.next_id, self.room)
    }

    pub fn restore(&mut self, Checkpoint(state, unchecked, dropped, next_id, room): Checkpoint) {
        (self.state, self.unchecked, self.next_id, self.room) = (state, unchecked, next_id, room);
        self.dropped.truncate(dropped);
    }

    pub fn strays(&mut self) -> bool {
        self.random.u8(..4) < self.boldness
    }

    /// Adds objects until each class has its count. The instances of association classes come with their links.
    pub fn populate(&mut self, counts: &[usize]) -> Option<()> {
        let Catalogue { model, ancestors, .. } = self.catalogue;
        self.room = Threshold::CountedObjects.get();
        let mut classes: Vec<_> =
            model.class_ids().filter(|&class| counts[class.0] > 0 && !self.has_link(class)).collect();
        classes.sort_by_key(|class| Reverse(ancestors[class.0].len()));
        for class in classes {
            for _ in self.state.members(class).count()..counts[class.0] {
                if model[class].is_abstract { self.create(class) } else { self.create_exactly(class, &[]) }?;
            }
        }
        Some(())
    }

    /// Whether each object of the class is a link too.
    fn has_link(&self, class: ClassId) -> bool {
        let Catalogue { model, ancestors, .. } = self.catalogue;
        ancestors[class.0].iter().any(|&above| matches!(model[above].kind, ClassKind::Link(_)))
    }

    /// Adds what the goal asks for, unless it is there.
    pub fn provide(&mut self, goal: Goal) -> Option<()> {
        match goal {
            _ if has_subject(&self.state, goal) => Some(()),
            Goal::LiveClass(class) => self.create(class).map(|_| ()),
            Goal::LiveAssociation(id) => self.link(id, &[]),
            _ => Some(()),
        }
    }

    /// A new object in the class. `None` if there can be none, or the draft has grown too large.
    pub fn create(&mut self, class: ClassId) -> Option<ObjectId> {
        self.create_with_ends(class, &[])
    }

    /// An instance of an association class comes with its link, of which `ends` are given by role.
    pub fn create_with_ends(&mut self, class: ClassId, ends: &[(usize, ObjectId)]) -> Option<ObjectId> {
        let class = self.choose(&self.catalogue.concrete[class.0])?;
        self.create_exactly(class, ends)
    }

    /// The options are in the order of their weights, and light ones are likelier.
    fn choose(&mut self, options: &[ClassId]) -> Option<ClassId> {
        let draws = [(); 2].map(|()| self.random.choice(0..options.len()));
        options.get(if self.strays() { draws.into_iter().flatten().min()? } else { 0 }).copied()
    }

    fn create_exactly(&mut self, class: ClassId, ends: &[(usize, ObjectId)]) -> Option<ObjectId> {
        let object = ObjectId(self.next_id);
        (self.next_id, self.room) = (self.next_id + 1, self.room.checked_sub(1)?);
        self.furnish(object, class, ends).map(|()| object)
    }

    /// Moves the object to another class that is `wanted`, and in which it can keep all its links.
    pub fn reclassify(&mut self, object: ObjectId, wanted: impl Fn(ClassId) -> bool) -> Option<()> {
        let (catalogue, model, old) = (self.catalogue, self.catalogue.model, self.state.clone());
        let mut needed = Vec::new();
        for link in old.links_at(object) {
            let roles = model[link.association].roles.iter().zip(&link.ends);
            needed.extend(roles.filter(|(_, end)| **end == object).map(|(role, _)| role.class));
        }
        let below = |class: ClassId| &catalogue.concrete[class.0];
        let narrowest = needed.iter().copied().map(below).min_by_key(|options| options.len());
        let options = narrowest.or_else(|| old.classes_of(object).map(below).max_by_key(|all| all.len()))?;
        ambient::count(price::VALUE * options.len() as u64);
        let fits = |&class: &ClassId| {
            wanted(class)
                && needed.iter().all(|&role| catalogue.inherits(class, role))
                && !self.has_link(class)
                && !old.is_type_of(model, object, class)
        };
        let options: Vec<_> = options.iter().copied().filter(fits).collect();
        let class = self.choose(&options).filter(|_| !old.classes_of(object).any(|it| self.has_link(it)))?;
        old.classes_of(object).for_each(|class| self.state.leave(object, class));
        for (id, _) in
            old.attributes_of(object).filter(|(id, _)| !catalogue.inherits(class, model[*id].owner))
        {
            self.state.set(object, id, Value::Null);
        }
        self.furnish(object, class, &[])
    }

    /// Puts the object in the class, with a value for each mandatory attribute that lacks one.
    fn furnish(&mut self, object: ObjectId, class: ClassId, ends: &[(usize, ObjectId)]) -> Option<()> {
        let (model, ancestors) = (self.catalogue.model, &self.catalogue.ancestors[class.0]);
        ambient::count(price::DRAFTED_FACT * ancestors.len() as u64);
        ancestors.iter().for_each(|&class| self.state.enter(object, class));
        for &class in ancestors {
            for &id in model[class].attributes.iter().filter(|&&id| !model[id].optional) {
                let value = match &model[id].ty {
                    Type::Integer | Type::Real if model[id].key => Value::integer(object.0 + 1),
                    ty => Terms::plainest(ty, &model[id].name, object.0),
                };
                if self.state.attribute(object, id).is_null() {
                    self.state.set(object, id, value);
                }
            }
            if let ClassKind::Link(association) = model[class].kind {
                self.add_link(association, ends, Some(object))?;
            }
        }
        self.unchecked.insert(object);
        Some(())
    }

    pub fn delete(&mut self, object: ObjectId) {
        let old = self.state.clone();
        old.links_at(object).for_each(|link| self.unlink(link));
        old.classes_of(object).for_each(|class| self.state.leave(object, class));
        old.attributes_of(object).for_each(|(attribute, _)| self.state.set(object, attribute, Value::Null));
    }

    /// The state, once each object has the links that it needs.
    pub fn finish(mut self) -> Option<State> {
        let Catalogue { model, demands, inclusions, .. } = self.catalogue;
        while let Some(object) = self.unchecked.pop_first() {
            let mut own: Vec<_> = self.state.classes_of(object).flat_map(|class| &demands[class.0]).collect();
            // The other links may well fill a union.
            own.sort_by_key(|(association, _)| inclusions.is_union(*association));
            for &(association, role) in own {
                for _ in self.linked(object, association, role).len() as u64
                    ..model[association].roles[1 - role].lower
                {
                    self.link(association, &[(role, object)])?;
                }
            }
        }
        Some(self.state)
    }
}

/// Whether the state has the object or the link that the goal asks for.
pub fn has_subject(state: &State, goal: Goal) -> bool {
    match goal {
        Goal::LiveClass(class) => state.members(class).next().is_some(),
        Goal::LiveAssociation(association) => state.links_of(association).next().is_some(),
        _ => true,
    }
}
