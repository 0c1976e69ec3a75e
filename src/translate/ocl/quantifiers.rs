//! What is asked of a collection: membership, equality, quantifiers, counts, sums and extremes.

use bauml_lang::model::{CollectionKind, Expr, ExprKind, Literal, Loop, Op, Type, VariableId};

use super::collections::{Member, element_type};
use super::values::{Env, Value};
use crate::solver::datalog::{Comparison, Operator};
use crate::translate::Translation;
use crate::translate::logic::{Case, Prop, Term, Var, terms};
use crate::translate::state::Scalar;

impl<'m> Translation<'m> {
    /// The condition that the body has the `wanted` truth for some values of the variables. Null counts as
    /// false.
    pub(crate) fn some<'e>(
        &mut self,
        source: &'e Expr,
        variables: &[VariableId],
        body: &'e Expr,
        wanted: bool,
        outer: &Env<'e>,
        env: &Env<'e>,
    ) -> Prop
    where
        'm: 'e,
    {
        let Some((&first, rest)) = variables.split_first() else {
            return self.truth(body, env).yes.when(wanted);
        };
        let members = self.members(source, outer, false);
        Prop::any(members.iter().map(|member| {
            let inside = env.with(first, member.value.clone(), &member.variables);
            member.has(self.some(source, rest, body, wanted, outer, &inside))
        }))
    }

    pub(crate) fn iteration<'e>(
        &mut self,
        expr: &'e Expr,
        iterator: Loop,
        source: &'e Expr,
        variables: &[VariableId],
        body: &'e Expr,
        env: &Env<'e>,
    ) -> Option<Value<'e>>
    where
        'm: 'e,
    {
        let variable = *variables.first()?;
        let inside = |member: &Member<'e>| env.with(variable, member.value.clone(), &member.variables);
        let selected = |this: &mut Self| {
            let members = this.members(source, env, true).into_iter();
            members
                .map(|member| {
                    let holds = this.truth(body, &inside(&member)).yes;
                    member.given(holds)
                })
                .collect::<Vec<_>>()
        };
        let holds = match iterator {
            Loop::Exists => self.some(source, variables, body, true, env, env),
            Loop::One => {
                let [first, second] = self.twice(selected);
                not_empty(&first) & !several(&first, &second, |_, _| true.into())
            }
            Loop::IsUnique => {
                let [first, second] = self.twice(|this| {
                    let members = this.members(source, env, true).into_iter();
                    members
                        .map(|member| Member { value: this.value(body, &inside(&member)), ..member })
                        .collect::<Vec<_>>()
                });
                !several(&first, &second, |a, b| {
                    self.same(&a.value, &b.value, expr, &env.under(&a.variables).under(&b.variables))
                })
            }
            // `any` may take any element that qualifies. If there are several, the choice is uninterpreted.
            Loop::Any => {
                let ([members, others], chosen) =
                    (self.twice(selected), self.unknown_term(expr, env, &expr.ty));
                let mut cases = Vec::new();
                for member in &members {
                    let value = Some(self.as_scalar(&member.value)?.term);
                    cases.push(Case {
                        variables: member.variables.clone(),
                        guard: member.guard.clone(),
                        value,
                    });
                }
                let ambiguous = several(&members, &others, |_, _| true.into());
                let is_valid = self.includes(&members, &chosen.clone().into(), expr, env);
                return Some((ambiguous & is_valid).pick(chosen, Term::choice(cases, false)).into());
            }
            _ => return None,
        };
        Some(Value::Truth(holds.into()))
    }

    pub(crate) fn on_collection<'e>(
        &mut self,
        expr: &'e Expr,
        op: Op,
        operands: &'e [Expr],
        env: &Env<'e>,
    ) -> Option<Value<'e>>
    where
        'm: 'e,
    {
        let (source, argument) = (operands.first()?, operands.last()?);
        let holds = match op {
            Op::IsEmpty | Op::NotEmpty => {
                not_empty(&self.members(source, env, false)).when(op == Op::NotEmpty)
            }
            Op::Includes | Op::Excludes => {
                let (members, value) = (self.members(source, env, false), self.value(argument, env));
                self.includes(&members, &value, expr, env).when(op == Op::Includes)
            }
            Op::IncludesAll | Op::ExcludesAll => {
                !not_empty(&self.filtered(argument, source, op == Op::ExcludesAll, expr, env, false))
            }
            Op::Size => {
                let members = self.members(source, env, true);
                if let ExprKind::Navigate { navigation, moment, .. } = source.kind
                    && self.is_single(env.state(moment), navigation)
                {
                    return Some(not_empty(&members).pick(1.into(), 0.into()).into());
                }
                return Some(self.count(&members).into());
            }
            Op::Count => {
                let value = self.value(argument, env);
                return Some(self.occurrences(source, env, &value, expr, env).into());
            }
            Op::Sum | Op::Least | Op::Greatest => return self.reduce(op, source, env).map(Value::from),
            _ => return None,
        };
        Some(Value::Truth(holds.into()))
    }

    /// A comparison of a size with 0, 1 or 2, which needs no counting.
    pub(crate) fn small_size<'e>(&mut self, op: Op, operands: &'e [Expr], env: &Env<'e>) -> Option<Prop>
    where
        'm: 'e,
    {
        let [size, Expr { kind: ExprKind::Literal(Literal::Integer(bound)), .. }] = operands else {
            return None;
        };
        let (source, bound) = (size.operands_of(Op::Size)?.first()?, usize::from(u8::try_from(bound).ok()?));
        let (least, beyond, holds) = match op {
            Op::Equal | Op::NotEqual => (bound, Some(bound + 1), op == Op::Equal),
            Op::GreaterOrEqual | Op::Less => (bound, None, op == Op::GreaterOrEqual),
            Op::Greater | Op::LessOrEqual => (bound + 1, None, op == Op::Greater),
            _ => return None,
        };
        let mut at_least = |count: usize| match count {
            0 => Some(true.into()),
            1 => Some(not_empty(&self.members(source, env, false))),
            2 => {
                let [first, second] = self.twice(|this| this.members(source, env, true));
                Some(several(&first, &second, |_, _| true.into()))
            }
            _ => None,
        };
        let more = beyond.map_or(Some(false.into()), &mut at_least)?;
        Some((at_least(least)? & !more).when(holds))
    }

    pub(crate) fn count(&mut self, members: &[Member]) -> Term {
        let counts = members.iter().map(|member| self.total(member, None));
        counts.reduce(|sum, count| sum.apply(Operator::Add, &count)).unwrap_or_else(|| 0.into())
    }

    /// The sum of `weight` over the member's elements, skipping nulls. With no weight, the number of
    /// elements.
    fn total(&mut self, member: &Member, weight: Option<Term>) -> Term {
        if member.variables.is_empty() {
            let weight = weight.unwrap_or_else(|| 1.into());
            let counts = member.guard.clone() & weight.defined();
            return counts.pick(weight, 0.into());
        }
        let (sort, name) = (weight.as_ref().map(Term::sort), format!("member_{}", self.rules.topic));
        let case = Case { variables: Vec::new(), guard: member.guard.clone(), value: weight };
        let members = self.rules.define(&name, &member.variables, sort, vec![case]);
        Term::total(members, member.variables.iter().map(|variable| variable.0.sort).collect())
    }

    pub(crate) fn occurrences<'e>(
        &mut self,
        source: &'e Expr,
        within: &Env<'e>,
        value: &Value<'e>,
        site: &Expr,
        env: &Env<'e>,
    ) -> Term
    where
        'm: 'e,
    {
        let mut members = self.members(source, within, true);
        for member in &mut members {
            let same = self.same(&member.value, value, site, &env.under(&member.variables));
            *member = member.clone().given(same);
        }
        self.count(&members)
    }

    /// The members of a collection that is summed. A sum of sums, or of sizes, is one sum over all the inner members,
    /// since the solver can compare two such sums member by member. A sum over a whole class is left as it is, since
    /// it is compared with others over that class.
    fn summands<'e>(&mut self, source: &'e Expr, env: &Env<'e>) -> Vec<Member<'e>>
    where
        'm: 'e,
    {
        let ExprKind::Loop { iterator: Loop::Collect, source: outer, variables, body } = &source.kind else {
            return self.members(source, env, true);
        };
        let (&[variable], ExprKind::Operation { op: op @ (Op::Sum | Op::Size), operands }) =
            (&variables[..], &body.kind)
        else {
            return self.members(source, env, true);
        };
        let ([inner], false) = (&operands[..], matches!(outer.kind, ExprKind::AllInstances { .. })) else {
            return self.members(source, env, true);
        };
        let mut all = Vec::new();
        for member in self.members(outer, env, true) {
            let inside = env.with(variable, member.value.clone(), &member.variables);
            let members = match op {
                Op::Sum => self.summands(inner, &inside),
                _ => Vec::from_iter(
                    self.members(inner, &inside, true)
                        .into_iter()
                        .map(|it| Member { value: Term::from(1).into(), ..it }),
                ),
            };
            all.extend(members.into_iter().map(|part| part.inside(&member)));
        }
        all
    }

    /// A sum or an extreme, which is null if an element is.
    fn reduce<'e>(&mut self, op: Op, source: &'e Expr, env: &Env<'e>) -> Option<Term>
    where
        'm: 'e,
    {
        if !matches!(element_type(&source.ty), Type::Integer | Type::Real | Type::Date | Type::Void) {
            return None;
        }
        let mut numbers = || {
            let members =
                if op == Op::Sum { self.summands(source, env) } else { self.members(source, env, false) };
            let members = members.into_iter();
            members
                .map(|member| Some((self.as_scalar(&member.value)?.term, member)))
                .collect::<Option<Vec<_>>>()
        };
        let (elements, others) = (numbers()?, if op == Op::Sum { Vec::new() } else { numbers()? });
        let has_null = Prop::any(elements.iter().map(|(number, member)| member.has(!number.defined())));
        let result = if op == Op::Sum {
            let sums = elements.iter().map(|(number, member)| self.total(member, Some(number.clone())));
            sums.reduce(|sum, part| sum.apply(Operator::Add, &part)).unwrap_or_else(|| 0.into())
        } else {
            let beats = |a: &Term, b: &Term| {
                if op == Op::Least { a.compare(Comparison::Less, b) } else { b.compare(Comparison::Less, a) }
            };
            let best = |(number, member): &(Term, Member)| {
                let beaten = Prop::any(others.iter().map(|(other, rival)| rival.has(beats(other, number))));
                Case {
                    variables: member.variables.clone(),
                    guard: member.guard.clone() & !beaten,
                    value: Some(number.clone()),
                }
            };
            Term::choice(elements.iter().map(best).collect(), false)
        };
        Some(result.given(!has_null))
    }

    pub(crate) fn includes<'e>(
        &mut self,
        members: &[Member<'e>],
        value: &Value<'e>,
        site: &Expr,
        env: &Env<'e>,
    ) -> Prop
    where
        'm: 'e,
    {
        Prop::any(
            members.iter().map(|member| {
                member.has(self.same(&member.value, value, site, &env.under(&member.variables)))
            }),
        )
    }

    /// OCL's `=`.
    pub(crate) fn same<'e>(&mut self, left: &Value<'e>, right: &Value<'e>, site: &Expr, env: &Env<'e>) -> Prop
    where
        'm: 'e,
    {
        let is_null = |value: &Value| matches!(value, Value::Scalar(Scalar { term, .. }) if term.is_null());
        match (left, right) {
            (Value::Truth(a), Value::Truth(b)) => {
                let both_null = self.is_null(left, site, env) & self.is_null(right, site, env);
                (a.yes.clone() & b.yes.clone()) | (a.no.clone() & b.no.clone()) | both_null
            }
            _ if is_null(left) => self.is_null(right, site, env),
            _ if is_null(right) => self.is_null(left, site, env),
            (Value::Lazy(a, in_a), Value::Lazy(b, in_b)) => {
                let (Type::Collection(kind, _), Type::Collection(other, _)) = (&a.ty, &b.ty) else {
                    return self.unknown_prop(site, env);
                };
                let mut differences = Vec::new();
                for ((near, in_near), (far, in_far)) in [((a, in_a), (b, in_b)), ((b, in_b), (a, in_a))] {
                    for member in self.members(near, in_near, false) {
                        let inside = env.under(&member.variables);
                        let agrees = if matches!(kind, CollectionKind::Set | CollectionKind::OrderedSet) {
                            let others = self.members(far, in_far, false);
                            self.includes(&others, &member.value, site, &inside)
                        } else {
                            let here = self.occurrences(near, in_near, &member.value, site, &inside);
                            here.equals(&self.occurrences(far, in_far, &member.value, site, &inside))
                        };
                        differences.push(member.has(!agrees));
                    }
                }
                let in_order = match kind {
                    _ if kind != other => false.into(),
                    CollectionKind::Set | CollectionKind::Bag => true.into(),
                    CollectionKind::Sequence | CollectionKind::OrderedSet => self.unknown_prop(site, env),
                };
                let (a, b) = (self.is_null(left, site, env), self.is_null(right, site, env));
                (a.clone() & b.clone()) | (!a & !b & in_order & !Prop::any(differences))
            }
            _ => match self.as_scalar(left).zip(self.as_scalar(right)) {
                Some((left, right)) => left.term.matches(&right.term),
                None => self.unknown_prop(site, env),
            },
        }
    }

    pub(crate) fn is_null<'e>(&mut self, value: &Value<'e>, site: &Expr, env: &Env<'e>) -> Prop
    where
        'm: 'e,
    {
        let (expr, within) = match value {
            Value::Scalar(scalar) => return !scalar.term.defined(),
            Value::Truth(truth) => return truth.is_null(),
            Value::Unknown => return self.unknown_prop(site, env),
            Value::Lazy(expr, within) => (*expr, &**within),
        };
        let of = |this: &mut Self, expr: &'e Expr, within: &Env<'e>| {
            let value = this.value(expr, within);
            if this.is_overworked() { this.unknown_prop(site, env) } else { this.is_null(&value, site, env) }
        };
        match &expr.kind {
            ExprKind::Literal(_) => true.into(),
            ExprKind::If { condition, then, otherwise } => {
                let condition = self.truth(condition, within);
                condition.is_null()
                    | (condition.yes & of(self, then, within))
                    | (condition.no & of(self, otherwise, within))
            }
            ExprKind::Let { variable, value, body } => {
                let inside = within.with(*variable, self.value(value, within), &[]);
                of(self, body, &inside)
            }
            ExprKind::Call { object, def, arguments, moment } => {
                let this = self.scalar(object, within);
                match self.call(this, *def, arguments, *moment, within) {
                    Some((member, inside)) => !member | of(self, &self.model[*def].body, &inside),
                    None => self.unknown_prop(site, env),
                }
            }
            ExprKind::Operation { op: Op::Library(_) | Op::Least | Op::Greatest, .. }
            | ExprKind::Loop { iterator: Loop::Any, .. }
            | ExprKind::Attribute { .. }
            | ExprKind::Iterate { .. }
            | ExprKind::Field { .. } => self.unknown_prop(site, env),
            _ => false.into(),
        }
    }
}

pub fn not_empty(members: &[Member]) -> Prop {
    Prop::any(members.iter().map(|member| member.has(true.into())))
}

/// The condition that two different elements of a collection are `related`. `first` and `second` are two
/// translations of that collection, from [`Translation::twice`].
pub fn several<'e>(
    first: &[Member<'e>],
    second: &[Member<'e>],
    mut related: impl FnMut(&Member<'e>, &Member<'e>) -> Prop,
) -> Prop {
    let mut pairs = Vec::new();
    for (at, a) in first.iter().enumerate() {
        for (offset, b) in second.iter().skip(at).enumerate() {
            let apart = if offset == 0 { differ(&a.variables, &b.variables) } else { true.into() };
            pairs.push(a.has(b.has(apart & related(a, b))));
        }
    }
    Prop::any(pairs)
}

pub fn differ(left: &[Var], right: &[Var]) -> Prop {
    Prop::any(terms(left).iter().zip(terms(right)).map(|(a, b)| a.compare(Comparison::NotEqual, &b)))
}
