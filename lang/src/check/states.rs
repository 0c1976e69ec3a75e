//! The names of states, which are scoped by their artifact.
//!
//! In the checked model a state is called `Refund::Canceled` if another artifact has a `Canceled` too, and plain
//! `Canceled` otherwise. Both spellings are accepted wherever they name one state.

use ahash::{AHashMap, AHashSet};

use super::{Checker, each};
use crate::model::*;
use crate::source::Span;
use crate::syntax::{Declaration, Name};

/// How many spellings the error for an ambiguous name offers.
const MOST_LISTED: usize = 5;

/// The names that states of several artifacts have.
pub fn shared_state_names(declarations: &[Declaration]) -> AHashSet<&str> {
    let mut owners = AHashMap::new();
    let states = each!(declarations, Artifact).enumerate().flat_map(|(owner, artifact)| {
        artifact.states.iter().map(move |state| (state.name.text.as_str(), owner))
    });
    states
        .filter(|&(name, owner)| *owners.entry(name).or_insert(owner) != owner)
        .map(|(name, _)| name)
        .collect()
}

/// The name of a state without that of its artifact.
pub fn bare_name(model: &Model, state: ClassId) -> &str {
    let name = model[state].name.as_str();
    let ClassKind::State(artifact) = model[state].kind else { return name };
    name.strip_prefix(&model[artifact].name).and_then(|rest| rest.strip_prefix("::")).unwrap_or(name)
}

impl Checker<'_> {
    /// Enters each state under the spelling that it does not have in the model.
    pub(super) fn index_states(&mut self) {
        let model = &*self.model;
        for state in model.class_ids() {
            let ClassKind::State(artifact) = model[state].kind else { continue };
            let bare = bare_name(model, state);
            let other = if bare == model[state].name {
                format!("{}::{bare}", model[artifact].name)
            } else {
                bare.into()
            };
            self.names.states.entry(other).or_default().push(state);
        }
    }

    /// Whether the name is one that only [`Self::state_named`] can resolve.
    pub(super) fn is_state_name(&self, name: &Name) -> bool {
        !self.names.types.contains_key(&name.text) && self.names.states.contains_key(&name.text)
    }

    /// Of the states with this name, the one that an object of the class `tested` can be in, else the one of the
    /// artifact in which the name stands.
    pub(super) fn state_named(&mut self, name: &Name, tested: Option<ClassId>) -> Option<ClassId> {
        let state = self.choose_state(name, tested)?;
        self.refer_to_type(name, &Type::Class(state));
        Some(state)
    }

    fn choose_state(&mut self, name: &Name, tested: Option<ClassId>) -> Option<ClassId> {
        let states = self.names.states.get(&name.text)?;
        if let [only] = states[..] {
            return Some(only);
        }
        let only_one = |fits: &dyn Fn(ClassId) -> bool| {
            let mut fitting = states.iter().copied().filter(|&state| fits(state));
            fitting.next().filter(|_| fitting.next().is_none())
        };
        let is_of = |state: ClassId, class: ClassId| matches!(self.model[state].kind, ClassKind::State(artifact) if self.model.inherits(class, artifact));
        let settled = [tested, self.artifact_around(name.span)]
            .into_iter()
            .flatten()
            .find_map(|class| only_one(&|state| is_of(state, class)));
        if settled.is_some() {
            return settled;
        }
        let spellings: Vec<_> = states
            .iter()
            .take(MOST_LISTED)
            .map(|&state| format!("`{}`", self.show(&Type::Class(state))))
            .collect();
        let message = format!("`{}` is a state of more than one artifact", name.text);
        self.unknown(name, message, format!("say which: {}", spellings.join(" or ")))
    }

    fn artifact_around(&self, span: Span) -> Option<ClassId> {
        let earlier = self.names.artifacts.partition_point(|(whole, _)| *whole <= span);
        let &(whole, artifact) = self.names.artifacts[..earlier].last()?;
        (whole.file == span.file && span.end <= whole.end).then_some(artifact)
    }
}
