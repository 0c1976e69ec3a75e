//! A state as plain data: objects with their classes and attributes, and links.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{AssociationId, AttributeId, ClassId, Expr, Literal, Model};

/// An object's identity within one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(pub usize);

/// A whole database.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Snapshot {
    /// The instances of all classes.
    pub objects: Vec<Object>,
    /// The links of all associations.
    pub links: Vec<Link>,
}

/// An instance of a class.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    /// Its identity.
    pub id: ObjectId,
    /// Every class that it is in, ancestors included.
    pub classes: Vec<ClassId>,
    /// An attribute that is not listed is `null`.
    pub attributes: Vec<(AttributeId, Literal)>,
}

/// A link of an association.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Link {
    /// The association.
    pub association: AssociationId,
    /// One for each role.
    pub ends: Vec<ObjectId>,
    /// The instance, for an association class.
    pub object: Option<ObjectId>,
}

/// The one state that every run of a model starts in.
#[derive(Clone, Debug)]
pub struct Start {
    /// It must be valid.
    pub state: Snapshot,
    /// What the user calls its objects.
    pub names: BTreeMap<ObjectId, String>,
}

/// What a model's text says of its initial states. It also says what reference data may be supplied later.
#[derive(Clone, Debug)]
pub struct DeclaredStart {
    /// The classes that may start with any content.
    pub classes: BTreeSet<ClassId>,
    /// The associations that may.
    pub associations: BTreeSet<AssociationId>,
    /// The `initially` conditions.
    pub conditions: Vec<Expr>,
}

impl Snapshot {
    /// An id that is higher than that of any of its objects.
    pub fn next_id(&self) -> usize {
        self.objects.iter().map(|object| object.id.0 + 1).max().unwrap_or(0)
    }
}

impl Model {
    /// What the text says of the initial states, even after [`Self::start_in`].
    pub fn declared_start(&self) -> DeclaredStart {
        self.replaced_start.clone().unwrap_or_else(|| DeclaredStart {
            classes: self.class_ids().filter(|&id| !self[id].starts_empty).collect(),
            associations: self.association_ids().filter(|&id| !self[id].starts_empty).collect(),
            conditions: self.initially.clone(),
        })
    }

    /// Makes this state the only initial one.
    ///
    /// The old initial states are set aside, so that no proof can rest on them by mistake: the
    /// `initially` conditions go, and exactly what this state has none of starts empty.
    pub fn start_in(&mut self, start: Start) {
        self.replaced_start = Some(self.declared_start());
        let Snapshot { objects, links } = &start.state;
        let inhabited: BTreeSet<ClassId> = objects.iter().flat_map(|object| object.classes.clone()).collect();
        let linked: BTreeSet<AssociationId> = links.iter().map(|link| link.association).collect();
        self.class_ids().for_each(|id| self[id].starts_empty = !inhabited.contains(&id));
        self.association_ids().for_each(|id| self[id].starts_empty = !linked.contains(&id));
        self.initially.clear();
        self.start = Some(Arc::new(start));
    }
}
