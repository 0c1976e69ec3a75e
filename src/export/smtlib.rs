//! The proofs of a model's checks, as one script for an SMT solver.

use bauml_lang::model::{Check, Model};

use crate::solver::datalog::one_line;
use crate::verify::{Options, Verdict, certify};

/// Fails if none of the checks has a proof.
pub fn render(model: &Model, checks: &[Check], options: &Options) -> Result<String, String> {
    let mut text = String::from("; The proofs hold if every (check-sat) answers unsat.\n(set-logic ALL)\n");
    let mut has_proof = false;
    for outcome in certify(model, checks, options) {
        let id = one_line(&outcome.check.id);
        text += &match outcome.verdict {
            Verdict::Reachable(_) => continue,
            Verdict::Unknown(_) => format!("\n;;; {id} has no proof\n"),
            Verdict::Unreachable(proof) => {
                has_proof = true;
                format!(
                    "\n;;; {id}\n{}",
                    proof
                        .certificate
                        .ok_or(format!("the time ran out on the obligations of {id}; raise --timeout"))?
                )
            }
        };
    }
    if has_proof {
        Ok(text)
    } else {
        Err("no check is proved unreachable, so there is no obligation to print".into())
    }
}
