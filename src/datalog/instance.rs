//! Instances: the base facts of a schema.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Clock, Number, PredicateId, Schema, Sort, SortId};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Constant {
    Number(Number),
    Symbol { sort: SortId, name: Arc<str>, stamps: Vec<i64> },
}

impl Constant {
    pub fn symbol(sort: SortId, name: &str) -> Constant {
        Constant::Symbol { sort, name: name.into(), stamps: Vec::new() }
    }

    /// The value to take where any will do.
    pub fn filler(schema: &Schema, sort: Sort) -> Constant {
        match (sort, schema.values(sort).and_then(<[_]>::first)) {
            (Sort::Symbolic(id), Some(first)) => Constant::symbol(id, first),
            (Sort::Symbolic(id), None) => Constant::symbol(id, &format!("any_{}", schema.sort_name(sort))),
            _ => Constant::Number(Number::ZERO),
        }
    }

    pub fn number(&self) -> Option<&Number> {
        match self {
            Constant::Number(number) => Some(number),
            Constant::Symbol { .. } => None,
        }
    }
}

impl From<usize> for Constant {
    fn from(value: usize) -> Constant {
        Constant::Number(i64::try_from(value).unwrap_or(i64::MAX).into())
    }
}

/// The last value of each clock. Both start at 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clocks {
    pub time: usize,
    pub round: usize,
}

impl Clocks {
    pub fn last(self, clock: Clock) -> usize {
        match clock {
            Clock::Time => self.time,
            Clock::Round => self.round,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Instance {
    pub clocks: Clocks,
    pub facts: BTreeMap<PredicateId, BTreeSet<Vec<Constant>>>,
    /// The values of the sorts that are not finite: all that occur in the facts, or that the rules can name.
    pub symbols: BTreeSet<Constant>,
}

impl Instance {
    pub fn tuples(&self, predicate: PredicateId) -> impl Iterator<Item = &Vec<Constant>> {
        self.facts.get(&predicate).into_iter().flatten()
    }

    pub fn insert(&mut self, predicate: PredicateId, tuple: Vec<Constant>) {
        self.symbols.extend(tuple.iter().filter(|constant| constant.number().is_none()).cloned());
        self.facts.entry(predicate).or_default().insert(tuple);
    }

    /// All the values of a sort that is not numeric.
    pub fn domain(&self, schema: &Schema, sort: Sort) -> Vec<Constant> {
        match (sort, schema.values(sort)) {
            (Sort::Clock(clock), _) => (0..=self.clocks.last(clock)).map(Constant::from).collect(),
            (Sort::Symbolic(sort), Some(names)) => names.iter().map(|name| Constant::symbol(sort, name)).collect(),
            _ => (self.symbols.iter())
                .filter(|symbol| matches!(symbol, Constant::Symbol { sort: of, .. } if Sort::Symbolic(*of) == sort))
                .cloned()
                .collect(),
        }
    }

    /// Gives each total function its [`Constant::filler`] wherever it has no value yet.
    pub fn complete(&mut self, schema: &Schema) {
        for id in schema.predicate_ids().filter(|&id| schema[id].total) {
            let Some(position) = schema[id].value else { continue };
            let mut missing = BTreeSet::from([Vec::new()]);
            for (_, &sort) in schema[id].sorts.iter().enumerate().filter(|(at, _)| *at != position) {
                let domain = self.domain(schema, sort);
                let longer = |keys: Vec<Constant>| {
                    domain.iter().map(move |key| [&keys[..], std::slice::from_ref(key)].concat())
                };
                missing = missing.into_iter().flat_map(longer).collect();
            }
            for tuple in self.tuples(id) {
                missing.remove(&[&tuple[..position], &tuple[position + 1..]].concat());
            }
            for mut tuple in missing {
                tuple.insert(position, Constant::filler(schema, schema[id].sorts[position]));
                self.insert(id, tuple);
            }
        }
    }
}
