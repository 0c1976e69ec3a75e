//! The ground core: one conflict-driven search over clauses, equality and linear arithmetic.

mod agenda;
mod congruence;
mod integers;
mod order;
mod sat;
mod simplex;

use std::collections::BTreeMap;

use ahash::AHashMap;

use self::congruence::Congruence;
pub use self::congruence::Node;
use self::sat::{Conflict, Sat, Theory};
pub use self::sat::{Lit, Outcome};
pub use self::simplex::{Column, Sum, add};
use self::simplex::{Near, Simplex};
use crate::runtime::tuning::Technique;
use crate::runtime::{Budget, Stop};
use crate::solver::datalog::Number;

#[derive(Default)]
struct Theories {
    equality: Congruence,
    arithmetic: Simplex,
}

impl Theory for Theories {
    fn assume(&mut self, lit: Lit) -> Result<(), Conflict> {
        if self.equality.owns(lit) { self.equality.assume(lit) } else { self.arithmetic.assume(lit) }
    }

    fn settle(&mut self, implied: &mut Vec<Lit>, budget: &mut Budget) -> Result<Result<(), Conflict>, Stop> {
        match self.equality.settle(implied) {
            Ok(()) if implied.is_empty() => self.arithmetic.settle(budget),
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

/// After a satisfied [`Core::solve`] the model can be read, until anything is added.
#[derive(Default)]
pub struct Core {
    sat: Sat,
    theories: Theories,
    slacks: AHashMap<Sum, Column>,
    /// For each column, the literal of each upper bound.
    bounds: AHashMap<Column, BTreeMap<Near, Lit>>,
    infinitesimal: Number,
}

impl Core {
    fn retract(&mut self) {
        self.sat.backtrack(0, &mut self.theories);
    }

    pub fn cool(&mut self) {
        self.retract();
        self.sat.cool();
    }

    pub fn vary(&mut self, seed: u64) {
        self.retract();
        self.sat.vary(seed);
    }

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

    /// A true literal, to hang demands on.
    pub fn anchor(&mut self) -> Lit {
        let anchor = self.new_lit();
        self.add_clause(&[anchor]);
        anchor
    }

    /// Whenever the trigger matters, one of the options must be true and matter. The clauses must imply that one is.
    pub fn demand(&mut self, trigger: Lit, options: &[Lit]) {
        self.sat.agenda.demand(trigger, options);
    }

    /// Whether the literal is true, and all that it demands is met.
    pub fn vouches_for(&self, lit: Lit) -> bool {
        self.sat.agenda.matters(lit)
    }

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
        let mut bound = Near(bound.over(&divisor), if flipped { Number::MINUS_ONE } else { Number::ZERO });
        if arithmetic.variables[column].integer {
            bound = Near(bound.floor(), Number::ZERO);
        }
        let known = self.bounds.entry(column).or_default();
        if let Some(lit) = known.get(&bound) {
            return lit.when(!flipped);
        }
        let lit = self.sat.new_lit();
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

    pub fn solve(&mut self, assumptions: &[Lit], budget: &mut Budget) -> Result<Outcome, Stop> {
        self.retract();
        self.sat.start(assumptions);
        let mut branches = 0;
        loop {
            if let Outcome::Refuted(core) = self.sat.search(assumptions, &mut self.theories, budget)? {
                return Ok(Outcome::Refuted(core));
            }
            let arithmetic = &mut self.theories.arithmetic;
            let fractional = arithmetic.fractional().count();
            // Taking the variables in turn keeps one that drifts off from starving the others.
            let Some((column, value)) = arithmetic.fractional().nth(branches % fractional.max(1)) else {
                self.infinitesimal = arithmetic.infinitesimal();
                return Ok(Outcome::Satisfied);
            };
            let below = Near(value.floor(), Number::ZERO);
            budget.spend(2)?;
            branches += 1;
            let cut = match branches % 6 {
                _ if !Technique::IntegerCuts.is_on() => None,
                3 => arithmetic.cut(2, budget)?,
                0 => arithmetic
                    .cut(2, budget)
                    .transpose()
                    .or_else(|| arithmetic.cut(1, budget).transpose())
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

    /// Draws the conclusions that need no decision.
    pub fn propagate(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        self.retract();
        self.sat.simplify(&mut self.theories, budget)
    }

    pub fn holds(&self, lit: Lit) -> bool {
        self.sat.value(lit) == Some(true)
    }

    pub fn fixed(&self, lit: Lit) -> Option<bool> {
        self.sat.fixed(lit)
    }

    pub fn class(&self, node: Node) -> Node {
        self.theories.equality.root(node)
    }

    pub fn number(&self, column: Column) -> Number {
        self.theories.arithmetic.value(column, &self.infinitesimal)
    }
}
