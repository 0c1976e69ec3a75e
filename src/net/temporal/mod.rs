//! `ltl` and `ctl` queries, answered on the states of the net with its variables.
//!
//! Both logics work on as much of the state space as has been built, so a counterexample or a witness
//! is found even where the states are too many to list. `coarse` proves what it can on a reduced net.

mod automaton;
mod coarse;
mod ctl;
mod ltl;
mod space;

use bauml_lang::workflow::{Atom, Formula, Logic, TemporalQuery};
use ltl::Pace;
use space::{Path, Space};

use super::data::{Injection, Machine, Proposition};
use super::decide::Decider;
use super::explain::{Account, Explainer};
use super::game::{Game, Goal};
use super::{Budget, Engine, Status, Stop, Strategy, Subject, narrowing};
use crate::runtime::outcome::UnknownReason;
use crate::runtime::tuning::Threshold;

/// The error says why the answer is unknown.
pub fn answer(
    subject: &Subject,
    query: &TemporalQuery,
    strategy: Strategy,
    budget: &Budget,
) -> Result<(Status, Account, Engine), UnknownReason> {
    let missing =
        |name: &str| UnknownReason::NoSuchName { name: name.into(), workflow: subject.name.clone() };
    let atoms = query.formula.atoms();
    let look_up = |atom| {
        budget.check()?;
        Proposition::new(subject, atom).map_err(missing)
    };
    let propositions: Vec<_> = atoms.iter().copied().map(look_up).collect::<Result<_, _>>()?;
    let injection = Injection::new(subject, &query.injecting).map_err(missing)?;
    let needs_colours =
        !query.injecting.is_empty() && atoms.iter().any(|atom| matches!(atom, Atom::Faulty(_)));
    let game = Game::new(&subject.net);
    let machine =
        Machine::new(subject.variables.len(), &game, needs_colours.then_some(&injection), &propositions);
    let question = Question {
        query,
        atoms: &atoms,
        machine: &machine,
        explainer: &Explainer::new(subject, &game),
        budget,
    };
    let settled = if strategy == Strategy::Auto { question.settle() } else { question.search(usize::MAX) };
    let settled = settled?;
    // A run of the net is a run of the workflow, but the workflow may have more.
    let holds = settled.0 == Status::Pass;
    let rests_on_a_run =
        if query.logic == Logic::Ltl { !holds } else { coarse::is_linear(&query.formula, !holds) };
    if !rests_on_a_run {
        narrowing::doubt_about_query(subject, &query.formula, budget)?;
    }
    Ok(settled)
}

type Settled = Result<(Status, Account, Engine), Stop>;

struct Question<'a> {
    query: &'a TemporalQuery,
    atoms: &'a [&'a Atom],
    machine: &'a Machine<'a>,
    explainer: &'a Explainer<'a>,
    budget: &'a Budget,
}

impl Question<'_> {
    fn settle(&self) -> Settled {
        let Self { query: TemporalQuery { formula, logic, .. }, explainer, budget, .. } = *self;
        budget.check()?;
        let boxed = |wrap: fn(Box<Formula>) -> Formula, inner| wrap(Box::new(inner));
        let can_finish = boxed(Formula::SomeRun, boxed(Formula::Eventually, Formula::Atom(Atom::Finished)));
        if *formula == boxed(Formula::EveryRun, boxed(Formula::Always, can_finish)) {
            return match Decider::new(explainer.game, Strategy::Auto, budget).find(Goal::Stuck, budget)? {
                (None, engine) => self.verdict(true, None, engine),
                (Some(run), engine) => Ok((Status::Fail, explainer.failure(Goal::Stuck, run)?, engine)),
            };
        }
        // The truth that the query has if every run satisfies `linear`.
        let Some(value) = [true, false]
            .into_iter()
            .find(|&value| *logic == Logic::Ltl || coarse::is_linear(formula, value))
        else {
            return self.search(usize::MAX);
        };
        let linear = if value { formula.clone() } else { boxed(Formula::Not, formula.clone()) };
        let suspect = match coarse::suspect(
            self.machine,
            explainer.subject.variables.len(),
            &linear,
            self.atoms,
            budget,
        ) {
            Ok(None) => return self.verdict(value, None, Engine::Reduction),
            Ok(run) => run,
            Err(stop) if stop.is_final() => return Err(stop),
            Err(_) => None,
        };
        // A search finds shorter runs than the reduced net does.
        match self.search(Threshold::ShortTemporalSearch.get() / (explainer.game.net.places.len() + 100)) {
            Err(Stop::Quota) => {}
            settled => return settled,
        }
        if let Some(Ok(mut space)) = suspect.map(|run| Space::along(self.machine, &run, budget))
            && let Some(path) = ltl::counterexample(&mut space, &linear, self.atoms, Pace::Exact, budget)?
        {
            return self.verdict(!value, Some(path), Engine::Search);
        }
        self.search(usize::MAX)
    }

    fn search(&self, states: usize) -> Settled {
        let Self { query, atoms, budget, .. } = *self;
        let mut space = Space::new(self.machine, states);
        let (holds, path) = match query.logic {
            Logic::Ctl => ctl::decide(&mut space, &query.formula, atoms, budget)?,
            Logic::Ltl => {
                let path = ltl::counterexample(&mut space, &query.formula, atoms, Pace::Exact, budget)?;
                (path.is_none(), path)
            }
        };
        self.verdict(holds, path, Engine::Search)
    }

    fn verdict(&self, holds: bool, path: Option<Path>, engine: Engine) -> Settled {
        let message = match (holds, &path) {
            (true, None) => "the formula holds",
            (true, Some(_)) => "the formula holds, as this run shows",
            (false, None) => "the formula does not hold: no run bears it out",
            (false, Some(_)) => "the formula does not hold, as this run shows",
        };
        let account = match path.map(|path| path.run()) {
            Some((run, loop_from)) => {
                self.explainer.shown(message.to_owned(), Vec::new(), &run, loop_from)?
            }
            None => Account::plain(message),
        };
        Ok((if holds { Status::Pass } else { Status::Fail }, account, engine))
    }
}
