//! Events, and the lifecycles that they drive.

use super::Checker;
use super::names::enter;
use super::ocl::Scope;
use super::states::bare_name;
use crate::model::*;
use crate::syntax::{self, Name};

impl Checker<'_> {
    pub(super) fn event(&mut self, written: &syntax::Event) {
        if !enter(&mut self.names.events, &written.name.text, EventId(self.model.events.len())) {
            self.repeated("event", &written.name);
        }
        let (subjects, locals, nodes, edges) = Default::default();
        let (name, span, parameters) =
            (written.name.text.clone(), written.name.span, self.parameters(&written.parameters));
        let mut event = Event { name, parameters, subjects, locals, nodes, edges, span };
        // A contract depends on the lifecycles, so its activity comes later.
        if written.contract.is_none() {
            let errors = self.errors.len();
            self.activity(&mut event, written);
            if self.errors.len() == errors && !self.damage.is_incomplete(span) {
                self.flow(&event);
            }
        }
        self.model.events.push(event);
    }

    pub(super) fn lifecycle(&mut self, written: &syntax::Artifact) {
        let Some(artifact) = self.class_named(&written.class.name) else { return };
        if written.states.is_empty() && !self.damage.is_incomplete(written.span) {
            let message = format!("the artifact `{}` has no state", written.class.name.text);
            self.error(written.class.name.span, message, "add a `state`, or declare it as a `class`");
        }
        for transition in &written.transitions {
            self.transition(artifact, transition);
        }
    }

    fn transition(&mut self, artifact: ClassId, written: &syntax::Transition) -> Option<()> {
        self.distinct("source state", &written.sources);
        let sources = self.all(&written.sources, |this, source| this.state(artifact, source, "initial"));
        let target = self.state(artifact, &written.target, "final");
        let event = self.find("event", &written.event, |names| &names.events);
        let (sources, target, event) = (sources?, target?, event?);
        if sources.contains(&None) && (sources.len() > 1 || target.is_none()) {
            let message = "a transition from `initial` has no other source, and leads to a state";
            return self.fail(written.span, message, "write `initial -> State on Event` by itself");
        }

        let parameters = self.model[event].parameters.clone();
        for &source in &sources {
            self.scope = Scope::default();
            let this = source.map(|state| {
                self.enter_class(if sources.len() > 1 { artifact } else { state }, written.span)
            });
            self.scope = std::mem::take(&mut self.scope).with(&parameters);
            let guard = written.guard.as_ref().and_then(|guard| self.condition(guard));
            let (tag, span) = (written.tag, written.span);
            self.model.transitions.push(Transition {
                artifact,
                source,
                target,
                event,
                tag,
                this,
                guard,
                span,
            });
        }
        for parameter in parameters.into_iter().filter(|_| !sources.contains(&None)) {
            let class = self.model[parameter].ty.class();
            let is_subject = class.is_some_and(|class| {
                class == artifact || self.model[class].kind == ClassKind::State(artifact)
            });
            let subjects = &mut self.model[event].subjects;
            if let (true, Err(position)) = (is_subject, subjects.binary_search(&(parameter, artifact))) {
                subjects.insert(position, (parameter, artifact));
            }
        }
        Some(())
    }

    /// A state of the artifact, or no state for the word `outside`.
    fn state(&mut self, artifact: ClassId, name: &Name, outside: &str) -> Option<Option<ClassId>> {
        if name.is(outside) {
            return Some(None);
        }
        let is_own = |state: &ClassId| self.model[*state].kind == ClassKind::State(artifact);
        let states = self.names.states.get(&name.text).map_or(&[][..], Vec::as_slice);
        let class = self.names.types.get(&name.text).and_then(Type::class);
        let class = class.or_else(|| states.iter().copied().find(is_own)).or(states.first().copied());
        class.into_iter().for_each(|class| self.refer_to_type(name, &Type::Class(class)));
        let help = match class.map(|class| self.model[class].kind) {
            Some(ClassKind::State(owner)) if owner == artifact => return Some(class),
            Some(ClassKind::State(owner)) => {
                format!("it belongs to `{}`; a transition stays within one artifact", self.model[owner].name)
            }
            _ => self.suggest(
                &name.text,
                self.model[artifact]
                    .children
                    .iter()
                    .map(|&state| bare_name(self.model, state))
                    .chain([outside]),
                &format!("declare it: `state {}`", name.text),
            ),
        };
        self.unknown(name, format!("`{}` is not a state of `{}`", name.text, self.model[artifact].name), help)
    }
}
