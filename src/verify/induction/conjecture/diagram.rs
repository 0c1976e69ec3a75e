//! The diagram of a counterexample: all that the vocabulary can say of its objects (Karbyshev et al., UPDR).
//!
//! Each object is a variable. Any part of the diagram that no sample has is a cube whose lemma rules the
//! counterexample out.

use std::collections::BTreeSet;
use std::sync::Arc;

use ahash::AHashMap;
use bauml_lang::model::{ClassId, ClassKind, Op, Slot as Data, Type};
use smallvec::{SmallVec, smallvec};

use super::block::{Block, Sample, Slot};
use super::cube::{Literal, Operand, Relation, Test, Variable, WORLD};
use crate::runtime::tuning::{Technique, Threshold};
use crate::solver::datalog::Number;
use crate::verify::induction::lemmas::Scope;
use crate::verify::induction::vocabulary::reads::{self, Arithmetic, Focus, Reads};
use crate::verify::induction::vocabulary::{Domain, PredicateId, TermId, Topic, Vocabulary, Words, weight};

/// The most links that the operands of one literal follow, together.
const MOST_STEPS: usize = 2;
/// Further objects of a counterexample get no variable.
const MOST_OBJECTS: usize = 40;

pub struct Weighted {
    pub weight: usize,
    pub literal: Literal,
}

pub struct Diagram<'a> {
    /// The counterexample alone.
    pub block: Block,
    /// By variable.
    pub domains: Vec<Domain>,
    pub slots: Vec<Slot>,
    pub words: Vec<Arc<Words>>,
    focus: &'a Focus,
    /// By the variables that they mention, besides [`WORLD`].
    literals: AHashMap<Vec<usize>, Vec<Arc<Weighted>>>,
}

impl<'a> Diagram<'a> {
    /// One that `is_narrow` has only the classes and associations of the focus.
    pub fn new(
        vocabulary: &mut Vocabulary,
        scope: Scope,
        sample: Sample,
        focus: &'a Focus,
        is_narrow: bool,
    ) -> Diagram<'a> {
        let (model, mut block) = (vocabulary.model.clone(), Block::default());
        block.push(&model, sample);
        let class_of = |data: &Data| match *data {
            Data::Class(class) => Some(class),
            Data::Attribute(id) => Some(reads::root(&model, model[id].owner)),
            _ => None,
        };
        let mut counted: BTreeSet<ClassId> = focus.data.iter().filter_map(class_of).collect();
        let roots: Vec<_> = model.class_ids().filter(|&class| model[class].parents.is_empty()).collect();
        let mut in_focus = counted.clone();
        for data in &focus.data {
            if let Data::Association(id) = *data {
                in_focus.extend(model[id].roles.iter().map(|role| reads::root(&model, role.class)));
            }
        }
        counted.extend(roots.iter().filter(|_| roots.len() <= Threshold::CountedClasses.get()));
        // The clock and the constants belong to the world.
        let is_plain = |&root: &ClassId| model[root].kind != ClassKind::Singleton;
        counted.retain(|root| is_plain(root) && focus.arithmetic == Arithmetic::Any);
        let topics = [Topic::Context(scope)].into_iter().chain(counted.into_iter().map(Topic::Extent));
        let (mut domains, mut slots, mut words) =
            (vec![None], vec![0], vec![merged(vocabulary, topics, focus, is_narrow)]);
        for root in
            block.roots().into_iter().filter(|root| is_plain(root) && (!is_narrow || in_focus.contains(root)))
        {
            let earlier = matches!(scope, Scope::Loop(..)).then_some(Topic::Earlier(root));
            let near = merged(vocabulary, [Topic::Near(root)].into_iter().chain(earlier), focus, is_narrow);
            for (slot, _) in (0..).zip(block.slots(Some(root))).take(MOST_OBJECTS.saturating_sub(slots.len()))
            {
                domains.push(Some(root));
                slots.push(slot);
                words.push(near.clone());
            }
        }
        Diagram { block, domains, slots, words, focus, literals: AHashMap::new() }
    }

    pub fn objects(&self) -> impl Iterator<Item = Variable> {
        self.domains.iter().enumerate().filter_map(|(variable, domain)| Some((variable, (*domain)?)))
    }

    pub fn number(&mut self, vocabulary: &Vocabulary, operand: Operand) -> Option<Number> {
        self.block.number(vocabulary, operand.term, self.slots[operand.variable], 0)
    }

    /// What a literal weighs more for reading only this data.
    pub fn penalty(&self, reads: &[Data]) -> usize {
        let is_on_topic = reads.is_empty() || reads.iter().any(|data| self.focus.data.contains(data));
        if is_on_topic { 0 } else { weight::OFF_TOPIC }
    }

    /// The true literals that mention exactly these variables, and perhaps the world.
    pub fn literals(&mut self, vocabulary: &mut Vocabulary, variables: &[usize]) -> &[Arc<Weighted>] {
        if !self.literals.contains_key(variables) {
            let mut tests = Tests { variables, found: Vec::new() };
            self.predicates(vocabulary, &mut tests);
            if variables.len() <= 2 {
                self.equalities(vocabulary, &mut tests);
            }
            if variables.len() <= 2 && Technique::ArithmeticLemmas.is_on() {
                self.comparisons(vocabulary, &mut tests);
            }
            self.literals.insert(variables.to_vec(), tests.found);
        }
        &self.literals[variables]
    }

    /// The operands of one kind about the variables and the world, as far as they have a value.
    fn operands(
        &mut self,
        vocabulary: &Vocabulary,
        tests: &Tests,
        kind: fn(&Words) -> &[TermId],
    ) -> Vec<Operand> {
        let mut operands = Vec::new();
        for &variable in [WORLD].iter().chain(tests.variables) {
            let has_value =
                |term: &&_| !self.block.column(vocabulary, **term, self.slots[variable], 1).is_empty();
            operands.extend(
                kind(&self.words[variable]).iter().filter(has_value).map(|&term| Operand { variable, term }),
            );
        }
        operands
    }

    /// Adds the test with the outcome that it has here. The weight may depend on that.
    fn add(
        &mut self,
        vocabulary: &Vocabulary,
        tests: &mut Tests,
        literal: Literal,
        weigh: impl Fn(bool) -> Option<usize>,
    ) {
        let holds = self.block.test(vocabulary, &literal, &self.slots, 1) != 0;
        let detours: usize =
            literal.operands.iter().map(|operand| vocabulary.terms[operand.term].weight).sum();
        let Some(weight) = weigh(holds).map(|weight| weight + detours) else { return };
        let is_familiar =
            weight > weight::STATE && self.focus.atoms.contains(&signature(vocabulary, &literal));
        let weight =
            if is_familiar { weight.saturating_sub(weight::FAMILIAR).max(weight::STATE) } else { weight };
        tests.found.push(Arc::new(Weighted { weight, literal: Literal { holds, ..literal } }));
    }

    fn predicates(&mut self, vocabulary: &mut Vocabulary, tests: &mut Tests) {
        let places = self.operands(vocabulary, tests, |words| &words.places);
        let roots: BTreeSet<_> =
            places.iter().filter_map(|place| vocabulary.terms[place.term].target).collect();
        let mut predicates: Vec<PredicateId> = self.words[WORLD].predicates.clone();
        roots.into_iter().for_each(|root| predicates.extend(&vocabulary.words(Topic::Own(root)).predicates));
        predicates.retain(|&id| self.focus.admits(&vocabulary.model, &vocabulary.predicates[id].expr));
        for id in predicates {
            let predicate = &vocabulary.predicates[id];
            let mut tuples: Vec<SmallVec<[Operand; 3]>> = vec![SmallVec::new()];
            for &root in &predicate.domains {
                let fitting =
                    || places.iter().filter(|place| vocabulary.terms[place.term].target == Some(root));
                let extend = |tuple: &SmallVec<_>, &place| tuple.iter().copied().chain([place]).collect();
                tuples = tuples
                    .iter()
                    .flat_map(|tuple| fitting().map(move |place| extend(tuple, place)))
                    .collect();
                let is_link = predicate.expr.operands_of(Op::Includes).is_some();
                let repeats = |tuple: &[Operand]| {
                    tuple.split_last().is_some_and(|(last, others)| others.contains(last))
                };
                tuples.retain(|tuple| steps(vocabulary, tuple) <= MOST_STEPS && (is_link || !repeats(tuple)));
            }
            let penalty = self.penalty(&predicate.reads);
            let weigh = |holds| Some(predicate.weight_of(holds)? + penalty);
            for operands in tuples.into_iter().filter(|tuple| tests.are_covered_by(tuple)).collect::<Vec<_>>()
            {
                self.add(vocabulary, tests, Literal { test: Test::Holds(id), operands, holds: true }, weigh);
            }
        }
    }

    fn equalities(&mut self, vocabulary: &Vocabulary, tests: &mut Tests) {
        let places = self.operands(vocabulary, tests, |words| &words.places);
        let labels = self.operands(vocabulary, tests, |words| &words.labels);
        let mut pairs = [tests.pairs(vocabulary, &places), tests.pairs(vocabulary, &labels)].concat();
        // That two ways from one object meet, as in `line.shipment.order = line.order`, is worth a step more.
        let is_long_way = |pair: &[Operand; 2]| {
            pair[0].variable == pair[1].variable && steps(vocabulary, pair) == MOST_STEPS + 1
        };
        pairs.extend(tests.all_pairs(&places).filter(is_long_way));
        for pair in pairs {
            let [a, b] = pair.map(|operand| &vocabulary.terms[operand.term]);
            let weight = match a.target {
                Some(_) if a.target != b.target => continue,
                None if a.unit != b.unit || a.expr.ty != b.expr.ty => continue,
                Some(_) if a.expr.as_variable().and(b.expr.as_variable()).is_some() => weight::DISTINCT,
                // One of the two links is what the literal is about, and no detour.
                Some(_) => weight::LITERAL - (a.weight + b.weight).min(weight::DETOUR),
                None => weight::LITERAL + self.penalty(&a.reads).min(self.penalty(&b.reads)),
            };
            let literal = Literal { test: Test::Same, operands: pair[..].into(), holds: true };
            self.add(vocabulary, tests, literal, |_| Some(weight));
        }
    }

    /// Comparisons of two quantities, and of one with a constant of the model.
    fn comparisons(&mut self, vocabulary: &Vocabulary, tests: &mut Tests) {
        let mut quantities = self.operands(vocabulary, tests, |words| &words.quantities);
        quantities.retain(|operand| !vocabulary.terms[operand.term].is_minor(vocabulary));
        for &operand in
            quantities.iter().filter(|&&operand| tests.are_covered_by(&[operand])).collect::<Vec<_>>()
        {
            let term = &vocabulary.terms[operand.term];
            for threshold in term.thresholds.iter().map(|threshold| Number::from(threshold.clone())) {
                let is_zero = threshold.is_zero();
                let weight =
                    weight::LITERAL + self.penalty(&term.reads) + if is_zero { 0 } else { weight::DETOUR };
                if (is_zero || term.depth == 0) && !term.is_invented(vocabulary) {
                    self.add_order(vocabulary, tests, smallvec![(operand, Number::ONE)], -&threshold, weight);
                }
            }
        }
        for [left, right] in tests.pairs(vocabulary, &quantities) {
            let [a, b] = [left, right].map(|operand| &vocabulary.terms[operand.term]);
            let are_own = left.variable == right.variable && a.weight + b.weight == 0;
            let extra =
                match a.unit == b.unit {
                    _ if (a.expr.ty == Type::Date) != (b.expr.ty == Type::Date) => continue,
                    _ if a.is_invented(vocabulary) || b.is_invented(vocabulary) => {
                        if a.is_tally || b.is_tally { weight::DETOUR } else { continue }
                    }
                    true => 0,
                    false if are_own => weight::DETOUR,
                    false => continue,
                };
            let weight = weight::LITERAL + extra + (self.penalty(&a.reads) + self.penalty(&b.reads)) / 2;
            let difference = smallvec![(left, Number::ONE), (right, Number::MINUS_ONE)];
            self.add_order(vocabulary, tests, difference, Number::ZERO, weight);
        }
    }

    /// Adds whether the sum is zero, below it, and above it.
    fn add_order(
        &mut self,
        vocabulary: &Vocabulary,
        tests: &mut Tests,
        terms: SmallVec<[(Operand, Number); 2]>,
        constant: Number,
        weight: usize,
    ) {
        let negated = terms.iter().map(|(operand, factor)| (*operand, -factor));
        let above = Literal::linear(negated, -&constant, Relation::Negative, true);
        let [zero, below] = [Relation::Zero, Relation::Negative]
            .map(|is| Literal::linear(terms.clone(), constant.clone(), is, true));
        for literal in [zero, below, above] {
            self.add(vocabulary, tests, literal, |_| Some(weight));
        }
    }
}

/// The literals so far about one set of variables.
struct Tests<'a> {
    variables: &'a [usize],
    found: Vec<Arc<Weighted>>,
}

impl Tests<'_> {
    fn are_covered_by(&self, operands: &[Operand]) -> bool {
        self.variables.iter().all(|&variable| operands.iter().any(|operand| operand.variable == variable))
    }

    fn pairs(&self, vocabulary: &Vocabulary, operands: &[Operand]) -> Vec<[Operand; 2]> {
        self.all_pairs(operands).filter(|pair| steps(vocabulary, pair) <= MOST_STEPS).collect()
    }

    fn all_pairs(&self, operands: &[Operand]) -> impl Iterator<Item = [Operand; 2]> {
        let pairs =
            operands.iter().enumerate().flat_map(|(at, &b)| operands[..at].iter().map(move |&a| [a, b]));
        pairs.filter(|pair| self.are_covered_by(pair))
    }
}

/// What the literal reads, and whether it tests for equality.
fn signature(vocabulary: &Vocabulary, literal: &Literal) -> (Reads, bool) {
    let mut reads = reads_of(vocabulary, literal.operands.iter().map(|operand| operand.term).collect());
    let is_equality = match &literal.test {
        Test::Holds(id) => {
            reads.extend(&vocabulary.predicates[*id].reads);
            vocabulary.predicates[*id].expr.operands_of(Op::Equal).is_some()
        }
        Test::Same => true,
        Test::Linear { is, .. } => *is == Relation::Zero,
    };
    (reads, is_equality)
}

/// What the terms read, on the way to their objects too.
fn reads_of(vocabulary: &Vocabulary, mut terms: Vec<TermId>) -> Reads {
    let mut reads = Reads::new();
    while let Some(term) = terms.pop().map(|term| &vocabulary.terms[term]) {
        reads.extend(&term.reads);
        terms.extend(term.via.map(|(place, _)| place));
    }
    reads
}

fn steps(vocabulary: &Vocabulary, operands: &[Operand]) -> usize {
    operands.iter().map(|operand| vocabulary.terms[operand.term].depth).sum()
}

/// The words of all the topics. If `is_narrow`, those that follow an association outside the focus are left out.
fn merged(
    vocabulary: &mut Vocabulary,
    topics: impl Iterator<Item = Topic>,
    focus: &Focus,
    is_narrow: bool,
) -> Arc<Words> {
    let mut all = Words::default();
    for words in topics.map(|topic| vocabulary.words(topic)) {
        all.places.extend(&words.places);
        all.quantities
            .extend(words.quantities.iter().filter(|id| !all.quantities.contains(id)).collect::<Vec<_>>());
        all.labels.extend(&words.labels);
        all.predicates.extend(&words.predicates);
    }
    all.quantities.retain(|&id| focus.admits(&vocabulary.model, &vocabulary.terms[id].expr));
    if is_narrow {
        let is_near = |data: &Data| !matches!(data, Data::Association(_)) || focus.data.contains(data);
        for terms in [&mut all.places, &mut all.quantities, &mut all.labels] {
            terms.retain(|&term| reads_of(vocabulary, vec![term]).iter().all(is_near));
        }
        all.predicates.retain(|&id| vocabulary.predicates[id].reads.iter().all(is_near));
    }
    Arc::new(all)
}
