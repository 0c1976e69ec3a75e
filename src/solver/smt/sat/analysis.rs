//! Conflict analysis: first-UIP learning with recursive clause minimisation, and unsatisfiable cores.
//!
//! The literals of a conflict are replaced by their reasons, latest first, until one literal of the conflict's
//! level is left: the first unique implication point (UIP). Unlike in plain CDCL, a conflict from a theory may lie
//! wholly below the present level.

use std::ops::Not;

use super::{Lit, Reason, Sat, Theory};

/// How many reasons deep a literal is followed to show that a learnt clause can do without it. Failures are not
/// remembered, so a search without a limit could take longer than the shorter clause saves.
const MINIMISATION_DEPTH: usize = 12;

impl Sat {
    /// Appends the true literals that made `lit` true.
    fn causes(&mut self, lit: Lit, theory: &mut impl Theory, causes: &mut Vec<Lit>) {
        match self.reasons[lit.variable()] {
            Reason::Decision => {}
            Reason::Binary(other) => causes.push(!other),
            Reason::Theory => causes.extend(theory.explain(lit)),
            Reason::Clause(index) => {
                let clause = &mut self.clauses[index as usize];
                clause.used = true;
                causes.extend(clause.lits.iter().filter(|&&other| other != lit).map(|&other| !other));
            }
        }
    }

    pub(super) fn level(&self, lit: Lit) -> usize {
        self.levels[lit.variable()] as usize
    }

    /// Learns the clause of the first unique implication point, and jumps back to where it is unit.
    pub(super) fn learn(&mut self, conflict: &[Lit], theory: &mut impl Theory) {
        let level = conflict.iter().map(|&lit| self.level(lit)).max().unwrap_or(0);
        if level == 0 {
            self.contradictory = true;
            return;
        }
        // `earlier` collects the literals of lower levels, and `open` counts those of this level still to be
        // resolved.
        let (mut earlier, mut causes) = (Vec::new(), conflict.to_vec());
        let (mut open, mut at) = (0, self.trail.len());
        let uip = loop {
            for cause in causes.drain(..) {
                if self.level(cause) > 0 && !std::mem::replace(&mut self.seen[cause.variable()], true) {
                    self.order.bump(cause.variable());
                    if self.level(cause) == level { open += 1 } else { earlier.push(cause) }
                }
            }
            at = self.trail[..at].iter().rposition(|lit| self.seen[lit.variable()]).unwrap_or(0);
            let lit = self.trail[at];
            self.seen[lit.variable()] = false;
            open -= 1;
            if open == 0 {
                break lit;
            }
            self.causes(lit, theory, &mut causes);
        };
        let mut marked = earlier.clone();
        earlier.retain(|&lit| !self.is_redundant(lit, MINIMISATION_DEPTH, &mut marked));
        marked.iter().for_each(|lit| self.seen[lit.variable()] = false);
        earlier.sort_by_key(|&lit| std::cmp::Reverse(self.level(lit)));
        let glue = 1 + earlier.chunk_by(|&a, &b| self.level(a) == self.level(b)).count() as u32;
        self.backtrack(earlier.first().map_or(0, |&lit| self.level(lit)), theory);
        let lits: Vec<Lit> = std::iter::once(uip).chain(earlier).map(Not::not).collect();
        let reason = if lits.len() == 1 { Reason::Decision } else { self.attach(lits, glue) };
        self.assign(!uip, reason);
        self.order.decay();
    }

    /// Whether the clauses derive the literal from those marked as seen. Any that it marks itself go into `marked`.
    fn is_redundant(&mut self, lit: Lit, depth: usize, marked: &mut Vec<Lit>) -> bool {
        let mut covered = |sat: &mut Sat, cause: Lit| {
            let known = sat.seen[cause.variable()] || sat.level(cause) == 0;
            known || {
                let derived = depth > 0 && sat.is_redundant(cause, depth - 1, marked);
                if derived {
                    sat.seen[cause.variable()] = true;
                    marked.push(cause);
                }
                derived
            }
        };
        match self.reasons[lit.variable()] {
            Reason::Decision | Reason::Theory => false,
            Reason::Binary(other) => covered(self, !other),
            Reason::Clause(index) => (0..self.clauses[index as usize].lits.len()).all(|at| {
                let other = self.clauses[index as usize].lits[at];
                other == lit || covered(self, !other)
            }),
        }
    }

    /// The assumption `failed`, which is false, and the assumptions that made it so.
    pub(super) fn unsat_core(&mut self, failed: Lit, theory: &mut impl Theory) -> Vec<Lit> {
        let (mut core, mut marked, mut stack) = (vec![failed], Vec::new(), vec![!failed]);
        while let Some(lit) = stack.pop() {
            if self.level(lit) > 0 && !std::mem::replace(&mut self.seen[lit.variable()], true) {
                marked.push(lit);
                if self.reasons[lit.variable()] == Reason::Decision {
                    core.push(lit);
                }
                self.causes(lit, theory, &mut stack);
            }
        }
        marked.iter().for_each(|lit| self.seen[lit.variable()] = false);
        core
    }
}
