//! Vacuity checks (Beer et al.): a `never` or `always` query passes in vain if not even its start can happen.

use std::borrow::Cow;

use bauml_lang::model::{Check, Expr, Goal, Matcher, Model, Op, QueryId, QueryKind};

use crate::runtime::tuning::Technique;

/// Adds the query that asks for no more than the start of this one: its first step, or for a single
/// step, its event or the existence of its variables.
pub fn first_step(model: &mut Cow<Model>, check: &Check) -> Option<Goal> {
    let Goal::Query(id) = check.goal else { return None };
    let mut query = model[id].clone();
    let has_objects = query.variables.iter().any(|&variable| model[variable].ty.class().is_some());
    match &mut query.steps[..] {
        _ if check.expects_reachable || !Technique::VacuityCheck.is_on() => return None,
        [only] => match &mut only.matcher {
            Matcher::On(_, condition) => _ = condition.take()?,
            // It still mentions the variables, which must then have their types.
            Matcher::Condition(condition) if has_objects => {
                *condition = Expr::test(Op::Or, vec![Expr::boolean(true, condition.span), condition.clone()]);
            }
            Matcher::Condition(_) => return None,
        },
        _ => query.steps.truncate(1),
    }
    query.kind = QueryKind::Possible;
    model.to_mut().queries.push(query);
    Some(Goal::Query(QueryId(model.queries.len() - 1)))
}
