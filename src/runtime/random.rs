//! Seeded random numbers that are the same on every platform.
//!
//! `fastrand` draws a `usize` in another way where that has 32 bits, as in WebAssembly. The searches would then
//! find other witnesses there, and decide other checks. So every position is drawn as a `u64`.

use std::ops::RangeBounds;

#[derive(Clone, Debug)]
pub struct Rng(fastrand::Rng);

impl Rng {
    pub fn with_seed(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn bool(&mut self) -> bool {
        self.0.bool()
    }

    pub fn i8(&mut self, range: impl RangeBounds<i8>) -> i8 {
        self.0.i8(range)
    }

    pub fn u8(&mut self, range: impl RangeBounds<u8>) -> u8 {
        self.0.u8(range)
    }

    pub fn u32(&mut self, range: impl RangeBounds<u32>) -> u32 {
        self.0.u32(range)
    }

    /// The range must have an end.
    pub fn usize(&mut self, range: impl RangeBounds<usize>) -> usize {
        let [start, end] = [range.start_bound(), range.end_bound()].map(|bound| bound.map(|&at| at as u64));
        self.0.u64((start, end)) as usize
    }

    pub fn choice<I: IntoIterator<IntoIter: ExactSizeIterator>>(&mut self, items: I) -> Option<I::Item> {
        let mut items = items.into_iter();
        let last = items.len().checked_sub(1)?;
        items.nth(self.usize(..=last))
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in 1..items.len() {
            items.swap(last, self.usize(..=last));
        }
    }
}
