//! Kleene's logic, comparisons, and exact arithmetic on numbers and dates.

use bauml_lang::model::Op;
use num_rational::BigRational;
use num_traits::{Signed, Zero};

use super::Value;

/// `None` when the operation is not about single values, or is undefined for these.
pub(super) fn apply(op: Op, operands: &[Value]) -> Option<Value> {
    match (op, operands) {
        (Op::Not, [operand]) => operand.as_boolean().map(|truth| (!truth).into()),
        (Op::And, _) => connective(false, operands.iter().map(Value::as_boolean)),
        (Op::Or, _) => connective(true, operands.iter().map(Value::as_boolean)),
        (Op::Implies, [premise, conclusion]) => {
            connective(true, [premise.as_boolean().map(|truth| !truth), conclusion.as_boolean()].into_iter())
        }
        (Op::Xor, [left, right]) => Some((left.as_boolean()? != right.as_boolean()?).into()),
        (Op::Equal, [left, right]) => Some((left == right).into()),
        (Op::NotEqual, [left, right]) => Some((left != right).into()),
        (Op::IsUndefined, [operand]) => Some(operand.is_null().into()),
        (_, [Value::Number(number)]) => unary(op, number).map(Value::Number),
        (_, [left, right]) if !left.is_null() && !right.is_null() => binary(op, left, right),
        _ => None,
    }
}

/// Kleene's `and` or `or`. The result is `decisive` if any operand is. Otherwise it is `null` if any operand
/// is.
fn connective(decisive: bool, operands: impl Iterator<Item = Option<bool>>) -> Option<Value> {
    let mut outcome = Some(!decisive);
    for operand in operands {
        match operand {
            Some(truth) if truth == decisive => return Some(decisive.into()),
            Some(_) => {}
            None => outcome = None,
        }
    }
    outcome.map(Value::Boolean)
}

fn unary(op: Op, number: &BigRational) -> Option<BigRational> {
    match op {
        Op::Negate => Some(-number),
        Op::Abs => Some(number.abs()),
        Op::Floor => Some(number.floor()),
        // OCL rounds a half upwards, not away from zero.
        Op::Round => Some((number + BigRational::new(1.into(), 2.into())).floor()),
        _ => None,
    }
}

fn binary(op: Op, left: &Value, right: &Value) -> Option<Value> {
    use Value::{Date, Number};
    Some(match (op, left, right) {
        (Op::Less, ..) => (left < right).into(),
        (Op::LessOrEqual, ..) => (left <= right).into(),
        (Op::Greater, ..) => (left > right).into(),
        (Op::GreaterOrEqual, ..) => (left >= right).into(),
        (Op::Min, ..) => left.min(right).clone(),
        (Op::Max, ..) => left.max(right).clone(),
        (Op::Add, Date(day), days) | (Op::Add, days, Date(day)) => Date(day + days.as_integer()?),
        (Op::Subtract, Date(later), Date(earlier)) => Value::integer(later - earlier),
        (Op::Subtract, Date(day), days) => Date(day - days.as_integer()?),
        (Op::Add, Number(left), Number(right)) => Number(left + right),
        (Op::Subtract, Number(left), Number(right)) => Number(left - right),
        (Op::Multiply, Number(left), Number(right)) => Number(left * right),
        (Op::Divide | Op::Div | Op::Mod, _, Number(divisor)) if divisor.is_zero() => return None,
        (Op::Divide, Number(left), Number(right)) => Number(left / right),
        (Op::Div, Number(left), Number(right)) => Number((left / right).trunc()),
        (Op::Mod, Number(left), Number(right)) => Number(left % right),
        _ => return None,
    })
}
