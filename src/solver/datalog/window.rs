//! A schema for the last step of any long instance, so that one question can stand for all later times.
//!
//! A predicate is *carried* if its facts at one time come from its own at the time before. In the window it has any
//! facts at all until the last time. Every other predicate keeps its rules. That is sound as far as those are *local*:
//! they speak of one time and the one before, and compare the time only with small constants. Then the end of an
//! instance, moved back in time, is an instance of the window. What is not local is left out.
//!
//! Cutting an instance off at a time is sound only because no function has a time as its value, which the parser checks.

use std::sync::Arc;

use super::strata::tick;
use super::{Atom, Clock, Comparison, Literal, Predicate, PredicateId, Rule, Schema, Sort, Term, Variable};

/// A schema that looks further back than this, or names a later time, gets no window.
const LONGEST: usize = 8;

pub struct Window {
    pub schema: Schema,
    /// The last time. The window says nothing of instances that end earlier.
    pub last: usize,
    /// The goal, as a predicate of the time at which it holds.
    pub goal: PredicateId,
    /// Predicates of the time that may never hold: a carried fact about a value that another predicate lacks, or a
    /// carried function with no value.
    pub breaches: Vec<PredicateId>,
    /// The schema for the times before the last: as the window, but what is carried is derived from time 0 on.
    pub beginning: Schema,
}

/// `goal` has one rule and no arguments. `None` if that rule is not local.
pub fn window(schema: &Schema, goal: PredicateId) -> Option<Window> {
    let mut whole = schema.clone();
    let [rule] = schema.rules.iter().filter(|rule| head(rule) == Some(goal)).collect::<Vec<_>>()[..] else {
        return None;
    };
    let goal = define(&mut whole, rule.variables.clone(), &[time_of(rule)?], rule.body.clone());
    let mut is_carried = vec![false; schema.predicates.len()];
    for rule in &schema.rules {
        let steps_back = |(atom, _): (&Atom, bool)| {
            Some(atom.predicate) == head(rule) && lag(schema, rule, atom) == Some(1)
        };
        if let Some(id) = head(rule).filter(|_| rule.body.iter().flat_map(Literal::atoms).any(steps_back)) {
            is_carried[id.0] = true;
        }
    }
    let carried: Vec<_> = schema.predicate_ids().filter(|id| is_carried[id.0]).collect();
    let mut breaches: Vec<_> = carried.iter().flat_map(|&id| breaches(schema, &mut whole, id)).collect();
    is_carried.resize(whole.predicates.len(), false);

    let reaches = reaches(&whole, &is_carried);
    let reach = |rule: &Rule| reach(&whole, rule, &reaches);
    reaches[goal.0]?;
    breaches.retain(|breach| reaches[breach.0].is_some());
    let last = 2 + whole.rules.iter().filter_map(|rule| reach(rule)).max()?;
    let mut is_derived_last = is_carried.clone();
    for rule in whole.rules.iter().filter(|rule| reach(rule).is_none()) {
        head(rule).inspect(|id| is_derived_last[id.0] = false);
    }

    let is_kept = |rule: &&Arc<Rule>| match head(rule) {
        Some(id) if is_carried[id.0] => is_derived_last[id.0],
        Some(id) => reaches[id.0].is_some(),
        None => reach(rule).is_some(),
    };
    let mut beginning =
        Schema { rules: whole.rules.iter().filter(is_kept).cloned().collect(), ..whole.clone() };
    let from = |rule: &Rule, first: usize| {
        let bound = time_of(rule)
            .map(|time| Literal::Compare(natural(first), Comparison::LessOrEqual, Term::Variable(time)));
        Arc::new(Rule { body: bound.into_iter().chain(rule.body.clone()).collect(), ..rule.clone() })
    };
    let late = |rule: &Arc<Rule>| match head(rule) {
        Some(id) if is_carried[id.0] => from(rule, last),
        Some(_) => rule.clone(),
        None => from(rule, last - 1),
    };
    let mut window = Schema { rules: beginning.rules.iter().map(late).collect(), ..whole.clone() };
    for id in carried {
        let declared =
            Predicate { name: format!("any_{}", schema[id].name), base: true, ..schema[id].clone() };
        let (variables, atom) = general(schema, id);
        let time = tick(schema, &atom, Clock::Time)?.clone();
        let free = |schema: &mut Schema, end: usize| {
            let any = Literal::Holds(Atom { predicate: schema.declare(declared.clone()), ..atom.clone() });
            let body = vec![Literal::Compare(time.clone(), Comparison::Less, natural(end)), any];
            schema.rules.push(Arc::new(Rule {
                head: Some(atom.clone()),
                body,
                variables: variables.clone(),
                origin: None,
            }));
        };
        free(&mut window, last + usize::from(!is_derived_last[id.0]));
        if !is_derived_last[id.0] {
            free(&mut beginning, last);
        }
    }
    Some(Window { schema: window, last, goal, breaches, beginning })
}

fn head(rule: &Rule) -> Option<PredicateId> {
    rule.head.as_ref().map(|head| head.predicate)
}

fn natural(number: usize) -> Term {
    Term::integer(number as i64)
}

fn time_of(rule: &Rule) -> Option<Variable> {
    rule.variables.iter().position(|variable| variable.1 == Sort::TIME)
}

/// How many times back the atom looks from the rule's time. `None` unless that is 0 or 1.
fn lag(schema: &Schema, rule: &Rule, atom: &Atom) -> Option<usize> {
    tick(schema, atom, Clock::Time).map_or(Some(0), |term| lag_of(term, time_of(rule)?))
}

fn lag_of(term: &Term, time: Variable) -> Option<usize> {
    [Term::Variable(time), Term::Variable(time).previous()].iter().position(|known| known == term)
}

/// By predicate, the time after which its facts no longer depend on where time begins. `None` if it is not local.
fn reaches(schema: &Schema, is_carried: &[bool]) -> Vec<Option<usize>> {
    let mut reaches: Vec<_> =
        schema.predicates.iter().map(|it| (!it.sorts.contains(&Sort::ROUND)).then_some(0)).collect();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for rule in &schema.rules {
            let Some(id) = head(rule).filter(|id| !is_carried[id.0]) else { continue };
            let joined = reaches[id.0].zip(reach(schema, rule, &reaches)).map(|(known, own)| known.max(own));
            has_changed |= std::mem::replace(&mut reaches[id.0], joined) != joined;
        }
    }
    reaches
}

fn reach(schema: &Schema, rule: &Rule, reaches: &[Option<usize>]) -> Option<usize> {
    let clocks: Vec<_> = rule.variables.iter().filter(|variable| variable.1.is_clock()).collect();
    let time = time_of(rule);
    let has_its_time = |head: &Atom| tick(schema, head, Clock::Time).cloned() == time.map(Term::Variable);
    if clocks.len() > usize::from(time.is_some()) || !rule.head.iter().all(has_its_time) {
        return None;
    }
    let mut reach =
        rule.head.as_ref().map_or(Some(0), |head| uses_time_locally(schema, head, time).then_some(0))?;
    let mut pending: Vec<&Literal> = rule.body.iter().collect();
    while let Some(literal) = pending.pop() {
        reach = reach.max(match literal {
            Literal::Holds(atom) | Literal::Not(atom) if uses_time_locally(schema, atom, time) => {
                lag(schema, rule, atom)? + reaches[atom.predicate.0]?
            }
            Literal::Compare(left, _, right) if is_data(left, time) && is_data(right, time) => 0,
            Literal::Compare(clock, _, Term::Number(bound))
            | Literal::Compare(Term::Number(bound), _, clock) => {
                lag_of(clock, time?)? + usize::try_from(bound.to_i64()?).ok()?
            }
            Literal::Any(_) => 0,
            Literal::Between(variable, low, high)
                if Some(*variable) != time && is_data(low, time) && is_data(high, time) =>
            {
                0
            }
            // An aggregate over all times, or one whose result is a time, is not local.
            Literal::Aggregate(aggregate) => {
                let inner = aggregate.keys.iter().chain(&aggregate.weight).chain([&aggregate.result]);
                let mut is_inside = inner.into_iter().any(|&variable| Some(variable) == time);
                for literal in &aggregate.body {
                    literal.each_variable(&mut |it| {
                        is_inside |= Some(it) == time && !aggregate.outer.contains(&it)
                    });
                }
                pending.extend(&aggregate.body);
                (!is_inside).then_some(0)?
            }
            _ => return None,
        });
    }
    (reach <= LONGEST).then_some(reach)
}

fn uses_time_locally(schema: &Schema, atom: &Atom, time: Option<Variable>) -> bool {
    let sorts = &schema[atom.predicate].sorts;
    let mut data = sorts.iter().zip(&atom.arguments).filter(|(sort, _)| **sort != Sort::TIME);
    sorts.iter().filter(|&&sort| sort == Sort::TIME).count() <= 1 && data.all(|(_, term)| is_data(term, time))
}

/// Whether the term means the same when the instance is moved in time. A symbol that is stamped with the time alone
/// moves with it.
fn is_data(term: &Term, time: Option<Variable>) -> bool {
    match term {
        Term::Variable(variable) => Some(*variable) != time,
        Term::Number(_) => true,
        Term::Symbol { stamps, .. } => {
            stamps.is_empty() || time.is_some_and(|time| stamps[..] == [Term::Variable(time)])
        }
        Term::Arithmetic(_, operands) => operands.iter().all(|operand| is_data(operand, time)),
    }
}

/// The predicate's atom with a variable for each argument.
fn general(schema: &Schema, predicate: PredicateId) -> (Vec<(Arc<str>, Sort)>, Atom) {
    let variables: Vec<_> = schema[predicate].sorts.iter().map(|&sort| (Arc::from("X"), sort)).collect();
    let arguments = (0..variables.len()).map(Term::Variable).collect();
    (variables, Atom { predicate, arguments })
}

fn define(
    schema: &mut Schema,
    variables: Vec<(Arc<str>, Sort)>,
    keys: &[Variable],
    body: Vec<Literal>,
) -> PredicateId {
    let (name, sorts) =
        (format!("window_{}", schema.predicates.len()), keys.iter().map(|&key| variables[key].1).collect());
    let predicate = schema.declare(Predicate { name, sorts, ..Predicate::default() });
    let head = Some(Atom { predicate, arguments: keys.iter().copied().map(Term::Variable).collect() });
    schema.rules.push(Arc::new(Rule { head, body, variables, origin: None }));
    predicate
}

/// Defines the ways in which a carried predicate could be out of step with the others: foreign keys and missing values.
/// The window would otherwise start from states with dangling links.
fn breaches(schema: &Schema, whole: &mut Schema, id: PredicateId) -> Vec<PredicateId> {
    let ((variables, atom), declared, mut found) = (general(schema, id), &schema[id], Vec::new());
    let Some(time) = declared.sorts.iter().position(|&sort| sort == Sort::TIME) else { return found };
    let keys: Vec<_> = (0..variables.len()).filter(|&at| at != time && Some(at) != declared.value).collect();
    let absent = |whole: &mut Schema, other: PredicateId, key: Variable| {
        let ((variables, atom), sorts) = (general(schema, other), &schema[other].sorts);
        let kept: Vec<_> = (0..sorts.len()).filter(|&at| Some(at) != schema[other].value).collect();
        let arguments =
            kept.iter().map(|&at| Term::Variable(if sorts[at] == Sort::TIME { time } else { key })).collect();
        Literal::Not(Atom {
            predicate: define(whole, variables, &kept, vec![Literal::Holds(atom)]),
            arguments,
        })
    };
    if let ([key], Some(_)) = (&keys[..], declared.value)
        && declared.sorts[*key].is_symbolic()
    {
        let body = vec![Literal::Any(*key), Literal::Any(time), absent(whole, id, *key)];
        found.push(define(whole, variables[..].into(), &[time], body));
    }
    for &key in keys.iter().filter(|&&key| declared.sorts[key].is_symbolic()) {
        let is_class = |&other: &PredicateId| {
            let Predicate { sorts, value, total, base, plain, .. } = &schema[other];
            let keys =
                sorts.iter().enumerate().filter(|&(at, sort)| *sort != Sort::TIME && Some(at) != *value);
            let is_stored = (*base && *plain) || is_self_recursive(schema, other);
            other != id && !total && keys.map(|(_, sort)| sort).eq([&declared.sorts[key]]) && is_stored
        };
        let has_few_values = |other: &PredicateId| {
            schema[*other].value.is_none_or(|at| schema.values(schema[*other].sorts[at]).is_some())
        };
        for other in
            schema.predicate_ids().filter(has_few_values).filter(is_class).filter(|_| has_few_values(&id))
        {
            let body = vec![Literal::Holds(atom.clone()), absent(whole, other, key)];
            found.push(define(whole, variables.clone(), &[time], body));
        }
    }
    found
}

fn is_self_recursive(schema: &Schema, id: PredicateId) -> bool {
    let rules = schema.rules.iter().filter(|rule| head(rule) == Some(id));
    rules.flat_map(|rule| &rule.body).flat_map(Literal::atoms).any(|(atom, _)| atom.predicate == id)
}
