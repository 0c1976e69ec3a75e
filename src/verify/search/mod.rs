//! The search for witnesses, shortest first.
//!
//! All goals share one solver and move through the run lengths together, so what one learns serves
//! the rest, and a run that is found for one settles every other that it shows.

pub(super) mod polish;
pub(super) mod walk;
pub(super) mod witness;

use std::collections::BTreeSet;

use bauml_lang::model::{Goal, Matcher};

use super::search::walk::Walk;
use super::search::witness::{Judge, Rejection, Witness};
use crate::interpret::State;
use crate::runtime::deadline::{self, Cutoff};
use crate::solver::cqc::{Answer, Budget, Condition, Question, Solver, Stop};
use crate::solver::datalog::Clocks;
use crate::translate::{Purpose, Translation};
use crate::verify::study::{Clock, Study, Turn};

/// How many instances of one length may fail replay before longer runs are tried.
const MAX_REJECTIONS: usize = 24;

/// How many lengths are tried beyond one that the solver could not settle.
const MAX_SKIPPED: usize = 32;
/// Each level allows four times the rounds of the one before, from three.
const MAX_LEVELS: usize = 5;
/// The size up to which a solver is cheap to ask.
const SMALL: usize = 2_000;
/// The size from which its work is so slow that a proof or a walk deserves the time more.
const LARGE: usize = 150_000;
/// A walk is tried for goals that are at least this many events away.
const FAR: usize = 14;

/// A search in which a loop inside an event goes round a fixed number of times at most.
struct Level {
    solver: Solver,
    /// By goal: the length to try next.
    lengths: Vec<usize>,
    /// The solver's size after its first call.
    fresh_size: Option<usize>,
    last_goal: usize,
    /// The length from which the runs alone fill the memory.
    too_long: usize,
}

/// What the search can say of a goal that it has not reached.
#[derive(Clone, Default)]
pub struct Coverage {
    /// No run with fewer events reaches it.
    pub events: usize,
    /// Within this many rounds of each loop, if there are any.
    pub rounds: Option<usize>,
    /// A length that the solver gave up on.
    pub stop: Option<Stop>,
    pub rejection: Option<Rejection>,
}

pub struct Search<'m> {
    study: &'m Study<'m>,
    pub translation: Translation<'m>,
    levels: Vec<Level>,
    pub coverage: Vec<Coverage>,
    rejections: Vec<usize>,
    /// The goals that have run out of memory once.
    overflowed: BTreeSet<usize>,
    /// Once it has been tried: the walk, if that could be set up.
    walk: Option<Option<Walk<'m>>>,
    /// By goal, a witness that is held back for a turn in case a shorter one turns up.
    pub spare: Vec<Option<Witness>>,
}

impl<'m> Search<'m> {
    pub fn new(study: &'m Study<'m>) -> Result<Self, Stop> {
        let goals = study.goals.len();
        Ok(Search {
            study,
            translation: Translation::new(study.model, Purpose::Search, study.waived)?,
            levels: Vec::new(),
            coverage: vec![Coverage::default(); goals],
            rejections: vec![0; goals],
            overflowed: BTreeSet::new(),
            walk: None,
            spare: vec![None; goals],
        })
    }

    /// Drops the solvers, whose long runs would slow down the search for short ones.
    pub fn restart(&mut self) {
        self.levels.clear();
    }

    /// The reachable states that a walk has passed since last time.
    pub fn passed(&mut self) -> Vec<State> {
        self.walk.iter_mut().flatten().flat_map(|walk| std::mem::take(&mut walk.passed)).collect()
    }

    /// No run with fewer events reaches the goal. A schema that leaves runs out shows nothing of the kind.
    pub fn least_events(&self, goal: usize) -> usize {
        if self.translation.gap().is_some() { 0 } else { self.coverage[goal].events }
    }

    /// If a witness of this length is not known to be the shortest, the least length that is left.
    pub fn fewer_events(&self, goal: usize, length: usize) -> Option<usize> {
        let needs_an_event = match self.study.goals[goal].0 {
            Goal::Consistent | Goal::LiveClass(_) | Goal::LiveAssociation(_) | Goal::Violates(_) => false,
            Goal::Query(id) => self.study.model[id]
                .steps
                .iter()
                .any(|step| step.next || matches!(step.matcher, Matcher::On(..))),
            _ => true,
        };
        Some(self.least_events(goal).max(usize::from(needs_an_event))).filter(|&least| least < length)
    }

    pub fn can_go_on(&self, goal: usize) -> bool {
        self.can_lengthen(goal) || self.can_walk(goal)
    }

    fn is_large(&self) -> bool {
        self.levels.first().is_some_and(|level| level.solver.size() >= LARGE)
    }

    fn can_walk(&self, goal: usize) -> bool {
        self.coverage[goal].events >= FAR
            && self.walk.as_ref().is_none_or(|walk| walk.as_ref().is_some_and(|walk| walk.follows(goal)))
    }

    /// Whether longer runs, or more rounds, are left to try.
    fn can_lengthen(&self, goal: usize) -> bool {
        let is_static = self.study.model.events.is_empty() || self.study.goals[goal].0 == Goal::Consistent;
        let is_open = |level: &Level| {
            level.lengths[goal] <= if is_static { 0 } else { self.coverage[goal].events + MAX_SKIPPED }
        };
        self.coverage[goal].stop != Some(Stop::Memory) && self.levels.first().is_none_or(is_open)
    }

    pub fn turn(&mut self, turn: Turn, open: &[usize], clock: &Clock) -> Vec<(usize, Witness)> {
        let depth = if self.translation.has_loops() { (2 + turn.number / 2).min(MAX_LEVELS) } else { 1 };
        while self.levels.len() < depth {
            let round = if depth == 1 { 0 } else { 3 << (2 * self.levels.len()) };
            let solver =
                clock.share(open, || Solver::new(self.translation.schema(), Clocks { time: 0, round }));
            self.levels.push(Level {
                solver,
                lengths: vec![0; self.study.goals.len()],
                fresh_size: None,
                last_goal: 0,
                too_long: usize::MAX,
            });
        }
        // A run that executes a task also shows it applicable, and often shows a state or a transition.
        let mut open = open.to_vec();
        open.sort_by_key(|&goal| {
            !matches!(self.study.goals[goal].0, Goal::Consistent | Goal::Transition(_) | Goal::Executable(..))
        });
        let held: Vec<bool> = self.spare.iter().map(Option::is_some).collect();
        let mut found = self.lengthen(turn, clock, &mut open);
        let (waiting, open): (Vec<_>, Vec<_>) =
            open.into_iter().partition(|&goal| self.spare[goal].is_some());
        let due = waiting.into_iter().filter(|&goal| held[goal]);
        found.extend(due.filter_map(|goal| Some((goal, self.spare[goal].take()?))));
        found.extend(self.walk_on(turn, clock, open));
        found
    }

    /// Tries the goals at one length after another, and takes those that it reaches out of `open`.
    fn lengthen(&mut self, turn: Turn, clock: &Clock, open: &mut Vec<usize>) -> Vec<(usize, Witness)> {
        let share = |level: usize| {
            let is_cheap = level == 0 && !self.is_large();
            vec![if is_cheap { turn.effort } else { turn.effort / 4 }; self.study.goals.len()]
        };
        let (mut efforts, mut found): (Vec<_>, _) = ((0..self.levels.len()).map(share).collect(), Vec::new());
        // What is expected to happen, and has resisted a first proof, is worth all its effort.
        let (study, mut is_found) = (self.study, vec![false; self.study.goals.len()]);
        let reach =
            |goal: usize| turn.longest << if study.hoped_for[goal] && turn.number > 2 { 3 } else { 0 };
        for length in 0..=open.iter().map(|&goal| reach(goal)).max().unwrap_or(0) {
            for (level, efforts) in efforts.iter_mut().enumerate() {
                // More rounds cost more, so in a large model they are tried on shorter runs.
                if level > 0
                    && length > turn.longest >> (2 * level)
                    && self.levels[level].solver.size() > SMALL
                {
                    continue;
                }
                for goal in open.clone() {
                    while self.levels[level].lengths[goal] == length
                        && length <= reach(goal)
                        && efforts[goal] > 0
                        && clock.has_time(goal)
                        && !is_found[goal]
                        && self.can_lengthen(goal)
                        && !(self.is_large() && study.hoped_for[goal] && self.can_walk(goal))
                    {
                        if let Some(witness) =
                            clock.run(&[goal], &mut efforts[goal], |budget| self.attempt(level, goal, budget))
                        {
                            let shown = self.share(goal, witness, open, clock);
                            shown.iter().for_each(|(goal, _)| is_found[*goal] = true);
                            found.extend(shown);
                        }
                    }
                }
            }
            if !open.iter().any(|&goal| self.levels.iter().any(|level| level.lengths[goal] > length)) {
                break;
            }
        }
        found
    }

    /// The witness of a goal, and of each other open one that its run shows too. They leave `open`.
    fn share(
        &mut self,
        goal: usize,
        witness: Witness,
        open: &mut Vec<usize>,
        clock: &Clock,
    ) -> Vec<(usize, Witness)> {
        let (judge, mut shown) = (Judge::of(self.study), Vec::new());
        open.retain(|&other| {
            let aim = self.study.goals[other].0;
            let own = (other != goal && judge.passes(&witness.run, aim))
                .then(|| clock.share(&[other], || judge.borrow(&witness, aim)));
            let Some(own) = own.flatten() else { return other != goal };
            let is_shortest = own.run.length() <= self.coverage[other].events;
            if is_shortest {
                shown.push((other, own));
            } else {
                self.spare[other].get_or_insert(own);
            }
            !is_shortest
        });
        shown.push((goal, witness));
        shown
    }

    /// Walks for one goal's share of the effort, and again as long as that reaches some.
    fn walk_on(&mut self, turn: Turn, clock: &Clock, mut goals: Vec<usize>) -> Vec<(usize, Witness)> {
        let (study, mut found) = (self.study, Vec::new());
        loop {
            goals.retain(|&goal| self.can_walk(goal) && clock.has_time(goal));
            let share = |&goal: &usize| if study.hoped_for[goal] { 8 * turn.effort } else { turn.effort / 2 };
            let Some(mut effort) = goals.iter().map(share).max() else { break };
            let reached = clock.run(&goals, &mut effort, |budget| {
                let walk = self.walk.get_or_insert_with(|| Walk::new(study).ok());
                walk.as_mut().map(|walk| walk.go(&goals, budget)).unwrap_or_default()
            });
            if reached.is_empty() {
                break;
            }
            found.extend(reached);
        }
        let (far, near): (Vec<_>, Vec<_>) = found.into_iter().partition(|(goal, witness)| {
            self.is_large() || witness.run.length() > 4 * self.coverage[*goal].events
        });
        near.into_iter().for_each(|(goal, witness)| self.spare[goal] = Some(witness));
        far
    }

    fn attempt(&mut self, level: usize, goal: usize, budget: &mut Budget) -> Option<Witness> {
        let (aim, id) = &self.study.goals[goal];
        let (predicates, Level { solver, lengths, fresh_size, last_goal, too_long }) =
            (self.translation.goal(*aim, id), &mut self.levels[level]);
        let (length, coverage) = (lengths[goal], &mut self.coverage[goal]);
        // Questions about initial states teach each other little, and leave instances that all must satisfy.
        if solver.clocks().time == 0
            && solver.size() > 2 * fresh_size.unwrap_or(usize::MAX / 4) + 2_000
            && *last_goal != goal
        {
            solver.restart(solver.clocks(), &Default::default());
        }
        *last_goal = goal;
        solver.extend(self.translation.schema());
        solver.advance(length);
        let question = Question {
            all: predicates.iter().map(|&goal| Condition::at(goal, length)).collect(),
            may_sketch: self.rejections[goal] == 0,
            ..Question::default()
        };
        let answer =
            if length < *too_long { solver.solve(&question, budget) } else { Answer::Unknown(Stop::Memory) };
        fresh_size.get_or_insert(solver.size());
        let outcome = match answer {
            Answer::Found => solver.instance().map(Some),
            Answer::Impossible(_) => Ok(None),
            Answer::Unknown(stop) => Err(stop),
        };
        if matches!(outcome, Err(Stop::Memory)) && length < *too_long {
            *too_long = if length < FAR { *too_long } else { length };
            solver.restart(Clocks { time: 0, ..solver.clocks() }, &Default::default());
        }
        match outcome {
            Ok(Some(mut instance)) => {
                instance.clocks.time = length;
                match Judge::of(self.study).accept(self.translation.decode(&instance, *aim), *aim) {
                    Ok(witness) => return Some(witness),
                    Err(_) if deadline::check() == Err(Cutoff::Memory) => coverage.stop = Some(Stop::Memory),
                    Err(_) if deadline::check().is_err() => return None,
                    Err(_) if !instance.copies.is_empty() => {}
                    Err(rejection) => coverage.rejection = Some(rejection),
                }
                self.rejections[goal] += 1;
                let is_exact = self.translation.approximations().is_empty() && instance.copies.is_empty();
                if !(is_exact || self.rejections[goal].is_multiple_of(MAX_REJECTIONS)) {
                    solver.vary(self.rejections[goal] as u64);
                    return None;
                }
            }
            Ok(None) if level == 0 && coverage.events == length => {
                coverage.events += 1;
                coverage.rounds = self.translation.has_loops().then_some(solver.clocks().round);
            }
            Ok(None) => {}
            Err(Stop::Effort | Stop::Time | Stop::Cancelled) => return None,
            // What filled the solver may have been another goal's.
            Err(Stop::Memory)
                if length < *too_long && self.study.goals.len() > 1 && self.overflowed.insert(goal) =>
            {
                return None;
            }
            Err(stop) if level == 0 => coverage.stop = Some(stop),
            Err(_) => lengths[goal] = usize::MAX - 1,
        }
        lengths[goal] += 1;
        None
    }
}
