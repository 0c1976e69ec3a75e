//! The general simplex, for the theory of linear arithmetic (Dutertre and de Moura, "A fast linear-arithmetic
//! solver for DPLL(T)").
//!
//! Each sum gets a *slack* variable, so every literal is a bound on one variable. The tableau gives each *basic*
//! variable as a sum of the others, which always stay within their bounds. A basic variable that is out of bounds
//! is pivoted with one that has room to move. If none has, the bounds in its row are a conflict. Backtracking only
//! restores bounds, and keeps the tableau and the values.
//!
//! Numbers are exact rationals, with an infinitesimal for strict bounds. No bounds are propagated through rows; the
//! values only suggest how to decide a literal. See [`integers`] for variables that must be whole.

mod audit;
mod integers;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use self::integers::Tightness;
use super::sat::{Conflict, Lit};
use crate::runtime::id_type;
use crate::runtime::{Budget, Stop};
use crate::solver::datalog::Number;

id_type!(
    /// A variable of the simplex.
    Column
);

/// Sorted by column, with no zero coefficient.
pub type Sum = Vec<(Column, Number)>;

/// A number plus a multiple of an infinitesimal δ, so that `x < 3` can be the bound `x <= 3 - δ`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct DeltaRational(pub Number, pub Number);

impl DeltaRational {
    /// `self + factor * other`
    fn plus(&self, factor: &Number, other: &DeltaRational) -> DeltaRational {
        let delta = if other.1.is_zero() { self.1.clone() } else { &self.1 + &(factor * &other.1) };
        DeltaRational(&self.0 + &(factor * &other.0), delta)
    }

    pub fn is_integer(&self) -> bool {
        self.0.is_integer() && self.1.is_zero()
    }

    pub fn floor(&self) -> Number {
        if self.0.is_integer() && self.1.is_negative() { &self.0 - &Number::ONE } else { self.0.floor() }
    }
}

/// A bound, if there is one, with the literal that set it.
type Bound = Option<(DeltaRational, Lit)>;

/// The products of small numbers that can be computed for one unit of the quota.
const STEPS_PER_UNIT: u64 = 3_000;
/// The longest factor, in machine words. With longer ones, a single pivot could outlast all limits.
const MAX_WORDS: u64 = 100;
/// What a pivot takes besides its products.
const STEPS_PER_PIVOT: u64 = 20;
/// After this many pivots in one check, Bland's rule takes over. It is slower, but cannot cycle.
const PIVOTS_BEFORE_BLAND: usize = 200;
/// The two sides of a variable, as positions in its pair of bounds.
const LOWER: usize = 0;
const UPPER: usize = 1;

#[derive(Default)]
pub(super) struct Variable {
    pub value: DeltaRational,
    pub integer: bool,
    /// What a slack variable stands for, over variables that are not slack.
    pub definition: Sum,
    bounds: [Bound; 2],
    /// Set while it is basic: its value in terms of the variables that are not.
    row: Option<Sum>,
    /// While it is not basic, the basic variables whose rows mention it.
    rows: Vec<Column>,
}

impl Variable {
    /// How many of its bounds it is at.
    pub fn tight_bounds(&self) -> usize {
        self.bounds.iter().flatten().filter(|(bound, _)| *bound == self.value).count()
    }

    fn violates(&self, side: usize) -> bool {
        self.bounds[side].as_ref().is_some_and(|(bound, _)| beyond(side, &self.value, bound))
    }

    fn can_move_to(&self, side: usize) -> bool {
        self.bounds[side].as_ref().is_none_or(|(bound, _)| beyond(side, bound, &self.value))
    }
}

/// Whether the value is strictly on the wrong side of the bound.
fn beyond(side: usize, value: &DeltaRational, bound: &DeltaRational) -> bool {
    if side == UPPER { value > bound } else { value < bound }
}

/// A literal's meaning: the lower bound if it is false, and the upper bound if it is true.
struct Atom {
    column: Column,
    bounds: [DeltaRational; 2],
}

#[derive(Default)]
pub struct Simplex {
    pub(super) variables: Vec<Variable>,
    /// By variable of the SAT core.
    atoms: Vec<Option<Box<Atom>>>,
    /// The basic variables that may be out of bounds.
    suspects: BTreeSet<Column>,
    /// The bounds that were replaced, each with its column and side.
    undo: Vec<(Column, usize, Bound)>,
    level_starts: Vec<usize>,
    /// Steps that the budget has not been charged for.
    work: u64,
}

impl Simplex {
    pub fn column(&mut self, integer: bool) -> Column {
        self.variables.push(Variable { integer, ..Variable::default() });
        Column(self.variables.len() - 1)
    }

    /// A variable that always equals the sum.
    pub fn slack(&mut self, definition: Sum) -> Column {
        let integer =
            definition.iter().all(|(column, factor)| self.variables[*column].integer && factor.is_integer());
        let slack = self.column(integer);
        let (mut row, mut value) = (Sum::new(), DeltaRational::default());
        for (column, factor) in &definition {
            let variable = &self.variables[*column];
            value = value.plus(factor, &variable.value);
            row = add(&row, factor, variable.row.as_deref().unwrap_or(&[(*column, Number::ONE)]), |_, _| {});
        }
        row.iter().for_each(|(column, _)| self.variables[*column].rows.push(slack));
        self.variables[slack] =
            Variable { value, integer, definition, row: Some(row), ..Variable::default() };
        slack
    }

    /// Makes the literal mean `column <= bound`.
    pub fn watch(&mut self, lit: Lit, column: Column, bound: DeltaRational) {
        let above = match self.variables[column].integer {
            true => DeltaRational(&bound.0 + &Number::ONE, Number::ZERO),
            false => DeltaRational(bound.0.clone(), &bound.1 + &Number::ONE),
        };
        self.atoms.resize_with(self.atoms.len().max(lit.variable() + 1), || None);
        self.atoms[lit.variable()] = Some(Box::new(Atom { column, bounds: [above, bound] }));
    }

    /// Whether the present values make the literal true. `None` if it is not a bound.
    pub fn suggests(&self, lit: Lit) -> Option<bool> {
        let atom = self.atoms.get(lit.variable())?.as_ref()?;
        let (value, [above, below]) = (&self.variables[atom.column].value, &atom.bounds);
        // Between two integers, rounding towards zero keeps the numbers of a witness small.
        Some((value <= below || (value < above && !below.0.is_negative())) == lit.is_positive())
    }

    /// Tightens a bound. This finds only a conflict with the variable's opposite bound.
    pub fn assume(&mut self, lit: Lit) -> Result<(), Conflict> {
        let Some(Some(atom)) = self.atoms.get(lit.variable()) else { return Ok(()) };
        let (column, side) = (atom.column, usize::from(lit.is_positive()));
        let (bound, variable) = (&atom.bounds[side], &mut self.variables[column]);
        if variable.bounds[side].as_ref().is_some_and(|(old, _)| !beyond(side, old, bound)) {
            return Ok(());
        }
        if let Some((_, other)) =
            variable.bounds[1 - side].as_ref().filter(|(other, _)| beyond(side, other, bound))
        {
            return Err(vec![lit, *other]);
        }
        self.undo.push((column, side, variable.bounds[side].replace((bound.clone(), lit))));
        if variable.violates(side) {
            if variable.row.is_some() {
                self.suspects.insert(column);
            } else {
                let change = bound.plus(&Number::MINUS_ONE, &variable.value);
                self.shift(column, &change);
            }
        }
        Ok(())
    }

    /// Changes a variable that is not basic, and those that depend on it.
    fn shift(&mut self, column: Column, change: &DeltaRational) {
        self.variables[column].value = self.variables[column].value.plus(&Number::ONE, change);
        for at in 0..self.variables[column].rows.len() {
            let basic = self.variables[column].rows[at];
            let variable = &mut self.variables[basic];
            variable.value =
                variable.value.plus(&factor(variable.row.as_deref().unwrap_or(&[]), column), change);
            if variable.violates(LOWER) || variable.violates(UPPER) {
                self.suspects.insert(basic);
            }
        }
    }

    /// Pivots until all variables are within their bounds, or a row shows that they cannot be.
    pub fn propagate(&mut self, budget: &mut Budget) -> Result<Result<(), Conflict>, Stop> {
        let mut pivots = 0;
        while let Some(&basic) = self.suspects.first() {
            let variable = &self.variables[basic];
            let broken = [LOWER, UPPER].into_iter().find(|&side| variable.violates(side));
            let (Some(side), Some(row)) = (broken, &variable.row) else {
                self.suspects.remove(&basic);
                continue;
            };
            let Some((bound, lit)) = &variable.bounds[side] else { continue };
            // The side towards which a variable of the row must move to bring the basic one back.
            let towards = |factor: &Number| if factor.is_positive() { 1 - side } else { side };
            let mut free =
                row.iter().filter(|(column, factor)| self.variables[*column].can_move_to(towards(factor)));
            // Sparse columns with unit factors keep rows short and values whole. Bland's rule takes the first.
            let entering = match pivots < PIVOTS_BEFORE_BLAND {
                true => free
                    .min_by_key(|(column, f)| (f.abs() != Number::ONE, self.variables[*column].rows.len())),
                false => free.next(),
            };
            let Some((entering, factor)) = entering.cloned() else {
                let blocking = row.iter().filter_map(|(c, f)| self.variables[*c].bounds[towards(f)].as_ref());
                return Ok(Err(blocking.map(|(_, lit)| *lit).chain([*lit]).collect()));
            };
            // Each product of fractions takes a greatest common divisor, which costs the square of their length.
            let words = factor.bits().div_ceil(64);
            if words > MAX_WORDS {
                return Err(Stop::Incomplete);
            }
            self.work +=
                (row.len() * self.variables[entering].rows.len()) as u64 * words * words + STEPS_PER_PIVOT;
            budget.spend(if self.work >= STEPS_PER_UNIT {
                std::mem::take(&mut self.work) / STEPS_PER_UNIT
            } else {
                0
            })?;
            let inverse = Number::ONE.over(&factor);
            let change =
                DeltaRational::default().plus(&inverse, &bound.plus(&Number::MINUS_ONE, &variable.value));
            self.shift(entering, &change);
            self.pivot(basic, entering, &inverse);
            self.suspects.insert(entering);
            pivots += 1;
        }
        Ok(Ok(()))
    }

    /// Makes `entering` basic in place of `leaving`. `inverse` is one over its factor in the row of `leaving`.
    fn pivot(&mut self, leaving: Column, entering: Column, inverse: &Number) {
        let old = self.variables[leaving].row.take().unwrap_or_default();
        // A sum that equals zero and has the factor -1 for `entering`. Adding a multiple of it to a row eliminates
        // `entering` there.
        let identity = add(&[(leaving, inverse.clone())], &-inverse, &old, |_, _| {});
        let mut cancelled = Vec::new();
        for basic in std::mem::take(&mut self.variables[entering].rows) {
            if let Some(row) = self.variables[basic].row.take() {
                let row = add(&row, &factor(&row, entering), &identity, |column, present| {
                    if present {
                        self.variables[column].rows.push(basic);
                    } else if column != entering {
                        cancelled.push((column, basic));
                    }
                });
                self.variables[basic].row = Some(row);
            }
        }
        // A column may leave many rows at once, so its list is gone through once for them all.
        cancelled.sort_unstable();
        for gone in cancelled.chunk_by(|a, b| a.0 == b.0) {
            self.variables[gone[0].0].rows.retain(|row| gone.binary_search_by_key(row, |it| it.1).is_err());
        }
        let row: Sum = identity.into_iter().filter(|(column, _)| *column != entering).collect();
        for (column, _) in &row {
            remove_row(&mut self.variables[*column].rows, leaving);
            self.variables[*column].rows.push(entering);
        }
        self.variables[entering].row = Some(row);
    }

    pub fn open_level(&mut self) {
        self.level_starts.push(self.undo.len());
    }

    pub fn backtrack(&mut self, level: usize) {
        for (column, side, bound) in self.undo.drain(self.level_starts[level]..).rev() {
            self.variables[column].bounds[side] = bound;
        }
        self.level_starts.truncate(level);
    }

    /// A value for the infinitesimal that keeps every variable within its bounds.
    pub fn infinitesimal(&self) -> Number {
        let (mut small, half) = (Number::ONE, Number::ONE.over(&2.into()));
        for variable in self.variables.iter().filter(|variable| !variable.integer) {
            for (side, (bound, _)) in (0..2).filter_map(|side| Some((side, variable.bounds[side].as_ref()?)))
            {
                let room = bound.plus(&Number::MINUS_ONE, &variable.value);
                let room = if side == UPPER { room } else { DeltaRational(-&room.0, -&room.1) };
                while room.0.is_positive() && (&room.0 + &(&room.1 * &small)).is_negative() {
                    small = &small * &half;
                }
            }
        }
        small
    }

    pub fn value(&self, column: Column, infinitesimal: &Number) -> Number {
        let DeltaRational(value, delta) = &self.variables[column].value;
        value + &(delta * infinitesimal)
    }
}

fn remove_row(rows: &mut Vec<Column>, row: Column) {
    if let Some(at) = rows.iter().position(|&other| other == row) {
        rows.swap_remove(at);
    }
}

/// The column's factor in the sum, or zero.
pub(super) fn factor(sum: &[(Column, Number)], column: Column) -> Number {
    sum.binary_search_by_key(&column, |entry| entry.0).map_or(Number::ZERO, |at| sum[at].1.clone())
}

/// `left + factor * right`. `changed` is told of each column that appears (`true`) or cancels out (`false`).
pub fn add<K: Copy + Ord>(
    left: &[(K, Number)],
    factor: &Number,
    right: &[(K, Number)],
    mut changed: impl FnMut(K, bool),
) -> Vec<(K, Number)> {
    if factor.is_zero() {
        return left.to_vec();
    }
    let mut sum = Vec::with_capacity(left.len() + right.len());
    let mut left = left.iter().peekable();
    for (column, coefficient) in right {
        sum.extend(std::iter::from_fn(|| left.next_if(|(other, _)| other < column)).cloned());
        let scaled = factor * coefficient;
        match left.next_if(|(other, _)| other == column).map(|(_, old)| old + &scaled) {
            Some(total) if total.is_zero() => changed(*column, false),
            Some(total) => sum.push((*column, total)),
            None => {
                changed(*column, true);
                sum.push((*column, scaled));
            }
        }
    }
    sum.extend(left.cloned());
    sum
}
