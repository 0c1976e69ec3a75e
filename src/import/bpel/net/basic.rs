//! Basic activities: one step each, and one more for each fault that it may raise in its place.

use ahash::AHashSet;
use bauml_lang::workflow::{Access, Condition, ElementId, Place, PlaceId, Transition, VariableId};
use indexmap::IndexSet;

use super::{Builder, Context};
use crate::import::bpel::process::{Basic, Effect, Fault};

/// The step with its reads alone. An activity that faults writes nothing.
pub fn failing(step: &Transition) -> Transition {
    let mut written = AHashSet::new();
    let is_first_read = |access: &Access| match *access {
        Access::Read(variable) => !written.contains(&variable),
        Access::Write(variable) | Access::Forget(variable) => {
            written.insert(variable);
            false
        }
    };
    let accesses = step.accesses.iter().copied().filter(is_first_read).collect();
    Transition { accesses, updates: Vec::new(), ..step.clone() }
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
        if let Effect::Assign(copies) = &basic.effect {
            return self.assign(element, basic, copies, from, to);
        }
        let step = Transition { accesses: basic.accesses.clone(), ..Transition::executing(element) };
        let step = self.require_written(step.consumes([from]));
        self.risk(&step, basic);
        let step = match &basic.effect {
            Effect::None | Effect::Invoke | Effect::Assign(_) => step,
            Effect::Receive(inbound) => {
                if context.is_concurrent {
                    self.listen(&step, Some(*inbound));
                }
                self.receive(step, Some(*inbound), context)
            }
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
        self.add(step.updating(self.undeclared(&basic.undeclared)).produces([to]));
        self.note_writes(&basic.accesses);
    }

    pub(super) fn note_writes(&mut self, accesses: &[Access]) {
        for access in accesses {
            match *access {
                Access::Write(variable) => _ = self.surely_written.insert(variable),
                Access::Forget(variable) => _ = self.surely_written.remove(&variable),
                Access::Read(_) => {}
            }
        }
    }

    /// Lets a step raise the faults that the handlers around it catch: any of them if it invokes a partner,
    /// and otherwise the standard faults that its data can cause.
    fn risk(&mut self, step: &Transition, basic: &Basic) {
        match basic.effect {
            Effect::Invoke => self.risk_caught(step, |fault| Some(fault.clone())),
            _ => self.risk_standard(step, basic.risks, basic.likely_risk),
        }
    }

    /// Lets a step raise those of `risks` that a `catch` names, and `likely` where there is a `catchAll`.
    pub(super) fn risk_standard(&mut self, step: &Transition, risks: &[&str], likely: Option<&str>) {
        self.risk_caught(step, |caught| match caught.standard_name() {
            Some(name) => risks.contains(&name).then(|| caught.clone()),
            None => likely.filter(|_| *caught == Fault::default()).map(Fault::standard),
        });
    }

    /// Lets a step raise one fault for each enclosing handler. `raised` maps the fault that a handler catches
    /// to the one that the step may raise for it, if any.
    fn risk_caught(&mut self, step: &Transition, raised: impl Fn(&Fault) -> Option<Fault>) {
        self.budget.spend(self.catches.len());
        let risked: IndexSet<_> = self.catches.iter().filter_map(|catch| raised(&catch.fault)).collect();
        for fault in risked {
            self.report(failing(step), &fault);
        }
    }

    /// Where a handler catches `uninitializedVariable`, an early read leads there. Elsewhere the
    /// run goes on, so that one early read does not hide the next.
    pub(super) fn require_written(&mut self, step: Transition) -> Transition {
        let (fault, mut failure) = (Fault::standard("uninitializedVariable"), failing(&step));
        failure.accesses.retain(|read| !self.surely_written.contains(&read.variable()));
        let is_caught =
            self.catches.iter().any(|catch| catch.fault == fault || catch.fault == Fault::default());
        if !is_caught || failure.accesses.is_empty() {
            return step;
        }
        let all_written = self.all_written(failure.accesses.iter().map(|read| read.variable()));
        self.raise(failure.when(!all_written.clone()), fault);
        step.when(all_written)
    }

    pub(super) fn all_written(&mut self, variables: impl Iterator<Item = VariableId>) -> Condition {
        let flag =
            |variable| *self.written.entry(variable).or_insert_with(|| self.net.add_place(Place::flag()));
        Condition::All(variables.map(flag).map(Condition::marked).collect())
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
