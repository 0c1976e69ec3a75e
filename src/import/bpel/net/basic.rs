//! Basic activities: one step each, and one more for each fault that it may raise in its place.

use ahash::AHashSet;
use bauml_lang::workflow::{Access, Condition, ElementId, Place, PlaceId, Transition};
use indexmap::IndexSet;

use super::{Builder, Context};
use crate::import::bpel::process::{Basic, Effect, Fault, Inbound};

/// The step with its reads alone. An activity that faults writes nothing.
fn failing(step: &Transition) -> Transition {
    let mut written = AHashSet::new();
    let is_first_read = |access: &Access| match *access {
        Access::Read(variable) => !written.contains(&variable),
        Access::Write(variable) | Access::Forget(variable) => {
            written.insert(variable);
            false
        }
    };
    Transition { accesses: step.accesses.iter().copied().filter(is_first_read).collect(), ..step.clone() }
}

impl Builder<'_> {
    pub(super) fn basic(
        &mut self,
        element: ElementId,
        basic: &Basic,
        from: PlaceId,
        to: PlaceId,
        context: Context,
    ) {
        let step = Transition { accesses: basic.accesses.clone(), ..Transition::executing(element) }
            .consumes([from]);
        let step = self.require_written(step);
        let is_risked = |fault: &Fault| match basic.effect {
            Effect::Invoke => true,
            _ => fault.standard_name().is_some_and(|name| basic.risks.contains(&name)),
        };
        self.budget.spend(self.catches.len());
        let risked: IndexSet<_> =
            self.catches.iter().map(|catch| &catch.fault).filter(|fault| is_risked(fault)).collect();
        for fault in risked {
            self.report(failing(&step), fault);
        }
        let step = match &basic.effect {
            Effect::None | Effect::Invoke => step,
            Effect::Receive(inbound) => self.receive(step, Some(*inbound), context),
            Effect::Reply(request) => {
                let open = request.and_then(|request| self.requests[request]);
                if let Some(open) = open {
                    self.raise(
                        step.clone().when(Condition::Empty(vec![open])),
                        Fault::standard("missingRequest"),
                    );
                }
                step.consumes(open)
            }
            Effect::Throw(fault) => return self.raise(step, fault.clone()),
            Effect::Rethrow => {
                for (fault, flag) in context.caught {
                    self.raise(step.clone().when(Condition::marked(*flag)), fault.clone());
                }
                return;
            }
            Effect::Exit => return self.add(step.produces([self.stopped])),
            Effect::Compensate(target) => {
                let start = self.compensate(context.handler_of, target.as_deref(), to, context);
                return self.add(step.produces([start]));
            }
        };
        self.add(step.produces([to]));
        let writes = basic.accesses.iter().filter(|access| matches!(access, Access::Write(_)));
        self.surely_written.extend(writes.map(|write| write.variable()));
    }

    /// Makes a step open its request, and create the instance.
    pub(super) fn receive(
        &mut self,
        mut step: Transition,
        inbound: Option<Inbound>,
        context: Context,
    ) -> Transition {
        let Some(inbound) = inbound else { return step };
        if let Some(open) = inbound.request.and_then(|request| self.requests[request]) {
            // Where another branch can still reply, a partner is taken to wait for that, unless a handler expects otherwise.
            let conflict = Fault::standard("conflictingRequest");
            if !context.is_concurrent || self.catches.iter().any(|catch| catch.fault == conflict) {
                self.raise(failing(&step).when(Condition::marked(open)), conflict);
            }
            step = step.when(Condition::Empty(vec![open])).produces([open]);
        }
        let created = self.created.filter(|_| inbound.creates_instance);
        step.resets(created).produces(created)
    }

    /// Where a handler catches `uninitializedVariable`, an early read leads there. Elsewhere the
    /// run goes on, so that one early read does not hide the next.
    fn require_written(&mut self, step: Transition) -> Transition {
        let (fault, mut failure) = (Fault::standard("uninitializedVariable"), failing(&step));
        failure.accesses.retain(|read| !self.surely_written.contains(&read.variable()));
        let is_caught =
            self.catches.iter().any(|catch| catch.fault == fault || catch.fault == Fault::default());
        if !is_caught || failure.accesses.is_empty() {
            return step;
        }
        let flag = |read: &Access| {
            *self.written.entry(read.variable()).or_insert_with(|| self.net.add_place(Place::flag()))
        };
        let all_written = Condition::All(failure.accesses.iter().map(flag).map(Condition::marked).collect());
        self.raise(failure.when(!all_written.clone()), fault);
        step.when(all_written)
    }

    /// Makes every step keep the `written` flags up to date.
    pub(super) fn track_written(&mut self) {
        for step in &mut self.net.transitions {
            let mut seen = AHashSet::new();
            for access in step.accesses.iter().rev().filter(|access| !matches!(access, Access::Read(_))) {
                if let Some(&flag) = self.written.get(&access.variable()).filter(|&&flag| seen.insert(flag)) {
                    step.reset.push(flag);
                    step.produce.extend(matches!(access, Access::Write(_)).then_some((flag, 1)));
                }
            }
        }
    }
}
