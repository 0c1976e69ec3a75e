//! The parts of a process that run several times, where the values can tell how often or in what order.
//!
//! The net lets a `forEach` run any number of rounds, overlaps at most two instances, and compensates at most two rounds.
//! Tokens cannot tell the difference, but a variable that such a part both reads and changes can. A `forEach` then counts
//! its rounds. For the others, no check passes that could depend on them.

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::{Access, Expression, Lowering, SlotId};

use super::values::uses;
use crate::import::bpel::process::{ActivityId, Kind, Loop, Process};

#[derive(Default)]
pub struct Rounds {
    /// The loops that count.
    pub counted: AHashSet<ActivityId>,
    /// The activities of which the source has runs that the net lacks, each with what is left out.
    pub narrowed: AHashMap<ActivityId, String>,
    /// Those that the net would run wrongly, so that it stops before them.
    pub barred: AHashMap<ActivityId, String>,
}

/// What one activity itself does to the slots.
#[derive(Default)]
struct Touch {
    reads: Vec<SlotId>,
    copies: Vec<SlotId>,
    /// What a message brings.
    receives: Vec<SlotId>,
}

struct Survey<'a> {
    process: &'a Process,
    lowering: &'a Lowering,
    touches: Vec<Touch>,
}

pub fn survey(process: &Process, lowering: &Lowering) -> Rounds {
    let mut rounds = Rounds::default();
    if lowering.slots.is_empty() {
        return rounds;
    }
    let mut survey = Survey { process, lowering, touches: Vec::new() };
    survey.touches = (0..process.activities.len()).map(|id| survey.touch(id)).collect();
    for (id, activity) in process.activities.iter().enumerate() {
        match &activity.kind {
            Kind::Loop(repeated) => survey.repetition(id, repeated, &mut rounds),
            Kind::Scope(scope) => {
                for (at, event) in scope.events.iter().enumerate().filter(|(_, event)| event.repeats) {
                    let Some(body) = event.body else { continue };
                    let has_second = scope.events[at..].iter().take(2).any(|event| event.is_second_instance);
                    // In 2.0, each instance has a message variable of its own.
                    let (message, mut outer) = (survey.written(&event.writes), survey.outer(body));
                    outer.retain(|slot| process.is_legacy || !message.contains(slot));
                    if survey.can_interfere(body, &outer, &message, has_second) {
                        let what = format!(
                            "how instances of {} share variables",
                            process.diagram[event.element].phrase()
                        );
                        rounds.narrowed.insert(body, what);
                    }
                    survey.compensations(body, &outer, &mut rounds);
                }
            }
            _ => {}
        }
    }
    rounds
}

impl Survey<'_> {
    fn written(&self, accesses: &[Access]) -> Vec<SlotId> {
        let changed = accesses.iter().filter(|access| !matches!(access, Access::Read(_)));
        let paths = changed.filter_map(|access| self.process.paths.get(&access.variable()));
        paths.flat_map(|path| self.lowering.slots_of(path)).collect()
    }

    fn touch(&self, id: ActivityId) -> Touch {
        let activity = &self.process.activities[id];
        let ((mut read, copies), mut touch) = (uses(activity), Touch::default());
        // The numbers with which a `forEach` counts are its own.
        let is_counting = matches!(activity.kind, Kind::Loop(_));
        for copy in copies {
            let slots = self.lowering.slots_of(&copy.target);
            read.extend(copy.source.as_ref().filter(|_| !slots.is_empty()));
            let written = if copy.source.is_some() { &mut touch.copies } else { &mut touch.receives };
            written.extend(slots.into_iter().filter(|_| !is_counting));
        }
        let read = read.into_iter().flat_map(Expression::variables);
        touch.reads = read.flat_map(|path| self.lowering.slots_of(path)).collect();
        match &activity.kind {
            Kind::Basic(basic) => touch.receives.extend(self.written(&basic.accesses)),
            Kind::Choice { branches, .. } => {
                touch.receives.extend(branches.iter().flat_map(|branch| self.written(&branch.writes)));
            }
            _ => {}
        }
        touch
    }

    /// An activity and all that it holds.
    fn inside(&self, id: ActivityId) -> impl Iterator<Item = ActivityId> {
        let mut pending = vec![id];
        std::iter::from_fn(move || {
            pending.pop().inspect(|&next| pending.extend(self.process.activities[next].kind.parts()))
        })
    }

    /// The slots that a body touches, of the variables that are declared outside it.
    fn outer(&self, body: ActivityId) -> AHashSet<SlotId> {
        let touches = self.inside(body).map(|id| &self.touches[id]);
        let touched = touches.flat_map(|touch| [&touch.reads, &touch.copies, &touch.receives]).flatten();
        let mut outer: AHashSet<_> = touched.copied().collect();
        for scope in self.inside(body).filter_map(|id| self.process.scope(id)) {
            self.written(&scope.opening).iter().for_each(|slot| _ = outer.remove(slot));
        }
        outer
    }

    /// Those of the `outer` slots that a copy in the body changes.
    fn copied(&self, body: ActivityId, outer: &AHashSet<SlotId>) -> AHashSet<SlotId> {
        self.inside(body)
            .flat_map(|id| &self.touches[id].copies)
            .filter(|slot| outer.contains(slot))
            .copied()
            .collect()
    }

    /// Whether one instance of a body could change what another is in the middle of using. `message` is what its start
    /// writes. A second instance in the net is enough where they only write, or only receive.
    fn can_interfere(
        &self,
        body: ActivityId,
        outer: &AHashSet<SlotId>,
        message: &[SlotId],
        has_second: bool,
    ) -> bool {
        let (touches, copied) = (|| self.inside(body).map(|id| &self.touches[id]), self.copied(body, outer));
        let received =
            touches().flat_map(|touch| &touch.receives).chain(message).filter(|slot| outer.contains(slot));
        let changed: AHashSet<_> = received.chain(&copied).collect();
        let meets = |slots: &[SlotId]| slots.iter().any(|slot| changed.contains(slot));
        let readers = touches().filter(|touch| meets(&touch.reads)).count();
        let users = touches().filter(|touch| meets(&touch.reads) || meets(&touch.copies)).count();
        let is_isolated = self.process.scope(body).is_some_and(|scope| scope.is_isolated);
        !is_isolated && users > 1 && (!has_second || (readers > 0 && !copied.is_empty()))
    }

    /// Bars the compensation handlers in a repeated body whose result depends on how many rounds are compensated.
    fn compensations(&self, body: ActivityId, outer: &AHashSet<SlotId>, rounds: &mut Rounds) {
        for id in self.inside(body) {
            let Some(handler) = self.process.scope(id).and_then(|scope| scope.compensation) else { continue };
            let reads = self.inside(handler).any(|id| !self.touches[id].reads.is_empty());
            if reads && !self.copied(handler, outer).is_empty() {
                let scope = self.process.diagram[self.process.activities[id].element].phrase();
                rounds
                    .barred
                    .insert(handler, format!("what compensating each round of {scope} does to variables"));
            }
        }
    }

    fn repetition(&self, id: ActivityId, repeated: &Loop, rounds: &mut Rounds) {
        let (body, repeats) = (repeated.round.body, repeated.again.may_be(true));
        let name = self.process.diagram[self.process.activities[id].element].phrase();
        let counter = self.written(repeated.round.counter.map(Access::Write).as_slice());
        let mut outer = self.outer(body);
        outer.retain(|slot| !counter.contains(slot));
        if repeats {
            self.compensations(body, &outer, rounds);
        }
        let Some(counting) = &repeated.counting else { return };
        let copied = self.copied(body, &outer);
        let feeds_back =
            self.inside(body).flat_map(|id| &self.touches[id].reads).any(|slot| copied.contains(slot));
        // An opaque bound allows any number of rounds anyway.
        if !counter.is_empty() || (feeds_back && repeats && counting.has_known_bounds()) {
            rounds.counted.insert(id);
            if counting.may_end_early {
                rounds
                    .barred
                    .insert(id, format!("after how many rounds the `completionCondition` ends {name}"));
            }
        }
        let depends_on_order = !counter.is_empty() && !copied.is_empty();
        if repeated.is_parallel
            && (depends_on_order || self.can_interfere(body, &outer, &[], repeated.second.is_some()))
        {
            rounds.narrowed.insert(body, format!("how the branches of {name} share variables"));
        }
    }
}
