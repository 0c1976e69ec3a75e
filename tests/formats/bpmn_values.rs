//! Values of BPMN that belong together: the types of one variable, and an opaque part and its variables.

use crate::bpmn_conditions::{choice, choice_after, message, process, script};
use crate::support::{SOUND, failures};

#[test]
fn english_is_no_python() {
    for (one, other) in
        [("Document is complete", "Document is not complete"), ("Some", "None"), ("True", "False")]
    {
        let nodes = r#"<manualTask id="t"/><exclusiveGateway id="x"/><task id="a"/>"#;
        assert_eq!(
            failures(&process(nodes, &["s t", "t x", &format!("x t {one}"), &format!("x a {other}"), "a e"])),
            SOUND
        );
    }
    assert_eq!(failures(&choice("x is None", "x is None")), ["completes", "runs:b"]);
}

#[test]
fn a_variable_has_one_value_in_all_its_types() {
    for (one, other) in [
        ("${ok != 'false'}", "${!ok}"),
        ("${ok || ok == 'maybe'}", "${ok != 'true'}"),
        ("${n != '0'}", "${n <= 0}"),
        ("return !n;", "return n > 0 || n < 0;"),
        ("return name;", "return name == '';"),
    ] {
        assert_eq!(failures(&choice(one, other)), SOUND, "{one}");
    }
    assert_eq!(message(&choice("return !n;", "return n < 0;")), "no flow leaves `Which?` when n = 1");
    assert_eq!(failures(&choice(r#"=x != "none""#, "=x != 1")), ["completes?"]);
}

#[test]
fn a_pure_part_changes_only_with_its_variables() {
    let twice = |between: &str, condition: &str| {
        let nodes = format!(r#"<exclusiveGateway id="x" default="x_e"/>{between}<exclusiveGateway id="y"/>"#);
        failures(&process(
            &nodes,
            &["s x", &format!("x t {condition}"), "x e", "t y", &format!("y e {condition}")],
        ))
    };
    for condition in ["${empty a}", "=count(a) > 0", "${a.size() > 2}", "=sum(a) > b"] {
        assert_eq!(twice(&script("t", "other", "1"), condition), SOUND, "{condition}");
        assert_eq!(twice(&script("t", "a", "other"), condition), ["completes"], "{condition}");
        assert_eq!(twice(r#"<task id="t"/>"#, condition), ["completes"], "{condition}");
    }
    for condition in ["${a.next()}", "=now() > a"] {
        assert_ne!(twice(r#"<manualTask id="t"/>"#, condition), SOUND, "{condition}");
    }
    assert_eq!(failures(&choice("=count(a) > 0", "=count(a) = 0")), SOUND);
}

#[test]
fn a_gap_in_a_remainder_is_unknown() {
    assert_eq!(failures(&choice("${n % 2 == 0}", "${n % 2 >= 1 || n % 2 <= -1}")), ["completes?"]);
}

#[test]
fn a_written_null_is_no_excuse_whatever_else_is_written() {
    let nodes = [script("i", "x", "y + 1"), script("j", "z", "null"), script("t", "x", "z + 1")].concat();
    let nodes = nodes + r#"<exclusiveGateway id="g"/>"#;
    assert!(
        message(&process(&nodes, &["s i", "i j", "j t", "t g", "g e =x > 1 or x <= 1"]))
            .ends_with("x = null")
    );
}

/// The failures of two gateways in a row. The first lets `one` pass, and the second leads to the task `a` on `other`.
fn nested(one: &str, other: &str) -> Vec<String> {
    let nodes =
        r#"<exclusiveGateway id="x" default="x_e"/><exclusiveGateway id="y" default="y_e"/><task id="a"/>"#;
    failures(&process(nodes, &["s x", &format!("x y {one}"), "x e", &format!("y a {other}"), "y e", "a e"]))
}

#[test]
fn tests_of_one_variable_at_two_gateways_agree() {
    for (one, other) in [
        ("${note == null}", "${not empty note}"),
        ("${note == 'a'}", "${empty note}"),
        ("${empty list}", "${list != null && list.size() > 0}"),
        ("${n > 1}", "${empty n}"),
        (r#"=x = "a""#, "=x > 0"),
        ("=x", "=x = 1"),
        ("=order = null", "=order.total > 5"),
        ("${vars:equals(a, 'x')}", "${variables:get('a') == 'y'}"),
        ("${var:lt(n, 1)}", "${vars:getOrDefault(n, 0) > 1}"),
    ] {
        assert_eq!(nested(one, other), ["runs:a"], "{one}");
    }
    for (one, other) in [
        ("${empty note}", "${note != null}"),
        (r#"=x = "b""#, r#"=x > "a""#),
        (r#"=x = "a" or x = 1"#, "=x > 0"),
        ("=order.total = null", "=order != null"),
        ("${a ? b : f(x)}", "${a && b}"),
    ] {
        assert_eq!(nested(one, other), SOUND, "{one}");
    }
}

#[test]
fn a_written_value_settles_the_tests_of_it() {
    for (value, never) in [
        (r#""a""#, "${empty x}"),
        (r#""a""#, "=x = 3"),
        (r#""true""#, "=x"),
        ("if y > 0 then 1 else true", r#"=x = "1""#),
        ("null", "=x.total = 1"),
        ("[]", "=count(x) > 0"),
        (r#"contains(y, "a")"#, r#"=x and not(contains(y, "a"))"#),
    ] {
        let nodes = script("t", "x", value) + r#"<exclusiveGateway id="g" default="g_e"/><task id="a"/>"#;
        let found = failures(&process(&nodes, &["s t", "t g", &format!("g a {never}"), "g e", "a e"]));
        assert_eq!(found, ["runs:a"], "{value}: {never}");
    }
}

#[test]
fn a_type_that_only_another_gateway_tests_is_no_gap() {
    let nodes = r#"<exclusiveGateway id="x" default="x_y"/><exclusiveGateway id="y"/><task id="a"/>"#;
    let flows = ["s x", r#"x e =n = "none""#, "x y", "y a =n > 0", "y e =n <= 0", "a e"];
    assert_eq!(failures(&process(nodes, &flows)), SOUND);
    let written = choice_after(&script("t", "n", r#""none""#), ["=n > 0", "=n <= 0"]);
    assert_eq!(message(&written), "no flow leaves `Which?` when n = a text");
}

#[test]
fn the_dates_and_functions_of_engines_leave_no_gap() {
    assert_eq!(failures(&choice(r#"=due < @"2020-01-01""#, r#"=due >= @"2020-01-01""#)), SOUND);
    assert_eq!(failures(&choice("${own:rank(a) > 1}", "${own:rank(a) <= 1}")), SOUND);
    assert_eq!(failures(&choice("${vars:eq(a, 1)}", "${vars:notEquals(a, 1)}")), SOUND);
}

#[test]
fn a_loop_may_wait_for_a_count_in_a_database() {
    let nodes = r#"<manualTask id="t"/><exclusiveGateway id="x" default="x_e"/>"#;
    assert_eq!(failures(&process(nodes, &["s t", "t x", "x t ${orders.count() > 0}", "x e"])), SOUND);
}

#[test]
fn a_handler_that_counts_its_compensations_is_not_taken_to_run_once() {
    let with = |value: &str| {
        let nodes = script("i", "x", "0")
            + &script("h", "x", value).replace(r#"id="h""#, r#"id="h" isForCompensation="true""#)
            + r#"<manualTask id="t"><standardLoopCharacteristics/></manualTask><exclusiveGateway id="g"/>
            <boundaryEvent id="c" attachedToRef="t"><compensateEventDefinition/></boundaryEvent>
            <association id="ch" sourceRef="c" targetRef="h"/>
            <intermediateThrowEvent id="u"><compensateEventDefinition/></intermediateThrowEvent>"#;
        failures(&process(&nodes, &["s i", "i t", "t u", "u g", "g e =x = 1"]))
    };
    assert!(with("x + 1").contains(&"completes?".to_owned()));
    assert_eq!(with("1"), SOUND);
}
