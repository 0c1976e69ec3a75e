//! A reader never skips: what it does not know, put into a passing file, leaves no affected check passing.

use bauml::net::Status;

use crate::loaded::findings_with;
use crate::support::*;
use crate::{bpel, xmi};

/// Asserts that `text` passes, and that with each replacement all its checks are unknown, for a reason
/// that has the given words.
#[track_caller]
fn doubts(text: &str, changes: &[(&str, &str, &str)]) {
    assert!(findings_with(text, &[]).iter().all(|finding| finding.status == Status::Pass));
    for (old, new, words) in changes {
        assert!(text.contains(old), "{old}");
        let findings = findings_with(&text.replacen(old, new, 1), &[]);
        assert!(!findings.is_empty());
        for finding in findings {
            assert!(
                finding.status == Status::Unknown && format!("{:?}", finding.reason).contains(words),
                "{new}: {finding:?}"
            );
        }
    }
}

fn process() -> String {
    bpel::sequence(
        "<receive operation='o' variable='x' createInstance='yes'></receive>
        <if><condition>c</condition><assign><copy><from>$x</from><to>$y</to></copy></assign><else><empty/></else></if>",
    )
}

#[test]
fn in_bpel() {
    doubts(
        &process(),
        &[
            ("</receive>", "<retry/></receive>", "`retry`"),
            ("</receive>", "<f:deadline/></receive>", "`deadline`"),
            ("</copy>", "<unless/></copy>", "`unless`"),
            ("<variables>", "<f:watchdog/><variables>", "`watchdog`"),
            ("</sequence>", "<faultHandlers/></sequence>", "`faultHandlers`"),
            ("</if>", "<else><exit/></else></if>", "a second `else`"),
            ("createInstance='yes'", "createInstance='lazily'", "`lazily`"),
            ("<if>", "<if suppressJoinFailure='sometimes'>", "`sometimes`"),
            ("<if>", "<if atomic='yes'>", "`atomic`"),
            ("<if>", "<if f:skipCondition='$x'>", "`skipCondition`"),
        ],
    );
}

#[test]
fn in_bpel_what_only_moves_data_leaves_the_other_checks_decided() {
    for (old, new) in [
        ("</receive>", "<f:fromProperties/></receive>"),
        ("<condition>", "<condition expressionLanguage='java'>"),
    ] {
        assert_eq!(failures(&process().replace(old, new)), ["initialised:x?", "initialised:y?"]);
    }
    let noted =
        process().replace("</receive>", "<documentation><b/></documentation><f:annotation/></receive>");
    assert_eq!(failures(&noted.replace("<if>", "<if f:id='7'>")), SOUND);
}

#[test]
fn in_a_uml_activity() {
    let action =
        xmi::node("CallBehaviorAction", "A", "isSynchronous='true'", "<result xmi:id='out'></result>");
    let text = xmi::activity("start A, out end", &format!("<ownedParameter direction='in'/>{action}"));
    doubts(
        &text,
        &[
            ("<result ", "<deadline/><result ", "`deadline`"),
            ("</edge>", "<delay/></edge>", "`delay`"),
            ("<ownedParameter ", "<schedule/><ownedParameter ", "`schedule`"),
            (
                "<ownedParameter ",
                "<group xmi:type='uml:CriticalRegion'/><ownedParameter ",
                "`CriticalRegion`",
            ),
            ("CallBehaviorAction", "TeleportAction", "`TeleportAction`"),
            ("ControlFlow", "BackFlow", "`BackFlow`"),
            ("<ownedParameter ", "<edge source='A' target='elsewhere'/><ownedParameter ", "other end"),
            ("isSynchronous='true'", "isSynchronous='mostly'", "`mostly`"),
            ("direction='in'", "direction='sideways'", "`sideways`"),
            ("direction='in'", "isStream='true'", "streaming"),
            ("</result>", "<lowerValue body='few'/></result>", "`few`"),
        ],
    );
    assert_eq!(
        failures(&text.replace("<result ", "<ownedComment/><xmi:Extension><any/></xmi:Extension><result ")),
        SOUND
    );
}

#[test]
fn in_websphere() {
    let pins = "<inputs><input name='i' minimum='1'/><inputCriterion name='in'><input name='i'/></inputCriterion></inputs>";
    let text = format!(
        "<model xmlns='http://www.ibm.com/wbim/bomSchema1.0'><processModel><tasks><task name='T'>{pins}</task></tasks>
        <processes><process name='W'><description>Any</description><outputs><outputCriterion name='out'/></outputs>
        <flowContent><startNode name='s'/><stopNode name='z' associatedOutputCriterion='out'/>
        <callToTask name='c' task='T' callSynchronously='true'></callToTask>
        <connection><source node='s'/><target node='c' contactPoint='i'/></connection>
        </flowContent></process></processes></processModel></model>"
    );
    doubts(
        &text,
        &[
            ("</callToTask>", "<escalation/></callToTask>", "`escalation`"),
            ("</inputCriterion>", "<correlation/></inputCriterion>", "`correlation`"),
            (
                "</flowContent>",
                "<saga name='g'><flowContent><endNode/></flowContent></saga></flowContent>",
                "saga `g`",
            ),
            ("</process>", "<compensation/></process>", "`compensation`"),
            ("callSynchronously='true'", "callSynchronously='later'", "`later`"),
            ("minimum='1'", "minimum='some'", "`some`"),
            ("associatedOutputCriterion='out'", "associatedOutputCriterion='gone'", "`gone`"),
        ],
    );
}

#[test]
fn in_pnml() {
    let text = "<pnml><net id='W' type='http://www.pnml.org/version-2009/grammar/ptnet'><page id='g'>
        <place id='i'><graphics><any/></graphics></place><place id='o'/>
        <transition id='t'><toolspecific><any/></toolspecific></transition><transition id='u'/>
        <arc source='i' target='t'></arc><arc source='t' target='o'/><arc source='i' target='u'/><arc source='u' target='o'/>
        </page></net></pnml>";
    doubts(
        text,
        &[
            ("</transition>", "<condition/></transition>", "`condition`"),
            ("</place>", "<queue/></place>", "`queue`"),
            ("</page>", "<inhibitorArc/></page>", "`inhibitorArc`"),
            ("</pnml>", "<fusion/></pnml>", "`fusion`"),
            ("</transition>", "<priority><value>2</value></priority></transition>", "priorities"),
            ("</transition>", "<type><text>OR</text></type></transition>", "OR transition"),
            ("target='t'", "target='t' type='transport'", "`transport`"),
            ("grammar/ptnet", "grammar/timenet", "timenet"),
        ],
    );
}
