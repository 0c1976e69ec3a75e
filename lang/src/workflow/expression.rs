//! Conditions and assigned values as they are written, in whichever language.

use std::fmt;

use num_rational::BigRational;

use super::Order;
use crate::model::{Literal, Op};
use crate::syntax::{self, Arguments, ExprKind};

/// What the condition languages have in common. A reader must bound its depth.
#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    /// The absence of a value.
    Null,
    /// `true` or `false`.
    Boolean(bool),
    /// An exact number.
    Number(BigRational),
    /// A string.
    Text(String),
    /// A variable, or a path such as `order.total`.
    Variable(String),
    /// The value that the step writes to this variable.
    Written(String),
    /// A part that is not understood, by its text. It may have any value.
    Opaque(String),
    /// An opaque part that is known to count something, so it is whole and not negative.
    Count(String),
    /// The opposite truth value.
    Not(Box<Self>),
    /// All of them are true.
    All(Vec<Self>),
    /// At least one of them is true.
    Any(Vec<Self>),
    /// The first stands in this order to the second.
    Compare(Order, Box<[Self; 2]>),
    /// An operation on numbers, applied from left to right.
    Arithmetic(Operator, Vec<Self>),
    /// The second if the first is true, and otherwise the third.
    If(Box<[Self; 3]>),
}

/// An operation on numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`, with no rounding.
    Divide,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// The absolute value of its one operand.
    Abs,
}

impl std::ops::Not for Expression {
    type Output = Self;
    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}

impl Expression {
    /// `left` stands in this order to `right`.
    pub fn compare(left: Self, order: Order, right: Self) -> Self {
        Self::Compare(order, Box::new([left, right]))
    }

    /// Zero minus the operand.
    pub fn negated(operand: Self) -> Self {
        match operand {
            Self::Number(number) => Self::Number(-number),
            other => Self::Arithmetic(Operator::Subtract, vec![Self::Number(BigRational::default()), other]),
        }
    }

    /// XPath's `string()`, written as `"" + value`.
    #[must_use]
    pub fn cast_to_text(self) -> Self {
        Self::Arithmetic(Operator::Add, vec![Self::Text(String::new()), self])
    }

    /// The variable that it [casts to text](Self::cast_to_text), or else itself.
    pub fn without_cast(&self) -> &Self {
        match (self, self.parts()) {
            (Self::Arithmetic(Operator::Add, _), [Self::Text(text), inner @ Self::Variable(_)])
                if text.is_empty() =>
            {
                inner
            }
            _ => self,
        }
    }

    /// The expressions directly inside it.
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Not(inner) => std::slice::from_ref(inner),
            Self::All(parts) | Self::Any(parts) | Self::Arithmetic(_, parts) => parts,
            Self::Compare(_, sides) => &sides[..],
            Self::If(parts) => &parts[..],
            _ => &[],
        }
    }

    /// Itself, and every expression inside it.
    pub fn all_parts(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|next| pending.extend(next.parts().iter().rev())))
    }

    /// The variables and paths that it reads.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.all_parts()
            .filter_map(|part| if let Self::Variable(name) = part { Some(&name[..]) } else { None })
    }

    /// Puts what `meaning` gives in the place of each variable or path that it reads.
    pub fn replace_variables(&mut self, meaning: &mut impl FnMut(&str) -> Self) {
        match self {
            Self::Variable(name) => *self = meaning(name),
            _ => self.parts_mut().iter_mut().for_each(|part| part.replace_variables(meaning)),
        }
    }

    /// The expressions directly inside it, to be changed.
    pub fn parts_mut(&mut self) -> &mut [Self] {
        match self {
            Self::Not(inner) => std::slice::from_mut(&mut **inner),
            Self::All(parts) | Self::Any(parts) | Self::Arithmetic(_, parts) => parts,
            Self::Compare(_, sides) => &mut sides[..],
            Self::If(parts) => &mut parts[..],
            _ => &mut [],
        }
    }

    /// Reads OCL. `other` gives the meaning of each part that is no literal, operator or `if`.
    #[doc(hidden)]
    pub fn from_ocl(expr: &syntax::Expr, other: &mut impl FnMut(&syntax::Expr) -> Self) -> Self {
        let mut each = |parts: &mut dyn Iterator<Item = &syntax::Expr>| -> Vec<Self> {
            parts.map(|part| Self::from_ocl(part, other)).collect()
        };
        let known = match &expr.kind {
            ExprKind::Literal(Literal::Null) => Some(Self::Null),
            ExprKind::Literal(Literal::Boolean(truth)) => Some(Self::Boolean(*truth)),
            ExprKind::Literal(Literal::Integer(number)) => Some(Self::Number(number.clone().into())),
            ExprKind::Literal(Literal::Real(number)) => Some(Self::Number(number.clone())),
            ExprKind::Literal(Literal::String(text)) => Some(Self::Text(text.clone())),
            ExprKind::If(parts) => each(&mut parts.iter()).try_into().ok().map(Self::If),
            ExprKind::Operation(Op::Div | Op::Mod, _) => None,
            ExprKind::Operation(op, parts) => Self::operation(*op, each(&mut parts.iter())),
            ExprKind::Feature(call) if !call.arrow => {
                match (&call.source, &call.name.text[..], &call.arguments) {
                    (Some(source), "abs", Arguments::Values(none)) if none.is_empty() => {
                        Some(Self::Arithmetic(Operator::Abs, each(&mut std::iter::once(source))))
                    }
                    (Some(source), name @ ("min" | "max"), Arguments::Values(one)) if one.len() == 1 => {
                        let operator = if name == "min" { Operator::Min } else { Operator::Max };
                        Some(Self::Arithmetic(operator, each(&mut std::iter::once(source).chain(one))))
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        known.unwrap_or_else(|| other(expr))
    }

    fn operation(op: Op, mut parts: Vec<Self>) -> Option<Self> {
        let operator = match op {
            Op::And => return Some(Self::All(parts)),
            Op::Or => return Some(Self::Any(parts)),
            Op::Not => return parts.pop().map(|inner| !inner),
            Op::Negate => return parts.pop().map(Self::negated),
            Op::Add => Operator::Add,
            Op::Subtract => Operator::Subtract,
            Op::Multiply => Operator::Multiply,
            Op::Divide => Operator::Divide,
            _ => {
                let [left, right] = parts.try_into().ok()?;
                return Some(match op {
                    Op::Implies => Self::Any(vec![!left, right]),
                    Op::Equal => Self::compare(left, Order::Equal, right),
                    Op::NotEqual => !Self::compare(left, Order::Equal, right),
                    Op::Xor => !Self::compare(!left, Order::Equal, !right),
                    Op::Less => Self::compare(left, Order::Less, right),
                    Op::LessOrEqual => Self::compare(left, Order::AtMost, right),
                    Op::Greater => Self::compare(right, Order::Less, left),
                    Op::GreaterOrEqual => Self::compare(right, Order::AtMost, left),
                    _ => return None,
                });
            }
        };
        Some(Self::Arithmetic(operator, parts))
    }
}

/// The name of a part that turns out to be opaque, such as a product of variables.
impl fmt::Display for Expression {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (before, between, after) = match self {
            Self::Null => return out.write_str("null"),
            Self::Boolean(truth) => return write!(out, "{truth}"),
            Self::Number(number) => return write!(out, "{number}"),
            Self::Text(text) => return write!(out, "{text:?}"),
            Self::Variable(name) | Self::Opaque(name) | Self::Count(name) => return out.write_str(name),
            Self::Written(name) => return write!(out, "{name}'"),
            Self::Not(_) => ("not(", "", ")"),
            Self::All(_) => ("(", " and ", ")"),
            Self::Any(_) => ("(", " or ", ")"),
            Self::Compare(Order::Less, _) => ("(", " < ", ")"),
            Self::Compare(Order::AtMost, _) => ("(", " <= ", ")"),
            Self::Compare(Order::Equal, _) => ("(", " = ", ")"),
            Self::Arithmetic(Operator::Add, _) => ("(", " + ", ")"),
            Self::Arithmetic(Operator::Subtract, _) => ("(", " - ", ")"),
            Self::Arithmetic(Operator::Multiply, _) => ("(", " * ", ")"),
            Self::Arithmetic(Operator::Divide, _) => ("(", " / ", ")"),
            Self::Arithmetic(Operator::Min, _) => ("min(", ", ", ")"),
            Self::Arithmetic(Operator::Max, _) => ("max(", ", ", ")"),
            Self::Arithmetic(Operator::Abs, _) => ("abs(", "", ")"),
            Self::If(_) => ("if(", ", ", ")"),
        };
        let parts: Vec<_> = self.parts().iter().map(Self::to_string).collect();
        write!(out, "{before}{}{after}", parts.join(between))
    }
}
