//! The Omega test (Pugh): whether linear constraints have a point that is whole in some variables.
//!
//! Branch and bound is quicker, but need not end where integers have no bounds. This always ends. It eliminates one
//! variable after another as Fourier and Motzkin do, and then finds their values in the opposite order.

use std::cmp::Ordering;

use ahash::{AHashMap, RandomState};
use indexmap::IndexMap;

use super::feasible::Constraint;
use super::{Affine, Variable};
use crate::runtime::cost::price;
use crate::runtime::{Budget, Stop, stack};
use crate::solver::datalog::Number;

/// A variable that it lacks is zero.
pub type Point = AHashMap<Variable, Number>;

pub struct Omega<'a> {
    pub is_whole: &'a dyn Fn(Variable) -> bool,
    pub budget: Budget,
}

fn value(term: &Affine, point: &Point) -> Number {
    term.under(&|variable| Some(point.get(&variable).cloned().unwrap_or(Number::ZERO).into())).constant
}

fn negated(term: &Affine) -> Affine {
    term.times(&Number::MINUS_ONE)
}

impl Omega<'_> {
    pub fn point(&mut self, constraints: &[Constraint]) -> Result<Option<Point>, Stop> {
        self.budget.spend_at(1 + constraints.len() as u64, price::SMALL_SOLVER)?;
        let Some(constraints) = self.tightened(constraints) else { return Ok(None) };
        let variables = || constraints.iter().flat_map(|(term, _)| term.sum.iter().map(|part| part.0));
        let is_zero = |term: &&Affine| constraints.contains(&(negated(term), true));
        let is_opposed = |(term, _): &Constraint| {
            let mut sums = constraints.iter().map(|(other, _)| term.plus(&Number::ONE, other));
            sums.any(|sum| sum.sum.is_empty() && sum.constant.is_positive())
        };
        stack::deep(|| {
            if let Some(rational) = variables().find(|&variable| !(self.is_whole)(variable)) {
                return self.shadow(&constraints, rational, false);
            } else if constraints.iter().any(is_opposed) {
                return Ok(None);
            } else if let Some(equation) = constraints.iter().map(|(term, _)| term).find(is_zero) {
                return self.simplify(&constraints, equation);
            }
            let largest = |variable, sign: Number| {
                constraints
                    .iter()
                    .map(|(term, _)| &term.factor(variable) * &sign)
                    .fold(Number::ZERO, Ord::max)
            };
            let hardness = |&variable: &Variable| {
                largest(variable, Number::ONE).min(largest(variable, Number::MINUS_ONE))
            };
            let Some(variable) = variables().min_by_key(hardness) else { return Ok(Some(Point::new())) };
            if let point @ Some(_) = self.shadow(&constraints, variable, true)? {
                return Ok(point);
            } else if hardness(&variable) <= Number::ONE {
                return Ok(None);
            }
            self.splinters(&constraints, variable, &largest(variable, Number::ONE))
        })
    }

    /// The strongest constraint on each sum, in lowest terms. `None` if one with no variable is false.
    fn tightened(&self, constraints: &[Constraint]) -> Option<Vec<Constraint>> {
        let mut strongest = IndexMap::<_, (Number, bool), RandomState>::default();
        for (term, or_zero) in constraints {
            if term.sum.is_empty() {
                (term.constant.is_negative() || (*or_zero && term.constant.is_zero())).then_some(())?;
                continue;
            }
            let divisor = term.sum.iter().fold(Number::ZERO, |divisor, (_, factor)| divisor.gcd(factor));
            let Affine { sum, constant } = term.times(&Number::ONE.over(&divisor));
            let bound = match or_zero {
                _ if !sum.iter().all(|part| (self.is_whole)(part.0)) => (constant, !or_zero),
                true => (-&(-&constant).floor(), false),
                false => (&constant.floor() + &Number::ONE, false),
            };
            let known = strongest.entry(sum).or_insert_with(|| bound.clone());
            *known = bound.max(known.clone());
        }
        Some(
            strongest
                .into_iter()
                .map(|(sum, (constant, is_strict))| (Affine { sum, constant }, !is_strict))
                .collect(),
        )
    }

    /// Solves an equation among integers for a variable, or else takes a step of Euclid's algorithm on its factors.
    fn simplify(&mut self, constraints: &[Constraint], equation: &Affine) -> Result<Option<Point>, Stop> {
        let Some((variable, least)) = equation.sum.iter().min_by_key(|part| part.1.abs()) else {
            return Ok(None);
        };
        let others = equation.sum.iter().filter(|part| part.0 != *variable);
        let start = match least.abs() == Number::ONE {
            true => (-&equation.constant.over(least)).into(),
            false => Affine::variable(*variable),
        };
        let image = others.fold(start, |image: Affine, (other, factor)| {
            image.plus(&-&factor.over(least).floor(), &Affine::variable(*other))
        });
        let replaced = |(term, or_zero): &Constraint| {
            (term.under(&|other| (other == *variable).then(|| image.clone())), *or_zero)
        };
        Ok(self.point(&Vec::from_iter(constraints.iter().map(replaced)))?.map(|mut point| {
            point.insert(*variable, value(&image, &point));
            point
        }))
    }

    /// A point at which each lower bound of the variable is below each upper one. For an integer they must be so far
    /// apart that a whole number lies between them, which is Pugh's *dark* shadow.
    fn shadow(
        &mut self,
        constraints: &[Constraint],
        variable: Variable,
        is_whole: bool,
    ) -> Result<Option<Point>, Stop> {
        let with = |sign| {
            constraints.iter().filter(move |(term, _)| term.factor(variable).cmp(&Number::ZERO) == sign)
        };
        let mut rest: Vec<_> = with(Ordering::Equal).cloned().collect();
        for (lower, may_touch) in with(Ordering::Less) {
            self.budget.spend_at(constraints.len() as u64, price::SMALL_SOLVER)?;
            for (upper, or_zero) in with(Ordering::Greater) {
                let (up, down) = (upper.factor(variable), -&lower.factor(variable));
                let room =
                    if is_whole { &(&up - &Number::ONE) * &(&down - &Number::ONE) } else { Number::ZERO };
                rest.push((Affine::from(room).plus(&up, lower).plus(&down, upper), *may_touch && *or_zero));
            }
        }
        let Some(mut point) = self.point(&rest)? else { return Ok(None) };
        let bounds = |sign| with(sign).map(|(term, _)| -&value(term, &point).over(&term.factor(variable)));
        let chosen = match (bounds(Ordering::Less).max(), bounds(Ordering::Greater).min()) {
            (Some(least), Some(_)) if is_whole => -&(-&least).floor(),
            (Some(least), Some(most)) => (&least + &most).over(&2.into()),
            (Some(least), None) => &least.floor() + &Number::ONE,
            (None, most) => &most.unwrap_or(Number::ONE).floor() - &Number::ONE,
        };
        point.insert(variable, chosen);
        Ok(Some(point))
    }

    /// A point outside the dark shadow lies close to a lower bound, so each small distance is tried as an equation.
    /// `largest` is the variable's largest factor in an upper bound.
    fn splinters(
        &mut self,
        constraints: &[Constraint],
        variable: Variable,
        largest: &Number,
    ) -> Result<Option<Point>, Stop> {
        for (lower, _) in constraints.iter().filter(|(term, _)| term.factor(variable).is_negative()) {
            let down = -&lower.factor(variable);
            let (mut distance, most) = (Number::ZERO, &(&down - &down.over(largest)) - &Number::ONE);
            while distance <= most {
                let equation = lower.minus(&(-&distance).into());
                let both = [(negated(&equation), true), (equation, true)];
                if let point @ Some(_) = self.point(&[constraints, &both].concat())? {
                    return Ok(point);
                }
                distance = &distance + &Number::ONE;
            }
        }
        Ok(None)
    }
}
