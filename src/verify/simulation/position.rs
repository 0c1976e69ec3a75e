//! The end of a run, and the objects that are at hand there.
//!
//! A state may have thousands of objects, and trying each as an argument would be hopeless. A flaw tends to build
//! on what has just happened, so the objects that the last events touched come first.

use bauml_lang::model::ClassId;

use crate::interpret::scenario::ObjectId;
use crate::interpret::{Change, State, Step, Value};
use crate::runtime::tuning::Threshold;

/// The linked objects that come to hand with an object that is touched.
const NEIGHBOURS: usize = 4;

#[derive(Clone)]
pub struct Position {
    pub state: State,
    /// The first id that no object of the run has had.
    pub next_id: usize,
    /// The objects that were touched last, newest first.
    pub recent: Vec<ObjectId>,
}

impl Position {
    pub fn at(state: State) -> Position {
        let recent = state.objects().into_iter().take(Threshold::RecentObjects.get()).collect();
        Position { next_id: state.next_id(), state, recent }
    }

    /// `change` is what the step has changed.
    pub fn after(&self, step: &Step, change: &Change) -> Position {
        let next_id = step.created().map(|object| object.0 + 1).fold(self.next_id, usize::max);
        let mut next = Position { state: step.state.clone(), next_id, recent: self.recent.clone() };
        let arguments = step.arguments.iter().filter_map(Value::as_object);
        next.touch(step.created().chain(arguments).chain(change.objects.iter().copied()).collect());
        next
    }

    /// Brings the objects to hand, and some of their neighbours.
    pub fn touch(&mut self, mut objects: Vec<ObjectId>) {
        let most = Threshold::RecentObjects.get();
        objects.truncate(most);
        if self.next_id > most {
            let links = objects.iter().flat_map(|&object| self.state.links_at(object).take(NEIGHBOURS));
            let neighbours: Vec<_> =
                links.flat_map(|link| link.ends.iter().chain(&link.object)).copied().collect();
            objects.extend(neighbours);
        }
        for object in objects.into_iter().chain(std::mem::take(&mut self.recent)) {
            if self.recent.len() < most && !self.recent.contains(&object) && self.state.exists(object) {
                self.recent.push(object);
            }
        }
    }

    /// The recent objects that are in one of the classes, then up to `others` more of each class. Those are
    /// taken from the id `offset` on, and then from the beginning.
    pub fn objects(&self, classes: &[ClassId], others: usize, offset: usize) -> Vec<ObjectId> {
        let is_member = |object: &ObjectId| classes.iter().any(|&class| self.state.is_in(*object, class));
        let mut objects: Vec<_> = self.recent.iter().copied().filter(is_member).collect();
        let first = ObjectId(offset % self.next_id.max(1));
        for &class in classes {
            let earlier = self.state.members(class).take_while(|&object| object < first);
            let members = self.state.members_from(class, first).chain(earlier);
            objects.extend(members.filter(|object| !self.recent.contains(object)).take(others));
        }
        objects
    }
}
