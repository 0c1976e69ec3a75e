//! The slots of a workflow and of those that it calls, in one list.
//!
//! The typed variables of `.bauml` workflows are shared by name, as their other variables are. Any other callee has
//! slots of its own, which start afresh at each call.

use std::sync::Arc;

use ahash::AHashMap;
use bauml_lang::workflow::{
    Access, Activity, Affects, Basis, Behaviour, Dialect, Node, NodeKind, Operand, Order, Slot, SlotId, Test,
    Unmodelled, Update, Updates, Workflow,
};

use super::{Builder, Frame, Library};

fn shares_slots(behaviour: &Behaviour) -> bool {
    matches!(behaviour, Behaviour::Activity(activity) if activity.dialect == Dialect::Bauml)
}

/// The typed variables of a workflow.
pub(super) fn shared(behaviour: &Behaviour) -> &[Slot] {
    match behaviour {
        Behaviour::Activity(activity) if shares_slots(behaviour) => &activity.slots,
        _ => &[],
    }
}

fn has_access(activity: &Activity, is_wanted: &dyn Fn(&Access) -> bool) -> bool {
    activity.nodes.iter().any(|node| {
        node.accesses.iter().any(is_wanted)
            || matches!(&node.kind, NodeKind::Subprocess(body) if has_access(body, is_wanted))
    })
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
    pub(super) fn adopt_slots(&mut self, behaviour: &Behaviour) -> Vec<SlotId> {
        let own = match behaviour {
            Behaviour::Activity(activity) => &activity.slots,
            Behaviour::Net(net) | Behaviour::NetFile(net) => &net.slots,
        };
        let slots = &mut self.subject.net.slots;
        let position = |slot: &Slot| {
            let mut add = || {
                slots.push(slot.clone());
                slots.len() - 1
            };
            match shares_slots(behaviour) {
                true => *self.shared_slots.entry(slot.name.clone()).or_insert_with(add),
                false => add(),
            }
        };
        own.iter().map(position).collect()
    }

    /// Gives each typed variable the first value of its outermost declaration, and reports declarations that clash.
    pub(super) fn declare_shared_slots(&mut self, library: &Library, root: usize) {
        let mut depths = AHashMap::new();
        for (position, depth) in if library.has_typed { library.called_from(root) } else { Vec::new() } {
            let Workflow { behaviour, span, .. } = &library.workflows[position];
            let positions = if shares_slots(behaviour) { self.adopt_slots(behaviour) } else { Vec::new() };
            for (slot, position) in shared(behaviour).iter().zip(positions) {
                let first = &mut self.subject.net.slots[position];
                let is_outermost = *depths.entry(position).or_insert(depth) == depth;
                let clash = match &slot.initial {
                    _ if first.sort != slot.sort => "types",
                    Some(own) if is_outermost && first.initial.get_or_insert(own.clone()) != own => {
                        "first values"
                    }
                    _ => continue,
                };
                let what =
                    format!("the variable `{}`, which has two {clash} in workflows that share it", slot.name);
                self.subject.unmodelled.push(Unmodelled { span: *span, what, affects: Affects::Everything });
            }
        }
    }

    /// Whether a call that is not inlined could test or change a typed variable. Then it is no plain action: it need
    /// not return, nor leave the values as they were.
    pub(super) fn recursion_meets_values(&self, callee: &str, library: &Library) -> bool {
        let meets_values = |(position, _): (usize, usize)| {
            let Workflow { behaviour, variables, .. } = &library.workflows[position];
            let is_typed = |access: &Access| {
                matches!(access, Access::Write(_))
                    && self.shared_slots.contains_key(&variables[access.variable()].name)
            };
            match behaviour {
                _ if !shared(behaviour).is_empty() => true,
                Behaviour::Activity(activity) => has_access(activity, &is_typed),
                Behaviour::Net(net) | Behaviour::NetFile(net) => {
                    net.transitions.iter().flat_map(|step| &step.accesses).any(is_typed)
                }
            }
        };
        let callee = library.positions.get(callee).filter(|_| !self.shared_slots.is_empty());
        callee.is_some_and(|&callee| library.called_from(callee).into_iter().any(meets_values))
    }

    /// In a call's postcondition, `x@pre` is the value at its start, which the callee may change. Returns the updates that
    /// keep such values when it starts, and those that put them back just before the postcondition writes.
    pub(super) fn earlier_values(&mut self, post: &[Arc<Update>]) -> [Updates; 2] {
        let copy = |from: SlotId, to: SlotId| {
            let test = Test::compare(&Operand::New(to).into(), Order::Equal, &Operand::Old(from).into());
            Arc::new(Update { writes: vec![to], test, basis: Basis::Unseen })
        };
        let (slots, mut updates) = (&mut self.subject.net.slots, [Vec::new(), Vec::new()]);
        for update in post {
            for slot in update.test.reads().into_iter().filter(|slot| update.writes.contains(slot)) {
                updates[0].push(copy(slot, slots.len()));
                updates[1].push(copy(slots.len(), slot));
                slots.push(Slot { name: String::new(), ..slots[slot].clone() });
            }
        }
        updates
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
