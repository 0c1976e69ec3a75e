//! Numeric lemmas that no template foresees: they are read off the samples' numbers.
//!
//! Take one object of the counterexample, and perhaps a condition that it meets, such as its state. The objects like
//! it in the samples are points, with a coordinate for each quantity. If the counterexample lies outside their affine
//! hull, an equation rules it out; if outside their convex hull, a [bound](super::bounds) does.

use std::collections::BTreeMap;

use ahash::{AHashMap, AHashSet};
use bauml_lang::model::{Expr, Op, Type};

use super::affine::Hull;
use super::block::{self, Slot};
use super::cube::{Cube, Literal, Operand, Relation, Variable, WORLD};
use super::diagram::Diagram;
use super::samples::Samples;
use crate::runtime::cost::price;
use crate::runtime::random::Rng;
use crate::runtime::tuning::Threshold;
use crate::runtime::{Stop, ambient};
use crate::solver::datalog::Number;
use crate::verify::induction::vocabulary::{Aggregate, TermId, Vocabulary, weight};

/// The hull is taken to be whole once this many points in a row have added nothing to it.
const STEADY_POINTS: usize = 12;
/// The other ways to write an equation that are tried.
const VARIANTS: usize = 3;
/// Under a condition, one in this many of the coordinates is kept.
const CONDITIONAL_SHARE: usize = 5;
/// Too few samples satisfy equations with huge factors by chance.
const LARGEST_FACTOR: i64 = 100_000;

/// One object of the counterexample, or the world, and the objects like it.
pub struct Subject {
    pub variable: usize,
    /// Its variable and its condition.
    pub cube: Cube,
    pub weight: usize,
    /// Its quantities.
    pub coordinates: Vec<Operand>,
    pub point: Vec<Option<Number>>,
}

/// Where an object like the subject is: its block, its slot, and the position of its state.
pub type Place = (usize, Slot, usize);

/// What is known of the samples' numbers in one scope and tier.
#[derive(Default)]
pub struct Knowledge {
    /// By the subject's canonical cube and its terms.
    hulls: AHashMap<(Cube, Vec<TermId>), Hull>,
    /// By the same cube and the terms of a bound, the bounds that were guessed.
    pub bounds: AHashMap<(Cube, Vec<TermId>), Vec<Cube>>,
}

pub struct Numbers<'a> {
    pub vocabulary: &'a mut Vocabulary,
    pub samples: &'a mut Samples,
    pub tier: usize,
    pub knowledge: &'a mut Knowledge,
}

impl Subject {
    /// `condition` has its weight. `counts` allows sizes and sums even where the model keeps no count.
    pub fn new(
        vocabulary: &Vocabulary,
        diagram: &mut Diagram,
        samples: &Samples,
        variable: usize,
        condition: Option<(&Literal, usize)>,
        counts: bool,
    ) -> Subject {
        let domain = diagram.domains[variable];
        let of = |variable: usize| {
            diagram.words[variable].quantities.iter().map(move |&term| Operand { variable, term })
        };
        // The only object of its class may be a register, which counts or sums all objects of other classes.
        let is_register = domain.is_some_and(|root| samples.is_alone(root));
        let is_shared = |operand: &Operand| is_register || vocabulary.terms[operand.term].aggregate.is_none();
        let shared = of(WORLD).filter(|operand| variable != WORLD && is_shared(operand));
        let mut coordinates: Vec<_> = of(variable).chain(shared).collect();
        if !counts && !coordinates.iter().any(|operand| vocabulary.terms[operand.term].is_tally) {
            coordinates.retain(|operand| !vocabulary.terms[operand.term].is_invented(vocabulary));
        }
        coordinates.sort_by_key(|operand| vocabulary.terms[operand.term].weight);
        // There are many conditions, so each gets only the plainer quantities.
        coordinates
            .truncate(Threshold::Coordinates.get() / if condition.is_some() { CONDITIONAL_SHARE } else { 1 });
        if coordinates.iter().all(|operand| diagram.penalty(&vocabulary.terms[operand.term].reads) > 0) {
            coordinates.clear();
        }
        let variables = Vec::from_iter(domain.map(|root| (variable, root)));
        Subject {
            variable,
            weight: variables.len() * weight::VARIABLE + condition.map_or(0, |condition| condition.1),
            cube: Cube {
                variables,
                literals: Vec::from_iter(condition.map(|condition| condition.0.clone())),
            },
            point: coordinates.iter().map(|&operand| diagram.number(vocabulary, operand)).collect(),
            coordinates,
        }
    }

    pub fn with(&self, literal: Literal) -> Cube {
        Cube {
            literals: [&self.cube.literals[..], &[literal]].concat(),
            variables: self.cube.variables.clone(),
        }
    }
}

impl Numbers<'_> {
    /// All the objects of the samples that meet the subject's condition.
    pub fn places(&mut self, subject: &Subject) -> Vec<Place> {
        let (mut places, mut slots) = (Vec::new(), vec![0; subject.variable + 1]);
        let domain = subject.cube.variables.first().map(|variable| variable.1);
        for (at, (_, block)) in
            self.samples.blocks.iter_mut().enumerate().filter(|(_, block)| block.0 >= self.tier)
        {
            for (slot, filled) in (0..).zip(block.slots(domain)) {
                slots[subject.variable] = slot;
                let meets = |states, literal| block.test(self.vocabulary, literal, &slots, states);
                let states = subject.cube.literals.iter().fold(filled, meets);
                places.extend(block::each(states).map(|state| (at, slot, state)));
            }
        }
        places
    }

    pub fn point(&mut self, coordinates: &[Operand], (block, slot, state): Place) -> Vec<Option<Number>> {
        let block = &mut self.samples.blocks[block].1;
        let slot = |operand: &Operand| if operand.variable == WORLD { 0 } else { slot };
        coordinates
            .iter()
            .map(|operand| block.number(self.vocabulary, operand.term, slot(operand), state))
            .collect()
    }

    /// The points of the places, sorted. The places at one slot of a block are read together.
    pub fn distinct_points(&mut self, coordinates: &[Operand], places: &[Place]) -> Vec<Vec<Option<Number>>> {
        let (mut points, mut point) = (AHashSet::new(), Vec::new());
        for places in places.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (block, slot) = (&mut self.samples.blocks[places[0].0].1, places[0].1);
            let states = places.iter().fold(0, |states, place| states | 1 << place.2);
            let column = |operand: &Operand| {
                block.column(
                    self.vocabulary,
                    operand.term,
                    if operand.variable == WORLD { 0 } else { slot },
                    states,
                )
            };
            let columns: Vec<_> = coordinates.iter().map(column).collect();
            ambient::count(price::SAMPLE_WORD * (places.len() * (1 + columns.len() / 4)) as u64);
            for at in block::each(states) {
                point.clear();
                point.extend(columns.iter().map(|column| block::number_in(column, at)));
                if !points.contains(&point) {
                    points.insert(point.clone());
                }
            }
        }
        let mut points = Vec::from_iter(points);
        points.sort_unstable();
        points
    }

    /// Where the cube occurs, if it does.
    pub fn place_of(&mut self, subject: &Subject, cube: &Cube) -> Result<Option<Place>, Stop> {
        let found = self.samples.find(self.vocabulary, self.tier, cube)?;
        Ok(found.map(|it| (it.block, it.slots[subject.variable], it.states.trailing_zeros() as usize)))
    }

    /// Whether the cube's last literal occurs without the subject's condition, and without its variable if it does not
    /// mention that. If not, there is a lighter lemma that says more.
    pub fn needs_subject(&mut self, subject: &Subject, cube: &Cube) -> Result<bool, Stop> {
        let literals = cube.literals[subject.cube.literals.len()..].to_vec();
        let is_mentioned = |variable: &Variable| literals.iter().any(|literal| literal.mentions(variable.0));
        let bare =
            Cube { variables: cube.variables.iter().copied().filter(is_mentioned).collect(), literals };
        Ok(bare == *cube || self.samples.find(self.vocabulary, self.tier, &bare)?.is_some())
    }

    /// The cubes of equations that the subject breaks, with their weights.
    pub fn equations(&mut self, diagram: &Diagram, subject: &Subject) -> Result<Vec<(usize, Cube)>, Stop> {
        let key =
            (subject.cube.canonical(), subject.coordinates.iter().map(|operand| operand.term).collect());
        let mut hull = match self.knowledge.hulls.remove(&key) {
            Some(known) => known,
            None => self.first_hull(subject)?,
        };
        let burden = |&at: &usize| {
            let term = &self.vocabulary.terms[subject.coordinates[at].term];
            std::cmp::Reverse((term.weight + 2 * term.depth + diagram.penalty(&term.reads), at))
        };
        let mut order: Vec<usize> = (0..subject.coordinates.len()).collect();
        order.sort_by_key(burden);
        let found = loop {
            let (mut found, mut has_grown) = (Vec::new(), false);
            for factors in hull.separating(&subject.point, &order, VARIANTS) {
                let Some((weight, literal)) = self.equation(diagram, subject, factors) else { continue };
                let cube = subject.with(literal);
                match self.place_of(subject, &cube)? {
                    Some(place) => has_grown |= hull.absorb(&self.point(&subject.coordinates, place)),
                    None if self.needs_subject(subject, &cube)? => {
                        found.push((subject.weight + weight, cube))
                    }
                    None => {}
                }
            }
            if !has_grown {
                break found;
            }
        };
        self.knowledge.hulls.insert(key, hull);
        Ok(found)
    }

    /// The hull of a random part of the points. Each equation that is taken from it is then tested on all.
    fn first_hull(&mut self, subject: &Subject) -> Result<Hull, Stop> {
        let (mut hull, mut places, mut steady) =
            (Hull::empty(subject.coordinates.len()), self.places(subject), 0);
        Rng::with_seed(0).shuffle(&mut places);
        while let Some(place) = places.pop().filter(|_| steady < STEADY_POINTS) {
            let point = self.point(&subject.coordinates, place);
            ambient::check()?;
            steady = if hull.absorb(&point) { 0 } else { steady + 1 };
        }
        Ok(hull)
    }

    /// The literal that the equation is broken, and its weight. `None` if it would be long or strange.
    fn equation(
        &mut self,
        diagram: &Diagram,
        subject: &Subject,
        mut factors: Vec<Number>,
    ) -> Option<(usize, Literal)> {
        let constant = factors.pop()?;
        let terms =
            self.merged(subject.coordinates.iter().copied().zip(factors).filter(|term| !term.1.is_zero()));
        let term = |operand: &Operand| &self.vocabulary.terms[operand.term];
        let mut dates: Vec<_> =
            terms.iter().filter(|it| term(it.0).expr.ty == Type::Date).map(|it| it.1).collect();
        dates.sort();
        let is_plain = terms.values().all(|factor| factor.abs() <= LARGEST_FACTOR.into())
            && (dates.is_empty() || dates == [&Number::MINUS_ONE, &Number::ONE])
            && (1..=Threshold::EquationTerms.get()).contains(&terms.len());
        let penalty = terms.keys().map(|operand| diagram.penalty(&term(operand).reads)).min()?;
        let heaviest = terms.keys().map(|operand| term(operand).weight).max()?;
        let odd_factors = terms.values().filter(|factor| factor.abs() != Number::ONE).count();
        let invented = terms.keys().filter(|operand| term(operand).is_invented(self.vocabulary)).count();
        let is_anchored = terms.keys().any(|operand| {
            let is_plain = |expr: &Expr| !is_sum(expr) && expr.operands_of(Op::Size).is_none();
            term(operand).is_tally && is_plain(&term(operand).expr)
        });
        let is_counting = invented > 0 && !is_anchored;
        // That a sum is zero mostly follows from a lemma about its members.
        let is_lone_sum =
            terms.len() == 1 && constant.is_zero() && terms.keys().all(|operand| is_sum(&term(operand).expr));
        let weight = weight::LITERAL
            + heaviest.saturating_sub(weight::DETOUR)
            + terms.len() / 3
            + odd_factors
            + penalty;
        // A constant that the model does not have is likelier to be an accident of the samples.
        let is_named = |operand: &Operand| {
            term(operand).thresholds.iter().any(|it| Number::from(it.clone()).abs() == constant.abs())
        };
        let weight =
            weight + if constant.is_zero() || terms.keys().any(is_named) { 0 } else { weight::QUANTIFIER };
        let weight = weight + if is_counting || is_lone_sum { weight::COUNTING } else { 0 };
        is_plain.then(|| (weight, Literal::linear(terms, constant, Relation::Zero, false)))
    }

    /// Joins the sums over parts of one set that have the same factor.
    fn merged(&mut self, terms: impl Iterator<Item = (Operand, Number)>) -> BTreeMap<Operand, Number> {
        // By variable, way to the set's owner, and family: the factor of each part, or of the whole.
        let mut families = BTreeMap::<_, BTreeMap<Option<(usize, usize)>, Number>>::new();
        let mut merged = Vec::new();
        for (operand, factor) in terms {
            let term = &self.vocabulary.terms[operand.term];
            let (way, there) =
                term.via.map_or((None, term), |(way, there)| (Some(way), &self.vocabulary.terms[there]));
            match there.aggregate {
                Some(Aggregate { family, part }) => {
                    _ = families.entry((operand.variable, way, family)).or_default().insert(part, factor)
                }
                None => merged.push((operand, factor)),
            }
        }
        for ((variable, way, family), mut parts) in families {
            let mut whole = parts.remove(&None).unwrap_or_default();
            let mut partitions: Vec<usize> = parts.keys().flatten().map(|part| part.0).collect();
            partitions.dedup();
            let mut sums = Vec::new();
            for partition in partitions {
                let (share, mut alike) = (std::mem::take(&mut whole), BTreeMap::<Number, Vec<usize>>::new());
                for test in 0..self.vocabulary.partition_size(family, partition) {
                    let factor =
                        parts.get(&Some((partition, test))).map_or(share.clone(), |factor| factor + &share);
                    alike.entry(factor).or_default().push(test);
                }
                for (factor, tests) in alike.into_iter().filter(|(factor, _)| !factor.is_zero()) {
                    sums.push((self.vocabulary.aggregate(family, Some((partition, &tests))), factor));
                }
            }
            sums.extend((!whole.is_zero()).then(|| (self.vocabulary.aggregate(family, None), whole)));
            for (sum, factor) in sums {
                merged.push((
                    Operand { variable, term: way.map_or(sum, |way| self.vocabulary.via(way, sum)) },
                    factor,
                ));
            }
        }
        let mut terms = BTreeMap::<Operand, Number>::new();
        for (operand, factor) in merged {
            let known = terms.entry(operand).or_default();
            *known = &*known + &factor;
        }
        terms.retain(|_, factor| !factor.is_zero());
        terms
    }
}

fn is_sum(expr: &Expr) -> bool {
    expr.operands_of(Op::Sum).is_some()
}
