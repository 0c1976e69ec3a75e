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
