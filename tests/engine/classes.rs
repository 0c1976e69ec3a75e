//! Class diagrams that are too large or too tight for the solver to build objects in.

use bauml::verify::{Method, Verdict};

use crate::support::outcomes;

/// Enough other classes in the hierarchy that local search comes first.
fn among_many(text: &str) -> String {
    let others: String = (0..40).map(|at| format!("class Other{at} extends Thing\n")).collect();
    format!("class Thing\n{others}{text}")
}

#[test]
fn a_class_that_the_counts_leave_no_room_for_is_proved_empty() {
    let text = among_many(
        "class Place extends Thing  class Region extends Place  class Town extends Place  class Map
        association Holds { role whole : Place [0..1]  role regions : Region [1..*] }
        association Shows { role map : Map [1]  role places : Place [*] }",
    );
    for outcome in outcomes(&text, "live:") {
        match (outcome.check.id.as_str(), outcome.verdict) {
            ("live:Town", Verdict::Unreachable(proof)) => {
                let because: Vec<_> = proof.because.iter().map(|reason| reason.what.as_str()).collect();
                let expected = [
                    "the rule that the subclasses of `Place` are disjoint",
                    "the multiplicity of `whole` in `Holds`",
                    "the multiplicity of `regions` in `Holds`",
                ];
                assert_eq!(
                    (proof.method, proof.minimal, &because[..]),
                    (Method::Finiteness, true, &expected[..])
                );
            }
            (id, verdict) => assert!(id != "live:Town" && matches!(verdict, Verdict::Reachable(_)), "{id}"),
        }
    }
}

#[test]
fn tight_multiplicities_are_met_by_the_counts_that_they_force() {
    let text = among_many(
        "class Team extends Thing  class Player extends Thing  class Match extends Thing
        association Plays { role team : Team [1]  role players : Player [11] }
        association Meets { role teams : Team [2]  role matches : Match [7] }",
    );
    let outcome =
        outcomes(&text, "live:").into_iter().find(|outcome| outcome.check.id == "live:Match").unwrap();
    assert!(matches!(outcome.verdict, Verdict::Reachable(run) if run.initial.objects().len() == 2 + 22 + 7));
}

#[test]
fn broken_constraints_are_mended_one_link_at_a_time() {
    let text = among_many(
        "class Folder extends Thing  class File extends Thing { size : Integer  hidden : Boolean }
        class Shortcut extends Thing
        association In { role folder : Folder [0..1]  role things : Thing [*] }
        association To { role target : File [1]  role shortcuts : Shortcut [*] }
        constraint beside: Shortcut.allInstances()->forAll(s | s.folder <> null and s.folder.things->includes(s.target))
        constraint large: File.allInstances()->forAll(f | f.size > 4096 and f.hidden)",
    );
    assert!(outcomes(&text, "live:").iter().all(|outcome| matches!(outcome.verdict, Verdict::Reachable(_))));
}
