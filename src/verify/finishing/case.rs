//! A claim, and how far the work on it has got.

use bauml_lang::model::Expr;

use super::claim::{Claim, Sample};
use super::evidence::Stuck;
use super::ocl;
use super::plan::Strategy;
use super::purse::Purse;
use super::workshop::Workshop;
use crate::runtime::Limits;
use crate::runtime::outcome::UnknownReason;
use crate::verify::Coverage;

pub enum Standing {
    Open,
    /// Each reachable state has a plan. The claim holds if those that it hands over to do.
    Covered,
    Stuck(Sample, Box<Stuck>),
    /// With the state that was not decided, if there is one.
    Undecided(UnknownReason, Option<Sample>),
}

/// How far the try at [assuming](super::assuming) likely invariants has got.
#[derive(Clone, Copy, PartialEq)]
pub enum Assuming {
    NotYet,
    /// Leads have failed.
    Due,
    Now,
    Over,
}

/// A proof that each reachable state has a plan.
pub struct Cover {
    /// Closed formulas that are proved of every reachable state.
    pub invariants: Vec<Expr>,
    /// Conditions that no valid state meets. A state that keeps the invariants, and has no plan, would meet one.
    pub gaps: Vec<Expr>,
}

pub struct Case<'m> {
    pub claim: Claim<'m>,
    /// Claims with the same number may hand an instance over to each other.
    pub family: usize,
    /// Whether a check asks for it. Otherwise it is worked on only if another claim hands over to it.
    pub is_asked: bool,
    pub strategy: Strategy,
    pub standing: Standing,
    pub purse: Purse<'m>,
    pub lemmas: Vec<String>,
    /// If it was covered by assuming likely invariants, what that proof consists of.
    pub cover: Option<Cover>,
    /// The leads that no run reaches.
    pub unreached: Vec<Expr>,
    /// What the engines for safety last said of an undecided question.
    pub coverage: Coverage,
    pub samples: Vec<Sample>,
    /// A valid state for which no short plan was found.
    pub awkward: Option<Sample>,
    /// The questions for the next turn, each with the state that it is made from.
    pub leads: Vec<(Expr, Sample)>,
    /// How many states that may not be reachable were given a plan.
    pub guesses: usize,
    /// How many such states were planned for in earnest, after a question about them was not decided.
    pub retries: usize,
    /// How often a question was not decided, and nothing came of it.
    pub setbacks: u32,
    /// How many leads were made of known lemmas.
    pub recalled: usize,
    pub assuming: Assuming,
}

impl<'m> Case<'m> {
    pub fn new(claim: Claim<'m>, family: usize, limits: &'m Limits) -> Self {
        Case {
            claim,
            family,
            is_asked: false,
            strategy: Strategy::default(),
            standing: Standing::Open,
            purse: Purse::new(limits),
            lemmas: Vec::new(),
            cover: None,
            unreached: Vec::new(),
            coverage: Coverage::default(),
            samples: Vec::new(),
            awkward: None,
            leads: Vec::new(),
            guesses: 0,
            retries: 0,
            setbacks: 0,
            recalled: 0,
            assuming: Assuming::NotYet,
        }
    }

    /// The condition that a state is in the domain, in no lead, and without a plan.
    pub fn uncovered(&self, shop: &Workshop) -> Expr {
        let leads = self.unreached.iter().chain(self.leads.iter().map(|(cube, _)| cube));
        let is_covered = ocl::any(leads.cloned().chain([self.strategy.formula(shop, &self.claim)]));
        ocl::all([self.claim.domain.clone(), ocl::is_not_true(is_covered)])
    }

    /// Makes likely invariants due. They get only one try.
    pub fn give_up_on_leads(&mut self) {
        if self.assuming == Assuming::NotYet {
            self.assuming = Assuming::Due;
        }
    }

    pub fn uses_supply(&self) -> bool {
        self.strategy.plans.iter().any(|plan| plan.supplies().next().is_some())
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.standing, Standing::Stuck(..) | Standing::Undecided(..))
    }
}
