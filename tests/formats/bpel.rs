use bauml::net::Status;

use crate::support::*;

pub fn process(content: &str) -> String {
    let standard = "http://docs.oasis-open.org/wsbpel/2.0/process/executable";
    let variables =
        "<variables><variable name='x' messageType='f:X'/><variable name='y' messageType='f:Y'/></variables>";
    format!(
        "<process name='W' xmlns='{standard}' xmlns:bpel='{standard}' xmlns:f='urn:f'>{variables}\n{content}</process>"
    )
}

pub fn sequence(content: &str) -> String {
    process(&format!("<sequence>{content}</sequence>"))
}

pub fn scope(handlers: &str, body: &str) -> String {
    format!("<scope><faultHandlers>{handlers}</faultHandlers><sequence>{body}</sequence></scope>")
}

pub fn undoable(name: &str, handler: &str) -> String {
    format!("<scope name='{name}'><compensationHandler>{handler}</compensationHandler><empty/></scope>")
}

fn linked(links: &str, content: &str) -> String {
    let links: String = links.split(' ').map(|link| format!("<link name='{link}'/>")).collect();
    process(&format!("<flow><links>{links}</links>{content}</flow>"))
}

pub const WRITE: &str =
    "<assign name='Write'><copy><from>1</from><to variable='x' part='p'/></copy></assign>";
pub const READ: &str = "<assign name='Read'><copy><from>$x.p + 1</from><to>$y.p</to></copy></assign>";
pub const THROW: &str = "<throw faultName='f:late'/>";
const RECEIVE: &str = "<receive partnerLink='p' operation='order' variable='x' createInstance='yes'/>";
const REPLY: &str = "<reply name='Reply' partnerLink='p' operation='order' variable='x'/>";
const SOURCE: &str = "<empty><sources><source linkName='l'/></sources></empty>";
const TARGET: &str = "<empty name='Target'><targets><target linkName='l'/></targets></empty>";

#[test]
fn a_race_between_branches_is_an_early_read_at_its_line() {
    assert_eq!(failures(&sequence(&format!("{WRITE}{READ}"))), SOUND);
    let text = process(&format!("<flow>{WRITE}\n{READ}</flow>"));
    let finding = findings(&text).into_iter().find(|finding| finding.status == Status::Fail).unwrap();
    assert_eq!(finding.id, "initialised:W.x");
    assert_eq!(finding.trace.unwrap().steps.last().unwrap().span.start, text.find(READ).unwrap());
}

#[test]
fn copies_apply_in_order_and_may_ignore_an_unwritten_source() {
    let both = format!("{WRITE}{READ}").replace("</assign><assign name='Read'>", "");
    assert_eq!(failures(&process(&both)), SOUND);
    assert_eq!(
        failures(&process(&READ.replace("<copy>", "<copy ignoreUninitializedFromVariable='yes'>"))),
        SOUND
    );
}

#[test]
fn a_scopes_variable_is_unwritten_at_each_entry() {
    let body = format!("<if><condition>c</condition>{WRITE}<else>{READ}</else></if>");
    let declared = "<variables><variable name='z'><from>0</from></variable></variables>";
    let text = sequence(&format!("<scope>{declared}{}</scope>", body.replace("$x", "$z")));
    assert_eq!(failures(&text), SOUND);
    assert_eq!(failures(&text.replace("<from>0</from>", "")), ["initialised:z"]);
}

#[test]
fn a_dead_path_is_eliminated_or_fails_its_join() {
    let text = linked("l", &format!("<if><condition>c</condition>{SOURCE}</if>{TARGET}"));
    assert_eq!(failures(&text), ["completes", "proper"]);
    let suppressed = text.replace("<flow>", "<flow suppressJoinFailure='yes'>");
    assert_eq!(failures(&suppressed), SOUND);
    assert_eq!(
        failures(&suppressed.replace("<targets>", "<targets><joinCondition>$l and not($l)</joinCondition>")),
        ["runs:Target"]
    );
    assert!(
        failures(&suppressed.replace("<targets>", "<targets><joinCondition>$l + 1</joinCondition>"))
            .contains(&"proper?".into())
    );
}

#[test]
fn version_one_is_read_with_its_own_spellings() {
    let text = linked(
        "l",
        "<switch><case condition='false()'><empty name='Never'><source linkName='l'/></empty></case></switch>
        <assign joinCondition=\"not(b:getLinkStatus('l'))\"><target linkName='l'/>
        <copy><from expression=\"b:getVariableData('x', 'p')\"/><to variable='y'/></copy></assign>",
    );
    let text = text.replace(
        "docs.oasis-open.org/wsbpel/2.0/process/executable",
        "schemas.xmlsoap.org/ws/2003/03/business-process/",
    );
    assert_eq!(failures(&text), ["initialised:x", "runs:Never"]);
}

#[test]
fn each_broken_link_rule_is_refused() {
    let both = |one: &str| one.replace("linkName='l'/>", "linkName='l'/><XXX linkName='m'/>");
    let (sources, targets) = (both(SOURCE).replace("XXX", "source"), both(TARGET).replace("XXX", "target"));
    let cases = [
        ("SA00064", linked("l l", &format!("{SOURCE}{TARGET}"))),
        ("SA00065", sequence(SOURCE)),
        ("SA00066", linked("l", SOURCE)),
        ("SA00066", linked("l", &format!("{SOURCE}{SOURCE}{TARGET}"))),
        ("SA00067", linked("l m", &format!("{sources}{targets}"))),
        ("SA00070", linked("l", &format!("<while><condition>c</condition>{SOURCE}</while>{TARGET}"))),
        ("SA00071", linked("l", &(scope(&format!("<catchAll>{TARGET}</catchAll>"), THROW) + SOURCE))),
        ("SA00071", linked("l", &scope(&format!("<catchAll>{SOURCE}</catchAll>"), TARGET))),
        ("SA00072", linked("l", &format!("<sequence>{TARGET}{SOURCE}</sequence>"))),
        (
            "SA00072",
            linked("l", &format!("<sequence><sources><source linkName='l'/></sources>{TARGET}</sequence>")),
        ),
        ("`z` is not declared", process(&WRITE.replace("'x'", "'z'"))),
        ("no activity", process("")),
    ];
    for (words, text) in cases {
        assert!(refusal(&text).contains(words), "{words}: {}", refusal(&text));
    }
}

#[test]
fn an_invoke_that_faults_writes_nothing() {
    let invoke = |handlers: &str| {
        sequence(&format!("<invoke operation='o' outputVariable='x'>{handlers}</invoke>{READ}"))
    };
    assert_eq!(failures(&invoke("")), SOUND);
    assert_eq!(failures(&invoke("<catch faultName='f:late'><empty/></catch>")), ["initialised:x"]);
    assert_eq!(failures(&invoke(&format!("<catchAll>{WRITE}</catchAll>"))), SOUND);
    assert_eq!(failures(&invoke("<catchAll><rethrow/></catchAll>")), ["completes", "proper"]);
}

#[test]
fn a_handler_is_chosen_by_name_and_then_by_type() {
    let handlers = "<catchAll><empty name='All'/></catchAll>
        <catch faultVariable='v' faultMessageType='f:X'><empty name='Type'/></catch>
        <catch faultName='f:late'><empty name='Name'/></catch>
        <catch faultName='f:late' faultVariable='w' faultMessageType='f:Y'><empty name='Both'/></catch>";
    let chosen = |throw: &str| {
        let dead = failures(&sequence(&format!("{WRITE}{READ}{}", scope(handlers, throw))));
        ["All", "Type", "Name", "Both"]
            .into_iter()
            .filter(|name| !dead.contains(&format!("runs:{name}")))
            .collect::<Vec<_>>()
    };
    assert_eq!(chosen(THROW), ["Name"]);
    assert_eq!(chosen("<throw faultName='f:late' faultVariable='x'/>"), ["Name"]);
    assert_eq!(chosen("<throw faultName='f:late' faultVariable='y'/>"), ["Both"]);
    assert_eq!(chosen("<throw faultName='f:other' faultVariable='x'/>"), ["Type"]);
    assert_eq!(chosen("<throw faultName='bpel:late'/>"), ["All"]);
}

#[test]
fn an_early_read_runs_the_handler_that_catches_it() {
    let guarded = scope(
        "<catch faultName='bpel:uninitializedVariable'><empty name='Caught'/></catch>",
        &format!("{READ}<empty name='After'/>"),
    );
    assert_eq!(failures(&sequence(&guarded)), ["initialised:x", "runs:After"]);
    assert_eq!(failures(&sequence(&format!("{WRITE}{guarded}"))), ["runs:Caught"]);
    assert_eq!(failures(&sequence(&format!("<flow>{WRITE}</flow>{guarded}"))), ["runs:Caught"]);
    assert_eq!(failures(&process(&format!("<flow>{WRITE}{guarded}</flow>"))), ["initialised:x"]);
}

#[test]
fn completed_scopes_are_compensated_last_first() {
    let text = |body: String| {
        sequence(&scope("<catchAll><compensate/></catchAll>", &body))
            .replace("<catchAll>", "<catch faultName='f:late'>")
            .replace("</catchAll>", "</catch>")
    };
    assert_eq!(failures(&text(undoable("A", READ) + &undoable("B", WRITE) + THROW)), SOUND);
    assert_eq!(failures(&text(undoable("A", WRITE) + &undoable("B", READ) + THROW)), ["initialised:x"]);
    let only = text(undoable("A", WRITE) + &undoable("B", READ) + THROW)
        .replace("<compensate/>", "<compensateScope target='A'/>");
    assert_eq!(failures(&only), ["runs:Read"]);
    // With no handler, the default one compensates through the scopes between.
    assert_eq!(failures(&sequence(&format!("<scope>{}</scope>{THROW}", undoable("A", WRITE)))), SOUND);
}

#[test]
fn a_fault_terminates_the_scopes_beside_it() {
    let beside = "<scope><terminationHandler><empty name='Tidy'/></terminationHandler><wait/></scope>";
    assert_eq!(failures(&process(&format!("<flow>{beside}{THROW}</flow>"))), SOUND);
    assert_eq!(failures(&sequence(&format!("{beside}{THROW}"))), ["runs:Tidy"]);
}

#[test]
fn an_event_handler_runs_beside_its_scope_once_the_instance_exists() {
    let handlers =
        format!("<eventHandlers><onAlarm><for>'PT1H'</for><scope>{READ}</scope></onAlarm></eventHandlers>");
    assert_eq!(failures(&process(&format!("{handlers}<sequence>{RECEIVE}<wait/></sequence>"))), SOUND);
    assert_eq!(
        failures(&process(&format!("{handlers}<sequence><receive createInstance='yes'/>{WRITE}</sequence>"))),
        ["initialised:x"]
    );
}

#[test]
fn a_request_is_answered_exactly_once() {
    assert_eq!(failures(&sequence(&format!("{RECEIVE}{REPLY}"))), SOUND);
    assert_eq!(failures(&sequence(RECEIVE)), SOUND);
    assert_eq!(
        failures(&sequence(&format!("{RECEIVE}<if><condition>c</condition>{REPLY}</if>"))),
        ["proper"]
    );
    assert_eq!(failures(&sequence(&format!("{RECEIVE}{REPLY}{REPLY}"))), ["completes", "proper"]);
    assert_eq!(
        failures(&sequence(&format!("{RECEIVE}<if><condition>c</condition>{THROW}</if>{REPLY}"))),
        SOUND
    );
}

#[test]
fn a_second_request_conflicts_while_the_first_is_open() {
    let exchange = format!("<sequence>{RECEIVE}{REPLY}</sequence>");
    assert_eq!(failures(&sequence(&format!("{exchange}{exchange}"))), SOUND);
    assert_eq!(failures(&sequence(&format!("{RECEIVE}{exchange}"))), ["completes", "proper", "runs:Reply"]);
}

#[test]
fn loops_follow_their_constants() {
    let after = |repeated: String| failures(&sequence(&format!("{repeated}{READ}")));
    let counted = |last| {
        format!(
            "<forEach counterName='i'><startCounterValue>1</startCounterValue><finalCounterValue>{last}</finalCounterValue><scope>{WRITE}</scope></forEach>"
        )
    };
    assert_eq!(after(format!("<while><condition>c</condition>{WRITE}</while>")), ["initialised:x"]);
    assert_eq!(
        after(format!("<while><condition>true()</condition>{WRITE}</while>")),
        ["completes", "runs:Read"]
    );
    assert_eq!(after(format!("<repeatUntil>{WRITE}<condition>$x</condition></repeatUntil>")), SOUND);
    assert_eq!(after(counted("3")), SOUND);
    assert_eq!(after(counted("count(/a)")), ["initialised:x"]);
}

#[test]
fn an_extension_makes_the_data_checks_unknown_unless_it_may_be_ignored() {
    let body = format!("<sequence><extensionActivity><f:script/></extensionActivity>{READ}</sequence>");
    assert_eq!(failures(&process(&body)), ["initialised:x?", "initialised:y?"]);
    let optional = process(&format!(
        "<extensions><extension namespace='urn:f' mustUnderstand='no'/></extensions>{body}"
    ));
    assert_eq!(failures(&optional), ["initialised:x"]);
    assert!(warns(&optional, "`script`"));
    assert_eq!(failures(&process(&format!("<f:layout/>{READ}"))), ["initialised:x"]);
}
