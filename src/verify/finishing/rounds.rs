//! Plans for an event whose loop may need any number of rounds.
//!
//! If a round leads back to where the event began, and to a valid state, then the rest of the event is like a new
//! occurrence of it there. So a round can be a plan that lowers a measure, as long as each plan starts with that event,
//! on the same instance. The state after a round is one that no run reaches, so no lemma may be assumed of it.

use bauml_lang::model::*;

use super::claim::Claim;
use super::ocl;
use super::plan::{Move, Strategy};

/// The first round of the move, if it makes several and a round may stand by itself.
pub fn first_round(model: &Model, claim: &Claim, step: &Move) -> Option<Move> {
    let id = step.script.event.filter(|_| claim.state.is_some() && is_on_the_instance(model, claim, step))?;
    let node = |cue: &Cue| match cue {
        Cue::Branch(edge) => model[id].edges[*edge].from,
        Cue::Call { node, .. } => *node,
    };
    let cues = &step.script.cues;
    let starts: Vec<usize> = (0..cues.len()).filter(|&at| node(&cues[at]) == node(&cues[0])).collect();
    let round = &cues[..*starts.get(1).filter(|_| starts.len() > 2)?];

    // The lifecycle must judge the event alike before and after the round.
    let tasks = round
        .iter()
        .filter_map(|cue| if let Cue::Call { task, .. } = cue { Some(&model[*task]) } else { None });
    let written: Vec<Slot> = tasks.flat_map(|task| task.writes.iter().copied()).collect();
    let mut is_noticed = written.iter().any(|slot| {
        matches!(slot, Slot::Class(class) if model.ancestors(*class).iter().any(|&above| model[above].kind == ClassKind::Artifact))
    });
    let reshapes = written.iter().any(|slot| matches!(slot, Slot::Class(_) | Slot::Association(_)));
    for guard in model.transitions.iter().filter(|arrow| arrow.event == id).flat_map(|arrow| &arrow.guard) {
        is_noticed |= reshapes;
        ocl::walk_with_defs(model, guard, &mut |part| {
            is_noticed |= matches!(part.kind, ExprKind::Attribute { attribute, .. } if written.contains(&Slot::Attribute(attribute)));
        });
    }
    // What the later rounds took from the inputs is not needed.
    let choices =
        round.iter().flat_map(|cue| if let Cue::Call { choices, .. } = cue { &choices[..] } else { &[] });
    let used = choices
        .filter_map(|(_, source)| if let Source::Input(input) = source { Some(input + 1) } else { None });
    let inputs = step.inputs[..used.max().unwrap_or(0).max(model[id].parameters.len())].to_vec();
    let picks = step
        .picks
        .iter()
        .filter(|pick| inputs.iter().any(|input| input.as_variable() == pick.as_variable()))
        .cloned()
        .collect();
    (!is_noticed).then(|| Move {
        picks,
        script: Script { event: Some(id), cues: round.to_vec(), is_round: true },
        inputs,
        tag: step.tag,
    })
}

/// Whether the event's arguments are the same in whatever state the plan is carried out.
fn is_on_the_instance(model: &Model, claim: &Claim, step: &Move) -> bool {
    let arguments =
        step.inputs.iter().take(step.script.event.map_or(0, |event| model[event].parameters.len()));
    arguments
        .map(Expr::as_variable)
        .all(|variable| variable.is_some_and(|one| claim.query.variables.contains(&one)))
}

impl Strategy {
    pub fn has_rounds(&self) -> bool {
        self.plans.iter().flat_map(|plan| &plan.moves).any(|step| step.script.is_round)
    }

    /// Whether the rounds, if there are any, are always followed by more of their event.
    pub fn completes_its_rounds(&self, model: &Model, claim: &Claim) -> bool {
        let event = self
            .plans
            .iter()
            .flat_map(|plan| &plan.moves)
            .find(|step| step.script.is_round)
            .map(|step| step.script.event);
        let goes_on =
            |step: &Move| Some(step.script.event) == event && is_on_the_instance(model, claim, step);
        event.is_none() || self.plans.iter().all(|plan| plan.moves.first().is_some_and(goes_on))
    }
}
