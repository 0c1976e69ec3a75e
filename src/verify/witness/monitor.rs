//! Runtime monitoring: watches a run as it grows, and says which goals each new state shows.
//!
//! A query of several steps is an automaton, and each partial match is a *thread* of it, with the variables that
//! are bound so far. Variables are tried on the objects at hand, so a match can be missed. One that is reported is
//! a proposal, which [`reaches`] must confirm.

use std::collections::{BTreeMap, BTreeSet};

use ahash::AHashSet;
use bauml_lang::model::{
    ConstraintId, EventId, Expr, Goal, Matcher, Model, Pattern, QueryId, QueryKind, Slot, Type, VariableId,
};

use crate::interpret::{Act, Change, Run, State, Step, Value, evaluate, evaluate_across, reaches, reads};
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::runtime::tuning::Threshold;
use crate::verify::simulation::{Position, comparisons};

/// The objects of a class that a variable is tried on after an event, besides the recent ones.
const OTHER_OBJECTS: usize = 8;
/// The bindings that one step of a query is tried with.
const MOST_BINDINGS: usize = 100_000;

pub type Bindings = Vec<(VariableId, Value)>;

#[derive(Clone, PartialEq)]
pub struct Thread {
    pub query: QueryId,
    /// The number of steps that have matched.
    pub stage: usize,
    pub bindings: Bindings,
}

/// A goal that the run so far seems to show.
pub struct Sighting {
    pub goal: Goal,
    pub bindings: Bindings,
}

/// What a monitor makes of one state.
#[derive(Default)]
pub struct Observation {
    pub threads: Vec<Thread>,
    pub sightings: Vec<Sighting>,
}

/// What one step of a query looks at.
struct Stage {
    variables: Vec<VariableId>,
    reads: BTreeSet<Slot>,
}

pub struct Monitor<'m> {
    model: &'m Model,
    open: AHashSet<Goal>,
    queries: BTreeMap<QueryId, Vec<Stage>>,
    constraints: Vec<ConstraintId>,
}

/// One state under observation.
struct Look<'a> {
    monitor: &'a Monitor<'a>,
    at: &'a Position,
    others: usize,
    found: Observation,
}

impl<'m> Monitor<'m> {
    pub fn new(model: &'m Model, goals: impl IntoIterator<Item = Goal>) -> Self {
        let (mut open, mut queries, mut constraints) = (AHashSet::new(), BTreeMap::new(), Vec::new());
        for goal in goals.into_iter().filter(|&goal| open.insert(goal)) {
            match goal {
                Goal::Query(id) => _ = queries.insert(id, stages(model, id)),
                Goal::Violates(id) => constraints.push(id),
                _ => {}
            }
        }
        Monitor { model, open, queries, constraints }
    }

    pub fn is_open(&self, goal: Goal) -> bool {
        self.open.contains(&goal)
    }

    pub fn is_done(&self) -> bool {
        self.open.is_empty()
    }

    /// Stops watching for the goal.
    pub fn close(&mut self, goal: Goal) {
        self.open.remove(&goal);
        if let Goal::Query(id) = goal {
            self.queries.remove(&id);
        }
    }

    /// Looks at an initial state.
    pub fn begin(&self, at: &Position) -> Observation {
        let mut look = Look { monitor: self, at, others: usize::MAX, found: Observation::default() };
        look.see(Goal::Consistent);
        look.see_state(&State::default().change_to(&at.state));
        self.queries.keys().for_each(|&query| look.arm(Thread { query, stage: 0, bindings: Vec::new() }));
        look.found
    }

    /// Looks at the step from the state `before`, which had these threads, to the position `at`.
    pub fn advance(
        &self,
        threads: &[Thread],
        before: &State,
        step: &Step,
        change: &Change,
        at: &Position,
    ) -> Observation {
        let mut look = Look { monitor: self, at, others: OTHER_OBJECTS, found: Observation::default() };
        look.see_state(change);
        step.transitions.iter().for_each(|&(_, transition)| look.see(Goal::Transition(transition)));
        for act in &step.acts {
            look.see(match act {
                Act::Task(task) => Goal::Executable(step.event, task.node),
                Act::Branch(edge) => Goal::Branch(step.event, *edge),
            });
        }
        step.acts
            .iter()
            .filter_map(Act::task)
            .for_each(|task| look.see(Goal::Applicable(step.event, task.node)));
        let waiting = self.queries.keys().filter(|&&query| self.always_waits(query));
        let waiting: Vec<_> =
            waiting.map(|&query| Thread { query, stage: 0, bindings: Vec::new() }).collect();
        for thread in threads.iter().chain(&waiting).filter(|thread| self.queries.contains_key(&thread.query))
        {
            look.follow(thread, before, step, change);
        }
        let spare = look.found.threads.len().saturating_sub(Threshold::QueryThreads.get());
        look.found.threads.drain(..spare);
        look.found
    }

    /// Each sighting in a finished run, with the number of events up to it.
    pub fn scan(&self, run: &Run) -> Vec<(usize, Sighting)> {
        let mut at = Position::at(run.initial.clone());
        let Observation { mut threads, sightings } = self.begin(&at);
        let mut all: Vec<_> = sightings.into_iter().map(|sighting| (0, sighting)).collect();
        for (length, step) in (1..).zip(&run.events) {
            let change = at.state.change_to(&step.state);
            let next = at.after(step, &change);
            let seen = self.advance(&threads, &at.state, step, &change, &next);
            all.extend(seen.sightings.into_iter().map(|sighting| (length, sighting)));
            (at, threads) = (next, seen.threads);
        }
        all
    }

    /// Whether one of the threads waits for this event.
    pub fn awaits(&self, threads: &[Thread], event: EventId) -> bool {
        let mut matchers = threads.iter().map(|thread| &self.model[thread.query].steps[thread.stage].matcher);
        matchers.any(|matcher| matches!(matcher, Matcher::On(patterns, _) if patterns.iter().any(|one| one.event == event)))
    }

    /// Whether the query's first step may match at any time, so that it needs no thread.
    fn always_waits(&self, query: QueryId) -> bool {
        self.model[query].steps.first().is_some_and(|step| !step.next && step.without.is_empty())
    }
}

impl Look<'_> {
    fn see(&mut self, goal: Goal) {
        if self.monitor.is_open(goal) {
            self.found.sightings.push(Sighting { goal, bindings: Vec::new() });
        }
    }

    fn see_state(&mut self, change: &Change) {
        let (Monitor { model, constraints, .. }, state) = (self.monitor, &self.at.state);
        for &slot in &change.slots {
            match slot {
                Slot::Class(id) if state.members(id).next().is_some() => self.see(Goal::LiveClass(id)),
                Slot::Association(id) if state.links_of(id).next().is_some() => {
                    self.see(Goal::LiveAssociation(id))
                }
                _ => {}
            }
        }
        let is_shown = |goal: &Goal| reaches(model, &Run { initial: state.clone(), ..Run::default() }, *goal);
        constraints.iter().map(|&id| Goal::Violates(id)).filter(is_shown).for_each(|goal| self.see(goal));
    }

    /// Takes a thread whose last step has just matched in this state.
    fn arm(&mut self, thread: Thread) {
        let model = self.monitor.model;
        let (query, goal) = (&model[thread.query], Goal::Query(thread.query));
        let Some(step) = query.steps.get(thread.stage) else {
            if self.found.sightings.iter().all(|sighting| sighting.goal != goal) {
                let complete = bind(model, self.at, &query.variables, &thread.bindings, None, 1);
                let bindings = complete.into_iter().next().unwrap_or(thread.bindings);
                self.found.sightings.push(Sighting { goal, bindings });
            }
            return;
        };
        if !step.next {
            self.try_condition(&thread);
        }
        self.keep(thread);
    }

    fn keep(&mut self, thread: Thread) {
        let is_implied = thread.stage == 0 && self.monitor.always_waits(thread.query);
        let newest = self.found.threads.iter().rev().take(Threshold::QueryThreads.get());
        if !is_implied && newest.into_iter().all(|other| *other != thread) {
            self.found.threads.push(thread);
        }
    }

    fn follow(&mut self, thread: &Thread, before: &State, event: &Step, change: &Change) {
        let model = self.monitor.model;
        let (step, stage) =
            (&model[thread.query].steps[thread.stage], &self.monitor.queries[&thread.query][thread.stage]);
        // A pattern with a variable that is still free can be avoided by the value that it gets later.
        let bans = |pattern| {
            unify(model, pattern, &thread.bindings, before, event).is_some_and(|all| all == thread.bindings)
        };
        let is_banned = step.without.iter().any(bans);
        if !is_banned && !step.next {
            self.keep(thread.clone());
        }
        match &step.matcher {
            Matcher::Condition(_) if !is_banned && (step.next || change.touches(&stage.reads)) => {
                self.try_condition(thread)
            }
            Matcher::Condition(_) => {}
            Matcher::On(patterns, condition) => {
                let known = patterns
                    .iter()
                    .filter_map(|pattern| unify(model, pattern, &thread.bindings, before, event));
                let (at, others) = (self.at, self.others);
                for bindings in known
                    .flat_map(|known| bind(model, at, &stage.variables, &known, condition.as_ref(), others))
                {
                    let value =
                        |condition| evaluate_across(model, before, &event.state, &bindings, condition);
                    if condition
                        .as_ref()
                        .is_none_or(|condition| value(condition).is_ok_and(|value| value.is_true()))
                    {
                        self.arm(Thread { query: thread.query, stage: thread.stage + 1, bindings });
                    }
                }
            }
        }
    }

    fn try_condition(&mut self, thread: &Thread) {
        let (model, state) = (self.monitor.model, &self.at.state);
        let (query, stage) = (&model[thread.query], &self.monitor.queries[&thread.query][thread.stage]);
        let Matcher::Condition(condition) = &query.steps[thread.stage].matcher else { return };
        let is_typed = |(variable, value): &(VariableId, Value)| {
            !stage.variables.contains(variable) || state.admits(model, &model[*variable].ty, value)
        };
        for bindings in bind(model, self.at, &stage.variables, &thread.bindings, Some(condition), self.others)
        {
            let matches = |value: Value| value.is_true() != (query.kind == QueryKind::Always);
            if bindings.iter().all(is_typed)
                && evaluate(model, state, &bindings, condition).is_ok_and(matches)
            {
                self.arm(Thread { query: thread.query, stage: thread.stage + 1, bindings });
            }
        }
    }
}

fn stages(model: &Model, id: QueryId) -> Vec<Stage> {
    let stage = |matcher: &Matcher| {
        let condition = match matcher {
            Matcher::Condition(condition) => Some(condition),
            Matcher::On(_, condition) => condition.as_ref(),
        };
        let free = condition.map(Expr::free_variables).unwrap_or_default();
        let variables: Vec<_> =
            model[id].variables.iter().copied().filter(|variable| free.contains(variable)).collect();
        let mut slots = condition.map(|condition| reads(model, condition)).unwrap_or_default();
        slots.extend(
            model[id].variables.iter().filter_map(|&variable| model[variable].ty.class()).map(Slot::Class),
        );
        Stage { variables, reads: slots }
    };
    model[id].steps.iter().map(|step| stage(&step.matcher)).collect()
}

/// The bindings under which the event matches the pattern.
fn unify(
    model: &Model,
    pattern: &Pattern,
    known: &Bindings,
    before: &State,
    event: &Step,
) -> Option<Bindings> {
    if pattern.event != event.event || pattern.tag.is_some_and(|tag| tag != event.tag) {
        return None;
    }
    let mut bindings = known.clone();
    for (wanted, given) in pattern.arguments.iter().zip(&event.arguments) {
        let Some(wanted) = wanted else { continue };
        match wanted.as_variable().filter(|variable| bindings.iter().all(|(bound, _)| bound != variable)) {
            Some(variable) => bindings.push((variable, given.clone())),
            None if evaluate(model, before, &bindings, wanted).ok()? == *given => {}
            None => return None,
        }
    }
    Some(bindings)
}

/// Ways to give a value to each of the variables that has none. Objects come first, so that a plain variable can
/// then take the values that the condition compares it with.
pub fn bind(
    model: &Model,
    at: &Position,
    variables: &[VariableId],
    known: &Bindings,
    condition: Option<&Expr>,
    others: usize,
) -> Vec<Bindings> {
    let mut free: Vec<_> =
        variables.iter().filter(|&id| known.iter().all(|(bound, _)| bound != id)).collect();
    free.sort_by_key(|&&variable| model[variable].ty.class().is_none());
    let mut all = vec![known.clone()];
    for &variable in free {
        let objects = model[variable].ty.class().map(|class| at.objects(&[class], others, 0));
        let extend = |bindings: &Bindings| {
            let values = match &objects {
                Some(objects) => objects.iter().copied().map(Value::Object).collect(),
                None => plain_values(model, &at.state, variable, bindings, condition),
            };
            ambient::count(price::VALUE * values.len() as u64);
            values.into_iter().map(|value| [bindings, &[(variable, value)][..]].concat()).collect::<Vec<_>>()
        };
        all =
            all.iter().flat_map(extend).take(others.saturating_mul(others).clamp(1, MOST_BINDINGS)).collect();
    }
    all
}

fn plain_values(
    model: &Model,
    state: &State,
    variable: VariableId,
    known: &Bindings,
    condition: Option<&Expr>,
) -> Vec<Value> {
    let ty = &model[variable].ty;
    let mut values: Vec<Value> = match ty {
        Type::Boolean => vec![false.into(), true.into()],
        Type::Enum(id) => (0..model[*id].literals.len()).map(|at| Value::Enum(*id, at)).collect(),
        Type::String => vec!["".into()],
        Type::Date => vec![Value::Date(0.into())],
        _ => vec![Value::integer(0)],
    };
    for (_, left, right) in condition.map(comparisons).unwrap_or_default() {
        let sides = [(left, right), (right, left)]
            .into_iter()
            .filter(|(side, _)| side.as_variable() == Some(variable));
        let compared = sides.filter_map(|(_, other)| evaluate(model, state, known, other).ok());
        values.extend(compared.filter(|value| state.admits(model, ty, value)));
    }
    values.sort();
    values.dedup();
    values
}
