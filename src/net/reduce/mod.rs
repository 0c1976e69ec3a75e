//! Structural reductions, after Murata and Berthelot: local [`rules`] that shrink a net without changing its
//! verdicts.
//!
//! Every rule preserves all four goals: whether an unsafe marking is reachable, whether an improper end is, whether
//! a proper end always stays reachable, and which transitions can fire. A reduced transition stands for a sequence
//! of original ones, so a run lifts back by concatenation. The rules keep the order of the steps that a condition
//! sees, but not the number of steps between them.
//!
//! The classical rules are for plain nets. Here each also checks that no guard, reset or end condition can tell the
//! difference.

mod arcs;
mod editable;
mod lineage;
mod rules;

use bauml_lang::workflow::{Condition, ImproperEnd, Net, Place, Transition, TransitionId};
use editable::EditableNet;
use lineage::{Lineage, Origin};

use super::game::{Game, Run};
use super::observers::renumber;
use super::{Budget, Stop};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Safety {
    Preserved,
    Ignored,
}

pub struct Reduced {
    pub net: Net,
    /// Whether the original may have an endless run that the reduced net has not.
    pub hides_loops: bool,
    origins: Vec<Origin>,
    /// What has already fired in the reduced net's initial marking.
    prefix: Vec<Origin>,
    /// What can fire at the start, whatever the reduced net does.
    certain: Vec<Origin>,
    lineage: Lineage,
}

impl Reduced {
    /// Applies the rules until none fits or the budget ends.
    pub fn new(game: &Game, safety: Safety, budget: &Budget) -> Self {
        let mut editable = EditableNet::new(game);
        editable.places.iter_mut().for_each(|slot| slot.must_be_safe &= safety == Safety::Preserved);
        if !game.halted(&game.net.initial_marking()) {
            rules::apply(&mut editable, budget);
        }
        let (mut net, mut origins) = (Net::default(), Vec::new());
        let places = editable.places.iter().zip(&game.net.places);
        let numbers: Vec<_> = places
            .map(|(slot, original)| {
                let place =
                    Place { initial: slot.initial, must_be_safe: slot.must_be_safe, ..original.clone() };
                slot.present.then(|| net.add_place(place))
            })
            .collect();
        let number = |place: usize| numbers[place];
        let restate = |condition: &Condition| renumber(condition, &number, &Condition::Drained);
        for step in editable.steps.iter().filter(|step| step.present) {
            let [consume, produce] = step.arcs.each_ref().map(|arcs| {
                arcs.iter().filter_map(|(place, weight)| Some((number(place)?, weight))).collect()
            });
            let mut transition = Transition { consume, produce, ..Transition::default() };
            if let Some(original) = step.special.map(|id| &game.net.transitions[id]) {
                transition.guard = restate(&original.guard);
                transition.reset = original.reset.iter().filter_map(|&place| number(place)).collect();
            }
            net.add_transition(transition);
            origins.push(step.origin);
        }
        net.proper_end = restate(&game.net.proper_end);
        let restate_end =
            |end: &ImproperEnd| ImproperEnd { condition: restate(&end.condition), ..end.clone() };
        net.improper_ends = game.net.improper_ends.iter().map(restate_end).collect();
        let EditableNet { prefix, certain, lineage, hides_loops, .. } = editable;
        Self { net, hides_loops, origins, prefix, certain, lineage }
    }

    /// The original transition that a reduced one begins with. No condition sees any of the others.
    pub fn head(&self, transition: TransitionId) -> TransitionId {
        self.lineage.head(self.origins[transition])
    }

    /// The run of the original net that a reduced run stands for.
    pub fn lift(&self, run: &[TransitionId]) -> Result<Run, Stop> {
        let origins = run.iter().map(|&transition| self.origins[transition]);
        self.lineage.expand(self.prefix.iter().copied().chain(origins).collect())
    }

    /// Which original transitions can fire, given reduced ones that can.
    pub fn firing(&self, reduced: impl Iterator<Item = TransitionId>) -> Vec<bool> {
        let origins = reduced.map(|transition| self.origins[transition]);
        self.lineage.firing(origins.chain(self.prefix.iter().chain(&self.certain).copied()).collect())
    }
}
