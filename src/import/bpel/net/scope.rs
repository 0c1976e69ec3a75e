//! Scopes in their normal course, with their event handlers.

use bauml_lang::workflow::{Access, Condition, Place, PlaceId, Transition};

use super::{Builder, Context};
use crate::import::bpel::process::{ActivityId, Branch, Scope};

/// The flags of a scope that survive a fault. Each exists only if the scope has something to terminate, or to
/// compensate.
#[derive(Clone, Copy, Default)]
pub struct Flags {
    /// Marked while its body runs, so that a fault around it runs its termination handler.
    pub active: Option<PlaceId>,
    /// Marked once it has completed, so that it can be compensated.
    pub installed: Option<PlaceId>,
}

impl<'a> Builder<'a> {
    pub(super) fn scope(
        &mut self,
        id: ActivityId,
        scope: &'a Scope,
        from: PlaceId,
        to: PlaceId,
        outer: Context,
    ) {
        let activity = &self.process.activities[id];
        let is_isolated = scope.is_isolated && !outer.is_isolated && !self.is_entered_by_link(scope.body);
        let lock = is_isolated.then(|| self.flag());
        let is_concurrent = outer.is_concurrent || !scope.events.is_empty();
        let context = Context { is_concurrent, is_isolated: outer.is_isolated || is_isolated, ..outer };
        let (region, outer_catches) = (self.begin_region(), self.catches.len());
        self.catches.extend(&scope.catches);
        for access in scope.opening.iter().filter(|access| matches!(access, Access::Forget(_))) {
            self.surely_written.remove(&access.variable());
        }
        let (start, done) = self.enclosed(scope.body, context);
        let listening = (!scope.events.is_empty()).then(|| self.flag());
        let (mut alarms, mut busy) = (Vec::new(), Vec::new());
        for event in &scope.events {
            let alarm = (!event.repeats).then(|| self.flag());
            let marked = listening.into_iter().chain(self.created).map(Condition::marked);
            let enabled = Condition::All(marked.chain([Condition::Empty(vec![done])]).collect());
            let mut trigger = Transition::executing(event.element).consumes(alarm).when(enabled);
            match busy.last().filter(|_| event.is_second_instance) {
                Some(&first) => trigger = trigger.when(Condition::marked(first)),
                None => self.listen(&Transition { executes: false, ..trigger.clone() }, event.inbound),
            }
            busy.push(self.event_handler(event, trigger, context));
            alarms.extend(alarm);
        }
        self.catches.truncate(outer_catches);
        let region = self.end_region(region);

        let inner: Vec<_> =
            scope.children.iter().filter_map(|child| self.scopes.get(child)?.installed).collect();
        let mut flag = |is_needed: bool| is_needed.then(|| self.net.add_place(Place::flag()));
        let flags = Flags {
            active: flag(outer.is_concurrent && (scope.termination.is_some() || !inner.is_empty())),
            installed: flag(scope.compensation.is_some() || !inner.is_empty()),
        };
        self.scopes.insert(id, flags);

        // Entering the scope again overwrites the variables that compensating its last run would need, so
        // that run can no longer be compensated. The enclosing loop is built with a second instance, which
        // keeps the runs in which it can.
        let stale = inner.into_iter().chain(flags.installed.filter(|_| !scope.opening.is_empty()));
        let is_shown = scope.opening.iter().any(|access| !matches!(access, Access::Forget(_)));
        let enter = Transition {
            element: is_shown.then_some(activity.element),
            accesses: scope.opening.clone(),
            ..Transition::default()
        };
        let enter =
            scope.first_values.iter().fold(enter, |enter, value| enter.updating(self.assigning(value)));
        let marks = [Some(start), listening, flags.active, lock].into_iter().flatten().chain(alarms.clone());
        self.isolated.extend(lock.map(|lock| (self.net.transitions.len(), lock)));
        self.add(enter.consumes([from]).resets(stale).produces(marks));

        let unused = self.open_links(scope.catches.iter().map(|catch| catch.body).chain(scope.termination));
        let leave = Transition::default().resets(unused).consumes(lock).produces([to]);
        let mut complete =
            leave.clone().consumes([done]).consumes(listening).consumes(flags.active).resets(alarms);
        if !busy.is_empty() {
            complete = complete.when(Condition::Empty(busy));
        }
        self.add(complete.resets(flags.installed).produces(flags.installed));
        self.handle_faults(
            id,
            scope,
            region,
            leave,
            Context { handler_of: Some(id), caught: &[], ..context },
        );
    }

    /// Returns the flag that is marked while it runs.
    fn event_handler(&mut self, event: &Branch, trigger: Transition, context: Context) -> PlaceId {
        let (busy, done) = (self.flag(), self.place(event.element));
        let start = self.leading_to(event.body, done, context);
        let trigger = Transition { accesses: [&event.reads[..], &event.writes].concat(), ..trigger }
            .when(Condition::Empty(vec![busy]));
        let trigger = self.receive(trigger, event.inbound, context);
        self.add(trigger.updating(self.undeclared(&event.undeclared)).produces([start, busy]));
        self.add(Transition::default().consumes([done, busy]));
        busy
    }

    /// Whether a link leads into the body from outside. An isolated scope that held its lock while it waited
    /// for that link could block the link's source.
    fn is_entered_by_link(&self, body: ActivityId) -> bool {
        let (mut pending, mut sources, mut targets) =
            (vec![body], ahash::AHashSet::<&usize>::new(), Vec::<&usize>::new());
        while let Some(id) = pending.pop() {
            let activity = &self.process.activities[id];
            sources.extend(activity.links.sources.iter().map(|(link, _)| link));
            targets.extend(&activity.links.targets);
            pending.extend(activity.kind.parts());
        }
        targets.into_iter().any(|link| !sources.contains(link))
    }

    /// Lets one isolated scope run at a time.
    pub(super) fn isolate(&mut self) {
        let locks: Vec<_> = self.isolated.iter().map(|&(_, lock)| lock).collect();
        self.budget.spend(locks.len() * locks.len());
        for &(entry, _) in self.isolated.iter().filter(|_| !self.budget.is_spent()) {
            let step = &mut self.net.transitions[entry];
            step.guard = std::mem::take(&mut step.guard).and(Condition::Empty(locks.clone()));
        }
    }
}
