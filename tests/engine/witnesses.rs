//! Witnesses are short, and have nothing to spare.

use std::path::Path;

use bauml::interpret::Value;
use bauml::verify::{Verdict, Warning, verify};

use crate::support::{effort, outcomes, witness};

#[test]
fn a_blacklisted_user_rents_in_two_events() {
    let run = witness(include_str!("../../examples/bicing.bauml"), "query:blacklistedUserRents");
    assert_eq!((run.events.len(), run.initial.objects().len()), (2, 2));
}

#[test]
fn a_loop_goes_round_as_often_as_the_shortest_run_needs() {
    let text = "class Jar { beans : Integer }
        initially Jar.allInstances()->forAll(j | j.beans = 0)
        task add(j : Jar) { post: j.beans = j.beans@pre + 1 }
        event Fill(j : Jar) { merge again  decision more  start -> again -> add(j) -> more  more -> again  more -> success }
        possible nine(j : Jar): j.beans = 9";
    assert_eq!(witness(text, "query:nine").events.len(), 1);
}

#[test]
fn a_product_of_unknowns_does_not_stop_the_search() {
    let text = "class Line { units : Integer  price : Integer }
        possible total(l : Line): l.units * l.price = 391 and 1 < l.units and l.units < l.price";
    let run = witness(text, "query:total");
    let values: Vec<_> =
        run.initial.attributes_of(run.initial.objects()[0]).map(|(_, value)| value.clone()).collect();
    assert_eq!(values, [Value::integer(17), Value::integer(23)]);
}

#[test]
fn mandatory_links_may_close_a_cycle() {
    let text = "class C  association R { role a : C [1]  role b : C [1] }";
    assert_eq!(witness(text, "live:C").initial.objects().len(), 1);
}

#[test]
fn a_closure_finds_a_cycle_of_three() {
    let text = "class Town  association Road { role back : Town [*]  role on : Town [*] }
        possible trip(t : Town): t.on->closure(x | x.on)->includes(t) and t.on->excludes(t) and t.on.on->excludes(t)";
    assert_eq!(witness(text, "query:trip").initial.objects().len(), 3);
}

#[test]
fn what_is_only_approximated_is_never_a_wrong_verdict() {
    let text = "class Word { text : String }
        possible impossible(w : Word): w.text.toUpperCase() = 'lower'
        possible sized(w : Word): w.text.size() = 7";
    let outcomes = outcomes(text, "query:");
    let Verdict::Unknown(doubt) = &outcomes[0].verdict else { panic!("{:?}", outcomes[0].verdict) };
    assert!(doubt.coverage.approximated.concat().contains("`toUpperCase`"), "{doubt:?}");
    assert!(matches!(outcomes[1].verdict, Verdict::Reachable(_)));
}

#[test]
fn a_count_in_the_hundreds_is_met_by_objects_with_keys_of_their_own() {
    let text = "class Voter { key id : Integer  adult : Boolean }
        possible quorum: Voter.allInstances()->select(v | v.adult)->size() >= 300";
    assert_eq!(witness(text, "query:quorum").initial.objects().len(), 300);
}

#[test]
fn each_of_hundreds_of_objects_gets_the_partner_that_it_cannot_share() {
    let text = "class Voter { key id : Integer }  class Card { key number : Integer }  class Poll
        association Holds { role voter : Voter [1]  role card : Card [1] }
        association class Vote { role voters : Voter [*]  role polls : Poll [*] }
        possible quorum(p : Poll): p.voters->size() >= 300";
    let objects = witness(text, "query:quorum").initial.objects().len();
    assert_eq!(objects, 3 * 300 + 1);
}

#[test]
fn a_goal_hundreds_of_events_away_is_reached_and_not_called_shortest() {
    let text = "class Meter { n : Integer }
        initially Meter.allInstances()->forAll(m | m.n = 0)
        task add(m : Meter) { post: m.n = m.n@pre + 1 }
        event Add(m : Meter) { start -> add(m) -> success }
        possible far(m : Meter): m.n = 400";
    let outcome = outcomes(text, "query:far").swap_remove(0);
    assert!(matches!(outcome.verdict, Verdict::Reachable(run) if run.events.len() == 400));
    assert!(matches!(outcome.warning, Some(Warning::MayNotBeShortest { .. })));
}

#[test]
fn the_search_is_not_led_astray_by_events_that_undo_its_progress() {
    let text = "artifact Job { n : Integer = 0  state Busy  state Dropped
          initial -> Busy on Start  Busy -> Busy on Work  Busy -> Busy on Undo  Busy -> Dropped on Drop }
        constraint single: Busy.allInstances()->size() <= 1 and Dropped.allInstances()->size() <= 1
        task begin() : Busy { post: result.oclIsNew() }
        task work(j : Job) { post: j.n = j.n@pre + 1 }
        task undo(j : Job) { post: j.n = 0 }
        task drop(j : Job) { post: j.oclIsTypeOf(Dropped) }
        event Start() { start -> begin() -> success }
        event Work(j : Job) { start -> work(j) -> success }
        event Undo(j : Job) { start -> undo(j) -> success }
        event Drop(j : Job) { start -> drop(j) -> success }
        possible far(j : Busy): j.n = 300";
    assert_eq!(witness(text, "query:far").events.len(), 301);
}

#[test]
fn a_new_object_may_be_put_in_another_state_at_once() {
    let text = "artifact Doc { state Draft  state Sent  initial -> Draft on New  initial -> Sent on New }
        task make(urgent : Boolean) : Draft { post: result.oclIsNew() and (urgent implies result.oclIsKindOf(Sent)) }
        event New(urgent : Boolean) { start -> make(urgent) -> success }";
    assert_eq!(witness(text, "live:Sent").events.len(), 1);
}

#[test]
fn deleting_an_object_beside_an_artifact_needs_no_transition() {
    let text = "given class Person  artifact Case { state Open }  class Both extends Open, Person
        task forget(p : Person) { post: Person.allInstances()->excludes(p) }
        event Forget(p : Person) { start -> forget(p) -> success }";
    assert_eq!(witness(text, "executable:").events.len(), 1);
}

#[test]
fn a_new_member_of_a_subclass_was_not_in_the_parent_before() {
    let text = "class H extends C  class K extends D  given class D  class C
        task t(d : D) {
          post: H.allInstances()->exists(h | h.oclIsNew())
          post: H.allInstances()->exists(x | not x.oclIsKindOf@pre(C)) implies d.oclIsKindOf(K)
        }
        event E(d : D) { start -> t(d) -> success }";
    assert_eq!(witness(text, "live:K").events.len(), 1);
}

#[test]
fn where_the_schema_leaves_runs_out_no_witness_is_called_shortest() {
    let twice = "possible twice: Doc.allInstances()->size() = 2";
    let text = &[include_str!("reachable/two-states-at-once.bauml"), twice]
        .join("\n")
        .replace("pre: d.oclIsKindOf(A) and", "pre: true or");
    assert_eq!(
        outcomes(text, "query:").swap_remove(0).warning,
        Some(Warning::MayNotBeShortest { least_events: 0 })
    );
}

/// The schema only approximates these models, in which the named checks are reachable.
#[test]
fn what_the_schema_cannot_say_proves_nothing_false() {
    for (file, id) in [
        ("cast-from-any.use", "live:"),
        ("class-test-on-any.use", "live:"),
        ("date-against-number.bauml", "live:"),
        ("link-in-overlapping-class.bauml", "executable:E.cut"),
        ("object-enters-link-class.bauml", "applicable:E.look"),
        ("two-states-at-once.bauml", "live:A"),
        ("too-large-to-unfold.bauml", "query:"),
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/engine/reachable").join(file);
        let model = bauml::load(&path, &[]).model.unwrap();
        let checks: Vec<_> = model.checks.iter().filter(|check| check.id.starts_with(id)).cloned().collect();
        let outcomes = verify(&model, &checks, &effort(300), &|_| {});
        assert!(
            !outcomes.is_empty()
                && !outcomes.iter().any(|own| matches!(own.verdict, Verdict::Unreachable(_))),
            "{file}"
        );
    }
}
