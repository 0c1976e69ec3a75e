//! Conditions on the flows of BPMN, what may write their variables, and timers that race.

use bauml::net::{Options, check_workflows};

use crate::support::{SOUND, failures, findings, read};

/// A process from its nodes, and flows such as `a b ${x > 1}`: the source, the target and any condition.
pub fn process(nodes: &str, flows: &[&str]) -> String {
    let flow = |flow: &&str| {
        let words: Vec<_> = flow.splitn(3, ' ').collect();
        let condition =
            words.get(2).map(|text| format!("<conditionExpression><![CDATA[{text}]]></conditionExpression>"));
        let (from, to) = (words[0], words[1]);
        format!(
            r#"<sequenceFlow id="{from}_{to}" sourceRef="{from}" targetRef="{to}">{}</sequenceFlow>"#,
            condition.unwrap_or_default()
        )
    };
    format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:z="http://camunda.org/schema/zeebe/1.0"
        xmlns:c="http://camunda.org/schema/1.0/bpmn"><process id="W"><startEvent id="s"/><endEvent id="e"/>{nodes}{}</process></definitions>"#,
        flows.iter().map(flow).collect::<String>()
    )
}

/// A task `t`, and then a gateway with a task for each of two conditions.
pub fn choice_after(task: &str, [one, other]: [&str; 2]) -> String {
    let nodes = format!(r#"{task}<exclusiveGateway id="x" name="Which?"/><task id="a"/><task id="b"/>"#);
    process(&nodes, &["s t", "t x", &format!("x a {one}"), &format!("x b {other}"), "a e", "b e"])
}

pub fn choice(one: &str, other: &str) -> String {
    choice_after(r#"<userTask id="t"/>"#, [one, other])
}

pub fn script(id: &str, variable: &str, expression: &str) -> String {
    let script = format!(r#"<z:script resultVariable="{variable}" expression='={expression}'/>"#);
    format!(r#"<scriptTask id="{id}"><extensionElements>{script}</extensionElements></scriptTask>"#)
}

pub fn message(text: &str) -> String {
    findings(text).remove(0).message
}

fn notes(text: &str) -> Vec<String> {
    let reports = check_workflows(&read(text).workflows, &[], &Options::default(), &|_| true);
    reports.into_iter().flat_map(|report| report.notes).map(|note| note.message).collect()
}

#[test]
fn a_gap_is_told_with_its_value_in_each_language() {
    for (one, other, value) in [
        ("${amount > 100}", "#{amount lt 100}", "amount = 100"),
        ("=order.total in [0..50)", "= order.total > 50 or order.total < 0", "order.total = 50"),
        ("return n <= 3;", "return n >= 4;", "n = 3.5"),
        ("0 <= n < 5 or n < 0", "n > 5", "n = 5"),
        ("${a && b}", "${!a}", "a = true and b = false"),
        ("bpmn:getDataObject('n') > 1", "bpmn:getDataObject('n') < 1", "n = 1"),
        ("${items.size() > 1}", "${items.isEmpty()}", "items.size() = 1"),
    ] {
        assert_eq!(message(&choice(one, other)), format!("no flow leaves `Which?` when {value}"));
    }
}

#[test]
fn conditions_that_cover_all_values_pass_whatever_is_opaque_in_them() {
    for (one, other) in [
        ("${amount * 2 > limit}", "${amount <= limit / 2}"),
        ("${check.run(a, 'x')}", r#"${not check.run( a,"x" )}"#),
        ("${empty list}", "${not empty list}"),
        ("${a * b > 1}", "${a * b <= 1}"),
        ("${n % 2 == 0}", "${n % 2 == 1}"),
        (r#"=due < date("2020-01-01")"#, r#"=due >= date("2020-01-01")"#),
        ("=some x in xs satisfies x > 1", "=not(some x in xs satisfies x > 1)"),
        ("${status == Status.OPEN}", "${status == Status.SHUT}"),
        (r#"return "yes".equals(answer);"#, r#"return !answer.equals("yes");"#),
        ("approved", "not approved"),
        ("new customer", "${vip}"),
        ("card", "voucher"),
    ] {
        assert_eq!(failures(&choice(one, other)), SOUND, "{one}");
    }
}

#[test]
fn a_gap_between_two_opaque_values_is_unknown() {
    assert_eq!(failures(&choice("${order.isOpen()}", "${order.isShut()}")), ["completes?"]);
    assert_eq!(
        failures(&choice(&format!("${{{}x{}}}", "(".repeat(5000), ")".repeat(5000)), "${y.f()}")),
        ["completes?"]
    );
}

#[test]
fn null_or_an_unlisted_code_is_a_warning_unless_the_file_writes_it() {
    let codes = [r#"=verdict = "yes""#, r#"=verdict = "no""#];
    for (text, value) in
        [(choice(codes[0], codes[1]), "verdict = any other text"), (choice("=ok", "=not(ok)"), "ok = null")]
    {
        assert_eq!(failures(&text), SOUND);
        assert!(
            notes(&text)[0].starts_with(&format!("no flow leaves `Which?` when {value};")),
            "{:?}",
            notes(&text)
        );
    }
    let written = script("t", "verdict", r#"if sure then "yes" else if no then "no" else "maybe""#);
    assert_eq!(message(&choice_after(&written, codes)), r#"no flow leaves `Which?` when verdict = "maybe""#);
    let form = r#"<userTask id="t"><extensionElements><c:formData><c:formField id="verdict" type="enum">
        <c:value id="yes"/><c:value id="later"/></c:formField></c:formData></extensionElements></userTask>"#;
    assert!(message(&choice_after(form, codes)).ends_with(r#"verdict = "later""#));
    assert!(message(&choice_after(&script("t", "ok", "null"), ["=ok", "=not(ok)"])).ends_with("ok = null"));
}

#[test]
fn an_excused_gap_does_not_excuse_a_loop_with_no_way_out() {
    let nodes = format!(
        r#"{}<exclusiveGateway id="x"/><exclusiveGateway id="y" default="y_t"/>"#,
        r#"<serviceTask id="t"><extensionElements>
        <z:ioMapping><z:output source="=code" target="code"/></z:ioMapping></extensionElements></serviceTask>"#
    );
    let flows = ["s t", "t x", "x y =code = 1", "x t =code = 2", "y e =done", "y t"];
    assert_eq!(failures(&process(&nodes, &flows)), ["completes"]);
}

#[test]
fn a_declared_whole_number_has_no_gap_between_neighbours() {
    let form = r#"<userTask id="t"><extensionElements><c:formData><c:formField id="n" type="long"/></c:formData></extensionElements></userTask>"#;
    assert_eq!(failures(&choice_after(form, ["${n <= 3}", "${n >= 4}"])), SOUND);
}

#[test]
fn a_counter_is_followed_from_a_known_start_and_from_any() {
    let counting = |first: &str, again: &str, exit: &str| {
        let nodes = [
            script("i", "n", first),
            script("t", "n", "n + 1"),
            r#"<exclusiveGateway id="x"/><task id="a"/>"#.to_owned(),
        ];
        failures(&process(
            &nodes.concat(),
            &["s i", "i t", "t x", &format!("x t ={again}"), &format!("x a ={exit}"), "a e"],
        ))
    };
    assert_eq!(counting("0", "n < 200", "n = 200"), SOUND);
    assert_eq!(counting("start", "n < 3", "n >= 3"), SOUND);
    assert_eq!(counting("0", "n < limit", "n >= limit"), SOUND);
    assert_eq!(counting("0.5", "n != 3", "n = 3"), ["completes", "runs:a"]);
    assert_eq!(counting("start", "n != 3", "n = 3"), ["completes"]);
}

#[test]
fn a_failure_names_the_task_that_must_write_without_declaring_it() {
    let twice = |between: &str| {
        let nodes = format!(r#"<exclusiveGateway id="x" default="x_e"/>{between}<exclusiveGateway id="y"/>"#);
        process(&nodes, &["s x", "x t ${n > 5}", "x e", "t y", "y e ${n > 0}"])
    };
    assert_eq!(failures(&twice(r#"<manualTask id="t"/>"#)), SOUND);
    assert_eq!(failures(&twice(&script("t", "other", "1"))), SOUND);
    assert!(
        message(&twice(r#"<serviceTask id="t"/>"#)).contains("when n = 0; this run needs `t` to change `n`")
    );
}

#[test]
fn many_parallel_branches_with_conditions_are_settled_without_listing_their_states() {
    let (mut nodes, mut flows) = (
        r#"<parallelGateway id="f"/><parallelGateway id="j"/>"#.to_owned(),
        vec!["s f".to_owned(), "j e".to_owned()],
    );
    for at in 0..30 {
        nodes += &format!(r#"<task id="t{at}"/><exclusiveGateway id="x{at}"/><task id="a{at}"/>"#);
        flows.extend([
            format!("f t{at}"),
            format!("t{at} x{at}"),
            format!("x{at} t{at} =n > {at}"),
            format!("x{at} a{at} =n <= {at}"),
            format!("a{at} j"),
        ]);
    }
    assert_eq!(failures(&process(&nodes, &flows.iter().map(String::as_str).collect::<Vec<_>>())), SOUND);
    flows[4] = "x0 t0 =n > 1".to_owned();
    assert_eq!(
        message(&process(&nodes, &flows.iter().map(String::as_str).collect::<Vec<_>>())),
        "no flow leaves `x0` when n = 1"
    );
}

#[test]
fn the_shorter_of_two_timers_on_an_activity_wins_if_it_interrupts() {
    let racing = |first: &str, interrupts: bool, second: &str| {
        let timer = |id, duration, interrupts| {
            let definition = format!(
                "<timerEventDefinition><timeDuration>{duration}</timeDuration></timerEventDefinition>"
            );
            format!(
                r#"<boundaryEvent id="{id}" attachedToRef="t" cancelActivity="{interrupts}">{definition}</boundaryEvent>"#
            )
        };
        let nodes = [r#"<task id="t"/>"#.to_owned(), timer("a", first, interrupts), timer("b", second, true)];
        failures(&process(&nodes.concat(), &["s t", "t e", "a e", "b e"]))
    };
    assert_eq!(racing("PT90M", true, "P1D"), ["runs:b"]);
    assert_eq!(racing("P2M", true, "P3W"), ["runs:a"]);
    for (first, interrupts, second) in
        [("PT1H", false, "P1D"), ("PT1H", true, "PT60M"), ("P1M", true, "P30D"), ("${wait}", true, "P1D")]
    {
        assert_eq!(racing(first, interrupts, second), SOUND, "{first}");
    }
}
