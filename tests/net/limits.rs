//! Work that would outgrow memory or the report ends with an answer that says so.

use std::sync::Arc;

use bauml::net::{self, Detail, Library, Options, Route, Semantics, Status, Stop, Strategy};
use bauml::runtime::Limits;

use crate::support::{Checked, check, check_file, check_model, model, patient};

fn each(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

fn checked(name: &str, text: &str, options: Options) -> Checked {
    check_model(&model(&[(name, text)]), &options)
}

#[track_caller]
fn assert_stopped(checked: &Checked, id: &str, stop: Stop) {
    let finding = checked.get(id);
    assert_eq!((finding.status, &finding.reason), (Status::Unknown, &Some(stop.into())));
}

/// Its branches have no order, and its queries need each of their interleavings.
fn interleaved() -> String {
    let branches = each(20, |i| format!("f -> a{i} -> b{i} -> j\n"));
    let responses = each(20, |i| format!(" and G (fired(a{i}) implies F fired(b{i}))"));
    format!(
        "workflow W {{ fork f  join j  start -> f  j -> stop  {branches} }}
         ctl branching in W: AG (EX fired(a1) or EF finished)
         ltl linear in W: true {responses}"
    )
}

/// Each level calls the one below it twice.
fn doubling_calls(levels: usize) -> String {
    let level = |i| {
        format!(
            "workflow W{} {{ action a calls W{i}  action b calls W{i}  start -> a -> b -> stop }}\n",
            i + 1
        )
    };
    each(levels, level) + "workflow W0 { start -> a -> stop }"
}

#[test]
fn a_query_with_too_many_states_is_unknown() {
    let checked = checked(
        "model.bauml",
        &interleaved(),
        Options { limits: Limits { memory: 1 << 20, ..Limits::default() }, ..patient() },
    );
    assert_stopped(&checked, "query:branching", Stop::Memory);
    assert_stopped(&checked, "query:linear", Stop::Memory);
    assert_eq!(checked.get("completes:W").status, Status::Pass);
}

#[test]
fn a_formula_for_the_solver_counts_towards_memory() {
    let options = Options {
        limits: Limits { memory: 10_000, ..Limits::default() },
        strategy: Strategy::Sat,
        ..patient()
    };
    assert_stopped(&checked("model.bauml", &interleaved(), options), "safe:W", Stop::Memory);
}

#[test]
fn an_interrupt_ends_the_checks_and_the_flattening_of_calls() {
    let options =
        Options { limits: Limits { cancel: Arc::new(true.into()), ..Limits::default() }, ..patient() };
    let text = interleaved() + &doubling_calls(2);
    let checked = checked("model.bauml", &text, options.clone());
    for id in ["completes:W", "safe:W", "query:branching", "query:linear", "runs:W2.b"] {
        assert_stopped(&checked, id, Stop::Interrupted);
    }
    let workflows = model(&[("model.bauml", &text)]).workflows;
    let subject = Library::new(&workflows).interruptible(&options).subject(2, None, Detail::Soundness);
    assert_eq!(subject.unbuilt, Some(Stop::Interrupted));
}

#[test]
fn calls_that_would_make_too_large_a_net_are_not_copied() {
    let model = model(&[("model.bauml", &doubling_calls(80))]);
    let wanted = |id: &str| ["completes:W80", "completes:W3"].contains(&id);
    let reports = net::check_workflows(&model.workflows, &[], &patient(), &wanted);
    assert!(reports.iter().all(|report| report.diagram.elements.len() == report.own_elements));
    let checked = Checked(reports.into_iter().flat_map(|report| report.findings).collect());
    assert_stopped(&checked, "completes:W80", Stop::NetSize);
    assert_eq!(checked.get("completes:W3").status, Status::Pass);
}

#[test]
fn an_offer_that_doubles_at_each_join_is_too_large() {
    let diamonds = each(40, |i| {
        format!(
            "decision d{i}  merge l{i}, r{i}  join j{i}  d{i} -> l{i} -> j{i}  d{i} -> r{i} -> j{i}  j{i} -> d{}\n",
            i + 1
        )
    });
    let text = format!("workflow W {{ start -> d0  d40 -> stop  {diamonds} }}");
    let options = Options { semantics: Some(Semantics::Uml), ..patient() };
    assert_stopped(&checked("model.bauml", &text, options), "completes:W", Stop::NetSize);
}

#[test]
fn a_failure_stands_though_its_run_is_too_long_to_show() {
    let text = "PLACE i, a, b, c, o; MARKING i: 1;
        TRANSITION fill CONSUME i: 1; PRODUCE a: 600000;
        TRANSITION pass CONSUME a: 1; PRODUCE b: 1;
        TRANSITION spill CONSUME b: 600000; PRODUCE o: 1, c: 1;
        TRANSITION never CONSUME c: 2; PRODUCE o: 1;";
    let model = model(&[("W.lola", text)]);
    let reports = net::check_workflows(&model.workflows, &[], &patient(), &|id| id == "proper:W");
    let finding = &reports[0].findings[0];
    assert!(finding.status == Status::Fail && finding.trace.is_none(), "{}", finding.message);
    assert!(finding.message.ends_with("(the run has 600002 steps, and is left out)"), "{}", finding.message);
}

#[test]
fn the_runs_of_one_workflow_share_their_room() {
    let actions = each(700, |i| format!("action a{i} reads v{i}  a{i} -> a{}\n", i + 1));
    let checked = check(&format!("workflow W {{ start -> a0  a700 -> stop  {actions} }}"));
    assert_eq!(checked.run("initialised:W.v500").len(), 501);
    let last = checked.get("initialised:W.v699");
    assert!(last.status == Status::Fail && last.trace.is_none());
    assert_eq!(last.cause.as_deref(), Some("nothing writes `v699`"));
}

#[test]
fn a_long_chain_of_faults_is_whole_though_its_last_paths_are_cut() {
    let actions = each(400, |i| format!("action a{0} reads v{i} writes v{0}  a{i} -> a{0}\n", i + 1));
    let text = format!("workflow W {{ action a0 writes v0  start -> a0  a400 -> stop  {actions} }}");
    let subject = Library::new(&model(&[("model.bauml", &text)]).workflows).subject(0, None, Detail::Steps);
    let region = net::confinement(&subject, &["a0".to_owned()], &patient()).unwrap();
    assert_eq!((region.reached.len(), &region.undecided), (802, &None));
    let (early, last) = (&region.reached[300].path, &region.reached[801].path);
    assert_eq!((early.len(), early[0].route), (301, Route::Injection));
    assert_eq!(last.iter().map(|hop| &hop.name).collect::<Vec<_>>(), ["a399", "v399", "a400", "v400"]);
}

#[test]
fn a_wide_inclusive_split_with_its_join_is_sound() {
    let flow = |from: &str, to: &str| {
        format!(r#"<sequenceFlow id="{from}{to}" sourceRef="{from}" targetRef="{to}"/>"#)
    };
    let branches = each(14, |i| {
        let task = format!("t{i}");
        format!(r#"<task id="{task}"/>"#) + &flow("split", &task) + &flow(&task, "join")
    });
    let text = format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process id="W">
           <startEvent id="s"/><inclusiveGateway id="split"/><inclusiveGateway id="join"/><endEvent id="e"/>
           {}{branches}{}</process></definitions>"#,
        flow("s", "split"),
        flow("join", "e")
    );
    assert_eq!(check_file("W.bpmn", &text).fails(&[]).get("completes:W").engine, Some(net::Engine::Sat));
}
