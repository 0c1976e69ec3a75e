//! The likely invariants that an attempt may assume, and what has become of each.

use bauml_lang::model::{Expr, Slot};

use super::claim::Sample;
use super::workshop::Workshop;
use crate::runtime::{Budget, Stop};
use crate::verify::induction::likely::{Arithmetic, Focus, Guess, LikelyInvariants, reads};

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Likely,
    /// A glance has neither proved nor refuted it.
    Hard,
    Proved,
    /// A run breaks it, or it is too hard to prove.
    Dropped,
}

pub struct Assumption {
    pub text: String,
    pub formula: Expr,
    pub status: Status,
    /// Those of its proof.
    pub lemmas: Vec<String>,
    /// `None` for a lemma of an earlier proof.
    guess: Option<Guess>,
    arithmetic: Arithmetic,
    /// Whether it is such a lemma or a query, and so no mere conjecture.
    is_given: bool,
}

pub struct Assumptions<'m> {
    pub all: Vec<Assumption>,
    pub likely: LikelyInvariants<'m>,
}

impl<'m> Assumptions<'m> {
    /// Starts with the lemmas of earlier proofs, and the model's own queries.
    pub fn new(shop: &Workshop, mut likely: LikelyInvariants<'m>) -> Result<Self, Stop> {
        let hints = likely.hints()?;
        let mut assumptions = Assumptions { all: Vec::new(), likely };
        shop.invariants.keys().for_each(|text| _ = assumptions.add(shop, text.clone(), None));
        hints.into_iter().for_each(|hint| _ = assumptions.add(shop, hint.text.clone(), Some(hint)));
        assumptions.all.iter_mut().for_each(|it| it.is_given = true);
        Ok(assumptions)
    }

    /// Its position, unless it is known already.
    fn add(&mut self, shop: &Workshop, text: String, guess: Option<Guess>) -> Option<usize> {
        let is_new = self.all.iter().all(|known| known.text != text);
        let formula = is_new.then(|| shop.variables.parse(shop.model, &text))??;
        let arithmetic = Arithmetic::of(shop.model, &formula);
        self.all.push(Assumption {
            text,
            formula,
            status: Status::Likely,
            lemmas: Vec::new(),
            guess,
            arithmetic,
            is_given: false,
        });
        Some(self.all.len() - 1)
    }

    pub fn stands(&self, at: usize) -> bool {
        let Assumption { status, guess, .. } = &self.all[at];
        *status == Status::Proved
            || (*status != Status::Dropped && guess.as_ref().is_none_or(|guess| self.likely.stands(guess)))
    }

    /// After the solver has given up on a question with these assumptions, drops the newest conjecture about numbers.
    pub fn drop_likeliest_culprit(&mut self, assumed: &[usize]) {
        let is_suspect =
            |it: &Assumption| !it.is_given && it.status != Status::Proved && it.arithmetic > Arithmetic::None;
        if let Some(&at) = assumed.iter().rfind(|&&at| is_suspect(&self.all[at])) {
            self.all[at].status = Status::Dropped;
        }
    }

    /// The known ones that the sample breaks, and that the focus admits. Of those with numbers it gives only the plainest,
    /// and only if that is about a value in the focus.
    pub fn known_against(
        &self,
        shop: &Workshop,
        sample: &Sample,
        focus: &Focus,
        assumed: &[usize],
    ) -> Vec<usize> {
        let is_near = |it: &Assumption| {
            let is_in_focus = |slot: &Slot| matches!(slot, Slot::Attribute(_)) && focus.data.contains(slot);
            it.arithmetic == Arithmetic::None || reads(shop.model, &it.formula).iter().any(is_in_focus)
        };
        let open = (0..self.all.len()).filter(|at| self.stands(*at) && !assumed.contains(at));
        let fitting =
            open.filter(|&at| self.all[at].arithmetic <= focus.arithmetic && is_near(&self.all[at]));
        let broken = fitting.filter(|&at| !shop.holds(sample, &self.all[at].formula));
        match focus.arithmetic {
            Arithmetic::None => broken.collect(),
            _ => Vec::from_iter(broken.min_by_key(|&at| self.all[at].arithmetic)),
        }
    }

    /// The positions of some new ones that the sample breaks.
    pub fn new_against(
        &mut self,
        shop: &Workshop,
        sample: &Sample,
        focus: &Focus,
        budget: &mut Budget,
    ) -> Result<Vec<usize>, Stop> {
        let guesses = self.likely.against(&sample.state, focus, budget)?;
        Ok(guesses.into_iter().filter_map(|guess| self.add(shop, guess.text.clone(), Some(guess))).collect())
    }
}
