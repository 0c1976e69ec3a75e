//! Grounding one rule body, as a join over symbolic values. The order of literals is chosen as it goes: tests and
//! functions first, then a literal with a closed list of values. A quantifier is left only for a variable that no
//! closed list gives values to.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Stop;
use super::formula::{Closure, Formula, Gate, Quantifier, Shape, Value, Values};
use super::ground::{Grounder, Halt, Row};
use super::program::{Body, BodyId};
use crate::runtime::tuning::Threshold;
use crate::solver::datalog::{Atom, Clock, Comparison, Literal, Number, Operator, Sort, Term, Variable};

/// What to do about a variable whose values cannot be listed in advance.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Quantify over it.
    Decide,
    /// Give up.
    List,
    /// Take those that the candidate instance has.
    Sample,
}

/// A body that is partly read: the values of its variables so far, and the conditions under which they have them.
pub struct Reading<'a> {
    id: BodyId,
    body: &'a Body,
    mode: Mode,
    wanted: &'a [Variable],
    rows: &'a mut Vec<Row>,
    pub bindings: SmallVec<[Value; 12]>,
    guards: SmallVec<[Formula; 8]>,
}

impl<'a> Reading<'a> {
    pub fn new(
        id: BodyId,
        body: &'a Body,
        mode: Mode,
        wanted: &'a [Variable],
        rows: &'a mut Vec<Row>,
    ) -> Self {
        let bindings = smallvec::smallvec![Value::UNBOUND; body.sorts.len()];
        Reading { id, body, mode, wanted, rows, bindings, guards: SmallVec::new() }
    }

    fn unbound(&self) -> u128 {
        self.bindings.iter().rev().fold(0, |bits, &value| bits << 1 | u128::from(value == Value::UNBOUND))
    }

    fn waiting(&self, done: u128) -> impl Iterator<Item = usize> + use<> {
        (0..self.body.literals.len()).filter(move |at| done >> at & 1 == 0)
    }

    fn require(&mut self, guard: Formula) -> Option<()> {
        self.guards.extend((guard != Formula::TRUE).then_some(guard));
        (guard != Formula::FALSE).then_some(())
    }

    /// The rest of the body. Only the variables that it still needs keep their values, so that hash-consing finds
    /// more closures equal.
    fn closure(&self, done: u128) -> Closure {
        let mut live = self.waiting(done).fold(0, |live, at| live | self.body.variables[at]);
        if self.body.supports.is_some() {
            live = self.body.head.iter().fold(live, |live, variable| live | 1 << variable);
        }
        let keep = |(variable, &value): (usize, &Value)| {
            if live >> variable & 1 == 1 { value } else { Value::UNBOUND }
        };
        Closure { body: self.id, done, bindings: self.bindings.iter().enumerate().map(keep).collect() }
    }
}

/// `Ok(None)` is a literal that is false.
type LiteralResult = Result<Option<()>, Stop>;

macro_rules! or_false {
    ($option:expr) => {
        match $option {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}

impl Grounder {
    /// Adds a row for each way to make the literals true that are not `done`.
    pub fn read(&mut self, reading: &mut Reading, mut done: u128) -> Result<(), Halt> {
        self.budget.tick()?;
        loop {
            let unbound = reading.unbound();
            let Some(at) = reading.waiting(done).find(|&at| self.is_determined(reading.body, at, unbound))
            else {
                break;
            };
            done |= 1 << at;
            if self.apply(reading, at)?.is_none() {
                return Ok(());
            }
        }
        if reading.waiting(done).next().is_some() {
            return self.branch(reading, done);
        }
        let values: Values = reading.wanted.iter().map(|&variable| reading.bindings[variable]).collect();
        if values.contains(&Value::UNBOUND) {
            return Err(Halt::Open);
        }
        let guard = self.store.and(&reading.guards);
        reading.rows.extend((guard != Formula::FALSE).then_some((guard, values)));
        Ok(())
    }

    /// Whether the literal is a test, or gives its one unbound variable a single value.
    fn is_determined(&self, body: &Body, at: usize, unbound: u128) -> bool {
        let missing = body.variables[at] & unbound;
        let is_missing = |term: &Term| term.variable().is_some_and(|variable| missing == 1 << variable);
        let lacks = |term: &Term| {
            let mut lacks = false;
            term.each_variable(&mut |variable| lacks |= missing >> variable & 1 == 1);
            lacks
        };
        missing == 0
            || match &body.literals[at] {
                Literal::Holds(atom) => {
                    self.program.predicates[atom.predicate.0].value.is_some_and(|position| {
                        is_missing(&atom.arguments[position])
                            && atom.arguments.iter().filter(|t| lacks(t)).count() == 1
                    })
                }
                Literal::Compare(left, Comparison::Equal, right) => {
                    (is_missing(left) && !lacks(right)) || (is_missing(right) && !lacks(left))
                }
                Literal::Aggregate(aggregate) => missing == 1 << aggregate.result,
                _ => false,
            }
    }

    fn apply(&mut self, reading: &mut Reading, at: usize) -> LiteralResult {
        let body = reading.body;
        match &body.literals[at] {
            Literal::Holds(atom) => {
                let mut keys = or_false!(self.arguments(reading, atom)?);
                let position = self.program.predicates[atom.predicate.0].value;
                let expected = position.map(|position| keys.remove(position));
                or_false!(self.rank(reading, atom, &keys));
                let (holds, value) = self.decide(atom.predicate, keys)?;
                or_false!(reading.require(holds));
                match (expected, position.and_then(|position| atom.arguments[position].variable())) {
                    (_, Some(variable)) => self.bind(reading, variable, value),
                    (Some(expected), None) => Ok(reading.require(self.store.equal(expected, value))),
                    (None, None) => Ok(Some(())),
                }
            }
            Literal::Not(atom) => {
                let mut keys = Values::new();
                for term in &atom.arguments {
                    keys.push(or_false!(self.term(reading, term)?));
                }
                if self.fits(reading, atom, &keys, false)?.is_none() {
                    return Ok(Some(()));
                }
                let expected =
                    self.program.predicates[atom.predicate.0].value.map(|position| keys.remove(position));
                let (mut holds, value) = self.decide(atom.predicate, keys)?;
                if let Some(expected) = expected.filter(|_| holds != Formula::FALSE) {
                    let matches = self.store.equal(expected, value);
                    holds = self.store.and(&[holds, matches]);
                }
                Ok(reading.require(!holds))
            }
            Literal::Compare(left, comparison, right) => {
                let (a, b) = (or_false!(self.term(reading, left)?), or_false!(self.term(reading, right)?));
                let holds = match (comparison, left.variable(), right.variable()) {
                    (_, Some(variable), _) if a == Value::UNBOUND => return self.bind(reading, variable, b),
                    (_, _, Some(variable)) if b == Value::UNBOUND => return self.bind(reading, variable, a),
                    (Comparison::Equal, ..) => self.store.equal(a, b),
                    (Comparison::NotEqual, ..) => !self.store.equal(a, b),
                    (Comparison::Less, ..) => self.store.less(a, b),
                    (Comparison::LessOrEqual, ..) => self.store.at_most(a, b),
                };
                Ok(reading.require(holds))
            }
            Literal::Any(_) => Ok(Some(())),
            Literal::Between(variable, low, high) => {
                let (low, high) = (or_false!(self.term(reading, low)?), or_false!(self.term(reading, high)?));
                let value = reading.bindings[*variable];
                let parts =
                    [self.store.at_most(low, value), self.store.at_most(value, high), self.whole(value)];
                Ok(reading.require(self.store.and(&parts)))
            }
            Literal::Aggregate(aggregate) => {
                let mut bindings: Values = smallvec::smallvec![Value::UNBOUND; body.sorts.len()];
                aggregate.outer.iter().for_each(|&variable| bindings[variable] = reading.bindings[variable]);
                let total = self.total(Closure { body: body.inner[at], done: 0, bindings })?;
                self.bind(reading, aggregate.result, total)
            }
        }
    }

    /// In the support of a recursive fact, the facts that it rests on must rank lower.
    fn rank(&mut self, reading: &mut Reading, atom: &Atom, keys: &Values) -> Option<()> {
        let stratum = self.program.recursive[atom.predicate.0];
        let Some(head) = reading.body.supports.filter(|head| self.program.recursive[head.0] == stratum)
        else {
            return Some(());
        };
        let head_keys = reading.body.head.iter().map(|&variable| reading.bindings[variable]).collect();
        let above = self.store.value(Shape::Apply(head, head_keys), Sort::Real);
        let below = self.store.value(Shape::Apply(atom.predicate, keys.clone()), Sort::Real);
        reading.require(self.store.less(below, above))
    }

    fn arguments(&mut self, reading: &mut Reading, atom: &Atom) -> Result<Option<Values>, Stop> {
        let mut values = Values::new();
        for term in &atom.arguments {
            values.push(or_false!(self.term(reading, term)?));
        }
        Ok(self.fits(reading, atom, &values, true)?.map(|()| values))
    }

    /// Whether the arguments are of the predicate's sorts, outside which it is false.
    fn fits(
        &mut self,
        reading: &mut Reading,
        atom: &Atom,
        values: &[Value],
        positive: bool,
    ) -> LiteralResult {
        for (at, &value) in values.iter().enumerate().filter(|(_, value)| **value != Value::UNBOUND) {
            match self.is_of(value, self.program.predicates[atom.predicate.0].sorts[at])? {
                Formula::TRUE => {}
                Formula::FALSE => return Ok(None),
                fits if positive => or_false!(reading.require(fits)),
                _ => return Err(Stop::Incomplete),
            }
        }
        Ok(Some(()))
    }

    fn is_of(&mut self, value: Value, sort: Sort) -> Result<Formula, Stop> {
        match sort {
            Sort::Clock(clock) => {
                let tick = self
                    .store
                    .constant(value)
                    .ok_or(Stop::Incomplete)?
                    .to_i64()
                    .and_then(|n| usize::try_from(n).ok());
                let late = tick.is_some_and(|tick| tick > self.clocks.last(clock));
                self.saw_horizon |= late && clock == Clock::Time;
                Ok(Formula::TRUE.when(tick.is_some() && !late))
            }
            Sort::Integer => Ok(self.whole(value)),
            Sort::Real | Sort::Symbolic(_) => Ok(Formula::TRUE),
        }
    }

    fn whole(&mut self, value: Value) -> Formula {
        if self.store.is_whole(value) {
            return Formula::TRUE;
        }
        let floor = self.store.operate(Operator::Floor, value, Value::ONE);
        self.store.equal(floor, value)
    }

    /// Gives the variable the value, or requires that it has it.
    fn bind(&mut self, reading: &mut Reading, variable: Variable, value: Value) -> LiteralResult {
        let sort = reading.body.sorts[variable];
        if reading.bindings[variable] != Value::UNBOUND {
            return Ok(reading.require(self.store.equal(reading.bindings[variable], value)));
        }
        let fits = self.is_of(value, sort)?;
        let exact = fits == Formula::TRUE || sort != Sort::Integer;
        reading.bindings[variable] =
            if exact { value } else { self.store.operate(Operator::Floor, value, Value::ONE) };
        Ok(reading.require(fits))
    }

    /// `None` where it divides by zero.
    fn term(&mut self, reading: &mut Reading, term: &Term) -> Result<Option<Value>, Stop> {
        Ok(Some(match term {
            Term::Variable(variable) => reading.bindings[*variable],
            Term::Number(number) => self.store.number(number.clone()),
            Term::Symbol { sort, name, stamps } => {
                let mut ticks = SmallVec::new();
                for stamp in stamps {
                    let stamp = or_false!(self.term(reading, stamp)?);
                    ticks.push(self.store.constant(stamp).and_then(Number::to_i64).ok_or(Stop::Incomplete)?);
                }
                self.store.value(Shape::Symbol(*sort, name.clone(), ticks), Sort::Symbolic(*sort))
            }
            Term::Arithmetic(operator, operands) => {
                let left = or_false!(self.term(reading, &operands[0])?);
                let right = or_false!(self.term(reading, &operands[1])?);
                if operator.divides() {
                    let by_zero = self.store.equal(right, Value::ZERO);
                    or_false!(reading.require(!by_zero));
                }
                self.store.operate(*operator, left, right)
            }
        }))
    }

    /// Splits on the values of some variables.
    fn branch(&mut self, reading: &mut Reading, done: u128) -> Result<(), Halt> {
        let (body, unbound) = (reading.body, reading.unbound());
        let can_list =
            |&at: &usize| body.literals[at].binds(&|variable| unbound >> variable & 1 == 0).is_some();
        let mut sources: SmallVec<[usize; 8]> = reading.waiting(done).filter(can_list).collect();
        let blind = |at: usize| !matches!(body.literals[at], Literal::Holds(_));
        sources.sort_by_key(|&at| (blind(at), (body.variables[at] & unbound).count_ones()));
        let variables =
            |at: usize| (0..body.sorts.len()).filter(move |v| (body.variables[at] & unbound) >> v & 1 == 1);

        // Clocks come first, so that every call has them and recursion through time ends.
        let mut all = sources.iter().flat_map(|&at| variables(at));
        if let Some(clock) = all.clone().find(|&variable| body.sorts[variable].is_clock()) {
            return self.try_each(reading, done, clock);
        }
        for mode in [Mode::List].into_iter().chain((reading.mode == Mode::Sample).then_some(Mode::Sample)) {
            for &at in &sources {
                match self.generate(reading, at, mode) {
                    Ok((variables, rows)) => return self.follow(reading, done | 1 << at, &variables, &rows),
                    Err(Halt::Open) => {}
                    Err(stop) => return Err(stop),
                }
            }
        }
        if let Some(finite) = all.find(|&variable| self.program.values(body.sorts[variable]).is_some()) {
            return self.try_each(reading, done, finite);
        }
        let source = *sources.first().filter(|_| reading.mode == Mode::Decide).ok_or(Halt::Open)?;
        let value = match &body.literals[source] {
            Literal::Holds(atom) => {
                self.program.predicates[atom.predicate.0].value.and_then(|at| atom.arguments[at].variable())
            }
            _ => None,
        };
        let variable = variables(source).min_by_key(|&variable| Some(variable) == value).ok_or(Halt::Open)?;
        self.quantify(reading, Quantifier { closure: reading.closure(done), variable, source })
    }

    fn quantify(&mut self, reading: &mut Reading, mut quantifier: Quantifier) -> Result<(), Halt> {
        self.steadiness.rewind(&self.program, &mut quantifier.closure);
        let (closure, variable) = (quantifier.closure.clone(), quantifier.variable);
        let exists = self.store.formula(Gate::Exists(Arc::new(quantifier)));
        let mut values: Values = reading.wanted.iter().map(|&variable| reading.bindings[variable]).collect();
        if values.contains(&Value::UNBOUND) {
            // The head is a function, so any witness gives its value.
            let witness = self.witness(exists)?;
            let rows = self.resume(&closure, &[(variable, witness)], Mode::Decide, reading.wanted)?;
            if rows.is_empty() {
                return Ok(());
            }
            values = smallvec::smallvec![self.merge(&rows).1];
        }
        reading.guards.push(exists);
        reading.rows.push((self.store.and(&reading.guards), values));
        Ok(())
    }

    fn try_each(&mut self, reading: &mut Reading, done: u128, variable: Variable) -> Result<(), Halt> {
        let values = self.finite(reading.body.sorts[variable]).unwrap_or_default();
        self.follow(reading, done, &[variable], &certain(values))
    }

    fn follow(
        &mut self,
        reading: &mut Reading,
        done: u128,
        variables: &[Variable],
        rows: &[Row],
    ) -> Result<(), Halt> {
        let (bindings, guards) = (reading.bindings.clone(), reading.guards.len());
        for (guard, values) in rows {
            self.budget.tick()?;
            let mut possible = reading.require(self.store.simplified(*guard)).is_some();
            for (&variable, &value) in variables.iter().zip(values) {
                possible = possible && self.bind(reading, variable, value)?.is_some();
            }
            if possible {
                self.read(reading, done)?;
            }
            reading.bindings.copy_from_slice(&bindings);
            reading.guards.truncate(guards);
        }
        Ok(())
    }

    /// The unbound variables of a literal, and their values.
    fn generate(
        &mut self,
        reading: &mut Reading,
        at: usize,
        mode: Mode,
    ) -> Result<(Vec<Variable>, Arc<[Row]>), Halt> {
        let body = reading.body;
        match &body.literals[at] {
            Literal::Holds(atom) => {
                let Some(arguments) = self.arguments(reading, atom)? else { return Ok(Default::default()) };
                let variables = atom.arguments.iter().filter_map(Term::variable);
                let variables =
                    variables.filter(|&variable| reading.bindings[variable] == Value::UNBOUND).collect();
                Ok((variables, self.list(atom.predicate, arguments, mode)?))
            }
            Literal::Any(variable) if mode == Mode::Sample => {
                let sort = body.sorts[*variable];
                let elements = self
                    .population
                    .elements
                    .iter()
                    .copied()
                    .filter(|&e| self.store.sort(e) == sort)
                    .collect();
                Ok((vec![*variable], certain(self.finite(sort).unwrap_or(elements))))
            }
            Literal::Between(variable, low, high) => {
                let (Some(low), Some(high)) = (self.term(reading, low)?, self.term(reading, high)?) else {
                    return Ok(Default::default());
                };
                let width = self.store.subtract(high, low);
                let known = self
                    .store
                    .constant(width)
                    .filter(|width| **width < (Threshold::ListedRange.get() as i64).into());
                let last = match (known, mode) {
                    (Some(width), _) => width.floor().to_i64().unwrap_or(-1),
                    (None, Mode::Sample) => self.range_reach,
                    (None, _) => return Err(Halt::Open),
                };
                // The least integer of the range is the negation of the floor of the negation.
                let negated = self.store.subtract(Value::ZERO, low);
                let floor = self.store.operate(Operator::Floor, negated, Value::ONE);
                let mut rows = Vec::new();
                for offset in 0..=last + 1 {
                    let offset = self.store.number(offset.into());
                    let value = self.store.subtract(offset, floor);
                    rows.push((self.store.at_most(value, high), smallvec::smallvec![value]));
                }
                self.range_ends.extend(
                    rows.last()
                        .map(|row| row.0)
                        .filter(|&more| more != Formula::FALSE && mode == Mode::Sample),
                );
                Ok((vec![*variable], rows.into()))
            }
            _ => Err(Halt::Open),
        }
    }

    /// The value of an aggregate: a plain sum if its members can be listed, each counted once.
    fn total(&mut self, mut closure: Closure) -> Result<Value, Stop> {
        self.steadiness.rewind(&self.program, &mut closure);
        let body = self.program.bodies[closure.body].clone();
        let wanted: Vec<Variable> = body.head.iter().copied().chain(body.value).collect();
        let rows = match self.resume(&closure, &[], Mode::List, &wanted) {
            Ok(rows) => self.grouped(rows),
            Err(Halt::Stop(stop)) => return Err(stop),
            Err(Halt::Open) => {
                let sort = body.value.map(|weight| body.sorts[weight]).filter(|&sort| sort == Sort::Real);
                return Ok(self.store.value(Shape::Total(Arc::new(closure)), sort.unwrap_or(Sort::Integer)));
            }
        };
        let mut summands = Vec::new();
        for (at, (guard, values)) in rows.iter().enumerate() {
            let (keys, weight) = values.split_at(body.head.len());
            let mut first = vec![*guard];
            for (earlier, others) in &rows[..at] {
                self.budget.tick()?;
                let same = self.store.all_equal(keys, others);
                first.push(!self.store.and(&[*earlier, same]));
            }
            let first = self.store.and(&first);
            summands.push(self.store.choose(
                first,
                weight.first().copied().unwrap_or(Value::ONE),
                Value::ZERO,
            ));
        }
        Ok(self.store.sum(&summands))
    }
}

fn certain(values: Vec<Value>) -> Arc<[Row]> {
    values.into_iter().map(|value| (Formula::TRUE, smallvec::smallvec![value])).collect()
}
