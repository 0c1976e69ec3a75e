//! What is to be shown, in one form for both kinds of check: `finishes:S` is the `always possible` query that an
//! instance in `S` gets to a destination.

use bauml_lang::model::*;

use super::ocl;
use crate::interpret::{Limit, Run, State, Value, evaluate};

pub struct Claim<'m> {
    pub id: QueryId,
    pub query: &'m Query,
    /// For `finishes:`, the state that the instance is in.
    pub state: Option<ClassId>,
    pub variables: Vec<Expr>,
    /// Where a continuation is asked for: the variables have their types, and `from` is true.
    pub domain: Expr,
}

/// A state in a claim's domain, with values for its variables.
#[derive(Clone)]
pub struct Sample {
    pub state: State,
    pub bindings: Vec<(VariableId, Value)>,
    /// A run that ends in the state. Without one, the state is valid but perhaps never reached.
    pub run: Option<Run>,
}

impl<'m> Claim<'m> {
    pub fn new(model: &'m Model, id: QueryId, state: Option<ClassId>) -> Claim<'m> {
        let query = &model[id];
        let variables: Vec<_> =
            query.variables.iter().map(|&variable| model.variable(variable, query.span)).collect();
        let typed = variables.iter().filter_map(|one| Some(ocl::is_kind_of(one, one.ty.class()?)));
        Claim { id, query, state, domain: ocl::all(typed.chain(query.from.clone())), variables }
    }

    /// The condition that is all there is to reach, if the query is as simple as that.
    pub fn destination(&self) -> Option<&'m Expr> {
        match &self.query.steps[..] {
            [Step { next: false, matcher: Matcher::Condition(condition), .. }] => Some(condition),
            _ => None,
        }
    }

    /// The first variable that is an instance of an artifact, with the artifact.
    pub fn instance(&self, model: &Model) -> Option<(&Expr, ClassId)> {
        self.variables.iter().find_map(|variable| {
            let mut classes = model.ancestors(variable.ty.class()?).into_iter();
            Some((variable, classes.find(|&class| model[class].kind == ClassKind::Artifact)?))
        })
    }
}

impl Sample {
    pub fn value(&self, model: &Model, expr: &Expr) -> Result<Value, Limit> {
        evaluate(model, &self.state, &self.bindings, expr)
    }

    pub fn satisfies(&self, model: &Model, condition: &Expr) -> bool {
        self.value(model, condition).is_ok_and(|value| value.is_true())
    }
}

/// Adds the query that `finishes:` asks of a state of an artifact.
pub fn add_query(model: &mut Model, state: ClassId, artifact: ClassId, variable: VariableId) -> QueryId {
    let (name, span) = (model[state].name.clone(), model[state].span);
    let (instance, destinations) = (model.variable(variable, span), model.destinations(state));
    let is_gone =
        matches!(destinations, Destinations::Ends(_)).then(|| ocl::not(ocl::is_kind_of(&instance, artifact)));
    let has_arrived = destinations.states().iter().map(|&end| ocl::is_kind_of(&instance, end)).chain(is_gone);
    let steps = vec![Step {
        next: false,
        matcher: Matcher::Condition(ocl::any(has_arrived)),
        without: Vec::new(),
        span,
    }];
    let from = Some(ocl::is_kind_of(&instance, state));
    model.queries.push(Query {
        name,
        kind: QueryKind::AlwaysPossible,
        variables: vec![variable],
        from,
        steps,
        span,
    });
    QueryId(model.queries.len() - 1)
}

/// Adds the variable for an instance of the artifact. It has the name that the events give it.
pub fn add_instance(model: &mut Model, artifact: ClassId) -> VariableId {
    let subject = model.events.iter().flat_map(|event| &event.subjects).find(|subject| subject.1 == artifact);
    let name =
        subject.map_or_else(|| lower_first(&model[artifact].name), |subject| model[subject.0].name.clone());
    model.add_variable(&name, Type::Class(artifact), model[artifact].span)
}

/// The states of the artifact that are no end, those with the fewest arrows to a destination first.
pub fn nearest_first(model: &Model, artifact: ClassId) -> Vec<ClassId> {
    let mut waiting = model.passing_states();
    waiting.retain(|&state| model[state].kind == ClassKind::State(artifact));
    let is_in_circuit = |state: &ClassId| matches!(model.destinations(*state), Destinations::Onward(_));
    let has_ends =
        waiting.first().is_some_and(|&state| matches!(model.destinations(state), Destinations::Ends(_)));
    let mut order: Vec<ClassId> = waiting.extract_if(.., |state| !has_ends && is_in_circuit(state)).collect();
    let arrows: Vec<_> = model.transitions.iter().filter(|arrow| arrow.artifact == artifact).collect();
    loop {
        let leads_on =
            arrows.iter().filter(|arrow| arrow.target.is_none_or(|target| !waiting.contains(&target)));
        let nearest: std::collections::BTreeSet<_> =
            leads_on.filter_map(|arrow| arrow.source).filter(|source| waiting.contains(source)).collect();
        if nearest.is_empty() {
            return order.into_iter().chain(waiting).collect();
        }
        waiting.retain(|state| !nearest.contains(state));
        order.extend(nearest);
    }
}
