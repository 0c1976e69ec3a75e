//! Writes values as OCL literals.

use bauml_lang::model::{Model, Type};
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, Zero};

use super::{Names, Value};

/// From this many digits on, a round real is written with an exponent.
const LONGEST_PLAIN_REAL: usize = 16;

/// The value as OCL. Its type tells `3` from `3.0`, and an object goes by its name.
pub fn ocl_literal(model: &Model, names: &Names, value: &Value, ty: &Type) -> String {
    match value {
        Value::Null => "null".into(),
        Value::String(text) => quoted(text),
        Value::Number(number) if number.is_integer() && *ty == Type::Real => whole_real(number.numer()),
        Value::Number(number) => decimal(number).unwrap_or_else(|| number.to_string()),
        Value::Boolean(truth) => truth.to_string(),
        Value::Date(days) => format!("Date('{}')", bauml_lang::date::format(days)),
        Value::Enum(id, position) => {
            format!("{}::{}", model[*id].name, model[*id].literals.get(*position).map_or("?", String::as_str))
        }
        Value::Object(object) => names.of(*object),
        Value::Collection(collection) => {
            let element = if let Type::Collection(_, element) = ty { element } else { &Type::Any };
            let items: Vec<_> =
                collection.items().iter().map(|item| ocl_literal(model, names, item, element)).collect();
            format!("{:?}{{{}}}", collection.kind(), items.join(","))
        }
        Value::Tuple(fields) => {
            let types = if let Type::Tuple(types) = ty { types.as_slice() } else { &[] };
            let field = |(name, value): &(String, Value)| {
                let ty = types.iter().find(|(field, _)| field == name).map_or(&Type::Any, |(_, ty)| ty);
                format!("{name}={}", ocl_literal(model, names, value, ty))
            };
            format!("Tuple{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(","))
        }
    }
}

/// The number in decimal digits, if they come to an end.
pub fn decimal(number: &BigRational) -> Option<String> {
    // A denominator made of twos and fives divides ten to the power of its length in bits.
    let places = u32::try_from(number.denom().bits()).ok()?;
    let scaled = number.numer().abs() * BigInt::from(10).pow(places);
    if !(&scaled % number.denom()).is_zero() {
        return None;
    }
    let digits = (scaled / number.denom()).to_string();
    let digits = "0".repeat((places as usize + 1).saturating_sub(digits.len())) + &digits;
    let (whole, fraction) = digits.split_at(digits.len() - places as usize);
    let sign = if number.is_negative() { "-" } else { "" };
    Some(format!("{sign}{whole}.{}", fraction.trim_end_matches('0')).trim_end_matches('.').into())
}

fn whole_real(number: &BigInt) -> String {
    let digits = number.magnitude().to_string();
    let significant = digits.trim_end_matches('0');
    if digits.len() < LONGEST_PLAIN_REAL || 2 * significant.len() > digits.len() {
        return format!("{number}.0");
    }
    let (first, rest) = significant.split_at(1);
    let sign = if number.is_negative() { "-" } else { "" };
    format!("{sign}{first}.{rest:0<1}E{}", digits.len() - 1)
}

fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '\'' | '\\' | '\n' | '\r' | '\t' => c.escape_default().to_string(),
        c if c.is_control() => format!("\\u{:04X}", u32::from(c)),
        c => c.into(),
    });
    format!("'{}'", escaped.collect::<String>())
}
