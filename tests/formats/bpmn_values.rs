//! Values of BPMN that belong together: the types of one variable, and an opaque part and its variables.

use crate::bpmn_conditions::{choice, message, process, script};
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
