//! Relevancy: which literals the search has to make true, so that the others can stay unassigned.
//!
//! The assumptions are *relevant*. A relevant literal has *demands*: lists of options, of which one must be true
//! and then becomes relevant too. The search is over when every demand of every relevant literal is met.
//!
//! Z3 uses relevancy to keep needless atoms from its theories (de Moura and Bjørner, "Relevancy propagation"). Here
//! the theories see every assigned literal, and relevancy chooses the decisions instead. It plays the part of CQC's
//! list of open goals, and it keeps the clauses of earlier questions out of the search.

use smallvec::SmallVec;

use super::Lit;

/// How far the queue has been read. All demands before this one are met.
#[derive(Clone, Copy, Default)]
struct Cursor {
    literal: usize,
    demand: usize,
}

#[derive(Default)]
pub struct Relevancy {
    /// By literal, the options of each of its demands, as a range of `pool`.
    demands: Vec<SmallVec<[(u32, u32); 2]>>,
    pool: Vec<Lit>,
    /// By literal.
    relevant: Vec<bool>,
    /// The relevant literals, in the order in which they became so.
    queue: Vec<Lit>,
    cursor: Cursor,
    /// For each decision, the length of the queue and the cursor just before it.
    levels: Vec<(usize, Cursor)>,
}

impl Relevancy {
    pub fn add_variable(&mut self) {
        self.demands.extend([SmallVec::new(), SmallVec::new()]);
        self.relevant.extend([false; 2]);
    }

    pub fn demand(&mut self, trigger: Lit, options: &[Lit]) {
        let start = self.pool.len() as u32;
        self.pool.extend(options);
        self.demands[trigger.index()].push((start, self.pool.len() as u32));
    }

    pub fn is_relevant(&self, lit: Lit) -> bool {
        self.relevant[lit.index()]
    }

    /// Makes only the roots relevant. Call it at level 0, and make the roots true before asking for a demand.
    pub fn start(&mut self, roots: &[Lit]) {
        self.rewind(0, Cursor::default());
        roots.iter().for_each(|&root| self.mark(root));
    }

    /// Each relevant literal, with the options of each of its demands.
    pub(super) fn relevant_demands(&self) -> impl Iterator<Item = (Lit, impl Iterator<Item = &[Lit]>)> {
        let options = |&(start, end): &(u32, u32)| &self.pool[start as usize..end as usize];
        self.queue.iter().map(move |&lit| (lit, self.demands[lit.index()].iter().map(options)))
    }

    fn mark(&mut self, lit: Lit) {
        if !std::mem::replace(&mut self.relevant[lit.index()], true) {
            self.queue.push(lit);
        }
    }

    pub fn open_level(&mut self) {
        self.levels.push((self.queue.len(), self.cursor));
    }

    pub fn backtrack(&mut self, level: usize) {
        let (length, cursor) = self.levels[level];
        self.levels.truncate(level);
        self.rewind(length, cursor);
    }

    fn rewind(&mut self, length: usize, cursor: Cursor) {
        self.queue.drain(length..).for_each(|lit| self.relevant[lit.index()] = false);
        self.cursor = cursor;
    }

    /// The options of the first demand that is not met. `values` is by literal.
    pub fn next_unmet(&mut self, values: &[Option<bool>], work: &mut u64) -> Option<&[Lit]> {
        while let Some(&lit) = self.queue.get(self.cursor.literal) {
            while let Some(&(start, end)) = self.demands[lit.index()].get(self.cursor.demand) {
                let range = start as usize..end as usize;
                let mut met =
                    self.pool[range.clone()].iter().filter(|option| values[option.index()] == Some(true));
                *work += 1;
                let Some(&first) = met.next() else { return Some(&self.pool[range]) };
                // An option that is relevant already meets the demand without bringing in more demands.
                if !self.is_relevant(first) && !met.any(|&other| self.is_relevant(other)) {
                    self.mark(first);
                }
                self.cursor.demand += 1;
            }
            self.cursor = Cursor { literal: self.cursor.literal + 1, demand: 0 };
        }
        None
    }
}
