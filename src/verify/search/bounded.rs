//! Bounded model checking (Biere et al.): is there a run of exactly this many events to the goal?
//!
//! Lengths are tried in order on one incremental solver, so the first witness is the shortest. Unlike in
//! hardware checking, the number of objects has no bound. A loop inside an event does need one, so there is a
//! solver for each *level*: 3 iterations, then 12, 48 and so on.

use bauml_lang::model::{EventId, Goal};

use crate::runtime::cost::Activity;
use crate::runtime::tuning::{Technique, Threshold};
use crate::runtime::{Budget, Stop, ambient};
use crate::solver::cqc::{Answer, Condition, Question, Solver};
use crate::solver::datalog::Clocks;
use crate::translate::{Gap, Purpose, Translation};
use crate::verify::Coverage;
use crate::verify::problem::{GoalId, Problem};
use crate::verify::round::Round;
use crate::verify::witness::{Rejection, Replayer, Witness};

/// The length of a goal that a level has given up on.
const NEVER: usize = usize::MAX - 1;
/// Each event that a solver has unrolled slows its answers down, but a few are not worth building it again.
const SPARE_LENGTHS: usize = 2;

/// The search with one bound on the iterations of loops.
struct Level {
    solver: Solver,
    /// By goal: the length to try next.
    lengths: Vec<usize>,
    /// The solver's size after its first call.
    fresh_size: Option<usize>,
    last_goal: GoalId,
    /// The length from which the runs alone fill the memory.
    too_long: usize,
}

/// How far the search for one goal has got.
#[derive(Clone, Default)]
struct Progress {
    /// The length that each level starts with.
    floor: usize,
    /// No run of the schema with fewer events reaches it.
    least_events: usize,
    /// That is within this many iterations of each loop, if there are any.
    loop_bound: Option<usize>,
    outgrew_memory: bool,
    /// Whether the last question about it ran out of quota.
    is_stalled: bool,
    /// Whether it has had a second try after the solver was full.
    was_retried: bool,
    rejections: usize,
    last_rejection: Option<Rejection>,
}

pub struct BoundedSearch<'m> {
    problem: &'m Problem<'m>,
    /// A large class model is translated only if local search leaves a goal open.
    translation: Option<Translation<'m>>,
    gap: Option<Gap>,
    levels: Vec<Level>,
    progress: Vec<Progress>,
}

impl<'m> BoundedSearch<'m> {
    /// `least` has for each goal a length below which it need not look.
    pub fn new(problem: &'m Problem<'m>, least: impl Iterator<Item = usize>) -> Result<Self, Stop> {
        let progress = |floor| Progress { floor, least_events: floor, ..Progress::default() };
        let progress = least.map(progress).collect();
        let mut search =
            BoundedSearch { problem, gap: None, translation: None, levels: Vec::new(), progress };
        if !problem.is_large_class_model() {
            search.translate()?;
        }
        Ok(search)
    }

    fn translate(&mut self) -> Result<(), Stop> {
        if self.translation.is_none() {
            let translation = Translation::new(self.problem.model, Purpose::Search, self.problem.waived)?;
            (self.gap, self.translation) = (translation.gap(), Some(translation));
        }
        Ok(())
    }

    pub fn looping_events(&self) -> impl Iterator<Item = EventId> {
        let loops = |&event: &EventId| {
            self.translation.as_ref().is_some_and(|it| it.transitions.loop_heads(event) > 0)
        };
        self.problem.model.event_ids().filter(loops)
    }

    /// Drops the solvers, whose long runs would slow down the search for short ones.
    pub fn restart(&mut self) {
        self.levels.clear();
    }

    /// Drops the solvers if they are large, and hold runs that are much longer than any that will be asked for now.
    pub fn shed_runs_beyond(&mut self, length: usize) {
        for Level { solver, .. } in &mut self.levels {
            if solver.clocks().time > length + SPARE_LENGTHS
                && solver.size() > 10 * Threshold::SmallSolver.get()
            {
                solver.restart(Clocks { time: 0, ..solver.clocks() }, &Default::default());
            }
        }
    }

    /// A model with loops gets another level every second round.
    pub fn add_levels(&mut self, round: Round) -> Result<(), Stop> {
        self.translate().inspect_err(|stop| {
            self.progress.iter_mut().for_each(|progress| progress.outgrew_memory |= *stop == Stop::Memory);
        })?;
        let translation = self.translation.as_ref().ok_or(Stop::Incomplete)?;
        let has_loops = translation.transitions.has_loops();
        let wanted = if has_loops { (2 + round.doublings / 2).min(Threshold::LoopLevels.get()) } else { 1 };
        while self.levels.len() < wanted {
            let iterations = if has_loops { 3 << (2 * self.levels.len()) } else { 0 };
            self.levels.push(Level {
                solver: Solver::new(translation.schema(), Clocks { time: 0, round: iterations }),
                lengths: self.progress.iter().map(|progress| progress.floor).collect(),
                fresh_size: None,
                last_goal: GoalId(0),
                too_long: usize::MAX,
            });
        }
        Ok(())
    }

    pub fn levels(&self) -> usize {
        self.levels.len()
    }

    pub fn next_length(&self, level: usize, goal: GoalId) -> usize {
        self.levels[level].lengths[goal]
    }

    pub fn least_events(&self, goal: GoalId) -> usize {
        let progress = &self.progress[goal];
        // A schema that leaves runs out shows nothing about the shortest.
        if self.gap.is_some() { progress.floor } else { progress.least_events }
    }

    pub fn is_stalled(&self, goal: GoalId) -> bool {
        self.progress[goal].is_stalled
    }

    pub fn is_small(&self, level: usize) -> bool {
        self.levels[level].solver.size() <= Threshold::SmallSolver.get()
    }

    /// Whether each call has become so slow that a proof or the deep search deserves the effort more.
    pub fn is_large(&self) -> bool {
        self.levels.first().is_some_and(|level| level.solver.size() >= Threshold::LargeSolver.get())
    }

    /// Whether longer runs are left to try.
    pub fn can_lengthen(&self, goal: GoalId) -> bool {
        let is_static = self.problem.model.events.is_empty() || self.problem.goal(goal) == Goal::Consistent;
        let last =
            if is_static { 0 } else { self.progress[goal].least_events + Threshold::SkippedLengths.get() };
        !self.progress[goal].outgrew_memory
            && self.levels.first().is_none_or(|level| level.lengths[goal] <= last)
    }

    pub fn describe(&self, goal: GoalId, coverage: &mut Coverage) {
        let progress = &self.progress[goal];
        coverage.least_events = self.least_events(goal);
        (coverage.loop_bound, coverage.gap) = (progress.loop_bound, self.gap.clone());
        coverage.outgrew_memory = progress.outgrew_memory;
        if let Some(Rejection(why)) = &progress.last_rejection {
            coverage.rejection = Some(why.clone());
            coverage.approximated = self
                .translation
                .iter()
                .flat_map(Translation::approximations)
                .map(|part| part.what.clone())
                .collect();
            coverage.approximated.sort_unstable();
            coverage.approximated.dedup();
        }
    }

    /// Asks for a run of the goal's next length, and moves on to a longer one if there is none.
    pub fn attempt(&mut self, level: usize, goal: GoalId, budget: &mut Budget) -> Option<Witness> {
        let (target, translation) = (&self.problem.targets[goal], self.translation.as_mut()?);
        let predicates =
            ambient::doing(Activity::Translation, || translation.goal(target.goal, &target.name));
        let Level { solver, lengths, fresh_size, last_goal, too_long } = &mut self.levels[level];
        let (length, progress) = (lengths[goal], &mut self.progress[goal]);
        // Questions about initial states teach each other little, and leave instances that all must satisfy.
        let has_grown = fresh_size.is_some_and(|fresh| solver.size() > 2 * fresh + 2_000);
        if solver.clocks().time == 0 && has_grown && *last_goal != goal {
            solver.restart(solver.clocks(), &Default::default());
        }
        *last_goal = goal;
        solver.extend(translation.schema());
        solver.advance(length);
        let question = Question {
            all: predicates.iter().map(|&goal| Condition::at(goal, length)).collect(),
            may_sketch: progress.rejections == 0 && Technique::Sketches.is_on(),
            ..Question::default()
        };
        let answer =
            if length < *too_long { solver.solve(&question, budget) } else { Answer::Unknown(Stop::Memory) };
        fresh_size.get_or_insert(solver.size());
        tracing::trace!(check = target.name, length, level, size = solver.size(), ?answer);
        if level == 0 {
            progress.is_stalled = length > 0 && matches!(answer, Answer::Unknown(Stop::Quota));
        }
        let instance = match answer {
            Answer::Sat => solver.instance().map(Some),
            Answer::Unsat(_) => Ok(None),
            Answer::Unknown(stop) => Err(stop),
        };
        if matches!(instance, Err(Stop::Memory)) && length < *too_long {
            *too_long = if length < Threshold::UnrolledLength.get() { *too_long } else { length };
            solver.restart(Clocks { time: 0, ..solver.clocks() }, &Default::default());
        }
        match instance {
            Ok(Some(mut instance)) => {
                instance.clocks.time = length;
                let scenario = translation.decode(&instance, target.goal);
                let replay = || Replayer::of(self.problem).accept(scenario, target.goal);
                match ambient::doing(Activity::Replay, replay)
                    .map_err(|rejection| (rejection, ambient::check()))
                {
                    Ok(witness) => return Some(witness),
                    Err((_, Err(Stop::Memory))) => progress.outgrew_memory = true,
                    Err((_, Err(_))) => return None,
                    Err(_) if !instance.copies.is_empty() => {}
                    Err((rejection, _)) => progress.last_rejection = Some(rejection),
                }
                // An approximated schema has instances that are no runs, so another of this length may replay.
                progress.rejections += 1;
                let is_exact = translation.approximations().is_empty() && instance.copies.is_empty();
                if !(is_exact || progress.rejections.is_multiple_of(Threshold::Rejections.get())) {
                    solver.vary(progress.rejections as u64);
                    return None;
                }
            }
            Ok(None) if level == 0 && progress.least_events == length => {
                progress.least_events += 1;
                progress.loop_bound = translation.transitions.has_loops().then_some(solver.clocks().round);
            }
            Ok(None) => {}
            Err(stop) if stop == Stop::Quota || stop.is_final() => return None,
            // What filled the solver may have been another goal's.
            Err(Stop::Memory)
                if length < *too_long && self.problem.targets.len() > 1 && !progress.was_retried =>
            {
                progress.was_retried = true;
                return None;
            }
            Err(stop) if level == 0 => progress.outgrew_memory = stop == Stop::Memory,
            Err(_) => lengths[goal] = NEVER,
        }
        lengths[goal] += 1;
        None
    }
}
