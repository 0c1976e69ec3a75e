//! A concrete state: a small database in persistent collections. Copies share their structure, so a run can
//! keep every state that it passes.

use bauml_lang::model::{AssociationId, AttributeId, ClassId, ClassKind, Model, Navigation, Slot, Type};
use im::ordset::DiffItem;
use im::{OrdMap, OrdSet};

use super::{Change, Value};
use crate::interpret::scenario::{Datum, Link, Object, ObjectId, Snapshot};

/// Objects with their classes and attributes, and links. It need not be valid.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct State {
    members: OrdSet<(ClassId, ObjectId)>,
    /// An index of `members` by object.
    classes: OrdSet<(ObjectId, ClassId)>,
    /// Never holds `null`.
    attributes: OrdMap<(ObjectId, AttributeId), Value>,
    links: OrdSet<Link>,
    /// An index of `links` by each of their ends, and by their instance of the association class.
    attached: OrdSet<(ObjectId, Link)>,
}

impl From<&Snapshot> for State {
    /// Takes the data as it is, without checking that it is valid.
    fn from(snapshot: &Snapshot) -> Self {
        let mut state = Self::default();
        snapshot.links.iter().for_each(|link| state.link(link.clone()));
        for object in &snapshot.objects {
            for &class in &object.classes {
                state.enter(object.id, class);
            }
            for (attribute, value) in &object.attributes {
                state.set(object.id, *attribute, value.into());
            }
        }
        state
    }
}

impl State {
    pub fn to_snapshot(&self, model: &Model) -> Snapshot {
        let describe = |id| {
            let attributes = self.attributes_of(id).filter_map(|(attribute, value)| {
                match value.to_datum(&model[attribute].ty)? {
                    Datum::Plain(literal) => Some((attribute, literal)),
                    Datum::Object(_) => None,
                }
            });
            Object { id, classes: self.classes_of(id).collect(), attributes: attributes.collect() }
        };
        Snapshot {
            objects: self.objects().into_iter().map(describe).collect(),
            links: self.links().cloned().collect(),
        }
    }

    /// Every object that is in some class.
    pub fn objects(&self) -> Vec<ObjectId> {
        let mut objects: Vec<_> = self.classes.iter().map(|&(object, _)| object).collect();
        objects.dedup();
        objects
    }

    pub fn members(&self, class: ClassId) -> impl Iterator<Item = ObjectId> {
        self.members_from(class, ObjectId(0))
    }

    /// The members of the class whose id is at least `first`.
    pub fn members_from(&self, class: ClassId, first: ObjectId) -> impl Iterator<Item = ObjectId> {
        self.members.range((class, first)..=(class, ObjectId(usize::MAX))).map(|&(_, object)| object)
    }

    /// An id that is higher than that of any of its objects.
    pub fn next_id(&self) -> usize {
        self.classes.get_max().map_or(0, |(object, _)| object.0 + 1)
    }

    pub fn classes_of(&self, object: ObjectId) -> impl Iterator<Item = ClassId> {
        self.classes.range((object, ClassId(0))..=(object, ClassId(usize::MAX))).map(|&(_, class)| class)
    }

    /// The classes that the object is in without being in one of their subclasses.
    pub fn types_of(&self, model: &Model, object: ObjectId) -> Vec<ClassId> {
        self.classes_of(object).filter(|&class| self.is_type_of(model, object, class)).collect()
    }

    pub fn is_in(&self, object: ObjectId, class: ClassId) -> bool {
        self.members.contains(&(class, object))
    }

    pub fn is_type_of(&self, model: &Model, object: ObjectId, class: ClassId) -> bool {
        self.is_in(object, class) && !model[class].children.iter().any(|&child| self.is_in(object, child))
    }

    pub fn exists(&self, object: ObjectId) -> bool {
        self.classes_of(object).next().is_some()
    }

    /// Each class and object that is a member of it in only one of the two states.
    pub fn reclassified<'a>(&'a self, other: &'a State) -> impl Iterator<Item = (ClassId, ObjectId)> + 'a {
        self.members
            .diff(&other.members)
            .map(|(DiffItem::Add(membership) | DiffItem::Remove(membership))| *membership)
    }

    /// What is different in the other state. It is quick if that is a changed copy of this one.
    pub fn change_to(&self, other: &State) -> Change {
        use im::ordmap::DiffItem::{Add, Remove, Update};
        let links = self.links.diff(&other.links).map(|(DiffItem::Add(link) | DiffItem::Remove(link))| link);
        let (reclassified, links): (Vec<_>, Vec<_>) =
            (self.reclassified(other).collect(), links.cloned().collect());
        let values = self.attributes.diff(&other.attributes);
        let values = values.map(|(Add(key, _) | Remove(key, _) | Update { new: (key, _), .. })| *key);
        let ends = links.iter().flat_map(|link| {
            link.ends.iter().chain(&link.object).map(|&object| (object, Slot::Association(link.association)))
        });
        let (mut objects, mut slots): (Vec<_>, Vec<_>) = values
            .map(|(object, attribute)| (object, Slot::Attribute(attribute)))
            .chain(reclassified.iter().map(|&(class, object)| (object, Slot::Class(class))))
            .chain(ends)
            .unzip();
        objects.sort_unstable();
        objects.dedup();
        slots.sort_unstable();
        slots.dedup();
        Change { objects, slots, reclassified, links }
    }

    /// The state of its lifecycle that an instance of the artifact is in.
    pub fn lifecycle_state(&self, model: &Model, object: ObjectId, artifact: ClassId) -> Option<ClassId> {
        self.classes_of(object).find(|&class| model[class].kind == ClassKind::State(artifact))
    }

    pub fn attribute(&self, object: ObjectId, attribute: AttributeId) -> &Value {
        self.attributes.get(&(object, attribute)).unwrap_or(&Value::Null)
    }

    /// The attributes of the object that are not `null`.
    pub fn attributes_of(&self, object: ObjectId) -> impl Iterator<Item = (AttributeId, &Value)> {
        self.attributes
            .range((object, AttributeId(0))..=(object, AttributeId(usize::MAX)))
            .map(|(&(_, attribute), value)| (attribute, value))
    }

    pub fn links(&self) -> impl Iterator<Item = &Link> {
        self.links.iter()
    }

    pub fn links_of(&self, association: AssociationId) -> impl Iterator<Item = &Link> {
        let first = Link { association, ends: Vec::new(), object: None };
        self.links.range(first..).take_while(move |link| link.association == association)
    }

    /// The links that the object is an end of, or the instance of, in the order of their associations.
    pub fn links_at(&self, object: ObjectId) -> impl Iterator<Item = &Link> {
        let first = (object, Link { association: AssociationId(0), ends: Vec::new(), object: None });
        self.attached.range(first..).take_while(move |(holder, _)| *holder == object).map(|(_, link)| link)
    }

    pub fn has_link(&self, link: &Link) -> bool {
        self.links.contains(link)
    }

    /// The objects that one step leads to, each once.
    pub fn navigate(&self, object: ObjectId, navigation: Navigation) -> Vec<ObjectId> {
        let association = association_of(navigation);
        let first = (object, Link { association, ends: Vec::new(), object: None });
        let mut found: Vec<_> = self
            .attached
            .range(first..)
            .take_while(|(holder, link)| *holder == object && link.association == association)
            .filter_map(|(_, link)| traverse(link, navigation))
            .filter_map(|(from, to)| (from == object).then_some(to))
            .collect();
        found.sort();
        found.dedup();
        found
    }

    /// Whether the value is defined and of the type, which for an object depends on the state.
    pub fn admits(&self, model: &Model, ty: &Type, value: &Value) -> bool {
        match (ty, value) {
            (Type::Boolean, Value::Boolean(_))
            | (Type::Real, Value::Number(_))
            | (Type::String, Value::String(_))
            | (Type::Date, Value::Date(_)) => true,
            (Type::Integer, Value::Number(number)) => number.is_integer(),
            (Type::Enum(wanted), Value::Enum(id, position)) => {
                wanted == id && *position < model[*id].literals.len()
            }
            (Type::Class(class), Value::Object(object)) => self.is_in(*object, *class),
            _ => false,
        }
    }

    pub fn enter(&mut self, object: ObjectId, class: ClassId) {
        self.members.insert((class, object));
        self.classes.insert((object, class));
    }

    pub fn leave(&mut self, object: ObjectId, class: ClassId) {
        self.members.remove(&(class, object));
        self.classes.remove(&(object, class));
    }

    pub fn set(&mut self, object: ObjectId, attribute: AttributeId, value: Value) {
        match value {
            Value::Null => self.attributes.remove(&(object, attribute)),
            value => self.attributes.insert((object, attribute), value),
        };
    }

    pub fn link(&mut self, link: Link) {
        self.attached.extend(link.ends.iter().chain(&link.object).map(|&object| (object, link.clone())));
        self.links.insert(link);
    }

    pub fn unlink(&mut self, link: &Link) {
        link.ends
            .iter()
            .chain(&link.object)
            .for_each(|&object| _ = self.attached.remove(&(object, link.clone())));
        self.links.remove(link);
    }

    /// Every object that is in some class or has a value, with repetitions.
    pub(super) fn holders(&self) -> impl Iterator<Item = ObjectId> {
        self.classes
            .iter()
            .map(|&(object, _)| object)
            .chain(self.attributes.keys().map(|&(object, _)| object))
    }
}

pub(super) fn association_of(navigation: Navigation) -> AssociationId {
    match navigation {
        Navigation::ToEnd { association, .. }
        | Navigation::ToLinks { association, .. }
        | Navigation::FromLink { association, .. } => association,
    }
}

/// Where the navigation starts and ends on this link of its association.
pub(super) fn traverse(link: &Link, navigation: Navigation) -> Option<(ObjectId, ObjectId)> {
    let end = |role: usize| link.ends.get(role).copied();
    match navigation {
        Navigation::ToEnd { from, to, .. } => end(from).zip(end(to)),
        Navigation::ToLinks { from, .. } => end(from).zip(link.object),
        Navigation::FromLink { to, .. } => link.object.zip(end(to)),
    }
}
