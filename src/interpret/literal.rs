//! Writes values as OCL literals.

use bauml_lang::model::{Model, Type};
use bauml_lang::print::{decimal, string};
use num_bigint::BigInt;
use num_traits::Signed;

use super::{Names, Value};

/// From this many digits on, a round real is written with an exponent.
const LONGEST_PLAIN_REAL: usize = 16;

/// The value as OCL. Its type tells `3` from `3.0`, and an object goes by its name.
pub fn ocl_literal(model: &Model, names: &Names, value: &Value, ty: &Type) -> String {
    match value {
        Value::Null => "null".into(),
        Value::String(text) => string(text),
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
