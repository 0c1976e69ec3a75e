//! The rest of OCL's standard library: strings, ordered collections and powers. Positions count from 1.

use bauml_lang::model::{CollectionKind, LibraryOp, Model, Type};
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, Zero};

use super::collections::gather;
use super::evaluate::fits;
use super::{Limit, Names, Value, ocl_literal};

pub(super) fn apply(
    model: &Model,
    op: LibraryOp,
    operands: &[Value],
    source_type: &Type,
    ty: &Type,
) -> Result<Value, Limit> {
    let Some((source, arguments)) = operands.split_first() else { return Ok(Value::Null) };
    Ok(match (op, source, arguments) {
        (LibraryOp::ToString, Value::Null | Value::String(_), _) => source.clone(),
        (LibraryOp::ToString, Value::Enum(id, position), _) => {
            model[*id].literals.get(*position).map(String::as_str).into()
        }
        (LibraryOp::ToString, Value::Date(days), _) => bauml_lang::date::format(days).as_str().into(),
        (LibraryOp::ToString, ..) => {
            ocl_literal(model, &Names::default(), source, source_type).as_str().into()
        }
        (LibraryOp::Construct, ..) => return Err(Limit::Constructor),
        (LibraryOp::Product, _, [other]) => product(source, other)?,
        (LibraryOp::TypeName, ..) => type_name(model, source, source_type).as_deref().into(),
        (LibraryOp::SquareRoot, Value::Number(base), []) => {
            power(base, &BigRational::new(1.into(), 2.into()))?
        }
        (LibraryOp::Power, Value::Number(base), [Value::Number(exponent)]) => power(base, exponent)?,
        (_, Value::String(text), _) => on_text(op, text, arguments).into(),
        _ => on_ordered(op, source, arguments, ty).into(),
    })
}

fn type_name(model: &Model, value: &Value, ty: &Type) -> Option<String> {
    Some(match value {
        Value::Null => return None,
        Value::String(_) => "String".into(),
        Value::Number(number) if number.is_integer() && *ty != Type::Real => "Integer".into(),
        Value::Number(_) => "Real".into(),
        Value::Boolean(_) => "Boolean".into(),
        Value::Date(_) => "Date".into(),
        Value::Enum(id, _) => model[*id].name.clone(),
        Value::Object(_) => "OclAny".into(),
        Value::Collection(collection) => format!("{:?}", collection.kind()),
        Value::Tuple(_) => "Tuple".into(),
    })
}

/// `null` where the result is not rational.
fn power(base: &BigRational, exponent: &BigRational) -> Result<Value, Limit> {
    let times = i32::try_from(exponent.numer()).map_err(|_| Limit::Size)?;
    let degree = u32::try_from(exponent.denom()).map_err(|_| Limit::Size)?;
    if (base.is_zero() && times < 0) || (base.is_negative() && degree % 2 == 0) {
        return Ok(Value::Null);
    }
    let root = |number: &BigInt| Some(number.nth_root(degree)).filter(|root| root.pow(degree) == *number);
    let Some((above, below)) = root(base.numer()).zip(root(base.denom())) else { return Ok(Value::Null) };
    fits((above.bits() + below.bits() - 1).saturating_mul(times.unsigned_abs().into()))?;
    Ok(Value::Number(BigRational::new(above, below).pow(times)))
}

fn product(left: &Value, right: &Value) -> Result<Value, Limit> {
    fits(left.bulk().size.saturating_mul(right.bulk().size))?;
    let pair = |first: &Value, second: &Value| {
        Value::Tuple([("first".into(), first.clone()), ("second".into(), second.clone())].into())
    };
    let pairs =
        left.items().iter().flat_map(|first| right.items().iter().map(move |second| pair(first, second)));
    Ok(Value::collection(CollectionKind::Set, pairs.collect()))
}

fn on_ordered(op: LibraryOp, source: &Value, arguments: &[Value], ty: &Type) -> Option<Value> {
    let items = source.items();
    let one = std::slice::from_ref;
    let arranged = match (op, arguments) {
        (LibraryOp::At, [at]) => return items.get(index(at)?).cloned(),
        (LibraryOp::First, []) => return items.first().cloned(),
        (LibraryOp::Last, []) => return items.last().cloned(),
        (LibraryOp::IndexOf, [wanted]) => {
            return items.iter().position(|item| item == wanted).map(|found| Value::integer(found + 1));
        }
        (LibraryOp::Append, [item]) => [items, one(item)].concat(),
        (LibraryOp::Prepend, [item]) => [one(item), items].concat(),
        (LibraryOp::InsertAt, [at, item]) => {
            let (front, back) = items.split_at_checked(index(at)?)?;
            [front, one(item), back].concat()
        }
        (LibraryOp::Slice, [first, last]) => slice(items, first, last)?.to_vec(),
        (LibraryOp::Reverse, []) if !source.is_null() => items.iter().rev().cloned().collect(),
        _ => return None,
    };
    Some(gather(ty, source, arranged))
}

fn on_text(op: LibraryOp, text: &str, arguments: &[Value]) -> Option<Value> {
    let string = |text: String| Value::String(text.into());
    Some(match (op, arguments) {
        (LibraryOp::Length, []) => Value::integer(text.chars().count()),
        (LibraryOp::Concat, [Value::String(more)]) => string([text, more].concat()),
        (LibraryOp::Substring, [first, last]) => {
            string(slice(&text.chars().collect::<Vec<_>>(), first, last)?.iter().collect())
        }
        (LibraryOp::CharacterAt, [at]) => string(text.chars().nth(index(at)?)?.into()),
        (LibraryOp::Characters, []) => {
            Value::collection(CollectionKind::Sequence, text.chars().map(|c| string(c.into())).collect())
        }
        // Nothing is found in the empty string, not even the empty string.
        (LibraryOp::Find, [Value::String(part)]) => Value::integer(match text.split_once(&**part) {
            Some((before, _)) if !text.is_empty() => before.chars().count() + 1,
            _ => 0,
        }),
        (LibraryOp::ToUpper, []) => string(text.to_uppercase()),
        (LibraryOp::ToLower, []) => string(text.to_lowercase()),
        (LibraryOp::EqualsIgnoreCase, [Value::String(other)]) => {
            (text.to_uppercase() == other.to_uppercase()).into()
        }
        (LibraryOp::ToInteger, []) => Value::integer(whole_number(text)?),
        (LibraryOp::ToReal, []) => Value::Number(decimal_number(text)?),
        (LibraryOp::ToBoolean, []) => (text == "true").into(),
        _ => return None,
    })
}

fn index(position: &Value) -> Option<usize> {
    usize::try_from(position.as_integer()?).ok()?.checked_sub(1)
}

fn slice<'a, T>(items: &'a [T], first: &Value, last: &Value) -> Option<&'a [T]> {
    items.get(index(first)?..=index(last)?).filter(|part| !part.is_empty())
}

fn whole_number(text: &str) -> Option<BigInt> {
    // The parser of big integers would skip underscores.
    text.parse().ok().filter(|_| !text.contains('_'))
}

/// Reads `-12`, `0.5` or `1.5e3` exactly.
pub fn decimal_number(text: &str) -> Option<BigRational> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if !fraction.bytes().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let digits = BigRational::from_integer(whole_number(&[whole, fraction].concat())?);
    let shift = i32::from(exponent.parse::<i16>().ok()?) - i32::from(i16::try_from(fraction.len()).ok()?);
    Some(digits * BigRational::from_integer(10.into()).pow(shift))
}
