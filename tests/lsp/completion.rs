//! Completion, mostly in text that does not parse.

use serde_json::{Value, json};

use crate::SHOP;
use crate::editor::Editor;

fn items(editor: &mut Editor, typed: &str) -> Vec<Value> {
    editor.change("m.bauml", &format!("{}\n{SHOP}", typed.replace('‸', "")));
    let last_line = typed.lines().find(|line| line.contains('‸')).unwrap();
    editor
        .ask("textDocument/completion", editor.at("m.bauml", last_line, json!({})))
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn the_offers_fit_the_place() {
    let mut editor = Editor::on("");
    // What is typed, some of what is offered, and some of what is not.
    for (typed, wanted, unwanted) in [
        ("always q(o : Order): o.‸", "größe käufer loan oclIsTypeOf", "day name size oclIsNew"),
        ("always q(o : Order): o.grö‸ = 1", "größe", "name"),
        ("always q(o : Order): o.käufer.orders.käufer.‸", "name kaufkraft orders", "größe"),
        ("always q(o : Order): o.käufer.name.‸", "size concat", "name +"),
        ("always q(k : Käufer): k.orders->‸", "size select forAll includes", "größe"),
        ("always q(k : Käufer): k.orders->select(x | x.oclAsType(Paid).‸", "day größe", "name"),
        ("always q(k : Käufer): k.orders->exists(‸", "k größe grenze Order", "name self"),
        ("always q(k : Käufer): let n = 1 in if Set{k.‸", "name", "größe"),
        ("always q(k : Käufer): k.kaufkraft(1, k.‸", "name", "größe"),
        ("always q(o : Order): o.oclIsTypeOf(‸", "Offen Paid", "Käufer Integer"),
        ("always q(o : Order): o.größe = Größe::‸", "klein groß", "Offen"),
        ("initially ‸.allInstances()->isEmpty()", "Order grenze", "class"),
        ("always possible q(o : Order) from o.‸", "größe", "name"),
        ("always q: Order.‸", "allInstances", "größe"),
        ("task t(o : Order) { pre: true\n post: o.‸", "größe oclIsNew", "name"),
        ("task t(o : ‸", "Order Paid Größe Integer", "note"),
        ("class B { n : Integer\n constraint c: ‸\n m : Integer }", "n m self grenze", "name"),
        ("class B extends ‸", "Käufer", "Größe"),
        ("class B { ‸ }", "def key constraint", "class"),
        ("event E(k : Käufer) { start -> note(k.‸", "name", "größe"),
        ("event E(k : Käufer) { decision d  start -> d  d -> [k.‸", "name", "größe"),
        ("event E() { merge m  start -> ‸ }", "m note success", "size known"),
        ("artifact B { state X  state Y  X -> ‸\n}", "X Y final", "Offen size"),
        ("artifact B { state X  X -> X on Pay, ‸ }", "Pay Place", "note"),
        ("artifact B { n : Integer  state X  X -> X on Pay when ‸ }", "n o", "k"),
        ("workflow V { var rest : Integer  decision d  start -> d  d -> [‸] stop }", "rest else", "stop"),
        ("workflow V { var rest : Integer  action a writes rest { post: 1 < ‸ } }", "rest", "action"),
        ("never q: on ‸", "Pay Greet any", "note"),
        ("never q(o : Order): on Pay(o) then ‸", "on next o", "Pay"),
        ("association R { role a : ‸", "Order Käufer", "Integer"),
        ("workflow W { start -> a -> ‸ }", "a stop", "note"),
        ("ltl q in Tag: F fired(‸", "öffnen zählen", "kasse"),
        ("class B {}\ncla‸", "class artifact always", "Order"),
    ] {
        let items = items(&mut editor, typed);
        let has = |label: &&str| items.iter().any(|item| item["label"] == *label);
        assert_eq!(wanted.split(' ').find(|label| !has(label)), None, "{typed}");
        assert_eq!(unwanted.split(' ').find(has), None, "{typed}");
    }
    for typed in ["-- o.‸", "constraint c: 'o.‸' = ''", "class ‸"] {
        assert_eq!(items(&mut editor, typed), [Value::Null; 0], "{typed}");
    }
}

#[test]
fn an_offer_replaces_what_was_typed_of_it() {
    let mut editor = Editor::on("");
    for (typed, label, detail, line) in [
        ("always q(o : Order): o.grö‸ = 1", "größe", "Größe", "o.größe = 1"),
        ("always q(o : Order): o.ne‸", "\"net total\"", "Integer", "o.\"net total\"\r"),
        ("always q(o : Order): o.\"ne‸\" > 0", "\"net total\"", "Integer", "o.\"net total\" > 0"),
    ] {
        let item = items(&mut editor, typed).into_iter().find(|item| item["label"] == label).unwrap();
        assert_eq!(item["detail"], detail);
        assert!(
            editor.edited("m.bauml", &json!([item["textEdit"]])).contains(&format!("Order): {line}")),
            "{typed}"
        );
    }
}

#[test]
fn the_names_of_imported_files_of_any_format_are_offered() {
    let mut editor = Editor::new(&[("lamps.use", "model M\r\nclass Lamp attributes watts : Integer end")]);
    editor.open("m.bauml", "import \"lamps.use\"\nalways ü(l : Lamp): l.");
    let items = editor.ask("textDocument/completion", editor.at("m.bauml", "): l.‸", json!({})));
    assert_eq!(items[0]["label"], "watts");
}
