//! Incremental integrity checking (Nicolas): a valid state stays valid unless a change breaks a rule that reads
//! what has changed.
//!
//! So an event costs as much as it touches, however large the model and the state are. Searches use this. The
//! last replay of a witness does not, and checks every rule.

use std::collections::BTreeSet;

use ahash::AHashMap;
use bauml_lang::model::{
    AssociationId, ClassId, Constraint, ConstraintId, ExprKind, Model, Navigation, Slot,
};

use super::change::{Change, reads};
use super::evaluate::holds;
use super::validity::{breaches, check_key, check_links, check_object};
use super::{Limit, State, Value, Violation};
use crate::interpret::scenario::ObjectId;

/// The rules of a model, by what they read.
pub struct Upkeep {
    constraints: AHashMap<Slot, Vec<ConstraintId>>,
    /// By constraint, whether it reads nothing but the classes and attributes of `self`.
    is_local: Vec<bool>,
    /// The associations that have the class at an end, or as their association class.
    associations: AHashMap<ClassId, Vec<AssociationId>>,
}

impl Upkeep {
    pub fn of(model: &Model) -> Upkeep {
        let (mut constraints, mut associations) =
            (AHashMap::<_, Vec<_>>::new(), AHashMap::<_, Vec<_>>::new());
        for id in model.constraint_ids() {
            let context = model[id].context.map(|(class, _)| Slot::Class(class));
            for slot in reads(model, &model[id].body).into_iter().chain(context) {
                constraints.entry(slot).or_default().push(id);
            }
        }
        for id in model.association_ids() {
            for class in model[id].roles.iter().map(|role| role.class).chain(model[id].class) {
                associations.entry(class).or_default().push(id);
            }
        }
        Upkeep { constraints, is_local: model.constraints.iter().map(is_local).collect(), associations }
    }

    /// The rules that `after` breaks, given that `before` is valid.
    pub fn violations(&self, model: &Model, before: &State, after: &State) -> Result<Vec<Violation>, Limit> {
        let (change, mut found) = (before.change_to(after), Vec::new());
        for &object in &change.objects {
            check_object(model, after, object, &mut found);
        }
        let (mut keys, mut associations, mut constraints) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for slot in &change.slots {
            match *slot {
                Slot::Class(class) => {
                    keys.insert(class);
                    associations.extend(self.associations.get(&class).into_iter().flatten());
                }
                Slot::Attribute(id) => keys.extend(model[id].key.then_some(model[id].owner)),
                Slot::Association(id) => _ = associations.insert(id),
                Slot::Variable(_) => {}
            }
            constraints.extend(self.constraints.get(slot).into_iter().flatten().copied());
        }
        keys.into_iter().for_each(|class| check_key(model, after, class, &mut found));
        for association in associations.into_iter().filter(|&id| !is_surely_kept(model, after, &change, id)) {
            check_links(model, after, association, &mut found);
        }
        for constraint in constraints {
            let Some((class, this)) = model[constraint].context.filter(|_| self.is_local[constraint.0])
            else {
                found.extend(breaches(model, after, constraint)?);
                continue;
            };
            for &object in change.objects.iter().filter(|&&object| after.is_in(object, class)) {
                if !holds(model, after, &[(this, Value::Object(object))], &model[constraint].body)? {
                    found.push(Violation::Constraint { constraint, object: Some(object) });
                }
            }
        }
        Ok(found)
    }
}

fn is_local(constraint: &Constraint) -> bool {
    let (this, mut is_local) = (constraint.context.map(|(_, this)| this), true);
    constraint.body.walk(&mut |part| {
        is_local &= match &part.kind {
            ExprKind::Attribute { object, .. } | ExprKind::Classify { object, .. } => {
                object.as_variable() == this
            }
            ExprKind::Navigate { .. }
            | ExprKind::Call { .. }
            | ExprKind::AllInstances { .. }
            | ExprKind::After { .. } => false,
            _ => true,
        };
    });
    is_local
}

/// Whether a look at the changed objects and links alone shows that a plain association keeps its rules.
fn is_surely_kept(model: &Model, state: &State, change: &Change, association: AssociationId) -> bool {
    let (roles @ [_, _], None) = (&model[association].roles[..], model[association].class) else {
        return false;
    };
    let has_its_count = |object: ObjectId, from: usize| {
        let (far, is_member) = (&roles[1 - from], state.is_in(object, roles[from].class));
        if is_member && far.lower == 0 && far.upper.is_none() {
            return true;
        }
        let count =
            state.navigate(object, Navigation::ToEnd { association, from, to: 1 - from }).len() as u64;
        if is_member { (far.lower..=far.upper.unwrap_or(u64::MAX)).contains(&count) } else { count == 0 }
    };
    (0..2).all(|from| {
        let links = change.links.iter().filter(|link| link.association == association);
        let moved = change.reclassified.iter().filter(|(class, _)| *class == roles[from].class);
        let mut objects = links.filter_map(|link| link.ends.get(from)).chain(moved.map(|(_, object)| object));
        objects.all(|&object| has_its_count(object, from))
    })
}
