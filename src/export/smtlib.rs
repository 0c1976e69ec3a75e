//! The proofs of a model's checks, as one script for an SMT solver.

use bauml_lang::model::{Check, Model};

use crate::report::reasons;
use crate::runtime::Limits;
use crate::solver::datalog::one_line;
use crate::verify::{Finishing, Stuck, Verdict, certify};

pub struct Script {
    pub text: String,
    /// Each check that has no proof in it though it may need one, with the reason.
    pub unproved: Vec<(String, String)>,
    /// Whether one of those is reachable, and so has no proof at all.
    pub has_failure: bool,
}

/// Fails if no check has a proof, and none needs one.
pub fn render(model: &Model, checks: &[Check], limits: &Limits) -> Result<Script, String> {
    let mut text = String::from(
        "; The proofs hold if every (check-sat) answers unsat.\n\
         ; Each ends in a reset, so cvc5 needs no (set-option :incremental true), which z3 would refuse.\n",
    );
    let (mut has_proof, mut unproved, mut has_failure) = (false, Vec::new(), false);
    for outcome in certify(model, checks, limits) {
        let id = one_line(&outcome.check.id);
        if let Some(Finishing::Stuck(Stuck { certificate: Some(certificate), .. })) =
            outcome.finishing.as_deref()
        {
            text +=
                &format!("\n;;; {id}: no continuation succeeds after the run that breaks it\n{certificate}");
            has_proof = true;
        }
        let why = match outcome.verdict {
            Verdict::Reachable(_) if outcome.check.expects_reachable => continue,
            Verdict::Reachable(_) => {
                has_failure = true;
                "a run breaks it, which `bauml check` shows".into()
            }
            Verdict::Unknown(unknown) => reasons::of_data(&unknown).reason,
            Verdict::Unreachable(proof) => match proof.certificate {
                None => "it is proved, but its obligations could not be written out within its limits".into(),
                Some(certificate) => {
                    text += &format!("\n;;; {id}\n{certificate}");
                    has_proof = true;
                    continue;
                }
            },
        };
        text += &format!("\n;;; {id} has no proof\n");
        unproved.push((outcome.check.id, why));
    }
    if has_proof {
        Ok(Script { text, unproved, has_failure })
    } else if unproved.is_empty() {
        Err("no check is proved unreachable, so there is no obligation to print".into())
    } else {
        // A solver would accept a script with no obligation.
        Ok(Script { text: String::new(), unproved, has_failure })
    }
}
