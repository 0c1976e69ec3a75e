//! Effects on an imported property that is kept in auxiliary objects, such as `p.tags->includes('new')`.
//!
//! The conjunct is split into simple changes, such as adding one element. For each kind of change the
//! diagram's reader supplies a postcondition on the auxiliary objects, and that is read as effects. The
//! conjunct as written must still be true afterwards.

use super::Contract;
use super::effects::assignment;
use crate::check::Checker;
use crate::check::ocl::Scope;
use crate::model::*;
use crate::print;
use crate::syntax::Writers;

enum Change {
    Add(Expr),
    Remove(Expr),
    Clear,
    Define,
}

/// A change, with the conditions and bindings that it is made under.
type Scoped = (Vec<Binder>, Change);

/// The call of a `def` whose value the conjunct would set, or set a part of.
fn target(conjunct: &Expr) -> Option<&Expr> {
    use Op::*;
    let mut target = match (assignment(conjunct), &conjunct.kind) {
        (Some((left, _)), _) => left,
        (
            _,
            ExprKind::Operation {
                op: Not | IsUndefined | IsEmpty | Includes | IncludesAll | Excludes | ExcludesAll,
                operands,
            },
        ) => operands.first()?,
        _ => conjunct,
    };
    loop {
        target = match &target.kind {
            ExprKind::Field { tuple, .. } => tuple,
            ExprKind::Operation { op: OclAsSet, operands } => operands.first()?,
            ExprKind::Call { moment: Moment::Now, .. } => return Some(target),
            _ => return None,
        };
    }
}

/// The items of a collection that is written out.
fn items(collection: &Expr) -> Option<Vec<Expr>> {
    let one = |item: &Item| if let Item::One(value) = item { Some(value.clone()) } else { None };
    match &collection.kind {
        ExprKind::Collection { items, .. } => items.iter().map(one).collect(),
        ExprKind::Operation { op: Op::Convert(_), operands } => items(operands.first()?),
        _ => None,
    }
}

fn always(change: Change) -> Scoped {
    (Vec::new(), change)
}

impl Checker<'_> {
    /// Whether the conjunct is about such a property.
    pub(super) fn read_stored(&mut self, contract: &mut Contract, conjunct: &Expr) -> bool {
        let Some(property @ Expr { kind: ExprKind::Call { object, def, .. }, .. }) = target(conjunct) else {
            return false;
        };
        let Some(stored) = self.imported.stored.get(def).cloned() else { return false };
        contract.stored.insert(*def);
        let mut old = property.clone();
        if let ExprKind::Call { moment, .. } = &mut old.kind {
            *moment = Moment::Before;
        }
        // A task creates a fixed number of objects, so it cannot add an element for each of many.
        let is_repeated = contract.scope.iter().any(|binder| matches!(binder, Binder::ForAll(..)));
        let is_possible = |changes: &Vec<Scoped>| {
            !is_repeated
                || changes.iter().all(|(_, change)| matches!(change, Change::Remove(_) | Change::Clear))
        };
        match stored.writers.zip(self.changes(conjunct, &old).filter(is_possible)) {
            Some((writers, changes)) => {
                changes.into_iter().for_each(|change| self.write(contract, object, &writers, change));
            }
            None => {
                let what = format!("this change to `{}`", stored.name.text);
                let advice = "a task can set a collection to a literal, or add and remove single elements";
                self.unmodelled_change(conjunct.span, what, advice);
            }
        }
        true
    }

    /// `old` is the property with `@pre`.
    fn changes(&mut self, conjunct: &Expr, old: &Expr) -> Option<Vec<Scoped>> {
        if let Some((_, value)) = assignment(conjunct) {
            return self.changes_to_give(value, old);
        }
        let ExprKind::Operation { op, operands } = &conjunct.kind else { return None };
        let argument = operands.last()?;
        let add_if_missing = |item: Expr| {
            let is_missing = Expr::test(Op::Excludes, vec![old.clone(), item.clone()]);
            (vec![Binder::When(is_missing, true)], Change::Add(item))
        };
        Some(match op {
            Op::IsUndefined => vec![always(Change::Clear)],
            Op::IsEmpty => vec![always(Change::Clear), always(Change::Define)],
            Op::Includes => vec![add_if_missing(argument.clone())],
            Op::IncludesAll => items(argument)?.into_iter().map(add_if_missing).collect(),
            Op::Excludes => vec![always(Change::Remove(argument.clone()))],
            Op::ExcludesAll => {
                let each = self.model.add_variable("", argument.ty.element()?.clone(), argument.span);
                let change = Change::Remove(self.model.variable(each, argument.span));
                vec![(vec![Binder::ForAll(each, argument.clone())], change)]
            }
            _ => return None,
        })
    }

    /// The changes that turn the old value into `value`.
    fn changes_to_give(&self, value: &Expr, old: &Expr) -> Option<Vec<Scoped>> {
        if print::expression(self.model, value) == print::expression(self.model, old) {
            return Some(Vec::new());
        }
        if let Some(items) = items(value) {
            let define = items.is_empty().then_some(Change::Define);
            let changes = [Change::Clear].into_iter().chain(define).chain(items.into_iter().map(Change::Add));
            return Some(changes.map(always).collect());
        }
        let (op, operands) = match &value.kind {
            ExprKind::Literal(Literal::Null) => return Some(vec![always(Change::Clear)]),
            ExprKind::Operation { op, operands } => (*op, operands),
            _ => return None,
        };
        let (mut changes, argument) = (self.changes_to_give(operands.first()?, old)?, operands.last()?);
        match op {
            Op::Convert(CollectionKind::Bag) => {}
            Op::Including | Op::Library(LibraryOp::Append) => {
                changes.push(always(Change::Add(argument.clone())))
            }
            Op::Union => changes.extend(items(argument)?.into_iter().map(Change::Add).map(always)),
            // Only old elements can be removed.
            Op::Excluding if !changes.iter().any(|(_, change)| matches!(change, Change::Add(_))) => {
                let was_undefined = Binder::When(Expr::test(Op::IsUndefined, vec![old.clone()]), true);
                changes.extend([
                    always(Change::Remove(argument.clone())),
                    (vec![was_undefined], Change::Define),
                ]);
            }
            _ => return None,
        }
        Some(changes)
    }

    fn write(
        &mut self,
        contract: &mut Contract,
        object: &Expr,
        writers: &Writers,
        (binders, change): Scoped,
    ) {
        let offset = Expr::literal(Literal::Integer((contract.effects.len() + 1).into()), object.span);
        let (post, item) = match change {
            Change::Add(item) => (&writers.add, Some(item)),
            Change::Remove(item) => (&writers.remove, Some(item)),
            Change::Clear => (&writers.clear, None),
            Change::Define => (&writers.define, None),
        };
        let (depth, checks, effects) = (contract.scope.len(), contract.checks.len(), contract.effects.len());
        contract.scope.extend(binders);
        let mut variables = Vec::new();
        for (name, value) in [("self", Some(object.clone())), ("offset", Some(offset)), ("item", item)] {
            let Some(value) = value else { continue };
            let variable = self.model.add_variable(name, value.ty.clone(), value.span);
            contract.scope.push(Binder::Let(variable, value));
            variables.push(variable);
        }
        let outer = std::mem::replace(&mut self.scope, Scope::of(&variables).across_states());
        if let Some(mut post) = self.condition(post) {
            self.read_conjuncts(contract, vec![&mut post], &[]);
        }
        self.scope = outer;
        contract.scope.truncate(depth);
        contract.checks.truncate(checks);
        contract.effects[effects..].iter_mut().for_each(|effect| effect.span = object.span);
    }
}
