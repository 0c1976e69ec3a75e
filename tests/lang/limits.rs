//! Input past a limit is refused, and input within it is accepted, on a thread's default stack.

use bauml_lang::load_text;

use crate::{errors, load, model};

#[track_caller]
fn refused(text: &str, words: &str) {
    let errors = load_text(text).errors;
    assert!(errors.iter().any(|error| error.message.contains(words)), "{words}: {:?}", errors.first());
}

/// Copies of `line`, each with its number for `#`.
fn many(count: usize, line: &str) -> String {
    (0..count).map(|n| line.replace('#', &n.to_string())).collect()
}

#[test]
fn deep_nesting_is_refused() {
    for (open, close) in [
        ("(", ")"),
        ("Set{", "}"),
        ("if true then ", " else true endif"),
        ("self->select(x | ", ")"),
        ("f(", ""),
    ] {
        refused(
            &format!("constraint c: {}true{}", open.repeat(20_000), close.repeat(20_000)),
            "nested more than",
        );
    }
    refused(
        &format!("class A {{ def d : {}Integer{} = null }}", "Set(".repeat(20_000), ")".repeat(20_000)),
        "nested more than",
    );
    refused(&format!("ltl q in W: {}true", "(".repeat(20_000)), "nested more than");
}

#[test]
fn deep_trees_from_flat_text_are_refused() {
    for chain in [
        "1 + ".repeat(20_000) + "1 = 1",
        "not ".repeat(20_000) + "true",
        format!("1{} = 1", ".abs()".repeat(20_000)),
    ] {
        refused(&format!("constraint c: {chain}"), "levels deep");
    }
    refused(
        &format!("workflow W {{ start -> stop }} ltl q in W: {}true", "true U ".repeat(20_000)),
        "levels deep",
    );
    let defs: String = (0..1000).map(|n| format!("def d{n} : Integer = d{} + d{0} ", n + 1)).collect();
    refused(&format!("class A {{ {defs} def d1000 : Integer = 0 }}"), "levels deep");
    let lets: String = (0..60).map(|n| format!("let t{} = Tuple{{a = t{n}, b = t{n}}} in ", n + 1)).collect();
    refused(&format!("constraint c: let t0 = 1 in {lets} true"), "parts");
}

#[test]
fn long_chains_of_classes_and_imports_are_refused() {
    refused(
        &(0..2000)
            .map(|n| format!("class C{} extends C{n} ", n + 1))
            .chain(["class C0".into()])
            .collect::<String>(),
        "more than 200 classes",
    );
    refused(&format!("constraint c: {} = 1", "9".repeat(5000)), "too long");
    let files: Vec<_> =
        (0..100).map(|n| (format!("{n}.bauml"), format!("import \"{}.bauml\"", n + 1))).collect();
    let files: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    assert!(errors(&load(&files, &[]))[0].contains("nested more than 64"));
}

#[test]
fn input_within_the_limits_is_accepted() {
    let conjunction = model(&format!("constraint c: {}true", "1 < 2 and ".repeat(20_000)));
    assert_eq!(conjunction.constraints[0].body.conjuncts().len(), 20_001);
    let nested = format!("{}true{}", "A.allInstances()->forAll(x | ".repeat(95), ")".repeat(95));
    let deep = model(&format!("class A  constraint c: {nested}  constraint d: {}1 > 0", "1 + ".repeat(190)));
    assert_eq!(deep.constraints.len(), 2);
}

#[test]
fn too_many_lines_or_words_are_refused() {
    refused(&"\r".repeat(4_000_001), "more than 4000000 lines");
    refused(&"(".repeat(2_000_001), "more than 2000000 words and symbols");
}

#[test]
fn a_flood_of_messages_is_cut_short() {
    let events = many(5000, "event E#() { start -> t(x#) -> success }\n") + "task t(n : Integer) {}";
    for (text, each) in [
        (many(5000, "class C# { a : }\n"), "expected a type"),
        (many(5000, "class C# extends X#\n"), "there is no class"),
        (events, "nothing here is called"),
    ] {
        let errors = load_text(&text).errors;
        assert!(errors[..100].iter().all(|error| error.message.contains(each)), "{errors:#?}");
        assert_eq!(errors[100].message, "there are more than 100 errors, and the others are not shown");
        assert_eq!(errors.len(), 101);
    }
    let loaded = load_text(&many(1500, "workflow W# { a -> stop }\n"));
    assert!(loaded.model.is_some() && loaded.warnings[1000].message.contains("more than 1000 warnings"));
}

#[test]
fn an_open_bracket_does_not_hide_the_next_declaration() {
    let errors = load_text(&many(3, "class C# { constraint c: (((\n")).errors;
    assert_eq!(errors.len(), 3, "{errors:#?}");
}

/// The message of the one error that refuses a file.
#[track_caller]
fn refusal(name: &str, text: &str) -> String {
    let [only] = load(&[(name, text)], &[]).errors.try_into().unwrap();
    only.message
}

#[test]
fn files_that_mean_far_more_than_they_say_are_refused() {
    let wholes = many(2000, "class C# end composition R# between C#[0..1] P[*] role p end\n");
    assert!(refusal("m.use", &format!("model M class P end {wholes}")).contains("diagram is too large"));

    let chain: String = (0..300).map(|n| format!("class C{} < C{n} end ", n + 1)).collect();
    assert_eq!(
        refusal("m.use", &format!("class C0 end {chain}")),
        "`C201` inherits from more than 200 classes"
    );

    let (places, ends) =
        (many(6000, "<place id='p#'/>"), many(6000, "<marking><place idref='p#'/></marking>"));
    let start = "<place id='i'><initialMarking><text>1</text></initialMarking></place>";
    let net = format!("<pnml><net>{start}{places}<finalmarkings>{ends}</finalmarkings></net></pnml>");
    assert!(refusal("m.pnml", &net).contains("too large"));

    let pins = many(2000, "<input name='i#'><a/><a/><a/><a/><a/><a/><a/><a/><a/></input>");
    let calls = many(2000, "<callToProcess name='c#' process='Q'/>");
    let processes = format!(
        "<process name='Q'><inputs>{pins}</inputs></process><process name='P'><flowContent>{calls}</flowContent></process>"
    );
    let library = format!(
        "<model xmlns='wbim'><processModel><processes>{processes}</processes></processModel></model>"
    );
    assert!(refusal("m.xml", &library).contains("too large"));

    let arcs = "o ".repeat(2_000_000);
    assert!(refusal("m.tpn", &format!("place o; trans t out {arcs};")).contains("more than 2000000 places"));
}

#[test]
fn a_schema_past_a_limit_is_refused() {
    let refusal = |text: String| bauml::solver::datalog::parse_goal(&text, "g").unwrap_err().message;
    for before in ["", "%* a comment *% ", "%* \"\n*% ", "%! sort s "] {
        let message = refusal(format!("{before}:- X = {}1.", "X+".repeat(100_000)));
        assert!(message.contains("at most 200 operators"), "{before}: {message}");
    }
    assert!(refusal(format!("g :- X = {}.", "9".repeat(100_001))).contains("at most 100000 digits"));
    assert!(refusal(format!("g :- {}p.", "p, ".repeat(64))).contains("fewer than 64 literals"));
    assert!(refusal("g. %* open".into()).contains("never closed"));
    assert!(bauml::solver::datalog::parse_goal(&format!("%*\n{}*% g.", "-".repeat(300)), "g").is_ok());
}
