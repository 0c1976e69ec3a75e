//! Runs a [`Scenario`], taking every choice from it.

use std::collections::BTreeSet;

use bauml_lang::model::{ClassId, Model, NodeId, Type};

use super::{
    Activation, Attempt, Cause, Choice, Chooser, Halt, Names, Next, Refusal, Run, State, Step, Upkeep, Value,
    Violation, check_initial,
};
use crate::interpret::scenario::{Datum, Execution, Move, ObjectId, Occurrence, Scenario};

/// The run that the scenario describes, or the first step at which the model does not allow it.
///
/// The last event need not commit. It becomes [`Run::attempt`] if it says where it `arrives`, or if a
/// transition's guard or a constraint stops it. Ask [`reaches`](super::reaches) whether such a run is a
/// witness.
pub fn replay(model: &Model, scenario: &Scenario) -> Result<Run, Refusal> {
    Player { model, upkeep: None }.replay(scenario)
}

/// The state after one more event, if it commits.
pub fn resume(model: &Model, state: &State, occurrence: &Occurrence) -> Option<State> {
    proceed(model, state, occurrence).ok().map(|step| step.state)
}

/// All that one more event does if it commits, and otherwise how far it gets.
pub fn proceed(model: &Model, state: &State, occurrence: &Occurrence) -> Result<Step, Box<Attempt>> {
    Player { model, upkeep: None }.occur(state, occurrence, false, &mut BTreeSet::new())
}

/// Replays scenarios, as a whole or in parts.
#[derive(Clone, Copy)]
pub struct Player<'a> {
    pub model: &'a Model,
    /// If given, only the rules that an event can have broken are checked after it.
    pub upkeep: Option<&'a Upkeep>,
}

impl Player<'_> {
    /// As [`replay`].
    pub fn replay(self, scenario: &Scenario) -> Result<Run, Refusal> {
        let run = Run { initial: State::from(&scenario.initial), ..Run::default() };
        match check_initial(self.model, &run.initial) {
            Ok(()) => self.finish(run, scenario),
            Err(cause) => Err(refusal(self.model, &run, cause)),
        }
    }

    /// Replays the rest of a scenario. `run` is what its initial state and its first events have given.
    pub fn finish(self, mut run: Run, scenario: &Scenario) -> Result<Run, Refusal> {
        run.bindings = scenario.bindings.iter().map(|(variable, datum)| (*variable, datum.into())).collect();
        let rest = scenario.events.get(run.events.len()..).unwrap_or_default();
        let mut known = if rest.is_empty() { BTreeSet::new() } else { run.objects().collect() };
        for (position, occurrence) in rest.iter().enumerate() {
            let is_last = position + 1 == rest.len();
            match self.occur(run.last_state(), occurrence, is_last, &mut known) {
                Ok(step) => run.events.push(step),
                Err(attempt) => {
                    let halt = attempt.halt.clone();
                    run.attempt = Some(*attempt);
                    if let Halt::Refused(cause) = halt
                        && !(is_last && is_obstacle(&cause, occurrence))
                    {
                        return Err(refusal(self.model, &run, cause));
                    }
                }
            }
        }
        Ok(run)
    }

    /// One more event, if it commits.
    pub fn step(self, state: &State, occurrence: &Occurrence) -> Option<Step> {
        self.occur(state, occurrence, false, &mut BTreeSet::new()).ok()
    }

    /// Makes the moves of an event, and shows `visit` how things stand before each.
    pub fn trace(
        self,
        state: &State,
        occurrence: &Occurrence,
        mut visit: impl FnMut(&Activation, Next),
    ) -> Result<(), Cause> {
        let arguments: Vec<Value> = occurrence.arguments.iter().map(Value::from).collect();
        let mut activation = Activation::start(self.model, state, occurrence.event, &arguments)?;
        let mut script =
            Script { moves: occurrence.moves.iter(), execution: None, known: &mut BTreeSet::new() };
        while let Some(next) = script.next(&activation) {
            visit(&activation, next);
            activation.advance(next, &mut script)?;
        }
        Ok(())
    }

    fn occur(
        self,
        state: &State,
        occurrence: &Occurrence,
        is_last: bool,
        known: &mut BTreeSet<ObjectId>,
    ) -> Result<Step, Box<Attempt>> {
        let (event, arguments): (_, Vec<Value>) =
            (occurrence.event, occurrence.arguments.iter().map(Value::from).collect());
        let mut activation = match Activation::start(self.model, state, event, &arguments) {
            Ok(activation) => activation,
            Err(cause) => {
                let halt = Halt::Refused(cause);
                return Err(Box::new(Attempt {
                    event,
                    arguments,
                    acts: Vec::new(),
                    halt,
                    state: state.clone(),
                }));
            }
        };
        let mut script = Script { moves: occurrence.moves.iter(), execution: None, known };
        let halt = match (activation.play(&mut script), &occurrence.arrives) {
            (Err(cause), _) => Halt::Refused(cause),
            (Ok(()), Some((node, given))) if is_last => arrival(&activation, *node, given),
            (Ok(()), _) => match activation.commit_with(self.upkeep) {
                Ok(step) => return Ok(step),
                Err(cause) => Halt::Refused(cause),
            },
        };
        Err(Box::new(activation.halt(halt)))
    }
}

fn arrival(activation: &Activation, node: NodeId, given: &[Datum]) -> Halt {
    let arguments = given.iter().cloned().enumerate().collect();
    let execution = Execution { node, arguments, result: None, created: Vec::new(), attributes: Vec::new() };
    let mut script = Script { moves: [].iter(), execution: Some(&execution), known: &mut BTreeSet::new() };
    match activation.arrive(node, &mut script) {
        Ok((_, arguments)) => Halt::Arrived(node, arguments),
        Err(cause) => Halt::Refused(cause),
    }
}

/// Whether a witness of a refusal could end with this cause, so that the scenario is not simply wrong.
fn is_obstacle(cause: &Cause, occurrence: &Occurrence) -> bool {
    match cause {
        Cause::Precondition { node, .. } => occurrence.arrives.as_ref().is_some_and(|(at, _)| at == node),
        Cause::Closed { guarded, .. } => !guarded.is_empty() && occurrence.moves.is_empty(),
        Cause::Unmatched { guarded, .. } => !guarded.is_empty(),
        Cause::Invalid(broken) => broken.iter().any(|rule| matches!(rule, Violation::Constraint { .. })),
        _ => false,
    }
}

fn refusal(model: &Model, run: &Run, cause: Cause) -> Refusal {
    let step = run.length();
    let place = match &run.attempt {
        Some(attempt) => format!("event {step}, {}", model[attempt.event].name),
        None => "the initial state".into(),
    };
    let message = format!("{place}: {}", cause.describe(model, &Names::in_run(model, run)));
    Refusal { step, cause: Box::new(cause), message }
}

struct Script<'a> {
    moves: std::slice::Iter<'a, Move>,
    execution: Option<&'a Execution>,
    /// Every object that the run has had.
    known: &'a mut BTreeSet<ObjectId>,
}

impl Chooser for Script<'_> {
    fn next(&mut self, _: &Activation) -> Option<Next> {
        Some(match self.moves.next()? {
            Move::Branch(edge) => Next::Branch(*edge),
            Move::Task(execution) => Next::Task(self.execution.insert(execution).node),
        })
    }

    fn value(&mut self, choice: Choice, _: &Type, _: &[ObjectId]) -> Option<Value> {
        let execution = self.execution?;
        match choice {
            Choice::Argument(position) => {
                execution.arguments.iter().find(|(at, _)| *at == position).map(|(_, datum)| datum.into())
            }
            Choice::Result => execution.result.as_ref().map(Value::from),
            Choice::Attribute(object, attribute) => {
                let mut given = execution.attributes.iter();
                given
                    .find(|entry| (entry.0, entry.1) == (object, attribute))
                    .map(|(_, _, value)| value.into())
            }
        }
    }

    fn identity(&mut self, effect: usize, _: ClassId) -> Option<ObjectId> {
        let &(_, object) = self.execution?.created.iter().find(|(at, _)| *at == effect)?;
        self.known.insert(object).then_some(object)
    }
}
