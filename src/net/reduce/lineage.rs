//! What each reduced transition stands for: a sequence of original transitions, shared as a graph.

use crate::net::Stop;
use crate::net::game::Run;

/// Sequences share their parts, so a short reduced run can stand for an exponentially long one. It is not built
/// beyond this.
const LONGEST_RUN: usize = 5_000_000;

/// A sequence of original transitions. Those of length one come first, numbered like the transitions.
pub type Origin = usize;

pub struct Lineage {
    originals: usize,
    /// The two halves of each later origin, and its length.
    sequences: Vec<(Origin, Origin, usize)>,
    /// If the first can fire, so can the second, which was dropped.
    witnesses: Vec<(Origin, Origin)>,
}

impl Lineage {
    pub fn new(originals: usize) -> Self {
        Self { originals, sequences: Vec::new(), witnesses: Vec::new() }
    }

    fn sequence(&self, origin: Origin) -> Option<(Origin, Origin, usize)> {
        origin.checked_sub(self.originals).map(|position| self.sequences[position])
    }

    pub fn length(&self, origin: Origin) -> usize {
        self.sequence(origin).map_or(1, |sequence| sequence.2)
    }

    /// The first transition of the sequence.
    pub fn head(&self, origin: Origin) -> Origin {
        std::iter::successors(Some(origin), |&origin| Some(self.sequence(origin)?.0)).last().unwrap_or(origin)
    }

    /// The sequence of one after the other.
    pub fn then(&mut self, first: Origin, second: Origin) -> Origin {
        self.sequences.push((first, second, self.length(first).saturating_add(self.length(second))));
        self.originals + self.sequences.len() - 1
    }

    /// Records that `dropped` can fire if `witness` can.
    pub fn vouch(&mut self, witness: Origin, dropped: Origin) {
        self.witnesses.push((witness, dropped));
    }

    pub fn expand(&self, mut origins: Vec<Origin>) -> Result<Run, Stop> {
        if origins.iter().fold(0, |sum, &origin| self.length(origin).saturating_add(sum)) > LONGEST_RUN {
            return Err(Stop::RunLength);
        }
        let mut run = Vec::new();
        origins.reverse();
        while let Some(origin) = origins.pop() {
            match self.sequence(origin) {
                Some((first, second, _)) => origins.extend([second, first]),
                None => run.push(origin),
            }
        }
        Ok(run)
    }

    /// Which original transitions can fire, given origins that can.
    pub fn firing(&self, mut pending: Vec<Origin>) -> Vec<bool> {
        let mut witnesses = self.witnesses.clone();
        witnesses.sort_unstable();
        let mut fires = vec![false; self.originals + self.sequences.len()];
        while let Some(origin) = pending.pop() {
            if std::mem::replace(&mut fires[origin], true) {
                continue;
            }
            pending.extend(self.sequence(origin).into_iter().flat_map(|(first, second, _)| [first, second]));
            let vouched = &witnesses[witnesses.partition_point(|pair| pair.0 < origin)..];
            pending.extend(vouched.iter().take_while(|pair| pair.0 == origin).map(|pair| pair.1));
        }
        fires.truncate(self.originals);
        fires
    }
}
