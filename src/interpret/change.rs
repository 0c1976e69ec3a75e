//! What differs between two states, and which expressions can notice.

use std::collections::BTreeSet;

use bauml_lang::model::{AssociationId, AttributeId, ClassId, Expr, ExprKind, Model, Slot};

use super::scenario::{Link, ObjectId};

/// The difference between a state and a later one.
#[derive(Clone, Debug, Default)]
pub struct Change {
    /// The objects whose classes, attributes or links differ, in order.
    pub objects: Vec<ObjectId>,
    /// The classes, attributes and associations whose content differs, in order.
    pub slots: Vec<Slot>,
    /// Each class and object that is a member of it in only one of the states.
    pub reclassified: Vec<(ClassId, ObjectId)>,
    /// The links that only one of the states has.
    pub links: Vec<Link>,
}

/// A part of a state that an evaluation has looked at.
#[derive(Clone, Copy, Debug)]
pub enum Read {
    Attribute(ObjectId, AttributeId),
    Links(ObjectId, AssociationId),
    Classes(ObjectId),
    Members(ClassId),
}

impl Change {
    pub fn touches(&self, slots: &BTreeSet<Slot>) -> bool {
        self.slots.iter().any(|slot| slots.contains(slot))
    }
}

/// The parts of a state that the value of an expression can depend on. The links of an association class count
/// as its [`Slot::Association`].
pub fn reads(model: &Model, expr: &Expr) -> BTreeSet<Slot> {
    let (mut slots, mut called, mut pending) = (BTreeSet::new(), BTreeSet::new(), vec![expr]);
    while let Some(expr) = pending.pop() {
        pending.extend(expr.children());
        match expr.kind {
            ExprKind::Attribute { attribute, .. } => {
                slots.extend([Slot::Attribute(attribute), Slot::Class(model[attribute].owner)]);
            }
            ExprKind::Navigate { navigation, .. } => {
                slots.insert(Slot::Association(navigation.association()));
            }
            ExprKind::AllInstances { class, .. }
            | ExprKind::Classify { class, .. }
            | ExprKind::Created { class, .. } => {
                slots.extend(model[class].children.iter().copied().chain([class]).map(Slot::Class));
            }
            ExprKind::Call { def, .. } if called.insert(def) => {
                slots.insert(Slot::Class(model[def].owner));
                pending.push(&model[def].body);
            }
            ExprKind::After { .. } => {
                slots.extend(
                    model.class_ids().map(Slot::Class).chain(model.attribute_ids().map(Slot::Attribute)),
                );
                slots.extend(model.association_ids().map(Slot::Association));
            }
            _ => {}
        }
    }
    slots
}
