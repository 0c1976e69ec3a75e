//! An exported net, read back or solved, gives the verdict of the workflow that it came from.

use bauml::export::pnml::Dialect;
use bauml::export::{dimacs, lola, pnml, promela};
use bauml::net::{Detail, Library, Status, Subject};
use fastrand::Rng;

use crate::random::Flow;
use crate::reference::Enumeration;
use crate::support::{check, check_file, model, patient};

fn subject(text: &str) -> Subject {
    Library::new(&model(&[("model.bauml", text)]).workflows).subject(0, None, Detail::Soundness)
}

/// Random workflows with few states.
fn workflows(seed: u64) -> impl Iterator<Item = String> {
    let mut random = Rng::with_seed(seed);
    std::iter::repeat_with(move || Flow::random(&mut random))
        .filter(|flow| Enumeration::of(flow, false, 3).is_some())
        .map(|flow| flow.text())
}

#[test]
fn a_net_with_a_stop_completes_as_its_workflow_does() {
    let stopping = workflows(1).filter(|text| text.contains(" stop\n") && !text.contains(" end\n"));
    for text in stopping.take(60) {
        let (subject, expected) = (subject(&text), check(&text).get("completes:W").status);
        assert_eq!(
            check_file("W.pnml", &pnml::render(&subject, Dialect::Standard, &patient()).unwrap())
                .get("completes:W")
                .status,
            expected,
            "{text}"
        );
        // A LoLA file has no final marking, so it ends at any sink.
        if subject.net.sinks().len() == 1 {
            assert_eq!(
                check_file("W.lola", &lola::render(&subject, &patient()).unwrap()).get("completes:W").status,
                expected,
                "{text}"
            );
        }
    }
}

#[test]
fn a_net_has_one_end_however_many_its_workflow_has() {
    let mut seen = [0, 0];
    for text in workflows(3).filter(|text| text.contains(" end\n")).take(80) {
        let checked = check(&text);
        if checked.get("safe:W").status == Status::Fail {
            continue;
        }
        let expected = checked.get("completes:W").status;
        for dialect in [Dialect::Standard, Dialect::Prom] {
            let exported = pnml::render(&subject(&text), dialect, &patient()).unwrap();
            assert_eq!(
                exported.matches("<place idref").count(),
                usize::from(dialect == Dialect::Prom),
                "{text}"
            );
            assert_eq!(check_file("W.pnml", &exported).get("completes:W").status, expected, "{text}");
        }
        seen[usize::from(expected == Status::Pass)] += 1;
    }
    assert!(seen.iter().all(|&count| count > 5), "{seen:?}");
}

#[test]
fn guards_and_resets_become_plain_arcs() {
    let caller = "workflow W { action pay calls Pay  start -> pay -> ship -> stop }";
    for (ending, status) in [
        ("a -> stop  b -> end", Status::Pass),
        ("join j  a -> j  b -> end  never -> j -> stop", Status::Fail),
    ] {
        let text = format!("{caller} workflow Pay {{ fork f  start -> f  f -> a  f -> b  {ending} }}");
        let exported = pnml::render(&subject(&text), Dialect::Standard, &patient()).unwrap();
        assert!(!exported.contains("arctype"));
        let read_back = check_file("W.pnml", &exported);
        assert_eq!(
            (check(&text).get("runs:W.ship").status, read_back.get("runs:W.ship").status),
            (status, status)
        );
    }
}

#[test]
fn the_lola_file_says_what_a_proper_end_is() {
    let text = lola::render(&subject("workflow W { start -> \"Check & pay\" -> stop }"), &patient()).unwrap();
    assert!(text.contains("TRANSITION t_Check_pay\n  CONSUME p_start_to_Check_pay: 1;"), "{text}");
    assert!(
        text.contains("FORMULA ALLPATH ALWAYS EXPATH EVENTUALLY (((p_start_to_Check_pay = 0) AND"),
        "{text}"
    );
}

#[test]
fn the_clauses_are_satisfiable_just_if_an_acyclic_workflow_goes_wrong() {
    let mut seen = [0, 0];
    for text in workflows(2).take(150) {
        let (checked, clauses) = (check(&text), dimacs::render(&subject(&text), 6).unwrap());
        let mut solver = varisat::Solver::new();
        solver.add_dimacs_cnf(clauses.as_bytes()).unwrap();
        let goes_wrong =
            ["completes:W", "proper:W", "safe:W"].iter().any(|id| checked.get(id).status == Status::Fail);
        if !checked.get("completes:W").message.contains("for ever") {
            assert_eq!(solver.solve().unwrap(), goes_wrong, "{text}");
            seen[usize::from(goes_wrong)] += 1;
        }
    }
    assert!(seen.iter().all(|&count| count > 20), "{seen:?}");
}

#[test]
fn names_stay_text() {
    let name = "a */ } <b> & é";
    let model = model(&[(
        "model.bauml",
        &format!("workflow W {{ start -> \"{name}\" -> stop }} ltl q in W: F fired(\"{name}\")"),
    )]);
    let subject = Library::new(&model.workflows).subject(0, None, Detail::Steps);
    check_file("W.pnml", &pnml::render(&subject, Dialect::Standard, &patient()).unwrap())
        .fails(&[])
        .get(&format!("runs:W.{name}"));
    check_file("W.lola", &lola::render(&subject, &patient()).unwrap()).fails(&[]);
    let text = promela::render(&subject, model.temporal.iter()).unwrap();
    assert!(
        text.is_ascii() && !text.contains("<b>") && text.contains("ltl q_q { (<> is_Fired_a_b) }"),
        "{text}"
    );
}
