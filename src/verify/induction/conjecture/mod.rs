//! Conjectures: candidate lemmas that rule out a counterexample to induction, and that no known state breaks.
//!
//! This joins the two schools of invariant inference. As in UPDR, a candidate is the negation of a part of the
//! counterexample's [`diagram`]. As in DistAI and DuoAI, it must hold in sampled states, and lighter ones come first.
//! So the vast space of clauses is never listed: [`hitting`] searches only the part that one counterexample breaks.
//! [`numbers`] adds the equations and bounds that the samples suggest.
//!
//! Nothing here needs to be right. A conjecture is relied on only once the solver has proved it.

mod affine;
mod block;
mod bounds;
mod clause;
mod cube;
mod diagram;
mod hitting;
mod numbers;
mod samples;

use std::collections::BTreeMap;

use indexmap::IndexMap;

pub use self::block::{Block, Sample};
pub use self::clause::clause;
pub use self::cube::{Cube, Literal, Test};
use self::cube::{Variable, WORLD};
use self::diagram::Diagram;
use self::hitting::{Context, Cubes};
use self::numbers::{Knowledge, Numbers, Subject};
pub use self::samples::{REACHABLE, Samples, Search};
use super::lemmas::Scope;
use super::vocabulary::reads::Focus;
use super::vocabulary::{Vocabulary, weight};
use crate::runtime::cost::price;
use crate::runtime::tuning::{Technique, Threshold};
use crate::runtime::{Budget, Stop};

/// Once there is a candidate, the search goes on to those that weigh this much more.
pub const SLACK: usize = 1;

/// The exact search for cubes gets one in this many of the steps.
const EXACT_SHARE: u64 = 5;

/// The samples of one scope, and what was learnt from them.
#[derive(Default)]
pub struct Evidence {
    pub samples: Samples,
    /// By tier.
    numbers: BTreeMap<usize, Knowledge>,
}

/// What to find candidates for.
pub struct Request<'a> {
    pub scope: Scope,
    pub counterexample: Sample,
    pub focus: &'a Focus,
    pub tier: usize,
    /// The most that a candidate may weigh.
    pub limit: usize,
    /// Whether a canonical cube is worth proposing.
    pub is_new: &'a dyn Fn(Scope, &Cube) -> bool,
}

struct Conjecturing<'a> {
    evidence: &'a mut Evidence,
    request: &'a Request<'a>,
    diagram: Diagram<'a>,
    /// By the sets of objects so far.
    searches: IndexMap<Vec<Variable>, Cubes, ahash::RandomState>,
    /// Once the exact search has ended, how many of those have had a greedy try.
    guessed: Option<usize>,
    /// The count of steps at which the exact search ends, and the greedy one.
    last_steps: [u64; 2],
    /// The count of steps at the end of its last turn. `None` once it has run out of them.
    paused_at: Option<u64>,
    /// Canonical cubes, and their weights.
    found: BTreeMap<Cube, usize>,
}

/// The lightest candidates, with their weights. The scopes move through the weights together, so that none is searched
/// for heavy candidates while another has a light one.
pub fn conjecture<'a>(
    vocabulary: &mut Vocabulary,
    requests: impl Iterator<Item = (&'a Request<'a>, &'a mut Evidence)>,
    budget: &Budget,
) -> Result<Vec<(usize, Scope, Cube)>, Stop> {
    let mut all: Vec<_> =
        requests.map(|(request, evidence)| Conjecturing::new(vocabulary, evidence, request)).collect();
    let least_limit = |all: &[Conjecturing]| all.iter().map(Conjecturing::limit).min().unwrap_or(0);
    let mut weight = 0;
    while weight <= least_limit(&all) {
        for work in &mut all {
            work.take_turn(vocabulary, weight, budget)?;
        }
        weight += 1;
    }
    let limit = least_limit(&all);
    let found = |work: Conjecturing<'a>| {
        work.found.into_iter().map(|(cube, weight)| (weight, work.request.scope, cube))
    };
    Ok(all.into_iter().flat_map(found).filter(|found| found.0 <= limit).collect())
}

impl<'a> Conjecturing<'a> {
    fn new(vocabulary: &mut Vocabulary, evidence: &'a mut Evidence, request: &'a Request<'a>) -> Self {
        let is_narrow = request.tier == 0 && vocabulary.model.events.len() > Threshold::LargeModel.get();
        let diagram =
            Diagram::new(vocabulary, request.scope, request.counterexample.clone(), request.focus, is_narrow);
        let patience = Threshold::ConjectureSteps.amount().saturating_mul(1 << request.tier);
        let (last_steps, (searches, found)) = ([patience / EXACT_SHARE, patience], Default::default());
        Self { evidence, request, diagram, searches, guessed: None, last_steps, paused_at: Some(0), found }
    }

    /// Only its own turns count against its steps.
    fn take_turn(&mut self, vocabulary: &mut Vocabulary, weight: usize, budget: &Budget) -> Result<(), Stop> {
        let Some(paused_at) = self.paused_at.take() else { return Ok(()) };
        self.last_steps = self.last_steps.map(|last| last.saturating_add(budget.cost().total() - paused_at));
        match self.advance(vocabulary, weight, budget) {
            Ok(()) => self.paused_at = Some(budget.cost().total()),
            Err(Stop::Quota) => tracing::debug!(weight, "the search for candidates ends early"),
            Err(stop) => return Err(stop),
        }
        Ok(())
    }

    /// The most that a further candidate may weigh.
    fn limit(&self) -> usize {
        self.found.values().fold(self.request.limit, |limit, weight| limit.min(weight + SLACK))
    }

    /// Finds the candidates of this weight. Once the exact search has had its share, a greedy one takes over.
    fn advance(&mut self, vocabulary: &mut Vocabulary, weight: usize, budget: &Budget) -> Result<(), Stop> {
        if Technique::ArithmeticLemmas.is_on() {
            // What this finds out is kept for later counterexamples, so it does not count against this one.
            let start = budget.cost().total();
            self.read_numbers(vocabulary, weight)?;
            self.last_steps = self.last_steps.map(|last| last.saturating_add(budget.cost().total() - start));
        }
        // A variable is of use only with a literal about it, though the first two may simply exclude each other.
        let least_weight =
            |size: usize| size * weight::VARIABLE + if size > 2 { size * weight::LITERAL - 2 } else { 0 };
        let size = (0..=self.request.focus.most_objects).find(|&size| least_weight(size) == weight);
        if self.guessed.is_none() {
            let outcome = self.search_exactly(vocabulary, weight, size, budget);
            self.guessed = (outcome == Err(Stop::Quota)).then_some(0);
            outcome.or_else(|stop| if stop == Stop::Quota { Ok(()) } else { Err(stop) })?;
        }
        if self.guessed.is_some() {
            self.guess(vocabulary, budget)?;
            self.add_searches(vocabulary, size, budget, self.last_steps[1])?;
            self.guess(vocabulary, budget)?;
        }
        Ok(())
    }

    fn search_exactly(
        &mut self,
        vocabulary: &mut Vocabulary,
        weight: usize,
        new_size: Option<usize>,
        budget: &Budget,
    ) -> Result<(), Stop> {
        self.add_searches(vocabulary, new_size, budget, self.last_steps[0])?;
        let (samples, tier, mut cubes) = (&mut self.evidence.samples, self.request.tier, Vec::new());
        let mut context = Context { vocabulary, samples, tier, budget, last_step: self.last_steps[0] };
        let outcome = self.searches.values_mut().try_for_each(|search| {
            cubes.extend(search.search(&mut context, weight)?);
            Ok(())
        });
        self.propose(cubes.into_iter().map(|cube| (weight, cube)));
        outcome
    }

    /// Has one greedy try at each set of objects that has had none.
    fn guess(&mut self, vocabulary: &mut Vocabulary, budget: &Budget) -> Result<(), Stop> {
        while let Some(at) = self.guessed.filter(|&at| at < self.searches.len()) {
            let (limit, samples, tier) = (self.limit(), &mut self.evidence.samples, self.request.tier);
            let mut context = Context { vocabulary, samples, tier, budget, last_step: self.last_steps[1] };
            let found = self.searches[at].guess(&mut context, limit)?;
            self.propose(found);
            self.guessed = Some(at + 1);
        }
        Ok(())
    }

    fn propose(&mut self, cubes: impl IntoIterator<Item = (usize, Cube)>) {
        for (weight, cube) in cubes {
            let cube = cube.canonical();
            if (self.request.is_new)(self.request.scope, &cube) {
                self.found.entry(cube).and_modify(|known| *known = weight.min(*known)).or_insert(weight);
            }
        }
    }

    /// Starts a search for each set of this many objects. Three or more must hang together.
    fn add_searches(
        &mut self,
        vocabulary: &mut Vocabulary,
        size: Option<usize>,
        budget: &Budget,
        last_step: u64,
    ) -> Result<(), Stop> {
        let Some(size) = size else { return Ok(()) };
        let objects: Vec<Variable> = self.diagram.objects().collect();
        for set in subsets(&objects, size) {
            if budget.cost().total() > last_step {
                return Err(Stop::Quota);
            }
            if self.searches.contains_key(&set) || (size > 2 && !self.is_connected(vocabulary, &set)) {
                continue;
            }
            let (variables, mut literals) =
                (Vec::from_iter(set.iter().map(|variable| variable.0)), Vec::new());
            for part in (0..=size.min(3)).flat_map(|count| subsets(&variables, count)) {
                literals.extend(self.diagram.literals(vocabulary, &part).iter().cloned());
            }
            let of_variables = size * weight::VARIABLE;
            literals.retain(|literal| of_variables + literal.weight <= self.request.limit);
            budget.count(literals.len() as u64 * price::SAMPLE_WORD);
            self.searches.insert(set.clone(), Cubes::new(set, literals));
        }
        Ok(())
    }

    fn is_connected(&mut self, vocabulary: &mut Vocabulary, set: &[Variable]) -> bool {
        let (mut reached, mut others) = (set[..1].to_vec(), set[1..].to_vec());
        while let Some(at) =
            others.iter().position(|&b| reached.iter().any(|&a| self.are_related(vocabulary, a, b)))
        {
            reached.push(others.remove(at));
        }
        others.is_empty()
    }

    /// Whether two objects are of one class, or one is the only one of its class, or they are linked.
    fn are_related(&mut self, vocabulary: &mut Vocabulary, a: Variable, b: Variable) -> bool {
        let literals = self.diagram.literals(vocabulary, &[a.0.min(b.0), a.0.max(b.0)]);
        let is_link = |literal: &Literal| match literal.test {
            Test::Holds(_) => literal.holds,
            Test::Same => literal.holds && vocabulary.terms[literal.operands[0].term].target.is_some(),
            Test::Linear { .. } => false,
        };
        a.1 == b.1
            || [a, b].iter().any(|variable| self.evidence.samples.is_alone(variable.1))
            || literals.iter().any(|weighted| is_link(&weighted.literal))
    }

    /// Adds the numeric candidates of those kinds whose lightest have this weight.
    fn read_numbers(&mut self, vocabulary: &mut Vocabulary, weight: usize) -> Result<(), Stop> {
        const EQUATION: usize = weight::VARIABLE + weight::LITERAL;
        const RANGE: usize = EQUATION + weight::QUANTIFIER;
        const EDGE: usize = RANGE + weight::QUANTIFIER;
        for variable in WORLD..self.diagram.domains.len() {
            let literals = self
                .diagram
                .literals(vocabulary, if variable == WORLD { &[] } else { std::slice::from_ref(&variable) });
            let is_condition = |literal: &Literal| {
                let is_near =
                    literal.operands.iter().all(|operand| vocabulary.terms[operand.term].depth <= 1);
                let is_own = variable != WORLD || self.request.scope != Scope::State;
                is_own && is_near && !matches!(literal.test, Test::Linear { .. })
            };
            let conditions = literals
                .iter()
                .filter(|it| is_condition(&it.literal) && it.weight <= weight::LITERAL + weight::DETOUR);
            let conditions: Vec<_> = conditions.cloned().collect();
            for condition in
                [None].into_iter().chain(conditions.iter().map(|it| Some((&it.literal, it.weight))))
            {
                let kind = weight.checked_sub(condition.map_or(0, |condition| condition.1));
                let Some(kind @ (EQUATION | RANGE | EDGE)) = kind else { continue };
                let (Evidence { samples, numbers }, tier) = (&mut *self.evidence, self.request.tier);
                let subject = Subject::new(
                    vocabulary,
                    &mut self.diagram,
                    samples,
                    variable,
                    condition,
                    self.request.limit > EQUATION + weight::COUNTING,
                );
                let knowledge = numbers.entry(tier).or_default();
                let mut numbers = Numbers { vocabulary, samples, tier, knowledge };
                let cubes = match kind {
                    _ if subject.coordinates.is_empty() => continue,
                    EQUATION => numbers.equations(&self.diagram, &subject)?,
                    EDGE if tier == 0 => continue,
                    _ => numbers.bounds(&self.diagram, &subject, kind == EDGE)?,
                };
                self.propose(cubes);
            }
        }
        Ok(())
    }
}

/// Each keeps the order of the items.
fn subsets<T: Copy>(items: &[T], size: usize) -> Vec<Vec<T>> {
    let ending_at = |last: usize| {
        subsets(&items[..last], size - 1).into_iter().map(move |set| [set, vec![items[last]]].concat())
    };
    if size == 0 { vec![Vec::new()] } else { (0..items.len()).flat_map(ending_at).collect() }
}
