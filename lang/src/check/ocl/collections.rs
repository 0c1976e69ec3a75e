//! The operations after `->` that take values.

use crate::check::Checker;
use crate::model::CollectionKind::{Bag, OrderedSet, Sequence, Set};
use crate::model::LibraryOp::{Append, At, First, IndexOf, InsertAt, Last, Prepend, Product, Reverse, Slice};
use crate::model::{CollectionKind, Expr, Op, Type};
use crate::source::Span;
use crate::syntax::{Dialect, Name};

#[derive(Clone, Copy)]
enum Operand {
    /// Something to look for among the elements.
    Element,
    /// Something to add to the elements.
    NewElement,
    /// A collection of such things; a single value stands for the set of itself.
    Elements,
    NewElements,
    Position,
}
use Operand::*;

const SIGNATURES: &[(&[Op], &[Operand])] = &[
    (&[Op::Size, Op::IsEmpty, Op::NotEmpty, Op::Sum, Op::Least, Op::Greatest, Op::Flatten], &[]),
    (&[Op::Convert(Set), Op::Convert(Bag), Op::Convert(Sequence), Op::Convert(OrderedSet)], &[]),
    (&[Op::Library(First), Op::Library(Last), Op::Library(Reverse)], &[]),
    (&[Op::Includes, Op::Excludes, Op::Count, Op::Excluding, Op::Library(IndexOf)], &[Element]),
    (&[Op::Including, Op::Library(Append), Op::Library(Prepend)], &[NewElement]),
    (&[Op::IncludesAll, Op::ExcludesAll, Op::Intersection], &[Elements]),
    (&[Op::Union, Op::SymmetricDifference, Op::Library(Product)], &[NewElements]),
    (&[Op::Library(At)], &[Position]),
    (&[Op::Library(InsertAt)], &[Position, NewElement]),
    (&[Op::Library(Slice)], &[Position, Position]),
];

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    SIGNATURES.iter().flat_map(|(ops, _)| *ops).map(|op| op.spelling().word()).chain(["subOrderedSet"])
}

impl Checker<'_> {
    /// The source is a collection, and the name is one of [`names`].
    pub(super) fn collection_operation(
        &mut self,
        source: Expr,
        name: &Name,
        arguments: Vec<Expr>,
        span: Span,
    ) -> Option<Expr> {
        let word = if name.text == "subOrderedSet" { "subSequence" } else { &name.text };
        let mut signatures =
            SIGNATURES.iter().flat_map(|(ops, wanted)| ops.iter().map(move |&op| (op, *wanted)));
        let (op, wanted) = signatures.find(|(op, _)| op.spelling().word() == word)?;
        self.arity(name, wanted.len(), arguments.len())?;
        let (kind, mut element) = (source.ty.kind()?, source.ty.element()?.clone());
        if matches!(op, Op::Library(op) if op != Product) && !kind.is_ordered() && !self.is_foreign(span) {
            let message = format!("`{word}` needs an order, and a {kind:?} has none");
            return self.fail(
                name.span,
                message,
                "choose an element with `->any(…)`, or order them with `->sortedBy(…)`",
            );
        }

        let mut operands = vec![source];
        for (argument, wanted) in arguments.into_iter().zip(wanted) {
            let argument =
                if matches!(wanted, Elements | NewElements) { argument.into_collection() } else { argument };
            let given =
                if matches!(wanted, Elements | NewElements) { argument.ty.element()? } else { &argument.ty };
            match wanted {
                Element | Elements => self.require_comparable(&element, given, argument.span)?,
                NewElements if op == Op::Library(Product) => {
                    element = Type::Tuple(vec![("first".into(), element), ("second".into(), given.clone())]);
                }
                NewElement | NewElements => element = self.common(&element, given, argument.span)?,
                Position => {}
            }
            operands.push(if matches!(wanted, Position) {
                self.coerce(argument, &Type::Integer)?
            } else {
                argument
            });
        }

        let other = operands.last().and_then(|last| last.ty.kind()).unwrap_or(kind);
        let ty = match op {
            Op::Size | Op::Count | Op::Library(IndexOf) => Type::Integer,
            Op::IsEmpty | Op::NotEmpty | Op::Includes | Op::Excludes | Op::IncludesAll | Op::ExcludesAll => {
                Type::Boolean
            }
            Op::Sum | Op::Least | Op::Greatest => match element {
                Type::Void | Type::Integer => Type::Integer,
                Type::Real => element,
                Type::Date | Type::String if op != Op::Sum => element,
                _ => {
                    let message = format!("`{word}` does not apply to {}", self.show(&operands[0].ty));
                    return self.fail(
                        name.span,
                        message,
                        format!("choose a number first, as in `items.price->{word}()`"),
                    );
                }
            },
            Op::Library(At | First | Last) => element,
            Op::Convert(kind) => Type::collection(kind, element),
            Op::Flatten => Type::collection(kind, self.flattened(&element, span)),
            Op::Union => {
                let kind = CollectionKind::of(
                    kind.is_ordered() && other.is_ordered(),
                    kind.is_unique() && other.is_unique(),
                );
                Type::collection(kind, element)
            }
            Op::Intersection => {
                Type::collection(CollectionKind::of(false, kind.is_unique() || other.is_unique()), element)
            }
            Op::SymmetricDifference | Op::Library(Product) => Type::collection(Set, element),
            _ => Type::collection(kind, element),
        };
        Some(Expr::operation(op, operands, ty, span))
    }

    /// What is left of an element's type after flattening. OCL 2.4 removes every level, and USE one.
    pub(super) fn flattened(&self, element: &Type, span: Span) -> Type {
        match element.element() {
            Some(inner) if self.is_foreign(span) && self.dialects.current != Some(Dialect::Standard) => {
                inner.clone()
            }
            Some(inner) => self.flattened(inner, span),
            None => element.clone(),
        }
    }
}
