//! What BPEL's copies, extensions and repeated parts do to the values that conditions test.

use crate::bpmn_conditions::process;
use crate::support::{SOUND, failures};

const INCREMENT: &str = "<assign><copy><from>$i + 1</from><to>$i</to></copy></assign>";

/// Whether the condition can hold after the body, and whether it can fail. `None` if that is unknown.
fn outcomes(body: &str, condition: &str) -> [Option<bool>; 2] {
    let found = failures(&format!(
        r#"<process name="W" xmlns="http://docs.oasis-open.org/wsbpel/2.0/process/executable" xmlns:x="urn:x">
        <variables><variable name="m" messageType="M"/><variable name="o" messageType="M"/>
          <variable name="i" type="xsd:int"><from>0</from></variable><variable name="b" type="xsd:boolean"/>
          <variable name="s" type="xsd:string"/><variable name="t" type="xsd:string"/></variables>
        <sequence><receive partnerLink="p" operation="o" variable="m" createInstance="yes"/>{body}
          <if><condition>{condition}</condition><empty name="yes"/><else><empty name="no"/></else></if></sequence></process>"#
    ));
    ["runs:yes", "runs:no"]
        .map(|id| (!found.contains(&format!("{id}?"))).then(|| !found.iter().any(|one| one == id)))
}

const ALWAYS: [Option<bool>; 2] = [Some(true), Some(false)];
const NEVER: [Option<bool>; 2] = [Some(false), Some(true)];
const EITHER: [Option<bool>; 2] = [Some(true), Some(true)];

/// Copies such as `1 > $i; $i > $s`. A source in brackets is a literal.
fn assign(copies: &str) -> String {
    let copy = |copy: &str| {
        let (from, to) = copy.rsplit_once(" > ").unwrap();
        format!(
            "<copy><from>{}</from><to>{to}</to></copy>",
            from.replace('[', "<literal>").replace(']', "</literal>")
        )
    };
    format!("<assign>{}</assign>", copies.split("; ").map(copy).collect::<String>())
}

fn for_each(parallel: &str, last: &str, rest: &str) -> String {
    format!(
        r#"<forEach counterName="k" parallel="{parallel}"><startCounterValue>1</startCounterValue>
        <finalCounterValue>{last}</finalCounterValue>{rest}</forEach>"#
    )
}

#[test]
fn values_are_converted_as_xpath_does() {
    for (copies, condition, expected) in [
        ("false() > $m.p/a", "$m.p/a", ALWAYS),
        ("false() > $m.p/a", "$m.p/a = false()", NEVER),
        ("false() > $m.p/a", "$m.p/a = 'false'", ALWAYS),
        ("false() > $m.p/a", "$m.p/other", EITHER),
        ("[false] > $s", "$s", ALWAYS),
        ("'' > $s", "$s", NEVER),
        ("[false] > $b", "$b", NEVER),
        ("[false] > $b", "string($b) = 'false'", ALWAYS),
        ("true() > $b", "$b = 'false'", ALWAYS),
        ("'false' > $s; $s > $b", "$b", NEVER),
        ("2 > $i", "$i", ALWAYS),
        ("[true] > $s", "$s = 'true'", ALWAYS),
        ("[1] > $s", "$s = '1' and $s = 1", ALWAYS),
        ("'0' > $i", "$i &lt; 3", ALWAYS),
        ("$i + 2 > $i", "$i = '2'", ALWAYS),
        ("$i + 2 > $s", "$s = '2' and $s != 'none'", ALWAYS),
        ("'none' > $s", "$s > 0 or $s &lt;= 0", NEVER),
        ("[01] > $s; [1] > $t", "$s = $t", NEVER),
        ("[01] > $s; [1] > $t", "$s = 1 and $s != $t", ALWAYS),
    ] {
        assert_eq!(outcomes(&assign(copies), condition), expected, "{copies}: {condition}");
    }
}

#[test]
fn a_copy_keeps_whole_numbers_and_other_paths() {
    for (copies, condition, expected) in [
        ("3 > $m.n; $m.n > $i", "$i = 3", ALWAYS),
        ("$m.p/n > $i", "$i = $m.p/n", ALWAYS),
        ("4 > $i; $i div 2 > $i", "$i = 2", ALWAYS),
        ("$m.n * 0.5 > $i", "$m.n > 4 and $i &lt; 2", NEVER),
        ("1 > $m.p/x:a; 2 > $m.p/x:b; 3 > $m.p/x:c/x:a", "$m.p/x:a = 1", ALWAYS),
        ("1 > $m.p/a; $m > $o", "$o.p/a = '1'", ALWAYS),
        ("1 > $m.p/a/b; $o.p > $m.p/x:a", "$m.p/a/b = 1", EITHER),
    ] {
        assert_eq!(outcomes(&assign(copies), condition), expected, "{copies}: {condition}");
    }
    let query =
        r#"<assign><copy><from>1</from><to variable="m" part="p"><query>a</query></to></copy></assign>"#;
    assert_eq!(outcomes(query, "$m.p/a = 1"), ALWAYS);

    let script = |id: &str, value: &str, result: &str| {
        format!(
            r#"<scriptTask id="{id}"><extensionElements><z:script expression="={value}" resultVariable="{result}"/></extensionElements></scriptTask>"#
        )
    };
    let nodes = format!(
        r#"<property name="n" itemSubjectRef="xsd:int"/><exclusiveGateway id="x"/>{}{}"#,
        script("a", "2", "k"),
        script("b", "k", "n")
    );
    assert_eq!(failures(&process(&nodes, &["s a", "a b", "b x", "x e =n >= 1"])), SOUND);
}

#[test]
fn extensions_may_write_what_they_name_or_else_anything() {
    let append = "<extensionAssignOperation><x:append><x:from>1</x:from><x:to>$m.p/a</x:to></x:append></extensionAssignOperation>";
    let copy = "<copy><from>0</from><to>$m.p/a</to></copy>";
    for (body, condition, expected) in [
        ("<extensionActivity><x:exec/></extensionActivity>".to_owned(), "$i = 0", EITHER),
        ("<x:exec/>".to_owned(), "$i = 0", EITHER),
        ("<opaqueActivity/>".to_owned(), "$i = 0", EITHER),
        (format!("<assign>{copy}{append}</assign>"), "$m.p/a = 0", EITHER),
        (format!("<assign>{append}{copy}</assign>"), "$m.p/a = 0 and $i = 0", ALWAYS),
        (
            r#"<invoke partnerLink="p" operation="q"><x:fromProperties><x:fromProperty variable="i"/></x:fromProperties></invoke>"#.to_owned(),
            "$i = 0",
            EITHER,
        ),
        (r#"<assign><copy><from>1</from><to expressionLanguage="urn:js">i</to></copy></assign>"#.to_owned(), "$i = 0", EITHER),
    ] {
        assert_eq!(outcomes(&body, condition), expected, "{body}");
    }
}

#[test]
fn a_for_each_counts_its_rounds() {
    let scope = |body: &str| format!("<scope>{body}</scope>");
    let two = "<completionCondition><branches>2</branches></completionCondition>";
    for (body, condition) in [
        (for_each("no", "3", &scope(INCREMENT)), "$i = 3"),
        (for_each("yes", "3", &scope(INCREMENT)), "$i = 3"),
        (for_each("no", "3", &scope(&assign("$k > $i; 0 > $k"))), "$i = 3"),
        (assign("2 > $i") + &for_each("no", "$i", &scope(INCREMENT)), "$i = 4"),
        (for_each("no", "$i", &scope(&assign("1 > $i"))), "$i = 0"),
        (for_each("no", "5", &format!("{two}{}", scope(INCREMENT))), "$i = 2"),
    ] {
        assert_eq!(outcomes(&body, condition), ALWAYS, "{body}");
    }
}

#[test]
fn what_depends_on_more_instances_than_the_net_has_is_unknown() {
    // Only three branches that all read before any writes leave 1.
    let racing =
        format!("<scope><sequence>{}{}</sequence></scope>", assign("$i > $m.n"), assign("$m.n + 1 > $i"));
    assert_eq!(outcomes(&for_each("yes", "3", &racing), "$i = 1"), [None, Some(true)]);

    let nested = format!(
        r#"<scope><eventHandlers><onAlarm><repeatEvery>'PT1S'</repeatEvery><scope><sequence>{INCREMENT}
        <if><condition>$i = 3</condition>{}</if>{}</sequence></scope></onAlarm></eventHandlers><empty/></scope>"#,
        assign("true() > $b"),
        assign("$i - 1 > $i")
    );
    assert_eq!(outcomes(&(assign("false() > $b") + &nested), "$b"), [None, Some(true)]);

    let compensating = |handler: &str| {
        let rounds = for_each(
            "no",
            "3",
            &format!("<scope><compensationHandler>{handler}</compensationHandler><empty/></scope>"),
        );
        format!(
            r#"<scope><faultHandlers><catchAll><compensate/></catchAll></faultHandlers>
            <sequence>{rounds}<throw faultName="x:f"/></sequence></scope>"#
        )
    };
    assert_eq!(outcomes(&compensating(INCREMENT), "$i = 3"), [None, None]);
    assert_eq!(outcomes(&compensating(&assign("3 > $i")), "$i = 3"), ALWAYS);
}

#[test]
fn a_path_with_a_value_has_a_node() {
    for (condition, expected) in [
        ("$m.p/a = 'x' and not($m.p/a)", NEVER),
        ("$m.p/a != 'x' and not($m.p/a)", NEVER),
        ("$m.p/a/b > 1 and not($m.p/a)", NEVER),
        ("$m.p/a/b and not($m.p/a)", NEVER),
        ("not($m.p/a = 'x') and not($m.p/a)", EITHER),
        ("$m.p/a = 'x' or $m.p/a != 'x'", ALWAYS),
    ] {
        assert_eq!(outcomes("", condition), expected, "{condition}");
    }
}

#[test]
fn a_count_changes_only_with_its_path() {
    let receive = r#"<receive partnerLink="p" operation="more" variable="m"/>"#.to_owned();
    for (between, expected) in
        [(assign("1 > $m.p/b; 1 > $o.p/a"), ALWAYS), (assign("$o > $m"), EITHER), (receive, EITHER)]
    {
        let body = assign("count($m.p/a) > $i") + &between;
        assert_eq!(outcomes(&body, "count($m.p/a) = $i and $i >= 0"), expected, "{between}");
    }
    let test = format!("<if><condition>count($m.p/a) > 1</condition>{}</if>", assign("1 > $m.p/b"));
    let branch = format!("<scope><sequence>{test}{}</sequence></scope>", assign("2 > $m.p/c"));
    assert_eq!(outcomes(&for_each("yes", "count($m.p/a)", &branch), "$i = 0"), ALWAYS);
}
