//! Instances: the base facts of a schema.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Clock, Literal, Number, PredicateId, Schema, Sort, SortId, Term};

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
    /// In a sketch: how many more values there are like each of these.
    pub copies: Vec<(Constant, usize)>,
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

    /// Adds the symbols that the rules name, for every time and round.
    fn name_symbols(&mut self, schema: &Schema) {
        for rule in &schema.rules {
            let atoms =
                rule.head.iter().chain(rule.body.iter().flat_map(Literal::atoms).map(|(atom, _)| atom));
            let compared = rule.body.iter().flat_map(|literal| {
                if let Literal::Compare(left, _, right) = literal { vec![left, right] } else { Vec::new() }
            });
            for term in atoms.flat_map(|atom| &atom.arguments).chain(compared) {
                let Term::Symbol { sort, name, stamps } = term else { continue };
                let mut all = vec![Vec::new()];
                for stamp in stamps {
                    let mut last = 0;
                    stamp.each_variable(&mut |variable| {
                        if let Sort::Clock(clock) = rule.variables[variable].1 {
                            last = self.clocks.last(clock) as i64
                        }
                    });
                    let ticks = if let Term::Number(tick) = stamp {
                        Vec::from_iter(tick.to_i64())
                    } else {
                        (0..=last).collect()
                    };
                    all = all
                        .iter()
                        .flat_map(|start| ticks.iter().map(move |&tick| [&start[..], &[tick]].concat()))
                        .collect();
                }
                self.symbols.extend(all.into_iter().map(|stamps| Constant::Symbol {
                    sort: *sort,
                    name: name.clone(),
                    stamps,
                }));
            }
        }
    }

    /// Gives each sort a value, and each total function some value wherever it has none yet.
    pub fn complete(&mut self, schema: &Schema) {
        self.name_symbols(schema);
        let mut fillers = BTreeMap::new();
        for sort in (0..schema.sorts.len()).map(|id| Sort::Symbolic(SortId(id))) {
            let filler = self
                .domain(schema, sort)
                .into_iter()
                .next()
                .unwrap_or_else(|| Constant::filler(schema, sort));
            self.symbols.insert(filler.clone());
            fillers.insert(sort, filler);
        }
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
                tuple.insert(
                    position,
                    fillers
                        .get(&schema[id].sorts[position])
                        .cloned()
                        .unwrap_or(Constant::Number(Number::ZERO)),
                );
                self.insert(id, tuple);
            }
        }
    }
}
