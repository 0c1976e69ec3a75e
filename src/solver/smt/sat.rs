//! Conflict-driven clause learning under assumptions, with a theory that watches the assignment.

use std::ops::Not;

use super::agenda::Agenda;
use super::order::Order;
use crate::runtime::Fault;
use crate::runtime::{Budget, Stop};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lit(u32);

impl Lit {
    pub fn variable(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_positive(self) -> bool {
        self.0 & 1 == 0
    }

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

pub trait Theory {
    /// Takes note of a literal that has become true.
    fn assume(&mut self, lit: Lit) -> Result<(), Conflict>;
    /// Lists literals that follow from what was assumed; if there are none, tests it in full.
    fn settle(&mut self, implied: &mut Vec<Lit>, budget: &mut Budget) -> Result<Result<(), Conflict>, Stop>;
    /// The true literals from which an implied one followed.
    fn explain(&mut self, lit: Lit) -> Vec<Lit>;
    fn open_level(&mut self);
    fn backtrack(&mut self, level: usize);
    /// The value that the theory's present model gives the literal.
    fn suggests(&self, lit: Lit) -> Option<bool>;
}

pub enum Outcome {
    Satisfied,
    /// The assumptions that the clauses refute.
    Refuted(Vec<Lit>),
}

#[derive(Clone, Copy, PartialEq)]
enum Reason {
    Decision,
    Clause(u32),
    /// The other literal of a clause of two.
    Binary(Lit),
    Theory,
}

#[derive(Clone, Copy)]
struct Watch {
    /// A literal of the clause; while it is true, the clause need not be looked at.
    blocker: Lit,
    clause: u32,
}

const STEPS_PER_EFFORT: u64 = 6_000;
const BINARY: u32 = u32::MAX;

struct Clause {
    lits: Box<[Lit]>,
    /// The number of decision levels in a learnt clause; 0 for a given one.
    glue: u32,
    used: bool,
}

#[derive(Default)]
pub struct Sat {
    clauses: Vec<Clause>,
    watches: Vec<Vec<Watch>>,
    /// By literal.
    values: Vec<Option<bool>>,
    levels: Vec<u32>,
    reasons: Vec<Reason>,
    phases: Vec<bool>,
    seen: Vec<bool>,
    order: Order,
    pub agenda: Agenda,
    /// Steps that the budget has not been charged for.
    work: u64,
    splits: Vec<Lit>,
    trail: Vec<Lit>,
    level_starts: Vec<usize>,
    propagated: usize,
    told_theory: usize,
    contradictory: bool,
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
        self.agenda.add_variable();
        Lit((self.levels.len() as u32 - 1) << 1)
    }

    pub fn value(&self, lit: Lit) -> Option<bool> {
        self.values[lit.index()]
    }

    /// The value that the clauses force whatever is assumed, as far as is known.
    pub fn fixed(&self, lit: Lit) -> Option<bool> {
        self.value(lit).filter(|_| self.levels[lit.variable()] == 0)
    }

    /// Forgets which variables the last question was about.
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

    /// Only with no decision made.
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
        self.agenda.backtrack(level);
        self.propagated = self.propagated.min(start);
        self.told_theory = self.told_theory.min(start);
        theory.backtrack(level);
    }

    /// Only with no decision made.
    pub fn start(&mut self, assumptions: &[Lit]) {
        self.agenda.start(assumptions);
        self.splits.clear();
    }

    /// Has the present search give the literal a value.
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
            if self.work >= STEPS_PER_EFFORT {
                budget.spend(std::mem::take(&mut self.work) / STEPS_PER_EFFORT)?;
            }
            if let Err(conflict) = self.propagate(theory, budget)? {
                self.learn(&conflict, theory);
                self.work += STEPS_PER_EFFORT / 4;
                conflicts += 1;
                if conflicts >= 100 * luby(restarts) {
                    (conflicts, restarts) = (0, restarts + 1);
                    self.backtrack(0, theory);
                    self.forget();
                }
                continue;
            }
            let decision = match assumptions.get(self.level_starts.len()) {
                Some(&lit) if self.value(lit) == Some(false) => {
                    return Ok(Outcome::Refuted(self.core(lit, theory)));
                }
                Some(&lit) => lit,
                None => match self.choose(theory)? {
                    Some(lit) => lit,
                    None => return Ok(Outcome::Satisfied),
                },
            };
            self.level_starts.push(self.trail.len());
            theory.open_level();
            self.agenda.open_level();
            if self.value(decision).is_none() {
                self.assign(decision, Reason::Decision);
            }
        }
        Ok(Outcome::Refuted(Vec::new()))
    }

    /// Only with no decision made.
    pub fn simplify(&mut self, theory: &mut impl Theory, budget: &mut Budget) -> Result<(), Stop> {
        self.contradictory = self.contradictory || self.propagate(theory, budget)?.is_err();
        Ok(())
    }

    /// A variable of the recent conflicts, else a way to meet a demand.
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
        let Some(options) = self.agenda.next(&self.values, &mut self.work) else {
            let split = self.splits.iter().find(|&&lit| self.values[lit.index()].is_none());
            return Ok(split.map(|&lit| lit.when(preferred(&self.phases, lit))));
        };
        let open = options.iter().copied().filter(|lit| self.values[lit.index()].is_none());
        // The clauses imply each demand, so one option is always left.
        open.min_by_key(|&lit| !preferred(&self.phases, lit)).map(Some).ok_or(Stop::Fault(Fault::SolverState))
    }

    fn propagate(
        &mut self,
        theory: &mut impl Theory,
        budget: &mut Budget,
    ) -> Result<Result<(), Conflict>, Stop> {
        let mut implied = Vec::new();
        loop {
            if let Err(conflict) = self.propagate_clauses().and_then(|()| self.tell(theory)) {
                return Ok(Err(conflict));
            }
            if let Err(conflict) = theory.settle(&mut implied, budget)? {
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

    fn tell(&mut self, theory: &mut impl Theory) -> Result<(), Conflict> {
        while let Some(&lit) = self.trail.get(self.told_theory) {
            self.told_theory += 1;
            theory.assume(lit)?;
        }
        Ok(())
    }

    fn propagate_clauses(&mut self) -> Result<(), Conflict> {
        while let Some(&lit) = self.trail.get(self.propagated) {
            self.propagated += 1;
            let mut watches = std::mem::take(&mut self.watches[(!lit).index()]);
            let mut outcome = Ok(());
            self.work += 4 + watches.len() as u64;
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

    fn level(&self, lit: Lit) -> usize {
        self.levels[lit.variable()] as usize
    }

    /// Learns the clause of the first unique implication point, and jumps back to where it is unit.
    fn learn(&mut self, conflict: &[Lit], theory: &mut impl Theory) {
        let level = conflict.iter().map(|&lit| self.level(lit)).max().unwrap_or(0);
        if level == 0 {
            self.contradictory = true;
            return;
        }
        let (mut earlier, mut causes) = (Vec::new(), conflict.to_vec());
        let (mut open, mut at) = (0, self.trail.len());
        let pivot = loop {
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
        earlier.retain(|&lit| !self.is_redundant(lit, 12, &mut marked));
        marked.iter().for_each(|lit| self.seen[lit.variable()] = false);
        earlier.sort_by_key(|&lit| std::cmp::Reverse(self.level(lit)));
        let glue = 1 + earlier.chunk_by(|&a, &b| self.level(a) == self.level(b)).count() as u32;
        self.backtrack(earlier.first().map_or(0, |&lit| self.level(lit)), theory);
        let lits: Vec<Lit> = std::iter::once(pivot).chain(earlier).map(Not::not).collect();
        let reason = if lits.len() == 1 { Reason::Decision } else { self.attach(lits, glue) };
        self.assign(!pivot, reason);
        self.order.decay();
    }

    /// Whether the clauses derive the literal from those that are seen.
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

    /// The assumptions that make `failed`, itself one of them, false.
    fn core(&mut self, failed: Lit, theory: &mut impl Theory) -> Vec<Lit> {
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

    /// Drops the learnt clauses that have not served since last time. Only with no decision made.
    fn forget(&mut self) {
        if self.learnt < 4000 + 500 * self.reductions {
            return;
        }
        self.reductions += 1;
        self.clauses.retain_mut(|clause| std::mem::take(&mut clause.used) || clause.glue <= 3);
        self.learnt = self.clauses.iter().filter(|clause| clause.glue > 3).count() / 2;
        self.watches.iter_mut().for_each(|watches| watches.retain(|watch| watch.clause == BINARY));
        for (clause, Clause { lits, .. }) in (0..).zip(&self.clauses) {
            self.watches[lits[0].index()].push(Watch { blocker: lits[1], clause });
            self.watches[lits[1].index()].push(Watch { blocker: lits[0], clause });
        }
        self.trail.iter().for_each(|lit| self.reasons[lit.variable()] = Reason::Decision);
    }
}

/// 1, 1, 2, 1, 1, 2, 4, …
fn luby(index: u64) -> u64 {
    let size = (index + 1).next_power_of_two();
    if size == index + 1 { size / 2 } else { luby(index + 1 - size / 2) }
}
