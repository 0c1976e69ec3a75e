//! A check is settled on the part of the model that it depends on, with the verdict of the whole.

use bauml::interpret::Value;
use bauml::verify::{Outcome, Verdict, certify, verify};
use bauml_lang::model::Goal;

use crate::support::{model, options, outcomes, proof, witness};

const LAMP: &str = "
    artifact Lamp { state Off  state On  initial -> Off on Buy  Off -> On on Light }
    task buy() : Off { post: result.oclIsNew() }
    task light(l : Lamp) { post: l.oclIsTypeOf(On) }
    event Buy() { start -> buy() -> success }
    event Light(l : Lamp) { start -> light(l) -> success }
    initially Lamp.allInstances()->isEmpty()
    constraint single: Lamp.allInstances()->size() <= 1";

const BELL: &str = "
    enum Tone { low, high }
    class Bell { tone : Tone }
    task ring(b : Bell) { post: b.tone = Tone::high }
    event Ring(b : Bell) { start -> ring(b) -> success }";

#[test]
fn an_unrelated_event_makes_the_next_state() {
    let query = "possible stays(l : Lamp): l.oclIsTypeOf(On) then next l.oclIsTypeOf(On)";
    assert_eq!(witness(&[LAMP, BELL, query].join("\n"), "query:").events.len(), 3);
    proof(&[LAMP, query].join("\n"), "query:");
}

#[test]
fn a_witness_has_the_ids_of_the_whole_model() {
    let query = "possible rung(b : Bell): b.tone = Tone::low then b.tone = Tone::high";
    let text = ["enum Other { a }  class First { other : Other }", LAMP, BELL, query].join("\n");
    let (model, run) = (model(&text), witness(&text, "query:"));
    assert_eq!(model[run.events[0].event].name, "Ring");
    let (attribute, value) = run.initial.attributes_of(run.initial.objects()[0]).next().unwrap();
    assert_eq!(model[attribute].name, "tone");
    assert!(matches!(value, Value::Enum(id, 0) if model[*id].name == "Tone"));
}

#[test]
fn a_witness_has_the_objects_that_an_unrelated_rule_demands() {
    let text = [LAMP, BELL, "initially Bell.allInstances()->size() = 2"].join("\n");
    assert_eq!(witness(&text, "live:On").initial.objects().len(), 2);
}

#[test]
fn a_class_that_must_have_objects_can_block_an_event_that_never_names_it() {
    let shade = "class Shade { constraint dark: On.allInstances()->isEmpty() }";
    assert_eq!(witness(&[LAMP, shade].join("\n"), "live:On").events.len(), 2);
    proof(&[LAMP, shade, "initially Shade.allInstances()->notEmpty()"].join("\n"), "live:On");
}

#[test]
fn a_query_that_passes_for_want_of_an_initial_state_says_so() {
    let text =
        "class C { n : Integer }  initially C.allInstances()->exists(c | c.n < c.n)  never q(c : C): c.n = 1";
    assert!(matches!(outcomes(text, "").pop().unwrap().warning, Some(bauml::verify::Warning::Vacuous(_))));
}

#[test]
fn a_contradiction_anywhere_rules_out_everything() {
    let text =
        [LAMP, "class Void { constraint no: false }  initially Void.allInstances()->notEmpty()"].join("\n");
    for prefix in ["", "live:On"] {
        assert!(outcomes(&text, prefix).iter().all(|own| matches!(own.verdict, Verdict::Unreachable(_))));
    }
}

/// Certificates are made without slicing.
#[test]
fn slices_have_the_verdicts_and_lengths_of_the_whole() {
    let ties = "class Room  association In { role room : Room [1]  role bells : Bell [0..2] }
        task close(r : Room) { post: Room.allInstances()->excludes(r) }
        event Close(r : Room) { start -> close(r) -> success }
        never homeless(b : Bell): b.room->isEmpty()
        never crowded(r : Room): r.bells->size() > 2
        possible both(l : On, b : Bell): on Ring(b) then on Light(l)";
    let model = model(
        &[LAMP, BELL, ties, include_str!("../../examples/bicing.bauml")].join("\n").replace("model ", "-- "),
    );
    let summary = |outcomes: Vec<Outcome>| -> Vec<_> {
        let length = |verdict| match verdict {
            Verdict::Reachable(run) => Some(run.length()),
            Verdict::Unreachable(_) => None,
            Verdict::Unknown(doubt) => panic!("{doubt:?}"),
        };
        outcomes.into_iter().map(|own| (own.check.id, length(own.verdict))).collect()
    };
    let checks: Vec<_> =
        model.checks.iter().filter(|check| !matches!(check.goal, Goal::Halts(_))).cloned().collect();
    let sliced = summary(verify(&model, &checks, &options(), &|_| {}));
    assert_eq!(sliced, summary(certify(&model, &checks, &options())));
    assert!(sliced.iter().any(|own| own.1.is_none()) && sliced.iter().any(|own| own.1 > Some(1)));
}
