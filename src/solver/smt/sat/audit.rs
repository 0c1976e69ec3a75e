//! What must be true of the SAT solver when it answers `Sat`. Debug builds check it.

use super::{BINARY, Lit, Reason, Sat};

impl Sat {
    /// The true literals.
    pub fn assigned(&self) -> &[Lit] {
        &self.trail
    }

    /// Panics if an invariant is broken. Gives the number of steps that it took.
    pub fn audit(&self, assumptions: &[Lit]) -> usize {
        self.audit_trail();
        self.size() + self.audit_watches() + self.audit_demands(assumptions)
    }

    /// The trail lists exactly the true literals, each at its level and after its reason.
    fn audit_trail(&self) {
        assert_eq!(
            [self.propagated, self.theory_has_seen],
            [self.trail.len(); 2],
            "propagation is unfinished"
        );
        assert_eq!(self.values.iter().flatten().count(), 2 * self.trail.len(), "a value is not on the trail");
        assert!(!self.seen.contains(&true), "conflict analysis left a mark");
        let mut is_earlier = vec![false; self.values.len()];
        for (at, &lit) in self.trail.iter().enumerate() {
            assert_eq!([self.value(lit), self.value(!lit)], [Some(true), Some(false)]);
            let level = self.level_starts.partition_point(|&start| start <= at);
            assert_eq!(self.level(lit), level, "{lit:?} has the wrong level");
            let is_justified = match self.reasons[lit.variable()] {
                Reason::Decision => level == 0 || self.level_starts[level - 1] == at,
                Reason::Theory => true,
                Reason::Binary(other) => is_earlier[(!other).index()],
                Reason::Clause(clause) => {
                    let lits = &self.clauses[clause as usize].lits;
                    lits[0] == lit && lits[1..].iter().all(|&other| is_earlier[(!other).index()])
                }
            };
            assert!(is_justified, "{lit:?} does not follow from its reason");
            is_earlier[lit.index()] = true;
        }
    }

    /// Each clause is watched by its first two literals and no others, and none is false or unit.
    fn audit_watches(&self) -> usize {
        let is_at_rest = |lits: &[Lit]| {
            lits.iter().any(|&lit| self.value(lit) == Some(true))
                || lits[..2].iter().all(|&lit| self.value(lit).is_none())
        };
        let (mut watched, mut steps) = (vec![[0; 2]; self.clauses.len()], 0);
        for (lit, watches) in (0..).map(Lit).zip(&self.watches) {
            steps += watches.len();
            for watch in watches {
                if watch.clause == BINARY {
                    assert!(is_at_rest(&[lit, watch.blocker]), "a binary clause was not propagated");
                } else {
                    let lits = &self.clauses[watch.clause as usize].lits;
                    assert!(lits[..2].contains(&lit) && lits.contains(&watch.blocker), "a watch is astray");
                    watched[watch.clause as usize][usize::from(lit == lits[1])] += 1;
                }
            }
        }
        for (clause, watched) in self.clauses.iter().zip(watched) {
            assert_eq!(watched, [1, 1], "a clause has lost or gained a watch");
            assert!(is_at_rest(&clause.lits), "a clause was not propagated");
        }
        steps
    }

    /// The assumptions are relevant, all that is relevant is true and has its demands met, and no split is open.
    fn audit_demands(&self, assumptions: &[Lit]) -> usize {
        let is_relevant = |&lit: &Lit| self.relevancy.is_relevant(lit);
        assert!(assumptions.iter().all(is_relevant), "an assumption is not relevant");
        assert!(self.splits.iter().all(|&lit| self.value(lit).is_some()), "a split is undecided");
        let mut steps = 0;
        for (lit, demands) in self.relevancy.relevant_demands() {
            assert_eq!(self.value(lit), Some(true), "{lit:?} is relevant, but not true");
            for options in demands {
                assert!(options.iter().any(is_relevant), "a demand of {lit:?} is not met");
                steps += 1;
            }
        }
        steps
    }
}
