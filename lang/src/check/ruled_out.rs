//! Finds the steps of a query that the types of its variables rule out.
//!
//! A condition is only looked at in the states where each variable that it mentions has its type. So with
//! `s : Canceled`, the step `s.oclIsTypeOf(Active)` never matches, whatever the model does, and a `never` query
//! with it would pass without meaning anything. The condition is evaluated abstractly, from the types alone.
//!
//! Asking for a class that is disjoint with the variable's is an error. What merely repeats the variable's own type,
//! and an `always` that the types make true, may be meant as documentation, and get a warning.

use super::Checker;
use crate::model::*;
use crate::source::Span;

/// The values that a Boolean may have.
#[derive(Clone, Copy)]
struct Truths {
    yes: bool,
    no: bool,
    null: bool,
}

const ANY: Truths = Truths { yes: true, no: true, null: true };
const NULL: Truths = Truths { yes: false, no: false, null: true };

impl Truths {
    fn of(truth: bool) -> Self {
        Self { yes: truth, no: !truth, null: false }
    }

    fn not(self) -> Self {
        Self { yes: self.no, no: self.yes, ..self }
    }

    fn and(self, other: Self) -> Self {
        let null = (self.null && (other.yes || other.null)) || (other.null && self.yes);
        Self { yes: self.yes && other.yes, no: self.no || other.no, null }
    }
}

struct Typing<'a> {
    model: &'a Model,
    variables: &'a [VariableId],
    /// Whether to use that a variable is in its own class, and not only that it is in no disjoint one.
    knows_own_class: bool,
    /// The first class test or cast that a variable's type settles, with that variable and the class.
    culprit: Option<(Span, VariableId, ClassId)>,
}

impl Typing<'_> {
    /// The answer to a class test on a variable, if its type gives one.
    fn test(&mut self, expr: &Expr) -> Option<bool> {
        let ExprKind::Classify { object, test, class, .. } = &expr.kind else { return None };
        let variable = object.as_variable().filter(|variable| self.variables.contains(variable))?;
        let declared = self.model[variable].ty.class()?;
        let answer = if self.model.inherits(declared, *class) {
            match test {
                _ if !self.knows_own_class => return None,
                ClassTest::IsTypeOf if declared != *class => false,
                ClassTest::IsTypeOf if !self.model[declared].children.is_empty() => return None,
                ClassTest::AsType => return None,
                _ => true,
            }
        } else if self.model.disjoint_with(declared).contains(class) {
            false
        } else {
            return None;
        };
        self.culprit.get_or_insert((expr.span, variable, *class));
        Some(answer)
    }

    /// Whether the value is `null` because of a cast that always fails.
    fn is_null(&mut self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Classify { test: ClassTest::AsType, .. } => self.test(expr) == Some(false),
            ExprKind::Attribute { object, .. } | ExprKind::Call { object, .. } => self.is_null(object),
            ExprKind::Operation {
                op: Op::Add | Op::Subtract | Op::Multiply | Op::Divide | Op::Negate,
                operands,
            } => operands.iter().any(|operand| self.is_null(operand)),
            _ => false,
        }
    }

    fn truths(&mut self, expr: &Expr) -> Truths {
        let ExprKind::Operation { op, operands } = &expr.kind else {
            return if self.is_null(expr) { NULL } else { self.test(expr).map_or(ANY, Truths::of) };
        };
        match (op, &operands[..]) {
            (Op::Not, [inner]) => self.truths(inner).not(),
            (Op::And, [left, right]) => self.truths(left).and(self.truths(right)),
            (Op::Or, [left, right]) => self.truths(left).not().and(self.truths(right).not()).not(),
            (Op::Implies, [left, right]) => self.truths(left).and(self.truths(right).not()).not(),
            (Op::Less | Op::LessOrEqual | Op::Greater | Op::GreaterOrEqual, sides)
                if sides.iter().any(|side| self.is_null(side)) =>
            {
                NULL
            }
            _ => ANY,
        }
    }
}

impl Checker<'_> {
    pub(super) fn refuse_steps_that_types_rule_out(&mut self, query: &Query) {
        for step in &query.steps {
            let Matcher::Condition(condition) = &step.matcher else { continue };
            let is_always = query.kind == QueryKind::Always;
            let ruled_out = |knows_own_class| {
                let mut typing =
                    Typing { model: self.model, variables: &query.variables, knows_own_class, culprit: None };
                let Truths { yes, no, null } = typing.truths(condition);
                typing.culprit.filter(|_| if is_always { !no && !null } else { !yes })
            };
            let by_disjoint_class = ruled_out(false);
            let Some((span, variable, tested)) = by_disjoint_class.or_else(|| ruled_out(true)) else {
                continue;
            };
            let Variable { name, ty, .. } = &self.model[variable];
            let Some(declared) = ty.class() else { continue };
            let is_wider = |&class: &ClassId| class != declared && self.model.inherits(tested, class);
            let wider = self.model.ancestors(declared).into_iter().find(is_wider);
            let message = format!(
                "{}: `{name}` is declared as `{}`, so it is only looked at while it is one",
                if is_always { "this holds whatever the model does" } else { "this step can never match" },
                self.show(ty),
            );
            let help = match wider.map(|class| self.show(&Type::Class(class))) {
                Some(wider) => {
                    format!("declare `{name} : {wider}`, and test its class in the steps that need it")
                }
                None => "its type settles this test; remove the test, or test for a subclass".into(),
            };
            if by_disjoint_class.is_some() && !is_always {
                self.error(span, message, help);
            } else {
                self.warn(span, message, help);
            }
        }
    }
}
