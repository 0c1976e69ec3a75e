//! Predicate mining: the conditions, sums and constants that the model's author wrote are the likeliest parts of
//! its lemmas.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{
    Action, AttributeId, Expr, ExprKind, Guard, Literal, Loop, Matcher, Model, Moment, Op, Query, QueryKind,
    Type, VariableId,
};
use num_rational::BigRational;
use num_traits::Zero;

use super::build;
use crate::runtime::tuning::Threshold;

/// An expression about one object variable, or about none.
pub struct MinedExpr {
    pub about: Option<VariableId>,
    pub expr: Expr,
}

#[derive(Default)]
pub struct MinedPredicates {
    pub conditions: Vec<MinedExpr>,
    /// Sizes and sums.
    pub quantities: Vec<MinedExpr>,
    /// The constants that each attribute may be bounded by.
    pub thresholds: BTreeMap<AttributeId, BTreeSet<BigRational>>,
    /// The expressions that read the clock and the constants with no value.
    pub globals: Vec<Expr>,
    /// The bodies of closures.
    pub steps: Vec<MinedExpr>,
}

impl MinedPredicates {
    pub fn of(model: &Model) -> MinedPredicates {
        let mut mined = MinedPredicates::default();
        for query in
            model.queries.iter().filter(|query| matches!(query.kind, QueryKind::Never | QueryKind::Always))
        {
            mined.conditions.extend(violation(model, query).map(|expr| MinedExpr { about: None, expr }));
            if let (Some(body), [variable]) = (single_condition(query), &query.variables[..]) {
                mined.conditions.extend(
                    model[*variable]
                        .ty
                        .class()
                        .map(|_| MinedExpr { about: Some(*variable), expr: body.clone() }),
                );
            }
        }
        let mut statements: Vec<Vec<&Expr>> =
            model.queries.iter().map(|query| conditions(query).collect()).collect();
        statements.extend(model.tasks.iter().map(|task| task.pre.iter().chain(&task.post).collect()));
        let guards = model
            .events
            .iter()
            .flat_map(|event| &event.edges)
            .filter_map(|edge| if let Guard::When(guard) = &edge.guard { Some(guard) } else { None });
        let singles = guards
            .chain(model.transitions.iter().flat_map(|transition| &transition.guard))
            .chain(&model.initially);
        statements.extend(
            singles
                .chain(model.constraints.iter().map(|constraint| &constraint.body))
                .chain(model.defs.iter().map(|def| &def.body))
                .map(|expr| vec![expr]),
        );
        statements.iter().for_each(|statement| mined.read(model, statement));
        mined.follow_assignments(model);
        mined
    }

    fn read(&mut self, model: &Model, statement: &[&Expr]) {
        let (mut attributes, mut constants) = (BTreeSet::new(), BTreeSet::from([BigRational::zero()]));
        for expr in statement {
            expr.walk(&mut |part| {
                self.note_global(model, part);
                constants.extend(constant(part));
                let list = match &part.kind {
                    ExprKind::Attribute { attribute, .. } if part.ty != Type::Boolean => {
                        return attributes.extend([*attribute]);
                    }
                    ExprKind::Loop { iterator: Loop::Closure, body, variables, .. } => {
                        return self.steps.extend(
                            mine(model, body).filter(|step| step.about == variables.first().copied()),
                        );
                    }
                    ExprKind::Operation { op: Op::Size | Op::Sum, .. } => &mut self.quantities,
                    _ if is_atom(part) => &mut self.conditions,
                    _ => return,
                };
                list.extend(mine(model, part));
            });
        }
        for attribute in attributes {
            let known = self.thresholds.entry(attribute).or_default();
            known.extend(
                constants.iter().take(Threshold::MinedBounds.get().saturating_sub(known.len())).cloned(),
            );
        }
    }

    fn note_global(&mut self, model: &Model, part: &Expr) {
        let read = |expr: &Expr| match expr.kind {
            ExprKind::Attribute { attribute, moment: Moment::Now, .. } if model.is_global(attribute) => {
                Some(attribute)
            }
            _ => None,
        };
        if read(part).is_some() && self.globals.iter().all(|known| read(known) != read(part)) {
            self.globals.push(part.clone());
        }
    }

    /// Where `a = b + k` is an effect, a bound on one attribute suggests a bound on the other.
    fn follow_assignments(&mut self, model: &Model) {
        let mut steps = Vec::new();
        for effect in model.tasks.iter().flat_map(|task| &task.effects) {
            let Action::SetAttribute { attribute: target, value, .. } = &effect.action else { continue };
            let (source, offset) = match (value.operands_of(Op::Add), value.operands_of(Op::Subtract)) {
                (Some([source, offset]), _) => (source, constant(offset)),
                (_, Some([source, offset])) => (source, constant(offset).map(|offset| -offset)),
                _ => (value, Some(BigRational::zero())),
            };
            if let (ExprKind::Attribute { attribute: source, .. }, Some(offset)) = (&source.kind, offset)
                && source != target
            {
                steps.push((*source, *target, offset));
            }
        }
        // A bound is carried along assignments in both directions. Each attribute has room for only a few, so the
        // bounds of attributes at the end of a chain, which queries tend to ask about, are carried first.
        let asked: BTreeSet<AttributeId> = steps
            .iter()
            .map(|step| step.1)
            .filter(|&attribute| steps.iter().all(|step| step.0 != attribute))
            .collect();
        let mut pending: Vec<_> = self
            .thresholds
            .iter()
            .flat_map(|(&attribute, values)| values.iter().map(move |value| (attribute, value.clone())))
            .collect();
        pending.sort_by_key(|(attribute, _)| asked.contains(attribute));
        while let Some((attribute, value)) = pending.pop() {
            for (source, target, offset) in &steps {
                let next = [(*target, *source, &value - offset), (*source, *target, &value + offset)];
                for (_, other, value) in next.into_iter().filter(|(from, ..)| *from == attribute) {
                    let known = self.thresholds.entry(other).or_default();
                    if known.len() < Threshold::MinedBounds.get() && known.insert(value.clone()) {
                        pending.push((other, value));
                    }
                }
            }
        }
    }
}

pub fn constant(expr: &Expr) -> Option<BigRational> {
    match &expr.kind {
        ExprKind::Literal(Literal::Integer(value)) => Some(value.clone().into()),
        ExprKind::Literal(Literal::Real(value)) => Some(value.clone()),
        ExprKind::Operation { op: Op::Negate, operands } => constant(operands.first()?).map(|value| -value),
        _ => None,
    }
}

pub fn conditions(query: &Query) -> impl Iterator<Item = &Expr> {
    query.steps.iter().filter_map(|step| match &step.matcher {
        Matcher::Condition(condition) => Some(condition),
        Matcher::On(_, condition) => condition.as_ref(),
    })
}

fn single_condition(query: &Query) -> Option<&Expr> {
    match &query.steps[..] {
        [only] if only.without.is_empty() => {
            if let Matcher::Condition(body) = &only.matcher {
                Some(body)
            } else {
                None
            }
        }
        _ => None,
    }
}

/// That some objects of the state break a query of one step.
fn violation(model: &Model, query: &Query) -> Option<Expr> {
    let body = single_condition(query)?;
    let iterator = if query.kind == QueryKind::Always { Loop::ForAll } else { Loop::Exists };
    let close = |body, variable: VariableId| {
        Some(build::iterate(iterator, build::instances(model[variable].ty.class()?), variable, body))
    };
    body.free_variables().into_iter().rev().try_fold(body.clone(), close)
}

/// A condition that is not made of smaller ones by a connective.
pub fn is_atom(expr: &Expr) -> bool {
    let is_compound = matches!(
        expr.kind,
        ExprKind::Operation { op: Op::And | Op::Or | Op::Not | Op::Implies | Op::Xor, .. }
            | ExprKind::If { .. }
            | ExprKind::Let { .. }
            | ExprKind::Literal(_)
            | ExprKind::Variable(_)
            | ExprKind::Classify { .. }
    );
    expr.ty == Type::Boolean && !is_compound
}

/// Whether the expression is about one state, and not too large.
pub fn is_about_a_state(expr: &Expr) -> bool {
    let (mut parts, mut spans_two) = (0, false);
    expr.walk(&mut |part| {
        use ExprKind::*;
        parts += 1;
        spans_two |= matches!(part.kind, IsNew(_) | Created { .. } | After { .. });
        if let Attribute { moment, .. }
        | Navigate { moment, .. }
        | Call { moment, .. }
        | AllInstances { moment, .. }
        | Classify { moment, .. } = part.kind
        {
            spans_two |= moment == Moment::Before;
        }
    });
    !spans_two && parts <= Threshold::MinedSize.get()
}

fn mine(model: &Model, expr: &Expr) -> Option<MinedExpr> {
    let variables = Vec::from_iter(Some(expr).filter(|expr| is_about_a_state(expr))?.free_variables());
    match variables[..] {
        [] => Some(MinedExpr { about: None, expr: expr.clone() }),
        [only] => model[only].ty.class().map(|_| MinedExpr { about: Some(only), expr: expr.clone() }),
        _ => None,
    }
}
