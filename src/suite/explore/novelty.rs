//! Tells whether a call did something that no earlier one has, by a few coarse features of what it did.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::mem::discriminant;

use ahash::{AHashMap, AHashSet, RandomState};
use num_rational::BigRational;
use num_traits::ToPrimitive;

use crate::interpret::scenario::ObjectId;
use crate::interpret::{Next, State, Value};
use crate::suite::play::readings::readings;
use crate::suite::play::{Stage, Trial};

#[derive(Default)]
pub struct Novelty {
    /// How often each kind of call was seen.
    kinds: AHashMap<u64, usize>,
    features: AHashSet<u64>,
}

pub struct News {
    pub is_new: bool,
    /// How many calls so far, with this one, took the same way with the same conditions true.
    pub repeats: usize,
}

impl Novelty {
    pub fn of(&mut self, stage: &Stage, trial: &Trial) -> News {
        let readings = readings(stage.model, trial.visits(stage));
        let truths: BTreeSet<_> = readings.iter().map(|reading| (reading.site, reading.holds)).collect();
        let named = trial.call.arguments.iter().filter_map(Value::as_object);
        let classes: Vec<_> = named.flat_map(|object| trial.before.classes_of(object)).collect();
        let branches = trial
            .call
            .moves
            .iter()
            .filter_map(|next| if let Next::Branch(edge) = next { Some(*edge) } else { None });
        let kind = hash((
            trial.call.event,
            trial.cause().map(discriminant),
            classes,
            branches.collect::<BTreeSet<_>>(),
            truths,
        ));
        let repeats = self.kinds.entry(kind).or_default();
        *repeats += 1;

        let sides = readings
            .iter()
            .filter_map(|reading| Some(hash((kind, reading.site, side(reading.distance.as_ref()?)))));
        let changed = if trial.step().is_some() { trial.changed() } else { BTreeSet::new() };
        let portraits = changed.into_iter().map(|object| portrait(trial.after(), object));
        let known = self.features.len();
        self.features.extend(sides.chain(portraits));
        News { is_new: *repeats == 1 || self.features.len() > known, repeats: *repeats }
    }
}

/// -1, 0 or 1 for a distance that is no more than that, and -2 or 2 beyond.
fn side(distance: &BigRational) -> i8 {
    let distance = distance.to_f64().unwrap_or_default().clamp(-2.0, 2.0);
    (distance.abs().ceil() * distance.signum()) as i8
}

/// An object without its exact numbers: its classes, its flags, which numbers are 0, and whether
/// it has none, one or several neighbours in each class.
fn portrait(state: &State, object: ObjectId) -> u64 {
    let classes: Vec<_> = state.classes_of(object).collect();

    let coarse = |value: &Value| match value {
        Value::Boolean(_) | Value::Enum(..) => hash(value),
        _ => u64::from(*value == Value::integer(0)),
    };
    let attributes: Vec<_> = state.attributes_of(object).map(|(id, value)| (id, coarse(value))).collect();
    let mut neighbours = BTreeMap::<_, u8>::new();
    for link in state.links().filter(|link| link.ends.contains(&object)) {
        let others = link.ends.iter().filter(|&&end| end != object).flat_map(|&end| state.classes_of(end));
        let count = neighbours.entry((link.association, others.last())).or_default();
        *count = (*count + 1).min(2);
    }
    hash((classes, attributes, neighbours))
}

fn hash(value: impl Hash) -> u64 {
    RandomState::with_seeds(1, 2, 3, 4).hash_one(value)
}
