//! Greedy set cover: picks few witnesses that together show every goal that has one.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use bauml_lang::model::{Check, Model};

use super::{Case, Purpose};
use crate::interpret::reaches;
use crate::runtime::threads;
use crate::verify::Outcome;

pub(super) fn cases(model: &Model, outcomes: &[Outcome]) -> Vec<Case> {
    let candidates: Vec<_> =
        outcomes.iter().filter_map(|outcome| Case::of(model, outcome, Purpose::Allowed)).collect();
    let shown = |case: &Case| -> BTreeSet<usize> {
        // A witness is not tested again for the goal that it was found for. If that evaluation hit a limit,
        // the goal would be left uncovered and reported as impossible.
        let shows = |check: &Check| case.covers.contains(&check.id) || reaches(model, &case.run, check.goal);
        (0..outcomes.len()).filter(|&goal| shows(&outcomes[goal].check)).collect()
    };
    let shown: Vec<_> = threads::map(&candidates, shown);
    let lengths: Vec<_> = candidates.iter().map(|case| case.run.length()).collect();
    let chosen = choose(&shown, &lengths);
    let kept =
        candidates.into_iter().zip(shown).enumerate().filter(|(position, _)| chosen.contains(position));
    let mut cases: Vec<_> = kept
        .map(|(_, (case, goals))| Case {
            covers: goals.into_iter().map(|goal| outcomes[goal].check.id.clone()).collect(),
            ..case
        })
        .collect();
    cases.sort_by_key(|case| case.run.length());
    cases
}

/// Repeatedly takes the set that covers most new goals, preferring the shorter run in a tie. Then drops each
/// chosen set that the others cover.
fn choose(sets: &[BTreeSet<usize>], lengths: &[usize]) -> Vec<usize> {
    let (mut chosen, mut covered) = (Vec::new(), BTreeSet::new());
    loop {
        let gains = sets
            .iter()
            .enumerate()
            .map(|(set, goals)| (goals.difference(&covered).count(), Reverse((lengths[set], set))));
        let Some((1.., Reverse((_, best)))) = gains.max() else { break };
        covered.extend(&sets[best]);
        chosen.push(best);
    }
    for set in chosen.clone() {
        let is_elsewhere = |goal| chosen.iter().any(|&other| other != set && sets[other].contains(goal));
        if sets[set].iter().all(is_elsewhere) {
            chosen.retain(|&other| other != set);
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_set_that_later_ones_cover_is_dropped() {
        let sets =
            [vec![1, 2, 3, 4], vec![1, 2, 5], vec![3, 4, 6], vec![5]].map(|set| set.into_iter().collect());
        assert_eq!(super::choose(&sets, &[1, 1, 1, 2]), [1, 2]);
    }
}
