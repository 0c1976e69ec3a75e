//! The life of the server, and messages and texts that are broken.

use serde_json::{Value, json};

use crate::SHOP;
use crate::editor::{Editor, dressed, position};

#[test]
fn it_starts_and_ends_as_the_protocol_says() {
    let mut editor = Editor::spawn(&[]);
    assert_eq!(editor.request("shutdown", Value::Null).unwrap_err()["code"], -32002);
    assert_eq!(editor.ask("initialize", json!({ "rootUri": null }))["serverInfo"]["name"], "bauml");
    assert_eq!(editor.request("no/such", Value::Null).unwrap_err()["code"], -32601);
    assert_eq!(editor.ask("shutdown", Value::Null), Value::Null);
    assert_eq!(editor.request("textDocument/hover", Value::Null).unwrap_err()["code"], -32600);
    editor.notify("exit", Value::Null);
    assert_eq!(editor.server.wait().unwrap().code(), Some(0));

    let mut left = Editor::on(SHOP);
    left.send_bytes(b"Content-Length: 18446744073709551615\r\n\r\n{");
    assert_eq!(left.server.wait().unwrap().code(), Some(1));
}

#[test]
fn a_broken_message_gets_an_error_and_the_next_is_served() {
    let mut editor = Editor::on("class Ä");
    let deep = "[".repeat(100_000);
    for (body, code) in [
        (&b"{"[..], -32700),
        (b"", -32700),
        (b"\xff\xfe", -32700),
        (deep.as_bytes(), -32700),
        (b"[]", -32600),
        (br#"{"id": 1.5, "method": "shutdown"}"#, -32600),
        (br#"{"id": 1, "method": "textDocument/hover", "params": {"position": -1}}"#, -32602),
    ] {
        editor.send_body(body);
        assert_eq!(editor.next_response()["error"]["code"], code);
    }
    editor.send_bytes(b"no header\r\nContent-Length: many\r\n\r\n{}");
    editor.notify("textDocument/didChange", json!({ "textDocument": 1 }));
    editor.notify(
        "textDocument/didChange",
        json!({ "textDocument": { "uri": "file:///not/open", "version": 1 }, "contentChanges": [] }),
    );
    let far = json!({ "textDocument": { "uri": editor.uri("m.bauml") }, "position": { "line": u32::MAX, "character": u32::MAX } });
    assert_eq!(editor.ask("textDocument/definition", far), Value::Null);

    // Half of a surrogate pair counts as one unit, as it does in the editor.
    let text = "/*\u{fffd}*/ class Ä { n : Zahl }";
    let change = json!({ "textDocument": { "uri": editor.uri("m.bauml"), "version": 5 }, "contentChanges": [{ "text": text }] });
    let message = json!({ "method": "textDocument/didChange", "params": change });
    editor.send_body(message.to_string().replace('\u{fffd}', "\\ud83d").as_bytes());
    editor.texts.insert("m.bauml".into(), text.into());
    editor.settle();
    assert_eq!(editor.problems("m.bauml"), ["[Zahl] there is no type `Zahl`"]);
}

#[test]
fn every_feature_answers_on_damaged_text() {
    let (mut editor, mut random, whole) = (Editor::on(""), fastrand::Rng::with_seed(1), dressed(SHOP));
    for _ in 0..60 {
        let start = whole.floor_char_boundary(random.usize(..whole.len()));
        let end = whole.floor_char_boundary(start + random.choice([0, 1, 9, 80, whole.len()]).unwrap());
        let new = random
            .choice(["", "", "{", "}", "(", "\"", "'", "/*", ".", "->", "::", "\r", "\0", "😀", "\u{feff}"])
            .unwrap();
        let text = format!("{}{new}{}", &whole[..start], &whole[end..]);
        let place = position(&text, start + new.len());
        editor.change_exactly("m.bauml", text);
        assert!(!json!(editor.marks).to_string().contains("a bug in bauml"), "{}", editor.texts["m.bauml"]);
        let params = json!({
            "textDocument": { "uri": editor.uri("m.bauml") },
            "position": place,
            "range": { "start": { "line": 0, "character": 0 }, "end": { "line": 99, "character": 0 } },
            "context": { "diagnostics": [], "includeDeclaration": true, "triggerKind": 1 },
            "options": { "tabSize": 2, "insertSpaces": true },
            "newName": "ü",
        });
        for feature in
            "completion hover definition references rename documentSymbol formatting codeAction inlayHint"
                .split(' ')
        {
            if let Err(error) = editor.request(&format!("textDocument/{feature}"), params.clone()) {
                assert_eq!(
                    (feature, &error["code"]),
                    ("rename", &json!(-32803)),
                    "{}",
                    editor.texts["m.bauml"]
                );
            }
        }
    }
}
