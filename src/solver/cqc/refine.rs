//! CQC's repair: find what a candidate gets wrong, and add the lemmas that rule it out.
//!
//! Every lemma is true of every instance, so a refutation is a proof. A *bound* is a guess that keeps
//! the search finite, such as "this term is one of the older ones". Bounds are only assumed, and each
//! is dropped once a refutation uses it.

use ahash::{AHashMap, AHashSet};

use super::Stop;
use super::candidate::Candidate;
use super::encode::Trigger;
use super::formula::{Formula, Gate, Shape, Value, Values};
use super::ground::Grounder;
use super::tally::Tally;
use super::world::Datum;
use crate::runtime::tuning::{Technique, Threshold};

pub struct Instantiation {
    pub value: Value,
    pub body: Formula,
    /// Whether it belongs to a candidate even where nothing else mentions its value.
    pub always: bool,
}

/// The lemmas so far, by what they are about.
#[derive(Default)]
pub struct Lemmas {
    pub instances: AHashMap<Formula, Vec<Instantiation>>,
    /// For a recursive fact, the bodies that could derive it.
    pub supports: AHashMap<Formula, Formula>,
    /// The same facts, in order.
    pub supported: Vec<Formula>,
    pub tallies: Vec<Tally>,
    pub tally_positions: AHashMap<Value, usize>,
    /// All of them, in the order of their making.
    pub all: Vec<(Formula, Trigger)>,
}

/// The bounds of one call.
#[derive(Default)]
pub struct Bounds {
    pub assumed: Vec<Formula>,
    /// The values for which one was tried.
    pub tried: AHashSet<Value>,
    /// How many candidates the call has seen.
    pub candidates: usize,
}

pub struct Refinement<'a> {
    pub grounder: &'a mut Grounder,
    pub lemmas: &'a mut Lemmas,
    pub bounds: &'a mut Bounds,
    pub candidate: &'a mut Candidate,
    /// Whether the candidate was found at fault.
    pub faulted: bool,
    pub may_sketch: bool,
}

impl Refinement<'_> {
    pub fn learn(&mut self, lemma: Formula, trigger: Trigger) {
        self.lemmas.all.push((lemma, trigger));
        self.faulted = true;
    }

    /// Assumes the bound on a value, unless one was tried before; says whether it did.
    pub fn bound(&mut self, value: Value, bound: impl FnOnce(&mut Grounder) -> Formula) -> bool {
        let first = self.bounds.tried.insert(value);
        if first {
            self.bounds.assumed.push(bound(self.grounder));
            self.faulted = true;
        }
        first
    }

    pub fn run(&mut self) -> Result<(), Stop> {
        for clash in std::mem::take(&mut self.candidate.clashes) {
            self.learn(clash, Trigger::Always);
        }
        for exists in self.candidate.universals.clone() {
            self.instantiate(exists)?;
        }
        for fact in self.candidate.recursive_facts.clone() {
            self.support(fact)?;
        }
        for product in self.candidate.products.clone() {
            self.multiply(product)?;
        }
        self.recount()
    }

    fn instantiate(&mut self, exists: Formula) -> Result<(), Stop> {
        for value in
            self.candidate.world.witnesses(self.grounder, exists, Threshold::InstancesAtOnce.get())?
        {
            if self.tries_older_elements(value) && self.grounder.store.generation(value) > free_generations()
            {
                continue;
            }
            let body = self.grounder.instance(exists, value)?;
            let instances = self.lemmas.instances.entry(exists).or_default();
            match instances.iter_mut().find(|instance| instance.value == value) {
                Some(known) if known.always => return Err(Stop::Incomplete),
                Some(known) => (known.always, self.faulted) = (true, true),
                None => {
                    instances.push(Instantiation { value, body, always: false });
                    let lemma = self.grounder.store.implies(&[body], exists);
                    self.learn(lemma, Trigger::Formula(!exists));
                }
            }
        }
        Ok(())
    }

    /// CQC's instantiation pattern: a term first tries the elements that are already in use. Says whether
    /// it does so in the next candidate.
    pub fn tries_older_elements(&mut self, value: Value) -> bool {
        let (store, population) = (&self.grounder.store, &self.grounder.population);
        let (sort, age) = (store.sort(value), |value: Value| (store.generation(value), value));
        let free =
            if self.bounds.candidates < Threshold::FreeCandidates.get() { free_generations() } else { 0 };
        if age(value).0 <= free || self.bounds.tried.contains(&value) {
            return self.candidate.bounded.contains(&value);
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
        self.candidate.bounded.push(value);
        self.bound(value, |grounder| {
            let options: Vec<Formula> =
                older.into_iter().map(|other| grounder.store.equal(value, other)).collect();
            grounder.store.or(&options)
        })
    }

    fn support(&mut self, fact: Formula) -> Result<(), Stop> {
        let Gate::Fact(predicate, keys) = self.grounder.store.gate(fact).clone() else { return Ok(()) };
        if self.lemmas.supports.contains_key(&fact) {
            return Ok(());
        }
        // An equal fact over older terms may have its support already.
        let world = &mut self.candidate.world;
        let own = world.key(self.grounder, predicate, &keys)?;
        for &other in
            self.candidate.recursive_facts.iter().filter(|other| self.lemmas.supports.contains_key(other))
        {
            if let Gate::Fact(other, keys) = self.grounder.store.gate(other).clone()
                && world.key(self.grounder, other, &keys)? == own
            {
                return Ok(());
            }
        }
        // The support speaks of the elements, so that its witnesses nest no deeper than they must.
        let element = |(datum, &key): (&Datum, &Value)| {
            if let Datum::Element(element) = datum { *element } else { key }
        };
        let elements: Values = own.1.iter().zip(&keys).map(element).collect();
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
        self.learn(lemma, Trigger::Always);
        Ok(())
    }

    /// Where another product shares a factor, and the other factors are `c` apart, the two are `c` such factors apart.
    fn relate(&mut self, product: Value, factors: [Value; 2]) -> Result<(), Stop> {
        for other in self
            .candidate
            .products
            .clone()
            .into_iter()
            .filter(|&other| other != product)
            .take(Threshold::ReusedElements.get())
        {
            let Shape::Operation(_, u, v) = *self.grounder.store.shape(other) else { continue };
            for ([x, y], [u, v]) in [(0, [u, v]), (0, [v, u]), (1, [u, v]), (1, [v, u])]
                .map(|(at, pair)| ([factors[at], factors[1 - at]], pair))
            {
                let store = &mut self.grounder.store;
                let (same, gap, apart) =
                    (store.equal(x, u), store.subtract(y, v), store.subtract(product, other));
                let world = &mut self.candidate.world;
                let c = world.number(self.grounder, gap)?;
                let multiple = self.grounder.store.combine(Value::ZERO, &c, x);
                if world.truth(self.grounder, same)?
                    && world.number(self.grounder, apart)? != world.number(self.grounder, multiple)?
                {
                    let store = &mut self.grounder.store;
                    let c = store.number(c);
                    let (premises, conclusion) = ([same, store.equal(gap, c)], store.equal(apart, multiple));
                    let lemma = store.implies(&premises, conclusion);
                    self.learn(lemma, Trigger::Value(product));
                }
            }
        }
        Ok(())
    }

    fn multiply(&mut self, product: Value) -> Result<(), Stop> {
        let Shape::Operation(_, x, y) = *self.grounder.store.shape(product) else { return Ok(()) };
        let world = &mut self.candidate.world;
        let (a, b) = (world.number(self.grounder, x)?, world.number(self.grounder, y)?);
        if world.number(self.grounder, product)? == &a * &b {
            return Ok(());
        }
        if a.bits() + b.bits() > 512 {
            return Err(Stop::Incomplete);
        }
        self.relate(product, [x, y])?;
        let smaller = usize::from((!b.is_integer(), b.abs()) < (!a.is_integer(), a.abs()));
        let point = [a, b].map(|number| self.grounder.store.number(number));
        let tangent = self.grounder.store.tangent(product, (x, y), point.into());
        self.learn(tangent, Trigger::Value(product));
        // With one factor fixed, the product is linear and the tangent exact.
        self.bounds.assumed.push(self.grounder.store.equal([x, y][smaller], point[smaller]));
        Ok(())
    }
}

fn free_generations() -> u32 {
    Threshold::FreeGenerations.get() as u32
}
