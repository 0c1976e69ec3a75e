//! What the steps of a process need of its values, and do to them. A message may bring any value.

use bauml_lang::workflow::{
    Access, Basis, Expression, Lowering, Nulls, Spoken, Test, Transition, Update, Updates,
};

use super::Builder;
use crate::import::bpel::process::{Assignment, Effect, Guard, Kind, Process};

/// XPath has no null. A path that selects nothing is left out, as a fault in the data.
fn spoken(expression: &Expression) -> Spoken<'_> {
    (expression, Nulls::WhereTested)
}

pub fn survey(process: &Process) -> Lowering {
    let (mut conditions, mut assignments) = (Vec::new(), Vec::new());
    for activity in &process.activities {
        conditions.extend(activity.links.sources.iter().map(|(_, guard)| &guard.condition));
        match &activity.kind {
            Kind::Choice { branches, .. } => {
                conditions.extend(branches.iter().map(|branch| &branch.condition))
            }
            Kind::Loop(repeated) => conditions.push(&repeated.again.condition),
            Kind::Scope(scope) => assignments.extend(&scope.first_values),
            Kind::Basic(basic) if let Effect::Assign(copies) = &basic.effect => {
                assignments.extend(copies.iter().filter_map(|copy| copy.assignment.as_ref()));
            }
            _ => {}
        }
    }
    let exact = assignments.into_iter().filter_map(|assignment: &Assignment| assignment.exact.as_ref());
    let mut lowering = Lowering::new(Vec::new());
    process.whole.iter().for_each(|name| lowering.declare_whole(name));
    let conditions: Vec<_> = conditions.into_iter().flatten().map(spoken).collect();
    lowering.survey(
        &conditions,
        &exact.map(|(target, source)| (&target[..], spoken(source))).collect::<Vec<_>>(),
    );
    lowering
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

    /// Two paths into one part may select the same node, so a copy leaves the others with any value.
    pub(super) fn assigning(&mut self, Assignment { holder, exact }: &Assignment) -> Updates {
        let (mut others, mut updates) = (self.lowering.slots_of(holder), Vec::new());
        if let Some((target, source)) = exact {
            let own = self.lowering.slots_of(target);
            others.retain(|slot| !own.contains(slot));
            updates = self.lowering.assignment(target, spoken(source));
        }
        let basis = if exact.is_some() { Basis::Unseen } else { Basis::Stated };
        updates.extend(self.lowering.write(others, Test::constant(true), basis));
        updates
    }

    /// That each condition holds, if there is one, and the update that comes before any of those tests.
    pub(super) fn evaluate<'e>(
        &mut self,
        conditions: impl Iterator<Item = &'e Option<Expression>>,
    ) -> (Vec<Option<Test>>, Updates) {
        let tests = conditions
            .map(|condition| condition.as_ref().map(|condition| self.lowering.condition(spoken(condition))))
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
