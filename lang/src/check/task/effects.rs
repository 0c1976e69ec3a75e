//! Reads the conjuncts of a postcondition as effects.

use super::{Conjunct, Contract};
use crate::check::Checker;
use crate::model::*;
use crate::source::Span;

fn conjuncts<'e>(expr: &'e mut Expr, found: &mut Vec<&'e mut Expr>) {
    if expr.operands_of(Op::And).is_none() {
        found.push(expr);
    } else if let ExprKind::Operation { operands, .. } = &mut expr.kind {
        operands.iter_mut().for_each(|operand| conjuncts(operand, found));
    }
}

/// The two sides of `=`, less the conversion that lets a set be compared with a bag.
pub fn assignment(expr: &Expr) -> Option<(&Expr, &Expr)> {
    let [left, right] = expr.operands_of(Op::Equal)? else { return None };
    let converted = left.operands_of(Op::Convert(CollectionKind::Bag)).and_then(<[_]>::first);
    Some((converted.filter(|inner| inner.span == left.span).unwrap_or(left), right))
}

impl Checker<'_> {
    /// `made` is the objects that are created for these conjuncts to describe.
    pub(super) fn read_conjuncts(
        &mut self,
        contract: &mut Contract,
        parts: Vec<&mut Expr>,
        made: &[(VariableId, ClassId)],
    ) {
        let mut siblings = Vec::new();
        parts.into_iter().for_each(|part| conjuncts(part, &mut siblings));
        let result =
            self.create_result(contract, &siblings.iter().map(|sibling| &**sibling).collect::<Vec<_>>());
        let mut follows_result = false;
        for conjunct in siblings {
            let is_read = made.iter().chain(&result).any(|&made| self.is_said_by_creation(made, conjunct))
                || self.read_nested(contract, conjunct)
                || self.read_stored(contract, conjunct)
                || self.read_action(contract, conjunct);
            if !is_read {
                contract.checks.push(Conjunct { expr: conjunct.clone(), follows_result });
            }
            follows_result = assignment(conjunct).is_some_and(|(left, _)| contract.is_result(left));
        }
    }

    fn read_under(&mut self, contract: &mut Contract, binders: Vec<Binder>, body: &mut Expr) {
        let outer = contract.scope.len();
        contract.scope.extend(binders);
        self.read_conjuncts(contract, vec![body], &[]);
        contract.scope.truncate(outer);
    }

    /// Whether the conjunct is of a form that holds effects.
    fn read_nested(&mut self, contract: &mut Contract, conjunct: &mut Expr) -> bool {
        match &mut conjunct.kind {
            ExprKind::If { condition, then, otherwise } => {
                self.read_under(contract, vec![Binder::When((**condition).clone(), true)], then);
                self.read_under(contract, vec![Binder::When((**condition).clone(), false)], otherwise);
            }
            ExprKind::Operation { op: Op::Implies, operands } => {
                let [condition, body] = &mut operands[..] else { return false };
                self.read_under(contract, vec![Binder::When(condition.clone(), true)], body);
            }
            ExprKind::Let { variable, value, body } => {
                self.read_under(contract, vec![Binder::Let(*variable, (**value).clone())], body);
            }
            ExprKind::Loop { iterator: Loop::ForAll, source, variables, body } => {
                let binders = variables.iter().map(|&variable| Binder::ForAll(variable, (**source).clone()));
                self.read_under(contract, binders.collect(), body);
            }
            ExprKind::Loop { iterator: Loop::Exists, .. } => return self.read_creation(contract, conjunct),
            _ => return false,
        }
        true
    }

    /// Whether the conjunct is an effect.
    fn read_action(&mut self, contract: &mut Contract, conjunct: &mut Expr) -> bool {
        // `x.roles = null` means that there is no link, and a set is never `null`.
        if let ExprKind::Operation { op: Op::Equal, operands } = &mut conjunct.kind
            && let [Expr { kind: ExprKind::Navigate { .. }, ty: ty @ Type::Collection(..), .. }, none] =
                &mut operands[..]
            && matches!(none.kind, ExprKind::Literal(Literal::Null))
        {
            (none.kind, none.ty) =
                (ExprKind::Collection { kind: CollectionKind::Set, items: Vec::new() }, ty.clone());
        }
        if let Some((target, value)) = assignment(conjunct)
            && (&target.ty, &value.ty) == (&Type::Integer, &Type::Real)
            && self.action(contract, conjunct).is_some()
        {
            self.coerce(value.clone(), &Type::Integer);
        }
        let Some(action) = self.action(contract, conjunct) else { return false };
        self.emit(contract, action, conjunct.span);
        true
    }

    pub(super) fn emit(&self, contract: &mut Contract, action: Action, span: Span) {
        let (enters, leaves) = self.class_changes(contract, &action);
        let mut slots: Vec<_> = enters.iter().chain(&leaves).copied().map(Slot::Class).collect();
        slots.extend(match action {
            Action::Create { variable, .. } => Some(Slot::Variable(variable)),
            Action::SetResult(_) => contract.result.map(Slot::Variable),
            Action::SetAttribute { attribute, .. } => Some(Slot::Attribute(attribute)),
            Action::Link { navigation, .. } => Some(navigation.association())
                .filter(|&id| self.model[id].class.is_none())
                .map(Slot::Association),
            _ => None,
        });
        slots.sort();
        slots.dedup();
        contract.effects.push(Effect { scope: contract.scope.clone(), action, slots, enters, leaves, span });
    }

    fn action(&self, contract: &Contract, conjunct: &Expr) -> Option<Action> {
        use ExprKind::*;
        let span = conjunct.span;
        let set = |target: &Expr, value: Expr| match &target.kind {
            Attribute { object, attribute, moment: Moment::Now } => {
                Some(Action::SetAttribute { object: (**object).clone(), attribute: *attribute, value })
            }
            _ => None,
        };
        // A Boolean constant by itself is a test.
        let set_flag = |flag: &Expr, truth| match flag.kind {
            Attribute { attribute, .. } if self.model.is_global(attribute) => None,
            _ => set(flag, Expr::boolean(truth, span)),
        };
        if let Some((target, value)) = assignment(conjunct) {
            if contract.is_result(target) {
                return Some(Action::SetResult(value.clone()));
            }
            return set(target, value.clone())
                .or_else(|| self.link(target, LinkChange::Replace, value.clone()));
        }
        let (op, operands) = match &conjunct.kind {
            Operation { op, operands } => (*op, &operands[..]),
            Classify { object, test, class, moment: Moment::Now } => {
                let (object, exactly) = ((**object).clone(), *test == ClassTest::IsTypeOf);
                return Some(Action::Enter { object, class: *class, exactly });
            }
            _ => return set_flag(conjunct, true),
        };
        let is_root = |class: ClassId| self.model[class].parents.is_empty();
        match (op, operands) {
            (
                Op::Not,
                [
                    Expr {
                        kind: Classify { object, test: ClassTest::IsKindOf, class, moment: Moment::Now },
                        ..
                    },
                ],
            ) => (!is_root(*class)).then(|| Action::Leave { object: (**object).clone(), class: *class }),
            (Op::Not, [flag]) => set_flag(flag, false),
            (Op::IsUndefined, [target]) => set(target, Expr::literal(crate::model::Literal::Null, span)),
            (Op::Excludes, [Expr { kind: AllInstances { class, moment: Moment::Now }, .. }, object]) => {
                let (object, class) = (object.clone(), *class);
                // In an imported diagram, a class that only realises interfaces is drawn as a root.
                let is_drawn_as_root = object
                    .ty
                    .class()
                    .is_some_and(|known| self.model.inherits(known, class))
                    && self.model[class].parents.iter().all(|above| self.imported.interfaces.contains(above));
                Some(if is_root(class) || is_drawn_as_root {
                    Action::Delete { object, class }
                } else {
                    Action::Leave { object, class }
                })
            }
            (Op::Includes | Op::IncludesAll, [role, targets]) => {
                self.link(role, LinkChange::Add, targets.clone())
            }
            (Op::Excludes | Op::ExcludesAll, [role, targets]) => {
                self.link(role, LinkChange::Remove, targets.clone())
            }
            (Op::IsEmpty, [role]) => {
                let kind = Collection { kind: CollectionKind::Set, items: Vec::new() };
                self.link(role, LinkChange::Replace, Expr { kind, ty: role.ty.clone(), span })
            }
            _ => None,
        }
    }

    fn link(&self, role: &Expr, change: LinkChange, targets: Expr) -> Option<Action> {
        let ExprKind::Navigate { object, navigation, moment: Moment::Now } = &role.kind else { return None };
        let has_class = self.model[navigation.association()].class.is_some();
        if matches!(navigation, Navigation::FromLink { .. }) || (has_class && change == LinkChange::Add) {
            return None;
        }
        // A role that gives one object stands for that object, and so for none if it has several links.
        let targets = match targets.ty.element() {
            Some(_) => targets,
            None => {
                let (ty, span) = (Type::collection(CollectionKind::Set, targets.ty.clone()), targets.span);
                Expr::operation(Op::OclAsSet, vec![targets], ty, span)
            }
        };
        Some(Action::Link { object: (**object).clone(), navigation: *navigation, change, targets })
    }

    /// The classes that the action may make an object enter, and those that it may make one leave.
    fn class_changes(&self, contract: &Contract, action: &Action) -> (Vec<ClassId>, Vec<ClassId>) {
        let model = &*self.model;
        match *action {
            Action::Create { class, .. } => (model.ancestors(class), Vec::new()),
            Action::Enter { ref object, class, exactly } => {
                // `result = e` may give the result an object that is not yet of its declared class.
                let is_doubtful = contract.may_be_result(object);
                let is_vouched_for = |other: &ClassId| {
                    let trusted = model[*other].parents.is_empty() || !is_doubtful;
                    trusted && object.ty.class().is_none_or(|known| model.inherits(known, *other))
                };
                let entered = model.ancestors(class).into_iter().filter(|other| !is_vouched_for(other));
                let below = model.descendants(class).into_iter().skip(1).filter(|_| exactly);
                (entered.collect(), model.disjoint_with(class).into_iter().chain(below).collect())
            }
            Action::Leave { class, .. } => (Vec::new(), model.descendants(class)),
            Action::Delete { class, .. } => (Vec::new(), self.family(class).collect()),
            Action::Link { navigation, .. } => (Vec::new(), self.link_classes(navigation.association())),
            Action::SetResult(_) | Action::SetAttribute { .. } => Default::default(),
        }
    }

    /// The classes that an instance of an association class can be in, all of which it leaves with its link.
    pub(super) fn link_classes(&self, association: AssociationId) -> Vec<ClassId> {
        let kinds = self.model[association].class.into_iter().flat_map(|class| self.model.descendants(class));
        let classes: std::collections::BTreeSet<_> =
            kinds.flat_map(|class| self.model.ancestors(class)).collect();
        classes.into_iter().collect()
    }
}
