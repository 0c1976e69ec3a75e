//! UML's pins with several values, data stores, events that come again, and the ends of an activity.

use bauml::net::Status;

use crate::loaded::answer;
use crate::support::*;
use crate::xmi::{activity, body, model, named, node};

fn pin(property: &str, id: &str, bounds: &str) -> String {
    let (lower, upper) = bounds.split_once("..").unwrap();
    format!(
        "<{property} xmi:id='{id}'><lowerValue value='{lower}'/><upperValue value='{upper}'/></{property}>"
    )
}

/// `A` has the output pin `out`, and `B` the input pin `in`.
fn pinned(gives: &str, takes: &str, paths: &str) -> String {
    let giver = node("OpaqueAction", "A", "", &pin("outputValue", "out", gives));
    activity(paths, &(giver + &node("OpaqueAction", "B", "", &pin("inputValue", "in", takes))))
}

#[test]
fn a_pin_waits_for_its_lower_bound() {
    let failing = |gives, takes| failures(&pinned(gives, takes, "start A, out in, B stop"));
    assert_eq!(failing("1..1", "2..2"), ["completes", "runs:B"]);
    assert_eq!(failing("1..*", "2..*"), ["completes"]);
    assert_eq!(failing("2..2", "2..2"), SOUND);
    assert_eq!(failing("3..5", "2..*"), SOUND);
    assert_eq!(failing("3..3", "2..2"), ["completes", "proper"]);
    assert_eq!(failing("1..*", "1..1"), ["completes", "proper", "safe"]);
}

#[test]
fn a_pin_collects_tokens_from_several_edges_or_from_a_join() {
    let other = node("OpaqueAction", "C", "", "<outputValue xmi:id='more'/>");
    let text = |paths| pinned("1..1", "2..2", paths).replacen("<node ", &format!("{other}<node "), 1);
    let declared = |text: String| text.replace("<node xmi:type='uml:OpaqueAction' xmi:id='more'/>", "");
    assert_eq!(failures(&declared(text("out in, more in, B stop"))), SOUND);
    let joined = declared(text("out join in, more join, B stop"));
    assert_eq!(failures(&joined.replace("ControlFlow", "ObjectFlow")), SOUND);
    assert_eq!(failures(&joined), ["completes", "runs:B"]);
}

#[test]
fn a_data_store_serves_every_reader_every_time() {
    assert_eq!(
        failures(&activity("start Write First Second stop, Write store First, store Second", "")),
        SOUND
    );
    let looping = "start Write merge Read if1 stop, if1 merge, Write store Read";
    assert_eq!(
        answer(&activity(looping, ""), "ctl q in W: EF (fired(Read) and EX EF fired(Read))"),
        Status::Pass
    );
}

#[test]
fn an_accept_event_action_with_no_edge_into_it_accepts_again() {
    let once = "ltl q in W: G (fired(accept) implies X G not fired(accept))";
    let text = activity("accept Log end", "");
    assert_eq!((failures(&text).len(), answer(&text, once)), (0, Status::Fail));
    let in_turn = "ltl q in W: G (fired(accept) implies X ((not fired(accept)) U fired(Log)))";
    assert_eq!(answer(&text, in_turn), Status::Unknown);
    assert_eq!(answer(&activity("start accept Log end", ""), once), Status::Pass);
    assert_eq!(failures(&activity("start merge join Work if1 end, if1 Again merge, accept join", "")), SOUND);
    let region =
        "<group xmi:type='uml:InterruptibleActivityRegion' node='accept' interruptingEdge='accept-Log'/>";
    assert_eq!(answer(&activity("accept Log end", region), once), Status::Pass);
}

#[test]
fn an_expansion_region_runs_for_any_number_of_elements() {
    let uses = |class, id| node(class, id, "variable='v'", "");
    let region =
        node("ExpansionRegion", "Each", "mode='iterative'", &uses("AddVariableValueAction", "Write"));
    let extra = format!("<variable xmi:id='v' name='total'/>{region}{}", uses("ReadVariableAction", "Read"));
    let text = activity("start Each Read stop", &extra);
    assert_eq!(failures(&text), ["initialised:total"]);
    assert_eq!(answer(&text, "ltl q in W: G (fired(Write) implies X G not fired(Write))"), Status::Fail);
    let overlapping =
        activity("start Each stop", &node("ExpansionRegion", "Each", "mode='parallel'", &body("A B", "")));
    let in_turn = "ltl q in W: G (fired(A) implies X ((not fired(A)) U fired(B)))";
    assert_eq!(answer(&overlapping, in_turn), Status::Unknown);
    assert_eq!(answer(&overlapping.replace("parallel", "iterative"), in_turn), Status::Pass);
}

#[test]
fn an_exception_parameter_is_given_in_place_of_the_others() {
    let parameters = "<ownedParameter xmi:id='yes' direction='out'/><ownedParameter xmi:id='no' direction='out' isException='true'/>";
    let outputs = node("ActivityParameterNode", "Yes", "parameter='yes'", "")
        + &node("ActivityParameterNode", "No", "parameter='no'", "");
    let call = node(
        "CallBehaviorAction",
        "Call",
        "behavior='Judge'",
        "<result xmi:id='first'/><result xmi:id='second'/>",
    );
    let judge = named("Judge", "start2 if1 Yes, if1 No", &format!("{parameters}{outputs}"));
    assert_eq!(
        failures(&model(&(named("W", "start Call, first A stop, second B stop", &call) + &judge))),
        SOUND
    );
}

#[test]
fn an_action_with_no_way_on_warns_and_a_query_sees_the_missed_final() {
    let text = activity("start if1 Pay stop, if1 Shelve", "");
    assert!(failures(&text).is_empty() && warns(&text, "`Shelve` has no way on"));
    assert_eq!(answer(&text, "ctl q in W: AG EF stopped"), Status::Fail);
    assert_eq!(answer(&text, "ctl q in W: EF fired(stop)"), Status::Pass);
    let mended = activity("start if1 Pay stop, if1 Shelve stop", "");
    assert!(!warns(&mended, "no way on"));
    assert_eq!(answer(&mended, "ltl q in W: F stopped and F fired(stop)"), Status::Pass);
}

fn bound(most: &str) -> String {
    format!("<upperBound xmi:type='uml:LiteralUnlimitedNatural' value='{most}'/>")
}

fn is_undecided(text: &str) -> bool {
    let names_bound = |reason| format!("{reason:?}").contains("upperBound");
    findings(text)
        .into_iter()
        .any(|finding| finding.id == "completes:W" && finding.reason.is_some_and(names_bound))
}

#[test]
fn an_upper_bound_below_what_must_pass_together_lets_no_check_pass() {
    let buffered = |counts, most| {
        let buffer = format!("xmi:id='buffer'>{}</node>", bound(most));
        pinned(counts, counts, "start A, out buffer in, B stop").replace("xmi:id='buffer'/>", &buffer)
    };
    assert!(is_undecided(&buffered("2..2", "1")));
    for (counts, most) in [("2..2", "2"), ("2..2", "*"), ("1..1", "1")] {
        assert_eq!(failures(&buffered(counts, most)), SOUND);
    }
    let direct = |counts| pinned(counts, counts, "start A, out in, B stop");
    assert!(is_undecided(&direct("2..2").replace("</inputValue>", &(bound("1") + "</inputValue>"))));
    for counts in ["1..1", "1..*"] {
        assert_eq!(failures(&direct(counts).replace("<lowerValue", &(bound("1") + "<lowerValue"))), SOUND);
    }
}

#[test]
fn the_upper_bound_of_a_data_store_matters_only_if_it_can_overflow() {
    let text = |paths, most| activity(paths, &node("DataStoreNode", "store", "", &bound(most)));
    let twice = "start A B stop, A store, B store";
    assert!(is_undecided(&text(twice, "1")));
    assert_eq!(failures(&text(twice, "2")), SOUND);
    assert_eq!(failures(&text("start if1 A stop, if1 B stop, A store, B store", "1")), SOUND);
}

#[test]
fn an_upper_bound_below_an_edges_weight_lets_no_check_pass() {
    let text = |most| {
        let buffer = node("CentralBufferNode", "buffer", "", &bound(most));
        activity("start fork A buffer C stop, fork B buffer", &buffer)
            .replace("target='C'>", "target='C'><weight value='2'/>")
    };
    assert!(is_undecided(&text("1")));
    assert_eq!(failures(&text("2")), ["safe"]);
}
