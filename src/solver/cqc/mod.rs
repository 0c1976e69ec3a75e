//! The CQC solver: is there a finite, legal instance of a schema in which a goal holds?
//!
//! Like CQC it starts from the empty database, unfolds the goal into the base facts that it needs,
//! and repairs each condition that they violate. All of that runs on one conflict-driven core, over
//! symbolic values:
//!
//! 1. [`ground`] unfolds atoms into formulas, and [`encode`] hands them to the [`core`].
//! 2. If the core finds an assignment, [`candidate`] reads a small instance off it.
//! 3. [`refine`] evaluates the negated quantifiers and the aggregates on that instance, and adds the
//!    lemmas that it breaks. With none broken, the instance is the answer.
//!
//! The solver knows nothing of BAUML.

mod arithmetic;
mod body;
mod candidate;
mod denials;
mod encode;
mod formula;
mod ground;
mod program;
mod question;
mod refine;
mod satisfy;
mod smtlib;
mod solver;
mod tally;
mod triggers;
mod world;

pub use question::{Answer, Condition, Explanation, Question};
pub use satisfy::{Satisfiability, satisfy};
pub use solver::Solver;

use crate::runtime::stack::deep;
use crate::runtime::{Budget, Stop};
