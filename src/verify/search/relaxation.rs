//! The delete relaxation of planning (Bonet and Geffner): what could happen if data did not matter and nothing
//! were ever undone.
//!
//! A *fact* is that a class or an association is not empty. An event needs some facts and gives others. That
//! yields a lower bound on the length of any run to a goal, and the *landmarks*: events that every such run has.
//! It never settles a goal. It only says where runs need not be looked for.

use std::collections::BTreeSet;

use ahash::AHashMap;
use bauml_lang::model::{
    Action, ClassKind, ClassTest, EventId, Expr, ExprKind, Goal, LinkChange, Loop, Matcher, Model, NodeKind,
    Op, Pattern, Query, QueryKind, Slot,
};

use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::verify::simulation::argument_classes;

/// What it takes at least to bring something about.
#[derive(Clone, Default, PartialEq)]
pub struct Estimate {
    /// The length of the longest chain of events in which each needs the one before.
    chain: usize,
    pub landmarks: BTreeSet<EventId>,
}

impl Estimate {
    /// No run with fewer events does it.
    pub fn least_events(&self) -> usize {
        self.chain.max(self.landmarks.len())
    }

    pub fn and(mut self, other: &Estimate) -> Estimate {
        self.landmarks.extend(&other.landmarks);
        Estimate { chain: self.chain.max(other.chain), ..self }
    }

    fn or(&self, other: &Estimate) -> Estimate {
        Estimate { chain: self.chain.min(other.chain), landmarks: &self.landmarks & &other.landmarks }
    }

    fn then(mut self, event: EventId) -> Estimate {
        self.landmarks.insert(event);
        Estimate { chain: self.chain + 1, ..self }
    }
}

/// One of these facts must hold.
type Need = Vec<Slot>;

pub struct Relaxation<'m> {
    model: &'m Model,
    /// Those that can come to hold.
    facts: AHashMap<Slot, Estimate>,
    /// By event, what it takes to get past its first task. `None` if that cannot be done.
    events: Vec<Option<Estimate>>,
}

impl<'m> Relaxation<'m> {
    pub fn of(model: &'m Model) -> Self {
        let classes = model.class_ids().filter(|&id| !model[id].starts_empty).map(Slot::Class);
        let links = model.association_ids().filter(|&id| !model[id].starts_empty).map(Slot::Association);
        let facts = classes.chain(links).map(|fact| (fact, Estimate::default())).collect();
        let of_parameter = |(_, classes): (_, Vec<_>)| classes.into_iter().map(Slot::Class).collect();
        let arguments: Vec<Vec<Need>> = argument_classes(model)
            .into_iter()
            .map(|all| all.into_iter().map(of_parameter).collect())
            .collect();
        let needs: Vec<_> = model
            .event_ids()
            .map(|id| [arguments[id.0].clone(), first_task_needs(model, id)].concat())
            .collect();
        let mut users = AHashMap::<Slot, Vec<EventId>>::new();
        for id in model.event_ids() {
            needs[id.0].iter().flatten().for_each(|&fact| users.entry(fact).or_default().push(id));
        }
        // Estimates only ever fall, so this comes to a fixpoint.
        let mut this = Relaxation { model, facts, events: vec![None; needs.len()] };
        let mut pending: BTreeSet<EventId> = model.event_ids().collect();
        while let Some(event) = pending.pop_first() {
            let Some(estimate) = this.all(&needs[event.0]).map(|before| before.then(event)) else { continue };
            for fact in gives(model, event) {
                ambient::count(price::VALUE * (1 + estimate.landmarks.len() as u64));
                let lower = this.facts.get(&fact).map_or_else(|| estimate.clone(), |old| old.or(&estimate));
                if this.facts.get(&fact) != Some(&lower) {
                    this.facts.insert(fact, lower);
                    pending.extend(users.get(&fact).into_iter().flatten());
                }
            }
            this.events[event.0] = Some(estimate);
        }
        this
    }

    /// What it takes for the event to commit. `None` if it never can.
    pub fn event(&self, event: EventId) -> Option<&Estimate> {
        self.events[event.0].as_ref()
    }

    /// `None` if no run can reach the goal.
    pub fn goal(&self, goal: Goal) -> Option<Estimate> {
        let model = self.model;
        match goal {
            Goal::Consistent | Goal::Violates(_) | Goal::Halts(_) => Some(Estimate::default()),
            Goal::LiveClass(class) => self.facts.get(&Slot::Class(class)).cloned(),
            Goal::LiveAssociation(id) => self.facts.get(&Slot::Association(id)).cloned(),
            Goal::Applicable(event, _) | Goal::Executable(event, _) | Goal::Branch(event, _) => {
                self.event(event).cloned()
            }
            Goal::Transition(id) => {
                let source =
                    self.all(&Vec::from_iter(model[id].source.map(|state| vec![Slot::Class(state)])))?;
                Some(source.then(model[id].event).and(self.event(model[id].event)?))
            }
            // A subject may be in any state, since a guard is not all that can refuse it.
            Goal::Refused(event, _) => {
                let classes = model[event].parameters.iter().filter_map(|&id| model[id].ty.class());
                Some(
                    self.all(&classes.map(|class| vec![Slot::Class(class)]).collect::<Vec<_>>())?.then(event),
                )
            }
            Goal::Query(id) => self.query(&model[id]),
        }
    }

    fn query(&self, query: &Query) -> Option<Estimate> {
        let mut so_far = Estimate::default();
        for step in &query.steps {
            so_far = match &step.matcher {
                Matcher::On(patterns, _) => {
                    let way = |pattern: &Pattern| {
                        Some(so_far.clone().then(pattern.event).and(self.event(pattern.event)?))
                    };
                    patterns.iter().filter_map(way).reduce(|any, way| any.or(&way))?
                }
                Matcher::Condition(_) if query.kind == QueryKind::Always => so_far,
                Matcher::Condition(condition) => {
                    so_far.chain += usize::from(step.next);
                    so_far.and(&self.all(&implied_by(condition))?)
                }
            };
        }
        let classes = query.variables.iter().filter_map(|&id| self.model[id].ty.class());
        Some(so_far.and(&self.all(&classes.map(|class| vec![Slot::Class(class)]).collect::<Vec<_>>())?))
    }

    fn all(&self, needs: &[Need]) -> Option<Estimate> {
        needs.iter().try_fold(Estimate::default(), |all, need| {
            let mut ways = need.iter().filter_map(|fact| self.facts.get(fact));
            let first = ways.next()?.clone();
            Some(all.and(&ways.fold(first, |any, way| any.or(way))))
        })
    }
}

/// What the task needs with which every execution of the event begins, if there is one.
fn first_task_needs(model: &Model, event: EventId) -> Vec<Need> {
    let event = &model[event];
    let starts = event.nodes.iter().filter(|node| matches!(node.kind, NodeKind::Start));
    let edges: Vec<_> = starts.flat_map(|start| &start.outgoing).collect();
    let [&edge] = edges[..] else { return Vec::new() };
    let NodeKind::Call { task, .. } = event.nodes[event.edges[edge].to].kind else { return Vec::new() };
    let classes = model[task].parameters.iter().filter_map(|&id| model[id].ty.class());
    let preconditions = model[task].pre.iter().flat_map(implied_by);
    classes.map(|class| vec![Slot::Class(class)]).chain(preconditions).collect()
}

/// Some of what holds wherever the condition is true.
fn implied_by(condition: &Expr) -> Vec<Need> {
    let has_members = |collection: &Expr| match collection.kind {
        ExprKind::AllInstances { class, .. } => Some(vec![Slot::Class(class)]),
        _ => None,
    };
    let of_conjunct = |part: &Expr| match &part.kind {
        ExprKind::Classify { test: ClassTest::IsKindOf | ClassTest::IsTypeOf, class, .. } => {
            vec![vec![Slot::Class(*class)]]
        }
        ExprKind::Operation { op: Op::NotEmpty, operands } => {
            operands.iter().filter_map(has_members).collect()
        }
        ExprKind::Loop { iterator: Loop::Exists, source, body, .. } => {
            has_members(source).into_iter().chain(implied_by(body)).collect()
        }
        _ => Vec::new(),
    };
    condition.conjuncts().into_iter().flat_map(of_conjunct).collect()
}

/// Every fact that the event might make true.
fn gives(model: &Model, event: EventId) -> BTreeSet<Slot> {
    let mut facts = BTreeSet::new();
    for node in &model[event].nodes {
        let NodeKind::Call { task, .. } = node.kind else { continue };
        for effect in &model[task].effects {
            match effect.action {
                Action::Create { class, .. } | Action::Enter { class, .. } => {
                    for class in model.ancestors(class) {
                        facts.insert(Slot::Class(class));
                        if let ClassKind::Link(association) = model[class].kind {
                            facts.insert(Slot::Association(association));
                        }
                    }
                }
                Action::Link { navigation, change: LinkChange::Add | LinkChange::Replace, .. } => {
                    facts.insert(Slot::Association(navigation.association()));
                }
                _ => {}
            }
        }
    }
    facts
}
