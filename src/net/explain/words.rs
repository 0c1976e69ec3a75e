//! The diagram's names for places and transitions.

use ahash::AHashSet;
use bauml_lang::workflow::{ElementId, ElementKind, PlaceId, TransitionId};

use super::Explainer;

/// How many names a message lists.
const LISTED: usize = 4;

/// The diagram's flows by node. One at a pin counts for the pin's action.
pub struct Flows {
    /// The node at the other end of each flow that enters it.
    pub entering: Vec<Vec<ElementId>>,
    pub leaving: Vec<usize>,
}

impl Explainer<'_> {
    pub(super) fn flows(&self) -> &Flows {
        self.flows.get_or_init(|| {
            let diagram = &self.subject.diagram;
            let count = diagram.elements.len();
            let mut flows = Flows { entering: vec![Vec::new(); count], leaving: vec![0; count] };
            for element in &diagram.elements {
                if let ElementKind::Flow { from, to } = element.kind {
                    flows.entering[diagram.without_pin(to)].push(diagram.without_pin(from));
                    flows.leaving[diagram.without_pin(from)] += 1;
                }
            }
            flows
        })
    }

    pub(super) fn is_flow(&self, place: PlaceId) -> bool {
        let element = self.game.net.places[place].element;
        element.is_some_and(|element| matches!(self.subject.diagram[element].kind, ElementKind::Flow { .. }))
    }

    pub(super) fn is_message(&self, place: PlaceId) -> bool {
        let element = self.game.net.places[place].element;
        element
            .is_some_and(|element| matches!(self.subject.diagram[element].kind, ElementKind::Message { .. }))
    }

    /// The activity of a boundary event.
    pub(super) fn host(&self, event: ElementId) -> Option<ElementId> {
        self.subject.diagram.host(event).filter(|_| self.subject.diagram[event].kind == ElementKind::Event)
    }

    /// The boundary event that a transition fires, or throws to.
    pub(super) fn boundary_event_of(&self, transition: TransitionId) -> Option<ElementId> {
        let net = self.game.net;
        let marked = net.transitions[transition].produce.iter().filter_map(|arc| net.places[arc.0].element);
        self.element_of(transition).into_iter().chain(marked).find(|&element| self.host(element).is_some())
    }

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
        self.subject.diagram[element].phrase()
    }

    pub(super) fn describe(&self, id: ElementId) -> String {
        let element = &self.subject.diagram[id];
        match element.kind.ends() {
            Some((from, to)) => format!("the {} from {} to {}", element.noun, self.name(from), self.name(to)),
            None => element.phrase_with_noun(),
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
