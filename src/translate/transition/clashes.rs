//! A *clash* is where effects give an attribute of one object, or the result, several values. The task then cannot execute.
//!
//! Mostly the postcondition is false whichever value wins, which is enough. Two kinds of clash need a condition of their own:
//!
//! - One effect under a `forAll` has no order among its values, so the solver could let a different one win at each reading.
//! - An effect about an object that an `exists` creates may lose, and another new object may still make that `exists` true.

use bauml_lang::model::{Action, AttributeId, Binder, Effect, Expr, Task, VariableId};

use super::effects::{Application, Update};
use crate::translate::logic::Prop;
use crate::translate::state::Scalar;

/// One application of an effect that sets a value.
struct Assignment<'m> {
    application: Application<'m>,
    /// Whose attribute it sets, unless it sets the result.
    object: Option<Scalar>,
    value: Scalar,
}

impl<'m> Update<'_, 'm> {
    pub(super) fn note_attribute_clashes(&mut self, id: AttributeId) {
        let is_about_it = |effect: &Effect| matches!(effect.action, Action::SetAttribute { attribute, .. } if attribute == id);
        for (first, second) in self.task.rival_effects().filter(|(first, _)| is_about_it(first)) {
            self.note_clash(first, second, Some(id));
        }
    }

    pub(super) fn note_result_clashes(&mut self) {
        let sets_it = |effect: &&Effect| matches!(effect.action, Action::SetResult(_));
        let effects = Vec::from_iter(self.task.effects.iter().filter(sets_it));
        for (at, &first) in effects.iter().enumerate() {
            let repeats = first.scope.iter().any(|binder| matches!(binder, Binder::ForAll(..)));
            for &second in &effects[at + usize::from(!repeats)..] {
                self.note_clash(first, second, None);
            }
        }
    }

    /// For two effects on the attribute or, with none, on the result.
    fn note_clash(&mut self, first: &'m Effect, second: &'m Effect, attribute: Option<AttributeId>) {
        let needs_condition = std::ptr::eq(first, second)
            || [first, second].into_iter().any(|effect| is_about_some_new_object(self.task, effect));
        let Some(position) = needs_condition.then(|| self.task.post_with(second)).flatten() else { return };
        let [firsts, seconds] = [first, second].map(|effect| self.assignments(effect));
        let pairs = firsts.iter().flat_map(|first| seconds.iter().map(move |second| (first, second)));
        let clash = Prop::any(pairs.map(|(first, second)| {
            let (is_member, is_same) = match (attribute, &first.object, &second.object) {
                (Some(id), Some(object), Some(other)) => (
                    self.translation.is_in(&self.env.now, object, self.translation.model[id].owner),
                    other.term.equals(&object.term),
                ),
                _ => (true.into(), true.into()),
            };
            let differs = is_same & !second.value.term.matches(&first.value.term);
            first.application.where_also(is_member & second.application.where_also(differs))
        }));
        self.clashes.push((position, clash));
    }

    fn assignments(&mut self, effect: &'m Effect) -> Vec<Assignment<'m>> {
        let Some((object, value)) = operands(effect) else { return Vec::new() };
        let applications = self.applications(effect).into_iter();
        Vec::from_iter(applications.map(|application| Assignment {
            object: object.map(|object| self.translation.scalar(object, &application.env)),
            value: self.translation.scalar(value, &application.env),
            application,
        }))
    }
}

/// The object, if any, and the value of an effect that sets one.
fn operands(effect: &Effect) -> Option<(Option<&Expr>, &Expr)> {
    match &effect.action {
        Action::SetAttribute { object, value, .. } => Some((Some(object), value)),
        Action::SetResult(value) => Some((None, value)),
        _ => None,
    }
}

/// Whether the effect mentions an object that an `exists` creates.
fn is_about_some_new_object(task: &Task, effect: &Effect) -> bool {
    let bound = effect
        .scope
        .iter()
        .map(|(Binder::When(expr, _) | Binder::Let(_, expr) | Binder::ForAll(_, expr))| expr);
    let own = operands(effect).into_iter().flat_map(|(object, value)| object.into_iter().chain([value]));
    let mentioned: Vec<VariableId> = bound.chain(own).flat_map(Expr::free_variables).collect();
    task.effects.iter().any(|other| {
        matches!(other.action, Action::Create { variable, .. } if task.result != Some(variable) && mentioned.contains(&variable))
    })
}
