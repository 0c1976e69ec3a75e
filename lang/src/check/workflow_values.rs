//! The typed variables of a `workflow`, and the conditions on them.
//!
//! Conditions are the part of OCL that is linear arithmetic over those variables, so every one is read exactly.

use num_bigint::BigInt;
use num_rational::BigRational;

use super::Checker;
use super::names::{Table, enter, keys};
use crate::index::Kind;
use crate::model::{Literal, Op, Type};
use crate::syntax::{self, Arguments, Expr, ExprKind, Name};
use crate::workflow::{Expression, Lowering, Nulls, Slot, Sort, Test, code};

const SUPPORTED: &str = "a workflow's conditions have variables, literals, comparisons, Boolean operators, `if`, \
    `+`, `-`, `abs`, `min`, `max`, and `*` or `/` by a number";

/// The typed variables of one workflow.
pub(super) struct Typed {
    pub types: Table<Type>,
    pub lowering: Lowering,
}

fn whole(number: usize) -> BigRational {
    BigInt::from(number).into()
}

impl Checker<'_> {
    pub(super) fn typed_variables(&mut self, declared: &[syntax::WorkflowVariable]) -> Typed {
        let mut typed = Typed { types: Table::new(), lowering: Lowering::new(Vec::new()) };
        self.distinct("variable", declared.iter().map(|variable| &variable.name));
        for variable in declared {
            let ty = self.resolve(&variable.ty);
            let sort = match &ty {
                Some(Type::Boolean) => Some(Sort::Boolean),
                Some(Type::Integer) => Some(Sort::Integer),
                Some(Type::Real) => Some(Sort::Real),
                Some(Type::String) => Some(Sort::Text),
                Some(Type::Enum(id)) => Some(Sort::Enum(self.model[*id].literals.clone())),
                Some(_) => {
                    let help = "use `Boolean`, `Integer`, `Real`, `String` or an enum";
                    self.fail(variable.ty.span(), "a workflow's variable cannot have this type", help)
                }
                None => None,
            };
            let ty = ty.filter(|_| sort.is_some()).unwrap_or(Type::Any);
            let initial = variable.initial.as_ref().and_then(|value| self.first_value(value, &ty));
            if enter(&mut typed.types, &variable.name.text, ty) {
                typed
                    .lowering
                    .declare(Slot { initial, ..Slot::new(&variable.name.text, sort.unwrap_or(Sort::Real)) });
            }
        }
        typed.lowering.survey(&[], &[]);
        typed
    }

    fn first_value(&mut self, value: &Expr, ty: &Type) -> Option<BigRational> {
        let none = Table::new();
        self.expect_type(value, ty, &none, &[])?;
        match self.lowered(value, &none, &[]) {
            Expression::Number(number) => Some(number),
            Expression::Boolean(truth) => Some(whole(truth.into())),
            Expression::Text(text) => Some(code(&text)),
            _ => {
                self.fail(value.span, "a variable's first value must be a literal", "write the value itself")
            }
        }
    }

    /// A guard, precondition or postcondition. A variable among `written` means its new value there, unless it has `@pre`.
    pub(super) fn workflow_condition(
        &mut self,
        condition: &Expr,
        typed: &mut Typed,
        written: &[Name],
    ) -> Option<(Expression, Test)> {
        self.expect_type(condition, &Type::Boolean, &typed.types, written)?;
        let expression = self.lowered(condition, &typed.types, written);
        let test = typed.lowering.condition((&expression, Nulls::WhereTested));
        match typed.lowering.evaluation() {
            Some(_) => {
                self.fail(condition.span, "this condition is not linear, or has too many cases", SUPPORTED)
            }
            None => Some((expression, test)),
        }
    }

    /// The value of an enum that this names, if it names just one.
    fn named_literal(&self, expr: &Expr) -> Option<&Literal> {
        let (holder, name) = match &expr.kind {
            ExprKind::Path(holder, name) => (Some(self.names.types.get(&holder.text)?), name),
            ExprKind::Feature(feature) => (None, &feature.name),
            _ => return None,
        };
        let is_meant = |literal: &&Literal| matches!(literal, Literal::Enum(id, _) if holder.is_none_or(|ty| *ty == Type::Enum(*id)));
        let mut meant = self.names.bare_literals.get(&name.text)?.iter().filter(is_meant);
        meant.next().filter(|_| meant.next().is_none())
    }

    /// The expression must have been checked.
    fn lowered(&self, expr: &Expr, types: &Table<Type>, written: &[Name]) -> Expression {
        Expression::from_ocl(expr, &mut |part| match (&part.kind, self.named_literal(part)) {
            (ExprKind::Feature(feature), _) if types.contains_key(&feature.name.text) => {
                let is_new = !feature.at_pre && written.iter().any(|name| name.text == feature.name.text);
                (if is_new { Expression::Written } else { Expression::Variable })(feature.name.text.clone())
            }
            (_, Some(Literal::Enum(_, position))) => Expression::Number(whole(*position)),
            _ => Expression::Opaque(String::new()),
        })
    }

    fn expect_type(
        &mut self,
        expr: &Expr,
        wanted: &Type,
        types: &Table<Type>,
        written: &[Name],
    ) -> Option<Type> {
        let ty = self.type_in_workflow(expr, types, written)?;
        if *wanted == Type::Any || self.conforms(&ty, wanted) {
            return Some(ty);
        }
        let (found, wanted) =
            (self.show(&ty), if *wanted == Type::Real { "a number".to_owned() } else { self.show(wanted) });
        self.fail(expr.span, format!("this is {found}, where {wanted} is needed"), "")
    }

    /// The type of an operation on numbers.
    fn numeric_type<'e>(
        &mut self,
        operands: impl Iterator<Item = &'e Expr>,
        types: &Table<Type>,
        written: &[Name],
    ) -> Option<Type> {
        let each: Vec<_> = operands
            .map(|operand| self.expect_type(operand, &Type::Real, types, written))
            .collect::<Option<_>>()?;
        Some(if each.contains(&Type::Real) { Type::Real } else { Type::Integer })
    }

    fn common_type(
        &mut self,
        [one, other]: [&Expr; 2],
        types: &Table<Type>,
        written: &[Name],
    ) -> Option<Type> {
        match self.type_in_workflow(one, types, written)? {
            Type::Integer => self.numeric_type(std::iter::once(other), types, written),
            ty => self.expect_type(other, &ty, types, written).map(|_| ty),
        }
    }

    /// `None` after an error.
    fn type_in_workflow(&mut self, expr: &Expr, types: &Table<Type>, written: &[Name]) -> Option<Type> {
        match &expr.kind {
            ExprKind::Literal(Literal::Boolean(_)) => return Some(Type::Boolean),
            ExprKind::Literal(Literal::Integer(_)) => return Some(Type::Integer),
            ExprKind::Literal(Literal::Real(_)) => return Some(Type::Real),
            ExprKind::Literal(Literal::String(_)) => return Some(Type::String),
            ExprKind::If(parts) => {
                self.expect_type(&parts[0], &Type::Boolean, types, written)?;
                return self.common_type([&parts[1], &parts[2]], types, written);
            }
            ExprKind::Operation(op, operands) => match (op, &operands[..]) {
                (Op::Not | Op::And | Op::Or | Op::Xor | Op::Implies, _) => {
                    return operands.iter().try_fold(Type::Boolean, |ty, operand| {
                        self.expect_type(operand, &ty, types, written)
                    });
                }
                (Op::Equal | Op::NotEqual, [one, other]) => {
                    return self.common_type([one, other], types, written).map(|_| Type::Boolean);
                }
                (Op::Less | Op::LessOrEqual | Op::Greater | Op::GreaterOrEqual, _) => {
                    return self.numeric_type(operands.iter(), types, written).map(|_| Type::Boolean);
                }
                (Op::Negate | Op::Add | Op::Subtract | Op::Multiply, _) => {
                    return self.numeric_type(operands.iter(), types, written);
                }
                (Op::Divide, _) => {
                    return self.numeric_type(operands.iter(), types, written).map(|_| Type::Real);
                }
                _ => {}
            },
            ExprKind::Feature(call) => match (&call.source, &call.name.text[..], &call.arguments) {
                (Some(source), name @ ("abs" | "min" | "max"), Arguments::Values(others))
                    if !call.arrow && others.len() == usize::from(name != "abs") =>
                {
                    return self.numeric_type(std::iter::once(source).chain(others), types, written);
                }
                (None, name, Arguments::Absent) if let Some(ty) = types.get(name) => {
                    if call.at_pre && !written.iter().any(|other| other.text == name) {
                        let help =
                            format!("`@pre` is for the postcondition of an action that writes `{name}`");
                        return self.fail(expr.span, format!("`{name}` has no earlier value here"), help);
                    }
                    return Some(ty.clone()).filter(|ty| *ty != Type::Any);
                }
                (None, name, Arguments::Absent) if self.named_literal(expr).is_none() => {
                    let help = match self.names.bare_literals.contains_key(name) {
                        true => format!("several enums have it, so write `Enum::{name}`"),
                        false => self.suggest(
                            name,
                            keys(types),
                            &format!("declare it in the workflow: `var {name} : Integer`"),
                        ),
                    };
                    return self.unknown(
                        &call.name,
                        format!("`{name}` is no typed variable of this workflow"),
                        help,
                    );
                }
                (None, _, Arguments::Absent)
                    if let Some(&Literal::Enum(id, _)) = self.named_literal(expr) =>
                {
                    self.refer(&call.name, Kind::Literal, self.model[id].span);
                    return Some(Type::Enum(id));
                }
                _ => {}
            },
            ExprKind::Path(holder, name) => {
                return match self.named_literal(expr) {
                    Some(&Literal::Enum(id, _)) => {
                        self.refer_to_type(holder, &Type::Enum(id));
                        self.refer(name, Kind::Literal, self.model[id].span);
                        Some(Type::Enum(id))
                    }
                    _ => self.fail(
                        expr.span,
                        format!("there is no enum `{}` with a literal `{}`", holder.text, name.text),
                        "",
                    ),
                };
            }
            _ => {}
        }
        self.fail(expr.span, "a workflow's condition cannot have this", SUPPORTED)
    }
}
