//! The main loop: solve the ground formula, check its candidate model, add lemmas, and solve again.
//!
//! A solver is incremental. It serves many questions on one schema, and keeps what it learns between them.

use std::collections::BTreeMap;

use super::body::Mode;
use super::candidate::Candidate;
use super::denials::GroundDenial;
use super::encode::Encoder;
use super::formula::{Formula, Value, Values};
use super::ground::Grounder;
use super::model::CandidateModel;
use super::refine::{Guesses, Refinement, TheoryLemmas};
use super::smtlib::Printer;
use super::{Answer, Budget, Condition, Explanation, Question, Stop};
use crate::runtime::Fault;
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::runtime::tuning::{Technique, Threshold};
use crate::solver::datalog::{Clocks, Constant, Instance, Origin, PredicateId, Schema, Sort};
use crate::solver::smt::{Lit, Outcome};

/// What checking a candidate model takes of the quota, besides grounding and the denials.
const UNITS_PER_CANDIDATE: u64 = 2;
/// The ground denials that can be evaluated on a candidate for one unit.
const DENIALS_PER_UNIT: u64 = 100;
/// Each candidate makes the formula larger, so the quota for a search under guesses grows by this much.
const GUESS_UNITS_PER_CANDIDATE: u64 = 20;

/// An incremental solver for the questions on one schema.
#[derive(Default)]
pub struct Solver {
    pub(super) grounder: Grounder,
    pub(super) encoder: Encoder,
    pub(super) lemmas: TheoryLemmas,
    lemmas_asserted: usize,
    pub(super) denial_instances: Vec<GroundDenial>,
    /// By denial, the number of times for which it was grounded.
    pub(super) grounded: Vec<usize>,
    /// What the denials were last grounded for: the number that were awake, the last time, and the number of
    /// recursive strata. While these stay the same, there is nothing new to ground.
    pub(super) extent: Option<(usize, usize, usize)>,
    /// In a switchable solver, the selector literal of each group of denials.
    pub(super) switches: Option<BTreeMap<Origin, Lit>>,
    /// The last candidate, which after a `Sat` answer is the instance.
    model: CandidateModel,
    is_lazy: bool,
    /// Whether the schema is not stratified, or has a rule that is too wide.
    malformed: bool,
    rules_read: usize,
}

impl Solver {
    pub fn new(schema: &Schema, clocks: Clocks) -> Solver {
        let mut solver = Solver::default();
        solver.grounder.clocks = clocks;
        solver.extend(schema);
        solver
    }

    /// Lets questions waive denials by origin, and has explanations name them. It costs some speed.
    pub fn switchable(self) -> Solver {
        Solver { switches: Some(BTreeMap::new()), ..self }
    }

    /// Grounds a denial only once a candidate has the facts that could violate it. That suits questions
    /// that concern a small part of a large schema.
    pub fn lazy(self) -> Solver {
        Solver { is_lazy: Technique::LazyDenials.is_on(), ..self }
    }

    /// Keeps what the core has settled, and two-level simplification, out of the formulas. So their export leaves more
    /// for the other solver to check.
    pub fn certifying(mut self) -> Solver {
        self.grounder.store.is_literal = true;
        self
    }

    /// Whether the last question ran into products of two unknowns, which are only approximated.
    pub fn met_products(&self) -> bool {
        self.lemmas.has_products
    }

    /// Takes in what was appended to the schema. New rules must define new predicates.
    pub fn extend(&mut self, schema: &Schema) {
        ambient::count(schema.rules.len().saturating_sub(self.rules_read) as u64 * price::RULE);
        self.rules_read = schema.rules.len();
        self.malformed |= self.grounder.program.extend(schema).is_none();
        if !self.malformed {
            self.grounder.triggers.extend(&self.grounder.program);
        }
    }

    pub fn clocks(&self) -> Clocks {
        self.grounder.clocks
    }

    /// Whether an answer so far could be different with a later last time.
    pub(super) fn saw_horizon(&self) -> bool {
        self.grounder.saw_horizon
    }

    /// All that the core was given, as SMT-LIB commands, and a term for each of the conditions.
    pub fn to_smtlib(&mut self, conditions: &[Condition]) -> Result<(String, Vec<String>), Stop> {
        self.grounder.budget = Budget::default();
        let conditions =
            conditions.iter().map(|condition| self.formula(condition)).collect::<Result<Vec<_>, _>>()?;
        let denials: Vec<_> = self
            .denial_instances
            .iter()
            .filter(|denial| denial.asserted)
            .map(|denial| denial.formula)
            .collect();
        let lemmas: Vec<_> = self.lemmas.all.iter().map(|(lemma, _)| *lemma).collect();
        let mut printer = Printer::new(&mut self.grounder, &self.encoder);
        let mut print = |formulas: &[Formula]| {
            formulas.iter().map(|&formula| printer.formula(formula)).collect::<Result<Vec<_>, _>>()
        };
        let (conditions, denials, lemmas) = (print(&conditions)?, print(&denials)?, print(&lemmas)?);
        let assert =
            |terms: Vec<String>| terms.iter().map(|term| format!("(assert {term})\n")).collect::<String>();
        let (denials, lemmas) = (assert(denials), assert(lemmas));
        Ok((
            format!(
                "{}; the denials\n{denials}; instances of quantifiers, sums and products\n{lemmas}",
                printer.finish()?
            ),
            conditions,
        ))
    }

    /// The number of Boolean variables.
    pub fn size(&self) -> usize {
        self.encoder.core.size()
    }

    /// Moves the last time forward. What was learnt is kept, unless the schema looks ahead in time.
    pub fn advance(&mut self, time: usize) {
        let clocks = Clocks { time: time.max(self.clocks().time), ..self.clocks() };
        if self.grounder.saw_horizon && clocks != self.clocks() {
            self.restart(clocks, &BTreeMap::new());
        }
        self.grounder.clocks = clocks;
    }

    /// Forgets all but the schema. From now on the given base predicates have exactly these facts.
    pub fn restart(&mut self, clocks: Clocks, fixed: &BTreeMap<PredicateId, Vec<Vec<Constant>>>) {
        let Solver {
            grounder: Grounder { program, mut triggers, store, .. },
            switches,
            is_lazy,
            malformed,
            rules_read,
            ..
        } = std::mem::take(self);
        triggers.forget();
        *self = Solver {
            switches: switches.map(|_| BTreeMap::new()),
            is_lazy,
            malformed,
            rules_read,
            ..Solver::default()
        };
        let grounder = &mut self.grounder;
        grounder.store.is_literal = store.is_literal;
        (grounder.program, grounder.triggers, grounder.clocks) = (program, triggers, clocks);
        for (&predicate, tuples) in fixed.iter().filter(|_| !malformed) {
            let tuples: Vec<Values> = tuples
                .iter()
                .map(|tuple| tuple.iter().map(|constant| grounder.value_of(constant)).collect())
                .collect();
            let value = grounder.program.predicates[predicate.0].value;
            tuples.iter().for_each(|tuple| grounder.observe(predicate, value.map(|at| tuple[at])));
            grounder.fixed.insert(predicate, tuples.into());
        }
    }

    /// Makes it likely that the next instance differs from the last.
    pub fn vary(&mut self, seed: u64) {
        self.encoder.core.vary(seed);
    }

    /// Answers the question, as far as the budget allows.
    pub fn solve(&mut self, question: &Question, budget: &mut Budget) -> Answer {
        self.grounder.budget = budget.clone();
        let answer = self.search(question).unwrap_or_else(Answer::Unknown);
        *budget = self.grounder.budget.clone();
        if let Answer::Unknown(Stop::Fault(fault)) = answer {
            budget.report(fault);
        }
        answer
    }

    fn search(&mut self, question: &Question) -> Result<Answer, Stop> {
        if self.malformed {
            return Err(Stop::Fault(Fault::Schema));
        }
        self.grounder.budget.check()?;
        self.lemmas.has_products = false;
        if !self.is_lazy {
            self.grounder.triggers.enforce_all();
        }
        self.ground_denials()?;
        let goals = self.goals(question)?;
        let (mut guesses, mut awakenings) = (Guesses::default(), 0);
        self.encoder.core.cool();
        loop {
            self.ground_denials()?;
            while let Some(&(lemma, trigger)) = self.lemmas.all.get(self.lemmas_asserted) {
                self.lemmas_asserted += 1;
                self.encoder.assert(&mut self.grounder, lemma, trigger)?;
            }
            let enforced = |(origin, _): &(&Origin, &Lit)| !question.waived.contains(origin);
            let mut assumptions: Vec<Lit> =
                self.switches.iter().flatten().filter(enforced).map(|(_, lit)| *lit).collect();
            let first_goal = assumptions.len();
            for &formula in goals.iter().chain(&guesses.assumed) {
                assumptions.push(self.encoder.encode(&mut self.grounder, formula)?);
            }
            let guesses_end = assumptions.len();
            assumptions.push(self.encoder.root());
            self.encoder.finish(&mut self.grounder)?;
            self.grounder.budget.spend_at(1, price::CANDIDATE_UNIT)?;
            // A guess may well be wrong, so a search under guesses gets little effort before they are dropped.
            let patience = if guesses.assumed.is_empty() {
                u64::MAX
            } else {
                Threshold::GuessQuota.amount() + GUESS_UNITS_PER_CANDIDATE * guesses.candidates as u64
            };
            let core = match self
                .grounder
                .budget
                .at_most(patience, |budget| self.encoder.core.solve(&assumptions, budget))
            {
                Ok(Outcome::Unsat(core)) => core,
                Ok(Outcome::Sat) => {
                    self.grounder.budget.spend_at(UNITS_PER_CANDIDATE, price::CANDIDATE_UNIT)?;
                    self.grounder.budget.spend(self.denial_instances.len() as u64 / DENIALS_PER_UNIT)?;
                    let awake = self.grounder.triggers.count();
                    let candidate = self.candidate(&goals, question)?;
                    let is_legal = self.examine(candidate, question, &mut guesses)?;
                    if awake < self.grounder.triggers.count() {
                        awakenings += 1;
                    } else if is_legal {
                        return Ok(Answer::Sat);
                    }
                    if awakenings == Threshold::LazyCandidates.get() {
                        self.grounder.triggers.enforce_all();
                    }
                    continue;
                }
                Err(Stop::Quota) if self.grounder.budget.quota_left() > 0 => {
                    guesses.assumed.clear();
                    continue;
                }
                Err(stop) => return Err(stop),
            };
            // The refutation answers the question only if its core has no guess in it.
            let (needed, guess_lits) = assumptions[..guesses_end].split_at(first_goal + goals.len());
            let used: Vec<usize> = (0..guess_lits.len())
                .filter(|&at| core.contains(&guess_lits[at]) && !needed.contains(&guess_lits[at]))
                .collect();
            if used.is_empty() {
                let origins = self.switches.iter().flatten().filter(|(_, lit)| core.contains(lit));
                return Ok(Answer::Unsat(Explanation {
                    conditions: (0..question.all.len())
                        .filter(|at| core.contains(&needed[first_goal + at]))
                        .collect(),
                    origins: origins.map(|(origin, _)| *origin).collect(),
                }));
            }
            // Drop the older half of the guesses in the core. Dropping all would give up too much at once, and
            // dropping the newest could keep a wrong old guess for ever.
            used[..used.len().div_ceil(2)].iter().rev().for_each(|&at| _ = guesses.assumed.remove(at));
        }
    }

    /// The formula of each condition of `all`, then one for `any`.
    pub(super) fn goals(&mut self, question: &Question) -> Result<Vec<Formula>, Stop> {
        let mut formulas = |conditions: &[Condition]| {
            conditions.iter().map(|c| self.formula(c)).collect::<Result<Vec<_>, _>>()
        };
        let (mut all, any) = (formulas(&question.all)?, formulas(&question.any)?);
        all.extend((!any.is_empty()).then(|| self.grounder.store.or(&any)));
        Ok(all)
    }

    fn formula(&mut self, condition: &Condition) -> Result<Formula, Stop> {
        let mut keys: Values =
            condition.arguments.iter().map(|constant| self.grounder.value_of(constant)).collect();
        let expected =
            self.grounder.program.predicates[condition.predicate.0].value.map(|at| keys.remove(at));
        let (mut formula, value) = self.grounder.decide(condition.predicate, keys)?;
        if let Some(expected) = expected.filter(|_| formula != Formula::FALSE) {
            let matches = self.grounder.store.equal(expected, value);
            formula = self.grounder.store.and(&[formula, matches]);
        }
        Ok(formula.when(condition.holds))
    }

    /// The instance that the core's assignment suggests.
    fn candidate(&mut self, goals: &[Formula], question: &Question) -> Result<Candidate, Stop> {
        let asserted =
            self.denial_instances.iter().filter(|denial| denial.asserted && denial.binds(question));
        let roots = asserted.map(|denial| denial.formula).chain(goals.iter().copied()).collect();
        Candidate::justify(&mut self.grounder, &self.encoder, &self.lemmas, roots)
    }

    /// Says whether the candidate is a legal instance, and learns from it if not.
    fn examine(
        &mut self,
        mut candidate: Candidate,
        question: &Question,
        guesses: &mut Guesses,
    ) -> Result<bool, Stop> {
        guesses.candidates += 1;
        let demanded = self.grounder.demanded.len();
        let mut violated = Vec::new();
        for (at, denial) in self
            .denial_instances
            .iter()
            .enumerate()
            .filter(|(_, denial)| !denial.asserted && denial.binds(question))
        {
            violated.extend((!candidate.model.truth(&mut self.grounder, denial.formula)?).then_some(at));
        }
        let mut refinement = Refinement {
            grounder: &mut self.grounder,
            lemmas: &mut self.lemmas,
            guesses,
            candidate: &mut candidate,
            is_refuted: !violated.is_empty(),
            may_sketch: question.may_sketch,
            seeks_refutation: question.expects_none,
        };
        refinement.run()?;
        let is_refuted = refinement.is_refuted || demanded < self.grounder.demanded.len();
        violated.into_iter().try_for_each(|at| self.enforce(at))?;
        self.model = candidate.model;
        Ok(!is_refuted)
    }

    /// The instance that was last found. Its total functions have values only where something read them.
    pub fn instance(&mut self) -> Result<Instance, Stop> {
        self.instance_with(&[], self.clocks())
    }

    /// As [`Self::instance`], with the tuples that derived predicates have at these clocks. Those leave the clocks
    /// out. They may be wrong if they rest on a recursive predicate that no question has needed.
    pub fn instance_with(&mut self, derived: &[PredicateId], clocks: Clocks) -> Result<Instance, Stop> {
        self.grounder.budget = self.grounder.budget.with_quota(u64::MAX);
        let mut tuples = Vec::new();
        for &predicate in derived {
            for values in self.tuples(predicate, clocks)? {
                tuples.push((predicate, self.model.data(&mut self.grounder, &values)?));
            }
        }
        self.model.instance(&mut self.grounder, tuples)
    }

    /// Whether the condition holds in the instance that was last found, with the same proviso.
    pub fn holds(&mut self, condition: &Condition) -> Result<bool, Stop> {
        self.grounder.budget = self.grounder.budget.with_quota(u64::MAX);
        let formula = self.formula(condition)?;
        self.model.truth(&mut self.grounder, formula)
    }

    fn tuples(&mut self, predicate: PredicateId, clocks: Clocks) -> Result<Vec<Values>, Stop> {
        let grounder = &mut self.grounder;
        if grounder.triggers.is_empty(predicate) {
            return Ok(Vec::new());
        }
        let sorts = grounder.program.predicates[predicate.0].sorts.iter();
        let argument = |&sort| {
            if let Sort::Clock(clock) = sort {
                grounder.store.natural(clocks.last(clock))
            } else {
                Value::UNBOUND
            }
        };
        let given: Values = sorts.map(argument).collect();
        self.model
            .present(grounder, |grounder| Ok(grounder.list(predicate, given.clone(), Mode::Sample)?.to_vec()))
    }
}
