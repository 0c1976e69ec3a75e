//! The slots of a workflow and of those that it calls, in one list.
//!
//! The typed variables of `.bauml` workflows are shared by name, as their other variables are. Any other callee has
//! slots of its own, which start afresh at each call.

use std::sync::Arc;

use bauml_lang::source::Span;
use bauml_lang::workflow::{
    Access, Affects, Basis, Behaviour, Dialect, Node, NodeKind, Operand, SlotId, Test, Unmodelled, Update,
    Updates,
};

use super::{Builder, Frame};

fn shares_slots(behaviour: &Behaviour) -> bool {
    matches!(behaviour, Behaviour::Activity(activity) if activity.dialect == Dialect::Bauml)
}

impl Frame<'_> {
    /// The updates of this workflow, over the subject's slots.
    pub(super) fn updates(&self, updates: &Updates) -> Updates {
        let is_called = self.offset > 0;
        updates
            .iter()
            .map(|update| if is_called { Arc::new(update.renumbered(&self.slots)) } else { update.clone() })
            .collect()
    }
}

impl Builder {
    /// Gives each slot of a workflow its position in the subject.
    pub(super) fn adopt_slots(&mut self, behaviour: &Behaviour, span: Span) -> Vec<SlotId> {
        let own = match behaviour {
            Behaviour::Activity(activity) => &activity.slots,
            Behaviour::Net(net) | Behaviour::NetFile(net) => &net.slots,
        };
        let (slots, mut positions) = (&mut self.subject.net.slots, Vec::new());
        for slot in own {
            let shared = shares_slots(behaviour)
                .then(|| *self.shared_slots.entry(slot.name.clone()).or_insert(slots.len()));
            positions.push(shared.unwrap_or(slots.len()));
            match shared.and_then(|position| slots.get(position)) {
                None => slots.push(slot.clone()),
                Some(first) if first.sort != slot.sort => {
                    let what = format!(
                        "the variable `{}`, which has two types in workflows that share it",
                        slot.name
                    );
                    self.subject.unmodelled.push(Unmodelled { span, what, affects: Affects::Everything });
                }
                Some(_) => {}
            }
        }
        positions
    }

    /// The update with which a call starts its callee's own slots.
    pub(super) fn fresh_slots(&self, call: &Node, inside: &Frame) -> Option<Arc<Update>> {
        let is_own = matches!(call.kind, NodeKind::Call(_))
            && !shares_slots(&inside.library.workflows[inside.workflow].behaviour);
        let starts =
            inside.slots.iter().map(|&slot| self.subject.net.slots[slot].may_start_as(Operand::New(slot)));
        (is_own && !inside.slots.is_empty()).then(|| {
            Arc::new(Update { writes: inside.slots.to_vec(), test: Test::all(starts), basis: Basis::Unseen })
        })
    }

    /// A workflow may write a variable that only its caller or its callee gives a type. It then writes any value.
    pub(super) fn write_shared_slots(&mut self) {
        let (variables, net) = (&self.subject.variables, &mut self.subject.net);
        for step in net.transitions.iter_mut().filter(|_| !self.shared_slots.is_empty()) {
            let written = step.accesses.iter().filter(|access| matches!(access, Access::Write(_)));
            let written =
                written.map(|access| &variables[access.variable()]).filter(|variable| !variable.hidden);
            for &slot in written.filter_map(|variable| self.shared_slots.get(&variable.name)) {
                if !step.updates.iter().any(|update| update.writes.contains(&slot)) {
                    let test = net.slots[slot].allows(Operand::New(slot));
                    step.updates.push(Arc::new(Update { writes: vec![slot], test, basis: Basis::Stated }));
                }
            }
        }
    }
}
