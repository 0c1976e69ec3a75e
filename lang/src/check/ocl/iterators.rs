//! The operations after `->` that bind variables.

use crate::check::Checker;
use crate::model::*;
use crate::source::Span;
use crate::syntax::{self, Arguments, Binding, Feature};

pub const LOOPS: [Loop; 11] = [
    Loop::ForAll,
    Loop::Exists,
    Loop::Select,
    Loop::Reject,
    Loop::Collect,
    Loop::One,
    Loop::IsUnique,
    Loop::Closure,
    Loop::Any,
    Loop::SortedBy,
    Loop::CollectNested,
];

impl Checker<'_> {
    pub(super) fn iterator(&mut self, iterator: Loop, source: Expr, feature: &Feature) -> Option<Expr> {
        let name = iterator.name();
        let (declared, body) = match &feature.arguments {
            Arguments::Loop { variables, accumulator: None, body } => (&variables[..], body),
            Arguments::Values(values) if let [body] = &values[..] => (&[][..], body),
            _ => {
                return self.fail(
                    feature.name.span,
                    format!("`{name}` takes one expression"),
                    format!("write `->{name}(x | …)`"),
                );
            }
        };
        if let ([_, extra, ..], false) =
            (declared, matches!(iterator, Loop::ForAll | Loop::Exists | Loop::One))
        {
            return self.fail(
                extra.name.span,
                format!("`{name}` takes one variable"),
                "only `forAll`, `exists` and `one` take several",
            );
        }
        let (kind, element) = (source.ty.kind()?, source.ty.element()?.clone());
        let (variables, body) = self.over(&element, declared, body)?;
        let tests = !matches!(
            iterator,
            Loop::Collect | Loop::CollectNested | Loop::IsUnique | Loop::Closure | Loop::SortedBy
        );
        let body = if tests { self.coerce(body, &Type::Boolean)? } else { body };
        let ty = match iterator {
            Loop::One if variables.len() > 1 => return self.one_combination(source, variables, body),
            Loop::ForAll | Loop::Exists | Loop::One | Loop::IsUnique => Type::Boolean,
            Loop::Select | Loop::Reject => source.ty.clone(),
            Loop::Any => element,
            Loop::Collect => return Some(self.collect(source, *variables.first()?, body)),
            Loop::CollectNested => {
                Type::collection(CollectionKind::of(kind.is_ordered(), false), body.ty.clone())
            }
            Loop::SortedBy => Type::collection(CollectionKind::of(true, kind.is_unique()), element),
            Loop::Closure => {
                let reached = self.common(&element, body.ty.element().unwrap_or(&body.ty), body.span)?;
                Type::collection(CollectionKind::of(kind.is_ordered(), true), reached)
            }
        };
        Some(Expr::looping(iterator, source, variables, body, ty))
    }

    /// Rewrites `one` over several variables as a count of their combinations, since the checked model allows
    /// it only one variable.
    fn one_combination(&mut self, source: Expr, mut variables: Vec<VariableId>, body: Expr) -> Option<Expr> {
        let (all, span) = (self.model.add_variable("", source.ty.clone(), source.span), body.span);
        let number = |op, operand| Expr::operation(op, vec![operand], Type::Integer, span);
        let last = vec![variables.pop()?];
        let fitting =
            Expr::looping(Loop::Select, self.model.variable(all, span), last, body, source.ty.clone());
        let count = variables.into_iter().rfold(number(Op::Size, fitting), |count, variable| {
            number(Op::Sum, self.collect(self.model.variable(all, span), variable, count))
        });
        let one = Expr::literal(Literal::Integer(1.into()), span);
        Some(Expr::binding(all, source, Expr::test(Op::Equal, vec![count, one])))
    }

    pub(super) fn collect(&self, source: Expr, variable: VariableId, body: Expr) -> Expr {
        let kind = CollectionKind::of(source.ty.kind().is_some_and(CollectionKind::is_ordered), false);
        let ty = Type::collection(kind, self.flattened(&body.ty, body.span));
        Expr::looping(Loop::Collect, source, vec![variable], body, ty)
    }

    pub(super) fn iterate(&mut self, source: Expr, feature: &Feature, span: Span) -> Option<Expr> {
        let Arguments::Loop { variables, accumulator: Some(accumulator), body } = &feature.arguments else {
            let help = "write `->iterate(x; sum : Integer = 0 | sum + x)`";
            return self.fail(feature.name.span, "`iterate` needs an accumulator", help);
        };
        let (accumulator, initial) = self.initialised(&accumulator.0, &accumulator.1)?;
        let (ty, element) = (self.model[accumulator].ty.clone(), source.ty.element()?);
        let (variables, body) = self.binding(&[accumulator], |this| this.over(element, variables, body))?;
        let (mut body, mut accumulator) = (self.coerce(body, &ty)?, accumulator);
        let step = |source, variable, accumulator, initial, body| {
            let [source, initial, body] = [source, initial, body].map(Box::new);
            Expr {
                kind: ExprKind::Iterate { source, variable, accumulator, initial, body },
                ty: ty.clone(),
                span,
            }
        };
        let (&first, others) = variables.split_first()?;
        if others.is_empty() {
            return Some(step(source, first, accumulator, initial, body));
        }
        // Each further variable runs over the source again, and carries the accumulator on.
        let all = self.model.add_variable("", source.ty.clone(), span);
        for &variable in others.iter().rev() {
            let outer = self.model.add_variable("", ty.clone(), span);
            body = step(
                self.model.variable(all, span),
                variable,
                accumulator,
                self.model.variable(outer, span),
                body,
            );
            accumulator = outer;
        }
        Some(Expr::binding(
            all,
            source,
            step(self.model.variable(all, span), first, accumulator, initial, body),
        ))
    }

    /// Checks a body with its variables in scope. With none declared, one is implicit.
    fn over(
        &mut self,
        element: &Type,
        declared: &[Binding],
        body: &syntax::Expr,
    ) -> Option<(Vec<VariableId>, Expr)> {
        if declared.is_empty() {
            let variable = self.model.add_variable("", element.clone(), body.span);
            self.scope.implicit.push(variable);
            let body = self.expr(body);
            self.scope.implicit.pop();
            return Some((vec![variable], body?));
        }
        if let Some(extra) = declared.get(crate::limits::NESTING) {
            return self.too_deep(extra.name.span);
        }
        self.distinct("variable", declared.iter().map(|binding| &binding.name));
        let variables = self.all(declared, |this, Binding { name, ty }| {
            let ty = this.declared_type(ty.as_ref(), element)?;
            if !this.conforms(element, &ty) {
                let (element, ty) = (this.show(element), this.show(&ty));
                let message =
                    format!("`{}` is declared as {ty}, but the elements are of type {element}", name.text);
                return this.fail(
                    name.span,
                    message,
                    format!("leave out the type, or first `->selectByKind({ty})`"),
                );
            }
            Some(this.model.add_variable(&name.text, ty, name.span))
        })?;
        let body = self.binding(&variables, |this| this.expr(body))?;
        Some((variables, body))
    }
}
