//! Conflict-driven clause learning (CDCL) under assumptions, with a hook for a theory.
//!
//! It follows MiniSat (Eén and Sörensson): two watched literals, [first-UIP learning](analysis), [VSIDS](vsids),
//! saved phases and Luby restarts. Learnt clauses are ranked by their glue, as in Glucose.
//!
//! What differs is that a satisfying assignment is partial. The search ends when the demands of [`relevancy`] are
//! met, so a clause that no demand covers is never false, but may be left undecided.

mod analysis;
mod audit;
mod relevancy;
#[cfg(test)]
mod tests;
mod vsids;

use std::ops::Not;

use self::relevancy::Relevancy;
use self::vsids::Vsids;
use crate::runtime::tuning::Threshold;
use crate::runtime::{Budget, Fault, Stop};

/// A variable or its negation: twice the variable's number, plus 1 if it is negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lit(u32);

impl Lit {
    pub fn variable(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_positive(self) -> bool {
        self.0 & 1 == 0
    }

    /// The literal itself if `positive`, and otherwise its negation.
    pub fn when(self, positive: bool) -> Lit {
        if positive { self } else { !self }
    }

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

impl Not for Lit {
    type Output = Lit;
    fn not(self) -> Lit {
        Lit(self.0 ^ 1)
    }
}

/// True literals that cannot all hold.
pub type Conflict = Vec<Lit>;

/// The T of CDCL(T): it gives some literals a meaning, and objects when those that are true contradict each other.
pub trait Theory {
    /// Takes note of a literal that has become true.
    fn assume(&mut self, lit: Lit) -> Result<(), Conflict>;
    /// Theory propagation: lists literals that follow from what was assumed. If it lists none, it has checked that
    /// the assumed literals are consistent.
    fn propagate(
        &mut self,
        implied: &mut Vec<Lit>,
        budget: &mut Budget,
    ) -> Result<Result<(), Conflict>, Stop>;
    /// The true literals from which an implied one followed.
    fn explain(&mut self, lit: Lit) -> Vec<Lit>;
    fn open_level(&mut self);
    fn backtrack(&mut self, level: usize);
    /// The value that the theory's present model gives the literal.
    fn suggests(&self, lit: Lit) -> Option<bool>;
}

pub enum Outcome {
    Sat,
    /// With an unsatisfiable core: those of the assumptions that suffice for the contradiction.
    Unsat(Vec<Lit>),
}

/// Why a literal is true.
#[derive(Clone, Copy, PartialEq)]
enum Reason {
    /// It was decided or assumed, or it holds at level 0, where no reason is needed.
    Decision,
    Clause(u32),
    /// The other literal of a clause of two.
    Binary(Lit),
    /// The theory implied it, and explains it when asked.
    Theory,
}

#[derive(Clone, Copy)]
struct Watch {
    /// A literal of the clause; while it is true, the clause need not be looked at.
    blocker: Lit,
    clause: u32,
}

/// The watches that can be visited for one unit of the quota.
const STEPS_PER_UNIT: u64 = 6_000;
/// Analysing a conflict and undoing its levels takes about as long as this many.
const STEPS_PER_CONFLICT: u64 = STEPS_PER_UNIT / 4;
/// What propagating a literal takes besides its watches.
const STEPS_PER_LITERAL: u64 = 4;
/// A learnt clause with no more glue than this is kept for good, since such clauses propagate most often.
const KEPT_GLUE: u32 = 3;
/// Each reduction allows this many more learnt clauses, so that a long search can keep all that it needs.
const MORE_LEARNT_PER_REDUCTION: usize = 500;
/// In place of a clause's position: a clause of two literals exists only as its two watches.
const BINARY: u32 = u32::MAX;

struct Clause {
    /// The first two are watched.
    lits: Box<[Lit]>,
    /// The number of decision levels in a learnt clause (its LBD); 0 for a given one.
    glue: u32,
    /// Whether it was learnt, or took part in a conflict, since the last reduction.
    used: bool,
}

#[derive(Default)]
pub struct Sat {
    clauses: Vec<Clause>,
    /// By literal, the clauses to visit when it becomes false.
    watches: Vec<Vec<Watch>>,
    /// By literal.
    values: Vec<Option<bool>>,
    /// By variable, like the next three.
    levels: Vec<u32>,
    reasons: Vec<Reason>,
    /// The value that it had last.
    phases: Vec<bool>,
    /// Marks for conflict analysis, all false between conflicts.
    seen: Vec<bool>,
    order: Vsids,
    pub relevancy: Relevancy,
    /// Steps that the budget has not been charged for.
    work: u64,
    /// Literals that must get a value although nothing demands them: the branches on integers.
    splits: Vec<Lit>,
    /// The true literals, in the order of their assignment.
    trail: Vec<Lit>,
    /// For each decision, its position in the trail.
    level_starts: Vec<usize>,
    /// How much of the trail unit propagation has seen.
    propagated: usize,
    theory_has_seen: usize,
    /// Whether the clauses are unsatisfiable whatever is assumed.
    contradictory: bool,
    /// The learnt clauses that count towards the next reduction.
    learnt: usize,
    reductions: usize,
}

impl Sat {
    pub fn new_lit(&mut self) -> Lit {
        self.watches.extend([Vec::new(), Vec::new()]);
        self.values.extend([None, None]);
        self.levels.push(0);
        self.reasons.push(Reason::Decision);
        self.phases.push(false);
        self.seen.push(false);
        self.order.add_variable();
        self.relevancy.add_variable();
        Lit((self.levels.len() as u32 - 1) << 1)
    }

    pub fn value(&self, lit: Lit) -> Option<bool> {
        self.values[lit.index()]
    }

    /// The value that the clauses force whatever is assumed, as far as is known.
    pub fn fixed(&self, lit: Lit) -> Option<bool> {
        self.value(lit).filter(|_| self.levels[lit.variable()] == 0)
    }

    /// Makes the variables of the last question less likely to be decided first.
    pub fn cool(&mut self) {
        self.order.cool();
    }

    /// Changes the preferred value of about a quarter of the variables.
    pub fn vary(&mut self, seed: u64) {
        let hasher = ahash::RandomState::with_seeds(seed, 1, 2, 3);
        self.phases
            .iter_mut()
            .enumerate()
            .for_each(|(at, phase)| *phase ^= hasher.hash_one(at).is_multiple_of(4));
    }

    pub fn size(&self) -> usize {
        self.levels.len()
    }

    /// Call it at level 0.
    pub fn add_clause(&mut self, lits: &[Lit]) {
        if lits.iter().any(|&lit| self.value(lit) == Some(true)) {
            return;
        }
        let mut lits: Vec<Lit> = lits.iter().copied().filter(|&lit| self.value(lit).is_none()).collect();
        lits.sort_unstable();
        lits.dedup();
        match lits[..] {
            [] => self.contradictory = true,
            _ if lits.windows(2).any(|pair| pair[0] == !pair[1]) => {}
            [unit] => self.assign(unit, Reason::Decision),
            _ => _ = self.attach(lits, 0),
        }
    }

    /// Watches a clause of two or more literals, and gives it as a reason for its first.
    fn attach(&mut self, lits: Vec<Lit>, glue: u32) -> Reason {
        let (first, second) = (lits[0], lits[1]);
        let clause = if lits.len() == 2 { BINARY } else { self.clauses.len() as u32 };
        self.watches[first.index()].push(Watch { blocker: second, clause });
        self.watches[second.index()].push(Watch { blocker: first, clause });
        if clause == BINARY {
            return Reason::Binary(second);
        }
        self.learnt += usize::from(glue > 0);
        self.clauses.push(Clause { lits: lits.into(), glue, used: true });
        Reason::Clause(clause)
    }

    fn assign(&mut self, lit: Lit, reason: Reason) {
        self.values[lit.index()] = Some(true);
        self.values[(!lit).index()] = Some(false);
        self.levels[lit.variable()] = self.level_starts.len() as u32;
        self.reasons[lit.variable()] = reason;
        self.trail.push(lit);
    }

    pub fn backtrack(&mut self, level: usize, theory: &mut impl Theory) {
        let Some(&start) = self.level_starts.get(level) else { return };
        for lit in self.trail.drain(start..) {
            self.values[lit.index()] = None;
            self.values[(!lit).index()] = None;
            self.phases[lit.variable()] = lit.is_positive();
            self.order.insert(lit.variable());
        }
        self.level_starts.truncate(level);
        self.relevancy.backtrack(level);
        self.propagated = self.propagated.min(start);
        self.theory_has_seen = self.theory_has_seen.min(start);
        theory.backtrack(level);
    }

    /// Begins a new question. Call it at level 0.
    pub fn start(&mut self, assumptions: &[Lit]) {
        self.relevancy.start(assumptions);
        self.splits.clear();
    }

    /// Makes the present search give the literal a value.
    pub fn split_on(&mut self, lit: Lit) {
        self.splits.push(lit);
    }

    /// Goes on from the present assignment, which must have been made under the same assumptions.
    pub fn search(
        &mut self,
        assumptions: &[Lit],
        theory: &mut impl Theory,
        budget: &mut Budget,
    ) -> Result<Outcome, Stop> {
        let (mut conflicts, mut restarts) = (0, 1);
        while !self.contradictory {
            if self.work >= STEPS_PER_UNIT {
                budget.spend(std::mem::take(&mut self.work) / STEPS_PER_UNIT)?;
            }
            if let Err(conflict) = self.propagate(theory, budget)? {
                self.learn(&conflict, theory);
                self.work += STEPS_PER_CONFLICT;
                conflicts += 1;
                if conflicts >= Threshold::RestartConflicts.amount() * luby(restarts) {
                    (conflicts, restarts) = (0, restarts + 1);
                    self.backtrack(0, theory);
                    self.reduce_clauses();
                }
                continue;
            }
            // The assumptions are the first decisions. Each gets a level, even if it is true already.
            let decision = match assumptions.get(self.level_starts.len()) {
                Some(&lit) if self.value(lit) == Some(false) => {
                    return Ok(Outcome::Unsat(self.unsat_core(lit, theory)));
                }
                Some(&lit) => lit,
                None => match self.choose(theory)? {
                    Some(lit) => lit,
                    None => return Ok(Outcome::Sat),
                },
            };
            self.level_starts.push(self.trail.len());
            theory.open_level();
            self.relevancy.open_level();
            if self.value(decision).is_none() {
                self.assign(decision, Reason::Decision);
            }
        }
        Ok(Outcome::Unsat(Vec::new()))
    }

    /// Propagates what holds without any decision. Call it at level 0.
    pub fn simplify(&mut self, theory: &mut impl Theory, budget: &mut Budget) -> Result<(), Stop> {
        self.contradictory = self.contradictory || self.propagate(theory, budget)?.is_err();
        Ok(())
    }

    /// The next decision: a variable of the recent conflicts, else an option of an unmet demand, else a split.
    /// `None` if there is nothing left to decide.
    fn choose(&mut self, theory: &impl Theory) -> Result<Option<Lit>, Stop> {
        let preferred = |phases: &[bool], lit: Lit| {
            theory.suggests(lit).unwrap_or(phases[lit.variable()] == lit.is_positive())
        };
        while let Some(variable) = self.order.pop_active() {
            let lit = Lit((variable as u32) << 1);
            if self.value(lit).is_none() {
                return Ok(Some(lit.when(preferred(&self.phases, lit))));
            }
        }
        let Some(options) = self.relevancy.next_unmet(&self.values, &mut self.work) else {
            let split = self.splits.iter().find(|&&lit| self.values[lit.index()].is_none());
            return Ok(split.map(|&lit| lit.when(preferred(&self.phases, lit))));
        };
        let open = options.iter().copied().filter(|lit| self.values[lit.index()].is_none());
        // The clauses imply each demand, so one option is always left.
        open.min_by_key(|&lit| !preferred(&self.phases, lit)).map(Some).ok_or(Stop::Fault(Fault::SolverState))
    }

    /// Unit propagation and theory propagation in turn, until neither adds a literal.
    fn propagate(
        &mut self,
        theory: &mut impl Theory,
        budget: &mut Budget,
    ) -> Result<Result<(), Conflict>, Stop> {
        let mut implied = Vec::new();
        loop {
            if let Err(conflict) = self.propagate_clauses().and_then(|()| self.notify_theory(theory)) {
                return Ok(Err(conflict));
            }
            if let Err(conflict) = theory.propagate(&mut implied, budget)? {
                return Ok(Err(conflict));
            }
            if implied.is_empty() {
                return Ok(Ok(()));
            }
            for lit in implied.drain(..) {
                match self.value(lit) {
                    Some(true) => {}
                    Some(false) => return Ok(Err([theory.explain(lit), vec![!lit]].concat())),
                    None => self.assign(lit, Reason::Theory),
                }
            }
        }
    }

    fn notify_theory(&mut self, theory: &mut impl Theory) -> Result<(), Conflict> {
        while let Some(&lit) = self.trail.get(self.theory_has_seen) {
            self.theory_has_seen += 1;
            theory.assume(lit)?;
        }
        Ok(())
    }

    fn propagate_clauses(&mut self) -> Result<(), Conflict> {
        while let Some(&lit) = self.trail.get(self.propagated) {
            self.propagated += 1;
            let mut watches = std::mem::take(&mut self.watches[(!lit).index()]);
            let mut outcome = Ok(());
            self.work += STEPS_PER_LITERAL + watches.len() as u64;
            watches.retain_mut(|watch| {
                outcome.is_err()
                    || self.value(watch.blocker) == Some(true)
                    || self.visit(!lit, watch, &mut outcome)
            });
            self.watches[(!lit).index()] = watches;
            outcome?;
        }
        Ok(())
    }

    /// Looks at a clause whose watched literal has become false, and says whether the watch stays.
    fn visit(&mut self, falsified: Lit, watch: &mut Watch, outcome: &mut Result<(), Conflict>) -> bool {
        if watch.clause == BINARY {
            match self.value(watch.blocker) {
                None => self.assign(watch.blocker, Reason::Binary(falsified)),
                _ => *outcome = Err(vec![!falsified, !watch.blocker]),
            }
            return true;
        }
        let lits = &mut self.clauses[watch.clause as usize].lits;
        if lits[0] == falsified {
            lits.swap(0, 1);
        }
        let other = lits[0];
        watch.blocker = other;
        if self.values[other.index()] == Some(true) {
            return true;
        }
        if let Some(free) = (2..lits.len()).find(|&at| self.values[lits[at].index()] != Some(false)) {
            lits.swap(1, free);
            self.watches[lits[1].index()].push(*watch);
            return false;
        }
        match self.values[other.index()] {
            None => self.assign(other, Reason::Clause(watch.clause)),
            _ => *outcome = Err(lits.iter().map(|&lit| !lit).collect()),
        }
        true
    }

    /// Once there are many learnt clauses, drops those that were not used since last time. Call it at level 0.
    fn reduce_clauses(&mut self) {
        if self.learnt < Threshold::LearntClauses.get() + MORE_LEARNT_PER_REDUCTION * self.reductions {
            return;
        }
        self.reductions += 1;
        self.clauses.retain_mut(|clause| std::mem::take(&mut clause.used) || clause.glue <= KEPT_GLUE);
        self.learnt = self.clauses.iter().filter(|clause| clause.glue > KEPT_GLUE).count() / 2;
        self.watches.iter_mut().for_each(|watches| watches.retain(|watch| watch.clause == BINARY));
        for (clause, Clause { lits, .. }) in (0..).zip(&self.clauses) {
            self.watches[lits[0].index()].push(Watch { blocker: lits[1], clause });
            self.watches[lits[1].index()].push(Watch { blocker: lits[0], clause });
        }
        // The clauses have moved, so the reasons that point to them go. Level 0 needs none.
        self.trail.iter().for_each(|lit| self.reasons[lit.variable()] = Reason::Decision);
    }
}

/// Luby's sequence, from index 1: 1, 1, 2, 1, 1, 2, 4, …
fn luby(index: u64) -> u64 {
    let size = (index + 1).next_power_of_two();
    if size == index + 1 { size / 2 } else { luby(index + 1 - size / 2) }
}
