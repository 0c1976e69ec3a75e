//! Imports, extra queries, and files as people save them.

use bauml_lang::model::Model;

use crate::{accepted, assert_only, errors, load, model};

fn ids(model: &Model) -> Vec<&str> {
    model.checks.iter().map(|check| check.id.as_str()).collect()
}

#[test]
fn marks_line_ends_and_accents_change_nothing() {
    let text =
        "-- café\nclass Façade { größe : Integer }\npossible \"très grand\"(f : Façade): f.größe > 1\n";
    for saved in
        [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n")), text.replace('\n', "\r")]
    {
        assert_eq!(ids(&model(&saved)), ["consistent", "live:Façade", "query:très grand"]);
    }
}

#[test]
fn a_file_that_is_imported_twice_counts_once() {
    let files = [
        ("m.bauml", r#"import "p/a.bauml" import "b.bauml""#),
        ("p/a.bauml", r#"import "../b.bauml" class A extends B"#),
        ("b.bauml", "class B"),
    ];
    assert_eq!(ids(&accepted(load(&files, &[]))), ["consistent", "live:B", "live:A"]);
}

#[test]
fn a_missing_file_or_a_cycle_is_reported_at_the_import() {
    let main = ("m.bauml", r#"import "a.bauml""#);
    assert_only(&errors(&load(&[main], &[])), "\"a.bauml\"", "cannot read a.bauml");
    assert_only(
        &errors(&load(&[main, ("a.bauml", r#"import "m.bauml""#)], &[])),
        "\"m.bauml\"",
        "m.bauml imports a.bauml imports m.bauml",
    );
}

#[test]
fn extra_queries_are_declarations_or_bare_steps() {
    let files = [("m.bauml", "class A")];
    let queries = ["never none(a : A): false", "A.allInstances()->notEmpty() then true"].map(String::from);
    assert_eq!(ids(&accepted(load(&files, &queries))), ["consistent", "live:A", "query:none", "query:q2"]);
    assert_only(&errors(&load(&files, &["B.allInstances()->isEmpty()".into()])), "B", "no class");
}

#[test]
fn any_white_space_parts_the_words_of_a_net() {
    let text = "place\u{a0}i; place\u{3000}größe; trans t in i\u{a0}out größe;";
    let model = accepted(load(&[("n.tpn", text)], &[]));
    let names: Vec<_> = model.workflows[0].diagram.elements.iter().map(|element| element.title()).collect();
    assert_eq!(names[..3], ["i", "größe", "t"]);
}
