//! Files as people save them, and files past a limit.

use crate::sandbox::{BINARY, Ran, Sandbox};

#[test]
fn a_schema_may_have_any_line_ends_and_says_where_it_takes_only_ascii() {
    let schema = "% größe\nrich(P) :- age(P,A), A > 3. % old\n:- age(P,A), A > 2.\n";
    let solve = |text: &str| Sandbox::with(&[("s.lp", text)]).run(&["solve", "s.lp", "--goal", "rich"]);
    for end in ["\n", "\r\n", "\r"] {
        solve(&schema.replace('\n', end)).says(1, &["% line 3: :- age(P,A), A > 2."]);
    }
    solve(&schema.replace("age", "größe")).says(2, &["`ö` cannot be part of a name", "s.lp:2:14"]);
}

#[test]
fn utf_16_needs_its_byte_order_mark() {
    let sandbox = Sandbox::new();
    let check = |text: &str| {
        sandbox.write("m.use", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        sandbox.run(&["check", "m.use"])
    };
    check("\u{feff}model M class Tür end").says(0, &["2 passed"]);
    check("model M class Tür end").says(2, &["UTF-16 with no byte order mark"]);
}

#[test]
fn a_saved_run_is_refused_with_the_cause() {
    let by_hand = include_str!("saved/rental-by-hand.json");
    let replay = |text: String| {
        Sandbox::with(&[("r.json", &text)]).run(&["replay", "examples/bicing.bauml", "r.json"])
    };
    replay(format!("// mine\n{by_hand}")).says(2, &["it is not valid JSON", "r.json:1:1"]);
    replay(by_hand.replace("2024-01-01", "01.01.2024")).says(1, &["no Date; write it as \"2025-12-31\""]);
    replay(by_hand.replace('7', &"7".repeat(100_001))).says(1, &["`id` has more than 100000 digits"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_cap_on_address_space_leaves_room_to_work_and_to_refuse() {
    let sandbox = Sandbox::with(&[("m.bauml", "class A")]);
    let capped = |arguments: &str| -> Ran {
        let script = format!("ulimit -v 1048576; exec \"$0\" {arguments}");
        sandbox.command("sh").args(["-c", &script, BINARY]).output().unwrap().into()
    };
    capped("check m.bauml --jobs 64").says(0, &["2 passed"]);
    capped("check /dev/zero").says(2, &["larger than 64 MiB"]);
    capped("solve /dev/zero --goal g").says(2, &["larger than 256 MiB"]);
    capped("replay m.bauml /dev/zero").says(2, &["larger than 256 MiB"]);
}

#[test]
fn no_entity_is_loaded() {
    let sandbox = Sandbox::with(&[("outside.txt", "Leaked")]);
    let net = include_str!("../fuzz/seeds/order.pnml").replace("Order", "&e;");
    let doctype = "?><!DOCTYPE pnml [<!ENTITY e SYSTEM 'outside.txt'>]>";
    sandbox.write("nets/n.xml", net.replace("?>", doctype));
    let ran = sandbox.run(&["check", "nets"]).says(2, &["a document type definition is not supported"]);
    assert!(!ran.out.contains("Leaked") && !ran.err.contains("Leaked"));
}

#[cfg(unix)]
#[test]
fn a_file_that_is_no_model_is_never_quoted() {
    let secrets = [
        (".env", "TOKEN=hunter2"),
        ("notes.xml", "TOKEN=hunter2"),
        ("settings.xml", "<settings password='hunter2'/>"),
        ("damaged.xml", "<settings password='hunter2'></oops>"),
    ];
    let sandbox = Sandbox::with(&secrets);
    let link = |target, name| std::os::unix::fs::symlink(target, sandbox.0.join(name)).unwrap();
    sandbox.write("models/class.bauml", "class A");
    link("../.env", "models/linked.bauml");
    let targets = secrets.iter().map(|(name, _)| format!("../{name}")).chain(["linked.bauml".into()]);
    for (number, target) in targets.enumerate() {
        sandbox.write(&format!("models/m{number}.bauml"), format!("import \"{target}\""));
    }
    for path in ["models", "models/linked.bauml", ".env", "notes.xml", "settings.xml", "damaged.xml"] {
        for format in ["text", "json", "junit", "sarif"] {
            let ran = sandbox.run(&["check", path, "--format", format, "--html", "page.html"]).says(2, &[]);
            let all = ran.out + &ran.err + &sandbox.read("page.html");
            assert!(!all.contains("hunter2") && !all.contains("TOKEN"), "{all}");
        }
    }
    sandbox.run(&["check", "models/m0.bauml"]).says(2, &["a model's extension", "m0.bauml:1:8"]);
}

#[test]
fn an_import_must_be_a_regular_file() {
    let sandbox = Sandbox::with(&[("m.bauml", "import \"part.bauml\""), ("part.bauml/a.bauml", "class A")]);
    sandbox.run(&["check", "m.bauml"]).says(2, &["not a regular file"]);
}

#[test]
fn xml_is_told_by_its_root_and_a_format_with_no_reader_is_named() {
    let sandbox = Sandbox::with(&[
        ("order.export", include_str!("../fuzz/seeds/order.pnml")),
        ("case.xml", "<definitions xmlns='http://www.omg.org/spec/CMMN/20151109/MODEL'/>"),
    ]);
    sandbox.write("order.pnml", sandbox.read("order.export"));
    let statuses = |name| sandbox.report(&[name])["summary"].clone();
    assert_eq!(statuses("order.export"), statuses("order.pnml"));
    assert_ne!(statuses("order.export")["passed"], 0);
    sandbox.run(&["check", "case.xml"]).says(2, &["the CMMN format is not read"]);
}
