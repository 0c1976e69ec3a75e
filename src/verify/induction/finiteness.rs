//! Finiteness laws: instances of the pigeonhole principle and its relatives, which hold in every valid state.
//!
//! The solver builds states an object at a time, so it never ends on constraints that only an infinite state can
//! meet. These laws give it the counting arguments: multiplicities bound the ratio of class sizes, a key bounds the
//! size of its class, a relation that always leads on has a cycle, and an ordered attribute has a least and a
//! greatest value.

use std::collections::BTreeSet;

use bauml_lang::model::{
    AssociationId, AttributeId, ClassId, CollectionKind, Expr, ExprKind, Loop, Model, Navigation, Op, Type,
    VariableId,
};
use num_rational::BigRational;
use num_traits::One;

use super::build::{self, arithmetic, compare, instances, integer, iterate, size};
use super::vocabulary::mining::{MinedExpr, MinedPredicates, constant};
use crate::translate::Reason;

/// A law about cycles grows with the square of its classes.
const MOST_CYCLE_CLASSES: usize = 6;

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
    // Only a model that counts an association's links from both ends has any use for their double count.
    let counted = mined.quantities.iter().filter_map(|quantity| {
        match quantity.expr.operands_of(Op::Size)?.first()?.kind {
            ExprKind::Navigate { navigation: Navigation::ToEnd { association, from, .. }, .. } => {
                Some((association, from))
            }
            _ => None,
        }
    });
    let counted: BTreeSet<_> =
        counted.filter(|&(association, _)| model[association].roles.len() == 2).collect();
    let is_counted = |id: AssociationId, from: usize| {
        let far = &model[id].roles[1 - from];
        counted.contains(&(id, from)) || far.upper == Some(far.lower)
    };
    let both_ways = BTreeSet::from_iter(
        counted.iter().map(|it| it.0).filter(|&id| is_counted(id, 0) && is_counted(id, 1)),
    );
    laws.extend(both_ways.into_iter().map(|association| link_count(model, association, variables[0])));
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

/// If a closure's step leads on from every object of some classes to another of them, or to every one from another,
/// then it leads round in a cycle.
fn cycles(model: &Model, step: &MinedExpr, variables: [&[VariableId]; 2]) -> Vec<Law> {
    let [variable] = step.about[..] else { return Vec::new() };
    // A step among unrelated classes tests which one its object is in.
    let mut classes = Vec::from_iter(model[variable].ty.class());
    step.expr.walk(&mut |part| {
        if let ExprKind::Classify { object, class, .. } = &part.kind
            && object.ty == Type::Any
            && !classes.contains(class)
        {
            classes.push(*class);
        }
    });
    let value = |variable| model.variable(variable, step.expr.span);
    let next = |from| build::substituted(model, &step.expr, &[(variable, value(from))]).into_collection();
    let includes = |objects: Expr, object| Expr::test(Op::Includes, vec![objects, value(object)]);
    let over = |iterator, which: usize, body: &dyn Fn(VariableId) -> Expr| {
        let of_class = |&class: &ClassId| {
            iterate(iterator, instances(class), variables[which][class.0], body(variables[which][class.0]))
        };
        Expr::balanced(
            if iterator == Loop::ForAll { Op::And } else { Op::Or },
            classes.iter().map(of_class).collect(),
        )
    };
    let cycle =
        over(Loop::Exists, 0, &|x| includes(iterate(Loop::Closure, next(x), variable, step.expr.clone()), x));
    let is_empty = classes.iter().map(|&class| Expr::test(Op::IsEmpty, vec![instances(class)]));
    let is_empty = Expr::balanced(Op::And, is_empty.collect());
    let law = |is_forward: bool| {
        let leads = |x, y| if is_forward { includes(next(x), y) } else { includes(next(y), x) };
        let goes_on = over(Loop::ForAll, 0, &|x| over(Loop::Exists, 1, &|y| leads(x, y)));
        let holds =
            Expr::test(Op::Or, vec![is_empty.clone(), Expr::test(Op::Implies, vec![goes_on, cycle.clone()])]);
        Law { holds, because: Vec::new(), needs_finiteness: true }
    };
    [true, false]
        .into_iter()
        .filter(|_| !classes.is_empty() && classes.len() <= MOST_CYCLE_CLASSES)
        .map(law)
        .collect()
}

/// Where the model sums over a whole class, and also over each owner's share of it, the shares add up to the whole.
pub fn regroupings(model: &Model, mined: &MinedPredicates) -> Vec<Law> {
    let law = |share: &MinedExpr| {
        let ([owner], Some(members)) = (&share.about[..], members_of(&share.expr)) else { return None };
        let ExprKind::Navigate { object, navigation: Navigation::ToEnd { association, from, to }, .. } =
            &members.kind
        else {
            return None;
        };
        let (near, class) = (&model[*association].roles[*from], model[*association].roles[*to].class);
        let is_whole = |other: &MinedExpr| {
            let is_over_class = |members: &Expr| matches!(members.kind, ExprKind::AllInstances { class: all, .. } if all == class);
            other.about.is_empty()
                && other.expr.ty == share.expr.ty
                && members_of(&other.expr).is_some_and(is_over_class)
        };
        let mut whole = share.expr.clone();
        let mut source = &mut whole;
        while !matches!(source.kind, ExprKind::Navigate { .. }) {
            source = source.children_mut().into_iter().next()?;
        }
        *source = instances(class);
        let has_one_owner = model[*association].roles.len() == 2 && (near.lower, near.upper) == (1, Some(1));
        let is_apt = has_one_owner
            && object.as_variable() == Some(*owner)
            && model[*owner].ty == Type::Class(near.class);
        (is_apt && whole.free_variables().is_empty() && mined.quantities.iter().any(is_whole)).then(|| Law {
            holds: compare(&whole, Op::Equal, &build::sum(instances(near.class), *owner, share.expr.clone())),
            because: vec![Reason::multiplicity(&model[*association], near)],
            needs_finiteness: false,
        })
    };
    mined.quantities.iter().filter_map(law).collect()
}

/// The set whose members a size or a sum goes through.
fn members_of(aggregate: &Expr) -> Option<&Expr> {
    let mut source = aggregate.operands_of(Op::Sum).or(aggregate.operands_of(Op::Size))?.first()?;
    while let ExprKind::Loop {
        iterator: Loop::Select | Loop::Reject | Loop::Collect, source: inner, ..
    } = &source.kind
    {
        source = inner;
    }
    Some(source).filter(|source| source.ty.kind() == Some(CollectionKind::Set))
}

/// Double counting: the links of an association are as many from one end as from the other.
fn link_count(model: &Model, association: AssociationId, variables: &[VariableId]) -> Law {
    let roles = &model[association].roles;
    let count = |from: usize| {
        let (variable, to) = (variables[roles[from].class.0], 1 - from);
        let object = model.variable(variable, roles[from].span);
        let linked =
            build::navigate(&object, Navigation::ToEnd { association, from, to }, roles[to].class, false);
        match roles[to].upper {
            Some(1) => size(iterate(
                Loop::Select,
                instances(roles[from].class),
                variable,
                Expr::test(Op::NotEmpty, vec![linked]),
            )),
            _ => build::sum(instances(roles[from].class), variable, size(linked)),
        }
    };
    let single = roles.iter().filter(|role| role.upper == Some(1));
    let because = single.map(|role| Reason::multiplicity(&model[association], role)).collect();
    Law { holds: compare(&count(0), Op::Equal, &count(1)), because, needs_finiteness: false }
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
fn ordered_attributes(model: &Model) -> BTreeSet<(ClassId, AttributeId)> {
    let mut found = BTreeSet::new();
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
