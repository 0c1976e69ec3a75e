//! The conditions, quantities and constants that the model's author wrote, ready to be said of other objects.
//!
//! They are the likeliest arguments of a plan, measures of its progress, and reasons why an instance is stuck.

use std::collections::BTreeSet;

use bauml_lang::model::*;
use bauml_lang::print;
use num_rational::BigRational;
use num_traits::{One, Signed};

use super::ocl::{self, Variables};
use crate::runtime::tuning::Threshold;
use crate::verify::induction::mining::{self, is_about_a_state, is_atom};

/// How many navigations away an object still counts as near.
const NEAR: usize = 2;

/// An expression about one object.
struct Phrase {
    about: VariableId,
    class: ClassId,
    expr: Expr,
}

#[derive(Default)]
pub struct Phrases {
    phrases: Vec<Phrase>,
    /// The conditions and quantities that have no free variable.
    pub closed: Vec<Expr>,
    /// In the order in which they are written.
    pub constants: Vec<Literal>,
    /// The whole numbers by which effects change an attribute.
    pub strides: BTreeSet<BigRational>,
}

impl Phrases {
    pub fn of(model: &Model, variables: &Variables) -> Phrases {
        let (mut found, mut seen) = (Phrases::default(), BTreeSet::new());
        let defs = model.defs.iter().map(|def| &def.body);
        let posts = model.tasks.iter().flat_map(|task| &task.post);
        // What a `possible` query asks for stands in nobody's way.
        let wishes = model.queries.iter().filter(|query| query.kind == QueryKind::Possible);
        let wishes: Vec<&Expr> = wishes.flat_map(mining::conditions).collect();
        let rules = ocl::conditions(model).filter(|&one| !wishes.iter().any(|&wish| std::ptr::eq(wish, one)));
        for written in rules.chain(defs).chain(posts) {
            written.walk(&mut |part| match &part.kind {
                ExprKind::Literal(literal) if !found.constants.contains(literal) => {
                    found.constants.push(literal.clone());
                }
                ExprKind::Literal(_) | ExprKind::Variable(_) => {}
                ExprKind::Attribute { attribute, .. } if !model.is_global(*attribute) => {}
                _ if (is_atom(part) || ocl::is_ordered(&part.ty))
                    && is_about_a_state(part)
                    && seen.insert((print::expression(model, part), classes(model, part))) =>
                {
                    found.add(part, variables);
                }
                _ => {}
            });
        }
        for effect in model.tasks.iter().flat_map(|task| &task.effects) {
            let Action::SetAttribute { value, .. } = &effect.action else { continue };
            let operands =
                value.operands_of(Op::Add).or(value.operands_of(Op::Subtract)).into_iter().flatten();
            let strides = operands.filter_map(mining::constant).map(|stride| stride.abs());
            found
                .strides
                .extend(strides.filter(|stride| stride.is_integer() && *stride > BigRational::one()));
        }
        found
    }

    fn add(&mut self, expr: &Expr, variables: &Variables) {
        match Vec::from_iter(expr.free_variables())[..] {
            [] => self.closed.push(expr.clone()),
            [about] => self.add_about(about, expr.clone(), variables),
            _ => {}
        }
    }

    /// What is said only of `s.order` is said of an order, and not of the shipment `s`.
    fn add_about(&mut self, about: VariableId, mut expr: Expr, variables: &Variables) {
        let (mut uses, mut steps) = (Vec::new(), Vec::new());
        expr.walk(&mut |part| match &part.kind {
            ExprKind::Variable(variable) if *variable == about => uses.push(part.ty.class()),
            ExprKind::Navigate { object, navigation, .. } if object.as_variable() == Some(about) => {
                steps.extend(part.ty.class().map(|class| (*navigation, class)));
            }
            _ => {}
        });
        match (steps.first(), uses.first()) {
            (Some(&first), _) if steps.len() == uses.len() && steps.iter().all(|step| *step == first) => {
                let far = variables.named("far", &Type::Class(first.1));
                let is_step = |part: &Expr| matches!(&part.kind, ExprKind::Navigate { object, .. } if object.as_variable() == Some(about));
                replace(&mut expr, &is_step, &far);
                self.add_about(ocl::id(&far), expr, variables);
            }
            (_, Some(&Some(class))) => self.phrases.push(Phrase { about, class, expr }),
            _ => {}
        }
    }

    /// The conditions and quantities that can be said of the object.
    pub fn about(&self, model: &Model, object: &Expr) -> Vec<Expr> {
        let relatives = object.ty.class().map_or_else(Vec::new, |class| ocl::relatives(model, class));
        let fitting = self.phrases.iter().filter(|phrase| relatives.contains(&phrase.class));
        let said = |phrase: &Phrase| {
            let mut expr = phrase.expr.clone();
            let is_subject = |part: &Expr| part.as_variable() == Some(phrase.about);
            replace(&mut expr, &is_subject, object);
            expr.rewrite(&mut |part| match &mut part.kind {
                ExprKind::Attribute { object, attribute, .. } => {
                    **object = ocl::seen_as(model, object, model[*attribute].owner)
                }
                ExprKind::Call { object, def, .. } => {
                    **object = ocl::seen_as(model, object, model[*def].owner)
                }
                _ => {}
            });
            expr
        };
        fitting.take(Threshold::Phrases.get()).map(said).collect()
    }

    /// Each value that can be read off the object: its attributes, its derived ones, and its quantities.
    pub fn values(&self, model: &Model, object: &Expr) -> Vec<Expr> {
        let is_readable = |&def: &DefId| {
            model[def].parameters.is_empty()
                && ocl::is_ordered(&model[def].ty)
                && object.ty.class().is_some_and(|class| model.inherits(class, model[def].owner))
        };
        let call = |def: DefId| {
            let (object, arguments) = (Box::new(object.clone()), Vec::new());
            ocl::expr(ExprKind::Call { object, def, arguments, moment: Moment::Now }, model[def].ty.clone())
        };
        let quantities = self.about(model, object).into_iter();
        (ocl::attributes(model, object).into_iter())
            .chain(model.def_ids().filter(is_readable).map(call))
            .chain(
                quantities
                    .filter(|one| one.ty != Type::Boolean && !matches!(one.kind, ExprKind::Call { .. })),
            )
            .collect()
    }
}

/// The class of each free variable.
fn classes(model: &Model, expr: &Expr) -> Vec<Option<ClassId>> {
    expr.free_variables().into_iter().map(|variable| model[variable].ty.class()).collect()
}

/// Replaces the outermost parts that pass the test.
fn replace(expr: &mut Expr, is_meant: &impl Fn(&Expr) -> bool, with: &Expr) {
    if is_meant(expr) {
        *expr = with.clone();
    } else {
        expr.children_mut().into_iter().for_each(|child| replace(child, is_meant, with));
    }
}

/// The objects among the variables, then those that a few navigations to a single object lead to.
pub fn near_objects(model: &Model, variables: &[Expr]) -> Vec<Expr> {
    let mut objects: Vec<Expr> = variables.iter().filter(|one| one.ty.class().is_some()).cloned().collect();
    let mut done = 0;
    for _ in 0..NEAR {
        for at in std::mem::replace(&mut done, objects.len())..objects.len() {
            let object = objects[at].clone();
            let steps = object.ty.class().map_or_else(Vec::new, |class| ocl::navigations(model, class));
            let single =
                steps.into_iter().filter(|&step| model.leads_to_one(step) && !turns_back(&object, step));
            objects.extend(single.map(|step| ocl::neighbour(model, &object, step)));
        }
    }
    objects.truncate(Threshold::NearObjects.get());
    objects
}

fn turns_back(object: &Expr, step: Navigation) -> bool {
    matches!(
        (&object.kind, step),
        (
            ExprKind::Navigate { navigation: Navigation::ToEnd { association: came_by, from, .. } | Navigation::ToLinks { association: came_by, from }, .. },
            Navigation::ToEnd { association, to, .. } | Navigation::FromLink { association, to },
        ) if *came_by == association && *from == to
    )
}

/// The two sides of a comparison of numbers or dates, with its operator.
pub fn sides(condition: &Expr) -> Option<(&Expr, Op, &Expr)> {
    let ExprKind::Operation { op, operands } = &condition.kind else { return None };
    let is_comparison = matches!(
        op,
        Op::Less | Op::LessOrEqual | Op::Greater | Op::GreaterOrEqual | Op::Equal | Op::NotEqual
    );
    match &operands[..] {
        [left, right] if is_comparison && ocl::is_ordered(&left.ty) && ocl::is_ordered(&right.ty) => {
            Some((left, *op, right))
        }
        _ => None,
    }
}

/// `left - right`, without a subtraction of zero or from zero.
pub fn difference(left: &Expr, right: &Expr) -> Expr {
    let is_zero = |side: &Expr| mining::constant(side).is_some_and(|value| num_traits::Zero::is_zero(&value));
    match (is_zero(left), is_zero(right)) {
        (_, true) => left.clone(),
        (true, _) => ocl::unary(Op::Negate, right),
        _ => ocl::arithmetic(left, Op::Subtract, right),
    }
}
