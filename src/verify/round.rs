//! The schedule: what the engines may try in each round. It is iterative deepening, in both effort and length.

use crate::runtime::tuning::Threshold;

/// No machine can use up the quota of this round, so an engine that gives up in it would in all later ones.
const MOST_DOUBLINGS: usize = 30;

/// How far a proof may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proving {
    Nothing,
    WithoutLemmas,
    /// With lemmas too, for the goals that are expected to be unreachable.
    WhatIsExpected,
    Everything,
}

#[derive(Clone, Copy, Debug)]
pub struct Round {
    /// How often the quota has doubled.
    pub doublings: usize,
    /// For each goal and engine.
    pub quota: u64,
    /// The most events to try.
    pub length: usize,
    pub proving: Proving,
    /// Whether the search for witnesses has a turn.
    pub searches: bool,
}

impl Round {
    /// Most goals are reached at once, and most others fall to plain induction. Lemmas are dear, so they
    /// wait until the runs in which flaws tend to show have been tried. The search for long runs is dearer still.
    pub fn all() -> impl Iterator<Item = Round> {
        let round = |doublings: usize, length, proving| Round {
            doublings,
            quota: Threshold::FirstQuota.amount() << doublings,
            length,
            proving,
            searches: true,
        };
        let short = Threshold::FirstLength.get();
        let opening = [
            round(0, short, Proving::Nothing),
            round(1, short, Proving::WithoutLemmas),
            round(0, Threshold::LengthBeforeLemmas.get(), Proving::Nothing),
            round(1, short, Proving::WhatIsExpected),
            Round { searches: false, ..round(0, short, Proving::Everything) },
        ];
        let later = (2..=MOST_DOUBLINGS)
            .map(move |doublings| round(doublings, 2 + (2 << doublings.min(20)), Proving::Everything));
        opening.into_iter().chain(later)
    }
}
