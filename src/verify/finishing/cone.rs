//! The part of a model on which a claim depends.
//!
//! A goal's cone of influence has the same runs as the whole model, since all else may stay empty. A claim is about
//! every reachable state, so it also depends on each rule by which an object outside could block an event inside.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{ConstraintId, ExprKind, Goal, Model, Slot};

use super::ocl;
use crate::verify::slice::{Cone, Mentions, Slicer};

pub struct Cones<'a> {
    slicer: &'a Slicer<'a>,
    /// Each piece of data that an event or supply can change, with the constraints that read it.
    readers: Vec<(Cone, Vec<ConstraintId>)>,
}

impl<'a> Cones<'a> {
    pub fn new(model: &Model, slicer: &'a Slicer<'a>) -> Self {
        let written: BTreeSet<Slot> =
            model.tasks.iter().flat_map(|task| task.writes.iter().copied()).collect();
        let mut readers = BTreeMap::<Slot, Vec<ConstraintId>>::new();
        for id in model.constraint_ids() {
            ocl::walk_with_defs(model, &model[id].body, &mut |part| {
                let read = match part.kind {
                    ExprKind::Attribute { attribute, .. } => {
                        Some(Slot::Attribute(attribute)).filter(|slot| written.contains(slot))
                    }
                    ExprKind::Navigate { navigation, .. } => {
                        Some(Slot::Association(navigation.association()))
                    }
                    ExprKind::AllInstances { class, .. } | ExprKind::Classify { class, .. } => {
                        Some(Slot::Class(class))
                    }
                    ExprKind::Call { def, .. } => {
                        Some(Slot::Class(model[def].owner)).filter(|slot| written.contains(slot))
                    }
                    _ => None,
                };
                read.into_iter().for_each(|slot| readers.entry(slot).or_default().push(id));
            });
        }
        Cones {
            slicer,
            readers: readers
                .into_iter()
                .map(|(slot, rules)| (Cone::from_iter(slot.mentions()), rules))
                .collect(),
        }
    }

    pub fn of(&self, goal: Goal) -> Cone {
        let mut cone = self.plain(goal);
        loop {
            let size = cone.len();
            for (data, rules) in &self.readers {
                for &rule in rules.iter().filter(|_| data.is_subset(&cone)).collect::<Vec<_>>() {
                    if !rule.mentions().iter().all(|element| cone.contains(element)) {
                        cone.extend(self.plain(Goal::Violates(rule)));
                    }
                }
            }
            if cone.len() == size {
                return cone;
            }
        }
    }

    fn plain(&self, goal: Goal) -> Cone {
        self.slicer.group([(0, goal)].into_iter()).into_iter().flat_map(|(cone, _)| cone).collect()
    }
}
