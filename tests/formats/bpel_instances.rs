//! What happens in BPEL where several receives, instances or handlers meet.

use bauml::net::Status;

use crate::bpel::{READ, THROW, WRITE, process, scope, sequence, undoable};
use crate::loaded::answer;
use crate::support::*;

const FAULTED: [&str; 2] = ["completes", "proper"];
const ASK: &str = "<receive partnerLink='p' operation='ask'/>";
const ANSWER: &str = "<reply partnerLink='p' operation='ask'/>";
const ON_ASK: &str = "<onMessage partnerLink='p' operation='ask'><empty/></onMessage>";

fn correlated(set: &str) -> String {
    ASK.replace("/>", &format!("><correlations><correlation set='{set}'/></correlations></receive>"))
}

fn in_parallel(last: &str, body: &str) -> String {
    format!(
        "<forEach parallel='yes' counterName='i'><startCounterValue>1</startCounterValue>
        <finalCounterValue>{last}</finalCounterValue><scope>{body}</scope></forEach>"
    )
}

fn on_event(attributes: &str, body: &str) -> String {
    format!(
        "<eventHandlers><onEvent partnerLink='p' {attributes}><scope>{body}</scope></onEvent></eventHandlers>"
    )
}

fn fault_of(text: &str) -> String {
    findings(text).into_iter().find(|finding| finding.id == "proper:W").unwrap().message
}

#[test]
fn two_receives_conflict_only_while_they_wait_for_the_same_message() {
    let flow = |one: &str, other: &str| process(&format!("<flow>{one}{other}</flow>"));
    assert!(fault_of(&flow(ASK, &format!("<pick>{ON_ASK}</pick>"))).contains("`conflictingReceive`"));
    assert_eq!(failures(&process(&format!("<pick>{ON_ASK}{ON_ASK}</pick>"))), FAULTED);
    assert_eq!(failures(&flow(&correlated("a"), &correlated("a"))), FAULTED);
    assert_eq!(failures(&flow(&correlated("a"), &correlated("b"))), SOUND);
    assert_eq!(failures(&flow(ASK, &ASK.replace("'p'", "'q'"))), SOUND);
    assert_eq!(failures(&flow(&format!("<sequence>{ASK}{ASK}</sequence>"), "<empty/>")), SOUND);
    let first = ASK.replace("/>", "><source linkName='l'/></receive>");
    let second = ASK.replace("/>", "><target linkName='l'/></receive>");
    assert_eq!(failures(&flow(&format!("<links><link name='l'/></links>{first}"), &second)), SOUND);
}

#[test]
fn a_handler_can_catch_the_conflict() {
    let handler = "<catch faultName='bpel:conflictingReceive'><empty name='Caught'/></catch>";
    assert_eq!(failures(&process(&scope(handler, &format!("<flow>{ASK}{ASK}</flow>")))), SOUND);
    assert_eq!(failures(&process(&scope(handler, &format!("{ASK}{ASK}")))), ["runs:Caught"]);
}

#[test]
fn an_event_handler_conflicts_with_a_receive_but_not_with_itself() {
    let handlers = on_event("operation='ask'", "<empty/>");
    assert_eq!(failures(&process(&format!("{handlers}{ASK}"))), FAULTED);
    let start = ASK.replace("/>", " createInstance='yes'/>");
    assert_eq!(failures(&process(&format!("{handlers}<sequence>{start}<wait/></sequence>"))), SOUND);
}

#[test]
fn instances_conflict_unless_each_has_its_own_correlation_set() {
    let declared = "<correlationSets><correlationSet name='a'/></correlationSets>";
    assert_eq!(failures(&process(&in_parallel("3", ASK))), FAULTED);
    assert_eq!(failures(&process(&in_parallel("1", ASK))), SOUND);
    assert_eq!(failures(&process(&in_parallel("3", ASK).replace("'yes'", "'no'"))), SOUND);
    assert_eq!(failures(&process(&in_parallel("3", &(declared.to_owned() + &correlated("a"))))), SOUND);
    assert_eq!(failures(&process(&(declared.to_owned() + &in_parallel("3", &correlated("a"))))), FAULTED);
    assert_eq!(failures(&process(&(on_event("operation='other'", ASK) + "<wait/>"))), FAULTED);
}

#[test]
fn each_instance_has_its_own_variables_and_requests() {
    let local =
        format!("<variables><variable name='x'/></variables><sequence>{WRITE}{READ}{ANSWER}</sequence>");
    assert_eq!(failures(&process(&(on_event("operation='ask'", &local) + "<wait/>"))), SOUND);
    let forgetful = format!("<if><condition>c</condition>{ANSWER}</if>");
    assert!(
        fault_of(&process(&(on_event("operation='ask'", &forgetful) + "<wait/>"))).contains("`missingReply`")
    );
    let shared =
        on_event("operation='ask' messageExchange='e'", &ANSWER.replace("/>", " messageExchange='e'/>"));
    let declared = "<messageExchanges><messageExchange name='e'/></messageExchanges>";
    assert!(fault_of(&process(&format!("{declared}{shared}<wait/>"))).contains("`conflictingRequest`"));
}

#[test]
fn a_fault_in_one_branch_terminates_another() {
    let body =
        format!("<terminationHandler>{READ}</terminationHandler><if><condition>c</condition>{THROW}</if>");
    assert_eq!(failures(&process(&in_parallel("2", &body))), ["initialised:x"]);
}

#[test]
fn a_request_conflicts_with_one_that_another_branch_has_yet_to_answer() {
    let asked = ASK.replace("/>", "><source linkName='l'/></receive>");
    let second = format!("<sequence><target linkName='l'/>{ASK}{ANSWER}</sequence>");
    let text =
        format!("<flow><links><link name='l'/></links><sequence>{asked}{ANSWER}</sequence>{second}</flow>");
    assert!(fault_of(&process(&text)).contains("`conflictingRequest`"));
}

#[test]
fn parallel_scopes_are_compensated_and_terminated_in_either_order() {
    for (first, second) in [(READ, WRITE), (WRITE, READ)] {
        let both = undoable("A", first) + &undoable("B", second);
        assert_eq!(failures(&sequence(&format!("<flow>{both}</flow>{THROW}"))), ["initialised:x"]);
    }
    let (source, target) = ("<empty><source linkName='l'/></empty>", "<empty><target linkName='l'/></empty>");
    let linked =
        undoable("A", READ).replace("<empty/>", source) + &undoable("B", WRITE).replace("<empty/>", target);
    let text =
        format!("<flow><links><link name='l'/></links>{linked}{}</flow>{THROW}", undoable("C", "<empty/>"));
    assert_eq!(failures(&sequence(&text)), SOUND);
    let tidy = |name| {
        format!("<scope><terminationHandler><empty name='{name}'/></terminationHandler><wait/></scope>")
    };
    let text = process(&format!("<flow>{}{}{THROW}</flow>", tidy("A"), tidy("B")));
    assert_eq!(
        answer(&text, "ctl q in W: EF (fired(A) and EF fired(B)) and EF (fired(B) and EF fired(A))"),
        Status::Pass
    );
}

#[test]
fn an_earlier_round_is_compensated_when_a_later_one_faults() {
    let round = "<scope><variables><variable name='z'/></variables>
        <compensationHandler><empty name='Undo'/></compensationHandler><invoke operation='book'/></scope>";
    let repeated = format!("<while><condition>c</condition>{round}</while>");
    let text = process(&scope("<catchAll><compensate/></catchAll>", &repeated));
    assert_eq!(failures(&text), SOUND);
    let undone_once = "ltl q in W: G (fired(Undo) implies X G not fired(Undo))";
    assert_eq!(answer(&text, undone_once), Status::Unknown);
    assert_eq!(
        answer(&text.replace("</while>", "</while><invoke operation='pay'/>"), undone_once),
        Status::Fail
    );
}

#[test]
fn a_query_does_not_pass_for_want_of_instances() {
    let text = process(&in_parallel("3", "<sequence><empty name='A'/><empty name='B'/></sequence>"));
    let after_a = |rest| answer(&text, &format!("ltl q in W: G (fired(A) implies X {rest})"));
    assert_eq!(after_a("((not fired(A)) U fired(B))"), Status::Fail);
    assert_eq!(
        after_a("(((not fired(A)) U fired(B)) or F (fired(A) and X ((not fired(A)) U fired(B))))"),
        Status::Unknown
    );
    assert_eq!(answer(&text, "ctl q in W: AG EF finished"), Status::Pass);
}

#[test]
fn a_for_each_that_waits_for_more_branches_than_it_has_does_not_pass() {
    let verdicts = |branches: u32| {
        let condition = format!("<completionCondition><branches>{branches}</branches></completionCondition>");
        failures(&process(&in_parallel("2", "<empty/>").replace("<scope>", &format!("{condition}<scope>"))))
    };
    assert_eq!(verdicts(2), SOUND);
    assert!(verdicts(3).contains(&"proper?".to_owned()));
}
