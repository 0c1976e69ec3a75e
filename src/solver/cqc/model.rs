//! A candidate model: one concrete instance, on which any formula can be evaluated, whether or not the core has
//! seen it.
//!
//! It starts from the values that [`candidate`](super::candidate) reads off the core, and is completed on demand. A
//! fact that it does not list is false, and a value that nothing constrains gets a default.

use std::collections::BTreeMap;

use ahash::AHashMap;
use smallvec::SmallVec;

use super::body::Mode;
use super::formula::{Closure, Formula, Gate, Shape, Value, Values};
use super::ground::Grounder;
use super::{Stop, deep};
use crate::solver::datalog::{Constant, Instance, Number, PredicateId, Sort};

/// The most integers of a range that are enumerated to evaluate a quantifier over it.
const MAX_RANGE: i64 = 1 << 14;

/// What a symbolic value is in one model.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Datum {
    Number(Number),
    /// An element, by the value that represents it.
    Element(Value),
}

impl Datum {
    pub fn number(self) -> Number {
        match self {
            Datum::Number(number) => number,
            Datum::Element(_) => Number::ZERO,
        }
    }
}

/// A predicate or function, with concrete arguments.
pub type Key = (PredicateId, SmallVec<[Datum; 3]>);

#[derive(Default)]
pub struct CandidateModel {
    /// By gate.
    truths: Vec<Option<bool>>,
    data: AHashMap<Value, Datum>,
    /// The truth of each fact, and a ground atom that denotes it. Facts that are not listed are false.
    pub facts: BTreeMap<Key, (bool, Formula)>,
    /// The value of each function at each point, and a term that denotes it.
    pub functions: BTreeMap<Key, (Datum, Value)>,
    /// In a sketch: how many more elements there are like each of these.
    pub copies: BTreeMap<Value, usize>,
}

impl CandidateModel {
    pub fn known(&self, formula: Formula) -> Option<bool> {
        self.truths.get(formula.gate()).copied().flatten().map(|truth| truth == formula.is_positive())
    }

    /// Takes the formula as true without looking into it.
    pub fn accept(&mut self, formula: Formula) {
        if self.truths.len() <= formula.gate() {
            self.truths.resize(2 * formula.gate() + 1, None);
        }
        self.truths[formula.gate()] = Some(formula.is_positive());
    }

    pub fn assign(&mut self, value: Value, datum: Datum) {
        self.data.insert(value, datum);
    }

    pub fn truth(&mut self, grounder: &mut Grounder, formula: Formula) -> Result<bool, Stop> {
        if let Some(known) = self.known(formula) {
            return Ok(known);
        }
        let gate = formula.unsigned();
        let truth = deep(|| match grounder.store.gate(gate).clone() {
            Gate::True => Ok(true),
            Gate::And(parts) => {
                if parts.iter().any(|&part| self.known(part) == Some(false)) {
                    return Ok(false);
                }
                parts.into_iter().try_fold(true, |all, part| Ok(all && self.truth(grounder, part)?))
            }
            Gate::Equal(left, right) => Ok(self.datum(grounder, left)? == self.datum(grounder, right)?),
            Gate::NotPositive(value) => Ok(!self.number(grounder, value)?.is_positive()),
            Gate::Fact(predicate, keys) => {
                let key = self.key(grounder, predicate, &keys)?;
                Ok(self.facts.get(&key).is_some_and(|fact| fact.0))
            }
            Gate::Exists(_) => Ok::<_, Stop>(!self.witnesses(grounder, gate, 1)?.is_empty()),
        })?;
        self.accept(gate.when(truth));
        Ok(truth == formula.is_positive())
    }

    pub fn key(
        &mut self,
        grounder: &mut Grounder,
        predicate: PredicateId,
        keys: &[Value],
    ) -> Result<Key, Stop> {
        Ok((predicate, self.data(grounder, keys)?))
    }

    pub fn data(&mut self, grounder: &mut Grounder, values: &[Value]) -> Result<SmallVec<[Datum; 3]>, Stop> {
        values.iter().map(|&value| self.datum(grounder, value)).collect()
    }

    pub fn number(&mut self, grounder: &mut Grounder, value: Value) -> Result<Number, Stop> {
        self.datum(grounder, value).map(Datum::number)
    }

    pub fn datum(&mut self, grounder: &mut Grounder, value: Value) -> Result<Datum, Stop> {
        if let Some(number) = grounder.store.constant(value) {
            return Ok(Datum::Number(number.clone()));
        }
        if let Some(known) = self.data.get(&value) {
            return Ok(known.clone());
        }
        let datum = deep(|| self.compute(grounder, value))?;
        self.data.insert(value, datum.clone());
        Ok(datum)
    }

    fn compute(&mut self, grounder: &mut Grounder, value: Value) -> Result<Datum, Stop> {
        Ok(match grounder.store.shape(value).clone() {
            Shape::Number(number) => Datum::Number(number),
            Shape::Symbol(..) => Datum::Element(value),
            Shape::Fresh(_) => filler(grounder, value),
            Shape::Apply(predicate, keys) => {
                let key = self.key(grounder, predicate, &keys)?;
                self.functions.entry(key).or_insert_with(|| (filler(grounder, value), value)).0.clone()
            }
            Shape::If(condition, then, otherwise) => {
                let branch = if self.truth(grounder, condition)? { then } else { otherwise };
                self.datum(grounder, branch)?
            }
            Shape::Linear(constant, terms) => {
                Datum::Number(terms.iter().try_fold(constant, |sum, (term, factor)| {
                    Ok::<_, Stop>(&sum + &(factor * &self.number(grounder, *term)?))
                })?)
            }
            Shape::Operation(operator, left, right) => {
                let (left, right) = (self.number(grounder, left)?, self.number(grounder, right)?);
                Datum::Number(operator.apply(&left, &right).unwrap_or_default())
            }
            Shape::Witness(exists) => match self.witnesses(grounder, exists, 1)?.first() {
                Some(&witness) => self.datum(grounder, witness)?,
                None => filler(grounder, value),
            },
            Shape::Total(closure) => {
                let mut total = Number::ZERO;
                for keys in self.members(grounder, &closure)? {
                    let summand = grounder.summand(&closure, &keys)?;
                    total = &total + &self.number(grounder, summand)?;
                }
                Datum::Number(total)
            }
        })
    }

    /// Up to `most` different values that make the quantifier's body true.
    pub fn witnesses(
        &mut self,
        grounder: &mut Grounder,
        exists: Formula,
        most: usize,
    ) -> Result<Vec<Value>, Stop> {
        let mut found = Vec::new();
        for values in self.present(grounder, |grounder| grounder.candidates(exists))? {
            let instance = grounder.instance(exists, values[0])?;
            found.extend(self.truth(grounder, instance)?.then_some(values[0]));
            if found.len() == most {
                break;
            }
        }
        Ok(found)
    }

    /// The keys of an aggregate's members.
    pub fn members(&mut self, grounder: &mut Grounder, closure: &Closure) -> Result<Vec<Values>, Stop> {
        let body = grounder.program.bodies[closure.body].clone();
        self.present(grounder, |grounder| Ok(grounder.resume(closure, &[], Mode::Sample, &body.head)?))
    }

    /// The distinct tuples among those `rows` whose guard holds in this model. Each element is given as its
    /// representative.
    pub fn present(
        &mut self,
        grounder: &mut Grounder,
        mut rows: impl FnMut(&mut Grounder) -> Result<Vec<(Formula, Values)>, Stop>,
    ) -> Result<Vec<Values>, Stop> {
        let mut sample = rows(grounder)?;
        while self.overruns(grounder)? {
            grounder.range_reach = 2 * grounder.range_reach + 2;
            grounder.resample();
            sample = rows(grounder)?;
        }
        let (mut tuples, mut seen) = (Vec::new(), ahash::AHashSet::new());
        for (guard, values) in sample {
            grounder.budget.tick()?;
            if self.truth(grounder, guard)? {
                let data = self.data(grounder, &values)?;
                let representative = |(datum, value): (&Datum, Value)| match datum {
                    Datum::Element(element) => *element,
                    Datum::Number(_) => value,
                };
                let tuple = data.iter().zip(values).map(representative).collect();
                tuples.extend(seen.insert(data).then_some(tuple));
            }
        }
        Ok(tuples)
    }

    /// Whether some range of integers has more members than were sampled. It is an error if it has too many.
    fn overruns(&mut self, grounder: &mut Grounder) -> Result<bool, Stop> {
        let mut ends = std::mem::take(&mut grounder.range_ends);
        ends.sort_unstable();
        ends.dedup();
        let overruns =
            ends.iter().try_fold(false, |any, &end| Ok::<_, Stop>(any || self.truth(grounder, end)?))?;
        grounder.range_ends.append(&mut ends);
        if overruns && grounder.range_reach > MAX_RANGE { Err(Stop::Memory) } else { Ok(overruns) }
    }

    /// Hands the facts and elements to the grounder, which lists base relations from them in [`Mode::Sample`].
    pub fn populate(&mut self, grounder: &mut Grounder) {
        let (mut facts, mut elements) = (AHashMap::<_, Vec<Values>>::new(), Vec::new());
        for ((predicate, data), (_, formula)) in self.facts.iter().filter(|(_, fact)| fact.0) {
            let Gate::Fact(_, keys) = grounder.store.gate(*formula) else { continue };
            let representative =
                |(datum, &key): (&Datum, &Value)| if let Datum::Element(e) = datum { *e } else { key };
            facts.entry(*predicate).or_default().push(data.iter().zip(keys).map(representative).collect());
        }
        facts.keys().for_each(|&predicate| grounder.observe(predicate, None));
        for ((predicate, _), (datum, _)) in &self.functions {
            if let (Datum::Element(value), true) = (datum, grounder.program.predicates[predicate.0].total) {
                grounder.observe(*predicate, Some(*value));
            }
        }
        elements.extend(
            self.data
                .values()
                .filter_map(|datum| if let Datum::Element(e) = datum { Some(*e) } else { None }),
        );
        elements.sort_unstable();
        elements.dedup();
        grounder.repopulate(facts, elements);
    }

    /// The base facts, and the `derived` ones that are given. Elements that the schema has no name for are named after their sort.
    pub fn instance(&mut self, grounder: &mut Grounder, derived: Vec<Key>) -> Result<Instance, Stop> {
        // The formulas may have taken a narrowed choice for granted, and its default is not that of its sort.
        if let Some(&(chosen, _)) = grounder.store.narrowed.as_ref() {
            self.datum(grounder, chosen)?;
        }
        let mut tuples = Vec::new();
        let facts: Vec<_> =
            self.facts.iter().filter(|(_, fact)| fact.0).map(|(key, fact)| (key.clone(), fact.1)).collect();
        for ((predicate, mut data), formula) in facts {
            if let (Some(at), Gate::Fact(_, keys)) =
                (grounder.program.predicates[predicate.0].value, grounder.store.gate(formula))
            {
                let value = grounder.decide(predicate, keys.clone())?.1;
                data.insert(at, self.datum(grounder, value)?);
            }
            tuples.push((predicate, data));
        }
        for ((predicate, keys), (value, _)) in &self.functions {
            let declared = &grounder.program.predicates[predicate.0];
            if let Some(at) = declared.value.filter(|_| declared.total) {
                let mut data = keys.clone();
                data.insert(at, value.clone());
                tuples.push((*predicate, data));
            }
        }
        let mut names = Names::default();
        let mut instance = Instance { clocks: grounder.clocks, ..Instance::default() };
        tuples.retain(|(predicate, _)| grounder.program.predicates[predicate.0].base);
        for (predicate, data) in tuples.into_iter().chain(derived) {
            instance.insert(predicate, data.iter().map(|datum| names.constant(grounder, datum)).collect());
        }
        let elements = grounder.population.elements.iter();
        instance.symbols.extend(elements.map(|&element| names.constant(grounder, &Datum::Element(element))));
        instance.copies = self
            .copies
            .iter()
            .map(|(&element, &count)| (names.constant(grounder, &Datum::Element(element)), count))
            .collect();
        Ok(instance)
    }
}

/// The default of a value that nothing constrains. It is as in [`Constant::filler`], except that a sort which is
/// not finite gives a new element.
fn filler(grounder: &mut Grounder, value: Value) -> Datum {
    match grounder.store.sort(value) {
        Sort::Symbolic(_) => {
            Datum::Element(grounder.options(value).and_then(|all| all.first().copied()).unwrap_or(value))
        }
        _ => Datum::Number(Number::ZERO),
    }
}

#[derive(Default)]
struct Names {
    given: AHashMap<Value, Constant>,
    counts: AHashMap<Sort, usize>,
}

impl Names {
    fn constant(&mut self, grounder: &Grounder, datum: &Datum) -> Constant {
        let element = match datum {
            Datum::Number(number) => return Constant::Number(number.clone()),
            Datum::Element(element) => *element,
        };
        match (grounder.store.shape(element), grounder.store.sort(element)) {
            (Shape::Symbol(sort, name, stamps), _) => {
                Constant::Symbol { sort: *sort, name: name.clone(), stamps: stamps.to_vec() }
            }
            (_, sort @ Sort::Symbolic(id)) => {
                let count = self.counts.entry(sort).or_default();
                let unused = || loop {
                    *count += 1;
                    let name = format!("{}{count}", grounder.program.sorts[id.0].name);
                    if !grounder.program.names.contains(name.as_str()) {
                        return Constant::symbol(id, &name);
                    }
                };
                self.given.entry(element).or_insert_with(unused).clone()
            }
            _ => Constant::Number(Number::ZERO),
        }
    }
}
