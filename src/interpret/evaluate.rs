//! Evaluates typed OCL in a concrete state.
//!
//! Evaluation has a fixed amount of fuel, and each value that is built uses some. So a huge range or an
//! endless `closure` ends in a [`Limit`], after the same work on every machine.

use std::collections::BTreeSet;

use bauml_lang::model::{
    ClassTest, CollectionKind, DefId, Expr, ExprKind, Item, Loop, Model, Moment, Op, Script, Type, VariableId,
};

use super::collections::{self, flatten_into, nesting};
use super::{Cause, Read, State, Value, act_out, library, scalars};
use crate::runtime::ambient;
use crate::runtime::cost::price;

const MAX_WORK: u64 = 30_000_000;
const MAX_SIZE: u64 = 2_000_000;
const MAX_NESTING: u64 = 200;
/// A recursive operation on cyclic data gets this deep. A browser's stack cannot grow, and holds about 1,000 levels.
const MAX_DEPTH: usize = if cfg!(target_family = "wasm") { 600 } else { 10_000 };

/// Why an expression was given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("the evaluation takes more than {MAX_WORK} steps")]
    Work,
    #[error("the evaluation builds a value that is too large")]
    Size,
    #[error("the evaluation is nested too deeply")]
    Depth,
    #[error("the constructor of a data type is not evaluated")]
    Constructor,
    #[error("the evaluation was cut short")]
    Deadline,
}

/// The values of variables. A later entry hides an earlier one, and a variable with none is `null`.
pub type Bindings = [(VariableId, Value)];

/// The value of an expression in a state.
pub fn evaluate(model: &Model, state: &State, bindings: &Bindings, expr: &Expr) -> Result<Value, Limit> {
    evaluate_across(model, state, state, bindings, expr)
}

/// The value of an expression in `now`, where `@pre` reads `before`.
pub fn evaluate_across(
    model: &Model,
    before: &State,
    now: &State,
    bindings: &Bindings,
    expr: &Expr,
) -> Result<Value, Limit> {
    Evaluator::new(model, before, now, bindings).value(expr)
}

/// As [`evaluate`], and `watcher` hears of each part of the state that is read, except by the events of a script.
pub fn evaluate_watched(
    model: &Model,
    state: &State,
    bindings: &Bindings,
    expr: &Expr,
    watcher: &mut dyn FnMut(Read),
) -> Result<Value, Limit> {
    Evaluator { watcher: Some(watcher), ..Evaluator::new(model, state, state, bindings) }.value(expr)
}

pub(super) fn holds(model: &Model, state: &State, bindings: &Bindings, expr: &Expr) -> Result<bool, Limit> {
    Ok(evaluate(model, state, bindings, expr)?.is_true())
}

struct Evaluator<'a> {
    model: &'a Model,
    before: &'a State,
    now: &'a State,
    outer: &'a Bindings,
    inner: Vec<(VariableId, Value)>,
    work: u64,
    depth: usize,
    /// The calls of recursive `def`s that have not returned yet, each with its state, its object and its arguments.
    calls: Vec<(DefId, *const State, Value, Vec<Value>)>,
    watcher: Option<&'a mut dyn FnMut(Read)>,
}

impl<'a> Evaluator<'a> {
    fn new(model: &'a Model, before: &'a State, now: &'a State, outer: &'a Bindings) -> Self {
        Evaluator {
            model,
            before,
            now,
            outer,
            inner: Vec::new(),
            work: 0,
            depth: 0,
            calls: Vec::new(),
            watcher: None,
        }
    }

    fn note(&mut self, read: Option<Read>) {
        if let Some((watcher, read)) = self.watcher.as_mut().zip(read) {
            watcher(read);
        }
    }

    fn value(&mut self, expr: &Expr) -> Result<Value, Limit> {
        if self.depth >= MAX_DEPTH {
            return Err(Limit::Depth);
        }
        self.depth += 1;
        let value = crate::runtime::stack::deep(|| self.compute(expr))?;
        self.depth -= 1;
        let bulk = value.bulk();
        if bulk.depth > MAX_NESTING {
            return Err(Limit::Depth);
        }
        fits(bulk.size)?;
        self.work += bulk.size;
        ambient::charge(bulk.size * price::VALUE).map_err(|_| Limit::Deadline)?;
        if self.work > MAX_WORK { Err(Limit::Work) } else { Ok(value) }
    }

    fn compute(&mut self, expr: &Expr) -> Result<Value, Limit> {
        Ok(match &expr.kind {
            ExprKind::Literal(literal) => literal.into(),
            ExprKind::Variable(variable) => self.lookup(*variable),
            ExprKind::Attribute { object, attribute, moment } => {
                let state = self.state(*moment);
                let owner = self.model[*attribute].owner;
                let source = self.value(object)?.as_object();
                self.note(source.map(|object| Read::Attribute(object, *attribute)));
                let member = source.filter(|&object| state.is_in(object, owner));
                member.map(|object| state.attribute(object, *attribute).clone()).into()
            }
            ExprKind::Navigate { object, navigation, moment } => {
                let state = self.state(*moment);
                let source = self.value(object)?.as_object();
                self.note(source.map(|object| Read::Links(object, navigation.association())));
                let found = source.map(|object| state.navigate(object, *navigation)).unwrap_or_default();
                match (&expr.ty, found.as_slice()) {
                    (Type::Collection(kind, _), _) => {
                        Value::collection(*kind, found.into_iter().map(Value::Object).collect())
                    }
                    (_, [only]) => Value::Object(*only),
                    _ => Value::Null,
                }
            }
            ExprKind::Call { object, def: id, arguments, moment } => {
                let (def, state) = (&self.model[*id], self.state(*moment));
                let this = self.value(object)?;
                self.note(this.as_object().map(Read::Classes));
                if !this.as_object().is_some_and(|object| state.is_in(object, def.owner)) {
                    return Ok(Value::Null);
                }
                let arguments = self.values(arguments)?;
                let outside = (std::mem::replace(&mut self.now, state), self.inner.len(), self.calls.len());
                if def.recursive {
                    // A call within the very same call never returns. Comparing with the call halfway down finds
                    // that soon, as in Floyd's cycle detection.
                    let call = (*id, std::ptr::from_ref(state), this.clone(), arguments.clone());
                    if self.calls.get(self.calls.len() / 2) == Some(&call) {
                        return Err(Limit::Depth);
                    }
                    self.calls.push(call);
                }
                self.inner.push((def.this, this));
                self.inner.extend(def.parameters.iter().copied().zip(arguments));
                let value = self.value(&def.body)?;
                self.now = outside.0;
                self.inner.truncate(outside.1);
                self.calls.truncate(outside.2);
                value
            }
            ExprKind::AllInstances { class, moment } => {
                self.note(Some(Read::Members(*class)));
                let members = self.state(*moment).members(*class).map(Value::Object);
                Value::collection(CollectionKind::Set, members.collect())
            }
            ExprKind::Classify { object, test, class, moment } => {
                let Some(object) = self.value(object)?.as_object() else { return Ok(Value::Null) };
                self.note(Some(Read::Classes(object)));
                let state = self.state(*moment);
                match test {
                    ClassTest::IsKindOf => state.is_in(object, *class).into(),
                    ClassTest::IsTypeOf => state.is_type_of(self.model, object, *class).into(),
                    ClassTest::AsType => state.is_in(object, *class).then_some(object).into(),
                }
            }
            ExprKind::IsNew(object) => {
                let object = self.value(object)?.as_object();
                object.map(|object| self.now.exists(object) && !self.before.exists(object)).into()
            }
            ExprKind::Created { variable, class, body } => {
                let made = self.lookup(*variable).as_object().is_some_and(|new| self.now.is_in(new, *class));
                (made && self.value(body)?.is_true()).into()
            }
            ExprKind::Operation { op, operands } => self.operation(*op, operands, &expr.ty)?,
            ExprKind::If { condition, then, otherwise } => match self.value(condition)?.as_boolean() {
                Some(true) => self.value(then)?,
                Some(false) => self.value(otherwise)?,
                None => Value::Null,
            },
            ExprKind::Let { variable, value, body } => {
                let value = self.value(value)?;
                self.with(*variable, value, |this| this.value(body))?
            }
            ExprKind::Collection { kind, items } => Value::collection(*kind, self.items(items)?),
            ExprKind::Loop { iterator, source, variables, body } => {
                let source = self.value(source)?;
                self.iterate(*iterator, &source, variables, body, &expr.ty)?
            }
            ExprKind::Iterate { source, variable, accumulator, initial, body } => {
                let source = self.value(source)?;
                let mut total = self.value(initial)?;
                for item in source.items() {
                    total = self.with(*accumulator, total, |this| this.on(*variable, item, body))?;
                }
                total
            }
            ExprKind::Tuple(fields) => {
                let fields = fields.iter().map(|(name, field)| Ok((name.clone(), self.value(field)?)));
                Value::Tuple(fields.collect::<Result<_, _>>()?)
            }
            ExprKind::Field { tuple, name } => match self.value(tuple)? {
                Value::Tuple(fields) => {
                    fields.iter().find(|(field, _)| field == name).map(|(_, value)| value.clone()).into()
                }
                _ => Value::Null,
            },
            ExprKind::After { script, inputs, body } => self.after(script, inputs, body)?.into(),
        })
    }

    fn after(&mut self, script: &Script, inputs: &[Expr], body: &Expr) -> Result<bool, Limit> {
        let (inputs, bindings) = (self.values(inputs)?, [self.outer, &self.inner].concat());
        if inputs.iter().any(Value::is_null) {
            return Ok(false);
        }
        // A new object must also differ from a deleted one that a variable still holds.
        let held = bindings.iter().flat_map(|(_, value)| value.items()).filter_map(Value::as_object);
        let unused = held.chain(self.now.objects()).map(|object| object.0 + 1).max().unwrap_or(0);
        match act_out(self.model, self.now, script, &inputs, unused) {
            Ok(after) => Ok(evaluate_across(self.model, self.now, &after, &bindings, body)?.is_true()),
            Err(Cause::Limit(limit)) => Err(limit),
            Err(_) => Ok(false),
        }
    }

    fn state(&self, moment: Moment) -> &'a State {
        match moment {
            Moment::Now => self.now,
            Moment::Before => self.before,
        }
    }

    fn lookup(&self, variable: VariableId) -> Value {
        let mut bindings = self.outer.iter().chain(&self.inner).rev();
        bindings.find(|(bound, _)| *bound == variable).map(|(_, value)| value.clone()).into()
    }

    fn with<T>(&mut self, variable: VariableId, value: Value, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.inner.push((variable, value));
        let outcome = inside(self);
        self.inner.pop();
        outcome
    }

    fn on(&mut self, variable: VariableId, item: &Value, body: &Expr) -> Result<Value, Limit> {
        self.with(variable, item.clone(), |this| this.value(body))
    }

    fn values(&mut self, exprs: &[Expr]) -> Result<Vec<Value>, Limit> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn operation(&mut self, op: Op, operands: &[Expr], ty: &Type) -> Result<Value, Limit> {
        // Short-circuiting: the value of the first operand that decides the connective, and the result in
        // that case.
        let settles = match op {
            Op::And => Some((false, false)),
            Op::Or => Some((true, true)),
            Op::Implies => Some((false, true)),
            _ => None,
        };
        let mut values = Vec::with_capacity(operands.len());
        for operand in operands {
            values.push(self.value(operand)?);
            if let (Some((decisive, outcome)), [first]) = (settles, values.as_slice())
                && first.as_boolean() == Some(decisive)
            {
                return Ok(outcome.into());
            }
        }
        let source_type = operands.first().map_or(&Type::Void, |source| &source.ty);
        Ok(match op {
            Op::Library(op) => library::apply(self.model, op, &values, source_type, ty)?,
            op => scalars::apply(op, &values)
                .or_else(|| collections::apply(op, &values, source_type, ty))
                .unwrap_or(Value::Null),
        })
    }

    fn items(&mut self, items: &[Item]) -> Result<Vec<Value>, Limit> {
        let mut values = Vec::new();
        for item in items {
            match item {
                Item::One(value) => values.push(self.value(value)?),
                Item::Range(first, last) => {
                    let (first, last) = (self.value(first)?, self.value(last)?);
                    let Some((low, high)) = first.as_integer().zip(last.as_integer()) else { continue };
                    if low <= high {
                        let count = u64::try_from(high - low + 1).map_err(|_| Limit::Size)?;
                        fits(count.saturating_mul(first.bulk().size).saturating_add(values.len() as u64))?;
                        values.extend((0..count).map(|offset| Value::integer(low + offset)));
                    }
                }
            }
        }
        Ok(values)
    }

    /// How many bindings of the variables give the body the `wanted` truth, counted up to `enough`.
    fn count(
        &mut self,
        items: &[Value],
        variables: &[VariableId],
        body: &Expr,
        wanted: bool,
        enough: usize,
    ) -> Result<usize, Limit> {
        let Some((&first, rest)) = variables.split_first() else {
            return Ok(usize::from(self.value(body)?.is_true() == wanted));
        };
        let mut found = 0;
        for item in items {
            found += self.with(first, item.clone(), |this| this.count(items, rest, body, wanted, enough))?;
            if found >= enough {
                break;
            }
        }
        Ok(found)
    }

    fn iterate(
        &mut self,
        iterator: Loop,
        source: &Value,
        variables: &[VariableId],
        body: &Expr,
        ty: &Type,
    ) -> Result<Value, Limit> {
        let items = source.items();
        let Some(&variable) = variables.first() else { return Ok(Value::Null) };
        let bodies = |this: &mut Self| -> Result<Vec<Value>, Limit> {
            items.iter().map(|item| this.on(variable, item, body)).collect()
        };
        let gather = |items| collections::gather(ty, source, items);
        Ok(match iterator {
            Loop::ForAll => (self.count(items, variables, body, false, 1)? == 0).into(),
            Loop::Exists => (self.count(items, variables, body, true, 1)? > 0).into(),
            Loop::One => (self.count(items, variables, body, true, 2)? == 1).into(),
            Loop::Select | Loop::Reject => {
                let keep = iterator == Loop::Select;
                let kept = items.iter().zip(bodies(self)?).filter(|(_, truth)| truth.is_true() == keep);
                gather(kept.map(|(item, _)| item.clone()).collect())
            }
            Loop::Any => {
                let first = items.iter().zip(bodies(self)?).find(|(_, truth)| truth.is_true());
                first.map(|(item, _)| item.clone()).into()
            }
            Loop::Collect => {
                let is_collection = nesting(&body.ty) > 0;
                let levels = (nesting(&body.ty) + 1).saturating_sub(nesting(ty)).max(1);
                let mut flat = Vec::new();
                for value in bodies(self)?.iter().filter(|value| !(is_collection && value.is_null())) {
                    flatten_into(&mut flat, value, levels);
                }
                gather(flat)
            }
            Loop::CollectNested => gather(bodies(self)?),
            Loop::IsUnique => (BTreeSet::from_iter(bodies(self)?).len() == items.len()).into(),
            Loop::SortedBy => {
                let mut keyed: Vec<_> = bodies(self)?.into_iter().zip(items).collect();
                keyed.sort_by(|(left, _), (right, _)| left.cmp(right));
                gather(keyed.into_iter().map(|(_, item)| item.clone()).collect())
            }
            Loop::Closure => gather(self.closure(items, variable, body)?),
        })
    }

    /// Depth first, which is the order that OCL gives to the closure of an ordered collection.
    fn closure(&mut self, source: &[Value], variable: VariableId, body: &Expr) -> Result<Vec<Value>, Limit> {
        let (mut reached, mut seen) = (Vec::new(), BTreeSet::new());
        let mut pending: Vec<_> = source.iter().rev().cloned().collect();
        while let Some(item) = pending.pop() {
            if !item.is_null() && seen.insert(item.clone()) {
                pending.extend(self.on(variable, &item, body)?.items().iter().rev().cloned());
                reached.push(item);
                fits(reached.len() as u64)?;
            }
        }
        Ok(reached)
    }
}

/// Fails if a value of this size is too large. Call it before building the value.
pub(super) fn fits(size: u64) -> Result<(), Limit> {
    if size > MAX_SIZE { Err(Limit::Size) } else { Ok(()) }
}
