//! Generalises a state without a plan to a *cube*: a few of its facts that are enough for every plan to fail.
//!
//! This is how IC3 generalises a bad state. A cube is plain OCL and small, so the engines for safety decide whether a
//! run reaches it far sooner than they do for the plans' own formula.

use bauml_lang::model::{Expr, Loop, Op};

use super::claim::{Claim, Sample};
use super::facts::{Detail, Facts};
use super::ocl;
use super::session::Session;
use super::trap::Literal;
use super::workshop::Workshop;
use crate::runtime::{Budget, Stop};
use crate::solver::cqc::{Answer, Condition, Question};
use crate::solver::datalog::Clocks;

impl Session<'_> {
    /// A formula about the claim's variables that is true in the sample, and nowhere that `covered` is.
    pub fn cube(
        &mut self,
        shop: &Workshop,
        claim: &Claim,
        sample: &Sample,
        covered: &Expr,
        budget: &mut Budget,
    ) -> Option<Expr> {
        let facts = Facts::of(shop, claim, sample, Detail::Universal);
        let unused = shop.unused_in(covered).into_iter().map(|(variable, _)| variable);
        let unused: Vec<_> =
            unused.zip(shop.bindings(sample, covered).into_iter().skip(sample.bindings.len())).collect();
        let values = facts
            .names
            .iter()
            .map(|(name, value)| (name, value))
            .chain(unused.iter().map(|(name, (_, value))| (name, value)));
        let valuation = self.valuation(values);
        let is_covered =
            self.translation.holds_at(&ocl::all([claim.domain.clone(), covered.clone()]), &valuation, None);
        self.restart(Clocks { time: 0, round: 0 });
        let given = [self.landmarks().ok()?.0, Condition::at(is_covered, 0)];
        let literals: Vec<Literal> = facts.all.iter().map(|fact| fact.is_true).enumerate().collect();
        let mut condition = |this: &mut Self, at: usize| {
            let predicate = this.translation.holds_at(&facts.all[at].condition, &valuation, None);
            Condition { holds: facts.all[at].is_true, ..Condition::at(predicate, 0) }
        };
        let ranks: Vec<usize> = literals.iter().map(|&literal| facts.rank(literal)).collect();
        let core = self.preferred_core(&given, &ranks, &mut condition, budget).ok()??;
        Some(formula(claim, &facts, core.into_iter().map(|at| literals[at])))
    }

    /// A minimal set of candidates that cannot hold together with what is `given`, with ranks as low as possible.
    /// `None` if all of them can.
    pub fn preferred_core(
        &mut self,
        given: &[Condition],
        ranks: &[usize],
        condition: &mut dyn FnMut(&mut Self, usize) -> Condition,
        budget: &mut Budget,
    ) -> Result<Option<Vec<usize>>, Stop> {
        let mut conditions = vec![None; ranks.len()];
        let mut core_of = |tried: &[usize]| {
            let assumed =
                tried.iter().map(|&at| conditions[at].get_or_insert_with(|| condition(self, at)).clone());
            let all = assumed.chain(given.iter().cloned()).collect();
            match self.solve(&Question { all, ..Question::default() }, budget) {
                Answer::Unsat(core) => {
                    Ok(Some(Vec::from_iter(core.conditions.iter().filter_map(|&at| tried.get(at).copied()))))
                }
                Answer::Sat => Ok(None),
                Answer::Unknown(stop) => Err(stop),
            }
        };
        let mut core = core_of(&[])?;
        for most in std::collections::BTreeSet::from_iter(ranks) {
            if core.is_none() {
                core = core_of(&Vec::from_iter((0..ranks.len()).filter(|&at| ranks[at] <= *most)))?;
            }
        }
        let Some(mut core) = core else { return Ok(None) };
        core.sort_unstable_by_key(|&at| (ranks[at], at));
        for spare in core.clone().into_iter().rev() {
            if core.len() > 1 && core.contains(&spare) {
                core =
                    core_of(&Vec::from_iter(core.iter().copied().filter(|&at| at != spare)))?.unwrap_or(core);
            }
        }
        Ok(Some(core))
    }
}

/// The condition that some different objects, in the places of the named ones, make the literals true.
pub fn formula(claim: &Claim, facts: &Facts, literals: impl Iterator<Item = Literal>) -> Expr {
    let condition = |(fact, truth): Literal| {
        let condition = facts.all[fact].condition.clone();
        if truth { condition } else { ocl::is_not_true(condition) }
    };
    let cube = ocl::all(literals.map(condition));
    let free = cube.free_variables();
    let others = facts.names[claim.variables.len()..].iter().map(|(name, _)| name);
    let others: Vec<&Expr> = others.filter(|name| free.contains(&ocl::id(name))).collect();
    let mut differences = Vec::new();
    for (at, name) in others.iter().enumerate() {
        let alike =
            claim.variables.iter().chain(others[..at].iter().copied()).filter(|other| other.ty == name.ty);
        differences.extend(alike.map(|other| ocl::compare(name, Op::NotEqual, other)));
    }
    others.into_iter().fold(ocl::all([cube].into_iter().chain(differences)), |body, name| {
        ocl::quantified(Loop::Exists, name, body)
    })
}
