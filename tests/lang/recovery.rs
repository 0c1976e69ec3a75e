//! A syntax error hides no error elsewhere, and brings on none.

use std::path::Path;

use bauml_lang::parse::lexer::{self, Token};
use bauml_lang::source::Diagnostic;
use bauml_lang::{Loaded, load_text};

use crate::{errors, load};

/// The text that each error underlines.
fn places(loaded: &Loaded) -> Vec<String> {
    errors(loaded).iter().map(|error| error[1..error.find("] ").unwrap()].to_owned()).collect()
}

#[test]
fn errors_next_to_a_syntax_error_are_reported() {
    for (text, expected) in [
        ("class A { n Integer  m : Nmbr }  always q(a : A): a.n > a.k", &["Integer", "Nmbr", "k"][..]),
        ("class A { n : Integer }  task t(a : A) { pre: a.n >  post: a.n = 'x' }", &["post", "a.n = 'x'"]),
        ("constraint a: 1 + )\nconstraint b: nothing\ndef f : Integer = true", &[")", "nothing", "true"]),
        ("class A { n : Nmbr\n m : Integer\nalways q(a : A): a.k > 0", &["Nmbr", "always", "k"]),
        ("event E(n : Integer) { decision d\n start -> -> d\n d -> [n] success }", &["->", "n"]),
        // The unfinished line does not take the first word of the next one.
        ("class A { n : Integer }\nalways p(a : A): a.\nalways q(a : A): a.k > 0", &["", "k"]),
        ("class A {\n constraint c: 1 >\n n : Nmbr\n}", &["", "Nmbr"]),
    ] {
        assert_eq!(places(&load_text(text)), expected, "{text}");
    }
}

#[test]
fn what_only_follows_from_a_syntax_error_is_not_reported() {
    for text in [
        "enum E { a, }  class A { e : E  constraint c: e = E::a }",
        "class A { due Date }  always q(a : A): a.due + 1 > Date('2024-01-01')",
        "class A { n : Integer }  class B extnds A { m : Integer }  always q(a : A, b : B): b.n > 0 and a = b",
        "class A { n : Integer } }  always q(a : A): a.n > 0",
        "class A { n : Integer }\n constraint c: n > 0\n m : Integer }",
        "class A  association R { role x : A [1]  rol y : A [*] }  always q(a : A): a.x.y->isEmpty()",
        "artifact O { state A  state B { n : Integer }\n A -> B o E\n}  event E(o : O) { post: o.n = 1 }",
        "task t( {}  event E() { start -> x = t() -> success }",
        "event E() { decision d  start -> d  d -> [1 +] success }",
        "class A { n : Integer }\ntask t(a : A) { post: a.n\nevent E(a : A) { start -> t(a) -> success }",
        "class A { s : String  constraint c: s = 'open }\nalways q(a : A): a.s = ''",
        "workflow W { decision d,, e  start -> d  d -> [yes] a -> stop }  ltl q in W: F fired(a)",
        "always q(a : A): a.n > 0  /* class A { n : Integer }",
        "imprt \"a.bauml\"  always q(a : A): a.n > 0",
    ] {
        let loaded = load_text(text);
        assert_eq!((loaded.errors.len(), loaded.warnings.len()), (1, 0), "{text}: {:#?}", errors(&loaded));
    }
}

#[test]
fn a_text_that_reads_well_only_line_by_line_is_refused() {
    // The step after `next` is the word `class`.
    let text = "never q(next : Boolean): true then next\nclass B";
    assert_eq!(places(&load_text(text)), ["B"]);
    assert!(bauml_lang::format(text).is_err());
}

#[test]
fn a_broken_import_hides_only_what_it_may_declare() {
    let main = |import| format!("import \"{import}\"  always p(a : A): a.n > 0  always q: 1 + true > 0");
    for (part, text, first) in [
        ("a.bauml", "class A { n : }", "}"),
        ("a.use", "model M class A attributes n : end", ""),
        ("other.bauml", "", "\"gone.bauml\""),
    ] {
        let import = if text.is_empty() { "gone.bauml" } else { part };
        let mut found = places(&load(&[("main.bauml", &main(import)), (part, text)], &[]));
        found.retain(|place| place != "1 + true");
        assert_eq!(found, [first]);
        assert_eq!(load(&[("main.bauml", &main(import)), (part, text)], &[]).errors.len(), 2);
    }
}

/// The formatter only parses, so it tells the syntax errors from the checker's.
#[test]
fn a_stray_or_missing_symbol_in_an_example_gives_only_syntax_errors() {
    const MISTAKE: &str = "\nalways planted: 1 + true > 0\n";
    let mut random = fastrand::Rng::with_seed(1);
    for name in ["bicing", "bank", "payments", "loan"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("examples/{name}.bauml"));
        let text = std::fs::read_to_string(path).unwrap() + MISTAKE;
        let mut symbols = lexer::tokens(&text[..text.len() - MISTAKE.len()], 0);
        symbols.retain(|(token, _)| matches!(token, Token::Symbol(_)));
        for _ in 0..40 {
            let (_, span) = symbols[random.usize(..symbols.len())];
            let new = random.choice([" ", " ; ", " ) ", " { ", " } "]).unwrap();
            let broken = format!("{}{new}{}", &text[..span.start], &text[span.end..]);
            let Err(syntax) = bauml_lang::format(&broken) else { continue };
            let others: Vec<Diagnostic> =
                load_text(&broken).errors.into_iter().filter(|error| !syntax.contains(error)).collect();
            let messages: Vec<_> = others.iter().map(|error| error.message.as_str()).collect();
            assert_eq!(
                messages,
                ["`+` does not apply to Integer and Boolean"],
                "{name}: `{new}` at {}",
                span.start
            );
        }
    }
}
