//! A cube as the OCL of its lemma: "for all these objects, these conditions imply that one".
//!
//! This text is what gets proved, so what the user reads is exactly what holds, nulls included.

use bauml_lang::model::{ClassId, Expr, ExprKind, Literal as Constant, Loop, Op, Type, VariableId};
use bauml_lang::print;
use bauml_lang::source::Span;

use super::cube::{Cube, Literal, Operand, Relation, Test, WORLD};
use crate::solver::datalog::Number;
use crate::verify::induction::build;
use crate::verify::induction::vocabulary::{Vocabulary, may_be_null};

struct Writer<'a> {
    vocabulary: &'a Vocabulary,
    /// By variable, the narrowest class that the cube puts it in.
    classes: Vec<ClassId>,
    /// The premises that make sure of a value, and the text of each such value.
    guards: Vec<(Expr, String)>,
}

/// The cube must be canonical. `may_lack` says whether a variable of the scope can be without a value or an object.
pub fn clause(vocabulary: &Vocabulary, cube: &Cube, may_lack: impl Fn(VariableId) -> bool) -> Expr {
    let classes = cube.variables.iter().map(|variable| variable.1).collect();
    let mut writer = Writer { vocabulary, classes, guards: Vec::new() };
    let mut literals: Vec<&Literal> =
        cube.literals.iter().filter(|literal| !writer.narrow(literal)).collect();
    literals
        .iter()
        .flat_map(|literal| &literal.operands)
        .for_each(|&operand| writer.guard(operand, &may_lack));
    // The conclusion is the negation of the last literal, which reads best if it is a sum or has a `not`.
    literals.sort_by_key(|literal| {
        (matches!(literal.test, Test::Linear { .. }) && !literal.holds, !literal.holds)
    });
    let conclusion = literals.pop().map(|literal| writer.condition(literal, !literal.holds));
    let mut premises: Vec<Expr> = writer.guards.iter().map(|guard| guard.0.clone()).collect();
    premises.extend(literals.iter().map(|literal| writer.condition(literal, literal.holds)));
    let mut classes = writer.classes;
    let mut body = match conclusion {
        Some(conclusion) if premises.is_empty() => conclusion,
        Some(conclusion) => Expr::test(Op::Implies, vec![Expr::balanced(Op::And, premises), conclusion]),
        None => classes.pop().map_or_else(
            || Expr::boolean(false, Span::default()),
            |class| Expr::test(Op::IsEmpty, vec![build::instances(class)]),
        ),
    };
    let numbered: Vec<_> = classes.into_iter().enumerate().collect();
    for group in numbered.chunk_by(|a, b| a.1 == b.1).rev() {
        let variables = group.iter().map(|&(at, class)| vocabulary.variables[at][class.0]).collect();
        body = Expr::looping(Loop::ForAll, build::instances(group[0].1), variables, body, Type::Boolean);
    }
    body
}

impl Writer<'_> {
    /// If the literal puts a variable in a narrower class, takes that as its type, and says so.
    fn narrow(&mut self, literal: &Literal) -> bool {
        let Vocabulary { model, terms, predicates, .. } = self.vocabulary;
        if let (Test::Holds(predicate), [operand], true) =
            (&literal.test, &literal.operands[..], literal.holds)
            && let Some(class) = predicates[*predicate].class
            && terms[operand.term].is_variable()
            && model.inherits(class, self.classes[operand.variable - 1])
        {
            self.classes[operand.variable - 1] = class;
            return true;
        }
        false
    }

    fn value(&self, Operand { variable, term }: Operand) -> Expr {
        match variable {
            WORLD => self.vocabulary.terms[term].expr.clone(),
            _ => self
                .vocabulary
                .about(term, &self.vocabulary.variable(variable - 1, self.classes[variable - 1])),
        }
    }

    fn may_be_null(&self, expr: &Expr) -> bool {
        let model = &self.vocabulary.model;
        let is_guarded = |part: &Expr| {
            !self.guards.is_empty() && {
                let text = print::expression(model, part);
                self.guards.iter().any(|guard| guard.1 == text)
            }
        };
        may_be_null(model, expr, &is_guarded)
    }

    /// Adds the premises that give the operand a value.
    fn guard(&mut self, operand: Operand, may_lack: impl Fn(VariableId) -> bool) {
        let (model, value) = (&self.vocabulary.model, self.value(operand));
        let is_there =
            |value: &Expr| build::compare(value, Op::NotEqual, &Expr::literal(Constant::Null, value.span));
        let scope =
            value.free_variables().into_iter().filter(|&it| operand.variable == WORLD && may_lack(it));
        for variable in scope.map(|variable| model.variable(variable, Span::default())) {
            let guard = match variable.ty.class().map(|class| self.vocabulary.root(class)) {
                Some(root) => Expr::test(Op::Includes, vec![build::instances(root), variable.clone()]),
                None => is_there(&variable),
            };
            let text = print::expression(model, &variable);
            if self.guards.iter().all(|guard| guard.1 != text) {
                self.guards.push((guard, text));
            }
        }
        if self.may_be_null(&value) {
            self.guards.push((is_there(&value), print::expression(model, &value)));
        }
    }

    /// A condition that is never null, and says that the literal's test has this outcome.
    fn condition(&self, literal: &Literal, outcome: bool) -> Expr {
        let values: Vec<Expr> = literal.operands.iter().map(|&operand| self.value(operand)).collect();
        let test = match &literal.test {
            Test::Holds(predicate) => self.vocabulary.applied(*predicate, values),
            Test::Same => Expr::test(Op::Equal, values),
            Test::Linear { factors, constant, is } => {
                linear(values.into_iter().zip(factors).collect(), constant, is)
            }
        };
        match outcome {
            _ if matches!(literal.test, Test::Holds(_)) && self.may_be_null(&test) => {
                let op = if outcome { Op::Equal } else { Op::NotEqual };
                build::compare(&test, op, &Expr::boolean(true, test.span))
            }
            true => test,
            false => negation(test),
        }
    }
}

/// For a condition that is never null.
fn negation(test: Expr) -> Expr {
    use Op::*;
    let pairs = [
        (Less, GreaterOrEqual),
        (Greater, LessOrEqual),
        (Equal, NotEqual),
        (IsEmpty, NotEmpty),
        (Includes, Excludes),
    ];
    let opposite = |op| pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).find(|pair| pair.0 == op);
    match &test.kind {
        ExprKind::Operation { op: Not, operands } if let [operand] = &operands[..] => operand.clone(),
        ExprKind::Operation { op, operands } if let Some((_, op)) = opposite(*op) => {
            Expr::test(op, operands.clone())
        }
        _ => build::not(test),
    }
}

/// The test as a comparison of two sums, each with positive factors.
fn linear(mut terms: Vec<(Expr, &Number)>, constant: &Number, is: &Relation) -> Expr {
    // A date must come first in a sum, and the plainest term reads best there.
    terms.sort_by_key(|(value, _)| {
        (value.ty != Type::Date, !matches!(value.kind, ExprKind::Attribute { .. }))
    });
    let flips = terms.first().is_some_and(|term| term.1.is_negative());
    let side = |is_left: bool| {
        let is_here = |factor: &Number| (factor.is_positive() != flips) == is_left;
        let multiple = |(value, factor): &(Expr, &Number)| match factor.abs() {
            factor if factor == Number::ONE => value.clone(),
            factor => build::arithmetic(Op::Multiply, &build::number(&factor.to_rational()), value),
        };
        let parts = terms.iter().filter(|term| is_here(term.1)).map(multiple);
        parts.reduce(|sum, part| build::arithmetic(Op::Add, &sum, &part))
    };
    let offset = if flips { constant.clone() } else { -constant };
    let right = match side(false) {
        None => build::number(&offset.to_rational()),
        Some(sum) if offset.is_zero() => sum,
        Some(sum) => {
            let op = if offset.is_negative() { Op::Subtract } else { Op::Add };
            build::arithmetic(op, &sum, &build::number(&offset.abs().to_rational()))
        }
    };
    let left = side(true).unwrap_or_else(|| build::integer(0));
    match is {
        Relation::Negative => build::compare(&left, if flips { Op::Greater } else { Op::Less }, &right),
        Relation::Zero => build::compare(&left, Op::Equal, &right),
        Relation::MultipleOf(step) => {
            let is_plain = offset.is_zero() && terms.len() == 1;
            let gap = if is_plain { left } else { build::arithmetic(Op::Subtract, &left, &right) };
            let rest = build::arithmetic(Op::Mod, &gap, &build::number(&step.to_rational()));
            build::compare(&rest, Op::Equal, &build::integer(0))
        }
    }
}
