//! Runs a [`Script`], taking every choice from it and from its inputs.

use bauml_lang::model::{Action, ClassId, Cue, Model, Opening, Script, Source, Type};

use super::evaluate::holds;
use super::{Act, Activation, Cause, Choice, Chooser, Next, State, Value, effects, violations};
use crate::interpret::scenario::ObjectId;

/// The state after the script, from a valid one. The objects that it creates get ids from `unused` on.
pub fn act_out(
    model: &Model,
    state: &State,
    script: &Script,
    inputs: &[Value],
    unused: usize,
) -> Result<State, Cause> {
    let mut prompter = Prompter { model, inputs, choices: &[], acts: Vec::new(), unused };
    let Some(event) = script.event else { return prompter.run_tasks(state, script) };
    let arguments = inputs.get(..model[event].parameters.len()).unwrap_or(inputs);
    let mut activation = Activation::start(model, state, event, arguments)?;
    let tokens = activation.tokens().to_vec();
    for cue in &script.cues {
        let next = match cue {
            Cue::Branch(edge) => Next::Branch(*edge),
            Cue::Call { node, choices, .. } => {
                prompter.choices = choices;
                Next::Task(*node)
            }
        };
        activation.advance(next, &mut prompter)?;
        prompter.acts.extend(activation.acts().last().cloned());
    }
    if script.is_round && activation.tokens() == tokens {
        return if_valid(model, activation.state().clone());
    }
    activation.commit().map(|step| step.state)
}

fn if_valid(model: &Model, state: State) -> Result<State, Cause> {
    let broken = violations(model, &state)?;
    if broken.is_empty() { Ok(state) } else { Err(Cause::Invalid(broken)) }
}

struct Prompter<'a> {
    model: &'a Model,
    inputs: &'a [Value],
    /// Those of the present cue.
    choices: &'a [(Opening, Source)],
    /// What each earlier cue did.
    acts: Vec<Act>,
    unused: usize,
}

impl<'a> Prompter<'a> {
    fn run_tasks(&mut self, state: &State, script: &'a Script) -> Result<State, Cause> {
        let (model, mut state) = (self.model, state.clone());
        for cue in &script.cues {
            let Cue::Call { node, task, choices } = cue else { continue };
            self.choices = choices;
            let mut bindings = Vec::new();
            for (at, &parameter) in model[*task].parameters.iter().enumerate() {
                let ty = &model[parameter].ty;
                bindings.push((
                    parameter,
                    effects::choose(model, &state, self, *task, Choice::Argument(at), ty)?,
                ));
            }
            let arguments: Vec<_> = bindings.iter().map(|(_, value)| value.clone()).collect();
            for (at, pre) in model[*task].pre.iter().enumerate() {
                if !holds(model, &state, &bindings, pre)? {
                    return Err(Cause::Precondition { node: *node, task: *task, arguments, unmet: vec![at] });
                }
            }
            let (performed, after) = effects::execute(model, &state, *node, *task, arguments, self)?;
            self.acts.push(Act::Task(performed));
            state = after;
        }
        if_valid(model, state)
    }
}

impl Chooser for Prompter<'_> {
    fn next(&mut self, _: &Activation) -> Option<Next> {
        None
    }

    fn value(&mut self, choice: Choice, ty: &Type, _: &[ObjectId]) -> Option<Value> {
        let opening = match choice {
            Choice::Argument(position) => Opening::Argument(position),
            Choice::Result => Opening::Result,
            Choice::Attribute(_, attribute) => Opening::Attribute(attribute),
        };
        match self.choices.iter().find(|(listed, _)| *listed == opening) {
            None => Some((&ty.plainest_value()).into()),
            Some((_, Source::Input(position))) => self.inputs.get(*position).cloned(),
            Some((_, Source::Created(cue, wanted))) => {
                let performed = self.acts.get(*cue)?.task()?;
                let effects = &self.model[performed.task].effects;
                let creation = performed.created.iter().find(|creation| {
                    matches!(effects[creation.effect].action, Action::Create { variable, .. } if variable == *wanted)
                });
                Some(Value::Object(creation?.object))
            }
        }
    }

    fn identity(&mut self, _: usize, _: ClassId) -> Option<ObjectId> {
        self.unused += 1;
        Some(ObjectId(self.unused - 1))
    }
}
