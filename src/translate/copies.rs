//! Fills in a sketch: an object that stands for many is copied, with its links and with keys of its own.

use bauml_lang::model::{Literal, Model};
use num_bigint::BigInt;

use crate::scenario::{Link, ObjectId, Snapshot};

/// Adds copies of the object under these ids.
pub fn add_copies(
    model: &Model,
    state: &mut Snapshot,
    original: ObjectId,
    ids: impl Iterator<Item = ObjectId>,
) {
    let Some(object) = state.objects.iter().find(|object| object.id == original).cloned() else { return };
    let links: Vec<Link> = state
        .links
        .iter()
        .filter(|link| link.ends.contains(&original) && link.object.is_none())
        .cloned()
        .collect();
    let values = state
        .objects
        .iter()
        .flat_map(|other| &other.attributes)
        .filter(|(attribute, _)| model[*attribute].key);
    let highest = values
        .filter_map(
            |(_, value)| if let Literal::Integer(number) = value { Some(number.clone()) } else { None },
        )
        .max();
    for (number, id) in (1usize..).zip(ids) {
        let mut copy = crate::scenario::Object { id, ..object.clone() };
        for (_, value) in copy.attributes.iter_mut().filter(|(attribute, _)| model[*attribute].key) {
            match value {
                Literal::Integer(own) => *own = highest.clone().unwrap_or_default() + number,
                Literal::Date(own) => *own += number,
                Literal::Real(own) => *own += BigInt::from(number),
                Literal::String(own) => *own = format!("{own}-{number}"),
                _ => {}
            }
        }
        state.objects.push(copy);
        let moved = |link: &Link| Link {
            ends: link.ends.iter().map(|&end| if end == original { id } else { end }).collect(),
            ..link.clone()
        };
        state.links.extend(links.iter().map(moved));
    }
}
