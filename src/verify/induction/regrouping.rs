//! A hint about totals, said again owner by owner.
//!
//! "The balance is all that was received, less all refunds" has two sums over unrelated sets. If each refund belongs to
//! one payment, it says the same as one sum: over the payments, of what each received less its own refunds. In that
//! form a lemma about one payment bounds the total.

use bauml_lang::model::{ClassId, Expr, ExprKind, Loop, Model, Navigation, Op, Type, VariableId};

use super::build::{self, arithmetic, instances, integer};
use super::vocabulary::may_be_null;
use crate::translate::Reason;

/// A term of a sum, and whether it is added.
type Term = (Expr, bool);

/// A formula that has the value of the hint in every valid state, with the multiplicities that make it so. `None` if
/// the hint has no totals to join. `variables` has one for each class, and the hint mentions none of them.
pub fn by_owner(model: &Model, hint: &Expr, variables: &[VariableId]) -> Option<(Expr, Vec<Reason>)> {
    let (mut restated, mut because) = (hint.clone(), Vec::new());
    restated.rewrite(&mut |part| {
        use Op::*;
        if let ExprKind::Operation {
            op: Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual,
            operands,
        } = &mut part.kind
            && let [left, right] = &mut operands[..]
            // Moving a term across keeps the meaning only if all have values.
            && [&*left, &*right].iter().all(|side| is_number(side) && !may_be_null(model, side, &|_| false))
        {
            let terms = [terms(left, false), terms(right, true)].concat();
            let joined = model.class_ids().filter_map(|owner| join(model, &terms, owner, variables[owner.0]));
            if let Some((rest, total, reasons)) = joined.min_by_key(|(rest, ..)| rest.len()) {
                (*left, *right) = (sum_of(rest.into_iter().map(|(term, is_added)| (term, !is_added))), total);
                because.extend(reasons);
            }
        }
    });
    (!because.is_empty()).then_some((restated, because))
}

fn is_number(expr: &Expr) -> bool {
    matches!(expr.ty, Type::Integer | Type::Real)
}

fn terms(sum: &Expr, is_added: bool) -> Vec<Term> {
    match &sum.kind {
        ExprKind::Operation { op: op @ (Op::Add | Op::Subtract), operands }
            if let [first, second] = &operands[..]
                && operands.iter().all(is_number) =>
        {
            [terms(first, is_added), terms(second, is_added == (*op == Op::Add))].concat()
        }
        _ => vec![(sum.clone(), is_added)],
    }
}

fn sum_of(terms: impl IntoIterator<Item = Term>) -> Expr {
    let (added, taken): (Vec<_>, Vec<_>) = terms.into_iter().partition(|term| term.1);
    let added = added.into_iter().map(|term| term.0).reduce(|sum, term| arithmetic(Op::Add, &sum, &term));
    taken
        .iter()
        .fold(added.unwrap_or_else(|| integer(0)), |sum, term| arithmetic(Op::Subtract, &sum, &term.0))
}

/// The terms that have no share for each owner, and one sum of the shares of the others, if those are several.
fn join(
    model: &Model,
    terms: &[Term],
    owner: ClassId,
    variable: VariableId,
) -> Option<(Vec<Term>, Expr, Vec<Reason>)> {
    let object = model.variable(variable, model[owner].span);
    let (mut rest, mut shares, mut because) = (Vec::new(), Vec::new(), Vec::new());
    for (term, is_added) in terms {
        // An inner comparison may have been restated with this variable already.
        let mut is_taken = false;
        term.walk(&mut |part| is_taken |= part.as_variable() == Some(variable));
        match share(model, term, owner, &object).filter(|_| !is_taken) {
            Some((share, reason)) => {
                shares.push((share, *is_added));
                because.extend(reason);
            }
            None => rest.push((term.clone(), *is_added)),
        }
    }
    (shares.len() > 1 && !because.is_empty())
        .then(|| (rest, build::sum(instances(owner), variable, sum_of(shares)), because))
}

/// What one owner contributes to a sum or a size over a whole class: its own part, or that of the objects it owns.
fn share(model: &Model, total: &Expr, owner: ClassId, object: &Expr) -> Option<(Expr, Option<Reason>)> {
    let mut source = total.operands_of(Op::Sum).or(total.operands_of(Op::Size))?.first()?;
    let mut steps = Vec::new();
    while let ExprKind::Loop {
        iterator: iterator @ (Loop::Select | Loop::Reject | Loop::Collect),
        source: inner,
        variables,
        body,
    } = &source.kind
    {
        steps.push((*iterator, variables, body));
        source = inner;
    }
    let ExprKind::AllInstances { class, .. } = source.kind else { return None };
    if class == owner {
        let mut value = total.operands_of(Op::Size).map(|_| integer(1));
        for (iterator, variables, body) in steps {
            let &[variable] = &variables[..] else { return None };
            let body = build::substituted(model, body, &[(variable, object.clone())]);
            value = Some(match (iterator, value) {
                (Loop::Collect, None) if is_number(&body) => body,
                (Loop::Select | Loop::Reject, Some(value)) if !may_be_null(model, &body, &|_| false) => {
                    let is_counted = if iterator == Loop::Select { body } else { build::not(body) };
                    let (ty, [condition, then, otherwise]) =
                        (value.ty.clone(), [is_counted, value, integer(0)].map(Box::new));
                    build::expr(ExprKind::If { condition, then, otherwise }, ty)
                }
                _ => return None,
            });
        }
        return Some((value?, None));
    }
    let ends = model.association_ids().flat_map(|association| [(association, 0, 1), (association, 1, 0)]);
    let (association, from, to) = ends.into_iter().find(|&(association, from, to)| {
        let roles = &model[association].roles;
        roles.len() == 2
            && (roles[from].class, roles[to].class) == (owner, class)
            && (roles[from].lower, roles[from].upper) == (1, Some(1))
    })?;
    let mut share = total.clone();
    let mut source = &mut share;
    for _ in 0..=steps.len() {
        source = source.children_mut().into_iter().next()?;
    }
    *source = build::navigate(object, Navigation::ToEnd { association, from, to }, class, false);
    Some((share, Some(Reason::multiplicity(&model[association], &model[association].roles[from]))))
}
