//! Rename: every use and nothing else, or a refusal.

use std::collections::BTreeMap;

use serde_json::json;

use crate::SHOP;
use crate::editor::{Editor, dressed};

fn rename(
    editor: &mut Editor,
    name: &str,
    pattern: &str,
    new: &str,
) -> Result<BTreeMap<String, String>, String> {
    let answer = editor.request("textDocument/rename", editor.at(name, pattern, json!({ "newName": new })));
    answer.map(|edit| editor.all_edited(&edit)).map_err(|error| error["message"].as_str().unwrap().into())
}

#[test]
fn a_name_that_means_one_thing_is_replaced_everywhere() {
    let mut editor = Editor::on(SHOP);
    let unique = "Größe klein grenze Käufer größe Offen Paid Order käufer note Pay Greet known Tag zählen kasse text bezahlt";
    for old in unique.split(' ') {
        let renamed = rename(&mut editor, "m.bauml", &format!("‸{old}"), "Größer").unwrap();
        assert_eq!(renamed["m.bauml"], dressed(&SHOP.replace(old, "Größer")), "{old}");
    }
    for (pattern, new, expected) in [
        ("k.‸loan", "Übergabe", SHOP.replace("Loan", "Übergabe").replace(".loan", ".übergabe")),
        ("o.‸\"net total\"", "sum", SHOP.replace("\"net total\"", "sum")),
        ("‸größe :", "if", SHOP.replace("größe", "\"if\"")),
        (
            "state ‸Offen",
            "\"not paid\"",
            SHOP.replace(":Offen", ":not paid").replace("Offen", "\"not paid\""),
        ),
        ("Place(‸k", "wer", SHOP.replace("Place(k", "Place(wer").replace("käufer = k", "käufer = wer")),
    ] {
        assert_eq!(rename(&mut editor, "m.bauml", pattern, new).unwrap()["m.bauml"], dressed(&expected));
    }
    let prepared = editor.ask("textDocument/prepareRename", editor.at("m.bauml", "k.lo‸an", json!({})));
    assert_eq!(
        (&editor.texts["m.bauml"][editor.bytes("m.bauml", &prepared["range"])], &prepared["placeholder"]),
        ("loan", &json!("Loan"))
    );
}

#[test]
fn a_name_that_clashes_is_refused() {
    let mut editor = Editor::on(&format!("{SHOP}always q(a : Integer): Set{{1}}->forAll(b | b > a)"));
    for (pattern, new, why) in [
        ("class ‸Käufer", "Order", "already declared"),
        ("class ‸Käufer", "Integer", "built-in"),
        ("‸day", "größe", "already declared"),
        ("‸groß", "klein", "already declared"),
        ("role ‸lent", "kaufkraft", "two properties"),
        ("forAll(‸b", "a", "something else"),
        ("const ‸grenze", "o", "does not apply"),
        ("action ‸öffnen", "zählen", "already declared"),
        ("writes ‸kasse", "", "at least one character"),
        ("‸String", "Text", "no name here"),
    ] {
        let refusal = rename(&mut editor, "m.bauml", pattern, new).unwrap_err();
        assert!(refusal.contains(why), "{pattern}: {refusal}");
    }
}

#[test]
fn a_rename_reaches_the_conditions_of_a_workflow() {
    let text = "enum Tier { gold, plain }
workflow W {
  var sum : Integer = 0  var tier : Tier  var eilig : Boolean
  action add writes sum { pre: sum.abs() < 9  post: sum = sum@pre + 1 }
  decision d
  start -> add -> d
  d -> [sum > 2 and tier = Tier::gold] stop
  d -> [eilig] stop
  d -> [if tier = gold then sum = 0 else false endif] stop
  d -> [else] stop
}";
    let mut editor = Editor::on(text);
    for old in ["sum", "gold", "Tier", "eilig"] {
        let renamed = rename(&mut editor, "m.bauml", &format!("‸{old}"), "neu").unwrap();
        assert_eq!(renamed["m.bauml"], dressed(&text.replace(old, "neu")), "{old}");
    }
}

#[test]
fn a_rename_reaches_every_model_that_holds_the_name() {
    let one = "import \"teile/base.bauml\"\nalways p(a : Ä): true";
    let two = "import \"teile/base.bauml\"\nclass B extends Ä";
    let mut editor = Editor::new(&[
        ("teile/base.bauml", "class Ä"),
        ("one.bauml", "-- not saved"),
        ("two.bauml", two),
        ("apart.bauml", "class Ä"),
    ]);
    editor.open("one.bauml", one);
    let expected = [("teile/base.bauml", "class Ä"), ("one.bauml", one), ("two.bauml", two)];
    let expected = expected.map(|(name, text)| (name.to_owned(), dressed(&text.replace('Ä', "Öl"))));
    assert_eq!(rename(&mut editor, "one.bauml", "‸Ä", "Öl").unwrap(), BTreeMap::from(expected));
    assert!(rename(&mut editor, "one.bauml", "‸Ä", "B").unwrap_err().contains("in two.bauml"));
}

#[test]
fn a_rename_that_could_miss_a_use_or_break_another_model_is_refused() {
    let mut editor = Editor::new(&[
        ("lamps.use", "model M class Lamp end"),
        ("rules.bauml", "always r(a : Ä): true"),
        ("other.bauml", "import \"rules.bauml\"  class Ä"),
    ]);
    editor.open("m.bauml", "import \"lamps.use\"  import \"rules.bauml\"  class Ä extends Lamp");
    assert!(rename(&mut editor, "m.bauml", "‸Lamp", "Light").unwrap_err().contains("lamps.use"));
    assert!(rename(&mut editor, "m.bauml", "‸Ä", "B").unwrap_err().contains("in other.bauml"));

    let call = "<model xmlns='wbim'><processModel><processes><process name='P'><flowContent>
        <callToProcess name='c' process='Zahlen'/></flowContent></process></processes></processModel></model>";
    editor.save("p.xml", call);
    editor.change("m.bauml", "import \"p.xml\"  workflow Zahlen { start -> stop }");
    assert!(rename(&mut editor, "m.bauml", "‸Zahlen", "Pay").unwrap_err().contains("p.xml"));

    editor.change("m.bauml", "class Ä { n : Integer  m : Integer }\nalways q(a : Ä): (a.n >");
    assert!(rename(&mut editor, "m.bauml", "{ ‸n", "k").unwrap_err().contains("m.bauml:2"));
    assert!(rename(&mut editor, "m.bauml", "‸m :", "k").is_ok());
}
