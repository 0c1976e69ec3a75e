//! Objects for an event's arguments that meet its conditions, found by backtracking.
//!
//! An event with many objects as arguments usually ties them together: the reply to *this* request, from *its*
//! server. Guessing them all at once would almost never hit such a combination.

use bauml_lang::model::{EventId, VariableId};

use super::{Position, Simulator};
use crate::interpret::{Value, evaluate};
use crate::runtime::random::Rng;

/// The objects of a class that are tried besides the recent ones.
const OTHER_OBJECTS: usize = 16;
/// The objects that are tried in all, for each argument.
const TRIES: usize = 64;

impl Simulator<'_> {
    /// A random object for each of the event's [`Self::sources`].
    pub(super) fn fitting_objects(
        &self,
        at: &Position,
        event: EventId,
        random: &mut Rng,
    ) -> Option<Vec<(VariableId, Value)>> {
        let (mut chosen, mut tries) = (Vec::new(), TRIES * self.sources(event).len());
        self.choose(at, event, &mut chosen, &mut tries, random).then_some(chosen)
    }

    fn choose(
        &self,
        at: &Position,
        event: EventId,
        chosen: &mut Vec<(VariableId, Value)>,
        tries: &mut usize,
        random: &mut Rng,
    ) -> bool {
        let Some((parameter, classes)) = self.sources(event).get(chosen.len()) else { return true };
        let mut objects = at.objects(classes, OTHER_OBJECTS, 0);
        random.shuffle(&mut objects);
        for object in objects {
            let Some(left) = tries.checked_sub(1) else { return false };
            *tries = left;
            chosen.push((*parameter, object.into()));
            let mut conditions =
                self.conditions(event).iter().filter(|it| it.edge.is_none() && it.inputs.contains(parameter));
            let fits = conditions.all(|condition| {
                let holds = |bindings: Vec<_>| {
                    evaluate(self.model, &at.state, &bindings, condition.test).is_ok_and(|it| it.is_true())
                };
                condition.bind(self.model, &at.state, chosen).is_none_or(holds)
            });
            if fits && self.choose(at, event, chosen, tries, random) {
                return true;
            }
            chosen.pop();
        }
        false
    }
}
