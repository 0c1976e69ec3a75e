//! Takes a run that was found in a derived model back to the model itself, by replaying its choices there.

use bauml_lang::model::{EventId, Literal, Model, NodeKind, Type};

use crate::interpret::scenario::{Datum, Execution, Move, Occurrence, Scenario};
use crate::interpret::{Act, Attempt, Performed, Run, State, Value, proceed};

/// The choices of the events that committed.
pub fn scenario(model: &Model, run: &Run) -> Scenario {
    let bindings =
        run.bindings.iter().map(|(variable, value)| (*variable, datum(value, &model[*variable].ty)));
    Scenario {
        initial: run.initial.to_snapshot(model),
        events: run
            .events
            .iter()
            .map(|step| occurrence(model, step.event, &step.arguments, &step.acts))
            .collect(),
        bindings: bindings.collect(),
    }
}

/// The state that the acts of an event lead to, from the state before it.
pub fn state_within(model: &Model, before: &State, attempt: &Attempt) -> State {
    let occurrence = occurrence(model, attempt.event, &attempt.arguments, &attempt.acts);
    proceed(model, before, &occurrence).map_or_else(|halted| halted.state, |step| step.state)
}

pub fn datum(value: &Value, ty: &Type) -> Datum {
    value.to_datum(ty).unwrap_or(Datum::Plain(Literal::Null))
}

/// The value of an attribute or another plain datum, as a constant.
pub fn literal(value: &Value, ty: &Type) -> Literal {
    if let Datum::Plain(literal) = datum(value, ty) { literal } else { Literal::Null }
}

fn occurrence(model: &Model, event: EventId, arguments: &[Value], acts: &[Act]) -> Occurrence {
    let arguments = model[event].parameters.iter().zip(arguments);
    let chosen = |act: &Act| match act {
        Act::Branch(edge) => Move::Branch(*edge),
        Act::Task(performed) => Move::Task(execution(model, event, performed)),
    };
    Occurrence {
        event,
        arguments: arguments.map(|(&parameter, value)| datum(value, &model[parameter].ty)).collect(),
        moves: acts.iter().map(chosen).collect(),
        arrives: None,
    }
}

fn execution(model: &Model, event: EventId, performed: &Performed) -> Execution {
    let Performed { node, task, arguments, result, created, chosen } = performed;
    let is_open = |at: &usize| matches!(&model[event].nodes[*node].kind, NodeKind::Call { arguments, .. } if arguments[*at].is_none());
    let argument = |at: usize| (at, datum(&arguments[at], &model[model[*task].parameters[at]].ty));
    Execution {
        node: *node,
        arguments: (0..arguments.len()).filter(is_open).map(argument).collect(),
        result: result
            .as_ref()
            .zip(model[*task].result)
            .map(|(value, result)| datum(value, &model[result].ty)),
        created: created.iter().map(|creation| (creation.effect, creation.object)).collect(),
        attributes: chosen
            .iter()
            .map(|(object, id, value)| (*object, *id, literal(value, &model[*id].ty)))
            .collect(),
    }
}
