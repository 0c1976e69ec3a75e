//! What the engines are asked: a model, and goals that are about the same runs of it.

use bauml_lang::model::{ConstraintId, Goal, Model};

use super::round::Round;
use crate::interpret::Upkeep;
use crate::runtime::id_type;
use crate::runtime::tuning::{Technique, Threshold};

id_type!(
    /// A position in [`Problem::targets`].
    GoalId
);

#[derive(Clone)]
pub struct Problem<'m> {
    pub model: &'m Model,
    /// A constraint that runs need not keep, because the goals ask whether they would break it.
    pub waived: Option<ConstraintId>,
    /// The model without the waived constraint.
    pub enforced: &'m Model,
    /// The rules of that model, by what they read.
    pub upkeep: &'m Upkeep,
    pub targets: Vec<Target>,
    /// Whether each proof is to come with its obligations in SMT-LIB.
    pub certifies: bool,
}

/// A goal to reach or to rule out.
#[derive(Clone)]
pub struct Target {
    pub goal: Goal,
    /// For the names of predicates, and for the log.
    pub name: String,
    /// What the modeller expects. It decides only where the effort goes first.
    pub expects_reachable: bool,
    /// Whether anyone will read its witness, so that it is worth making short.
    pub is_shown: bool,
}

impl Problem<'_> {
    pub fn goal(&self, id: GoalId) -> Goal {
        self.targets[id].goal
    }

    pub fn expects_reachable(&self, id: GoalId) -> bool {
        self.targets[id].expects_reachable
    }

    /// Whether an initial state that is built for the goal could show it.
    pub fn is_buildable(&self, id: GoalId) -> bool {
        Technique::Construction.is_on()
            && self.model.start.is_none()
            && match self.goal(id) {
                Goal::Consistent => true,
                Goal::LiveClass(class) => !self.model[class].starts_empty,
                Goal::LiveAssociation(association) => !self.model[association].starts_empty,
                _ => false,
            }
    }

    pub fn is_large_class_model(&self) -> bool {
        let model = self.model;
        model.events.is_empty()
            && model.classes.len() + model.associations.len() > Threshold::BuiltAtFirst.get()
    }

    /// Whether the goal is left to local search in this round. That mostly settles it for less than it would cost
    /// just to translate the whole model.
    pub fn is_left_to_building(&self, id: GoalId, round: Round) -> bool {
        round.doublings < Threshold::BuiltRounds.get() && self.is_large_class_model() && self.is_buildable(id)
    }
}
