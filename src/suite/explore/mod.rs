//! The search for runs that show the targets: coverage-guided fuzzing on the interpreter.
//!
//! A call that does something new is kept as a *seed*: its conditions come out in a new combination, a comparison
//! is at a new side of its boundary, or an object is left in a new kind of state. Random walks and the
//! `pursuit` of an event go on from the seeds. For each target that is still open, `variation` changes a seed that came near it.

mod novelty;
mod pursuit;
mod variation;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use bauml_lang::model::{ClassId, ConstraintId, EventId, Obstacle, VariableId};
use num_rational::BigRational;
use num_traits::One;

use self::novelty::Novelty;
use super::judge::{Judge, is_testable, misplaced};
use super::play::readings::{Visit, around, distances, readings, secant, shifted};
use super::play::{Call, Dice, Place, Script, StartingData, Trial};
use super::targets::{Aim, Target};
use crate::interpret::scenario::ObjectId;
use crate::interpret::{Run, State, Step, Value};
use crate::runtime::ambient;
use crate::runtime::tuning::Threshold;

/// A run that shows some targets.
pub struct Find {
    pub script: Script,
    /// The values of a query's variables.
    pub bindings: Vec<(VariableId, Value)>,
}

/// Events that have committed, from a starting state.
#[derive(Clone)]
struct Path {
    initial: State,
    steps: Vec<Rc<(Call, Step)>>,
}

struct Seed {
    path: Path,
    call: Call,
    /// What the call did, if it committed.
    step: Option<Rc<(Call, Step)>>,
    /// How often it has been chosen.
    uses: usize,
}

pub struct Explorer<'a, 'm> {
    judge: &'a Judge<'a, 'm>,
    data: StartingData<'a>,
    dice: Dice<'a>,
    /// For each target, a run that shows it.
    pub finds: Vec<Option<Rc<Find>>>,
    /// Whether each target is still searched for.
    is_open: Vec<bool>,
    novelty: Novelty,
    seeds: Vec<Seed>,
    by_event: BTreeMap<EventId, Vec<usize>>,
    by_place: BTreeMap<Place, Vec<usize>>,
    /// The seeds whose call takes an object into the class.
    by_class: BTreeMap<ClassId, Vec<(usize, ObjectId)>>,
    /// Seeds whose own numbers have yet to be moved to the boundaries.
    to_nudge: Vec<(Path, Trial)>,
    /// The target that is aimed at just now.
    aim: Option<usize>,
    /// How many more events the present pursuit may try for.
    fuel: usize,
}

impl Path {
    fn state(&self) -> &State {
        self.steps.last().map_or(&self.initial, |step| &step.1.state)
    }

    fn run(&self) -> Run {
        let events = self.steps.iter().map(|step| step.1.clone()).collect();
        Run { initial: self.initial.clone(), events, ..Run::default() }
    }

    fn prefix(&self, length: usize) -> Path {
        Path { initial: self.initial.clone(), steps: self.steps[..length].to_vec() }
    }

    fn calls(&self) -> Vec<Call> {
        self.steps.iter().map(|step| step.0.clone()).collect()
    }

    /// With the trial, if that committed.
    fn then(mut self, trial: &Trial) -> Path {
        self.steps.extend(trial.step().map(|step| Rc::new((trial.call.clone(), step.clone()))));
        self
    }
}

impl Seed {
    fn end(&self) -> Path {
        let mut path = self.path.clone();
        path.steps.extend(self.step.clone());
        path
    }
}

impl<'a, 'm> Explorer<'a, 'm> {
    /// `starts` are valid starting states.
    pub fn new(judge: &'a Judge<'a, 'm>, starts: Vec<State>) -> Self {
        Explorer {
            judge,
            data: StartingData::new(judge.stage, starts),
            dice: Dice::new(judge.stage, Threshold::SuiteSeed.amount()),
            finds: vec![None; judge.targets.len()],
            is_open: vec![true; judge.targets.len()],
            novelty: Novelty::default(),
            seeds: Vec::new(),
            by_event: BTreeMap::new(),
            by_place: BTreeMap::new(),
            by_class: BTreeMap::new(),
            to_nudge: Vec::new(),
            aim: None,
            fuel: 0,
        }
    }

    /// Ends the search for a target, with a run for it if there is one.
    pub fn close(&mut self, target: usize, find: Option<Rc<Find>>) {
        self.is_open[target] = false;
        self.finds[target] = find.or(self.finds[target].take());
    }

    /// Ends the search for an impossible target. If that is a refusal by a constraint, it also ends for the faults
    /// in the constraint: those that are left weaken a rule which never bites.
    pub fn give_up(&mut self, target: usize) {
        self.close(target, None);
        let Aim::Refusal(Obstacle::Constraint(id), _) = self.judge.targets[target].aim else { return };
        for (position, other) in self.judge.targets.iter().enumerate() {
            if matches!(&other.aim, Aim::Fault(_, places) if *places == [Place::Constraint(id)]) {
                self.close(position, None);
            }
        }
    }

    /// Each round walks on from the seeds, and then aims once at each open target. The thread's budget may end it.
    pub fn search(&mut self, rounds: usize) {
        let judge = self.judge;
        let on_start = |target: &Target| if let Aim::Start(_, id) = target.aim { Some(id) } else { None };
        for id in judge.targets.iter().filter_map(on_start).collect::<BTreeSet<_>>() {
            self.bound_start(id);
        }
        for round in 0..rounds {
            for event in judge.stage.model.event_ids() {
                let is_fresh = self.seeds.is_empty() || self.dice.chance(if round < 3 { 30 } else { 5 });
                let Some(mut path) = (if is_fresh { self.fresh_start() } else { self.old_start() }) else {
                    continue;
                };
                self.pursue(&mut path, event, None);
                self.walk(path, Threshold::SuiteWalk.get());
                self.nudge();
            }
            for (position, target) in judge.targets.iter().enumerate() {
                for _ in 0..turns(&target.aim, round + position) {
                    if self.is_open[position] && ambient::check().is_ok() {
                        self.aim = Some(position);
                        self.aim_at(target);
                        self.aim = None;
                        self.nudge();
                    }
                }
            }
            let open = (0..self.finds.len())
                .filter(|&at| self.is_open[at] && !judge.targets[at].events.is_empty())
                .count();
            tracing::debug!(round, open, seeds = self.seeds.len(), "searched for scenarios");
            if open == 0 || ambient::check().is_err() {
                return;
            }
        }
    }

    /// Takes a run from elsewhere in, so that the search can go on from its events.
    pub fn adopt(&mut self, script: &Script) {
        let mut path = Path { initial: script.initial.clone(), steps: Vec::new() };
        for call in script.calls.iter().take_while(|_| ambient::check().is_ok()) {
            let trial = self.attempt(&path, call);
            path = path.then(&trial);
        }
    }

    /// Opens the targets again whose run turns out to be flawed. That run stays in case no other is found.
    pub fn shun_flaws(&mut self) {
        let (judge, mut has_changed) = (self.judge, false);
        for (position, find) in self.finds.clone().into_iter().enumerate() {
            let Some(find) = find.filter(|_| ambient::check().is_ok()) else { continue };
            let start = Path { initial: find.script.initial.clone(), steps: Vec::new() };
            if judge.is_flawed(|| self.rerun(start, &find.script.calls).run()) {
                (self.is_open[position], has_changed) = (true, true);
            }
        }
        if has_changed {
            (self.novelty, self.seeds) = Default::default();
            (self.by_event, self.by_place, self.by_class) = Default::default();
        }
    }

    fn fresh_start(&mut self) -> Option<Path> {
        let path = Path { initial: self.data.grow(&mut self.dice)?, steps: Vec::new() };
        self.note_start(&path.initial);
        Some(path)
    }

    fn note_start(&mut self, initial: &State) {
        let run = Run { initial: initial.clone(), ..Run::default() };
        let find = Rc::new(Find {
            script: Script { initial: initial.clone(), calls: Vec::new() },
            bindings: Vec::new(),
        });
        for target in 0..self.finds.len() {
            if self.is_open[target] && self.judge.run_shows(target, &run) == Some(true) {
                self.close(target, Some(find.clone()));
            }
        }
    }

    /// Takes each comparison in a constraint on the starting data to its boundary, for one object.
    fn bound_start(&mut self, id: ConstraintId) -> Option<()> {
        let (stage, initial) = (self.judge.stage, self.data.grow(&mut self.dice)?);
        let (class, this) = stage.model[id].context?;
        let object = initial.members(class).next()?;
        let measure = |state: &State| {
            let (before, now, bindings) = (state.clone(), state.clone(), vec![(this, object.into())]);
            distances(&readings(
                stage.model,
                &[Visit { place: Place::Constraint(id), before, now, bindings }],
            ))
        };
        let base = measure(&initial);
        for (attribute, value) in initial.attributes_of(object) {
            let with = |shift: BigRational| {
                let mut state = initial.clone();
                state.set(object, attribute, shifted(value, &stage.model[attribute].ty, &shift)?);
                Some(state)
            };
            let Some(probed) = with(BigRational::one()).map(|state| measure(&state)) else { continue };
            let roots = base.iter().filter_map(|(key, from)| secant(1, from, probed.get(key)?));
            let starts = roots.flat_map(around).filter_map(with).filter(|state| stage.is_start(state));
            starts.for_each(|state| self.note_start(&state));
        }
        Some(())
    }

    /// The end of a seed. Each event is as likely, so that one with few seeds is not crowded out.
    fn old_start(&mut self) -> Option<Path> {
        let event = self.dice.one_of(&self.by_event.keys().copied().collect::<Vec<_>>())?;
        let seed = self.choose(&self.by_event.get(&event)?.clone(), true)?;
        let end = self.seeds[seed].end();
        self.dice.focus_on(&self.seeds[seed].call, end.state());
        Some(end)
    }

    /// Tournament selection, which prefers a short seed that has had few turns.
    fn choose(&mut self, seeds: &[usize], prefers_commit: bool) -> Option<usize> {
        let drawn: Vec<_> = (0..4).filter_map(|_| self.dice.one_of(seeds)).collect();
        let rank = |&at: &usize| {
            let seed = &self.seeds[at];
            (prefers_commit && seed.step.is_none(), 4 * seed.uses + seed.path.steps.len())
        };
        drawn.into_iter().min_by_key(rank).inspect(|&best| self.seeds[best].uses += 1)
    }

    fn walk(&mut self, mut path: Path, calls: usize) -> Path {
        for _ in 0..calls {
            let call = self.dice.event(path.state()).and_then(|event| self.dice.call(event, path.state()));
            let Some(call) = call.filter(|_| ambient::check().is_ok()) else { break };
            let trial = self.attempt(&path, &call);
            if trial.step().is_some() {
                self.dice.focus_on(&trial.call, trial.after());
            }
            path = path.then(&trial);
        }
        path
    }

    fn nudge(&mut self) {
        while let Some((path, trial)) = self.to_nudge.pop() {
            if ambient::check().is_ok() {
                self.judge.stage.nudges(&trial).iter().for_each(|call| _ = self.attempt(&path, call));
            }
        }
    }

    /// Plays the calls without looking at them. One that is refused is left out.
    fn rerun(&mut self, start: Path, calls: &[Call]) -> Path {
        calls.iter().fold(start, |path, call| {
            let trial = self.dice.play(path.state(), call);
            path.then(&trial)
        })
    }

    /// Plays the call, and keeps what it shows.
    fn attempt(&mut self, path: &Path, call: &Call) -> Trial {
        let (judge, trial) = (self.judge, self.dice.play(path.state(), call));
        if !is_testable(&trial) {
            return trial;
        }
        let news = self.novelty.of(judge.stage, &trial);
        // A fault is tried on the first few calls of each kind, and then ever more rarely.
        let is_due = |&target: &usize| {
            let is_dear = matches!(judge.targets[target].aim, Aim::Fault(..));
            self.is_open[target]
                && (!is_dear || news.is_new || news.repeats.is_power_of_two() || self.aim == Some(target))
        };
        let due = judge.targets_of(call.event).iter().copied().filter(is_due);
        let shown: Vec<_> = due.filter(|&target| judge.shows(target, &trial)).collect();
        if (shown.is_empty() && !news.is_new)
            || ambient::check().is_err()
            || judge.is_flawed(|| path.clone().then(&trial).run())
        {
            return trial;
        }
        if !shown.is_empty() {
            let script = Script {
                initial: path.initial.clone(),
                calls: [path.calls(), vec![trial.call.clone()]].concat(),
            };
            let find = Rc::new(Find { script, bindings: Vec::new() });
            shown.into_iter().for_each(|target| self.close(target, Some(find.clone())));
        }
        let is_dull = misplaced(&trial).is_some() && trial.call.moves.is_empty();
        if !is_dull && path.steps.len() < Threshold::SuiteLength.get() {
            self.sow(path, &trial, news.repeats == 1);
        }
        trial
    }

    fn sow(&mut self, path: &Path, trial: &Trial, is_first_of_its_kind: bool) {
        let (judge, event, position) = (self.judge, trial.call.event, self.seeds.len());
        let step = trial.step().map(|step| Rc::new((trial.call.clone(), step.clone())));
        self.seeds.push(Seed { path: path.clone(), call: trial.call.clone(), step, uses: 0 });
        self.by_event.entry(event).or_default().push(position);
        for visit in trial.visits(judge.stage) {
            let seeds = self.by_place.entry(visit.place).or_default();
            seeds.extend((seeds.last() != Some(&position)).then_some(position));
        }
        for object in trial.changed().into_iter().filter(|_| trial.step().is_some()) {
            for class in trial.after().classes_of(object) {
                self.by_class.entry(class).or_default().push((position, object));
            }
        }
        if is_first_of_its_kind && judge.targets_of(event).iter().any(|&target| self.is_open[target]) {
            self.to_nudge.push((path.clone(), trial.clone()));
        }
    }
}

/// A goal that the search misses costs much in the verifier, so it gets more turns. What is often impossible gets
/// a turn only now and then.
fn turns(aim: &Aim, round: usize) -> usize {
    match aim {
        Aim::Start(..) => 0,
        Aim::Check(_) => 3,
        Aim::Refusal(..) | Aim::WrongState(_) | Aim::Fault(..) => 1,
        Aim::LaxState(..) | Aim::Bystander(_) | Aim::Key(_) => usize::from(round.is_multiple_of(3)),
        Aim::Multiplicity(..) => usize::from(round.is_multiple_of(8)),
    }
}
