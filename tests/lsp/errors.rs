//! Errors as one types, in unsaved and imported files.

use serde_json::json;

use crate::SHOP;
use crate::editor::{Editor, dressed, position};

#[test]
fn errors_come_and_go_with_the_edits() {
    let mut editor = Editor::on(SHOP);
    assert_eq!(editor.errors("m.bauml"), [""; 0]);
    editor.change("m.bauml", &SHOP.replace("k.name = text", "k.näme = text").replace(">= 0", ">= ;"));
    let expected =
        ["[;] expected an expression, found `;`", "[näme] Käufer has no property or operation `näme`"];
    assert_eq!(editor.problems("m.bauml"), expected);
    assert!(editor.marks["m.bauml"][1]["message"].as_str().unwrap().ends_with("help: did you mean `name`?"));
    editor.change("m.bauml", SHOP);
    assert_eq!(editor.errors("m.bauml"), [""; 0]);
    editor.change("m.bauml", "class");
    editor.close("m.bauml");
    assert_eq!(editor.problems("m.bauml"), [""; 0]);
}

#[test]
fn edits_of_a_range_are_applied_in_turn() {
    let mut editor = Editor::on("class Ä { n : Integer }\nclass B { m : Real }");
    let text = editor.texts["m.bauml"].clone();
    let edit = |old: &str, new: &str| {
        let start = text.find(old).unwrap();
        json!({ "range": { "start": position(&text, start), "end": position(&text, start + old.len()) }, "text": new })
    };
    let changes = [edit("Real", "Reäl"), edit("Integer", "\r\nZahl")];
    editor.notify(
        "textDocument/didChange",
        json!({ "textDocument": { "uri": editor.uri("m.bauml"), "version": 9 }, "contentChanges": changes }),
    );
    editor.texts.insert("m.bauml".into(), text.replace("Real", "Reäl").replace("Integer", "\r\nZahl"));
    editor.settle();
    assert_eq!(
        editor.problems("m.bauml"),
        ["[Zahl] there is no type `Zahl`", "[Reäl] there is no type `Reäl`"]
    );
}

#[test]
fn a_byte_order_mark_and_a_document_with_no_path_change_nothing() {
    let mut editor = Editor::on("");
    editor.change_exactly("m.bauml", format!("\u{feff}{}", dressed("class Ä { n : Zahl }")));
    assert_eq!(editor.problems("m.bauml"), ["[Zahl] there is no type `Zahl`"]);

    let (uri, text) = ("untitled:Untitled-1", dressed("class Ä { n : Zahl }"));
    editor.notify(
        "textDocument/didOpen",
        json!({ "textDocument": { "uri": uri, "languageId": "bauml", "version": 1, "text": text } }),
    );
    editor.texts.insert(uri.into(), text);
    editor.settle();
    assert_eq!(editor.problems(uri), ["[Zahl] there is no type `Zahl`"]);
}

#[test]
fn an_imported_file_is_read_from_the_editor_or_else_from_disk() {
    let mut editor = Editor::new(&[("teile/ä.bauml", "class Ä { n : Zahl }")]);
    editor.open("m.bauml", "import \"teile/ä.bauml\"\nalways q(a : Ä): a.n > 0");
    assert_eq!(editor.problems("teile/ä.bauml"), ["[Zahl] there is no type `Zahl`"]);
    assert_eq!(editor.problems("m.bauml"), ["[\"teile/ä.bauml\"] what is imported here has 1 error"]);

    editor.open("teile/ä.bauml", "class Ä { m : Integer }");
    assert_eq!(editor.errors("teile/ä.bauml"), [""; 0]);
    assert_eq!(editor.problems("m.bauml"), ["[n] Ä has no property or operation `n`"]);

    editor.close("teile/ä.bauml");
    assert_eq!(editor.marks["teile/ä.bauml"].len(), 1);
    // Nobody tells the server of this change.
    editor.save("teile/ä.bauml", "class Ä { n : Integer }");
    editor
        .wait_until(|editor| editor.marks["teile/ä.bauml"].is_empty() && editor.errors("m.bauml").is_empty());
}

#[test]
fn a_part_sees_the_names_of_the_file_that_imports_it() {
    let part = "always q(a : Ä): a.n > 0";
    let mut editor = Editor::new(&[
        ("m.bauml", "import \"a/b/part.bauml\"  class Ä { n : Integer }"),
        ("a/b/part.bauml", part),
    ]);
    editor.open("a/b/part.bauml", part);
    assert_eq!(editor.errors("a/b/part.bauml"), [""; 0]);
    editor.change("a/b/part.bauml", &part.replace("a.n", "a.k"));
    assert_eq!(editor.problems("a/b/part.bauml"), ["[k] Ä has no property or operation `k`"]);
}

#[test]
fn formatting_keeps_the_line_endings_and_leaves_broken_text_alone() {
    let mut editor = Editor::on("");
    let mut format = |text: &str| {
        editor.change_exactly("m.bauml", text.into());
        let mut params = editor.document("m.bauml");
        params["options"] = json!({ "tabSize": 8, "insertSpaces": false });
        let edits = editor.ask("textDocument/formatting", params);
        (!edits.is_null()).then(|| editor.edited("m.bauml", &edits))
    };
    let formatted = "class Ä { n : Integer }\r\nclass B  -- 😀\r\n";
    assert_eq!(format("class Ä{n:Integer}\r\nclass   B -- 😀").unwrap(), formatted);
    assert_eq!(format(formatted).unwrap(), formatted);
    assert_eq!(format("class Ä{n:}\r\n"), None);
}
