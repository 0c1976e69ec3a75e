//! Proofs in models with many events, most of which have nothing to do with the claim.

use bauml::verify::Verdict;
use bauml::{Activity, Cost};

use crate::support::{outcomes, proof, witness};

/// Wards that share one roster of nurses. A patient is discharged only after a check, and `extra` is one more event.
fn hospital(wards: usize, extra: &str) -> String {
    let ward = |at: usize| {
        format!(
            "artifact Stay{at} {{ checks : Integer = 0  state In{at}  state Cleared{at}  state Out{at}
                initial -> In{at} on Admit{at}  In{at} -> Cleared{at} on Check{at}  Cleared{at} -> Out{at} on Leave{at} }}
            association Cares{at} {{ role nurse : Nurse [1]  role stays{at} : Stay{at} [*] }}
            event Admit{at}(n : Nurse) : Stay{at} {{ post: result.nurse = n and n.load = n.load@pre + 1 }}
            event Check{at}(s : Stay{at}) {{ post: s.checks = s.checks@pre + 1 }}
            event Leave{at}(s : Stay{at}) {{ post: s.nurse.load = s.nurse.load@pre - 1 }}\n"
        )
    };
    let staying = |at| format!("n.stays{at}->reject(s | s.oclIsTypeOf(Out{at}))->size()");
    format!(
        "class Nurse {{ load : Integer  constraint bearable: load <= 6 }}
        initially Nurse.allInstances()->forAll(n | n.load = 0)\n{}{extra}
        always checked(s : Out0): s.checks >= 1
        always counted(n : Nurse): n.load = {}",
        (0..wards).map(ward).collect::<String>(),
        (0..wards).map(staying).collect::<Vec<_>>().join(" + ")
    )
}

fn cost_of_proof(wards: usize, id: &str) -> Cost {
    let outcome = outcomes(&hospital(wards, ""), id).swap_remove(0);
    assert!(matches!(outcome.verdict, Verdict::Unreachable(_)), "{outcome:?}");
    outcome.cost
}

#[test]
fn a_total_over_twice_the_wards_costs_far_less_than_four_times_as_much() {
    let [few, many] = [15, 30].map(|wards| cost_of_proof(wards, "query:counted").of(Activity::Induction));
    assert!(many < 3 * few, "{few} and {many}");
}

#[test]
fn the_explanation_of_a_claim_about_one_ward_names_no_other() {
    let proof = proof(&hospital(15, ""), "query:checked");
    assert!(proof.minimal && !proof.because.is_empty(), "{proof:?}");
    assert!(proof.because.iter().all(|reason| reason.what.contains("0`")), "{proof:?}");
}

#[test]
fn an_event_that_reaches_the_claim_through_a_link_is_not_overlooked() {
    let extra = "event Forget(s : In9) { post: s.nurse.stays0->forAll(other | other.checks = 0) }";
    assert_eq!(witness(&hospital(15, extra), "query:checked").events.len(), 5);
}

#[test]
fn an_event_that_changes_only_a_link_is_not_overlooked() {
    let extra = "event Hand(s : Cleared7, n : Nurse) { post: s.nurse = n }";
    assert_eq!(witness(&hospital(15, extra), "query:counted").events.len(), 3);
}
