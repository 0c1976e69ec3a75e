//! Petri-net files: PNML, LoLA and Woflan's TPN. Each reader fills a [`Draft`], which finds the net's
//! start and its ends.

mod data;
pub mod lola;
pub mod pnml;
mod scanner;
pub mod tpn;
mod vocabulary;

use ahash::AHashSet;
use bauml_lang::source::{Diagnostic, Span};
use bauml_lang::workflow::{
    Arc, Behaviour, Condition, Diagram, Element, ElementId, ElementKind, ImproperEnd, Net, Place, PlaceId,
    Transition, TransitionId, Workflow,
};

use super::budget::SizeBudget;

/// The most tokens on a place at the start, and the heaviest arc.
const MOST_TOKENS: u32 = 1_000_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum ArcKind {
    Takes,
    Puts,
    /// Needs the tokens, and leaves them.
    Reads,
    /// Needs fewer tokens than its weight.
    Inhibits,
    Resets,
}

#[derive(Default)]
struct Draft {
    diagram: Diagram,
    net: Net,
    /// The element of each place.
    places: Vec<ElementId>,
    final_markings: Vec<Vec<Arc>>,
}

impl Draft {
    fn place(&mut self, id: &str, name: &str, span: Span) -> PlaceId {
        let element = self.diagram.add(Element::new(ElementKind::Place, id, name, span));
        self.places.push(element);
        self.net.add_place(Place { must_be_safe: false, ..Place::control(element) })
    }

    fn transition(&mut self, id: &str, name: &str, span: Span) -> TransitionId {
        let element = Element { noun: "transition", ..Element::new(ElementKind::Action, id, name, span) };
        self.net.add_transition(Transition::executing(self.diagram.add(element)))
    }

    /// Returns its element.
    fn arc(&mut self, kind: ArcKind, (place, weight): Arc, id: TransitionId, span: Span) -> ElementId {
        let transition = &mut self.net.transitions[id];
        let guard = match kind {
            ArcKind::Reads => Condition::AtLeast(place, weight),
            ArcKind::Inhibits => !Condition::AtLeast(place, weight),
            _ => Condition::TRUE,
        };
        transition.guard = std::mem::take(&mut transition.guard).and(guard);
        match kind {
            ArcKind::Takes => transition.consume.push((place, weight)),
            ArcKind::Puts => transition.produce.push((place, weight)),
            ArcKind::Resets => transition.reset.push(place),
            ArcKind::Reads | ArcKind::Inhibits => {}
        }
        let (place, transition) = (self.places[place], transition.element.unwrap_or_default());
        let (from, to) = if kind == ArcKind::Puts { (transition, place) } else { (place, transition) };
        self.diagram
            .add(Element { noun: "arc", ..Element::new(ElementKind::Flow { from, to }, "", "", span) })
    }

    fn finish(mut self, name: String, span: Span) -> Result<Workflow, Diagnostic> {
        let refuse = |lack: &str, help: &str| {
            Diagnostic::new(span, format!("this is not a workflow net: it has {lack}"), help)
        };
        if self.net.places.iter().all(|place| place.initial == 0) {
            let [source] = self.net.sources()[..] else {
                let help = "mark the place where a case starts";
                return Err(refuse("no initial marking, and not exactly one source place", help));
            };
            self.net.places[source].initial = 1;
        }
        let sinks = self.net.sinks();
        self.final_markings.iter_mut().for_each(|marking| marking.retain(|arc| arc.1 > 0));
        self.final_markings.retain(|marking| !marking.is_empty());
        if !self.final_markings.is_empty() {
            self.end_at_final_markings(span)?;
        } else if !sinks.is_empty() {
            self.net.end_at_sinks(&sinks);
        } else {
            return Err(refuse(
                "no sink place and no final marking",
                "add a place where a case ends, with no arc out of it",
            ));
        }
        self.add_improper_ends(&sinks);
        Ok(Workflow::new(name, span, self.diagram, Behaviour::NetFile(self.net)))
    }

    fn end_at_final_markings(&mut self, span: Span) -> Result<(), Diagnostic> {
        self.final_markings
            .iter()
            .flatten()
            .for_each(|&(place, _)| self.net.places[place].must_drain = false);
        let kept: Vec<_> =
            (0..self.places.len()).filter(|&place| !self.net.places[place].must_drain).collect();
        let mut budget = SizeBudget::default();
        budget.spend(kept.len().saturating_mul(self.final_markings.len()));
        budget.check(span)?;
        let exactly = |marking: &Vec<Arc>| {
            let counted = marking.iter().flat_map(|&(place, tokens)| {
                [Condition::AtLeast(place, tokens), !Condition::AtLeast(place, tokens + 1)]
            });
            let marked: AHashSet<_> = marking.iter().map(|arc| arc.0).collect();
            let others: Vec<_> = kept.iter().copied().filter(|place| !marked.contains(place)).collect();
            Condition::All(counted.chain((!others.is_empty()).then_some(Condition::Empty(others))).collect())
        };
        self.net.proper_end =
            Condition::Drained.and(Condition::Any(self.final_markings.iter().map(exactly).collect()));
        Ok(())
    }

    /// A sink is marked once, unless a final marking puts more there.
    fn add_improper_ends(&mut self, sinks: &[PlaceId]) {
        let mut most = vec![None; self.places.len()];
        for &(place, tokens) in self.final_markings.iter().flatten() {
            most[place] = most[place].max(Some(tokens));
        }
        for &sink in sinks {
            let wanted = most[sink];
            let (full, element) = (wanted.unwrap_or(1), self.places[sink]);
            let mut add = |condition, problem: &str| {
                let message = format!("the sink `{}` {problem}", self.diagram[element].title());
                self.net.improper_ends.push(ImproperEnd { condition, message, element: Some(element) });
            };
            add(
                Condition::AtLeast(sink, full + 1),
                if full == 1 { "is marked twice" } else { "gets too many tokens" },
            );
            if sinks.len() == 1 && (wanted.is_some() || self.final_markings.is_empty()) {
                add(
                    Condition::AtLeast(sink, full).and(!Condition::Drained),
                    "is marked while other tokens remain",
                );
            }
        }
    }
}

/// A number of tokens.
fn count(text: &str, span: Span) -> Result<u32, Diagnostic> {
    let help = || format!("write a whole number from 0 to {MOST_TOKENS}");
    let number = text.parse().ok().filter(|&number| number <= MOST_TOKENS);
    number.ok_or_else(|| Diagnostic::new(span, format!("`{text}` is not a number of tokens"), help()))
}
