//! The one interface between the scheduler and a technique that settles goals.
//!
//! An engine works in turns. It reads what is [`Shared`] when a turn starts, pays from an [`Allowance`], and
//! hands back [`Discovery`]s. Engines never see each other, so the result does not depend on which is faster.
//! To add one, implement [`Engine`] and list its constructor in `ENGINES`.

use std::sync::Arc;

use bauml_lang::model::{Expr, Model};

use super::ledger::Allowance;
use super::problem::{GoalId, Problem};
use super::round::Round;
use super::witness::Witness;
use super::{Coverage, Proof};
use crate::interpret::{State, evaluate};
use crate::runtime::Stop;

/// Sets an engine up for a problem. The error is why its translation was cut short.
pub type Constructor = for<'m> fn(&'m Problem<'m>) -> Result<Box<dyn Engine + 'm>, Stop>;

pub trait Engine: Send {
    /// For the log.
    fn name(&self) -> &'static str;

    /// Whether it looks for runs, as opposed to proofs.
    fn seeks_witnesses(&self) -> bool;

    /// Whether it has anything left to try for the goal.
    fn can_advance(&self, goal: GoalId) -> bool;

    fn run(
        &mut self,
        round: Round,
        goals: &[GoalId],
        shared: &Shared,
        allowance: &mut Allowance,
    ) -> Vec<Discovery>;

    /// Adds what it has ruled out for the goal, and what stood in its way.
    fn describe(&self, goal: GoalId, coverage: &mut Coverage);

    /// Called before the rounds start again from the first, for other goals.
    fn restart(&mut self) {}
}

pub enum Discovery {
    /// A replayed run that settles the goal.
    Witness(GoalId, Box<Witness>),
    Proof(GoalId, Proof),
    /// States of replayed runs.
    States(Vec<State>),
    Lemma(Lemma),
}

/// What the engines have found in earlier rounds.
#[derive(Default)]
pub struct Shared {
    /// Reachable states, each once, in the order in which they were found.
    pub states: Vec<State>,
    pub lemmas: Vec<Lemma>,
}

/// An invariant that is proved of every reachable state.
#[derive(Clone)]
pub struct Lemma {
    /// The problem's model, with the variables that the lemma binds.
    pub model: Arc<Model>,
    /// A closed formula.
    pub holds: Expr,
}

impl Lemma {
    /// An evaluation that hits a limit shows nothing.
    pub fn is_broken_in(&self, state: &State) -> bool {
        evaluate(&self.model, state, &[], &self.holds).is_ok_and(|value| !value.is_true())
    }
}
