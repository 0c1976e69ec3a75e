//! Why a run cannot go on.

use bauml_lang::model::{
    ClassId, EdgeId, EventId, Guard, Model, NodeId, Tag, TaskId, TransitionId, Type, VariableId,
};
use bauml_lang::source::Span;

use super::{Choice, Limit, Names, Value, Violation, ocl_literal};
use crate::interpret::scenario::ObjectId;

/// A scenario that is not a run of the model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// 0 for the initial state, else the number of the event.
    pub step: usize,
    pub cause: Box<Cause>,
    /// The step and the cause in words.
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Limit(Limit),
    /// The initial state has an instance of this class or association.
    StartsEmpty(String, Span),
    Initially(Span),
    /// The model has one initial state, and this is another.
    NotTheStart,
    Invalid(Vec<Violation>),
    /// The event takes this many arguments.
    Arity(usize),
    /// An argument of an event or a task is `null`, or not of its parameter's type.
    Argument {
        parameter: VariableId,
        value: Value,
    },
    /// A subject has no open transition. `guarded` lists the transitions that would be open but for their
    /// guard.
    Closed {
        event: EventId,
        subject: ObjectId,
        source: Option<ClassId>,
        guarded: Vec<TransitionId>,
    },
    NotArrived {
        event: EventId,
        node: NodeId,
    },
    Guard {
        event: EventId,
        edge: EdgeId,
    },
    /// A precondition is not true. `unmet` lists the positions of all such among the task's preconditions.
    Precondition {
        node: NodeId,
        task: TaskId,
        arguments: Vec<Value>,
        unmet: Vec<usize>,
    },
    Postcondition {
        task: TaskId,
        position: usize,
    },
    /// The chooser had no value of the right type.
    Unchosen {
        task: TaskId,
        choice: Choice,
    },
    /// The chooser had no fresh identity for an object of this class.
    NotNew(ClassId),
    /// Control is not at an end, or other tokens are left.
    Unfinished {
        event: EventId,
        waiting: Vec<NodeId>,
    },
    /// An instance matches no transition. `guarded` are those that it would match but for their guard.
    Unmatched {
        event: EventId,
        object: ObjectId,
        source: Option<ClassId>,
        target: Option<ClassId>,
        tag: Tag,
        guarded: Vec<TransitionId>,
    },
}

impl From<Limit> for Cause {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

impl Cause {
    /// Where the rule that stands in the way is written.
    pub fn span(&self, model: &Model) -> Option<Span> {
        Some(match self {
            Self::Limit(_) | Self::Arity(_) | Self::NotNew(_) | Self::NotTheStart => return None,
            Self::StartsEmpty(_, span) | Self::Initially(span) => *span,
            Self::Invalid(broken) => broken.first()?.span(model),
            Self::Argument { parameter, .. } => model[*parameter].span,
            Self::Closed { event, guarded, .. } | Self::Unmatched { event, guarded, .. } => {
                let guard = guarded.first().and_then(|&transition| model[transition].guard.as_ref());
                guard.map_or(model[*event].span, |guard| guard.span)
            }
            Self::NotArrived { event, node } => model[*event].nodes.get(*node)?.span,
            Self::Guard { event, edge } => model[*event].edges[*edge].span,
            Self::Precondition { task, unmet, .. } => model[*task].pre[*unmet.first()?].span,
            Self::Postcondition { task, position } => model[*task].post[*position].span,
            Self::Unchosen { task, .. } => model[*task].span,
            Self::Unfinished { event, .. } => model[*event].span,
        })
    }

    pub fn describe(&self, model: &Model, names: &Names) -> String {
        let node_name = |event: &EventId, node: NodeId| {
            model[*event].nodes.get(node).map_or("an unknown node".into(), |node| format!("`{}`", node.name))
        };
        let state_name =
            |state: &Option<ClassId>, none| state.map_or(none, |state| model[state].name.as_str());
        match self {
            Self::Limit(limit) => limit.to_string(),
            Self::StartsEmpty(name, _) => format!("{name} starts empty, since a task adds to it"),
            Self::Initially(_) => "an `initially` condition does not hold".into(),
            Self::NotTheStart => "it is not the state that runs were asked to start from".into(),
            Self::Invalid(broken) => {
                broken.iter().map(|violation| violation.describe(model, names)).collect::<Vec<_>>().join("; ")
            }
            Self::Arity(count) => format!("the event takes {count} arguments"),
            Self::Argument { parameter, value } => {
                let (parameter, value) = (&model[*parameter], ocl_literal(model, names, value, &Type::Any));
                match parameter.ty {
                    Type::Class(class) => {
                        format!(
                            "the argument `{}` is {value}, which is not in {}",
                            parameter.name, model[class].name
                        )
                    }
                    _ => format!("the argument `{}` is {value}, which is not of its type", parameter.name),
                }
            }
            Self::Closed { event, subject, source, guarded } => {
                let why = if guarded.is_empty() {
                    "which has no transition"
                } else {
                    "and no guard opens a transition"
                };
                let (subject, state) = (names.of(*subject), state_name(source, "no state"));
                format!("{subject} is in {state}, {why} on {}", model[*event].name)
            }
            Self::NotArrived { event, node } => {
                format!("control has not arrived at {}", node_name(event, *node))
            }
            Self::Guard { event, edge } => {
                let edge = &model[*event].edges[*edge];
                let why = if matches!(edge.guard, Guard::Else) {
                    "another edge is open"
                } else {
                    "its guard is not true"
                };
                format!("{} cannot go to {}: {why}", node_name(event, edge.from), node_name(event, edge.to))
            }
            Self::Precondition { task, arguments, unmet, .. } => {
                let task = &model[*task];
                let shown = task.parameters.iter().zip(arguments).map(|(&parameter, value)| {
                    format!(
                        "{} = {}",
                        model[parameter].name,
                        ocl_literal(model, names, value, &model[parameter].ty)
                    )
                });
                let which = clause("precondition", unmet.first().copied().unwrap_or(0), task.pre.len());
                format!("{which} of `{}({})` does not hold", task.name, shown.collect::<Vec<_>>().join(", "))
            }
            Self::Postcondition { task, position } => {
                let which = clause("postcondition", *position, model[*task].post.len());
                format!("{which} of `{}` is not true of the new state", model[*task].name)
            }
            Self::Unchosen { task, choice } => {
                let what = match *choice {
                    Choice::Argument(position) => {
                        format!("the argument `{}`", model[model[*task].parameters[position]].name)
                    }
                    Choice::Result => "its result".into(),
                    Choice::Attribute(_, attribute) => {
                        format!(
                            "the attribute `{}` of {}",
                            model[attribute].name, model[model[attribute].owner].name
                        )
                    }
                };
                format!("`{}` needs a value of the right type for {what}", model[*task].name)
            }
            Self::NotNew(class) => {
                format!("a new {} must differ from every earlier object", model[*class].name)
            }
            Self::Unfinished { event, waiting } => {
                let places: Vec<_> = waiting.iter().map(|&node| node_name(event, node)).collect();
                format!("the event does not come to an end: control waits at {}", places.join(" and "))
            }
            Self::Unmatched { event, object, source, target, tag, guarded } => {
                let tag = tag.word();
                let (source, target) = (state_name(source, "initial"), state_name(target, "final"));
                let why = if guarded.is_empty() {
                    "the lifecycle has no such transition"
                } else {
                    "its guard is not true"
                };
                format!(
                    "{} would go {source} -> {target} on {} [{tag}], but {why}",
                    names.of(*object),
                    model[*event].name
                )
            }
        }
    }
}

fn clause(kind: &str, position: usize, count: usize) -> String {
    if count == 1 { format!("the {kind}") } else { format!("{kind} {}", position + 1) }
}
