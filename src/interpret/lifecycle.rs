//! What the lifecycles ask of an event: an open transition to start, and a matching one to commit.

use std::collections::BTreeSet;

use bauml_lang::model::{ClassId, ClassKind, EventId, Model, Tag, TransitionId};

use super::evaluate::holds;
use super::{Bindings, Cause, Creation, Limit, State, Value};
use crate::interpret::scenario::ObjectId;

/// An event with its arguments, in the state before it.
pub(super) struct Trigger<'a> {
    pub model: &'a Model,
    pub event: EventId,
    pub parameters: &'a Bindings,
    pub before: &'a State,
}

impl Trigger<'_> {
    pub fn check_start(&self) -> Result<(), Cause> {
        let mut closed = Vec::new();
        for (object, artifact) in self.subjects() {
            let source = self.before.lifecycle_state(self.model, object, artifact);
            let (open, guarded) = self.split(object, self.leaving(artifact, source))?;
            if open.is_empty() {
                closed.push((object, source, guarded));
            }
        }
        let Some(&(subject, source, _)) = closed.first() else { return Ok(()) };
        let guarded = closed.into_iter().flat_map(|(_, _, guarded)| guarded).collect();
        Err(Cause::Closed { event: self.event, subject, source, guarded })
    }

    /// The transitions that instances match if the event ends in `after` with the tag.
    pub fn matches(
        &self,
        after: &State,
        tag: Tag,
        created: &[Creation],
    ) -> Result<Vec<(ObjectId, TransitionId)>, Cause> {
        let model = self.model;
        let ends = |object, artifact| {
            (
                self.before.lifecycle_state(model, object, artifact),
                after.lifecycle_state(model, object, artifact),
            )
        };
        let mut involved: BTreeSet<_> = self.subjects().collect();
        for (class, object) in self.before.reclassified(after) {
            if let ClassKind::State(artifact) = model[class].kind {
                involved.insert((object, artifact));
            }
        }
        // An instance that is created and deleted in the same event is in neither state, but must match too.
        for new in created {
            let artifacts = model
                .ancestors(new.class)
                .into_iter()
                .filter(|&class| model[class].kind == ClassKind::Artifact);
            involved.extend(artifacts.map(|artifact| (new.object, artifact)));
        }
        let mut matched = Vec::new();
        for (object, artifact) in involved {
            let (source, target) = ends(object, artifact);
            let fitting = self.leaving(artifact, source).filter(|&transition| {
                model[transition].target == target && model[transition].tag.is_none_or(|wanted| wanted == tag)
            });
            let (open, guarded) = self.split(object, fitting)?;
            if open.is_empty() {
                return Err(Cause::Unmatched { event: self.event, object, source, target, tag, guarded });
            }
            matched.extend(open.into_iter().map(|transition| (object, transition)));
        }
        Ok(matched)
    }

    fn subjects(&self) -> impl Iterator<Item = (ObjectId, ClassId)> {
        self.model[self.event].subjects.iter().filter_map(|&(subject, artifact)| {
            let (_, value) = self.parameters.iter().find(|(parameter, _)| *parameter == subject)?;
            Some((value.as_object()?, artifact))
        })
    }

    fn leaving(&self, artifact: ClassId, source: Option<ClassId>) -> impl Iterator<Item = TransitionId> {
        self.model.transition_ids().filter(move |&id| {
            let transition = &self.model[id];
            (transition.event, transition.artifact, transition.source) == (self.event, artifact, source)
        })
    }

    /// The transitions that are open for the object, and those that their guard closes.
    fn split(
        &self,
        object: ObjectId,
        transitions: impl Iterator<Item = TransitionId>,
    ) -> Result<(Vec<TransitionId>, Vec<TransitionId>), Limit> {
        let (mut open, mut guarded) = (Vec::new(), Vec::new());
        for id in transitions {
            let mut bindings = self.parameters.to_vec();
            bindings.extend(self.model[id].this.map(|this| (this, Value::Object(object))));
            match &self.model[id].guard {
                Some(guard) if !holds(self.model, self.before, &bindings, guard)? => guarded.push(id),
                _ => open.push(id),
            }
        }
        Ok((open, guarded))
    }
}
