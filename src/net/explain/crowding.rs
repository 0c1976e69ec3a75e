//! Root causes of a lack of synchronisation, where two tokens come to one flow: the split that made them, and
//! the merge at which they meet.

use ahash::AHashSet;
use bauml_lang::workflow::{ElementId, ElementKind, PlaceId, TransitionId};

use super::history::History;
use super::{Account, Cause, Explainer};
use crate::net::Stop;
use crate::net::game::Run;
use crate::net::sat::up_to_overflow;
use crate::runtime::Fault;

impl Explainer<'_> {
    pub(super) fn crowding(&self, place: PlaceId) -> String {
        let spot = self.game.net.places[place].element;
        format!("{} can hold two tokens", spot.map_or("a place".to_owned(), |spot| self.describe(spot)))
    }

    pub(super) fn overflow(&self, run: Run) -> Result<Account, Stop> {
        let game = self.game;
        let crowded = |run: &[TransitionId]| game.unsafe_place(&game.replay(run).ok()?);
        let mut run = self.without_cycles(run)?;
        let history = History::of(game, &run);
        let origins = history.origins(crowded(&run).ok_or(Stop::Fault(Fault::Replay))?);
        // The two tokens may have travelled one behind the other, so look for where they first met.
        let candidates = [history.first_meeting(&origins), Some(origins)].into_iter().flatten();
        let mut shorter = candidates.filter_map(|steps| up_to_overflow(game, history.slice(&steps)).ok());
        run = shorter.find(|shorter| self.allows(shorter)).unwrap_or(run.clone());

        let place = crowded(&run).ok_or(Stop::Fault(Fault::Replay))?;
        let (spot, cause) = (game.net.places[place].element, self.lack_of_synchronisation(&run, place));
        Ok(self.shown(self.crowding(place), spot.into_iter().collect(), &run, None)?.because(cause))
    }

    fn lack_of_synchronisation(&self, run: &[TransitionId], place: PlaceId) -> Option<Cause> {
        let history = History::of(self.game, run);
        let origins = history.origins(place);
        let merge = self.merge_behind(place, origins.iter().map(|&step| run[step]).collect());
        let forking = history.common_ancestor(&origins);
        let Some((step, fork)) = forking.and_then(|step| Some((step, self.fork_of(run[step])?))) else {
            return merge.map(|merge| {
                (format!("nothing synchronises the tokens that meet at {}", self.name(merge)), vec![merge])
            });
        };
        let comes_again = history.descendants(step).any(|later| self.fork_of(run[later]) == Some(fork));
        if comes_again && self.host(fork).is_none() && self.lies_on_a_loop(fork) {
            let text =
                format!("{} lies on a loop, and each round sends out another token", self.describe(fork));
            return Some((text, vec![fork]));
        }
        let merge = merge?;
        let text = match self.host(fork) {
            Some(host) => format!(
                "{} does not interrupt {}, and their tokens meet at {}",
                self.describe(fork),
                self.name(host),
                self.name(merge)
            ),
            None => format!("{} meets {}", self.forking(fork), self.merging(merge)),
        };
        Some((text, vec![merge, fork]))
    }

    fn lies_on_a_loop(&self, node: ElementId) -> bool {
        let (mut seen, mut pending) = (AHashSet::new(), vec![node]);
        while let Some(later) = pending.pop() {
            let earlier = self.flows().entering[later].iter().copied().chain(self.host(later));
            pending.extend(earlier.filter(|&earlier| seen.insert(earlier)));
        }
        seen.contains(&node)
    }

    /// The element that makes several tokens of one in this step, if the diagram shows it doing so.
    pub(super) fn fork_of(&self, transition: TransitionId) -> Option<ElementId> {
        let has_ways = |&element: &ElementId| {
            self.flows().leaving[element] > 1 && self.subject.diagram[element].kind != ElementKind::Decision
        };
        self.boundary_event_of(transition).or(self.element_of(transition).filter(has_ways))
    }

    /// Such as "parallel split at `A`". A node that is no gateway splits just the same, by its several flows.
    pub(super) fn forking(&self, fork: ElementId) -> String {
        let is_inclusive = self.subject.diagram[fork].kind == ElementKind::Inclusive;
        format!("{} split at {}", if is_inclusive { "inclusive" } else { "parallel" }, self.name(fork))
    }

    fn merging(&self, merge: ElementId) -> String {
        match self.subject.diagram[merge].kind {
            ElementKind::Merge | ElementKind::Decision => format!("exclusive merge at {}", self.name(merge)),
            _ => format!("flows that merge unsynchronised at {}", self.name(merge)),
        }
    }

    /// Where two paths become one: the nearest node with several ways in, at or before the crowded place.
    /// There is none if that node is a join, which takes its tokens together.
    fn merge_behind(&self, place: PlaceId, producers: Vec<TransitionId>) -> Option<ElementId> {
        let diagram = &self.subject.diagram;
        let elements: Vec<_> = producers.iter().map(|&id| self.element_of(id)).collect();
        let last = match elements[..] {
            [Some(one), Some(other)] if one == other => one,
            _ => self.node_at(place)?,
        };
        let entering = |node: ElementId| &self.flows().entering[node][..];
        let back = |&node: &ElementId| if let [from] = entering(node) { Some(*from) } else { None };
        let merge = std::iter::successors(Some(last), back).take(diagram.elements.len()).last()?;
        let is_join =
            matches!(diagram[merge].kind, ElementKind::Join | ElementKind::Fork | ElementKind::Inclusive);
        let fires_for_each = |id: TransitionId| {
            let flows = self.game.net.transitions[id].consume.iter().filter(|arc| self.is_flow(arc.0));
            self.element_of(id) != Some(merge) || flows.count() < entering(merge).len()
        };
        (entering(merge).len() > 1 && !is_join && (0..self.game.net.transitions.len()).all(fires_for_each))
            .then_some(merge)
    }
}
