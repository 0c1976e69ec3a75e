//! OCL collections, as unions of comprehensions.
//!
//! A collection is a list of *members*. Each is a comprehension `{ value | variables : guard }`, with one
//! element for each binding of the variables that makes the guard true.
//!
//! Order is not represented. A value may occur more often than the collection has it, unless the caller asks
//! for `exact` occurrences, as counting does.

use bauml_lang::model::{CollectionKind, Expr, ExprKind, Item, Loop, Op, Type, VariableId};

use super::opaque::confuses_dates;
use super::values::{Env, Value};
use crate::runtime::stack::deep;
use crate::solver::datalog::{Comparison, Sort};
use crate::translate::Translation;
use crate::translate::logic::{Case, Definition, Prop, Term, Var};
use crate::translate::state::Scalar;

#[derive(Clone)]
pub struct Member<'e> {
    pub variables: Vec<Var>,
    pub guard: Prop,
    pub value: Value<'e>,
}

impl<'e> Member<'e> {
    pub fn only(guard: Prop, value: Value<'e>) -> Member<'e> {
        Member { variables: Vec::new(), guard, value }
    }

    /// The condition that some element of this member satisfies `condition`.
    pub fn has(&self, condition: Prop) -> Prop {
        Prop::exists(&self.variables, self.guard.clone() & condition)
    }

    pub fn given(self, condition: Prop) -> Member<'e> {
        Member { guard: self.guard & condition, ..self }
    }

    pub fn inside(self, outer: &Member) -> Member<'e> {
        Member {
            variables: [&outer.variables[..], &self.variables].concat(),
            guard: outer.guard.clone() & self.guard,
            ..self
        }
    }
}

pub fn is_set(ty: &Type) -> bool {
    matches!(ty, Type::Collection(CollectionKind::Set | CollectionKind::OrderedSet, _))
}

pub fn element_type(ty: &Type) -> &Type {
    if let Type::Collection(_, element) = ty { element } else { ty }
}

fn nesting(ty: &Type) -> usize {
    if let Type::Collection(_, element) = ty { 1 + nesting(element) } else { 0 }
}

/// Whether the members of this set hold no value twice by construction, so that no duplicates need removing.
fn is_distinct(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Collection { items, .. } => items.len() < 2,
        ExprKind::Loop { iterator: Loop::Select | Loop::Reject | Loop::SortedBy, source, .. } => {
            is_set(&source.ty)
        }
        ExprKind::Loop { .. } => false,
        ExprKind::Operation { op, operands } => match (op, operands.first()) {
            (
                Op::OclAsSet | Op::Convert(_) | Op::Intersection | Op::Difference | Op::Excluding,
                Some(source),
            ) => is_set(&source.ty) || nesting(&source.ty) == 0,
            _ => false,
        },
        _ => true,
    }
}

impl<'m> Translation<'m> {
    pub(crate) fn members<'e>(&mut self, expr: &'e Expr, env: &Env<'e>, exact: bool) -> Vec<Member<'e>>
    where
        'm: 'e,
    {
        let members = match &expr.ty {
            Type::Any => None,
            Type::Collection(..) if self.is_overworked() || confuses_dates(expr) => None,
            Type::Collection(..) if exact && is_set(&expr.ty) && !is_distinct(expr) => {
                deep(|| self.listed(expr, env, false))
                    .and_then(|members| self.distinct(members, element_type(&expr.ty)))
            }
            Type::Collection(..) => deep(|| self.listed(expr, env, exact)),
            _ => {
                let value = self.value(expr, env);
                Some(vec![Member::only(!self.is_null(&value, expr, env), value)])
            }
        };
        let mut members = members.unwrap_or_else(|| self.unknown_members(expr, env));
        members.retain(|member| !member.guard.is(false));
        for member in &mut members {
            let value = std::mem::replace(&mut member.value, Value::Unknown);
            member.value = self.conformed(value, expr, element_type(&expr.ty), &env.under(&member.variables));
        }
        members
    }

    /// The members of a collection. A single value counts as a collection of itself, which is empty if it is
    /// null.
    fn members_of<'e>(&mut self, value: &Value<'e>, exact: bool) -> Option<Vec<Member<'e>>>
    where
        'm: 'e,
    {
        match value {
            Value::Lazy(expr, env) => Some(self.members(expr, env, exact)),
            _ => Some(vec![Member::only(self.as_scalar(value)?.term.defined(), value.clone())]),
        }
    }

    fn listed<'e>(&mut self, expr: &'e Expr, env: &Env<'e>, exact: bool) -> Option<Vec<Member<'e>>>
    where
        'm: 'e,
    {
        let guarded = |members: Vec<Member<'e>>, guard: Prop| {
            members.into_iter().map(move |member| member.inside(&Member::only(guard.clone(), Value::Unknown)))
        };
        Some(match &expr.kind {
            ExprKind::Literal(_) => Vec::new(),
            ExprKind::Variable(variable) => {
                let value = env.lookup(*variable);
                if matches!(value, Value::Lazy(bound, _) if exact && is_set(&expr.ty) && !is_set(&bound.ty)) {
                    return None;
                }
                self.members_of(&value, exact)?
            }
            ExprKind::AllInstances { class, moment } => vec![self.instances(env.state(*moment), *class)],
            ExprKind::Navigate { object, navigation, moment } => {
                let object = self.scalar(object, env);
                let (variables, guard, neighbour) = self.neighbours(env.state(*moment), &object, *navigation);
                vec![Member { variables, guard, value: Value::Scalar(neighbour) }]
            }
            ExprKind::Call { object, def, arguments, moment } => {
                let this = self.scalar(object, env);
                let (member, inside) = self.call(this, *def, arguments, *moment, env)?;
                guarded(self.members(&self.model[*def].body, &inside, exact), member).collect()
            }
            ExprKind::If { condition, then, otherwise } => {
                let condition = self.truth(condition, env);
                let (then, otherwise) = (self.members(then, env, exact), self.members(otherwise, env, exact));
                guarded(then, condition.yes).chain(guarded(otherwise, condition.no)).collect()
            }
            ExprKind::Let { variable, value, body } => {
                let inside = env.with(*variable, self.value(value, env), &[]);
                self.members(body, &inside, exact)
            }
            ExprKind::Collection { items, .. } => items.iter().map(|item| self.item(item, env)).collect(),
            ExprKind::Loop { iterator, source, variables, body } => {
                self.mapped(expr, *iterator, (source, *variables.first()?, body), env, exact)?
            }
            ExprKind::Operation { op, operands } => self.combined(expr, *op, operands, env, exact)?,
            ExprKind::Field { .. } => {
                let (field, inside) = self.field(expr, env)?;
                self.members(field, &inside, exact)
            }
            _ => return None,
        })
    }

    fn item<'e>(&mut self, item: &'e Item, env: &Env<'e>) -> Member<'e>
    where
        'm: 'e,
    {
        match item {
            Item::One(value) => Member::only(true.into(), self.value(value, env)),
            Item::Range(low, high) => {
                let (low, high) = (self.scalar(low, env).term, self.scalar(high, env).term);
                self.range(&low, &high)
            }
        }
    }

    fn range<'e>(&mut self, low: &Term, high: &Term) -> Member<'e> {
        let index = [Var::new("I", Sort::Integer)];
        ranging(
            &self.rules.define("range", &index, None, vec![Term::between(&index[0], low, high).into()]),
            Sort::Integer,
        )
    }

    /// The same values, each once.
    fn distinct<'e>(&mut self, members: Vec<Member<'e>>, element: &Type) -> Option<Vec<Member<'e>>> {
        let sort = if *element == Type::Void { Sort::Integer } else { self.words.sort(element)? };
        let (item, mut cases, mut nulls, mut homes) =
            (Var::new("E", sort), Vec::new(), Vec::new(), Vec::new());
        for member in members {
            let Scalar { term, home } = self.as_scalar(&member.value)?;
            nulls.push(member.has(!term.defined()));
            cases.push(Case {
                variables: member.variables,
                guard: member.guard & term.equals(&item.term()),
                value: None,
            });
            homes.push(home);
        }
        let set = self.rules.define(&format!("in_{}", self.rules.topic), &[item], None, cases);
        let mut member = ranging(&set, sort);
        if let (Value::Scalar(scalar), [home]) = (&mut member.value, &homes[..]) {
            scalar.home = home.clone();
        }
        Some(vec![member, Member::only(Prop::any(nulls), Term::null().into())])
    }

    fn mapped<'e>(
        &mut self,
        expr: &'e Expr,
        iterator: Loop,
        (source, variable, body): (&'e Expr, VariableId, &'e Expr),
        env: &Env<'e>,
        exact: bool,
    ) -> Option<Vec<Member<'e>>>
    where
        'm: 'e,
    {
        if iterator == Loop::Closure {
            return self.closure(source, variable, body, env);
        }
        let mut all = Vec::new();
        for member in self.members(source, env, exact) {
            let inside = env.with(variable, member.value.clone(), &member.variables);
            match iterator {
                Loop::Select | Loop::Reject => {
                    all.push(member.given(self.truth(body, &inside).yes.when(iterator == Loop::Select)))
                }
                Loop::SortedBy => all.push(member),
                Loop::Collect if nesting(&body.ty) > 0 => {
                    let levels = (nesting(&body.ty) + 1).saturating_sub(nesting(&expr.ty)).max(1);
                    let inner = self.members(body, &inside, exact);
                    all.extend(
                        self.flattened(inner, levels - 1, exact)?
                            .into_iter()
                            .map(|inner| inner.inside(&member)),
                    );
                }
                Loop::Collect if body.ty == Type::Any => return None,
                Loop::Collect | Loop::CollectNested => {
                    all.push(Member { value: self.value(body, &inside), ..member })
                }
                _ => return None,
            }
        }
        Some(all)
    }

    fn flattened<'e>(
        &mut self,
        members: Vec<Member<'e>>,
        levels: usize,
        exact: bool,
    ) -> Option<Vec<Member<'e>>>
    where
        'm: 'e,
    {
        let mut flat = Vec::new();
        for member in members {
            match &member.value {
                Value::Unknown if levels > 0 => return None,
                Value::Lazy(expr, env) if levels > 0 && nesting(&expr.ty) > 0 => {
                    let inner = self.members(expr, env, exact);
                    let null = Member::only(self.is_null(&member.value, expr, env), Term::null().into());
                    let inner = self.flattened(inner, levels - 1, exact)?.into_iter().chain([null]);
                    flat.extend(inner.map(|inner| inner.inside(&member)));
                }
                _ => flat.push(member),
            }
        }
        Some(flat)
    }

    fn combined<'e>(
        &mut self,
        expr: &'e Expr,
        op: Op,
        operands: &'e [Expr],
        env: &Env<'e>,
        exact: bool,
    ) -> Option<Vec<Member<'e>>>
    where
        'm: 'e,
    {
        use bauml_lang::model::LibraryOp::{Append, Prepend, Reverse};
        let (source, argument) = (operands.first()?, operands.last()?);
        let mut filtered = |kept, other, keep| self.filtered(kept, other, keep, expr, env, exact);
        match op {
            // An intersection has each value as often as both sides do, which is at most once if either is a
            // set.
            Op::Intersection if !exact || is_set(&source.ty) => {
                return Some(filtered(source, argument, true));
            }
            Op::Intersection if is_set(&argument.ty) => return Some(filtered(argument, source, true)),
            Op::Intersection => return self.shared_occurrences(expr, source, argument, env),
            Op::Difference => return Some(filtered(source, argument, false)),
            Op::SymmetricDifference => {
                return Some([filtered(source, argument, false), filtered(argument, source, false)].concat());
            }
            _ => {}
        }
        let mut members = self.members(source, env, exact);
        match op {
            Op::OclAsSet | Op::Convert(_) | Op::Library(Reverse) => {}
            Op::Flatten => {
                return self.flattened(
                    members,
                    nesting(&source.ty).saturating_sub(nesting(&expr.ty)).max(1),
                    exact,
                );
            }
            Op::Union => members.extend(self.members(argument, env, exact)),
            Op::Including | Op::Library(Append | Prepend) => {
                members.push(Member::only(true.into(), self.value(argument, env)))
            }
            Op::Excluding => {
                let unwanted = self.value(argument, env);
                for member in &mut members {
                    let same = self.same(&member.value, &unwanted, expr, &env.under(&member.variables));
                    *member = member.clone().given(!same);
                }
            }
            _ => return None,
        }
        Some(members)
    }

    /// The intersection of two bags: each value is repeated as often as the smaller of its two counts.
    fn shared_occurrences<'e>(
        &mut self,
        expr: &'e Expr,
        left: &'e Expr,
        right: &'e Expr,
        env: &Env<'e>,
    ) -> Option<Vec<Member<'e>>>
    where
        'm: 'e,
    {
        let values = self.members(left, env, false);
        let repeat = |member: Member<'e>, this: &mut Self| {
            let [a, b] = [left, right]
                .map(|bag| this.occurrences(bag, env, &member.value, expr, &env.under(&member.variables)));
            let copies = this.range(&1.into(), &a.compare(Comparison::Less, &b).pick(a, b));
            Member { value: member.value.clone(), ..copies.inside(&member) }
        };
        Some(
            self.distinct(values, element_type(&left.ty))?
                .into_iter()
                .map(|member| repeat(member, self))
                .collect(),
        )
    }

    /// The members of `source` that are in `other`, or those that are not.
    pub(crate) fn filtered<'e>(
        &mut self,
        source: &'e Expr,
        other: &'e Expr,
        keep: bool,
        site: &Expr,
        env: &Env<'e>,
        exact: bool,
    ) -> Vec<Member<'e>>
    where
        'm: 'e,
    {
        let members = self.members(source, env, exact);
        let test = |member: Member<'e>| {
            let others = self.members(other, env, false);
            let included = self.includes(&others, &member.value, site, &env.under(&member.variables));
            member.given(included.when(keep))
        };
        members.into_iter().map(test).collect()
    }
}

/// The member whose elements are the values of a unary relation.
pub fn ranging<'e>(relation: &Definition, sort: Sort) -> Member<'e> {
    let element = if sort.is_symbolic() { Var::new("E", sort) } else { Var::within("I", sort, relation) };
    Member {
        guard: relation.holds(&[element.term()]),
        value: element.term().into(),
        variables: vec![element],
    }
}
