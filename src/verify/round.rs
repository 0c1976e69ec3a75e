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

/// Who has a turn in a round. Only one engine can settle a goal, so the one that goes second is often spared its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    SearchFirst,
    ProofsFirst,
    /// Proofs first if, of the goals that should be unreachable, more have been proved than reached.
    LikelierFirst,
    OnlyProofs,
    /// Side by side where there are threads. That suits goals which have resisted so long that both are likely to fail.
    Together,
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
    pub order: Order,
}

/// Which engines work on which goals, at one time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Search,
    Proofs,
    /// Of the goals that are expected to be reachable, or else of the others.
    ProofsOf {
        expected_reachable: bool,
    },
    /// The search, beside the proofs of the goals that are expected to be unreachable.
    Both,
}

impl Order {
    pub fn turns(self, proofs_lead: bool) -> &'static [Turn] {
        match self {
            Order::LikelierFirst if !proofs_lead => &[Turn::Search, Turn::Proofs],
            Order::SearchFirst => &[Turn::Search, Turn::Proofs],
            Order::ProofsFirst | Order::LikelierFirst => &[
                Turn::ProofsOf { expected_reachable: false },
                Turn::Search,
                Turn::ProofsOf { expected_reachable: true },
            ],
            Order::OnlyProofs => &[Turn::Proofs],
            Order::Together => &[Turn::Both, Turn::ProofsOf { expected_reachable: true }],
        }
    }
}

impl Round {
    /// Most goals are reached at once, and most others fall to plain induction. Lemmas are dear, so they
    /// wait until the runs in which flaws tend to show have been tried. The search for long runs is dearer still.
    pub fn all() -> impl Iterator<Item = Round> {
        let round = |doublings: usize, length, proving, order| Round {
            doublings,
            quota: Threshold::FirstQuota.amount() << doublings,
            length,
            proving,
            order,
        };
        let short = Threshold::FirstLength.get();
        let opening = [
            round(0, short, Proving::Nothing, Order::SearchFirst),
            round(1, short, Proving::WithoutLemmas, Order::SearchFirst),
            round(0, Threshold::LengthBeforeLemmas.get(), Proving::Nothing, Order::SearchFirst),
            round(1, short, Proving::WhatIsExpected, Order::ProofsFirst),
            round(0, short, Proving::Everything, Order::OnlyProofs),
        ];
        let later = (2..=MOST_DOUBLINGS).map(move |doublings| {
            let order = match doublings {
                // This is the first full search for long runs. What it leaves is mostly true.
                2 => Order::LikelierFirst,
                3 => Order::ProofsFirst,
                _ => Order::Together,
            };
            round(doublings, 2 + (2 << doublings.min(20)), Proving::Everything, order)
        });
        opening.into_iter().chain(later)
    }
}
