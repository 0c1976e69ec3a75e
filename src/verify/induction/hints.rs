//! Hints: each `always` or `never` query of one step is a candidate lemma for every other check.
//!
//! A query is taken apart into its clauses, so it helps in the same way however it is spelt, and a part that is true
//! helps even if the rest is not.

use bauml_lang::model::{Expr, ExprKind, Loop, Matcher, Model, Op, Query, QueryKind, Type, VariableId};

use super::build;
use super::vocabulary::may_be_null;

/// A query is not taken apart into more clauses than this.
const MOST_CLAUSES: usize = 16;

/// Closed formulas that are true in every state if the query passes, in two ranks: its clauses, and then the whole.
pub fn of_query(model: &Model, query: &Query) -> [Vec<Expr>; 2] {
    let Some(claim) = claim(model, query) else { return Default::default() };
    let ranks = match clauses(&claim) {
        clauses if (2..=MOST_CLAUSES).contains(&clauses.len()) => [clauses, vec![claim]],
        _ => [vec![claim], Vec::new()],
    };
    ranks.map(|rank| rank.into_iter().filter_map(|claim| closed(model, query, claim)).collect())
}

/// What the query says of its variables, if that is about one state.
fn claim(model: &Model, query: &Query) -> Option<Expr> {
    let [step] = &query.steps[..] else { return None };
    let Matcher::Condition(condition) = &step.matcher else { return None };
    match query.kind {
        _ if step.next || !step.without.is_empty() => None,
        QueryKind::Always => Some(condition.clone()),
        QueryKind::Never if may_be_null(model, condition, &|_| false) => {
            Some(build::compare(condition, Op::NotEqual, &Expr::boolean(true, condition.span)))
        }
        QueryKind::Never => Some(build::not(condition.clone())),
        _ => None,
    }
}

/// Conditions that are all true exactly when this one is.
fn clauses(claim: &Expr) -> Vec<Expr> {
    match &claim.kind {
        ExprKind::Operation { op: Op::And, operands } => operands.iter().flat_map(clauses).collect(),
        ExprKind::Operation { op: Op::Implies, operands } if let [premise, conclusion] = &operands[..] => {
            let implied = |part| Expr::test(Op::Implies, vec![premise.clone(), part]);
            clauses(conclusion).into_iter().map(implied).collect()
        }
        ExprKind::Operation { op: Op::Not, operands }
            if let Some(cases) = operands[0].operands_of(Op::Or) =>
        {
            cases.iter().flat_map(|case| clauses(&build::not(case.clone()))).collect()
        }
        ExprKind::Loop { iterator: Loop::ForAll, source, variables, body } => {
            let for_all = |part| {
                Expr::looping(Loop::ForAll, Expr::clone(source), variables.clone(), part, Type::Boolean)
            };
            clauses(body).into_iter().map(for_all).collect()
        }
        _ => vec![claim.clone()],
    }
}

/// The claim for all values of the variables that it mentions. `None` if one has too many values to range over.
fn closed(model: &Model, query: &Query, claim: Expr) -> Option<Expr> {
    let mentioned = claim.free_variables();
    let close = |body, &variable: &VariableId| {
        Some(build::iterate(Loop::ForAll, build::values(model, &model[variable].ty)?, variable, body))
    };
    query.variables.iter().rev().filter(|variable| mentioned.contains(variable)).try_fold(claim, close)
}
