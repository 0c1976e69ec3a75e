//! The terms at hand: values that are worth trying where the model allows any.
//!
//! They are those of boundary value testing: the values at which a condition of the event turns, those that
//! nearby objects hold, and the model's own constants.

use std::collections::BTreeSet;

use bauml_lang::model::{EventId, Expr, ExprKind, Guard, Literal, Matcher, Model, Op, Type, VariableId};
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Zero};

use super::{Condition, Position};
use crate::interpret::{Bindings, State, Value, evaluate};

/// 2025-01-01, in days since 1970.
const PLAIN_DATE: i64 = 20_089;

pub struct Terms<'m> {
    model: &'m Model,
    /// By event.
    pub conditions: Vec<Vec<Condition<'m>>>,
    /// The numbers, dates and strings that the model's conditions name, in order.
    pub constants: Vec<Value>,
}

impl<'m> Terms<'m> {
    pub fn of(model: &'m Model) -> Self {
        let mut constants = BTreeSet::new();
        for condition in conditions_in(model) {
            condition.walk(&mut |part| {
                if let ExprKind::Literal(literal) = &part.kind
                    && !matches!(literal, Literal::Null | Literal::Boolean(_) | Literal::Enum(..))
                {
                    constants.insert(Value::from(literal));
                }
            });
        }
        Terms { model, conditions: Condition::all(model), constants: constants.into_iter().collect() }
    }

    /// The value to try first. Strings differ by `serial`, since they tend to be keys.
    pub fn plainest(ty: &Type, name: &str, serial: usize) -> Value {
        match ty {
            Type::Boolean => false.into(),
            Type::Enum(id) => Value::Enum(*id, 0),
            Type::String => format!("{name}{}", serial + 1).as_str().into(),
            Type::Date => Value::Date(PLAIN_DATE.into()),
            _ => Value::integer(1),
        }
    }

    /// The values of the variable that lie at the edge of a comparison which the event makes. `known` has the other
    /// inputs. A comparison is taken to be linear in the variable, so two points give its root.
    pub fn boundaries(
        &self,
        event: EventId,
        variable: VariableId,
        state: &State,
        known: &Bindings,
    ) -> Vec<Value> {
        let (model, ty, mut found) = (self.model, &self.model[variable].ty, Vec::new());
        for condition in self.conditions[event.0].iter().filter(|one| one.inputs.contains(&variable)) {
            let bindings = |point: BigRational| {
                condition.bind(model, state, &[known, &[(variable, of_type(ty, point))]].concat())
            };
            let Some(points) = bindings(Zero::zero()).zip(bindings(One::one())) else { continue };
            for (op, left, right) in comparisons(condition.test) {
                let gap = |bindings: &Bindings| {
                    let side = |expr| magnitude(&evaluate(model, state, bindings, expr).ok()?);
                    Some(side(left)? - side(right)?)
                };
                let Some((start, next)) = gap(&points.0).zip(gap(&points.1)).filter(|(a, b)| a != b) else {
                    continue;
                };
                let (step, root) = (if next > start { 1 } else { -1 }, &start / (&start - next));
                let offsets: &[i32] = match op {
                    // A decision can go either way, and both are of interest.
                    _ if condition.edge.is_some() => &[0, 1, -1],
                    Op::Less => &[-step],
                    Op::Greater | Op::NotEqual => &[step],
                    _ => &[0],
                };
                found.extend(offsets.iter().map(|&offset| of_type(ty, &root + BigInt::from(offset))));
            }
        }
        found
    }

    /// Values of the type that are small or new, that a recent object holds, or that the model names.
    pub fn nearby(&self, ty: &Type, at: &Position) -> Vec<Value> {
        let held =
            at.recent.iter().flat_map(|&object| at.state.attributes_of(object).map(|(_, value)| value));
        let fitting = held.chain(&self.constants).filter(|value| at.state.admits(self.model, ty, value));
        let mut values = Vec::new();
        for value in fitting.collect::<BTreeSet<_>>() {
            values.extend(magnitude(value).map(|number| of_type(ty, successor(number))));
            values.push(value.clone());
        }
        let origin = if *ty == Type::Date { PLAIN_DATE } else { 0 };
        let small = [2, 0, -1, at.next_id as i64 + 1].into_iter().filter(|_| *ty != Type::String);
        values.extend(small.map(|number| of_type(ty, BigInt::from(origin + number).into())));
        values.extend((*ty == Type::Real).then(|| Value::Number(BigRational::new(1.into(), 2.into()))));
        values
    }
}

/// A number, or the day of a date.
pub fn magnitude(value: &Value) -> Option<BigRational> {
    match value {
        Value::Number(number) => Some(number.clone()),
        Value::Date(day) => Some(day.clone().into()),
        _ => None,
    }
}

/// Adding the denominator keeps a fraction in lowest terms, so this needs no division.
fn successor(number: BigRational) -> BigRational {
    let (numerator, denominator) = number.into_raw();
    BigRational::new_raw(numerator + &denominator, denominator)
}

pub fn of_type(ty: &Type, number: BigRational) -> Value {
    match ty {
        Type::Real => Value::Number(number),
        Type::Date => Value::Date(number.floor().to_integer()),
        _ if number.is_integer() => Value::Number(number),
        _ => Value::Number(number.floor()),
    }
}

/// The comparisons anywhere in an expression.
pub fn comparisons(expr: &Expr) -> Vec<(Op, &Expr, &Expr)> {
    use Op::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
    let mut found = Vec::new();
    expr.walk(&mut |part| {
        if let ExprKind::Operation { op, operands } = &part.kind
            && let (Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual, [left, right]) =
                (op, &operands[..])
        {
            found.push((*op, left, right));
        }
    });
    found
}

/// Every expression of the model that can make a run go one way or another.
pub fn conditions_in(model: &Model) -> impl Iterator<Item = &Expr> {
    let edges = model.events.iter().flat_map(|event| &event.edges);
    let guards =
        edges.filter_map(|edge| if let Guard::When(guard) = &edge.guard { Some(guard) } else { None });
    let queries =
        model.queries.iter().flat_map(|query| &query.steps).filter_map(|step| match &step.matcher {
            Matcher::Condition(condition) => Some(condition),
            Matcher::On(_, condition) => condition.as_ref(),
        });
    (guards.chain(queries))
        .chain(model.tasks.iter().flat_map(|task| task.pre.iter().chain(&task.post)))
        .chain(model.transitions.iter().filter_map(|transition| transition.guard.as_ref()))
        .chain(model.constraints.iter().map(|constraint| &constraint.body))
        .chain(model.defs.iter().map(|def| &def.body))
}
