//! Gives an expression of another tool that tool's rules for undefined values, by rewriting it.
//!
//! A model has one undefined value, `null`, which is an empty collection before `->` and false as an iterator's
//! condition. Other tools are stricter:
//!
//! - Standard OCL has `invalid` besides `null`. Reading a property of `null` is invalid, and so is nearly every
//!   operation on something invalid, even `=`.
//! - In USE, a collection that is reached through an undefined object is undefined, and so is nearly every
//!   operation on it. A class test on an undefined object is true or false.
//!
//! Each expression has a *fault*: a condition, never `null`, under which these rules make it undefined. It
//! becomes `if fault then null else … endif`. Most faults are plainly false, and then nothing changes.

use ahash::{AHashMap, AHashSet};

use crate::model::*;
use crate::source::Span;
use crate::syntax::Dialect;

/// Which value of a condition matters. An invariant asks only whether it is true, which needs a smaller
/// rewrite.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asked {
    Whether(bool),
    Value,
}

impl Asked {
    fn negated(self) -> Self {
        if let Self::Whether(truth) = self { Self::Whether(!truth) } else { self }
    }
}

pub struct Rewriter<'a> {
    pub(super) model: &'a mut Model,
    pub(super) dialect: Dialect,
    /// For a `def` in standard OCL, the `def` that says whether it is invalid.
    pub(super) def_faults: &'a AHashMap<DefId, DefId>,
    /// The variables that are never undefined.
    pub(super) defined: AHashSet<VariableId>,
    /// For a `let` whose value can be invalid, the variable that holds its fault.
    pub(super) let_faults: AHashMap<VariableId, VariableId>,
    /// The steps that are left. An iterator's body is written more than once, so nested ones multiply.
    pub(super) steps: &'a mut usize,
}

pub(super) fn is_false(condition: &Expr) -> bool {
    matches!(condition.kind, ExprKind::Literal(Literal::Boolean(false)))
}

pub(super) fn not(condition: Expr) -> Expr {
    Expr::test(Op::Not, vec![condition])
}

pub(super) fn any(conditions: impl IntoIterator<Item = Expr>, span: Span) -> Expr {
    let possible = conditions.into_iter().filter(|condition| !is_false(condition));
    Expr { span, ..Expr::balanced(Op::Or, possible.collect()) }
}

pub(super) fn is_collection(expr: &Expr) -> bool {
    expr.ty.element().is_some()
}

/// The same kind of expression over other children.
fn rebuilt(expr: &Expr, children: Vec<Expr>) -> Expr {
    let mut children = children.into_iter();
    let mut next = || children.next().unwrap_or_else(|| Expr::literal(Literal::Null, expr.span));
    let kind = match expr.kind {
        ExprKind::Attribute { attribute, moment, .. } => {
            ExprKind::Attribute { object: next().into(), attribute, moment }
        }
        ExprKind::Navigate { navigation, moment, .. } => {
            ExprKind::Navigate { object: next().into(), navigation, moment }
        }
        ExprKind::Operation { op, .. } => ExprKind::Operation { op, operands: children.collect() },
        ExprKind::If { .. } => {
            ExprKind::If { condition: next().into(), then: next().into(), otherwise: next().into() }
        }
        ExprKind::Loop { iterator, ref variables, .. } => ExprKind::Loop {
            iterator,
            source: next().into(),
            variables: variables.clone(),
            body: next().into(),
        },
        // The rest are rarely nested, so copying their old children costs little.
        _ => {
            let mut copy = expr.clone();
            copy.children_mut().into_iter().for_each(|child| *child = next());
            return copy;
        }
    };
    Expr { kind, ty: expr.ty.clone(), span: expr.span }
}

impl Rewriter<'_> {
    /// Finds out which of the variables that `expr` binds can be undefined. Call it before rewriting `expr`.
    pub(super) fn survey(&mut self, expr: &Expr) {
        let children = expr.children();
        let Some((first, others)) = children.split_first() else { return };
        self.survey(first);
        match &expr.kind {
            ExprKind::Loop { source, variables, .. } if !self.may_hold_null(source) => {
                self.defined.extend(variables);
            }
            ExprKind::Let { variable, value, .. } if !self.may_be_undefined(value) => {
                self.defined.insert(*variable);
            }
            ExprKind::Let { variable, value, .. }
                if self.dialect == Dialect::Standard && !is_false(&self.fault(value)) =>
            {
                let name = format!("{} is invalid", self.model[*variable].name);
                self.let_faults.insert(*variable, self.model.add_variable(&name, Type::Boolean, expr.span));
            }
            _ => {}
        }
        others.iter().for_each(|child| self.survey(child));
    }

    /// Uses up one step of the limit, and says whether there was one left. If not, the rewrite must be
    /// discarded.
    pub(super) fn step(&mut self) -> bool {
        *self.steps = self.steps.saturating_sub(1);
        *self.steps > 0
    }

    /// The expression with the dialect's meaning, where `null` stands for `invalid` too.
    pub(super) fn value(&mut self, expr: &Expr, asked: Asked) -> Expr {
        let fault = self.fault_to_test(expr);
        let value = self.unless_faulty(expr, asked);
        if is_false(&fault) {
            return value;
        }
        let null = Expr::literal(Literal::Null, expr.span);
        Expr { span: expr.span, ..Expr::conditional(fault, null, value, expr.ty.clone()) }
    }

    /// The part of the fault that needs an explicit test, because the model's own rules would not give `null`
    /// there.
    fn fault_to_test(&mut self, expr: &Expr) -> Expr {
        let is_standard = self.dialect == Dialect::Standard;
        match &expr.kind {
            ExprKind::Loop { iterator: Loop::ForAll | Loop::Exists, source, .. } if is_standard => {
                self.fault(source)
            }
            ExprKind::Call { arguments, .. } if is_standard => self.any_fault(arguments, expr.span),
            _ if Self::hides_undefined(expr) => self.fault(expr),
            _ => Expr::boolean(false, expr.span),
        }
    }

    /// Whether the model's own rules give the expression a defined value even when an operand is `null`.
    fn hides_undefined(expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Navigate { .. } => is_collection(expr),
            ExprKind::Operation { op: Op::IsUndefined | Op::IsInvalid, .. } => false,
            ExprKind::Operation { op: Op::Equal | Op::NotEqual | Op::OclAsSet, .. } => true,
            ExprKind::Operation { operands, .. } => operands.iter().any(is_collection),
            ExprKind::Collection { .. }
            | ExprKind::Tuple(_)
            | ExprKind::Loop { .. }
            | ExprKind::Iterate { .. } => true,
            _ => false,
        }
    }

    /// The expression's value, provided that [`Self::fault_to_test`] is false.
    pub(super) fn unless_faulty(&mut self, expr: &Expr, asked: Asked) -> Expr {
        if !self.step() {
            return Expr::literal(Literal::Null, expr.span);
        }
        let is_use = self.dialect == Dialect::Use;
        let children = match &expr.kind {
            ExprKind::Operation { op, operands } => match (op, &operands[..]) {
                (Op::IsUndefined, [operand]) => return self.undefined(operand),
                (Op::IsInvalid, [operand]) if is_use => return self.undefined(operand),
                (Op::IsInvalid, [operand]) => return self.fault(operand),
                (Op::Not, [operand]) => vec![self.value(operand, asked.negated())],
                (Op::And | Op::Or, _) => operands.iter().map(|operand| self.value(operand, asked)).collect(),
                (Op::Implies, [premise, conclusion]) => {
                    vec![self.value(premise, asked.negated()), self.value(conclusion, asked)]
                }
                (Op::Excludes, [source, item]) if is_use => {
                    let operands = vec![self.value(source, Asked::Value), self.value(item, Asked::Value)];
                    return self.where_undefined(source, false, rebuilt(expr, operands));
                }
                _ => self.operands(expr),
            },
            ExprKind::Classify { object, test, .. } if is_use && *test != ClassTest::AsType => {
                let tested = rebuilt(expr, self.operands(expr));
                return self.where_undefined(object, *test == ClassTest::IsKindOf, tested);
            }
            ExprKind::If { condition, then, otherwise } => {
                vec![
                    self.value(condition, Asked::Value),
                    self.value(then, asked),
                    self.value(otherwise, asked),
                ]
            }
            ExprKind::Let { variable, value, body } => {
                let body = self.value(body, asked);
                return Expr { span: expr.span, ..self.binding(*variable, value, body) };
            }
            ExprKind::Loop { iterator: Loop::ForAll | Loop::Exists, body, .. } if !is_use => {
                return self.quantifier(expr, body, asked);
            }
            ExprKind::Loop { iterator, source, body, .. } => {
                vec![self.operand(expr, source), self.loop_body(*iterator, body)]
            }
            ExprKind::Iterate { source, initial, body, .. } => {
                vec![
                    self.operand(expr, source),
                    self.value(initial, Asked::Value),
                    self.value(body, Asked::Value),
                ]
            }
            _ => self.operands(expr),
        };
        rebuilt(expr, children)
    }

    fn operands(&mut self, expr: &Expr) -> Vec<Expr> {
        expr.children().into_iter().map(|child| self.operand(expr, child)).collect()
    }

    /// Where the operand's fault is part of the whole's, it need not be tested a second time.
    pub(super) fn operand(&mut self, whole: &Expr, operand: &Expr) -> Expr {
        let is_covered = match self.dialect {
            Dialect::Standard => Self::hides_undefined(whole),
            Dialect::Use => {
                Self::needed_collections(whole).iter().any(|&needed| std::ptr::eq(needed, operand))
            }
        };
        if is_covered { self.unless_faulty(operand, Asked::Value) } else { self.value(operand, Asked::Value) }
    }

    /// `let variable = value in body`, where the body may also read the value's fault.
    pub(super) fn binding(&mut self, variable: VariableId, value: &Expr, mut body: Expr) -> Expr {
        if let Some(&flag) = self.let_faults.get(&variable) {
            body = Expr::binding(flag, self.fault(value), body);
        }
        Expr::binding(variable, self.value(value, Asked::Value), body)
    }

    /// The test, except that it has the given truth where `subject` is undefined.
    fn where_undefined(&mut self, subject: &Expr, truth: bool, test: Expr) -> Expr {
        let (undefined, span) = (self.undefined(subject), test.span);
        match truth {
            _ if is_false(&undefined) => test,
            true => Expr::operation(Op::Or, vec![undefined, test], Type::Boolean, span),
            false => Expr::operation(Op::And, vec![not(undefined), test], Type::Boolean, span),
        }
    }

    fn loop_body(&mut self, iterator: Loop, body: &Expr) -> Expr {
        let value = self.value(body, Asked::Value);
        // USE collects an undefined collection as one undefined element.
        let (Dialect::Use, Loop::Collect, Some(kind)) = (self.dialect, iterator, body.ty.kind()) else {
            return value;
        };
        let undefined = self.undefined(body);
        if is_false(&undefined) {
            return value;
        }
        let items = vec![Item::One(Expr::literal(Literal::Null, body.span))];
        let only_null =
            Expr { kind: ExprKind::Collection { kind, items }, ty: body.ty.clone(), span: body.span };
        Expr::conditional(undefined, only_null, value, body.ty.clone())
    }

    /// In standard OCL, `forAll` is a long `and`: it is false only if the body is false for some element.
    /// Likewise `exists` is false only if the body is false for all.
    fn quantifier(&mut self, expr: &Expr, body: &Expr, asked: Asked) -> Expr {
        let ExprKind::Loop { iterator, source, variables, .. } = &expr.kind else { return expr.clone() };
        let side = |this: &mut Self, truth: bool| {
            let dual = if *iterator == Loop::ForAll { Loop::Exists } else { Loop::ForAll };
            let (source, body) = (this.operand(expr, source), this.value(body, Asked::Whether(truth)));
            let (iterator, body) = if truth { (*iterator, body) } else { (dual, not(body)) };
            let holds = Expr::looping(iterator, source, variables.clone(), body, Type::Boolean);
            Expr { span: expr.span, ..if truth { holds } else { not(holds) } }
        };
        match asked {
            _ if !self.may_be_undefined(body) => side(self, true),
            Asked::Whether(truth) => side(self, truth),
            Asked::Value => {
                let null = Expr::literal(Literal::Null, expr.span);
                let unless_true = Expr::test(Op::And, vec![side(self, false), null]);
                Expr::operation(Op::Or, vec![side(self, true), unless_true], Type::Boolean, expr.span)
            }
        }
    }
}
