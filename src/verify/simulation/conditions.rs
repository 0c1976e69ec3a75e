//! The conditions that an event meets on its way, in a form that can be evaluated before it starts.
//!
//! That is exact for the guards of transitions and for the first task. For later ones it is a guess, since the
//! state may have changed by then. So conditions only steer a search.

use std::borrow::Cow;
use std::collections::BTreeSet;

use bauml_lang::model::{EdgeId, EventId, Expr, Guard, Model, NodeKind, Slot, VariableId};

use crate::interpret::{Bindings, State, Value, evaluate, reads};

/// One conjunct of a precondition or of a guard.
pub struct Condition<'m> {
    pub test: &'m Expr,
    /// The edge that it guards, if it does. An event need not meet such a condition.
    pub edge: Option<EdgeId>,
    /// Whether it reads attributes, and only ones that keep the values of the initial state.
    pub is_about_settings: bool,
    /// What it depends on: parameters of the event, `_` arguments of the task, and results of earlier tasks.
    pub inputs: BTreeSet<VariableId>,
    /// Its other variables, each with its value in terms of the inputs.
    definitions: Vec<(VariableId, Cow<'m, Expr>)>,
}

impl<'m> Condition<'m> {
    /// By event, its conditions.
    pub fn all(model: &'m Model) -> Vec<Vec<Condition<'m>>> {
        let mut all: Vec<_> = model.event_ids().map(|event| Self::of_activity(model, event)).collect();
        for transition in &model.transitions {
            let mut subjects = model[transition.event].subjects.iter();
            let subject = subjects.find(|(_, artifact)| *artifact == transition.artifact);
            let this = transition
                .this
                .zip(subject)
                .map(|(this, &(subject, _))| (this, Cow::Owned(model.variable(subject, transition.span))));
            let tests = transition.guard.iter().flat_map(Expr::conjuncts);
            all[transition.event.0].extend(tests.map(|test| Self::new(test, None, this.as_slice())));
        }
        let written: BTreeSet<&Slot> = model.tasks.iter().flat_map(|task| &task.writes).collect();
        for condition in all.iter_mut().flatten() {
            let mut attributes = reads(model, condition.test);
            attributes.retain(|slot| matches!(slot, Slot::Attribute(_)));
            let is_setting = |slot: &Slot| {
                let is_given = matches!(slot, Slot::Attribute(id) if !model[model[*id].owner].starts_empty);
                is_given && !written.contains(slot)
            };
            condition.is_about_settings = !attributes.is_empty() && attributes.iter().all(is_setting);
        }
        all
    }

    fn of_activity(model: &'m Model, event: EventId) -> Vec<Condition<'m>> {
        let mut conditions = Vec::new();
        for node in &model[event].nodes {
            let NodeKind::Call { task, arguments, .. } = &node.kind else { continue };
            let given = model[*task].parameters.iter().zip(arguments);
            let given: Vec<_> = given
                .filter_map(|(&parameter, value)| Some((parameter, Cow::Borrowed(value.as_ref()?))))
                .collect();
            let tests = model[*task].pre.iter().flat_map(Expr::conjuncts);
            conditions.extend(tests.map(|test| Self::new(test, None, &given)));
        }
        for (id, edge) in model[event].edges.iter().enumerate() {
            if let Guard::When(guard) = &edge.guard {
                conditions.extend(guard.conjuncts().into_iter().map(|test| Self::new(test, Some(id), &[])));
            }
        }
        conditions
    }

    fn new(test: &'m Expr, edge: Option<EdgeId>, given: &[(VariableId, Cow<'m, Expr>)]) -> Self {
        let mut inputs = test.free_variables();
        let definitions: Vec<_> =
            given.iter().filter(|(variable, _)| inputs.remove(variable)).cloned().collect();
        inputs.extend(definitions.iter().flat_map(|(_, value)| value.free_variables()));
        Condition { test, edge, is_about_settings: false, inputs, definitions }
    }

    /// The values of all its variables, if each input has one.
    pub fn bind(&self, model: &Model, state: &State, inputs: &Bindings) -> Option<Vec<(VariableId, Value)>> {
        if !self.inputs.iter().all(|input| inputs.iter().any(|(bound, _)| bound == input)) {
            return None;
        }
        let define = |(variable, value): &(_, Cow<Expr>)| {
            Some((*variable, evaluate(model, state, inputs, value).ok()?))
        };
        inputs.iter().cloned().map(Some).chain(self.definitions.iter().map(define)).collect()
    }
}
