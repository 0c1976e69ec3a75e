//! Branch and bound with cuts from proofs: where to branch when the simplex gives an integer a fractional value.
//!
//! Branching on single variables never ends on an unbounded problem such as `2x = 2y + 1`. So the
//! bounds that are met with equality are solved as Diophantine equations. If they have no solution,
//! the proof of that is a whole sum with a fractional value, and branching on it cuts off the entire
//! face (Dillig, Dillig and Aiken, "Cuts from proofs"). The GCD test is the case of one equation.

use ahash::AHashMap;

use super::{Column, DeltaRational, Simplex, Sum, add, factor};
use crate::runtime::{Budget, Stop};
use crate::solver::datalog::Number;

/// Larger factors than this make a cut more trouble than it is worth.
const MAX_FACTOR: i64 = 1 << 20;
/// Elimination can square the factors at each step, so it is given up beyond this size.
const MAX_BITS: u64 = 512;

/// Which variables give the equations of a cut. The number is how many of its bounds a variable must be at.
#[derive(Clone, Copy)]
pub enum Tightness {
    AtABound = 1,
    Fixed = 2,
}

/// `sum = value`, where `sum` is over changed variables and `original` is the same sum over the real ones.
#[derive(Clone)]
struct Equation {
    sum: Sum,
    original: Sum,
    value: Number,
}

/// How to rewrite a variable away.
enum Rewrite {
    /// By an equation in which it has the factor 1 or -1.
    Solved(Equation),
    /// By a change of variables: this sum is zero, and has the factor -1 for it.
    Renamed(Sum),
}

impl Simplex {
    /// The integer variables that have fractional values.
    pub fn fractional(&self) -> impl Iterator<Item = (Column, &DeltaRational)> {
        (self.variables.iter().enumerate())
            .filter(|(_, variable)| {
                variable.integer && variable.definition.is_empty() && !variable.value.is_integer()
            })
            .map(|(column, variable)| (Column(column), &variable.value))
    }

    /// A sum of integers with whole factors, and the fractional value that the tight bounds force on it.
    pub fn cut(&self, tightness: Tightness, budget: &mut Budget) -> Result<Option<(Sum, Number)>, Stop> {
        let mut rewrites: AHashMap<Column, (usize, Rewrite)> = AHashMap::new();
        let mut fresh = self.variables.len();
        for (column, variable) in self.variables.iter().enumerate() {
            if !variable.integer || variable.tight_bounds() < tightness as usize {
                continue;
            }
            let sum = if variable.definition.is_empty() {
                vec![(Column(column), Number::ONE)]
            } else {
                variable.definition.clone()
            };
            let mut equation = Equation { original: sum.clone(), sum, value: variable.value.0.clone() };
            loop {
                budget.tick()?;
                if equation.rewrite(&rewrites).is_none() {
                    return Ok(None);
                }
                let Some((pivot, least)) = equation.normalise() else { break };
                if !equation.value.is_integer() {
                    let small = equation.original.iter().all(|(_, factor)| factor.abs() <= MAX_FACTOR.into());
                    return Ok(small.then_some((equation.original, equation.value)));
                }
                if least.abs() == Number::ONE {
                    rewrites.insert(pivot, (rewrites.len(), Rewrite::Solved(equation)));
                    break;
                }
                // Euclid's step: `fresh = pivot + quotients`, which leaves only remainders beside `least`.
                let quotients =
                    equation.sum.iter().map(|(column, factor)| (*column, -&factor.over(&least).floor()));
                let zero = quotients
                    .filter(|(_, factor)| !factor.is_zero())
                    .chain([(Column(fresh), Number::ONE)])
                    .collect();
                rewrites.insert(pivot, (rewrites.len(), Rewrite::Renamed(zero)));
                fresh += 1;
            }
        }
        Ok(None)
    }
}

impl Equation {
    /// Applies all the rewrites; `None` if the factors grow too large. A rewrite brings in only variables with
    /// newer rewrites, so applying the oldest first comes to an end.
    fn rewrite(&mut self, rewrites: &AHashMap<Column, (usize, Rewrite)>) -> Option<()> {
        let oldest = |sum: &Sum| {
            let known = sum
                .iter()
                .filter_map(|(column, factor)| Some((*column, factor.clone(), rewrites.get(column)?)));
            known.min_by_key(|(_, _, (age, _))| *age)
        };
        while let Some((column, coefficient, (_, rewrite))) = oldest(&self.sum) {
            if coefficient.bits() > MAX_BITS {
                return None;
            }
            match rewrite {
                Rewrite::Renamed(zero) => self.sum = add(&self.sum, &coefficient, zero, |_, _| {}),
                Rewrite::Solved(other) => {
                    let times = -&coefficient.over(&factor(&other.sum, column));
                    self.sum = add(&self.sum, &times, &other.sum, |_, _| {});
                    self.original = add(&self.original, &times, &other.original, |_, _| {});
                    self.value = &self.value + &(&times * &other.value);
                }
            }
        }
        Some(())
    }

    /// Divides by the greatest common divisor, and gives the entry with the least factor.
    fn normalise(&mut self) -> Option<(Column, Number)> {
        let divisor = self.sum.iter().fold(Number::ZERO, |divisor, (_, factor)| divisor.gcd(factor));
        if divisor > Number::ONE {
            self.sum
                .iter_mut()
                .chain(&mut self.original)
                .for_each(|(_, factor)| *factor = factor.over(&divisor));
            self.value = self.value.over(&divisor);
        }
        self.sum.iter().rev().min_by_key(|(_, factor)| factor.abs()).cloned()
    }
}
