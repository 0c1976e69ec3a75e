//! The rules that make a state valid, and the shape of an initial state.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{AssociationId, AttributeId, ClassId, ConstraintId, Model, Type};
use bauml_lang::source::Span;

use super::evaluate::holds;
use super::{Cause, Limit, Names, State, Value};
use crate::interpret::scenario::ObjectId;

/// A broken rule, and what breaks it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Violation {
    OutsideParent {
        object: ObjectId,
        class: ClassId,
        parent: ClassId,
    },
    Overlap {
        object: ObjectId,
        first: ClassId,
        second: ClassId,
    },
    Abstract {
        object: ObjectId,
        class: ClassId,
    },
    /// An object is in two classes that none of its other classes connect by generalisation.
    Unrelated {
        object: ObjectId,
        first: ClassId,
        second: ClassId,
    },
    Missing {
        object: ObjectId,
        attribute: AttributeId,
    },
    /// A value of the wrong type, or on an object outside the attribute's class.
    Misplaced {
        object: ObjectId,
        attribute: AttributeId,
    },
    Key {
        class: ClassId,
        first: ObjectId,
        second: ObjectId,
    },
    /// A link whose end is missing, or outside the role's class.
    Dangling {
        association: AssociationId,
        role: usize,
    },
    /// A role has too few or too many objects. `others` are the objects at the other ends.
    Multiplicity {
        association: AssociationId,
        role: usize,
        others: Vec<ObjectId>,
        count: u64,
    },
    /// The links and the instances of an association class do not pair off.
    Unpaired {
        association: AssociationId,
        objects: Vec<ObjectId>,
    },
    Constraint {
        constraint: ConstraintId,
        object: Option<ObjectId>,
    },
}

/// Every rule that the state breaks. It is valid when there is none.
pub fn violations(model: &Model, state: &State) -> Result<Vec<Violation>, Limit> {
    let mut found = diagram_violations(model, state);
    for constraint in model.constraint_ids() {
        found.extend(breaches(model, state, constraint)?);
    }
    Ok(found)
}

/// The broken rules other than constraints.
pub fn diagram_violations(model: &Model, state: &State) -> Vec<Violation> {
    let mut found = Vec::new();
    let mut objects: Vec<_> = state.holders().collect();
    objects.dedup();
    objects.sort();
    objects.dedup();
    for object in objects {
        check_object(model, state, object, &mut found);
    }
    for class in model.class_ids() {
        check_key(model, state, class, &mut found);
    }
    for association in model.association_ids() {
        check_links(model, state, association, &mut found);
    }
    found
}

/// Succeeds when a run may start in the state.
pub fn check_initial(model: &Model, state: &State) -> Result<(), Cause> {
    // The start is valid, since only a valid state is ever made one.
    if let Some(start) = &model.start {
        return if *state == State::from(&start.state) { Ok(()) } else { Err(Cause::NotTheStart) };
    }
    let is_filled = |class: &ClassId| model[*class].starts_empty && state.members(*class).next().is_some();
    if let Some(class) = model.class_ids().find(is_filled) {
        return Err(Cause::StartsEmpty(model[class].name.clone(), model[class].span));
    }
    if let Some(filled) = state.links().map(|link| &model[link.association]).find(|a| a.starts_empty) {
        return Err(Cause::StartsEmpty(filled.name.clone(), filled.span));
    }
    let broken = violations(model, state)?;
    if !broken.is_empty() {
        return Err(Cause::Invalid(broken));
    }
    for condition in &model.initially {
        if !holds(model, state, &[], condition)? {
            return Err(Cause::Initially(condition.span));
        }
    }
    Ok(())
}

pub(super) fn breaches(
    model: &Model,
    state: &State,
    constraint: ConstraintId,
) -> Result<Vec<Violation>, Limit> {
    let body = &model[constraint].body;
    let mut found = Vec::new();
    if let Some((class, this)) = model[constraint].context {
        for object in state.members(class) {
            if !holds(model, state, &[(this, Value::Object(object))], body)? {
                found.push(Violation::Constraint { constraint, object: Some(object) });
            }
        }
    } else if !holds(model, state, &[], body)? {
        found.push(Violation::Constraint { constraint, object: None });
    }
    Ok(found)
}

pub(super) fn check_object(model: &Model, state: &State, object: ObjectId, found: &mut Vec<Violation>) {
    let classes: Vec<_> = state.classes_of(object).collect();
    for &class in &classes {
        let outside = model[class].parents.iter().filter(|parent| !classes.contains(parent));
        found.extend(outside.map(|&parent| Violation::OutsideParent { object, class, parent }));
        let below: Vec<_> = model[class].children.iter().filter(|child| classes.contains(child)).collect();
        match below[..] {
            [] if model[class].is_abstract => found.push(Violation::Abstract { object, class }),
            [&first, &second, ..] if !model[class].overlapping => {
                found.push(Violation::Overlap { object, first, second });
            }
            _ => {}
        }
        for &attribute in &model[class].attributes {
            if !model[attribute].optional && state.attribute(object, attribute).is_null() {
                found.push(Violation::Missing { object, attribute });
            }
        }
    }
    for (attribute, value) in state.attributes_of(object) {
        if !classes.contains(&model[attribute].owner) || !state.admits(model, &model[attribute].ty, value) {
            found.push(Violation::Misplaced { object, attribute });
        }
    }
    if let [first, _, ..] = classes[..] {
        let joined = connected(model, first, |class| classes.contains(&class));
        let apart = classes.iter().find(|class| !joined.contains(class));
        found.extend(apart.map(|&second| Violation::Unrelated { object, first, second }));
    }
}

/// The classes that generalisations lead to from `class`, up or down, through those that are `allowed`.
pub(super) fn connected(
    model: &Model,
    class: ClassId,
    allowed: impl Fn(ClassId) -> bool,
) -> BTreeSet<ClassId> {
    let (mut joined, mut pending) = (BTreeSet::from([class]), vec![class]);
    while let Some(class) = pending.pop() {
        let neighbours = model[class].parents.iter().chain(&model[class].children);
        pending.extend(neighbours.filter(|&&other| allowed(other) && joined.insert(other)));
    }
    joined
}

pub(super) fn check_key(model: &Model, state: &State, class: ClassId, found: &mut Vec<Violation>) {
    let key: Vec<_> = model[class].attributes.iter().filter(|&&attribute| model[attribute].key).collect();
    if key.is_empty() {
        return;
    }
    let mut holders = BTreeMap::new();
    for second in state.members(class) {
        let values: Vec<_> = key.iter().map(|&&attribute| state.attribute(second, attribute)).collect();
        found.extend(holders.insert(values, second).map(|first| Violation::Key { class, first, second }));
    }
}

pub(super) fn check_links(
    model: &Model,
    state: &State,
    association: AssociationId,
    found: &mut Vec<Violation>,
) {
    let roles = &model[association].roles;
    let mut classes = roles.iter().map(|role| role.class).chain(model[association].class);
    if state.links_of(association).next().is_none()
        && classes.all(|class| state.members(class).next().is_none())
    {
        return;
    }
    for (role, end) in roles.iter().enumerate() {
        let is_held = |ends: &[ObjectId]| ends.len() == roles.len() && state.is_in(ends[role], end.class);
        if !state.links_of(association).all(|link| is_held(&link.ends)) {
            return found.push(Violation::Dangling { association, role });
        }
    }
    found.extend((0..roles.len()).filter_map(|role| check_multiplicity(model, state, association, role)));

    let mut unpaired = |objects| found.push(Violation::Unpaired { association, objects });
    let class = model[association].class;
    let mut spare: BTreeSet<_> = class.into_iter().flat_map(|class| state.members(class)).collect();
    let mut seen = BTreeSet::new();
    for link in state.links_of(association) {
        let is_paired = link.object.map_or(class.is_none(), |object| spare.remove(&object));
        if !is_paired || !seen.insert(&link.ends) {
            unpaired(link.ends.clone());
        }
    }
    spare.into_iter().for_each(|object| unpaired(vec![object]));
}

fn check_multiplicity(
    model: &Model,
    state: &State,
    association: AssociationId,
    role: usize,
) -> Option<Violation> {
    let roles = &model[association].roles;
    let (lower, upper) = (roles[role].lower, roles[role].upper.unwrap_or(u64::MAX));
    if (lower, upper) == (0, u64::MAX) {
        return None;
    }
    let mut counts = BTreeMap::<Vec<ObjectId>, u64>::new();
    for link in state.links_of(association) {
        let mut others = link.ends.clone();
        others.remove(role);
        *counts.entry(others).or_default() += 1;
    }
    let violation = |others, count| Some(Violation::Multiplicity { association, role, others, count });
    if let Some((others, &count)) = counts.iter().find(|&(_, count)| !(lower..=upper).contains(count)) {
        return violation(others.clone(), count);
    }
    if lower == 0 {
        return None;
    }
    // Look for a combination of objects at the other ends that has no link. By the pigeonhole principle, it
    // is enough to list one more combination than there are linked ones.
    let mut combinations = vec![Vec::new()];
    for (_, other) in roles.iter().enumerate().filter(|&(position, _)| position != role) {
        let longer = combinations.iter().flat_map(|start: &Vec<ObjectId>| {
            state.members(other.class).map(move |object| [start.as_slice(), &[object]].concat())
        });
        combinations = longer.take(counts.len() + 1).collect();
    }
    violation(combinations.into_iter().find(|others| !counts.contains_key(others))?, 0)
}

impl Violation {
    /// Where the broken rule is written.
    pub fn span(&self, model: &Model) -> Span {
        match *self {
            Self::OutsideParent { class, .. } | Self::Abstract { class, .. } | Self::Key { class, .. } => {
                model[class].span
            }
            Self::Overlap { second, .. } | Self::Unrelated { second, .. } => model[second].span,
            Self::Missing { attribute, .. } | Self::Misplaced { attribute, .. } => model[attribute].span,
            Self::Dangling { association, role } | Self::Multiplicity { association, role, .. } => {
                model[association].roles[role].span
            }
            Self::Unpaired { association, .. } => model[association].span,
            Self::Constraint { constraint, .. } => model[constraint].span,
        }
    }

    pub fn describe(&self, model: &Model, names: &Names) -> String {
        let name = |object: &ObjectId| names.of(*object);
        let list = |objects: &[ObjectId]| objects.iter().map(name).collect::<Vec<_>>().join(" and ");
        let class_name = |class: &ClassId| &model[*class].name;
        match self {
            Self::OutsideParent { object, class, parent } => {
                format!("{} is in {} but not in {}", name(object), class_name(class), class_name(parent))
            }
            Self::Overlap { object, first, second } | Self::Unrelated { object, first, second } => {
                format!("{} cannot be in both {} and {}", name(object), class_name(first), class_name(second))
            }
            Self::Abstract { object, class } => {
                format!(
                    "{} is in {}, which is abstract, but in none of its subclasses",
                    name(object),
                    class_name(class)
                )
            }
            Self::Missing { object, attribute } => {
                format!(
                    "{} has no value for the mandatory attribute `{}`",
                    name(object),
                    model[*attribute].name
                )
            }
            Self::Misplaced { object, attribute } => {
                let attribute = &model[*attribute];
                let owner = class_name(&attribute.owner);
                let kind =
                    if attribute.ty == Type::Integer { "a whole number" } else { "a value of its type" };
                format!("`{}` of {} must be {kind}, on an instance of {owner}", attribute.name, name(object))
            }
            Self::Key { class, first, second } => {
                format!("{} and {} have the same key of {}", name(first), name(second), class_name(class))
            }
            Self::Dangling { association, role } => {
                let (association, role) = (&model[*association], &model[*association].roles[*role]);
                format!(
                    "a link of {} has no {} as its `{}`",
                    association.name,
                    class_name(&role.class),
                    role.name
                )
            }
            Self::Multiplicity { association, role, others, count } => {
                let (association, role) = (&model[*association], &model[*association].roles[*role]);
                let bound = match role.upper {
                    Some(upper) if upper == role.lower => format!("exactly {upper}"),
                    Some(upper) if *count > upper => format!("at most {upper}"),
                    _ => format!("at least {}", role.lower),
                };
                let have = if others.len() == 1 { "has" } else { "have" };
                format!(
                    "{} {have} {count} `{}` in {}, and must have {bound}",
                    list(others),
                    role.name,
                    association.name
                )
            }
            Self::Unpaired { association, objects } => {
                format!(
                    "{} must have one instance for each link, but has not for {}",
                    model[*association].name,
                    list(objects)
                )
            }
            Self::Constraint { constraint, object } => {
                let culprit = object.map(|object| format!(" for {}", names.of(object))).unwrap_or_default();
                format!("the constraint `{}` does not hold{culprit}", model[*constraint].name)
            }
        }
    }
}
