//! Encodes a concrete state as the base facts of time 0, so that the solver can extend a known run.

use std::collections::BTreeMap;

use bauml_lang::model::Literal;

use crate::interpret::scenario::{ObjectId, Snapshot};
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
        let (model, mut facts, mut names) = (self.model, Vec::new(), BTreeMap::new());
        for object in &state.objects {
            let Some(&first) = object.classes.first() else { continue };
            let name = Constant::symbol(self.words.hierarchy(first), &known_name(object.id));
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
            names.insert(object.id, name);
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
        let mut by_predicate: BTreeMap<_, Vec<_>> =
            self.given.values().filter_map(|given| Some((given.predicate?, Vec::new()))).collect();
        for (fluent, tuple) in facts {
            if let Some(predicate) = self.given.get(&fluent).and_then(|given| given.predicate) {
                by_predicate.entry(predicate).or_default().push(tuple);
            }
        }
        Start {
            facts: by_predicate,
            objects: names.into_iter().map(|(id, name)| (name, id)).collect(),
            next_id,
        }
    }
}

/// The name of the constant for an object of a known state.
pub fn known_name(object: ObjectId) -> String {
    format!("known{}", object.0)
}

fn constant(term: &TermKind) -> Option<Constant> {
    match term {
        TermKind::Number(number) => Some(Constant::Number(number.clone())),
        TermKind::Symbol(sort, name, _) => Some(Constant::symbol(*sort, name)),
        _ => None,
    }
}
