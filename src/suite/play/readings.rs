//! How each part of a condition came out, and how near each comparison was to its boundary.
//!
//! Search-based testing calls that nearness the *branch distance*. Most business rules are linear, so two
//! readings of a distance tell which input makes it zero: the secant method.

use std::collections::BTreeMap;

use bauml_lang::model::{Expr, ExprKind, Loop, Model, Moment, Op, Type, VariableId};
use bauml_lang::source::Span;
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::Zero;

use super::Place;
use crate::interpret::{State, Value, evaluate_across};
use crate::verify::simulation::magnitude;

/// The parts of one place that are read. Nested iterators and `def`s could make them very many.
const MOST_PARTS: usize = 2_000;

/// One evaluation of a place.
#[derive(Clone, Debug)]
pub struct Visit {
    pub place: Place,
    /// What `@pre` reads.
    pub before: State,
    pub now: State,
    pub bindings: Vec<(VariableId, Value)>,
}

/// A Boolean expression that no connective splits further, as it came out once.
#[derive(Clone, Debug)]
pub struct Reading {
    pub site: Span,
    pub holds: bool,
    /// The left side less the right, if it compares numbers or dates.
    pub distance: Option<BigRational>,
}

impl Visit {
    /// The value of the place, in a model that may differ from the one that was played.
    pub fn value(&self, model: &Model) -> Option<Value> {
        evaluate_across(model, &self.before, &self.now, &self.bindings, self.place.expr(model)?).ok()
    }
}

pub fn readings(model: &Model, visits: &[Visit]) -> Vec<Reading> {
    let mut found = Vec::new();
    for visit in visits {
        let Some(expr) = visit.place.expr(model) else { continue };
        let (bindings, found) = (visit.bindings.clone(), &mut found);
        let mut reader = Reader { model, visit, now: &visit.now, bindings, parts: 0, found };
        reader.read(expr, matches!(visit.place, Place::Post(..)));
    }
    found
}

/// Each distance, by its site and by how often that was read before.
pub fn distances(readings: &[Reading]) -> BTreeMap<(Span, usize), BigRational> {
    let mut counts = BTreeMap::<Span, usize>::new();
    let entry = |reading: &Reading| {
        let count = counts.entry(reading.site).or_default();
        *count += 1;
        Some(((reading.site, *count), reading.distance.clone()?))
    };
    readings.iter().filter_map(entry).collect()
}

/// The value plus the amount, rounded to what the type can hold.
pub fn shifted(value: &Value, ty: &Type, amount: &BigRational) -> Option<Value> {
    let sum = magnitude(value)? + amount;
    Some(match ty {
        Type::Real => Value::Number(sum),
        Type::Date => Value::Date(sum.round().to_integer()),
        _ => Value::Number(sum.round()),
    })
}

/// The shift of an input that takes a distance to zero, if a shift by `step` took it from `from` to `to`.
pub fn secant(step: i64, from: &BigRational, to: &BigRational) -> Option<BigRational> {
    Some(from - to).filter(|fall| !fall.is_zero()).map(|fall| from * BigInt::from(step) / fall)
}

/// The number, and the next one to each side.
pub fn around(number: BigRational) -> [BigRational; 3] {
    [0, -1, 1].map(|offset| &number + BigInt::from(offset))
}

pub fn is_connective(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Operation { op: Op::Not | Op::And | Op::Or | Op::Xor | Op::Implies, .. })
}

/// The operator and the two sides, if the expression compares numbers or dates.
pub fn comparison(expr: &Expr) -> Option<(Op, &Expr, &Expr)> {
    let ExprKind::Operation { op, operands } = &expr.kind else { return None };
    let [left, right] = &operands[..] else { return None };
    let compares = is_ordering(*op) || matches!(op, Op::Equal | Op::NotEqual);
    (compares && is_measured(&left.ty) && is_measured(&right.ty)).then_some((*op, left, right))
}

pub fn is_measured(ty: &Type) -> bool {
    matches!(ty, Type::Integer | Type::Real | Type::Date)
}

fn is_ordering(op: Op) -> bool {
    matches!(op, Op::Less | Op::LessOrEqual | Op::Greater | Op::GreaterOrEqual)
}

/// Whether a conjunct of a postcondition may say what changes, and so is no condition that could be false.
pub fn may_be_effect(expr: &Expr) -> bool {
    !matches!(expr.kind, ExprKind::Operation { op, .. } if is_ordering(op) || matches!(op, Op::Or | Op::Xor | Op::NotEqual))
}

/// Whether the child at this position of an effect is an effect too.
pub fn holds_effect(expr: &Expr, position: usize) -> bool {
    match expr.kind {
        ExprKind::Operation { op: Op::And | Op::Not, .. } | ExprKind::Created { .. } => true,
        ExprKind::Operation { op: Op::Implies, .. }
        | ExprKind::If { .. }
        | ExprKind::Let { .. }
        | ExprKind::Loop { iterator: Loop::ForAll | Loop::Exists, .. } => position > 0,
        _ => false,
    }
}

struct Reader<'a> {
    model: &'a Model,
    visit: &'a Visit,
    now: &'a State,
    bindings: Vec<(VariableId, Value)>,
    parts: usize,
    found: &'a mut Vec<Reading>,
}

impl Reader<'_> {
    fn value(&self, expr: &Expr) -> Value {
        evaluate_across(self.model, &self.visit.before, self.now, &self.bindings, expr).unwrap_or(Value::Null)
    }

    fn read(&mut self, expr: &Expr, is_conjunct: bool) {
        self.parts += 1;
        if self.parts > MOST_PARTS {
            return;
        }
        let is_effect = is_conjunct && may_be_effect(expr);
        if expr.ty == Type::Boolean && !is_effect && !is_connective(expr) {
            self.take(expr);
        }
        let outside = self.bindings.len();
        match &expr.kind {
            ExprKind::Loop { source, variables, body, .. } => {
                self.read(source, false);
                self.for_each(
                    self.value(source).items(),
                    variables,
                    body,
                    is_effect && holds_effect(expr, 1),
                );
            }
            ExprKind::Let { variable, value, body } => {
                self.read(value, false);
                self.bindings.push((*variable, self.value(value)));
                self.read(body, is_effect);
            }
            ExprKind::Call { object, def, arguments, moment } if !self.model[*def].recursive => {
                expr.children().into_iter().for_each(|child| self.read(child, false));
                let def = &self.model[*def];
                let values: Vec<_> =
                    [&**object].into_iter().chain(arguments).map(|e| self.value(e)).collect();
                self.bindings
                    .extend([def.this].into_iter().chain(def.parameters.iter().copied()).zip(values));
                let now = if *moment == Moment::Before { &self.visit.before } else { self.now };
                let now = std::mem::replace(&mut self.now, now);
                self.read(&def.body, false);
                self.now = now;
            }
            _ => {
                for (position, child) in expr.children().into_iter().enumerate() {
                    self.read(child, is_effect && holds_effect(expr, position));
                }
            }
        }
        self.bindings.truncate(outside);
    }

    fn for_each(&mut self, items: &[Value], variables: &[VariableId], body: &Expr, is_conjunct: bool) {
        let Some((&first, rest)) = variables.split_first() else { return self.read(body, is_conjunct) };
        for item in items {
            if self.parts > MOST_PARTS {
                return;
            }
            self.bindings.push((first, item.clone()));
            self.for_each(items, rest, body, is_conjunct);
            self.bindings.pop();
        }
    }

    fn take(&mut self, atom: &Expr) {
        let distance = comparison(atom).and_then(|(_, left, right)| {
            Some(magnitude(&self.value(left))? - magnitude(&self.value(right))?)
        });
        let holds = self.value(atom).is_true();
        self.found.push(Reading { site: atom.span, holds, distance });
    }
}
