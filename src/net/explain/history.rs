//! The causal order of a run (its Petri-net process): which steps caused which, by the tokens that they
//! passed on.
//!
//! A counterexample is shortened by slicing it to the causal past of the steps that matter. Where a place
//! holds several tokens, the oldest is taken first.

use std::collections::VecDeque;

use ahash::AHashMap;
use bauml_lang::workflow::{PlaceId, TransitionId};

use crate::net::Stop;
use crate::net::game::{Game, Run};
use crate::net::observers::places_in;

/// A position in the run.
type StepId = usize;

pub struct History<'a> {
    game: &'a Game<'a>,
    run: Run,
    /// For each step, the steps that produced its tokens, and those that last changed a place that its guard
    /// reads.
    causes: Vec<Vec<StepId>>,
    /// The tokens on each place at the end, oldest first, with their makers and how many each made.
    tokens: Vec<VecDeque<(Option<StepId>, u32)>>,
}

impl<'a> History<'a> {
    /// The history of a run, which must be a valid firing sequence.
    pub fn of(game: &'a Game<'a>, run: &[TransitionId]) -> Self {
        let at_start = |initial: u32| (initial > 0).then_some((None, initial)).into_iter().collect();
        let mut tokens: Vec<VecDeque<_>> =
            game.net.places.iter().map(|place| at_start(place.initial)).collect();
        let mut causes = Vec::with_capacity(run.len());
        let mut last_change = vec![None; tokens.len()];
        for (step, &id) in run.iter().enumerate() {
            let transition = &game.net.transitions[id];
            let watched = places_in(game.net, &transition.guard);
            let mut makers: Vec<StepId> =
                watched.into_iter().filter_map(|place| last_change[place]).collect();
            for &(place, weight) in &transition.consume {
                let mut needed = weight;
                while let Some((maker, count)) = tokens[place].pop_front() {
                    makers.extend(maker);
                    if count > needed {
                        tokens[place].push_front((maker, count - needed));
                    }
                    needed = needed.saturating_sub(count);
                    if needed == 0 {
                        break;
                    }
                }
            }
            transition.reset.iter().for_each(|&place| tokens[place].clear());
            transition
                .produce
                .iter()
                .for_each(|&(place, weight)| tokens[place].push_back((Some(step), weight)));
            game.touched(id).for_each(|place| last_change[place] = Some(step));
            causes.push(makers);
        }
        Self { game, run: run.to_vec(), causes, tokens }
    }

    /// The steps that made the tokens which are on a place at the end.
    pub fn origins(&self, place: PlaceId) -> Vec<StepId> {
        self.tokens[place].iter().filter_map(|token| token.0).collect()
    }

    /// For each step, whether it is one of these or causes one.
    fn past(&self, steps: &[StepId]) -> Vec<bool> {
        let mut past = vec![false; self.run.len()];
        steps.iter().filter(|&&step| step < self.run.len()).for_each(|&step| past[step] = true);
        for step in (0..past.len()).rev() {
            if past[step] {
                self.causes[step].iter().for_each(|&cause| past[cause] = true);
            }
        }
        past
    }

    /// The later steps that this one causes.
    pub fn descendants(&self, step: StepId) -> impl Iterator<Item = StepId> {
        let mut follows = vec![false; self.run.len()];
        follows[step] = true;
        (step + 1..self.run.len()).filter(move |&later| {
            follows[later] = self.causes[later].iter().any(|&cause| follows[cause]);
            follows[later]
        })
    }

    /// The run without what these steps do not depend on.
    pub fn slice(&self, steps: &[StepId]) -> Run {
        self.run.iter().zip(self.past(steps)).filter(|(_, needed)| *needed).map(|(&id, _)| id).collect()
    }

    fn pasts(&self, steps: &[StepId]) -> Option<[Vec<bool>; 2]> {
        Some([self.past(&[*steps.first()?]), self.past(&[*steps.last()?])])
    }

    /// The last step with several outputs in the past of both the first and the last of `steps`.
    pub fn common_ancestor(&self, steps: &[StepId]) -> Option<StepId> {
        let [one, other] = self.pasts(steps)?;
        let splits = |step: StepId| {
            let net = self.game.net;
            let tokens = net.transitions[self.run[step]]
                .produce
                .iter()
                .filter(|arc| net.places[arc.0].element.is_some());
            tokens.map(|arc| u64::from(arc.1)).sum::<u64>() > 1
        };
        (0..self.run.len()).rfind(|&step| one[step] && other[step] && splits(step))
    }

    /// Where two tokens first met. `steps` starts and ends with their producers. The result is the earliest
    /// two steps that mark the same place, each in the past of one producer and not of the other.
    pub fn first_meeting(&self, steps: &[StepId]) -> Option<Vec<StepId>> {
        let [one, other] = self.pasts(steps)?;
        let mut marked_by = AHashMap::new();
        for step in (0..self.run.len()).filter(|&step| one[step] != other[step]) {
            let outputs = self.game.net.transitions[self.run[step]].produce.iter();
            for &(place, _) in outputs.filter(|arc| self.game.net.places[arc.0].must_be_safe) {
                if let Some(&earlier) = marked_by.get(&(place, other[step])) {
                    return Some(vec![earlier, step]);
                }
                marked_by.entry((place, one[step])).or_insert(step);
            }
        }
        None
    }
}

/// A run to the same marking that passes no marking twice.
pub fn without_cycles(game: &Game, run: Run) -> Result<Run, Stop> {
    const HASHER: ahash::RandomState = ahash::RandomState::with_seeds(1, 2, 3, 4);
    let end = game.replay(&run)?;
    let mut marking = game.net.initial_marking();
    // The fingerprint of a marking is a sum over its places, so a step changes it cheaply.
    let (mut fingerprint, mut seen, mut kept) =
        (0u64, AHashMap::from([(0, 0)]), Vec::<(TransitionId, u64)>::new());
    for &id in &run {
        let mut places: Vec<_> = game.touched(id).collect();
        places.sort_unstable();
        places.dedup();
        let share = |marking: &[u32]| {
            places.iter().fold(0u64, |sum, &place| sum.wrapping_add(HASHER.hash_one((place, marking[place]))))
        };
        fingerprint = fingerprint.wrapping_sub(share(&marking));
        game.fire(id, &mut marking)?;
        fingerprint = fingerprint.wrapping_add(share(&marking));
        kept.push((id, fingerprint));
        let length = *seen.entry(fingerprint).or_insert(kept.len());
        kept.drain(length..).filter(|step| step.1 != fingerprint).for_each(|step| _ = seen.remove(&step.1));
    }
    let shorter: Run = kept.into_iter().map(|step| step.0).collect();
    Ok(if game.replay(&shorter) == Ok(end) { shorter } else { run })
}
