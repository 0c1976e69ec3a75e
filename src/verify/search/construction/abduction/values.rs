//! Passes a wish down through each kind of expression, and makes collections grow and shrink.

use bauml_lang::model::{ClassId, ClassTest, Expr, ExprKind, Item, LibraryOp, Loop, Navigation, Op, Type};
use num_traits::{ToPrimitive, Zero};

use super::properties::Property;
use super::{Abduction, EVEN, MOSTLY, OPTIONS, Scope, Wish};
use crate::interpret::Value;
use crate::interpret::scenario::ObjectId;
use crate::verify::search::construction::inclusions::unconverted;
use crate::verify::simulation::{magnitude, of_type};

/// How many calls of `def`s within each other are followed.
const CALL_DEPTH: usize = 5;

impl<'a> Abduction<'a> {
    /// The wish is not met yet.
    pub(super) fn update(&mut self, expr: &'a Expr, scope: &Scope<'a>, wish: Wish) -> Option<()> {
        let item = wish.item();
        // What a condition has to become. Most are made defined more easily by making them true.
        let truth = item.is_null() || item.is_true() == wish.is_positive();
        match &expr.kind {
            ExprKind::Variable(variable) => {
                self.want(scope.lets.iter().rfind(|(bound, _)| bound == variable)?.1, scope, wish)
            }
            ExprKind::Let { variable, value, body } => {
                let mut inner = scope.clone();
                inner.lets.push((*variable, value));
                self.want(body, &inner, wish)
            }
            ExprKind::If { condition, then, otherwise } => {
                self.branch(condition, [otherwise, then], scope, wish)
            }
            ExprKind::Attribute { object, attribute, .. } => {
                self.through(object, scope, &Property::Attribute(*attribute), wish)
            }
            ExprKind::Navigate { object, navigation, .. } => {
                self.through(object, scope, &Property::Role(*navigation), wish)
            }
            ExprKind::Call { object, def, arguments, .. } if scope.calls < CALL_DEPTH => {
                let (def, values) =
                    (&self.model[*def], arguments.iter().map(|argument| self.value(argument, scope)));
                let values = def.parameters.iter().zip(values).map(|(&id, value)| Some((id, value?)));
                let inner = Scope {
                    values: values.collect::<Option<_>>()?,
                    lets: Vec::new(),
                    calls: scope.calls + 1,
                };
                self.through(object, scope, &Property::Body(&def.body, def.this, inner), wish)
            }
            ExprKind::AllInstances { class, .. } if wish.is_positive() => {
                self.admit(item.as_object()?, *class)
            }
            ExprKind::Classify { object, test: ClassTest::AsType, class, .. } => {
                match (wish, item.as_object()) {
                    (Wish::Has(_), Some(wanted)) => {
                        self.admit(wanted, *class).and_then(|()| self.want(object, scope, wish))
                    }
                    (Wish::Lacks(_), None) => {
                        self.classify((object, ClassTest::IsKindOf, *class), scope, true)
                    }
                    _ => self.want(object, scope, wish),
                }
            }
            ExprKind::Classify { object, test, class, .. } => {
                self.classify((object, *test, *class), scope, truth)
            }
            ExprKind::Collection { items, .. } => {
                let singles =
                    items.iter().filter_map(|item| if let Item::One(one) = item { Some(one) } else { None });
                self.unite(singles.collect(), scope, wish)
            }
            ExprKind::Operation { op, operands } if expr.ty == Type::Boolean => {
                self.decide(*op, operands, scope, truth)
            }
            ExprKind::Operation { op, operands } => self.invert(expr, *op, operands, scope, wish),
            ExprKind::Loop { iterator, source, variables, body } => {
                let property = || Some(Property::Body(body, *variables.first()?, scope.clone()));
                match iterator {
                    Loop::ForAll | Loop::Exists | Loop::One | Loop::IsUnique => {
                        self.quantify(expr, scope, truth)
                    }
                    Loop::Collect => self.through(source, scope, &property()?, wish),
                    Loop::Closure => self.either(
                        EVEN,
                        |this| this.want(source, scope, wish),
                        |this| this.at_elements(expr, scope, &property()?, wish),
                    ),
                    Loop::Any if item.is_null() => self.pick(expr, scope, wish),
                    Loop::Select | Loop::Reject | Loop::Any => {
                        let (inner, yes) =
                            (scope.with(*variables.first()?, item.clone()), Value::Boolean(true));
                        let is_true = wish.is_positive() != (*iterator == Loop::Reject);
                        let test = |this: &mut Self| {
                            this.want(body, &inner, if is_true { Wish::Has(&yes) } else { Wish::Lacks(&yes) })
                        };
                        match wish {
                            Wish::Has(_) => test(self).and_then(|()| self.want(source, scope, wish)),
                            Wish::Lacks(_) => self.either(EVEN, test, |this| this.want(source, scope, wish)),
                        }
                    }
                    Loop::SortedBy => self.want(source, scope, wish),
                    Loop::CollectNested => None,
                }
            }
            _ => None,
        }
    }

    /// `branches` are those for false and for true.
    fn branch(
        &mut self,
        condition: &'a Expr,
        branches: [&'a Expr; 2],
        scope: &Scope<'a>,
        wish: Wish,
    ) -> Option<()> {
        let take = |this: &mut Self, truth: bool| {
            let branch = branches[usize::from(truth)];
            // A condition often only asks whether the path of the branch exists, and the branch knows better which
            // objects belong on it.
            if this.want(branch, scope, wish).is_none() && matches!(branch.kind, ExprKind::Literal(_)) {
                return None;
            }
            this.make(condition, scope, truth)?;
            this.want(branch, scope, wish)
        };
        let taken = self.value(condition, scope)?.is_true();
        let stay = |this: &mut Self| {
            this.want(branches[usize::from(taken)], scope, wish)?;
            this.make(condition, scope, taken)
        };
        self.either(MOSTLY + 1, stay, |this| take(this, !taken))
    }

    /// For a collection that has the elements of all the parts.
    fn unite(&mut self, parts: Vec<&'a Expr>, scope: &Scope<'a>, wish: Wish) -> Option<()> {
        match wish {
            Wish::Has(_) => self.one_of(parts, |this, part| this.want(part, scope, wish)),
            Wish::Lacks(_) => parts.into_iter().try_for_each(|part| self.want(part, scope, wish)),
        }
    }

    fn invert(
        &mut self,
        expr: &'a Expr,
        op: Op,
        operands: &'a [Expr],
        scope: &Scope<'a>,
        wish: Wish,
    ) -> Option<()> {
        use LibraryOp::{Append, At, First, Last, Prepend, Reverse};
        match (op, operands) {
            (Op::OclAsSet, [one]) if !wish.item().is_null() => self.want(one, scope, wish),
            (Op::Convert(_) | Op::Flatten | Op::Library(Reverse), [source]) => self.want(source, scope, wish),
            // In a recursive `def`, the left part is mostly the one that ends the recursion.
            (Op::Union, [left, right]) if wish.is_positive() => {
                self.either(MOSTLY, |this| this.want(left, scope, wish), |this| this.want(right, scope, wish))
            }
            (Op::Union | Op::Including | Op::Library(Append | Prepend), _) => {
                self.unite(operands.iter().collect(), scope, wish)
            }
            (Op::Intersection | Op::Difference | Op::Excluding, [left, right]) => {
                let other = if op == Op::Intersection { wish } else { wish.opposite() };
                let (first, second) = (
                    |this: &mut Self| this.want(left, scope, wish),
                    |this: &mut Self| this.want(right, scope, other),
                );
                if wish.is_positive() {
                    first(self).and_then(|()| second(self))
                } else {
                    self.either(EVEN, first, second)
                }
            }
            (Op::Library(At | First | Last), _) if wish.item().is_null() => self.pick(expr, scope, wish),
            (Op::Library(At | First | Last), [source, ..]) => {
                let old = self.value(expr, scope)?;
                self.want(source, scope, wish)?;
                if self.is_met(expr, scope, wish)? {
                    Some(())
                } else {
                    self.want(source, scope, Wish::Lacks(&old))
                }
            }
            _ if !wish.is_positive() && wish.item().is_null() => {
                operands.iter().try_for_each(|operand| self.element(operand, scope).map(|_| ()))
            }
            _ if !wish.is_positive() => {
                let other = self.some_value(&expr.ty, std::slice::from_ref(wish.item()))?;
                self.want(expr, scope, Wish::Has(&other))
            }
            (Op::Size, [source]) => self.resize(source, scope, wish.item().as_integer()?.to_usize()?),
            (Op::Add | Op::Subtract | Op::Multiply, [left, right]) => self.one_of(
                vec![(left, right, true), (right, left, false)],
                |this, (moved, fixed, is_left)| {
                    let (result, other) = (magnitude(wish.item())?, magnitude(&this.element(fixed, scope)?)?);
                    let needed = match op {
                        Op::Add => result - other,
                        Op::Subtract if is_left => result + other,
                        Op::Subtract => other - result,
                        _ => (!other.is_zero()).then(|| result / other)?,
                    };
                    this.want(moved, scope, Wish::Has(&of_type(&moved.ty, needed)))
                },
            ),
            _ => None,
        }
    }

    /// Makes an expression that picks one element of a collection null, or not null.
    fn pick(&mut self, expr: &'a Expr, scope: &Scope<'a>, wish: Wish) -> Option<()> {
        let source = *expr.children().first()?;
        if wish.is_positive() { self.resize(source, scope, 0) } else { self.grow(source, scope).map(|_| ()) }
    }

    pub(super) fn resize(&mut self, source: &'a Expr, scope: &Scope<'a>, size: usize) -> Option<()> {
        loop {
            let items = self.items(source, scope)?;
            match items.len().cmp(&size) {
                std::cmp::Ordering::Equal => return Some(()),
                std::cmp::Ordering::Less => _ = self.grow(source, scope)?,
                std::cmp::Ordering::Greater => {
                    self.one_of(items, |this, item| this.want(source, scope, Wish::Lacks(&item)))?;
                }
            }
        }
    }

    /// One of the elements of the expression, or its value. If it has none, it gets one.
    pub(super) fn element(&mut self, expr: &'a Expr, scope: &Scope<'a>) -> Option<Value> {
        let items = self.items(expr, scope)?;
        self.draft.random.choice(items).or_else(|| self.grow(expr, scope))
    }

    /// Gives a collection a further element, or a single expression another value, and returns that.
    pub(super) fn grow(&mut self, expr: &'a Expr, scope: &Scope<'a>) -> Option<Value> {
        let old = self.items(expr, scope)?;
        let grow = |this: &mut Self| {
            match &unconverted(expr).kind {
                ExprKind::Literal(_) => return None,
                ExprKind::Variable(variable) => {
                    _ = this.grow(scope.lets.iter().rfind(|(bound, _)| bound == variable)?.1, scope)?
                }
                &ExprKind::Navigate {
                    ref object,
                    navigation:
                        Navigation::ToEnd { association, from, .. } | Navigation::ToLinks { association, from },
                    ..
                } => {
                    let holder = this.element(object, scope)?.as_object()?;
                    this.draft.link(association, &[(from, holder)])?;
                }
                ExprKind::AllInstances { class, .. } => _ = this.draft.create(*class)?,
                ExprKind::Classify { object, test: ClassTest::AsType, class, .. } => {
                    this.classify((object, ClassTest::IsKindOf, *class), scope, true)?;
                }
                _ => {
                    let item = this.some_value(expr.ty.element().unwrap_or(&expr.ty), &old)?;
                    this.want(expr, scope, Wish::Has(&item))?;
                }
            }
            this.items(expr, scope)?.into_iter().find(|item| !old.contains(item))
        };
        (0..OPTIONS - 1).find_map(|_| self.attempt(grow))
    }

    fn some_value(&mut self, ty: &Type, other_than: &[Value]) -> Option<Value> {
        if let Type::Class(class) = ty {
            return self.some_object(*class, other_than).map(Value::Object);
        }
        let mut values = self.draft.plain_values(ty, "text");
        values.retain(|value| !other_than.contains(value));
        self.draft.random.choice(values)
    }

    /// An old object or a new one.
    pub(super) fn some_object(&mut self, class: ClassId, other_than: &[Value]) -> Option<ObjectId> {
        let old: Vec<_> =
            self.draft.state.members(class).filter(|&old| !other_than.contains(&old.into())).collect();
        self.draft
            .random
            .choice(old)
            .filter(|_| self.draft.room == 0 || self.draft.random.bool())
            .or_else(|| self.draft.create(class))
    }
}
