//! Grounding on demand, top down and memoised: CQC's unfolding of a derived atom into the bodies of its rules, as a
//! formula.
//!
//! An atom is *decided* when all its arguments are known, which gives a formula. It is *listed* when some are not,
//! which gives their possible values, each under a guard. A list is *closed* if the rules say in advance which
//! values can be in it. One that draws on a base relation is *open*, and can only be sampled from a candidate
//! model.

use std::sync::Arc;

use ahash::AHashMap;

use super::body::{Mode, Reading};
use super::formula::{Closure, Formula, Gate, Quantifier, Shape, Store, Value, Values};
use super::narrowing::Steadiness;
use super::program::Program;
use super::triggers::Triggers;
use super::{Budget, Stop, deep};
use crate::runtime::Fault;
use crate::runtime::tuning::Threshold;
use crate::solver::datalog::{Clock, Clocks, Constant, Literal, PredicateId, Sort};

/// Values, and the condition under which they belong to a list.
pub type Row = (Formula, Values);

/// Why there is no list.
pub enum Halt {
    /// The list is not closed.
    Open,
    Stop(Stop),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Halt {
        Halt::Stop(stop)
    }
}

impl From<Halt> for Stop {
    fn from(halt: Halt) -> Stop {
        match halt {
            Halt::Open => Stop::Incomplete,
            Halt::Stop(stop) => stop,
        }
    }
}

type Call = (PredicateId, Values);

/// What a candidate instance holds, from which even open lists can be drawn.
#[derive(Default)]
pub struct Population {
    /// By predicate, the arguments of its facts, a function's value aside.
    pub facts: AHashMap<PredicateId, Vec<Values>>,
    pub elements: Vec<Value>,
    lists: AHashMap<Call, Option<Arc<[Row]>>>,
}

#[derive(Default)]
pub struct Grounder {
    pub program: Program,
    pub triggers: Triggers,
    pub store: Store,
    pub clocks: Clocks,
    pub budget: Budget,
    pub population: Population,
    /// Whether some formula would be different with a later last time.
    pub saw_horizon: bool,
    /// The recursive strata that were asked for.
    pub demanded: Vec<PredicateId>,
    /// How many integers are sampled from a range of unknown length.
    pub range_reach: i64,
    /// For each such range that was sampled, the formula that it has more members than those.
    pub range_ends: Vec<Formula>,
    /// The base predicates whose facts are given.
    pub fixed: AHashMap<PredicateId, Arc<[Values]>>,
    pub steadiness: Steadiness,
    decisions: AHashMap<Call, (Formula, Value)>,
    lists: AHashMap<Call, Option<Arc<[Row]>>>,
    instances: AHashMap<(Formula, Value), Formula>,
}

impl Grounder {
    /// Whether the atom holds; for a function, whether it is defined at these keys, and its value.
    pub fn decide(&mut self, predicate: PredicateId, mut keys: Values) -> Result<(Formula, Value), Stop> {
        let value = self.program.predicates[predicate.0].value;
        self.steadiness.rewind_call(&self.program, predicate, &mut keys, value);
        let call = (predicate, keys);
        if let Some(&(formula, value)) = self.decisions.get(&call) {
            return Ok((self.store.simplified(formula), value));
        }
        self.budget.tick()?;
        if self.store.gate_count() + self.store.value_count() + self.decisions.len()
            > Threshold::FormulaNodes.get()
        {
            return Err(Stop::Memory);
        }
        let decision = match self.is_guessed(predicate) {
            true if self.fixed.contains_key(&predicate) => self.look_up(predicate, &call.1),
            true => self.guess(predicate, &call.1),
            false => deep(|| self.unfold(predicate, &call.1))?,
        };
        self.decisions.insert(call, decision);
        Ok(decision)
    }

    /// Whether the search chooses the predicate's facts, as for base and recursive ones. Notes a recursive stratum
    /// as asked for.
    fn is_guessed(&mut self, predicate: PredicateId) -> bool {
        let stratum = self.program.recursive[predicate.0];
        self.demanded.extend(stratum.filter(|stratum| !self.demanded.contains(stratum)));
        stratum.is_some() || self.program.predicates[predicate.0].base
    }

    /// The given facts that agree with the bound arguments.
    fn matching(&mut self, predicate: PredicateId, arguments: &[Value]) -> Vec<Row> {
        let row = |tuple: &Values| {
            let (open, bound): (Vec<_>, Vec<_>) = arguments
                .iter()
                .copied()
                .zip(tuple.iter().copied())
                .partition(|pair| pair.0 == Value::UNBOUND);
            let (wanted, given): (Values, Values) = bound.into_iter().unzip();
            (self.store.all_equal(&wanted, &given), open.into_iter().map(|pair| pair.1).collect())
        };
        self.fixed[&predicate].iter().map(row).filter(|row: &Row| row.0 != Formula::FALSE).collect()
    }

    /// Decides an atom of a predicate whose facts are given.
    fn look_up(&mut self, predicate: PredicateId, keys: &Values) -> (Formula, Value) {
        let mut arguments = keys.clone();
        self.program.predicates[predicate.0].value.inspect(|&at| arguments.insert(at, Value::UNBOUND));
        let rows = self.matching(predicate, &arguments);
        match self.merge(&rows) {
            (_, Value::UNBOUND) if self.program.predicates[predicate.0].total => self.guess(predicate, keys),
            (defined, value) => {
                (if self.program.predicates[predicate.0].total { Formula::TRUE } else { defined }, value)
            }
        }
    }

    /// Decides an atom whose truth is left to the search.
    fn guess(&mut self, predicate: PredicateId, keys: &Values) -> (Formula, Value) {
        let declared = &self.program.predicates[predicate.0];
        let formula = if declared.total {
            Formula::TRUE
        } else if declared.plain && keys.iter().any(|&key| self.store.is_stamped(key)) {
            Formula::FALSE
        } else {
            self.store.formula(Gate::Fact(predicate, keys.clone()))
        };
        let value = declared
            .value
            .map(|at| self.store.value(Shape::Apply(predicate, keys.clone()), declared.sorts[at]));
        (formula, value.unwrap_or(Value::UNBOUND))
    }

    /// The disjunction of the predicate's bodies, and for a function the value that they give.
    pub fn unfold(&mut self, predicate: PredicateId, keys: &[Value]) -> Result<(Formula, Value), Stop> {
        let mut rows = Vec::new();
        for at in 0..self.program.rules[predicate.0].len() {
            let id = self.program.rules[predicate.0][at];
            let body = self.program.bodies[id].clone();
            let mut reading = Reading::new(id, &body, Mode::Decide, body.value.as_slice(), &mut rows);
            let variables = body.head.iter().filter(|&&variable| Some(variable) != body.value);
            variables.zip(keys).for_each(|(&variable, &key)| reading.bindings[variable] = key);
            self.read(&mut reading, 0)?;
        }
        Ok(self.merge(&rows))
    }

    /// Whether some row holds, and the value of the first that does.
    pub fn merge(&mut self, rows: &[Row]) -> (Formula, Value) {
        let any = self.store.or(&rows.iter().map(|row| row.0).collect::<Vec<_>>());
        let mut cases = self
            .grouped(rows.to_vec())
            .into_iter()
            .rev()
            .filter_map(|(guard, row)| Some((guard, *row.first()?)));
        let last = cases.next().map_or(Value::UNBOUND, |(_, value)| value);
        (any, cases.fold(last, |rest, (guard, value)| self.store.choose(guard, value, rest)))
    }

    /// One row for each tuple of values.
    pub fn grouped(&mut self, rows: Vec<Row>) -> Vec<Row> {
        if rows.len() < 2 {
            return rows;
        }
        let (mut groups, mut positions) = (Vec::<(Vec<Formula>, Values)>::new(), AHashMap::new());
        for (guard, values) in rows {
            let at = *positions.entry(values.clone()).or_insert(groups.len());
            match groups.get_mut(at) {
                Some(group) => group.0.push(guard),
                None => groups.push((vec![guard], values)),
            }
        }
        groups.into_iter().map(|(guards, values)| (self.store.or(&guards), values)).collect()
    }

    /// The values of the unbound arguments. The clocks are among those that are bound.
    pub fn list(
        &mut self,
        predicate: PredicateId,
        mut arguments: Values,
        mode: Mode,
    ) -> Result<Arc<[Row]>, Halt> {
        self.steadiness.rewind_call(&self.program, predicate, &mut arguments, None);
        let call = (predicate, arguments);
        let known = match (self.lists.get(&call), mode) {
            (Some(None), Mode::Sample) | (None, Mode::Sample) => self.population.lists.get(&call),
            (known, _) => known,
        };
        if let Some(known) = known {
            return known.clone().ok_or(Halt::Open);
        }
        self.budget.tick()?;
        let rows = match (self.is_guessed(predicate), mode) {
            (true, _) if self.fixed.contains_key(&predicate) => Ok(self.matching(predicate, &call.1)),
            (true, Mode::Sample) => self.sample(predicate, &call.1),
            (true, _) => Err(Halt::Open),
            (false, _) => deep(|| self.list_derived(predicate, &call.1, mode)),
        };
        let rows = match rows {
            Ok(rows) => Some(Arc::from(self.grouped(rows))),
            Err(Halt::Open) => None,
            Err(stop) => return Err(stop),
        };
        if mode == Mode::Sample { &mut self.population.lists } else { &mut self.lists }
            .insert(call, rows.clone());
        rows.ok_or(Halt::Open)
    }

    fn list_derived(
        &mut self,
        predicate: PredicateId,
        arguments: &[Value],
        mode: Mode,
    ) -> Result<Vec<Row>, Halt> {
        let mut rows = Vec::new();
        for at in 0..self.program.rules[predicate.0].len() {
            let id = self.program.rules[predicate.0][at];
            let body = self.program.bodies[id].clone();
            let given = || body.head.iter().copied().zip(arguments.iter().copied());
            let wanted: Vec<_> =
                given().filter(|(_, value)| *value == Value::UNBOUND).map(|(v, _)| v).collect();
            let mode = if mode == Mode::Sample { mode } else { Mode::List };
            let mut reading = Reading::new(id, &body, mode, &wanted, &mut rows);
            given().for_each(|(variable, value)| reading.bindings[variable] = value);
            self.read(&mut reading, 0)?;
        }
        Ok(rows)
    }

    /// Lists a base relation from the facts of the candidate.
    fn sample(&mut self, predicate: PredicateId, arguments: &[Value]) -> Result<Vec<Row>, Halt> {
        let declared = &self.program.predicates[predicate.0];
        if declared.total {
            return Err(Halt::Open);
        }
        let position = declared.value;
        let mut given = Values::from_slice(arguments);
        let wanted_value = position.map(|at| given.remove(at));
        let mut rows = Vec::new();
        for fact in self.population.facts.get(&predicate).cloned().unwrap_or_default() {
            let mut full: Values =
                given.iter().zip(fact).map(|(&a, b)| if a == Value::UNBOUND { b } else { a }).collect();
            let (mut guard, value) = self.decide(predicate, full.clone())?;
            if let Some(wanted) = wanted_value.filter(|&wanted| wanted != Value::UNBOUND) {
                let matches = self.store.equal(wanted, value);
                guard = self.store.and(&[guard, matches]);
            }
            if let Some(at) = position {
                full.insert(at, value);
            }
            rows.push((
                guard,
                full.iter().zip(arguments).filter(|(_, a)| **a == Value::UNBOUND).map(|(v, _)| *v).collect(),
            ));
        }
        Ok(rows)
    }

    /// Reads the rest of a closure with more variables bound.
    pub fn resume(
        &mut self,
        closure: &Closure,
        bound: &[(usize, Value)],
        mode: Mode,
        wanted: &[usize],
    ) -> Result<Vec<Row>, Halt> {
        let (body, mut rows) = (self.program.bodies[closure.body].clone(), Vec::new());
        let mut reading = Reading::new(closure.body, &body, mode, wanted, &mut rows);
        reading.bindings.copy_from_slice(&closure.bindings);
        bound.iter().for_each(|&(variable, value)| reading.bindings[variable] = value);
        deep(|| self.read(&mut reading, closure.done))?;
        Ok(rows)
    }

    pub fn quantifier(&self, formula: Formula) -> Result<Arc<Quantifier>, Stop> {
        match self.store.gate(formula) {
            Gate::Exists(quantifier) => Ok(quantifier.clone()),
            _ => Err(Stop::Fault(Fault::SolverState)),
        }
    }

    /// The quantifier's Skolem term.
    pub fn witness(&mut self, exists: Formula) -> Result<Value, Stop> {
        let quantifier = self.quantifier(exists)?;
        let sort = self.program.bodies[quantifier.closure.body].sorts[quantifier.variable];
        Ok(self.store.value(Shape::Witness(exists), sort))
    }

    /// The body of a quantifier for one value of its variable.
    pub fn instance(&mut self, exists: Formula, value: Value) -> Result<Formula, Stop> {
        if let Some(&known) = self.instances.get(&(exists, value)) {
            return Ok(known);
        }
        let quantifier = self.quantifier(exists)?;
        let rows = self.resume(&quantifier.closure, &[(quantifier.variable, value)], Mode::Decide, &[])?;
        let formula = self.merge(&rows).0;
        self.instances.insert((exists, value), formula);
        Ok(formula)
    }

    /// The values of a quantifier's variable that the candidate could offer.
    pub fn candidates(&mut self, exists: Formula) -> Result<Vec<Row>, Stop> {
        let quantifier = self.quantifier(exists)?;
        let source = &self.program.bodies[quantifier.closure.body].literals[quantifier.source];
        if matches!(source, Literal::Holds(atom) if self.triggers.is_empty(atom.predicate)) {
            return Ok(Vec::new());
        }
        let source = Closure { done: !(1 << quantifier.source), ..quantifier.closure.clone() };
        match self.resume(&source, &[], Mode::Sample, &[quantifier.variable]) {
            Err(Halt::Open) => {
                Ok(self.resume(&quantifier.closure, &[], Mode::Sample, &[quantifier.variable])?)
            }
            rows => Ok(rows?),
        }
    }

    /// What the member with these keys adds to an aggregate; zero if there is no such member.
    pub fn summand(&mut self, aggregate: &Closure, keys: &[Value]) -> Result<Value, Stop> {
        let body = self.program.bodies[aggregate.body].clone();
        let bound: Vec<_> = body.head.iter().copied().zip(keys.iter().copied()).collect();
        let rows = self.resume(aggregate, &bound, Mode::Decide, body.value.as_slice())?;
        let (member, weight) = self.merge(&rows);
        Ok(self.store.choose(member, if weight == Value::UNBOUND { Value::ONE } else { weight }, Value::ZERO))
    }

    /// All that the value can be, if its sort is finite.
    pub fn options(&mut self, value: Value) -> Option<Vec<Value>> {
        self.store.options(value).map(<[_]>::to_vec).or_else(|| self.finite(self.store.sort(value)))
    }

    /// All the values of a clock or a finite sort.
    pub fn finite(&mut self, sort: Sort) -> Option<Vec<Value>> {
        match sort {
            Sort::Clock(clock) => {
                self.saw_horizon |= clock == Clock::Time;
                Some((0..=self.clocks.last(clock)).map(|tick| self.store.natural(tick)).collect())
            }
            Sort::Symbolic(id) => {
                let names = self.program.values(sort)?.iter();
                Some(
                    names
                        .map(|name| {
                            self.store.value(Shape::Symbol(id, name.clone(), Default::default()), sort)
                        })
                        .collect(),
                )
            }
            Sort::Integer | Sort::Real => None,
        }
    }

    pub fn value_of(&mut self, constant: &Constant) -> Value {
        match constant {
            Constant::Number(number) => self.store.number(number.clone()),
            Constant::Symbol { sort, name, stamps } => {
                self.store.value(Shape::Symbol(*sort, name.clone(), stamps[..].into()), Sort::Symbolic(*sort))
            }
        }
    }

    /// Takes note of a base fact, for the rules that it may make fire.
    pub fn observe(&mut self, predicate: PredicateId, value: Option<Value>) {
        let value = value.filter(|&value| self.program.values(self.store.sort(value)).is_some());
        let name = |value| {
            if let Shape::Symbol(_, name, _) = self.store.shape(value) { Some(name.clone()) } else { None }
        };
        self.triggers.observe(predicate, value.and_then(name));
    }

    /// Forgets the samples, after [`Self::range_reach`] has changed.
    pub fn resample(&mut self) {
        self.population.lists.clear();
        self.range_ends.clear();
    }

    pub fn repopulate(&mut self, facts: AHashMap<PredicateId, Vec<Values>>, elements: Vec<Value>) {
        if facts != self.population.facts || elements != self.population.elements {
            self.population = Population { facts, elements, lists: AHashMap::new() };
            self.range_ends.clear();
        }
    }
}
