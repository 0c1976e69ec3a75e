//! Makes an unsatisfiable core minimal by deletion: each rule in turn is waived, and stays out if there is still no
//! instance.

use crate::runtime::Budget;
use crate::solver::cqc::{Answer, Condition, Explanation, Question, Solver};
use crate::solver::datalog::Origin;
use crate::translate::Reason;
use crate::verify::{Method, Proof};

/// The smaller core, and whether it is shown to be minimal. The solver's schema has this many `origins`.
pub fn minimise(
    solver: &mut Solver,
    all: &[Condition],
    origins: usize,
    mut core: Explanation,
    budget: &mut Budget,
) -> (Explanation, bool) {
    let mut is_minimal = true;
    for origin in core.origins.clone() {
        let waived =
            (0..origins).map(Origin).filter(|other| *other == origin || !core.origins.contains(other));
        let question = Question { all: all.to_vec(), waived: waived.collect(), ..Question::default() };
        match core.origins.contains(&origin).then(|| solver.solve(&question, budget)) {
            Some(Answer::Unsat(smaller)) => core = smaller,
            Some(Answer::Unknown(_)) => is_minimal = false,
            Some(Answer::Sat) | None => {}
        }
    }
    (core, is_minimal)
}

/// A proof that no valid state has a goal.
pub fn proof(mut because: Vec<Reason>, needs_finiteness: bool, minimal: bool) -> Proof {
    because.sort_by(|a, b| (a.span, &a.what).cmp(&(b.span, &b.what)));
    because.dedup();
    let method = if needs_finiteness { Method::Finiteness } else { Method::Constraints };
    Proof { method, because, minimal, lemmas: Vec::new(), certificate: None }
}
