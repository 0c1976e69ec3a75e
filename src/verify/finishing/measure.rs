//! Measures, or ranking functions: quantities that a repeated plan lowers, and that cannot fall for ever.
//!
//! A set falls when it loses an element and gains none, which is easier to prove than that its size does. A number
//! falls when it is not negative and gets smaller; a real, by at least a fixed amount.

use bauml_lang::model::*;
use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

use super::claim::{Claim, Sample};
use super::ocl;
use super::phrases::{self, difference, sides};
use super::workshop::Workshop;
use crate::interpret::Value;
use crate::verify::induction::mining;

/// A real must fall by the model's smallest constant, divided by this.
const FINENESS: u32 = 1000;

#[derive(Clone)]
pub struct Measure {
    /// A set of objects, or a number.
    pub term: Expr,
    /// For a real, the least amount by which it counts as falling.
    pub step: Option<Expr>,
    /// Whether it says how far a condition of the model is from being true.
    pub is_distance: bool,
}

impl Measure {
    /// The variable for its value before a plan, as the measure at this position.
    pub fn old(&self, shop: &Workshop, position: usize) -> Expr {
        shop.variables.named(&format!("before{position}"), &self.term.ty)
    }

    pub fn is_set(&self) -> bool {
        self.term.ty.element().is_some()
    }

    pub fn stays_or_falls(&self, old: &Expr) -> Expr {
        if self.is_set() {
            ocl::compare(old, Op::IncludesAll, &self.term)
        } else {
            ocl::compare(&self.term, Op::LessOrEqual, old)
        }
    }

    pub fn falls(&self, old: &Expr) -> Expr {
        if self.is_set() {
            return ocl::all([
                self.stays_or_falls(old),
                ocl::not(ocl::compare(&self.term, Op::IncludesAll, old)),
            ]);
        }
        let is_lower = match &self.step {
            Some(step) => ocl::compare(&ocl::arithmetic(&self.term, Op::Add, step), Op::LessOrEqual, old),
            None => ocl::compare(&self.term, Op::Less, old),
        };
        ocl::all([ocl::compare(old, Op::GreaterOrEqual, &ocl::integer(0)), is_lower])
    }
}

/// The condition that one measure falls from its old value, and none before it rises.
pub fn falls(measures: &[Measure], olds: &[Expr]) -> Expr {
    let pairs = || measures.iter().zip(olds);
    let at = |(position, (measure, old)): (usize, (&Measure, &Expr))| {
        let earlier = pairs().take(position).map(|(earlier, old)| earlier.stays_or_falls(old));
        ocl::all(earlier.chain([measure.falls(old)]))
    };
    ocl::any(pairs().enumerate().map(at))
}

/// The measures that might show progress for the claim, likeliest first. Each has room to fall in the sample.
pub fn candidates(shop: &Workshop, claim: &Claim, sample: &Sample) -> Vec<Measure> {
    let model = shop.model;
    let near = phrases::near_objects(model, &claim.variables);
    let mut said = Vec::new();
    for condition in mining::conditions(claim.query) {
        condition.walk(&mut |part| {
            let is_own = part.free_variables().iter().all(|one| claim.query.variables.contains(one));
            said.extend(
                (is_own && mining::is_atom(part) && mining::is_about_a_state(part)).then(|| part.clone()),
            );
        });
    }
    said.extend(
        near.iter().flat_map(|object| shop.phrases.about(model, object)).chain(shop.phrases.closed.clone()),
    );
    said.retain(|phrase| phrase.ty == Type::Boolean);
    let (met, unmet): (Vec<_>, Vec<_>) =
        said.iter().partition(|condition| sample.satisfies(model, condition));
    let distances = unmet
        .iter()
        .map(|condition| distance(condition, true))
        .chain(met.iter().map(|condition| distance(condition, false)));
    let mut terms: Vec<(Expr, bool)> = distances.flatten().map(|term| (term, true)).collect();

    let linked = near.iter().flat_map(|object| {
        let steps = object.ty.class().map_or_else(Vec::new, |class| ocl::navigations(model, class));
        steps.into_iter().map(|step| ocl::neighbours(model, object, step))
    });
    let roots =
        model.class_ids().filter(|&class| model[class].parents.is_empty() && model[class].starts_empty);
    for objects in linked.chain(roots.map(ocl::instances)) {
        terms.extend(over_a_set(shop, objects).into_iter().map(|term| (term, false)));
    }
    let values = near.iter().flat_map(|object| shop.phrases.values(model, object));
    terms.extend(values.filter(|value| ocl::is_number(&value.ty)).map(|term| (term, false)));

    let has_room = |(term, _): &(Expr, bool)| match sample.value(model, term) {
        Ok(Value::Number(number)) => !number.is_negative(),
        Ok(value) => value.items().first().is_some_and(|item| item.as_object().is_some()),
        Err(_) => false,
    };
    let step = ocl::number(&least_step(shop));
    let measure = |(term, is_distance): (Expr, bool)| Measure {
        step: (term.ty == Type::Real).then(|| step.clone()),
        term,
        is_distance,
    };
    terms.into_iter().filter(has_room).map(measure).collect()
}

/// What must fall for the condition to get the truth that is `wanted`.
fn distance(condition: &Expr, wanted: bool) -> Option<Expr> {
    if let Some((left, op, right)) = sides(condition) {
        let must_fall = match op {
            Op::Less | Op::LessOrEqual => wanted,
            Op::Greater | Op::GreaterOrEqual => !wanted,
            _ => return ((op == Op::Equal) == wanted).then(|| ocl::unary(Op::Abs, &difference(left, right))),
        };
        return Some(if must_fall { difference(left, right) } else { difference(right, left) });
    }
    let is_of_objects = |source: &Expr| source.ty.element().is_some_and(|element| element.class().is_some());
    match &condition.kind {
        ExprKind::Loop { iterator, source, variables, body }
            if is_of_objects(source) && variables.len() == 1 =>
        {
            let offenders = match (iterator, wanted) {
                (Loop::ForAll, true) => Loop::Reject,
                (Loop::Exists, false) => Loop::Select,
                _ => return None,
            };
            Some(ocl::iterate(offenders, *source.clone(), variables[0], *body.clone()))
        }
        ExprKind::Operation { op: op @ (Op::IsEmpty | Op::NotEmpty), operands }
            if (*op == Op::IsEmpty) == wanted =>
        {
            operands.first().filter(|source| is_of_objects(source)).cloned()
        }
        _ => None,
    }
}

/// The set, its parts that are in one state or have one flag, and the sums of what its elements have left to do.
fn over_a_set(shop: &Workshop, objects: Expr) -> Vec<Expr> {
    let model = shop.model;
    let Some(class) = objects.ty.element().and_then(Type::class) else { return Vec::new() };
    let each = shop.variables.named("each", &Type::Class(class));
    let (below, passing) = (model.descendants(class), model.passing_states());
    let is_in = |state: &ClassId| ocl::is_kind_of(&each, *state);
    let is_unfinished = ocl::any(below.iter().filter(|state| passing.contains(state)).map(is_in));
    let mut tests: Vec<Expr> = [is_unfinished].into_iter().chain(below[1..].iter().map(is_in)).collect();
    let (mut amounts, said) = (Vec::new(), shop.phrases.about(model, &each));
    for value in ocl::attributes(model, &each)
        .into_iter()
        .chain(said.into_iter().filter(|one| one.ty == Type::Boolean))
    {
        let gaps = [true, false].into_iter().filter_map(|wanted| distance(&value, wanted));
        amounts.extend(gaps.chain([value.clone()]).filter(|amount| amount.ty == Type::Integer));
        tests.extend(
            (value.ty == Type::Boolean).then(|| [ocl::not(value.clone()), value]).into_iter().flatten(),
        );
    }
    let part = |test| ocl::iterate(Loop::Select, objects.clone(), ocl::id(&each), test);
    let total = |amount: Expr| {
        ocl::sum(objects.clone(), ocl::id(&each), ocl::arithmetic(&amount, Op::Max, &ocl::integer(0)))
    };
    [objects.clone()]
        .into_iter()
        .chain(tests.into_iter().map(part))
        .chain(amounts.into_iter().map(total))
        .collect()
}

fn least_step(shop: &Workshop) -> BigRational {
    let constants =
        shop.phrases.constants.iter().filter_map(|literal| mining::constant(&ocl::constant(literal.clone())));
    let least = constants
        .filter(|constant| !constant.is_zero())
        .map(|constant| constant.abs())
        .fold(BigRational::one(), Ord::min);
    least / BigRational::from_integer(FINENESS.into())
}
