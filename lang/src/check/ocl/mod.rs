//! Types OCL expressions and spells out their shorthands.

mod collections;
mod dialect;
mod faults;
mod feature;
mod iterators;
mod offers;
mod operators;
mod property;
mod type_tests;
mod values;

use ahash::AHashMap;

use self::dialect::{Asked, Rewriter};
use super::Checker;
use super::names::keys;
use crate::index::Kind;
use crate::limits;
use crate::model::*;
use crate::source::Span;
use crate::syntax::{self, Binding, Dialect, Name, TypeName};

/// What an expression can see.
#[derive(Default)]
pub struct Scope {
    /// Innermost last.
    variables: Vec<VariableId>,
    /// The variables whose properties need no source: `self`, and those of iterators that declare none.
    implicit: Vec<VariableId>,
    /// Whether there is an earlier state for `@pre` to read.
    two_states: bool,
    /// The state that the lifecycle puts a variable's object in at that moment. Its properties need no cast.
    known_states: Vec<(VariableId, Moment, ClassId)>,
}

/// What it takes to read the OCL of other tools.
pub struct Dialects {
    /// The dialect of the expression that is being checked. `None` for bauml's own OCL.
    current: Option<Dialect>,
    /// See [`Rewriter::def_faults`].
    pub def_faults: AHashMap<DefId, DefId>,
    steps: usize,
}

impl Default for Dialects {
    fn default() -> Self {
        Self { current: None, def_faults: AHashMap::new(), steps: limits::DIALECT_STEPS }
    }
}

/// What each part of an expression adds to the steps that its rewriting may take.
const STEPS_PER_PART: usize = 30;

impl Scope {
    pub fn of(variables: &[VariableId]) -> Self {
        Self::default().with(variables)
    }

    pub fn inside(this: VariableId) -> Self {
        Self { implicit: vec![this], ..Self::of(&[this]) }
    }

    pub fn with(mut self, variables: &[VariableId]) -> Self {
        self.variables.extend(variables);
        self
    }

    pub fn knowing(self, known_states: Vec<(VariableId, Moment, ClassId)>) -> Self {
        Self { known_states, ..self }
    }

    pub fn has_two_states(&self) -> bool {
        self.two_states
    }

    pub fn across_states(self) -> Self {
        Self { two_states: true, ..self }
    }
}

impl Checker<'_> {
    /// Starts a scope with a new `self`.
    pub(super) fn enter_class(&mut self, class: ClassId, span: Span) -> VariableId {
        let this = self.model.add_variable("self", Type::Class(class), span);
        self.scope = Scope::inside(this);
        this
    }

    pub(super) fn condition(&mut self, written: &syntax::Expr) -> Option<Expr> {
        self.typed(written, &Type::Boolean)
    }

    pub(super) fn typed(&mut self, written: &syntax::Expr, wanted: &Type) -> Option<Expr> {
        if let syntax::ExprKind::In(dialect, inner) = &written.kind {
            return self.rewritten(*dialect, inner, Some(wanted), |rewriter, expr| {
                rewriter.value(expr, Asked::Value)
            });
        }
        let expr = self.expr(written)?;
        self.coerce(expr, wanted)
    }

    /// A condition of which it only matters whether it is true.
    pub(super) fn invariant(&mut self, written: &syntax::Expr) -> Option<Expr> {
        let syntax::ExprKind::In(dialect, inner) = &written.kind else { return self.condition(written) };
        self.rewritten(*dialect, inner, Some(&Type::Boolean), |rewriter, expr| {
            rewriter.value(expr, Asked::Whether(true))
        })
    }

    /// The condition that an expression in standard OCL is `invalid`.
    pub(super) fn invalidity(&mut self, written: &syntax::Expr, ty: &Type) -> Option<Expr> {
        let syntax::ExprKind::In(dialect, inner) = &written.kind else { return None };
        self.rewritten(*dialect, inner, Some(ty), |rewriter, expr| rewriter.fault(expr))
    }

    fn rewritten(
        &mut self,
        dialect: Dialect,
        written: &syntax::Expr,
        wanted: Option<&Type>,
        rewrite: impl FnOnce(&mut Rewriter, &Expr) -> Expr,
    ) -> Option<Expr> {
        let outer = self.dialects.current.replace(dialect);
        let expr = match wanted {
            Some(wanted) => self.typed(written, wanted),
            None => self.expr(written),
        };
        self.dialects.current = outer;
        let (expr, Dialects { def_faults, steps, .. }) = (expr?, &mut self.dialects);
        expr.walk(&mut |_| *steps += STEPS_PER_PART);
        let (defined, let_faults) = (self.scope.implicit.iter().copied().collect(), AHashMap::new());
        let mut rewriter = Rewriter { model: self.model, dialect, def_faults, defined, let_faults, steps };
        rewriter.survey(&expr);
        let rewritten = rewrite(&mut rewriter, &expr);
        if self.dialects.steps > 0 {
            return Some(Expr { span: expr.span, ..rewritten });
        }
        let message = "this expression nests too many iterators over values that may be undefined";
        self.fail(written.span, message, "move a part of it into a `def`")
    }

    pub(super) fn expr(&mut self, written: &syntax::Expr) -> Option<Expr> {
        use syntax::ExprKind::*;
        if self.has_given_up() {
            // Callers detect a failure by the number of errors, so one must be added. A duplicate is shown
            // only once.
            self.errors.extend_from_within(..1);
            return None;
        }
        let span = written.span;
        let expr = match &written.kind {
            Literal(value) => Some(Expr::literal(value.clone(), span)),
            Path(owner, literal) => self.enum_literal(owner, literal),
            Feature(feature) => self.feature(feature, span),
            Operation(op, operands) => self.operator(*op, operands, span),
            If(parts) => self.conditional(parts),
            Let(parts) => self.let_in(&parts.0, &parts.1, &parts.2),
            Collection(kind, items) => self.collection(*kind, items, span),
            Tuple(fields) => self.tuple(fields, span),
            In(dialect, inner) => {
                self.rewritten(*dialect, inner, None, |rewriter, expr| rewriter.value(expr, Asked::Value))
            }
            TooDeep => self.too_deep(span),
        }?;
        // It names something whose type could not be found, and any use of it would be a guess.
        if expr.ty == Type::Void && matches!(written.kind, Feature(_)) && !self.errors.is_empty() {
            return self.fail_quietly();
        }
        self.within_type_limit(Expr { span, ..expr })
    }

    pub(super) fn too_deep<T>(&mut self, span: Span) -> Option<T> {
        let message = format!("this expression is more than {} levels deep", limits::TREE_DEPTH);
        self.fail(span, message, "group its parts with brackets; for a long sum, use `Bag{…}->sum()`")
    }

    /// Checks `inside` with more variables in scope.
    fn binding<T>(&mut self, variables: &[VariableId], inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.variables.len();
        self.scope.variables.extend(variables);
        let checked = inside(self);
        self.scope.variables.truncate(outer);
        checked
    }

    fn enum_literal(&mut self, owner: &Name, literal: &Name) -> Option<Expr> {
        if owner.text.is_empty() {
            return self.bare_literal(literal);
        }
        self.offer(owner, Self::offers_without_source);
        let ty = self.find("enum", owner, |names| &names.types)?;
        self.refer_to_type(owner, &ty);
        // In other tools, `Account::rate` is a property of `self`, as a static one is usually written.
        let is_instance = |&&variable: &&VariableId| self.conforms(&self.model[variable].ty, &ty);
        if self.dialects.current.is_some()
            && self.has_property(&ty, &literal.text)
            && let Some(&source) = self.scope.implicit.iter().rfind(is_instance)
        {
            let source = Expr { ty, ..self.model.variable(source, owner.span) };
            return self.property(source, &syntax::Feature::bare(literal.clone()), literal.span);
        }
        let name = owner.qualifying(literal);
        if ty.class().is_some() && (self.is_state_name(&name) || self.names.types.contains_key(&name.text)) {
            let help = format!("test for it with `x.oclIsTypeOf({})`", name.text);
            return self.fail(name.span, format!("`{}` is a state, not a value", name.text), help);
        }
        let Type::Enum(id) = ty else {
            return self.fail(
                owner.span,
                format!("`{}` is a class, not an enum", owner.text),
                "read a property with a dot",
            );
        };
        let Some(&position) = self.names.literals[id.0].get(&literal.text) else {
            let help = self.suggest(&literal.text, keys(&self.names.literals[id.0]), "add it to the enum");
            return self.fail(
                literal.span,
                format!("`{}` has no literal `{}`", owner.text, literal.text),
                help,
            );
        };
        self.refer(literal, Kind::Literal, self.model[id].span);
        Some(Expr::literal(Literal::Enum(id, position), literal.span))
    }

    /// USE's `#red`, which is of the first enum that has such a literal.
    fn bare_literal(&mut self, Name { text, span, .. }: &Name) -> Option<Expr> {
        let Some([first, others @ ..]) = self.names.bare_literals.get(text).map(Vec::as_slice) else {
            return self.fail(*span, format!("no enum has the literal `{text}`"), "add it to an enum");
        };
        let value = Expr::literal(first.clone(), *span);
        if let [second, ..] = others {
            let [first, second] = [first, second].map(|value| crate::print::literal(self.model, value));
            let message = format!("`#{text}` is ambiguous: it is read as `{first}`, but may mean `{second}`");
            self.warn(*span, message, format!("name the enum, as in `{second}`"));
        }
        Some(value)
    }

    fn conditional(&mut self, [condition, then, otherwise]: &[syntax::Expr; 3]) -> Option<Expr> {
        let parts = (self.condition(condition), self.expr(then), self.expr(otherwise));
        let (condition, mut then, mut otherwise) = (parts.0?, parts.1?, parts.2?);
        if then.ty.kind().zip(otherwise.ty.kind()).is_some_and(|(a, b)| a != b) {
            (then, otherwise) =
                (then.converted(CollectionKind::Bag), otherwise.converted(CollectionKind::Bag));
        }
        let ty = self.common(&then.ty, &otherwise.ty, otherwise.span)?;
        Some(Expr::conditional(condition, then, otherwise, ty))
    }

    fn let_in(&mut self, binding: &Binding, value: &syntax::Expr, body: &syntax::Expr) -> Option<Expr> {
        let (variable, value) = self.initialised(binding, value)?;
        let body = self.binding(&[variable], |this| this.expr(body))?;
        Some(Expr::binding(variable, value, body))
    }

    fn initialised(&mut self, binding: &Binding, value: &syntax::Expr) -> Option<(VariableId, Expr)> {
        let value = self.expr(value)?;
        let ty = self.declared_type(binding.ty.as_ref(), &value.ty)?;
        let value = self.coerce(value, &ty)?;
        Some((self.model.add_variable(&binding.name.text, ty, binding.name.span), value))
    }

    /// The type of a variable that gets values of type `actual`. A `Collection(T)` has their kind.
    fn declared_type(&mut self, written: Option<&TypeName>, actual: &Type) -> Option<Type> {
        match (written, actual) {
            (None, _) => Some(actual.clone()),
            (Some(TypeName::Collection(None, element, _)), Type::Collection(kind, actual)) => {
                Some(Type::collection(*kind, self.declared_type(Some(element), actual)?))
            }
            (Some(TypeName::Named(name)), _) if self.is_state_name(name) => {
                self.state_named(name, actual.class()).map(Type::Class)
            }
            (Some(written), _) => self.resolve(written),
        }
    }

    fn collection(
        &mut self,
        kind: CollectionKind,
        items: &[(syntax::Expr, Option<syntax::Expr>)],
        span: Span,
    ) -> Option<Expr> {
        let mut element = Type::Void;
        let items = self.all(items, |this, (first, last)| {
            let item = match last {
                None => Item::One(this.expr(first)?),
                Some(last) => {
                    Item::Range(this.typed(first, &Type::Integer)?, this.typed(last, &Type::Integer)?)
                }
            };
            let ty = if let Item::One(value) = &item { &value.ty } else { &Type::Integer };
            element = this.common(&element, ty, first.span)?;
            Some(item)
        })?;
        Some(Expr { kind: ExprKind::Collection { kind, items }, ty: Type::collection(kind, element), span })
    }

    fn tuple(&mut self, fields: &[(Binding, syntax::Expr)], span: Span) -> Option<Expr> {
        self.distinct("field", fields.iter().map(|(binding, _)| &binding.name));
        let mut fields = self.all(fields, |this, (binding, value)| this.initialised(binding, value))?;
        fields.sort_by_key(|(variable, _)| &self.model[*variable].name);
        let field = |(variable, value): (VariableId, Expr)| {
            let Variable { name, ty, .. } = self.model[variable].clone();
            ((name.clone(), value), (name, ty))
        };
        let (values, types) = fields.into_iter().map(field).unzip();
        Some(Expr { kind: ExprKind::Tuple(values), ty: Type::Tuple(types), span })
    }
}
