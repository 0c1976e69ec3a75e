//! Each pin, pinset and subprocess pattern, sound and unsound, in WebSphere Business Modeler's XML.

use bauml::net::{Options, Soundness, Status};

use crate::support::{Checked, check_file, check_model, load, model, patient};

/// `sets` is like `a b? | c`, where `?` marks an optional pin. An output set that ends in `@N` follows
/// only the input set at position N.
fn side(side: &str, sets: &str) -> String {
    let mut pins: Vec<_> =
        sets.split([' ', '|']).filter(|pin| !pin.is_empty() && !pin.starts_with('@')).collect();
    pins.sort_unstable();
    pins.dedup();
    let declared = |pin: &&str| {
        format!("<{side} name='{}' minimum='{}'/>", pin.trim_end_matches('?'), u8::from(!pin.ends_with('?')))
    };
    let member = |pin: &str| match pin.strip_prefix('@') {
        Some(set) => {
            format!("<relatedInputCriteria><inputCriterion name='set{set}'/></relatedInputCriteria>")
        }
        None => format!("<{side} name='{}'/>", pin.trim_end_matches('?')),
    };
    let criterion = |(position, set): (usize, &str)| {
        format!(
            "<{side}Criterion name='set{position}'>{}</{side}Criterion>",
            set.split_whitespace().map(member).collect::<String>()
        )
    };
    format!(
        "<{side}s>{}{}</{side}s>",
        pins.iter().map(declared).collect::<String>(),
        sets.split('|').enumerate().map(criterion).collect::<String>()
    )
}

pub fn task(name: &str, inputs: &str, outputs: &str) -> String {
    format!("<task name='{name}'>{}{}</task>", side("input", inputs), side("output", outputs))
}

/// A decision, merge, fork or join, whose branches are like `a b | c`.
pub fn gateway(tag: &str, name: &str, inputs: &str, outputs: &str) -> String {
    let branches = |side: &str, branches: &str| {
        let pins = |branch: &str| {
            branch.split_whitespace().map(|pin| format!("<{side} name='{pin}'/>")).collect::<String>()
        };
        branches
            .split('|')
            .map(|branch| format!("<{side}Branch name='{branch}'>{}</{side}Branch>", pins(branch)))
            .collect::<String>()
    };
    format!(
        "<{tag} name='{name}'>{}{}</{}>",
        branches("input", inputs),
        branches("output", outputs),
        tag.split(' ').next().unwrap()
    )
}

/// `connections` is like `start>A.i A.o>.result`. The nodes `start`, `stop`, `end` and `end2` are there if named.
pub fn process(name: &str, inputs: &str, outputs: &str, nodes: &[String], connections: &str) -> String {
    let end = |tag: &str, end: &str| match end.split_once('.') {
        Some(("", pin)) => format!("<{tag} contactPoint='{pin}'/>"),
        Some((node, pin)) => format!("<{tag} node='{node}' contactPoint='{pin}'/>"),
        None => format!("<{tag} node='{end}'/>"),
    };
    let connection = |pair: &str| {
        let (from, to) = pair.split_once('>').unwrap();
        format!("<connection name='{pair}'>{}{}</connection>", end("source", from), end("target", to))
    };
    let named = ["start", "stop", "end", "end2"]
        .into_iter()
        .filter(|node| connections.split([' ', '>']).any(|end| end == *node));
    let terminals: String =
        named.map(|node| format!("<{}Node name='{node}'/>", node.trim_end_matches('2'))).collect();
    let content =
        terminals + &nodes.concat() + &connections.split_whitespace().map(connection).collect::<String>();
    format!(
        "<process name='{name}'>{}{}<flowContent>{content}</flowContent></process>",
        side("input", inputs),
        side("output", outputs)
    )
}

pub fn library(processes: &str) -> String {
    format!(
        "<model xmlns='http://www.ibm.com/wbim/bomSchema1.0'><processModel><processes>{processes}</processes></processModel></model>"
    )
}

#[track_caller]
pub fn check(nodes: &[String], connections: &str) -> Checked {
    check_file("p.xml", &library(&process("P", "", "", nodes, connections)))
}

#[track_caller]
fn check_by_ibm(processes: &str) -> Checked {
    check_model(
        &model(&[("p.xml", &library(processes))]),
        &Options { soundness: Soundness::Ibm, ..patient() },
    )
}

#[test]
fn control_and_data_pins_are_all_needed() {
    let flows = "start>A.i A.control>B.control A.data>B.data B.o>end";
    let b = task("B", "control data", "o");
    check(&[task("A", "i", "control data"), b.clone()], flows).fails(&[]);
    check(&[task("A", "i", "control | data"), b], flows).fails(&["completes:P", "runs:P.B"]);
}

#[test]
fn input_pinsets_are_alternatives() {
    let flows = "start>A.i A.x>B.x A.y>B.y B.o>end";
    let b = task("B", "x | y", "o");
    check(&[task("A", "i", "x | y"), b.clone()], flows).fails(&[]);
    check(&[task("A", "i", "x y"), b], flows).fails(&["safe:P"]);
}

#[test]
fn an_output_pinset_follows_its_related_input_pinset() {
    let flows = "start>A.i A.x>B.x A.y>B.y A.m>C.m A.n>C.n B.x>C.x B.y>C.y C.o>end";
    let nodes =
        |outputs| [task("A", "i", "x m | y n"), task("B", "x | y", outputs), task("C", "x m | y n", "o")];
    check(&nodes("x @0 | y @1"), flows).fails(&[]);
    check(&nodes("x @0 @1 | y @0 @1"), flows).fails(&["completes:P"]);
}

#[test]
fn of_overlapping_pinsets_the_largest_fires() {
    let b = task("B", "x | x y", "o");
    check(&[task("A", "i", "x | x y"), b.clone()], "start>A.i A.x>B.x A.y>B.y B.o>end").fails(&[]);
    let late = [task("A", "i", "x y"), task("Slow", "i", "o"), b];
    check(&late, "start>A.i A.x>B.x A.y>Slow.i Slow.o>B.y B.o>end").fails(&["completes:P"]);
}

#[test]
fn an_optional_input_is_emptied_if_it_is_marked() {
    let b = task("B", "x y?", "o");
    check(&[task("A", "i", "x | x y"), b.clone()], "start>A.i A.x>B.x A.y>B.y B.o>end").fails(&[]);
    let late = [task("A", "i", "x y"), task("Slow", "i", "o"), task("B", "x y?", "o")];
    check(&late, "start>A.i A.x>B.x A.y>Slow.i Slow.o>B.y B.o>end").fails(&["completes:P"]);
    let flows = "start>A.i A.x>B.x A.y>B.y B.o>end";
    check_by_ibm(&process("P", "", "", &[task("A", "i", "x | x y"), b], flows)).fails(&["completes:P"]);
}

#[test]
fn an_optional_output_may_stay_empty() {
    let flows = "start>A.i A.x>B.x A.y>B.y B.o>end";
    check(&[task("A", "i", "x y?"), task("B", "x y?", "o")], flows).fails(&[]);
    check(&[task("A", "i", "x y?"), task("B", "x y", "o")], flows).fails(&["completes:P"]);
}

#[test]
fn an_unconnected_pin_is_dropped_and_reported() {
    let nodes = [task("A", "i loose", "o spare")];
    check(&nodes, "start>A.i A.o>end").fails(&[]);
    let warnings = load(&[("p.xml", &library(&process("P", "", "", &nodes, "start>A.i A.o>end")))]).warnings;
    assert!(warnings[0].message.ends_with("`loose`, `spare`"), "{warnings:?}");

    let (nodes, flows) =
        ([task("Island", "i", "o"), task("B", "i j", "o")], "start>B.i Island.o>B.j B.o>end");
    check(&nodes, flows).fails(&["completes:P", "runs:P.Island", "runs:P.B"]);
    check_by_ibm(&process("P", "", "", &nodes, flows)).fails(&[]);
}

#[test]
fn the_pins_of_a_branch_move_together() {
    let flows = "start>A.i A.c>S.c A.d>S.d S.c1>M.c1 S.d1>M.d1 S.c2>M.c2 S.d2>M.d2 M.c>B.c M.d>B.d B.o>end";
    let nodes = |split, close| {
        [
            task("A", "i", "c d"),
            gateway(split, "S", "c d", "c1 d1 | c2 d2"),
            gateway(close, "M", "c1 d1 | c2 d2", "c d"),
            task("B", "c d", "o"),
        ]
    };
    check(&nodes("decision", "merge"), flows).fails(&[]);
    check(&nodes("fork", "join"), flows).fails(&[]);
    check(&nodes("decision", "join"), flows).fails(&["completes:P", "runs:P.B"]);
    check(&nodes("fork", "merge"), flows).fails(&["safe:P"]);
}

#[test]
fn an_inclusive_decision_takes_any_of_its_branches() {
    for branches in [2, 30] {
        let pins: Vec<_> = (0..branches).map(|pin| format!("b{pin}")).collect();
        let split = gateway("decision isInclusive='true'", "S", "i", &pins.join("|"));
        let to = |node: &str| pins.iter().map(|pin| format!(" S.{pin}>{node}.{pin}")).collect::<String>();
        let ends: String = pins.iter().map(|pin| format!(" S.{pin}>end")).collect();
        check(std::slice::from_ref(&split), &format!("start>S.i{ends}")).fails(&[]);
        check(
            &[split.clone(), gateway("merge", "M", &pins.join("|"), "o")],
            &format!("start>S.i M.o>end{}", to("M")),
        )
        .fails(&["safe:P"]);
        check(&[split, gateway("join", "J", &pins.join("|"), "o")], &format!("start>S.i J.o>end{}", to("J")))
            .fails(&["completes:P"]);
    }
}

#[test]
fn a_stop_node_ends_everything_and_an_end_node_one_token() {
    let nodes = [task("A", "i", "x y"), task("Spin", "i | again", "o")];
    let flows = |last| format!("start>A.i A.x>Spin.i Spin.o>Spin.again A.y>{last}");
    check(&nodes, &flows("stop")).fails(&[]);
    check(&nodes, &flows("end")).fails(&["completes:P"]);
    check_by_ibm(&process("P", "", "", &nodes, &flows("stop"))).fails(&["completes:P"]);
}

#[test]
fn a_process_starts_from_one_input_pinset() {
    let check = |inputs| {
        check_file(
            "p.xml",
            &library(&process("P", "x | y", "", &[task("A", inputs, "o")], ".x>A.x .y>A.y A.o>end")),
        )
    };
    check("x | y").fails(&[]);
    check("x y").fails(&["completes:P", "runs:P.A"]);
}

#[test]
fn a_process_fills_exactly_one_output_pinset() {
    let check = |results, outputs| {
        check_file(
            "p.xml",
            &library(&process("P", "", results, &[task("A", "i", outputs)], "start>A.i A.x>.x A.y>.y")),
        )
    };
    check("x | y", "x | y").fails(&[]);
    check("x | x y", "x | x y").fails(&[]);
    check("x y?", "x | x y").fails(&[]);
    check("x | y", "x y").fails(&["completes:P", "proper:P"]);
    check("x y", "x | x y").fails(&["completes:P", "proper:P"]);
}

#[test]
fn a_subprocess_is_flattened_with_its_pinsets() {
    let parent = |inner: &str| {
        let sub =
            process("Sub", "x | y", "x | y", &[task("T", "x | y", inner)], ".x>T.x .y>T.y T.x>.x T.y>.y");
        let nodes = [task("A", "i", "x m | y n"), sub, task("C", "x m | y n", "o")];
        process(
            "P",
            "",
            "",
            &nodes,
            "start>A.i A.x>Sub.x A.y>Sub.y A.m>C.m A.n>C.n Sub.x>C.x Sub.y>C.y C.o>end",
        )
    };
    check_file("p.xml", &library(&parent("x @0 | y @1"))).fails(&[]).get("runs:P.T");
    check_file("p.xml", &library(&parent("x @1 | y @0"))).fails(&["completes:P", "runs:P.C"]);
    check_file("p.xml", &library(&parent("x y"))).fails(&["completes:P", "proper:P", "runs:P.C"]);
    assert_eq!(check_by_ibm(&parent("x @0 | y @1")).get("completes:P##Sub").status, Status::Pass);
}

#[test]
fn a_subprocess_returns_by_a_related_output_pinset() {
    let flows = "start>A.i A.x>Sub.x A.y>Sub.y A.m>C.m A.n>C.n Sub.x>C.x Sub.y>C.y C.o>end";
    let nodes = |outputs| {
        let sub = process("Sub", "x | y", outputs, &[task("T", "i", "o")], "start>T.i T.o>end");
        [task("A", "i", "x m | y n"), sub, task("C", "x m | y n", "o")]
    };
    check(&nodes("x @0 | y @1"), flows).fails(&[]);
    check(&nodes("x | y"), flows).fails(&["completes:P"]);
}

#[test]
fn a_stop_in_a_subprocess_ends_only_the_subprocess() {
    let nodes = |last: &str| {
        let inner = [task("A", "i", "x y"), task("Spin", "i | again", "o")];
        [
            process("Sub", "i", "o", &inner, &format!(".i>A.i A.x>Spin.i Spin.o>Spin.again A.y>{last}")),
            task("After", "i", "o"),
        ]
    };
    check(&nodes("stop"), "start>Sub.i Sub.o>After.i After.o>end").fails(&[]);
    check(&nodes("end"), "start>Sub.i Sub.o>After.i After.o>end").fails(&["completes:P", "runs:P.After"]);
}

#[test]
fn a_call_has_its_callees_pins_and_its_own_additions() {
    let call = "<callToProcess name='Call' process='Q'><additionalInput name='go'><inputCriterion name='set0'/></additionalInput></callToProcess>";
    let both = |callee_inputs| {
        let caller = process(
            "P",
            "",
            "",
            &[task("A", "i", "x go"), call.into()],
            "start>A.i A.x>Call.x A.go>Call.go Call.o>end",
        );
        caller
            + &process(
                "Q",
                "x",
                "o",
                &[task("D", "i", "x | y"), task("B", callee_inputs, "o")],
                ".x>D.i D.x>B.x D.y>B.y B.o>.o",
            )
    };
    check_file("p.xml", &library(&both("x | y"))).fails(&[]);
    check_file("p.xml", &library(&both("x y"))).fails(&["completes:P", "completes:Q", "runs:Q.B"]);
    check_by_ibm(&both("x y")).fails(&["completes:Q"]);
}

#[test]
fn a_node_that_is_not_modelled_makes_the_checks_unknown() {
    let timer = task("Alarm", "i", "o").replace("task", "timer");
    let checked = check(&[timer], "start>Alarm.i Alarm.o>end");
    assert!(checked.0.iter().all(|finding| finding.status == Status::Unknown
        && format!("{:?}", finding.reason).contains("the timer `Alarm`")));
}
