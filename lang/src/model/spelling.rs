//! How operations and navigations are written in OCL.

use super::{ClassId, CollectionKind, LibraryOp, Loop, Model, Navigation, Op};

/// How an operation is written: its word or symbol, and where that stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// Before its operand, as in `not a`.
    Prefix(&'static str),
    /// Between its operands, as in `a + b`. The number is its precedence, from 1 for the loosest.
    Infix(&'static str, u8),
    /// As a method of a value, as in `a.abs()`.
    Dot(&'static str),
    /// As a method of a collection, as in `c->size()`.
    Arrow(&'static str),
}

impl Op {
    /// How the operation is written.
    pub fn spelling(self) -> Spelling {
        use Spelling::*;
        match self {
            Self::Not => Prefix("not "),
            Self::Negate => Prefix("-"),
            Self::Implies => Infix("implies", 1),
            Self::Xor => Infix("xor", 2),
            Self::Or => Infix("or", 3),
            Self::And => Infix("and", 4),
            Self::Equal => Infix("=", 5),
            Self::NotEqual => Infix("<>", 5),
            Self::Less => Infix("<", 6),
            Self::LessOrEqual => Infix("<=", 6),
            Self::Greater => Infix(">", 6),
            Self::GreaterOrEqual => Infix(">=", 6),
            Self::Add => Infix("+", 7),
            Self::Subtract | Self::Difference => Infix("-", 7),
            Self::Multiply => Infix("*", 8),
            Self::Divide => Infix("/", 8),
            Self::Div => Infix("div", 8),
            Self::Mod => Infix("mod", 8),
            Self::IsUndefined => Dot("oclIsUndefined"),
            Self::IsInvalid => Dot("oclIsInvalid"),
            Self::OclAsSet => Dot("oclAsSet"),
            Self::Abs => Dot("abs"),
            Self::Min => Dot("min"),
            Self::Max => Dot("max"),
            Self::Floor => Dot("floor"),
            Self::Round => Dot("round"),
            Self::Size => Arrow("size"),
            Self::IsEmpty => Arrow("isEmpty"),
            Self::NotEmpty => Arrow("notEmpty"),
            Self::Includes => Arrow("includes"),
            Self::Excludes => Arrow("excludes"),
            Self::IncludesAll => Arrow("includesAll"),
            Self::ExcludesAll => Arrow("excludesAll"),
            Self::Count => Arrow("count"),
            Self::Sum => Arrow("sum"),
            Self::Least => Arrow("min"),
            Self::Greatest => Arrow("max"),
            Self::Union => Arrow("union"),
            Self::Intersection => Arrow("intersection"),
            Self::SymmetricDifference => Arrow("symmetricDifference"),
            Self::Including => Arrow("including"),
            Self::Excluding => Arrow("excluding"),
            Self::Convert(CollectionKind::Set) => Arrow("asSet"),
            Self::Convert(CollectionKind::Bag) => Arrow("asBag"),
            Self::Convert(CollectionKind::Sequence) => Arrow("asSequence"),
            Self::Convert(CollectionKind::OrderedSet) => Arrow("asOrderedSet"),
            Self::Flatten => Arrow("flatten"),
            Self::Library(op) => op.spelling(),
        }
    }
}

impl LibraryOp {
    fn spelling(self) -> Spelling {
        use Spelling::*;
        match self {
            Self::At => Arrow("at"),
            Self::First => Arrow("first"),
            Self::Last => Arrow("last"),
            Self::IndexOf => Arrow("indexOf"),
            Self::Append => Arrow("append"),
            Self::Prepend => Arrow("prepend"),
            Self::InsertAt => Arrow("insertAt"),
            Self::Slice => Arrow("subSequence"),
            Self::Reverse => Arrow("reverse"),
            Self::Product => Arrow("product"),
            Self::Length => Dot("size"),
            Self::Concat => Dot("concat"),
            Self::Substring => Dot("substring"),
            Self::CharacterAt => Dot("at"),
            Self::Characters => Dot("characters"),
            Self::Find => Dot("indexOf"),
            Self::ToUpper => Dot("toUpperCase"),
            Self::ToLower => Dot("toLowerCase"),
            Self::EqualsIgnoreCase => Dot("equalsIgnoreCase"),
            Self::ToInteger => Dot("toInteger"),
            Self::ToReal => Dot("toReal"),
            Self::ToBoolean => Dot("toBoolean"),
            Self::ToString => Dot("toString"),
            Self::Power => Dot("pow"),
            Self::SquareRoot => Dot("sqrt"),
            Self::TypeName => Dot("oclTypeName"),
            Self::Construct => Dot("oclConstruct"),
        }
    }
}

impl Spelling {
    /// The word or symbol alone.
    pub fn word(self) -> &'static str {
        match self {
            Self::Prefix(word) | Self::Infix(word, _) | Self::Dot(word) | Self::Arrow(word) => {
                word.trim_end()
            }
        }
    }
}

impl Loop {
    /// The iterator's name in OCL, such as `forAll`.
    pub fn name(self) -> &'static str {
        match self {
            Self::ForAll => "forAll",
            Self::Exists => "exists",
            Self::Select => "select",
            Self::Reject => "reject",
            Self::Collect => "collect",
            Self::One => "one",
            Self::IsUnique => "isUnique",
            Self::Closure => "closure",
            Self::Any => "any",
            Self::SortedBy => "sortedBy",
            Self::CollectNested => "collectNested",
        }
    }
}

impl Model {
    /// The role's name, or that of the association class with a lower-case first letter.
    pub fn navigation_name(&self, navigation: Navigation) -> String {
        match navigation {
            Navigation::ToEnd { association, to, .. } | Navigation::FromLink { association, to } => {
                self[association].roles[to].name.clone()
            }
            Navigation::ToLinks { association, .. } => lower_first(&self[association].name),
        }
    }

    /// Whether the navigation gives an object, and not a set, unless `->` follows.
    pub fn leads_to_one(&self, navigation: Navigation) -> bool {
        match navigation {
            Navigation::FromLink { .. } => true,
            Navigation::ToEnd { association, from, .. } | Navigation::ToLinks { association, from } => {
                let roles = &self[association].roles;
                roles.len() == 2 && roles[1 - from].upper == Some(1)
            }
        }
    }

    /// The class of the objects that a navigation gives.
    pub fn navigation_target(&self, navigation: Navigation) -> Option<ClassId> {
        match navigation {
            Navigation::ToEnd { association, to, .. } | Navigation::FromLink { association, to } => {
                Some(self[association].roles[to].class)
            }
            Navigation::ToLinks { association, .. } => self[association].class,
        }
    }
}

/// `BicycleRental` as `bicycleRental`.
pub fn lower_first(name: &str) -> String {
    let mut chars = name.chars();
    chars.next().into_iter().flat_map(char::to_lowercase).chain(chars).collect()
}
