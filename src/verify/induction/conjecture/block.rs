//! Up to 64 sample states, on which a literal is evaluated all at once: each has one bit of a machine word.
//!
//! In each state, the instances of a class fill *slots* 0, 1, 2 and so on. A literal about given slots is then a set
//! of states. The interpreter is asked for a value only when a literal first needs it.

use std::sync::Arc;

use ahash::AHashMap;
use bauml_lang::model::{ClassId, Expr, Model, VariableId};
use smallvec::SmallVec;

use super::cube::{Literal, Operand, Relation, Test};
use crate::interpret::scenario::ObjectId;
use crate::interpret::{Limit, State, Value, evaluate_across};
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::solver::datalog::Number;
use crate::verify::induction::vocabulary::{Domain, PredicateId, TermId, Vocabulary};

/// Further instances of a class in one state are not looked at.
const MOST_SLOTS: usize = 16;

/// A set of the block's states.
pub type States = u64;
pub type Slot = u8;

/// A state, with what a lemma's scope adds to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sample {
    pub state: State,
    /// At a loop head, the state in which the event began.
    pub before: Option<State>,
    /// The variables of the query or the event.
    pub bindings: Vec<(VariableId, Value)>,
}

impl From<State> for Sample {
    fn from(state: State) -> Sample {
        Sample { state, before: None, bindings: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cell {
    Number(Number),
    Object(Slot),
    Label(Value),
}

/// Each value that a term has at one slot, with the states in which it has it.
pub type Column = Arc<Vec<(Cell, States)>>;

#[derive(Default)]
pub struct Block {
    pub samples: Vec<Sample>,
    /// By state and class, the object in each slot.
    objects: AHashMap<(usize, ClassId), Vec<ObjectId>>,
    /// By class and slot, the states that fill it.
    filled: AHashMap<ClassId, Vec<States>>,
    /// The states in which each was evaluated, and the outcome.
    columns: AHashMap<(TermId, Slot), (States, Column)>,
    truths: AHashMap<(PredicateId, [Slot; 3]), (States, States)>,
}

/// The position of each state of the set.
pub fn each(mut states: States) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (states != 0).then(|| states.trailing_zeros() as usize)?;
        states &= states - 1;
        Some(at)
    })
}

/// The number that the column has in one state.
pub fn number_in(column: &Column, at: usize) -> Option<Number> {
    match column.iter().find(|(_, has)| has >> at & 1 == 1)? {
        (Cell::Number(number), _) => Some(number.clone()),
        _ => None,
    }
}

impl Block {
    pub fn is_full(&self) -> bool {
        self.samples.len() == States::BITS as usize
    }

    pub fn all(&self) -> States {
        States::MAX.checked_shr(States::BITS - self.samples.len() as u32).unwrap_or(0)
    }

    pub fn push(&mut self, model: &Model, sample: Sample) {
        let at = self.samples.len();
        for object in sample.state.objects() {
            ambient::count(price::SAMPLED_OBJECT);
            for root in sample.state.classes_of(object).filter(|&class| model[class].parents.is_empty()) {
                let (objects, filled) =
                    (self.objects.entry((at, root)).or_default(), self.filled.entry(root).or_default());
                if objects.len() < MOST_SLOTS {
                    filled.resize(filled.len().max(objects.len() + 1), 0);
                    filled[objects.len()] |= 1 << at;
                    objects.push(object);
                }
            }
        }
        self.samples.push(sample);
    }

    /// The classes with no parent that have an instance in some state.
    pub fn roots(&self) -> Vec<ClassId> {
        let mut roots: Vec<_> = self.filled.keys().copied().collect();
        roots.sort_unstable();
        roots
    }

    /// For each slot of the domain, the states that fill it.
    pub fn slots(&self, domain: Domain) -> SmallVec<[States; MOST_SLOTS]> {
        match domain {
            Some(root) => self.filled.get(&root).map_or_else(SmallVec::new, |filled| filled[..].into()),
            None => smallvec::smallvec![self.all()],
        }
    }

    /// `None` if the budget ended, so that the value is not known.
    fn evaluate(
        &self,
        words: &Vocabulary,
        at: usize,
        objects: &[(ClassId, Slot)],
        expr: &Expr,
    ) -> Option<Value> {
        let Sample { state, before, bindings } = &self.samples[at];
        let mut bindings: SmallVec<[_; 4]> = bindings.iter().cloned().collect();
        for (position, &(root, slot)) in objects.iter().enumerate() {
            let object = self.objects.get(&(at, root)).and_then(|objects| objects.get(usize::from(slot)));
            bindings.push((words.variables[position][root.0], object.copied().into()));
        }
        ambient::count(price::VALUE);
        match evaluate_across(&words.model, before.as_ref().unwrap_or(state), state, &bindings, expr) {
            Err(Limit::Deadline) => None,
            value => Some(value.unwrap_or(Value::Null)),
        }
    }

    /// The term's values, in the given states and perhaps in others.
    pub fn column(&mut self, words: &Vocabulary, id: TermId, slot: Slot, states: States) -> Column {
        ambient::count(price::SAMPLE_WORD);
        let (mut known, mut column) = match self.columns.get_mut(&(id, slot)) {
            Some((known, column)) if states & !*known == 0 => return column.clone(),
            Some(entry) => std::mem::take(entry),
            None => Default::default(),
        };
        let (term, missing, cells) = (&words.terms[id], states & !known, Arc::make_mut(&mut column));
        let mut add = |cell: &Cell, states: States| match cells.iter_mut().find(|known| known.0 == *cell) {
            Some(known) => known.1 |= states,
            None if states != 0 => cells.push((cell.clone(), states)),
            None => {}
        };
        if let Some((place, there)) = term.via {
            for (slot, states) in
                self.objects_of(words, Operand { variable: 0, term: place }, &[slot], missing)
            {
                self.column(words, there, slot, states)
                    .iter()
                    .for_each(|(cell, has)| add(cell, has & states));
            }
            known |= if ambient::check().is_ok() { missing } else { 0 };
        } else {
            let object = term.domain.map(|root| (root, slot));
            for at in each(missing) {
                let Some(value) = self.evaluate(words, at, object.as_slice(), &term.expr) else { break };
                self.cell(at, term.target, value).inspect(|cell| add(cell, 1 << at));
                known |= 1 << at;
            }
        }
        self.columns.insert((id, slot), (known, column.clone()));
        column
    }

    fn cell(&self, at: usize, target: Domain, value: Value) -> Option<Cell> {
        Some(match value {
            Value::Null => return None,
            Value::Number(number) => Cell::Number(number.into()),
            Value::Date(days) => Cell::Number(days.into()),
            Value::Object(object) => {
                let slot = self.objects.get(&(at, target?))?.iter().position(|&known| known == object)?;
                Cell::Object(Slot::try_from(slot).ok()?)
            }
            label => Cell::Label(label),
        })
    }

    /// The slots that the operand stands for, each with those of the states in which it does.
    fn objects_of(
        &mut self,
        words: &Vocabulary,
        operand: Operand,
        slots: &[Slot],
        states: States,
    ) -> SmallVec<[(Slot, States); 4]> {
        if words.terms[operand.term].is_variable() {
            return smallvec::smallvec![(slots[operand.variable], states)];
        }
        let column = self.column(words, operand.term, slots[operand.variable], states);
        let object = |(cell, has): &(Cell, States)| match cell {
            Cell::Object(slot) if has & states != 0 => Some((*slot, has & states)),
            _ => None,
        };
        column.iter().filter_map(object).collect()
    }

    /// The term's value in one state.
    pub fn number(&mut self, words: &Vocabulary, term: TermId, slot: Slot, at: usize) -> Option<Number> {
        number_in(&self.column(words, term, slot, 1 << at), at)
    }

    /// Those of the states in which the literal is true. `slots` has the slot of each variable.
    pub fn test(&mut self, words: &Vocabulary, literal: &Literal, slots: &[Slot], states: States) -> States {
        let Literal { test, operands, holds } = literal;
        let mut found = 0;
        match (test, &operands[..]) {
            (Test::Holds(predicate), _) => {
                let mut ways: SmallVec<[_; 4]> = smallvec::smallvec![([0; 3], states)];
                for (position, &operand) in operands.iter().enumerate() {
                    for (mut arguments, states) in std::mem::take(&mut ways) {
                        for (slot, states) in self.objects_of(words, operand, slots, states) {
                            arguments[position] = slot;
                            ways.push((arguments, states));
                        }
                    }
                }
                for (arguments, states) in ways {
                    let truth = self.truth(words, *predicate, arguments, states);
                    found |= states & if *holds { truth } else { !truth };
                }
            }
            (Test::Same, &[left, right]) => {
                let [left, right] =
                    [left, right].map(|it| self.column(words, it.term, slots[it.variable], states));
                for (a, has_a) in left.iter() {
                    found = right
                        .iter()
                        .filter(|(b, _)| (a == b) == *holds)
                        .fold(found, |found, b| found | (has_a & b.1));
                }
            }
            (Test::Same, _) => {}
            (Test::Linear { factors, constant, is }, _) => {
                let columns =
                    operands.iter().map(|it| self.column(words, it.term, slots[it.variable], states));
                let columns: SmallVec<[_; 3]> = columns.collect();
                sums(&columns, factors, constant, states, &mut |sum, states| {
                    let passes = match is {
                        Relation::Negative => sum.is_negative(),
                        Relation::Zero => sum.is_zero(),
                        Relation::MultipleOf(step) => sum.over(step).is_integer(),
                    };
                    found |= if passes == *holds { states } else { 0 };
                });
            }
        }
        found & states
    }

    fn truth(&mut self, words: &Vocabulary, id: PredicateId, slots: [Slot; 3], states: States) -> States {
        ambient::count(price::SAMPLE_WORD);
        let (mut known, mut truth) = self.truths.get(&(id, slots)).copied().unwrap_or_default();
        if states & !known != 0 {
            let predicate = &words.predicates[id];
            let objects: SmallVec<[_; 3]> = predicate.domains.iter().copied().zip(slots).collect();
            for at in each(states & !known) {
                let Some(value) = self.evaluate(words, at, &objects, &predicate.expr) else { break };
                (known, truth) = (known | 1 << at, truth | States::from(value.is_true()) << at);
            }
            self.truths.insert((id, slots), (known, truth));
        }
        truth
    }
}

/// Visits each value that `start` plus the multiples of the columns has, with the states in which it has it.
fn sums(
    columns: &[Column],
    factors: &[Number],
    start: &Number,
    states: States,
    visit: &mut impl FnMut(&Number, States),
) {
    let Some((column, factor)) = columns.first().zip(factors.first()) else { return visit(start, states) };
    for (cell, has) in column.iter().filter(|(_, has)| has & states != 0) {
        if let Cell::Number(number) = cell {
            ambient::count(price::SAMPLE_WORD);
            sums(&columns[1..], &factors[1..], &(start + &(factor * number)), has & states, visit);
        }
    }
}
