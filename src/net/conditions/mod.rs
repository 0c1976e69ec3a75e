//! Nets with values. A state is then a marking and a number for each slot, and a step may need and change both.
//!
//! Values only take runs away. So the engines for plain nets go first, and what they rule out is ruled out. A run that
//! they find stands if some values drive it, and their pass of `completes` stands if `steering` says so. The rest is
//! two fixpoints over the markings, each with a set of values: those that `reach` it, and those from which it can
//! `finish`. Queries and faults get a `quotient`, a plain net that behaves exactly like this one.

mod finish;
mod prepare;
mod quotient;
mod reach;
mod relations;
mod steering;
mod valuation;
mod walk;

use std::cell::RefCell;
use std::rc::Rc;

pub use prepare::prepare;
pub use quotient::Quotient;
use reach::{Bounds, Reach};
pub use relations::Values;
pub use valuation::{Reading, Valuation};
pub use walk::follow;

use super::decide::Decider;
use super::game::{Game, Goal, Run};
use super::search::Detector;
use super::{Budget, Engine, Stop, Strategy};
use crate::runtime::tuning::Technique;
use crate::solver::sets::Set;

/// A run to a goal.
#[derive(Clone, Default)]
pub struct Found {
    pub run: Run,
    /// After so many steps, its values must lie in this set.
    pub within: Vec<(usize, Set)>,
}

impl From<Run> for Found {
    fn from(run: Run) -> Self {
        Self { run, within: Vec::new() }
    }
}

/// Answers goals about a net, with its values if it has any.
pub struct DataDecider<'g> {
    game: &'g Game<'g>,
    plain: Decider<'g>,
    values: Option<&'g Values<'g>>,
    /// The latest forward fixpoint, which the goals share.
    reach: RefCell<Option<Rc<Reach>>>,
}

/// `None` if a technique has only met a limit of its own.
fn unless_inconclusive<T>(result: Result<T, Stop>) -> Result<Option<T>, Stop> {
    result.map(Some).or_else(|stop| if stop.is_final() { Err(stop) } else { Ok(None) })
}

impl<'g> DataDecider<'g> {
    pub fn new(
        game: &'g Game<'g>,
        values: Option<&'g Values<'g>>,
        strategy: Strategy,
        budget: &Budget,
    ) -> Self {
        Self { game, plain: Decider::new(game, strategy, budget), values, reach: RefCell::default() }
    }

    /// A run to the goal if there is one, and the engine that settled it.
    pub fn find(&self, goal: Goal, budget: &Budget) -> Result<(Option<Found>, Engine), Stop> {
        let Some(values) = self.values else {
            return self.plain.find(goal, budget).map(|(run, engine)| (run.map(Found::from), engine));
        };
        values.charge(budget);
        if Technique::FreeChoicesFirst.is_on() {
            // Values may bound a net that is unbounded without them, so this pass must leave effort for the rest.
            let first = unless_inconclusive(self.plain.briefly(|plain| plain.find(goal, budget)))?;
            let stands = |run: &Option<Run>| match run {
                Some(run) => values.allows(run),
                None if goal == Goal::Stuck => steering::can_follow_free_choices(values, budget),
                None => Ok(true),
            };
            if let Some((run, engine)) = first
                && unless_inconclusive(stands(&run))? == Some(true)
            {
                return Ok((run.map(Found::from), engine));
            }
        }
        let (detector, mut has_walked) = (Detector::new(self.game, goal), false);
        let found = self.deepen(values, budget, |reach| {
            let decided = match goal {
                Goal::Stuck => finish::stuck(values, reach, &detector, budget)?,
                _ => reach.find(values, |marking| detector.hit(marking))?,
            };
            if decided.is_some() || reach.is_complete() || std::mem::replace(&mut has_walked, true) {
                return Ok(decided);
            }
            Ok(walk::walk(values, budget, |_, marking| detector.hit(marking))?.map(|run| Some(run.into())))
        })?;
        Ok((found, Engine::Solver))
    }

    /// For each transition, the engine that showed it to fire; and the one that showed the rest dead.
    pub fn firings(&self, budget: &Budget) -> (Vec<Option<Engine>>, Result<Engine, Stop>) {
        let Some(values) = self.values else { return self.plain.firings(budget) };
        values.charge(budget);
        let mut is_open = vec![true; self.game.net.transitions.len()];
        if Technique::FreeChoicesFirst.is_on()
            && let (possible, Ok(_)) = self.plain.briefly(|plain| plain.firings(budget))
        {
            is_open = possible.iter().map(Option::is_some).collect();
        }
        let mut fired = vec![None; is_open.len()];
        let (mut open, mut has_walked) = (is_open.iter().filter(|&&is_open| is_open).count(), false);
        let mut note = |id: usize| {
            fired[id] = Some(Engine::Solver);
            open -= usize::from(std::mem::take(&mut is_open[id]));
            open == 0
        };
        let rest = self.deepen(values, budget, |reach| {
            let (firing, is_all) = reach.firings(values)?;
            let mut is_done = firing.into_iter().fold(false, |_, id| note(id)) || is_all;
            if !is_done && !reach.is_complete() && !std::mem::replace(&mut has_walked, true) {
                is_done = walk::walk(values, budget, |id, _| note(id))?.is_some();
            }
            Ok(is_done.then_some(Engine::Solver))
        });
        (fired, rest)
    }

    /// A plain net with just the runs and the choices that the values allow.
    pub fn quotient(values: &Values, budget: &Budget) -> Result<Quotient, Stop> {
        values.charge(budget);
        let decider = DataDecider::new(values.game, Some(values), Strategy::Search, budget);
        decider.deepen(values, budget, |reach| Quotient::new(values, reach, budget))
    }

    /// Asks a question of ever larger and more exact fixpoints, until it has an answer.
    fn deepen<T>(
        &self,
        values: &Values,
        budget: &Budget,
        mut ask: impl FnMut(&Reach) -> Result<Option<T>, Stop>,
    ) -> Result<T, Stop> {
        let mut reach = match self.reach.take() {
            Some(known) => known,
            None => Rc::new(Reach::new(values, Bounds::first(), budget)?),
        };
        loop {
            self.reach.replace(Some(reach.clone()));
            if let Some(answer) = ask(&reach)? {
                return Ok(answer);
            }
            reach = Rc::new(Reach::new(values, reach.wider_bounds().ok_or(Stop::Unsettled)?, budget)?);
        }
    }
}
