//! Refinement, which CQC calls repair: find what a candidate model gets wrong, and add lemmas that rule it out.
//!
//! - Universal quantifiers get model-based quantifier instantiation (Ge and de Moura): an instance for each value
//!   at which the candidate breaks them. The values are found by evaluating the body on the candidate, not by a
//!   second solver.
//! - [Products](super::products) get the laws of multiplication that the candidate breaks.
//! - A recursive fact gets a support: one of its rules derives it from facts of lower rank.
//! - Sums and counts get [expanded](super::aggregates).
//!
//! Every lemma is true of every instance, so a refutation is a proof. A *guess*, such as "this term equals an older
//! one", keeps the search finite. Guesses are only assumed, and are dropped when a refutation uses them.

use ahash::{AHashMap, AHashSet};

use super::Stop;
use super::aggregates::Expansion;
use super::candidate::Candidate;
use super::encode::RelevantWhen;
use super::formula::{Formula, Gate, Value, Values};
use super::ground::Grounder;
use super::model::Datum;
use crate::runtime::tuning::{Technique, Threshold};

/// The body of a quantifier at one value.
pub struct Instantiation {
    pub value: Value,
    pub body: Formula,
    /// Whether it belongs to a candidate even where nothing else mentions its value.
    pub always: bool,
}

/// The lemmas so far, by what they are about.
#[derive(Default)]
pub struct TheoryLemmas {
    /// By quantifier.
    pub instances: AHashMap<Formula, Vec<Instantiation>>,
    /// For a recursive fact, the bodies that could derive it.
    pub supports: AHashMap<Formula, Formula>,
    /// The keys of `supports`, in the order in which they were added.
    pub supported: Vec<Formula>,
    pub expansions: Vec<Expansion>,
    pub expansion_positions: AHashMap<Value, usize>,
    /// The general laws of products so far.
    pub of_products: AHashSet<Formula>,
    /// Whether a candidate of the last question had a product wrong.
    pub has_products: bool,
    /// Every lemma, in the order in which it was learnt.
    pub all: Vec<(Formula, RelevantWhen)>,
}

/// The guesses made while one question is answered.
#[derive(Default)]
pub struct Guesses {
    pub assumed: Vec<Formula>,
    /// The values about which a guess was made. None gets a second.
    pub tried: AHashSet<Value>,
    /// How many candidate models the question has had.
    pub candidates: usize,
}

/// The check of one candidate model.
pub struct Refinement<'a> {
    pub grounder: &'a mut Grounder,
    pub lemmas: &'a mut TheoryLemmas,
    pub guesses: &'a mut Guesses,
    pub candidate: &'a mut Candidate,
    /// Whether the candidate was found to be no legal instance, or a guess was made that it may break.
    pub is_refuted: bool,
    pub may_sketch: bool,
    /// Whether to learn the laws that end a proof, though they make the search for an instance slower.
    pub seeks_refutation: bool,
}

impl Refinement<'_> {
    pub fn learn(&mut self, lemma: Formula, trigger: RelevantWhen) {
        self.lemmas.all.push((lemma, trigger));
        self.is_refuted = true;
    }

    /// Assumes a guess about the value, unless one was tried before. Says whether it did.
    pub fn guess(&mut self, value: Value, guess: impl FnOnce(&mut Grounder) -> Formula) -> bool {
        let first = self.guesses.tried.insert(value);
        if first {
            self.guesses.assumed.push(guess(self.grounder));
            self.is_refuted = true;
        }
        first
    }

    pub fn run(&mut self) -> Result<(), Stop> {
        for clash in std::mem::take(&mut self.candidate.clashes) {
            self.learn(clash, RelevantWhen::Always);
        }
        for exists in self.candidate.universals.clone() {
            self.instantiate(exists)?;
        }
        for fact in self.candidate.recursive_facts.clone() {
            self.support(fact)?;
        }
        self.refine_products()?;
        self.refine_aggregates()
    }

    /// The candidate takes `exists` to be false. This adds an instance for each value that makes it true after all.
    fn instantiate(&mut self, exists: Formula) -> Result<(), Stop> {
        for value in
            self.candidate.model.witnesses(self.grounder, exists, Threshold::InstancesAtOnce.get())?
        {
            if self.tries_older_elements(value) && self.grounder.store.generation(value) > free_generations()
            {
                continue;
            }
            let body = self.grounder.instance(exists, value)?;
            let instances = self.lemmas.instances.entry(exists).or_default();
            match instances.iter_mut().find(|instance| instance.value == value) {
                Some(known) if known.always => return Err(Stop::Incomplete),
                Some(known) => (known.always, self.is_refuted) = (true, true),
                None => {
                    instances.push(Instantiation { value, body, always: false });
                    let lemma = self.grounder.store.implies(&[body], exists);
                    self.learn(lemma, RelevantWhen::Formula(!exists));
                }
            }
        }
        Ok(())
    }

    /// CQC's variable instantiation pattern: before a deeply nested term may be a new element, it is guessed to
    /// equal one that is already in use. Says whether the next candidate has that guess.
    pub fn tries_older_elements(&mut self, value: Value) -> bool {
        let (store, population) = (&self.grounder.store, &self.grounder.population);
        let (sort, age) = (store.sort(value), |value: Value| (store.generation(value), value));
        let free =
            if self.guesses.candidates < Threshold::FreeCandidates.get() { free_generations() } else { 0 };
        if age(value).0 <= free || self.guesses.tried.contains(&value) {
            return self.candidate.reusing.contains(&value);
        }
        let numbers = population.facts.values().flatten().flatten().filter(|_| !sort.is_symbolic());
        let is_older = |&&other: &&Value| store.sort(other) == sort && age(other) < age(value);
        let mut older: Vec<Value> =
            population.elements.iter().chain(numbers).filter(is_older).copied().collect();
        older.sort_unstable();
        if !Technique::TermReuse.is_on() || older.is_empty() || older.len() > Threshold::ReusedElements.get()
        {
            return false;
        }
        self.candidate.reusing.push(value);
        self.guess(value, |grounder| {
            let options: Vec<Formula> =
                older.into_iter().map(|other| grounder.store.equal(value, other)).collect();
            grounder.store.or(&options)
        })
    }

    /// Learns that a recursive fact implies one of the bodies that derive it.
    fn support(&mut self, fact: Formula) -> Result<(), Stop> {
        let Gate::Fact(predicate, keys) = self.grounder.store.gate(fact).clone() else { return Ok(()) };
        if self.lemmas.supports.contains_key(&fact) {
            return Ok(());
        }
        // An equal fact over older terms may have its support already.
        let model = &mut self.candidate.model;
        let key_in_model = model.key(self.grounder, predicate, &keys)?;
        for &other in
            self.candidate.recursive_facts.iter().filter(|other| self.lemmas.supports.contains_key(other))
        {
            if let Gate::Fact(other, keys) = self.grounder.store.gate(other).clone()
                && model.key(self.grounder, other, &keys)? == key_in_model
            {
                return Ok(());
            }
        }
        // The support is stated of the representatives of the arguments, which keeps its Skolem terms shallow.
        let element = |(datum, &key): (&Datum, &Value)| {
            if let Datum::Element(element) = datum { *element } else { key }
        };
        let elements: Values = key_in_model.1.iter().zip(&keys).map(element).collect();
        if elements
            .iter()
            .filter(|&&key| {
                self.tries_older_elements(key) && self.grounder.store.generation(key) > free_generations()
            })
            .count()
            > 0
        {
            return Ok(());
        }
        let plain = self.grounder.decide(predicate, elements.clone())?.0;
        let (fact, keys) = if self.lemmas.supports.contains_key(&plain) || plain.gate() == 0 {
            (fact, keys)
        } else {
            (plain, elements)
        };
        let support = self.grounder.unfold(predicate, &keys)?.0;
        self.lemmas.supports.insert(fact, support);
        self.lemmas.supported.push(fact);
        let lemma = self.grounder.store.implies(&[fact], support);
        self.learn(lemma, RelevantWhen::Always);
        Ok(())
    }
}

fn free_generations() -> u32 {
    Threshold::FreeGenerations.get() as u32
}
