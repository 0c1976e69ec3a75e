//! Naive bottom-up evaluation of a schema on an instance. It is the plain reading of the rules, against which the
//! solver's answers are checked.

use std::collections::BTreeSet;

use super::strata::tick;
use super::{
    Aggregate, Atom, Clock, Comparison, Constant, Instance, Literal, Number, PredicateId, Rule, Schema, Sort,
    Stratum, Term, schedule, stratify,
};
use crate::runtime::ambient;
use crate::runtime::cost::price;

/// Evaluation gives up after this many steps, since arithmetic can derive facts without end.
const MAX_STEPS: usize = 50_000_000;
/// Each row of a join counts as this many steps, so that the limit on steps also limits memory.
const ROW: usize = 10;

/// An instance with all that the rules derive from it.
#[derive(Clone, Debug)]
pub struct Database {
    relations: Vec<BTreeSet<Vec<Constant>>>,
    /// Positions in [`Schema::rules`] of the denials that the instance violates.
    pub violated: Vec<usize>,
}

impl Database {
    pub fn tuples(&self, predicate: PredicateId) -> &BTreeSet<Vec<Constant>> {
        &self.relations[predicate.0]
    }
}

/// `None` if the schema is not stratified or derives too much, or if the thread's budget ends.
pub fn evaluate(schema: &Schema, instance: &Instance) -> Option<Database> {
    let relations = schema.predicate_ids().map(|id| instance.tuples(id).cloned().collect()).collect();
    let mut rules = vec![Vec::new(); schema.predicates.len()];
    for rule in &schema.rules {
        if let Some(head) = &rule.head {
            rules[head.predicate.0].push(&**rule);
        }
    }
    let mut evaluation = Evaluation { schema, instance, rules, relations, steps: 0.into() };
    evaluation.compute(&stratify(schema).ok()?, &[]);
    let violated = (schema.rules.iter().enumerate())
        .filter(|(_, rule)| rule.head.is_none() && !evaluation.solutions(rule, &[]).is_empty())
        .map(|(position, _)| position)
        .collect();
    (evaluation.steps.get() < MAX_STEPS).then_some(Database { relations: evaluation.relations, violated })
}

type Bindings = Vec<Option<Constant>>;

struct Evaluation<'a> {
    schema: &'a Schema,
    instance: &'a Instance,
    rules: Vec<Vec<&'a Rule>>,
    relations: Vec<BTreeSet<Vec<Constant>>>,
    steps: std::cell::Cell<usize>,
}

impl Evaluation<'_> {
    fn compute(&mut self, strata: &[Stratum], ticks: &[(Clock, usize)]) {
        for stratum in strata {
            match stratum {
                Stratum::Plain(predicate) => _ = self.derive(*predicate, ticks),
                Stratum::Recursive(predicates) => {
                    while predicates.iter().filter(|&&predicate| self.derive(predicate, ticks)).count() > 0 {}
                }
                Stratum::Each(clock, inner) => {
                    for now in 0..=self.instance.clocks.last(*clock) {
                        self.compute(inner, &[ticks, &[(*clock, now)]].concat());
                    }
                }
            }
        }
    }

    /// Applies the predicate's rules once, and says whether that added a fact.
    fn derive(&mut self, predicate: PredicateId, ticks: &[(Clock, usize)]) -> bool {
        let sorts = &self.schema[predicate].sorts;
        let mut tuples = Vec::new();
        for rule in &self.rules[predicate.0] {
            let found = self.solutions(rule, ticks).into_iter();
            tuples.extend(found.filter_map(|bindings| ground(rule.head.as_ref()?, &bindings)));
        }
        tuples.retain(|tuple| tuple.iter().zip(sorts).all(|(constant, sort)| self.is_of(constant, *sort)));
        let before = self.relations[predicate.0].len();
        self.relations[predicate.0].extend(tuples);
        self.relations[predicate.0].len() > before
    }

    fn is_of(&self, constant: &Constant, sort: Sort) -> bool {
        match sort {
            Sort::Clock(clock) => {
                (Constant::from(0)..=self.instance.clocks.last(clock).into()).contains(constant)
            }
            Sort::Integer => constant.number().is_some_and(Number::is_integer),
            Sort::Real | Sort::Symbolic(_) => true,
        }
    }

    fn solutions(&self, rule: &Rule, ticks: &[(Clock, usize)]) -> Vec<Bindings> {
        let mut bindings = vec![None; rule.variables.len()];
        for &(clock, now) in ticks {
            if let Some(Term::Variable(variable)) =
                rule.head.as_ref().and_then(|head| tick(self.schema, head, clock))
            {
                bindings[*variable] = Some(now.into());
            }
        }
        self.join(rule, &rule.body, bindings)
    }

    fn join(&self, rule: &Rule, body: &[Literal], bindings: Bindings) -> Vec<Bindings> {
        let order = schedule(body, &mut bindings.iter().map(Option::is_some).collect::<Vec<_>>());
        order.into_iter().fold(vec![bindings], |rows, literal| {
            let rows = rows
                .iter()
                .take_while(|_| self.step())
                .flat_map(|row| self.extend(rule, literal, row).unwrap_or_default());
            rows.inspect(|_| self.steps.update(|steps| steps + ROW)).collect()
        })
    }

    fn step(&self) -> bool {
        self.steps.update(|steps| if ambient::charge(price::VALUE).is_ok() { steps + 1 } else { MAX_STEPS });
        self.steps.get() < MAX_STEPS
    }

    fn extend(&self, rule: &Rule, literal: &Literal, row: &Bindings) -> Option<Vec<Bindings>> {
        let keep = |holds: bool| holds.then(|| vec![row.clone()]);
        let bind = |variable: usize, values: &mut dyn Iterator<Item = Constant>| {
            let values =
                values.take_while(|_| self.step()).filter(|v| self.is_of(v, rule.variables[variable].1));
            Some(values.filter_map(|value| unify(&[Term::Variable(variable)], &[value], row)).collect())
        };
        match literal {
            Literal::Holds(atom) => match ground(atom, row) {
                Some(tuple) => keep(self.relations[atom.predicate.0].contains(&tuple)),
                None => {
                    let tuples = self.relations[atom.predicate.0].iter().take_while(|_| self.step());
                    Some(tuples.filter_map(|tuple| unify(&atom.arguments, tuple, row)).collect())
                }
            },
            Literal::Not(atom) => keep(!self.relations[atom.predicate.0].contains(&ground(atom, row)?)),
            Literal::Compare(left, comparison, right) => match (value(left, row), value(right, row)) {
                (Some(left), Some(right)) => keep(match comparison {
                    Comparison::Equal => left == right,
                    Comparison::NotEqual => left != right,
                    Comparison::Less => left < right,
                    Comparison::LessOrEqual => left <= right,
                }),
                _ if *comparison != Comparison::Equal => None,
                (None, Some(known)) => bind(left.variable()?, &mut std::iter::once(known)),
                (Some(known), None) => bind(right.variable()?, &mut std::iter::once(known)),
                (None, None) => None,
            },
            Literal::Any(variable) if row[*variable].is_some() => keep(true),
            Literal::Any(variable) => bind(
                *variable,
                &mut self.instance.domain(self.schema, rule.variables[*variable].1).into_iter(),
            ),
            Literal::Between(variable, low, high) => {
                let (low, high) = (value(low, row)?.number()?.ceil(), value(high, row)?.number()?.clone());
                if let Some(known) = &row[*variable] {
                    return keep(known.number().is_some_and(|n| n.is_integer() && low <= *n && *n <= high));
                }
                let upwards = std::iter::successors(Some(low), |number| Some(number + &Number::ONE));
                bind(*variable, &mut upwards.take_while(|number| *number <= high).map(Constant::Number))
            }
            Literal::Aggregate(aggregate) => bind(
                aggregate.result,
                &mut std::iter::once(Constant::Number(self.total(rule, aggregate, row))),
            ),
        }
    }

    fn total(&self, rule: &Rule, aggregate: &Aggregate, row: &Bindings) -> Number {
        let tuples: BTreeSet<Vec<_>> = (self.join(rule, &aggregate.body, row.clone()).iter())
            .map(|member| {
                aggregate.weight.iter().chain(&aggregate.keys).map(|&v| member[v].clone()).collect()
            })
            .collect();
        tuples.iter().fold(Number::ZERO, |sum, tuple| match (aggregate.weight, tuple.first()) {
            (Some(_), Some(Some(Constant::Number(weight)))) => &sum + weight,
            _ => &sum + &Number::ONE,
        })
    }
}

fn value(term: &Term, row: &Bindings) -> Option<Constant> {
    match term {
        Term::Variable(variable) => row[*variable].clone(),
        Term::Number(number) => Some(Constant::Number(number.clone())),
        Term::Symbol { sort, name, stamps } => {
            let stamps =
                stamps.iter().map(|stamp| value(stamp, row)?.number()?.to_i64()).collect::<Option<_>>()?;
            Some(Constant::Symbol { sort: *sort, name: name.clone(), stamps })
        }
        Term::Arithmetic(operator, operands) => {
            let (left, right) = (value(&operands[0], row)?, value(&operands[1], row)?);
            operator.apply(left.number()?, right.number()?).map(Constant::Number)
        }
    }
}

fn ground(atom: &Atom, row: &Bindings) -> Option<Vec<Constant>> {
    atom.arguments.iter().map(|term| value(term, row)).collect()
}

fn unify(terms: &[Term], tuple: &[Constant], row: &Bindings) -> Option<Bindings> {
    let mut row = std::borrow::Cow::Borrowed(row);
    for (term, constant) in terms.iter().zip(tuple) {
        match term {
            Term::Variable(variable) if row[*variable].is_none() => {
                row.to_mut()[*variable] = Some(constant.clone())
            }
            _ if value(term, &row)? == *constant => {}
            _ => return None,
        }
    }
    Some(row.into_owned())
}
