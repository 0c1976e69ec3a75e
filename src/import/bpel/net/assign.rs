//! An `assign` is one step, which has two variants if one of its copies may be skipped. A second such
//! copy begins a step of its own, so that the variants do not multiply. The last step is the one that executes.

use bauml_lang::workflow::{Access, Condition, ElementId, PlaceId, Transition};

use super::Builder;
use crate::import::bpel::process::{Basic, Copy};

/// A step of an `assign` while its copies are gathered.
struct Stage {
    /// The alternative transitions for this step, so far with only their guards, accesses and updates.
    variants: Vec<Transition>,
    /// The accesses that every variant makes, and each `Forget` that any variant makes.
    certain: Vec<Access>,
}

impl Stage {
    fn new() -> Self {
        Self { variants: vec![Transition::default()], certain: Vec::new() }
    }
}

impl Builder<'_> {
    pub(super) fn assign(
        &mut self,
        element: ElementId,
        basic: &Basic,
        copies: &[Copy],
        mut from: PlaceId,
        to: PlaceId,
    ) {
        let unconditional = copies.iter().take_while(|copy| copy.needs.is_empty());
        let accesses = unconditional.flat_map(|copy| &copy.accesses).copied().collect();
        let attempt = Transition { accesses, ..Transition::executing(element) }.consumes([from]);
        self.risk_standard(&attempt, basic.risks, basic.likely_risk);

        let mut stage = Stage::new();
        for copy in copies {
            let is_optional = copy.may_miss || !copy.needs.is_empty();
            // A guard cannot see what its own step writes.
            let changes_a_need = |access: &Access| {
                !matches!(access, Access::Read(_)) && copy.needs.contains(&access.variable())
            };
            if is_optional && (stage.variants.len() > 1 || stage.certain.iter().any(changes_a_need)) {
                let next = self.place(element);
                let step = Transition::of(element).consumes([from]);
                self.add_stage(std::mem::replace(&mut stage, Stage::new()), &step, next);
                from = next;
            }
            self.add_copy(&mut stage, copy);
        }
        self.add_stage(stage, &Transition::executing(element).consumes([from]), to);
    }

    fn add_copy(&mut self, stage: &mut Stage, copy: &Copy) {
        self.budget.spend(copy.needs.len() * stage.certain.len() / 8);
        let mut doubtful = copy.needs.clone();
        doubtful.retain(|needed| !self.surely_written.contains(needed));
        let mut updates = self.undeclared(&copy.undeclared);
        updates.extend(copy.assignment.iter().flat_map(|assignment| self.assigning(assignment)));
        if doubtful.is_empty() && !copy.may_miss {
            for variant in &mut stage.variants {
                variant.accesses.extend(&copy.accesses);
                variant.updates.extend(updates.iter().cloned());
            }
            return stage.certain.extend(&copy.accesses);
        }
        let has_needs = self.all_written(doubtful.iter().copied());
        let before = stage.variants.pop().unwrap_or_default();
        let mut variant = |guard: Condition, accesses: &[Access], updates: &[_]| {
            let (accesses, updates) =
                ([&before.accesses, accesses].concat(), [&before.updates[..], updates].concat());
            stage.variants.push(Transition { accesses, guard, updates, ..Transition::default() });
        };
        variant(has_needs.clone(), &copy.accesses, &updates);
        if copy.may_miss {
            let is_read = |access: &Access| matches!(access, Access::Read(_));
            variant(
                has_needs.clone(),
                &copy.accesses.iter().copied().filter(is_read).collect::<Vec<_>>(),
                &[],
            );
        }
        if !doubtful.is_empty() {
            variant(!has_needs, &copy.otherwise, &[]);
            stage.certain.extend(&copy.otherwise);
        }
    }

    fn add_stage(&mut self, stage: Stage, step: &Transition, to: PlaceId) {
        for Transition { accesses, guard, updates, .. } in stage.variants {
            let variant = self.require_written(Transition { accesses, guard, ..step.clone() });
            self.add_exactly(variant.updating(updates).produces([to]));
        }
        self.note_writes(&stage.certain);
    }
}
