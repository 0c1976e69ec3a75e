//! Faults. The step that raises one empties its scope. Then the scopes inside are terminated, and
//! the matching handler runs, or the default one, which compensates and passes the fault on.

use ahash::AHashMap;
use bauml_lang::workflow::{Condition, ImproperEnd, Place, PlaceId, Transition, TransitionId};
use indexmap::IndexMap;

use super::{Builder, Context};
use crate::import::bpel::process::{ActivityId, Catch, DataType, Fault, Scope};

/// The lengths of the builder's lists when a region began, and the `pending` faults around it.
pub struct Mark(usize, usize, usize, AHashMap<Fault, PlaceId>);

/// A part of the net that a fault cancels as a whole, and the steps in it that raise one.
pub struct Region {
    places: Vec<PlaceId>,
    handling: Vec<PlaceId>,
    pub raised: Vec<(Transition, Fault)>,
}

impl Region {
    /// A fault handler that is under way is allowed to finish, so the cancelling step waits for it.
    pub fn cancel(&self, step: Transition) -> Transition {
        let step = step.resets(self.places.iter().copied());
        if self.handling.is_empty() { step } else { step.when(Condition::Empty(self.handling.clone())) }
    }
}

impl Builder<'_> {
    pub(super) fn raise(&mut self, step: Transition, fault: Fault) {
        if !self.budget.is_spent() {
            self.budget.spend_on(&step);
            self.raised.push((step, fault));
        }
    }

    /// Raises a fault whose effect may be delayed. The step only marks a `pending` place, and one shared step
    /// cancels the scope from there, which saves a cancelling step for each source of the fault. A fault that
    /// is pending already is not reported again.
    pub(super) fn report(&mut self, step: Transition, fault: &Fault) -> Option<TransitionId> {
        let pending = self.pending.get(fault).copied().unwrap_or_else(|| {
            let pending = self.cancellable(Place { must_drain: true, carries_faults: true, ..Place::flag() });
            self.pending.insert(fault.clone(), pending);
            self.raise(Transition::default().consumes([pending]), fault.clone());
            pending
        });
        let id = self.net.transitions.len();
        self.add(step.when(Condition::Empty(vec![pending])).produces([pending]));
        (id < self.net.transitions.len()).then_some(id)
    }

    pub(super) fn begin_region(&mut self) -> Mark {
        Mark(
            self.cancellable.len(),
            self.handling.len(),
            self.raised.len(),
            std::mem::take(&mut self.pending),
        )
    }

    pub(super) fn end_region(&mut self, Mark(places, handling, raised, pending): Mark) -> Region {
        self.pending = pending;
        let mut raised = self.raised.split_off(raised);
        // Charge for the cancelling steps now, so that the places of an oversized region are never copied.
        self.budget.spend(raised.len().saturating_mul(self.cancellable.len() - places) / 2);
        if raised.is_empty() || self.budget.is_spent() {
            raised.clear();
            return Region { places: Vec::new(), handling: Vec::new(), raised };
        }
        Region {
            places: self.cancellable[places..].to_vec(),
            handling: self.handling[handling..].to_vec(),
            raised,
        }
    }

    /// `leave` is the scope's last step, without the token that it takes.
    pub(super) fn handle_faults(
        &mut self,
        id: ActivityId,
        scope: &Scope,
        mut body: Region,
        leave: Transition,
        context: Context,
    ) {
        let exits = |fault: &Fault| {
            scope.exits_on_standard_fault && fault.standard_name().is_some_and(|name| name != "joinFailure")
        };
        let (exiting, raised) =
            std::mem::take(&mut body.raised).into_iter().partition::<Vec<_>, _>(|(_, fault)| exits(fault));
        exiting.into_iter().for_each(|(step, _)| self.add(step.produces([self.stopped])));
        if raised.is_empty() {
            return;
        }
        let element = self.process.activities[id].element;
        let region = self.begin_region();
        let handling = context.is_concurrent.then(|| self.flag());
        let (terminated, handled) = (self.place(element), self.place(element));
        let faulted = self.terminate(id, terminated, context);
        let (dead, active) =
            (self.open_links([scope.body]), self.scopes.get(&id).and_then(|flags| flags.active));
        let mut faults: IndexMap<Fault, PlaceId> = IndexMap::new();
        for (step, fault) in raised {
            let flag = *faults.entry(fault).or_insert_with(|| self.flag());
            self.add(
                body.cancel(step)
                    .resets(dead.iter().copied().chain(active))
                    .produces([faulted, flag])
                    .produces(handling),
            );
        }

        let mut caught = vec![Vec::new(); scope.catches.len() + 1];
        for (fault, &flag) in &faults {
            self.budget.spend(scope.catches.len());
            for handler in select(&scope.catches, fault, self.process.is_legacy) {
                caught[handler].push((fault.clone(), flag));
            }
        }
        for (i, caught) in caught.iter().enumerate().filter(|(_, caught)| !caught.is_empty()) {
            let others =
                scope.catches.iter().enumerate().filter(|&(j, _)| j != i).map(|(_, catch)| catch.body);
            let is_caught = !Condition::Empty(caught.iter().map(|&(_, flag)| flag).collect());
            let step =
                Transition::default().consumes([terminated]).when(is_caught).resets(self.open_links(others));
            if let Some(catch) = scope.catches.get(i) {
                let start = self.leading_to(Some(catch.body), handled, Context { caught, ..context });
                let accesses = catch.writes.clone();
                self.add(
                    Transition { element: Some(catch.element), executes: true, accesses, ..step }
                        .produces([start]),
                );
            } else {
                let compensated = self.place(element);
                let start = self.compensate(Some(id), None, compensated, context);
                self.add(step.produces([start]));
                for (fault, flag) in caught {
                    self.raise(Transition::default().consumes([compensated, *flag]), fault.clone());
                }
            }
        }
        self.add(leave.consumes([handled]).consumes(handling).resets(faults.into_values()));

        // A fault in a handler first ends the handling, and is then raised in the scope around.
        let handlers = self.end_region(region);
        self.handling.extend(handling);
        let mut escaping: IndexMap<&Fault, PlaceId> = IndexMap::new();
        for (step, fault) in &handlers.raised {
            let place = *escaping.entry(fault).or_insert_with(|| self.place(element));
            self.add(handlers.cancel(step.clone()).produces([place]));
        }
        for (fault, place) in escaping {
            self.raise(Transition::default().consumes([place]), fault.clone());
        }
    }

    /// Ends the process at each fault that no scope has handled.
    pub(super) fn leave_process(&mut self) {
        for (step, fault) in std::mem::take(&mut self.raised) {
            let end = if fault.is_deliberate { self.stopped } else { self.net.add_place(Place::halt()) };
            if !fault.is_deliberate {
                let what = fault
                    .name
                    .map_or("a partner's fault".to_owned(), |name| format!("the fault `{}`", name.local));
                let message = format!("{what} leaves the process unhandled");
                self.net.improper_ends.push(ImproperEnd {
                    condition: Condition::marked(end),
                    message,
                    element: None,
                });
            }
            self.add(step.produces([end]));
        }
    }
}

/// The handlers that may get a fault, by the standard's order of preference. The position after
/// the last is the default handler. There are several only where the types are in a WSDL file.
fn select(catches: &[Catch], fault: &Fault, is_legacy: bool) -> Vec<usize> {
    // The handler's rank, and whether it is sure to match.
    let fit = |catch: &Catch| {
        let is_named = catch.fault.name.is_some();
        if is_named && catch.fault.name != fault.name {
            return None;
        }
        let rank = if is_named { 0 } else { 4 };
        match (&catch.fault.data, &fault.data) {
            (None, _) => Some((rank + 2, true)),
            (Some(_), None) => (is_legacy && is_named).then_some((3, true)),
            (Some(wanted), Some(given)) if wanted == given => Some((rank, true)),
            (Some(DataType::Element(_)), Some(DataType::Message(_)))
            | (Some(DataType::Unknown), _)
            | (_, Some(DataType::Unknown)) => Some((rank + 1, false)),
            _ => None,
        }
    };
    let mut fitting: Vec<_> =
        catches.iter().enumerate().filter_map(|(i, catch)| Some((fit(catch)?, i))).collect();
    fitting.sort_by_key(|&((rank, _), i)| (rank, i));
    fitting.push(((u8::MAX, true), catches.len()));
    let sure = fitting.iter().position(|&((_, is_sure), _)| is_sure).unwrap_or(0);
    fitting[..=sure].iter().map(|&(_, i)| i).collect()
}
