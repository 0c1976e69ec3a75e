//! Output that would be too large is refused or cut short, and says so.

use crate::sandbox::Sandbox;

#[test]
fn a_diagram_whose_edges_pass_too_many_layers_is_refused() {
    let class = |i: usize| {
        let link = |name: &str, to| {
            format!("association {name}{i} {{ role {name}a{i} : C{i} [*]  role {name}b{i} : C{to} [*] }}\n")
        };
        format!("class C{i}\n{}{}", link("next", i + 1), link("last", 290))
    };
    let text = (0..290).map(class).collect::<String>() + "class C290";
    Sandbox::with(&[("m.bauml", &text)])
        .run(&["compile", "m.bauml", "--to", "svg"])
        .says(2, &["too large to lay out"]);
}

#[test]
fn a_long_run_is_in_the_sarif_message_but_is_no_code_flow_and_no_stepper() {
    let steps: String = (0..2100).map(|i| format!("a{i} -> ")).collect();
    let sandbox = Sandbox::with(&[(
        "m.bauml",
        &format!("workflow W {{ action late reads v  start -> {steps} late -> stop }}"),
    )]);
    let ran = sandbox.run(&[
        "check",
        "m.bauml",
        "--only",
        "initialised:*",
        "--format",
        "sarif",
        "--html",
        "m.html",
    ]);
    assert!(!ran.says(1, &["2101. late"]).out.contains("codeFlows"));
    assert!(sandbox.read("m.html").contains("too long to step through"));
}

#[test]
fn a_net_that_would_be_vast_with_plain_arcs_is_not_exported() {
    // Each `stop` of the callee empties all its places.
    let exits: String =
        (0..450).map(|i| format!("decision d{i}  d{i} -> [x] stop  d{i} -> [else] d{}\n", i + 1)).collect();
    let text = format!(
        "workflow W {{ action a calls C  start -> a -> stop }} workflow C {{ start -> d0  {exits} d450 -> stop }}"
    );
    let ran =
        Sandbox::with(&[("m.bauml", &text)]).run(&["compile", "m.bauml", "--to", "pnml", "--workflow", "W"]);
    ran.says(2, &["too large with plain arcs"]);
}
