//! Net files as tools save them, and as people get them wrong.

use bauml::net::{Options, Soundness, Status};

use crate::support::{check_file, check_model, load, model, patient};

/// The line and the message of the error that refuses a file.
fn refusal(name: &str, text: &str) -> (usize, String) {
    let error = load(&[(name, text)]).errors.into_iter().next().expect("an error");
    (text[..error.span.unwrap().start].matches('\n').count() + 1, error.message)
}

fn pnml(objects: &str) -> String {
    format!("<pnml><net id='N'>\n{objects}</net></pnml>")
}

const STEP: &str = "<place id='i'/><place id='o'/><transition id='t'/><arc source='i' target='t'/><arc source='t' target='o'/>";

#[test]
fn lola_files_of_both_versions_are_read() {
    let text = "{ one }\r\nPLACE SAFE 1: i, prüfung; /* two */ SAFE: o;\r\nMARKING i;\r\n\
        TRANSITION a.b##c WEAK FAIR CONSUME i:1; PRODUCE prüfung: 2;\r\nTRANSITION z CONSUME prüfung, prüfung; PRODUCE o;\r\nFORMULA o = 1";
    check_file("n.lola", text).fails(&[]).get("runs:n.a.b##c");
    assert_eq!(
        refusal("n.lola", "PLACE i, o;\nMARKING i;\nTRANSITION t CONSUME j; PRODUCE o;"),
        (3, "the place `j` is not declared".into())
    );
    assert_eq!(refusal("n.lola", "PLACE i, o;\nMARKING i: 99999999999;").0, 2);
    assert_eq!(refusal("n.lola", "PLACE i, o;\n{ MARKING").1, "this `{` is never closed");
    assert_eq!(refusal("n.lola", "").1, "expected `PLACE`, found the end of the file");
}

#[test]
fn tpn_files_are_read_as_woflan_and_prom_write_them() {
    let text = "-- a comment\nplace \"in\" init 1;\nplace mid;\ntrans \"t 1\"~\"Pay\\ncomplete\" in \"in\" out mid mid;\n\
        trans t2\n  in mid, mid\n  out last;\nplace last;";
    check_file("n.tpn", text).fails(&[]).get("runs:n.Pay complete");
    assert_eq!(
        refusal("n.tpn", "place i;\ntrans a in i out i\ntrans b;"),
        (3, "expected `;`, found `trans`".into())
    );
}

#[test]
fn weights_count_and_an_unbounded_net_is_decided() {
    let net = |taken: usize| {
        format!(
            "PLACE i, p, o; MARKING i; TRANSITION a CONSUME i; PRODUCE p:3; TRANSITION b CONSUME p:{taken}; PRODUCE o;"
        )
    };
    check_file("n.lola", &net(3)).fails(&[]);
    check_file("n.lola", &net(2)).fails(&["completes:n", "proper:n"]);
    check_file("n.lola", &net(4)).fails(&["completes:n", "runs:n.b"]);
    let pumping = "PLACE i, p, q, r, o; MARKING i; TRANSITION a CONSUME i; PRODUCE p; TRANSITION pump CONSUME p; PRODUCE p, q;
        TRANSITION b CONSUME p, q:2; PRODUCE r; TRANSITION c CONSUME r; PRODUCE o; TRANSITION never CONSUME r, p; PRODUCE o;";
    check_file("n.lola", pumping).fails(&["completes:n", "proper:n", "runs:n.never"]);
}

#[test]
fn the_ibm_definition_asks_for_safety_and_allows_several_sinks() {
    let ibm =
        |text| check_model(&model(&[("n.lola", text)]), &Options { soundness: Soundness::Ibm, ..patient() });
    assert_eq!(ibm("PLACE i, x, y, z; MARKING i; TRANSITION a CONSUME i; PRODUCE x, y; TRANSITION dead CONSUME z; PRODUCE x;").fails(&[]).0.len(), 2);
    ibm(
        "PLACE i, p, o; MARKING i; TRANSITION a CONSUME i; PRODUCE p:2; TRANSITION b CONSUME p:2; PRODUCE o;",
    )
    .fails(&["safe:n"]);
}

#[test]
fn a_net_with_no_start_or_no_end_is_refused() {
    let circle = "PLACE p; MARKING p; TRANSITION t CONSUME p; PRODUCE p;";
    assert!(refusal("n.lola", circle).1.contains("not a workflow net: it has no sink"));
    let two_sources = "PLACE p, q, o; MARKING; TRANSITION t CONSUME p, q; PRODUCE o;";
    assert!(refusal("n.lola", two_sources).1.contains("not a workflow net: it has no initial marking"));
}

#[test]
fn a_final_marking_may_keep_a_resource_and_an_empty_one_says_nothing() {
    let resource = "<place id='r'><initialMarking><text>2</text></initialMarking></place><arc source='r' target='t'/><arc source='t' target='r'/>";
    let marked = STEP.replace(
        "<place id='i'/>",
        "<place id='i'><initialMarking><value>Default,1</value></initialMarking></place>",
    );
    let ending = |tokens| {
        format!(
            "<finalmarkings><marking><place idref='o'><text>1</text></place><place idref='r'><text>{tokens}</text></place></marking></finalmarkings>"
        )
    };
    check_file("n.pnml", &pnml(&format!("{marked}{resource}{}", ending(2)))).fails(&[]);
    check_file("n.pnml", &pnml(&format!("{marked}{resource}{}", ending(1)))).fails(&["completes:N"]);
    check_file("n.pnml", &pnml(&format!("{marked}{resource}"))).fails(&["completes:N", "proper:N"]);
    check_file(
        "n.pnml",
        &pnml(&format!(
            "{STEP}<finalmarkings><marking><place idref='o'><text>0</text></place></marking></finalmarkings>"
        )),
    )
    .fails(&[]);
}

#[test]
fn inhibitor_and_reset_arcs_and_capacities_keep_their_meaning() {
    let net = |kind: &str| {
        pnml(&format!(
            "<place id='i'/><place id='p'/><place id='q'/><place id='o'/><transition id='a'/><transition id='b'/>
             <arc source='i' target='a'/><arc source='a' target='p'/><arc source='p' target='b'/><arc source='b' target='o'/>
             <arc source='a' target='q'><inscription><text>2</text></inscription></arc>
             <arc source='q' target='b'><arctype><text>{kind}</text></arctype></arc>"
        ))
    };
    check_file("n.pnml", &net("reset")).fails(&[]);
    check_file("n.pnml", &net("normal")).fails(&["completes:N", "proper:N"]);
    check_file("n.pnml", &net("inhibitor")).fails(&["completes:N", "proper:N", "runs:N.b"]);
    check_file("n.pnml", &net("read")).fails(&["completes:N", "proper:N"]);
    let full = net("reset")
        .replace("<place id='q'/>", "<place id='q'><capacity><value>1</value></capacity></place>");
    check_file("n.pnml", &full).fails(&["completes:N", "runs:N.a", "runs:N.b"]);
    assert!(
        check_file("n.pnml", &net("transport")).0.iter().all(|finding| finding.status == Status::Unknown)
    );
}

#[test]
fn markings_and_weights_are_read_wherever_tools_put_them() {
    let listed =
        "<initialmarkings><marking><place idref='i'><text>2</text></place></marking></initialmarkings>";
    check_file("n.pnml", &pnml(&format!("{STEP}{listed}"))).fails(&["completes:N", "proper:N"]);
    let marked = STEP.replace("<place id='i'/>", "<place id='i'><initialMarking tokens='2'/></place>");
    check_file("n.pnml", &pnml(&marked)).fails(&["completes:N", "proper:N"]);
    check_file("n.pnml", &pnml(&marked.replace("target='t'", "target='t' weight='2'"))).fails(&[]);
}

#[test]
fn pages_references_and_subprocesses_are_one_net() {
    let paged = "<page id='one'><place id='i'/><place id='o'/></page>
        <page id='two'><referencePlace id='r' ref='i'/><transition id='t'/><arc source='r' target='t'/><arc source='t' target='o'/></page>";
    check_file("n.pnml", &pnml(paged)).fails(&[]);
    let inner = "<page id='t'><net><place id='i'/><place id='o'/><transition id='inner'/><arc source='i' target='inner'/>
        <arc source='inner' target='o'><inscription><text>2</text></inscription></arc></net></page>";
    check_file("n.pnml", &pnml(&format!("{STEP}{inner}"))).fails(&["completes:N", "proper:N"]);
    assert_eq!(
        refusal(
            "n.pnml",
            &pnml("<referencePlace id='r' ref='r'/><transition id='t'/>\n<arc source='r' target='t'/>")
        )
        .0,
        3
    );
    assert_eq!(
        refusal("n.pnml", &pnml(&format!("{STEP}\n<arc source='i' target='o'/>"))),
        (3, "an arc must join a place and a transition".into())
    );
}

#[test]
fn a_finding_calls_the_nodes_of_a_text_net_what_the_text_does() {
    let text = "PLACE p_0.in, p_1.mid, p_2.other, p_3.out; MARKING p_0.in: 1;
        TRANSITION t_1.go CONSUME p_0.in: 1; PRODUCE p_1.mid: 1;
        TRANSITION t_2.turn CONSUME p_0.in: 1; PRODUCE p_2.other: 1;
        TRANSITION t_3.meet CONSUME p_1.mid: 1, p_2.other: 1; PRODUCE p_3.out: 1;";
    let checked = crate::support::check_file("W.lola", text);
    assert!(checked.cause("completes:W").contains("`t_3.meet`"), "{}", checked.cause("completes:W"));
}
