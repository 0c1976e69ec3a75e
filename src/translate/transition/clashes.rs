//! A *clash* is where one effect under a `forAll` gives an attribute of one object several values.
//!
//! The postcondition is then false whichever value wins. But the solver could let a different one win at each place that
//! reads the attribute, so a clash is ruled out by a condition of its own.

use bauml_lang::model::{Action, Binder, ClassId, Effect, Expr, Task, VariableId};

use super::effects::Update;
use crate::translate::logic::Prop;

impl<'m> Update<'_, 'm> {
    /// For an effect that sets an attribute of `owner` at `object` to `value`.
    pub(super) fn note_clash(
        &mut self,
        effect: &'m Effect,
        object: &'m Expr,
        owner: ClassId,
        value: &'m Expr,
    ) {
        if effect.may_disagree_with_itself() && !is_about_some_new_object(self.task, effect, [object, value])
        {
            let clash = self.clash(effect, object, owner, value);
            self.clashes.push((effect.span, clash));
        }
    }

    /// The condition that two applications of the effect are to one instance of `owner`, with different values.
    fn clash(&mut self, effect: &'m Effect, object: &'m Expr, owner: ClassId, value: &'m Expr) -> Prop {
        let [firsts, seconds] = [(); 2].map(|()| {
            let applications = self.applications(effect).into_iter();
            Vec::from_iter(applications.map(|application| {
                ([object, value].map(|expr| self.translation.scalar(expr, &application.env)), application)
            }))
        });
        let pairs = firsts.iter().flat_map(|first| seconds.iter().map(move |second| (first, second)));
        Prop::any(pairs.map(|(([object, value], first), ([other, rival], second))| {
            let differs = other.term.equals(&object.term) & !rival.term.matches(&value.term);
            first
                .where_also(self.translation.is_in(&self.env.now, object, owner) & second.where_also(differs))
        }))
    }
}

/// Whether the effect, with these operands, mentions an object that an `exists` creates. Another new object could then make
/// that `exists` true, so the postcondition may hold although the effect has not had its way.
fn is_about_some_new_object(task: &Task, effect: &Effect, operands: [&Expr; 2]) -> bool {
    let bound = effect
        .scope
        .iter()
        .map(|(Binder::When(expr, _) | Binder::Let(_, expr) | Binder::ForAll(_, expr))| expr);
    let mentioned: Vec<VariableId> = bound.chain(operands).flat_map(Expr::free_variables).collect();
    task.effects.iter().any(|other| {
        matches!(other.action, Action::Create { variable, .. } if task.result != Some(variable) && mentioned.contains(&variable))
    })
}
