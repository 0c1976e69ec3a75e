//! Constructive Query Containment (CQC): is there a finite, legal instance of a schema in which a goal holds?
//!
//! The method of Farré, Teniente and Urpí ("Checking query containment with the CQC method") starts from the empty
//! database, unfolds the goal into the base facts that it needs, and repairs each constraint that those violate. It
//! backtracks over concrete constants. Here values are symbolic and the search runs on a [CDCL(T)
//! core](super::smt), which makes it a form of model-based quantifier instantiation:
//!
//! 1. [`ground`] unfolds atoms into formulas, and [`encode`] turns those into clauses.
//! 2. If the core finds an assignment, [`candidate`] reads a small candidate [`model`] off it.
//! 3. [`refine`] evaluates the universal quantifiers, the [`products`] and the [`aggregates`] on that model, and adds
//!    the lemmas that it breaks. If it breaks none, it is the answer.
//!
//! The solver knows nothing of BAUML.

mod aggregates;
mod arithmetic;
mod body;
mod candidate;
mod denials;
mod encode;
mod formula;
mod ground;
mod model;
mod narrowing;
mod products;
mod program;
mod question;
mod refine;
mod satisfy;
mod smtlib;
mod solver;
mod triggers;

pub use narrowing::Narrowing;
pub use question::{Answer, Condition, Explanation, Question};
pub use satisfy::{Satisfiability, satisfy};
pub use solver::Solver;

use crate::runtime::stack::deep;
use crate::runtime::{Budget, Stop};
