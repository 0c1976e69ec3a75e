//! Starting data with several objects of each class, and with values that differ.
//!
//! The solver gives valid starting states, but the smallest ones, full of zeros. These are grown by random edits,
//! and an edit stays only if the state is still a valid start.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{AssociationId, AttributeId, ClassId, ClassKind, Model, Slot};
use num_bigint::BigInt;

use super::{Dice, Stage, link_slot};
use crate::interpret::scenario::{Link, ObjectId};
use crate::interpret::{State, Value, check_initial};
use crate::runtime::ambient;
use crate::runtime::cost::price;

/// The most objects of one class, of which each state draws one. Few states are large, since all that follows
/// costs more in them.
const SIZES: [u32; 6] = [2, 2, 2, 3, 4, 6];
/// How often an edit is drawn before it is given up.
const DRAWS: usize = 4;
/// How far the objects that a new one needs may need others in turn.
const NEEDS: usize = 4;

pub struct StartingData<'a> {
    stage: &'a Stage<'a>,
    /// Valid states to grow.
    bases: Vec<State>,
    /// For each attribute, a value that it has had in a valid state.
    valid: BTreeMap<AttributeId, Value>,
    /// For each attribute, the constants of the events that read it.
    constants: Vec<Vec<Value>>,
}

impl<'a> StartingData<'a> {
    pub fn new(stage: &'a Stage<'a>, mut bases: Vec<State>) -> Self {
        let model = stage.model;
        bases.extend(Some(State::default()).filter(|empty| check_initial(model, empty).is_ok()));
        let stored = bases
            .iter()
            .flat_map(|base| base.objects().into_iter().flat_map(|object| base.attributes_of(object)));
        let valid = stored.map(|(attribute, value)| (attribute, value.clone())).collect();
        let constants = |attribute| {
            let readers =
                stage.footprints.iter().filter(|one| one.reads.contains(&Slot::Attribute(attribute)));
            Vec::from_iter(readers.flat_map(|one| one.constants.iter().cloned()).collect::<BTreeSet<_>>())
        };
        Self { stage, bases, valid, constants: model.attribute_ids().map(constants).collect() }
    }

    /// A new state, unless no valid one is known.
    pub fn grow(&self, dice: &mut Dice) -> Option<State> {
        let (model, mut state, most) = (self.stage.model, dice.one_of(&self.bases)?, dice.one_of(&SIZES)?);
        let is_given = |class: &ClassId| {
            let class = &model[*class];
            !class.starts_empty && !class.is_abstract && !matches!(class.kind, ClassKind::Link(_))
        };
        for class in model.class_ids().filter(is_given) {
            let present =
                state.members(class).filter(|&object| state.is_type_of(model, object, class)).count();
            for _ in present as u32..dice.rng.u32(most.div_ceil(2).max(2)..=most) {
                if !self.edit(&mut state, |state| self.add_object(state, class, NEEDS, dice)) {
                    break;
                }
            }
        }
        for association in model.association_ids().filter(|&id| !model[id].starts_empty) {
            for _ in 0..dice.rng.u32(1..=2 * most) {
                self.edit_once(&mut state, |state| self.add_link(state, association, None, 0, dice));
            }
        }
        for object in state.objects() {
            if dice.chance(30) {
                self.edit_once(&mut state, |state| self.add_class(state, object, dice));
            }
            let attributes = state.classes_of(object).flat_map(|class| model[class].attributes.clone());
            for attribute in attributes.collect::<Vec<_>>() {
                self.edit(&mut state, |state| self.redraw(state, object, attribute, dice));
            }
        }
        Some(state)
    }

    /// The state with one change in the slot, if a valid one is found.
    pub fn vary(&self, state: &State, slot: Slot, dice: &mut Dice) -> Option<State> {
        let (model, mut state) = (self.stage.model, state.clone());
        let association = model.association_ids().find(|&id| link_slot(model, id) == slot);
        let change = |state: &mut State| match (slot, association) {
            (_, Some(association)) if dice.chance(30) => {
                let link = dice.one_of(&state.links_of(association).cloned().collect::<Vec<_>>())?;
                unlink(model, state, &link);
                Some(())
            }
            (_, Some(association)) => self.add_link(state, association, None, 0, dice),
            (Slot::Attribute(attribute), _) => {
                let object = dice.one_of(&state.members(model[attribute].owner).collect::<Vec<_>>())?;
                self.redraw(state, object, attribute, dice)
            }
            (Slot::Class(class), _) if dice.chance(50) => {
                self.add_object(state, class, NEEDS, dice).map(drop)
            }
            _ => self.add_class(state, dice.one_of(&state.objects())?, dice),
        };
        self.edit(&mut state, change).then_some(state)
    }

    fn edit<T>(&self, state: &mut State, mut change: impl FnMut(&mut State) -> Option<T>) -> bool {
        (0..DRAWS).any(|_| self.edit_once(state, &mut change))
    }

    fn edit_once<T>(&self, state: &mut State, change: impl FnOnce(&mut State) -> Option<T>) -> bool {
        let mut changed = state.clone();
        let is_valid =
            ambient::check().is_ok() && change(&mut changed).is_some() && self.stage.is_start(&changed);
        if is_valid {
            *state = changed;
        }
        is_valid
    }

    /// Adds an object with the links that it must have.
    fn add_object(
        &self,
        state: &mut State,
        class: ClassId,
        depth: usize,
        dice: &mut Dice,
    ) -> Option<ObjectId> {
        let object = self.new_object(state, class, dice)?;
        self.add_needed_links(state, object, depth, dice).map(|()| object)
    }

    fn new_object(&self, state: &mut State, class: ClassId, dice: &mut Dice) -> Option<ObjectId> {
        let model = self.stage.model;
        let mut concrete = model.descendants(class);
        concrete.retain(|&below| !model[below].is_abstract && !model[below].starts_empty);
        let class = if concrete.contains(&class) { class } else { dice.one_of(&concrete)? };
        let object = self.stage.new_object();
        self.enter(state, object, class, dice).map(|()| object)
    }

    fn enter(&self, state: &mut State, object: ObjectId, class: ClassId, dice: &mut Dice) -> Option<()> {
        let model = self.stage.model;
        for class in model.ancestors(class) {
            if state.is_in(object, class) {
                continue;
            }
            state.enter(object, class);
            for &attribute in &model[class].attributes {
                match self.valid.get(&attribute).filter(|_| !model[attribute].key) {
                    Some(value) => state.set(object, attribute, value.clone()),
                    None if model[attribute].optional => {}
                    None => self.redraw(state, object, attribute, dice)?,
                }
            }
        }
        Some(())
    }

    /// Puts the object into one more subclass, which makes classes overlap where they may.
    fn add_class(&self, state: &mut State, object: ObjectId, dice: &mut Dice) -> Option<()> {
        let model = self.stage.model;
        let below = state.classes_of(object).flat_map(|class| &model[class].children).copied();
        let open: Vec<_> =
            below.filter(|&class| !state.is_in(object, class) && !model[class].starts_empty).collect();
        self.enter(state, object, dice.one_of(&open)?, dice)?;
        self.add_needed_links(state, object, NEEDS, dice)
    }

    fn add_needed_links(
        &self,
        state: &mut State,
        object: ObjectId,
        depth: usize,
        dice: &mut Dice,
    ) -> Option<()> {
        let model = self.stage.model;
        for association in model.association_ids().filter(|&id| model[id].roles.len() == 2) {
            let roles = &model[association].roles;
            for own in 0..2 {
                let has = state.links_of(association).filter(|link| link.ends[own] == object).count() as u64;
                let needs = if state.is_in(object, roles[own].class) { roles[1 - own].lower } else { 0 };
                for _ in has..needs {
                    ambient::charge(price::PLAYED_MOVE).ok()?;
                    self.add_link(state, association, Some((own, object)), depth, dice)?;
                }
            }
        }
        Some(())
    }

    /// Links random objects. With a `fixed` end, a partner is made if none has room. Without one, the new link
    /// takes the place of those that would be too many.
    fn add_link(
        &self,
        state: &mut State,
        association: AssociationId,
        fixed: Option<(usize, ObjectId)>,
        depth: usize,
        dice: &mut Dice,
    ) -> Option<()> {
        let (model, mut ends, mut made) = (self.stage.model, Vec::new(), None);
        let roles = &model[association].roles;
        for (position, role) in roles.iter().enumerate() {
            let has_room = |object: &ObjectId| {
                let Some((own, holder)) = fixed else { return true };
                let links: Vec<_> =
                    state.links_of(association).filter(|link| link.ends[position] == *object).collect();
                roles[own].upper.is_none_or(|upper| (links.len() as u64) < upper)
                    && links.iter().all(|link| link.ends[own] != holder)
            };
            let partners: Vec<_> = state.members(role.class).filter(has_room).collect();
            ends.push(match (fixed, dice.one_of(&partners)) {
                (Some((own, object)), _) if own == position => object,
                (_, Some(partner)) => partner,
                (_, None) if depth > 0 => *made.insert(self.new_object(state, role.class, dice)?),
                (_, None) => return None,
            });
        }
        if fixed.is_none() && roles.len() == 2 {
            let is_in_the_way =
                |link: &&Link| (0..2).any(|at| link.ends[at] == ends[at] && roles[1 - at].upper == Some(1));
            let replaced: Vec<_> = state.links_of(association).filter(is_in_the_way).cloned().collect();
            replaced.iter().for_each(|link| unlink(model, state, link));
        }
        let object = match model[association].class {
            Some(class) => Some(self.new_object(state, class, dice)?),
            None => None,
        };
        state.link(Link { association, ends, object });
        made.map_or(Some(()), |partner| self.add_needed_links(state, partner, depth - 1, dice))
    }

    fn redraw(
        &self,
        state: &mut State,
        object: ObjectId,
        attribute: AttributeId,
        dice: &mut Dice,
    ) -> Option<()> {
        let declared = &self.stage.model[attribute];
        let is_left_out = declared.optional && dice.chance(25);
        let value = if is_left_out {
            Value::Null
        } else {
            dice.plain(&declared.ty, &self.constants[attribute.0], state)?
        };
        // A stock or a limit has to be larger than what events take from it.
        let factor = if declared.key { 1 } else { dice.one_of(&[1, 1, 1, 7, 53])? };
        state.set(
            object,
            attribute,
            if let Value::Number(number) = value {
                Value::Number(number * BigInt::from(factor))
            } else {
                value
            },
        );
        Some(())
    }
}

impl Stage<'_> {
    /// Whether a run may start in the state.
    pub fn is_start(&self, state: &State) -> bool {
        self.pay_for_validating(state);
        check_initial(self.model, state).is_ok()
    }

    pub(super) fn pay_for_validating(&self, state: &State) {
        let (facts, model) = (state.objects().len() + state.links().count(), self.model);
        ambient::count(facts as u64 * price::VALIDATED_FACT);
        ambient::count((model.classes.len() + model.associations.len()) as u64 * price::VALIDATED_ELEMENT);
    }
}

fn unlink(model: &Model, state: &mut State, link: &Link) {
    state.unlink(link);
    link.object.into_iter().for_each(|object| delete(model, state, object));
}

/// Deletes the object, and each that must have a link to it.
fn delete(model: &Model, state: &mut State, object: ObjectId) {
    for class in state.classes_of(object).collect::<Vec<_>>() {
        state.leave(object, class);
        model[class].attributes.iter().for_each(|&attribute| state.set(object, attribute, Value::Null));
    }
    let is_attached = |link: &&Link| link.ends.contains(&object) || link.object == Some(object);
    for link in state.links().filter(is_attached).cloned().collect::<Vec<_>>() {
        unlink(model, state, &link);
        for (position, &end) in link.ends.iter().enumerate().filter(|_| link.ends.len() == 2) {
            let left = state.links_of(link.association).filter(|other| other.ends[position] == end).count();
            if state.exists(end) && (left as u64) < model[link.association].roles[1 - position].lower {
                delete(model, state, end);
            }
        }
    }
}

/// The starting state without the object and those that need it, if that is still one.
pub(super) fn without(stage: &Stage, state: &State, object: ObjectId) -> Option<State> {
    let mut smaller = Some(state.clone()).filter(|state| state.exists(object))?;
    delete(stage.model, &mut smaller, object);
    stage.is_start(&smaller).then_some(smaller)
}
