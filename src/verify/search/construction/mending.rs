//! The local search: mends one broken rule after another, by the *min-conflicts* heuristic (Minton et al.).
//!
//! Each step takes the best of a few repairs even if that breaks other rules, as WalkSAT does. One link often calls for
//! several more, so insisting on a gain would get nowhere. A rule whose repair breaks another weighs more from then
//! on, as in the *breakout* method (Morris), so the search does not keep undoing its own work.

use std::collections::BTreeMap;

use bauml_lang::model::{Expr, Goal};

use super::abduction::Abduction;
use super::catalogue::Catalogue;
use super::draft::{Draft, has_subject};
use super::judge::{Conflict, Evaluation, Judged, Rule};
use super::suspects::Suspects;
use crate::interpret::{Bindings, State};
use crate::runtime::ambient;
use crate::runtime::random::Rng;
use crate::runtime::tuning::Threshold;
use crate::verify::search::distance::gap;
use crate::verify::search::turn::Turn;

/// The steps that judging or repairing a draft may take for each object, in the first round.
const STEPS_PER_OBJECT: u64 = 1_000_000;
/// What one more object weighs, where a broken rule weighs at least 1.
const OBJECT_WEIGHT: f64 = 0.1;
/// The most changes that one random repair has.
const CHANGES_PER_REPAIR: usize = 3;
/// The repairs of one rule that are judged against all the others.
const JUDGED_REPAIRS: usize = 4;
/// A draft is given up once a rule has made trouble this often, while the draft got no better than it had been.
const PATIENCE: u32 = 5;

/// By rule, how often it could not be mended without breaking another.
pub type Trouble = BTreeMap<Rule, u32>;

/// How the mending of one draft has gone so far.
#[derive(Default)]
pub struct Course {
    trouble: Trouble,
    /// The part of that since the draft was last better than ever.
    stalls: Trouble,
    record: Option<f64>,
}

pub enum Ending {
    Valid(State),
    /// The turn ended first.
    Unfinished(State),
    GivenUp,
}

pub struct Mending<'a, 'm> {
    pub catalogue: &'a Catalogue<'m>,
    pub random: &'a mut Rng,
    pub goal: Goal,
    pub turn: &'a Turn<'a>,
    /// How many times the first round's steps a judgement may take.
    pub patience: u64,
    pub course: Course,
    /// The trouble of all the goal's drafts together.
    pub blame: &'a mut Trouble,
}

impl<'m> Mending<'_, 'm> {
    pub fn judge(&self, state: State) -> Option<Judged<'m>> {
        ambient::at_most(self.steps_for(&state), || Judged::of(self.catalogue, state))
    }

    pub fn mend(&mut self, mut current: Judged<'m>) -> Ending {
        while let Some(conflict) = self.random.choice(&current.conflicts).cloned() {
            if !self.turn.lasts() {
                return Ending::Unfinished(current.state);
            }
            let best = self.best_repair(&current, &conflict);
            let trouble = best.as_ref().map_or(2, |best| u32::from(!is_clean(&current, &conflict, best)));
            let Course { trouble: all, stalls, record } = &mut self.course;
            for counts in [&mut *all, stalls, self.blame] {
                *counts.entry(conflict.rule()).or_default() += trouble;
            }
            current = best.unwrap_or(current);
            let score = score(&current, &Trouble::new());
            if record.is_none_or(|record| score < record) {
                (*record, *stalls) = (Some(score), Trouble::new());
            } else if stalls.values().any(|&count| count > PATIENCE)
                || u64::from(all.values().sum::<u32>())
                    > Threshold::Setbacks.amount().saturating_mul(self.patience)
            {
                return Ending::GivenUp;
            }
        }
        Ending::Valid(current.state)
    }

    /// Of a few repairs that help with the conflict, the one that breaks least.
    fn best_repair(&mut self, current: &Judged<'m>, conflict: &Conflict<'m>) -> Option<Judged<'m>> {
        let (mut best, mut tried) = (None::<(f64, Judged)>, Vec::new());
        let steps = self.steps_for(&current.state);
        for attempt in 0..Threshold::Repairs.get() {
            let repaired = ambient::at_most(steps, || self.repair(&current.state, conflict, attempt));
            let is_news = |state: &State| *state != current.state && !tried.contains(state);
            if let Some(state) = repaired.filter(|state| has_subject(state, self.goal) && is_news(state)) {
                tried.push(state.clone());
                if let Some(candidate) = ambient::at_most(steps, || current.changed_to(self.catalogue, state))
                {
                    if is_clean(current, conflict, &candidate) {
                        return Some(candidate);
                    }
                    let scored = (score(&candidate, &self.course.trouble), candidate);
                    best = best.into_iter().chain([scored]).min_by(|a, b| a.0.total_cmp(&b.0));
                }
            }
            let is_enough =
                tried.len() == JUDGED_REPAIRS || (best.is_some() && attempt >= 2 * JUDGED_REPAIRS);
            if is_enough || ambient::check().is_err() {
                break;
            }
        }
        best.map(|(_, best)| best)
    }

    /// Abduction comes first, and may change the classes of old objects in every second attempt.
    fn repair(&mut self, state: &State, conflict: &Conflict<'m>, attempt: usize) -> Option<State> {
        let boldness = attempt.min(2) as u8;
        let mut draft = Draft::new(self.catalogue, state.clone(), self.random, boldness);
        match conflict {
            Conflict::Diagram(violation) => draft.repair_diagram(violation).and_then(|()| draft.finish()),
            Conflict::Condition(evaluation) => {
                let Evaluation { condition, ref this, missed_by, .. } = **evaluation;
                if attempt < JUDGED_REPAIRS || attempt.is_multiple_of(3) {
                    return Abduction::mend(draft, condition, this.as_slice(), attempt % 2 == 1);
                }
                let changes = (attempt / JUDGED_REPAIRS).min(CHANGES_PER_REPAIR);
                self.repair_at_random(state, (condition, this.as_slice()), missed_by?, changes)
            }
        }
    }

    /// Makes up to this many changes, until the condition misses by less than it did.
    fn repair_at_random(
        &mut self,
        state: &State,
        (condition, this): (&Expr, &Bindings),
        missed_by: f64,
        changes: usize,
    ) -> Option<State> {
        let (model, mut state) = (self.catalogue.model, state.clone());
        for _ in 0..changes {
            let suspects = Suspects::of(model, &state, this, condition, self.random);
            let mut draft = Draft::new(self.catalogue, state, self.random, 2);
            state = draft.repair_condition(&suspects).and_then(|()| draft.finish())?;
            let is_gone =
                this.iter().filter_map(|(_, value)| value.as_object()).any(|object| !state.exists(object));
            if is_gone || gap(model, &state, this, condition, true) < missed_by {
                return ambient::check().is_ok().then_some(state);
            }
        }
        None
    }

    fn steps_for(&self, state: &State) -> u64 {
        STEPS_PER_OBJECT.saturating_mul(self.patience).saturating_mul(1 + state.objects().len() as u64)
    }
}

/// Whether the repair mends the conflict and brings no new one.
fn is_clean(before: &Judged, mended: &Conflict, after: &Judged) -> bool {
    let is_old = |conflict: &Conflict| before.conflicts.iter().any(|old| old.is_like(conflict));
    after.conflicts.len() < before.conflicts.len()
        && after.conflicts.iter().all(|conflict| !conflict.is_like(mended) && is_old(conflict))
}

fn score(judged: &Judged, trouble: &Trouble) -> f64 {
    let weight = |conflict: &Conflict| f64::from(1 + 2 * trouble.get(&conflict.rule()).unwrap_or(&0));
    let conflicts: f64 = judged.conflicts.iter().map(|conflict| conflict.severity() * weight(conflict)).sum();
    conflicts + OBJECT_WEIGHT * judged.state.objects().len() as f64
}
