//! Plays events on concrete states, those that must be refused as well as those that commit, and records which
//! conditions each one met on its way.

mod call;
mod data;
mod dice;
mod places;
pub mod readings;
mod trial;

use std::cell::Cell;

use bauml_lang::model::{EventId, Model};
pub use call::{Call, Free, Input, Plain, Source};
pub use data::StartingData;
pub use dice::Dice;
pub use places::{Footprint, Place, link_slot};
pub use trial::{Ending, Trial};

use crate::interpret::scenario::ObjectId;
use crate::interpret::{State, Upkeep, Value};

/// The ids below this are left to witnesses and saved runs, so that those can be played on a stage unchanged.
const FIRST_ID: usize = 1 << 24;

/// A model, ready to be played.
pub struct Stage<'m> {
    pub model: &'m Model,
    footprints: Vec<Footprint>,
    upkeep: Option<Upkeep>,
    /// Objects are numbered across all runs, so that a call can move from one run to another.
    next_id: Cell<usize>,
}

/// A starting state, and the calls to make from it.
#[derive(Clone, Debug)]
pub struct Script {
    pub initial: State,
    pub calls: Vec<Call>,
}

impl<'m> Stage<'m> {
    pub fn new(model: &'m Model) -> Self {
        Self { model, footprints: places::footprints(model), upkeep: None, next_id: Cell::new(FIRST_ID) }
    }

    /// One that checks only the rules which an event can have broken, for runs that are replayed in full later.
    pub fn for_search(model: &'m Model) -> Self {
        Self { upkeep: Some(Upkeep::of(model)), ..Self::new(model) }
    }

    pub fn footprint(&self, event: EventId) -> &Footprint {
        &self.footprints[event.0]
    }

    pub fn play(&self, state: &State, call: &Call, source: &mut dyn Source) -> Trial {
        self.play_on(self.model, state, call, source)
    }

    fn new_object(&self) -> ObjectId {
        ObjectId(self.next_id.replace(self.next_id.get() + 1))
    }
}

impl Script {
    /// Delta debugging: drops ever shorter stretches of calls for as long as `shorter` gives a script back, until
    /// no single call can go. The script that it gives may have lost further calls.
    pub fn drop_calls<E>(
        &mut self,
        mut shorter: impl FnMut(Script) -> Result<Option<Script>, E>,
    ) -> Result<(), E> {
        let mut width = (self.calls.len() / 2).max(1);
        loop {
            let (length, mut end) = (self.calls.len(), self.calls.len());
            while end > 0 {
                let (start, mut candidate) = (end.saturating_sub(width), self.clone());
                candidate.calls.drain(start..end);
                if let Some(script) = shorter(candidate)? {
                    *self = script;
                }
                end = start.min(self.calls.len());
            }
            if width == 1 && self.calls.len() == length {
                return Ok(());
            }
            width = (width / 2).max(1);
        }
    }

    /// Drops each starting object that no call names, for as long as `smaller` gives a script back.
    pub fn drop_objects<E>(
        &mut self,
        stage: &Stage,
        mut smaller: impl FnMut(Script) -> Result<Option<Script>, E>,
    ) -> Result<(), E> {
        for object in self.initial.objects().into_iter().rev() {
            let Some(initial) = data::without(stage, &self.initial, object) else { continue };
            let is_lost = |object| self.initial.exists(object) && !initial.exists(object);
            if !self.calls.iter().flat_map(Call::values).filter_map(Value::as_object).any(is_lost)
                && let Some(script) = smaller(Script { initial, calls: self.calls.clone() })?
            {
                *self = script;
            }
        }
        Ok(())
    }
}
