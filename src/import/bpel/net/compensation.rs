//! Compensating the scopes that have completed, and terminating those that a fault cut short.

use bauml_lang::workflow::{Condition, PlaceId, Transition};

use super::{Builder, Context};
use crate::import::bpel::process::ActivityId;

/// A scope whose handler is to run if its flag is marked.
struct Turn {
    scope: ActivityId,
    flag: PlaceId,
    /// The flags of the scopes whose handlers must run first.
    waits_for: Vec<PlaceId>,
}

impl Builder<'_> {
    /// The scopes inside one, outer before inner and earlier before later.
    fn descendants(&self, scope: ActivityId) -> Vec<ActivityId> {
        let children = self.process.scope(scope).map_or(&[][..], |scope| &scope.children);
        children.iter().flat_map(|&child| [child].into_iter().chain(self.descendants(child))).collect()
    }

    /// Runs the handlers of `turns` from the last to the first, and returns the place that starts this.
    /// `handler` builds a scope's handler, given the place at which it ends.
    fn in_reverse(
        &mut self,
        turns: &[Turn],
        mut to: PlaceId,
        handler: impl Fn(&mut Self, ActivityId, PlaceId) -> PlaceId,
    ) -> PlaceId {
        for &Turn { scope, flag, .. } in turns {
            let (start, from) = (handler(self, scope, to), self.place_before(scope));
            self.add(Transition::default().consumes([from, flag]).produces([start]));
            self.add(
                Transition::default().consumes([from]).when(Condition::Empty(vec![flag])).produces([to]),
            );
            to = from;
        }
        to
    }

    /// Runs the handlers of `turns` one at a time, in any order that respects their `waits_for`.
    fn in_any_order(
        &mut self,
        turns: &[Turn],
        to: PlaceId,
        handler: impl Fn(&mut Self, ActivityId, PlaceId) -> PlaceId,
    ) -> PlaceId {
        let [first, _, ..] = turns else { return self.in_reverse(turns, to, handler) };
        let between = self.place_before(first.scope);
        for Turn { scope, flag, waits_for } in turns {
            let start = handler(self, *scope, between);
            let step = Transition::default().consumes([between, *flag]).produces([start]);
            self.add(step.when(Condition::Empty(waits_for.clone())));
        }
        let none_left = Condition::Empty(turns.iter().map(|turn| turn.flag).collect());
        self.add(Transition::default().consumes([between]).when(none_left).produces([to]));
        between
    }

    /// A scope's own handler, or the default one, which compensates its children.
    fn handler(
        &mut self,
        scope: ActivityId,
        handler: Option<ActivityId>,
        to: PlaceId,
        context: Context,
    ) -> PlaceId {
        match handler {
            _ if self.budget.is_spent() => to,
            Some(_) => {
                self.leading_to(handler, to, Context { handler_of: Some(scope), caught: &[], ..context })
            }
            None => self.compensate(Some(scope), None, to, context),
        }
    }

    /// Compensates the completed scopes in `owner`, last first. Returns the place that starts this.
    pub(super) fn compensate(
        &mut self,
        owner: Option<ActivityId>,
        target: Option<&str>,
        to: PlaceId,
        context: Context,
    ) -> PlaceId {
        let process = self.process;
        let Some((owner, scope)) = owner.and_then(|owner| Some((owner, process.scope(owner)?))) else {
            return to;
        };
        let mut scopes = scope.children.clone();
        if let Some(target) = target {
            let is_target = |&id: &ActivityId| process.scope(id).is_some_and(|scope| scope.name == target);
            if !scopes.iter().any(is_target) {
                scopes = self.descendants(owner);
            }
            self.budget.spend(scopes.len());
            scopes.retain(is_target);
        }
        self.budget.spend(scope.children.len());
        let installed = |id: &ActivityId| self.scopes.get(id)?.installed;
        let turn = |id: &ActivityId| {
            let dependants = scope.dependants.as_ref().and_then(|all| all.get(id)).into_iter().flatten();
            let waits_for = dependants.filter(|other| scopes.contains(other)).filter_map(installed).collect();
            Some(Turn { scope: *id, flag: installed(id)?, waits_for })
        };
        let turns: Vec<_> = scopes.iter().filter_map(turn).collect();
        let handler = |builder: &mut Self, id, to| {
            builder.handler(id, process.scope(id).and_then(|scope| scope.compensation), to, context)
        };
        if scope.dependants.is_some() {
            self.in_any_order(&turns, to, handler)
        } else {
            self.in_reverse(&turns, to, handler)
        }
    }

    /// Terminates the scopes that a fault in `owner` cut short, each after those inside it. A fault in a
    /// termination handler only ends that handler. Returns the place that starts this.
    pub(super) fn terminate(&mut self, owner: ActivityId, to: PlaceId, context: Context) -> PlaceId {
        let scopes = self.descendants(owner);
        let active = |id: ActivityId| self.scopes.get(&id)?.active;
        let turn = |&scope: &ActivityId| {
            let flag = active(scope)?;
            Some(Turn {
                scope,
                flag,
                waits_for: self.descendants(scope).into_iter().filter_map(active).collect(),
            })
        };
        let turns: Vec<_> = scopes.iter().filter_map(turn).collect();
        self.budget.spend(scopes.len());
        let catches = std::mem::take(&mut self.catches);
        let start = self.in_any_order(&turns, to, |builder, id, to| {
            let region = builder.begin_region();
            let start = builder.handler(
                id,
                builder.process.scope(id).and_then(|scope| scope.termination),
                to,
                context,
            );
            let region = builder.end_region(region);
            for (step, _) in &region.raised {
                builder.add(region.cancel(step.clone()).produces([to]));
            }
            start
        });
        self.catches = catches;
        start
    }
}
