//! Random runs, whose states refute most false conjectures far more cheaply than the solver could.
//!
//! A conjecture is made against one counterexample, so the runs that test it best are those in the same *setting*:
//! with the objects, links and values of the counterexample that no event changes.

mod scopes;
pub mod shapes;

use std::collections::BTreeMap;

use ahash::{AHashSet, RandomState};
use bauml_lang::model::{ClassId, EventId, Model, QueryId};

use super::Tools;
use super::conjecture::REACHABLE;
use super::lemmas::{LemmaId, Scope};
use super::settings;
use crate::interpret::scenario::Snapshot;
use crate::interpret::{Run, State, Step, check_initial, replay};
use crate::runtime::cost::price;
use crate::runtime::random::Rng;
use crate::runtime::tuning::Threshold;
use crate::runtime::{Budget, Stop, ambient};
use crate::verify::problem::Problem;
use crate::verify::simulation::{Position, Simulator, Unroller};

/// A run has up to this many more objects of a class than it starts with. With few objects, each gets far.
const MOST_NEW_OBJECTS: usize = 3;
/// The runs that are kept, to go on from and to read the history of queries in.
const KEPT_RUNS: usize = 200;
/// Each of the first runs gets an initial state with other objects.
const FIRST_POPULATIONS: usize = 5;
/// Beyond this weight of a conjecture, each further literal doubles the sampling that it calls for.
const LIGHT: usize = 7;
/// The states that a light conjecture calls for.
const FIRST_STATES: usize = 100;
/// How many states are looked at for one in which a rare event is ready, and how often an event is taken before it is common.
const DRAWN_STATES: usize = 16;
const RARELY: usize = 8;
/// The quota for finding an initial state.
const START_QUOTA: u64 = 500;

pub struct Sampler<'m> {
    model: &'m Model,
    simulator: Simulator<'m>,
    unroller: Unroller<'m>,
    random: Rng,
    /// Initial states, and the number of runs that were made from them.
    starts: Vec<State>,
    runs_made: usize,
    /// The classes that an initial state may have several objects of.
    numerous: Vec<ClassId>,
    runs: Vec<Run>,
    /// The position of a run, and the length at which it did what no run had done.
    frontier: Vec<(usize, usize)>,
    /// By event, how often it was taken.
    taken: Vec<usize>,
    /// By class, whether some run has had an object in it.
    has_held: Vec<bool>,
    /// Reachable states, and how many of them or of the runs each scope has had.
    states: Vec<State>,
    read: BTreeMap<Scope, usize>,
    /// By query, how many of the states were there when it was last rehearsed, and how many runs that has made in all.
    rehearsed: BTreeMap<QueryId, (usize, usize)>,
    /// The hashes of the states.
    distinct: AHashSet<u64>,
    /// The steps that it may still spend.
    credit: i64,
    spent: u64,
    /// The same for the solver's runs, and by lemma the most events with which it has looked for one.
    challenge_credit: i64,
    challenged: BTreeMap<LemmaId, usize>,
    /// No lemma is challenged with this many events or more.
    too_long: usize,
}

impl<'m> Sampler<'m> {
    pub fn new(problem: &Problem<'m>) -> Self {
        let (starts, runs_made, runs, frontier, states, read, distinct) = Default::default();
        Sampler {
            model: problem.enforced,
            simulator: Simulator::new(problem.enforced, problem.upkeep),
            unroller: Unroller::new(problem.model, problem.waived),
            random: Rng::with_seed(0),
            taken: vec![0; problem.model.events.len()],
            has_held: vec![false; problem.model.classes.len()],
            credit: Threshold::FirstSamplingSteps.amount() as i64,
            numerous: settings::given_roots(problem.model).collect(),
            spent: 0,
            challenge_credit: 0,
            challenged: BTreeMap::new(),
            too_long: usize::MAX,
            rehearsed: BTreeMap::new(),
            starts,
            runs_made,
            runs,
            frontier,
            states,
            read,
            distinct,
        }
    }

    /// Gives it its share of steps that were spent on lemmas in other ways.
    pub fn earn(&mut self, steps: u64) {
        let share = (steps / 100 * Threshold::SamplingShare.amount()) as i64;
        (self.credit, self.challenge_credit) = (self.credit + share, self.challenge_credit + 2 * share);
    }

    /// Lends it steps if it has fewer states than a conjecture of this weight calls for, and says whether it did. The
    /// heavier conjectures are, the more there are that fit few samples by chance.
    pub fn prepare_for(&mut self, weight: usize) -> bool {
        let (doublings, steps) =
            ((weight.saturating_sub(LIGHT) / 3).min(4), Threshold::FirstSamplingSteps.amount());
        let lacks = self.distinct.len() < FIRST_STATES << doublings && self.spent < (4 * steps) << doublings;
        self.credit = self.credit.max(if lacks { (steps.max(self.spent) / 2) as i64 } else { i64::MIN });
        lacks
    }

    /// Takes in states that are known to be reachable.
    pub fn add_states<'a>(&mut self, states: impl IntoIterator<Item = &'a State>) {
        self.states.extend(states.into_iter().filter(|state| self.distinct.insert(hash(state))).cloned());
    }

    /// Takes in a run, and goes on from its end.
    pub fn add_run(&mut self, run: Run) -> Result<(), Stop> {
        self.add_states(run.states());
        self.starts.push(run.initial.clone());
        self.extend(Run { attempt: None, ..run })
    }

    /// Makes a run from an initial state.
    pub fn add_start(&mut self, state: State) -> Result<(), Stop> {
        self.extend(Run { initial: state, ..Run::default() })
    }

    /// The states of a short run from any valid state.
    pub fn onward(&mut self, state: &State) -> Result<Vec<State>, Stop> {
        let steps = self.walk(Position::at(state.clone()), Threshold::SampleLength.get() / 4)?;
        Ok(steps.into_iter().map(|step| step.state).collect())
    }

    /// Makes a run in the setting of the state, unless there was one.
    fn visit(&mut self, state: &Snapshot, budget: &mut Budget) -> Result<(), Stop> {
        let found = self.unroller.start_like(state, None, &mut budget.with_quota(START_QUOTA));
        let start = found.ok().flatten().map(|start| State::from(&start));
        let is_new = |start: &State| !self.distinct.contains(&hash(start));
        match start.filter(is_new).filter(|start| check_initial(self.model, start).is_ok()) {
            Some(start) => self.add_start(start),
            None => ambient::check(),
        }
    }

    /// Makes one more run: from where an earlier one found something new, or from a variation of an initial state.
    fn roam(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        // Where no event can happen a run would be free, and the credit would never be used up.
        ambient::charge(price::EXPLORED_STATE)?;
        self.runs_made += 1;
        let newer = self.frontier.len() / 2..self.frontier.len();
        if let Some(at) = self.random.choice(newer).filter(|_| self.runs_made.is_multiple_of(3)) {
            let (run, length) = self.frontier[at];
            let Run { initial, events, .. } = &self.runs[run];
            return self.extend(Run {
                initial: initial.clone(),
                events: events[..length].to_vec(),
                ..Run::default()
            });
        }
        if let Some(initial) = self.promising_state() {
            return self.extend(Run { initial, ..Run::default() });
        }
        // A new population takes a call of the solver, so they come ever more seldom.
        if self.runs_made <= FIRST_POPULATIONS
            || self.runs_made.isqrt().pow(2) == self.runs_made
            || self.starts.is_empty()
        {
            let start = self.populate(budget)?;
            self.starts.extend(start);
        }
        let newer = self.starts.len().saturating_sub(FIRST_POPULATIONS)..self.starts.len();
        let Some(at) =
            (if self.runs_made <= FIRST_POPULATIONS { newer.last() } else { self.random.choice(newer) })
        else {
            return ambient::charge(price::SOLVER_UNIT);
        };
        let mut initial = self.starts[at].clone();
        if self.model.start.is_none() && (self.runs_made <= FIRST_POPULATIONS || self.random.u8(..3) == 0) {
            initial = settings::shuffled(self.model, initial, &mut self.random);
            self.starts[at] = initial.clone();
        }
        // Some runs need a stock or a limit that is large enough for anything.
        if self.random.bool() {
            initial = self.simulator.varied_start(&initial.to_snapshot(self.model), 0, &mut self.random);
        }
        self.extend(Run { initial, ..Run::default() })
    }

    /// Now and then, a sampled state in which an event is ready that runs have seldom taken. The searches for witnesses get
    /// further than random runs do, and share their states.
    fn promising_state(&mut self) -> Option<State> {
        let is_due = self.runs_made > FIRST_POPULATIONS && self.runs_made % 3 == 1;
        let mut drawn =
            (0..if is_due { DRAWN_STATES } else { 0 }).filter_map(|_| self.random.choice(&self.states));
        let is_new = |event: &EventId| self.taken[event.0] < RARELY;
        drawn.find(|state| self.simulator.ready_events(state).iter().any(is_new)).cloned()
    }

    /// An initial state with several objects of as many classes as will have them.
    fn populate(&mut self, budget: &mut Budget) -> Result<Option<State>, Stop> {
        let model = self.model;
        let mut draw = |classes: &[ClassId], least| {
            let (state, settled) = settings::population(model, classes, least, &mut self.random);
            let found = self.unroller.start_like(&state, Some(&settled), &mut budget.with_quota(START_QUOTA));
            found
                .ok()
                .flatten()
                .map(|start| State::from(&start))
                .filter(|start| check_initial(model, start).is_ok())
        };
        let mut start = draw(&self.numerous, 1);
        if start.is_none() {
            // The rules may bound the size of a class, or tie it to that of another. A class that must have one
            // instance may not pass by chance, or the classes after it would get the blame.
            let mut classes = Vec::new();
            for &class in &self.numerous {
                classes.push(class);
                let found = draw(&classes, 2);
                classes.truncate(classes.len() - usize::from(found.is_none()));
                start = found.or(start);
            }
            start = start.or_else(|| draw(&[], 1));
            self.numerous = classes;
        }
        ambient::check().map(|()| start)
    }

    fn extend(&mut self, mut run: Run) -> Result<(), Stop> {
        let next_id = run.objects().map(|object| object.0 + 1).max().unwrap_or(0);
        let (at, known) = (Position { next_id, ..Position::at(run.last_state().clone()) }, run.events.len());
        run.events.extend(self.walk(at, Threshold::SampleLength.get())?);
        self.add_states(run.states().skip(known));
        let mut is_new = false;
        for (length, step) in (1..).zip(&run.events).skip(known) {
            let classes = step.state.objects().into_iter().flat_map(|object| step.state.classes_of(object));
            if classes.fold(false, |any, class| any | !std::mem::replace(&mut self.has_held[class.0], true)) {
                self.frontier.push((self.runs.len(), length));
                is_new = true;
            }
        }
        self.runs.extend((is_new || self.runs.len() < KEPT_RUNS).then_some(run));
        Ok(())
    }

    /// Each run favours other events, as in swarm testing, and all favour those that were taken seldom.
    fn walk(&mut self, mut at: Position, length: usize) -> Result<Vec<Step>, Stop> {
        let (model, first, mut steps) = (self.model, at.state.clone(), Vec::new());
        let room = self.random.usize(1..=MOST_NEW_OBJECTS);
        let favour: Vec<usize> = model.events.iter().map(|_| 1 << self.random.usize(..4)).collect();
        // Among many events, chance would seldom take one object to the end of its lifecycle. So new ones come first.
        let is_large = model.events.len() > Threshold::LargeModel.get();
        let mut passed = AHashSet::from([hash(&first)]);
        while steps.len() < length {
            let mut events = self.simulator.ready_events(&at.state);
            let rarity = |event: &EventId| match self.taken[event.0] {
                0 if is_large => 0,
                taken => (1 + taken).ilog2() as usize + 1,
            };
            events.sort_by_cached_key(|event| self.random.usize(..1024) * favour[event.0] * rarity(event));
            let is_worth_it = |step: &Step| {
                let mut roots = step
                    .created()
                    .flat_map(|new| step.state.classes_of(new))
                    .filter(|&it| model[it].parents.is_empty());
                !passed.contains(&hash(&step.state))
                    && roots
                        .all(|root| step.state.members(root).count() <= first.members(root).count() + room)
            };
            // Conditions are only a guess at what an event needs, so the last try goes without them.
            let tries = [Simulator::sample_fitting, Simulator::sample_fitting, Simulator::sample];
            let mut tries = events.into_iter().flat_map(|event| tries.map(|sample| (sample, event)));
            let step = tries.find_map(|(sample, event)| {
                sample(&self.simulator, &at, event, &mut self.random).filter(is_worth_it)
            });
            ambient::check()?;
            let Some(step) = step else { break };
            self.taken[step.event.0] += 1;
            passed.insert(hash(&step.state));
            at = at.after(&step, &at.state.change_to(&step.state));
            steps.push(step);
        }
        Ok(steps)
    }
}

fn hash(state: &State) -> u64 {
    RandomState::with_seeds(1, 2, 3, 4).hash_one(state)
}

impl Tools<'_> {
    /// Has the solver look for a run that breaks the lemma, two events longer than the last time. Random runs seldom
    /// meet conditions that tie many objects together, and such a run also shows a start from which more can happen.
    pub(super) fn challenge(&mut self, id: LemmaId, budget: &mut Budget) -> Result<(), Stop> {
        let (sampler, lemma) = (&mut self.sampler, &self.known.store.lemmas[id]);
        let length = sampler.challenged.entry(id).or_insert(1);
        if lemma.scope != Scope::State
            || sampler.challenge_credit <= 0
            || *length >= Threshold::ChallengeLength.get()
            || *length + 2 >= sampler.too_long
        {
            return Ok(());
        }
        *length += 2;
        let (start, quota) = (budget.cost().total(), sampler.challenge_credit as u64 / price::SOLVER_UNIT);
        let found = sampler.unroller.breaking(
            &lemma.holds,
            *length,
            &mut budget.with_quota(quota.clamp(START_QUOTA, 8 * START_QUOTA)),
        );
        // In a large model it is the unrolling that takes the quota, and that is the same for every lemma.
        if found.is_err() && sampler.model.events.len() > Threshold::LargeModel.get() {
            sampler.too_long = *length;
        }
        *length = if found.is_err() { usize::MAX } else { *length };
        let run = found.ok().flatten().and_then(|scenario| replay(sampler.model, &scenario).ok());
        tracing::debug!(length, is_broken = run.is_some(), "challenge");
        // Runs that are found pay for themselves, since each spares the work on a false lemma.
        sampler.challenge_credit -= if run.is_some() { 0 } else { (budget.cost().total() - start) as i64 };
        if let Some(run) = run {
            sampler.add_run(run)?;
            self.known.learn(
                Scope::State,
                REACHABLE,
                self.sampler.news(Scope::State, &self.checker.translation),
            )?;
        }
        ambient::check()
    }

    /// What `conjecture` gives, with its weight, once there are as many samples as that weight calls for. The first
    /// runs are in the `setting` of the counterexample.
    pub(super) fn with_enough_samples(
        &mut self,
        scopes: &[Scope],
        setting: &Snapshot,
        budget: &mut Budget,
        mut conjecture: impl FnMut(&mut Self, &Budget) -> Result<(usize, Vec<LemmaId>), Stop>,
    ) -> Result<Vec<LemmaId>, Stop> {
        let mut setting = Some(setting);
        loop {
            self.sample(scopes, setting.take(), budget)?;
            let start = budget.cost().total();
            let (weight, lemmas) = conjecture(self, budget)?;
            self.sampler.earn(budget.cost().total() - start);
            if lemmas.is_empty() || !self.sampler.prepare_for(weight) {
                return Ok(lemmas);
            }
        }
    }

    /// Spends the sampler's credit, on the setting of this state first, and brings the scopes' samples up to date.
    pub(super) fn sample(
        &mut self,
        scopes: &[Scope],
        state: Option<&Snapshot>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        for run in 0.. {
            let (start, has_credit) = (budget.cost().total(), self.sampler.credit > 0);
            match state {
                _ if !has_credit => {}
                Some(state) if run == 0 => self.sampler.visit(state, budget)?,
                _ => self.sampler.roam(budget)?,
            }
            for &scope in scopes {
                self.known.learn(scope, REACHABLE, self.sampler.news(scope, &self.checker.translation))?;
            }
            let steps = budget.cost().total() - start;
            (self.sampler.credit, self.sampler.spent) =
                (self.sampler.credit - steps as i64, self.sampler.spent + steps);
            if self.sampler.credit <= 0 {
                break;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::interpret::Upkeep;
    use crate::runtime::Limits;
    use crate::runtime::cost::Activity;

    #[test]
    fn a_class_with_one_instance_leaves_the_later_classes_numerous() {
        let text = "class Shop  class Product  class Customer
            constraint single: Shop.allInstances()->size() = 1";
        let model = &bauml_lang::load_text(text).model.unwrap();
        let upkeep = &Upkeep::of(model);
        let problem =
            Problem { model, waived: None, enforced: model, upkeep, targets: Vec::new(), certifies: false };
        for seed in 0..60 {
            let mut sampler = Sampler { random: Rng::with_seed(seed), ..Sampler::new(&problem) };
            sampler.populate(&mut Budget::start(&Limits::default(), Activity::Simulation)).unwrap().unwrap();
            let names = Vec::from_iter(sampler.numerous.iter().map(|&class| model[class].name.as_str()));
            assert!(names.ends_with(&["Product", "Customer"]), "seed {seed}: {names:?}");
        }
    }
}
