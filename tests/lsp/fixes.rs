//! The suggested fixes as code actions. Each is applied, and must leave a model with nothing to mend.

use serde_json::json;

use crate::SHOP;
use crate::editor::Editor;

#[test]
fn each_fix_mends_its_mistake() {
    let mut editor = Editor::on("");
    let query = |body: &str| format!("possible q(o : Order, k : Käufer): {body}");
    let post = |body: &str| format!("task t(o : Order, k : Käufer) {{ post: {body} }}");
    for (mistake, mended) in [
        (query("o.grösse = Größe::klein"), "o.größe ="),
        (query("o.net_total > 0"), "o.\"net total\" > 0"),
        (query("name = ''"), ": k.name = ''"),
        ("clas Ü".into(), "class Ü"),
        ("expect reachable \"live:Ordr\"".into(), "\"live:Order\""),
        (query("k.name != ''"), "k.name <> ''"),
        (query("true&&false"), "true and false"),
        (query("o.größe = groß"), "= Größe::groß"),
        (query("!true"), ": not true"),
        ("# Ü".into(), "-- Ü"),
        ("class 'Ü b'".into(), "class \"Ü b\""),
        ("class in".into(), "class \"in\""),
        (query("Order->isEmpty()"), "Order.allInstances()->isEmpty()"),
        (query("o.day.oclIsUndefined()"), "o.oclAsType(Paid).day."),
        ("def f(o : Order) : Paid = o".into(), "= o.oclAsType(Paid)"),
        ("def f : Set(Integer) = Bag{1}".into(), "Bag{1}->asSet()"),
        (query("o.käufer"), "o.käufer->notEmpty()"),
        (query("k.orders.size() > 0"), "k.orders->size()"),
        (query("o->größe = Größe::klein"), "o.größe"),
        (query("k.name = \"Zoë\""), "= 'Zoë'"),
        (query("k.name = 'Zoë"), "= 'Zoë'\r"),
        (query("(1 > 0"), "(1 > 0)"),
        (query("k.name@pre = ''"), "k.name = ''"),
        ("class Ü { n : Integer; }".into(), "n : Integer }"),
        ("class Ü { n : Integer".into(), "n : Integer }"),
        (post("k.name = k.name + k.name"), "k.name = k.name@pre + k.name@pre"),
        (post("k = o.käufer"), "post: o.käufer = k }"),
        (post("o.käufer.oclIsUndefined()"), "o.käufer->isEmpty()"),
        (post("not k.oclIsTypeOf(Käufer)"), "Käufer.allInstances()->excludes(k)"),
        (post("not o.oclIsTypeOf(Paid)"), "not o.oclIsKindOf(Paid)"),
        ("artifact Ü { n : Integer  state A  A -> final on E }  event E(u : Ü, o : Order) { post: o.\"net total\" = u.n }".into(), "u.n@pre"),
        ("artifact Ü { state A  A -> Zuletzt on Pay }".into(), "{ state Zuletzt  state A"),
        ("workflow W { start -> d -> [ja] stop }".into(), "{ decision d  start"),
        ("workflow W { start -> ä }".into(), "{ ä -> end  start"),
        (query("today > Date('2024-01-01')"), "\r\nclock today : Date\r\n"),
        ("association R { role a : Order [*]  role b : Order [*]  role c : Order [*] }".into(), "association class R"),
    ] {
        editor.change("m.bauml", &format!("{SHOP}{mistake}"));
        // A model with only a warning may get verdicts meanwhile, and those have a code.
        let marks = Vec::from_iter(editor.marks["m.bauml"].iter().filter(|mark| mark["code"].is_null()).cloned());
        let [mark] = &marks[..] else { panic!("{mistake}: {:?}", editor.problems("m.bauml")) };
        let mut params = editor.document("m.bauml");
        (params["range"], params["context"]) = (mark["range"].clone(), json!({ "diagnostics": [mark] }));
        let actions = editor.ask("textDocument/codeAction", params);
        assert_eq!(actions[0]["diagnostics"][0], *mark, "{mistake}");
        let text = editor.all_edited(&actions[0]["edit"]).remove("m.bauml").unwrap();
        assert!(text[text.find("Greet.note").unwrap()..].contains(mended), "{mistake}: {actions}");
        editor.change_exactly("m.bauml", text);
        assert_eq!(editor.errors("m.bauml"), [""; 0], "{mistake}");
    }
}

#[test]
fn advice_that_is_only_an_example_is_no_fix() {
    let mut editor = Editor::on("");
    for mistake in
        ["constraint c: Set{1}->select()->isEmpty()", "inv c: true", "constraint c: Date(1) = null"]
    {
        editor.change("m.bauml", mistake);
        let mut params = editor.document("m.bauml");
        (params["range"], params["context"]) =
            (editor.marks["m.bauml"][0]["range"].clone(), json!({ "diagnostics": [] }));
        assert_eq!(editor.ask("textDocument/codeAction", params), json!([]), "{mistake}");
    }
}
