//! Lemmas, and how far the proof of each has got.

use std::collections::BTreeSet;

use ahash::AHashMap;
use bauml_lang::model::{EventId, Expr, Model, QueryId, VariableId};

use super::conjecture::Cube;
use super::finiteness::Law;
use crate::runtime::id_type;
use crate::translate::{Milestone, Reason, Site};

/// Where a lemma holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    /// In every state between events.
    State,
    /// In those where a query has got this far.
    History(QueryId, Milestone),
    /// Wherever a loop of the event returns to the loop head with this number.
    Loop(EventId, usize),
}

impl Scope {
    /// The site and time at which an induction step assumes the lemma.
    pub fn before(self) -> (Site, usize) {
        match self {
            Scope::State => (Site::State, 0),
            Scope::History(query, milestone) => (Site::History(query, milestone), 0),
            Scope::Loop(event, head) => (Site::Entry(event, head), 1),
        }
    }

    /// The site and time at which the step must show it again.
    pub fn after(self) -> (Site, usize) {
        (if let Scope::Loop(event, head) = self { Site::Return(event, head) } else { self.before().0 }, 1)
    }

    pub fn is_history(self) -> bool {
        matches!(self, Scope::History(..))
    }

    pub fn is_loop(self) -> bool {
        matches!(self, Scope::Loop(..))
    }

    /// The variables that its lemmas may mention without binding them.
    pub fn variables(self, model: &Model) -> Vec<VariableId> {
        match self {
            Scope::State => Vec::new(),
            Scope::History(query, _) => model[query].variables.clone(),
            Scope::Loop(event, _) => [&model[event].parameters[..], &model[event].locals].concat(),
        }
    }
}

id_type!(
    /// A position in [`LemmaStore::lemmas`].
    LemmaId
);

/// A candidate lemma, and how much of its proof is done.
pub struct LemmaRecord {
    pub scope: Scope,
    /// What is proved, and shown.
    pub holds: Expr,
    /// Its negation, for testing it on samples.
    pub cube: Cube,
    /// The tiers below this have a sample that breaks it, or have found it not to be inductive.
    pub first_tier: usize,
    /// Whether its base case is proved. A lemma about a loop needs none.
    pub holds_initially: bool,
    /// The finiteness laws that the base case used.
    pub laws_at_start: Vec<LemmaId>,
    /// Once its step is proved, the lemmas that this assumed. It may be one of them itself.
    pub support: Option<Vec<LemmaId>>,
    /// Whether it and all that it rests on are proved.
    pub proved: bool,
    /// Set for one that needs no induction.
    pub law: Option<Law>,
    /// Set for one that only says another in other words, with the parts of the model that make the two agree. It has no
    /// proof of its own, and stands or falls with the other.
    pub restates: Option<(LemmaId, Vec<Reason>)>,
}

impl LemmaRecord {
    pub fn needs_induction(&self) -> bool {
        self.law.is_none() && self.restates.is_none()
    }
}

#[derive(Default)]
pub struct LemmaStore {
    pub lemmas: Vec<LemmaRecord>,
    /// The newest lemma for each canonical cube.
    ids: AHashMap<(Scope, Cube), LemmaId>,
}

impl LemmaStore {
    pub fn ids(&self) -> impl Iterator<Item = LemmaId> + use<> {
        (0..self.lemmas.len()).map(LemmaId)
    }

    pub fn find(&self, scope: Scope, cube: &Cube) -> Option<LemmaId> {
        self.ids.get(&(scope, cube.clone())).copied()
    }

    /// Makes the cube count as new again. Its lemma stays what it is.
    pub fn forget(&mut self, id: LemmaId) {
        self.ids.remove(&(self.lemmas[id].scope, self.lemmas[id].cube.clone()));
    }

    /// The lemma for the cube. `holds` is asked for only if there is none yet.
    pub fn lemma(&mut self, scope: Scope, cube: Cube, holds: impl FnOnce(&Cube) -> Expr) -> LemmaId {
        *self.ids.entry((scope, cube)).or_insert_with_key(|(_, cube)| {
            self.lemmas.push(LemmaRecord {
                scope,
                holds: holds(cube),
                cube: cube.clone(),
                first_tier: 0,
                holds_initially: scope.is_loop(),
                laws_at_start: Vec::new(),
                support: None,
                proved: false,
                law: None,
                restates: None,
            });
            LemmaId(self.lemmas.len() - 1)
        })
    }

    /// Enters a finiteness law as a lemma that is proved already.
    pub fn adopt(&mut self, law: Law) -> LemmaId {
        self.lemmas.push(LemmaRecord {
            scope: Scope::State,
            holds: law.holds.clone(),
            cube: Cube { variables: Vec::new(), literals: Vec::new() },
            first_tier: 0,
            holds_initially: true,
            laws_at_start: Vec::new(),
            support: Some(Vec::new()),
            proved: true,
            law: Some(law),
            restates: None,
        });
        LemmaId(self.lemmas.len() - 1)
    }

    /// Whether the lemma may be assumed in a tier.
    pub fn stands(&self, id: LemmaId, tier: usize, shelved: &BTreeSet<LemmaId>) -> bool {
        let lemma = &self.lemmas[id];
        match lemma.restates {
            Some((original, _)) => !shelved.contains(&id) && self.stands(original, tier, shelved),
            None => lemma.proved || (lemma.first_tier <= tier && !shelved.contains(&id)),
        }
    }

    /// The lemmas, and all that they rest on, nearest first.
    pub fn closure(&self, support: &[LemmaId]) -> Vec<LemmaId> {
        let (mut all, mut done) =
            (indexmap::IndexSet::<_, ahash::RandomState>::from_iter(support.iter().copied()), 0);
        while let Some(&id) = all.get_index(done) {
            all.extend(self.lemmas[id].support.iter().flatten().chain(&self.lemmas[id].laws_at_start));
            done += 1;
        }
        all.into_iter().collect()
    }
}
