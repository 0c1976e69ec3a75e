//! Signals that stay within their process instance. One reaches the events that wait for it at that moment,
//! and is not kept for any that start to wait later.
//!
//! A throw sets the `heard` flag of every catcher, waiting or not, and a catcher's flag is cleared when it
//! starts to wait. That spares a step for each set of catchers that could be waiting. If several tokens
//! wait at one catcher, its flag stays set until the last has left.

use ahash::AHashMap;
use bauml_lang::workflow::{Condition, PlaceId, Transition};

use super::{Builder, set};
use crate::import::bpmn::graph::NodeId;

impl Builder<'_> {
    /// The places of the token with which a catch event or a boundary event waits.
    fn waiting_places(&self, catcher: NodeId) -> Vec<PlaceId> {
        let node = &self.graph.nodes[catcher];
        let host = node.host.and_then(|host| self.places.nodes[host].running);
        node.incoming.iter().map(|&flow| self.places.flows[flow]).chain(host).collect()
    }

    pub fn send_signal(&self, id: NodeId, step: Transition) -> Transition {
        self.graph.nodes[id]
            .signals
            .iter()
            .fold(step, |step, &catcher| set(step, self.places.nodes[catcher].heard))
    }

    /// A pass over the finished net. It clears each `heard` flag when its catcher starts to wait. A catcher
    /// whose flag is set gets priority over the steps that compete for its token, and over the next signal.
    pub fn deliver_signals(&mut self) {
        let (mut flags_at, mut entries) =
            (AHashMap::<PlaceId, Vec<PlaceId>>::new(), AHashMap::<PlaceId, Vec<PlaceId>>::new());
        let (mut waiting_of, mut catcher_of) = (AHashMap::new(), AHashMap::new());
        for (id, node) in self.graph.nodes.iter().enumerate() {
            let Some(heard) = self.places.nodes[id].heard else { continue };
            // An event subprocess listens from the entry of its parent.
            if let Some(subprocess) = self.graph.event_subprocess(node.scope).filter(|_| node.is_start) {
                let ready = self.places.scopes[self.graph.nodes[subprocess].scope].ready;
                entries.entry(ready).or_default().push(heard);
            }
            let waiting = self.waiting_places(id);
            waiting.iter().for_each(|&place| flags_at.entry(place).or_default().push(heard));
            waiting_of.insert(heard, waiting);
            catcher_of.insert(heard, id);
        }
        if waiting_of.is_empty() {
            return;
        }
        for mut step in std::mem::take(&mut self.net.transitions) {
            let moved = |arcs: &[(PlaceId, u32)], others: &[(PlaceId, u32)]| -> Vec<_> {
                let others: ahash::AHashSet<_> = others.iter().map(|arc| arc.0).collect();
                arcs.iter().map(|arc| arc.0).filter(|place| !others.contains(place)).collect()
            };
            let (taken, given) = (moved(&step.consume, &step.produce), moved(&step.produce, &step.consume));
            let flags = |places: &[PlaceId], table: &AHashMap<_, Vec<_>>| -> Vec<PlaceId> {
                places.iter().filter_map(|place| table.get(place)).flatten().copied().collect()
            };
            let rivals = flags(&taken, &flags_at);
            if !rivals.is_empty() && !taken.iter().any(|place| waiting_of.contains_key(place)) {
                step = step.when(Condition::Empty(rivals));
            }
            for waiting in
                given.iter().filter_map(|flag| waiting_of.get(flag)).filter(|waiting| !waiting.is_empty())
            {
                let is_settled =
                    vec![Condition::Empty(waiting.clone()), Condition::Empty(flags(waiting, &flags_at))];
                step = step.when(Condition::Any(is_settled));
            }
            // A token that comes after the signal lets those that heard it leave first.
            for flag in flags(&given, &flags_at).into_iter().filter(|flag| !taken.contains(flag)) {
                let nobody_waits = Condition::Empty(waiting_of[&flag].clone());
                if given.contains(&flag) {
                    self.narrow_signal(catcher_of[&flag], step.enabling().and(!nobody_waits.clone()));
                }
                step = step.when(Condition::Any(vec![nobody_waits, Condition::Empty(vec![flag])]));
            }
            let cleared: indexmap::IndexSet<_> =
                flags(&given, &flags_at).into_iter().chain(flags(&given, &entries)).collect();
            step.produce.retain(|arc| !cleared.contains(&arc.0));
            let heard = taken.iter().find(|&flag| waiting_of.contains_key(flag) && !cleared.contains(flag));
            let mut step = step.resets(cleared);
            if let Some(&heard) = heard
                && let Some(others_wait) = others_wait(&waiting_of[&heard], &taken)
            {
                self.add(step.clone().when(others_wait.clone()).produces([heard]));
                step = step.when(!others_wait);
            }
            self.add(step);
        }
    }
}

/// That more tokens are waiting than the one which a step takes. `None` if it takes none.
fn others_wait(waiting: &[PlaceId], taken: &[PlaceId]) -> Option<Condition> {
    let &left = waiting.iter().find(|place| taken.contains(place))?;
    let elsewhere = waiting.iter().copied().filter(|&place| place != left).collect();
    Some(Condition::Any(vec![Condition::AtLeast(left, 2), !Condition::Empty(elsewhere)]))
}
