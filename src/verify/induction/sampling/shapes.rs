//! Sampling that is guided by novelty, as in a coverage-guided fuzzer.
//!
//! Chance seldom gets to an order with one line delivered and another packed, and so lets many false conjectures stand.
//! The *shape* of an instance is its state and flags, with those of its neighbours. Short runs go on from each state
//! in which some shape first showed.

use std::collections::BTreeMap;

use ahash::{AHashSet, RandomState};
use bauml_lang::model::{ClassKind, Model};

use super::Sampler;
use crate::interpret::scenario::ObjectId;
use crate::interpret::{State, Value};
use crate::runtime::cost::price;
use crate::runtime::{Budget, Stop, ambient};
use crate::verify::simulation::Position;

/// The events in a run from a novel state.
const LENGTH: usize = 4;
/// One run in this many starts afresh, since a new shape may need other starting data.
const FRESH_EVERY: usize = 12;
/// A state with this many more objects gets one run less, since it is dearer and shows no more.
const OBJECTS_PER_RUN: usize = 2;

#[derive(Default)]
pub struct Corpus {
    shapes: AHashSet<u64>,
    /// The states in which a shape first showed.
    pub states: Vec<State>,
    /// For each of those, its place in the queue: the runs that were made from it, with a surcharge for its size.
    turns: Vec<usize>,
    /// How many of the sampler's states were looked at.
    read: usize,
    runs: usize,
}

impl Corpus {
    /// Says whether one of the states that it has not seen is novel.
    fn take_in(&mut self, model: &Model, states: &[State]) -> bool {
        let known = self.states.len();
        for state in &states[std::mem::replace(&mut self.read, states.len())..] {
            let artifacts = model.class_ids().filter(|&class| model[class].kind == ClassKind::Artifact);
            let shapes = artifacts.flat_map(|class| state.members(class)).map(|object| shape(state, object));
            if shapes.fold(false, |is_novel, shape| is_novel | self.shapes.insert(shape)) {
                self.states.push(state.clone());
                self.turns.push(state.objects().len() / OBJECTS_PER_RUN);
            }
        }
        self.states.len() > known
    }
}

impl Sampler<'_> {
    /// Makes runs for at most about this many steps. It ends sooner if a quarter of them show nothing new.
    pub fn explore(&mut self, corpus: &mut Corpus, steps: u64, budget: &mut Budget) -> Result<(), Stop> {
        let start = budget.cost().total();
        let mut last_novelty = start;
        loop {
            let now = budget.cost().total();
            if corpus.take_in(self.model, &self.states) {
                last_novelty = now;
            }
            if now - start >= steps || now - last_novelty >= steps / 4 {
                return Ok(());
            }
            corpus.runs += 1;
            let next = (0..corpus.turns.len()).rev().min_by_key(|&at| corpus.turns[at]);
            match next.filter(|_| !corpus.runs.is_multiple_of(FRESH_EVERY)) {
                Some(at) => {
                    ambient::charge(price::EXPLORED_STATE)?;
                    corpus.turns[at] += 1;
                    let run = self.walk(Position::at(corpus.states[at].clone()), LENGTH)?;
                    self.add_states(run.iter().map(|step| &step.state));
                }
                None => self.roam(budget)?,
            }
        }
    }
}

/// A hash of the object's kind, and of the kinds of its neighbours by association. More than two of a kind count as two.
fn shape(state: &State, object: ObjectId) -> u64 {
    let kind = |object| {
        let flags = state
            .attributes_of(object)
            .filter(|(_, value)| matches!(value, Value::Boolean(_) | Value::Enum(..)));
        (Vec::from_iter(state.classes_of(object)), Vec::from_iter(flags))
    };
    let mut neighbours = BTreeMap::<_, usize>::new();
    for link in state.links_at(object) {
        let others = link.ends.iter().chain(&link.object).filter(|&&other| other != object);
        let count = neighbours
            .entry((link.association, Vec::from_iter(others.map(|&other| kind(other)))))
            .or_default();
        *count = 2.min(*count + 1);
    }
    RandomState::with_seeds(1, 2, 3, 4).hash_one((kind(object), neighbours))
}
