//! Lints for the conjuncts of a postcondition that only test the new state, but were probably meant to change
//! it.

use super::effects::assignment;
use super::reads::Read;
use super::{Conjunct, Contract};
use crate::check::Checker;
use crate::model::*;
use crate::print;

impl Checker<'_> {
    pub(super) fn lookalikes(&mut self, contract: &Contract, post: &[Expr], writes: &[Slot]) {
        let writes: ahash::AHashSet<_> = writes.iter().copied().collect();
        for check in &contract.checks {
            let reads = self.def_reads.reads(self.model, &check.expr);
            let unwritten = reads.iter().find(|&&(read, moment)| {
                moment == Moment::Before
                    && !matches!(read, Read::Guard(_))
                    && reads.contains(&(read, Moment::Now))
                    && !read.slots(self.model).iter().any(|slot| writes.contains(slot))
            });
            if let Some(&(read, _)) = unwritten {
                self.compared_with_itself(read, &check.expr);
            } else if let Some(help) = self.likely_fix(contract, check) {
                self.warn(check.expr.span, "this changes nothing: it is only a check on the new state", help);
            }
        }
        for effect in &contract.effects {
            if let Action::Link { navigation, change: LinkChange::Replace, targets, .. } = &effect.action
                && !targets.is_nothing()
                && let Some(help) = self.needs_instance(contract, *navigation)
            {
                self.warn(effect.span, "this can remove links, but adds none", help);
            }
        }
        if contract.effects.iter().any(|effect| !effect.leaves.is_empty()) {
            post.iter().for_each(|post| self.late_casts(contract, post, false));
        }
    }

    fn compared_with_itself(&mut self, read: Read, check: &Expr) {
        let name = match (read, read.slots(self.model).last()) {
            (Read::Navigation(navigation), _) => self.model.navigation_name(navigation),
            (_, slot) => slot.map(|&slot| self.slot_origin(slot).0.into()).unwrap_or_default(),
        };
        let message = format!("this check reads the old and the new `{name}`, but no effect writes it");
        let help = format!(
            "only an effect such as `x.{name} = …` changes it; to leave the amount open, make that a parameter"
        );
        self.error(check.span, message, help);
    }

    fn likely_fix(&self, contract: &Contract, check: &Conjunct) -> Option<String> {
        let text = |expr: &Expr| print::expression(self.model, expr);
        if check.follows_result
            && contract.result.is_some_and(|result| self.model[result].ty == Type::Boolean)
        {
            return Some("`=` binds more tightly than `and`; to make this part of the result, write `result = (a and b)`".into());
        }
        let role = |expr: &Expr| match expr.kind {
            ExprKind::Navigate { navigation, moment: Moment::Now, .. } => Some(navigation),
            _ => None,
        };
        if let Some((left, right)) = assignment(&check.expr) {
            if let Some(Navigation::FromLink { association, .. }) = role(left) {
                let help = "the ends of a link never change; delete this instance and create another";
                return self
                    .needs_instance(contract, Navigation::ToLinks { association, from: 0 })
                    .map(|_| help.into());
            }
            let is_attribute = matches!(right.kind, ExprKind::Attribute { moment: Moment::Now, .. });
            let is_target = is_attribute || role(right).is_some() || contract.is_result(right);
            return is_target.then(|| {
                format!("only the left side of `=` is written: `{} = {}`", text(right), text(left))
            });
        }
        let (op, operand) = match &check.expr.kind {
            ExprKind::Operation { op, operands } => (*op, operands.first()?),
            ExprKind::IsNew(_) | ExprKind::Loop { iterator: Loop::Exists, .. } => {
                let mut mentions_new = false;
                check.expr.walk(&mut |part| mentions_new |= matches!(part.kind, ExprKind::IsNew(_)));
                let creates =
                    contract.effects.iter().any(|effect| matches!(effect.action, Action::Create { .. }));
                let help = "create an object with `C.allInstances()->exists(x | x.oclIsNew() and …)` or `result.oclIsNew()`";
                return (mentions_new && !creates).then(|| help.into());
            }
            _ => return None,
        };
        match (op, &operand.kind) {
            (Op::IsUndefined, _) => {
                role(operand).map(|_| format!("to remove the link, write `{}->isEmpty()`", text(operand)))
            }
            (Op::Includes | Op::IncludesAll, _) => self.needs_instance(contract, role(operand)?),
            (Op::Not, ExprKind::Classify { object, class, moment: Moment::Now, .. }) => {
                let (object, Class { name, parents, .. }) = (text(object), &self.model[*class]);
                let moves = contract.effects.iter().any(|effect| effect.leaves.contains(class));
                let help = match parents[..] {
                    [] => format!("to delete it, write `{name}.allInstances()->excludes({object})`"),
                    _ => format!("to make it leave the class, write `not {object}.oclIsKindOf({name})`"),
                };
                (!moves).then_some(help)
            }
            _ => None,
        }
    }

    /// The advice for a link of an association class, unless the task creates an instance of that.
    fn needs_instance(&self, contract: &Contract, navigation: Navigation) -> Option<String> {
        let class = self.model[navigation.association()].class?;
        let name = &self.model[class].name;
        let help = format!("such a link is added by `{name}.allInstances()->exists(x | x.oclIsNew() and …)`");
        contract.effects.iter().all(|effect| !effect.enters.contains(&class)).then_some(help)
    }

    /// `for_old` is whether the value is used to read the old state.
    fn late_casts(&mut self, contract: &Contract, expr: &Expr, for_old: bool) {
        if let ExprKind::Classify { object, test: ClassTest::AsType, class, moment: Moment::Now } = &expr.kind
        {
            let text = |expr: &Expr| print::expression(self.model, expr);
            let is_about_it = |effect: &&Effect| match &effect.action {
                Action::Enter { object: moved, .. }
                | Action::Leave { object: moved, .. }
                | Action::Delete { object: moved, .. } => text(moved) == text(object),
                _ => false,
            };
            let moving = |classes: fn(&Effect) -> &Vec<ClassId>| {
                contract
                    .effects
                    .iter()
                    .filter(|effect| classes(effect).contains(class))
                    .find(is_about_it)
                    .is_some()
            };
            if moving(|effect| &effect.leaves) && (for_old || !moving(|effect| &effect.enters)) {
                let name = &self.model[*class].name;
                let message = format!(
                    "this cast reads the new state, where the object has left `{name}`, and so gives `null`"
                );
                self.warn(expr.span, message, format!("write `oclAsType@pre({name})`"));
            }
        }
        let reads_old = matches!(
            expr.kind,
            ExprKind::Attribute { moment: Moment::Before, .. }
                | ExprKind::Navigate { moment: Moment::Before, .. }
                | ExprKind::Call { moment: Moment::Before, .. }
        );
        expr.children().into_iter().for_each(|child| self.late_casts(contract, child, reads_old));
    }
}
