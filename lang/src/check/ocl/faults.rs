//! The conditions under which an expression of another tool is undefined. See [`super::dialect`].
//!
//! They are for valid states, in which a mandatory attribute or end has a value.

use super::dialect::{Asked, Rewriter, any, is_collection, is_false, not};
use crate::model::*;
use crate::source::Span;
use crate::syntax::Dialect;

fn is_connective(op: Op) -> bool {
    matches!(op, Op::Not | Op::And | Op::Or | Op::Xor | Op::Implies)
}

/// Whether the operation can have no value though its operands have one.
fn is_partial(op: Op) -> bool {
    use LibraryOp::*;
    match op {
        Op::Divide | Op::Div | Op::Mod | Op::Sum | Op::Least | Op::Greatest => true,
        Op::Library(Append | Prepend | Reverse | Product | TypeName) => false,
        Op::Library(
            Length | Concat | Characters | Find | ToUpper | ToLower | EqualsIgnoreCase | ToString,
        ) => false,
        Op::Library(_) => true,
        _ => false,
    }
}

fn is_null(value: Expr) -> Expr {
    Expr::test(Op::IsUndefined, vec![value])
}

impl Rewriter<'_> {
    pub(super) fn fault(&mut self, expr: &Expr) -> Expr {
        if !self.step() {
            return Expr::boolean(false, expr.span);
        }
        match self.dialect {
            Dialect::Standard => self.invalid(expr),
            Dialect::Use => match &expr.kind {
                ExprKind::Navigate { object, navigation, .. } if !self.model.leads_to_one(*navigation) => {
                    self.undefined(object)
                }
                _ => self.any_undefined(Self::needed_collections(expr), expr.span),
            },
        }
    }

    /// The collections without which USE gives the expression no value.
    pub(super) fn needed_collections(expr: &Expr) -> Vec<&Expr> {
        use LibraryOp::*;
        use Op::*;
        let needed = match &expr.kind {
            ExprKind::Loop { source, .. } | ExprKind::Iterate { source, .. } => {
                std::slice::from_ref(&**source)
            }
            ExprKind::Operation { op, operands } => match op {
                Equal | NotEqual | IsUndefined | IsInvalid | Includes | Excludes | Count => &[],
                Including | Excluding | Library(Append | Prepend | InsertAt | IndexOf) => &operands[..1],
                _ => operands,
            },
            _ => &[],
        };
        needed.iter().filter(|operand| is_collection(operand)).collect()
    }

    pub(super) fn any_fault<'e>(&mut self, parts: impl IntoIterator<Item = &'e Expr>, span: Span) -> Expr {
        any(parts.into_iter().map(|part| self.fault(part)), span)
    }

    fn any_undefined<'e>(&mut self, parts: impl IntoIterator<Item = &'e Expr>, span: Span) -> Expr {
        any(parts.into_iter().map(|part| self.undefined(part)), span)
    }

    /// The condition that the expression is `invalid` in standard OCL.
    fn invalid(&mut self, expr: &Expr) -> Expr {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Variable(variable) if let Some(&flag) = self.let_faults.get(variable) => {
                self.model.variable(flag, span)
            }
            ExprKind::Classify { object, test: ClassTest::AsType, .. } => {
                let fails = vec![not(self.undefined(object)), is_null(self.value(expr, Asked::Value))];
                any([self.fault(object), Expr::test(Op::And, fails)], span)
            }
            ExprKind::Attribute { object, .. }
            | ExprKind::Navigate { object, .. }
            | ExprKind::Classify { object, .. }
            | ExprKind::Field { tuple: object, .. } => self.undefined(object),
            ExprKind::Call { object, def, arguments, .. } => {
                let inside = self.def_faults.get(def).copied().map(|fault| {
                    let mut call = Expr { ty: Type::Boolean, ..self.unless_faulty(expr, Asked::Value) };
                    if let ExprKind::Call { def, .. } = &mut call.kind {
                        *def = fault;
                    }
                    call
                });
                any([self.undefined(object), self.any_fault(arguments, span)].into_iter().chain(inside), span)
            }
            ExprKind::If { condition, then, otherwise } => {
                let (then, otherwise) = (self.fault(then), self.fault(otherwise));
                let taken = (!is_false(&then) || !is_false(&otherwise)).then(|| {
                    Expr::conditional(self.value(condition, Asked::Value), then, otherwise, Type::Boolean)
                });
                any([self.undefined(condition)].into_iter().chain(taken), span)
            }
            ExprKind::Let { variable, value, body } => match self.fault(body) {
                never if is_false(&never) => never,
                fault => self.binding(*variable, value, fault),
            },
            ExprKind::Collection { items, .. } => {
                let faults = items.iter().map(|item| match item {
                    Item::One(value) => self.fault(value),
                    Item::Range(first, last) => self.any_undefined([first, last], span),
                });
                any(faults, span)
            }
            ExprKind::Operation { op, operands } => self.invalid_operation(expr, *op, operands),
            ExprKind::Loop { source, .. } => any([self.fault(source), self.invalid_round(expr)], span),
            ExprKind::Iterate { source, initial, body, .. } => {
                let ends_undefined =
                    (!is_false(&self.fault(body))).then(|| is_null(self.unless_faulty(expr, Asked::Value)));
                any([self.any_fault([&**source, initial], span)].into_iter().chain(ends_undefined), span)
            }
            _ => self.any_fault(expr.children(), span),
        }
    }

    fn invalid_operation(&mut self, expr: &Expr, op: Op, operands: &[Expr]) -> Expr {
        let span = expr.span;
        match op {
            Op::IsUndefined | Op::IsInvalid => Expr::boolean(false, span),
            _ if is_connective(op) => {
                let fault = self.any_fault(operands, span);
                self.unless_settled(expr, fault)
            }
            Op::Equal | Op::NotEqual | Op::OclAsSet | Op::Library(LibraryOp::TypeName) => {
                self.any_fault(operands, span)
            }
            _ if operands.iter().any(is_collection) => {
                any([self.any_fault(operands, span), self.has_no_result(expr, op, operands)], span)
            }
            // An operation on numbers or strings is never `null`.
            _ => self.undefined(expr),
        }
    }

    /// `false and invalid` is false. So an operand's fault makes a logical operation invalid only if the
    /// other operands do not decide it.
    fn unless_settled(&mut self, expr: &Expr, fault: Expr) -> Expr {
        if is_false(&fault) {
            return fault;
        }
        Expr::test(Op::And, vec![fault, is_null(self.unless_faulty(expr, Asked::Value))])
    }

    /// The condition that a partial operation on a collection, such as `first`, has no result.
    fn has_no_result(&mut self, expr: &Expr, op: Op, operands: &[Expr]) -> Expr {
        let is_total =
            !is_partial(op) || (op == Op::Sum && !operands.iter().any(|one| self.may_hold_null(one)));
        if is_total {
            Expr::boolean(false, expr.span)
        } else {
            is_null(self.unless_faulty(expr, Asked::Value))
        }
    }

    /// The condition that an iterator is invalid because of its body.
    fn invalid_round(&mut self, expr: &Expr) -> Expr {
        let ExprKind::Loop { iterator, source, variables, body } = &expr.kind else { return expr.clone() };
        let for_some = |this: &mut Self, condition: Expr| {
            if is_false(&condition) {
                return condition;
            }
            // The body of a closure is applied to all that it reaches.
            let elements =
                this.unless_faulty(if *iterator == Loop::Closure { expr } else { source }, Asked::Value);
            Expr::looping(Loop::Exists, elements, variables.clone(), condition, Type::Boolean)
        };
        let needs_value =
            matches!(iterator, Loop::Select | Loop::Reject | Loop::One | Loop::Any | Loop::SortedBy);
        let in_body = if needs_value { self.undefined(body) } else { self.fault(body) };
        let in_some_round = for_some(self, in_body);
        match iterator {
            Loop::ForAll | Loop::Exists => self.unless_settled(expr, in_some_round),
            Loop::Any => {
                let fits = self.value(body, Asked::Whether(true));
                any([in_some_round, not(for_some(self, fits))], expr.span)
            }
            _ => in_some_round,
        }
    }

    pub(super) fn may_be_undefined(&mut self, expr: &Expr) -> bool {
        !is_false(&self.undefined(expr))
    }

    /// The condition that the expression is `null` or `invalid`.
    pub(super) fn undefined(&mut self, expr: &Expr) -> Expr {
        let (span, is_use) = (expr.span, self.dialect == Dialect::Use);
        let never = Expr::boolean(false, span);
        if !self.step() {
            return never;
        }
        match &expr.kind {
            ExprKind::Literal(literal) => Expr::boolean(*literal == Literal::Null, span),
            ExprKind::Variable(variable) if self.defined.contains(variable) => never,
            ExprKind::Attribute { object, attribute, .. } if !self.model[*attribute].optional => {
                self.undefined(object)
            }
            ExprKind::Navigate { .. } if is_collection(expr) => self.fault(expr),
            ExprKind::Navigate { object, navigation, .. } if self.is_mandatory(*navigation) => {
                self.undefined(object)
            }
            ExprKind::Classify { test: ClassTest::IsKindOf | ClassTest::IsTypeOf, .. }
            | ExprKind::AllInstances { .. }
            | ExprKind::Collection { .. }
            | ExprKind::Tuple(_) => self.fault(expr),
            ExprKind::Let { body, .. } if !self.may_be_undefined(body) => never,
            ExprKind::If { .. } => self.undefined_by_its_parts(expr),
            ExprKind::Operation { op, operands } => match op {
                _ if is_connective(*op) => self.undefined_by_its_parts(expr),
                Op::Equal | Op::NotEqual | Op::OclAsSet | Op::IsUndefined | Op::IsInvalid => self.fault(expr),
                _ if operands.iter().any(is_collection) => {
                    let result = is_use.then(|| self.has_no_result(expr, *op, operands));
                    any([self.fault(expr)].into_iter().chain(result), span)
                }
                _ if is_partial(*op) => is_null(self.value(expr, Asked::Value)),
                _ => self.any_undefined(operands, span),
            },
            ExprKind::Loop { iterator: Loop::ForAll | Loop::Exists, body, .. }
                if !is_use && self.may_be_undefined(body) =>
            {
                is_null(self.value(expr, Asked::Value))
            }
            ExprKind::Loop { iterator, .. } if *iterator != Loop::Any => self.fault(expr),
            _ => is_null(self.value(expr, Asked::Value)),
        }
    }

    /// For an expression that has a value if all its parts do, and may have one otherwise.
    fn undefined_by_its_parts(&mut self, expr: &Expr) -> Expr {
        if expr.children().into_iter().any(|part| self.may_be_undefined(part)) {
            return is_null(self.value(expr, Asked::Value));
        }
        Expr::boolean(false, expr.span)
    }

    fn is_mandatory(&self, navigation: Navigation) -> bool {
        match navigation {
            Navigation::FromLink { .. } => true,
            Navigation::ToEnd { association, from, .. } | Navigation::ToLinks { association, from } => {
                self.model[association].roles[usize::from(from == 0)].lower > 0
            }
        }
    }

    pub(super) fn may_hold_null(&mut self, collection: &Expr) -> bool {
        match &collection.kind {
            ExprKind::AllInstances { .. } | ExprKind::Navigate { .. } => false,
            ExprKind::Collection { items, .. } => {
                items.iter().any(|item| matches!(item, Item::One(value) if self.may_be_undefined(value)))
            }
            ExprKind::Loop { iterator, source, body, .. } => match iterator {
                Loop::Closure => false,
                Loop::Select | Loop::Reject | Loop::SortedBy => self.may_hold_null(source),
                Loop::Collect => {
                    self.may_be_undefined(body) || (is_collection(body) && self.may_hold_null(body))
                }
                _ => true,
            },
            ExprKind::Operation { op, operands } => match op {
                Op::OclAsSet => false,
                Op::Union => operands.iter().any(|operand| self.may_hold_null(operand)),
                Op::Convert(_) | Op::Intersection | Op::Difference | Op::Excluding => {
                    self.may_hold_null(&operands[0])
                }
                _ => true,
            },
            _ => true,
        }
    }
}
