//! A state under construction. Adding an object also adds what the diagram demands of it: a concrete class, a value
//! for each mandatory attribute, and enough links.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use bauml_lang::model::{AssociationId, ClassId, ClassKind, Goal, Model, Navigation, Spoils, Type};

use crate::interpret::scenario::{Link, ObjectId};
use crate::interpret::{State, Value};
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::runtime::random::Rng;
use crate::runtime::tuning::Threshold;
use crate::verify::simulation::Terms;

/// How many links deep the weight of a class looks.
const WEIGHED_LINKS: usize = 3;
/// The weight of a class on whose objects no witness can be trusted, since a rule about it is not modelled.
const UNTRUSTED: u64 = 1_000;

/// What is worked out once about a class diagram.
pub struct Catalogue<'m> {
    pub model: &'m Model,
    pub terms: Terms<'m>,
    /// By class, itself and its subclasses as far as they can have instances of their own, lightest first.
    concrete: Vec<Vec<ClassId>>,
    /// By class, the binary associations in which its objects need links, with their own role.
    demands: Vec<Vec<(AssociationId, usize)>>,
    /// By class, about how many rules and other objects one of its objects brings with it.
    pub weights: Vec<u64>,
}

impl<'m> Catalogue<'m> {
    pub fn of(model: &'m Model) -> Self {
        let mut demands = vec![Vec::new(); model.classes.len()];
        for id in model.association_ids().filter(|&id| model[id].roles.len() == 2) {
            let roles = &model[id].roles;
            (0..2)
                .filter(|&own| roles[1 - own].lower > 0)
                .for_each(|own| demands[roles[own].class.0].push((id, own)));
        }
        let is_concrete = |class: &ClassId| !model[*class].is_abstract && !model[*class].starts_empty;
        let below = |class| model.descendants(class).into_iter().filter(is_concrete).collect();
        let mut concrete: Vec<Vec<ClassId>> = model.class_ids().map(below).collect();

        let mut own = vec![1; model.classes.len()];
        model.constraints.iter().filter_map(|rule| rule.context).for_each(|(class, _)| own[class.0] += 1);
        let untrusted = model.unmodelled.iter().filter(|element| element.spoils != Spoils::Proofs);
        untrusted.filter_map(|element| element.class).for_each(|class| own[class.0] += UNTRUSTED);
        let (ancestors, mut weights): (Vec<_>, _) =
            (model.class_ids().map(|id| model.ancestors(id)).collect(), vec![0u64; own.len()]);
        for _ in 0..WEIGHED_LINKS {
            let partner = |&(id, role): &(AssociationId, usize)| {
                let far = &model[id].roles[1 - role];
                concrete[far.class.0]
                    .iter()
                    .map(|class| weights[class.0])
                    .min()
                    .unwrap_or(u64::MAX)
                    .saturating_mul(far.lower)
            };
            let of_class = |class: &ClassId| {
                demands[class.0].iter().map(partner).fold(own[class.0], u64::saturating_add)
            };
            let brought: Vec<u64> = model.class_ids().map(|class| of_class(&class)).collect();
            weights = ancestors
                .iter()
                .map(|all| all.iter().map(|class| brought[class.0]).fold(0, u64::saturating_add))
                .collect();
        }
        concrete.iter_mut().for_each(|classes| classes.sort_by_key(|class| weights[class.0]));
        ambient::count(price::VALUE * concrete.iter().map(|classes| classes.len() as u64).sum::<u64>());
        Catalogue { model, terms: Terms::of(model), concrete, demands, weights }
    }
}

pub struct Draft<'a> {
    pub catalogue: &'a Catalogue<'a>,
    pub state: State,
    pub random: &'a mut Rng,
    /// In how many of four choices it strays from the plainest: the lightest class, and an old partner.
    boldness: u8,
    /// The objects that may lack links.
    pub unchecked: BTreeSet<ObjectId>,
    next_id: usize,
    room: usize,
}

impl<'a> Draft<'a> {
    pub fn new(catalogue: &'a Catalogue<'a>, state: State, random: &'a mut Rng, boldness: u8) -> Self {
        let (next_id, room) =
            (state.next_id(), Threshold::DraftObjects.get().saturating_sub(state.objects().len()));
        Draft { catalogue, state, random, boldness, unchecked: BTreeSet::new(), next_id, room }
    }

    fn strays(&mut self) -> bool {
        self.random.u8(..4) < self.boldness
    }

    /// Adds objects until each class has its count. The instances of association classes come with their links.
    pub fn populate(&mut self, counts: &[usize]) -> Option<()> {
        let model = self.catalogue.model;
        self.room = Threshold::CountedObjects.get();
        let mut classes: Vec<_> = model.class_ids().filter(|class| counts[class.0] > 0).collect();
        classes.retain(|&class| {
            model.ancestors(class).iter().all(|&above| !matches!(model[above].kind, ClassKind::Link(_)))
        });
        classes.sort_by_cached_key(|&class| Reverse(model.ancestors(class).len()));
        for class in classes {
            for _ in self.state.members(class).count()..counts[class.0] {
                if model[class].is_abstract { self.create(class) } else { self.create_exactly(class, &[]) }?;
            }
        }
        Some(())
    }

    /// Adds what the goal asks for, unless it is there.
    pub fn provide(&mut self, goal: Goal) -> Option<()> {
        match goal {
            Goal::LiveClass(class) if self.state.members(class).next().is_none() => {
                self.create(class).map(|_| ())
            }
            Goal::LiveAssociation(id) if self.state.links_of(id).next().is_none() => self.link(id, &[]),
            _ => Some(()),
        }
    }

    /// A new object in the class. `None` if there can be none, or the draft has grown too large.
    pub fn create(&mut self, class: ClassId) -> Option<ObjectId> {
        self.create_with_ends(class, &[])
    }

    /// An instance of an association class comes with its link, of which `ends` are given by role.
    fn create_with_ends(&mut self, class: ClassId, ends: &[(usize, ObjectId)]) -> Option<ObjectId> {
        let options = &self.catalogue.concrete[class.0];
        let class = *if self.strays() { self.random.choice(options) } else { options.first() }?;
        self.create_exactly(class, ends)
    }

    fn create_exactly(&mut self, class: ClassId, ends: &[(usize, ObjectId)]) -> Option<ObjectId> {
        let object = ObjectId(self.next_id);
        (self.next_id, self.room) = (self.next_id + 1, self.room.checked_sub(1)?);
        self.furnish(object, class, ends).map(|()| object)
    }

    /// Moves the object to another class in which it can keep all its links.
    pub fn reclassify(&mut self, object: ObjectId) -> Option<()> {
        let (model, old) = (self.catalogue.model, self.state.clone());
        let mut needed = Vec::new();
        for link in old.links_at(object) {
            let roles = model[link.association].roles.iter().zip(&link.ends);
            needed.extend(roles.filter(|(_, end)| **end == object).map(|(role, _)| role.class));
        }
        let is_plain = |class: &ClassId| !matches!(model[*class].kind, ClassKind::Link(_));
        let narrowest =
            needed.iter().copied().chain(old.classes_of(object).take(usize::from(needed.is_empty())));
        let options =
            narrowest.map(|class| &self.catalogue.concrete[class.0]).min_by_key(|options| options.len())?;
        let class = *self.random.choice(options)?;
        let ancestors = model.ancestors(class);
        if !(needed.iter().all(|class| ancestors.contains(class))
            && ancestors.iter().copied().chain(old.classes_of(object)).all(|class| is_plain(&class)))
        {
            return None;
        }
        old.classes_of(object).for_each(|class| self.state.leave(object, class));
        for (id, _) in old.attributes_of(object).filter(|(id, _)| !ancestors.contains(&model[*id].owner)) {
            self.state.set(object, id, Value::Null);
        }
        self.furnish(object, class, &[])
    }

    /// Puts the object in the class, with a value for each mandatory attribute that lacks one.
    fn furnish(&mut self, object: ObjectId, class: ClassId, ends: &[(usize, ObjectId)]) -> Option<()> {
        let (model, ancestors) = (self.catalogue.model, self.catalogue.model.ancestors(class));
        ambient::count(price::MOVE * ancestors.len() as u64);
        ancestors.iter().for_each(|&class| self.state.enter(object, class));
        for class in ancestors {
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

    /// Adds a link, of which `ends` are given by role. The others are old objects that have room for it, or new ones.
    pub fn link(&mut self, association: AssociationId, ends: &[(usize, ObjectId)]) -> Option<()> {
        match self.catalogue.model[association].class {
            Some(class) => self.create_with_ends(class, ends).map(|_| ()),
            None => self.add_link(association, ends, None),
        }
    }

    fn add_link(
        &mut self,
        association: AssociationId,
        given: &[(usize, ObjectId)],
        object: Option<ObjectId>,
    ) -> Option<()> {
        let (declared, mut ends) = (&self.catalogue.model[association], given.to_vec());
        if declared.starts_empty {
            return None;
        }
        for role in (0..declared.roles.len()).filter(|role| given.iter().all(|(taken, _)| taken != role)) {
            // New partners need partners too, so a draft that is growing large makes do with the old.
            let is_new = self.strays() && self.room > Threshold::DraftObjects.get() * 3 / 4;
            let old = if is_new { None } else { self.partner(association, role, &ends) };
            ends.push((role, old.or_else(|| self.create(declared.roles[role].class))?));
        }
        ends.sort();
        self.state.link(Link { association, ends: ends.into_iter().map(|(_, end)| end).collect(), object });
        Some(())
    }

    /// An object that could take the role in one more link with these other ends. The one with the fewest such links
    /// is taken, so that none is left short. A link from an object to itself closes a cycle, so it comes last.
    fn partner(
        &mut self,
        association: AssociationId,
        role: usize,
        ends: &[(usize, ObjectId)],
    ) -> Option<ObjectId> {
        let roles = &self.catalogue.model[association].roles;
        let mut members: Vec<_> = self.state.members(roles[role].class).collect();
        self.random.shuffle(&mut members);
        let rank = |object: ObjectId| {
            let linked = if roles.len() == 2 { self.linked(object, association, role) } else { Vec::new() };
            let has_room =
                roles.len() > 2 || roles[1 - role].upper.is_none_or(|upper| (linked.len() as u64) < upper);
            let rank = (linked.len(), ends.iter().any(|(_, end)| *end == object));
            (has_room && ends.iter().all(|(_, end)| !linked.contains(end))).then_some((rank, object))
        };
        members.into_iter().filter_map(rank).min_by_key(|(rank, _)| *rank).map(|(_, object)| object)
    }

    /// The objects at the other end of a binary association.
    fn linked(&self, object: ObjectId, association: AssociationId, from: usize) -> Vec<ObjectId> {
        ambient::count(price::VALUE);
        self.state.navigate(object, Navigation::ToEnd { association, from, to: 1 - from })
    }

    /// Takes the link out, and its instance if it has one.
    pub fn unlink(&mut self, link: &Link) {
        self.state.unlink(link);
        self.unchecked.extend(&link.ends);
        link.object.into_iter().for_each(|object| self.delete(object));
    }

    pub fn delete(&mut self, object: ObjectId) {
        let old = self.state.clone();
        old.classes_of(object).for_each(|class| self.state.leave(object, class));
        old.attributes_of(object).for_each(|(attribute, _)| self.state.set(object, attribute, Value::Null));
        old.links_at(object).for_each(|link| self.unlink(link));
    }

    /// The state, once each object has the links that it needs.
    pub fn finish(mut self) -> Option<State> {
        let Catalogue { model, demands, .. } = self.catalogue;
        while let Some(object) = self.unchecked.pop_first() {
            let classes: Vec<_> = self.state.classes_of(object).collect();
            for &(association, role) in classes.iter().flat_map(|class| &demands[class.0]) {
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
