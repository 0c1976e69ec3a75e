//! From the interpreter's data to the saved form.

use bauml_lang::model::{AttributeId, ClassId, EventId, Model, NodeId, NodeKind, Type, VariableId};
use serde_json::Value as Json;

use super::format::*;
use crate::interpret::scenario::{Link, ObjectId};
use crate::interpret::{Act, Attempt, Cause, Halt, Names, Performed, Run, State, Step, Value, Violation};

pub struct Writer<'a> {
    pub model: &'a Model,
    pub names: Names,
}

impl Writer<'_> {
    pub fn run(model: &Model, run: &Run) -> SavedRun {
        Self::run_with(model, run, true)
    }

    /// The initial state and the events, which are enough to replay it.
    pub fn run_without_states(model: &Model, run: &Run) -> SavedRun {
        Self::run_with(model, run, false)
    }

    fn run_with(model: &Model, run: &Run, has_states: bool) -> SavedRun {
        let writer = Writer { model, names: Names::in_run(model, run) };
        writer.steps(run, run.events.iter().map(Ok).chain(run.attempt.iter().map(Err)), has_states)
    }

    /// The run with these events, among which some may be refused.
    pub fn steps<'r>(
        &self,
        run: &Run,
        steps: impl IntoIterator<Item = Result<&'r Step, &'r Attempt>>,
        has_states: bool,
    ) -> SavedRun {
        let committed = |step: &Step| SavedEvent {
            tag: Some(step.tag.into()),
            state: has_states.then(|| self.state(&step.state)),
            ..self.event(step.event, &step.arguments, &step.acts)
        };
        let (variables, values): (Vec<_>, Vec<_>) = run.bindings.iter().cloned().unzip();
        SavedRun {
            initial: self.state(&run.initial),
            events: steps
                .into_iter()
                .map(|step| step.map_or_else(|attempt| self.attempt(attempt), committed))
                .collect(),
            bindings: self.arguments(&variables, &values),
            ..SavedRun::default()
        }
    }

    pub fn state(&self, state: &State) -> SavedState {
        let object = |object| {
            let mut classes: Vec<_> = state.classes_of(object).collect();
            classes.sort_by_key(|&class| self.model.ancestors(class).len());
            let attributes = classes.iter().flat_map(|&class| &self.model[class].attributes);
            let values = attributes.map(|&attribute| (attribute, state.attribute(object, attribute)));
            self.object(object, &classes, values.collect())
        };
        SavedState {
            objects: state.objects().into_iter().map(object).collect(),
            links: state.links().map(|link| self.link(link)).collect(),
        }
    }

    pub fn arguments(&self, parameters: &[VariableId], values: &[Value]) -> Fields {
        let parameters = parameters.iter().map(|&parameter| &self.model[parameter]);
        parameters
            .zip(values)
            .map(|(parameter, value)| (parameter.name.clone(), self.value(value, &parameter.ty)))
            .collect()
    }

    pub(crate) fn value(&self, value: &Value, ty: &Type) -> Json {
        match value {
            Value::Null | Value::Collection(_) | Value::Tuple(_) => Json::Null,
            Value::String(text) => text.as_ref().into(),
            Value::Number(number) if *ty == Type::Real => number.to_string().into(),
            Value::Number(number) => number.to_string().parse().map_or(Json::Null, Json::Number),
            Value::Boolean(truth) => (*truth).into(),
            Value::Date(days) => bauml_lang::date::format(days).into(),
            Value::Enum(id, position) => self.model[*id].literals.get(*position).cloned().into(),
            Value::Object(object) => self.names.of(*object).into(),
        }
    }

    /// Where two of the object's classes have an attribute of one name, it is written `Class.name`.
    fn object(
        &self,
        object: ObjectId,
        classes: &[ClassId],
        values: Vec<(AttributeId, &Value)>,
    ) -> SavedObject {
        let model = self.model;
        let field = |&(id, value): &(AttributeId, &Value)| {
            let attribute = &model[id];
            let is_shared =
                values.iter().any(|&(other, _)| other != id && model[other].name == attribute.name);
            let owner = if is_shared { format!("{}.", model[attribute.owner].name) } else { String::new() };
            (owner + &attribute.name, self.value(value, &attribute.ty))
        };
        SavedObject {
            id: self.names.of(object),
            classes: classes.iter().map(|&class| model[class].name.clone()).collect(),
            attributes: values.iter().map(field).collect(),
        }
    }

    fn link(&self, link: &Link) -> SavedLink {
        let association = &self.model[link.association];
        let ends = association.roles.iter().zip(&link.ends);
        SavedLink {
            association: association.name.clone(),
            ends: ends.map(|(role, &end)| (role.name.clone(), self.names.of(end).into())).collect(),
            object: link.object.map(|object| self.names.of(object)),
        }
    }

    fn event(&self, event: EventId, arguments: &[Value], acts: &[Act]) -> SavedEvent {
        let activity = &self.model[event];
        let mut saved = SavedEvent {
            event: activity.name.clone(),
            args: self.arguments(&activity.parameters, arguments),
            ..SavedEvent::default()
        };
        for act in acts {
            match act {
                Act::Task(performed) => saved.tasks.push(self.task(event, performed)),
                Act::Branch(edge) => saved.decisions.push(SavedDecision {
                    node: activity.nodes[activity.edges[*edge].from].name.clone(),
                    to: activity.nodes[activity.edges[*edge].to].name.clone(),
                    after: saved.tasks.len(),
                }),
            }
        }
        saved
    }

    fn call(&self, event: EventId, node: NodeId, arguments: &[Value]) -> SavedTask {
        let node = &self.model[event].nodes[node];
        let parameters = match node.kind {
            NodeKind::Call { task, .. } => self.model[task].parameters.as_slice(),
            _ => &[],
        };
        SavedTask {
            node: node.name.clone(),
            args: self.arguments(parameters, arguments),
            ..SavedTask::default()
        }
    }

    fn task(&self, event: EventId, performed: &Performed) -> SavedTask {
        let chosen_for = |object: ObjectId| -> Vec<_> {
            let chosen = performed.chosen.iter().filter(|(owner, ..)| *owner == object);
            chosen.map(|(_, attribute, value)| (*attribute, value)).collect()
        };
        let mut entering: Vec<_> = performed.chosen.iter().map(|&(object, ..)| object).collect();
        entering.sort();
        entering.dedup();
        entering.retain(|&object| performed.created.iter().all(|new| new.object != object));
        let entered = entering.into_iter().map(|object| {
            let mut classes: Vec<_> =
                chosen_for(object).iter().map(|&(id, _)| self.model[id].owner).collect();
            classes.dedup();
            self.object(object, &classes, chosen_for(object))
        });
        let result = self.model[performed.task].result.zip(performed.result.as_ref());
        SavedTask {
            result: result.map(|(variable, value)| self.value(value, &self.model[variable].ty)),
            created: performed
                .created
                .iter()
                .map(|new| self.object(new.object, &[new.class], chosen_for(new.object)))
                .collect(),
            entered: entered.collect(),
            ..self.call(event, performed.node, &performed.arguments)
        }
    }

    fn attempt(&self, attempt: &Attempt) -> SavedEvent {
        let mut saved = self.event(attempt.event, &attempt.arguments, &attempt.acts);
        let cause = match &attempt.halt {
            Halt::Arrived(node, arguments) => {
                saved.arrives = Some(self.call(attempt.event, *node, arguments));
                saved.state = Some(self.state(&attempt.state));
                return saved;
            }
            Halt::Refused(cause) => cause,
        };
        if let Cause::Precondition { node, arguments, .. } = cause {
            saved.arrives = Some(self.call(attempt.event, *node, arguments));
        }
        let (by, name) = rules_behind(self.model, cause).into_iter().next().unzip();
        let because = Some(cause.describe(self.model, &self.names));
        saved.refused = Some(SavedRefusal { by, name: name.flatten().map(String::from), because });
        saved
    }
}

/// The user's own rules that the cause comes from, with their names.
pub(super) fn rules_behind<'a>(model: &'a Model, cause: &Cause) -> Vec<(Rule, Option<&'a str>)> {
    match cause {
        Cause::Precondition { task, .. } => vec![(Rule::Precondition, Some(&model[*task].name))],
        Cause::Closed { guarded, .. } | Cause::Unmatched { guarded, .. } if !guarded.is_empty() => {
            vec![(Rule::Guard, None)]
        }
        Cause::Invalid(broken) => {
            let rule = |violation: &Violation| match violation {
                Violation::Constraint { constraint, .. } => {
                    Some((Rule::Constraint, Some(&*model[*constraint].name)))
                }
                _ => None,
            };
            broken.iter().filter_map(rule).collect()
        }
        _ => Vec::new(),
    }
}
