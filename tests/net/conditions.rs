//! Workflows with typed variables, and the dialects of data Petri nets.

use bauml::net::{self, Detail, Library, Status};

use crate::support::{check, check_file, check_model, load, model, patient};

const LOAN: &str = "enum Risk { low, high }
    workflow Loan {
      var amount : Integer
      var risk : Risk = low
      action apply writes amount { post: amount > 0 }
      action assess writes risk { post: risk = Risk::high implies amount > 1000 }
      action review reads score writes note
      action score writes score
      decision d
      start -> apply -> score -> assess -> d
      d -> [risk = high and amount <= 1000] review -> stop
      d -> [risk = low] pay -> stop
      d -> [else] refuse -> stop
    }";

#[test]
fn guards_and_contracts_decide_which_actions_run() {
    let checked = check(LOAN).fails(&["runs:Loan.review"]);
    assert_eq!(
        checked.cause("runs:Loan.review"),
        "the values that come to the flow from `d` to `review` never meet its condition"
    );
    let gap =
        check(&LOAN.replace("[else]", "[amount > 1001]")).fails(&["completes:Loan", "runs:Loan.review"]);
    let finding = gap.get("completes:Loan");
    assert_eq!(finding.message, "no flow leaves `d` when amount = 1001 and risk = high");
    assert_eq!(finding.trace.as_ref().unwrap().steps[0].writes, [("amount".to_owned(), "1001".to_owned())]);
}

#[test]
fn queries_and_faults_follow_only_the_runs_that_values_allow() {
    let text = format!(
        "{LOAN} ltl a in Loan: G not fired(review)  ctl b in Loan: AG (fired(apply) implies EF fired(refuse))"
    );
    let checked = check(&text).fails(&["runs:Loan.review", "query:b"]);
    assert_eq!(checked.run("query:b"), ["apply"]);
    let reached = |text: &str| {
        let subject = Library::new(&model(&[("m.bauml", text)]).workflows).subject(0, None, Detail::Steps);
        let injected = ["score".to_owned()];
        let region = net::confinement(&subject, &injected, &patient()).unwrap();
        assert!(region.undecided.is_none());
        region.reached.iter().any(|reached| reached.name == "note")
    };
    assert!(!reached(LOAN) && reached(&LOAN.replace("<= 1000", "<= 1001")));
}

#[test]
fn a_read_before_a_write_counts_only_in_a_run_that_the_values_allow() {
    let flow = |second: &str| {
        format!(
            "workflow W {{ var big : Boolean  action ask writes big  action fill writes note  action show reads note
              decision d, e  merge m
              start -> ask -> d  d -> [big] fill -> m  d -> [else] m  m -> e  e -> [{second}] show -> stop  e -> [else] stop }}"
        )
    };
    check(&flow("big")).fails(&[]);
    check(&flow("not big")).fails(&["initialised:W.note"]);
}

#[test]
fn a_callee_shares_typed_variables_even_where_it_gives_them_no_type() {
    let calling = |callee: &str| {
        check(&format!(
            "workflow W {{ var n : Integer = 0  action go calls V  decision d
               start -> go -> d  d -> [n = 0] same -> stop  d -> [else] changed -> stop }}
             workflow V {{ {callee}  start -> a -> stop }}"
        ))
    };
    calling("").fails(&["runs:W.changed"]);
    calling("action a writes n").fails(&[]);
    calling("var n : Integer = 5  action a writes n { post: n = n@pre + 1 }").fails(&["runs:W.same"]);
    assert_eq!(calling("var n : Boolean").get("completes:W").status, Status::Unknown);
}

#[test]
fn a_call_meets_its_postcondition_when_it_returns() {
    let calling = |call: &str, after: &str| {
        check(&format!(
            "workflow W {{ var x : Integer = 0  action c {call}  decision d  start -> c -> d  d -> [{after}] stop }}
             workflow V {{ var x : Integer  action b writes x {{ post: x = 5 }}  start -> b -> stop }}"
        ))
    };
    calling("calls V { pre: x = 0  post: x = 5 }", "x = 5").fails(&[]);
    calling("calls V { post: x = 0 }", "true").fails(&["completes:W"]);
    calling("writes x calls V { post: x = x@pre + 1 }", "x = 1").fails(&[]);
}

#[test]
fn a_recursive_call_with_typed_variables_is_unknown_if_a_run_comes_to_it() {
    let status = |first: u8| {
        let checked = check(&format!(
            "workflow W {{ var x : Integer = {first}  action more writes x {{ post: x = x@pre + 1 }}  action c calls W
               decision d, e  start -> more -> d  d -> [x >= 2] stop  d -> [x < 2] c -> e  e -> [x = 1] stop }}"
        ));
        checked.get("completes:W").status
    };
    assert_eq!([0, 1].map(status), [Status::Unknown, Status::Pass]);
}

#[test]
fn a_fault_may_reach_what_follows_a_recursive_call_with_typed_variables() {
    let text =
        "workflow W { var x : Integer  action ask writes x  action c calls W  action show reads x  decision d
        start -> ask -> d  d -> [x > 0] c -> show -> stop  d -> [else] stop }";
    let subject = Library::new(&model(&[("m.bauml", text)]).workflows).subject(0, None, Detail::Steps);
    let injected = ["ask".to_owned()];
    assert_eq!(net::confinement(&subject, &injected, &patient()).unwrap().undecided.unwrap().0, ["show"]);
}

#[test]
fn the_outermost_declaration_gives_the_first_value() {
    let status = |first: &str| {
        let checked = check(&format!(
            "workflow W {{ action b calls {first}  action c calls C  start -> b -> c -> stop }}
             workflow B {{ action m calls D  start -> m -> stop }}
             workflow D {{ var x : Integer = 1  start -> z -> stop }}
             workflow C {{ var x : Integer = 2  decision d  start -> d  d -> [x = 2] stop }}"
        ));
        checked.get("completes:W").status
    };
    assert_eq!(["B", "D"].map(status), [Status::Pass, Status::Unknown]);
}

#[test]
fn a_condition_outside_linear_arithmetic_is_refused_where_it_stands() {
    for (guard, at, words) in [
        ("n * n > 1", "n * n > 1", "not linear"),
        ("n + 1", "n + 1", "where Boolean is needed"),
        ("m > 1", "m", "no typed variable"),
        ("n = 'a'", "'a'", "where a number is needed"),
        ("n@pre > 1", "n@pre", "no earlier value"),
        ("n.mod(2) = 1", "n.mod(2)", "cannot have this"),
    ] {
        let text =
            format!("workflow W {{ var n : Integer = 0  decision d  start -> d  d -> [{guard}] stop }}");
        let error = load(&[("m.bauml", &text)]).errors.remove(0);
        assert!(error.message.contains(words), "{}", error.message);
        assert_eq!(error.span.map(|span| &text[span.start..span.end]), Some(at));
    }
}

#[test]
fn a_label_or_an_action_called_var_reads_as_before() {
    check("workflow W { decision d  start -> var -> d  d -> [late] stop  d -> [ok reads x] stop }")
        .fails(&["initialised:W.x"]);
}

fn chain(variables: &str, guards: &[&str]) -> String {
    let step = |(at, guard): (usize, &&str)| {
        let (next, guard) = (at + 1, guard.replace('&', "&amp;").replace('<', "&lt;"));
        format!(
            r#"<place id="p{next}"/><transition id="t{at}" guard="{guard}"/><arc source="p{at}" target="t{at}"/><arc source="t{at}" target="p{next}"/>"#
        )
    };
    let variable = |declared: &str| {
        let (ty, name) = declared.split_once(' ').unwrap();
        format!(r#"<variable type="{ty}"><name>{name}</name></variable>"#)
    };
    let (steps, variables): (String, String) =
        (guards.iter().enumerate().map(step).collect(), variables.split(", ").map(variable).collect());
    format!(r#"<pnml><net id="N"><place id="p0"/>{steps}<variables>{variables}</variables></net></pnml>"#)
}

#[test]
fn integers_and_reals_differ_between_neighbours_and_in_parity() {
    let between = ["a_w > 0 && a_w <= 5", "b_w > a_r && b_w < 6"];
    check_file("n.pnmlx", &chain("Real a, Real b", &between)).fails(&[]);
    check_file("n.pnmlx", &chain("Integer a, Integer b", &between)).fails(&["completes:N"]);
    check_file(
        "n.pnml",
        &chain("java.lang.Long a, java.lang.Long b", &["a' > 0", "b' == 2 * a", "a' * 4 == b + 1"]),
    )
    .fails(&["completes:N", "runs:N.t2"]);
    check_file(
        "n.pnml",
        &chain("java.lang.Double a, java.lang.Double b", &["a' < 0", "b' == max(abs(a), 1) / 2", "b >= 0.5"]),
    )
    .fails(&[]);
}

#[test]
fn a_dot_in_the_name_of_a_net_variable_makes_no_path() {
    check_file(
        "n.pnml",
        &chain("java.lang.Long cost, java.lang.Long cost.tax", &["cost' > 0", "cost.tax == 0"]),
    )
    .fails(&[]);
}

#[test]
fn a_guard_that_is_not_understood_makes_a_net_unknown() {
    let model = model(&[("n.pnml", &chain("java.lang.Long a", &["a' > 1", "a * a > 1"]))]);
    assert!(check_model(&model, &patient()).0.iter().all(|finding| finding.status == Status::Unknown));
}
