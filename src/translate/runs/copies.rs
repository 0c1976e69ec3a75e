//! Expands a witness in which one object stands for many, as the search allows where a count lacks many
//! members.
//!
//! The object is copied with its links, and each copy gets fresh keys. A neighbour that it needs and cannot
//! share is copied with it. Replay then decides whether the result is a run.

use std::collections::BTreeMap;

use bauml_lang::model::{Literal, Model};
use num_bigint::BigInt;

use crate::interpret::scenario::{Datum, Link, Object, ObjectId, Scenario};

/// Adds `count` copies of the object to the initial state, under ids from `next_id` on.
pub fn add_copies(
    model: &Model,
    scenario: &mut Scenario,
    original: ObjectId,
    count: usize,
    next_id: &mut usize,
) {
    let family = family(model, scenario, original);
    let state = &mut scenario.initial;
    let objects: Vec<Object> =
        state.objects.iter().filter(|object| family.contains(&object.id)).cloned().collect();
    let is_copied = |link: &&Link| {
        link.ends.iter().any(|end| family.contains(end))
            && (0..link.ends.len())
                .all(|at| family.contains(&link.ends[at]) || !is_exclusive(model, link, at))
            && link.object.is_none_or(|object| family.contains(&object))
    };
    let links: Vec<Link> = state.links.iter().filter(is_copied).cloned().collect();
    let values = state.objects.iter().flat_map(|object| &object.attributes).filter(|(id, _)| model[*id].key);
    let numbers =
        values.filter_map(|(_, value)| if let Literal::Integer(key) = value { Some(key) } else { None });
    let (highest, first_id) = (numbers.max().cloned().unwrap_or_default(), *next_id);
    for _ in 0..count {
        let mut ids = BTreeMap::new();
        for object in &objects {
            let mut copy = Object { id: ObjectId(*next_id), ..object.clone() };
            *next_id += 1;
            let number = *next_id - first_id;
            for (_, value) in copy.attributes.iter_mut().filter(|(attribute, _)| model[*attribute].key) {
                match value {
                    Literal::Integer(key) => *key = &highest + number,
                    Literal::Date(key) => *key += number,
                    Literal::Real(key) => *key += BigInt::from(number),
                    Literal::String(key) => *key = format!("{key}-{number}"),
                    _ => {}
                }
            }
            ids.insert(object.id, copy.id);
            state.objects.push(copy);
        }
        let moved = |id: &ObjectId| *ids.get(id).unwrap_or(id);
        state.links.extend(links.iter().map(|link| Link {
            association: link.association,
            ends: link.ends.iter().map(moved).collect(),
            object: link.object.as_ref().map(moved),
        }));
    }
}

/// Whether the multiplicities allow the object at this end no second link of the association.
fn is_exclusive(model: &Model, link: &Link, end: usize) -> bool {
    matches!(&model[link.association].roles[..], roles @ [_, _] if roles[1 - end].upper == Some(1))
}

/// The object, and those that must be copied with it.
fn family(model: &Model, scenario: &Scenario, original: ObjectId) -> Vec<ObjectId> {
    let (state, mut family) = (&scenario.initial, vec![original]);
    // A pair of objects has at most one link, so a copy of an instance of an association class needs a copy
    // of one end. Prefer an end that the run does not name: the named one is likely the one whose links are
    // counted.
    let arguments = scenario.events.iter().flat_map(|event| &event.arguments);
    let named: Vec<&Datum> = arguments.chain(scenario.bindings.iter().map(|(_, datum)| datum)).collect();
    let ends = state.links.iter().filter(|link| link.object == Some(original)).flat_map(|link| &link.ends);
    family.extend(ends.min_by_key(|&&end| named.contains(&&Datum::Object(end))));
    let mut done = 0;
    while let Some(&member) = family.get(done) {
        done += 1;
        for link in state.links.iter().filter(|link| link.ends.contains(&member)) {
            let roles = &model[link.association].roles;
            let exclusive =
                (0..link.ends.len()).filter(|&at| link.ends[at] != member && is_exclusive(model, link, at));
            if exclusive.clone().all(|at| roles[at].lower > 0) {
                for other in exclusive.map(|at| link.ends[at]).chain(link.object) {
                    family.extend((!family.contains(&other)).then_some(other));
                }
            }
        }
    }
    family
}
