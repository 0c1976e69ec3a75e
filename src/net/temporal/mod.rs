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

use super::conditions::{DataDecider, Quotient, Values};
use super::data::{Injection, Machine, Proposition};
use super::explain::{Account, Explainer};
use super::game::{Game, Goal};
use super::{Budget, Engine, Status, Stop, Strategy, Subject, narrowing};
use crate::runtime::outcome::UnknownReason;
use crate::runtime::tuning::{Technique, Threshold};

/// The error says why the answer is unknown.
pub fn answer(
    subject: &Subject,
    query: &TemporalQuery,
    strategy: Strategy,
    budget: &Budget,
) -> Result<(Status, Account, Engine), UnknownReason> {
    let game = Game::new(&subject.net);
    let values = Values::new(&game, budget);
    let explainer = &Explainer::new(subject, &game, values.as_ref());
    let settled = match &values {
        _ if strategy == Strategy::Auto && is_completion(&query.formula) => {
            match DataDecider::new(&game, values.as_ref(), strategy, budget).find(Goal::Stuck, budget)? {
                (None, engine) => (Status::Pass, Account::plain(HOLDS), engine),
                (Some(found), engine) => (Status::Fail, explainer.failure(Goal::Stuck, found)?, engine),
            }
        }
        Some(values) => with_values(explainer, values, query, budget)?,
        None if strategy == Strategy::Auto => {
            ask(subject, explainer, None, query, budget, |it| it.settle())??
        }
        None => ask(subject, explainer, None, query, budget, |it| it.search(usize::MAX))??,
    };
    // A run of the net is a run of the workflow, but the workflow may have more.
    let holds = settled.0 == Status::Pass;
    let rests_on_a_run =
        if query.logic == Logic::Ltl { !holds } else { coarse::is_linear(&query.formula, !holds) };
    if !rests_on_a_run {
        narrowing::doubt_about_query(subject, &query.formula, budget)?;
    }
    Ok(settled)
}

const HOLDS: &str = "the formula holds";

fn boxed(wrap: fn(Box<Formula>) -> Formula, inner: Formula) -> Formula {
    wrap(Box::new(inner))
}

/// Whether it is `AG EF finished`, which the engines for `completes` answer.
fn is_completion(formula: &Formula) -> bool {
    let can_finish = boxed(Formula::SomeRun, boxed(Formula::Eventually, Formula::Atom(Atom::Finished)));
    *formula == boxed(Formula::EveryRun, boxed(Formula::Always, can_finish))
}

/// Sets up the query on the net of `subject`, which is the explainer's own or else the `quotient` of that.
fn ask<T>(
    subject: &Subject,
    explainer: &Explainer,
    quotient: Option<&Quotient>,
    query: &TemporalQuery,
    budget: &Budget,
    work: impl FnOnce(&Question) -> T,
) -> Result<T, UnknownReason> {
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
    let machine = Machine::new(&subject.variables, &game, needs_colours.then_some(&injection), &propositions);
    Ok(work(&Question { query, atoms: &atoms, machine: &machine, explainer, quotient, budget }))
}

fn with_values(
    explainer: &Explainer,
    values: &Values,
    query: &TemporalQuery,
    budget: &Budget,
) -> Result<(Status, Account, Engine), UnknownReason> {
    // What holds of every run with free choices holds of those that the values allow, unless the values can end a run
    // early, or the formula asks what they enable.
    let asks_of_values = query.formula.atoms().iter().any(|atom| matches!(atom, Atom::Enabled(_)));
    if Technique::FreeChoicesFirst.is_on() && !asks_of_values && values.never_holds_back() == Ok(true) {
        let proved =
            ask(explainer.subject, explainer, None, query, budget, |question| question.on_every_run())?;
        if let Some(settled) = proved? {
            return Ok(settled);
        }
    }
    let quotient = DataDecider::quotient(values, budget)?;
    let formula = match (quotient.picks_start, query.logic) {
        (false, _) => query.formula.clone(),
        (true, Logic::Ltl) => boxed(Formula::Next, query.formula.clone()),
        (true, Logic::Ctl) => boxed(Formula::EveryRun, boxed(Formula::Next, query.formula.clone())),
    };
    let subject = Subject { net: quotient.net.clone(), ..explainer.subject.clone() };
    let query = TemporalQuery { formula, ..query.clone() };
    let (status, account, _) =
        ask(&subject, explainer, Some(&quotient), &query, budget, |it| it.search(usize::MAX))??;
    Ok((status, account, Engine::Solver))
}

type Settled = Result<(Status, Account, Engine), Stop>;

struct Question<'a, 'e> {
    query: &'a TemporalQuery,
    atoms: &'a [&'a Atom],
    machine: &'a Machine<'a>,
    explainer: &'a Explainer<'e>,
    /// Set if the machine runs on the quotient of the explainer's net.
    quotient: Option<&'a Quotient>,
    budget: &'a Budget,
}

impl Question<'_, '_> {
    /// A formula about single runs, and the truth that the query has if every run satisfies it.
    fn as_linear(&self) -> Option<(Formula, bool)> {
        let TemporalQuery { formula, logic, .. } = self.query;
        let value = [true, false]
            .into_iter()
            .find(|&value| *logic == Logic::Ltl || coarse::is_linear(formula, value))?;
        Some((if value { formula.clone() } else { boxed(Formula::Not, formula.clone()) }, value))
    }

    /// The verdict, if it is one on every run and the reduced net proves it.
    fn on_every_run(&self) -> Result<Option<(Status, Account, Engine)>, Stop> {
        let Some((linear, value)) = self.as_linear() else { return Ok(None) };
        match coarse::suspect(self.machine, &linear, self.atoms, self.budget) {
            Ok(None) => self.verdict(value, None, Engine::Reduction).map(Some),
            Err(stop) if stop.is_final() => Err(stop),
            _ => Ok(None),
        }
    }

    fn settle(&self) -> Settled {
        let Self { explainer, budget, .. } = *self;
        budget.check()?;
        let Some((linear, value)) = self.as_linear() else { return self.search(usize::MAX) };
        let suspect = match coarse::suspect(self.machine, &linear, self.atoms, budget) {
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
            (true, None) => HOLDS,
            (true, Some(_)) => "the formula holds, as this run shows",
            (false, None) => "the formula does not hold: no run bears it out",
            (false, Some(_)) => "the formula does not hold, as this run shows",
        };
        let account = match path.map(|path| path.run()) {
            Some((run, loop_from)) => {
                let (found, loop_from) = match self.quotient {
                    Some(quotient) => quotient.lift(&run, loop_from),
                    None => (run.into(), loop_from),
                };
                let account = self.explainer.shown(message.to_owned(), Vec::new(), &found.run, loop_from)?;
                self.explainer.with_values(account, found.within)?
            }
            None => Account::plain(message),
        };
        Ok((if holds { Status::Pass } else { Status::Fail }, account, engine))
    }
}
