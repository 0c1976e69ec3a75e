//! A run in words: the starting data, then each event and what it changed.

use bauml_lang::model::{ClassKind, EventId, Model, NodeKind, Type, VariableId};

use crate::interpret::scenario::{Link, ObjectId};
use crate::interpret::{Act, Cause, Halt, Names, Run, State, Value, ocl_literal};
use crate::verify::InductionCounterexample;

pub(crate) struct Teller<'a> {
    pub model: &'a Model,
    pub names: Names,
}

/// One event of a run.
pub(crate) struct Chapter<'a> {
    /// `PickUpBicycle(b = bicycle1, u = user1)`
    pub call: String,
    /// Its tag, or where it stops.
    pub ending: String,
    /// Its tasks and decisions, in order.
    pub acts: Vec<String>,
    pub before: &'a State,
    /// The state after it. If it does not commit, that is the state before.
    pub after: &'a State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    Same,
    Added,
    Changed,
    Removed,
}

impl Mark {
    pub fn between(was: bool, is: bool) -> Self {
        match (was, is) {
            (false, true) => Self::Added,
            (true, false) => Self::Removed,
            _ => Self::Same,
        }
    }

    pub fn sign(self) -> &'static str {
        match self {
            Self::Same => " ",
            Self::Added => "+",
            Self::Changed => "~",
            Self::Removed => "-",
        }
    }
}

impl<'a> Teller<'a> {
    pub fn of_run(model: &'a Model, run: &Run) -> Self {
        Self { model, names: Names::in_run(model, run) }
    }

    pub fn of_state(model: &'a Model, state: &State) -> Self {
        Self { model, names: Names::in_state(model, state) }
    }

    /// A teller for a counterexample to induction, with the state before its step, and its event in words.
    pub fn of_open_step(model: &'a Model, step: &InductionCounterexample) -> (Self, State, String) {
        let state = State::from(&step.state);
        let teller = Self::of_state(model, &state);
        let call = teller.event(step.event, &step.arguments.iter().map(Value::from).collect::<Vec<_>>());
        (teller, state, call)
    }

    pub fn chapters<'r>(&self, run: &'r Run) -> Vec<Chapter<'r>> {
        let chapter = |event, arguments: &[Value], acts: &[Act], ending, before, after| Chapter {
            call: self.event(event, arguments),
            ending,
            // The one task of an event with its own contract would only repeat the event.
            acts: acts
                .iter()
                .filter(|_| !self.model[event].has_own_contract())
                .map(|act| self.act(event, act))
                .collect(),
            before,
            after,
        };
        let committed = run.events.iter().zip(run.states()).map(|(step, before)| {
            let ending = step.tag.word().to_owned();
            chapter(step.event, &step.arguments, &step.acts, ending, before, &step.state)
        });
        let attempt = run.attempt.iter().map(|attempt| {
            let ending = match &attempt.halt {
                Halt::Arrived(node, arguments) => {
                    format!("arrives at {}", self.task(attempt.event, *node, arguments))
                }
                Halt::Refused(cause) => {
                    format!("refused: {}", Cause::describe(cause, self.model, &self.names))
                }
            };
            chapter(
                attempt.event,
                &attempt.arguments,
                &attempt.acts,
                ending,
                run.last_state(),
                run.last_state(),
            )
        });
        committed.chain(attempt).collect()
    }

    /// The value as a table shows it: dates and enum values have no quotes or type name.
    pub fn value(&self, value: &Value, ty: &Type) -> String {
        match value {
            Value::Date(days) => bauml_lang::date::format(days),
            Value::Enum(id, position) => self.model[*id].literals.get(*position).cloned().unwrap_or_default(),
            _ => ocl_literal(self.model, &self.names, value, ty),
        }
    }

    /// `b = bicycle1, u = user1`
    pub fn bindings<'v>(&self, bindings: impl Iterator<Item = (&'v VariableId, &'v Value)>) -> String {
        let pair = |(&variable, value): (&VariableId, &Value)| {
            format!("{} = {}", self.model[variable].name, self.value(value, &self.model[variable].ty))
        };
        bindings.map(pair).collect::<Vec<_>>().join(", ")
    }

    pub fn event(&self, event: EventId, arguments: &[Value]) -> String {
        let event = &self.model[event];
        format!("{}({})", event.name, self.bindings(event.parameters.iter().zip(arguments)))
    }

    fn task(&self, event: EventId, node: usize, arguments: &[Value]) -> String {
        let node = &self.model[event].nodes[node];
        let NodeKind::Call { task, .. } = node.kind else { return node.name.clone() };
        format!("{}({})", node.name, self.bindings(self.model[task].parameters.iter().zip(arguments)))
    }

    fn act(&self, event: EventId, act: &Act) -> String {
        match act {
            Act::Branch(edge) => {
                let (nodes, edge) = (&self.model[event].nodes, &self.model[event].edges[*edge]);
                format!("{} -> {}", nodes[edge.from].name, nodes[edge.to].name)
            }
            Act::Task(performed) => {
                let result = self.model[performed.task].result.zip(performed.result.as_ref());
                let result = result.map(|(variable, value)| {
                    format!(" gives {}", self.value(value, &self.model[variable].ty))
                });
                self.task(event, performed.node, &performed.arguments) + &result.unwrap_or_default()
            }
        }
    }

    /// The most specific classes of the object.
    pub fn types(&self, state: &State, object: ObjectId) -> String {
        let types = state.types_of(self.model, object).into_iter();
        types.map(|class| self.model[class].name.as_str()).collect::<Vec<_>>().join(" & ")
    }

    /// Each object and link of the state.
    pub fn facts(&self, state: &State) -> Vec<String> {
        self.changes(&State::default(), state).into_iter().map(|(_, fact)| fact).collect()
    }

    pub fn changes(&self, before: &State, after: &State) -> Vec<(Mark, String)> {
        let mut changes = Vec::new();
        for object in after.objects() {
            if !before.exists(object) {
                changes.push((Mark::Added, self.object(after, object)));
            } else if let Some(change) = self.change(before, after, object) {
                changes.push((Mark::Changed, change));
            }
        }
        for object in before.objects().into_iter().filter(|&object| !after.exists(object)) {
            changes
                .push((Mark::Removed, format!("{} : {}", self.names.of(object), self.types(before, object))));
        }
        for (mark, state, other) in [(Mark::Added, after, before), (Mark::Removed, before, after)] {
            let links = state.links().filter(|link| link.object.is_none() && !other.has_link(link));
            changes.extend(links.map(|link| {
                (mark, format!("{}({})", self.model[link.association].name, self.ends(link).join(", ")))
            }));
        }
        changes
    }

    fn object(&self, state: &State, object: ObjectId) -> String {
        let links = state.links().filter(|link| link.object == Some(object));
        let attributes = state.attributes_of(object).map(|(attribute, value)| {
            format!("{} = {}", self.model[attribute].name, self.value(value, &self.model[attribute].ty))
        });
        let fields: Vec<_> = links.flat_map(|link| self.ends(link)).chain(attributes).collect();
        if self.holds_globals(state, object) {
            return fields.join(", ");
        }
        let fields = if fields.is_empty() { String::new() } else { format!(" ({})", fields.join(", ")) };
        format!("{} : {}{fields}", self.names.of(object), self.types(state, object))
    }

    fn change(&self, before: &State, after: &State, object: ObjectId) -> Option<String> {
        let (was, is) = (self.types(before, object), self.types(after, object));
        let mut parts = Vec::from_iter((was != is).then(|| format!("{was} -> {is}")));
        for &id in after.classes_of(object).flat_map(|class| &self.model[class].attributes) {
            let (attribute, old, new) =
                (&self.model[id], before.attribute(object, id), after.attribute(object, id));
            let show = |value| self.value(value, &attribute.ty);
            if old != new && before.is_in(object, attribute.owner) {
                parts.push(format!("{} {} -> {}", attribute.name, show(old), show(new)));
            } else if old != new {
                parts.push(format!("{} = {}", attribute.name, show(new)));
            }
        }
        let owner = if self.holds_globals(after, object) {
            String::new()
        } else {
            format!("{} : ", self.names.of(object))
        };
        (!parts.is_empty()).then(|| owner + &parts.join(", "))
    }

    /// Whether its attributes are the clock and the constants, which the user knows as no object's.
    fn holds_globals(&self, state: &State, object: ObjectId) -> bool {
        state.classes_of(object).any(|class| self.model[class].kind == ClassKind::Singleton)
    }

    fn ends(&self, link: &Link) -> Vec<String> {
        let roles = self.model[link.association].roles.iter();
        roles.zip(&link.ends).map(|(role, &end)| format!("{} = {}", role.name, self.names.of(end))).collect()
    }
}
