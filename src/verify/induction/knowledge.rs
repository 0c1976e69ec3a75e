//! All that is known about lemmas: the candidates so far, and the samples that they must hold in.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{Expr, Model, QueryId};
use bauml_lang::print;

use super::conjecture::{self, Block, Cube, Evidence, Literal, REACHABLE, Request, Sample, Search, Test};
use super::finiteness;
use super::hints;
use super::lemmas::{LemmaId, LemmaRecord, LemmaStore, Scope};
use super::regression;
use super::regrouping;
use super::vocabulary::Vocabulary;
use super::vocabulary::reads::Focus;
use crate::runtime::tuning::{Technique, Threshold};
use crate::runtime::{Budget, Stop, ambient};

const RISKY_AT_ONCE: usize = 2;

pub struct Knowledge {
    pub vocabulary: Vocabulary,
    pub store: LemmaStore,
    /// The [`finiteness`] laws: those that regroup the model's own sums, and all others.
    pub laws: [Vec<LemmaId>; 2],
    /// The [`hints`], by rank.
    pub hints: [Vec<LemmaId>; 2],
    /// For a hint about totals, the lemma that says it by [`regrouping`].
    pub regrouped: BTreeMap<LemmaId, LemmaId>,
    /// The guesses that [`regression`] has made of hints, and of each other.
    regressed: BTreeSet<LemmaId>,
    /// For the head of a loop and a hint, the lemma that the hint holds there too.
    at_loops: BTreeMap<(Scope, LemmaId), LemmaId>,
    evidence: BTreeMap<Scope, Evidence>,
}

impl Knowledge {
    pub fn new(model: &Model) -> Knowledge {
        let (vocabulary, mut store) = (Vocabulary::new(model), LemmaStore::default());
        let variables = [&vocabulary.variables[0][..], &vocabulary.variables[1]];
        let (with_variables, mined) = (&vocabulary.model, &vocabulary.mined);
        let laws = [
            finiteness::regroupings(with_variables, mined),
            finiteness::laws(with_variables, mined, variables),
        ];
        let laws = laws.map(|laws| {
            laws.into_iter()
                .filter(|_| Technique::FinitenessLaws.is_on())
                .map(|law| store.adopt(law))
                .collect()
        });
        let (hints, regrouped, regressed, at_loops, evidence) = Default::default();
        let mut known =
            Knowledge { vocabulary, store, laws, hints, regrouped, regressed, at_loops, evidence };
        for (rank, formulas) in
            model.queries.iter().flat_map(|query| hints::of_query(model, query).into_iter().enumerate())
        {
            let lemmas: Vec<_> = formulas.into_iter().map(|formula| known.hint(formula)).collect();
            known.hints[rank].extend(lemmas);
        }
        for hint in known.hints[0].clone().into_iter().filter(|_| Technique::FinitenessLaws.is_on()) {
            known.regroup(hint);
        }
        known
    }

    fn regroup(&mut self, hint: LemmaId) {
        let Vocabulary { model, variables, .. } = &self.vocabulary;
        let Some((holds, because)) =
            regrouping::by_owner(model, &self.store.lemmas[hint].holds, &variables[0])
        else {
            return;
        };
        let id = self.hint(holds);
        // A query that says it in this way already is a hint in its own right.
        if !self.is_hint(id) {
            let lemma = &mut self.store.lemmas[id];
            (lemma.holds_initially, lemma.support, lemma.restates) =
                (true, Some(vec![hint]), Some((hint, because)));
            self.regrouped.insert(hint, id);
        }
    }

    /// The lemma that a closed formula is true in every state.
    pub fn hint(&mut self, holds: Expr) -> LemmaId {
        let test = Test::Holds(self.vocabulary.predicate(&[], holds.clone(), 0));
        let literals = vec![Literal { test, operands: Default::default(), holds: false }];
        self.store.lemma(Scope::State, Cube { variables: Vec::new(), literals }, |_| holds)
    }

    /// The hints that are the clauses of a query.
    pub fn hints_of(&mut self, query: QueryId) -> Vec<LemmaId> {
        let [clauses, _] = hints::of_query(&self.vocabulary.model, &self.vocabulary.model[query]);
        clauses.into_iter().map(|clause| self.hint(clause)).collect()
    }

    /// The guesses that the hints among the lemmas hold one state earlier too, as far as they rule the counterexample
    /// out and fit the samples.
    pub fn one_state_earlier(
        &mut self,
        lemmas: &[LemmaId],
        counterexample: &[(Scope, Sample)],
        tier: usize,
    ) -> Result<Vec<LemmaId>, Stop> {
        let Vocabulary { model, variables, .. } = &self.vocabulary;
        let claims = lemmas.iter().filter(|&&id| self.is_claim(id));
        let formulas: Vec<_> = claims
            .flat_map(|&id| regression::earlier(model, &self.store.lemmas[id].holds, &variables[0]))
            .collect();
        if formulas.is_empty() {
            return Ok(Vec::new());
        }
        let (known, mut guesses) = (self.store.lemmas.len(), Vec::new());
        for formula in formulas {
            let id = self.hint(formula);
            self.regressed.extend((id.0 >= known).then_some(id));
            guesses.extend((self.store.lemmas[id].first_tier <= tier).then_some(id));
        }
        let (samples, mut fitting) =
            (&mut self.evidence.entry(Scope::State).or_default().samples, Vec::new());
        for id in guesses {
            let lemma = &mut self.store.lemmas[id];
            if id.0 >= known && samples.find(&self.vocabulary, REACHABLE, &lemma.cube)?.is_some() {
                lemma.first_tier = usize::MAX;
            } else {
                fitting.push(id);
            }
        }
        self.broken(&fitting, counterexample)
    }

    /// Those of the lemmas about all states that no reachable sample breaks.
    pub fn fitting(&mut self, lemmas: Vec<LemmaId>) -> Result<Vec<LemmaId>, Stop> {
        let (samples, mut fitting) =
            (&mut self.evidence.entry(Scope::State).or_default().samples, Vec::new());
        for id in lemmas {
            let lemma = &mut self.store.lemmas[id];
            if lemma.first_tier == 0 && samples.find(&self.vocabulary, REACHABLE, &lemma.cube)?.is_some() {
                lemma.first_tier = usize::MAX;
            }
            fitting.extend((lemma.first_tier == 0).then_some(id));
        }
        Ok(fitting)
    }

    pub fn is_regressed(&self, id: LemmaId) -> bool {
        self.regressed.contains(&id)
    }

    /// Whether it is a query's clause, as it stands or about an earlier state.
    fn is_claim(&self, id: LemmaId) -> bool {
        self.is_regressed(id) || self.hints.iter().any(|rank| rank.contains(&id))
    }

    /// For each hint among the lemmas, the guess that it holds at the head of each of the loops as well. A step forgets
    /// all that a loop changes, so without that it cannot show that the loop leaves other objects as they were.
    pub fn at_loop_heads(&mut self, lemmas: &[LemmaId], scopes: impl Iterator<Item = Scope>) -> Vec<LemmaId> {
        let mut guesses = Vec::new();
        for scope in scopes.filter(|scope| scope.is_loop()) {
            for hint in Vec::from_iter(lemmas.iter().copied().filter(|&id| self.is_claim(id))) {
                let LemmaRecord { cube, holds, .. } = &self.store.lemmas[hint];
                let (cube, holds) = (cube.clone(), holds.clone());
                let guess = || self.store.lemma(scope, cube, |_| holds);
                guesses.push(*self.at_loops.entry((scope, hint)).or_insert_with(guess));
            }
        }
        guesses
    }

    /// Whether the solver may not end on an obligation that assumes the lemma.
    pub fn is_risky(&self, id: LemmaId) -> bool {
        !self.is_hint(id) && self.store.lemmas[id].cube.is_risky(&self.vocabulary)
    }

    fn is_hint(&self, id: LemmaId) -> bool {
        self.is_claim(id)
            || self.store.lemmas[id].restates.is_some()
            || self.at_loops.values().any(|&guess| guess == id)
    }

    /// Those of the lemmas that one of the samples breaks.
    pub fn broken(&self, lemmas: &[LemmaId], samples: &[(Scope, Sample)]) -> Result<Vec<LemmaId>, Stop> {
        let mut broken = Vec::new();
        for (scope, sample) in samples {
            let mut block = Block::default();
            block.push(&self.vocabulary.model, sample.clone());
            let is_broken = |&id: &LemmaId| {
                self.store.lemmas[id].scope == *scope && self.breaks(id, &mut block, u64::MAX) != 0
            };
            broken.extend(lemmas.iter().copied().filter(is_broken));
        }
        ambient::check().map(|()| broken)
    }

    /// Some of these states of the block that break the lemma, if any do.
    fn breaks(&self, id: LemmaId, block: &mut Block, states: u64) -> u64 {
        let Cube { variables, literals } = &self.store.lemmas[id].cube;
        Search::new(variables, literals)
            .run(&self.vocabulary, block, block.all() & states)
            .map_or(0, |found| found.1)
    }

    /// Takes states in that no candidate of this tier or a smaller one may rule out, and drops those that do. Once
    /// there are many samples, only one that refutes a candidate is kept.
    pub fn learn(&mut self, scope: Scope, tier: usize, mut samples: Vec<Sample>) -> Result<(), Stop> {
        let model = self.vocabulary.model.clone();
        samples
            .retain(|sample| self.evidence.get(&scope).is_none_or(|known| !known.samples.has(tier, sample)));
        let mut samples = samples.into_iter().peekable();
        while samples.peek().is_some() {
            let (mut block, mut refuting) = (Block::default(), 0);
            while let Some(sample) = samples.next_if(|_| !block.is_full()) {
                block.push(&model, sample);
            }
            for id in self.store.ids() {
                let lemma = &self.store.lemmas[id];
                let is_open = lemma.scope == scope
                    && lemma.needs_induction()
                    && !lemma.proved
                    && lemma.first_tier <= tier;
                // A hint is evaluated whole, state by state, which is slow. So it meets only the first and the last.
                let tried =
                    if is_open && self.is_hint(id) { 1 | 1 << (block.samples.len() - 1) } else { u64::MAX };
                let states = if is_open { self.breaks(id, &mut block, tried) } else { 0 };
                ambient::check()?;
                if states != 0 {
                    refuting |= 1_u64 << states.trailing_zeros();
                    self.store.lemmas[id].first_tier = tier.saturating_add(1);
                }
            }
            let known = &mut self.evidence.entry(scope).or_default().samples;
            for (at, sample) in block.samples.into_iter().enumerate() {
                if refuting >> at & 1 == 1 || known.count() < Threshold::Samples.get() {
                    known.add(&model, tier, sample);
                }
            }
        }
        Ok(())
    }

    /// The lightest candidates that rule out one of the samples, and the least weight among them. Those that `is_new`
    /// rejects do not count.
    pub fn conjecture(
        &mut self,
        counterexample: &[(Scope, Sample)],
        focus: &Focus,
        tier: usize,
        is_new: impl Fn(LemmaId) -> bool,
        budget: &Budget,
    ) -> Result<(usize, Vec<LemmaId>), Stop> {
        let mut limit = Threshold::LemmaWeight.get() + tier * Threshold::LemmaWeightStep.get();
        limit = limit.min(focus.most_weight);
        let is_open = |id: LemmaId| self.store.lemmas[id].first_tier <= tier && is_new(id);
        let is_new = &|scope, cube: &Cube| self.store.find(scope, cube).is_none_or(is_open);
        let (mut found, mut waiting) = (Vec::new(), Vec::from_iter(counterexample));
        // A loop has a sample for each round. They share their evidence, so they take turns.
        while !waiting.is_empty() {
            let mut requests = BTreeMap::new();
            waiting.retain(|&&(scope, ref sample)| {
                let must_wait = requests.contains_key(&scope);
                let request =
                    || Request { scope, counterexample: sample.clone(), focus, tier, limit, is_new };
                requests.entry(scope).or_insert_with(request);
                self.evidence.entry(scope).or_default();
                must_wait
            });
            let requests =
                self.evidence.iter_mut().filter_map(|(scope, it)| Some((requests.get(scope)?, it)));
            found.extend(conjecture::conjecture(&mut self.vocabulary, requests, budget)?);
            limit = found.iter().fold(limit, |limit, found| limit.min(found.0 + conjecture::SLACK));
        }
        found.retain(|found| found.0 <= limit);
        found.sort_by_cached_key(|(weight, scope, cube)| {
            (*weight, cube.is_risky(&self.vocabulary), cube.outline().1, *scope, cube.clone())
        });
        let mut outlines = BTreeSet::new();
        found.retain(|(weight, scope, cube)| outlines.insert((*weight, *scope, cube.outline().0)));
        // Several risky lemmas together are much riskier than one.
        let mut risky = 0;
        found.retain(|found| {
            risky += usize::from(found.2.is_risky(&self.vocabulary));
            risky <= RISKY_AT_ONCE || !found.2.is_risky(&self.vocabulary)
        });
        found.truncate(Threshold::CandidatesAtOnce.get());
        let (lightest, mut texts, mut lemmas) =
            (found.first().map_or(0, |found| found.0), BTreeSet::new(), Vec::new());
        for (_, scope, cube) in found {
            // Two cubes can say the same, as when the model has a condition that the class diagram gives too.
            let holds = self.clause(scope, tier, &cube);
            if texts.insert((scope, print::expression(&self.vocabulary.model, &holds))) {
                lemmas.push(self.store.lemma(scope, cube, |_| holds));
            }
        }
        Ok((lightest, lemmas))
    }

    fn clause(&self, scope: Scope, tier: usize, cube: &Cube) -> Expr {
        let may_lack =
            |variable| self.evidence.get(&scope).is_some_and(|it| it.samples.may_lack(tier, variable));
        conjecture::clause(&self.vocabulary, cube, may_lack)
    }

    /// Gives a lemma up for this tier, though no sample may break it.
    pub fn drop(&mut self, id: LemmaId, tier: usize) {
        let (model, lemma) = (&self.vocabulary.model, &self.store.lemmas[id]);
        // It may have failed only because a variable can lack a value. Its cube then gets a lemma that allows that.
        let text = |holds: &Expr| print::expression(model, holds);
        if lemma.scope != Scope::State
            && text(&self.clause(lemma.scope, tier, &lemma.cube)) != text(&lemma.holds)
        {
            self.store.forget(id);
        }
        let first_tier = &mut self.store.lemmas[id].first_tier;
        *first_tier = tier.saturating_add(1).max(*first_tier);
    }
}
