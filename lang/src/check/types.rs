//! Types: what a written one means, which may stand for which, and what two have in common.

use super::Checker;
use super::names::keys;
use crate::model::*;
use crate::source::Span;
use crate::syntax::{self, TypeName};
use crate::{limits, print};

pub const BUILT_IN: [(&str, Type); 7] = [
    ("Boolean", Type::Boolean),
    ("Integer", Type::Integer),
    ("Real", Type::Real),
    ("String", Type::String),
    ("Date", Type::Date),
    ("OclAny", Type::Any),
    ("OclVoid", Type::Void),
];

impl Checker<'_> {
    pub(super) fn show(&self, ty: &Type) -> String {
        print::type_name(self.model, ty)
    }

    /// `Collection(T)` is read as a bag.
    pub(super) fn resolve(&mut self, written: &TypeName) -> Option<Type> {
        match written {
            TypeName::Named(name) if self.is_state_name(name) => {
                self.state_named(name, None).map(Type::Class)
            }
            TypeName::Named(name) => {
                let is_known =
                    |ty: &Type| self.is_foreign(name.span) || !matches!(ty, Type::Any | Type::Void);
                let built_in = BUILT_IN.iter().filter(|(_, ty)| is_known(ty));
                // The readers of class diagrams add the rule that such an attribute is not negative.
                let word = match name.as_primitive().unwrap_or(&name.text) {
                    "UnlimitedNatural" if self.is_foreign(name.span) => "Integer",
                    word => word,
                };
                let meaning = built_in.clone().find(|(known, _)| *known == word).map(|(_, ty)| ty);
                if let Some(ty) = self.names.types.get(&name.text).or(meaning).cloned() {
                    self.refer_to_type(name, &ty);
                    return Some(ty);
                }
                let candidates = keys(&self.names.types)
                    .chain(keys(&self.names.states))
                    .chain(built_in.map(|(word, _)| *word));
                let advice =
                    "the types are Boolean, Integer, Real, String, Date, and the model's enums and classes";
                let help = self.suggest(&name.text, candidates, advice);
                self.unknown(name, format!("there is no type `{}`", name.text), help)
            }
            TypeName::Collection(kind, element, _) => {
                Some(Type::collection(kind.unwrap_or(CollectionKind::Bag), self.resolve(element)?))
            }
            TypeName::Tuple(fields, _) => {
                self.distinct("field", fields.iter().map(|(name, _)| name));
                let mut fields =
                    self.all(fields, |this, (name, ty)| Some((name.text.clone(), this.resolve(ty)?)))?;
                fields.sort_by(|a, b| a.0.cmp(&b.0));
                Some(Type::Tuple(fields))
            }
        }
    }

    /// The type of a parameter or a result, which is one value or one object.
    pub(super) fn single_type(&mut self, written: &TypeName) -> Type {
        let ty = self.resolve(written).unwrap_or(Type::Void);
        if matches!(ty, Type::Collection(..) | Type::Tuple(_)) && !self.is_foreign(written.span()) {
            let message = format!("a parameter or a task's result cannot be a {}", self.show(&ty));
            self.error(written.span(), message, "pass an object, and navigate from it to the others");
            return Type::Void;
        }
        ty
    }

    pub(super) fn parameters(&mut self, written: &[syntax::Parameter]) -> Vec<VariableId> {
        self.distinct("parameter", written.iter().map(|parameter| &parameter.name));
        let declare = |syntax::Parameter { name, ty }: &_| {
            let ty = self.single_type(ty);
            self.model.add_variable(&name.text, ty, name.span)
        };
        written.iter().map(declare).collect()
    }

    /// Whether each value of `ty` is one of `wanted`.
    pub(super) fn conforms(&self, ty: &Type, wanted: &Type) -> bool {
        match (ty, wanted) {
            (Type::Void, _) | (_, Type::Any) | (Type::Integer, Type::Real) => true,
            (Type::Class(class), Type::Class(wanted)) => {
                self.model.inherits(*class, *wanted) || self.may_lack_parent(*class)
            }
            (Type::Collection(kind, element), Type::Collection(wanted_kind, wanted)) => {
                kind == wanted_kind && self.conforms(element, wanted)
            }
            (Type::Tuple(fields), Type::Tuple(wanted)) => same_fields(fields, wanted)
                .is_some_and(|mut pairs| pairs.all(|(_, a, b)| self.conforms(a, b))),
            _ => ty == wanted,
        }
    }

    /// Whether it makes sense to ask if values of the two types are equal.
    pub(super) fn comparable(&self, left: &Type, right: &Type) -> bool {
        match (left, right) {
            (Type::Class(a), Type::Class(b)) => {
                self.names.family[a.0] == self.names.family[b.0]
                    || self.may_lack_parent(*a)
                    || self.may_lack_parent(*b)
            }
            (Type::Collection(_, a), Type::Collection(_, b)) => self.comparable(a, b),
            _ => self.conforms(left, right) || self.conforms(right, left),
        }
    }

    pub(super) fn require_comparable(&mut self, left: &Type, right: &Type, span: Span) -> Option<()> {
        if self.comparable(left, right) || self.is_foreign(span) {
            return Some(());
        }
        let help = match (left, right) {
            (Type::Collection(..), _) | (_, Type::Collection(..)) => {
                "compare a collection with `Set{…}`, or ask whether it `->includes(…)` the value"
            }
            (Type::Enum(_), Type::String) | (Type::String, Type::Enum(_)) => {
                "an enum's value is written `Colour::red`"
            }
            (Type::Date, _) | (_, Type::Date) => "a date is written `Date('2024-01-31')`",
            _ => "the two can never be equal; change one side",
        };
        self.fail(span, format!("cannot compare {} with {}", self.show(left), self.show(right)), help)
    }

    /// The most specific type that both conform to.
    pub(super) fn common(&mut self, left: &Type, right: &Type, span: Span) -> Option<Type> {
        let ty = self.join(left, right);
        if self.is_foreign(span) || !ty.mentions_any() || left.mentions_any() || right.mentions_any() {
            return Some(ty);
        }
        let message = format!("{} and {} have no common type", self.show(left), self.show(right));
        self.fail(span, message, "give both the same type")
    }

    fn join(&self, left: &Type, right: &Type) -> Type {
        match (left, right) {
            _ if self.conforms(left, right) => right.clone(),
            _ if self.conforms(right, left) => left.clone(),
            (Type::Class(a), Type::Class(b)) => {
                let shared =
                    self.model.ancestors(*a).into_iter().filter(|&class| self.model.inherits(*b, class));
                shared
                    .rev()
                    .max_by_key(|&class| self.model.ancestors(class).len())
                    .map_or(Type::Any, Type::Class)
            }
            (Type::Collection(kind, a), Type::Collection(other, b)) if kind == other => {
                Type::collection(*kind, self.join(a, b))
            }
            (Type::Tuple(a), Type::Tuple(b)) if let Some(pairs) = same_fields(a, b) => {
                Type::Tuple(pairs.map(|(name, a, b)| (name.clone(), self.join(a, b))).collect())
            }
            _ => Type::Any,
        }
    }

    /// The expression as a value of the wanted type. Any collection may stand for a bag.
    pub(super) fn coerce(&mut self, expr: Expr, wanted: &Type) -> Option<Expr> {
        if self.conforms(&expr.ty, wanted) || (*wanted == Type::Void && !self.errors.is_empty()) {
            return Some(expr);
        }
        let foreign = self.is_foreign(expr.span);
        let help = match (&expr.ty, wanted) {
            (found, Type::Collection(kind, element))
                if self.conforms(found.element().unwrap_or(found), element) =>
            {
                if foreign || (*kind == CollectionKind::Bag && found.element().is_some()) {
                    return Some(expr.into_collection().converted(*kind));
                }
                format!("add `->as{kind:?}()`")
            }
            (Type::Real, Type::Integer) => "use `div` for whole division, or make the Integer a Real".into(),
            (Type::Class(_), Type::Class(_)) if self.comparable(&expr.ty, wanted) => {
                format!("add `.oclAsType({})`", self.show(wanted))
            }
            (Type::Collection(..), Type::Boolean) => {
                "test the collection with `->forAll`, `->exists` or `->notEmpty()`".into()
            }
            (Type::Class(_), Type::Boolean) => "to test that there is an object, write `->notEmpty()`".into(),
            (_, Type::Boolean) => "a condition is needed here; compare the value with something".into(),
            (_, Type::Date) => "a date is written `Date('2024-01-31')`".into(),
            _ => "change the expression or the declared type".into(),
        };
        self.fail(expr.span, format!("expected {}, found {}", self.show(wanted), self.show(&expr.ty)), help)
    }

    pub(super) fn within_type_limit(&mut self, expr: Expr) -> Option<Expr> {
        if expr.ty.size() <= limits::TYPE_SIZE {
            return Some(expr);
        }
        let message = format!("the type of this has more than {} parts", limits::TYPE_SIZE);
        self.fail(expr.span, message, "nest fewer collections and tuples")
    }
}

type Fields = [(String, Type)];

fn same_fields<'a>(
    left: &'a Fields,
    right: &'a Fields,
) -> Option<impl Iterator<Item = (&'a String, &'a Type, &'a Type)>> {
    let same = left.iter().map(|field| &field.0).eq(right.iter().map(|field| &field.0));
    same.then(|| left.iter().zip(right).map(|(a, b)| (&a.0, &a.1, &b.1)))
}

impl Type {
    fn parts(&self) -> Vec<&Type> {
        match self {
            Self::Tuple(fields) => fields.iter().map(|(_, ty)| ty).collect(),
            other => other.element().into_iter().collect(),
        }
    }

    fn size(&self) -> usize {
        1 + self.parts().into_iter().map(Self::size).sum::<usize>()
    }

    fn mentions_any(&self) -> bool {
        *self == Self::Any || self.parts().into_iter().any(Self::mentions_any)
    }
}
