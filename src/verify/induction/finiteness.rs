//! Finiteness laws: instances of the pigeonhole principle and its relatives, which hold in every valid state.
//!
//! The solver builds states an object at a time, so it never ends on constraints that only an infinite state can
//! meet. These laws give it the counting arguments: multiplicities bound the ratio of class sizes, a key bounds the
//! size of its class, a relation that always leads on has a cycle, and an ordered attribute has a least and a
//! greatest value.

use bauml_lang::model::{
    AssociationId, AttributeId, ClassId, Expr, ExprKind, Loop, Model, Navigation, Op, Type, VariableId,
};
use num_rational::BigRational;
use num_traits::One;

use super::build::{self, arithmetic, compare, instances, integer, iterate, size};
use super::mining::{MinedExpr, MinedPredicates, constant};
use crate::translate::Reason;

pub struct Law {
    pub holds: Expr,
    /// The parts of the model that it follows from.
    pub because: Vec<Reason>,
    /// Whether an infinite state could break it.
    pub needs_finiteness: bool,
}

/// `variables` has two variables for each class.
pub fn laws(model: &Model, mined: &MinedPredicates, variables: [&[VariableId]; 2]) -> Vec<Law> {
    let mut laws = Vec::new();
    let variable = |which: usize, class: ClassId| {
        (variables[which][class.0], model.variable(variables[which][class.0], model[class].span))
    };
    for association in model.association_ids().filter(|&id| model[id].roles.len() == 2) {
        for (from, to) in [(0, 1), (1, 0)] {
            let (near, far) = (&model[association].roles[from], &model[association].roles[to]);
            let back = Navigation::ToEnd { association, from: to, to: from };
            let (x, x_value) = variable(0, far.class);
            // Each near object has at least `lower` links, and each far one that has any has at most `upper`.
            if let Some(upper) = near.upper.filter(|_| far.lower > 0) {
                let has_link =
                    Expr::test(Op::NotEmpty, vec![build::navigate(&x_value, back, near.class, false)]);
                let linked = size(iterate(Loop::Select, instances(far.class), x, has_link));
                let times = |factor: u64, count: &Expr| {
                    if factor == 1 {
                        count.clone()
                    } else {
                        arithmetic(Op::Multiply, &integer(factor), count)
                    }
                };
                let because = [near, far].map(|role| Reason::multiplicity(&model[association], role));
                let needs_finiteness =
                    model.ancestors(near.class).last() == model.ancestors(far.class).last();
                let counts =
                    [size(instances(far.class))].into_iter().chain((near.lower == 0).then_some(linked));
                for count in counts {
                    let holds = compare(
                        &times(far.lower, &size(instances(near.class))),
                        Op::LessOrEqual,
                        &times(upper, &count),
                    );
                    laws.push(Law { holds, because: because.to_vec(), needs_finiteness });
                }
            }
        }
    }
    for association in model.association_ids().filter(|&id| model[id].class.is_some()) {
        laws.extend(link_bounds(model, association, variables[0]));
    }
    laws.extend(mined.steps.iter().flat_map(|step| cycles(model, step, variables)));
    for class in model.class_ids() {
        laws.extend(key_range(model, class, variable(0, class)));
    }
    for (class, attribute) in ordered_attributes(model) {
        let [(x, x_value), (y, y_value)] = [0, 1].map(|which| variable(which, class));
        for op in [Op::Less, Op::Greater] {
            let beats = compare(
                &build::attribute(model, &x_value, attribute),
                op,
                &build::attribute(model, &y_value, attribute),
            );
            let is_extreme = build::not(iterate(Loop::Exists, instances(class), y, beats));
            // Where some have no value, the extreme is that of the others.
            let has_value =
                build::not(Expr::test(Op::IsUndefined, vec![build::attribute(model, &x_value, attribute)]));
            let some = |body: Expr| iterate(Loop::Exists, instances(class), x, body);
            let holds = match model[attribute].optional {
                true => Expr::test(
                    Op::Implies,
                    vec![some(has_value.clone()), some(Expr::test(Op::And, vec![has_value, is_extreme]))],
                ),
                false => unless_empty(class, some(is_extreme)).holds,
            };
            laws.push(Law { holds, because: Vec::new(), needs_finiteness: true });
        }
    }
    laws
}

/// If a closure's step leads on from every object of a class, or to every one, then it leads round in a cycle.
fn cycles(model: &Model, step: &MinedExpr, variables: [&[VariableId]; 2]) -> Vec<Law> {
    let Some((variable, class)) =
        step.about.and_then(|variable| Some((variable, model[variable].ty.class()?)))
    else {
        return Vec::new();
    };
    let [x, y] = variables.map(|variables| variables[class.0]);
    let next = |from: VariableId| {
        build::substituted(model, &step.expr, variable, &model.variable(from, step.expr.span))
            .into_collection()
    };
    let includes = |objects: Expr, object: VariableId| {
        Expr::test(Op::Includes, vec![objects, model.variable(object, step.expr.span)])
    };
    let cycle = iterate(
        Loop::Exists,
        instances(class),
        x,
        includes(iterate(Loop::Closure, next(x), variable, step.expr.clone()), x),
    );
    let law = |(from, to)| {
        let goes_on = iterate(
            Loop::ForAll,
            instances(class),
            x,
            iterate(Loop::Exists, instances(class), y, includes(next(from), to)),
        );
        unless_empty(class, Expr::test(Op::Implies, vec![goes_on, cycle.clone()]))
    };
    [(x, y), (y, x)].map(law).into()
}

/// An object has no more links than there are objects to tell them apart by.
fn link_bounds(model: &Model, association: AssociationId, variables: &[VariableId]) -> Vec<Law> {
    let (roles, Some(class)) = (&model[association].roles, model[association].class) else {
        return Vec::new();
    };
    let mut laws = Vec::new();
    for (from, by) in (0..roles.len())
        .flat_map(|from| (0..roles.len()).map(move |by| (from, by)))
        .filter(|(from, by)| from != by)
    {
        let rest: Vec<_> = roles
            .iter()
            .enumerate()
            .filter(|(at, _)| *at != from && *at != by)
            .map(|(_, role)| role)
            .collect();
        let count = size(instances(roles[by].class));
        let (most, because) = match rest[..] {
            [] => (count, Vec::new()),
            [third] if let Some(upper) = third.upper => (
                arithmetic(Op::Multiply, &integer(upper), &count),
                vec![Reason::multiplicity(&model[association], third)],
            ),
            _ => continue,
        };
        let variable = variables[roles[from].class.0];
        let links = build::navigate(
            &model.variable(variable, roles[from].span),
            Navigation::ToLinks { association, from },
            class,
            false,
        );
        let holds = iterate(
            Loop::ForAll,
            instances(roles[from].class),
            variable,
            compare(&size(links), Op::LessOrEqual, &most),
        );
        laws.push(Law { holds, because, needs_finiteness: false });
    }
    laws
}

fn unless_empty(class: ClassId, holds: Expr) -> Law {
    let holds = Expr::test(Op::Or, vec![Expr::test(Op::IsEmpty, vec![instances(class)]), holds]);
    Law { holds, because: Vec::new(), needs_finiteness: true }
}

/// A class has no more instances than its key has values.
fn key_range(model: &Model, class: ClassId, (variable, object): (VariableId, Expr)) -> Option<Law> {
    let key: Vec<AttributeId> = model[class].attributes.iter().copied().filter(|&id| model[id].key).collect();
    let (mut values, mut within) = (BigRational::one(), Vec::new());
    for &id in &key {
        let count = match model[id].ty {
            Type::Boolean => BigRational::from_integer(2.into()),
            Type::Enum(enumeration) => BigRational::from_integer(model[enumeration].literals.len().into()),
            Type::Integer => {
                let ((low, high), value) = (integer_range(model, id)?, build::attribute(model, &object, id));
                within.extend([
                    compare(&build::number(&low), Op::LessOrEqual, &value),
                    compare(&value, Op::LessOrEqual, &build::number(&high)),
                ]);
                high - low + BigRational::one()
            }
            _ => return None,
        };
        values *= count + BigRational::from_integer(u8::from(model[id].optional).into());
    }
    let mut holds = compare(&size(instances(class)), Op::LessOrEqual, &build::number(&values));
    if !within.is_empty() {
        holds = Expr::test(
            Op::Implies,
            vec![iterate(Loop::ForAll, instances(class), variable, Expr::balanced(Op::And, within)), holds],
        );
    }
    Some(Law {
        holds,
        because: vec![Reason::key(&model[class], &model[*key.first()?])],
        needs_finiteness: false,
    })
}

/// The range that comparisons with constants suggest. The law that uses it is true of any range.
fn integer_range(model: &Model, id: AttributeId) -> Option<(BigRational, BigRational)> {
    let (mut lows, mut highs) = (Vec::new(), Vec::new());
    for body in model.constraints.iter().map(|constraint| &constraint.body).chain(&model.initially) {
        body.walk(&mut |part| {
            let ExprKind::Operation { op, operands } = &part.kind else { return };
            let Some(at) = operands.iter().position(
                |operand| matches!(operand.kind, ExprKind::Attribute { attribute, .. } if attribute == id),
            ) else {
                return;
            };
            let Some(bound) = operands.iter().find_map(constant) else { return };
            match (op, at == 0) {
                (Op::Less, true) | (Op::Greater, false) => highs.push(bound.ceil() - BigRational::one()),
                (Op::Less, false) | (Op::Greater, true) => lows.push(bound.floor() + BigRational::one()),
                (Op::LessOrEqual, true) | (Op::GreaterOrEqual, false) => highs.push(bound.floor()),
                (Op::LessOrEqual, false) | (Op::GreaterOrEqual, true) => lows.push(bound.ceil()),
                _ => {}
            }
        });
    }
    lows.into_iter().min().zip(highs.into_iter().max()).filter(|(low, high)| low <= high)
}

/// The attributes by which a constraint compares two objects, each with the classes that it may be about.
fn ordered_attributes(model: &Model) -> std::collections::BTreeSet<(ClassId, AttributeId)> {
    let mut found = std::collections::BTreeSet::new();
    for constraint in &model.constraints {
        constraint.body.walk(&mut |part| {
            let ExprKind::Operation {
                op: Op::Less | Op::Greater | Op::LessOrEqual | Op::GreaterOrEqual | Op::Equal,
                operands,
            } = &part.kind
            else {
                return;
            };
            let mut reads = Vec::new();
            operands.iter().for_each(|operand| {
                operand.walk(&mut |inner| {
                    if let ExprKind::Attribute { attribute, .. } = inner.kind {
                        reads.push(attribute)
                    }
                })
            });
            reads.retain(|&id| matches!(model[id].ty, Type::Integer | Type::Real | Type::Date));
            for (_, &id) in reads.iter().enumerate().filter(|(at, id)| reads[..*at].contains(id)) {
                let context = constraint
                    .context
                    .map(|(class, _)| class)
                    .filter(|&class| model.inherits(class, model[id].owner));
                found.extend(context.into_iter().chain([model[id].owner]).map(|class| (class, id)));
            }
        });
    }
    found
}
