//! varisat with a budget, and the gates that the encodings are made of.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use bauml_lang::workflow::{Condition, Net};
use varisat::{ExtendFormula, Lit, ProofFormat, Solver};

use crate::net::observers::places_in;
use crate::net::{Budget, Stop};

/// What the solvers of one check may still spend, counted in bytes of proof. Unlike time, that is the
/// same in every run.
#[derive(Clone)]
pub struct Meter {
    budget: Budget,
    bytes_left: Rc<Cell<usize>>,
}

impl Meter {
    pub fn new(budget: &Budget, bytes: usize) -> Self {
        Self { budget: budget.clone(), bytes_left: Rc::new(Cell::new(bytes)) }
    }

    pub fn check(&self) -> Result<(), Stop> {
        self.budget.check()?;
        if self.bytes_left.get() == 0 { Err(Stop::Effort) } else { Ok(()) }
    }

    /// varisat cannot be interrupted, but it stops when its proof cannot be written.
    pub fn solver(&self) -> Solver<'static> {
        let mut solver = Solver::new();
        solver.write_proof(self.clone(), ProofFormat::Varisat);
        solver
    }

    /// The value of each variable in a model. After an error the solver must not be used again.
    pub fn solve(&self, solver: &mut Solver, assumptions: &[Lit]) -> Result<Option<Model>, Stop> {
        self.check()?;
        solver.assume(assumptions);
        if !solver.solve().map_err(|_| self.check().err().unwrap_or(Stop::Effort))? {
            return Ok(None);
        }
        let literals = solver.model().unwrap_or_default();
        let mut values = vec![false; literals.iter().map(|literal| literal.index() + 1).max().unwrap_or(0)];
        literals.iter().for_each(|literal| values[literal.index()] = literal.is_positive());
        Ok(Some(Model(values)))
    }
}

impl io::Write for Meter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes_left.set(self.bytes_left.get().saturating_sub(bytes.len()));
        self.check().map(|()| bytes.len()).map_err(|stop| io::Error::other(stop.to_string()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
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
    /// The number of literals added so far.
    pub size: usize,
}

impl<F: ExtendFormula> Circuit<F> {
    pub fn new(mut formula: F) -> Self {
        let truth = formula.new_lit();
        formula.add_clause(&[truth]);
        Self { formula, truth, size: 1 }
    }

    pub fn fresh(&mut self) -> Lit {
        self.formula.new_lit()
    }

    pub fn constant(&self, value: bool) -> Lit {
        self.truth ^ !value
    }

    pub fn require(&mut self, clause: &[Lit]) {
        if !clause.contains(&self.truth) {
            self.size += clause.len();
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

    /// Requires at most one to be true, and returns whether one is.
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
