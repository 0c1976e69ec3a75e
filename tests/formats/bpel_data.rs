//! BPEL's message parts, and copies that may be skipped or may fault.

use bauml::net::Status;

use crate::bpel::{scope, sequence};
use crate::support::*;

fn assign(from: &str, to: &str) -> String {
    format!("<assign><copy><from>{from}</from><to>{to}</to></copy></assign>")
}

const RECEIVE: &str = "<receive partnerLink='p' operation='order' variable='x' createInstance='yes'/>";
const SEND: &str = "<invoke partnerLink='p' operation='tell' inputVariable='y'/>";

#[test]
fn each_part_of_a_message_is_written_by_itself() {
    let head = assign("1", "$y.head");
    assert_eq!(failures(&sequence(&(head.clone() + &assign("$y.head", "$y.body") + SEND))), SOUND);
    let text = sequence(&(head.clone() + &assign("b:getVariableData('y', 'body', '/a')", "$x.p")));
    let failed: Vec<_> = findings(&text).into_iter().filter(|one| one.status != Status::Pass).collect();
    assert_eq!(failed.iter().map(|one| &one.id).collect::<Vec<_>>(), ["initialised:W.y"]);
    assert!(failed[0].message.contains("`y.body`"), "{}", failed[0].message);
    let sometimes = format!("<if><condition>c</condition>{}</if>", assign("2", "$y.body"));
    assert_eq!(failures(&sequence(&(head + &sometimes + SEND))), ["initialised:y"]);
}

#[test]
fn a_whole_message_writes_every_part() {
    let uses = assign("1", "$x.head") + &assign("$x.body", "$y.p");
    assert_eq!(failures(&sequence(&format!("{RECEIVE}{uses}"))), SOUND);
}

#[test]
fn a_copy_of_a_message_passes_on_the_parts_that_are_written() {
    let copied =
        assign("1", "$x.head") + "<assign><copy><from variable='x'/><to variable='y'/></copy></assign>";
    let after = |rest: String| failures(&sequence(&(copied.clone() + &rest)));
    assert_eq!(after(assign("$y.head", "$y.body") + SEND), SOUND);
    assert_eq!(after(assign("$y.body", "$y.head")), ["initialised:y"]);
}

#[test]
fn a_copy_that_ignores_missing_data_writes_nothing_only_if_it_selects() {
    let text = |from| {
        let lenient = assign(from, "$y.p").replace("<copy>", "<copy ignoreMissingFromData='yes'>");
        sequence(&format!("{RECEIVE}{lenient}{SEND}"))
    };
    assert_eq!(failures(&text("$x.p/discount")), ["initialised:y"]);
    assert_eq!(failures(&text("count($x.p/discount)")), SOUND);
}

#[test]
fn a_copy_that_ignores_an_unwritten_source_writes_just_if_it_is_written() {
    let lenient = assign("$x.p", "$y.p").replace("<copy>", "<copy ignoreUninitializedFromVariable='yes'>");
    assert_eq!(failures(&sequence(&format!("{lenient}{SEND}"))), ["initialised:y"]);
    assert_eq!(failures(&sequence(&format!("<flow>{RECEIVE}</flow>{lenient}{SEND}"))), SOUND);
    let at_once = (assign("1", "$x.p") + &lenient).replace("</assign><assign>", "");
    assert_eq!(failures(&sequence(&(at_once + SEND))), SOUND);
}

#[test]
fn a_catch_all_expects_a_path_to_select_nothing() {
    let text = |from| {
        let guarded = scope("<catchAll><empty name='Caught'/></catchAll>", &assign(from, "$y.p"));
        sequence(&format!("{RECEIVE}{guarded}{SEND}"))
    };
    assert_eq!(failures(&text("$x.p/price")), ["initialised:y"]);
    assert_eq!(failures(&text("$x.p")), ["runs:Caught"]);
}

#[test]
fn a_condition_may_raise_the_faults_that_a_handler_names() {
    let guarded = |fault: &str| {
        let handler = format!("<catch faultName='bpel:{fault}'><empty name='Caught'/></catch>");
        scope(&handler, "<while><condition>$x.p</condition><empty name='Round'/></while>")
    };
    assert_eq!(failures(&sequence(&(RECEIVE.to_owned() + &guarded("invalidExpressionValue")))), SOUND);
    assert_eq!(failures(&sequence(&guarded("uninitializedVariable"))), ["initialised:x", "runs:Round"]);
}
