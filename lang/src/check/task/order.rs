//! Dependency analysis of a task: finds every slot that it may change, and an order in which each slot's new
//! value is known before it is read.

use std::collections::{BTreeMap, BTreeSet};

use super::Contract;
use super::reads::{Read, Reads};
use crate::check::Checker;
use crate::graph;
use crate::model::*;
use crate::source::Span;

/// For each slot that is written, the slots that it is worked out from, each with the effect that says so.
type Needs = BTreeMap<Slot, BTreeMap<Slot, Option<Span>>>;

impl Checker<'_> {
    pub(super) fn order(&mut self, contract: &Contract) -> Option<Vec<Slot>> {
        let mut needs = self.consequences(contract);
        needs.extend(contract.result.map(|result| (Slot::Variable(result), BTreeMap::new())));
        for effect in &contract.effects {
            let reads = self.effect_reads(effect);
            for &slot in &effect.slots {
                // A new object's identity does not depend on the ends of its link, only on the effect's
                // scope.
                let is_identity =
                    matches!((slot, &effect.action), (Slot::Variable(_), Action::Create { .. }));
                let slot_reads = if is_identity { &self.reads_under(&effect.scope, &[]) } else { &reads };
                let created = match effect.action {
                    Action::Create { variable, .. } if !is_identity => Some(Slot::Variable(variable)),
                    _ => None,
                };
                let needed = self.new_slots(slot_reads).chain(created);
                needs.entry(slot).or_default().extend(needed.map(|needed| (needed, Some(effect.span))));
            }
        }

        // Objects are created as early as they can be, so that a result that nothing sets may be one of them.
        let mut slots: Vec<_> = needs.keys().copied().collect();
        slots.sort_by_key(
            |slot| !matches!(slot, Slot::Variable(variable) if Some(*variable) != contract.result),
        );
        let positions: BTreeMap<_, _> = slots.iter().zip(0..).collect();
        let edges = |slot| needs[slot].keys().filter_map(|needed| positions.get(needed).copied()).collect();
        match graph::dependency_order(&slots.iter().map(edges).collect::<Vec<_>>()) {
            Ok(order) => Some(order.into_iter().map(|position| slots[position]).collect()),
            Err(cycle) => {
                self.cycle(&cycle.into_iter().map(|position| slots[position]).collect::<Vec<_>>(), &needs)
            }
        }
    }

    /// The classes that an object may leave: by an effect, or as the instance of a link that goes.
    pub(super) fn classes_left(&self, contract: &Contract) -> BTreeSet<ClassId> {
        let mut left: BTreeSet<_> =
            contract.effects.iter().flat_map(|effect| &effect.leaves).copied().collect();
        let mut pending: Vec<_> = left.iter().copied().collect();
        while let Some(class) = pending.pop() {
            for association in self.associations_at(class) {
                pending
                    .extend(self.link_classes(association).into_iter().filter(|&class| left.insert(class)));
            }
        }
        left
    }

    /// The slots that change because objects enter or leave classes, and what any written slot owes to that.
    pub(super) fn consequences(&self, contract: &Contract) -> Needs {
        let model = &*self.model;
        let mut written: BTreeSet<_> =
            contract.effects.iter().flat_map(|effect| effect.slots.iter().copied()).collect();
        let left = self.classes_left(contract);
        let entered: BTreeSet<_> =
            contract.effects.iter().flat_map(|effect| &effect.enters).copied().collect();
        let unlinked = left.iter().flat_map(|&class| self.associations_at(class));
        written.extend(unlinked.filter(|&id| model[id].class.is_none()).map(Slot::Association));
        for &class in left.union(&entered) {
            written.insert(Slot::Class(class));
            written.extend(model[class].attributes.iter().map(|&attribute| Slot::Attribute(attribute)));
        }

        let ends = |association: AssociationId| {
            model[association].roles.iter().map(|role| (Slot::Class(role.class), None))
        };
        let needs = |slot| match slot {
            Slot::Attribute(id) => {
                let Attribute { owner, default, .. } = &model[id];
                let mut needs = BTreeMap::from([(Slot::Class(*owner), None)]);
                if let Some((_, default)) = default.as_ref().filter(|_| entered.contains(owner)) {
                    let reads = self.def_reads.reads(model, default);
                    needs.extend(self.new_slots(&reads).map(|slot| (slot, Some(default.span))));
                }
                needs
            }
            Slot::Association(id) => ends(id).collect(),
            Slot::Class(class) => {
                let relatives = model.descendants(class).into_iter().flat_map(|below| model.ancestors(below));
                let links = relatives.filter_map(|other| {
                    if let ClassKind::Link(id) = model[other].kind { Some(id) } else { None }
                });
                links.flat_map(ends).collect()
            }
            Slot::Variable(_) => BTreeMap::new(),
        };
        written.into_iter().map(|slot| (slot, needs(slot))).collect()
    }

    /// The associations with an end that is typed by the class.
    fn associations_at(&self, class: ClassId) -> BTreeSet<AssociationId> {
        let properties = self.names.properties[class.0].values().flatten();
        let ends = properties.filter_map(|property| match property {
            crate::check::names::Property::Navigation(Navigation::ToEnd { association, .. }) => {
                Some(*association)
            }
            _ => None,
        });
        ends.collect()
    }

    fn effect_reads(&self, effect: &Effect) -> Reads {
        let operands = match &effect.action {
            Action::Create { ends, .. } => ends.iter().collect(),
            Action::SetResult(value) => vec![value],
            Action::SetAttribute { object, value: other, .. }
            | Action::Link { object, targets: other, .. } => vec![object, other],
            Action::Enter { object, .. } | Action::Leave { object, .. } | Action::Delete { object, .. } => {
                vec![object]
            }
        };
        self.reads_under(&effect.scope, &operands)
    }

    /// What the operands and the scope around them read. A `let` counts only if its variable is used.
    fn reads_under(&self, scope: &[Binder], operands: &[&Expr]) -> Reads {
        let mut reads: Reads =
            operands.iter().flat_map(|operand| self.def_reads.reads(self.model, operand)).collect();
        for binder in scope.iter().rev() {
            match binder {
                Binder::Let(variable, _) if !reads.contains(&(Read::Variable(*variable), Moment::Now)) => {}
                Binder::When(value, _) | Binder::Let(_, value) | Binder::ForAll(_, value) => {
                    reads.extend(self.def_reads.reads(self.model, value));
                }
            }
        }
        reads
    }

    fn new_slots(&self, reads: &Reads) -> impl Iterator<Item = Slot> {
        reads.iter().filter(|(_, moment)| *moment == Moment::Now).flat_map(|(read, _)| read.slots(self.model))
    }

    fn cycle<T>(&mut self, cycle: &[Slot], needs: &Needs) -> Option<T> {
        let steps = || cycle.iter().zip(cycle.iter().cycle().skip(1));
        let blamed = steps().filter_map(|(slot, needed)| Some((needs[slot][needed]?, *needed))).min();
        let (span, read) = blamed.unwrap_or((self.slot_origin(cycle[0]).1, cycle[0]));
        let names: Vec<_> = cycle.iter().map(|&slot| format!("`{}`", self.slot_origin(slot).0)).collect();
        let message = match &names[..] {
            [only] => format!("the effect on {only} reads the new {only}, which is a cycle"),
            _ => format!(
                "the effects on {} each read the new value of another, which is a cycle",
                names.join(" and ")
            ),
        };
        let name = self.slot_origin(read).0;
        let help = match read {
            Slot::Attribute(_) => format!("read the old value with `{name}@pre`"),
            Slot::Association(_) => format!("read the old links with `@pre` after the role of `{name}`"),
            Slot::Class(_) => {
                let examples =
                    format!("`oclIsKindOf@pre({name})`, `oclAsType@pre({name})` or `allInstances@pre()`");
                format!("read the old state with `@pre`, as in {examples}")
            }
            Slot::Variable(_) => format!("work `{name}` out from the parameters and from values with `@pre`"),
        };
        self.fail(span, message, help)
    }

    pub(super) fn slot_origin(&self, slot: Slot) -> (&str, Span) {
        match slot {
            Slot::Class(id) => (&self.model[id].name, self.model[id].span),
            Slot::Attribute(id) => (&self.model[id].name, self.model[id].span),
            Slot::Association(id) => (&self.model[id].name, self.model[id].span),
            Slot::Variable(id) => (&self.model[id].name, self.model[id].span),
        }
    }
}
