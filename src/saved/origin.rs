//! A saved run or state that a model is to start from.

use std::path::Path;

use bauml_lang::model::snapshot::Start;
use bauml_lang::model::{ClassKind, Expr, Loop, Matcher, Model, Moment, Query, QueryKind, Type};
use bauml_lang::source::Diagnostic;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::from_str;

use super::follow::{Played, play};
use super::read::find;
use super::{Difference, Reader, SavedRun, Writer, parse};
use crate::interpret::{Cause, State, evaluate, violations};

/// Where `check --from` starts: the end of a saved run, or a state by itself.
#[derive(Clone, Debug)]
pub struct Origin {
    /// What messages call it, such as the name of its file.
    pub label: String,
    /// A state by itself is a run with no event.
    pub run: SavedRun,
}

/// The fields that a state has and no other saved file does.
#[derive(Deserialize)]
#[serde(expecting = "a state, a scenario, a suite or a report")]
struct Outline {
    objects: Option<IgnoredAny>,
    links: Option<IgnoredAny>,
}

impl Origin {
    /// The runs in the text, which is a state or anything that [`parse`] reads.
    pub fn runs(text: &str, model: &Path) -> serde_json::Result<Vec<SavedRun>> {
        match from_str(text)? {
            Outline { objects: None, links: None } => parse(text, model),
            _ => Ok(vec![SavedRun { initial: from_str(text)?, ..SavedRun::default() }]),
        }
    }

    /// The run that has this name, or with no name the only one.
    pub fn choose(label: String, mut runs: Vec<SavedRun>, name: Option<&str>) -> Result<Origin, String> {
        let names = || runs.iter().enumerate().filter_map(|(at, run)| Some((run.name.as_deref()?, at)));
        let at = match name {
            Some(name) => find("scenario", name, names()).map_err(|error| format!("in {label}, {error}"))?,
            None if runs.len() == 1 => 0,
            None => {
                let (count, first) = (runs.len(), names().next().map_or("NAME", |(name, _)| name));
                return Err(format!("{label} has {count} scenarios; name one, as in '{label}#{first}'"));
            }
        };
        Ok(Origin { label, run: runs.swap_remove(at) })
    }

    /// Makes the state that the run ends in the model's only initial one. The run may start in any valid state.
    pub fn apply(&self, model: &mut Model) -> Result<(), Diagnostic> {
        let is_valid = |state: &State| {
            let mut broken = violations(model, state)?;
            // Data that does not fit the model can break one rule thousands of times.
            broken.truncate(1);
            if broken.is_empty() { Ok(()) } else { Err(Cause::Invalid(broken)) }
        };
        let Played { reader, run, .. } = play(model, &self.run, is_valid).map_err(|why| self.refusal(why))?;
        // `initially` no longer applies, but every proof assumes that one object holds the clock and the constants.
        for class in model.class_ids().filter(|&class| model[class].kind == ClassKind::Singleton) {
            if run.last_state().members(class).count() != 1 {
                let message =
                    format!("it needs exactly one `{}`, for the clock and the constants", model[class].name);
                return Err(self.refusal(Difference { step: 0, message, span: Some(model[class].span) }));
            }
        }
        // A witness lists these objects in order, so it is read back with the same ids if they have no gaps.
        let (writer, mut reader) = (Writer { model, names: reader.names }, Reader::new(model));
        let state = reader
            .state(&writer.state(run.last_state()))
            .map_err(|message| self.refusal(Difference { step: 0, message, span: None }))?;
        let names = state.objects().into_iter().map(|object| (object, reader.names.of(object))).collect();
        let start = Start { state: state.to_snapshot(model), names };
        let claims =
            model.queries.iter().filter_map(|query| closed_form(model, query)).chain(model.initially.clone());
        let facts = claims
            .filter(|claim| evaluate(model, &state, &[], claim).is_ok_and(|value| value.is_true()))
            .collect();
        model.start_in(start);
        // A proof cannot look at each object of a large state, so it is told what the interpreter has found true there.
        model.initially = facts;
        Ok(())
    }

    fn refusal(&self, Difference { step, message, span }: Difference) -> Diagnostic {
        let place = if step == 0 { String::new() } else { format!("at event {step}, ") };
        let help = Some("checks can start only from a state that keeps all the rules of the model".into());
        Diagnostic { span, message: format!("cannot start from {}: {place}{message}", self.label), help }
    }
}

/// That the condition of an `always` query holds for all objects, if those are all that it ranges over.
fn closed_form(model: &Model, query: &Query) -> Option<Expr> {
    let (QueryKind::Always, [step]) = (query.kind, &query.steps[..]) else { return None };
    let Matcher::Condition(condition) = &step.matcher else { return None };
    query.variables.iter().try_fold(condition.clone(), |body, &variable| {
        let objects = Expr::instances(model[variable].ty.class()?, Moment::Now, body.span);
        Some(Expr::looping(Loop::ForAll, objects, vec![variable], body, Type::Boolean))
    })
}
