//! From a workflow to a net, by Fahland's patterns for UML2 activities.
//!
//! An edge becomes a place and each way in which a node can fire becomes a transition. `rules` says how
//! each kind of node behaves, `offers` where its tokens come from, `counts` how many a pin moves, and `halves`
//! what a node takes and gives. `body` builds one activity, with its `border`, `listeners` and `gaps`, and `calls`
//! puts one activity inside another, unless that is `recursion`. `ibm` is the coarser translation of the IBM study.

mod body;
mod border;
mod calls;
mod counts;
mod event;
mod gaps;
mod halves;
mod ibm;
mod listeners;
mod offers;
mod recursion;
mod rules;
mod slots;

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::{
    Activity, Arc, Behaviour, Condition, Dialect, ElementId, ImproperEnd, Place, PlaceId, SlotId, Transition,
    TransitionId, VariableId, Workflow,
};
pub use event::of_event;

use super::conditions::prepare;
use super::game::normalise;
use super::graph::Graph;
use super::{Budget, Duties, Options, Semantics, Soundness, Stop, Subject, size_of_step};
use crate::runtime::{Limits, cost};

/// The limit on the size of a translation, in units: diagram elements, places, transitions and arcs together.
const LARGEST_NET: usize = 4_000_000;
/// How many units a copied diagram element counts for.
const ELEMENT_SIZE: usize = 4;
/// Roughly how many bytes one unit takes.
const UNIT_BYTES: usize = 64;

/// How closely a net's steps must follow the workflow's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Extra steps may stand in for long lists of alternatives.
    Soundness,
    /// Each step is the workflow's, as temporal formulas and faults need.
    Steps,
}

/// The workflows of a model, which may call each other.
pub struct Library<'w> {
    workflows: &'w [Workflow],
    positions: AHashMap<&'w str, usize>,
    /// Which workflows each one calls.
    calls: Graph,
    /// Whether some workflow has typed variables.
    has_typed: bool,
    /// For each workflow, its strongly connected component of the call graph. Calls inside one are recursive.
    circles: Vec<u32>,
    /// For each workflow, how many elements the flattening of its calls would copy.
    copies: Vec<usize>,
    /// For each workflow, whether every run of it makes another recursive call.
    is_endless: Vec<bool>,
    budget: Budget,
    /// For the work on each subject that its size does not bound.
    limits: Limits,
}

impl<'w> Library<'w> {
    pub fn new(workflows: &'w [Workflow]) -> Self {
        let positions: AHashMap<_, _> =
            workflows.iter().map(|workflow| workflow.name.as_str()).zip(0..).collect();
        let mut calls = Graph::default();
        for (caller, workflow) in workflows.iter().enumerate() {
            let callees = workflow.callees().into_iter().filter_map(|name| positions.get(name));
            calls.set_edges(caller, &callees.map(|&callee| (callee as u32, 0)).collect::<Vec<_>>());
        }
        let (circles, mut copies) = (calls.components(|_| true), vec![0usize; workflows.len()]);
        let mut callees_first: Vec<_> = (0..workflows.len()).collect();
        callees_first.sort_by_key(|&position| circles[position]);
        for caller in callees_first {
            let flattened = calls.successors(caller).filter(|&callee| circles[callee] != circles[caller]);
            let sizes = flattened
                .map(|callee| copies[callee].saturating_add(workflows[callee].diagram.elements.len()));
            copies[caller] = sizes.fold(0, usize::saturating_add);
        }
        let is_endless =
            recursion::find_endless(workflows, &calls, &circles, |name| positions.get(name).copied());
        Self {
            workflows,
            positions,
            calls,
            has_typed: workflows.iter().any(|workflow| !slots::shared(&workflow.behaviour).is_empty()),
            circles,
            copies,
            is_endless,
            budget: Options::default().unlimited(),
            limits: Limits::default(),
        }
    }

    #[must_use]
    pub fn interruptible(self, options: &Options) -> Self {
        Self { budget: options.unlimited(), limits: options.limits.clone(), ..self }
    }

    /// For a workflow with calls to inline, a subject that lists its checks but has no net yet.
    pub(super) fn outline(&self, position: usize, options: &Options) -> Option<Subject> {
        (self.copies[position] > 0 && options.soundness == Soundness::Standard).then(|| Subject {
            unbuilt: Some(Stop::Quota),
            ..Subject::blank(&self.workflows[position], Duties::All)
        })
    }

    /// The workflow at `position`, and then each of its parts that the IBM study checks on its own.
    pub fn subjects(&self, position: usize, options: &Options) -> Vec<Subject> {
        let workflow = &self.workflows[position];
        let mut by_ibm = (options.soundness == Soundness::Ibm).then(|| ibm::subjects(workflow)).flatten();
        by_ibm.iter_mut().flatten().for_each(|subject| prepare(subject, &options.budget()));
        by_ibm.unwrap_or_else(|| vec![self.subject(position, options.semantics, Detail::Soundness)])
    }

    pub fn subject(&self, position: usize, semantics: Option<Semantics>, detail: Detail) -> Subject {
        let workflow = &self.workflows[position];
        let duties =
            if matches!(workflow.behaviour, Behaviour::NetFile(_)) { Duties::Classical } else { Duties::All };
        let mut builder = Builder::new(Subject::blank(workflow, duties));
        (builder.semantics, builder.detail) = (semantics, detail);
        match &workflow.behaviour {
            Behaviour::Net(net) | Behaviour::NetFile(net) => {
                builder.subject.net = net.clone();
                builder.subject.net.transitions.iter_mut().for_each(normalise);
            }
            Behaviour::Activity(_) if self.copies[position] > LARGEST_NET / ELEMENT_SIZE => {
                builder.subject.unbuilt = Some(Stop::NetSize);
            }
            Behaviour::Activity(activity) => {
                let variables = (0..workflow.variables.len()).collect();
                let slots = builder.adopt_slots(&workflow.behaviour).into();
                builder.declare_shared_slots(self, position);
                let frame =
                    Frame { library: self, workflow: position, offset: 0, variables, slots, depth: 0 };
                builder.subject.unbuilt =
                    builder.whole(activity, &frame).and_then(|()| builder.doubt_gaps()).err();
                builder.write_shared_slots();
            }
        }
        prepare(&mut builder.subject, &Budget::start(&self.limits, cost::Activity::Translation));
        builder.subject
    }

    /// The workflow that a call stands for, unless the call is a plain task.
    fn callee(&self, caller: usize, name: &str) -> Option<usize> {
        self.positions.get(name).copied().filter(|&callee| self.circles[callee] != self.circles[caller])
    }

    /// A workflow and all that it calls, directly or not, each with the fewest calls that lead to it. Nearer ones come first.
    fn called_from(&self, position: usize) -> Vec<(usize, usize)> {
        let (mut found, mut seen, mut next) = (vec![(position, 0)], AHashSet::from([position]), 0);
        while let Some(&(caller, depth)) = found.get(next) {
            let callees = self.calls.successors(caller).filter(|&callee| seen.insert(callee));
            found.extend(callees.map(|callee| (callee, depth + 1)));
            next += 1;
        }
        found
    }

    fn never_returns(&self, name: &str) -> bool {
        self.positions.get(name).is_some_and(|&callee| self.is_endless[callee])
    }
}

/// Where one workflow's elements and variables are in the subject.
#[derive(Clone)]
struct Frame<'w> {
    library: &'w Library<'w>,
    workflow: usize,
    offset: ElementId,
    variables: Vec<VariableId>,
    slots: std::rc::Rc<[SlotId]>,
    depth: usize,
}

struct Builder {
    subject: Subject,
    semantics: Option<Semantics>,
    detail: Detail,
    size: usize,
    /// The places that record an improper end inside a call. Nothing empties them.
    records: Vec<PlaceId>,
    /// The transitions that may stay enabled after the activity has ended, such as those that accept events.
    patient: Vec<TransitionId>,
    /// The variables that are not hidden, by name; filled at the first call.
    shared_variables: AHashMap<String, VariableId>,
    /// The slots of the typed variables of `.bauml` workflows, by name.
    shared_slots: AHashMap<String, SlotId>,
    /// The place of each gap in the guards of a decision, and that decision.
    gaps: Vec<(PlaceId, ElementId)>,
}

impl Builder {
    fn new(subject: Subject) -> Self {
        let (records, patient, shared_variables, shared_slots, gaps) = Default::default();
        Self {
            subject,
            semantics: None,
            detail: Detail::Soundness,
            size: 0,
            records,
            patient,
            shared_variables,
            shared_slots,
            gaps,
        }
    }

    fn grow(&mut self, by: usize) -> Result<(), Stop> {
        self.size = self.size.saturating_add(by);
        if self.size > LARGEST_NET { Err(Stop::NetSize) } else { Ok(()) }
    }

    /// Every subset of `items`, the empty one first. The caller builds about `size` units from each, and part
    /// of that is charged to the size limit.
    fn subsets<T: Copy>(&mut self, items: &[T], size: usize) -> Result<Vec<Vec<T>>, Stop> {
        const MOST_ITEMS: usize = 16;
        if items.len() > MOST_ITEMS {
            return Err(Stop::NetSize);
        }
        self.grow(size.saturating_mul((1 << items.len()) - 1) / 4)?;
        let chosen = |bits: usize| {
            (0..items.len()).filter(|item| bits >> item & 1 == 1).map(|item| items[item]).collect()
        };
        Ok((0..1 << items.len()).map(chosen).collect())
    }

    fn place(&mut self, place: Place) -> PlaceId {
        self.subject.net.add_place(place)
    }

    fn add(&mut self, mut transition: Transition) -> Result<TransitionId, Stop> {
        self.grow(size_of_step(&self.subject.net, &transition))?;
        normalise(&mut transition);
        Ok(self.subject.net.add_transition(transition))
    }

    fn amend(&mut self, id: TransitionId, change: impl FnOnce(Transition) -> Transition) {
        let transition = &mut self.subject.net.transitions[id];
        *transition = change(std::mem::take(transition));
        normalise(transition);
    }

    fn improper(&mut self, condition: Condition, message: String, element: Option<ElementId>) {
        self.subject.net.improper_ends.push(ImproperEnd { condition, message, element });
    }

    /// Makes the net start in any one of these markings.
    fn start(&mut self, markings: Vec<Vec<Arc>>) -> Result<(), Stop> {
        if let [marking] = &markings[..] {
            marking.iter().for_each(|&(place, tokens)| self.subject.net.places[place].initial += tokens);
            return Ok(());
        }
        let unstarted = self.place(Place { must_drain: true, ..Place::flag().marked(1) });
        for produce in markings {
            self.add(Transition { produce, ..Transition::default() }.consumes([unstarted]))?;
        }
        Ok(())
    }

    /// Translates the top-level activity, in which a stop node halts the whole net.
    fn whole(&mut self, activity: &Activity, frame: &Frame) -> Result<(), Stop> {
        let body = self.body(activity, frame)?;
        self.start(body.border.starts.concat())?;
        let mut stopped = Condition::FALSE;
        if !body.stops.is_empty() {
            let halt = self.place(Place::halt());
            body.stops.iter().for_each(|&stop| self.amend(stop, |transition| transition.produces([halt])));
            stopped = Condition::marked(halt);
        }
        self.subject.net.proper_end = if activity.dialect == Dialect::Wbm {
            let ended = Condition::Any(vec![stopped, Condition::Drained]);
            if body.border.exits.is_empty() {
                ended
            } else {
                for (condition, problem) in body.border.misdeliveries() {
                    self.improper(ended.clone().and(condition), format!("it {problem}"), None);
                }
                ended.and(Condition::Any(body.border.exits))
            }
        } else {
            if !body.stops.is_empty() {
                let message = "an activity final is reached while other tokens remain".to_owned();
                self.improper(stopped.clone().and(!Condition::Drained), message, None);
            }
            match body.busy {
                Some(busy) => Condition::Drained.and(Condition::Any(vec![stopped, !busy])),
                None => Condition::Drained,
            }
        };
        Ok(())
    }
}

/// Each node's incoming edges, and each node's outgoing ones.
fn adjacency(activity: &Activity) -> [Vec<Vec<usize>>; 2] {
    let [mut incoming, mut outgoing] = [(); 2].map(|()| vec![Vec::new(); activity.nodes.len()]);
    for (id, edge) in activity.edges.iter().enumerate() {
        incoming[edge.to].push(id);
        outgoing[edge.from].push(id);
    }
    [incoming, outgoing]
}
