//! Stratification: an order in which a schema's predicates can be computed, so that each is complete before it is
//! negated. Recursion through negation is allowed where it steps back along a clock, since it is then stratified
//! tick by tick (local stratification).

use std::sync::Arc;

use ahash::AHashMap;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::{Atom, Clock, Literal, Operator, PredicateId, Rule, Schema, Sort, Term};

#[derive(Clone, Debug)]
pub enum Stratum {
    /// A predicate that needs only earlier strata.
    Plain(PredicateId),
    /// Predicates that need each other, never under negation.
    Recursive(Vec<PredicateId>),
    /// Strata to compute for each value of the clock in turn.
    Each(Clock, Vec<Stratum>),
}

struct Dependency<'a> {
    head: &'a Atom,
    on: &'a Atom,
    positive: bool,
}

/// Fails with a predicate that depends on its own negation, or on its own future.
pub fn stratify(schema: &Schema) -> Result<Vec<Stratum>, PredicateId> {
    stratify_rules(schema, &schema.rules)
}

/// The strata of the predicates that these rules define.
pub fn stratify_rules(schema: &Schema, rules: &[Arc<Rule>]) -> Result<Vec<Stratum>, PredicateId> {
    fn dependencies(rule: &Rule) -> impl Iterator<Item = Dependency<'_>> {
        rule.head.iter().flat_map(|head| {
            rule.body.iter().flat_map(Literal::atoms).map(move |(on, positive)| Dependency {
                head,
                on,
                positive,
            })
        })
    }
    let all: Vec<_> = rules.iter().flat_map(|rule| dependencies(rule)).collect();
    let mut derived: Vec<_> = rules.iter().filter_map(|rule| Some(rule.head.as_ref()?.predicate)).collect();
    derived.sort();
    derived.dedup();
    split(schema, &derived, all.iter().collect(), &[Clock::Time, Clock::Round])
}

fn split(
    schema: &Schema,
    predicates: &[PredicateId],
    dependencies: Vec<&Dependency>,
    clocks: &[Clock],
) -> Result<Vec<Stratum>, PredicateId> {
    let mut graph = DiGraph::<PredicateId, &Dependency>::new();
    let nodes: AHashMap<_, _> = predicates.iter().map(|&id| (id, graph.add_node(id))).collect();
    for dependency in dependencies {
        if let (Some(&head), Some(&on)) =
            (nodes.get(&dependency.head.predicate), nodes.get(&dependency.on.predicate))
        {
            graph.add_edge(head, on, dependency);
        }
    }
    let mut strata = Vec::new();
    for component in kosaraju_scc(&graph) {
        let mut members: Vec<_> = component.iter().map(|&node| graph[node]).collect();
        members.sort();
        let edges = component.iter().flat_map(|&node| graph.edges(node)).map(|edge| *edge.weight());
        let inner: Vec<_> = edges.filter(|edge| members.binary_search(&edge.on.predicate).is_ok()).collect();
        let steps_back = |clock: Clock| {
            let lags: Option<Vec<_>> = inner.iter().map(|edge| lag(schema, edge, clock)).collect();
            lags.filter(|lags| lags.contains(&true))
        };
        strata.push(if inner.is_empty() {
            Stratum::Plain(members[0])
        } else if let Some((clock, lags)) = clocks.iter().find_map(|&clock| Some((clock, steps_back(clock)?)))
        {
            let same_tick = inner.iter().zip(lags).filter(|(_, lags)| !lags).map(|(edge, _)| *edge).collect();
            let others: Vec<_> = clocks.iter().copied().filter(|&other| other != clock).collect();
            Stratum::Each(clock, split(schema, &members, same_tick, &others)?)
        } else if let Some(negative) = inner.iter().find(|edge| !edge.positive) {
            return Err(negative.head.predicate);
        } else {
            Stratum::Recursive(members)
        });
    }
    Ok(strata)
}

/// Whether a dependency goes to an earlier tick or to the same one; `None` if it may go to a later one.
fn lag(schema: &Schema, dependency: &Dependency, clock: Clock) -> Option<bool> {
    let (head, on) = (tick(schema, dependency.head, clock)?, tick(schema, dependency.on, clock)?);
    match on {
        _ if on == head => Some(false),
        Term::Arithmetic(Operator::Subtract, operands) => match &**operands {
            [from, Term::Number(lag)] if from == head && lag.is_positive() => Some(true),
            _ => None,
        },
        _ => None,
    }
}

/// The atom's first argument of the clock's sort.
pub(super) fn tick<'a>(schema: &Schema, atom: &'a Atom, clock: Clock) -> Option<&'a Term> {
    let position = schema[atom.predicate].sorts.iter().position(|&sort| sort == Sort::Clock(clock))?;
    atom.arguments.get(position)
}
