//! `oclIsKindOf` and the other type tests and casts. A test for a type that is no class is lowered to
//! [`LibraryOp::TypeName`].

use crate::check::Checker;
use crate::model::*;
use crate::source::Span;
use crate::syntax::{Dialect, TypeName};

pub const TESTS: [(&str, ClassTest); 3] = [
    ("oclIsKindOf", ClassTest::IsKindOf),
    ("oclIsTypeOf", ClassTest::IsTypeOf),
    ("oclAsType", ClassTest::AsType),
];

pub const SELECTIONS: [(&str, ClassTest); 2] =
    [("selectByKind", ClassTest::IsKindOf), ("selectByType", ClassTest::IsTypeOf)];

impl Checker<'_> {
    pub(super) fn type_test(
        &mut self,
        value: Expr,
        test: ClassTest,
        written: &TypeName,
        moment: Moment,
    ) -> Option<Expr> {
        if let (TypeName::Named(name), Some(class)) = (written, value.ty.class()) {
            self.offer(name, |this| this.family_offers(class));
        }
        let (target, span) = (self.declared_type(Some(written), &value.ty)?, value.span.to(written.span()));
        if !self.comparable(&value.ty, &target) && !self.is_foreign(span) {
            let message =
                format!("{} is not in the hierarchy of {}", self.show(&target), self.show(&value.ty));
            let help = "name a subclass or a state of it";
            return match written {
                TypeName::Named(name) => self.unknown(name, message, help),
                _ => self.fail(written.span(), message, help),
            };
        }
        let ty = if test == ClassTest::AsType { target.clone() } else { Type::Boolean };
        if let (Type::Class(class), Type::Class(_) | Type::Void) = (&target, &value.ty) {
            return Some(Expr {
                kind: ExprKind::Classify { object: Box::new(value), test, class: *class, moment },
                ty,
                span,
            });
        }
        if test == ClassTest::AsType && value.ty != Type::Any && self.conforms(&value.ty, &target) {
            let variable = self.model.add_variable("", target, span);
            return Some(Expr::binding(variable, value, self.model.variable(variable, span)));
        }
        let variable = self.model.add_variable("", value.ty.clone(), span);
        let has_type = self.has_type(variable, &target, test == ClassTest::IsTypeOf, span);
        let (same, null) = (self.model.variable(variable, span), Expr::literal(Literal::Null, span));
        let outcome = match test {
            ClassTest::AsType => Expr::conditional(has_type, same, null, ty),
            _ => {
                // In USE, the undefined value has a type of its own, which conforms to every other.
                let of_undefined = match self.dialects.current {
                    Some(Dialect::Use) => {
                        Expr::boolean(test == ClassTest::IsKindOf || target == Type::Void, span)
                    }
                    _ => null,
                };
                Expr::conditional(Expr::test(Op::IsUndefined, vec![same]), of_undefined, has_type, ty)
            }
        };
        Some(Expr::binding(variable, value, outcome))
    }

    fn has_type(&mut self, variable: VariableId, ty: &Type, exactly: bool, span: Span) -> Expr {
        let value = self.model.variable(variable, span);
        let is_called = |name: String| {
            let type_name =
                Expr::operation(Op::Library(LibraryOp::TypeName), vec![value.clone()], Type::String, span);
            Expr::test(Op::Equal, vec![type_name, Expr::literal(Literal::String(name), span)])
        };
        match ty {
            Type::Any | Type::Void => Expr::boolean(*ty == Type::Any && !exactly, span),
            Type::Real if !exactly => {
                Expr::test(Op::Or, vec![is_called("Integer".into()), is_called("Real".into())])
            }
            Type::Enum(id) => is_called(self.model[*id].name.clone()),
            Type::Tuple(_) => is_called("Tuple".into()),
            &Type::Class(class) => {
                let test = if exactly { ClassTest::IsTypeOf } else { ClassTest::IsKindOf };
                let kind =
                    ExprKind::Classify { object: Box::new(value.clone()), test, class, moment: Moment::Now };
                Expr::test(Op::And, vec![is_called("OclAny".into()), Expr { kind, ty: Type::Boolean, span }])
            }
            Type::Collection(kind, element) => {
                let source = value.clone().into_collection();
                let each =
                    self.model.add_variable("", source.ty.element().cloned().unwrap_or(Type::Any), span);
                let body = self.has_type(each, element, exactly, span);
                let elements = Expr::looping(Loop::ForAll, source, vec![each], body, Type::Boolean);
                Expr::test(Op::And, vec![is_called(format!("{kind:?}")), elements])
            }
            Type::Boolean | Type::Integer | Type::Real | Type::String | Type::Date => {
                is_called(format!("{ty:?}"))
            }
        }
    }

    pub(super) fn select_by_type(
        &mut self,
        source: Expr,
        test: ClassTest,
        written: &TypeName,
    ) -> Option<Expr> {
        let each = self.model.add_variable("", source.ty.element()?.clone(), source.span);
        let element = self.model.variable(each, source.span);
        let mut body = self.type_test(element.clone(), test, written, Moment::Now)?;
        // Whatever a class test gives for an undefined element in the dialect, it is not selected.
        if self.dialects.current.is_some() {
            let is_defined = Expr::test(Op::Not, vec![Expr::test(Op::IsUndefined, vec![element])]);
            body = Expr::test(Op::And, vec![is_defined, body]);
        }
        let selected = match written {
            TypeName::Named(_) => self.declared_type(Some(written), source.ty.element()?)?,
            _ => self.resolve(written)?,
        };
        let ty = Type::collection(source.ty.kind()?, selected);
        Some(Expr::looping(Loop::Select, source, vec![each], body, ty))
    }
}
