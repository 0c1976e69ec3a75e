//! The diagram's names for places and transitions.

use ahash::AHashSet;
use bauml_lang::workflow::{ElementId, PlaceId, TransitionId};

use super::Explainer;

/// How many names a message lists.
const LISTED: usize = 4;

impl Explainer<'_> {
    pub(super) fn element_of(&self, transition: TransitionId) -> Option<ElementId> {
        self.game.net.transitions[transition].element
    }

    /// The node in front of which, or in which, a token on this place waits.
    pub(super) fn node_at(&self, place: PlaceId) -> Option<ElementId> {
        let element = self.game.net.places[place].element?;
        Some(self.subject.diagram[element].kind.ends().map_or(element, |(_, to)| to))
    }

    pub(super) fn nodes_at(&self, places: &[PlaceId]) -> Vec<ElementId> {
        self.distinct(places.iter().filter_map(|&place| self.node_at(place)))
    }

    /// The marked places that must drain. A running call or container is left out if more is known.
    pub(super) fn waiting(&self, marking: &[u32]) -> Vec<PlaceId> {
        let places = &self.game.net.places;
        let mut waiting: Vec<_> =
            (0..places.len()).filter(|&place| marking[place] > 0 && places[place].must_drain).collect();
        let parent = |element: ElementId| self.subject.diagram[element].parent;
        let holders: AHashSet<_> = waiting.iter().filter_map(|&place| parent(self.node_at(place)?)).collect();
        waiting.retain(|&place| places[place].element.is_none_or(|element| !holders.contains(&element)));
        waiting
    }

    pub(super) fn distinct(&self, elements: impl Iterator<Item = ElementId>) -> Vec<ElementId> {
        let mut seen = AHashSet::new();
        elements.filter(|&element| seen.insert(element)).collect()
    }

    pub(super) fn name(&self, element: ElementId) -> String {
        format!("`{}`", self.subject.diagram[element].title())
    }

    pub(super) fn describe(&self, id: ElementId) -> String {
        let element = &self.subject.diagram[id];
        match element.kind.ends() {
            Some((from, to)) => format!("the {} from {} to {}", element.noun, self.name(from), self.name(to)),
            None => format!("the {} {}", element.noun, self.name(id)),
        }
    }

    pub(super) fn list(&self, elements: &[ElementId]) -> String {
        let mut names: Vec<_> = elements.iter().take(LISTED).map(|&element| self.name(element)).collect();
        if elements.len() > LISTED {
            names.push(format!("{} more", elements.len() - LISTED));
        }
        match names.split_last() {
            Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
            _ => names.concat(),
        }
    }
}
