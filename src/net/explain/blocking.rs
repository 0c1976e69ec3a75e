//! Root causes of deadlocks and dead actions: finds the join that waits in vain, and the earlier choice that
//! sent its token elsewhere.
//!
//! These are heuristics for the wording of a finding. No verdict depends on them.

use std::collections::VecDeque;

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::{ElementId, ElementKind, PlaceId, TransitionId};

use super::{Account, Cause, Explainer};
use crate::net::{Engine, places_in};

/// How many blocked transitions are examined.
const SUSPECTS: usize = 8;

impl Explainer<'_> {
    /// The places from which a token could come to `place` without passing `join`, each with its distance.
    fn upstream(&self, place: PlaceId, join: TransitionId) -> AHashMap<PlaceId, usize> {
        let (mut distances, mut pending) = (AHashMap::from([(place, 0)]), VecDeque::from([(place, 0)]));
        let mut passed = AHashSet::from([join]);
        while let Some((place, distance)) = pending.pop_front() {
            for &producer in self.game.producers[place].iter().filter(|&&producer| passed.insert(producer)) {
                for &(input, _) in &self.game.net.transitions[producer].consume {
                    distances.entry(input).or_insert_with(|| {
                        pending.push_back((input, distance + 1));
                        distance + 1
                    });
                }
            }
        }
        distances
    }

    /// Explains how the choice at the place `choice` keeps a token from the input `missing` of `join`. If
    /// there is a run, `taken` is the step in it that made the choice.
    fn mismatch(
        &self,
        choice: PlaceId,
        taken: Option<TransitionId>,
        join: TransitionId,
        missing: PlaceId,
    ) -> Option<Cause> {
        let (net, diagram) = (self.game.net, &self.subject.diagram);
        let (split, node) = (self.node_at(choice)?, self.join_node(join)?);
        let is_message = |place| self.is_message(place);
        let inputs = || net.transitions[join].consume.iter().map(|arc| arc.0);
        let awaits_message = if taken.is_some() { is_message(missing) } else { inputs().any(is_message) };
        let joins =
            inputs().filter(|&place| net.places[place].element.is_some() && !is_message(place)).count() > 1;
        if split == node || !(awaits_message || joins) {
            return None;
        }
        let (split_name, name) = (self.name(split), self.name(node));
        let awaited = if awaits_message { "a message" } else { "a token" };
        let event_on_split = |id| self.boundary_event_of(id).filter(|&event| self.host(event) == Some(split));
        if let Some(event) = taken.and_then(event_on_split) {
            let text = format!(
                "{} can interrupt {split_name}, which leaves {name} waiting for {awaited}",
                self.describe(event)
            );
            return Some((text, vec![node, event]));
        }
        let upstream: AHashSet<_> = inputs()
            .filter(|&place| taken.is_none() || place == missing)
            .flat_map(|place| self.upstream(place, join).into_keys())
            .collect();
        let feeds = |id: &TransitionId| {
            net.transitions[*id].produce.iter().any(|arc| arc.0 != choice && upstream.contains(&arc.0))
        };
        if let Some(event) =
            self.game.consumers[choice].iter().copied().filter(feeds).find_map(event_on_split)
        {
            let event_name = self.describe(event);
            let text = format!(
                "{name} waits for {awaited} that comes only if {event_name} fires, and {split_name} can end without that"
            );
            return Some((text, vec![node, event]));
        }
        // A step of another node can take the token too, as when a subprocess is cancelled.
        let is_gateway = matches!(
            diagram[split].kind,
            ElementKind::Decision | ElementKind::Merge | ElementKind::Inclusive
        );
        if !is_gateway && self.flows().leaving[diagram.without_pin(split)] < 2 {
            return None;
        }
        let text = match diagram[split].kind {
            _ if awaits_message => format!("the choice at {split_name} leaves {name} waiting for a message"),
            ElementKind::Inclusive => {
                format!("inclusive split at {split_name} meets parallel join at {name}")
            }
            _ if is_gateway => format!("exclusive split at {split_name} meets parallel join at {name}"),
            _ => format!("the choice at {split_name} meets parallel join at {name}"),
        };
        Some((text, vec![node, split]))
    }

    /// The node at which a transition's inputs meet. Under UML's offers, that may be a join before the node
    /// that the transition belongs to.
    fn join_node(&self, join: TransitionId) -> Option<ElementId> {
        let inputs: Vec<_> = self.game.net.transitions[join].consume.iter().map(|arc| arc.0).collect();
        match self.nodes_at(&inputs)[..] {
            [only] if inputs.len() > 1 => Some(only),
            _ => self.element_of(join),
        }
    }

    /// A transition that has some of its tokens at the end of `run`, and the choice that withheld another.
    pub(super) fn blocked_join(
        &self,
        run: &[TransitionId],
        marking: &[u32],
        waiting: &[PlaceId],
    ) -> Option<Cause> {
        let (game, transitions) = (self.game, &self.game.net.transitions);
        let lacking = |join: TransitionId| {
            let missing = transitions[join].consume.iter().find(|arc| marking[arc.0] < arc.1)?.0;
            // An inclusive join needs no particular input, and nothing waits for a boundary event to fire.
            let is_optional =
                |node| self.subject.diagram[node].kind == ElementKind::Inclusive || self.host(node).is_some();
            // A hidden place is bookkeeping, except for the signal that an event waits for.
            let is_event = self
                .element_of(join)
                .is_some_and(|node| self.subject.diagram[node].kind == ElementKind::Event);
            let is_needed = (is_event || game.net.places[missing].element.is_some())
                && !self.element_of(join).is_some_and(is_optional);
            is_needed.then_some((join, missing))
        };
        let blocked =
            waiting.iter().flat_map(|&place| &game.consumers[place]).filter_map(|&join| lacking(join));
        let suspects: Vec<_> = blocked.take(SUSPECTS).collect();
        let diverted = |&(join, missing): &(TransitionId, PlaceId)| {
            let upstream = self.upstream(missing, join);
            let is_upstream = |arc: &&(PlaceId, u32)| upstream.contains_key(&arc.0);
            // If a token also waits further upstream, this join is only a consequence, and ranks lower.
            let is_first = !waiting.iter().any(|place| upstream.contains_key(place) && *place != missing);
            let leaving = run
                .iter()
                .rev()
                .filter(|&&id| id != join && !transitions[id].produce.iter().any(|arc| is_upstream(&arc)));
            let taken = leaving.flat_map(|&id| {
                transitions[id].consume.iter().filter(is_upstream).map(move |arc| (arc.0, id))
            });
            let mut choices = taken.filter(|&(place, _)| game.consumers[place].len() > 1).take(SUSPECTS);
            Some((
                !is_first,
                choices.find_map(|(choice, id)| self.mismatch(choice, Some(id), join, missing))?,
            ))
        };
        let unanswered = |&(join, missing): &(TransitionId, PlaceId)| {
            let join = self.join_node(join)?;
            let Some(spot) = game.net.places[missing].element else { return Some(self.waits_in_vain(join)) };
            let awaited = match self.subject.diagram[spot].kind {
                ElementKind::Message { from, .. } => format!("a message from {}", self.name(from)),
                _ if spot == join => "another token".to_owned(),
                _ => format!("a token on {}", self.describe(spot)),
            };
            Some((format!("{} waits for {awaited} that never comes", self.name(join)), vec![join, spot]))
        };
        let best = suspects.iter().filter_map(diverted).min_by_key(|suspect| suspect.0);
        best.map(|suspect| suspect.1).or_else(|| suspects.iter().find_map(unanswered))
    }

    fn waits_in_vain(&self, node: ElementId) -> Cause {
        (format!("what {} waits for never happens while it waits", self.name(node)), vec![node])
    }

    pub(super) fn dead_end(&self, waiting: &[PlaceId]) -> Option<Cause> {
        let node = self.node_at(*waiting.iter().find(|&&place| self.game.consumers[place].is_empty())?)?;
        Some((format!("there is no way on from {}", self.name(node)), vec![node]))
    }

    /// Explains an action none of whose transitions can fire. With `deep`, it follows dead steps backwards to
    /// the first.
    pub fn dead(
        &self,
        action: ElementId,
        transitions: &[TransitionId],
        fired: &[Option<Engine>],
        deep: bool,
    ) -> Account {
        let cause = match transitions.first() {
            None if let Some(reason) = self.closure(action) => Some((reason.to_owned(), Vec::new())),
            None if self.is_set_off_by_others(action) => {
                Some(("nothing throws what it catches".to_owned(), Vec::new()))
            }
            None if self.flows().entering[action].is_empty() => {
                Some(("no flow leads to it".to_owned(), Vec::new()))
            }
            Some(&transition) if deep => self.first_dead(transition, fired),
            _ => None,
        };
        let verb = if self.subject.diagram[action].is_event() { "happen" } else { "execute" };
        let mut account = Account::plain(format!("{} can never {verb}", self.name(action))).because(cause);
        account.culprits.retain(|&culprit| culprit != action);
        account.culprits.insert(0, action);
        account
    }

    fn is_set_off_by_others(&self, event: ElementId) -> bool {
        self.host(event).is_some() || self.subject.diagram[event].kind == ElementKind::Start
    }

    fn first_dead(&self, mut id: TransitionId, fired: &[Option<Engine>]) -> Option<Cause> {
        let (game, net) = (self.game, self.game.net);
        let never_marked = |&place: &PlaceId| {
            net.places[place].initial == 0 && game.producers[place].iter().all(|&id| fired[id].is_none())
        };
        let (mut visited, mut message) = (AHashSet::from([id]), None);
        while let Some(place) = net.transitions[id].consume.iter().map(|arc| arc.0).find(never_marked) {
            message = Some(place).filter(|&place| self.is_message(place)).or(message);
            match game.producers[place].iter().find(|&&producer| visited.insert(producer)) {
                Some(&producer) => id = producer,
                None => {
                    // If nodes wait for each other in a cycle, blame a message on that cycle, if there is
                    // one.
                    let is_circle = !game.producers[place].is_empty();
                    let Some(spot) = net.places[message.filter(|_| is_circle).unwrap_or(place)].element
                    else {
                        return self.element_of(id).map(|node| self.waits_in_vain(node));
                    };
                    let source = self.subject.diagram[spot].kind.ends().map(|(from, _)| from);
                    let reason = self.closure(spot).or_else(|| self.closure(source?));
                    let reason = reason.map_or(String::new(), |reason| format!(": {reason}"));
                    return Some((
                        format!("no token ever comes to {}{reason}", self.describe(spot)),
                        vec![spot],
                    ));
                }
            }
        }
        let step = &net.transitions[id];
        if step.consume.len() == 1 && step.updates.iter().any(|update| update.test.as_constant().is_none()) {
            let spot = step.choice.or(step.element)?;
            return Some((
                format!("the values that come to {} never meet its condition", self.describe(spot)),
                vec![spot],
            ));
        }
        // A call or a scope waits for its inside to drain, so the trouble may be a join in there.
        let is_stuck_join = |&inner: &TransitionId| {
            let inputs = &net.transitions[inner].consume;
            fired[inner].is_none() && inputs.len() > 1 && !inputs.iter().any(|arc| never_marked(&arc.0))
        };
        let inside = places_in(net, &net.transitions[id].guard)
            .into_iter()
            .flat_map(|place| game.consumers[place].iter().copied());
        let id = std::iter::once(id).chain(inside).find(is_stuck_join).unwrap_or(id);
        let node = self.join_node(id)?;
        let shown = net.transitions[id].consume.iter().filter(|arc| net.places[arc.0].element.is_some());
        let [first, .., last] = shown.collect::<Vec<_>>()[..] else {
            return Some(self.waits_in_vain(node));
        };
        let (one, other) = (self.upstream(first.0, id), self.upstream(last.0, id));
        let shared =
            one.iter().filter_map(|(&place, distance)| Some((distance + other.get(&place)?, place))).min();
        let choice = shared.map(|(_, place)| place).filter(|&place| game.consumers[place].len() > 1);
        let apart = || {
            (
                format!("the inputs of {} never hold their tokens at the same time", self.name(node)),
                vec![node],
            )
        };
        Some(choice.and_then(|choice| self.mismatch(choice, None, id, first.0)).unwrap_or_else(apart))
    }
}
