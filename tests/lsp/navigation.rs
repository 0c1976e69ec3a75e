//! Go to definition, references and the outline.

use serde_json::{Value, json};

use crate::SHOP;
use crate::editor::Editor;

fn definition(editor: &mut Editor, name: &str, pattern: &str) -> String {
    let found = editor.ask("textDocument/definition", editor.at(name, pattern, json!({})));
    if found.is_null() { "nothing".into() } else { editor.show(&found) }
}

fn references(editor: &mut Editor, name: &str, pattern: &str, with_declaration: bool) -> Vec<String> {
    let params = editor.at(name, pattern, json!({ "context": { "includeDeclaration": with_declaration } }));
    editor
        .ask("textDocument/references", params)
        .as_array()
        .unwrap()
        .iter()
        .map(|one| editor.show(one))
        .collect()
}

#[test]
fn each_kind_of_name_leads_to_its_declaration() {
    // The syntax error must not get in the way.
    let mut editor = Editor::on(&format!("constraint broken: 1 +\n{SHOP}"));
    for (from, to) in [
        ("größe : Grö‸ße", "enum «Größe»"),
        ("Größe::‸klein", "{ «klein», groß }"),
        ("when größe‸", "«größe» : Größe"),
        ("o.\"net ‸total\"", "«\"net total\"» : Integer"),
        ("result.‸käufer", "role «käufer»"),
        ("k.‸loan", "association class «Loan»"),
        ("= te‸xt", "«text» : String"),
        ("käufer = ‸k", "Place(«k»"),
        ("Order::‸Paid", "state «Paid»"),
        ("‸Order::Paid", "artifact «Order»"),
        ("initial -> ‸Offen", "state «Offen»"),
        ("on ‸Pay(o)", "event «Pay»"),
        ("‸note -> success", "task «note»"),
        ("start -> ‸known", "decision «known»"),
        ("< ‸grenze", "const «grenze»"),
        ("in ‸Tag", "workflow «Tag»"),
        ("fired(‸zählen", "action «zählen»"),
        ("written(‸kasse", "writes «kasse»"),
        ("Offen.‸Pay.Paid", "event «Pay»"),
        ("‸String", "nothing"),
    ] {
        let found = definition(&mut editor, "m.bauml", from);
        assert!(found.contains(to), "{from}: {found}");
    }
}

#[test]
fn references_go_by_meaning_and_reach_files_that_are_not_open() {
    let base = "class Ä { n : Integer }\nclass B { n : Integer  constraint c: n > 0 }";
    let mut editor = Editor::new(&[
        ("teile/base.bauml", base),
        ("one.bauml", "import \"teile/base.bauml\"\nalways p(a : Ä, n : Integer): a.n > n"),
        ("two.bauml", "import \"teile/base.bauml\"\nalways q: Ä.allInstances()->forAll(n > 0)"),
        ("apart.bauml", "class Ä { n : Integer  constraint c: n > 0 }"),
    ]);
    editor.open("teile/base.bauml", base);
    let uses = [
        "one.bauml: always p(a : Ä, n : Integer): a.«n» > n",
        "two.bauml: always q: Ä.allInstances()->forAll(«n» > 0)",
    ];
    assert_eq!(references(&mut editor, "teile/base.bauml", "Ä { ‸n", false), uses);
    let declaration = "teile/base.bauml: class Ä { «n» : Integer }";
    assert_eq!(references(&mut editor, "teile/base.bauml", "Ä { ‸n", true), [uses[0], declaration, uses[1]]);
    let highlights =
        editor.ask("textDocument/documentHighlight", editor.at("teile/base.bauml", "c: ‸n", json!({})));
    assert_eq!(highlights.as_array().unwrap().len(), 2);
}

#[test]
fn a_definition_may_be_in_a_file_of_another_format() {
    let mut editor =
        Editor::new(&[("lamps.use", "model M -- é\r\nclass Lamp attributes watts : Integer end")]);
    editor.open("m.bauml", "import \"lamps.use\"\nalways ü(l : Lamp): l.watts > 0");
    assert_eq!(
        definition(&mut editor, "m.bauml", "l.‸watts"),
        "lamps.use: class Lamp attributes «watts» : Integer end"
    );
    assert_eq!(definition(&mut editor, "m.bauml", "\"la‸mps"), "lamps.use: «»model M -- é");
}

#[test]
fn the_outline_has_the_declarations_and_their_parts() {
    fn names(editor: &Editor, symbols: &Value) -> String {
        let one = |symbol: &Value| {
            let [whole, name] = ["range", "selectionRange"].map(|key| editor.bytes("m.bauml", &symbol[key]));
            assert!(whole.start <= name.start && name.end <= whole.end);
            assert_eq!(editor.texts["m.bauml"][name].trim_matches('"'), symbol["name"]);
            format!("{}({})", symbol["name"].as_str().unwrap(), names(editor, &symbol["children"]))
                .replace("()", "")
        };
        symbols.as_array().unwrap().iter().map(one).collect::<Vec<_>>().join(" ")
    }
    let mut editor = Editor::on(&format!("{SHOP}class Unfinished {{ n : Integer  m :"));
    let symbols = editor.ask("textDocument/documentSymbol", editor.document("m.bauml"));
    let expected = "Größe(klein groß) grenze Käufer(name kaufkraft) Order(größe net total positive Offen Paid(day)) \
        Kauft(käufer orders) Loan(lender lent since) note Place Pay Greet(known) Tag(öffnen kasse zählen) zählt bezahlt Unfinished(n)";
    assert_eq!(names(&editor, &symbols), expected);

    let mut plain = Editor::with(&[], json!({}));
    plain.open("m.bauml", "class Ä { n : Integer }");
    let symbols = plain.ask("textDocument/documentSymbol", plain.document("m.bauml"));
    assert_eq!(
        (plain.show(&symbols[1]["location"]), &symbols[1]["containerName"]),
        ("class Ä { «n : Integer» }".into(), &json!("Ä"))
    );
}
