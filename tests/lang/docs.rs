//! The examples in the manual, and the grammar and editor syntax that go with it.

use std::collections::BTreeSet;

use bauml::interpret::{Names, State, evaluate, ocl_literal};
use bauml_lang::model::Model;
use bauml_lang::parse::lexer::RESERVED;

use crate::{accepted, failures, load};

const LANGUAGE: &str = include_str!("../../docs/language.md");
const QUERIES: &str = include_str!("../../docs/queries.md");

fn blocks(page: &str, kind: &str) -> String {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(kind)).collect()
}

fn model_of(page: &str) -> Model {
    let commands = blocks(page, "sh\n");
    let queries = commands.split("--query '").skip(1).map(|rest| rest[..rest.find('\'').unwrap()].to_owned());
    let loaded = load(&[("page.bauml", &blocks(page, "bauml\n"))], &queries.collect::<Vec<_>>());
    assert_eq!(loaded.warnings, []);
    accepted(loaded)
}

#[test]
fn each_page_is_a_model_whose_checks_pass() {
    assert_eq!(failures(&model_of(LANGUAGE)), [""; 0]);
    // The last query on the command line shows a failure.
    assert_eq!(failures(&model_of(QUERIES)), ["query:huge"]);
}

#[test]
fn expressions_have_the_values_shown() {
    let examples = blocks(LANGUAGE, "ocl\n");
    assert!(examples.lines().count() > 5);
    for (text, wanted) in examples.lines().map(|line| line.split_once(" -- ").unwrap()) {
        let mut model = Model::default();
        let expr = bauml_lang::expression(&mut model, text, 0, &[]).unwrap().expr;
        let value = evaluate(&model, &State::default(), &[], &expr).unwrap();
        assert_eq!(ocl_literal(&model, &Names::default(), &value, &expr.ty), wanted, "{text}");
    }
}

#[test]
fn the_grammar_and_the_editor_syntax_know_every_word() {
    let grammar = include_str!("../../lang/grammar.ebnf");
    let rules = &grammar[grammar.find("file  ").unwrap()..grammar.find("(* Tokens").unwrap()];
    let words: BTreeSet<_> =
        rules.split('"').skip(1).step_by(2).filter(|word| word.chars().all(char::is_alphabetic)).collect();
    assert!(RESERVED.iter().all(|word| words.contains(word)));
    assert!(LANGUAGE.contains(&RESERVED.join(" ")));

    let syntax: serde_json::Value =
        serde_json::from_str(include_str!("../../lang/bauml.tmLanguage.json")).unwrap();
    let patterns =
        syntax["patterns"].as_array().unwrap().iter().filter_map(|pattern| pattern["match"].as_str());
    let coloured: BTreeSet<_> =
        patterns.flat_map(|pattern| pattern.split(|c: char| !c.is_alphabetic())).collect();
    assert_eq!(words.difference(&coloured).count(), 0, "{:?}", words.difference(&coloured));
}
