//! Encodes a concrete state as the base facts of time 0, so that the solver can extend a known run.

use std::collections::BTreeMap;

use bauml_lang::model::{EventId, Literal, Slot};

use crate::interpret::scenario::{Object, ObjectId, Snapshot};
use crate::solver::datalog::{Constant, PredicateId};
use crate::translate::Translation;
use crate::translate::logic::TermKind;
use crate::translate::state::fluents::Fluent;

pub struct Start {
    /// The facts of each predicate of the first state. Any fact that is not listed is false.
    pub facts: BTreeMap<PredicateId, Vec<Vec<Constant>>>,
    pub(crate) objects: BTreeMap<Constant, ObjectId>,
    pub(crate) next_id: usize,
}

impl Translation<'_> {
    /// The base facts for the state. `next_id` is the first id that no object of the run has had.
    pub fn encode(&mut self, state: &Snapshot, next_id: usize) -> Start {
        let mut tuples = self.tuples(state);
        let given = self.given.iter();
        let facts = given.filter_map(|(fluent, given)| {
            Some((given.predicate?, tuples.remove(fluent).unwrap_or_default()))
        });
        Start { facts: facts.collect(), objects: self.constants(state), next_id }
    }

    /// The base facts for these parts of the state, or with `None` for all that no event changes.
    pub fn setting(
        &mut self,
        state: &Snapshot,
        parts: Option<&[Slot]>,
    ) -> BTreeMap<PredicateId, Vec<Vec<Constant>>> {
        let mut tuples = self.tuples(state);
        let slot = |fluent: &Fluent| match *fluent {
            Fluent::Members(class) | Fluent::Phase(class) => Slot::Class(class),
            Fluent::Attribute(id) => Slot::Attribute(id),
            Fluent::Links(id) | Fluent::End(id, _) => Slot::Association(id),
        };
        let is_fixed =
            |fluent| parts.map_or(!self.changing.contains(fluent), |parts| parts.contains(&slot(fluent)));
        let fixed = self.given.iter().filter(|(fluent, _)| is_fixed(fluent));
        fixed
            .filter_map(|(fluent, given)| Some((given.predicate?, tuples.remove(fluent).unwrap_or_default())))
            .collect()
    }

    /// The base predicates of the classes and associations that every initial state leaves empty, with no facts.
    pub fn empty_at_first(&self) -> BTreeMap<PredicateId, Vec<Vec<Constant>>> {
        let is_extent = |fluent| matches!(fluent, Fluent::Members(_) | Fluent::Phase(_) | Fluent::Links(_));
        let empty = self.given.iter().filter(|&(&fluent, _)| is_extent(fluent) && self.starts_empty(fluent));
        empty.filter_map(|(_, given)| Some((given.predicate?, Vec::new()))).collect()
    }

    /// The base facts that say that these events happen, from time 1 on.
    pub fn schedule(&self, events: &[EventId]) -> BTreeMap<PredicateId, Vec<Vec<Constant>>> {
        let fact = |(time, &event): (usize, _)| {
            Some(vec![time.into(), constant(&self.words.event(Some(event)).0.kind)?])
        };
        let facts = (1..).zip(events).filter_map(fact).collect();
        self.transitions.event.predicate.map(|event| (event, facts)).into_iter().collect()
    }

    /// The constant for each object of a known state.
    pub(crate) fn constants(&self, state: &Snapshot) -> BTreeMap<Constant, ObjectId> {
        let named = |object: &Object| {
            let sort = self.words.hierarchy(*object.classes.first()?);
            Some((Constant::symbol(sort, &known_name(object.id)), object.id))
        };
        state.objects.iter().filter_map(named).collect()
    }

    /// The content of each fluent in the state, in the form of its base facts.
    pub(crate) fn tuples(&mut self, state: &Snapshot) -> BTreeMap<Fluent, Vec<Vec<Constant>>> {
        let names: BTreeMap<_, _> = self.constants(state).into_iter().map(|(name, id)| (id, name)).collect();
        let (model, mut facts) = (self.model, Vec::new());
        for object in &state.objects {
            let Some(name) = names.get(&object.id) else { continue };
            for &class in &object.classes {
                match self.membership(class) {
                    Fluent::Phase(artifact) if artifact == class => {}
                    Fluent::Phase(artifact) => {
                        facts.extend(
                            constant(&self.phase(artifact, Some(class)).0.kind)
                                .map(|state| (Fluent::Phase(artifact), vec![name.clone(), state])),
                        );
                    }
                    members => facts.push((members, vec![name.clone()])),
                }
            }
            for (attribute, value) in object.attributes.iter().filter(|(_, value)| *value != Literal::Null) {
                facts.extend(
                    constant(&self.words.literal(value).0.kind)
                        .map(|value| (Fluent::Attribute(*attribute), vec![name.clone(), value])),
                );
            }
        }
        for link in &state.links {
            let mut ends: Vec<Constant> =
                link.ends.iter().filter_map(|end| names.get(end).cloned()).collect();
            match link
                .object
                .and_then(|object| names.get(&object))
                .filter(|_| model[link.association].class.is_some())
            {
                Some(instance) => {
                    facts.extend(ends.into_iter().enumerate().map(|(role, end)| {
                        (Fluent::End(link.association, role), vec![instance.clone(), end])
                    }))
                }
                None => {
                    if self.functional_end(Fluent::Links(link.association)) == Some(0) {
                        ends.reverse();
                    }
                    facts.push((Fluent::Links(link.association), ends));
                }
            }
        }
        let mut tuples = BTreeMap::<_, Vec<_>>::new();
        facts.into_iter().for_each(|(fluent, tuple)| tuples.entry(fluent).or_default().push(tuple));
        tuples
    }
}

/// The name of the constant for an object of a known state.
pub fn known_name(object: ObjectId) -> String {
    format!("known{}", object.0)
}

pub(in crate::translate) fn constant(term: &TermKind) -> Option<Constant> {
    match term {
        TermKind::Number(number) => Some(Constant::Number(number.clone())),
        TermKind::Symbol(sort, name, _) => Some(Constant::symbol(*sort, name)),
        _ => None,
    }
}
