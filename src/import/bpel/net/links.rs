//! Links, join conditions and dead-path elimination.
//!
//! A link is `open` until it has a status, and then false unless `truth` is marked. So one step
//! can eliminate a whole dead path: it empties `open` for every link that leaves it.

use bauml_lang::workflow::{Access, Condition, Place, PlaceId, Transition};

use super::Builder;
use super::values::outcomes;
use crate::import::bpel::process::{ActivityId, Fault, LinkId};

#[derive(Clone, Copy, Default)]
pub struct Status {
    open: PlaceId,
    truth: PlaceId,
}

impl Builder<'_> {
    /// Makes the places of a flow's links. Returns the `open` ones and the `truth` ones.
    pub(super) fn declare_links(&mut self, links: &[LinkId]) -> (Vec<PlaceId>, Vec<PlaceId>) {
        for &link in links {
            let truth = Place { element: Some(self.process.links[link].element), ..Place::flag() };
            self.links[link] = Status { open: self.flag(), truth: self.cancellable(truth) };
        }
        links.iter().map(|&link| (self.links[link].open, self.links[link].truth)).unzip()
    }

    /// What to empty when these activities will not run.
    pub(super) fn open_links(&self, dead: impl IntoIterator<Item = ActivityId>) -> Vec<PlaceId> {
        let links = dead.into_iter().flat_map(|id| &self.process.activities[id].links.leaving);
        links.map(|&link| self.links[link].open).collect()
    }

    /// Adds the join before an activity. Returns the place from which the activity proper starts.
    pub(super) fn await_links(&mut self, id: ActivityId, from: PlaceId, to: PlaceId) -> PlaceId {
        let activity = &self.process.activities[id];
        let links = &activity.links;
        if links.targets.is_empty() {
            return from;
        }
        let (open, truths): (Vec<_>, Vec<_>) =
            links.targets.iter().map(|&l| (self.links[l].open, self.links[l].truth)).unzip();
        let accesses =
            links.targets.iter().map(|&link| Access::Read(self.process.links[link].variable)).collect();
        let step = Transition { accesses, decides: true, ..Transition::default() };
        let step = step.consumes([from]).when(Condition::Empty(open)).resets(truths);
        let holds = links.join.as_ref().map(|join| self.over_places(join));
        let start = self.place_before(id);
        self.add(step.clone().when(holds.clone().unwrap_or_default()).produces([start]));
        let fails = step.when(holds.map(|holds| !holds).unwrap_or_default());
        if links.suppresses_join_failure {
            self.add(fails.resets(self.open_links([id])).produces([to]));
        } else {
            self.raise(
                Transition { element: Some(activity.element), ..fails },
                Fault::standard("joinFailure"),
            );
        }
        start
    }

    fn over_places(&self, join: &Condition) -> Condition {
        let all = |parts: &[Condition]| parts.iter().map(|part| self.over_places(part)).collect();
        match join {
            Condition::AtLeast(link, _) => Condition::marked(self.links[*link].truth),
            Condition::Not(inner) => !self.over_places(inner),
            Condition::All(parts) => Condition::All(all(parts)),
            Condition::Any(parts) => Condition::Any(all(parts)),
            Condition::Empty(_) | Condition::Drained => join.clone(),
        }
    }

    /// Adds a step per outgoing link after an activity. Returns the place at which the activity proper ends.
    pub(super) fn set_links(&mut self, id: ActivityId, mut to: PlaceId) -> PlaceId {
        let activity = &self.process.activities[id];
        let (tests, evaluation) =
            self.evaluate(activity.links.sources.iter().map(|(_, guard)| &guard.condition));
        for (position, ((link, guard), test)) in activity.links.sources.iter().zip(tests).enumerate().rev() {
            // The first link evaluates the opaque parts for all.
            let [fails, holds] =
                outcomes(test, &evaluation.iter().filter(|_| position == 0).cloned().collect());
            let (from, status, link) =
                (self.place(activity.exit), self.links[*link], &self.process.links[*link]);
            let accesses = guard.reads.iter().copied().chain([Access::Write(link.variable)]).collect();
            let element = guard.value.is_none().then_some(link.element);
            let step = Transition { element, accesses, ..Transition::default() }
                .consumes([from])
                .resets([status.open])
                .produces([to]);
            if guard.may_be(false) {
                self.add(step.clone().updating(fails));
            }
            if guard.may_be(true) {
                let choice = self.process.diagram[link.element].kind.ends().map(|(_, target)| target);
                self.add(Transition { choice, ..step }.updating(holds).produces([status.truth]));
            }
            to = from;
        }
        to
    }
}
