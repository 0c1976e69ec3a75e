//! The effects that follow from those of a task on an imported diagram.
//!
//! In UML an object has one most specific class, its attributes go with it, and a derived property follows
//! what it is derived from. In the lowered model these are constraints, which would stop the task.

use std::collections::BTreeSet;

use super::Contract;
use super::reads::Read;
use crate::check::Checker;
use crate::check::imported::Derivation;
use crate::model::*;
use crate::source::Span;
use crate::syntax::Name;

fn class_test(object: Expr, class: ClassId, moment: Moment) -> Expr {
    let span = object.span;
    let kind = ExprKind::Classify { object: Box::new(object), test: ClassTest::IsKindOf, class, moment };
    Expr { kind, ty: Type::Boolean, span }
}

impl Checker<'_> {
    pub(super) fn keep_up(&mut self, contract: &mut Contract, task: &Name) {
        if self.foreign.is_empty() {
            return;
        }
        self.report_copies(contract, task);
        self.report_unset_collections(contract, task);
        self.report_changed_values(contract, task);
        self.leave_interfaces(contract);
        self.leave_former_classes(contract);
        self.delete_holders(contract, task.span);
        self.derive_again(contract, task);
    }

    fn emit_under(&self, contract: &mut Contract, scope: Vec<Binder>, action: Action, span: Span) {
        let outer = std::mem::replace(&mut contract.scope, scope);
        self.emit(contract, action, span);
        contract.scope = outer;
    }

    /// An object that leaves a class leaves its interfaces too, unless another of its classes realises them.
    fn leave_interfaces(&self, contract: &mut Contract) {
        let (model, interfaces) = (&*self.model, &self.imported.interfaces);
        for position in 0..contract.effects.len() {
            let Effect { scope, action, span, .. } = contract.effects[position].clone();
            let Action::Leave { object, class } = action else { continue };
            let left = BTreeSet::from_iter(model.descendants(class));
            let above: BTreeSet<_> = left.iter().flat_map(|&below| model.ancestors(below)).collect();
            for &interface in above.intersection(interfaces).filter(|interface| !left.contains(interface)) {
                let realises = |other: &ClassId| {
                    let mut parents =
                        model[*other].parents.iter().filter(|parent| interfaces.contains(parent));
                    !interfaces.contains(other) && parents.any(|&parent| model.inherits(parent, interface))
                };
                let others: Vec<_> = model
                    .descendants(interface)
                    .into_iter()
                    .filter(realises)
                    .filter(|other| !left.contains(other))
                    .collect();
                if others.iter().any(|&other| model.inherits(class, other) || contract.enters(other)) {
                    continue;
                }
                let was =
                    |class, holds| Binder::When(class_test(object.clone(), class, Moment::Before), holds);
                let mut scope = scope.clone();
                scope.push(was(class, true));
                scope.extend(others.into_iter().map(|other| was(other, false)));
                self.emit_under(
                    contract,
                    scope,
                    Action::Leave { object: object.clone(), class: interface },
                    span,
                );
            }
        }
    }

    fn leave_former_classes(&self, contract: &mut Contract) {
        for position in 0..contract.effects.len() {
            let Action::Enter { class, .. } = contract.effects[position].action else { continue };
            for rival in self.rivals(class) {
                let Effect { mut scope, action, span, .. } = contract.effects[position].clone();
                let Action::Enter { object, exactly, .. } = action else { continue };
                // An object that was in the class already keeps its more specific one.
                if !exactly {
                    scope.push(Binder::When(class_test(object.clone(), class, Moment::Before), false));
                }
                self.emit_under(contract, scope, Action::Leave { object, class: rival }, span);
            }
        }
    }

    /// The most general imported classes that an object leaves on entering `class`, and that are not simply
    /// disjoint with it. It stays in those that another generalisation set gives it.
    fn rivals(&self, class: ClassId) -> Vec<ClassId> {
        let model = &*self.model;
        let ancestors = BTreeSet::from_iter(model.ancestors(class));
        let (mut exclusive, mut independent) = (BTreeSet::new(), BTreeSet::new());
        for &ancestor in &ancestors {
            let siblings = model[ancestor].parents.iter().flat_map(|&parent| &model[parent].children);
            for &sibling in siblings.filter(|sibling| !ancestors.contains(sibling)) {
                let may_share = self.imported.independent.contains(&(ancestor, sibling));
                if may_share { &mut independent } else { &mut exclusive }.insert(sibling);
            }
        }
        let below_independent =
            independent.difference(&exclusive).flat_map(|&other| model.descendants(other));
        let mut kept: BTreeSet<_> = below_independent.flat_map(|below| model.ancestors(below)).collect();
        kept.retain(|other| !exclusive.contains(other));
        kept.extend(ancestors.into_iter().chain(model.descendants(class)));
        let left: BTreeSet<_> = self
            .family(class)
            .filter(|other| !kept.contains(other) && self.is_foreign(model[*other].span))
            .collect();
        let disjoint = BTreeSet::from_iter(model.disjoint_with(class));
        let is_most_general =
            |other: &ClassId| !model[*other].parents.iter().any(|parent| left.contains(parent));
        left.difference(&disjoint).copied().filter(is_most_general).collect()
    }

    /// A holder may have holders of its own, so this goes on until no more classes are left.
    fn delete_holders(&mut self, contract: &mut Contract, span: Span) {
        let mut waiting = self.imported.holders.clone();
        while !waiting.is_empty() {
            let left = self.classes_left(contract);
            let loses_owner = |id: &mut AssociationId| {
                self.model[*id].roles.first().is_some_and(|owner| left.contains(&owner.class))
            };
            let due: Vec<_> = waiting.extract_if(.., loses_owner).collect();
            if due.is_empty() {
                return;
            }
            for association in due {
                let [Role { class: owner, .. }, Role { class, .. }] = self.model[association].roles[..]
                else {
                    continue;
                };
                let holder = self.model.add_variable("", Type::Class(class), span);
                let object = self.model.variable(holder, span);
                let navigation = Navigation::ToEnd { association, from: 1, to: 0 };
                let kind = ExprKind::Navigate {
                    object: Box::new(object.clone()),
                    navigation,
                    moment: Moment::Before,
                };
                let owner_stays = class_test(Expr { kind, ty: Type::Class(owner), span }, owner, Moment::Now);
                let scope = vec![
                    Binder::ForAll(holder, Expr::instances(class, Moment::Before, span)),
                    Binder::When(owner_stays, false),
                ];
                self.emit_under(contract, scope, Action::Delete { object, class }, span);
            }
        }
    }

    /// One derived property may be read by another, so this goes on until no more slots are written.
    fn derive_again(&mut self, contract: &mut Contract, task: &Name) {
        let mut waiting = self.imported.derivations.clone();
        while !waiting.is_empty() {
            let written = self.consequences(contract);
            let is_stale = |derivation: &mut Derivation| {
                contract.enters(derivation.class)
                    || self.slots_read(&derivation.value).iter().any(|slot| written.contains_key(slot))
            };
            let due: Vec<_> = waiting.extract_if(.., is_stale).collect();
            if due.is_empty() {
                return;
            }
            due.into_iter().for_each(|derivation| self.derive(contract, derivation, task));
        }
    }

    fn derive(&mut self, contract: &mut Contract, derivation: Derivation, task: &Name) {
        let Derivation { class, this, property, value, title, is_overridden } = derivation;
        let slots = self.slots_read(&property);
        // A task that sets the property itself is held to the derivation.
        if slots.iter().any(|slot| !matches!(slot, Slot::Class(_)) && contract.sets(*slot)) {
            return;
        }
        let is_recursive = !self.slots_read(&value).is_disjoint(&slots);
        let action = match property.kind {
            _ if is_recursive || is_overridden => None,
            ExprKind::Attribute { object, attribute, .. } => {
                Some(Action::SetAttribute { object: *object, attribute, value })
            }
            ExprKind::Navigate { object, navigation, .. }
                if self.model[navigation.association()].class.is_none() =>
            {
                Some(Action::Link {
                    object: *object,
                    navigation,
                    change: LinkChange::Replace,
                    targets: value,
                })
            }
            _ => None,
        };
        let Some(action) = action else {
            let what = format!("what `{}` must change to keep the rule `{}`", task.text, title.text);
            return self.unmodelled_change(task.span, what, "make the derived property a `def`");
        };
        let scope = vec![Binder::ForAll(this, Expr::instances(class, Moment::Now, task.span))];
        self.emit_under(contract, scope, action, task.span);
    }

    /// The slots of the state that an expression reads.
    fn slots_read(&self, expr: &Expr) -> BTreeSet<Slot> {
        let reads = self.def_reads.reads(self.model, expr);
        let slots = reads.into_iter().flat_map(|(read, _)| read.slots(self.model));
        slots.filter(|slot| !matches!(slot, Slot::Variable(_))).collect()
    }

    /// A task that writes one copy of a value does not write the others.
    fn report_copies(&mut self, contract: &Contract, task: &Name) {
        for id in self.imported.copies.clone() {
            let Constraint { name, context, body, .. } = &self.model[id];
            let is_entered = context.is_some_and(|(class, _)| contract.enters(class));
            // An object that enters a class may get any value for a mandatory attribute, and so the right one.
            let is_upset = |&(read, _): &(Read, Moment)| match read {
                Read::Attribute(id) => {
                    contract.sets(Slot::Attribute(id)) || (is_entered && self.model[id].optional)
                }
                Read::Navigation(_) => {
                    is_entered || read.slots(self.model).into_iter().any(|slot| contract.sets(slot))
                }
                _ => false,
            };
            if self.def_reads.reads(self.model, body).iter().any(is_upset) {
                let what = format!("what `{}` must change to keep the rule `{name}`", task.text);
                self.unmodelled_change(task.span, what, "in the diagram, state the rule as an invariant");
            }
        }
    }

    /// Changing a field of a value in place would change it for all who hold an equal one.
    fn report_changed_values(&mut self, contract: &Contract, task: &Name) {
        let is_new = |object: &Expr| {
            contract.effects.iter().any(|effect| match (&effect.action, &object.kind) {
                (Action::Create { variable, .. }, ExprKind::Variable(written)) => variable == written,
                _ => false,
            })
        };
        for Effect { action, span, .. } in &contract.effects {
            if let Action::SetAttribute { object, attribute, .. } = action
                && self.imported.data_types.contains(&self.model[*attribute].owner)
                && !is_new(object)
            {
                let what = format!("the change to a field of a data type in `{}`", task.text);
                let advice = "assign another value of the data type instead".into();
                self.unmodelled(Unmodelled { span: *span, what, advice, spoils: Spoils::Both, class: None });
            }
        }
    }

    /// A collection of any size is more objects than a task can create.
    fn report_unset_collections(&mut self, contract: &Contract, task: &Name) {
        let stored = self.imported.stored.iter();
        let unset = stored.filter(|(def, stored)| {
            stored.is_mandatory && contract.enters(self.model[**def].owner) && !contract.stored.contains(def)
        });
        for name in unset.map(|(_, stored)| stored.name.text.clone()).collect::<BTreeSet<_>>() {
            let what = format!("the free choice of `{name}` for a new object in `{}`", task.text);
            self.unmodelled_change(task.span, what, &format!("set `{name}` in the task's `post`"));
        }
    }
}
