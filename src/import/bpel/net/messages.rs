//! Requests that are open, and receives that wait for the same message at once.

use bauml_lang::workflow::{Condition, PlaceId, Transition, TransitionId};

use super::basic::failing;
use super::{Builder, Context};
use crate::import::bpel::process::{ActivityId, Fault, Inbound};

/// A `receive`, a branch of a `pick` or an event handler, on a channel that has others.
#[derive(Clone)]
pub struct Receiver {
    is_waiting: Condition,
    is_handler: bool,
    /// The step that reports `conflictingReceive`. Its guard is finished once all receivers are known.
    conflict: Option<TransitionId>,
}

impl Builder<'_> {
    /// Makes a step open its request, and create the instance.
    pub(super) fn receive(
        &mut self,
        mut step: Transition,
        inbound: Option<Inbound>,
        context: Context,
    ) -> Transition {
        let Some(inbound) = inbound else { return step };
        if let Some((request, open)) = inbound.request.and_then(|id| Some((id, self.requests[id]?))) {
            if !(context.is_concurrent && self.process.requests[request].is_told_apart) {
                self.raise(
                    failing(&step).when(Condition::marked(open)),
                    Fault::standard("conflictingRequest"),
                );
            }
            step = step.when(Condition::Empty(vec![open])).produces([open]);
        }
        let created = self.created.filter(|_| inbound.creates_instance);
        step.resets(created).produces(created)
    }

    /// Notes that a message is awaited while `step` is enabled. An event handler takes no token.
    pub(super) fn listen(&mut self, step: &Transition, inbound: Option<Inbound>) {
        let channel = inbound.and_then(|inbound| inbound.channel);
        let Some(channel) = channel.filter(|&channel| self.process.receivers[channel] > 1) else { return };
        let conflict = self.report(failing(step), &Fault::standard("conflictingReceive"));
        let receiver =
            Receiver { is_waiting: step.enabling(), is_handler: step.consume.is_empty(), conflict };
        self.receivers[channel].push(receiver);
    }

    /// Lets each receiver fault while another on its channel waits. The fault goes to the one that came
    /// later, which between an activity and a handler that listens all along is the activity.
    pub(super) fn find_conflicts(&mut self) {
        for receivers in std::mem::take(&mut self.receivers) {
            self.budget.spend(receivers.len().saturating_mul(receivers.len() * 16));
            for (position, receiver) in receivers.iter().enumerate().filter(|_| !self.budget.is_spent()) {
                let Some(conflict) = receiver.conflict else { continue };
                let rivals = receivers.iter().enumerate().filter(|&(other, rival)| {
                    other != position && (rival.is_handler || !receiver.is_handler)
                });
                let any_waits = Condition::Any(rivals.map(|(_, rival)| rival.is_waiting.clone()).collect());
                let step = &mut self.net.transitions[conflict];
                step.guard = std::mem::take(&mut step.guard).and(any_waits);
            }
        }
    }

    /// Raises `missingReply` after an activity that leaves open a request which nothing later can answer.
    /// Returns the place at which the activity proper ends.
    pub(super) fn require_replies(&mut self, id: ActivityId, to: PlaceId) -> PlaceId {
        let Some(open) = self.due.get(&id).cloned() else { return to };
        let exit = self.process.activities[id].exit;
        let from = self.place(exit);
        let is_answered = Condition::Empty(open.clone());
        self.add(Transition::default().consumes([from]).when(is_answered.clone()).produces([to]));
        let step = Transition::default().consumes([from]).when(!is_answered).resets(open);
        self.raise(step, Fault::standard("missingReply"));
        from
    }
}
