//! Likely invariants, for callers that have states of their own to rule out: formulas that hold in all sampled runs.
//!
//! They come from the same hints and conjectures as the lemmas of an induction. None is proved here.

use std::collections::BTreeSet;

use super::Tools;
use super::conjecture::Sample;
use super::lemmas::{LemmaId, Scope};
use super::sampling::shapes::Corpus;
pub use super::vocabulary::reads::{Arithmetic, Focus, of as reads};
use crate::interpret::{Run, State};
use crate::runtime::tuning::Threshold;
use crate::runtime::{Budget, Stop};
use crate::verify::problem::Problem;

pub struct LikelyInvariants<'m> {
    tools: Tools<'m>,
    corpus: Corpus,
    offered: BTreeSet<LemmaId>,
}

/// A likely invariant.
pub struct Guess {
    id: LemmaId,
    /// A closed formula in OCL.
    pub text: String,
}

impl<'m> LikelyInvariants<'m> {
    pub fn new(problem: &'m Problem<'m>) -> Result<Self, Stop> {
        Ok(LikelyInvariants {
            tools: Tools::new(problem)?,
            corpus: Corpus::default(),
            offered: BTreeSet::new(),
        })
    }

    /// Reachable states that differ in how their objects are tied together. Later ones are added at the end.
    pub fn states(&self) -> &[State] {
        &self.corpus.states
    }

    /// Takes in runs that were found in another way, and makes more.
    pub fn sample(&mut self, runs: impl IntoIterator<Item = Run>, budget: &mut Budget) -> Result<(), Stop> {
        let most = Threshold::AssumingSamplingSteps
            .amount()
            .min(budget.limits().effort.map_or(u64::MAX, |effort| effort / 16));
        // Later on, there are only the surroundings of those runs to see.
        let steps = most / if self.corpus.states.is_empty() { 1 } else { 4 };
        runs.into_iter().try_for_each(|run| self.tools.sampler.add_run(run))?;
        self.tools.sampler.explore(&mut self.corpus, steps, budget)?;
        self.tools.sample(&[Scope::State], None, budget)
    }

    /// Whether no sample has broken it so far.
    pub fn stands(&self, guess: &Guess) -> bool {
        self.tools.known.store.lemmas[guess.id].first_tier == 0
    }

    /// Those of the model's own queries that the samples keep.
    pub fn hints(&mut self) -> Result<Vec<Guess>, Stop> {
        let found = self.tools.known.fitting(self.tools.known.hints[0].clone())?;
        Ok(self.offer(found))
    }

    /// The lightest conjectures that the state breaks, and that were not offered before.
    pub fn against(&mut self, state: &State, focus: &Focus, budget: &mut Budget) -> Result<Vec<Guess>, Stop> {
        let counterexample = [(Scope::State, Sample::from(state.clone()))];
        let model = self.tools.known.vocabulary.model.clone();
        let is_new = |id| !self.offered.contains(&id);
        let conjecture = |tools: &mut Tools, budget: &Budget| {
            tools.known.conjecture(&counterexample, focus, 0, is_new, budget)
        };
        let mut found = self.tools.with_enough_samples(
            &[Scope::State],
            &state.to_snapshot(&model),
            budget,
            conjecture,
        )?;
        found.retain(|&id| focus.admits(&model, &self.tools.known.store.lemmas[id].holds));
        found.truncate(Threshold::AssumedAtOnce.get());
        Ok(self.offer(found))
    }

    fn offer(&mut self, lemmas: Vec<LemmaId>) -> Vec<Guess> {
        self.offered.extend(&lemmas);
        lemmas.into_iter().map(|id| Guess { id, text: self.tools.describe(id) }).collect()
    }
}
