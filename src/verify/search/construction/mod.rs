//! Builds an initial state by local search, for class models that are too large for the solver.
//!
//! Most classes of a large diagram have nothing to do with a given one, yet the solver must place each object among
//! all of them. A [`draft`] has only the object that the goal asks for, and what the multiplicities demand of it. Then
//! [`mending`] takes one broken rule after another, and repairs it by [`abduction`] or by random [`repairs`]. The
//! interpreter is the [`judge`], so recursive and approximated OCL is no obstacle.
//!
//! Where drafts fail, [`refuting`] asks the solver about a small part of the model. That gives a better draft, or proves
//! that there is none.

mod abduction;
mod catalogue;
mod cores;
mod counting;
mod draft;
mod inclusions;
mod judge;
mod links;
mod localisation;
mod mending;
mod refuting;
mod repairs;
mod suspects;
#[cfg(test)]
mod tests;

use ahash::AHashMap;
use bauml_lang::model::{ClassId, ConstraintId, Goal};

use self::catalogue::Catalogue;
use self::counting::Counting;
use self::draft::{Draft, has_subject};
use self::mending::{Course, Ending, Mending, Trouble};
use self::refuting::solver_budget;
use super::turn::Turn;
use crate::interpret::State;
use crate::interpret::scenario::Scenario;
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::runtime::random::Rng;
use crate::runtime::tuning::{Technique, Threshold};
use crate::translate::Census;
use crate::verify::Proof;
use crate::verify::problem::Problem;
use crate::verify::witness::{Replayer, Witness};

/// A quick draft gets this part of a turn.
const QUICK_TURN: u64 = 8;

/// What has been tried for one goal. It is kept from turn to turn.
#[derive(Default)]
struct Effort {
    drafts: usize,
    /// Whether adding partners one by one has failed to end.
    needs_counts: bool,
    /// The most classes that the goal needs which a state that it has built on had.
    best_base: usize,
    /// The draft that the last turn was mending.
    unfinished: Option<(State, Course)>,
    /// That of all the drafts together.
    trouble: Trouble,
    /// The constraints that the solver gets.
    constraints: Vec<ConstraintId>,
    /// Set if the solver's last call has left nothing new to ask: its patience, and how many goals were ruled out.
    stuck_at: Option<(u64, usize)>,
    /// The steps that went into drafts, and into the solver.
    steps: (u64, u64),
}

pub struct Construction<'m> {
    problem: &'m Problem<'m>,
    catalogue: Catalogue<'m>,
    random: Rng,
    counting: Option<Counting>,
    /// The goals whose counts have been looked at, with the proof if the goal is ruled out.
    refuted: AHashMap<Goal, Option<Proof>>,
    /// The classes and associations that are empty in every valid state, as far as the solver should be told.
    ruled_out: Vec<Goal>,
    efforts: AHashMap<Goal, Effort>,
    /// The initial states of the witnesses so far. One with the right objects is a good start for another goal.
    built: Vec<State>,
}

impl<'m> Construction<'m> {
    pub fn new(problem: &'m Problem<'m>) -> Self {
        let (catalogue, random) = (Catalogue::of(problem.enforced), Rng::with_seed(Threshold::Seed.amount()));
        let (counting, refuted, ruled_out, efforts, built) = Default::default();
        Construction { problem, catalogue, random, counting, refuted, ruled_out, efforts, built }
    }

    /// The proof that no valid state has the goal, if building one has led to it.
    pub fn refutation(&self, goal: Goal) -> Option<&Proof> {
        self.refuted.get(&goal)?.as_ref()
    }

    pub fn remember(&mut self, initial: &State) {
        if !self.built.contains(initial) {
            self.built.push(initial.clone());
        }
    }

    /// Where an earlier witness shows the goal too, one quick draft is tried all the same. That is mostly smaller, and
    /// costs less than shrinking the other would.
    pub fn build(&mut self, goal: Goal, turn: &Turn) -> Option<Witness> {
        self.help(goal, turn);
        let showing = self.built.iter().filter(|state| has_subject(state, goal));
        let known = showing
            .min_by_key(|state| self.catalogue.weight_of(state))
            .filter(|_| Technique::SharedWitnesses.is_on());
        let Some(known) = known.cloned() else { return self.search(goal, turn) };
        let quick = Turn::of(turn.budget, turn.quota_left() / QUICK_TURN);
        let own = self.attempt(goal, &mut Effort::default(), 1, &quick);
        let own = own.filter(|own| self.catalogue.weight_of(own) <= self.catalogue.weight_of(&known));
        own.into_iter().chain([known]).find_map(|state| self.replay(&state, goal))
    }

    /// Goes on with a class that the goal needs, if no draft has had one yet. Many goals may wait for one such class,
    /// and it takes less to finish one draft than to start one for each.
    fn help(&mut self, goal: Goal, turn: &Turn) {
        let is_missing = |other: &Goal| {
            self.efforts.contains_key(other)
                && self.refutation(*other).is_none()
                && !self.built.iter().any(|state| has_subject(state, *other))
        };
        // In small models, the solver has had its turn, and the goals that are left are few.
        let partners = self.partners(goal).into_iter().filter(|_| self.problem.is_large_class_model());
        let missing = partners.map(Goal::LiveClass).filter(is_missing).find(|other| *other != goal);
        // The goal keeps a part, since its own counts or drafts may settle it sooner.
        let most = Turn::of(turn.budget, turn.quota_left() - turn.quota_left() / QUICK_TURN);
        if let Some(witness) = missing.and_then(|other| self.search(other, &most)) {
            self.remember(&witness.run.initial);
        }
    }

    fn replay(&self, state: &State, goal: Goal) -> Option<Witness> {
        let scenario = Scenario { initial: state.to_snapshot(self.problem.model), ..Scenario::default() };
        Replayer::of(self.problem).accept(scenario, goal).ok()
    }

    /// Tries one draft after another while the turn lasts.
    fn search(&mut self, goal: Goal, turn: &Turn) -> Option<Witness> {
        let mut effort = self.efforts.remove(&goal).unwrap_or_default();
        let patience = (turn.quota_left() / Threshold::FirstQuota.amount()).max(1);
        for _ in (0..Threshold::Drafts.get()).take_while(|&at| at == 0 || turn.lasts()) {
            if effort.drafts > 0 {
                self.count(goal, turn);
            }
            if self.refutation(goal).is_some() {
                return None;
            }
            let state = self.attempt(goal, &mut effort, patience, turn);
            if let witness @ Some(_) = state.and_then(|state| self.replay(&state, goal)) {
                return witness;
            }
        }
        self.efforts.insert(goal, effort);
        None
    }

    /// Mends the draft that the last turn left, or a new one.
    fn attempt(&mut self, goal: Goal, effort: &mut Effort, patience: u64, turn: &Turn) -> Option<State> {
        let (start, base) = (turn.spent(), self.base(goal).filter(|_| effort.drafts > 0));
        // Another goal's witness may have brought what this one has been struggling for.
        let has_better_base = base.as_ref().is_some_and(|(worth, _)| *worth > effort.best_base);
        let is_solvers = !has_better_base && self.is_solvers_turn(goal, effort, patience);
        let unfinished = effort.unfinished.take_if(|_| !is_solvers).filter(|_| !has_better_base);
        let (is_new, serial) = (unfinished.is_none(), effort.drafts);
        let (resumed, course) = unfinished.unzip();
        let draft = match (resumed, base) {
            (Some(state), _) => Some(state),
            _ if is_solvers => self.localise(goal, effort, patience, turn),
            _ if effort.needs_counts && serial.is_power_of_two() => self.counted_draft(goal, turn),
            (_, Some((worth, base))) if has_better_base || serial % 2 == 1 => {
                effort.best_base = worth;
                self.draft(goal, base, serial)
            }
            _ => self.draft(goal, State::default(), serial),
        };
        effort.drafts += usize::from(is_new);
        effort.needs_counts |= draft.is_none() && !is_solvers;
        let by_solver = if is_solvers { turn.spent() - start } else { 0 };

        let (catalogue, random) = (&self.catalogue, &mut self.random);
        let (course, mut blame) = (course.unwrap_or_default(), std::mem::take(&mut effort.trouble));
        let mut mending = Mending { catalogue, random, goal, turn, patience, course, blame: &mut blame };
        let judged = draft.filter(|state| has_subject(state, goal)).and_then(|state| mending.judge(state));
        if let Some(judged) = judged.as_ref().filter(|_| is_solvers) {
            effort.refine(catalogue.model, judged, mending.blame);
        }
        let ending = judged.map_or(Ending::GivenUp, |judged| mending.mend(judged));
        let (steps, course) = (turn.spent() - start, mending.course);
        tracing::trace!(?goal, serial, is_new, steps, by_solver, ?blame, "draft");
        effort.trouble = blame;
        effort.steps = (effort.steps.0 + (steps - by_solver), effort.steps.1 + by_solver);
        match ending {
            Ending::Valid(state) => return Some(state),
            // The solver's states have many spare objects, so one that is not mended soon is not worth more.
            Ending::Unfinished(state) if !is_solvers => effort.unfinished = Some((state, course)),
            Ending::Unfinished(_) | Ending::GivenUp => {}
        }
        None
    }

    /// The classes that the goal's object or link needs an object of.
    fn partners(&self, goal: Goal) -> Vec<ClassId> {
        let Catalogue { model, ancestors, demands, .. } = &self.catalogue;
        match goal {
            Goal::LiveClass(class) => {
                let demands = ancestors[class.0].iter().flat_map(|above| &demands[above.0]);
                demands.map(|&(id, role)| model[id].roles[1 - role].class).collect()
            }
            Goal::LiveAssociation(id) => model[id].roles.iter().map(|role| role.class).collect(),
            _ => Vec::new(),
        }
    }

    /// One of the states that were built before and have most of the classes that the goal needs, with their number.
    fn base(&mut self, goal: Goal) -> Option<(usize, State)> {
        let mut needed = self.partners(goal);
        if let Goal::LiveClass(class) = goal {
            needed.extend(&self.problem.model[class].parents);
        }
        ambient::count(price::VALUE * (needed.len() * self.built.len()) as u64);
        let worth =
            |state: &State| needed.iter().filter(|&&class| state.members(class).next().is_some()).count();
        let best = self.built.iter().map(worth).max().filter(|&best| best > 0)?;
        let bases: Vec<_> = self.built.iter().filter(|state| worth(state) == best).collect();
        let drawn = [(); 4].map(|()| self.random.choice(&bases));
        Some((
            best,
            (*drawn.into_iter().flatten().min_by_key(|state| self.catalogue.weight_of(state))?).clone(),
        ))
    }

    /// The first is as plain as can be.
    fn draft(&mut self, goal: Goal, base: State, serial: usize) -> Option<State> {
        let boldness = if serial == 0 { 0 } else { self.random.u8(..=4).min(self.random.u8(..=4)) };
        let mut draft = Draft::new(&self.catalogue, base, &mut self.random, boldness);
        draft.provide(goal)?;
        draft.finish()
    }

    fn counted_draft(&mut self, goal: Goal, turn: &Turn) -> Option<State> {
        let (model, weights) = (self.problem.enforced, &self.catalogue.weights);
        let budget = &mut solver_budget(turn);
        let counts = self
            .counting
            .as_mut()?
            .counts(model, Census::subject(goal)?, |class| weights[class.0], budget)
            .ok()??;
        let mut draft = Draft::new(&self.catalogue, State::default(), &mut self.random, 0);
        draft.populate(&counts)?;
        draft.provide(goal)?;
        draft.finish()
    }
}
