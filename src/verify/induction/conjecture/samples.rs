//! Samples: the states that no lemma may rule out. A cube is a candidate as long as it *occurs* in none of them.
//!
//! Most samples are reachable. The others come from [Houdini](crate::verify::induction::houdini): they follow from a
//! state that no candidate of some tier rules out, so they count for that tier and the smaller ones only.

use ahash::{AHashMap, RandomState};
use bauml_lang::model::{ClassId, Model, VariableId};

use super::block::{Block, Sample, Slot, States};
use super::cube::{Cube, Literal, Variable, WORLD};
use crate::interpret::Value;
use crate::runtime::{Stop, ambient};
use crate::verify::induction::vocabulary::Vocabulary;

/// The tier of a sample that counts for all tiers.
pub const REACHABLE: usize = usize::MAX;

/// Objects that satisfy a cube.
pub struct Occurrence {
    pub block: usize,
    /// By variable.
    pub slots: Vec<Slot>,
    pub states: States,
}

#[derive(Default)]
pub struct Samples {
    /// Each with the highest tier for which it counts.
    pub blocks: Vec<(usize, Block)>,
    /// By the hash of a sample, its tier.
    known: AHashMap<u64, usize>,
    /// Where the last cube occurred. The next tends to be like it.
    last_block: usize,
}

impl Samples {
    pub fn count(&self) -> usize {
        self.known.len()
    }

    /// Whether the sample is known, for this tier at least.
    pub fn has(&self, tier: usize, sample: &Sample) -> bool {
        self.known.get(&hash(sample)).is_some_and(|&known| known >= tier)
    }

    pub fn add(&mut self, model: &Model, tier: usize, sample: Sample) {
        if self.has(tier, &sample) {
            return;
        }
        self.known.insert(hash(&sample), tier);
        let open = self.blocks.iter().rposition(|(known, block)| *known == tier && !block.is_full());
        let at = open.unwrap_or_else(|| {
            self.blocks.push((tier, Block::default()));
            self.blocks.len() - 1
        });
        self.blocks[at].1.push(model, sample);
    }

    /// Whether no sample has two instances of the class.
    pub fn is_alone(&self, root: ClassId) -> bool {
        self.blocks.iter().all(|(tier, block)| *tier != REACHABLE || block.slots(Some(root)).len() < 2)
    }

    /// Whether some sample has no value for this one, or an object that is not there.
    pub fn may_lack(&self, tier: usize, variable: VariableId) -> bool {
        let samples = self.blocks.iter().filter(|block| block.0 >= tier).flat_map(|block| &block.1.samples);
        samples.into_iter().any(|sample| match sample.bindings.iter().find(|(bound, _)| *bound == variable) {
            Some((_, Value::Object(object))) => !sample.state.exists(*object),
            bound => bound.is_none_or(|(_, value)| value.is_null()),
        })
    }

    pub fn find(&mut self, words: &Vocabulary, tier: usize, cube: &Cube) -> Result<Option<Occurrence>, Stop> {
        self.find_among(words, tier, &Search::new(&cube.variables, &cube.literals))
    }

    pub fn find_among(
        &mut self,
        words: &Vocabulary,
        tier: usize,
        search: &Search,
    ) -> Result<Option<Occurrence>, Stop> {
        let count = self.blocks.len();
        let found = (0..count).map(|offset| (self.last_block + offset) % count).find_map(|at| {
            let (level, block) = &mut self.blocks[at];
            let (slots, states) = search.run(words, block, if *level >= tier { block.all() } else { 0 })?;
            Some(Occurrence { block: at, slots, states })
        });
        self.last_block = found.as_ref().map_or(self.last_block, |found| found.block);
        // If the budget has ended, some values were not computed.
        ambient::check().map(|()| found)
    }
}

fn hash(sample: &Sample) -> u64 {
    RandomState::with_seeds(1, 2, 3, 4).hash_one(sample)
}

/// The search for the objects of a cube: a conjunctive query, answered by backtracking.
pub struct Search<'a> {
    /// [`WORLD`] and the variables, each with the literals that can be tested once it has a slot.
    stages: Vec<(usize, Option<ClassId>, Vec<&'a Literal>)>,
}

impl<'a> Search<'a> {
    pub fn new(variables: &[Variable], literals: impl IntoIterator<Item = &'a Literal>) -> Search<'a> {
        let variables = variables.iter().map(|&(variable, root)| (variable, Some(root), Vec::new()));
        let mut stages: Vec<_> = [(WORLD, None, Vec::new())].into_iter().chain(variables).collect();
        for literal in literals {
            let last = stages.iter().rposition(|stage| literal.mentions(stage.0)).unwrap_or(0);
            stages[last].2.push(literal);
        }
        Search { stages }
    }

    /// A slot for each variable, and those of the states in which these satisfy the cube.
    pub fn run(&self, words: &Vocabulary, block: &mut Block, states: States) -> Option<(Vec<Slot>, States)> {
        let mut slots = vec![0; 1 + self.stages.iter().map(|stage| stage.0).max().unwrap_or(0)];
        self.extend(words, block, 0, &mut slots, states).map(|states| (slots, states))
    }

    fn extend(
        &self,
        words: &Vocabulary,
        block: &mut Block,
        stage: usize,
        slots: &mut [Slot],
        states: States,
    ) -> Option<States> {
        let Some((variable, domain, literals)) = self.stages.get(stage) else { return Some(states) };
        (0..).zip(block.slots(*domain)).find_map(|(slot, filled)| {
            slots[*variable] = slot;
            let narrow = |states, literal: &&Literal| {
                Some(block.test(words, literal, slots, states)).filter(|&left| left != 0)
            };
            let states =
                literals.iter().try_fold(Some(states & filled).filter(|&left| left != 0)?, narrow)?;
            self.extend(words, block, stage + 1, slots, states)
        })
    }
}
