//! The operators and operations on single values, as one table of signatures.

use crate::check::Checker;
use crate::model::LibraryOp::*;
use crate::model::Type::{Any, Boolean, Date, Integer, Real, String as Text};
use crate::model::{CollectionKind, Expr, Op, Type};
use crate::source::Span;

const ORDER: [Op; 4] = [Op::Less, Op::LessOrEqual, Op::Greater, Op::GreaterOrEqual];
const CLOSED: [Op; 5] = [Op::Add, Op::Subtract, Op::Multiply, Op::Min, Op::Max];

/// The operations, the types of their operands, and that of their result. The first row that fits counts.
const SIGNATURES: &[(&[Op], &[Type], Type)] = &[
    (&ORDER, &[Real, Real], Boolean),
    (&ORDER, &[Date, Date], Boolean),
    (&ORDER, &[Text, Text], Boolean),
    (&CLOSED, &[Integer, Integer], Integer),
    (&CLOSED, &[Real, Real], Real),
    (&[Op::Div, Op::Mod], &[Integer, Integer], Integer),
    (&[Op::Divide, Op::Library(Power)], &[Real, Real], Real),
    (&[Op::Negate, Op::Abs], &[Integer], Integer),
    (&[Op::Negate, Op::Abs, Op::Library(SquareRoot)], &[Real], Real),
    (&[Op::Floor, Op::Round], &[Real], Integer),
    (&[Op::Add, Op::Subtract], &[Date, Integer], Date),
    (&[Op::Subtract], &[Date, Date], Integer),
    (&[Op::Min, Op::Max], &[Date, Date], Date),
    (&[Op::Add, Op::Library(Concat)], &[Text, Text], Text),
    (&[Op::Library(Length), Op::Library(ToInteger)], &[Text], Integer),
    (&[Op::Library(ToReal)], &[Text], Real),
    (&[Op::Library(ToBoolean)], &[Text], Boolean),
    (&[Op::Library(ToUpper), Op::Library(ToLower), Op::Library(Characters)], &[Text], Text),
    (&[Op::Library(Substring)], &[Text, Integer, Integer], Text),
    (&[Op::Library(CharacterAt)], &[Text, Integer], Text),
    (&[Op::Library(Find)], &[Text, Text], Integer),
    (&[Op::Library(EqualsIgnoreCase)], &[Text, Text], Boolean),
    (&[Op::Library(ToString), Op::Library(TypeName)], &[Any], Text),
    (&[Op::IsUndefined], &[Any], Boolean),
];

/// Other spellings, and the usual one.
const SYNONYMS: [(&str, &str); 5] = [
    ("toUpper", "toUpperCase"),
    ("toLower", "toLowerCase"),
    ("isUndefined", "oclIsUndefined"),
    ("isDefined", "oclIsUndefined"),
    ("power", "pow"),
];

fn signatures() -> impl Iterator<Item = (Op, &'static [Type], &'static Type)> {
    SIGNATURES.iter().flat_map(|(ops, operands, result)| ops.iter().map(move |&op| (op, *operands, result)))
}

fn signatures_of(name: &str) -> impl Iterator<Item = (Op, &'static [Type], &'static Type)> {
    let name = SYNONYMS.iter().find(|(other, _)| *other == name).map_or(name, |(_, usual)| usual);
    signatures().filter(move |(op, ..)| op.spelling().word() == name)
}

impl Checker<'_> {
    pub(super) fn has_value_operation(&self, ty: &Type, name: &str) -> bool {
        signatures_of(name).any(|(_, operands, _)| self.conforms(ty, &operands[0]))
    }

    pub(super) fn value_operation_names(&self, ty: &Type) -> impl Iterator<Item = &str> {
        signatures()
            .filter(move |(_, operands, _)| self.conforms(ty, &operands[0]))
            .map(|(op, ..)| op.spelling().word())
    }

    pub(super) fn value_operation(&mut self, name: &str, operands: Vec<Expr>, span: Span) -> Option<Expr> {
        let fits = |wanted: &[Type]| {
            wanted.len() == operands.len()
                && operands.iter().zip(wanted).all(|(given, wanted)| self.conforms(&given.ty, wanted))
        };
        let Some((op, _, ty)) = signatures_of(name).find(|(_, wanted, _)| fits(wanted)) else {
            let list = |types: Vec<&Type>| {
                types.into_iter().map(|ty| self.show(ty)).collect::<Vec<_>>().join(" and ")
            };
            let given = list(operands.iter().map(|operand| &operand.ty).collect());
            let help = if operands.iter().any(|operand| operand.ty.element().is_some()) {
                "a collection is not a single value; use `->size()`, `->sum()` or `->forAll(…)`".into()
            } else {
                let rows: Vec<_> =
                    signatures_of(name).map(|(_, wanted, _)| list(wanted.iter().collect())).collect();
                format!("it takes {}", rows.join(", or "))
            };
            return self.fail(span, format!("`{name}` does not apply to {given}"), help);
        };
        let (op, ty) = match op {
            Op::Add if *ty == Text => (Op::Library(Concat), Text),
            Op::Library(Characters) => (op, Type::collection(CollectionKind::Sequence, Text)),
            _ => (op, ty.clone()),
        };
        let expr = Expr::operation(op, operands, ty, span);
        Some(if name == "isDefined" { Expr::test(Op::Not, vec![expr]) } else { expr })
    }
}
