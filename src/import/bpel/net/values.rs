//! What the steps of a process need of its values, and do to them. A message may bring any value.

use ahash::AHashSet;
use bauml_lang::workflow::{
    Access, Basis, Expression, Lowering, Nulls, Sort, Spoken, Test, Transition, Update, Updates,
};

use super::rounds::{self, Rounds};
use super::{Builder, wholes};
use crate::import::bpel::conversions::Conversions;
use crate::import::bpel::paths::{self, Position};
use crate::import::bpel::process::{Activity, Assignment, Effect, Guard, Kind, Process, Undeclared};

/// XPath has no null. A path that selects nothing is left out, as a fault in the data.
fn spoken(expression: &Expression) -> Spoken<'_> {
    (expression, Nulls::WhereTested)
}

/// The conditions and the copies of an activity itself.
pub fn uses(activity: &Activity) -> (Vec<&Expression>, Vec<&Assignment>) {
    let mut conditions: Vec<_> = activity.links.sources.iter().map(|(_, guard)| &guard.condition).collect();
    let mut assignments = Vec::new();
    match &activity.kind {
        Kind::Choice { branches, .. } => conditions.extend(branches.iter().map(|branch| &branch.condition)),
        Kind::Loop(repeated) => {
            conditions.extend([&repeated.first.condition, &repeated.again.condition]);
            assignments.extend(repeated.counting.iter().flat_map(|counting| &counting.start));
        }
        Kind::Scope(scope) => assignments.extend(&scope.first_values),
        Kind::Basic(basic) if let Effect::Assign(copies) = &basic.effect => {
            assignments.extend(copies.iter().filter_map(|copy| copy.assignment.as_ref()));
        }
        _ => {}
    }
    (conditions.into_iter().flatten().collect(), assignments)
}

pub fn survey(process: &Process) -> (Lowering, Conversions<'_>, Rounds) {
    let (conditions, assignments): (Vec<_>, Vec<_>) = process.activities.iter().map(uses).unzip();
    let (mut conditions, assignments) = (conditions.concat(), assignments.concat());
    let loops = process.activities.iter().enumerate().filter_map(|(id, activity)| match &activity.kind {
        Kind::Loop(repeated) => Some((id, repeated, repeated.counting.as_ref()?)),
        _ => None,
    });
    let settings = loops.clone().flat_map(|(_, repeated, counting)| {
        let counters = [repeated.round].into_iter().chain(repeated.second).filter_map(|round| round.counter);
        counters.filter_map(|counter| Some(counting.setting(process.paths.get(&counter)?)))
    });
    let settings: Vec<_> = settings.collect();
    let assignments: Vec<_> = assignments.into_iter().chain(&settings).collect();
    let conversions = Conversions::new(&process.types, &conditions, &assignments);

    let mut sources = Vec::new();
    for copy in &assignments {
        let values = [Sort::Boolean, Sort::Real, Sort::Text].map(|sort| conversions.copied(copy, &sort));
        let tree = conversions.copied_tree(copy).map(|path| Expression::Variable(path.to_owned()));
        sources.extend(values.into_iter().chain([tree]).flatten().map(|source| (&copy.target[..], source)));
    }
    let sources: Vec<_> = sources.iter().map(|(target, source)| (*target, spoken(source))).collect();
    let surveyed = |conditions: &[&Expression]| {
        let mut lowering = Lowering::new(Vec::new());
        process.whole.iter().for_each(|name| lowering.declare_whole(name));
        let conditions: Vec<_> = conditions.iter().map(|condition| conversions.truth(condition)).collect();
        lowering.survey(&conditions.iter().map(spoken).collect::<Vec<_>>(), &sources);
        lowering
    };
    let mut lowering = surveyed(&conditions);
    let rounds = rounds::survey(process, &lowering);
    if !rounds.counted.is_empty() {
        let counted = loops.filter(|(id, ..)| rounds.counted.contains(id));
        conditions.extend(counted.map(|(.., counting)| &counting.is_due));
        lowering = surveyed(&conditions);
    }
    wholes::settle(process, &conditions, &assignments, &mut lowering);
    keep_counts(process, &conditions, &mut lowering);
    (lowering, conversions, rounds)
}

/// Lets each count of a path change only with that path. One that overlapping instances read stays opaque, since
/// another instance could change it at any time.
fn keep_counts(process: &Process, conditions: &[&Expression], lowering: &mut Lowering) {
    let mut pending = Vec::new();
    for (id, activity) in process.activities.iter().enumerate() {
        match &activity.kind {
            Kind::Loop(repeated) if repeated.is_parallel => pending.push(id),
            Kind::Scope(scope) => {
                pending
                    .extend(scope.events.iter().filter(|event| event.repeats).filter_map(|event| event.body));
            }
            _ => {}
        }
    }
    let (mut seen, mut shared) = (AHashSet::new(), AHashSet::new());
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            let (tests, copies) = uses(&process.activities[id]);
            let read = tests.into_iter().chain(copies.into_iter().filter_map(|copy| copy.source.as_ref()));
            shared.extend(read.flat_map(Expression::all_parts).filter_map(paths::counted));
            pending.extend(process.activities[id].kind.parts());
        }
    }
    let variables: AHashSet<_> = process.paths.values().map(String::as_str).collect();
    for part in conditions.iter().flat_map(|condition| condition.all_parts()) {
        if let Some(path) = paths::counted(part)
            && variables.contains(paths::variable(path))
            && !shared.contains(path)
        {
            lowering.keep_count(part, path);
        }
    }
}

impl Builder<'_> {
    /// Lets a step give any value to each variable that it writes or forgets, before its other updates.
    pub(super) fn with_any_values(&self, mut step: Transition) -> Transition {
        let of_kind = |is_write: bool, basis| {
            let changed = step.accesses.iter().filter(|access| match access {
                Access::Read(_) => false,
                Access::Write(_) => is_write,
                Access::Forget(_) => !is_write,
            });
            let paths = changed.filter_map(|access| self.process.paths.get(&access.variable()));
            self.lowering.write(
                paths.flat_map(|path| self.lowering.slots_of(path)).collect(),
                Test::constant(true),
                basis,
            )
        };
        let updates = [of_kind(false, Basis::Unseen), of_kind(true, Basis::Stated)];
        step.updates.splice(0..0, updates.into_iter().flatten());
        step
    }

    /// A copy leaves any value in the paths that may select the same node as its target, or a part of that.
    pub(super) fn assigning(&mut self, copy: &Assignment) -> Updates {
        let (mut own, mut others, mut tests) = (Vec::new(), Vec::new(), Vec::new());
        for slot in self.lowering.slots_of(paths::variable(&copy.target)) {
            let (name, sort) = (&self.lowering.slots[slot].name, &self.lowering.slots[slot].sort);
            let counted = Expression::Count(name.clone());
            let path = paths::counted(&counted).filter(|_| self.lowering.is_kept(name));
            let value = match paths::position(path.unwrap_or(name), &copy.target, self.process.mixes_paths) {
                Position::Apart => continue,
                _ if path.is_some() => {
                    others.push(slot);
                    continue;
                }
                Position::Within("") => self.conversions.copied(copy, sort),
                Position::Within(rest) => self
                    .conversions
                    .copied_tree(copy)
                    .map(|path| Expression::Variable(format!("{path}{rest}"))),
                Position::Around if *sort == Sort::Boolean => Some(Expression::Boolean(true)),
                Position::Around | Position::Unknown => {
                    others.push(slot);
                    continue;
                }
            };
            own.push(slot);
            tests.extend(value.map(|value| self.lowering.gets(slot, &value)));
        }
        let evaluation = self.lowering.evaluation();
        let own = self.lowering.write(own, Test::all(tests), Basis::Stated);
        [evaluation, own, self.lowering.write(others, Test::constant(true), Basis::Unseen)]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Lets an extension give any value to what it may write, or leave it as it is.
    pub(super) fn undeclared(&self, undeclared: &Undeclared) -> Updates {
        let slots_of = |path: &String| self.lowering.slots_of(path);
        let slots = match undeclared {
            Undeclared::Nothing => Vec::new(),
            Undeclared::Paths(paths) => paths.iter().flat_map(slots_of).collect(),
            Undeclared::Anything => self.process.paths.values().flat_map(slots_of).collect(),
        };
        self.lowering.write(slots, Test::constant(true), Basis::Undeclared).into_iter().collect()
    }

    /// That each condition holds, if there is one, and the update that comes before any of those tests.
    pub(super) fn evaluate<'e>(
        &mut self,
        conditions: impl Iterator<Item = &'e Option<Expression>>,
    ) -> (Vec<Option<Test>>, Updates) {
        let tests = conditions
            .map(|condition| {
                Some(self.lowering.condition(spoken(&self.conversions.truth(condition.as_ref()?))))
            })
            .collect();
        (tests, self.lowering.evaluation().into_iter().collect())
    }

    /// The updates with which a guard is false, and those with which it is true.
    pub(super) fn outcomes(&mut self, guard: &Guard) -> [Updates; 2] {
        let (mut tests, evaluation) = self.evaluate(std::iter::once(&guard.condition));
        outcomes(tests.pop().flatten(), &evaluation)
    }
}

/// The updates with which a test fails, and those with which it holds. With no test, both are free.
pub fn outcomes(test: Option<Test>, first: &Updates) -> [Updates; 2] {
    [test.as_ref().map(|test| !test), test].map(|test| {
        first.iter().cloned().chain(test.and_then(|test| Update::require(test, Basis::Stated))).collect()
    })
}
