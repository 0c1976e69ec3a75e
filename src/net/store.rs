//! The visited set of a state search: vectors of counts, numbered in the order in which they were found.
//!
//! Most places are empty, so a state is compressed to the gaps between its non-zero counts, as variable-length
//! integers. The lowest bit of a gap says whether a count other than 1 follows.

use indexmap::IndexSet;
use smallvec::SmallVec;

type Packed = SmallVec<[u8; 24]>;

/// What the hash table keeps beside each state: its hash, its position and a control byte, with some slack.
const TABLE_BYTES_PER_STATE: usize = 18;
/// What the allocator adds to a state that is too long to be stored inline.
const ALLOCATION_BYTES: usize = 16;

#[derive(Default)]
pub struct Store {
    states: IndexSet<Packed, ahash::RandomState>,
    /// The bytes of the states that are not stored inline.
    spilled: usize,
    scratch: Vec<u8>,
}

impl Store {
    pub fn len(&self) -> usize {
        self.states.len()
    }

    pub fn bytes(&self) -> usize {
        self.states.capacity() * (size_of::<Packed>() + TABLE_BYTES_PER_STATE) + self.spilled
    }

    /// The state's number, and whether it is new.
    pub fn insert(&mut self, counts: &[u32]) -> (usize, bool) {
        // Empty places are skipped a block at a time, which the compiler turns into vector instructions.
        const BLOCK: usize = 16;
        self.scratch.clear();
        let mut previous = 0;
        for (block, part) in counts.chunks(BLOCK).enumerate() {
            if part.iter().fold(0, |any, count| any | count) == 0 {
                continue;
            }
            for (offset, &count) in part.iter().enumerate().filter(|(_, count)| **count > 0) {
                let position = block * BLOCK + offset;
                push_number(&mut self.scratch, (position - previous) << 1 | usize::from(count > 1));
                if count > 1 {
                    push_number(&mut self.scratch, count as usize);
                }
                previous = position;
            }
        }
        if let Some(number) = self.states.get_index_of(self.scratch.as_slice()) {
            return (number, false);
        }
        let packed = Packed::from_slice(&self.scratch);
        self.spilled += if packed.spilled() { packed.len() + ALLOCATION_BYTES } else { 0 };
        self.states.insert_full(packed)
    }

    pub fn load(&self, number: usize, counts: &mut [u32]) {
        counts.fill(0);
        let (mut bytes, mut position) = (self.states[number].iter(), 0);
        while let Some(gap) = next_number(&mut bytes) {
            position += gap >> 1;
            counts[position] = if gap & 1 == 0 { 1 } else { next_number(&mut bytes).unwrap_or(0) as u32 };
        }
    }
}

fn push_number(bytes: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn next_number(bytes: &mut std::slice::Iter<u8>) -> Option<usize> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = bytes.next()?;
        number |= usize::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(number);
        }
        shift += 7;
    }
}
