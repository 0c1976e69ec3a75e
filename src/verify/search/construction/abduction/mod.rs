//! Abduction: works back from a condition that should hold to changes of the draft that make it hold.
//!
//! It is the *view update* problem of databases. A wish that an expression has a value, or has an element, is passed down
//! to its operands, and into the bodies of `def`s, until it is a wish for a link, a value or a class. So one repair can
//! make all the objects and links on a long path at once. Where there are several ways, one is drawn at random, and the
//! next is tried if the interpreter finds the wish still unmet.

mod conditions;
mod properties;
mod values;

use bauml_lang::model::{ClassId, Expr, Model, VariableId};

use super::draft::Draft;
use crate::interpret::scenario::ObjectId;
use crate::interpret::{Bindings, State, Value, evaluate};
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::runtime::stack::deep;
use crate::runtime::tuning::Threshold;

/// The elements or objects that are tried where any one would do.
const OPTIONS: usize = 3;
/// The odds for a way that builds, over one that takes away. Taking away mostly undoes an earlier repair.
const MOSTLY: u8 = 6;
const EVEN: u8 = 4;

/// The variables that an expression can use.
#[derive(Clone, Default)]
struct Scope<'a> {
    values: Vec<(VariableId, Value)>,
    /// These are evaluated again at each use, since a change may alter them.
    lets: Vec<(VariableId, &'a Expr)>,
    /// The calls of `def`s that it lies within.
    calls: usize,
}

/// That a collection has an element, or a single expression a value. Or the opposite of that.
#[derive(Clone, Copy)]
enum Wish<'v> {
    Has(&'v Value),
    Lacks(&'v Value),
}

/// In each method, `None` is a wish that could not be met.
pub struct Abduction<'a> {
    draft: Draft<'a>,
    model: &'a Model,
    /// The objects from this id on may change their class.
    first_pliable: usize,
    /// The wishes that may yet be pursued.
    wishes: usize,
}

impl Scope<'_> {
    fn with(&self, variable: VariableId, value: Value) -> Self {
        let mut inner = self.clone();
        inner.values.push((variable, value));
        inner
    }
}

impl<'v> Wish<'v> {
    fn item(self) -> &'v Value {
        let (Wish::Has(item) | Wish::Lacks(item)) = self;
        item
    }

    fn is_positive(self) -> bool {
        matches!(self, Wish::Has(_))
    }

    fn opposite(self) -> Self {
        if self.is_positive() { Wish::Lacks(self.item()) } else { Wish::Has(self.item()) }
    }

    fn is_met_by(self, value: &Value, is_collection: bool) -> bool {
        let has = if is_collection { value.items().contains(self.item()) } else { value == self.item() };
        has == self.is_positive()
    }
}

impl<'a> Abduction<'a> {
    /// A changed state in which the condition holds, at least before the mandatory links are added. Unless it
    /// `reclassifies`, the old objects keep their classes.
    pub fn mend(
        draft: Draft<'a>,
        condition: &'a Expr,
        bindings: &Bindings,
        reclassifies: bool,
    ) -> Option<State> {
        let (model, first_pliable) =
            (draft.catalogue.model, if reclassifies { 0 } else { draft.state.next_id() });
        let mut abduction = Abduction { draft, model, first_pliable, wishes: Threshold::Wishes.get() };
        abduction.make(condition, &Scope { values: bindings.to_vec(), ..Scope::default() }, true)?;
        abduction.draft.finish()
    }

    fn value(&self, expr: &Expr, scope: &Scope) -> Option<Value> {
        let value = |bindings: &Bindings, expr| evaluate(self.model, &self.draft.state, bindings, expr).ok();
        if scope.lets.is_empty() {
            return value(&scope.values, expr);
        }
        let mut bindings = scope.values.clone();
        for &(variable, definition) in &scope.lets {
            bindings.push((variable, value(&bindings, definition)?));
        }
        value(&bindings, expr)
    }

    fn items(&self, expr: &Expr, scope: &Scope) -> Option<Vec<Value>> {
        Some(self.value(expr, scope)?.items().to_vec())
    }

    fn is_met(&self, expr: &Expr, scope: &Scope, wish: Wish) -> Option<bool> {
        Some(wish.is_met_by(&self.value(expr, scope)?, expr.ty.element().is_some()))
    }

    /// Meets the wish, or leaves the draft as it was.
    fn want(&mut self, expr: &'a Expr, scope: &Scope<'a>, wish: Wish) -> Option<()> {
        if self.is_met(expr, scope, wish)? {
            return Some(());
        }
        self.attempt(|this| {
            deep(|| this.update(expr, scope, wish))?;
            this.is_met(expr, scope, wish)?.then_some(())
        })
    }

    fn make(&mut self, condition: &'a Expr, scope: &Scope<'a>, truth: bool) -> Option<()> {
        self.want(condition, scope, Wish::Has(&truth.into()))
    }

    /// Takes the change back if it fails.
    fn attempt<T>(&mut self, change: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.wishes = self.wishes.checked_sub(1)?;
        ambient::count(price::DRAFTED_FACT);
        ambient::check().ok()?;
        let checkpoint = self.draft.checkpoint();
        change(self).or_else(|| {
            self.draft.restore(checkpoint);
            None
        })
    }

    /// Tries both ways. The first comes first in this many of eight cases.
    fn either(
        &mut self,
        odds: u8,
        first: impl FnOnce(&mut Self) -> Option<()>,
        second: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        if self.draft.random.u8(..8) < odds {
            self.attempt(first).or_else(|| self.attempt(second))
        } else {
            self.attempt(second).or_else(|| self.attempt(first))
        }
    }

    /// Tries a few of the options, in random order.
    fn one_of<T>(&mut self, mut options: Vec<T>, change: impl Fn(&mut Self, T) -> Option<()>) -> Option<()> {
        self.draft.random.shuffle(&mut options);
        options.into_iter().take(OPTIONS).find_map(|option| self.attempt(|this| change(this, option)))
    }

    /// Moves the object to a class that is `wanted`.
    fn reclassify(&mut self, object: ObjectId, wanted: impl Fn(ClassId) -> bool) -> Option<()> {
        (object.0 >= self.first_pliable).then(|| self.draft.reclassify(object, wanted))?
    }

    /// Sees to it that the object is in the class.
    fn admit(&mut self, object: ObjectId, class: ClassId) -> Option<()> {
        let catalogue = self.draft.catalogue;
        match self.draft.state.is_in(object, class) {
            true => Some(()),
            false => self.reclassify(object, |other| catalogue.inherits(other, class)),
        }
    }
}
