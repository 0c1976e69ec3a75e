//! Over-approximation by uninterpreted functions: what has no exact translation becomes a base predicate,
//! which is free to take any value.
//!
//! So the schema allows all that the model does, and more. A proof still holds, and replay rejects a witness
//! that rests on a wrong value.

use bauml_lang::model::{ClassId, Expr, ExprKind, LibraryOp, Literal, Op, Type};
use bauml_lang::source::Span;

use super::collections::{Member, element_type, ranging};
use super::values::{Env, Value};
use crate::solver::datalog::{Comparison, Sort};
use crate::translate::Translation;
use crate::translate::logic::{Definition, Prop, Term, Var, terms};

/// An expression that the schema only approximates.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Approximation {
    pub what: String,
    pub span: Span,
}

/// An uninterpreted function that depends on its arguments alone, so that all its uses can share it.
#[derive(Clone, PartialEq)]
pub enum Shared {
    Library(LibraryOp, Vec<Type>),
    /// Maps each string to a number, by which `<` compares strings.
    TextRank,
    /// The one instance of a singleton class.
    Instance(ClassId),
}

impl<'m> Translation<'m> {
    fn note(&mut self, site: &Expr) {
        let what = match &site.kind {
            ExprKind::Operation { op: Op::Library(op), .. } => {
                format!("`{}`", Op::Library(*op).spelling().word())
            }
            ExprKind::Iterate { .. } => "`iterate`".into(),
            ExprKind::Loop { iterator, .. } => format!("`{}`", iterator.name()),
            ExprKind::Call { def, .. } => format!("the call of `{}`", self.model[*def].name),
            _ => "an expression".into(),
        };
        if !self.approximations.iter().any(|known| known.span == site.span) {
            self.approximations.push(Approximation { what, span: site.span });
        }
    }

    /// A new uninterpreted predicate or function, of these keys and of the variables in scope.
    fn unknown(&mut self, site: &Expr, env: &Env, keys: &[Sort], sort: Option<Sort>) -> Definition {
        self.note(site);
        let unknown = self.rules.base("approximation", keys, &env.scope, sort);
        self.rules.comment(
            &unknown,
            format!("any value, for a part of {} that is not translated", self.rules.topic),
        );
        unknown
    }

    pub(crate) fn unknown_prop(&mut self, site: &Expr, env: &Env) -> Prop {
        self.unknown(site, env, &[], None).holds(&[])
    }

    pub(crate) fn unknown_term(&mut self, site: &Expr, env: &Env, ty: &Type) -> Term {
        let sort = self.words.sort(ty).unwrap_or(Sort::Integer);
        self.unknown(site, env, &[], Some(sort)).value(&[])
    }

    pub(crate) fn approximate<'e>(&mut self, expr: &Expr, env: &Env) -> Value<'e> {
        self.unknown_term(expr, env, &expr.ty).into()
    }

    /// An arbitrary collection. Its elements are indexed by an arbitrary set of integers, so a value can
    /// repeat.
    pub(crate) fn unknown_members<'e>(&mut self, expr: &Expr, env: &Env) -> Vec<Member<'e>> {
        let positions = self.unknown(expr, env, &[Sort::Integer], None);
        let member = ranging(&positions, Sort::Integer);
        let value = self.words.sort(element_type(&expr.ty)).map_or(Value::Unknown, |sort| {
            self.unknown(expr, env, &[Sort::Integer], Some(sort)).value(&terms(&member.variables)).into()
        });
        vec![Member { value, ..member }]
    }

    pub(crate) fn shared(&self, key: &Shared) -> Option<&Definition> {
        self.shared.iter().find(|(known, _)| known == key).map(|(_, function)| function)
    }

    pub(crate) fn text_length(&self) -> Option<&Definition> {
        self.shared(&Shared::Library(LibraryOp::Length, vec![Type::String]))
    }

    pub(crate) fn text_rank(&mut self, site: &Expr) -> Definition {
        self.note(site);
        if let Some(known) = self.shared(&Shared::TextRank) {
            return known.clone();
        }
        let rank = self.rules.total_base("text_rank", &[Sort::Symbolic(self.words.string)], &[], Sort::Real);
        self.shared.push((Shared::TextRank, rank.clone()));
        self.words.texts.values().cloned().collect::<Vec<_>>().iter().for_each(|text| self.state_rank(text));
        rank
    }

    pub(crate) fn constant(&mut self, literal: &Literal) -> Term {
        let known = self.words.texts.len();
        let term = self.words.literal(literal);
        if let (Literal::String(text), true) = (literal, self.words.texts.len() > known) {
            self.state_length(text);
            self.state_rank(text);
        }
        term
    }

    /// Puts a literal between its neighbours among the others, if the model compares texts at all.
    fn state_rank(&mut self, text: &str) {
        let Some(rank) = self.shared(&Shared::TextRank).cloned() else { return };
        let below =
            self.ranked.range(..text.to_string()).next_back().map(|below| [below.clone(), text.into()]);
        let above = self.ranked.range(text.to_string()..).next().map(|above| [text.into(), above.clone()]);
        for pair in below.into_iter().chain(above).filter(|[low, high]| low != high) {
            let [low, high] = pair.map(|text| rank.value(&[self.words.literal(&Literal::String(text))]));
            self.rules.deny(None, high.compare(Comparison::LessOrEqual, &low));
        }
        self.ranked.insert(text.into());
    }

    fn state_length(&mut self, text: &str) {
        if let Some(length) = self.text_length().cloned() {
            let count = Term::from(i64::try_from(text.chars().count()).unwrap_or(i64::MAX));
            let length = length.value(&[self.words.literal(&Literal::String(text.into()))]);
            self.rules.deny(None, length.compare(Comparison::NotEqual, &count));
        }
    }

    /// A library operation on strings or numbers, as an uninterpreted function that is null on null. `None`
    /// for the operations on collections.
    pub(crate) fn library<'e>(
        &mut self,
        expr: &'e Expr,
        op: LibraryOp,
        operands: &'e [Expr],
        env: &Env<'e>,
    ) -> Option<Term>
    where
        'm: 'e,
    {
        use LibraryOp::*;
        if let (TypeName, [operand]) = (op, operands)
            && let Value::Scalar(object) = self.value(operand, env)
            && self.roots.contains_key(&object.term.sort())
        {
            return Some(self.constant(&Literal::String("OclAny".into())).given(object.term.defined()));
        }
        if !matches!(
            op,
            Length
                | Concat
                | Substring
                | CharacterAt
                | Find
                | ToUpper
                | ToLower
                | EqualsIgnoreCase
                | ToInteger
                | ToReal
                | ToBoolean
                | ToString
                | Power
                | SquareRoot
        ) {
            return None;
        }
        let sorts: Vec<Sort> =
            operands.iter().map(|operand| self.words.sort(&operand.ty)).collect::<Option<_>>()?;
        let (sort, key) = (
            self.words.sort(&expr.ty)?,
            Shared::Library(op, operands.iter().map(|o| o.ty.clone()).collect()),
        );
        let arguments: Vec<Term> = operands.iter().map(|operand| self.scalar(operand, env).term).collect();
        self.note(expr);
        let function = self.shared(&key).cloned().unwrap_or_else(|| {
            let name = format!("library_{op:?}");
            let function = match op {
                Length | Concat | ToUpper | ToLower | ToString
                    if sorts.iter().all(|sort| sort.is_symbolic()) =>
                {
                    self.rules.total_base(&name, &sorts, &[], sort)
                }
                _ => self.rules.base(&name, &sorts, &[], Some(sort)),
            };
            self.shared.push((key, function.clone()));
            if op == Length {
                self.words
                    .texts
                    .values()
                    .cloned()
                    .collect::<Vec<_>>()
                    .iter()
                    .for_each(|text| self.state_length(text));
            }
            function
        });
        let value = function.value(&arguments);
        if op != Length {
            return Some(value);
        }
        // Only the empty string has length 0, and none has less.
        let (empty, string) = (self.constant(&Literal::String(String::new())), Var::new("S", sorts[0]));
        let length = function.value(&[string.term()]);
        let sound = string
            .term()
            .equals(&empty)
            .pick(0.into(), Term::from(0).compare(Comparison::Less, &length).pick(length, 1.into()));
        let sound = self.rules.define(
            "length",
            &[string],
            Some(Sort::Integer),
            vec![crate::translate::logic::Case::giving(true.into(), sound)],
        );
        Some(Definition { total: true, ..sound }.value(&arguments))
    }
}

/// Whether an operation may compare a date with a number. Imported OCL can, and no two such values are
/// equal, but the schema has one sort for both.
pub fn confuses_dates(expr: &Expr) -> bool {
    fn has(ty: &Type, wanted: &[Type]) -> bool {
        match ty {
            Type::Collection(_, element) => has(element, wanted),
            Type::Tuple(fields) => fields.iter().any(|(_, field)| has(field, wanted)),
            _ => wanted.contains(ty),
        }
    }
    let ExprKind::Operation { op, operands } = &expr.kind else { return false };
    let [left, right] = &operands[..] else { return false };
    let meets = |a: &Expr, b: &Expr| has(&a.ty, &[Type::Date]) && has(&b.ty, &[Type::Integer, Type::Real]);
    !matches!(op, Op::Add | Op::Subtract) && left.ty != right.ty && (meets(left, right) || meets(right, left))
}
