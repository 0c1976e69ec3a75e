//! Samples: the rows of a table that are known to occur. A statement is a candidate lemma as long as no sample
//! refutes it.
//!
//! Each column is a bit set over the rows, so a statement is tested by a few `and`s. Candidates are found level by
//! level, as in Apriori: a longer combination of entries is tried only if all its parts occur.

use ahash::AHashSet;
use bauml_lang::model::Expr;
use num_rational::BigRational;

use super::features::Kind;
use super::lemmas::{FeatureId, LemmaStore, Scope, Statement, Table};
use crate::interpret::{State, Value, evaluate};
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::runtime::tuning::Threshold;
use crate::runtime::{Budget, Stop};
use crate::translate::Test;

/// The pairs of entries that can be tested for one unit of the quota.
const PAIRS_PER_UNIT: usize = 1_000;
/// Lighter candidates are tried first. An object's state weighs less than other entries, since most lemmas that
/// proofs need say what holds in some state.
const STATE_WEIGHT: usize = 2;
const OTHER_WEIGHT: usize = 3;

/// For each known row, whether it has an entry.
type Bits = Vec<u64>;

pub struct Samples {
    pub table: Table,
    pub features: Vec<FeatureId>,
    /// For each feature, the rows in which it is false and those in which it is true.
    columns: Vec<[Bits; 2]>,
    /// A bit for every row.
    all: Bits,
    rows: AHashSet<Vec<bool>>,
    /// How many of the known states have been read.
    states: usize,
}

/// A statement that a row breaks. Those of lower cost are likelier to be lemmas.
pub struct Candidate {
    pub statement: Statement,
    pub cost: (usize, std::cmp::Reverse<u32>),
}

impl Samples {
    pub fn new(table: Table, features: Vec<FeatureId>) -> Samples {
        Samples {
            table,
            columns: vec![Default::default(); features.len()],
            features,
            all: Vec::new(),
            rows: AHashSet::new(),
            states: 0,
        }
    }

    pub fn add(&mut self, row: Vec<bool>) {
        if self.rows.contains(&row) {
            return;
        }
        let (word, bit) = (self.rows.len() / 64, self.rows.len() % 64);
        let columns =
            self.columns.iter_mut().zip(&row).flat_map(|([no, yes], &holds)| [(no, !holds), (yes, holds)]);
        for (bits, holds) in columns.chain([(&mut self.all, true)]) {
            bits.resize(word + 1, 0);
            bits[word] |= u64::from(holds) << bit;
        }
        self.rows.insert(row);
    }

    /// Adds the rows of the reachable states that are new. They also serve as samples for loop heads, where objects
    /// that the event does not touch look as they do between events.
    pub fn learn(&mut self, store: &LemmaStore, states: &[State]) -> Result<(), Stop> {
        while let Some(state) = states.get(self.states) {
            for bindings in bindings(self.table, state) {
                let passes = |&feature: &FeatureId| match &store.features[feature].test {
                    Test::Holds(expr) => {
                        evaluate(&store.model, state, &bindings, expr).is_ok_and(|value| value.is_true())
                    }
                    Test::Flag(_) | Test::Head(_) => false,
                };
                let row = self.features.iter().map(passes).collect();
                // If the budget ended during a test, the row is wrong and must not be added.
                ambient::check()?;
                self.add(row);
            }
            self.states += 1;
        }
        Ok(())
    }

    /// Whether a known row breaks it.
    pub fn refutes(&self, statement: &Statement) -> bool {
        let position = |&(feature, holds): &(FeatureId, bool)| {
            Some((self.features.iter().position(|&known| known == feature)?, holds))
        };
        statement
            .entries
            .iter()
            .map(position)
            .collect::<Option<Vec<_>>>()
            .is_some_and(|entries| self.count(&entries) > 0)
    }

    /// How many known rows have all the entries.
    fn count(&self, entries: &[(usize, bool)]) -> u32 {
        let word = |at: usize| {
            entries.iter().fold(self.all[at], |bits, &(column, holds)| {
                bits & self.columns[column][usize::from(holds)][at]
            })
        };
        (0..self.all.len()).map(|at| word(at).count_ones()).sum()
    }

    /// The shortest statements that this row breaks and no known one does.
    pub fn candidates(
        &self,
        store: &LemmaStore,
        row: &[bool],
        budget: &mut Budget,
    ) -> Result<Vec<Candidate>, Stop> {
        if self.rows.contains(row) {
            return Ok(Vec::new());
        }
        let kind = |entry: &(usize, bool)| store.features[self.features[entry.0]].kind;
        let entries = row
            .iter()
            .copied()
            .enumerate()
            .filter(|entry| entry.1 || !matches!(kind(entry), Kind::Arithmetic | Kind::Flag));
        let (flags, entries): (Vec<_>, Vec<_>) = entries.partition(|entry| kind(entry) == Kind::Flag);
        let is_history = matches!(self.table.scope, Scope::History(_));
        let stems: Vec<Vec<_>> =
            if is_history { flags.into_iter().map(|flag| vec![flag]).collect() } else { vec![Vec::new()] };
        let mut found: Vec<Vec<(usize, bool)>> = Vec::new();
        for stem in stems {
            // Whether a known row has these entries, so that longer combinations are worth trying. If none has,
            // they are a candidate.
            let mut occurs = |more: &[(usize, bool)]| {
                let all = [&stem, more].concat();
                let occurs = self.count(&all) > 0;
                found.extend((!occurs).then_some(all));
                occurs
            };
            if !occurs(&[]) {
                continue;
            }
            let singles: Vec<_> = entries.iter().copied().filter(|&entry| occurs(&[entry])).collect();
            let mut pairs = AHashSet::new();
            for (at, &a) in singles.iter().enumerate() {
                budget.spend(((singles.len() - at) / PAIRS_PER_UNIT) as u64)?;
                let partners = singles[at + 1..]
                    .iter()
                    .filter(|b| kind(&a) != Kind::Arithmetic || kind(b) != Kind::Arithmetic);
                pairs.extend(partners.filter(|&&b| occurs(&[a, b])).flat_map(|b| [(a.0, b.0), (b.0, a.0)]));
            }
            let plain: Vec<_> = singles.iter().copied().filter(|entry| kind(entry) == Kind::Plain).collect();
            for state in singles.iter().filter(|entry| {
                kind(entry) == Kind::State
                    && entry.1
                    && !is_history
                    && plain.len() <= Threshold::TripleWidth.get()
            }) {
                budget.count(
                    (plain.len() * plain.len()) as u64 * price::SOLVER_UNIT / PAIRS_PER_UNIT as u64 / 2,
                );
                budget.check_room()?;
                for (at, a) in plain.iter().enumerate().filter(|(_, a)| pairs.contains(&(state.0, a.0))) {
                    for b in plain[at + 1..]
                        .iter()
                        .filter(|b| pairs.contains(&(state.0, b.0)) && pairs.contains(&(a.0, b.0)))
                    {
                        occurs(&[*state, *a, *b]);
                    }
                }
            }
        }
        let candidate = |mut entries: Vec<(usize, bool)>| {
            // A statement is better supported the more often all but one of its entries occur together.
            let without = |at: usize| self.count(&[&entries[..at], &entries[at + 1..]].concat());
            let weight = entries
                .iter()
                .map(|entry| if kind(entry) == Kind::State { STATE_WEIGHT } else { OTHER_WEIGHT })
                .sum();
            let cost = (weight, std::cmp::Reverse((0..entries.len()).map(without).min().unwrap_or(0)));
            entries.sort_unstable();
            let entries = entries.into_iter().map(|(at, holds)| (self.features[at], holds)).collect();
            Candidate { statement: Statement { table: self.table, entries }, cost }
        };
        found.into_iter().map(|entries| budget.tick().map(|()| candidate(entries))).collect()
    }
}

/// The table's variable for each row of a state.
fn bindings(table: Table, state: &State) -> Vec<Vec<(bauml_lang::model::VariableId, Value)>> {
    match table.subject {
        Some((variable, class)) => {
            state.members(class).map(|object| vec![(variable, Value::Object(object))]).collect()
        }
        None => vec![Vec::new()],
    }
}

/// A quantity in each row of the states.
pub fn numbers(
    store: &LemmaStore,
    table: Table,
    states: &[State],
    quantity: &Expr,
) -> Vec<Option<BigRational>> {
    let rows = states
        .iter()
        .flat_map(|state| bindings(table, state).into_iter().map(move |bindings| (state, bindings)));
    let number = |value| if let Value::Number(number) = value { Some(number) } else { None };
    rows.map(|(state, bindings)| number(evaluate(&store.model, state, &bindings, quantity).ok()?)).collect()
}
