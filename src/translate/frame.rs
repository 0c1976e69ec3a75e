//! The frame of a set of events: what stays as it is, whichever of them happens.

use std::collections::BTreeSet;

use ahash::AHashSet;
use bauml_lang::model::EventId;

use crate::solver::cqc::{Narrowing, Solver};
use crate::solver::datalog::PredicateId;
use crate::translate::Translation;
use crate::translate::runs::encode::constant;
use crate::translate::state::fluents::Fluent;

impl Translation<'_> {
    /// That one of these events happens at time 1, where `None` is that no event does. A layer gets its changes from the
    /// states in which events end, so one that none of these has changed is steady.
    pub fn narrowing(&self, events: &[Option<EventId>]) -> Option<Narrowing> {
        let ends = events.iter().flatten().map(|event| &self.transitions.occurrences[event.0].end);
        let changed: BTreeSet<Fluent> = ends.flat_map(|end| end.changes.keys().copied()).collect();
        let options = events.iter().map(|&event| constant(&self.words.event(event).0.kind));
        Some(Narrowing {
            choice: self.transitions.event.predicate?,
            options: options.collect::<Option<_>>()?,
            steady: self.changing.difference(&changed).filter_map(|it| self.layers[it].predicate).collect(),
        })
    }

    /// The events that the predicates speak of, or whose changes they read. The solver must have read the schema.
    pub fn events_behind(&self, predicates: Vec<PredicateId>, solver: &Solver) -> BTreeSet<EventId> {
        let layers: AHashSet<_> = self.layers.values().filter_map(|layer| layer.predicate).collect();
        let sources = solver.sources(predicates, |predicate| layers.contains(&predicate));
        let is_read = |predicate: Option<PredicateId>| predicate.is_some_and(|it| sources.contains(&it));
        let matters = |event: &EventId| {
            let mut changed = self.transitions.occurrences[event.0].end.changes.keys();
            is_read(self.transitions.occurs(*event)) || changed.any(|it| is_read(self.layers[it].predicate))
        };
        self.model.event_ids().filter(matters).collect()
    }
}
