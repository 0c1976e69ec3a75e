//! Replays a run, and records it as steps and tokens on the diagram.

use std::collections::BTreeMap;

use bauml_lang::workflow::TransitionId;

use super::Explainer;
use crate::net::{Step, Stop, Tokens, Trace};
use crate::runtime::Fault;

impl Explainer<'_> {
    /// The transitions from `loop_from` on repeat for ever.
    pub(super) fn trace(&self, run: &[TransitionId], loop_from: Option<usize>) -> Result<Trace, Stop> {
        let (game, net) = (self.game, self.game.net);
        let mut marking = net.initial_marking();
        let mut tokens = Tokens::new();
        for place in net.places.iter().filter(|place| place.initial > 0) {
            place
                .element
                .into_iter()
                .for_each(|element| *tokens.entry(element).or_default() += u64::from(place.initial));
        }
        let mut trace = Trace { initial: tokens.clone(), ..Trace::default() };
        for (position, &id) in run.iter().enumerate() {
            if loop_from == Some(position) {
                trace.loop_from = Some(trace.steps.len());
            }
            if game.halted(&marking) || !game.ready(id, &marking) {
                return Err(Stop::Fault(Fault::Replay));
            }
            let transition = &net.transitions[id];
            let before: BTreeMap<_, _> = game.touched(id).map(|place| (place, marking[place])).collect();
            game.fire(id, &mut marking)?;
            let mut changes = Tokens::new();
            for (place, old) in before.into_iter().filter(|&(place, old)| marking[place] != old) {
                let Some(element) = net.places[place].element else { continue };
                let count = tokens.entry(element).or_default();
                *count = *count + u64::from(marking[place]) - u64::from(old);
                changes.insert(element, *count);
            }
            if let Some(element) = transition.element {
                let drawn = &self.subject.diagram[element];
                let (id, name, changes) =
                    (drawn.id.clone(), drawn.caption().to_owned(), changes.into_iter().collect());
                trace.steps.push(Step {
                    element,
                    id,
                    name,
                    span: drawn.span,
                    choice: transition.choice,
                    changes,
                    reads: Vec::new(),
                    writes: Vec::new(),
                });
            } else if let Some(step) = trace.steps.last_mut() {
                // Bookkeeping shows as part of the step before it.
                step.changes.retain(|(element, _)| !changes.contains_key(element));
                step.changes.extend(changes);
            } else {
                trace.initial.extend(changes);
            }
        }
        trace.initial.retain(|_, count| *count > 0);
        if loop_from == Some(run.len()) {
            trace.loop_from = Some(trace.steps.len());
        }
        Ok(trace)
    }
}
