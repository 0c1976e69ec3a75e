//! Shrinking, as in property-based testing: makes a witness easy to read, with no spare objects or links, and small
//! numbers.
//!
//! It is greedy. Each change is kept only if the interpreter still accepts the run, and the number of replays is
//! limited.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{Goal, Literal};
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

use super::{Replayer, Witness};
use crate::interpret::scenario::{Datum, Move, Object, ObjectId, Scenario};
use crate::interpret::{Run, State, diagram_violations};
use crate::runtime::ambient;
use crate::runtime::tuning::{Technique, Threshold};

/// An object is tried as each of this many others of its kind, so that the replays do not grow with their square.
const MERGE_PARTNERS: usize = 3;
/// A whole number from zero up to this is easy enough to read, and is left alone.
const SMALL_NUMBER: u8 = 3;

struct Shrinker<'a> {
    replayer: &'a Replayer<'a>,
    goal: Goal,
    scenario: Scenario,
    run: Run,
    /// The replays that are left.
    tries: usize,
}

impl Replayer<'_> {
    pub fn shrink(&self, Witness { scenario, run }: Witness, goal: Goal) -> Witness {
        if !Technique::Shrinking.is_on() {
            return Witness { scenario, run };
        }
        // An estimate of what one replay costs: each event checks every object, those that earlier events created
        // too.
        let size = (1 + scenario.initial.objects.len()) * (1 + scenario.events.len())
            + scenario.events.len().pow(2) / 4;
        let size = size + self.elements() / 4;
        let mut shrinker =
            Shrinker { replayer: self, goal, scenario, run, tries: Threshold::ShrinkWork.get() / size };
        if self.model.start.is_none() {
            shrinker.drop_objects();
            shrinker.drop_links();
        }
        shrinker.shrink_numbers();
        Witness { scenario: shrinker.scenario, run: shrinker.run }
    }
}

impl Shrinker<'_> {
    fn try_to(&mut self, change: impl FnOnce(&mut Scenario)) -> bool {
        let Some(left) = self.tries.checked_sub(1).filter(|_| ambient::check().is_ok()) else {
            return false;
        };
        self.tries = left;
        let mut changed = self.scenario.clone();
        change(&mut changed);
        // Most changes break a multiplicity, which is far quicker to see than what the constraints say.
        let model = self.replayer.enforced;
        if changed.events.is_empty() && !diagram_violations(model, &State::from(&changed.initial)).is_empty()
        {
            return false;
        }
        self.replayer
            .replay(&changed, self.goal)
            .map(|run| (self.scenario, self.run) = (changed, run))
            .is_ok()
    }

    /// Leaves an object out, or lets another of its kind play its part.
    fn drop_objects(&mut self) {
        let mut mentioned = BTreeSet::new();
        visit(&mut self.scenario, &mut |object| _ = mentioned.insert(*object), &mut |_| {});
        loop {
            let objects = self.scenario.initial.objects.clone();
            for object in objects.iter().rev() {
                if !mentioned.contains(&object.id) && self.try_to(|scenario| remove(scenario, object.id)) {
                    continue;
                }
                let is_alike = |other: &&Object| other.id != object.id && other.classes == object.classes;
                let others: Vec<_> = self
                    .scenario
                    .initial
                    .objects
                    .iter()
                    .filter(is_alike)
                    .take(MERGE_PARTNERS)
                    .cloned()
                    .collect();
                for other in others {
                    if self.try_to(|scenario| merge(scenario, object.id, other.id)) {
                        mentioned.extend(mentioned.contains(&object.id).then_some(other.id));
                        break;
                    }
                }
            }
            if self.scenario.initial.objects.len() == objects.len() {
                break;
            }
        }
    }

    fn drop_links(&mut self) {
        for at in (0..self.scenario.initial.links.len()).rev() {
            if self.scenario.initial.links[at].object.is_none() {
                self.try_to(|scenario| _ = scenario.initial.links.remove(at));
            }
        }
    }

    /// Prefers whole numbers that are positive and small.
    fn shrink_numbers(&mut self) {
        let mut counts = BTreeMap::<Literal, usize>::new();
        visit(&mut self.scenario, &mut |_| {}, &mut |literal| {
            *counts.entry(literal.clone()).or_default() += 1
        });
        for (old, count) in counts {
            let (value, wrap): (BigRational, fn(BigInt) -> Literal) = match &old {
                Literal::Integer(value) => (value.clone().into(), Literal::Integer),
                Literal::Real(value) => (value.clone(), |whole| Literal::Real(whole.into())),
                _ => continue,
            };
            if value.is_integer()
                && !value.is_negative()
                && value <= BigRational::from_integer(SMALL_NUMBER.into())
            {
                continue;
            }
            let mut simpler = vec![
                BigInt::one(),
                2.into(),
                SMALL_NUMBER.into(),
                BigInt::zero(),
                value.abs().ceil().to_integer(),
                value.floor().to_integer(),
            ];
            simpler.retain(|whole| wrap(whole.clone()) != old);
            // Equal values may have to stay equal, so they change together first.
            for limit in [count, 1].into_iter().take(count.min(2)) {
                let replace = |new: &BigInt, scenario: &mut Scenario| {
                    let mut left = limit;
                    visit(scenario, &mut |_| {}, &mut |literal| {
                        if *literal == old && left > 0 {
                            (*literal, left) = (wrap(new.clone()), left - 1);
                        }
                    });
                };
                if simpler.iter().any(|new| self.try_to(|scenario| replace(new, scenario))) {
                    break;
                }
            }
        }
    }
}

fn remove(scenario: &mut Scenario, object: ObjectId) {
    let initial = &mut scenario.initial;
    let gone =
        initial.links.extract_if(.., |link| link.object == Some(object) || link.ends.contains(&object));
    let gone: Vec<_> = gone.filter_map(|link| link.object).chain([object]).collect();
    initial.objects.retain(|other| !gone.contains(&other.id));
}

/// Replaces the object by another. Its links move there, except where the other has a link at that end already.
fn merge(scenario: &mut Scenario, object: ObjectId, into: ObjectId) {
    let links = scenario.initial.links.clone();
    let is_duplicate = |link: &crate::interpret::scenario::Link| {
        let at = link.ends.iter().position(|&end| end == object);
        at.is_some_and(|at| {
            links.iter().any(|other| other.association == link.association && other.ends[at] == into)
        })
    };
    scenario
        .initial
        .links
        .retain(|link| link.object != Some(object) && (link.object.is_some() || !is_duplicate(link)));
    scenario.initial.objects.retain(|other| other.id != object);
    let mut rename = |id: &mut ObjectId| *id = if *id == object { into } else { *id };
    scenario.initial.links.iter_mut().flat_map(|link| &mut link.ends).for_each(&mut rename);
    visit(scenario, &mut rename, &mut |_| {});
}

/// Visits the objects that the events and the bindings name, and all plain values.
fn visit(
    scenario: &mut Scenario,
    object: &mut impl FnMut(&mut ObjectId),
    literal: &mut impl FnMut(&mut Literal),
) {
    let mut data: Vec<&mut Datum> = scenario.bindings.iter_mut().map(|(_, datum)| datum).collect();
    scenario
        .initial
        .objects
        .iter_mut()
        .flat_map(|object| &mut object.attributes)
        .for_each(|(_, value)| literal(value));
    for event in &mut scenario.events {
        data.extend(
            event.arguments.iter_mut().chain(event.arrives.iter_mut().flat_map(|(_, arguments)| arguments)),
        );
        for step in &mut event.moves {
            if let Move::Task(execution) = step {
                data.extend(
                    execution.arguments.iter_mut().map(|(_, datum)| datum).chain(&mut execution.result),
                );
                execution.attributes.iter_mut().for_each(|(_, _, value)| literal(value));
            }
        }
    }
    for datum in data {
        match datum {
            Datum::Object(id) => object(id),
            Datum::Plain(value) => literal(value),
        }
    }
}
