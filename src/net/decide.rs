//! The portfolio: which engine gets a goal, and in what order.
//!
//! Structural reductions go first. Most of what they leave has so few states that a short search settles it before
//! a SAT solver could be set up. Then come random simulation, bounded model checking and the proofs for unbounded
//! nets. Each has a turn that is counted in work, not time, so that results repeat. The state search gets the rest
//! of the budget, and if it runs out of memory, the SAT encoding gets what is left.

use std::cell::{Cell, OnceCell};

use bauml_lang::workflow::{Net, PlaceId};

use super::game::{Answer, Fired, Game, Goal, Run};
use super::observers::is_always;
use super::reduce::{Reduced, Safety};
use super::search::{Search, cover::cover, descent::descend, walk::walk};
use super::{Budget, Engine, Stop, Strategy, sat};
use crate::runtime::tuning::{Technique, Threshold};

/// Answers goals about one net, in terms of that net.
pub struct Decider<'g> {
    game: &'g Game<'g>,
    reduced: Option<Reduced>,
    /// The net reduced without preserving safety. It is often bounded where the original is not.
    coarser: OnceCell<Reduced>,
    strategy: Strategy,
    /// Whether it gives up before the turns that may take all the effort.
    is_brief: Cell<bool>,
}

/// What became of a goal on one net.
struct Attempt<'r> {
    /// `None` is the unreduced net.
    reduced: Option<&'r Reduced>,
    fired: Fired,
    answer: Result<(Option<Run>, Engine), Stop>,
}

impl<'g> Decider<'g> {
    pub fn new(game: &'g Game<'g>, strategy: Strategy, budget: &Budget) -> Self {
        Self::with_reductions(
            game,
            strategy,
            strategy == Strategy::Auto && Technique::NetReductions.is_on(),
            budget,
        )
    }

    pub fn with_reductions(game: &'g Game<'g>, strategy: Strategy, reduce: bool, budget: &Budget) -> Self {
        let reduced = reduce.then(|| Reduced::new(game, Safety::Preserved, budget));
        Self { game, reduced, coarser: OnceCell::new(), strategy, is_brief: Cell::new(false) }
    }

    /// Asks for answers that take a bounded effort, since another technique comes next.
    pub fn briefly<T>(&self, ask: impl FnOnce(&Self) -> T) -> T {
        self.is_brief.set(true);
        let answer = ask(self);
        self.is_brief.set(false);
        answer
    }

    /// A run to the goal if there is one, and the engine that settled it.
    pub fn find(&self, goal: Goal, budget: &Budget) -> Result<(Option<Run>, Engine), Stop> {
        let Attempt { reduced, answer, .. } = self.decide(goal, budget);
        match (answer?, reduced) {
            ((Some(run), engine), Some(reduced)) => Ok((Some(reduced.lift(&run)?), engine)),
            (answer, _) => Ok(answer),
        }
    }

    /// For each transition, the engine that showed it to fire; and the one that showed the rest dead.
    pub fn firings(&self, budget: &Budget) -> (Vec<Option<Engine>>, Result<Engine, Stop>) {
        let Attempt { reduced, fired, answer } = self.decide(Goal::Firings, budget);
        let rest = answer.map(|(_, engine)| engine);
        let Some(reduced) = reduced else { return (fired.by, rest) };
        let mut by = vec![None; self.game.net.transitions.len()];
        for engine in [Engine::Reduction, Engine::Search, Engine::Sat] {
            let credited = if rest == Ok(Engine::Reduction) { Engine::Reduction } else { engine };
            let fires = reduced.firing((0..fired.by.len()).filter(|&id| fired.by[id] == Some(engine)));
            by.iter_mut()
                .zip(fires)
                .filter(|(_, fires)| *fires)
                .for_each(|(by, _)| *by = by.or(Some(credited)));
        }
        (by, rest)
    }

    fn decide(&self, goal: Goal, budget: &Budget) -> Attempt<'_> {
        let watches_safety = |reduced: &Reduced| reduced.net.places.iter().any(|place| place.must_be_safe);
        let can_coarsen = goal != Goal::Unsafe && self.reduced.as_ref().is_some_and(watches_safety);
        let first = self.attempt(self.reduced.as_ref(), goal, !can_coarsen, budget);
        if can_coarsen && first.answer.as_ref().is_err_and(|stop| !matches!(stop, Stop::Fault(_))) {
            let coarser = self.coarser.get_or_init(|| Reduced::new(self.game, Safety::Ignored, budget));
            return self.attempt(Some(coarser), goal, true, budget);
        }
        first
    }

    /// Unless it is `patient`, it stops after the first short search.
    fn attempt<'r>(
        &self,
        reduced: Option<&'r Reduced>,
        goal: Goal,
        patient: bool,
        budget: &Budget,
    ) -> Attempt<'r> {
        let reduced_game = reduced.map(|reduced| Game::new(&reduced.net));
        let game = reduced_game.as_ref().unwrap_or(self.game);
        let mut fired = Fired::none(game.net);
        let vacuous = match goal {
            Goal::Unsafe => game.net.places.iter().all(|place| !place.must_be_safe),
            Goal::Improper => game.net.improper_ends.iter().all(|end| is_always(&end.condition, false)),
            Goal::Stuck => is_always(&game.net.proper_end, true),
            Goal::Firings => false,
        };
        let is_trivial = reduced.is_some() && (vacuous || game.net.transitions.len() <= 1);
        let engine = match self.strategy {
            Strategy::Sat => Engine::Sat,
            _ if is_trivial => Engine::Reduction,
            _ => Engine::Search,
        };
        let by_engine = |run| (run, engine);
        let answer = budget.check().and_then(|()| match self.strategy {
            _ if vacuous => Ok(by_engine(None)),
            Strategy::Sat => sat::decide(game, goal, usize::MAX, &mut fired, budget).map(by_engine),
            _ => {
                let mut search = Search::new(game, goal);
                match search.run(Threshold::FirstStates.get(), &mut fired, budget) {
                    Err(Stop::Quota) if patient => self.take_turns(game, goal, search, &mut fired, budget),
                    answer => answer.map(by_engine),
                }
            }
        });
        Attempt { reduced, fired, answer }
    }

    fn take_turns(
        &self,
        game: &Game,
        goal: Goal,
        mut search: Search,
        fired: &mut Fired,
        budget: &Budget,
    ) -> Result<(Option<Run>, Engine), Stop> {
        let sat_turn =
            Threshold::SatTurn.get() + Threshold::SatTurnPerTransition.get() * game.net.transitions.len();
        let mut sat_may_help = self.strategy == Strategy::Auto && Technique::NetSat.is_on();
        let mut solve = |effort: usize, fired: &mut Fired| {
            let answer =
                if sat_may_help { sat::decide(game, goal, effort, fired, budget) } else { Err(Stop::Quota) };
            sat_may_help &= answer == Err(Stop::Quota);
            inconclusive(answer).map(|run| (run, Engine::Sat))
        };
        let searched = |answer: Answer| answer.map(|run| (run, Engine::Search));
        let is_open = |answer: &Result<_, Stop>| matches!(answer, Err(Stop::Quota));

        let mut answer = Err(Stop::Quota);
        if Technique::RandomWalks.is_on() {
            answer = searched(inconclusive(walk(game, goal, fired, budget)));
        }
        if is_open(&answer) {
            answer = solve(sat_turn, fired);
        }
        if is_open(&answer) {
            answer = searched(search.run(Threshold::SecondStates.get(), fired, budget));
        }
        if is_open(&answer) && Technique::UnboundedProofs.is_on() {
            let proof =
                if goal == Goal::Stuck { descend(game, budget) } else { cover(game, goal, fired, budget) };
            answer = searched(inconclusive(proof));
        }
        if self.is_brief.get() {
            return answer;
        }
        if is_open(&answer) {
            answer = solve(sat_turn.saturating_mul(Threshold::SatTurnGrowth.get()), fired);
        }
        if is_open(&answer) {
            answer = searched(search.run(usize::MAX, fired, budget));
        }
        if answer == Err(Stop::Memory) {
            drop(search);
            answer = solve(usize::MAX, fired)
                .map_err(|stop| if stop == Stop::Quota { Stop::Memory } else { stop });
        }
        answer
    }
}

/// Whether these places never hold two tokens.
pub fn stay_safe(net: &Net, places: &[PlaceId], budget: &Budget) -> Result<bool, Stop> {
    let mut net = net.clone();
    net.places.iter_mut().for_each(|place| place.must_be_safe = false);
    places.iter().for_each(|&place| net.places[place].must_be_safe = true);
    let game = Game::new(&net);
    Ok(Decider::new(&game, Strategy::Auto, budget).find(Goal::Unsafe, budget)?.0.is_none())
}

/// An engine that meets a limit of its own has only lost its turn. Other stops end the check.
fn inconclusive(answer: Answer) -> Answer {
    answer.map_err(|stop| if stop.is_final() { stop } else { Stop::Quota })
}
