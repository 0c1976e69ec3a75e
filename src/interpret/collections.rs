//! Evaluates OCL's core operations on collections. The rest of the standard library is in `library`.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{CollectionKind, Op, Type};
use num_rational::BigRational;
use num_traits::Zero;

use super::Value;

/// `None` when the operation is not about collections, or is undefined for these.
pub(super) fn apply(op: Op, operands: &[Value], source_type: &Type, ty: &Type) -> Option<Value> {
    let (source, argument) = (operands.first()?, operands.last()?);
    let (items, others) = (source.items(), argument.items());
    let gather = |items| gather(ty, source, items);
    Some(match op {
        Op::OclAsSet => gather(items.to_vec()),
        Op::Size => Value::integer(items.len()),
        Op::IsEmpty => items.is_empty().into(),
        Op::NotEmpty => (!items.is_empty()).into(),
        Op::Includes => items.contains(argument).into(),
        Op::Excludes => (!items.contains(argument)).into(),
        Op::IncludesAll => without(others, items).is_empty().into(),
        Op::ExcludesAll => (without(others, items).len() == others.len()).into(),
        Op::Count => Value::integer(items.iter().filter(|&item| item == argument).count()),
        Op::Sum => Value::Number(items.iter().try_fold(BigRational::zero(), |sum, item| match item {
            Value::Number(number) => Some(sum + number),
            _ => None,
        })?),
        Op::Least | Op::Greatest if items.contains(&Value::Null) => return None,
        Op::Least => items.iter().min()?.clone(),
        Op::Greatest => items.iter().max()?.clone(),
        Op::Union => gather([items, others].concat()),
        Op::Intersection => gather(common(items, others)),
        Op::Difference => gather(without(items, others)),
        Op::SymmetricDifference => gather([without(items, others), without(others, items)].concat()),
        Op::Including => gather([items, std::slice::from_ref(argument)].concat()),
        Op::Excluding => gather(without(items, std::slice::from_ref(argument))),
        Op::Convert(kind) => Value::collection(kind, items.to_vec()),
        Op::Flatten => {
            let levels = nesting(source_type).saturating_sub(nesting(ty)).max(1);
            let mut flat = Vec::new();
            items.iter().for_each(|item| flatten_into(&mut flat, item, levels));
            gather(flat)
        }
        _ => return None,
    })
}

/// A collection of the kind that the type names, else of the source's kind.
pub(super) fn gather(ty: &Type, source: &Value, items: Vec<Value>) -> Value {
    let kind = match (ty, source) {
        (Type::Collection(kind, _), _) => *kind,
        (_, Value::Collection(source)) => source.kind(),
        _ => CollectionKind::Set,
    };
    Value::collection(kind, items)
}

/// How many collections deep a type is.
pub(super) fn nesting(ty: &Type) -> usize {
    match ty {
        Type::Collection(_, element) => 1 + nesting(element),
        _ => 0,
    }
}

pub(super) fn flatten_into(flat: &mut Vec<Value>, value: &Value, levels: usize) {
    match value {
        Value::Collection(inner) if levels > 0 => {
            inner.items().iter().for_each(|item| flatten_into(flat, item, levels - 1));
        }
        _ => flat.push(value.clone()),
    }
}

fn without(items: &[Value], unwanted: &[Value]) -> Vec<Value> {
    let unwanted: BTreeSet<_> = unwanted.iter().collect();
    items.iter().filter(|item| !unwanted.contains(item)).cloned().collect()
}

/// The intersection of two bags: each item as often as both have it.
fn common(items: &[Value], others: &[Value]) -> Vec<Value> {
    let mut unmatched = BTreeMap::<&Value, usize>::new();
    others.iter().for_each(|other| *unmatched.entry(other).or_default() += 1);
    let mut shared = Vec::new();
    for item in items {
        if let Some(left @ 1..) = unmatched.get_mut(item) {
            *left -= 1;
            shared.push(item.clone());
        }
    }
    shared
}
