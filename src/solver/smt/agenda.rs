//! Which literals an assignment has to make true, so that the rest can stay unassigned.
//!
//! A literal that *matters* has demands: clauses of which one true literal then matters too. The
//! assumptions matter. This is CQC's list of open goals, and it keeps what earlier questions left
//! behind out of the search.

use smallvec::SmallVec;

use super::sat::Lit;

/// A position among the literals that matter, and among that one's demands.
#[derive(Clone, Copy, Default)]
struct Cursor(usize, usize);

#[derive(Default)]
pub struct Agenda {
    /// By literal, ranges of `pool`.
    demands: Vec<SmallVec<[(u32, u32); 2]>>,
    pool: Vec<Lit>,
    matters: Vec<bool>,
    list: Vec<Lit>,
    cursor: Cursor,
    /// For each decision, how far things had got.
    levels: Vec<(usize, Cursor)>,
}

impl Agenda {
    pub fn add_variable(&mut self) {
        self.demands.extend([SmallVec::new(), SmallVec::new()]);
        self.matters.extend([false; 2]);
    }

    pub fn demand(&mut self, trigger: Lit, options: &[Lit]) {
        let start = self.pool.len() as u32;
        self.pool.extend(options);
        self.demands[trigger.index()].push((start, self.pool.len() as u32));
    }

    pub fn matters(&self, lit: Lit) -> bool {
        self.matters[lit.index()]
    }

    /// Only with no decision made. Nothing is looked at before the roots are true.
    pub fn start(&mut self, roots: &[Lit]) {
        self.rewind(0, Cursor::default());
        roots.iter().for_each(|&root| self.mark(root));
    }

    fn mark(&mut self, lit: Lit) {
        if !std::mem::replace(&mut self.matters[lit.index()], true) {
            self.list.push(lit);
        }
    }

    pub fn open_level(&mut self) {
        self.levels.push((self.list.len(), self.cursor));
    }

    pub fn backtrack(&mut self, level: usize) {
        let (length, cursor) = self.levels[level];
        self.levels.truncate(level);
        self.rewind(length, cursor);
    }

    fn rewind(&mut self, length: usize, cursor: Cursor) {
        self.list.drain(length..).for_each(|lit| self.matters[lit.index()] = false);
        self.cursor = cursor;
    }

    /// The options of the first demand that is not met. `values` is by literal.
    pub fn next(&mut self, values: &[Option<bool>], work: &mut u64) -> Option<&[Lit]> {
        while let Some(&lit) = self.list.get(self.cursor.0) {
            while let Some(&(start, end)) = self.demands[lit.index()].get(self.cursor.1) {
                let range = start as usize..end as usize;
                let mut met =
                    self.pool[range.clone()].iter().filter(|option| values[option.index()] == Some(true));
                *work += 1;
                let Some(&first) = met.next() else { return Some(&self.pool[range]) };
                if !self.matters(first) && !met.any(|&other| self.matters(other)) {
                    self.mark(first);
                }
                self.cursor.1 += 1;
            }
            self.cursor = Cursor(self.cursor.0 + 1, 0);
        }
        None
    }
}
