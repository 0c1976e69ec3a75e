//! Takes a run that was found in a derived model back to the model itself, by replaying its choices there.

use bauml_lang::model::{Literal, Model, Tag, Type};

use crate::interpret::scenario::{Datum, Scenario};
use crate::interpret::{Attempt, Run, State, Step, Value, proceed};

/// The choices of the events that committed.
pub fn scenario(model: &Model, run: &Run) -> Scenario {
    let bindings =
        run.bindings.iter().map(|(variable, value)| (*variable, datum(value, &model[*variable].ty)));
    Scenario {
        initial: run.initial.to_snapshot(model),
        events: run.events.iter().map(|step| step.occurrence(model)).collect(),
        bindings: bindings.collect(),
    }
}

/// The state that the acts of an event lead to, from the state before it.
pub fn state_within(model: &Model, before: &State, attempt: &Attempt) -> State {
    let Attempt { event, arguments, acts, state, .. } = attempt.clone();
    let occurrence =
        Step { event, arguments, acts, tag: Tag::Fail, transitions: Vec::new(), state }.occurrence(model);
    proceed(model, before, &occurrence).map_or_else(|halted| halted.state, |step| step.state)
}

pub fn datum(value: &Value, ty: &Type) -> Datum {
    value.to_datum(ty).unwrap_or(Datum::Plain(Literal::Null))
}

/// The value of an attribute or another plain datum, as a constant.
pub fn literal(value: &Value, ty: &Type) -> Literal {
    if let Datum::Plain(literal) = datum(value, ty) { literal } else { Literal::Null }
}
