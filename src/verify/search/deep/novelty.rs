//! Novelty, as in width-based search (Lipovetzky and Geffner): a state is worth keeping if it shows a fact, or a
//! pair of facts, that no earlier state has shown.
//!
//! Facts name no object, so states that differ only in which object plays which part are alike. They are few, so
//! the states that are kept do not multiply with each interleaving of events.

use std::hash::Hash;
use std::sync::Arc;

use ahash::{AHashMap, RandomState};
use bauml_lang::model::{AttributeId, ExprKind, Model, Op, Slot};
use num_traits::{Signed, ToPrimitive};

use crate::interpret::scenario::ObjectId;
use crate::interpret::{Act, Change, State, Step, Value, reads};
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::verify::simulation::{Position, comparisons, conditions_in, magnitude};
use crate::verify::witness::monitor::Thread;

/// Numbers and counts from this on are all "many".
const MANY: i64 = 3;
/// Two numbers that differ by this much or more are just "less" or "greater".
const NEAR: i64 = 2;
/// The links of one object that are looked at.
const MOST_LINKS: usize = 256;
/// The numbers of one object that are compared with each other.
const MOST_COMPARED: usize = 6;
/// The table of what was seen has two to this power bits. A collision only makes a new state look old.
const TABLE_BITS: u32 = 23;

/// How new a state is, most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Novelty {
    /// A class, a transition, a branch or a step of a query that has not been seen.
    Control,
    /// A new rough value, order between two attributes, or count.
    Data,
    /// A new exact number, on the way to one that the model names.
    Number,
    /// A new pair of facts.
    Pair,
    None,
}

/// A hash of what it says, and how new it makes a state that is the first to show it.
pub type Fact = (u64, Novelty);

/// The facts about each recent object.
#[derive(Clone, Default)]
pub struct Description(Vec<(ObjectId, Arc<[Fact]>)>);

pub struct Describer<'m> {
    model: &'m Model,
    hasher: RandomState,
    /// The largest constant that each attribute, or the size of each class or association, is compared with.
    ranges: AHashMap<Slot, i64>,
}

impl<'m> Describer<'m> {
    pub fn new(model: &'m Model) -> Self {
        let mut ranges = AHashMap::<Slot, i64>::new();
        for (_, left, right) in conditions_in(model).flat_map(comparisons) {
            for (side, other) in [(left, right), (right, left)] {
                let ExprKind::Literal(literal) = &other.kind else { continue };
                let Some(range) = magnitude(&literal.into()).and_then(|n| n.ceil().to_integer().to_i64())
                else {
                    continue;
                };
                let is_size = side.operands_of(Op::Size).is_some();
                for slot in reads(model, side)
                    .into_iter()
                    .filter(|slot| is_size != matches!(slot, Slot::Attribute(_)))
                {
                    let known = ranges.entry(slot).or_default();
                    *known = range.saturating_abs().saturating_add(1).max(*known);
                }
            }
        }
        Describer { model, hasher: RandomState::with_seeds(1, 2, 3, 4), ranges }
    }

    /// The description of a position, and the facts that the last one lacked.
    pub fn describe(&self, at: &Position, last: &Description, change: &Change) -> (Description, Vec<Fact>) {
        let (mut all, mut new) = (Vec::with_capacity(at.recent.len()), Vec::new());
        for &object in &at.recent {
            let old = last.0.iter().find(|(other, _)| *other == object).map(|(_, facts)| facts);
            let facts = match old.filter(|_| change.objects.binary_search(&object).is_err()) {
                Some(old) => old.clone(),
                None => {
                    let facts = self.of_object(&at.state, object);
                    new.extend(facts.iter().filter(|fact| old.is_none_or(|old| !old.contains(fact))));
                    facts.into()
                }
            };
            all.push((object, facts));
        }
        for &slot in &change.slots {
            if let Slot::Class(class) = slot {
                let most = self.ranges.get(&slot).map_or(MANY, |&range| range.max(MANY));
                self.add_number(
                    &mut new,
                    0,
                    slot,
                    at.state.members(class).take(most as usize).count() as i64,
                );
            }
        }
        (Description(all), new)
    }

    /// The facts about the way that an event went, and about how far the queries have got.
    pub fn of_step(&self, step: &Step, threads: &[Thread]) -> Vec<Fact> {
        let act = |act: &Act| match act {
            Act::Task(task) => self.fact(("task", step.event, task.node), Novelty::Control),
            Act::Branch(edge) => self.fact(("branch", step.event, edge), Novelty::Control),
        };
        let transitions =
            step.transitions.iter().map(|(_, id)| self.fact(("transition", id), Novelty::Control));
        let mut stages: Vec<_> = threads
            .iter()
            .map(|thread| self.fact(("stage", thread.query, thread.stage), Novelty::Control))
            .collect();
        stages.sort_unstable();
        stages.dedup();
        step.acts.iter().map(act).chain(transitions).chain(stages).collect()
    }

    /// Facts are new again in each partition.
    pub fn partition(&self, record: u64, shortfall: Option<AttributeId>) -> u64 {
        shortfall.map_or(record, |attribute| self.hasher.hash_one((record, attribute)))
    }

    fn of_object(&self, state: &State, object: ObjectId) -> Vec<Fact> {
        let kind = state.classes_of(object).fold(0, |kind: u64, class| self.hasher.hash_one((kind, class)));
        let (mut facts, mut numbers) = (vec![self.fact(kind, Novelty::Control)], Vec::new());
        for (attribute, value) in state.attributes_of(object) {
            match value {
                Value::Boolean(_) | Value::Enum(..) => {
                    facts.push(self.fact((kind, attribute, value), Novelty::Data))
                }
                _ if self.model[attribute].key => {}
                Value::Number(number) => {
                    let number = number.to_f64().unwrap_or_default();
                    self.add_number(&mut facts, kind, Slot::Attribute(attribute), number.ceil() as i64);
                    numbers.push((attribute, number));
                }
                Value::Date(day) => numbers.push((attribute, day.to_f64().unwrap_or_default())),
                _ => facts.push(self.fact((kind, attribute), Novelty::Data)),
            }
        }
        numbers.truncate(MOST_COMPARED);
        for (at, (first, left)) in numbers.iter().enumerate() {
            let gap = |right: f64| ((left - right).ceil() as i64).clamp(-NEAR, NEAR);
            let order = |&(second, right): &(_, f64)| self.fact((first, second, gap(right)), Novelty::Data);
            facts.extend(numbers[..at].iter().map(order));
        }
        let links: Vec<_> = state.links_at(object).take(MOST_LINKS).map(|link| link.association).collect();
        for same in links.chunk_by(|a, b| a == b) {
            self.add_number(&mut facts, kind, Slot::Association(same[0]), same.len() as i64);
        }
        ambient::count(price::VALUE * (facts.len() + links.len()) as u64);
        facts
    }

    fn add_number(&self, facts: &mut Vec<Fact>, kind: u64, slot: Slot, number: i64) {
        facts.push(self.fact((kind, slot, number.clamp(-1, MANY)), Novelty::Data));
        if !(-1..=MANY).contains(&number)
            && self.ranges.get(&slot).is_some_and(|&range| number.saturating_abs() <= range)
        {
            facts.push(self.fact((slot, number), Novelty::Number));
        }
    }

    fn fact(&self, content: impl Hash, novelty: Novelty) -> Fact {
        (self.hasher.hash_one(content), novelty)
    }
}

/// An attribute of an object that was there before, which the change has taken below zero.
pub fn made_negative(before: &State, after: &State, change: &Change) -> Option<AttributeId> {
    let is_negative = |value: &Value| matches!(value, Value::Number(number) if number.is_negative());
    change.objects.iter().find_map(|&object| {
        let was_not = |id| before.attributes_of(object).any(|(old, value)| old == id && !is_negative(value));
        after.attributes_of(object).find(|&(id, value)| is_negative(value) && was_not(id)).map(|(id, _)| id)
    })
}

/// The facts and pairs that have been seen, as a Bloom filter with one hash.
pub struct Seen(Vec<u64>);

impl Default for Seen {
    fn default() -> Self {
        Seen(vec![0; 1 << (TABLE_BITS - u64::BITS.ilog2())])
    }
}

impl Seen {
    /// Takes note of a state, and says how new it was among those of its `partition`. A pair of old facts was in
    /// the state before, so only pairs with a `new` one are looked at.
    pub fn rate(&mut self, partition: u64, new: &[Fact], all: &Description) -> Novelty {
        let mut novelty = Novelty::None;
        let others: Vec<u64> = all.facts().chain(new).map(|fact| fact.0).collect();
        for &(fact, rank) in new {
            if self.insert(fact ^ partition) {
                novelty = novelty.min(rank);
            }
            for &other in &others {
                if self.insert(fact.wrapping_add(other) ^ partition) {
                    novelty = novelty.min(Novelty::Pair);
                }
            }
        }
        ambient::count(price::FACT_PAIR * (new.len() * others.len()) as u64);
        novelty
    }

    fn insert(&mut self, hash: u64) -> bool {
        // Fibonacci hashing: the top bits of the product depend on all bits of the hash.
        let at = hash.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - TABLE_BITS);
        let (word, bit) =
            (&mut self.0[(at / u64::from(u64::BITS)) as usize], 1 << (at % u64::from(u64::BITS)));
        std::mem::replace(word, *word | bit) & bit == 0
    }
}

impl Description {
    pub fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.0.iter().flat_map(|(_, facts)| facts.iter())
    }
}
