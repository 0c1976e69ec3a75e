//! What must be true of the simplex after a check that found no conflict. Debug builds check it.

use super::{Column, DeltaRational, LOWER, Lit, Number, Simplex, Sum, UPPER, add, beyond};

impl Simplex {
    /// Panics if an invariant is broken. Gives the number of steps that it took.
    pub fn audit(&self, assigned: &[Lit], is_true: impl Fn(Lit) -> bool) -> usize {
        self.audit_bounds(assigned, is_true);
        self.variables.len() + self.audit_rows() + self.audit_definitions()
    }

    /// Each bound comes from a true literal, and the values meet both the bounds and all true literals.
    fn audit_bounds(&self, assigned: &[Lit], is_true: impl Fn(Lit) -> bool) {
        let bound_of = |lit: Lit| {
            let (atom, side) = (self.atoms.get(lit.variable())?.as_ref()?, usize::from(lit.is_positive()));
            Some((atom.column, side, &atom.bounds[side]))
        };
        for (column, variable) in (0..).map(Column).zip(&self.variables) {
            for side in [LOWER, UPPER] {
                let Some((bound, lit)) = &variable.bounds[side] else { continue };
                assert!(!variable.violates(side), "{column:?} is out of bounds");
                let is_asserted = is_true(*lit) && bound_of(*lit) == Some((column, side, bound));
                assert!(is_asserted, "{column:?} has a bound that no true literal gives it");
            }
        }
        for (column, side, bound) in assigned.iter().filter_map(|&lit| bound_of(lit)) {
            assert!(!beyond(side, &self.variables[column].value, bound), "{column:?} breaks a true literal");
        }
    }

    /// Each row is in normal form and gives its variable's value, and each column lists the rows that it is in.
    fn audit_rows(&self) -> usize {
        let (mut occurrences, mut steps) = (vec![Vec::new(); self.variables.len()], 0);
        for (basic, variable) in (0..).map(Column).zip(&self.variables) {
            let Some(row) = &variable.row else { continue };
            assert!(row.is_sorted_by(|a, b| a.0 < b.0), "the row of {basic:?} is out of order");
            let mut value = DeltaRational::default();
            for (column, factor) in row {
                let is_normal = !factor.is_zero() && self.variables[*column].row.is_none();
                assert!(is_normal, "{column:?} does not belong in the row of {basic:?}");
                value = value.plus(factor, &self.variables[*column].value);
                occurrences[*column].push(basic);
                steps += cost(factor);
            }
            assert_eq!(value, variable.value, "{basic:?} does not have the value of its row");
        }
        for (variable, expected) in self.variables.iter().zip(occurrences) {
            let mut rows = variable.rows.clone();
            rows.sort_unstable();
            assert_eq!(rows, expected, "a column lists the wrong rows");
        }
        steps
    }

    /// Pivoting has kept the meaning of the tableau: written over the variables that are not basic, each slack
    /// variable is the same sum as its definition.
    fn audit_definitions(&self) -> usize {
        let expanded = |column: Column| {
            self.variables[column].row.clone().unwrap_or_else(|| vec![(column, Number::ONE)])
        };
        let mut steps = 0;
        for (slack, variable) in (0..).map(Column).zip(&self.variables) {
            let mut sum = Sum::new();
            for (column, factor) in &variable.definition {
                sum = add(&sum, factor, &expanded(*column), |_, _| {});
                steps += sum.iter().map(|(_, factor)| cost(factor)).sum::<usize>();
            }
            assert!(
                variable.definition.is_empty() || sum == expanded(slack),
                "{slack:?} has left its definition"
            );
        }
        steps
    }
}

/// The steps that computing with a number takes: the square of its length in machine words.
fn cost(number: &Number) -> usize {
    (number.bits().div_ceil(64).max(1) as usize).pow(2)
}
