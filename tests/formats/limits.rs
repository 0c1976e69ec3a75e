//! Deep, long and explosive files are read, or refused, without running out of stack or memory.

use crate::support::*;
use crate::{bpel, bpmn, xmi};

const DEEP: usize = 190;

#[test]
fn nesting_up_to_the_limit_is_checked() {
    let nest = |inner: &str, wrap: &dyn Fn(usize, String) -> String| {
        (0..DEEP).fold(inner.to_owned(), |inner, level| wrap(level, inner))
    };
    let subprocesses =
        nest("<task id='A'/>", &|level, inner| format!("<subProcess id='s{level}'>{inner}</subProcess>"));
    let scopes = nest("<throw faultName='f:late'/>", &|_, inner| format!("<scope>{inner}</scope>"));
    let structured =
        nest("", &|level, inner| xmi::node("StructuredActivityNode", &format!("s{level}"), "", &inner));
    for text in [
        bpmn::process("", &subprocesses),
        bpel::process(&scopes),
        xmi::model(&xmi::named("W", "", &structured)),
    ] {
        assert_eq!(failures(&text), SOUND);
    }
}

#[test]
fn calls_that_double_at_each_level_are_refused() {
    let call = |level, name| format!("<callActivity id='{name}{level}' calledElement='p{}'/>", level + 1);
    let processes: String = (0..60)
        .map(|level| format!("<process id='p{level}'>{}{}</process>", call(level, "a"), call(level, "b")))
        .collect();
    assert!(refusal(&bpmn::file(&processes)).contains("too large"));
}

#[test]
fn handlers_that_double_at_each_level_are_refused() {
    let handler =
        "<compensationHandler><sequence><compensate/><compensate/></sequence></compensationHandler>";
    let scopes = (0..60).fold("<empty/>".to_owned(), |inner, _| format!("<scope>{handler}{inner}</scope>"));
    assert!(
        refusal(&bpel::process(&format!("<sequence>{scopes}<throw faultName='f:late'/></sequence>")))
            .contains("too large")
    );
}

#[test]
fn many_calls_of_a_process_that_is_mostly_text_are_refused() {
    let calls: String = (0..1000).map(|n| format!("<callActivity id='c{n}' calledElement='q'/>")).collect();
    let callee = format!("<process id='q'><task id='t'/>{}</process>", "<documentation/>".repeat(40_000));
    assert!(
        refusal(&bpmn::file(&format!("<process id='p'>{calls}</process>{callee}"))).contains("too large")
    );
}

#[test]
fn too_many_nodes_are_refused_before_they_are_drawn() {
    let many = |node: &str| node.repeat(300_001);
    for text in [
        bpmn::process("", &many("<task/>")),
        bpel::process(&many("<empty/>")),
        xmi::model(&xmi::named("W", "", &many("<node/>"))),
    ] {
        assert!(refusal(&text).contains("more than 300000 nodes and edges"));
    }
}
