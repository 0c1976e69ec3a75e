//! Prefix and infix operators.

use crate::check::Checker;
use crate::model::*;
use crate::source::Span;
use crate::syntax;

impl Checker<'_> {
    pub(super) fn operator(&mut self, op: Op, written: &[syntax::Expr], span: Span) -> Option<Expr> {
        if matches!(op, Op::And | Op::Or | Op::Not | Op::Xor | Op::Implies) {
            let operands = self.all(written, Self::condition)?;
            let is_run = matches!(op, Op::And | Op::Or);
            return Some(if is_run { Expr::balanced(op, operands) } else { Expr::test(op, operands) });
        }
        let operands = self.all(written, Self::expr)?;
        match (op, &operands[..]) {
            (Op::Equal | Op::NotEqual, [left, right]) => {
                self.require_comparable(&left.ty, &right.ty, span)?;
                // A navigation through a collection gives a bag, which users compare with a set of the same elements.
                let differ = left.ty.kind().zip(right.ty.kind()).is_some_and(|(a, b)| a != b);
                let as_bags = differ && !self.is_foreign(span);
                let operands = operands
                    .into_iter()
                    .map(|side| if as_bags { side.converted(CollectionKind::Bag) } else { side });
                Some(Expr::test(op, operands.collect()))
            }
            (Op::Subtract, [left, right]) if left.ty.element().is_some() && right.ty.element().is_some() => {
                self.require_comparable(&left.ty, &right.ty, span)?;
                let ty = left.ty.clone();
                Some(Expr::operation(Op::Difference, operands, ty, span))
            }
            _ => self.value_operation(op.spelling().word(), operands, span),
        }
    }
}
