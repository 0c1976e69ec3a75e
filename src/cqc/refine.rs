//! CQC's repair: find what a candidate gets wrong, and add the lemmas that rule it out.
//!
//! Every lemma is true of every instance, so a refutation is a proof. A *bound* is a guess that keeps
//! the search finite, such as "this term is one of the older ones". Bounds are only assumed, and each
//! is dropped once a refutation uses it.

use ahash::{AHashMap, AHashSet};

use super::Stop;
use super::candidate::Candidate;
use super::encode::Encoder;
use super::formula::{Formula, Gate, Shape, Value};
use super::ground::Grounder;
use super::tally::Tally;

/// Terms up to this generation get elements of their own without first trying the older ones.
const FREE_GENERATIONS: u32 = 2;
/// How many violations of one quantifier are repaired at once.
const REPAIRS_AT_ONCE: usize = 16;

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
    pub tallies: Vec<Tally>,
    pub tally_positions: AHashMap<Value, usize>,
    /// All of them, in the order of their making.
    pub all: Vec<Formula>,
}

/// The bounds of one call.
#[derive(Default)]
pub struct Bounds {
    pub assumed: Vec<Formula>,
    /// The values for which one was tried.
    pub tried: AHashSet<Value>,
}

pub struct Refinement<'a> {
    pub grounder: &'a mut Grounder,
    pub encoder: &'a Encoder,
    pub lemmas: &'a mut Lemmas,
    pub bounds: &'a mut Bounds,
    pub candidate: &'a mut Candidate,
    /// Whether the candidate was found at fault.
    pub faulted: bool,
}

impl Refinement<'_> {
    pub fn learn(&mut self, lemma: Formula) {
        self.lemmas.all.push(lemma);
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
            self.learn(clash);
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
        for value in self.candidate.world.witnesses(self.grounder, exists, REPAIRS_AT_ONCE)? {
            let body = self.grounder.instance(exists, value)?;
            let instances = self.lemmas.instances.entry(exists).or_default();
            match instances.iter_mut().find(|instance| instance.value == value) {
                Some(known) if known.always => return Err(Stop::Stuck),
                Some(known) => (known.always, self.faulted) = (true, true),
                None => {
                    instances.push(Instantiation { value, body, always: false });
                    let lemma = self.grounder.store.implies(&[body], exists);
                    self.learn(lemma);
                }
            }
            self.reuse_elements(value);
        }
        Ok(())
    }

    /// CQC's instantiation pattern: a deep term first tries the elements that are already in use.
    pub fn reuse_elements(&mut self, value: Value) {
        let store = &self.grounder.store;
        let (sort, generation) = (store.sort(value), store.generation(value));
        if generation > FREE_GENERATIONS && !self.bounds.tried.contains(&value) {
            let numbers =
                self.grounder.population.facts.values().flatten().flatten().filter(|_| !sort.is_symbolic());
            let older = |&&other: &&Value| store.sort(other) == sort && store.generation(other) < generation;
            let mut older: Vec<Value> =
                self.encoder.terms.iter().chain(numbers).filter(older).copied().collect();
            older.sort_unstable();
            self.bound(value, |grounder| {
                let options: Vec<Formula> =
                    older.into_iter().map(|other| grounder.store.equal(value, other)).collect();
                grounder.store.or(&options)
            });
        }
    }

    fn support(&mut self, fact: Formula) -> Result<(), Stop> {
        let Gate::Fact(predicate, keys) = self.grounder.store.gate(fact).clone() else { return Ok(()) };
        if !self.lemmas.supports.contains_key(&fact) {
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
            let support = self.grounder.unfold(predicate, &keys)?.0;
            self.lemmas.supports.insert(fact, support);
            let lemma = self.grounder.store.implies(&[fact], support);
            self.learn(lemma);
            keys.iter().for_each(|&key| self.reuse_elements(key));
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
        if a.bits() + b.bits() > 4096 {
            return Err(Stop::Stuck);
        }
        let smaller = usize::from(b.abs() < a.abs());
        let point = [a, b].map(|number| self.grounder.store.number(number));
        let tangent = self.grounder.store.tangent(product, (x, y), point.into());
        self.learn(tangent);
        // With one factor fixed, the product is linear and the tangent exact.
        self.bounds.assumed.push(self.grounder.store.equal([x, y][smaller], point[smaller]));
        Ok(())
    }
}
