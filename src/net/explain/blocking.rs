//! Why a transition waits in vain: the choice that sent its token elsewhere.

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

    fn mismatch(&self, choice: PlaceId, join: TransitionId) -> Option<Cause> {
        let inputs = self.game.net.transitions[join].consume.iter();
        let mut spots = inputs.filter_map(|arc| self.game.net.places[arc.0].element);
        let receives =
            spots.any(|spot| matches!(self.subject.diagram[spot].kind, ElementKind::Message { .. }));
        let (split, join) = (self.node_at(choice)?, self.join_node(join)?);
        if receives {
            let text = format!(
                "the choice at {} leaves {} waiting for a message",
                self.name(split),
                self.name(join)
            );
            return Some((text, vec![join, split]));
        }
        Some((
            format!("exclusive split at {} meets parallel join at {}", self.name(split), self.name(join)),
            vec![join, split],
        ))
    }

    /// The node at which a transition's inputs meet, which under UML's offers may lie before its own.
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
            Some((join, transitions[join].consume.iter().find(|arc| marking[arc.0] < arc.1)?.0))
        };
        let blocked =
            waiting.iter().flat_map(|&place| &game.consumers[place]).filter_map(|&join| lacking(join));
        let suspects: Vec<_> = blocked.take(SUSPECTS).collect();
        let diverted = |&(join, missing): &(TransitionId, PlaceId)| {
            let upstream = self.upstream(missing, join);
            let is_upstream = |arc: &&(PlaceId, u32)| upstream.contains_key(&arc.0);
            // A join further up that still waits is the better suspect.
            let is_first = !waiting.iter().any(|place| upstream.contains_key(place) && *place != missing);
            let leaving = run
                .iter()
                .rev()
                .filter(|&&id| id != join && !transitions[id].produce.iter().any(|arc| is_upstream(&arc)));
            let taken = leaving.flat_map(|&id| transitions[id].consume.iter().filter(is_upstream));
            let choice = taken.map(|arc| arc.0).find(|&place| game.consumers[place].len() > 1)?;
            Some((!is_first, self.mismatch(choice, join)?))
        };
        let unanswered = |&(join, missing): &(TransitionId, PlaceId)| {
            let (join, spot) = (self.join_node(join)?, game.net.places[missing].element?);
            Some((
                format!("{} waits for a token on {} that never comes", self.name(join), self.describe(spot)),
                vec![join, spot],
            ))
        };
        let best = suspects.iter().filter_map(diverted).min_by_key(|suspect| suspect.0);
        best.map(|suspect| suspect.1).or_else(|| suspects.iter().find_map(unanswered))
    }

    pub(super) fn dead_end(&self, waiting: &[PlaceId]) -> Option<Cause> {
        let node = self.node_at(*waiting.iter().find(|&&place| self.game.consumers[place].is_empty())?)?;
        Some((format!("there is no way on from {}", self.name(node)), vec![node]))
    }

    /// An action none of whose transitions fires. To go `deep` is to follow dead steps back to the first.
    pub fn dead(
        &self,
        action: ElementId,
        transitions: &[TransitionId],
        fired: &[Option<Engine>],
        deep: bool,
    ) -> Account {
        let cause = match transitions.first() {
            None => Some(("no flow leads to it".to_owned(), Vec::new())),
            Some(&transition) if deep => self.first_dead(transition, fired),
            Some(_) => None,
        };
        let mut account = Account::plain(format!("{} can never execute", self.name(action))).because(cause);
        account.culprits.retain(|&culprit| culprit != action);
        account.culprits.insert(0, action);
        account
    }

    fn first_dead(&self, mut id: TransitionId, fired: &[Option<Engine>]) -> Option<Cause> {
        let (game, net) = (self.game, self.game.net);
        let never_marked = |&place: &PlaceId| {
            net.places[place].initial == 0 && game.producers[place].iter().all(|&id| fired[id].is_none())
        };
        let mut visited = AHashSet::from([id]);
        while let Some(place) = net.transitions[id].consume.iter().map(|arc| arc.0).find(never_marked) {
            match game.producers[place].iter().find(|&&producer| visited.insert(producer)) {
                Some(&producer) => id = producer,
                None => {
                    let spot = net.places[place].element.or(self.element_of(id))?;
                    return Some((format!("no token ever comes to {}", self.describe(spot)), vec![spot]));
                }
            }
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
        let [first, .., last] = net.transitions[id].consume[..] else {
            return Some((format!("what {} waits for never happens", self.name(node)), vec![node]));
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
        Some(choice.and_then(|choice| self.mismatch(choice, id)).unwrap_or_else(apart))
    }
}
