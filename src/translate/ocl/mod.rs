//! Translates OCL expressions that have single values into terms and propositions.
//!
//! A Boolean becomes a [`Truth`], which is three-valued. Collections are translated where they are used.
//! Whatever has no exact translation is left to [`opaque`].

pub(super) mod closure;
pub(super) mod collections;
pub(super) mod navigation;
pub(super) mod opaque;
pub(super) mod quantifiers;
pub(super) mod values;

use std::sync::Arc;

use bauml_lang::model::{ClassTest, DefId, Expr, ExprKind, Loop, Moment, Op, Type};

use super::Translation;
use super::logic::{Case, Prop, Term, Var};
use super::ocl::opaque::confuses_dates;
use super::ocl::values::{Env, Truth, Value};
use super::state::Scalar;
use super::state::fluents::Fluent;
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::runtime::stack::deep;
use crate::runtime::tuning::Threshold;
use crate::solver::datalog::{Comparison, Number, Operator};

impl<'m> Translation<'m> {
    /// Counts one more translated subexpression, and says whether the limit is passed. Inlining `def`s and
    /// `let`s can take exponential time, so what lies beyond the limit is approximated.
    pub(super) fn is_overworked(&mut self) -> bool {
        self.parts += 1;
        ambient::count(price::TRANSLATED_PART);
        self.parts > Threshold::UnfoldedParts.get()
    }

    /// Translates something twice, with fresh variables each time, as is needed to speak of two elements.
    /// Both start from the same count of subexpressions, so they approximate the same parts.
    pub(super) fn twice<T>(&mut self, translate: impl Fn(&mut Self) -> T) -> [T; 2] {
        let start = self.parts;
        let first = translate(self);
        let used = std::mem::replace(&mut self.parts, start) - start;
        let second = translate(self);
        self.parts += used;
        [first, second]
    }

    pub(super) fn value<'e>(&mut self, expr: &'e Expr, env: &Env<'e>) -> Value<'e>
    where
        'm: 'e,
    {
        match (&expr.kind, &expr.ty) {
            (ExprKind::Variable(variable), _) => self.conformed(env.lookup(*variable), expr, &expr.ty, env),
            (_, Type::Collection(..) | Type::Tuple(_)) => Value::Lazy(expr, Arc::new(env.clone())),
            (_, Type::Void) => Term::null().into(),
            (_, Type::Any) => Value::Unknown,
            _ if self.is_overworked() || confuses_dates(expr) => self.approximate(expr, env),
            _ => {
                let value = deep(|| self.single(expr, env)).unwrap_or(Value::Unknown);
                self.conformed(value, expr, &expr.ty, env)
            }
        }
    }

    /// The value if it has the sort of `ty`, and otherwise an uninterpreted one that does. A cast from a type
    /// of mixed values can leave a value of another sort, or of none.
    pub(super) fn conformed<'e>(&mut self, value: Value<'e>, site: &Expr, ty: &Type, env: &Env) -> Value<'e> {
        let Some(sort) = self.words.sort(ty) else { return value };
        let fits = match &value {
            Value::Scalar(Scalar { term, .. }) => {
                term.is_null() || term.sort() == sort || !(sort.is_symbolic() || term.sort().is_symbolic())
            }
            Value::Truth(_) => *ty == Type::Boolean,
            Value::Lazy(..) | Value::Unknown => false,
        };
        if fits { value } else { self.unknown_term(site, env, ty).into() }
    }

    pub(super) fn scalar<'e>(&mut self, expr: &'e Expr, env: &Env<'e>) -> Scalar
    where
        'm: 'e,
    {
        let value = self.value(expr, env);
        let exact = self.as_scalar(&value);
        exact
            .or_else(|| {
                let value = self.approximate(expr, env);
                self.as_scalar(&value)
            })
            .unwrap_or_else(|| Term::null().into())
    }

    pub(super) fn truth<'e>(&mut self, expr: &'e Expr, env: &Env<'e>) -> Truth
    where
        'm: 'e,
    {
        let term = match self.value(expr, env) {
            Value::Truth(truth) => return truth,
            Value::Scalar(scalar) if expr.ty != Type::Any => scalar.term,
            _ => self.unknown_term(expr, env, &Type::Boolean),
        };
        let yes = self.words.value(self.words.boolean, 1);
        Truth::new(term.equals(&yes), || term.compare(Comparison::NotEqual, &yes), term.is_total())
    }

    pub(super) fn as_scalar(&self, value: &Value) -> Option<Scalar> {
        match value {
            Value::Scalar(scalar) => Some(scalar.clone()),
            Value::Truth(truth) => {
                let case =
                    |is: bool| Case::giving(truth.is(is), self.words.value(self.words.boolean, is.into()));
                Some(Term::choice(vec![case(true), case(false)], truth.sure).into())
            }
            Value::Lazy(..) | Value::Unknown => None,
        }
    }

    /// Translates an expression that is no collection or tuple. `None` if it has no exact translation.
    fn single<'e>(&mut self, expr: &'e Expr, env: &Env<'e>) -> Option<Value<'e>>
    where
        'm: 'e,
    {
        let model = self.model;
        Some(match &expr.kind {
            ExprKind::Literal(bauml_lang::model::Literal::Boolean(truth)) => {
                Value::Truth(Prop::from(*truth).into())
            }
            ExprKind::Literal(literal) => self.constant(literal).into(),
            ExprKind::Attribute { object, attribute, moment } => {
                let (object, state) = (self.scalar(object, env), env.state(*moment));
                let raw = self
                    .reader(state, Fluent::Attribute(*attribute))
                    .value(std::slice::from_ref(&object.term));
                raw.given(self.is_in(state, &object, model[*attribute].owner)).into()
            }
            ExprKind::Navigate { object, navigation, moment } => {
                let object = self.scalar(object, env);
                Value::Scalar(self.only_neighbour(env.state(*moment), &object, *navigation))
            }
            ExprKind::Call { object, def, arguments, moment } => {
                let mut this = self.scalar(object, env);
                // With a variable for the object, all calls share the def's helper predicates.
                let stand_in = this
                    .term
                    .as_variable()
                    .is_none()
                    .then(|| Var::new("Self", self.words.objects(model[*def].owner)));
                let same = stand_in
                    .iter()
                    .map(|fresh| std::mem::replace(&mut this.term, fresh.term()).equals(&fresh.term()));
                let (same, variables) = (Prop::all(same), Vec::from_iter(stand_in));
                let (member, inside) = self.call(this, *def, arguments, *moment, &env.under(&variables))?;
                let (guard, body) = (same & member, &model[*def].body);
                if expr.ty == Type::Boolean {
                    let truth = self.truth(body, &inside);
                    let side = |is: bool| Prop::exists(&variables, guard.clone() & truth.is(is));
                    Value::Truth(Truth::new(side(true), || side(false), truth.sure && guard.is(true)))
                } else {
                    let Scalar { term, home } = self.scalar(body, &inside);
                    Value::Scalar(Scalar {
                        term: Term::choice(vec![Case { variables, guard, value: Some(term) }], false),
                        home,
                    })
                }
            }
            // A value of type `OclAny` has no sort, so the whole test is approximated and not just its
            // operand.
            ExprKind::Classify { object, .. } | ExprKind::IsNew(object)
                if object.ty == Type::Any
                    && !matches!(object.as_variable().map(|id| env.lookup(id)), Some(Value::Scalar(_))) =>
            {
                return None;
            }
            ExprKind::Classify { object, test, class, moment } => {
                let (object, state) = (self.scalar(object, env), env.state(*moment));
                let below = model[*class].children.iter().filter(|_| *test == ClassTest::IsTypeOf);
                let holds = self.is_in(state, &object, *class)
                    & !Prop::any(below.map(|&child| self.is_in(state, &object, child)));
                match test {
                    ClassTest::AsType => {
                        Value::Scalar(Scalar::member(object.term.given(holds), *class, state))
                    }
                    _ => Value::Truth(Truth::provided(holds, object.term.defined())),
                }
            }
            ExprKind::IsNew(object) => {
                let object = self.scalar(object, env);
                let is_new = self.exists(&env.now, &object) & !self.exists(&env.before, &object);
                Value::Truth(Truth::provided(is_new, object.term.defined()))
            }
            ExprKind::Created { variable, class, body } => {
                let made = self.is_in(&env.now, &self.as_scalar(&env.lookup(*variable))?, *class);
                Value::Truth((made & self.truth(body, env).yes).into())
            }
            ExprKind::Operation { op, operands } => self.operation(expr, *op, operands, env)?,
            ExprKind::If { condition, then, otherwise } => {
                let condition = self.truth(condition, env);
                if expr.ty == Type::Boolean {
                    Value::Truth(condition.pick(self.truth(then, env), self.truth(otherwise, env)))
                } else {
                    let cases = [(true, then), (false, otherwise)];
                    let cases = cases.into_iter().filter(|(is, _)| !condition.is(*is).is(false)).map(
                        |(is, branch)| {
                            let value = self.value(branch, env);
                            let value = self.conformed(value, branch, &expr.ty, env);
                            Case::giving(
                                condition.is(is),
                                self.as_scalar(&value).map_or_else(Term::null, |scalar| scalar.term),
                            )
                        },
                    );
                    Term::choice(cases.collect(), condition.sure).into()
                }
            }
            ExprKind::Let { variable, value, body } => {
                let inside = env.with(*variable, self.value(value, env), &[]);
                self.value(body, &inside)
            }
            ExprKind::Loop { .. } if let Some(class) = model.singleton_read_by(expr) => {
                Value::Scalar(Scalar::member(self.only_instance(class), class, &env.now))
            }
            ExprKind::Loop { iterator: Loop::ForAll, source, variables, body } => {
                Value::Truth((!self.some(source, variables, body, false, env, env)).into())
            }
            ExprKind::Loop { iterator, source, variables, body } => {
                self.iteration(expr, *iterator, source, variables, body, env)?
            }
            ExprKind::Field { .. } => {
                let (field, inside) = self.field(expr, env)?;
                self.value(field, &inside)
            }
            ExprKind::After { script, inputs, body } => {
                Value::Truth(self.after(script, inputs, body, env).into())
            }
            _ => return None,
        })
    }

    /// Prepares to inline a call. Returns the condition that the object is in the def's class, and the
    /// environment for the body. `None` if a recursive def has been unfolded too often.
    pub(super) fn call<'e>(
        &mut self,
        this: Scalar,
        id: DefId,
        arguments: &'e [Expr],
        moment: Moment,
        env: &Env<'e>,
    ) -> Option<(Prop, Env<'e>)>
    where
        'm: 'e,
    {
        let (def, state) = (&self.model[id], env.state(moment));
        if env.calls.iter().filter(|&&outer| outer == id).count() >= Threshold::UnfoldedCalls.get() {
            return None;
        }
        let member = self.is_in(state, &this, def.owner);
        let this = if member.is(true) { this } else { Scalar::member(this.term, def.owner, state) };
        let mut inside = env.with(def.this, Value::Scalar(this), &[]);
        for (&parameter, argument) in def.parameters.iter().zip(arguments) {
            inside.variables.insert(parameter, self.value(argument, env));
        }
        inside.now = state.clone();
        inside.calls.push(id);
        Some((member, inside))
    }

    /// The expression that a field of a tuple literal stands for, with its environment. `None` for any other
    /// tuple.
    pub(super) fn field<'e>(&mut self, expr: &'e Expr, env: &Env<'e>) -> Option<(&'e Expr, Env<'e>)>
    where
        'm: 'e,
    {
        let ExprKind::Field { tuple, name } = &expr.kind else { return None };
        let Value::Lazy(Expr { kind: ExprKind::Tuple(fields), .. }, inside) = self.value(tuple, env) else {
            return None;
        };
        fields.iter().find(|(field, _)| field == name).map(|(_, value)| (value, Env::clone(&inside)))
    }

    fn operation<'e>(
        &mut self,
        expr: &'e Expr,
        op: Op,
        operands: &'e [Expr],
        env: &Env<'e>,
    ) -> Option<Value<'e>>
    where
        'm: 'e,
    {
        if let Some(size) = self.small_size(op, operands, env) {
            return Some(Value::Truth(size.into()));
        }
        let mut truths = || operands.iter().map(|operand| self.truth(operand, env)).collect::<Vec<_>>();
        let negated = |truths: Vec<Truth>| truths.into_iter().map(Truth::negated).collect();
        Some(Value::Truth(match (op, operands) {
            (Op::Not, _) => truths().pop()?.negated(),
            (Op::And, _) => Truth::all(truths()),
            (Op::Or, _) => Truth::all(negated(truths())).negated(),
            (Op::Implies | Op::Xor, [_, _]) => {
                let [left, right] = truths().try_into().ok()?;
                match op {
                    Op::Xor => left.pick(right.clone().negated(), right),
                    _ => Truth::all(vec![left, right.negated()]).negated(),
                }
            }
            (Op::Equal | Op::NotEqual, [left, right]) => {
                let (left, right) = (self.value(left, env), self.value(right, env));
                self.same(&left, &right, expr, env).when(op == Op::Equal).into()
            }
            (Op::IsUndefined, [operand]) => {
                let value = self.value(operand, env);
                self.is_null(&value, expr, env).into()
            }
            (Op::Less | Op::LessOrEqual | Op::Greater | Op::GreaterOrEqual, [left, right]) => {
                let (mut left, mut right) = (self.rank(left, env)?, self.rank(right, env)?);
                if matches!(op, Op::Greater | Op::GreaterOrEqual) {
                    std::mem::swap(&mut left, &mut right);
                }
                let (strict, weak) = (Comparison::Less, Comparison::LessOrEqual);
                let (yes, no) =
                    if matches!(op, Op::Less | Op::Greater) { (strict, weak) } else { (weak, strict) };
                Truth::new(
                    left.compare(yes, &right),
                    || right.compare(no, &left),
                    left.is_total() && right.is_total(),
                )
            }
            (Op::Library(op), _) => return self.library(expr, op, operands, env).map(Value::from),
            (
                Op::Negate
                | Op::Add
                | Op::Subtract
                | Op::Multiply
                | Op::Divide
                | Op::Div
                | Op::Mod
                | Op::Abs
                | Op::Min
                | Op::Max
                | Op::Floor
                | Op::Round,
                _,
            ) => {
                let is_numeric = |operand: &Expr| {
                    matches!(operand.ty, Type::Integer | Type::Real | Type::Date | Type::Void)
                };
                let numbers: Option<Vec<_>> =
                    operands.iter().map(|o| is_numeric(o).then(|| self.scalar(o, env).term)).collect();
                return arithmetic(op, &numbers?).map(Value::from);
            }
            _ => return self.on_collection(expr, op, operands, env),
        }))
    }

    /// A number that orders the value among those of its type.
    fn rank<'e>(&mut self, expr: &'e Expr, env: &Env<'e>) -> Option<Term>
    where
        'm: 'e,
    {
        let term = self.scalar(expr, env).term;
        match expr.ty {
            Type::Integer | Type::Real | Type::Date | Type::Void => Some(term),
            Type::String => Some(self.text_rank(expr).value(&[term])),
            Type::Boolean | Type::Enum(_) => {
                let values = self.words.values(term.sort()).into_iter().zip(0..);
                Some(Term::choice(
                    values.map(|(value, at)| Case::giving(term.equals(&value), at.into())).collect(),
                    term.is_total(),
                ))
            }
            _ => None,
        }
    }
}

fn arithmetic(op: Op, operands: &[Term]) -> Option<Term> {
    let (left, right) = (operands.first()?, operands.last()?);
    let (zero, one) = (Term::from(0), Term::from(1));
    let extreme = |a: &Term, b: &Term, least: bool| {
        let (low, high) = if least { (a, b) } else { (b, a) };
        let cases = vec![
            Case::giving(a.compare(Comparison::LessOrEqual, b), low.clone()),
            Case::giving(b.compare(Comparison::Less, a), high.clone()),
        ];
        Term::choice(cases, a.is_total() && b.is_total())
    };
    Some(match (op, operands.len()) {
        (Op::Negate, 1) => zero.apply(Operator::Subtract, left),
        (Op::Abs, 1) => extreme(left, &zero.apply(Operator::Subtract, left), false),
        (Op::Floor, 1) => left.apply(Operator::Floor, &one),
        (Op::Round, 1) => {
            left.apply(Operator::Add, &Number::ONE.over(&2.into()).into()).apply(Operator::Floor, &one)
        }
        (Op::Add, 2) => left.apply(Operator::Add, right),
        (Op::Subtract, 2) => left.apply(Operator::Subtract, right),
        (Op::Multiply, 2) => left.apply(Operator::Multiply, right),
        (Op::Divide, 2) => left.apply(Operator::Ratio, right),
        (Op::Div, 2) => left.apply(Operator::Quotient, right),
        (Op::Mod, 2) => left.apply(Operator::Remainder, right),
        (Op::Min | Op::Max, 2) => extreme(left, right, op == Op::Min),
        _ => return None,
    })
}
