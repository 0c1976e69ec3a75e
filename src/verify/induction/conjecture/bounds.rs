//! Bounds and remainders that are read off the samples: the range of one quantity, its step, an edge of the convex
//! hull of two, and that two together are at most a third.
//!
//! A range can be an accident of the samples, and the next guess would be only a little wider. So each quantity or
//! pair gets few guesses, which is the *widening* of abstract interpretation.

use std::collections::BTreeSet;

use bauml_lang::model::Type;

use super::cube::{Cube, Literal, Operand, Relation};
use super::diagram::Diagram;
use super::numbers::{Numbers, Subject};
use crate::runtime::cost::price;
use crate::runtime::tuning::Threshold;
use crate::runtime::{Stop, ambient};
use crate::solver::datalog::Number;
use crate::verify::induction::vocabulary::{Term, weight};

/// The guesses about one quantity or pair, under one condition.
const GUESSES: usize = 4;
/// Any two points lie on a line, so it takes this many to suggest a law.
const POINTS_ON_AN_EDGE: usize = 3;

type Pair = [Number; 2];

/// A quantity of the subject, with its value in the counterexample and in each object like it.
struct Axis {
    operand: Operand,
    weight: usize,
    value: Number,
    samples: Vec<Option<Number>>,
}

impl Numbers<'_> {
    /// The cubes of bounds that the subject breaks, with their weights. `relates` allows those on several quantities.
    pub fn bounds(
        &mut self,
        diagram: &Diagram,
        subject: &Subject,
        relates: bool,
    ) -> Result<Vec<(usize, Cube)>, Stop> {
        let (axes, mut guesses) = (self.axes(diagram, subject, relates)?, Vec::new());
        for (at, a) in axes.iter().enumerate() {
            if !relates {
                let is_whole = self.vocabulary.terms[a.operand.term].expr.ty == Type::Integer;
                let literals = range(a).into_iter().chain(remainder(a).filter(|_| is_whole));
                guesses.extend(literals.map(|literal| (a.weight + weight::QUANTIFIER, literal)));
                continue;
            }
            for (before, b) in axes[..at].iter().enumerate() {
                guesses.extend(edge(a, b).map(|(size, literal)| (a.weight + b.weight + size, literal)));
                for c in &axes[..before] {
                    let sums =
                        [[a, b, c], [b, c, a], [c, a, b]].into_iter().flat_map(|it| self.sum_bounds(it));
                    guesses.extend(
                        sums.map(|literal| (a.weight + b.weight + c.weight + weight::QUANTIFIER, literal)),
                    );
                }
                ambient::charge(a.samples.len() as u64 * price::SAMPLE_WORD * (2 + before as u64 / 4))?;
            }
        }
        let mut found = Vec::new();
        for (weight, literal) in guesses {
            if !self.needs_subject(subject, &subject.with(literal.clone()))? {
                continue;
            }
            let key =
                (subject.cube.canonical(), literal.operands.iter().map(|operand| operand.term).collect());
            let (cube, known) =
                (subject.with(literal).canonical(), self.knowledge.bounds.entry(key).or_default());
            known.extend((known.len() < GUESSES && !known.contains(&cube)).then(|| cube.clone()));
            found.extend(known.contains(&cube).then_some((subject.weight + weight::LITERAL + weight, cube)));
        }
        Ok(found)
    }

    /// The lightest quantities among those that the event or the broken lemma mentions.
    fn axes(&mut self, diagram: &Diagram, subject: &Subject, relates: bool) -> Result<Vec<Axis>, Stop> {
        let is_apt = |term: &Term| {
            let is_lone_sum = term.is_minor(self.vocabulary) && !relates;
            !term.thresholds.is_empty()
                && diagram.penalty(&term.reads) == 0
                && !term.is_invented(self.vocabulary)
                && !is_lone_sum
        };
        let known = subject.coordinates.iter().zip(&subject.point).filter_map(|(&operand, value)| {
            let term = Some(&self.vocabulary.terms[operand.term]).filter(|term| is_apt(term))?;
            Some(Axis { operand, weight: term.weight, value: value.clone()?, samples: Vec::new() })
        });
        let mut axes: Vec<_> = known.take(Threshold::Quantities.get()).collect();
        let operands: Vec<_> = axes.iter().map(|axis| axis.operand).collect();
        let places = if axes.is_empty() { Vec::new() } else { self.places(subject) };
        for point in self.distinct_points(&operands, &places) {
            axes.iter_mut().zip(point).for_each(|(axis, value)| axis.samples.push(value));
        }
        ambient::check().map(|()| axes)
    }

    /// That `a + b` is at most `c`, or at least, where some sample has it equal with no part zero.
    fn sum_bounds(&self, [a, b, c]: [&Axis; 3]) -> Option<Literal> {
        let unit = |axis: &Axis| self.vocabulary.terms[axis.operand.term].unit;
        let excess = &(&a.value + &b.value) - &c.value;
        let sign = if excess.is_positive() { Number::ONE } else { Number::MINUS_ONE };
        let mut is_tight = false;
        if excess.is_zero() || unit(a) != unit(b) || unit(a) != unit(c) {
            return None;
        }
        for ((a, b), c) in a.samples.iter().zip(&b.samples).zip(&c.samples) {
            let (Some(a), Some(b), Some(c)) = (a, b, c) else { continue };
            let excess = &sign * &(&(a + b) - c);
            is_tight |= Some(excess).filter(|excess| !excess.is_positive())?.is_zero()
                && !a.is_zero()
                && !b.is_zero();
        }
        let terms = [(a.operand, -&sign), (b.operand, -&sign), (c.operand, sign)];
        is_tight.then(|| Literal::linear(terms, Number::ZERO, Relation::Negative, true))
    }
}

/// That the quantity is beyond the least or the greatest of its known values.
fn range(axis: &Axis) -> Option<Literal> {
    let (least, greatest) = (axis.samples.iter().flatten().min()?, axis.samples.iter().flatten().max()?);
    let (factor, constant) = match &axis.value {
        value if value < least => (Number::ONE, -least),
        value if value > greatest => (Number::MINUS_ONE, greatest.clone()),
        _ => return None,
    };
    Some(Literal::linear([(axis.operand, factor)], constant, Relation::Negative, true))
}

/// That the quantity is out of step with its known values.
fn remainder(axis: &Axis) -> Option<Literal> {
    let first = axis.samples.iter().flatten().next()?;
    let step = axis.samples.iter().flatten().fold(Number::ZERO, |step, value| step.gcd(&(value - first)));
    let rest = first - &(&step * &first.over(Some(&step).filter(|step| **step > Number::ONE)?).floor());
    let is_broken = !(&axis.value - &rest).over(&step).is_integer();
    is_broken
        .then(|| Literal::linear([(axis.operand, Number::ONE)], -&rest, Relation::MultipleOf(step), false))
}

/// That the two quantities are beyond a slanted edge of their convex hull, with the size of its numbers.
fn edge(a: &Axis, b: &Axis) -> Option<(usize, Literal)> {
    let pairs = a.samples.iter().zip(&b.samples).filter_map(|(a, b)| Some([a.clone()?, b.clone()?]));
    let points = Vec::from_iter(pairs.collect::<BTreeSet<Pair>>());
    let (outside, mut edges) = ([a.value.clone(), b.value.clone()], Vec::new());
    for chain in [chain(points.iter()), chain(points.iter().rev())] {
        for (from, to) in chain.iter().zip(chain.iter().skip(1)) {
            let (dx, dy) = (&to[0] - &from[0], &to[1] - &from[1]);
            if turn(from, to, &outside).is_negative()
                && !dx.is_zero()
                && !dy.is_zero()
                && points.iter().filter(|point| turn(from, to, point).is_zero()).count() >= POINTS_ON_AN_EDGE
            {
                let scale = dx.gcd(&dy);
                let (of_a, of_b) = ((-&dy).over(&scale), dx.over(&scale));
                let constant = -&(&(&of_a * &from[0]) + &(&of_b * &from[1]));
                let is_odd = [of_a.abs() != Number::ONE, of_b.abs() != Number::ONE, !constant.is_zero()];
                let size = weight::QUANTIFIER + is_odd.into_iter().filter(|&is_odd| is_odd).count();
                edges.push((
                    size,
                    Literal::linear(
                        [(a.operand, of_a), (b.operand, of_b)],
                        constant,
                        Relation::Negative,
                        true,
                    ),
                ));
            }
        }
    }
    edges.into_iter().min()
}

/// Half of the convex hull of sorted points, by Andrew's monotone chain. All points are on its left.
fn chain<'a>(points: impl Iterator<Item = &'a Pair>) -> Vec<&'a Pair> {
    let mut chain: Vec<&Pair> = Vec::new();
    for point in points {
        while matches!(chain[..], [.., from, to] if !turn(from, to, point).is_positive()) {
            chain.pop();
        }
        chain.push(point);
    }
    chain
}

/// Positive if the point is left of the line, and zero if it is on it.
fn turn(from: &Pair, to: &Pair, point: &Pair) -> Number {
    &(&(&to[0] - &from[0]) * &(&point[1] - &from[1])) - &(&(&to[1] - &from[1]) * &(&point[0] - &from[0]))
}
