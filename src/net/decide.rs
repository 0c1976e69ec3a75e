//! Which engine gets a goal, and in what order.
//!
//! Reductions go first. Most of what they leave has so few states that a short search settles it before
//! a solver could be set up. Then come random walks, the SAT encoding and the coverability graph, each
//! with a turn counted in work, not time, so that results repeat. The search gets the rest of the budget.

use bauml_lang::workflow::{Net, PlaceId};

use super::game::{Answer, Fired, Game, Goal, Run};
use super::reduce::Reduced;
use super::search::{Search, cover::cover, walk::walk};
use super::{Budget, Engine, Options, Stop, Strategy, sat};

const FIRST_SEARCH_STATES: usize = 1000;
const SECOND_SEARCH_STATES: usize = 30_000;
const SAT_TURN: usize = 1 << 20;

/// Answers goals about one net, in terms of that net.
pub struct Decider<'g> {
    game: &'g Game<'g>,
    reduced: Option<Reduced>,
    strategy: Strategy,
}

impl<'g> Decider<'g> {
    pub fn new(game: &'g Game<'g>, strategy: Strategy, budget: &Budget) -> Self {
        Self::with_reductions(game, strategy, strategy == Strategy::Auto, budget)
    }

    pub fn with_reductions(game: &'g Game<'g>, strategy: Strategy, reduce: bool, budget: &Budget) -> Self {
        Self { game, reduced: reduce.then(|| Reduced::new(game, budget)), strategy }
    }

    fn net(&self) -> &Net {
        self.reduced.as_ref().map_or(self.game.net, |reduced| &reduced.net)
    }

    /// A run to the goal if there is one, and the engine that settled it.
    pub fn find(&self, goal: Goal, budget: &Budget) -> Result<(Option<Run>, Engine), Stop> {
        let (run, engine) = self.decide(goal, &mut Fired::none(self.net()), budget)?;
        match (run, &self.reduced) {
            (Some(run), Some(reduced)) => Ok((Some(reduced.lift(&run)?), engine)),
            (run, _) => Ok((run, engine)),
        }
    }

    /// For each transition, the engine that showed it to fire; and the one that showed the rest dead.
    pub fn firings(&self, budget: &Budget) -> (Vec<Option<Engine>>, Result<Engine, Stop>) {
        let mut fired = Fired::none(self.net());
        let rest = self.decide(Goal::Firings, &mut fired, budget).map(|(_, engine)| engine);
        let Some(reduced) = &self.reduced else { return (fired.by, rest) };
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

    fn decide(&self, goal: Goal, fired: &mut Fired, budget: &Budget) -> Result<(Option<Run>, Engine), Stop> {
        budget.check()?;
        let reduced_game = self.reduced.as_ref().map(|reduced| Game::new(&reduced.net));
        let game = reduced_game.as_ref().unwrap_or(self.game);
        let by = |engine: Engine| move |run| (run, engine);
        let vacuous = match goal {
            Goal::Unsafe => game.net.places.iter().all(|place| !place.must_be_safe),
            Goal::Improper => game.net.improper_ends.is_empty(),
            Goal::Stuck | Goal::Firings => false,
        };
        let trivial = self.reduced.is_some() && (vacuous || game.net.transitions.len() <= 1);
        let searched = match self.strategy {
            Strategy::Sat if vacuous => return Ok((None, Engine::Sat)),
            Strategy::Sat => return sat::decide(game, goal, usize::MAX, fired, budget).map(by(Engine::Sat)),
            _ if trivial => Engine::Reduction,
            _ => Engine::Search,
        };
        if vacuous {
            return Ok((None, searched));
        }
        let mut search = Search::new(game, goal);
        let mut answer: Answer = search.run(FIRST_SEARCH_STATES, fired, budget);
        if answer == Err(Stop::Effort) {
            answer = inconclusive(walk(game, goal, fired, budget));
        }
        if answer == Err(Stop::Effort) && self.strategy == Strategy::Auto {
            match inconclusive(sat::decide(game, goal, SAT_TURN, fired, budget)) {
                Err(Stop::Effort) => {}
                settled => return settled.map(by(Engine::Sat)),
            }
        }
        if answer == Err(Stop::Effort) {
            answer = search.run(SECOND_SEARCH_STATES, fired, budget);
        }
        if answer == Err(Stop::Effort) {
            answer = inconclusive(cover(game, goal, fired, budget));
        }
        if answer == Err(Stop::Effort) {
            answer = search.run(usize::MAX, fired, budget);
        }
        answer.map(by(searched))
    }
}

/// Whether these places never hold two tokens.
pub fn stay_safe(net: &Net, places: &[PlaceId], options: &Options) -> Result<bool, Stop> {
    let (mut net, budget) = (net.clone(), Budget::start(options));
    net.places.iter_mut().for_each(|place| place.must_be_safe = false);
    places.iter().for_each(|&place| net.places[place].must_be_safe = true);
    let game = Game::new(&net);
    Ok(Decider::new(&game, options.strategy, &budget).find(Goal::Unsafe, &budget)?.0.is_none())
}

/// Turns an engine's own limits into the end of its turn.
fn inconclusive(answer: Answer) -> Answer {
    answer.map_err(|stop| if matches!(stop, Stop::Timeout | Stop::Interrupted) { stop } else { Stop::Effort })
}
