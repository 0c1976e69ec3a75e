//! Which tasks and branches the search has been through, and where it might get through the others.
//!
//! An event that has objects for its arguments but never goes some way is probably held up by data: a limit in the
//! initial state, or an amount that was chosen ten events earlier. Those are the questions for the solver, as in
//! concolic testing.

use std::collections::VecDeque;

use bauml_lang::model::{EventId, Goal, Model, Node, NodeKind};

use super::tree::NodeId;
use crate::interpret::{Act, Step};

pub struct Coverage {
    /// By event, how often it has committed.
    counts: Vec<usize>,
    /// By event, its tasks and branches that no step has had.
    missing: Vec<Vec<Goal>>,
    /// By event, at how many nodes it was ready while some were missing.
    chances: Vec<usize>,
    leads: VecDeque<(NodeId, EventId)>,
}

impl Coverage {
    pub fn new(model: &Model) -> Self {
        let goals = |id: EventId| {
            let nodes = model[id].nodes.iter().enumerate();
            let of_node = |(at, node): (usize, &Node)| match node.kind {
                NodeKind::Call { .. } => vec![Goal::Executable(id, at)],
                NodeKind::Decision => node.outgoing.iter().map(|&edge| Goal::Branch(id, edge)).collect(),
                _ => Vec::new(),
            };
            nodes.flat_map(of_node).collect()
        };
        let (zeros, missing) = (vec![0; model.events.len()], model.event_ids().map(goals).collect());
        Coverage { counts: zeros.clone(), missing, chances: zeros, leads: VecDeque::new() }
    }

    pub fn count(&self, event: EventId) -> usize {
        self.counts[event.0]
    }

    /// Gives one of the step's tasks and branches that no step had before, if it has any.
    pub fn record(&mut self, step: &Step) -> Option<Goal> {
        self.counts[step.event.0] += 1;
        let shows = |act: &Act, goal: Goal| match act {
            Act::Task(task) => goal == Goal::Executable(step.event, task.node),
            Act::Branch(edge) => goal == Goal::Branch(step.event, *edge),
        };
        self.missing[step.event.0].extract_if(.., |goal| step.acts.iter().any(|act| shows(act, *goal))).last()
    }

    pub fn missing(&self, event: EventId) -> &[Goal] {
        &self.missing[event.0]
    }

    /// Takes note that these events were tried at the node. A branch may be dead, so it gets ever fewer leads.
    pub fn tried(&mut self, node: NodeId, events: &[EventId]) {
        for &event in events.iter().filter(|event| !self.missing[event.0].is_empty()) {
            self.chances[event.0] += 1;
            self.leads.extend(self.chances[event.0].is_power_of_two().then_some((node, event)));
        }
    }

    /// A node, an event that is ready there, and what of that event is still missing.
    pub fn next_lead(&mut self) -> Option<(NodeId, EventId, Vec<Goal>)> {
        let (node, event) =
            std::iter::from_fn(|| self.leads.pop_front()).find(|lead| !self.missing[lead.1.0].is_empty())?;
        Some((node, event, self.missing[event.0].clone()))
    }

    /// For when the tree that the nodes belong to is dropped.
    pub fn forget_leads(&mut self) {
        self.leads.clear();
        self.chances.fill(0);
    }
}
