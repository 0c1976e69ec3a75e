//! The SMT core: CDCL(T), also called DPLL(T), for ground formulas over equality and linear arithmetic
//! (Nieuwenhuis, Oliveras and Tinelli, "Solving SAT and SAT modulo theories").
//!
//! A [SAT solver](sat) searches over the atoms. [Congruence closure](congruence) and the [simplex] follow its
//! assignment, and answer with conflicts and implied literals. Integers are handled by branch and bound, where a
//! branch is a new atom for the SAT solver to decide.
//!
//! The two theories share no terms and exchange no equalities. Where a function has a number as its argument, the
//! CQC solver checks each candidate model for congruence, and adds the lemmas that it breaks.

mod congruence;
mod sat;
mod simplex;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use ahash::AHashMap;

use self::congruence::Congruence;
pub use self::congruence::Node;
use self::sat::{Conflict, Sat, Theory};
pub use self::sat::{Lit, Outcome};
pub use self::simplex::{Column, Sum, add};
use self::simplex::{DeltaRational, Simplex, Tightness};
use crate::runtime::tuning::Technique;
use crate::runtime::{Budget, Stop};
use crate::solver::datalog::Number;

/// One branch in this many tries a cut, which costs far more than a branch on a variable.
const BRANCHES_PER_CUT: usize = 3;
/// What a branch takes of the quota, so that branching on an unbounded problem comes to an end.
const UNITS_PER_BRANCH: u64 = 2;
/// A debug build may spend this many steps on audits for each `sat` answer, on average. That is a few per cent of
/// what the answer and its candidate model cost.
const AUDIT_STEPS_PER_ANSWER: usize = 100;

#[derive(Default)]
struct Theories {
    equality: Congruence,
    arithmetic: Simplex,
}

impl Theory for Theories {
    fn assume(&mut self, lit: Lit) -> Result<(), Conflict> {
        if self.equality.owns(lit) { self.equality.assume(lit) } else { self.arithmetic.assume(lit) }
    }

    fn propagate(
        &mut self,
        implied: &mut Vec<Lit>,
        budget: &mut Budget,
    ) -> Result<Result<(), Conflict>, Stop> {
        match self.equality.propagate(implied) {
            Ok(()) if implied.is_empty() => self.arithmetic.propagate(budget),
            outcome => Ok(outcome),
        }
    }

    fn explain(&mut self, lit: Lit) -> Vec<Lit> {
        self.equality.explain(lit)
    }

    fn open_level(&mut self) {
        self.equality.open_level();
        self.arithmetic.open_level();
    }

    fn backtrack(&mut self, level: usize) {
        self.equality.backtrack(level);
        self.arithmetic.backtrack(level);
    }

    fn suggests(&self, lit: Lit) -> Option<bool> {
        self.arithmetic.suggests(lit)
    }
}

/// An incremental SMT solver. Once [`Core::solve`] has answered `Sat`, the model can be read until anything is
/// added.
#[derive(Default)]
pub struct Core {
    sat: Sat,
    theories: Theories,
    /// The slack variable of each sum.
    slacks: AHashMap<Sum, Column>,
    /// For each column, the literal of each upper bound.
    bounds: AHashMap<Column, BTreeMap<DeltaRational, Lit>>,
    /// A value for δ with which the last model meets all strict bounds.
    infinitesimal: Number,
    /// The `sat` answers that a debug build lets pass before its next audit.
    answers_until_audit: usize,
}

impl Core {
    /// Undoes all decisions, as is needed before anything is added.
    fn retract(&mut self) {
        self.sat.backtrack(0, &mut self.theories);
    }

    /// Makes the variables of the last question less likely to be decided first.
    pub fn cool(&mut self) {
        self.retract();
        self.sat.cool();
    }

    /// Makes it likely that the next model differs from the last.
    pub fn vary(&mut self, seed: u64) {
        self.retract();
        self.sat.vary(seed);
    }

    /// The number of Boolean variables.
    pub fn size(&self) -> usize {
        self.sat.size()
    }

    pub fn new_lit(&mut self) -> Lit {
        self.sat.new_lit()
    }

    pub fn add_clause(&mut self, lits: &[Lit]) {
        self.retract();
        self.sat.add_clause(lits);
    }

    /// A new literal that is always true. It serves as the trigger of demands, which bind only while it is
    /// relevant.
    pub fn anchor(&mut self) -> Lit {
        let anchor = self.new_lit();
        self.add_clause(&[anchor]);
        anchor
    }

    /// Whenever the trigger is relevant, one of the options must be true and relevant. The clauses must imply that
    /// one of them is true whenever the trigger is.
    pub fn demand(&mut self, trigger: Lit, options: &[Lit]) {
        self.sat.relevancy.demand(trigger, options);
    }

    /// Whether the model needs the literal. If so it is true, and all that it demands is met.
    pub fn is_relevant(&self, lit: Lit) -> bool {
        self.sat.relevancy.is_relevant(lit)
    }

    /// A term without arguments. Two that are `constant` can never be equal.
    pub fn leaf(&mut self, constant: bool) -> Node {
        self.theories.equality.leaf(constant)
    }

    pub fn application(&mut self, function: u32, arguments: &[Node]) -> Node {
        self.retract();
        self.theories.equality.application(function, arguments)
    }

    pub fn predicate(&mut self, function: u32, arguments: &[Node]) -> Lit {
        let (node, lit) = (self.application(function, arguments), self.new_lit());
        self.theories.equality.watch_predicate(lit, node);
        lit
    }

    pub fn equation(&mut self, left: Node, right: Node) -> Lit {
        self.retract();
        let lit = self.new_lit();
        self.theories.equality.watch_equation(lit, left, right);
        lit
    }

    /// A new numeric variable.
    pub fn column(&mut self, integer: bool) -> Column {
        self.theories.arithmetic.column(integer)
    }

    /// The literal of `sum <= bound`, for a sum that is not empty.
    pub fn at_most(&mut self, sum: &[(Column, Number)], bound: &Number) -> Lit {
        self.retract();
        // Scaled to whole, coprime factors of which the first is positive, so that multiples share a column.
        let divisor = sum.iter().fold(Number::ZERO, |divisor, (_, factor)| divisor.gcd(factor));
        let flipped = sum.first().is_some_and(|(_, factor)| factor.is_negative());
        let divisor = if flipped { -&divisor } else { divisor };
        let sum: Sum = sum.iter().map(|(column, factor)| (*column, factor.over(&divisor))).collect();
        let arithmetic = &mut self.theories.arithmetic;
        let column = match sum[..] {
            [(column, _)] => column,
            _ => *self.slacks.entry(sum).or_insert_with_key(|sum| arithmetic.slack(sum.clone())),
        };
        let mut bound =
            DeltaRational(bound.over(&divisor), if flipped { Number::MINUS_ONE } else { Number::ZERO });
        if arithmetic.variables[column].integer {
            bound = DeltaRational(bound.floor(), Number::ZERO);
        }
        let known = self.bounds.entry(column).or_default();
        if let Some(lit) = known.get(&bound) {
            return lit.when(!flipped);
        }
        let lit = self.sat.new_lit();
        // A bound implies the looser ones on its column. Clauses with its two neighbours are enough for that.
        if let Some((_, &tighter)) = known.range(..&bound).next_back() {
            self.sat.add_clause(&[!tighter, lit]);
        }
        if let Some((_, &looser)) = known.range(&bound..).next() {
            self.sat.add_clause(&[!lit, looser]);
        }
        known.insert(bound.clone(), lit);
        arithmetic.watch(lit, column, bound);
        lit.when(!flipped)
    }

    /// Searches for a model in which the assumptions are true, and all that they demand is met.
    pub fn solve(&mut self, assumptions: &[Lit], budget: &mut Budget) -> Result<Outcome, Stop> {
        self.retract();
        self.sat.start(assumptions);
        let mut branches = 0;
        loop {
            if let Outcome::Unsat(core) = self.sat.search(assumptions, &mut self.theories, budget)? {
                return Ok(Outcome::Unsat(core));
            }
            let arithmetic = &mut self.theories.arithmetic;
            let fractional = arithmetic.fractional().count();
            // Taking the variables in turn keeps one that drifts off from starving the others.
            let Some((column, value)) = arithmetic.fractional().nth(branches % fractional.max(1)) else {
                self.infinitesimal = arithmetic.infinitesimal();
                if cfg!(debug_assertions) {
                    self.audit_now_and_then(assumptions);
                }
                return Ok(Outcome::Sat);
            };
            let below = DeltaRational(value.floor(), Number::ZERO);
            budget.spend(UNITS_PER_BRANCH)?;
            branches += 1;
            // Every other cut may also draw on the variables that are merely at a bound.
            let cut = match branches % (2 * BRANCHES_PER_CUT) {
                _ if !Technique::IntegerCuts.is_on() => None,
                BRANCHES_PER_CUT => arithmetic.cut(Tightness::Fixed, budget)?,
                0 => arithmetic
                    .cut(Tightness::Fixed, budget)
                    .transpose()
                    .or_else(|| arithmetic.cut(Tightness::AtABound, budget).transpose())
                    .transpose()?,
                _ => None,
            };
            let split = if let Some((sum, value)) = cut {
                self.at_most(&sum, &value.floor())
            } else {
                let lit = self.sat.new_lit();
                arithmetic.watch(lit, column, below.clone());
                self.bounds.entry(column).or_default().insert(below, lit);
                lit
            };
            self.sat.split_on(split);
        }
    }

    /// An audit takes time in proportion to the solver's size, so a large solver has one less often.
    fn audit_now_and_then(&mut self, assumptions: &[Lit]) {
        self.answers_until_audit = match self.answers_until_audit.checked_sub(1) {
            Some(left) => left,
            None => self.audit(assumptions) / AUDIT_STEPS_PER_ANSWER,
        };
    }

    /// Panics unless the three solvers are sound in themselves, and agree on the model that was just found.
    /// Gives the number of steps that it took.
    fn audit(&self, assumptions: &[Lit]) -> usize {
        let Theories { equality, arithmetic } = &self.theories;
        let assigned = self.sat.assigned();
        let is_true = |lit| self.holds(lit);
        self.sat.audit(assumptions) + equality.audit(assigned, is_true) + arithmetic.audit(assigned, is_true)
    }

    /// Draws the conclusions that need no decision.
    pub fn propagate(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        self.retract();
        self.sat.simplify(&mut self.theories, budget)
    }

    /// Whether the model makes the literal true. One that is not relevant may have no value.
    pub fn holds(&self, lit: Lit) -> bool {
        self.sat.value(lit) == Some(true)
    }

    /// The value that the literal is known to have in every model.
    pub fn fixed(&self, lit: Lit) -> Option<bool> {
        self.sat.fixed(lit)
    }

    /// The representative of the terms that equal this one in the model.
    pub fn class(&self, node: Node) -> Node {
        self.theories.equality.root(node)
    }

    pub fn number(&self, column: Column) -> Number {
        self.theories.arithmetic.value(column, &self.infinitesimal)
    }
}
