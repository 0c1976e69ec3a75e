//! Model construction: from the core's assignment to a candidate model.
//!
//! It walks down from the goal and the denials, and takes over only what justifies them: all parts of a true
//! conjunction, and one part of a false one. So the candidate has few facts, and few quantifiers and aggregates
//! need checking on it.

use std::collections::BTreeMap;

use ahash::{AHashMap, AHashSet};

use super::Stop;
use super::encode::Encoder;
use super::formula::{Formula, Gate, Shape, Value};
use super::ground::Grounder;
use super::model::{CandidateModel, Datum};
use super::refine::TheoryLemmas;
use crate::runtime::Fault;
use crate::runtime::cost::price;
use crate::solver::smt::Node;

/// A candidate model, and the parts of it that the core could not check.
#[derive(Default)]
pub struct Candidate {
    pub model: CandidateModel,
    /// The quantifiers that are taken to have no witness.
    pub universals: Vec<Formula>,
    pub totals: Vec<Value>,
    /// Linear values that mention several aggregates.
    pub sums_of_totals: Vec<Value>,
    pub products: Vec<Value>,
    pub recursive_facts: Vec<Formula>,
    /// Congruence lemmas that the assignment breaks. The core does not merge numeric arguments, so it may give a
    /// function or a fact two values at one point.
    pub clashes: Vec<Formula>,
    /// The elements that the next candidate guesses to equal older ones.
    pub reusing: Vec<Value>,
}

struct Justification<'a> {
    grounder: &'a mut Grounder,
    encoder: &'a Encoder,
    lemmas: &'a TheoryLemmas,
    candidate: Candidate,
    /// The formulas that are still to be justified.
    formulas: Vec<Formula>,
    /// The values that are still to be visited.
    stack: Vec<Value>,
    seen: AHashSet<Value>,
    values: Vec<Value>,
    facts: Vec<Formula>,
    /// The congruence classes of the values so far.
    classes: AHashSet<Node>,
}

impl Candidate {
    pub fn justify(
        grounder: &mut Grounder,
        encoder: &Encoder,
        lemmas: &TheoryLemmas,
        roots: Vec<Formula>,
    ) -> Result<Candidate, Stop> {
        let mut justification = Justification {
            grounder,
            encoder,
            lemmas,
            candidate: Candidate::default(),
            formulas: roots,
            stack: Vec::new(),
            seen: AHashSet::new(),
            values: Vec::new(),
            facts: Vec::new(),
            classes: AHashSet::new(),
        };
        while !justification.formulas.is_empty() {
            justification.drain()?;
            justification.add_lemmas();
        }
        justification.finish()
    }
}

impl Justification<'_> {
    fn drain(&mut self) -> Result<(), Stop> {
        loop {
            self.grounder.budget.count(price::CANDIDATE_NODE);
            if let Some(value) = self.stack.pop() {
                if self.seen.insert(value) {
                    self.visit_value(value);
                }
            } else if let Some(formula) = self.formulas.pop() {
                if self.candidate.model.known(formula).is_none() {
                    self.candidate.model.accept(formula);
                    self.visit(formula)?;
                }
            } else {
                return Ok(());
            }
        }
    }

    fn visit(&mut self, formula: Formula) -> Result<(), Stop> {
        match self.grounder.store.gate(formula) {
            Gate::True => {}
            Gate::And(parts) if formula.is_positive() => self.formulas.extend(parts),
            Gate::And(parts) => {
                if !parts.iter().any(|&part| self.candidate.model.known(part) == Some(false)) {
                    self.formulas.push(
                        !*parts
                            .iter()
                            .find(|&&part| self.encoder.holds(!part))
                            .ok_or(Stop::Fault(Fault::SolverState))?,
                    );
                }
            }
            Gate::Equal(left, right) => self.stack.extend([left, right]),
            Gate::NotPositive(value) => self.stack.push(*value),
            Gate::Fact(predicate, keys) => {
                self.stack.extend(keys);
                self.facts.push(formula);
                if formula.is_positive() && self.grounder.program.recursive[predicate.0].is_some() {
                    self.candidate.recursive_facts.push(formula);
                    self.formulas.extend(self.lemmas.supports.get(&formula));
                }
            }
            Gate::Exists(_) if formula.is_positive() => {
                let witness = self.grounder.witness(formula)?;
                self.formulas.push(self.grounder.instance(formula, witness)?);
            }
            Gate::Exists(_) => self.candidate.universals.push(!formula),
        }
        Ok(())
    }

    fn as_assigned(&self, formula: Formula) -> Formula {
        formula.when(self.encoder.holds(formula))
    }

    fn visit_value(&mut self, value: Value) {
        let store = &self.grounder.store;
        match store.shape(value) {
            Shape::Number(_) => return,
            Shape::Linear(_, terms) => {
                self.stack.extend(terms.iter().map(|term| term.0));
                let totals =
                    terms.iter().filter(|(term, _)| matches!(store.shape(*term), Shape::Total(_))).count();
                self.candidate.sums_of_totals.extend((totals > 1).then_some(value));
                return;
            }
            Shape::Symbol(..) | Shape::Fresh(_) => {}
            Shape::Apply(_, keys) => self.stack.extend(keys),
            Shape::If(condition, then, otherwise) => {
                let holds = self.encoder.holds(*condition);
                self.formulas.push(condition.when(holds));
                self.stack.push(if holds { *then } else { *otherwise });
            }
            Shape::Operation(operator, left, right) => {
                self.stack.extend([left, right]);
                self.candidate.products.extend((!operator.divides()).then_some(value));
            }
            Shape::Witness(exists) => self.formulas.push(self.as_assigned(*exists)),
            Shape::Total(_) => self.candidate.totals.push(value),
        }
        self.formulas.extend(self.encoder.axiom(value));
        self.values.push(value);
        if store.sort(value).is_symbolic() {
            self.classes.extend(self.encoder.node(value).map(|node| self.encoder.core.class(node)));
        }
    }

    /// Adds the known lemmas that speak of what is in the candidate so far.
    fn add_lemmas(&mut self) {
        for exists in &self.candidate.universals {
            for instance in self.lemmas.instances.get(exists).into_iter().flatten() {
                let node = self
                    .encoder
                    .node(instance.value)
                    .filter(|_| self.grounder.store.sort(instance.value).is_symbolic());
                if instance.always
                    || node.is_none_or(|node| self.classes.contains(&self.encoder.core.class(node)))
                {
                    self.formulas.push(!instance.body);
                }
            }
        }
        let is_present =
            |key: &Value| self.seen.contains(key) || self.grounder.store.constant(*key).is_some();
        for &fact in self.lemmas.supported.iter().filter(|&&fact| self.encoder.happens_to_hold(fact)) {
            if matches!(self.grounder.store.gate(fact), Gate::Fact(_, keys) if keys.iter().all(is_present)) {
                self.formulas.push(fact);
            }
        }
        for expansion in self
            .lemmas
            .expansions
            .iter()
            .filter(|expansion| expansion.totals().all(|total| self.seen.contains(&total)))
        {
            self.formulas.extend(expansion.lemmas());
        }
        self.formulas.retain(|&formula| self.candidate.model.known(formula).is_none());
    }

    fn finish(self) -> Result<Candidate, Stop> {
        let Justification { grounder, encoder, mut candidate, values, facts, .. } = self;
        let store = &grounder.store;
        // The oldest term of a class represents it, which keeps the terms of later instances shallow.
        let mut representatives: AHashMap<Node, Value> = AHashMap::new();
        let age =
            |value: Value| (matches!(store.shape(value), Shape::If(..)), store.generation(value), value);
        let class = |value: Value| {
            encoder.node(value).filter(|_| store.sort(value).is_symbolic()).map(|n| encoder.core.class(n))
        };
        for &value in &values {
            if let Some(best) = class(value).map(|class| representatives.entry(class).or_insert(value)) {
                *best = std::cmp::min_by_key(*best, value, |&value| age(value));
            }
        }
        for &value in &values {
            let element =
                class(value).and_then(|class| representatives.get(&class)).map(|&e| Datum::Element(e));
            let number = || encoder.column(value).map(|column| Datum::Number(encoder.core.number(column)));
            candidate.model.assign(value, element.or_else(number).ok_or(Stop::Fault(Fault::SolverState))?);
        }

        let mut first: BTreeMap<_, Formula> = BTreeMap::new();
        for fact in facts {
            let Gate::Fact(predicate, keys) = grounder.store.gate(fact).clone() else { continue };
            let key = candidate.model.key(grounder, predicate, &keys)?;
            let other = *first.entry(key).or_insert(fact);
            if let Gate::Fact(_, others) = grounder.store.gate(other).clone()
                && other.is_positive() != fact.is_positive()
            {
                let same = grounder.store.all_equal(&keys, &others);
                candidate.clashes.push(!grounder.store.and(&[same, fact, other]));
            }
        }
        candidate.model.facts =
            first.into_iter().map(|(key, fact)| (key, (fact.is_positive(), fact.unsigned()))).collect();
        for value in values {
            let Shape::Apply(predicate, keys) = grounder.store.shape(value).clone() else { continue };
            let (key, datum) =
                (candidate.model.key(grounder, predicate, &keys)?, candidate.model.datum(grounder, value)?);
            let (known, other) =
                candidate.model.functions.entry(key).or_insert((datum.clone(), value)).clone();
            if let Shape::Apply(_, others) = grounder.store.shape(other).clone()
                && known != datum
            {
                let (same, equal) =
                    (grounder.store.all_equal(&keys, &others), grounder.store.equal(value, other));
                candidate.clashes.push(grounder.store.implies(&[same], equal));
            }
        }
        candidate.model.populate(grounder);
        Ok(candidate)
    }
}
