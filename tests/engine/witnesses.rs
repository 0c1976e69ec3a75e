//! Witnesses are short, and have nothing to spare.

use bauml::interpret::Value;
use bauml::verify::Verdict;

use crate::support::{outcomes, witness};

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
    assert!(doubt.reason.contains("`toUpperCase`"), "{}", doubt.reason);
    assert!(matches!(outcomes[1].verdict, Verdict::Reachable(_)));
}

#[test]
fn a_count_in_the_hundreds_is_met_by_objects_with_keys_of_their_own() {
    let text = "class Voter { key id : Integer  adult : Boolean }
        possible quorum: Voter.allInstances()->select(v | v.adult)->size() >= 300";
    assert_eq!(witness(text, "query:quorum").initial.objects().len(), 300);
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
    assert!(outcome.warning.unwrap().starts_with("a shorter run may exist"));
}
