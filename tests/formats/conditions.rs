//! Conditions in BPEL and UML activities, and damaged conditions in every language.

use bauml::import::conditions::Language;
use fastrand::Rng;

use crate::bpmn_conditions::process;
use crate::support::{SOUND, failures, findings};

fn bpel(body: &str) -> String {
    format!(
        r#"<process name="W" xmlns="http://docs.oasis-open.org/wsbpel/2.0/process/executable" xmlns:xsd="http://www.w3.org/2001/XMLSchema">
        <variables><variable name="m" messageType="M"/><variable name="i" type="xsd:int"><from>0</from></variable></variables>
        <sequence><receive name="get" partnerLink="p" operation="o" variable="m" createInstance="yes"/>{body}</sequence></process>"#
    )
}

#[test]
fn a_bpel_branch_is_dead_if_an_earlier_condition_covers_it() {
    let cases = |first: &str, second: &str| {
        format!(
            r#"<if><condition>{first}</condition><empty name="a"/><elseif><condition>{second}</condition><empty name="b"/></elseif></if>"#
        )
    };
    assert_eq!(failures(&bpel(&cases("$m.p/total > 10", "$m.p/total > 100"))), ["runs:b"]);
    assert_eq!(
        failures(&bpel(&cases("$m.p/total > 100", "getVariableData('m', 'p', '/total') > 10"))),
        SOUND
    );
    assert_eq!(failures(&bpel(&cases("$i = 0", "$m.p/kind = 'x'"))), ["runs:b"]);
    // Another path may select the same node, so its value is not kept.
    let copy = |value, path| format!("<copy><from>{value}</from><to>$m.p/{path}</to></copy>");
    let assigned = |copies: String| {
        failures(&bpel(&format!("<assign>{copies}</assign>{}", cases("$m.p/a = 1", "true()"))))
    };
    assert_eq!(assigned(copy(1, "a")), ["runs:b"]);
    assert_eq!(assigned(copy(1, "a") + &copy(2, "n:a")), SOUND);
}

#[test]
fn a_bpel_loop_ends_only_if_its_counter_moves_towards_the_bound() {
    let counting = |step: &str| {
        let assign =
            format!(r#"<assign name="step"><copy><from>{step}</from><to variable="i"/></copy></assign>"#);
        failures(&bpel(&format!("<while><condition>$i &lt; $m.count</condition>{assign}</while>")))
    };
    assert_eq!(counting("$i + 1"), SOUND);
    assert_eq!(counting("$i - 1"), ["completes"]);
    assert_eq!(counting("$i"), ["completes"]);
}

fn activity(split: &str, guards: [&str; 2]) -> String {
    let nodes = [
        ("InitialNode", "s"),
        ("OpaqueAction", "t"),
        (split, "d"),
        ("OpaqueAction", "a"),
        ("OpaqueAction", "b"),
        ("MergeNode", "m"),
        ("ActivityFinalNode", "f"),
    ];
    let nodes: String = nodes
        .map(|(kind, id)| format!(r#"<node xmi:type="uml:{kind}" xmi:id="{id}" name="{id}"/>"#))
        .concat();
    let edge = |(ends, guard): (&str, &str)| {
        let guard = format!(
            r#"<guard xmi:type="uml:OpaqueExpression"><body>{}</body></guard>"#,
            guard.replace('<', "&lt;")
        );
        format!(
            r#"<edge xmi:type="uml:ControlFlow" xmi:id="{ends}" source="{}" target="{}">{guard}</edge>"#,
            &ends[..1],
            &ends[1..]
        )
    };
    let edges =
        [("st", ""), ("td", ""), ("da", guards[0]), ("db", guards[1]), ("am", ""), ("bm", ""), ("mf", "")]
            .map(edge)
            .concat();
    format!(
        r#"<uml:Model xmlns:xmi="http://www.omg.org/spec/XMI/20131001" xmlns:uml="http://www.eclipse.org/uml2/5.0.0/UML">
        <packagedElement xmi:type="uml:Activity" xmi:id="W" name="W">{nodes}{edges}</packagedElement></uml:Model>"#
    )
}

#[test]
fn uml_guards_that_compare_values_are_read_and_labels_are_not() {
    let gap = findings(&activity("DecisionNode", ["self.order.total > 5", "order.total < 5"])).remove(0);
    assert_eq!(gap.message, "no flow leaves `d` when order.total = 5");
    for guards in [
        ["x > 5", "else"],
        ["x > 5", "too small"],
        ["true", "false"],
        ["answer = yes", "answer = no"],
        ["kind = 'a'", "kind = 'b'"],
    ] {
        assert_eq!(failures(&activity("DecisionNode", guards)), SOUND, "{guards:?}");
    }
    assert_eq!(failures(&activity("ForkNode", ["x > 5", "x <= 5"])), SOUND);
    assert_eq!(failures(&activity("ForkNode", ["x > 5", "x <= 6"])), ["completes", "proper"]);
}

#[test]
fn a_size_in_uml_changes_only_in_an_action() {
    // With `a` as a second decision, no action comes between the two tests.
    let guard = r#"source="a" target="m"><guard xmi:type="uml:OpaqueExpression"><body>"#;
    let twice = activity("DecisionNode", ["items->size() > 1", "else"])
        .replace(r#"OpaqueAction" xmi:id="a""#, r#"DecisionNode" xmi:id="a""#)
        .replace(guard, &format!("{guard}items->size() > 0"));
    assert!(twice.contains("size() > 0"));
    assert_eq!(failures(&twice), SOUND);
    assert_eq!(failures(&twice.replace("size() > 0", "size() > 2")), ["completes"]);
}

#[test]
fn a_gap_over_opaque_values_in_uml_is_found_or_unknown() {
    let gap = findings(&activity("DecisionNode", ["items->size() > 1", "items->size() < 1"])).remove(0);
    assert_eq!(gap.message, "no flow leaves `d` when items->size() = 1");
    for (guards, expected) in [
        (["a.total() > 5", "a.total() < 5"], &["completes"][..]),
        (["a.total() > 5", "a.count() <= 5"], &["completes?"]),
        (["n mod 2 < 1", "n mod 2 >= 2"], &["completes?"]),
        (["a.total() > 5", "a.total() <= 5"], &[]),
        (["items->size() > 0", "items->isEmpty()"], &[]),
        (["items->notEmpty()", "items->isEmpty()"], &[]),
    ] {
        assert_eq!(failures(&activity("DecisionNode", guards)), expected, "{guards:?}");
    }
    // The action `x` repeats beside the decision, and can always change the size.
    let flow = |ends: &str| {
        format!(
            r#"<edge xmi:type="uml:ControlFlow" xmi:id="{ends}" source="{}" target="{}"/>"#,
            &ends[..1],
            &ends[1..]
        )
    };
    let beside = format!(
        r#"<node xmi:type="uml:OpaqueAction" xmi:id="x" name="x"/><node xmi:type="uml:MergeNode" xmi:id="y"/>{}</packagedElement>"#,
        ["ty", "yx", "xy"].map(flow).concat()
    );
    let parallel = activity("DecisionNode", ["items->size() > 1", "items->size() < 1"]);
    assert_eq!(failures(&parallel.replace("</packagedElement>", &beside))[0], "completes?");
}

#[test]
fn no_text_makes_a_reader_of_conditions_fail() {
    let words: Vec<_> = r#"a b.c 1 2.5 1e9 'x' "y" ` ' ( ( ) ) [ ] , . .. + - * / % ! ? : = == != < <= && || and or not in between if then else
        null true empty is min abs size equals $v \ é /* */"#.split_whitespace().collect();
    let mut understood = 0;
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        let text: Vec<_> = (0..rng.usize(1..8)).map(|_| words[rng.usize(..words.len())]).collect();
        let text = text.join(["", " "][usize::from(seed % 4 > 0)]);
        let languages = [Language::Juel, Language::Feel, Language::Script, Language::XPath, Language::Prom];
        understood += languages.into_iter().filter_map(|language| language.try_parse(&text)).count();
        let condition = [format!("x e ${{{text}}}"), format!("x e ={text}"), format!("x e return {text}")];
        let found = failures(&process(
            r#"<exclusiveGateway id="x" default="x_a"/><endEvent id="a"/>"#,
            &["s x", &condition[rng.usize(..3)], "x a"],
        ));
        assert_eq!(found, SOUND, "{text}");
    }
    assert!(understood > 200, "{understood}");
}
