//! The transition relation: what one event does between two times.
//!
//! One step of time is a whole event. Base facts say which event happens at each time, and what it chooses.
//! [`events`] composes its tasks along the [`markings`] of its activity, [`effects`] gives the state after each,
//! and [`lifecycle`] says when it may start and commit.

pub(super) mod clashes;
mod effects;
pub(super) mod events;
pub(super) mod inputs;
pub(super) mod lifecycle;
pub(super) mod loops;
pub(super) mod markings;
mod scripts;

use std::collections::BTreeMap;

use bauml_lang::model::EventId;

use self::events::Occurrence;
use self::inputs::{Input, Supply};
use super::Translation;
use super::logic::rules::Rules;
use super::logic::{Definition, Prop, Term, Var};
use super::state::vocabulary::Vocabulary;
use crate::runtime::Stop;
use crate::solver::datalog::{Comparison, PredicateId, Sort};

pub struct TransitionRelation<'m> {
    /// The event that leads to the state at each time.
    pub(super) event: Definition,
    /// The base fact that the event stops part of the way and changes nothing. Only a run's last event may.
    pub(super) rolled_back: Definition,
    /// The base fact that the event does not even start.
    pub(super) refused: Definition,
    /// The condition that an event happens at this time, and is not rolled back.
    pub(super) committed: Prop,
    /// The choices that events make. All events share them.
    pub(super) inputs: BTreeMap<(Supply, usize, usize), Input>,
    /// By event, its paths and the state in which it ends.
    pub(super) occurrences: Vec<Occurrence<'m>>,
}

impl TransitionRelation<'_> {
    /// Declares the base facts. [`Translation::define_transitions`] then adds the events.
    pub(super) fn declare(rules: &mut Rules, words: &Vocabulary, time: &Var) -> Self {
        let clocks = std::slice::from_ref(time);
        let event = rules.total_base("event", &[], clocks, Sort::Symbolic(words.event));
        rules.comment(&event, "the event that leads to the state at each time".into());
        let (rolled_back, refused) =
            (rules.base("rolled_back", &[], clocks, None), rules.base("refused", &[], clocks, None));
        rules.comment(&rolled_back, "the last event does not commit".into());
        rules.comment(&refused, "the last event does not start".into());
        let (inputs, occurrences) = Default::default();
        Self { event, rolled_back, refused, committed: false.into(), inputs, occurrences }
    }

    /// The predicate of the times at which the event is tried.
    pub fn occurs(&self, event: EventId) -> Option<PredicateId> {
        self.occurrences[event.0].occurs.predicate()
    }

    pub fn has_loops(&self) -> bool {
        self.occurrences.iter().any(|event| event.rounds.is_some())
    }

    /// The number of places to which the event's loops return.
    pub fn loop_heads(&self, event: EventId) -> usize {
        self.occurrences[event.0].rounds.as_ref().map_or(0, |rounds| rounds.entries.len())
    }
}

impl Translation<'_> {
    /// Adds each event, and the frame rules that carry the data over it.
    pub(super) fn define_transitions(&mut self) -> Result<(), Stop> {
        self.require_order();
        self.declare_layers();
        let occurrences =
            self.model.event_ids().map(|event| self.occurrence(event)).collect::<Result<_, _>>()?;
        self.transitions.occurrences = occurrences;
        let ends =
            self.transitions.occurrences.iter().map(|event| (event.commits.clone(), event.end.clone()));
        self.derive_layers(&ends.collect::<Vec<_>>());
        Ok(())
    }

    /// Events come one after another, and each but the last commits.
    fn require_order(&mut self) {
        let TransitionRelation { event, rolled_back, .. } = &self.transitions;
        let happens =
            self.is_later() & event.value(&[]).compare(Comparison::NotEqual, &self.words.event(None));
        let stands = happens.clone() & !rolled_back.holds(&[]);
        let committed =
            self.rules.seal("committed", &[], std::slice::from_ref(&self.time), None, vec![stands.into()]);
        let follows = Term::from(1).compare(Comparison::Less, &self.time.term());
        let committed_before = committed.at(std::slice::from_ref(&self.earlier)).holds(&[]);
        self.rules.require(None, &(follows & happens), &committed_before);
        self.transitions.committed = committed.holds(&[]);
    }
}
