//! Predicate mining: the conditions, sums and constants that the model's author wrote are the likeliest parts of
//! its lemmas.
//!
//! This is also where most existential lemmas come from. What a precondition asked of a task's arguments often stays
//! true of *some* objects after it: a value is chosen only if some quorum has voted for it.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{
    Action, AttributeId, Expr, ExprKind, Guard, Literal, Loop, Matcher, Model, Moment, Navigation, Op, Query,
    Slot, Task, Type, VariableId,
};
use num_rational::BigRational;
use num_traits::Zero;

use super::weight;
use crate::runtime::tuning::Threshold;
use crate::verify::induction::build;

/// The most object variables in a mined condition.
const MOST_ARGUMENTS: usize = 3;

/// A long expression weighs one more for this many of its parts.
const PARTS_PER_WEIGHT: usize = 16;

/// An expression about a few object variables, or about none.
#[derive(Clone)]
pub struct MinedExpr {
    pub about: Vec<VariableId>,
    pub expr: Expr,
    /// What it weighs beyond a plain literal.
    pub weight: usize,
}

#[derive(Default)]
pub struct MinedPredicates {
    pub conditions: Vec<MinedExpr>,
    /// Sizes and sums.
    pub quantities: Vec<MinedExpr>,
    /// The constants that each attribute may be bounded by.
    pub thresholds: BTreeMap<AttributeId, BTreeSet<BigRational>>,
    /// The attributes that tasks add to, or set to a size or a sum.
    pub accumulators: BTreeSet<Slot>,
    /// The steps of which the model tests whether they lead anywhere.
    pub tested_links: BTreeSet<Navigation>,
    /// The bodies of closures.
    pub steps: Vec<MinedExpr>,
}

/// All the model's OCL, in groups that belong together. The queries come first.
pub fn statements(model: &Model) -> Vec<Vec<&Expr>> {
    let mut statements: Vec<Vec<&Expr>> =
        model.queries.iter().map(|query| conditions(query).collect()).collect();
    statements.extend(model.tasks.iter().map(|task| task.pre.iter().chain(&task.post).collect()));
    let edges = model.events.iter().flat_map(|event| &event.edges);
    let singles = edges
        .filter_map(|edge| if let Guard::When(guard) = &edge.guard { Some(guard) } else { None })
        .chain(model.transitions.iter().flat_map(|transition| &transition.guard))
        .chain(&model.initially)
        .chain(model.constraints.iter().map(|constraint| &constraint.body))
        .chain(model.defs.iter().map(|def| &def.body));
    statements.extend(singles.map(|expr| vec![expr]));
    statements
}

impl MinedPredicates {
    pub fn of(model: &Model) -> MinedPredicates {
        let mut mined = MinedPredicates::default();
        for (at, statement) in statements(model).iter().enumerate() {
            mined.read(model, statement, at < model.queries.len());
        }
        // No event depends on what is said of the start alone, and an effect is seldom a condition of anything.
        let lies_in = |found: &MinedExpr, whole: &Expr| {
            let (part, whole) = (found.expr.span, whole.span);
            part.file == whole.file && (whole.start..whole.end).contains(&part.start)
        };
        mined.conditions.retain(|found| !model.initially.iter().any(|condition| lies_in(found, condition)));
        let effects =
            BTreeSet::from_iter(model.tasks.iter().flat_map(|task| &task.effects).map(|effect| effect.span));
        mined.conditions.retain(|found| !effects.contains(&found.expr.span));
        model.tasks.iter().for_each(|task| mined.read_precondition(model, task));
        mined.follow_assignments(model);
        mined
    }

    fn read(&mut self, model: &Model, statement: &[&Expr], is_query: bool) {
        let (mut attributes, mut constants) = (BTreeSet::new(), BTreeSet::from([BigRational::zero()]));
        for expr in statement {
            expr.walk(&mut |part| {
                constants.extend(constant(part));
                if let Some([links]) = part.operands_of(Op::IsEmpty).or(part.operands_of(Op::NotEmpty))
                    && let ExprKind::Navigate { navigation, .. } = links.kind
                {
                    self.tested_links.insert(navigation);
                }
                match &part.kind {
                    ExprKind::Attribute { attribute, .. } if part.ty != Type::Boolean => {
                        attributes.insert(*attribute);
                    }
                    ExprKind::Loop { iterator: Loop::Closure, body, variables, .. } => {
                        let is_closed = is_about_a_state(body) && body.free_variables().iter().eq(variables);
                        self.steps.extend(is_closed.then(|| MinedExpr {
                            about: variables.clone(),
                            expr: Expr::clone(body),
                            weight: 0,
                        }));
                    }
                    ExprKind::Operation { op: Op::Size | Op::Sum, .. } => {
                        self.quantities.extend(mine(model, part, 0));
                    }
                    _ if is_atom(part) && !is_plain(part) => {
                        let is_unlikely = !is_query && has_quantifier(part);
                        self.conditions.extend(mine(
                            model,
                            about_the_neighbour(model, part).as_ref().unwrap_or(part),
                            if is_unlikely { weight::QUANTIFIER } else { 0 },
                        ));
                    }
                    _ => {}
                }
            });
        }
        for attribute in attributes {
            let known = self.thresholds.entry(attribute).or_default();
            known.extend(
                constants.iter().take(Threshold::MinedBounds.get().saturating_sub(known.len())).cloned(),
            );
        }
    }

    /// Takes each compound part of the precondition whole, and what it says once one or two arguments are forgotten.
    fn read_precondition(&mut self, model: &Model, task: &Task) {
        let parts: Vec<_> = task
            .pre
            .iter()
            .flat_map(Expr::conjuncts)
            .filter_map(|part| mine(model, part, weight::DETOUR))
            .collect();
        let is_compound = |part: &&MinedExpr| {
            part.expr.operands_of(Op::Or).or(part.expr.operands_of(Op::Implies)).is_some()
        };
        self.conditions.extend(parts.iter().filter(is_compound).cloned());
        let arguments =
            Vec::from_iter(parts.iter().flat_map(|part| part.about.clone()).collect::<BTreeSet<_>>());
        let mut forgotten: Vec<Vec<VariableId>> = arguments.iter().map(|&argument| vec![argument]).collect();
        for (at, &a) in arguments.iter().enumerate() {
            let is_with =
                |b: &&VariableId| parts.iter().any(|part| part.about.contains(&a) && part.about.contains(b));
            forgotten.extend(arguments[..at].iter().filter(is_with).map(|&b| vec![a, b]));
        }
        for hidden in forgotten.into_iter().take(Threshold::Quantities.get()) {
            let about_them = parts.iter().filter(|part| hidden.iter().any(|it| part.about.contains(it)));
            let about_them: Vec<Expr> = about_them.map(|part| part.expr.clone()).collect();
            let alone =
                about_them.iter().filter(|part| hidden.len() == 1 && about_them.len() > 1 && !is_plain(part));
            for body in alone.cloned().chain([Expr::balanced(Op::And, about_them.clone())]) {
                // That an argument was linked to the others can mostly be said of links that are still there.
                let extra = if has_quantifier(&body) { 0 } else { weight::LITERAL };
                let close = |body, &variable: &VariableId| {
                    Some(build::iterate(
                        Loop::Exists,
                        build::instances(model[variable].ty.class()?),
                        variable,
                        body,
                    ))
                };
                let some = Some(body)
                    .filter(|body| !is_plain(body))
                    .and_then(|body| hidden.iter().try_fold(body, close));
                self.conditions.extend(some.and_then(|some| mine(model, &some, extra)));
            }
        }
    }

    /// Where `a = b + k` is an effect, a bound on one attribute suggests a bound on the other.
    fn follow_assignments(&mut self, model: &Model) {
        let mut steps = Vec::new();
        for effect in model.tasks.iter().flat_map(|task| &task.effects) {
            let Action::SetAttribute { attribute: target, value, .. } = &effect.action else { continue };
            if [Op::Add, Op::Subtract, Op::Size, Op::Sum].iter().any(|&op| has_operation(value, op)) {
                self.accumulators.insert(Slot::Attribute(*target));
            }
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

pub fn has_quantifier(expr: &Expr) -> bool {
    let mut has = false;
    expr.walk(&mut |part| {
        has |= matches!(part.kind, ExprKind::Loop { iterator: Loop::ForAll | Loop::Exists, .. })
    });
    has
}

pub fn has_operation(expr: &Expr, op: Op) -> bool {
    let mut has = false;
    expr.walk(&mut |part| has |= part.operands_of(op).is_some());
    has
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

/// The atoms of a query that mention only its own variables, all read in one state.
pub fn atoms_of_query(query: &Query) -> Vec<Expr> {
    let mut atoms = Vec::new();
    for condition in conditions(query) {
        condition.walk(&mut |part| {
            if is_atom(part)
                && part.free_variables().iter().all(|variable| query.variables.contains(variable))
            {
                atoms.extend(Some(build::read_at(part, Moment::Now)).filter(is_about_a_state));
            }
        });
    }
    atoms
}

/// Whether the class diagram alone gives a literal that says the same: it relates two variables, or what is one
/// step away from them.
pub fn is_plain(condition: &Expr) -> bool {
    let is_near = |operand: &Expr| match &operand.kind {
        ExprKind::Attribute { object, .. } | ExprKind::Navigate { object, .. } => {
            object.as_variable().is_some()
        }
        ExprKind::Variable(_) | ExprKind::Literal(Literal::Enum(..) | Literal::Null) => true,
        _ => false,
    };
    match &condition.kind {
        ExprKind::Operation { op: Op::Not, operands } => operands.iter().all(is_plain),
        ExprKind::Operation { op: Op::IncludesAll | Op::ExcludesAll, .. } => false,
        ExprKind::Operation { op: Op::Equal | Op::NotEqual, operands }
            if operands[0].ty.element().is_some() =>
        {
            false
        }
        ExprKind::Operation { operands, .. } => is_atom(condition) && operands.iter().all(is_near),
        ExprKind::Classify { object, .. } => is_near(object),
        _ => is_near(condition),
    }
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

/// A quantified condition that says all it says of `s.order`, as one about an order. A lemma can then say it of orders
/// that no `s` leads to.
fn about_the_neighbour(model: &Model, condition: &Expr) -> Option<Expr> {
    let &[subject] = &Vec::from_iter(condition.free_variables())[..] else { return None };
    let step_from_it = |part: &Expr| match &part.kind {
        ExprKind::Navigate { object, navigation, moment: Moment::Now }
            if object.as_variable() == Some(subject) =>
        {
            Some((*navigation, part.ty.class()?))
        }
        _ => None,
    };
    let (mut steps, mut bound) = (BTreeSet::new(), BTreeSet::new());
    condition.walk(&mut |part| {
        steps.extend(step_from_it(part));
        bound.extend(part.as_variable());
    });
    let &[(_, class)] = &Vec::from_iter(steps)[..] else { return None };
    let is_spare = |id: &VariableId| model[*id].ty == Type::Class(class) && !bound.contains(id);
    let (neighbour, mut lifted) =
        ((0..model.variables.len()).map(VariableId).find(is_spare)?, condition.clone());
    lifted.rewrite(&mut |part| {
        if step_from_it(part).is_some() {
            *part = model.variable(neighbour, part.span);
        }
    });
    Some(lifted).filter(|lifted| has_quantifier(lifted) && lifted.free_variables().iter().eq([&neighbour]))
}

fn mine(model: &Model, expr: &Expr, weight: usize) -> Option<MinedExpr> {
    let about = Vec::from_iter(Some(expr).filter(|expr| is_about_a_state(expr))?.free_variables());
    let is_about_objects = about.iter().all(|&variable| model[variable].ty.class().is_some());
    let (mut weight, mut parts) = (weight, 0);
    expr.walk(&mut |part| {
        parts += 1;
        if let ExprKind::Loop { source, variables, .. } = &part.kind {
            let is_over_all = matches!(source.kind, ExprKind::AllInstances { .. })
                && model.singleton_read_by(part).is_none();
            weight += variables.len() * if is_over_all { weight::QUANTIFIER } else { weight::DETOUR };
        }
    });
    weight += parts / PARTS_PER_WEIGHT;
    (is_about_objects && about.len() <= MOST_ARGUMENTS).then(|| MinedExpr {
        about,
        expr: expr.clone(),
        weight,
    })
}
