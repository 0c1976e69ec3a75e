//! Input past a limit is refused, and input within it is accepted, on a thread's default stack.

use bauml_lang::load_text;

use crate::{errors, load, model};

#[track_caller]
fn refused(text: &str, words: &str) {
    let errors = load_text(text).errors;
    assert!(errors.iter().any(|error| error.message.contains(words)), "{words}: {:?}", errors.first());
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
