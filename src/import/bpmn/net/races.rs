//! Whether the instances of a part could tell from a shared variable that they overlap. The net runs them in turn.
//!
//! Most parts cannot: they read a variable just after a task that may have given it any value, so whatever another
//! instance writes meanwhile is nothing new. A race needs a read that relies on something earlier.

use std::collections::{BTreeMap, BTreeSet};

use ahash::AHashSet;
use bauml_lang::workflow::{Basis, SlotId, Updates};

use super::Builder;
use crate::import::bpmn::graph::{Graph, Kind, NodeId};
use crate::import::bpmn::split::Split;

/// The start of a node, or with `true` its end. Each is one step.
type Moment = (NodeId, bool);

/// The moments at which one slot is used.
#[derive(Default)]
struct Uses {
    is_written: bool,
    /// Its value from an earlier moment is read.
    reads: BTreeSet<Moment>,
    /// It is given a stated value.
    sets: BTreeSet<Moment>,
    /// It is left with any value, and nothing is learnt of that.
    frees: AHashSet<Moment>,
    /// It is left with a value that was tested or stated.
    knows: AHashSet<Moment>,
}

fn note(uses: &mut BTreeMap<SlotId, Uses>, moment: Moment, updates: &Updates, tested: Vec<SlotId>) {
    let read = |uses: &mut BTreeMap<SlotId, Uses>, slot| {
        let slot = uses.entry(slot).or_default();
        if !slot.frees.remove(&moment) && !slot.knows.contains(&moment) {
            slot.reads.insert(moment);
        }
        slot.knows.insert(moment);
    };
    for update in updates {
        // This gives the opaque parts their values, which no other step sees.
        if update.basis == Basis::Unseen {
            continue;
        }
        update.test.reads().into_iter().for_each(|slot| read(uses, slot));
        for &slot in &update.writes {
            let slot = uses.entry(slot).or_default();
            slot.is_written = true;
            if update.test.as_constant() == Some(true) {
                slot.sets.remove(&moment);
                slot.frees.insert(moment);
                slot.knows.remove(&moment);
            } else {
                slot.sets.insert(moment);
                slot.knows.insert(moment);
            }
        }
    }
    tested.into_iter().for_each(|slot| read(uses, slot));
}

impl Uses {
    /// Whether a read relies on an earlier moment of its instance, or on seeing what another read sees.
    fn is_raced(&self, graph: &Graph, members: &AHashSet<NodeId>, roots: &[NodeId]) -> bool {
        if !self.is_written {
            return false;
        }
        let has_rival =
            self.knows.iter().chain(&self.reads).chain(&self.sets).collect::<AHashSet<_>>().len() > 1;
        let (mut pending, mut seen) = (Vec::from_iter(self.reads.iter().copied()), AHashSet::new());
        while let Some((id, is_end)) = pending.pop() {
            let node = &graph.nodes[id];
            let earlier: Vec<Moment> = match is_end {
                true => Vec::from_iter(node.body.is_none().then_some((id, false))),
                false if roots == [id] => Vec::new(),
                false => node.incoming.iter().map(|&flow| (graph.flows[flow].from, true)).collect(),
            };
            let is_again = !is_end && node.repetition.is_some() && roots != [id];
            if earlier.is_empty() && has_rival {
                return true;
            }
            for moment in earlier.into_iter().chain(is_again.then_some((id, true))) {
                let from = &graph.nodes[moment.0];
                let forks = moment.1
                    && from.outgoing.len() > 1
                    && !matches!(from.kind, Kind::Exclusive | Kind::EventBased);
                let is_member = members.contains(&moment.0);
                if self.knows.contains(&moment) || ((forks || !is_member) && has_rival) {
                    return true;
                } else if is_member && !self.frees.contains(&moment) && seen.insert(moment) {
                    pending.push(moment);
                }
            }
        }
        false
    }
}

/// What a node, with all that it holds, states of the values around it.
#[derive(PartialEq, Eq)]
pub enum Effect {
    None,
    /// A second run right after the first would add nothing.
    Sets,
    /// It reads a variable that it also writes.
    Computes,
}

impl Builder<'_> {
    pub fn effect_on_values(&mut self, id: NodeId) -> Effect {
        let (graph, mut pending) = (self.graph, vec![id]);
        let (mut read, mut written) = (AHashSet::new(), AHashSet::<SlotId>::new());
        while let Some(id) = pending.pop().filter(|_| !graph.slots.is_empty() && !self.budget.is_spent()) {
            let node = &graph.nodes[id];
            pending.extend(node.body.iter().flat_map(|&body| &graph.scopes[body].nodes));
            let tests = node.outgoing.iter().filter_map(|&flow| graph.flows[flow].test.as_ref());
            read.extend(tests.flat_map(|test| test.reads()));
            let updates = [&node.before_rounds, &node.before, &node.after, &node.after_rounds];
            for update in updates.into_iter().flatten().filter(|update| update.basis == Basis::Stated) {
                read.extend(update.test.reads());
                written.extend(&update.writes);
            }
            self.budget.spend(1);
        }
        match written.is_empty() {
            true => Effect::None,
            false if read.is_disjoint(&written) => Effect::Sets,
            false => Effect::Computes,
        }
    }

    /// The name of a variable on which overlapping instances of these nodes, with all that they hold, may race.
    pub fn raced_variable(&mut self, roots: &[NodeId]) -> Option<String> {
        let graph = self.graph;
        if graph.slots.is_empty() || self.budget.is_spent() {
            return None;
        }
        let (mut pending, mut members) = (roots.to_vec(), AHashSet::new());
        let (mut uses, mut own, mut may_differ) = (BTreeMap::new(), AHashSet::<SlotId>::new(), false);
        while let Some(id) = pending.pop() {
            members.insert(id);
            let (node, is_inner) = (&graph.nodes[id], roots != [id]);
            let body = node.body.map(|body| &graph.scopes[body]);
            pending.extend(body.iter().flat_map(|body| &body.nodes));
            own.extend(
                body.iter().flat_map(|body| &body.fresh).flat_map(|fresh| &fresh.writes).chain(&node.locals),
            );
            let flows = node.outgoing.iter().filter(|_| is_inner);
            let tested =
                flows.filter_map(|&flow| graph.flows[flow].test.as_ref()).flat_map(|test| test.reads());
            let [first, last] =
                [&node.before_rounds, &node.after_rounds].map(|list| if is_inner { &list[..] } else { &[] });
            let (before, after) = ([first, &node.before].concat(), [&node.after, last].concat());
            self.budget
                .spend(1 + before.iter().chain(&after).map(|update| update.writes.len() / 8).sum::<usize>());
            may_differ |= (is_inner && Split::of(graph, id).is_choice())
                || before.iter().chain(&after).any(|update| !update.test.reads().is_empty());
            note(&mut uses, (id, false), &before, Vec::new());
            note(&mut uses, (id, true), &after, tested.collect());
        }
        uses.retain(|slot, _| !own.contains(slot));
        let raced = uses.iter().find(|(_, uses)| uses.is_raced(graph, &members, roots));
        // Two variables that are set in different steps may end with the values of different instances.
        let mut set = uses.iter().filter(|(_, uses)| may_differ && !uses.sets.is_empty());
        let mixed = set.next().and_then(|(_, first)| set.find(|(_, other)| other.sets != first.sets));
        raced.or(mixed).map(|(&slot, _)| graph.slots[slot].name.clone())
    }
}
