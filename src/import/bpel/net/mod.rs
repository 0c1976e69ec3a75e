//! BPEL's semantics as a net. Each activity is built between a place that starts it and one that
//! it marks when it ends. A handler that can be run from several points is built once at each.

mod assign;
mod basic;
mod compensation;
mod faults;
mod links;
mod messages;
mod rounds;
mod scope;
mod structured;
mod values;
mod wholes;

use ahash::AHashMap;
use bauml_lang::workflow::{
    Access, Condition, ElementId, ImproperEnd, Loss, Lowering, Narrowing, Net, Place, PlaceId, Transition,
    VariableId,
};
use indexmap::IndexMap;

use super::conversions::Conversions;
use super::process::{ActivityId, Catch, Fault, Kind, Process};
use crate::import::budget::SizeBudget;

struct Builder<'a> {
    process: &'a Process,
    budget: &'a mut SizeBudget,
    net: Net,
    lowering: Lowering,
    conversions: Conversions<'a>,
    rounds: rounds::Rounds,
    /// The places that a fault empties, in order of creation. So those of the activity that is being built
    /// are a suffix of the list.
    cancellable: Vec<PlaceId>,
    /// Like `cancellable`, the flags of the scopes whose fault handling is under way.
    handling: Vec<PlaceId>,
    /// Steps that raise a fault, until the scope around them completes them.
    raised: Vec<(Transition, Fault)>,
    /// The places at which the current region's reported faults wait.
    pending: AHashMap<Fault, PlaceId>,
    /// Variables that every run has written by this point, and whose reads need no `written` flag.
    surely_written: im::HashSet<VariableId>,
    /// The fault handlers around what is being built.
    catches: Vec<&'a Catch>,
    links: Vec<links::Status>,
    scopes: AHashMap<ActivityId, scope::Flags>,
    /// Per request that has a reply: marked while it is unanswered.
    requests: Vec<Option<PlaceId>>,
    /// The requests that must be answered by the end of an activity, by their places.
    due: AHashMap<ActivityId, Vec<PlaceId>>,
    /// Per channel.
    receivers: Vec<Vec<messages::Receiver>>,
    /// Marked while a variable is written, for those on which the course of a run depends.
    written: IndexMap<VariableId, PlaceId>,
    /// The entry step of each isolated scope, and its flag.
    isolated: Vec<(usize, PlaceId)>,
    /// Marked once the instance is created, if an event handler waits for that.
    created: Option<PlaceId>,
    /// Marked by `exit`, and by a fault that a `throw` sends out of the process.
    stopped: PlaceId,
    depth: usize,
}

/// What an activity needs to know of its surroundings.
#[derive(Clone, Copy, Default)]
struct Context<'c> {
    /// The scope whose handler it is in.
    handler_of: Option<ActivityId>,
    /// The faults that the enclosing `catch` may have caught, each with the flag that says so.
    caught: &'c [(Fault, PlaceId)],
    is_concurrent: bool,
    is_isolated: bool,
}

/// Handlers are built inside one another, so the net can nest deeper than the XML.
const MAX_DEPTH: usize = 600;

pub fn build(process: &Process, budget: &mut SizeBudget) -> Net {
    let mut net = Net { narrowings: process.narrowings.clone(), ..Net::default() };
    let (completed, stopped) = (net.add_place(Place::halt()), net.add_place(Place::halt()));
    net.proper_end = Condition::Any(vec![Condition::marked(completed), Condition::marked(stopped)]);
    let (mut requests, mut due) = (Vec::new(), AHashMap::<_, Vec<_>>::new());
    for request in &process.requests {
        let open = request.has_reply.then(|| net.add_place(Place::flag()));
        net.improper_ends.extend(open.map(|open| ImproperEnd {
            condition: Condition::marked(completed).and(Condition::marked(open)),
            message: format!("the process ends with the request `{}` unanswered", request.operation),
            element: request.receiver,
        }));
        if let Some(open) = open {
            request.due_after.iter().for_each(|&last| due.entry(last).or_default().push(open));
        }
        requests.push(open);
    }
    let has_events = (0..process.activities.len())
        .any(|id| process.scope(id).is_some_and(|scope| !scope.events.is_empty()));
    let created = (has_events && process.has_start).then(|| net.add_place(Place::flag()));
    let links = vec![links::Status::default(); process.links.len()];
    let (cancellable, handling, raised, pending, surely_written, catches, scopes, written, isolated) =
        Default::default();
    let (lowering, conversions, rounds) = values::survey(process);
    let mut builder = Builder {
        process,
        budget,
        net,
        lowering,
        conversions,
        rounds,
        cancellable,
        handling,
        raised,
        pending,
        surely_written,
        catches,
        links,
        scopes,
        requests,
        due,
        receivers: vec![Vec::new(); process.receivers.len()],
        written,
        isolated,
        created,
        stopped,
        depth: 0,
    };
    let root = process.activities.len() - 1;
    let start = builder.place_before(root);
    builder.net.places[start].initial = 1;
    builder.activity(root, start, completed, Context::default());
    builder.leave_process();
    builder.find_conflicts();
    builder.track_written();
    builder.isolate();
    Net { slots: builder.lowering.slots, ..builder.net }
}

impl Builder<'_> {
    fn add(&mut self, step: Transition) {
        self.add_exactly(self.with_any_values(step));
    }

    /// For a step whose updates say all that it writes.
    fn add_exactly(&mut self, step: Transition) {
        if !self.budget.is_spent() {
            self.budget.spend_on(&step);
            self.net.add_transition(step);
        }
    }

    fn cancellable(&mut self, place: Place) -> PlaceId {
        let place = self.net.add_place(place);
        self.cancellable.push(place);
        place
    }

    fn place(&mut self, element: ElementId) -> PlaceId {
        self.cancellable(Place::control(element))
    }

    fn place_before(&mut self, activity: ActivityId) -> PlaceId {
        self.place(self.process.activities[activity].element)
    }

    fn flag(&mut self) -> PlaceId {
        self.cancellable(Place::flag())
    }

    /// A step that is not shown.
    fn pass(&mut self, from: PlaceId, to: PlaceId) {
        self.add(Transition::default().consumes([from]).produces([to]));
    }

    /// Builds an activity with places of its own, and returns them.
    fn enclosed(&mut self, id: ActivityId, context: Context) -> (PlaceId, PlaceId) {
        let to = self.place(self.process.activities[id].exit);
        (self.leading_to(Some(id), to, context), to)
    }

    /// Builds an activity that ends at `to`, and returns the place that starts it.
    fn leading_to(&mut self, id: Option<ActivityId>, to: PlaceId, context: Context) -> PlaceId {
        let Some(id) = id else { return to };
        let (from, before) = (self.place_before(id), self.surely_written.clone());
        self.activity(id, from, to, context);
        self.surely_written = before;
        from
    }

    fn activity(&mut self, id: ActivityId, from: PlaceId, to: PlaceId, context: Context) {
        if self.depth >= MAX_DEPTH {
            self.budget.spend(usize::MAX);
        }
        if self.budget.is_spent() {
            return;
        }
        self.depth += 1;
        let before = self.surely_written.clone();
        crate::runtime::stack::deep(|| {
            let (from, to) = (self.await_links(id, from, to), self.set_links(id, to));
            let to = self.require_replies(id, to);
            let from = self.narrow(id, from);
            self.unlinked(id, from, to, context);
        });
        self.depth -= 1;
        // The activity's writes count as certain afterwards only if it cannot be skipped or cut short.
        let activity = &self.process.activities[id];
        if !activity.links.targets.is_empty() || !matches!(activity.kind, Kind::Basic(_) | Kind::Sequence(_))
        {
            self.surely_written = before;
        }
    }

    /// Records what the net leaves out from an activity on, if anything. Returns the place from which to build it.
    fn narrow(&mut self, id: ActivityId, from: PlaceId) -> PlaceId {
        let (what, seen, start) = match (self.rounds.barred.get(&id).cloned(), self.rounds.narrowed.get(&id))
        {
            (Some(what), _) => {
                let halt = self.net.add_place(Place::halt());
                self.pass(from, halt);
                (what, halt, self.place_before(id))
            }
            (None, Some(what)) => (what.clone(), from, from),
            (None, None) => return from,
        };
        self.net.narrowings.push(Narrowing {
            condition: Condition::marked(seen),
            what,
            loss: Loss::Anything,
        });
        start
    }

    fn unlinked(&mut self, id: ActivityId, from: PlaceId, to: PlaceId, context: Context) {
        let activity = &self.process.activities[id];
        match &activity.kind {
            Kind::Basic(basic) => self.basic(activity.element, basic, from, to, context),
            Kind::Sequence(parts) if parts.is_empty() => self.pass(from, to),
            Kind::Sequence(parts) => {
                let mut from = from;
                for (i, &part) in parts.iter().enumerate() {
                    let next = parts.get(i + 1).map_or(to, |&next| self.place_before(next));
                    self.activity(part, from, next, context);
                    from = next;
                }
            }
            Kind::Flow { links, branches } => {
                let (open, truths) = self.declare_links(links);
                let context = Context { is_concurrent: true, ..context };
                let (starts, ends): (Vec<_>, Vec<_>) =
                    branches.iter().map(|&branch| self.enclosed(branch, context)).unzip();
                if branches.is_empty() {
                    return self.pass(from, to);
                }
                let accesses =
                    links.iter().map(|&link| Access::Forget(self.process.links[link].variable)).collect();
                let fork = Transition { accesses, ..Transition::executing(activity.element) };
                self.add(fork.consumes([from]).produces(starts).produces(open));
                self.add(Transition::executing(activity.exit).consumes(ends).produces([to]).resets(truths));
            }
            Kind::Choice { branches, is_pick } => {
                self.choice(activity.element, branches, *is_pick, from, to, context)
            }
            Kind::Loop(repeated) => self.repetition(id, repeated, from, to, context),
            Kind::Scope(scope) => self.scope(id, scope, from, to, context),
        }
    }
}
