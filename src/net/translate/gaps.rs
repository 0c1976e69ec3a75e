//! The step in which no guard of a decision holds for the opaque values that it has just evaluated.
//!
//! The step stops the whole net. That is the failure that a waiting token would be, provided that nothing else runs which
//! could still change those values.

use bauml_lang::workflow::{Condition, ElementId, Gap, Loss, Narrowing, Place, Transition};

use super::halves::Half;
use super::{Builder, Frame};
use crate::net::Stop;

impl Builder {
    pub(super) fn gap(
        &mut self,
        decision: ElementId,
        gap: &Gap,
        intakes: &[Half],
        frame: &Frame,
    ) -> Result<(), Stop> {
        let place = self.place(Place::gap(decision));
        for Half { transition, .. } in intakes {
            // A token that may be left over, such as a data store's, is free to stay.
            if transition.consume.iter().any(|arc| self.subject.net.places[arc.0].must_drain) {
                let step = Transition { is_gap: true, executes: false, ..transition.clone() };
                self.add(step.updating(frame.updates(&gap.updates)).produces([place]))?;
            }
        }
        match &gap.entangled {
            Some([one, other]) => {
                let at = self.subject.diagram[decision].phrase();
                let what = format!("the relation between `{one}` and `{other}` at {at}");
                self.doubt_completion(Condition::marked(place), what);
            }
            None => self.gaps.push((place, decision)),
        }
        Ok(())
    }

    /// A gap is no sure failure while another branch has a token.
    pub(super) fn doubt_gaps(&mut self) -> Result<(), Stop> {
        let places = &self.subject.net.places;
        let control: Vec<_> = (0..places.len()).filter(|&place| places[place].must_be_safe).collect();
        for (place, decision) in std::mem::take(&mut self.gaps) {
            self.grow(control.len() / 8)?;
            let at = self.subject.diagram[decision].phrase();
            let what = format!("what parallel branches do to the opaque values at {at}");
            self.doubt_completion(Condition::marked(place).and(!Condition::Empty(control.clone())), what);
        }
        Ok(())
    }

    fn doubt_completion(&mut self, condition: Condition, what: String) {
        self.subject.net.narrowings.push(Narrowing { condition, what, loss: Loss::Completion });
    }
}
