//! OCL values, in a normal form in which OCL's `=` is Rust's `==`.

use std::sync::Arc;

use bauml_lang::model::{CollectionKind, EnumId, Literal, Type};
use num_bigint::BigInt;
use num_rational::BigRational;

use crate::interpret::scenario::{Datum, ObjectId};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    Null,
    String(Arc<str>),
    /// Integers and reals alike, since `3 = 3.0`.
    Number(BigRational),
    Boolean(bool),
    /// Days since 1970-01-01.
    Date(BigInt),
    Enum(EnumId, usize),
    Object(ObjectId),
    Collection(Collection),
    /// Fields in order of name.
    Tuple(Arc<[(String, Value)]>),
}

/// The items of a set or a bag are sorted.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Collection {
    kind: CollectionKind,
    items: Arc<[Value]>,
    bulk: Bulk,
}

/// The size and depth of a value as a tree, which is what walking it costs. Parts are shared, so this can far
/// exceed the memory that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Bulk {
    pub size: u64,
    pub depth: u64,
}

impl Bulk {
    fn around<'a>(parts: impl Iterator<Item = &'a Value>) -> Self {
        parts.map(Value::bulk).fold(Self { size: 1, depth: 1 }, |whole, part| Self {
            size: whole.size.saturating_add(part.size),
            depth: whole.depth.max(part.depth + 1),
        })
    }
}

impl Collection {
    pub fn kind(&self) -> CollectionKind {
        self.kind
    }

    pub fn items(&self) -> &[Value] {
        &self.items
    }
}

impl Value {
    pub fn integer(number: impl Into<BigInt>) -> Self {
        Self::Number(BigRational::from_integer(number.into()))
    }

    pub fn collection(kind: CollectionKind, mut items: Vec<Value>) -> Self {
        match kind {
            CollectionKind::Set => {
                items.sort();
                items.dedup();
            }
            CollectionKind::Bag => items.sort(),
            CollectionKind::OrderedSet => {
                let mut seen = std::collections::BTreeSet::new();
                items.retain(|item| seen.insert(item.clone()));
            }
            CollectionKind::Sequence => {}
        }
        Self::Collection(Collection { kind, bulk: Bulk::around(items.iter()), items: items.into() })
    }

    /// The value as a collection, as `->` sees it: `null` is empty, and a single value is its only item.
    pub fn items(&self) -> &[Value] {
        match self {
            Self::Null => &[],
            Self::Collection(collection) => &collection.items,
            single => std::slice::from_ref(single),
        }
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Boolean(true))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_object(&self) -> Option<ObjectId> {
        match self {
            Self::Object(object) => Some(*object),
            _ => None,
        }
    }

    pub fn as_integer(&self) -> Option<&BigInt> {
        match self {
            Self::Number(number) if number.is_integer() => Some(number.numer()),
            _ => None,
        }
    }

    pub(super) fn as_boolean(&self) -> Option<bool> {
        match self {
            Self::Boolean(truth) => Some(*truth),
            _ => None,
        }
    }

    /// The value as plain data of the given type. Collections and tuples have no such form.
    pub fn to_datum(&self, ty: &Type) -> Option<Datum> {
        Some(Datum::Plain(match self {
            Self::Null => Literal::Null,
            Self::String(text) => Literal::String(text.to_string()),
            Self::Number(number) if *ty == Type::Real || !number.is_integer() => {
                Literal::Real(number.clone())
            }
            Self::Number(number) => Literal::Integer(number.to_integer()),
            Self::Boolean(truth) => Literal::Boolean(*truth),
            Self::Date(days) => Literal::Date(days.clone()),
            Self::Enum(id, position) => Literal::Enum(*id, *position),
            Self::Object(object) => return Some(Datum::Object(*object)),
            Self::Collection(_) | Self::Tuple(_) => return None,
        }))
    }

    pub(super) fn bulk(&self) -> Bulk {
        let flat = |extra: u64| Bulk { size: 1 + extra, depth: 0 };
        match self {
            Self::Collection(collection) => collection.bulk,
            Self::Tuple(fields) => Bulk::around(fields.iter().map(|(_, value)| value)),
            Self::String(text) => flat(text.len() as u64 / 8),
            // Multiplying and reducing take time that is quadratic in the digits.
            Self::Number(number) => flat(((number.numer().bits() + number.denom().bits()) / 128).pow(2)),
            _ => flat(0),
        }
    }
}

impl From<&Literal> for Value {
    fn from(literal: &Literal) -> Self {
        match literal {
            Literal::Null => Self::Null,
            Literal::Boolean(truth) => Self::Boolean(*truth),
            Literal::Integer(number) => Self::integer(number.clone()),
            Literal::Real(number) => Self::Number(number.clone()),
            Literal::String(text) => Self::String(text.as_str().into()),
            Literal::Date(days) => Self::Date(days.clone()),
            Literal::Enum(id, position) => Self::Enum(*id, *position),
        }
    }
}

impl From<&Datum> for Value {
    fn from(datum: &Datum) -> Self {
        match datum {
            Datum::Plain(literal) => literal.into(),
            Datum::Object(object) => Self::Object(*object),
        }
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Boolean(truth)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl From<ObjectId> for Value {
    fn from(object: ObjectId) -> Self {
        Self::Object(object)
    }
}
