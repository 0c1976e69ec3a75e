//! The varisat solver under a budget, and the Tseitin gates that the encodings are made of.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use bauml_lang::workflow::{Condition, Net};
use varisat::{ExtendFormula, Lit, ProofFormat, Var};

use crate::net::observers::places_in;
use crate::net::{Budget, Stop};
use crate::runtime::cost::price;

/// A rough measure of what varisat keeps for each literal of a formula.
const BYTES_PER_LITERAL: usize = 60;
const LITERALS_OF_A_SMALL_FORMULA: usize = 20_000;
const LITERALS_BETWEEN_CHECKS: usize = 4096;

/// What the solvers of one check may still spend. Work is counted in bytes of proof, which unlike time
/// is the same in every run.
#[derive(Clone)]
pub struct Meter(Rc<Gauges>);

/// What all the copies of a meter share.
struct Gauges {
    budget: Budget,
    bytes_left: Cell<usize>,
    literals: Cell<usize>,
    /// A solver is broken once it has been stopped, so a stop is final.
    state: Cell<Result<(), Stop>>,
}

impl Meter {
    pub fn new(budget: &Budget, bytes: usize) -> Self {
        let (bytes_left, literals, state) = (Cell::new(bytes), Cell::new(0), Cell::new(Ok(())));
        Self(Rc::new(Gauges { budget: budget.clone(), bytes_left, literals, state }))
    }

    fn check(&self) -> Result<(), Stop> {
        let Gauges { budget, bytes_left, literals, state } = &*self.0;
        state.get()?;
        let effort = if bytes_left.get() == 0 { Err(Stop::Quota) } else { Ok(()) };
        // The estimate leaves out learnt clauses, so the memory of the whole process is checked too.
        state.set(
            budget.check_holding(literals.get() * BYTES_PER_LITERAL).and(budget.check_room()).and(effort),
        );
        state.get()
    }

    /// A model in which the assumptions hold, or `None` if there is none.
    pub fn solver(&self) -> Solver {
        let mut inner = varisat::Solver::new();
        inner.write_proof(self.clone(), ProofFormat::Varisat);
        Solver { inner, meter: self.clone() }
    }
}

impl io::Write for Meter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.bytes_left.update(|left| left.saturating_sub(bytes.len()));
        // In a larger formula, more propagation lies behind each clause that is learnt.
        let size_factor = 1 + (self.0.literals.get() / LITERALS_OF_A_SMALL_FORMULA).isqrt() as u64;
        self.0.budget.count(bytes.len() as u64 * price::PROOF_BYTE * size_factor);
        self.check().map(|()| bytes.len()).map_err(|_| io::ErrorKind::Other.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Once its meter has stopped, it takes no more clauses and gives no more answers.
pub struct Solver {
    inner: varisat::Solver<'static>,
    meter: Meter,
}

impl Solver {
    /// The value of each variable in a model.
    pub fn solve(&mut self, assumptions: &[Lit]) -> Result<Option<Model>, Stop> {
        let Self { inner, meter } = self;
        // Even a call that learns nothing assigns every variable.
        meter.0.budget.count(meter.0.literals.get() as u64 * price::NET_NODE);
        meter.check()?;
        inner.assume(assumptions);
        if !inner.solve().map_err(|_| meter.check().err().unwrap_or(Stop::Quota))? {
            return Ok(None);
        }
        let literals = inner.model().unwrap_or_default();
        let mut values = vec![false; literals.iter().map(|literal| literal.index() + 1).max().unwrap_or(0)];
        literals.iter().for_each(|literal| values[literal.index()] = literal.is_positive());
        Ok(Some(Model(values)))
    }
}

impl ExtendFormula for Solver {
    fn add_clause(&mut self, clause: &[Lit]) {
        let Gauges { budget, literals, state, .. } = &*self.meter.0;
        budget.count(clause.len() as u64 * price::LITERAL);
        literals.update(|count| count + clause.len());
        let is_due = literals.get() % LITERALS_BETWEEN_CHECKS < clause.len();
        if (if is_due { self.meter.check() } else { state.get() }).is_ok() {
            self.inner.add_clause(clause);
        }
    }

    fn new_var(&mut self) -> Var {
        if self.meter.0.state.get().is_ok() { self.inner.new_var() } else { Var::from_index(0) }
    }
}

pub struct Model(Vec<bool>);

impl Model {
    pub fn holds(&self, literal: Lit) -> bool {
        self.0.get(literal.index()).copied().unwrap_or(false) == literal.is_positive()
    }
}

/// Clauses for a solver or a file, with constants folded away.
pub struct Circuit<F> {
    pub formula: F,
    pub truth: Lit,
}

impl<F: ExtendFormula> Circuit<F> {
    pub fn new(mut formula: F) -> Self {
        let truth = formula.new_lit();
        formula.add_clause(&[truth]);
        Self { formula, truth }
    }

    pub fn fresh(&mut self) -> Lit {
        self.formula.new_lit()
    }

    pub fn constant(&self, value: bool) -> Lit {
        self.truth ^ !value
    }

    pub fn require(&mut self, clause: &[Lit]) {
        if !clause.contains(&self.truth) {
            self.formula.add_clause(clause);
        }
    }

    pub fn all(&mut self, parts: impl IntoIterator<Item = Lit>) -> Lit {
        let mut parts: Vec<Lit> = parts.into_iter().filter(|&part| part != self.truth).collect();
        match parts[..] {
            [] => self.truth,
            [only] => only,
            _ if parts.contains(&!self.truth) => !self.truth,
            _ => {
                let gate = self.fresh();
                for part in &mut parts {
                    self.require(&[!gate, *part]);
                    *part = !*part;
                }
                parts.push(gate);
                self.require(&parts);
                gate
            }
        }
    }

    pub fn any(&mut self, parts: impl IntoIterator<Item = Lit>) -> Lit {
        !self.all(parts.into_iter().map(|part| !part))
    }

    /// Requires at most one to be true, by the sequential (ladder) encoding. Returns the literal that one is.
    pub fn at_most_one(&mut self, parts: impl IntoIterator<Item = Lit>) -> Lit {
        parts.into_iter().fold(!self.truth, |earlier, part| {
            self.require(&[!earlier, !part]);
            self.any([earlier, part])
        })
    }

    /// A condition's truth in a marking with at most one token a place.
    pub fn condition(&mut self, net: &Net, condition: &Condition, marked: &[Lit]) -> Lit {
        match condition {
            Condition::AtLeast(place, 1) => marked[*place],
            Condition::AtLeast(_, tokens) => self.constant(*tokens == 0),
            Condition::Empty(_) | Condition::Drained => {
                self.all(places_in(net, condition).into_iter().map(|place| !marked[place]))
            }
            Condition::Not(inner) => !self.condition(net, inner, marked),
            Condition::All(parts) | Condition::Any(parts) => {
                let parts: Vec<Lit> = parts.iter().map(|part| self.condition(net, part, marked)).collect();
                if matches!(condition, Condition::All(_)) { self.all(parts) } else { self.any(parts) }
            }
        }
    }
}
