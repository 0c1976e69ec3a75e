//! Random initial states, with several objects of each class and many links.
//!
//! The solver's own are as small as can be, and whatever holds of one or two objects by accident would pass for a
//! law. So a population is drawn first, the solver completes it to an initial state, and then its links and values are
//! changed one at a time, as far as it stays one.

use bauml_lang::model::{AssociationId, ClassId, ClassKind, Literal, Model, Slot, Type};

use crate::interpret::scenario::{Link, Object, ObjectId, Snapshot};
use crate::interpret::{State, Value, check_initial};
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::runtime::random::Rng;

/// The most objects that are drawn of a class.
const MOST_OBJECTS: usize = 4;
/// Numbers are drawn below this, so that some are equal and most are not.
const NUMBERS: u8 = 8;
/// The most changes that are tried on one state, and the most that fail in a row for one attribute or association.
const MOST_CHANGES: usize = 200;
const MOST_FAILURES: usize = 3;

/// At least `least` objects for each of these classes, some for the association classes among them, and the parts of a
/// state that they settle.
pub fn population(
    model: &Model,
    classes: &[ClassId],
    least: usize,
    random: &mut Rng,
) -> (Snapshot, Vec<Slot>) {
    let (mut state, mut settled) = (Snapshot::default(), Vec::new());
    let add = |state: &mut Snapshot, class: ClassId| {
        let id = ObjectId(state.objects.len());
        state.objects.push(Object { id, classes: vec![class], attributes: Vec::new() });
        id
    };
    let size = random.usize(2..=MOST_OBJECTS);
    for class in classes.iter().copied() {
        (0..random.usize(size - 1..=size).max(least)).for_each(|_| _ = add(&mut state, class));
        settled.push(Slot::Class(class));
    }
    for association in model.association_ids() {
        let (roles, Some(class)) = (&model[association].roles, model[association].class) else { continue };
        let is_free =
            roles.iter().all(|role| role.upper.is_none() && settled.contains(&Slot::Class(role.class)));
        // What binds the links of three classes is rarely met by chance, so those are left to the solver.
        if !is_free
            || roles.len() != 2
            || model[class].starts_empty
            || !model[class].parents.is_empty()
            || random.u8(..4) == 0
        {
            continue;
        }
        let ends = |at: usize| {
            Vec::from_iter(state.objects.iter().filter(|it| it.classes == [roles[at].class]).map(|it| it.id))
        };
        let (lefts, rights) = (ends(0), ends(1));
        let (pairs, is_complete) = (
            lefts.iter().flat_map(|&left| rights.iter().map(move |&right| vec![left, right])),
            random.bool(),
        );
        for ends in pairs.filter(|_| is_complete || random.u8(..5) > 0) {
            let object = Some(add(&mut state, class));
            state.links.push(Link { association, ends, object });
        }
        settled.extend([Slot::Class(class), Slot::Association(association)]);
    }
    (state, settled)
}

/// The classes with no parent whose instances are not made by events alone.
pub fn given_roots(model: &Model) -> impl Iterator<Item = ClassId> {
    let is_given = |&id: &ClassId| {
        model[id].kind == ClassKind::Plain && model[id].parents.is_empty() && !model[id].starts_empty
    };
    model.class_ids().filter(is_given)
}

/// The initial state with other values and links.
pub fn shuffled(model: &Model, mut state: State, random: &mut Rng) -> State {
    let mut slots: Vec<_> = model
        .association_ids()
        .filter(|&id| !model[id].starts_empty && model[id].class.is_none())
        .map(Slot::Association)
        .collect();
    slots.extend(model.attribute_ids().map(Slot::Attribute));
    random.shuffle(&mut slots);
    let (size, mut tries) = (state.objects().len() as u64, MOST_CHANGES);
    for slot in slots {
        let owner = match slot {
            Slot::Attribute(id) => model[id].owner,
            Slot::Association(id) => model[id].roles[source(model, id)].class,
            _ => continue,
        };
        // A change that an `initially` forbids fails for every object, so it is soon given up.
        let mut failures = 0;
        for object in Vec::from_iter(state.members(owner)).into_iter().flat_map(|object| [object; 2]) {
            let changed = match slot {
                _ if failures == MOST_FAILURES || tries == 0 => break,
                Slot::Attribute(id) => value(model, &model[id].ty, random).map(|value| {
                    let mut changed = state.clone();
                    changed.set(object, id, value);
                    changed
                }),
                Slot::Association(id) => relinked(model, &state, id, object, random),
                _ => None,
            };
            let Some(changed) = changed.filter(|changed| *changed != state) else { continue };
            ambient::count(price::SAMPLED_OBJECT * size);
            tries -= 1;
            match check_initial(model, &changed) {
                Ok(()) => (state, failures) = (changed, 0),
                Err(_) => failures += 1,
            }
        }
    }
    state
}

/// The end whose objects have one link each, if there is such an end.
fn source(model: &Model, association: AssociationId) -> usize {
    usize::from(model[association].roles[0].upper == Some(1))
}

/// The state with one more link of the object, in place of those that an upper bound of 1 then forbids, or with one
/// less. A symmetric relation needs both directions at once, so a link within one class may come with its reverse.
fn relinked(
    model: &Model,
    state: &State,
    association: AssociationId,
    object: ObjectId,
    random: &mut Rng,
) -> Option<State> {
    let (roles, far, mut changed) =
        (&model[association].roles, 1 - source(model, association), state.clone());
    let mut link = Link { association, ends: vec![object; 2], object: None };
    link.ends[far] = random.choice(Vec::from_iter(state.members(roles[far].class)))?;
    let is_displaced = |old: &&Link| {
        (0..2).any(|end| roles[end].upper == Some(1) && old.ends[1 - end] == link.ends[1 - end])
    };
    state.links_of(association).filter(is_displaced).for_each(|old| changed.unlink(old));
    let reverse = Link { ends: vec![link.ends[1], link.ends[0]], ..link.clone() };
    let is_removed = state.has_link(&link) && random.u8(..3) == 0;
    for link in
        [link].into_iter().chain((roles[0].class == roles[1].class && random.bool()).then_some(reverse))
    {
        if is_removed { changed.unlink(&link) } else { changed.link(link) }
    }
    Some(changed)
}

fn value(model: &Model, ty: &Type, random: &mut Rng) -> Option<Value> {
    Some(match *ty {
        Type::Boolean => random.bool().into(),
        Type::Enum(id) => Value::Enum(id, random.choice(0..model[id].literals.len())?),
        Type::Integer | Type::Real => Value::integer(i32::from(random.u8(..=NUMBERS)) - 1),
        Type::Date => (&Literal::Date(random.u8(..NUMBERS).into())).into(),
        Type::String => random.choice(["a", "b", "c"])?.into(),
        _ => return None,
    })
}
