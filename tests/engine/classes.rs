//! Class diagrams that are too large or too tight for the solver to build objects in.

use std::path::Path;

use bauml::runtime::Limits;
use bauml::runtime::cost::Activity;
use bauml::runtime::tuning::Tuning;
use bauml::verify::{Method, Outcome, Verdict, verify};
use bauml_lang::model::Model;
use fastrand::Rng;

use crate::support::{effort, model, outcomes};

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

fn tuned(model: &Model, setting: &str, limits: &Limits) -> Vec<Outcome> {
    let mut tuning = Tuning::default();
    tuning.set(setting).unwrap();
    tuning.during(|| verify(model, &model.checks, limits, &|_| {}))
}

#[test]
fn a_diagram_with_unions_and_long_paths_is_decided_without_a_search_of_the_whole() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/engine/diagrams/railway.use");
    let model = bauml::load(&path, &[]).model.unwrap();
    let mut empty = Vec::new();
    for outcome in tuned(&model, "built-at-first=0", &Limits::default()) {
        assert_eq!(outcome.cost.of(Activity::Lemmas), 0);
        match outcome.verdict {
            Verdict::Reachable(_) => {}
            Verdict::Unreachable(proof) => {
                let has = |name: &str| proof.because.iter().any(|reason| reason.what.contains(name));
                assert!(has("`short`") && has("`usable`") && !has("`fits`"), "{proof:?}");
                empty.push(outcome.check.id);
            }
            Verdict::Unknown(unknown) => panic!("{}: {unknown:?}", outcome.check.id),
        }
    }
    empty.sort();
    assert_eq!(empty, ["live:Joins", "live:Parks", "live:Shunter", "live:Siding", "live:Yards"]);
}

/// Three classes in a ring of associations, with a few constraints.
fn random_diagram(random: &mut Rng) -> String {
    let mut text = "class Base { n : Integer }".to_string();
    for at in 0..3 {
        let [near, far] = [(); 2].map(|()| random.choice(["0..1", "*", "*", "1", "1..*"]).unwrap());
        text += &format!(
            "\nclass C{at} extends Base
            association A{at} {{ role back{at} : C{at} [{near}]  role next{at} : C{} [{far}] }}",
            (at + 1) % 3
        );
    }
    for serial in 0..4 {
        let (at, number) = (random.usize(..3), random.usize(..3));
        let (next, back) = (format!("c.next{at}"), format!("c.back{}", (at + 2) % 3));
        let rules = [
            format!("{next}->size() = {number}"),
            format!("{next}->isEmpty() or {back}->isEmpty()"),
            format!("{back}->exists(x | x.n = {number})"),
            format!("{next}->forAll(x | x.n <> c.n)"),
            format!("c.n > {number}"),
            format!("c.n < {number}"),
        ];
        text += &format!(
            "\nconstraint rule{serial}: C{at}.allInstances()->forAll(c | {})",
            random.choice(rules).unwrap()
        );
    }
    text
}

#[test]
fn local_search_and_localisation_agree_with_the_solver_on_the_whole_diagram() {
    let (mut reached, mut proved) = (0, 0);
    for seed in 0..25 {
        let text = random_diagram(&mut Rng::with_seed(seed));
        let [built, solved] =
            ["built-at-first=0", "construction=off"].map(|it| tuned(&model(&text), it, &effort(200)));
        for (built, solved) in built.iter().zip(&solved) {
            match (&built.verdict, &solved.verdict) {
                (Verdict::Reachable(_), Verdict::Reachable(_)) => reached += 1,
                (Verdict::Unreachable(_), Verdict::Unreachable(_)) => proved += 1,
                (Verdict::Unknown(_), _) | (_, Verdict::Unknown(_)) => {}
                _ => panic!("{} in\n{text}", built.check.id),
            }
        }
    }
    assert!(reached > 50 && proved > 20, "{reached} {proved}");
}
