//! Makes a connective, a comparison, a class test or a quantifier true or false.

use bauml_lang::model::{ClassId, ClassTest, Expr, ExprKind, Loop, Op, Type, VariableId};
use num_bigint::BigInt;

use super::{Abduction, EVEN, MOSTLY, Scope, Wish};
use crate::interpret::Value;
use crate::verify::simulation::{magnitude, of_type};

/// The most combinations of elements that a quantifier is looked at for.
const MOST_BINDINGS: usize = 1_000;

impl<'a> Abduction<'a> {
    pub(super) fn decide(
        &mut self,
        op: Op,
        operands: &'a [Expr],
        scope: &Scope<'a>,
        truth: bool,
    ) -> Option<()> {
        match (op, operands) {
            (Op::Not, [operand]) => self.make(operand, scope, !truth),
            (Op::And | Op::Or, [left, right]) => {
                self.connect([(left, truth), (right, truth)], scope, (op == Op::And) == truth)
            }
            (Op::Implies, [premise, conclusion]) => {
                self.connect([(premise, !truth), (conclusion, truth)], scope, !truth)
            }
            (Op::Xor, [left, right]) => self.one_of(vec![true, false], |this, first| {
                this.connect([(left, first), (right, first != truth)], scope, true)
            }),
            (Op::Equal | Op::NotEqual, [left, right]) => {
                self.equate(left, right, scope, (op == Op::Equal) == truth)
            }
            (Op::Less | Op::LessOrEqual, [low, high]) | (Op::Greater | Op::GreaterOrEqual, [high, low]) => {
                let is_strict = matches!(op, Op::Less | Op::Greater);
                if truth {
                    self.order(low, high, scope, is_strict)
                } else {
                    self.order(high, low, scope, !is_strict)
                }
            }
            (Op::IsUndefined, [operand]) if operand.ty.element().is_none() => self.want(
                operand,
                scope,
                if truth { Wish::Has(&Value::Null) } else { Wish::Lacks(&Value::Null) },
            ),
            (Op::IsEmpty | Op::NotEmpty, [source]) if (op == Op::IsEmpty) == truth => {
                self.resize(source, scope, 0)
            }
            (Op::IsUndefined, [source]) if truth => self.resize(source, scope, 0),
            (Op::IsUndefined | Op::IsEmpty | Op::NotEmpty, [source]) => self.grow(source, scope).map(|_| ()),
            (Op::Includes | Op::Excludes, [source, item]) => {
                self.include(source, item, scope, (op == Op::Includes) == truth)
            }
            (Op::IncludesAll | Op::ExcludesAll, [all, some]) if truth => {
                self.items(some, scope)?.iter().try_for_each(|item| {
                    let wish = if op == Op::IncludesAll { Wish::Has(item) } else { Wish::Lacks(item) };
                    self.unless_removed(some, scope, item, |this| this.want(all, scope, wish))
                })
            }
            (Op::IncludesAll | Op::ExcludesAll, [all, some]) => {
                let item = self.element(some, scope)?;
                self.want(
                    all,
                    scope,
                    if op == Op::IncludesAll { Wish::Lacks(&item) } else { Wish::Has(&item) },
                )
            }
            _ => None,
        }
    }

    fn connect(&mut self, parts: [(&'a Expr, bool); 2], scope: &Scope<'a>, needs_both: bool) -> Option<()> {
        let [first, second] = parts.map(|(part, truth)| move |this: &mut Self| this.make(part, scope, truth));
        if !needs_both {
            return self.either(EVEN, first, second);
        }
        // Mending the second part may have broken the first.
        [first, second, first].into_iter().try_for_each(|part| part(self))
    }

    /// Makes a change that an element of the source calls for, or else takes the element out.
    fn unless_removed(
        &mut self,
        source: &'a Expr,
        scope: &Scope<'a>,
        item: &Value,
        change: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.either(MOSTLY, change, |this| this.want(source, scope, Wish::Lacks(item)))
    }

    fn equate(&mut self, left: &'a Expr, right: &'a Expr, scope: &Scope<'a>, is_equal: bool) -> Option<()> {
        let (first, second) = (self.value(left, scope)?, self.value(right, scope)?);
        if left.ty.element().is_none() {
            let wish = |value| if is_equal { Wish::Has(value) } else { Wish::Lacks(value) };
            // The side that has no value mostly takes that of the other.
            let odds = if second.is_null() {
                8 - MOSTLY
            } else if first.is_null() {
                MOSTLY
            } else {
                EVEN
            };
            return self.either(
                odds,
                |this| this.want(left, scope, wish(&second)),
                |this| this.want(right, scope, wish(&first)),
            );
        }
        if !is_equal {
            return self.one_of(vec![left, right], |this, side| {
                let shrink = |this: &mut Self| this.resize(side, scope, first.items().len().checked_sub(1)?);
                this.either(EVEN, |this| this.grow(side, scope).map(|_| ()), shrink)
            });
        }
        // What is derived mostly stands on the left, and should follow the right.
        for (from, to, wish) in [(&second, &first, Wish::Has as fn(_) -> _), (&first, &second, Wish::Lacks)] {
            for wish in from.items().iter().filter(|item| !to.items().contains(item)).map(wish) {
                self.either(
                    MOSTLY,
                    |this| this.want(left, scope, wish),
                    |this| this.want(right, scope, wish.opposite()),
                )?;
            }
        }
        Some(())
    }

    /// Moves one of two numbers or dates just as far as is needed.
    fn order(&mut self, low: &'a Expr, high: &'a Expr, scope: &Scope<'a>, is_strict: bool) -> Option<()> {
        let step = i32::from(is_strict);
        self.one_of(vec![(low, high, -step), (high, low, step)], |this, (moved, fixed, step)| {
            let bound = magnitude(&this.element(fixed, scope)?)? + BigInt::from(step);
            let bound =
                if moved.ty == Type::Integer && std::ptr::eq(moved, high) { bound.ceil() } else { bound };
            this.want(moved, scope, Wish::Has(&of_type(&moved.ty, bound)))
        })
    }

    fn include(&mut self, source: &'a Expr, item: &'a Expr, scope: &Scope<'a>, is_in: bool) -> Option<()> {
        let change_source = |this: &mut Self| {
            let value = if is_in { this.element(item, scope) } else { this.value(item, scope) }?;
            this.want(source, scope, if is_in { Wish::Has(&value) } else { Wish::Lacks(&value) })
        };
        let change_item = |this: &mut Self| match is_in {
            true => this
                .one_of(this.items(source, scope)?, |this, value| this.want(item, scope, Wish::Has(&value))),
            false => this.want(item, scope, Wish::Lacks(&this.value(item, scope)?)),
        };
        self.either(MOSTLY - 1, change_source, change_item)
    }

    /// Changes the class of the object, or puts another object in its place.
    pub(super) fn classify(
        &mut self,
        (object, test, class): (&'a Expr, ClassTest, ClassId),
        scope: &Scope<'a>,
        truth: bool,
    ) -> Option<()> {
        let (catalogue, old) = (self.draft.catalogue, self.value(object, scope)?);
        let fits = |other| {
            truth
                == if test == ClassTest::IsTypeOf { other == class } else { catalogue.inherits(other, class) }
        };
        let replace = |this: &mut Self| {
            let new = this.some_object(if truth { class } else { object.ty.class()? }, old.items())?;
            if !this.draft.state.types_of(this.model, new).into_iter().all(fits) {
                this.reclassify(new, fits)?;
            }
            this.want(object, scope, Wish::Has(&new.into()))
        };
        self.either(MOSTLY, |this| this.reclassify(old.as_object()?, fits), replace)
    }

    pub(super) fn quantify(&mut self, expr: &'a Expr, scope: &Scope<'a>, truth: bool) -> Option<()> {
        let ExprKind::Loop { iterator, source, variables, body } = &expr.kind else { return None };
        let (yes, items) = (Value::Boolean(true), self.items(source, scope)?);
        let wish = if truth { Wish::Has(&yes) } else { Wish::Lacks(&yes) };
        let bind = |chosen: &[Value]| {
            variables
                .iter()
                .zip(chosen)
                .fold(scope.clone(), |inner, (&id, item)| inner.with(id, item.clone()))
        };
        match (iterator, truth) {
            (Loop::ForAll, true) | (Loop::Exists, false) => {
                for chosen in combinations(&items, variables) {
                    let inner = bind(&chosen);
                    if !self.is_met(body, &inner, wish)? && self.has_all(source, scope, &chosen)? {
                        let spare = self.draft.random.choice(&chosen)?;
                        self.unless_removed(source, scope, spare, |this| this.want(body, &inner, wish))?;
                    }
                }
                Some(())
            }
            (Loop::ForAll | Loop::Exists, _) | (Loop::One, true) => {
                let with_old = |this: &mut Self| {
                    this.one_of(combinations(&items, variables), |this, chosen| {
                        this.want(body, &bind(&chosen), wish)
                    })
                };
                let with_new = |this: &mut Self| {
                    let chosen: Vec<_> =
                        variables.iter().map(|_| this.grow(source, scope)).collect::<Option<_>>()?;
                    this.want(body, &bind(&chosen), wish)
                };
                self.either(EVEN, with_old, with_new)
            }
            (Loop::IsUnique, true) => {
                let mut taken = Vec::new();
                for inner in items.chunks(1).map(bind) {
                    let key = self.value(body, &inner)?;
                    if taken.contains(&key) {
                        self.want(body, &inner, Wish::Lacks(&key))?;
                    }
                    taken.push(self.value(body, &inner)?);
                }
                Some(())
            }
            _ => None,
        }
    }

    fn has_all(&self, source: &Expr, scope: &Scope, chosen: &[Value]) -> Option<bool> {
        let items = self.items(source, scope)?;
        Some(chosen.iter().all(|item| items.contains(item)))
    }
}

/// The ways to give each variable one of the items.
fn combinations(items: &[Value], variables: &[VariableId]) -> Vec<Vec<Value>> {
    variables.iter().fold(vec![Vec::new()], |shorter, _| {
        let longer =
            shorter.iter().flat_map(|start| items.chunks(1).map(move |item| [&start[..], item].concat()));
        longer.take(MOST_BINDINGS).collect()
    })
}
