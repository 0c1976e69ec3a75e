//! What the lifecycles ask of an event: an open transition to start, and a matching one to commit.

use bauml_lang::model::{ClassId, ClassKind, EventId, TransitionId};

use super::events::Occurrence;
use crate::solver::datalog::Origin;
use crate::translate::Translation;
use crate::translate::logic::{Prop, Term, Var};
use crate::translate::ocl::values::{Env, Value};
use crate::translate::state::fluents::Fluent;
use crate::translate::state::{Scalar, State};

impl<'m> Translation<'m> {
    pub(crate) fn transitions(&self, event: EventId, artifact: ClassId) -> Vec<TransitionId> {
        let model = self.model;
        model
            .transition_ids()
            .filter(|&id| model[id].event == event && model[id].artifact == artifact)
            .collect()
    }

    /// The condition that the object is in this state of the artifact; with `None`, in none of them.
    pub(super) fn is_at(
        &self,
        state: &State,
        object: &Scalar,
        artifact: ClassId,
        class: Option<ClassId>,
    ) -> Prop {
        if let Some(class) = class {
            return self.is_in(state, object, class);
        }
        let others = self.model[artifact]
            .children
            .iter()
            .filter(|&&child| self.model[child].kind != ClassKind::State(artifact));
        !self.is_in(state, object, artifact)
            | Prop::any(others.map(|&other| self.is_in(state, object, other)))
    }

    pub(crate) fn is_at_source(&self, id: TransitionId, object: &Scalar, env: &Env) -> Prop {
        self.is_at(&env.now, object, self.model[id].artifact, self.model[id].source)
    }

    /// The condition that the transition's guard is true for the object. `env` holds the event's parameters.
    pub(crate) fn transition_guard(&mut self, id: TransitionId, object: &Scalar, env: &Env<'m>) -> Prop {
        let transition = &self.model[id];
        let Some(guard) = &transition.guard else { return true.into() };
        let mut env = env.clone();
        env.variables.extend(transition.this.map(|this| (this, Value::Scalar(object.clone()))));
        self.truth(guard, &env).yes
    }

    /// The condition that the subject has an open transition.
    pub(crate) fn may_move(
        &mut self,
        event: EventId,
        subject: &Scalar,
        artifact: ClassId,
        env: &Env<'m>,
    ) -> Prop {
        let transitions = self.transitions(event, artifact);
        let open = |id| self.is_at_source(id, subject, env) & self.transition_guard(id, subject, env);
        Prop::any(transitions.into_iter().map(open).collect::<Vec<_>>())
    }

    pub(crate) fn subjects(&self, event: EventId, env: &Env<'m>) -> Vec<(Scalar, ClassId)> {
        let subjects = self.model[event].subjects.iter();
        subjects
            .filter_map(|&(subject, artifact)| Some((self.as_scalar(&env.lookup(subject))?, artifact)))
            .collect()
    }

    fn lifecycle_origin(&mut self, event: EventId, artifact: ClassId) -> Option<Origin> {
        let model = self.model;
        let spans: Vec<_> = self.transitions(event, artifact).into_iter().map(|id| model[id].span).collect();
        let (artifact_name, event_name) = (&model[artifact].name, &model[event].name);
        match spans.first() {
            Some(&first) => {
                let near = spans.iter().filter(|span| span.file == first.file);
                let span = near.fold(first, |all, span| bauml_lang::source::Span {
                    start: all.start.min(span.start),
                    end: all.end.max(span.end),
                    ..all
                });
                self.origin(format!("the transitions of `{artifact_name}` on `{event_name}`"), span)
            }
            None => self.origin(
                format!("the lifecycle of `{artifact_name}`, which has no transition on `{event_name}`"),
                model[artifact].span,
            ),
        }
    }

    pub(crate) fn require_open_transitions(&mut self, event: EventId, starts: &Prop, env: &Env<'m>) {
        for (subject, artifact) in self.subjects(event, env) {
            let (open, origin) =
                (self.may_move(event, &subject, artifact, env), self.lifecycle_origin(event, artifact));
            self.rules.require(origin, starts, &open);
        }
    }

    /// The instances that must match a transition: the subjects, and those that the event creates, deletes or
    /// moves to another state. Each comes with the variables and the condition that range over it.
    ///
    /// In a hierarchy with other roots, an object may have no state either before or after. Its change then
    /// does not show whether it was created in the artifact. `surely` leaves such objects out.
    pub(crate) fn involved(
        &self,
        event: EventId,
        occurrence: &Occurrence<'m>,
        artifact: ClassId,
        surely: bool,
    ) -> Vec<(Scalar, Vec<Var>, Prop)> {
        let subjects =
            self.subjects(event, &occurrence.env).into_iter().filter(|(_, class)| *class == artifact);
        let mut involved: Vec<_> = subjects.map(|(subject, _)| (subject, Vec::new(), true.into())).collect();
        if let Some((change, after)) = occurrence.end.changes.get(&Fluent::Phase(artifact)) {
            let instance = self.object_variable(artifact);
            let (key, object): ([Term; 1], Scalar) = ([instance.term()], instance.term().into());
            let stays = self
                .reader(&occurrence.env.now, Fluent::Phase(artifact))
                .value(&key)
                .equals(&after.value(&key));
            let outside =
                |state| self.is_in(state, &object, artifact) & self.is_at(state, &object, artifact, None);
            let has_others = self.model[artifact]
                .children
                .iter()
                .any(|&child| self.model[child].kind != ClassKind::State(artifact));
            let unseen = if surely && self.roots[&self.words.objects(artifact)].len() > 1 {
                self.is_at(&occurrence.env.now, &object, artifact, None)
                    & self.is_at(&occurrence.end, &object, artifact, None)
            } else if has_others {
                outside(&occurrence.env.now) & self.is_at(&occurrence.end, &object, artifact, None)
            } else {
                false.into()
            };
            involved.push((object, vec![instance], change.drop.holds(&key) & !stays & !unseen));
        }
        involved
    }

    /// The condition that the object goes from the transition's source to its target, with its tag.
    pub(crate) fn follows(&self, id: TransitionId, object: &Scalar, occurrence: &Occurrence<'m>) -> Prop {
        let transition = &self.model[id];
        self.is_at_source(id, object, &occurrence.env)
            & self.is_at(&occurrence.end, object, transition.artifact, transition.target)
            & occurrence.has_tag(transition.tag)
    }

    pub(crate) fn matches(
        &mut self,
        id: TransitionId,
        object: &Scalar,
        quantified: &[Var],
        occurrence: &Occurrence<'m>,
    ) -> Prop {
        self.follows(id, object, occurrence)
            & self.transition_guard(id, object, &occurrence.env.under(quantified))
    }

    pub(crate) fn require_matching_transitions(&mut self, event: EventId, occurrence: &Occurrence<'m>) {
        let changed =
            occurrence.end.changes.keys().filter_map(|fluent| {
                if let Fluent::Phase(artifact) = fluent { Some(*artifact) } else { None }
            });
        let artifacts: std::collections::BTreeSet<_> =
            changed.chain(self.model[event].subjects.iter().map(|subject| subject.1)).collect();
        for artifact in artifacts {
            let origin = self.lifecycle_origin(event, artifact);
            for (object, quantified, involved) in self.involved(event, occurrence, artifact, true) {
                let transitions = self.transitions(event, artifact).into_iter();
                let matched = Prop::any(
                    transitions
                        .map(|id| self.matches(id, &object, &quantified, occurrence))
                        .collect::<Vec<_>>(),
                );
                self.rules.require(origin, &(occurrence.commits.clone() & involved), &matched);
            }
        }
    }
}
