//! Ground formulas and terms, hash-consed and simplified as they are built. Formulas are an and-inverter graph
//! whose conjunctions may have any number of parts.
//!
//! A term is called a *value*. It is symbolic: it stands for whatever an instance makes of it, and two values that
//! differ here may well be equal there.

use std::ops::Not;
use std::sync::Arc;

use ahash::AHashMap;
use smallvec::SmallVec;

use super::program::BodyId;
use crate::solver::datalog::{Number, Operator, PredicateId, Sort, SortId};

/// A gate, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Formula(u32);

impl Formula {
    pub const TRUE: Formula = Formula(0);
    pub const FALSE: Formula = Formula(1);

    pub fn gate(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_positive(self) -> bool {
        self.0 & 1 == 0
    }

    pub fn when(self, positive: bool) -> Formula {
        if positive { self } else { !self }
    }

    pub fn unsigned(self) -> Formula {
        Formula(self.0 & !1)
    }
}

impl Not for Formula {
    type Output = Formula;
    fn not(self) -> Formula {
        Formula(self.0 ^ 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    /// In place of a variable that has no value yet.
    pub const UNBOUND: Value = Value(u32::MAX);
    pub const ZERO: Value = Value(0);
    pub const ONE: Value = Value(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub type Values = SmallVec<[Value; 6]>;

/// The part of a body that is still to be read, with the values of its variables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Closure {
    pub body: BodyId,
    /// The literals that were read already, as a set of bits.
    pub done: u128,
    pub bindings: Values,
}

/// Some value of `variable` makes the closure true. The literal at `source` can list the candidates.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Quantifier {
    pub closure: Closure,
    pub variable: usize,
    pub source: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    True,
    And(SmallVec<[Formula; 4]>),
    /// Of symbolic values.
    Equal(Value, Value),
    /// The value is at most zero.
    NotPositive(Value),
    /// A base fact, or for a base function, that it is defined there.
    Fact(PredicateId, Values),
    Exists(Arc<Quantifier>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Number(Number),
    Symbol(SortId, Arc<str>, SmallVec<[i64; 2]>),
    /// A base function's value, or the rank of a recursive fact.
    Apply(PredicateId, Values),
    If(Formula, Value, Value),
    /// A constant plus multiples of values that are neither constants nor sums.
    Linear(Number, Arc<[(Value, Number)]>),
    /// A product, ratio, quotient or floor.
    Operation(Operator, Value, Value),
    /// A value that makes the quantifier true, if any does: its Skolem term.
    Witness(Formula),
    /// An aggregate whose members cannot be listed in advance.
    Total(Arc<Closure>),
    /// A value of which only lemmas say anything.
    Fresh(usize),
}

struct Entry {
    shape: Shape,
    sort: Sort,
    /// How deeply Skolem terms and base functions are nested in it.
    generation: u32,
}

/// Small naturals are numbered by themselves, so that clocks cost no look-up.
const NATURALS: u32 = 64;
/// Absorption looks into this many parts of a conjunction, so that a long one stays cheap to build.
const ABSORBED_PARTS: usize = 8;
/// A fresh value counts as deeper than a function of constants, so that such a term represents it where they are equal.
const FRESH_GENERATION: u32 = 2;

pub struct Store {
    gates: Vec<Gate>,
    gate_ids: AHashMap<Gate, Formula>,
    /// What a gate is known to be in every legal instance.
    settled: Vec<Option<bool>>,
    values: Vec<Entry>,
    value_ids: AHashMap<Shape, Value>,
    equations: AHashMap<(Value, Value), Formula>,
    /// Whether formulas are built without what is settled, and without two-level simplification.
    pub is_literal: bool,
    /// A value of a finite sort that is known to be one of these symbols.
    pub narrowed: Option<(Value, Vec<Value>)>,
}

impl Default for Store {
    fn default() -> Store {
        let mut store = Store {
            gates: vec![Gate::True],
            gate_ids: AHashMap::new(),
            settled: vec![Some(true)],
            values: Vec::new(),
            value_ids: AHashMap::new(),
            equations: AHashMap::new(),
            is_literal: false,
            narrowed: None,
        };
        (0..NATURALS).for_each(|n| _ = store.value(Shape::Number(i64::from(n).into()), Sort::Integer));
        store
    }
}

impl Store {
    pub fn gate_count(&self) -> usize {
        self.gates.len()
    }

    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn gate(&self, formula: Formula) -> &Gate {
        &self.gates[formula.gate()]
    }

    pub fn shape(&self, value: Value) -> &Shape {
        &self.values[value.index()].shape
    }

    pub fn sort(&self, value: Value) -> Sort {
        self.values[value.index()].sort
    }

    pub fn generation(&self, value: Value) -> u32 {
        self.values[value.index()].generation
    }

    pub fn constant(&self, value: Value) -> Option<&Number> {
        match self.shape(value) {
            Shape::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn is_symbol(&self, value: Value) -> bool {
        matches!(self.shape(value), Shape::Symbol(..))
    }

    pub fn is_stamped(&self, value: Value) -> bool {
        matches!(self.shape(value), Shape::Symbol(_, _, stamps) if !stamps.is_empty())
    }

    /// Records that the formula is true in every legal instance, which simplifies those built later.
    pub fn settle(&mut self, formula: Formula) {
        if !self.is_literal {
            self.settled[formula.gate()].get_or_insert(formula.is_positive());
        }
    }

    pub fn simplified(&self, formula: Formula) -> Formula {
        self.settled[formula.gate()]
            .map_or(formula, |truth| Formula::TRUE.when(truth == formula.is_positive()))
    }

    pub fn formula(&mut self, gate: Gate) -> Formula {
        *self.gate_ids.entry(gate).or_insert_with_key(|gate| {
            self.gates.push(gate.clone());
            self.settled.push(None);
            Formula((self.gates.len() as u32 - 1) << 1)
        })
    }

    pub fn value(&mut self, shape: Shape, sort: Sort) -> Value {
        if let Some(&known) = self.value_ids.get(&shape) {
            return known;
        }
        let deepest = |values: &mut dyn Iterator<Item = Value>| {
            values
                .filter(|&value| value != Value::UNBOUND)
                .map(|value| self.generation(value))
                .max()
                .unwrap_or(0)
        };
        let generation = match &shape {
            Shape::Number(_) | Shape::Symbol(..) => 0,
            Shape::Apply(_, keys) => 1 + deepest(&mut keys.iter().copied()),
            Shape::If(_, a, b) | Shape::Operation(_, a, b) => deepest(&mut [*a, *b].into_iter()),
            Shape::Linear(_, terms) => deepest(&mut terms.iter().map(|term| term.0)),
            Shape::Witness(formula) => match self.gate(*formula) {
                Gate::Exists(quantifier) => 1 + deepest(&mut quantifier.closure.bindings.iter().copied()),
                _ => 1,
            },
            Shape::Total(closure) => 1 + deepest(&mut closure.bindings.iter().copied()),
            Shape::Fresh(_) => FRESH_GENERATION,
        };
        let value = Value(self.values.len() as u32);
        self.value_ids.insert(shape.clone(), value);
        self.values.push(Entry { shape, sort, generation });
        value
    }

    /// The value of a base function at these keys, if it was ever asked for.
    pub fn application(&self, predicate: PredicateId, keys: &[Value]) -> Option<Value> {
        self.value_ids.get(&Shape::Apply(predicate, keys.into())).copied()
    }

    pub fn fresh(&mut self, sort: Sort) -> Value {
        self.value(Shape::Fresh(self.values.len()), sort)
    }

    pub fn number(&mut self, number: Number) -> Value {
        match number.to_i64().and_then(|n| u32::try_from(n).ok()) {
            Some(natural) if natural < NATURALS => Value(natural),
            _ => {
                let sort = if number.is_integer() { Sort::Integer } else { Sort::Real };
                self.value(Shape::Number(number), sort)
            }
        }
    }

    pub fn natural(&mut self, natural: usize) -> Value {
        self.number(i64::try_from(natural).unwrap_or(i64::MAX).into())
    }

    pub fn and(&mut self, parts: &[Formula]) -> Formula {
        let mut parts: SmallVec<[Formula; 4]> =
            parts.iter().map(|&part| self.simplified(part)).filter(|&part| part != Formula::TRUE).collect();
        parts.sort_unstable();
        parts.dedup();
        if parts.first() == Some(&Formula::FALSE) || parts.windows(2).any(|pair| pair[0] == !pair[1]) {
            return Formula::FALSE;
        }
        match parts[..] {
            [] => Formula::TRUE,
            [only] => only,
            _ if self.is_literal => self.formula(Gate::And(parts)),
            _ => match self.absorbed(&parts) {
                Some(simpler) => self.and(&simpler),
                None => self.formula(Gate::And(parts)),
            },
        }
    }

    /// One step of two-level simplification (contradiction, absorption or resolution), if any applies to the parts.
    fn absorbed(&mut self, parts: &[Formula]) -> Option<SmallVec<[Formula; 4]>> {
        let has = |formula: Formula| parts.binary_search(&formula).is_ok();
        let replace =
            |old: Formula, new: Formula| parts.iter().map(|&p| if p == old { new } else { p }).collect();
        for &part in parts.iter().take(ABSORBED_PARTS) {
            let Gate::And(inner) = self.gate(part) else { continue };
            if inner.iter().any(|&formula| has(!formula)) {
                return Some(replace(part, Formula::FALSE.when(part.is_positive())));
            }
            if !part.is_positive() && inner.iter().any(|&formula| has(formula)) {
                let rest: SmallVec<[Formula; 4]> =
                    inner.iter().copied().filter(|&formula| !has(formula)).collect();
                return Some(replace(part, !self.and(&rest)));
            }
        }
        // `(a and b) or (a and not b)` is `a`.
        let &[left, right] = parts else { return None };
        let (Gate::And(a), Gate::And(b)) = (self.gate(left), self.gate(right)) else { return None };
        let shared: SmallVec<[Formula; 4]> =
            a.iter().copied().filter(|formula| b.contains(formula)).collect();
        let resolves = !left.is_positive()
            && !right.is_positive()
            && [a.len(), b.len()] == [shared.len() + 1; 2]
            && a.iter().any(|&formula| b.contains(&!formula));
        resolves.then(|| smallvec::smallvec![!self.and(&shared)])
    }

    pub fn or(&mut self, parts: &[Formula]) -> Formula {
        !self.and(&parts.iter().map(|&part| !part).collect::<SmallVec<[Formula; 8]>>())
    }

    pub fn implies(&mut self, premises: &[Formula], conclusion: Formula) -> Formula {
        !self.and(&[premises, &[!conclusion]].concat())
    }

    /// The if-then-else term.
    pub fn choose(&mut self, condition: Formula, then: Value, otherwise: Value) -> Value {
        match self.simplified(condition) {
            Formula::TRUE => then,
            Formula::FALSE => otherwise,
            _ if then == otherwise => then,
            _ if !condition.is_positive() => self.choose(!condition, otherwise, then),
            _ => {
                let sort = if self.sort(then) == self.sort(otherwise) { self.sort(then) } else { Sort::Real };
                self.value(Shape::If(condition, then, otherwise), sort)
            }
        }
    }

    pub fn equal(&mut self, left: Value, right: Value) -> Formula {
        if left == right {
            return Formula::TRUE;
        }
        if !self.sort(left).is_symbolic() {
            let bounds = [self.at_most(left, right), self.at_most(right, left)];
            return self.and(&bounds);
        }
        let (symbol, other) = if self.is_symbol(left) { (left, right) } else { (right, left) };
        match *self.shape(other) {
            Shape::Symbol(..) => Formula::FALSE,
            // Against a constant, the branches often decide the matter without the theory of equality.
            Shape::If(condition, then, otherwise) if self.is_symbol(symbol) => {
                if let Some(&known) = self.equations.get(&(symbol, other)) {
                    return known;
                }
                let [then, otherwise] =
                    [then, otherwise].map(|branch| super::deep(|| self.equal(symbol, branch)));
                let cases = [self.and(&[condition, then]), self.and(&[!condition, otherwise])];
                let formula = self.or(&cases);
                self.equations.insert((symbol, other), formula);
                formula
            }
            _ => match self.options(other).filter(|_| self.is_symbol(symbol)) {
                Some(options) if !options.contains(&symbol) => Formula::FALSE,
                Some([_]) => Formula::TRUE,
                _ => self.equation(left, right),
            },
        }
    }

    /// The symbols that the value is narrowed to, if it is.
    pub fn options(&self, value: Value) -> Option<&[Value]> {
        self.narrowed.as_ref().filter(|narrowed| narrowed.0 == value).map(|narrowed| &narrowed.1[..])
    }

    /// The atom of the theory of equality, as it stands.
    pub fn equation(&mut self, left: Value, right: Value) -> Formula {
        self.formula(Gate::Equal(left.min(right), left.max(right)))
    }

    pub fn all_equal(&mut self, left: &[Value], right: &[Value]) -> Formula {
        let mut equations = SmallVec::<[Formula; 4]>::new();
        for (&left, &right) in left.iter().zip(right) {
            equations.push(self.equal(left, right));
            if equations.last() == Some(&Formula::FALSE) {
                break;
            }
        }
        self.and(&equations)
    }
}
