use crate::support::*;

fn metaclass(name: &str) -> &'static str {
    let kinds = [
        ("start", "InitialNode"),
        ("stop", "ActivityFinalNode"),
        ("end", "FlowFinalNode"),
        ("if", "DecisionNode"),
        ("merge", "MergeNode"),
        ("fork", "ForkNode"),
        ("join", "JoinNode"),
        ("store", "DataStoreNode"),
        ("buffer", "CentralBufferNode"),
        ("raise", "RaiseExceptionAction"),
        ("accept", "AcceptEventAction"),
        ("", "OpaqueAction"),
    ];
    kinds.into_iter().find(|kind| name.starts_with(kind.0)).unwrap().1
}

/// Edges along `paths`, after the elements in `extra`. Any other node's kind is in its name.
pub fn body(paths: &str, extra: &str) -> String {
    let plain = names(paths).into_iter().filter(|name| !extra.contains(&format!("xmi:id='{name}'")));
    let nodes = plain.map(|name| format!("<node xmi:type='uml:{}' xmi:id='{name}'/>\n", metaclass(name)));
    let edge = |(from, to)| {
        format!(
            "<edge xmi:type='uml:ControlFlow' xmi:id='{from}-{to}' source='{from}' target='{to}'></edge>\n"
        )
    };
    [extra.to_owned()].into_iter().chain(nodes).chain(hops(paths).into_iter().map(edge)).collect()
}

pub fn model(content: &str) -> String {
    let namespaces =
        "xmlns:xmi='http://www.omg.org/spec/XMI/20131001' xmlns:uml='http://www.omg.org/spec/UML/20131001'";
    format!("<xmi:XMI {namespaces}><uml:Model name='W'>{content}</uml:Model></xmi:XMI>")
}

pub fn named(name: &str, paths: &str, extra: &str) -> String {
    format!(
        "<packagedElement xmi:type='uml:Activity' xmi:id='{name}' name='{name}'>{}</packagedElement>",
        body(paths, extra)
    )
}

pub fn activity(paths: &str, extra: &str) -> String {
    model(&named("W", paths, extra))
}

pub fn node(class: &str, id: &str, attributes: &str, content: &str) -> String {
    format!("<node xmi:type='uml:{class}' xmi:id='{id}' {attributes}>{content}</node>")
}

fn with(text: &str, target: &str, content: &str) -> String {
    text.replace(&format!("target='{target}'>"), &format!("target='{target}'>{content}"))
}

const GUARD: &str = "<guard xmi:type='uml:OpaqueExpression'><body>ok</body></guard>";

/// Each of two joins needs the token at `if1` and one of its own, of which only one comes.
const COURIER: &str = "start fork if1 join1 A stop, if1 join2 B stop, fork if2 C join1, if2 D join2";

#[test]
fn only_a_real_guard_commits_a_decision() {
    let text = activity(COURIER, "");
    assert_eq!(failures(&text), SOUND);
    assert_eq!(
        failures(&with(
            &text,
            "join1",
            "<guard xmi:type='uml:LiteralBoolean' value='true'/><weight xmi:type='uml:LiteralInteger'/>"
        )),
        SOUND
    );
    assert_eq!(failures(&with(&text, "join1", GUARD)), ["completes"]);
    assert_eq!(failures(&text.replace("xmi:id='if1-join1'", "name='yes'")), ["completes"]);
}

#[test]
fn the_tools_dialects_give_the_same_verdicts() {
    let paths = "start fork A if1 join C stop, if1 end, fork B join";
    let eclipse = with(&activity(paths, ""), "end", GUARD);
    let sparx = eclipse
        .replace("JoinNode", "ForkNode")
        .replace("OpaqueAction", "Action")
        .replace(GUARD, "<guard xmi:type='uml:OpaqueExpression' body='ok'/>");
    let sparx = sparx.replacen(
        "<node ",
        "<group xmi:type='uml:ActivityPartition' name='Lane'><node xmi:idref='A'/></group><node ",
        1,
    );
    let member = |name| match metaclass(name) {
        "OpaqueAction" => format!("<ownedMember xmi:type='uml:CallBehaviorAction' xmi:id='{name}'/>"),
        class => {
            let kind = class[..1].to_lowercase() + &class[1..];
            format!(
                "<ownedMember xmi:type='uml:Pseudostate' xmi:id='{name}'><xmi:Extension><{kind}/></xmi:Extension></ownedMember>"
            )
        }
    };
    let members: String = names(paths).into_iter().map(member).collect();
    let paradigm = model(
        &named("activity_id", paths, &members).replace(&members, "").replace("xmi:id='if1-end'", "name='No'"),
    );
    let paradigm = paradigm.replace("<packagedElement", &format!("{members}<packagedElement"));
    for text in [eclipse, sparx, paradigm] {
        assert_eq!(failures(&text), ["completes"], "{text}");
        assert_eq!(findings(&text).len(), 6);
    }
}

#[test]
fn edges_merge_at_an_input_pin_and_compete_at_an_output_pin() {
    let pinned = node("OpaqueAction", "C", "", "<inputValue xmi:id='in'/>")
        + &node("OpaqueAction", "P", "", "<outputValue xmi:id='out'/>");
    assert_eq!(failures(&activity("start P, out A in, out B in, C stop", &pinned)), SOUND);
    assert_eq!(failures(&activity("start if1 A C stop, if1 B C", "")), ["completes", "runs:C"]);
}

#[test]
fn a_pin_may_be_optional_or_unconnected() {
    let pins = "<inputValue xmi:id='in'><lowerValue xmi:type='uml:LiteralInteger'/></inputValue><inputValue xmi:id='loose'/>";
    let text = activity("start A stop, buffer in", &node("OpaqueAction", "A", "", pins));
    assert_eq!(failures(&text), SOUND);
    assert!(warns(&text, "has no edge"));
    assert_eq!(
        failures(&text.replace("LiteralInteger'", "LiteralInteger' value='1'")),
        ["completes", "runs:A"]
    );
}

#[test]
fn parameter_sets_are_alternatives() {
    let parameters =
        "<ownedParameter xmi:id='yes' direction='out'/><ownedParameter xmi:id='no' direction='out'/>";
    let sets = "<ownedParameterSet parameter='yes'/><ownedParameterSet parameter='no'/>";
    let outputs = node("ActivityParameterNode", "Yes", "parameter='yes'", "")
        + &node("ActivityParameterNode", "No", "parameter='no'", "");
    let call = node(
        "CallBehaviorAction",
        "Call",
        "behavior='Judge'",
        "<result xmi:id='first'/><result xmi:id='second'/>",
    );
    let text = |paths, sets| {
        model(
            &(named("W", "start Call, first A stop, second B stop", &call)
                + &named("Judge", paths, &format!("{parameters}{sets}{outputs}"))),
        )
    };
    assert_eq!(failures(&text("start2 if1 Yes, if1 No", sets)), SOUND);
    assert_eq!(failures(&text("start2 Yes", sets)), ["runs:B"]);
    assert_eq!(failures(&text("start2 if1 Yes, if1 No", "")), ["completes", "proper"]);
}

#[test]
fn a_structured_node_ends_when_its_inside_has() {
    let inside = |paths| node("StructuredActivityNode", "S", "", &body(paths, ""));
    assert_eq!(failures(&activity("start S After stop", &inside("A B, A C"))), SOUND);
    assert_eq!(
        failures(&activity("start S After stop", &inside("A if1 B join, if1 C join, join D"))),
        ["completes", "runs:After", "runs:D"]
    );
    assert_eq!(failures(&activity("start if1 merge, if1 Other merge, A stop", &inside("merge A"))), SOUND);
}

#[test]
fn a_loop_node_may_skip_its_body_only_if_it_tests_first() {
    let uses = |class, id| node(class, id, "variable='v'", "");
    let repeated = node(
        "LoopNode",
        "L",
        "test='Test' bodyPart='Write' isTestedFirst='true'",
        &(uses("AddVariableValueAction", "Write") + &body("Test", "")),
    );
    let text = activity(
        "start L Read stop",
        &format!("<variable xmi:id='v' name='total'/>{repeated}{}", uses("ReadVariableAction", "Read")),
    );
    assert_eq!(failures(&text), ["initialised:total"]);
    assert_eq!(failures(&text.replace("isTestedFirst='true'", "")), SOUND);
}

#[test]
fn a_handler_stands_in_for_the_node_that_raised() {
    let text = |handler: &str| {
        let protected = node(
            "StructuredActivityNode",
            "S",
            "",
            &(body("fork raise Never, start2 fork merge Spin merge", "") + handler),
        );
        activity(
            "start S After stop",
            &(protected + &if handler.is_empty() { String::new() } else { body("Mend", "") }),
        )
    };
    assert_eq!(failures(&text("<handler handlerBody='Mend'/>")), ["runs:Never"]);
    assert_eq!(failures(&text("")), ["runs:After", "runs:Never"]);
}

#[test]
fn an_interrupting_edge_empties_its_region() {
    let region = "<group xmi:type='uml:InterruptibleActivityRegion' node='A B accept' interruptingEdge='accept-Cancel'/>";
    assert_eq!(failures(&activity("start A B end, accept Cancel stop", region)), ["completes", "proper"]);
    let inside = region.replace("A B accept", "A B accept end");
    assert_eq!(failures(&activity("start A B end, accept Cancel stop", &inside)), SOUND);
}

#[test]
fn a_weighted_edge_waits_for_all_its_tokens() {
    let text = |weight| {
        with(
            &activity("start fork A merge C stop, fork B merge", ""),
            "C",
            &format!("<weight value='{weight}'/>"),
        )
    };
    assert_eq!(failures(&text("2")), ["safe"]);
    assert_eq!(failures(&text("3")), ["completes", "runs:C", "safe"]);
    assert!(failures(&text("0.5")).contains(&"proper".into()));
}

#[test]
fn tokens_in_a_data_store_are_not_left_over() {
    assert_eq!(failures(&activity("start A store, A end", "")), SOUND);
    assert_eq!(failures(&activity("start A buffer, A end", "")), ["completes"]);
}

#[test]
fn what_is_not_modelled_makes_the_checks_unknown() {
    let weighted =
        with(&activity("start end", ""), "end", "<weight xmi:type='uml:LiteralUnlimitedNatural' value='*'/>");
    let specified = activity("start join end", &node("JoinNode", "join", "", "<joinSpec body='a or b'/>"));
    for text in [weighted, specified] {
        assert_eq!(failures(&text), ["completes?", "proper?", "safe?"]);
    }
    assert!(failures(&activity("start odd end", &node("Teleport", "odd", "", ""))).contains(&"safe?".into()));
}

#[test]
fn empty_activities_warn_and_uml_one_is_refused() {
    let text = model(&(named("Empty", "", "") + &named("W", "A B", "")));
    assert!(
        warns(&text, "`Empty` is empty") && warns(&text, "no initial node") && failures(&text).is_empty()
    );
    assert!(refusal("<XMI><XMI.content/></XMI>").contains("UML 1.x"));
}
